"""Scans and their labels, kept sparse."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomprint.arrays import Bools, Floats, Ints, Texts, factorize, first_rows, gather, offsets
from roomprint.core.errors import RoomprintError
from roomprint.core.names import emitter_id, identity
from roomprint.core.readings import KINDS, Scan, is_reading

log = logging.getLogger(__name__)

TEXT_COLUMNS = ("device", "session", "room", "building")
DEGREES = ("latitude", "longitude")  # until `in_metres` makes x and y of them
NUMBER_COLUMNS = ("time", "x", "y", *DEGREES, "floor", "heading")
COLUMNS = TEXT_COLUMNS + NUMBER_COLUMNS
LABELS = ("room", "x", "y", "floor", "building")
TAUGHT, INFERRED, MODELLED = range(3)  # origins: a label was given, or inferred from use; or the scan was predicted
UNMISTAKABLE = 8  # two scans of this many readings are not equal by chance

_PROVENANCE = {"weight": 1.0, "origin": TAUGHT}  # with their defaults; no file gives them
_PER_SCAN = ("id", *COLUMNS, *_PROVENANCE)
_HALF, _SHIFT, *_MULTIPLIERS = (np.array(n, np.uint64) for n in (32, 29, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


class Readings(NamedTuple):
    """Compressed rows: scan `i` owns `start[i]:start[i + 1]`, in rising order of emitter."""

    start: Ints  # int64
    emitter: Ints  # int32
    value: Floats  # float32: dBm in scans and queries; in a method's own rows, whatever it makes of them

    @property
    def heard(self) -> Ints:
        """How many emitters each scan heard."""
        return self.start[1:] - self.start[:-1]

    @property
    def scan(self) -> Ints:
        """The scan that each reading belongs to."""
        return np.repeat(np.arange(len(self.start) - 1, dtype=np.int32), self.heard)

    def take(self, rows: Ints) -> "Readings":
        start, picked = gather(self.start, rows)
        return Readings(start, self.emitter[picked], self.value[picked])

    def keep(self, wanted: Bools) -> "Readings":
        """The same scans with only the wanted readings."""
        return Readings(offsets(wanted)[self.start], self.emitter[wanted], self.value[wanted])

    @classmethod
    def of(cls, count: int, scan: Ints, emitter: Ints, rssi: Floats) -> Self:
        """`count` scans from readings in any order. An emitter heard twice in a scan keeps its stronger reading."""
        key = scan.astype(np.int64) << 32 | emitter
        if not (key[1:] > key[:-1]).all():
            order = np.argsort(key)
            key, rssi = key[order], rssi[order]
            if (key[1:] == key[:-1]).any():
                firsts = np.flatnonzero(np.diff(key, prepend=-1))
                key, rssi = key[firsts], np.maximum.reduceat(rssi, firsts)
            scan, emitter = key >> 32, key.astype(np.int32)
        return cls(offsets(np.bincount(scan, minlength=count)), emitter, rssi)

    def renumbered(self, number: Ints) -> "Readings":
        """With `number[e]` in place of each emitter `e`, leaving out those whose number is -1."""
        emitter = number.astype(np.int32)[self.emitter]
        kept = self._replace(emitter=emitter).keep(emitter >= 0)
        in_order = (np.diff(number[number >= 0]) > 0).all()
        return kept if in_order else Readings.of(len(self.heard), kept.scan, kept.emitter, kept.value)

    def dense(self, emitters: int, unheard: float = np.nan) -> Floats:
        matrix = np.full((len(self.start) - 1, emitters), unheard)
        matrix[self.scan, self.emitter] = self.value
        return matrix

    def signatures(self) -> NDArray[np.uint64]:
        """A hash of each scan's content: equal for a cached scan and its repeats."""
        mixed, sums = self.emitter.astype(np.uint64), np.zeros(len(self.emitter) + 1, np.uint64)
        mixed <<= _HALF
        mixed |= ~self.value.view(np.uint32)
        for multiplier in _MULTIPLIERS:
            mixed *= multiplier
            mixed ^= mixed >> _SHIFT
        np.add.accumulate(mixed, out=sums[1:])
        sums = sums[self.start]
        return sums[1:] - sums[:-1]


