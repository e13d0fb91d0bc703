"""How an edit moves what has a place: a label, a fix or an emitter."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import numpy as np
import shapely
from pydantic import Field

from roomprint.core.earth import Anchor
from roomprint.core.fix import Fix
from roomprint.core.layout import Emitter, Outline
from roomprint.store.records import Label

Placed = TypeVar("Placed", Label, Fix, Emitter)
Point = tuple[float, float]

SAME_GROUND = 0.5  # the share of two outlines' union that both must cover


class Level(NamedTuple):
    """One floor of one building."""

    floor: int
    building: str = ""

    def holds(self, place: Any) -> bool:
        """A position without a floor is on floor 0. A room alone is on no floor."""
        bare = isinstance(place, Label | Fix | Emitter) and place.x is None
        if bare and (place.floor is None or (isinstance(place, Emitter) and self == (0, ""))):
            return False
        return (place.floor or 0, place.building or "") == self


@dataclass(frozen=True)
class Renaming:
    """For what holds rooms' names and not their ids. All the names change at once."""

    names: dict[str, str]
    kind: Literal["renaming"] = "renaming"

    def room(self, room: str) -> str:
        return self.names.get(room, room)

    def __call__(self, place: Placed) -> Placed:
        return replace(place, room=self.room(place.room)) if place.room else place


@dataclass(frozen=True)
class Scaling:
    """p -> origin + factor (p - origin), on one floor."""

    level: Level
    origin: Point
    factor: float
    kind: Literal["scaling"] = "scaling"

    def point(self, point: Point) -> Point:
        x, y = (round(at + self.factor * (value - at), 6) for value, at in zip(point, self.origin, strict=True))
        return x, y

    def __call__(self, place: Placed) -> Placed:
        if place.x is None or place.y is None or not self.level.holds(place):
            return place
        changed: dict[str, Any] = dict(zip("xy", self.point((place.x, place.y)), strict=True))
        if isinstance(place, Fix) and place.radius is not None:
            changed["radius"] = round(place.radius * self.factor, 6)
        return replace(place, **changed)

    def inverse(self) -> "Scaling":
        return replace(self, factor=1 / self.factor)


@dataclass(frozen=True)
class Renumbering:
    old: Level
    new: Level
    kind: Literal["renumbering"] = "renumbering"

    def __call__(self, place: Placed) -> Placed:
        if not self.old.holds(place):
            return place
        if isinstance(place, Emitter):
            return replace(place, floor=self.new.floor, building=self.new.building)
        return replace(place, floor=self.new.floor, building=self.new.building or None)

    def inverse(self) -> "Renumbering":
        return Renumbering(self.new, self.old)


@dataclass(frozen=True)
class Redrawing:
    """A point that had its outline's room, or none, gets that of the outline that holds it now.

    Left outside all outlines, it keeps its room only if that room has none, since nothing then says otherwise.
    """

    old: tuple[Outline, ...]
    new: tuple[Outline, ...]
    kind: Literal["redrawing"] = "redrawing"

    def __call__(self, place: Placed) -> Placed:
        if isinstance(place, Fix):
            return place
        was, now = (outlined.room_of(place) for outlined in self._outlined)
        if was == now or (place.room and place.room != was):
            return place
        if not now and all(outline.room != was for outline in self.new):
            return place
        return replace(place, room=now) if isinstance(place, Emitter) else replace(place, room=now or None)

    def inverse(self) -> "Redrawing":
        return Redrawing(self.new, self.old)

    @cached_property
    def _outlined(self) -> tuple["Outlined", "Outlined"]:
        return Outlined(self.old), Outlined(self.new)


class Outlined:
    def __init__(self, outlines: tuple[Outline, ...]) -> None:
        self._outlines = outlines
        self._shapes = [shapely.make_valid(shapely.Polygon(outline.points, outline.holes)) for outline in outlines]
        self._tree = shapely.STRtree(self._shapes)

    def room_of(self, place: Label | Emitter) -> str:
        """That of the smallest outline around the place, or "". As `Layout.rooms_at`, but quick for a single one."""
        if place.x is None or place.y is None:
            return ""
        around = self._touching(shapely.Point(place.x, place.y), place)
        return self._outlines[min(reversed(around), key=lambda i: self._shapes[i].area)].room if around else ""

    def moved(self, old: Label, new: Label) -> Label:
        """The new label. If the old one had its outline's room, or none, then so has this."""
        if old.x is None or new.x is None or (old.room or "") != self.room_of(old):
            return new
        return replace(new, room=self.room_of(new) or None)

    def room_in_place_of(self, outline: Outline) -> str:
        """That of an outline that covers much the same ground, or ""."""
        shape = shapely.make_valid(shapely.Polygon(outline.points, outline.holes))
        for index in self._touching(shape, outline):
            if shape.intersection(self._shapes[index]).area > SAME_GROUND * shape.union(self._shapes[index]).area:
                return self._outlines[index].room
        return ""

    def _touching(self, shape: shapely.Geometry, place: Label | Emitter | Outline) -> list[int]:
        level = Level(place.floor or 0, place.building or "")
        return [i for i in sorted(self._tree.query(shape, "intersects").tolist()) if level.holds(self._outlines[i])]


def in_degrees(fixes: list[Fix | None], anchor: Anchor | None) -> list[Fix | None]:
    """By today's anchor, which may have been set or corrected since."""
    placed = {row: fix for row, fix in enumerate(fixes) if fix and fix.x is not None and (anchor or fix.latitude)}
    x, y = np.array([(fix.x, fix.y) for fix in placed.values()], float).reshape(-1, 2).T
    degrees = np.transpose(anchor.degrees(x, y)).tolist() if anchor else [(None, None)] * len(placed)
    for (row, fix), (latitude, longitude) in zip(placed.items(), degrees, strict=True):
        fixes[row] = replace(fix, latitude=latitude, longitude=longitude)
    return fixes


Shift = Annotated[Scaling | Renumbering, Field(discriminator="kind")]  # of a whole floor
Invertible = Annotated[Scaling | Renumbering | Redrawing, Field(discriminator="kind")]
Move = Renaming | Scaling | Renumbering | Redrawing
