"""What edits have done to rooms and floors, for answers that are older: stored fixes, and those of a stale model."""

from dataclasses import replace
from functools import lru_cache

import sqlalchemy as sa
from pydantic import BaseModel

from roomprint.core.fix import Fix
from roomprint.store.edits.moves import Move, Redrawing, Renaming
from roomprint.store.engine.schema import sites, survey

_CURRENT = sa.select(sites.c.version, sites.c.trail).where(sites.c.id == sa.bindparam("site"))


class Step(BaseModel):
    version: int  # of the site, the first with this move
    edit: int  # that made it
    move: Move


class Trail(BaseModel, frozen=True):
    steps: tuple[Step, ...] = ()
    forgotten: dict[str, int] = {}  # rooms whose scans are all removed, and since which version

    def room(self, room: str, version: int) -> str | None:
        """What a room of that version is called now, unless it is forgotten."""
        for step in self.steps:
            if step.version > version and isinstance(step.move, Renaming):
                room = step.move.room(room)
        return None if self.forgotten.get(room, 0) > version else room

    def fix(self, fix: Fix | None, version: int) -> Fix | None:
        """A fix of that version, as it would be now."""
        if not (self.steps or self.forgotten):
            return fix
        moves = [step.move for step in self.steps if step.version > version]
        forgotten = {room for room, since in self.forgotten.items() if since > version}
        if fix is None or not (moves or forgotten):
            return fix
        for move in moves:
            fix = move(fix)
        return without(fix, forgotten)


def without(fix: Fix, rooms: set[str]) -> Fix:
    """The fix without these rooms. It names each other room once, however many were merged into it."""
    if fix.room in rooms:
        return Fix(False) if fix.x is None else replace(fix, room=None, probability=None, rooms=())
    chances: dict[str, float] = {}
    for room, chance in fix.rooms:
        if room not in rooms:
            chances[room] = min(chances.get(room, 0) + chance, 1.0)
    return replace(fix, rooms=tuple(chances.items()), probability=chances.get(fix.room or "", fix.probability))


@lru_cache(maxsize=256)
def parse(stored: str) -> Trail:
    return Trail.model_validate_json(stored)


def current(connection: sa.Connection, site: int) -> tuple[int, Trail]:
    """The site's version, and its trail."""
    version, stored = connection.execute(_CURRENT, {"site": site}).first() or (0, "{}")
    return version, parse(stored)


def extend(connection: sa.Connection, site: int, edit: int, moves: list[Move], dropped: int | None) -> None:
    """Note the moves of an edit that has just made a new version. Those of the edit `dropped` never happened."""
    version, trail = current(connection, site)
    steps = [step for step in trail.steps if step.edit != dropped]
    steps += [Step(version=version, edit=edit, move=move) for move in moves if not isinstance(move, Redrawing)]
    query = sa.select(survey.c.room, sa.func.count() > sa.func.count(survey.c.deleted)).group_by(survey.c.room)
    taught = {room: kept for room, kept in connection.execute(query.where(survey.c.site == site)) if room}
    renamed_to = {move.new for move in moves if isinstance(move, Renaming)}
    forgotten = dict.fromkeys(taught, version) | trail.forgotten
    forgotten = {room: since for room, since in forgotten.items() if not (taught.get(room) or room in renamed_to)}
    stored = Trail(steps=tuple(steps), forgotten=forgotten).model_dump_json()
    connection.execute(sites.update().where(sites.c.id == site).values(trail=stored))