class Ranges(NamedTuple):
    """Metres from each scan of a table to the emitters that measured them, by Wi-Fi RTT or UWB."""

    emitters: tuple[str, ...]  # sorted, and numbered apart from those that gave levels
    readings: Readings

    @classmethod
    def of(cls, count: int, scan: Ints, emitter: Ints, metres: ArrayLike, emitters: Sequence[str]) -> "Ranges | None":
        """From rows in any order, whose `emitter` indexes `emitters`. Rows without a finite range are left out."""
        distance = np.asarray(metres, np.float32)
        measured = np.isfinite(distance)
        if not measured.any():
            return None
        used, emitter = np.unique(emitter[measured], return_inverse=True)
        spelled: Texts = np.array([emitter_id(emitters[e]) for e in used.tolist()], np.object_)
        names, number = np.unique(spelled, return_inverse=True)
        readings = Readings.of(count, scan[measured], number[emitter].astype(np.int32), -distance[measured])
        return cls(tuple(names), readings._replace(value=-readings.value))  # of two, the shorter: echoes only add

    @classmethod
    def concat(cls, parts: Sequence["Scans"]) -> "Ranges | None":
        """Those of the tables end to end."""
        scan, emitter, metres, names, count = [], [], [], list[str](), 0
        for part in parts:
            if part.ranges:
                scan.append(part.ranges.readings.scan + count)
                emitter.append(part.ranges.readings.emitter + len(names))
                metres.append(part.ranges.readings.value)
                names += part.ranges.emitters
            count += len(part)
        if not names:
            return None
        return cls.of(count, np.concatenate(scan), np.concatenate(emitter), np.concatenate(metres), names)

    def take(self, rows: Ints) -> "Ranges":
        return Ranges(self.emitters, self.readings.take(rows))


