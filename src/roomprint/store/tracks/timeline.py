"""Writing one device's past: its changes of whereabouts, and moving what was filed under a wrong clock."""

import math
from collections.abc import Collection
from itertools import pairwise

import sqlalchemy as sa

from roomprint.store.directory import Names
from roomprint.store.engine.schema import changes, device_id, gaps, scans, survey
from roomprint.store.tracks import scans as raw
from roomprint.store.tracks.clock import Run
from roomprint.store.tracks.devices import AWAY, Whereabouts
from roomprint.store.tracks.scans import TrackedScan

_TICK = 0.001  # seconds, to keep two moments in order
_OWNER = {"site": sa.bindparam("of"), "device": device_id(sa.bindparam("of"), sa.bindparam("name"))}
_ADD = changes.insert().values(_OWNER).returning(changes.c.id)
_ADD_GAP = gaps.insert().values(_OWNER)


class Timeline:
    """For one transaction, in which the device is locked."""

    def __init__(self, connection: sa.Connection, site: int, device: str) -> None:
        self._connection, self._site, self._device = connection, site, device

    def add(self, time: float, where: Whereabouts) -> int:
        """Returns the id of the change."""
        room = Names(self._connection, self._site).room_id(where.room)
        row = where._asdict() | {"of": self._site, "name": self._device, "time": time, "room": room}
        return int(self._connection.execute(_ADD, row).scalar_one())

    def add_gap(self, start: float, end: float) -> None:
        """Nobody was listening for the device in this period."""
        self._connection.execute(_ADD_GAP, {"of": self._site, "name": self._device, "start": start, "end": end})

    def retract_away(self, start: float, end: float = math.inf) -> dict[int, float]:
        """Scans show that the device was there after all. Returns the times of what was taken out, by id."""
        wrong = self._ours(changes), changes.c.status == "away", changes.c.time >= start, changes.c.time < end
        rows = self._connection.execute(changes.delete().where(*wrong).returning(changes.c.id, changes.c.time))
        return {row.id: row.time for row in rows}

    def at(self, time: float = math.inf) -> tuple[float | None, Whereabouts]:
        """The last change up to this time."""
        query = sa.select(*changes.c["time", *Whereabouts._fields]).where(self._ours(changes), changes.c.time <= time)
        row = self._connection.execute(query.order_by(changes.c.time.desc(), changes.c.id.desc()).limit(1)).first()
        if row is None:
            return None, AWAY
        room = Names(self._connection, self._site).room(row.room)
        return row.time, Whereabouts(row.status, room, row.floor, row.building)

    def scan_before(self, time: float) -> float:
        query = sa.select(sa.func.max(scans.c.time)).where(self._ours(scans), scans.c.time < time)
        return self._connection.scalar(query) or -math.inf

    def scan_after(self, time: float) -> float:
        query = sa.select(sa.func.min(scans.c.time)).where(self._ours(scans), scans.c.time > time)
        return self._connection.scalar(query) or math.inf

    def take_back(self, run: Run) -> list[TrackedScan]:
        """Undo what the run did to the history. Returns its scans, oldest first."""
        self._connection.execute(changes.delete().where(self._ours(changes), changes.c.id.in_(run.added)))
        for time in run.retracted:
            self.add(time, AWAY)
        of_the_run = scans.c.received >= run.began, scans.c.time >= run.first, scans.c.time < scans.c.received - _TICK
        query = raw.SELECT.where(self._ours(scans), *of_the_run).order_by(scans.c.time)
        return raw.read(self._connection, self._site, query)

    def move_scans(self, ids: Collection[int], seconds: float) -> None:
        """Those that joined the survey move there too."""
        digests = sa.select(scans.c.digest).where(scans.c.id.in_(ids))
        self._move(survey, seconds, survey.c.digest.in_(digests))
        self._move(scans, seconds, scans.c.id.in_(ids))

    def undo_jump(self, newest: float, now: float, longest: float) -> tuple[float, float]:
        """Move back what was filed after the server's clock jumped ahead. Returns from when, and by how much.

        The jump shows as an absence that ends in the future. Or else all that is known of the device is in the
        future, and lasts no more than `longest`. Without either sign nothing moves, as the past may well be right.
        """
        query = sa.select(changes.c.time, changes.c.status).order_by(changes.c.time, changes.c.id)
        last, _ = self.at(now)
        rows = self._connection.execute(query.where(self._ours(changes), changes.c.time >= (last or now))).all()
        absences = [(b.time - a.time, b.time) for a, b in pairwise(rows) if a.status == "away" and b.time > now]
        if rows and last is None and newest - rows[0].time <= longest:
            absences.append((math.inf, rows[0].time))
        length, start = max(absences, default=(0.0, now))
        if length < (newest - now) / 2:
            return start, 0.0
        left, _ = self.at(start - length - _TICK)
        earliest = max(self.scan_before(start), left or -math.inf) + _TICK
        seconds = min(newest - now, start - earliest)
        self.retract_away(start - seconds, start)
        for table in (changes, scans, survey):
            self._move(table, -seconds, table.c.time >= start)
        self._connection.execute(scans.update().where(self._ours(scans), scans.c.received > now).values(received=now))
        return start, seconds

    def _move(self, table: sa.Table, seconds: float, *which: sa.ColumnElement[bool]) -> None:
        self._connection.execute(table.update().where(self._ours(table), *which).values(time=table.c.time + seconds))

    def _ours(self, table: sa.Table) -> sa.ColumnElement[bool]:
        if table is survey:
            return (survey.c.site == self._site) & (survey.c.device == self._device)
        return table.c.device == device_id(self._site, self._device)
