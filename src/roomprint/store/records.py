"""One scan as it is stored, and the way to and from tables of scans."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from pydantic_core import to_json

from roomprint.core.inertial import Inertial
from roomprint.core.readings import KINDS, ByKind
from roomprint.core.scans import LABELS, UNMISTAKABLE, Ranges, Scans

SESSION_GAP = 600.0
RANGE_DECIMALS = 3  # a range is kept to the millimetre


@dataclass(frozen=True)
class Label:
    """Where a scan was taken: a room, a position, or both."""

    room: str | None = None
    x: float | None = None
    y: float | None = None
    floor: int | None = None
    building: str | None = None

    @classmethod
    def of(cls, source: Any) -> Self:
        return cls(*(getattr(source, name) for name in LABELS))

    def __bool__(self) -> bool:
        return bool(self.room) or (self.x is not None and self.y is not None)


NO_LABEL = Label()


@dataclass(slots=True)
class Record:
    device: str
    time: float | None  # by the device's clock
    readings: ByKind
    label: Label = NO_LABEL
    heading: float | None = None
    session: str | None = None  # the sender's name for a stay or a walk
    offline: frozenset[str] = frozenset()  # receivers whose silence is no evidence
    only_enrolled: bool = False  # drop it unless the device is enrolled
    ranges: dict[str, float] | None = None  # metres to each anchor

    @property
    def is_empty(self) -> bool:
        return not (self.ranges or any(self.readings.values()))

    @property
    def scan(self) -> dict[str, float]:
        return flatten(self.readings)

    @property
    def stay(self) -> str:
        """Equal for a device's labelled scans that belong in one session, unless a long pause parts them."""
        return repr(self.session or (self.label.room, self.label.floor, self.label.building))

    def follows(self, before: float | None) -> bool:
        """Whether it comes soon enough after a scan of the same stay."""
        return bool(self.session) or self.time is None or before is None or abs(self.time - before) <= SESSION_GAP

    def content(self) -> int:
        """Equal for a cached scan and its repeats, and for scans that are equal by chance."""
        return _hash(self._measured())

    def digest(self) -> int:
        """Equal for a request and its retries."""
        return _hash([self.time, self._measured(), self.label or None])

    def _measured(self) -> list[Any]:
        levels = sorted(self.scan.items())
        return [levels, sorted(self.ranges.items())] if self.ranges else levels


@dataclass(slots=True)
class Sampled(Record):
    """No scan, but what a phone's own sensors measured up to `time`."""

    samples: Inertial = field(kw_only=True)


def flatten(readings: ByKind) -> dict[str, float]:
    scan: dict[str, float] = {}
    for heard in readings.values():
        scan |= heard
    return scan


def unmistakable(readings: ByKind) -> bool:
    """Whether an equal scan is a cached copy even if others came between. See `Scans.originals`."""
    return len(flatten(readings)) >= UNMISTAKABLE


def to_scans(readings: Sequence[ByKind], **columns: Any) -> Scans:
    """Of the columns, `ranges` has the metres to each anchor, or None, for each scan."""
    ranges = _range_table(columns.pop("ranges", ()))
    kinds = {emitter: kind for scan in readings for kind, heard in scan.items() for emitter in heard}
    return Scans.from_dicts([flatten(scan) for scan in readings], kinds, ranges=ranges, **columns)


def _range_table(ranges: Sequence[dict[str, float] | None]) -> Ranges | None:
    rows = [(scan, anchor, metres) for scan, own in enumerate(ranges) if own for anchor, metres in own.items()]
    if not rows:
        return None
    scan, anchors, metres = zip(*rows, strict=True)
    return Ranges.of(len(ranges), np.array(scan), np.arange(len(rows)), metres, anchors)


def _ranges_of(table: Ranges | None, row: int) -> dict[str, float] | None:
    if table is None:
        return None
    start, anchor, metres = table.readings
    own = slice(start[row], start[row + 1])
    anchors = [table.emitters[number] for number in anchor[own].tolist()]
    return dict(zip(anchors, metres[own].astype(float).round(RANGE_DECIMALS).tolist(), strict=True)) or None


def to_records(scans: Scans) -> Iterator[Record]:
    kinds = {emitter: KINDS[kind] for emitter, kind in zip(scans.emitters, scans.kinds.tolist(), strict=True)}
    for row, scan in enumerate(scans.dicts()):
        readings: ByKind = {}
        for emitter, level in scan.items():
            readings.setdefault(kinds[emitter], {})[emitter] = level
        time, x, y, floor, heading = (
            None if math.isnan(value := column.item(row)) else value
            for column in (scans.time, scans.x, scans.y, scans.floor, scans.heading)
        )
        label = Label(scans.room[row] or None, x, y, None if floor is None else int(floor), scans.building[row] or None)
        session, ranges = scans.session[row] or None, _ranges_of(scans.ranges, row)
        yield Record(scans.device[row], time, readings, label, heading, session, ranges=ranges)


def _hash(value: Any) -> int:
    digest = hashlib.blake2b(to_json(value), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
