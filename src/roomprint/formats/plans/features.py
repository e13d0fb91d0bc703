"""What a GeoJSON feature is, and on which floors, by IMDF's terms, OpenStreetMap's or plain words."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import shapely
from shapely.geometry import shape

from roomprint.formats.floors import floor_numbers
from roomprint.formats.names import words

MOST_FLOORS = 200  # of one shape
_TYPES = ("category", "indoor", "type", "kind", "class", "layer")
_ROOMS = {"room", "corridor", "area"}
_SOLID = {"brick", "column", "concrete", "drywall", "glass", "opentobelow", "structure", "wall", "wood"}
_OUTDOORS = {"road", "vegetation"}
_NO_ROOM = re.compile(
    r"((building|floor|outer|inner|exterior|interior|front|back) )?"
    r"(wall|window|column|pillar|outline|footprint|lawn|grass|car ?park|parking( lot)?|furniture|fixture)s?"
    r"|level|floor|building|site|void"
)
_STOREY = re.compile(r"(?i)(level|floor|building|site)\W*\d")  # "Floor 2" may be all that a site tells apart
_LAND = ("landuse", "natural", "leisure", "highway", "barrier", "building:levels", "building:part")  # OpenStreetMap's
_SHAFTS = {"elevator", "escalator", "lift", "ramp", "staircase", "stairs", "steps"}
_NUMBER = r"-?\d{1,3}(?:\.\d+)?"


class Feature(NamedTuple):
    id: str
    kind: str  # IMDF's feature type, "emitter", "shape" for a polygon that may be a room, or "no room"
    geometry: Any
    tags: Mapping[str, Any]

    @classmethod
    def of(cls, item: Mapping[str, Any]) -> "Feature":
        tags = {key.lower(): value for key, value in (item.get("properties") or {}).items() if value is not None}
        geometry = shape(item["geometry"]) if item.get("geometry") else None
        feature = cls(str(item.get("id", "")), "", geometry, tags)
        kind = str(item.get("feature_type") or tags.get("feature_type") or feature._plain_kind()).lower()
        is_solid = kind == "unit" and feature.text("category").lower() in _SOLID | _OUTDOORS
        return feature._replace(kind="no room" if is_solid else kind)

    def text(self, *keys: str) -> str:
        """The first of these properties that it has. Of IMDF's labels by language, the first."""
        for key in keys:
            value = self.tags.get(key)
            value = next(iter(value.values()), None) if isinstance(value, Mapping) else value
            if isinstance(value, str | int | float) and (text := composed(value)):
                return text
        return ""

    @property
    def name(self) -> str:
        if "indoor" in self.tags:  # there, `room` says what sort of room it is
            return self.text("name", "ref")
        return self.text("room", "name", "alt_name", "ref", "label", "title")

    @property
    def types(self) -> set[str]:
        return {" ".join(words(self.text(key))) for key in _TYPES if key in self.tags}

    @property
    def is_shaft(self) -> bool:
        return bool(_SHAFTS & {*self.types, self.text("room")}) or self.text("stairs") == "yes"

    def _plain_kind(self) -> str:
        tags, types = self.tags, self.types
        is_area = shapely.get_dimensions(self.geometry) == 2
        if "emitter" in tags:
            return "emitter"
        if types & {"door", "doorway", "opening"} or "rooms" in tags or ("door" in tags and not is_area):
            return "opening"
        if not is_area:
            return "detail"
        if any(map(_NO_ROOM.fullmatch, types)) or types & _SOLID:
            return "no room"
        if types & _ROOMS or "room" in tags:
            return "unit"
        is_land = any(key in tags for key in _LAND) or tags.get("amenity") == "parking" or tags.get("building") == "yes"
        is_named_so = _NO_ROOM.fullmatch(" ".join(words(self.name))) and not _STOREY.match(self.name)
        return "no room" if (is_land and "indoor" not in tags) or is_named_so else "shape"


def composed(name: object) -> str:
    """With accents spelt as in scans."""
    return unicodedata.normalize("NFC", str(name).strip())


class Storeys:
    """Which floors and building each feature is on. Buildings are named only if there are several."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._levels = {feature.id: feature for feature in features if feature.kind == "level" and feature.id}
        buildings = [feature for feature in features if feature.kind == "building"]
        self._buildings = {one.id: one.text("name") or one.id for one in buildings if len(buildings) > 1}
        self._numbers = floor_numbers({part for feature in features for part in self._parts(feature)})
        if not self._levels and len({feature.text("level_id") for feature in features} - {""}) > 1:
            raise ValueError("its levels are missing; give the whole IMDF archive or folder")

    def levels(self, feature: Feature) -> list[float]:
        """OpenStreetMap lists those of a staircase, as in 0;1 or 0-2, and has such as 0.5 between floors."""
        levels: set[float] = set()
        for part in self._parts(self._level(feature)):
            if span := re.fullmatch(rf"({_NUMBER}) ?- ?({_NUMBER})", part):
                low, high = sorted(map(float, span.groups()))
                levels.update((low, high), range(math.ceil(low), math.ceil(high)))
            elif re.fullmatch(_NUMBER, part):
                levels.add(float(part))
            elif part in self._numbers:
                levels.add(self._numbers[part])
            else:
                raise ValueError(f"the floor {part!r:.60} must be a whole number")
            if len(levels) > MOST_FLOORS:
                raise ValueError(f"a shape is on over {MOST_FLOORS} floors")
        return sorted(levels) or [0]

    def floors(self, feature: Feature) -> list[int]:
        """A level between two floors counts as the lower."""
        return sorted(set(map(math.floor, self.levels(feature))))

    def building(self, feature: Feature) -> str:
        level = self._level(feature)
        ids = level.tags.get("building_ids") or [None]
        own = level.text("building")
        return self._buildings.get(ids[0], "") or ("" if own == "yes" else own)

    def named(self) -> list[dict[str, Any]]:
        levels = self._levels.values()
        names = {(self.floors(one)[0], self.building(one)): one.text("name", "short_name") for one in levels}
        return [
            {"floor": floor, "building": building, "name": name}
            for (floor, building), name in names.items()
            if name != str(floor)
        ]

    def _level(self, feature: Feature) -> Feature:
        return self._levels.get(feature.text("level_id"), feature)

    @staticmethod
    def _parts(feature: Feature) -> list[str]:
        listed = f"{feature.text('ordinal', 'floor', 'level', 'storey')};{feature.text('repeat_on')}"
        return [part.strip() for part in listed.split(";", MOST_FLOORS + 1) if part.strip()]
