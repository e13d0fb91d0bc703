"""A layout from GeoJSON features: IMDF's levels, units, openings and relationships, or plainly tagged shapes."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.geometry import shape

from roomprint.core.earth import REACH, Anchor, on_earth
from roomprint.core.layout import Layout
from roomprint.formats.floors import floor_numbers

log = logging.getLogger(__name__)

WALL = 0.5  # metres from a door to the rooms on its sides, at most
WIDEST = 0.5  # degrees; coordinates that span more are metres
SOLID = {"brick", "column", "concrete", "drywall", "glass", "opentobelow", "structure", "wall", "wood"}
SHAFTS = {"elevator", "escalator", "ramp", "stairs", "steps"}


class Feature(NamedTuple):
    id: str
    kind: str  # IMDF's feature type, or "emitter"
    geometry: Any
    tags: Mapping[str, Any]

    def text(self, *keys: str) -> str:
        """The first of these properties that it has. Of IMDF's labels by language, the first."""
        for key in keys:
            value = self.tags.get(key)
            value = next(iter(value.values()), None) if isinstance(value, Mapping) else value
            if isinstance(value, str | int | float) and (text := str(value).strip()):
                return text
        return ""


class Unit(NamedTuple):
    room: str
    floor: int
    building: str
    feature: Feature


def layout_of(documents: Sequence[Any], source: str, anchor: Anchor | None) -> Layout:
    """In the metres of `anchor`, or else of the documents' own, or else from their south-west corner."""
    own = {key: document[key] for document in documents for key in ("anchor", "plans", "sensors") if document.get(key)}
    features = [_feature(item) for document in documents for item in document.get("features", [document])]
    wanted = [feature for feature in features if feature.kind in ("unit", "opening", "emitter")]
    stored = Layout.from_dict(own, source)
    anchor, geometries = _in_metres([feature.geometry for feature in wanted], anchor or stored.anchor, source)
    placed = [feature._replace(geometry=geometry) for feature, geometry in zip(wanted, geometries, strict=True)]
    storeys = Storeys(features)
    units = list(_units(placed, storeys))
    doors = [*_openings(placed, units, storeys), *_relationships(features, units), *_shafts(units)]
    layout = {
        "doors": list({frozenset(door): door for door in doors if len(set(door)) > 1}.values()),
        "outlines": [outline for unit in units for outline in _outlines(unit)],
        "emitters": [_emitter(feature, storeys) for feature in placed if feature.kind == "emitter"],
        "sensors": own.get("sensors", ()),
        "floors": storeys.named(),
        "plans": own.get("plans", ()) if anchor == stored.anchor else (),
    }
    if not any(layout.values()):
        raise ValueError("it has no rooms; draw each as a polygon with a name")
    return Layout.from_dict(layout | {"anchor": anchor and asdict(anchor)}, source)


def _feature(item: Mapping[str, Any]) -> Feature:
    tags = {key.lower(): value for key, value in (item.get("properties") or {}).items() if value is not None}
    geometry = shape(item["geometry"]) if item.get("geometry") else None
    kind = item.get("feature_type") or tags.get("feature_type") or _kind(geometry, tags)
    return Feature(str(item.get("id", "")), str(kind).lower(), geometry, tags)


def _kind(geometry: Any, tags: Mapping[str, Any]) -> str:
    """By OpenStreetMap's indoor tags, or else by shape."""
    said = {str(tags.get(key, "")).lower() for key in ("indoor", "type", "kind", "category")}
    if "emitter" in tags:
        return "emitter"
    if said & {"door", "opening"} or "rooms" in tags or ("door" in tags and shapely.get_dimensions(geometry) < 2):
        return "opening"
    if said & {"level", "floor", "building"} or (tags.get("building") == "yes" and "indoor" not in tags):
        return "footprint"
    return "unit" if shapely.get_dimensions(geometry) == 2 else "detail"


def _in_metres(geometries: list[Any], anchor: Anchor | None, source: str) -> tuple[Anchor | None, Any]:
    longitude, latitude = shapely.get_coordinates(geometries).T
    if not len(latitude):
        return anchor, geometries
    if not on_earth(latitude, longitude).all() or np.ptp(latitude) > WIDEST:
        log.info("%s: Took the coordinates as metres, since they cannot be a building's degrees.", source)
        return anchor, geometries
    frame = anchor or Anchor.around(latitude, longitude)
    if (farthest := frame.distance(latitude, longitude).max()) > REACH:
        raise ValueError(f"a shape lies {farthest / 1000:,.0f} km from the site's anchor; longitude must come first")
    return frame, shapely.transform(geometries, lambda at: np.round(frame.metres(at[:, 1], at[:, 0]), 3).T + 0.0)


