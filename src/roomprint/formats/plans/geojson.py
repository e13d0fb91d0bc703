"""A layout from GeoJSON features: IMDF's levels, units, openings and relationships, or plainly tagged shapes."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import compress
from typing import Any

import numpy as np
import shapely

from roomprint.arrays import Bools
from roomprint.core.earth import REACH, Anchor, on_earth
from roomprint.core.layout import Layout
from roomprint.formats.plans.doors import Unit, areas_of, by_floor, doors_of, neighbours
from roomprint.formats.plans.features import Feature, Storeys

log = logging.getLogger(__name__)

MOST_FEATURES = 100_000
MOST_ROOMS, MOST_CORNERS = 50_000, 1_000_000  # a room counts once for each of its floors
LARGEST_ROOM = 0.05  # degrees across; where most rooms are larger, the coordinates are metres
WIDEST = 0.5  # degrees from a plan's middle; what lies farther is astray
THINNEST, THINNEST_NAMED = 0.4, 0.3  # metres; a shape that is thinner is a wall or a window
FILLED = 0.5  # the share of a shape that other rooms must fill for it to be the outline of them all
CARRIED = ("anchor", "plans", "sensors", "doorways")  # parts of a layout that go along beside the features

_PLACED = ("unit", "shape", "opening", "emitter")


def layout_of(documents: Sequence[Any], source: str, anchor: Anchor | None) -> Layout:
    """In the metres of `anchor`, or else of the documents' own, or else from their south-west corner."""
    own = {key: document[key] for document in documents for key in CARRIED if document.get(key)}
    stored = Layout.from_dict(own, source)
    items = [item for document in documents for item in document.get("features", [document])]
    if len(items) > MOST_FEATURES:
        raise ValueError(f"it has over {MOST_FEATURES:,} features; export fewer levels")
    features = list(map(Feature.of, items))
    if any(one.text("indoor") == "room" for one in features):  # then what is not indoors is the map around
        features = [one._replace(kind="no room") if _is_untagged(one) else one for one in features]
    storeys = Storeys(features)
    anchor, placed = _in_metres([one for one in features if one.kind in _PLACED], anchor or stored.anchor, source)
    rooms = _rooms(placed, storeys)
    units = list(_units(rooms, storeys))
    if others := sum(feature.kind in ("unit", "shape", "no room") for feature in features) - len(rooms):
        log.info("%s: Left out shapes that are no rooms: %d. To keep one, give it type=room.", source, others)
    relationships = [feature for feature in features if feature.kind == "relationship"]
    layout = {
        "doors": doors_of(placed + relationships, units, storeys),
        "outlines": [outline for unit in units for outline in _outlines(unit)],
        "emitters": [_emitter(feature, storeys) for feature in placed if feature.kind == "emitter"],
        "sensors": own.get("sensors", ()),
        "floors": storeys.named(),
        "plans": own.get("plans", ()) if anchor == stored.anchor else (),
        "doorways": own.get("doorways", ()) if anchor == stored.anchor else (),
    }
    if not any(layout.values()):
        raise ValueError("it has no rooms; draw each as a polygon with a name")
    return Layout.from_dict(layout | {"anchor": anchor and asdict(anchor)}, source)


def _is_untagged(feature: Feature) -> bool:
    return feature.kind == "shape" and "indoor" not in feature.tags


