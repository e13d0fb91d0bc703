"""Edits of the survey's scans. Removing only marks them, so that they can be restored for a week."""

from dataclasses import replace
from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from roomprint.core.errors import RoomprintError
from roomprint.store.edits.draft import Condition, Draft, Edit
from roomprint.store.edits.floors import offer_floors
from roomprint.store.edits.moves import Outlined
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import survey
from roomprint.store.records import Label
from roomprint.store.values import Floor, Id, Metres, Name, Seconds, Strict, Text
from roomprint.store.words import counted


class Stretch(Strict):
    first: Id | None = Field(default=None, description="The id of the first scan concerned; without it, from the start")
    last: Id | None = Field(default=None, description="The id of the last; without it, to the end")


class _OfScans(Edit, Stretch):
    session: Id | None

    def chosen(self, draft: Draft) -> list[Condition]:
        which: list[Condition] = [survey.c.site == draft.site.id]
        if self.session is not None:
            which.append(survey.c.session == self.session)
            if draft.connection.scalar(sa.select(survey.c.id).where(*which).limit(1)) is None:
                raise Missing(f"There is no session {self.session}.")
        return [*which, survey.c.id.between(self.first or 0, 2**53 if self.last is None else self.last)]


class Relabel(_OfScans):
    """Change the label of a session, or of a stretch of it. What is left out stays, and null clears."""

    do: Literal["relabel"] = "relabel"
    session: Id
    room: Name | None = None
    x: Metres | None = None
    y: Metres | None = None
    floor: Floor | None = None
    building: Text | None = None

    def apply(self, draft: Draft) -> str:
        values = {name: getattr(self, name) for name in vars(Label()) if name in self.model_fields_set}
        if not values:
            raise RoomprintError("Relabelling needs a room, or both x and y.")
        if self.room:
            values["room"] = draft.spelling(self.room)
        if self.building == "":
            values["building"] = None
        outlined = Outlined(draft.layout.outlines)

        def relabelled(old: Label) -> Label:
            new = replace(old, **values)
            return new if "room" in values else outlined.moved(old, new)

        which = self.chosen(draft)
        draft.relabel(relabelled, *which)
        if not all(label and (label.x is None) == (label.y is None) for label in draft.labels(*which)):
            raise RoomprintError("A label needs a room, or both x and y.")
        done = "Moved" if self.x is not None else "Relabelled"
        return f"{done} {_count(draft)}" + (f" to {values['room']}" if self.room else "")


class Remove(_OfScans):
    """Remove a session, a stretch of it, or with `session` null the whole survey."""

    do: Literal["remove"] = "remove"

    def apply(self, draft: Draft) -> str:
        draft.remove_scans(*self.chosen(draft))
        return f"Removed {_count(draft)}"


class Restore(_OfScans):
    """Bring back removed scans: those of a session, those of one removal, or those that are both."""

    do: Literal["restore"] = "restore"
    session: Id | None = None
    removed: Seconds | None = Field(default=None, description="The time of the removal")

    def apply(self, draft: Draft) -> str:
        removed = survey.c.deleted.is_not(None) if self.removed is None else survey.c.deleted == self.removed
        before = set(draft.labels())
        draft.update(survey, {"deleted": None}, removed, *self.chosen(draft))
        if not draft.scans and self.removed is not None:
            raise Missing("Those scans are back already, or were removed over a week ago.")
        offer_floors(draft, [label for label in draft.labels() if label not in before])
        return f"Restored {_count(draft)}"


def _count(draft: Draft) -> str:
    return counted(draft.scans, "scan")
