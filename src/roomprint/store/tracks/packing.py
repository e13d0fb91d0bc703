"""A raw scan in few bytes. Databases hold this format, so a change to it needs a migration.

whole numbers of seven bits to a byte:
    the site's version; which of the vocabulary's sets was offline; the bytes of a level, plus 4 if there are
    ranges; the length of the mask; and if so, how many ranges, then each one's anchor and its millimetres
the mask: a bit for each of the vocabulary's emitters, set if it was heard
a level for each of those: one byte of half dB if that is exact, or else two bytes of hundredths
the fix, if there is one: whole numbers, then the building's name
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self

from pydantic_core import from_json, to_json

from roomprint.core.fix import Fix
from roomprint.core.readings import ByKind

MOST_EMITTERS = 128  # of a vocabulary, unless its scans are large; more would lengthen each mask
MOST_OFFLINE_SETS = 16

_CHANCE_DECIMALS = 6
_DECIMALS = {"probability": _CHANCE_DECIMALS, "x": 4, "y": 4, "floor": 0, "radius": 3, "latitude": 9, "longitude": 9}
_LARGEST = 1e18  # a larger number in a fix, or one that is none, is not kept
_HAS_RANGES = 4
_ANCHOR = "range"  # the kind under which a vocabulary has an anchor
_KNOWN, _HAS_ROOM, _ROOM_IS_FIRST, _FIRST_NUMBER = 1, 2, 4, 8  # the flags of a fix


class Contents(NamedTuple):
    readings: ByKind
    offline: frozenset[str]
    fix: Fix | None
    version: int
    ranges: dict[str, float] | None = None


class Vocabulary:
    """What a device's scans repeat, kept once. It only grows, so that its earlier scans stay readable."""

    def __init__(self, emitters: Iterable[Iterable[str]] = (), offline: Iterable[Iterable[str]] = ()) -> None:
        self.emitters = [(kind, emitter) for kind, emitter in emitters]
        self.offline = [frozenset(ids) for ids in offline] or [frozenset()]
        self.grown = False
        self._numbers = {emitter: number for number, emitter in enumerate(self.emitters)}

    @classmethod
    def from_json(cls, stored: str) -> Self:
        return cls(*from_json(stored))

    def to_json(self) -> str:
        return to_json([self.emitters, [sorted(ids) for ids in self.offline]]).decode()

    def has_space_for(self, scan: Contents) -> bool:
        if scan.offline not in self.offline and len(self.offline) >= MOST_OFFLINE_SETS:
            return False
        heard = [(kind, emitter) for kind, levels in scan.readings.items() for emitter in levels]
        heard += [(_ANCHOR, anchor) for anchor in scan.ranges or ()]
        new = sum(emitter not in self._numbers for emitter in heard)
        return new == 0 or len(self.emitters) + new <= max(MOST_EMITTERS, 4 * len(heard))

    def pack(self, scan: Contents, room_id: Callable[[str], Any]) -> bytes:
        if scan.offline not in self.offline:
            self.offline.append(scan.offline)
            self.grown = True
        heard = {
            self._number(kind, emitter): level
            for kind, levels in scan.readings.items()
            for emitter, level in levels.items()
        }
        numbers = sorted(heard)
        mask = sum(1 << number for number in numbers)
        mask_length = (mask.bit_length() + 7) // 8
        width, levels = _packed_levels([heard[number] for number in numbers])
        form = width + _HAS_RANGES * bool(scan.ranges)
        head = _packed_numbers([scan.version, self.offline.index(scan.offline), form, mask_length])
        if scan.ranges:
            head += self._packed_ranges(scan.ranges)
        fix = _packed_fix(scan.fix, room_id) if scan.fix else b""
        return head + mask.to_bytes(mask_length, "little") + levels + fix

    def unpack(self, packed: bytes, room: Callable[[int], Any]) -> Contents:
        stream = iter(packed)
        version, offline, form, mask_length = (_read_number(stream) for _ in range(4))
        has_ranges, width = divmod(form, _HAS_RANGES)
        ranges = self._ranges(stream) if has_ranges else None
        rest = bytes(stream)
        mask = int.from_bytes(rest[:mask_length], "little")
        heard = [emitter for emitter, bit in zip(self.emitters, reversed(f"{mask:b}"), strict=False) if bit == "1"]
        fix_start = mask_length + width * len(heard)
        readings: ByKind = {}
        for (kind, emitter), level in zip(heard, _levels(rest[mask_length:fix_start], width), strict=True):
            readings.setdefault(kind, {})[emitter] = level
        fix = _fix(iter(rest[fix_start:]), room) if rest[fix_start:] else None
        return Contents(readings, self.offline[offline], fix, version, ranges)

    def _packed_ranges(self, ranges: dict[str, float]) -> bytes:
        numbers = [len(ranges)]
        for anchor, metres in ranges.items():
            numbers += self._number(_ANCHOR, anchor), _unsigned(round(1000 * metres))
        return _packed_numbers(numbers)

    def _ranges(self, stream: Iterator[int]) -> dict[str, float]:
        ranges = {}
        for _ in range(_read_number(stream)):
            _, anchor = self.emitters[_read_number(stream)]
            ranges[anchor] = _signed(_read_number(stream)) / 1000
        return ranges

    def _number(self, kind: str, emitter: str) -> int:
        number = self._numbers.setdefault((kind, emitter), len(self.emitters))
        if number == len(self.emitters):
            self.emitters.append((kind, emitter))
            self.grown = True
        return number