class Storeys:
    """Which floor and building each feature is on. Buildings are named only if there are several."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._levels = {feature.id: feature for feature in features if feature.kind == "level" and feature.id}
        buildings = [feature for feature in features if feature.kind == "building"]
        self._buildings = {one.id: one.text("name") or one.id for one in buildings if len(buildings) > 1}
        self._numbers = floor_numbers({self._floor_name(feature) for feature in features})
        if not self._levels and len({feature.text("level_id") for feature in features} - {""}) > 1:
            raise ValueError("its levels are missing; give the whole IMDF archive or folder")

    def of(self, feature: Feature) -> tuple[int, str]:
        level = self._levels.get(feature.text("level_id"), feature)
        name = self._floor_name(level)
        if name and name not in self._numbers:
            raise ValueError(f"the floor {name!r} must be a whole number")
        named = (self._buildings.get(building, "") for building in level.tags.get("building_ids", ()))
        return self._numbers.get(name, 0), next(named, "") or level.text("building")

    def named(self) -> list[dict[str, Any]]:
        names = {self.of(level): level.text("name", "short_name") for level in self._levels.values()}
        return [
            {"floor": floor, "building": building, "name": name}
            for (floor, building), name in names.items()
            if name != str(floor)
        ]

    @staticmethod
    def _floor_name(feature: Feature) -> str:
        """OpenStreetMap lists the levels of a staircase, as in 0;1."""
        return re.sub(r"\.0$|;.*", "", feature.text("ordinal", "floor", "level", "storey"))


def _units(features: Sequence[Feature], storeys: Storeys) -> Iterator[Unit]:
    """One without a name is called after its category, as in "walkway 2"."""
    unnamed = Counter[str]()
    for feature in features:
        category = feature.text("category", "indoor") or "room"
        if feature.kind == "unit" and category not in SOLID:
            keys = (
                ("name", "ref") if "indoor" in feature.tags else ("room", "name", "alt_name", "ref", "label", "title")
            )
            if not (room := feature.text(*keys)):
                unnamed[category] += 1
                room = f"{category} {unnamed[category]}"
            yield Unit(room, *storeys.of(feature), feature)


def _outlines(unit: Unit) -> Iterator[dict[str, Any]]:
    for part in shapely.get_parts(unit.feature.geometry):
        if isinstance(part, shapely.Polygon) and not part.is_empty:
            points, *holes = (ring.coords[:-1] for ring in (part.exterior, *part.interiors))
            yield {"room": unit.room, "points": points, "holes": holes, "floor": unit.floor, "building": unit.building}


def _openings(features: Sequence[Feature], units: Sequence[Unit], storeys: Storeys) -> Iterator[tuple[str, ...]]:
    """An opening joins the rooms that it names, or else the two nearest to its middle."""
    tree = shapely.STRtree([unit.feature.geometry for unit in units])
    for opening in features:
        if opening.kind == "opening" and "rooms" in opening.tags:
            yield tuple(opening.tags["rooms"])
        elif opening.kind == "opening" and opening.geometry:
            middle, (floor, _) = opening.geometry.centroid, storeys.of(opening)
            near = [units[index] for index in tree.query(middle, "dwithin", WALL) if units[index].floor == floor]
            near.sort(key=lambda unit: middle.distance(unit.feature.geometry))
            yield tuple(dict.fromkeys(unit.room for unit in near))[:2]


def _relationships(features: Sequence[Feature], units: Sequence[Unit]) -> Iterator[tuple[str, ...]]:
    rooms = {unit.feature.id: unit.room for unit in units}
    for tags in (feature.tags for feature in features if feature.kind == "relationship"):
        between = tags.get("intermediary", [])
        way = [tags.get("origin"), *(between if isinstance(between, list) else [between]), tags.get("destination")]
        yield from pairwise(tags.get("rooms") or [rooms[step["id"]] for step in way if step and step["id"] in rooms])


def _shafts(units: Sequence[Unit]) -> Iterator[tuple[str, str]]:
    """Stairs and lifts join those right above them."""
    shafts = [unit for unit in units if unit.feature.text("category") in SHAFTS and unit.feature.geometry]
    areas = shapely.make_valid(np.array([shaft.feature.geometry for shaft in shafts], object))
    for low, high in shapely.STRtree(areas).query(areas, "intersects").T:
        if shafts[high].floor == shafts[low].floor + 1 and areas[low].intersection(areas[high]).area > WALL:
            yield shafts[low].room, shafts[high].room


def _emitter(feature: Feature, storeys: Storeys) -> dict[str, Any]:
    floor, building = storeys.of(feature)
    position = dict(zip("xy", feature.geometry.centroid.coords[0], strict=True)) if feature.geometry else {}
    return {
        "id": feature.text("emitter"),
        "room": feature.text("room"),
        "floor": floor,
        "building": building,
    } | position
