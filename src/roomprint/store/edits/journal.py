"""Applying edits one after another, and undoing them from the newest back."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout
from roomprint.store.edits import trail
from roomprint.store.edits.draft import Draft, Edit, Undo
from roomprint.store.edits.followers import anchor_devices
from roomprint.store.edits.moves import Scaling
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import edits, sites
from roomprint.store.knowledge.survey import DAY, RESTORABLE_DAYS
from roomprint.store.site import Site
from roomprint.store.tracks.devices import Devices

MOST_UNDOABLE = 100


class Outdated(RoomprintError):
    """The request was based on an older version of the plan and the survey."""


@dataclass(frozen=True)
class Entry:
    version: int  # that the edit made
    time: float
    summary: str
    scans: int  # how many of the survey's it changed
    floor: int | None  # on which it can be seen
    building: str | None


_ENTRY = edits.c[*(field.name for field in fields(Entry))]


class Edits:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._ours = edits.c.site == site.id

    def state(self) -> tuple[int, list[Entry]]:
        """The version, and the edits that can be undone, newest first."""
        with self._site.database.reading(snapshot=True) as connection:
            rows = connection.execute(self._undoable(*_ENTRY))
            return self._site.column(connection, "edited"), [Entry(*row) for row in rows]

    def apply(self, edit: Edit, version: int | None = None) -> Entry:
        """Make all of the change or none. Given `version`, only if the site is still at it."""
        with self._drafting(version) as draft:
            summary, connection = edit.apply(draft), draft.connection
            made = self._site.column(connection, "edited") + 1
            entry = Entry(made, time.time(), summary, draft.scans, *(draft.level or (None, None)))
            connection.execute(
                edits.insert(), vars(entry) | {"site": self._site.id, "undo": draft.undo.model_dump_json()}
            )
            kept = self._undoable(edits.c.version).limit(MOST_UNDOABLE)
            connection.execute(edits.delete().where(self._ours, edits.c.version.not_in(kept)))
        return entry

    def undo(self, version: int | None = None) -> Entry:
        """Take back the newest edit, and return it."""
        with self._drafting(version) as draft:
            if not (newest := draft.connection.execute(self._undoable(edits.c.undo, *_ENTRY).limit(1)).first()):
                raise Missing("There is nothing to undo. An edit can be undone for a week.")
            draft.revert(undo := Undo.model_validate_json(newest.undo))
            draft.dropped = None if undo.moves else newest.version
            draft.connection.execute(edits.delete().where(self._ours, edits.c.version == newest.version))
        return Entry(*newest[1:])

    def require(self, connection: sa.Connection, version: int | None) -> None:
        """Refuse unless the site is at this version. No edit begins until the transaction ends."""
        current = self._site.column(connection, "edited", lock=True)
        if version not in (None, current):
            last = connection.scalar(sa.select(edits.c.summary).where(self._ours, edits.c.version == current))
            raise Outdated(
                f"Something else was changed first{f' ({last})' if last else ''}, so this was not saved. "
                "Look at how things are now, and start again."
            )

    def purge(self, now: float) -> None:
        with self._site.database.writing() as connection:
            connection.execute(edits.delete().where(self._ours, edits.c.time < now - RESTORABLE_DAYS * DAY))

    def _undoable(self, *columns: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
        recent = edits.c.time >= time.time() - RESTORABLE_DAYS * DAY
        return sa.select(*columns).where(self._ours, recent).order_by(edits.c.version.desc())

    @contextmanager
    def _drafting(self, version: int | None) -> Iterator[Draft]:
        site = self._site
        with site.database.writing() as connection:
            # Devices before the site, as for a scan: none is then taught with a label that this edit is moving.
            Devices(site).lock_all(connection)
            self.require(connection, version)
            before = Layout.from_dict(site.column(connection, "layout"))
            yield (draft := Draft(connection, site, before))
            if draft.layout.anchor != before.anchor or any(isinstance(move, Scaling) for move in draft.moves):
                anchor_devices(connection, site, draft.layout.anchor)
            site.survey.touch(connection, layout=draft.layout.to_dict(), edited=sites.c.edited + 1)
            trail.extend(connection, site.id, site.column(connection, "edited"), draft.moves, draft.dropped)