def rounded(fix: Fix) -> Fix:
    """The fix as it comes back from being packed."""
    numbers = {name: round(value, _DECIMALS[name]) for name, value in _numbers_of(fix).items()}
    rooms = tuple((room, round(chance, _CHANCE_DECIMALS)) for room, chance in fix.rooms)
    return replace(fix, rooms=rooms, **numbers)


def _numbers_of(fix: Fix) -> dict[str, Any]:
    given = {name: getattr(fix, name) for name in _DECIMALS}
    return {name: value for name, value in given.items() if value is not None and abs(value) < _LARGEST}


def _packed_levels(levels: list[float]) -> tuple[int, bytes]:
    halves = [-2.0 * level for level in levels]
    if all(half.is_integer() and 0 <= half < 256 for half in halves):
        return 1, bytes(map(int, halves))
    hundredths = [round(100 * min(max(level, -327), 327)) for level in levels]
    return 2, struct.pack(f"<{len(levels)}h", *hundredths)


def _levels(packed: bytes, width: int) -> list[float]:
    if width == 1:
        return [-half / 2 for half in packed]
    return [hundredths / 100 for (hundredths,) in struct.iter_unpack("<h", packed)]


def _packed_fix(fix: Fix, room_id: Callable[[str], int]) -> bytes:
    given = _numbers_of(fix)
    flags = _KNOWN if fix.known else 0
    numbers = [len(fix.rooms)]
    for room, chance in fix.rooms:
        numbers += room_id(room), round(min(max(chance, 0), 1) * 10**_CHANCE_DECIMALS)
    if fix.rooms and fix.rooms[0] == (fix.room, fix.probability):
        flags |= _ROOM_IS_FIRST
        del given["probability"]
    elif fix.room:
        flags |= _HAS_ROOM
        numbers.append(room_id(fix.room))
    for place, (name, decimals) in enumerate(_DECIMALS.items()):
        if name in given:
            flags |= _FIRST_NUMBER << place
            numbers.append(_unsigned(round(given[name] * 10**decimals)))
    return _packed_numbers([flags, *numbers]) + (fix.building or "").encode()


def _fix(stream: Iterator[int], room: Callable[[int], str]) -> Fix:
    flags, room_count = _read_number(stream), _read_number(stream)
    rooms = tuple((room(_read_number(stream)), _read_number(stream) / 10**_CHANCE_DECIMALS) for _ in range(room_count))
    given: dict[str, Any] = {}
    if flags & _ROOM_IS_FIRST:
        given["room"], given["probability"] = rooms[0]
    elif flags & _HAS_ROOM:
        given["room"] = room(_read_number(stream))
    for place, (name, decimals) in enumerate(_DECIMALS.items()):
        if flags & _FIRST_NUMBER << place:
            whole = _signed(_read_number(stream))
            given[name] = whole / 10**decimals if decimals else whole
    return Fix(bool(flags & _KNOWN), rooms=rooms, building=bytes(stream).decode() or None, **given)


def _unsigned(whole: int) -> int:
    return 2 * abs(whole) + (whole < 0)


def _signed(number: int) -> int:
    size, negative = divmod(number, 2)
    return -size if negative else size


def _packed_numbers(numbers: Iterable[int]) -> bytes:
    packed = bytearray()
    for number in numbers:
        while number >= 0x80:
            packed.append(number & 0x7F | 0x80)
            number >>= 7
        packed.append(number)
    return bytes(packed)


def _read_number(stream: Iterator[int]) -> int:
    number = shift = 0
    while (byte := next(stream)) >= 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
    return number | byte << shift