def _in_metres(features: list[Feature], anchor: Anchor | None, source: str) -> tuple[Anchor | None, list[Feature]]:
    """Most of the shapes decide whether the coordinates are degrees, and where the building is."""
    geometries = np.array([feature.geometry for feature in features], object)
    bounds = shapely.bounds(geometries).reshape(-1, 4)
    drawn = np.isfinite(bounds).all(axis=1)
    if not drawn.any():
        return anchor, features
    areas = bounds[drawn & (shapely.get_dimensions(geometries) == 2)]
    size = np.median(areas[:, 2] - areas[:, 0]) if len(areas) else np.ptp(bounds[drawn, 0]) / 10
    corners = bounds[drawn, :2]
    middle = corners[np.abs(corners - np.median(corners, axis=0)).sum(axis=1).argmin()]
    if size > LARGEST_ROOM or not on_earth(middle[1:], middle[:1]).all():
        log.info("%s: Took the coordinates as metres, since they cannot be a building's degrees.", source)
        return anchor, features

    astray = drawn & (np.abs(bounds - np.tile(middle, 2)).max(axis=1) > WIDEST)
    if astray.any():
        log.warning("%s: Left out shapes that lie far from all the others: %d.", source, astray.sum())
    longitude, latitude = shapely.get_coordinates(geometries[~astray]).T
    frame = anchor or Anchor.around(latitude, longitude)
    if (farthest := frame.distance(latitude, longitude).max()) > REACH:
        raise ValueError(f"a shape lies {farthest / 1000:,.0f} km from the site's anchor; longitude must come first")
    metres = shapely.transform(geometries[~astray], lambda at: np.round(frame.metres(at[:, 1], at[:, 0]), 3).T + 0.0)
    kept = compress(features, ~astray)
    return frame, [feature._replace(geometry=geometry) for feature, geometry in zip(kept, metres, strict=True)]


def _rooms(features: Sequence[Feature], storeys: Storeys) -> list[Feature]:
    """Those that say they are rooms, and the shapes that are neither slivers nor drawn around the others."""
    candidates = [one for one in features if one.kind in ("unit", "shape") and not _is_sliver(one)]
    around = set()
    for units in by_floor(list(_units(candidates, storeys))).values():
        around |= {id(unit.feature) for unit in compress(units, _hold_others(units)) if unit.feature.kind == "shape"}
    return [feature for feature in candidates if id(feature) not in around]


def _is_sliver(feature: Feature) -> bool:
    if feature.geometry is None:
        return False
    thinnest = THINNEST_NAMED if feature.name else THINNEST
    least = thinnest if feature.kind == "shape" else 0
    return bool(2 * feature.geometry.area <= least * feature.geometry.length)


def _hold_others(units: Sequence[Unit]) -> Bools:
    areas = areas_of(units)
    sizes = shapely.area(areas)
    outer, inner = neighbours(areas, shapely.centroid(areas))
    shapely.prepare(areas)
    holds = (sizes[inner] < sizes[outer]) & shapely.contains(areas[outer], shapely.centroid(areas)[inner])
    count = np.bincount(outer[holds], minlength=len(units))
    filled = np.bincount(outer[holds], sizes[inner[holds]], minlength=len(units))
    return np.asarray((count > 1) & (filled > FILLED * sizes))


def _units(rooms: Sequence[Feature], storeys: Storeys) -> Iterator[Unit]:
    """One without a name is called after its category, as in "walkway 2"."""
    unnamed = Counter[str]()
    count = corners = 0
    for feature in rooms:
        floors = storeys.floors(feature)
        count += len(floors) * max(shapely.get_num_geometries(feature.geometry), 1)
        corners += len(floors) * shapely.get_num_coordinates(feature.geometry)
        if count > MOST_ROOMS or corners > MOST_CORNERS:
            raise ValueError(f"it has over {MOST_ROOMS:,} rooms or {MOST_CORNERS:,} corners; export fewer levels")
        if not (room := feature.name):
            category = feature.text("category", "indoor") or "room"
            unnamed[category] += 1
            room = f"{category} {unnamed[category]}"
        yield from (Unit(room, floor, storeys.building(feature), feature) for floor in floors)


def _outlines(unit: Unit) -> Iterator[dict[str, Any]]:
    for part in shapely.get_parts(unit.feature.geometry):
        if isinstance(part, shapely.Polygon) and not part.is_empty:
            points, *holes = (ring.coords[:-1] for ring in (part.exterior, *part.interiors))
            yield {"room": unit.room, "points": points, "holes": holes, "floor": unit.floor, "building": unit.building}


def _emitter(feature: Feature, storeys: Storeys) -> dict[str, Any]:
    position = dict(zip("xy", feature.geometry.centroid.coords[0], strict=True)) if feature.geometry else {}
    storey = {"floor": storeys.floors(feature)[0], "building": storeys.building(feature)}
    return {"id": feature.text("emitter"), "room": feature.text("room")} | storey | position
