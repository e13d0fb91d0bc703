"""Writing one device's past: its changes of whereabouts, and moving what was filed under a wrong clock."""

import math
from collections.abc import Collection
from itertools import pairwise

import sqlalchemy as sa

from roomprint.store.edits import trail
from roomprint.store.engine.schema import changes, gaps, scans, survey
from roomprint.store.tracks.clock import Run
from roomprint.store.tracks.devices import AWAY, Whereabouts
from roomprint.store.tracks.history import TrackedScan

_TICK = 0.001  # seconds, to keep two moments in order
_ADD = changes.insert().returning(changes.c.id)


class Timeline:
    """For one transaction, in which the device is locked."""

    def __init__(self, connection: sa.Connection, site: int, device: str) -> None:
        self._connection, self._site, self._device = connection, site, device

    def add(self, time: float, where: Whereabouts) -> int:
        """Returns the id of the change."""
        row = {"site": self._site, "device": self._device, "time": time} | where._asdict()
        return int(self._connection.execute(_ADD, row).scalar_one())

    def add_gap(self, start: float, end: float) -> None:
        """Nobody was listening for the device in this period."""
        self._connection.execute(
            gaps.insert(), {"site": self._site, "device": self._device, "start": start, "end": end}
        )

    def retract_away(self, start: float, end: float = math.inf) -> dict[int, float]:
        """Scans show that the device was there after all. Returns the times of what was taken out, by id."""
        wrong = self._ours(changes), changes.c.status == "away", changes.c.time >= start, changes.c.time < end
        rows = self._connection.execute(changes.delete().where(*wrong).returning(changes.c.id, changes.c.time))
        return {row.id: row.time for row in rows}

    def at(self, time: float = math.inf) -> tuple[float | None, Whereabouts]:
        """The last change up to this time."""
        query = sa.select(*changes.c["time", *Whereabouts._fields]).where(self._ours(changes), changes.c.time <= time)
        row = self._connection.execute(query.order_by(changes.c.time.desc(), changes.c.id.desc()).limit(1)).first()
        return (row.time, Whereabouts._make(row[1:])) if row else (None, AWAY)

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
        query = scans.select().where(self._ours(scans), scans.c.received >= run.began, scans.c.time >= run.first)
        rows = self._connection.execute(
            query.where(scans.c.time < scans.c.received - _TICK).order_by(scans.c.time)
        ).all()
        _, edits = trail.current(self._connection, self._site)
        return [TrackedScan.of(row, edits) for row in rows]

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
        return (table.c.site == self._site) & (table.c.device == self._device)
