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
from roomprint.store.edits.draft import Change, Draft, Undo
from roomprint.store.edits.moves import Renumbering, Scaling, in_degrees
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import edits, sites
from roomprint.store.knowledge.survey import DAY, RESTORABLE_DAYS
from roomprint.store.site import Site
from roomprint.store.tracks.devices import Device, Devices

MOST_UNDOABLE = 100


class Outdated(RoomprintError):
    """The request was based on an older version of the plan and the survey."""


class NotACorrection(RoomprintError):
    """The newest edit is not the correction that was to be undone."""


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

    def moved(self) -> int:
        """The last version from which a position or a floor's number means something else."""
        with self._site.database.reading() as connection:
            return int(self._site.column(connection, "moved"))

    def apply(self, edit: Change, version: int | None = None, request: str | None = None) -> Entry:
        """Make all of the change or none. Given `version`, only if the site is still at it.

        `request` is the client's id for the edit. Given again, it gets the same entry and changes nothing.
        """
        with self._locked() as connection:
            if done := self._done(connection, request):
                return done
            with self._drafting(connection, version) as draft:
                summary = edit.apply(draft)
            made = self._site.column(connection, "edited")
            entry = Entry(made, time.time(), summary, draft.scans, *(draft.level or (None, None)))
            noted = {"site": self._site.id, "request": request, "undo": draft.undo.model_dump_json()}
            connection.execute(edits.insert(), vars(entry) | noted)
            kept = self._undoable(edits.c.version).limit(MOST_UNDOABLE)
            connection.execute(edits.delete().where(self._ours, edits.c.version.not_in(kept)))
        return entry

    def undo(self, version: int | None = None, request: str | None = None) -> Entry:
        """Take back the newest edit, and return it."""
        with self._locked() as connection:
            return self._done(connection, request) or self._undo(connection, version, request)

    def undo_correction(self, version: int | None = None, device: str | None = None) -> Entry:
        """As `undo`, if the newest edit is a correction: of this device, or without one of any."""
        with self._locked() as connection:
            self.require(connection, version)
            newest = connection.scalar(self._undoable(edits.c.undo).limit(1))
            corrected = Undo.model_validate_json(newest).corrected if newest else None
            if corrected is None or (device and corrected != Devices(self._site).ids(connection).get(device)):
                raise NotACorrection("The last change was not that correction, so only an admin can undo it.")
            return self._undo(connection, version, None)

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
        with self._site.database.writing(urgent=True) as connection:
            connection.execute(edits.delete().where(self._ours, edits.c.time < now - RESTORABLE_DAYS * DAY))

    def _undoable(self, *columns: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
        recent = edits.c.time >= time.time() - RESTORABLE_DAYS * DAY
        return sa.select(*columns).where(self._ours, recent, edits.c.undo != "").order_by(edits.c.version.desc())

    def _done(self, connection: sa.Connection, request: str | None) -> Entry | None:
        if request is None:
            return None
        row = connection.execute(sa.select(*_ENTRY).where(self._ours, edits.c.request == request)).first()
        return Entry(*row) if row else None

    def _undo(self, connection: sa.Connection, version: int | None, request: str | None) -> Entry:
        with self._drafting(connection, version) as draft:
            if not (newest := connection.execute(self._undoable(edits.c.undo, *_ENTRY).limit(1)).first()):
                raise Missing("There is nothing to undo. An edit can be undone for a week.")
            draft.revert(Undo.model_validate_json(newest.undo))
        undone = edits.update().where(self._ours, edits.c.version == newest.version)
        connection.execute(undone.values(undo="", request=request))  # kept until the next edit, for a retry
        return Entry(*newest[1:])

    @contextmanager
    def _locked(self) -> Iterator[sa.Connection]:
        with self._site.database.writing() as connection:
            # Devices before the site, as for a scan: none is then taught with a label that this edit is moving.
            Devices(self._site).lock_all(connection)
            self.require(connection, None)
            yield connection

    @contextmanager
    def _drafting(self, connection: sa.Connection, version: int | None) -> Iterator[Draft]:
        site, devices = self._site, Devices(self._site)
        self.require(connection, version)
        before = site.read_layout(connection)
        draft = Draft(connection, site, before)
        yield draft

        def anchor(device: Device) -> None:
            (device.fix,) = in_degrees([device.fix], draft.layout.anchor)

        if draft.layout.anchor != before.anchor or any(isinstance(move, Scaling) for move in draft.moves):
            devices.change_all(connection, anchor)
        if draft.renamed:
            devices.announce(connection)
        counts = {"edited": sites.c.edited + 1}
        if _moves_positions(before, draft):
            counts["moved"] = sites.c.edited + 1
        site.survey.touch(connection, layout=site.stored_layout(connection, draft.layout), **counts)
        trail.extend(connection, site.id, draft.moves)


def _moves_positions(before: Layout, draft: Draft) -> bool:
    """Whether a spot that was tapped on the old plan may be another on the new."""
    shifted = any(isinstance(move, Scaling | Renumbering) for move in draft.moves)
    return draft.undo.replaces_ground or shifted or set(before.plans) != set(draft.layout.plans)
