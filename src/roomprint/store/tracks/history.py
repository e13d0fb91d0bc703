"""Where devices have been: a short buffer of raw scans, and the lasting record of room changes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.core.fix import Fix
from roomprint.store.directory import Names
from roomprint.store.edits.moves import in_degrees
from roomprint.store.engine.schema import changes, device_id, devices, scans
from roomprint.store.knowledge.survey import DAY
from roomprint.store.settings import Settings
from roomprint.store.site import Site
from roomprint.store.tracks import retention
from roomprint.store.tracks import scans as raw
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.scans import TrackedScan as TrackedScan
from roomprint.store.tracks.stays import Stay as Stay
from roomprint.store.tracks.stays import Stays

_PAGE = 2000
_NEWEST_FIRST = scans.c.time.desc(), scans.c.id.desc()
_LAST_UNTIL = (
    raw.SELECT.where(scans.c.device == device_id(sa.bindparam("of"), sa.bindparam("named")))
    .where(scans.c.time <= sa.bindparam("end"))
    .order_by(*_NEWEST_FIRST)
    .limit(sa.bindparam("count"))
)


class TrackedFix(NamedTuple):
    id: int
    device: str
    time: float
    fix: Fix | None


class History:
    def __init__(self, site: Site) -> None:
        self._site, self._database = site, site.database

    def add_scans(self, connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
        if rows:
            self._database.require_space()
            raw.add(connection, self._site.id, rows)

    def add_changes(self, connection: sa.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        """Many at once, each with a device, a time and its whereabouts. A device that is new is made."""
        named = {row["device"] for row in rows}
        Devices(self._site).lock(connection, named, named)
        ids, names = Devices(self._site).ids(connection), Names(connection, self._site.id)
        stored = [{**row, "device": ids[row["device"]], "room": names.room_id(row.get("room"))} for row in rows]
        connection.execute(changes.insert().values(site=self._site.id), stored)

    def find(self, connection: sa.Connection, device: str, digest: int, start: float, end: float) -> TrackedScan | None:
        """A stored scan with this digest."""
        query = self._scans_of(device).where(scans.c.time.between(start, end), scans.c.digest == digest)
        return next(iter(raw.read(connection, self._site.id, query.limit(1))), None)

    def newest(self, connection: sa.Connection, device: str, count: int) -> list[TrackedScan]:
        """A device's latest scans, newest first."""
        return raw.read(connection, self._site.id, self._scans_of(device).order_by(*_NEWEST_FIRST).limit(count))

    def last_until(
        self, connection: sa.Connection, ends: Mapping[str, float], count: int
    ) -> dict[str, list[TrackedScan]]:
        """Each device's last scans up to its time in `ends`, oldest first. One that has none is left out."""
        asked = ({"of": self._site.id, "named": name, "end": end, "count": count} for name, end in ends.items())
        rows = [row for values in asked for row in connection.execute(_LAST_UNTIL, values)]
        found: dict[str, list[TrackedScan]] = {}
        for scan in reversed(raw.of_rows(connection, self._site.id, rows)):
            found.setdefault(scan.device, []).append(scan)
        return found

    def between(self, connection: sa.Connection, device: str, start: float, end: float, most: int) -> list[TrackedScan]:
        """A device's latest scans of a period, newest first."""
        query = self._scans_of(device).where(scans.c.time.between(start, end))
        return raw.read(connection, self._site.id, query.order_by(*_NEWEST_FIRST).limit(most))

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
        found: list[Stay] = []
        with self._database.reading(snapshot=True) as connection:
            stays = Stays(connection, self._site.id, rooms)
            for name, id in sorted(Devices(self._site).ids(connection).items()):
                if (device and name != device) or (among is not None and name not in among):
                    continue
                if (own := stays.overlapping(id, name, start, end, limit - len(found))) is None:
                    raise RoomprintError(f"That is over {limit:,} stays. Ask for a shorter period, or for one device.")
                found += own
        return found

    def rooms(self) -> list[str]:
        """All that the site has or has had."""
        with self._database.reading() as connection:
            return list(Names(connection, self._site.id).rooms.ids)

    def scan_ids(self, device: str | None, start: float, end: float, limit: int) -> list[int]:
        """Those of the period's first raw scans, oldest first."""
        ours = sa.select(devices.c.id).where(devices.c.site == self._site.id)
        chosen = ours.where(devices.c.name == device) if device else ours
        query = sa.select(scans.c.id).where(scans.c.device.in_(chosen), scans.c.time.between(start, end))
        with self._database.reading() as connection:
            return list(connection.scalars(query.order_by(scans.c.time, scans.c.id).limit(limit)))

    def fixes(self, ids: Sequence[int]) -> Iterator[list[TrackedFix]]:
        """The fixes of these scans, in one or more pages. No connection is held from one to the next."""
        anchor = self._site.layout().anchor
        ours = raw.of_site(self._site.id)
        for first in range(0, len(ids) or 1, _PAGE):
            page = ids[first : first + _PAGE]
            with self._database.reading() as connection:
                found = {
                    scan.id: scan for scan in raw.read(connection, self._site.id, ours.where(scans.c.id.in_(page)))
                }
            kept = [found[id] for id in page if id in found]
            fixes = in_degrees([scan.fix for scan in kept], anchor)
            yield [TrackedFix(scan.id, scan.device, scan.time, fix) for scan, fix in zip(kept, fixes, strict=True)]

    def purge(self, settings: Settings, now: float) -> None:
        """Remove what is older than the site keeps."""
        retention.purge(self._database, self._site.id, settings, now)

    def days_kept(self, settings: Settings, now: float) -> float:
        """Of raw scans: as the site is set, unless they have had to give way sooner."""
        return min(settings.scan_days, (now - retention.horizon(self._database, now)) / DAY)

    def _scans_of(self, device: str) -> sa.Select[Any]:
        return raw.SELECT.where(scans.c.device == device_id(self._site.id, device))