@dataclass(frozen=True, eq=False, repr=False)
class Scans:
    """A table of scans. Every column is present: absent text is "" and an absent number is NaN."""

    emitters: tuple[str, ...]  # sorted
    kinds: Ints  # of each emitter, as an index into KINDS
    readings: Readings
    id: Texts
    device: Texts
    session: Texts
    room: Texts
    building: Texts
    time: Floats  # seconds since 1970, UTC
    x: Floats
    y: Floats
    latitude: Floats
    longitude: Floats
    floor: Floats
    heading: Floats
    weight: Floats  # as evidence for its label, against 1 for a taught scan
    origin: Floats  # TAUGHT, INFERRED or MODELLED
    ranges: Ranges | None = None
    whole_ids: bool = False  # a data frame gave the ids as whole numbers

    @classmethod
    def from_readings(
        cls,
        count: int,
        scan: Ints,
        emitter: Ints,
        rssi: ArrayLike,
        emitters: Sequence[str],
        kinds: ArrayLike | None = None,
        **columns: Any,
    ) -> Self:
        """Build `count` scans from readings in any order; `emitter` indexes `emitters` and `kinds`.

        A column is a value for each scan or one for all, or the `ranges`. Impossible readings are dropped with a
        message, spellings of a MAC address are joined, and an emitter heard twice in a scan keeps its stronger reading.
        """
        level = np.asarray(rssi, np.float32)
        possible = is_reading(level)
        if impossible := np.count_nonzero(~possible & ~np.isnan(level)):
            log.warning("Dropped %d impossible readings, outside -127 to just under 0 dBm.", impossible)
        if not possible.all():
            scan, emitter, level = scan[possible], emitter[possible], level[possible]

        used = np.flatnonzero(np.bincount(emitter, minlength=len(emitters)))
        spelled: Texts = np.array([emitter_id(emitters[e]) for e in used.tolist()], np.object_)
        names, codes = np.unique(spelled, return_inverse=True)
        renumber, kind = np.zeros(len(emitters), np.int32), np.zeros(len(names), np.int8)
        renumber[used] = codes
        if kinds is not None:
            kind[codes] = np.asarray(kinds)[used]

        readings = Readings.of(count, scan, renumber[emitter], level)

        ranges = columns.pop("ranges", None)
        if columns.get("id") is None:
            columns["id"] = list(map(str, range(count)))
        filled: dict[str, Any] = {
            name: _column(name, values, count)
            for name, values in (dict.fromkeys(COLUMNS) | _PROVENANCE | columns).items()
        }
        return cls(tuple(names), kind, readings, ranges=ranges, **filled)

    @classmethod
    def from_dicts(cls, scans: Sequence[Scan], kinds: Mapping[str, str] | None = None, **columns: Any) -> Self:
        """Build from one `{emitter: dBm}` per scan. An emitter that `kinds` does not name is Wi-Fi."""
        numbers: dict[str, int] = {}
        emitter = [numbers.setdefault(str(name), len(numbers)) for scan in scans for name in scan]
        try:
            rssi = np.array([level for scan in scans for level in scan.values()], np.float32)
        except (TypeError, ValueError) as error:
            raise RoomprintError(f"A scan maps each emitter to a number in dBm, but: {error}.") from error
        rows = np.repeat(np.arange(len(scans)), np.array([len(scan) for scan in scans], np.int64))
        for strange in set((kinds or {}).values()) - set(KINDS):
            raise RoomprintError(f"There is no kind of radio {strange!r}. Use {' or '.join(KINDS)}.")
        kind = [KINDS.index((kinds or {}).get(name, "wifi")) for name in numbers]
        return cls.from_readings(len(scans), rows, np.array(emitter, np.int32), rssi, list(numbers), kind, **columns)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """The parts end to end. Ids are kept as they are, even where they repeat."""
        if len(parts) == 1:
            return parts[0]
        heard, rssi = (np.concatenate([getattr(part.readings, name) for part in parts]) for name in ("heard", "value"))
        columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_SCAN}
        columns["ranges"] = Ranges.concat(parts)
        if all(part.emitters is parts[0].emitters for part in parts):  # parts of one table keep their numbers
            emitter = np.concatenate([part.readings.emitter for part in parts])
            return replace(parts[0], readings=Readings(offsets(heard), emitter, rssi), **columns)
        first_emitter = offsets(np.array([len(part.emitters) for part in parts]))
        return cls.from_readings(
            len(heard),
            np.repeat(np.arange(len(heard)), heard),
            np.concatenate([part.readings.emitter + first_emitter[i] for i, part in enumerate(parts)]),
            rssi,
            [name for part in parts for name in part.emitters],
            np.concatenate([part.kinds for part in parts]),
            **columns,
        )

    def __len__(self) -> int:
        return len(self.id)

    def __repr__(self) -> str:
        given = ", ".join(filter(self.has, COLUMNS)) or "no labels"
        return f"<Scans: {len(self)} scans of {len(self.emitters)} emitters, with {given}>"

    def dicts(self) -> list[dict[str, float]]:
        """Each scan as `{emitter: dBm}`."""
        start, emitter, rssi = self.readings
        names, levels = [self.emitters[e] for e in emitter.tolist()], rssi.astype(float).round(3).tolist()
        return [dict(zip(names[a:b], levels[a:b], strict=True)) for a, b in pairwise(start.tolist())]

    def matrix(self, emitters: Sequence[str] | None = None, unheard: float = np.nan) -> Floats:
        """dBm, with a row for each scan and a column for each of `emitters`, by default the scans' own."""
        if emitters is None:
            return self.readings.dense(len(self.emitters), unheard)
        own = {name: number for number, name in enumerate(self.emitters)}
        alike = {identity(name): number for name, number in own.items()}
        wanted = np.array([own.get(name, alike.get(identity(name), -1)) for name in emitters], int)
        used, column = np.unique(wanted, return_inverse=True)
        readings = self.readings.keep(np.isin(self.readings.emitter, used))
        return readings._replace(emitter=np.searchsorted(used, readings.emitter)).dense(len(used), unheard)[:, column]

    def given(self, column: str) -> Bools:
        """Which scans have a value in the column."""
        values = getattr(self, column)
        return np.asarray(values != "" if column in TEXT_COLUMNS else ~np.isnan(values))

    def has(self, column: str) -> bool:
        return bool(self.given(column).any())

    @property
    def id_as_given(self) -> NDArray[Any]:
        """For results, so that they can be joined to the data frame that the scans came from."""
        return np.array(list(map(int, self.id))) if self.whole_ids else self.id

    @property
    def positioned(self) -> Bools:
        return self.given("x") & self.given("y")

    @property
    def labelled(self) -> Bools:
        return self.given("room") | self.positioned

    def originals(self) -> Ints:
        """For each scan, the row of the scan that it is a cached copy of, or else its own row.

        Scans of a few readings are often equal by chance, so those are copies only of the one just before.
        """
        signature, heard = self.readings.signatures(), self.readings.heard
        order = np.lexsort((self.time, factorize(self.device)))
        fresh = heard[order] == 0
        fresh[:1] = True
        fresh[1:] |= signature[order[1:]] != signature[order[:-1]]
        original = np.empty(len(self), np.int64)
        original[order] = order[fresh][np.cumsum(fresh) - 1]
        rich = order[heard[order] >= UNMISTAKABLE]
        _, first, same = np.unique(signature[rich], return_index=True, return_inverse=True)
        original[rich] = rich[first][same]
        return original

    def distinct(self) -> Self:
        """Without cached copies, unless they have another label."""
        rows = first_rows(factorize(self.originals(), *(getattr(self, label) for label in LABELS)))
        return self if len(rows) == len(self) else self.take(rows)

    def take(self, rows: ArrayLike) -> Self:
        """The chosen scans, by mask or by row number, where -1 is the last. Emitters keep their numbers."""
        rows = np.atleast_1d(rows)
        if rows.dtype == bool and rows.all():
            return self
        picked = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
        columns = {name: getattr(self, name)[picked] for name in _PER_SCAN}
        picked = np.where(picked < 0, picked + len(self), picked)
        ranges = self.ranges and self.ranges.take(picked)
        return replace(self, readings=self.readings.take(picked), ranges=ranges, **columns)

    def with_columns(self, **columns: Any) -> Self:
        """A copy with these columns replaced; None empties one."""
        changed: dict[str, Any] = {name: _column(name, values, len(self)) for name, values in columns.items()}
        return replace(self, **changed, whole_ids=self.whole_ids and "id" not in changed)

    def without_unheard(self) -> Self:
        """The same scans, listing only the emitters that they heard."""
        heard = np.bincount(self.readings.emitter, minlength=len(self.emitters)) > 0
        if heard.all():
            return self
        readings = self.readings._replace(emitter=offsets(heard).astype(np.int32)[self.readings.emitter])
        return replace(self, emitters=tuple(compress(self.emitters, heard)), kinds=self.kinds[heard], readings=readings)

    def unlabelled(self) -> Self:
        return self.with_columns(**dict.fromkeys(LABELS + DEGREES))

    def walks(self) -> tuple[Ints, Ints]:
        """Rows sorted by device and session, then by time or else by row; and where each walk starts."""
        walk = factorize(self.device, self.session)
        return np.lexsort((self.time, walk)), offsets(np.bincount(walk))


def _column(name: str, values: Any, count: int) -> NDArray[Any]:
    if name not in _PER_SCAN:
        raise RoomprintError(f"Scans have no column {name!r}. Use one of {', '.join(COLUMNS)}.")
    if name in NUMBER_COLUMNS or name in _PROVENANCE:
        column = np.asarray(values, np.float64)
    else:
        column = np.asarray("" if values is None else values, object)
        if not set(map(type, column.flat)) <= {str}:
            column = np.array(["" if value is None else str(value) for value in column.flat], object)
    if column.size != 1 and column.shape != (count,):
        raise RoomprintError(f"The column {name!r} has {column.size} values for {count} scans. Give one for each.")
    return column if column.shape == (count,) else np.repeat(column, count)
