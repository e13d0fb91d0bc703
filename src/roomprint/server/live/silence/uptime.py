"""When this server was listening: running, and able to store what it heard."""

import asyncio
import time
from time import monotonic
from typing import NamedTuple

from pydantic import TypeAdapter

from roomprint.server.live.silence import outages
from roomprint.server.live.silence.outages import Outage
from roomprint.store import Unavailable
from roomprint.store.engine.database import Database
from roomprint.store.engine.facts import Facts
from roomprint.store.tracks.clock import SLACK

TICK_SECONDS = 1.0
STALLED_SECONDS = 5.0  # without a tick, as when the process was frozen
NOTE_SECONDS = 10.0  # between notes in the database, which also show that it can be written
RECOVERY_SECONDS = 3.0  # without a failure, before a note counts: a full disk may take it, and still no scan

_FACT = "listening"


class _Note(NamedTuple):
    until: float = 0.0
    outages: tuple[Outage, ...] = ()


_NOTE = TypeAdapter(_Note)


class Uptime:
    """It begins in an outage, which has lasted since the last note."""

    def __init__(self, database: Database) -> None:
        self._database = database
        stored = Facts(database).get(_FACT)
        note = _NOTE.validate_json(stored) if stored else _Note()
        self._ended = note.outages
        self._down_since: float | None = note.until
        self._ticked = monotonic()
        self._noted = self._failed = -NOTE_SECONDS
        self.failure: Unavailable | None = None  # while nothing can be stored

    def outages(self, now: float) -> list[Outage]:
        since = self._outage_start(now)
        ended = self._past(now)
        return outages.union(ended if since is None else [*ended, Outage(min(since, now))])

    def fail(self, error: Unavailable) -> None:
        """Something could not be stored."""
        now = time.time()
        since = self._outage_start(now)
        self._down_since = now if since is None else since
        self._failed = monotonic()
        self.failure = error

    def succeed(self) -> None:
        """Something was stored."""
        now = time.time()
        if (since := self._outage_start(now)) is not None:
            self._ended = outages.added(self._ended, Outage(since, now))
        self._down_since = self.failure = None
        self._ticked = monotonic()

    async def tick(self) -> None:
        now = time.time()
        self._ended = self._past(now)
        self._down_since = self._outage_start(now)
        self._ticked = monotonic()
        recovering = self._ticked - self._failed < RECOVERY_SECONDS
        due = self._down_since is not None or self._ticked - self._noted >= NOTE_SECONDS
        if due and not recovering:
            await self.note()

    async def note(self) -> None:
        """Store that the server has listened until now."""
        now = time.time()
        note = _Note(now, tuple(outages.within(self.outages(now), 0.0, now)))
        try:
            await asyncio.to_thread(self._store, note)
        except Unavailable as error:
            self.fail(error)
            raise
        self._noted = monotonic()
        self.succeed()

    def _store(self, note: _Note) -> None:
        self._database.require_space()  # a disk that takes no scans may still take this
        Facts(self._database).set(_FACT, _NOTE.dump_json(note).decode())

    def _past(self, now: float) -> tuple[Outage, ...]:
        """Without those that a clock which was ahead has put into the future."""
        return tuple(outage for outage in self._ended if outage.end <= now + SLACK)

    def _outage_start(self, now: float) -> float | None:
        """Of the one that lasts, if any."""
        stalled = monotonic() - self._ticked
        if self._down_since is None and stalled > STALLED_SECONDS:
            return now - stalled
        return self._down_since
