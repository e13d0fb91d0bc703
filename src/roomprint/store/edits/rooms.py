"""Edits of rooms: their names, outlines and doors."""

from dataclasses import replace
from typing import Annotated, Literal

import shapely
from pydantic import Field

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout, Outline
from roomprint.store.edits.draft import Draft, Edit, Taken
from roomprint.store.edits.floors import floor_name
from roomprint.store.edits.moves import Level, Redrawing, Renaming
from roomprint.store.edits.shapes import LayoutShape, OnFloor, Ring
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import changes, events, survey
from roomprint.store.names import Spellings, respelt
from roomprint.store.values import Id, Name

StoredRoom = Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]  # a file may give long names


class SetLayout(Edit, LayoutShape):
    """Replace those parts of the layout that are given. The survey stays as it is."""

    do: Literal["layout"] = "layout"

    def apply(self, draft: Draft) -> str:
        given = self.model_dump(include=self.model_fields_set - {"do"})
        taught = Spellings(sorted({label.room for label in draft.labels() if label.room}))
        draft.layout = respelt(Layout.from_dict(draft.layout.to_dict() | given), taught)
        return f"Changed the {next(iter(given)) if len(given) == 1 else 'layout'}"


class Rename(Edit):
    """Rename a room in the survey, the layout and the history."""

    do: Literal["rename"] = "rename"
    old: StoredRoom
    new: Name
    merge: bool = Field(default=False, description="Go ahead even if another room has the new name")

    def apply(self, draft: Draft) -> str:
        old = draft.spelling(self.old)
        rooms, new = draft.rooms(), draft.spelling(self.new, besides=old)
        if old not in rooms:
            raise _no_room(draft, old)
        if (merging := new in rooms - {old}) and not self.merge:
            raise Taken(f"There is already a room {new}. Make {old} part of it, with its scans and history?")
        for table in (changes, events):
            if merging:
                draft.update(table, {"room": new}, table.c.room == old)  # later, nothing else tells them apart
            else:
                draft.spare(table, {"room": new}, {"room": old})
        move = Renaming(old, new)
        outlines = tuple(replace(outline, room=move.room(outline.room)) for outline in draft.layout.outlines)
        draft.layout = replace(_with_doors_renamed(draft.layout, move), outlines=outlines)
        draft.move(move, not merging, survey.c.room == old)
        return f"Merged {old} into {new}" if merging else f"Renamed {old} to {new}"


class Forget(Edit):
    """Remove a room's scans, and stop teaching it."""

    do: Literal["forget"] = "forget"
    room: StoredRoom

    def apply(self, draft: Draft) -> str:
        room = draft.spelling(self.room)
        draft.remove_scans(survey.c.room == room)
        if not draft.scans and room in draft.rooms():
            raise Missing(f"{room} has no taught scans. To be rid of it, take it out of the plan.")
        if not draft.scans:
            raise _no_room(draft, self.room)
        draft.stop_lessons(lambda label: draft.spelling(label.room or "") == room)
        return f"Forgot {room}"


class SetOutline(Edit, OnFloor):
    """Add an outline, or change one. Taught points and emitters get the room that holds them."""

    do: Literal["outline"] = "outline"
    room: Name
    points: Ring
    index: Id | None = Field(default=None, description="Which of the layout's outlines to replace")
    sessions: list[Id] = Field(default=[], max_length=10_000, description="These join the room, whatever theirs was")
    merge: bool = Field(default=False, description="Go ahead even if the room has another outline")

    def apply(self, draft: Draft) -> str:
        outlines, room, points = list(draft.layout.outlines), draft.spelling(self.room), tuple(self.points)
        old = None if self.index is None else _outline(draft, self.index)
        if not ((old and old.points == points) or shapely.Polygon(points).is_valid):
            raise RoomprintError("The walls of this outline cross or touch. Put its corners in order, around the room.")
        twin = next((outline for outline in outlines if outline.room == room), None)
        if twin and not self.merge and not (old and old.room == room):
            where = floor_name(draft.layout, Level(twin.floor, twin.building))
            raise Taken(
                f"There is already a room {room} on {where}. Give this one another name, or make them one room."
            )
        if old:
            outlines[outlines.index(old)] = replace(old, room=room, points=points)
        else:
            outlines.append(Outline(room, points, *self.level))
        _redraw(draft, Level(old.floor, old.building) if old else self.level, outlines)
        draft.update(survey, {"room": room}, survey.c.session.in_(self.sessions))
        if old and old.room != room:
            if all(o.room != old.room for o in outlines) and not draft.labels(survey.c.room == old.room):
                draft.layout = _with_doors_renamed(draft.layout, Renaming(old.room, room))  # they would lead nowhere
            return f"Renamed an outline of {old.room} to {room}"
        return f"Reshaped {room}" if old else f"Outlined {room}"


class RemoveOutline(Edit):
    do: Literal["remove outline"] = "remove outline"
    index: Id

    def apply(self, draft: Draft) -> str:
        old = _outline(draft, self.index)
        _redraw(draft, Level(old.floor, old.building), [other for other in draft.layout.outlines if other is not old])
        return f"Removed the outline of {old.room}"


class SetDoor(Edit):
    do: Literal["door"] = "door"
    rooms: tuple[StoredRoom, StoredRoom]
    open: bool = Field(default=True, description="False removes the door")

    def apply(self, draft: Draft) -> str:
        a, b = map(draft.spelling, self.rooms)
        if a == b:
            raise RoomprintError("A door needs two different rooms.")
        others = tuple(door for door in draft.layout.doors if {*door} != {a, b})
        draft.layout = replace(draft.layout, doors=(*others, (a, b)) if self.open else others)
        draft.level = next((Level(o.floor, o.building) for o in draft.layout.outlines if o.room == a), None)
        return f"{'Added' if self.open else 'Removed'} the door from {a} to {b}"


def _outline(draft: Draft, index: int) -> Outline:
    if index >= len(draft.layout.outlines):
        raise Missing(f"There is no outline {index}. The layout has {len(draft.layout.outlines)}, counted from 0.")
    return draft.layout.outlines[index]


def _redraw(draft: Draft, level: Level, outlines: list[Outline]) -> None:
    old, new = (tuple(filter(level.holds, some)) for some in (draft.layout.outlines, outlines))
    draft.layout, draft.level = replace(draft.layout, outlines=tuple(outlines)), level
    draft.move(Redrawing(level, old, new), True, survey.c.x.is_not(None))


def _with_doors_renamed(layout: Layout, move: Renaming) -> Layout:
    doors = ((move.room(a), move.room(b)) for a, b in layout.doors)
    return replace(layout, doors=tuple({frozenset(door): door for door in doors if door[0] != door[1]}.values()))


def _no_room(draft: Draft, room: str) -> Missing:
    taught = sorted({label.room for label in draft.labels() if label.room})
    return Missing(f"There is no room {room!r}. Learned rooms: {', '.join(map(repr, taught[:20])) or 'none yet'}.")
