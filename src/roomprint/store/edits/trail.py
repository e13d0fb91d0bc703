"""What edits have done to rooms and floors, for answers that are older: stored fixes, and those of a stale model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial

import sqlalchemy as sa
from pydantic import BaseModel

from roomprint.core.fix import Fix
from roomprint.store.directory import Basis, Directory, Names, translated_fix
from roomprint.store.edits.moves import Move, Renaming, Renumbering, Scaling, Shift
from roomprint.store.engine.schema import sites, survey
from roomprint.store.site import Status
from roomprint.store.tracks.packing import rounded

_CURRENT = sa.select(*sites.c["version", "trail", "naming"]).where(sites.c.id == sa.bindparam("site"))


class Footprint(BaseModel):
    version: int  # of the site, the first with this move
    move: Shift


class Footprints(BaseModel, frozen=True):
    """What is stored of a trail."""

    steps: tuple[Footprint, ...] = ()
    forgotten: dict[int, int] = {}  # the ids of rooms whose scans are all removed, and since which version


@dataclass(frozen=True)
class Trail:
    footprints: Footprints = field(default_factory=Footprints)
    rooms: Directory = field(default_factory=Directory)

    def room(self, room: str, basis: Basis) -> str | None:
        """What a room is called now, unless it has been forgotten since."""
        name = self.rooms.names.get(basis.rooms.get(room, 0), room)
        return None if self.forgotten.get(name, 0) > basis.version else name

    def fix(self, fix: Fix | None, basis: Basis) -> Fix | None:
        """A fix as it would be now, and with the precision that it is stored with."""
        if fix is None:
            return None
        for step in self.footprints.steps:
            if step.version > basis.version:
                fix = step.move(fix)
        return rounded(translated_fix(fix, partial(self.room, basis=basis)))

    def moves(self, basis: Basis) -> list[Move]:
        """Those that bring a label to the present."""
        moves: list[Move] = [step.move for step in self.footprints.steps if step.version > basis.version]
        now = {old: self.rooms.names.get(id, old) for old, id in basis.rooms.items()}
        if renamed := {old: new for old, new in now.items() if old != new}:
            moves.append(Renaming(renamed))
        return moves

    @cached_property
    def forgotten(self) -> dict[str, int]:
        return {self.rooms.names[id]: since for id, since in self.footprints.forgotten.items()}


def without(fix: Fix, rooms: set[str]) -> Fix:
    return translated_fix(fix, lambda room: None if room in rooms else room)


def of(status: Status) -> Trail:
    return Trail(_parsed(status.trail), status.rooms)


def current(connection: sa.Connection, site: int) -> tuple[int, Trail]:
    """The site's version, and its trail."""
    version, stored, naming = connection.execute(_CURRENT, {"site": site}).first() or (0, "{}", None)
    return version, Trail(_parsed(stored), Names(connection, site, naming).rooms)


def extend(connection: sa.Connection, site: int, moves: Sequence[Move]) -> None:
    """Note what an edit has done that has just made a new version."""
    version, trail = current(connection, site)
    steps = [Footprint(version=version, move=move) for move in moves if isinstance(move, Scaling | Renumbering)]
    kept = sa.func.count() > sa.func.count(survey.c.deleted)
    query = sa.select(survey.c.room, kept).where(survey.c.site == site, survey.c.room.is_not(None))
    surveyed = connection.execute(query.group_by(survey.c.room)).all()
    taught = {trail.rooms.names[id] for id, has_scans in surveyed if has_scans}
    since = {id: version for id, _ in surveyed} | trail.footprints.forgotten
    forgotten = {id: since[id] for id in since if trail.rooms.names[id] not in taught}
    stored = Footprints(steps=(*trail.footprints.steps, *steps), forgotten=forgotten)
    connection.execute(sites.update().where(sites.c.id == site).values(trail=stored.model_dump_json()))


@lru_cache(maxsize=256)
def _parsed(stored: str) -> Footprints:
    return Footprints.model_validate_json(stored)
