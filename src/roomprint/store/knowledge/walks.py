"""The survey's walks. Each is a session, with the taps that place its scans and the paces that were counted on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from roomprint.core.pedometer import Paces
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import sessions, survey, taps, walks
from roomprint.store.site import Site
from roomprint.store.tracks import paces
from roomprint.store.values import Floor, Metres, Seconds, Strict, Text


class Tap(Strict):
    """Where the surveyor was at a moment."""

    time: Seconds
    x: Metres
    y: Metres
    floor: Floor | None = None
    building: Text | None = None


@dataclass(frozen=True)
class Walk:
    taps: Sequence[Tap]  # in order of time
    paces: Paces

    @property
    def steps(self) -> int:
        return int(np.count_nonzero(self.paces["length"] > 0))


@dataclass(frozen=True)
class Covered:
    """Where a floor has been surveyed."""

    floor: int
    building: str
    points: list[tuple[int, int]]  # x and y, to the metre


class Walks:
    def __init__(self, site: Site) -> None:
        self._site, self._database, self._survey = site.id, site.database, site.survey

    def add(self, connection: sa.Connection, session: int, walk: Walk) -> None:
        owner = {"site": self._site, "session": session}
        connection.execute(walks.insert(), owner | {"paces": paces.packed(walk.paces)})
        connection.execute(taps.insert(), [owner | tap.model_dump() for tap in walk.taps])

    def get(self, session: int) -> Walk:
        with self._database.reading() as connection:
            return self.read(connection, session)

    def read(self, connection: sa.Connection, session: int) -> Walk:
        stored = connection.scalar(sa.select(walks.c.paces).filter_by(site=self._site, session=session))
        if stored is None:
            raise Missing(f"There is no walk with the session {session}.")
        query = sa.select(*taps.c[*Tap.model_fields]).filter_by(session=session).order_by(taps.c.id)
        return Walk([Tap.model_construct(**row._asdict()) for row in connection.execute(query)], paces.unpacked(stored))

    def begun_at(self, device: str, time: float) -> int:
        """The session of the newest walk with a tap at this time, however its device is spelt here."""
        query = sa.select(sa.func.max(taps.c.session)).join_from(taps, sessions)
        query = query.where(taps.c.site == self._site, taps.c.time == time)
        with self._database.reading() as connection:
            name = self._survey.device_spellings(connection).of(device)
            session: int | None = connection.scalar(query.where(sessions.c.device == name))
        if session is None:
            raise Missing("That walk has been undone.")
        return session

    def paces(self) -> dict[tuple[str, str], Paces]:
        """Of the walks that have steps and are not removed, by device and session as the survey's scans name them."""
        in_use = sa.exists().where(survey.c.session == walks.c.session, survey.c.deleted.is_(None))
        query = sa.select(sessions.c.device, walks.c.session, walks.c.paces).join_from(walks, sessions)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(walks.c.site == self._site, in_use)).all()
        return {(device, str(session)): paces.unpacked(stored) for device, session, stored in rows if stored}

    def coverage(self) -> list[Covered]:
        """Of the whole survey, walked or not."""
        query = sa.select(*survey.c["floor", "building", "x", "y"]).distinct()
        query = query.where(survey.c.site == self._site, survey.c.deleted.is_(None), survey.c.x.is_not(None))
        floors: dict[tuple[int, str], set[tuple[int, int]]] = {}
        with self._database.reading() as connection:
            for floor, building, x, y in connection.execute(query):
                floors.setdefault((floor or 0, building or ""), set()).add((round(x), round(y)))
        return [Covered(*level, sorted(points)) for level, points in sorted(floors.items())]
