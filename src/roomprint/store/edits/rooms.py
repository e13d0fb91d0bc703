"""Edits of rooms: their names, outlines, doors and motion sensors."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal, TypeVar

import shapely
import sqlalchemy as sa
from pydantic import Field

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Doorway, Emitter, Layout, Outline, Sensor
from roomprint.core.names import emitter_id, identity
from roomprint.store.edits.draft import Draft, Edit, Taken
from roomprint.store.edits.floors import floor_name
from roomprint.store.edits.journal import Edits
from roomprint.store.edits.moves import Level, Outlined, Redrawing
from roomprint.store.edits.shapes import DoorwayShape, LayoutShape, OnFloor, Ring
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import rooms, survey
from roomprint.store.names import Spellings, respelt
from roomprint.store.site import Site, overlaid
from roomprint.store.values import Id, Name
from roomprint.store.words import counted

StoredRoom = Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]  # a file may give long names
Hung = TypeVar("Hung", Emitter, Sensor)

THICKEST_WALL = 0.5  # metres


class SetLayout(Edit, LayoutShape):
    """Replace those parts of the layout that are given. Taught points and emitters follow their outlines."""

    do: Literal["layout"] = "layout"
    keep_emitters: bool = Field(default=False, description="Placed emitters and sensors that are not given stay")

    def apply(self, draft: Draft) -> str:
        given = self.model_dump(include=self.model_fields_set - {"do", "keep_emitters"})
        old, new = draft.layout, Layout.from_dict(draft.layout.to_dict() | given)
        if self.keep_emitters:
            new = replace(new, emitters=_joined(old.emitters, new.emitters), sensors=_joined(old.sensors, new.sensors))
        return _replace_layout(draft, new, next(iter(given)) if len(given) == 1 else "layout")


def overlay(site: Site, layout: Layout) -> None:
    """Put the parts that a file has in place of the site's, as an edit. They need not fit the limits of a request."""
    present = site.layout()
    if overlaid(present, layout) != present:
        Edits(site).apply(_Overlay(layout))


@dataclass
class _Overlay:
    layout: Layout

    def apply(self, draft: Draft) -> str:
        return _replace_layout(draft, overlaid(draft.layout, self.layout), "layout")


def _replace_layout(draft: Draft, layout: Layout, part: str) -> str:
    old, standing = draft.layout, draft.standing()
    new = respelt(layout, Spellings(sorted(draft.taught())))
    draft.layout = replace(new, outlines=old.outlines)
    if new.outlines != old.outlines:
        draft.undo.replaces_ground = True
        _redraw(draft, new.outlines, standing, keep_doors=new.doors != old.doors)
    if unplaced := {emitter.id for emitter in old.emitters} - {emitter.id for emitter in new.emitters}:
        return f"Changed the {part}, and took {counted(len(unplaced), 'signal source')} off it"
    return f"Changed the {part}"


class Rename(Edit):
    """Rename a room everywhere."""

    do: Literal["rename"] = "rename"
    old: StoredRoom
    new: Name
    merge: bool = Field(default=False, description="Go ahead even if another room has the new name")

    def apply(self, draft: Draft) -> str:
        old = draft.spelling(self.old)
        known, new = draft.rooms(), draft.spelling(self.new, besides=old)
        if old not in known:
            raise _no_room(draft, old)
        if (merging := new in known - {old}) and not self.merge:
            raise Taken(f"There is already a room {new}. Make {old} part of it, with its scans and history?")
        if new != old:
            scans = sa.select(sa.func.count()).where(survey.c.site == draft.site.id, draft.in_room(old))
            draft.scans = draft.connection.execute(scans).scalar_one()
        draft.rename(rooms, old, new, keeps_key=not merging)
        return f"Merged {old} into {new}" if merging else f"Renamed {old} to {new}"


class Forget(Edit):
    """Remove a room's scans, and stop teaching it."""

    do: Literal["forget"] = "forget"
    room: StoredRoom

    def apply(self, draft: Draft) -> str:
        room = draft.spelling(self.room)
        draft.remove_scans(draft.in_room(room))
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
        draft.level = Level(old.floor, old.building) if old else self.level
        standing = draft.standing()
        draft.relabel(lambda label: replace(label, room=room), survey.c.session.in_(self.sessions))
        _redraw(draft, tuple(outlines), standing, heir=room)
        if old and old.room != room:
            return f"Renamed an outline of {old.room} to {room}"
        return f"Reshaped {room}" if old else f"Outlined {room}"


class RemoveOutline(Edit):
    do: Literal["remove outline"] = "remove outline"
    index: Id

    def apply(self, draft: Draft) -> str:
        old = _outline(draft, self.index)
        draft.level = Level(old.floor, old.building)
        _redraw(draft, tuple(other for other in draft.layout.outlines if other is not old), draft.standing())
        return f"Removed the outline of {old.room}"


