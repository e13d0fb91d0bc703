"""What is known of a site's emitters besides where they are, which is in the layout."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.store.engine.schema import emitters
from roomprint.store.site import Site

MAX_EMITTERS = 20_000


@dataclass(frozen=True)
class Note:
    title: str | None = None  # a name to show
    replaces: str | None = None  # the emitter whose map it takes over
    area: str | None = None  # the room that it last said it was in, and was placed in for that
    moved: float | None = None  # when it was last carried to another room; earlier readings say nothing of it now


class Emitters:
    def __init__(self, site: Site) -> None:
        self._site, self._ours = site, emitters.c.site == site.id

    def all(self) -> dict[str, Note]:
        with self._site.database.reading() as connection:
            return self._read(connection)

    def titles(self) -> dict[str, str]:
        """Those that the owner has given."""
        return {id: note.title for id, note in self.all().items() if note.title}

    def replaced(self) -> dict[str, str]:
        """The predecessor of each emitter that has one."""
        return _predecessors(self.all())

    def change(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """Set the given fields of each emitter's note."""
        with self._site.database.writing() as connection:
            self.write(connection, changes)

    def write(self, connection: sa.Connection, changes: Mapping[str, Mapping[str, Any]]) -> dict[str, Note]:
        """As `change`, within a transaction. Returns those notes as they were."""
        before = self._read(connection)
        old = {id: before.get(id, Note()) for id in changes}
        changed = {id: replace(old[id], **fields) for id, fields in changes.items()}
        after = {id: note for id, note in (before | changed).items() if note != Note()}
        if len(after) > MAX_EMITTERS:
            raise RoomprintError(f"A site names at most {MAX_EMITTERS:,} emitters. Clear the names of some.")
        _check_succession(_predecessors(after))
        connection.execute(emitters.delete().where(self._ours, emitters.c.id.in_(changed)))
        if rows := [{"site": self._site.id, "id": id} | asdict(after[id]) for id in changed if id in after]:
            connection.execute(emitters.insert(), rows)
        moved = any(changed[id].moved != old[id].moved for id in changed)
        if moved or _predecessors(after) != _predecessors(before):
            self._site.survey.touch(connection)
        return old

    def _read(self, connection: sa.Connection) -> dict[str, Note]:
        rows = connection.execute(sa.select(*emitters.c["id", "title", "replaces", "area", "moved"]).where(self._ours))
        return {id: Note(*fields) for id, *fields in rows}


def _predecessors(notes: Mapping[str, Note]) -> dict[str, str]:
    return {id: note.replaces for id, note in notes.items() if note.replaces}


def _check_succession(predecessors: Mapping[str, str]) -> None:
    successors: dict[str, str] = {}
    for new, old in predecessors.items():
        if successors.setdefault(old, new) != new:
            raise RoomprintError(f"{old} is already replaced by {successors[old]}. Take that back first.")
    # Each line of succession starts at an emitter that replaces none. Whatever none of them reaches is in a circle.
    for emitter in successors.keys() - predecessors.keys():
        while emitter in successors:
            emitter = successors.pop(emitter)
    for emitter in successors:
        raise RoomprintError(f"That would have {emitter} replace itself. Say only that the new one replaces the old.")
