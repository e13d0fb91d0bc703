"""Where devices have been: a short buffer of raw scans, and the lasting record of room changes."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter

from roomprint.core.errors import RoomprintError
from roomprint.core.fix import Fix
from roomprint.core.readings import ByKind
from roomprint.store.alerts.events import KEPT_DAYS
from roomprint.store.edits import trail
from roomprint.store.edits.followers import in_degrees
from roomprint.store.engine.database import Row
from roomprint.store.engine.schema import changes, detections, devices, events, gaps, scans
from roomprint.store.knowledge.survey import DAY
from roomprint.store.settings import Settings
from roomprint.store.site import Site
from roomprint.store.tracks.devices import DeviceStatus, Whereabouts
from roomprint.store.values import FixOrNone

_PAGE = 2000
_PURGED_AT_ONCE = 5000  # so that arriving scans never wait long
_FIX: TypeAdapter[Fix | None] = TypeAdapter(FixOrNone)


class TrackedFix(NamedTuple):
    id: int
    device: str
    time: float
    fix: Fix | None


class TrackedScan(NamedTuple):
    id: int
    device: str
    time: float
    received: float
    readings: ByKind
    fix: Fix | None
    offline: frozenset[str]

    @classmethod
    def of(cls, row: Row, edits: trail.Trail) -> "TrackedScan":
        return cls(
            row.id,
            row.device,
            row.time,
            row.received,
            row.readings,
            edits.fix(_FIX.validate_python(row.fix), row.version),
            frozenset(row.offline or ()),
        )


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


class History:
    def __init__(self, site: Site) -> None:
        self._site, self._database, self._layout = site.id, site.database, site.layout

    def add_scans(self, connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
        if rows:
            stored = [row | {"site": self._site, "offline": sorted(row.get("offline", ())) or None} for row in rows]
            connection.execute(scans.insert(), stored)

    def find(self, connection: sa.Connection, device: str, digest: int, start: float, end: float) -> TrackedScan | None:
        """A stored scan with this digest."""
        same = self._of(scans, device), scans.c.time.between(start, end), scans.c.digest == digest
        row = connection.execute(scans.select().where(*same).limit(1)).first()
        return TrackedScan.of(row, trail.current(connection, self._site)[1]) if row else None

    def newest(self, connection: sa.Connection, device: str, count: int) -> list[TrackedScan]:
        """A device's latest scans, newest first."""
        query = scans.select().where(self._of(scans, device)).order_by(scans.c.time.desc(), scans.c.id.desc())
        _, edits = trail.current(connection, self._site)
        return [TrackedScan.of(row, edits) for row in connection.execute(query.limit(count))]

    def recent(self, names: Sequence[str], each: int) -> list[TrackedScan]:
        with self._database.reading() as connection:
            found = [row for name in names for row in self.newest(connection, name, each)]
        return sorted(found, key=lambda row: (row.time, row.id), reverse=True)

    def stays(
        self,
        device: str | None,
        start: float,
        end: float,
        limit: int,
        among: Collection[str] | None = None,
        rooms: Collection[str] | None = None,
    ) -> list[Stay]:
        """The stays that overlap the period, by device and then by time. `among` and `rooms` keep to those."""
        ours, order = self._of(changes, sa.bindparam("name")), (changes.c.time, changes.c.id)
        before = sa.select(sa.func.max(changes.c.time)).where(ours, changes.c.time <= start).scalar_subquery()
        after = sa.select(sa.func.min(changes.c.time)).where(ours, changes.c.time > end).scalar_subquery()
        period = changes.c.time.between(sa.func.coalesce(before, start), sa.func.coalesce(after, end))
        query = sa.select(*changes.c["device", "time", *Whereabouts._fields]).where(ours, period).order_by(*order)
        if rooms is not None:  # only the changes into and out of them
            entries = sa.select(changes.c.time, changes.c.id).where(ours, period, changes.c.room.in_(rooms)).cte()
            later = changes.c.time >= entries.c.time, sa.tuple_(*order) > sa.tuple_(*entries.c)
            exits = sa.select(changes.c.id).where(ours, *later).order_by(*order).limit(1).correlate(entries)
            near = sa.union(sa.select(entries.c.id), sa.select(exits.scalar_subquery()).select_from(entries))
            query = query.where(changes.c.id.in_(near))
        stays: list[Stay] = []
        with self._database.reading() as connection:
            for name in [device] if device else self._names(connection):
                if among is None or name in among:
                    rows = connection.execute(query.limit(limit + 1), {"name": name}).all()
                    if len(stays) + len(rows) > limit:
                        raise RoomprintError(
                            f"That is over {limit:,} stays. Ask for a shorter period, or for one device."
                        )
                    own = [s for s in _joined(rows) if s.start <= end and (rooms is None or s.room in rooms)]
                    self._mark_gaps(connection, own)
                    stays += own
        return stays

    def _mark_gaps(self, connection: sa.Connection, stays: list[Stay]) -> None:
        """Give each of a device's stays its part of the gaps."""
        if not stays:
            return
        ends = [math.inf if stay.end is None else stay.end for stay in stays]
        overlapping = self._of(gaps, stays[0].device), gaps.c.end > stays[0].start, gaps.c.start < ends[-1]
        query = sa.select(gaps.c.start, gaps.c.end).where(*overlapping).order_by(gaps.c.start)
        for start, end in connection.execute(query):
            for index in range(bisect_right(ends, start), len(stays)):
                stay = stays[index]
                if stay.start >= end:
                    break
                stay.unobserved.append((max(start, stay.start), min(end, ends[index])))

    def rooms(self) -> list[str]:
        """All that any stay was in."""
        with self._database.reading() as connection:
            return list(
                filter(None, connection.scalars(sa.select(changes.c.room).filter_by(site=self._site).distinct()))
            )

    def scan_ids(self, device: str | None, start: float, end: float, limit: int) -> list[int]:
        """Those of the period's first raw scans, oldest first."""
        names = [device] if device else sa.select(devices.c.name).where(devices.c.site == self._site)
        period = scans.c.site == self._site, scans.c.device.in_(names), scans.c.time.between(start, end)
        query = sa.select(scans.c.id).where(*period).order_by(scans.c.time, scans.c.id).limit(limit)
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def fixes(self, ids: Sequence[int]) -> Iterator[list[TrackedFix]]:
        """The fixes of these scans, in one or more pages. No connection is held from one to the next."""
        query = sa.select(*scans.c["site", "version", *TrackedFix._fields])
        anchor = self._layout().anchor
        for first in range(0, len(ids) or 1, _PAGE):
            page = ids[first : first + _PAGE]
            with self._database.reading() as connection:
                _, edits = trail.current(connection, self._site)
                found = {row.id: row for row in connection.execute(query.where(scans.c.id.in_(page)))}
            rows = [found[id] for id in page if id in found and found[id].site == self._site]
            fixes = in_degrees([edits.fix(_FIX.validate_python(row.fix), row.version) for row in rows], anchor)
            yield [TrackedFix(row.id, row.device, row.time, fix) for row, fix in zip(rows, fixes, strict=True)]

    def purge(self, settings: Settings, now: float) -> None:
        """Remove what is older than the site keeps."""
        with self._database.reading() as connection:
            names = self._names(connection)
        for name in names:
            cutoff = now - settings.scan_days * DAY
            self._purge(scans, self._of(scans, name), scans.c.time < cutoff, scans.c.received < cutoff)
            if settings.history_days is not None:
                ended = self._ended(name, now - settings.history_days * DAY)
                self._purge(changes, self._of(changes, name), ended)
        days = min(KEPT_DAYS, settings.history_days or KEPT_DAYS)
        self._purge(events, events.c.site == self._site, events.c.time < now - days * DAY)
        with self._database.writing() as connection:
            old = detections.c.site == self._site, detections.c.time < now - settings.scan_days * DAY
            connection.execute(detections.delete().where(*old))
        if settings.history_days is not None:
            self._purge(gaps, gaps.c.site == self._site, gaps.c.end < now - settings.history_days * DAY)

    def _ended(self, device: str, cutoff: float) -> sa.ColumnElement[bool]:
        """The changes before the stay that spans the cutoff. An absence needs no record of its start."""
        query = sa.select(changes.c.time, changes.c.status).where(self._of(changes, device), changes.c.time <= cutoff)
        with self._database.reading() as connection:
            last = connection.execute(query.order_by(changes.c.time.desc(), changes.c.id.desc()).limit(1)).first()
        if last is None:
            return sa.false()
        start: float = last.time
        return changes.c.time <= start if last.status == "away" else changes.c.time < start

    def _purge(self, table: sa.Table, *old: sa.ColumnElement[bool]) -> None:
        some = table.delete().where(*old, table.c.id.in_(sa.select(table.c.id).where(*old).limit(_PURGED_AT_ONCE)))
        removed = _PURGED_AT_ONCE
        while removed == _PURGED_AT_ONCE:
            with self._database.writing() as connection:
                removed = connection.execute(some).rowcount

    def _names(self, connection: sa.Connection) -> list[str]:
        return sorted(connection.scalars(sa.select(devices.c.name).where(devices.c.site == self._site)))

    def _of(self, table: sa.Table, device: str | sa.BindParameter[str]) -> sa.ColumnElement[bool]:
        return (table.c.site == self._site) & (table.c.device == device)


def _joined(rows: Sequence[Row]) -> list[Stay]:
    """One device's changes as stays. Of changes at the same time the last holds, and equal neighbours are one stay."""
    stays: list[Stay] = []
    previous = None
    for time, row in {row.time: row for row in rows}.items():
        if (where := Whereabouts(*row[2:])) != previous:
            if stays:
                stays[-1].end = time
            stays.append(Stay(row.device, time, None, *where))
            previous = where
    return stays