class SetDoor(Edit):
    do: Literal["door"] = "door"
    rooms: tuple[StoredRoom, StoredRoom]
    open: bool = Field(default=True, description="False removes the door, with its doorways")

    def apply(self, draft: Draft) -> str:
        a, b = map(draft.spelling, self.rooms)
        if a == b:
            raise RoomprintError("A door needs two different rooms.")
        others = tuple(door for door in draft.layout.doors if {*door} != {a, b})
        draft.layout = replace(draft.layout, doors=(*others, (a, b)) if self.open else others)
        if not self.open:
            kept = (way for way in draft.layout.doorways if not {a, b} <= _rooms_beside(way, draft.layout))
            draft.layout = replace(draft.layout, doorways=tuple(kept))
        draft.level = next((Level(o.floor, o.building) for o in draft.layout.outlines if o.room == a), None)
        return f"{'Added' if self.open else 'Removed'} the door from {a} to {b}"


class SetDoorway(Edit, DoorwayShape):
    """Say where on a wall its door is. Steps then pass that wall nowhere else. It replaces any at the same spot."""

    do: Literal["doorway"] = "doorway"
    open: bool = Field(default=True, description="False only removes those at this spot")

    def apply(self, draft: Draft) -> str:
        layout, new = draft.layout, Doorway(self.x, self.y, *self.level, self.width)
        others = tuple(way for way in layout.doorways if not self._is_within(way))
        if self.open and not _rooms_beside(new, layout):
            raise RoomprintError("There is no wall at that spot. Put the doorway on an outline.")
        if not self.open and others == layout.doorways:
            raise Missing("There is no doorway at that spot.")
        draft.layout, draft.level = replace(layout, doorways=(*others, new) if self.open else others), self.level
        return f"{'Placed' if self.open else 'Removed'} a doorway"

    def _is_within(self, way: Doorway) -> bool:
        return self.level.holds(way) and math.dist((way.x, way.y), (self.x, self.y)) <= way.width / 2


class SetSensor(Edit):
    """Say which room a motion sensor is in."""

    do: Literal["sensor"] = "sensor"
    id: Name
    room: StoredRoom | None = Field(description="With null, it is not used")

    def apply(self, draft: Draft) -> str:
        id, room = emitter_id(self.id), self.room and draft.spelling(self.room)
        others = tuple(sensor for sensor in draft.layout.sensors if identity(sensor.id) != identity(id))
        draft.layout = replace(draft.layout, sensors=(*others, Sensor(id, room)) if room else others)
        return f"Put the sensor {id} in {room or 'no room'}"


def _rooms_beside(way: Doorway, layout: Layout) -> set[str]:
    """Those on whose walls it lies."""
    spot, here = shapely.Point(way.x, way.y), filter(Level(way.floor, way.building).holds, layout.outlines)
    return {o.room for o in here if shapely.Polygon(o.points, o.holes).boundary.distance(spot) <= THICKEST_WALL}


def _outline(draft: Draft, index: int) -> Outline:
    if index >= len(draft.layout.outlines):
        raise Missing(f"There is no outline {index}. The layout has {len(draft.layout.outlines)}, counted from 0.")
    return draft.layout.outlines[index]


def _redraw(
    draft: Draft, outlines: tuple[Outline, ...], standing: set[str], heir: str = "", keep_doors: bool = False
) -> None:
    """Put these outlines in place of the old ones.

    A room that was `standing`, and of which nothing is left, lives on in the `heir` or in the room that now has its
    ground, with its doors, zones and history. Without either, its doors go.
    """
    before = draft.layout.outlines
    changed = {Level(outline.floor, outline.building) for outline in set(before).symmetric_difference(outlines)}
    old, new = (tuple(o for o in some if Level(o.floor, o.building) in changed) for some in (before, outlines))
    draft.layout = replace(draft.layout, outlines=outlines)
    draft.move(Redrawing(old, new), survey.c.x.is_not(None))
    outlined = Outlined(new)
    for room in sorted(standing - draft.standing()):
        heirs = (outlined.room_in_place_of(outline) for outline in old if outline.room == room)
        if successor := heir or next(filter(None, heirs), ""):
            draft.rename(rooms, room, successor, keeps_key=successor not in standing)
        elif not keep_doors:
            draft.layout = replace(draft.layout, doors=tuple(door for door in draft.layout.doors if room not in door))


def _joined(old: tuple[Hung, ...], new: tuple[Hung, ...]) -> tuple[Hung, ...]:
    by_id = {identity(entry.id): entry for entry in old + new}
    return tuple(by_id.values())


def _no_room(draft: Draft, room: str) -> Missing:
    taught = sorted(draft.taught())
    return Missing(f"There is no room {room!r}. Learned rooms: {', '.join(map(repr, taught[:20])) or 'none yet'}.")
