"""Optional knowledge of the building: doors, room outlines, floor plans, where emitters are, and where it stands."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from roomprint.arrays import Floats, Texts
from roomprint.core.earth import Anchor
from roomprint.core.errors import RoomprintError
from roomprint.core.names import emitter_id, identity
from roomprint.core.scans import Scans

if TYPE_CHECKING:
    from roomprint.core.shapes import Shapes

FARTHEST = 1e9  # metres

Ring = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Outline:
    """The walls of a room, in metres. A room may have several outlines."""

    room: str
    points: Ring
    floor: int = 0
    building: str = ""
    holes: tuple[Ring, ...] = ()

    def __post_init__(self) -> None:
        if any(len(ring) < 3 or not np.isfinite(ring).all() for ring in (self.points, *self.holes)):
            raise ValueError(f"the outline of {self.room!r}, and each hole in it, needs three or more [x, y] points")


@dataclass(frozen=True)
class Doorway:
    """Where a door is, on the wall between two outlines."""

    x: float
    y: float
    floor: int = 0
    building: str = ""
    width: float = 1.0

    def __post_init__(self) -> None:
        if not (abs(self.x) <= FARTHEST and abs(self.y) <= FARTHEST and 0 < self.width <= FARTHEST):
            raise ValueError("a doorway needs an x, a y and a width above 0, in metres")


@dataclass(frozen=True)
class Plan:
    """A picture of a floor, with its bottom left corner at `x`, `y`. The y axis points up the picture."""

    image: str
    metres_per_pixel: float
    floor: int = 0
    building: str = ""
    x: float = 0.0
    y: float = 0.0

    def __post_init__(self) -> None:
        if not (self.metres_per_pixel > 0 and math.isfinite(self.metres_per_pixel + self.x + self.y)):
            raise ValueError(f"the plan {self.image!r} needs a metres_per_pixel above 0 and a finite x and y")


@dataclass(frozen=True)
class Emitter:
    """Where an access point, a beacon or a fixed receiver is: in a room, at a position in metres, or both."""

    id: str
    room: str = ""
    x: float | None = None
    y: float | None = None
    floor: int = 0
    building: str = ""

    def __post_init__(self) -> None:
        position = [axis for axis in (self.x, self.y) if axis is not None]
        if len(position) == 1 or not all(abs(axis) <= FARTHEST for axis in position) or not (position or self.room):
            raise ValueError(f"the emitter {self.id!r} is nowhere; give it a room, or both x and y in metres")


@dataclass(frozen=True)
class Sensor:
    """A motion or presence sensor, which cannot tell who is in its room."""

    id: str
    room: str


@dataclass(frozen=True)
class Storey:
    """A floor that has a name, or that has nothing on it yet."""

    floor: int
    building: str = ""
    name: str = ""


Entry = TypeVar("Entry", Outline, Doorway, Plan, Emitter, Sensor, Storey, Anchor)


@dataclass(frozen=True)
class Layout:
    doors: tuple[tuple[str, str], ...] = ()
    outlines: tuple[Outline, ...] = ()
    plans: tuple[Plan, ...] = ()
    emitters: tuple[Emitter, ...] = ()
    floors: tuple[Storey, ...] = ()
    anchor: Anchor | None = None
    sensors: tuple[Sensor, ...] = ()
    doorways: tuple[Doorway, ...] = ()

    def __post_init__(self) -> None:
        for what, entries in (("emitter", self.emitters), ("sensor", self.sensors)):
            for name, times in Counter(identity(entry.id) for entry in entries).most_common(1):
                if times > 1:
                    raise ValueError(f"the {what} {name!r} is named {times} times; keep one entry for it")

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], source: str = "The layout") -> Self:
        """Build from parsed TOML or JSON. `source` names it in errors."""
        if strange := sorted(set(data) - set(parts := [field.name for field in fields(cls)])):
            raise RoomprintError(f"{source} has an entry {strange[0]!r}. Use {', '.join(parts)}.")
        try:
            return cls(
                tuple(_door(door) for door in data.get("doors", ())),
                tuple(_entry(Outline, outline) for outline in data.get("outlines", ())),
                tuple(_entry(Plan, plan) for plan in data.get("plans", ())),
                tuple(_entry(Emitter, emitter) for emitter in data.get("emitters", ())),
                tuple(_entry(Storey, storey) for storey in data.get("floors", ())),
                _anchor(data["anchor"]) if data.get("anchor") else None,
                tuple(_entry(Sensor, sensor) for sensor in data.get("sensors", ())),
                tuple(_entry(Doorway, doorway) for doorway in data.get("doorways", ())),
            )
        except (AttributeError, OverflowError, TypeError, ValueError) as error:
            raise RoomprintError(f"{source} is not a valid layout: {error}.") from error

    def to_dict(self) -> dict[str, Any]:
        parts = asdict(self, dict_factory=lambda items: {name: value for name, value in items if value is not None})
        return {name: part for name, part in parts.items() if part or name not in ("sensors", "doorways")}

    @property
    def has_metres(self) -> bool:
        return bool(self.outlines or self.plans) or any(emitter.x is not None for emitter in self.emitters)

    def label(self, scans: Scans) -> Scans:
        """The scans, where those without a room have the one whose outline holds them."""
        if not self.outlines or scans.given("room").all():
            return scans
        outlined = self.rooms_at(scans.x, scans.y, scans.floor, scans.building)
        return scans.with_columns(room=np.where(scans.given("room"), scans.room, outlined))

    def rooms_at(self, x: Floats, y: Floats, floor: Floats, building: Texts) -> Texts:
        """The outlined room that holds each position, or "". A position without a floor is on floor 0."""
        return self._shapes.rooms_at(x, y, floor, building) if self.outlines else np.full(len(x), "", object)

    def confine(self, room: Texts, x: Floats, y: Floats, floor: Floats, building: Texts) -> tuple[Floats, Floats]:
        """For each position, the nearest point within its room's outline on its floor; itself if there is none.

        A floor of NaN or a building of "" matches any.
        """
        return self._shapes.confine(room, x, y, floor, building) if self.outlines else (x, y)

    def confine_one(self, room: str, x: float, y: float, floor: int | None, building: str) -> tuple[float, float]:
        """As `confine`, where arrays would cost more than locating the scan."""
        return self._shapes.confine_one(room, x, y, floor, building) if self.outlines else (x, y)

    @cached_property
    def _shapes(self) -> "Shapes":
        from roomprint.core.shapes import Shapes  # Shapely is slow to import

        return Shapes(self.outlines)


def _anchor(given: Any) -> Anchor:
    """An anchor itself, or a list of points with x, y, latitude and longitude."""
    if isinstance(given, Mapping):
        return _entry(Anchor, given)
    points = [_entry(Anchor, point) for point in given]
    return Anchor.through(*([getattr(point, name) for point in points] for name in ("x", "y", "latitude", "longitude")))


def _door(door: Any) -> tuple[str, str]:
    if not isinstance(door, list | tuple) or len(door) != 2 or not all(isinstance(room, str) for room in door):
        raise ValueError(f'the door {door!r} must be two quoted room names, like ["hall", "kitchen"]')
    return door[0], door[1]


def _entry(kind: type[Entry], entry: Mapping[str, Any]) -> Entry:
    what, needed = kind.__name__.lower(), {field.name: field.default is MISSING for field in fields(kind)}
    for name in entry.keys() - needed.keys():
        raise ValueError(f"one {what} has an entry {name!r}; use {', '.join(needed)}")
    for name in needed:
        if needed[name] and entry.get(name, "") == "":
            raise ValueError(f"one {what} has no {name}")
    types: dict[str, Any] = {"room": str, "image": str, "building": str, "name": str, "floor": _whole}
    types["id"] = lambda name: emitter_id(str(name))
    types["points"] = lambda points: tuple((float(x), float(y)) for x, y in points)
    types["holes"] = lambda holes: tuple(map(types["points"], holes))
    return kind(**{name: types.get(name, float)(value) for name, value in entry.items() if value is not None})


def _whole(floor: Any) -> int:
    if int(float(floor)) != float(floor):
        raise ValueError(f"the floor {floor!r} must be a whole number")
    return int(float(floor))
