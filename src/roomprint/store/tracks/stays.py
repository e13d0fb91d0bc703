"""Reading the lasting record of room changes as stays."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

import sqlalchemy as sa

from roomprint.store.directory import Names
from roomprint.store.engine.database import Row
from roomprint.store.engine.schema import changes, gaps
from roomprint.store.tracks.devices import DeviceStatus, Whereabouts

_THEIRS = changes.c.device == sa.bindparam("device")
_ORDER = changes.c.time, changes.c.id
_CHANGES = sa.select(*changes.c["time", *Whereabouts._fields]).where(_THEIRS)
_TIME = sa.bindparam("time", type_=sa.Double)
_UP_TO = _CHANGES.where(changes.c.time <= _TIME).order_by(changes.c.time.desc(), changes.c.id.desc())
_AFTER = _CHANGES.where(changes.c.time > _TIME).order_by(*_ORDER)
_BETWEEN = changes.c.time.between(sa.bindparam("first"), sa.bindparam("last"))
_GAPS = (
    sa.select(gaps.c.start, gaps.c.end)
    .where(gaps.c.device == sa.bindparam("device"))
    .where(gaps.c.end > sa.bindparam("first"), gaps.c.start < sa.bindparam("last"))
    .order_by(gaps.c.start)
)
_AT_ONCE = 8  # changes, when looking for where a stay begins or ends


@dataclass
class Stay:
    device: str
    start: float
    end: float | None  # None while it lasts
    status: DeviceStatus
    room: str | None
    floor: int | None
    building: str | None
    unobserved: list[tuple[float, float]] = field(default_factory=list)  # when nobody was listening for the device


class Stays:
    """Of changes at the same time the last holds. Equal neighbours, as buffered scans leave them, are one stay."""

    def __init__(self, connection: sa.Connection, site: int, rooms: Collection[str] | None) -> None:
        """Given `rooms`, only the stays in those are read."""
        self._connection, self._names, self._rooms = connection, Names(connection, site), rooms
        self._query = _CHANGES.where(_BETWEEN).order_by(*_ORDER)
        if rooms is not None:
            self._query = self._query.where(changes.c.id.in_(_into_and_out_of(self._names.rooms.all_ids(*rooms))))

    def overlapping(self, device: int, name: str, start: float, end: float, most: int) -> list[Stay] | None:
        """The device's whole stays that overlap the period; None if that takes over `most` changes."""
        period = {"device": device, "first": self._start_of(device, start), "last": self._end_of(device, end)}
        rows = self._connection.execute(self._query.limit(most + 1), period).all()
        if len(rows) > most:
            return None
        stays: list[Stay] = []
        previous = None
        for time, where in self._holding(rows).items():
            if where != previous:
                if stays:
                    stays[-1].end = time
                stays.append(Stay(name, time, None, *where))
                previous = where
        stays = [stay for stay in stays if stay.start <= end and (self._rooms is None or stay.room in self._rooms)]
        self._mark_gaps(device, stays)
        return stays

    def _start_of(self, device: int, time: float) -> float:
        """Of the stay that holds this time."""
        start, stay = time, None
        for changed, where in self._walk(_UP_TO, device, time):
            if stay not in (None, where):
                break
            start, stay = changed, where
        return start

    def _end_of(self, device: int, time: float) -> float:
        """Of the stay that holds this time."""
        _, stay = next(self._walk(_UP_TO, device, time), (None, None))
        return next((changed for changed, where in self._walk(_AFTER, device, time) if where != stay), time)

    def _walk(
        self, query: sa.Select[*tuple[object, ...]], device: int, time: float
    ) -> Iterator[tuple[float, Whereabouts]]:
        """The changes that hold, in the query's order, read only as far as they are wanted."""
        given = 0
        for doubling in count():
            limit = _AT_ONCE << doubling
            rows = self._connection.execute(query.limit(limit), {"device": device, "time": time}).all()
            if query is _UP_TO:
                holding = list(reversed(self._holding(reversed(rows)).items()))
            else:
                holding = list(self._holding(rows).items())
            if len(rows) < limit:
                yield from holding[given:]
                return
            yield from holding[given:-1]  # the last time may have further changes
            given = len(holding) - 1

    def _holding(self, rows: Iterable[Row]) -> dict[float, Whereabouts]:
        return {row.time: Whereabouts(row.status, self._names.room(row.room), row.floor, row.building) for row in rows}

    def _mark_gaps(self, device: int, stays: list[Stay]) -> None:
        """Give each stay its part of the gaps."""
        if not stays:
            return
        ends = [math.inf if stay.end is None else stay.end for stay in stays]
        period = {"device": device, "first": stays[0].start, "last": ends[-1]}
        for start, end in self._connection.execute(_GAPS, period):
            for index in range(bisect_right(ends, start), len(stays)):
                stay = stays[index]
                if stay.start >= end:
                    break
                stay.unobserved.append((max(start, stay.start), min(end, ends[index])))


def _into_and_out_of(rooms: list[int]) -> sa.CompoundSelect[int]:
    """The ids of a period's changes that begin or end a stay in the rooms."""
    entries = sa.select(*_ORDER).where(_THEIRS, _BETWEEN, changes.c.room.in_(rooms)).cte()
    later = changes.c.time >= entries.c.time, sa.tuple_(*_ORDER) > sa.tuple_(*entries.c)
    exits = sa.select(changes.c.id).where(_THEIRS, *later).order_by(*_ORDER).limit(1).correlate(entries)
    return sa.union(sa.select(entries.c.id), sa.select(exits.scalar_subquery()).select_from(entries))
