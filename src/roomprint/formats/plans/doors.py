"""Which rooms of a GeoJSON plan lead to which."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely

from roomprint.arrays import Ints
from roomprint.formats.plans.features import Feature, Storeys, composed

WALL = 0.5  # metres from a door to the rooms on its sides, at most
SHARED_BY_STAIRS = 0.5  # m², at least
NEIGHBOURS = 10  # for each shape on average, at most

Door = tuple[str, ...]


class Unit(NamedTuple):
    """A room, on one of its floors."""

    room: str
    floor: int
    building: str
    feature: Feature


def doors_of(features: Sequence[Feature], units: Sequence[Unit], storeys: Storeys) -> list[Door]:
    on_floor = by_floor(units)
    doors = [*_openings(features, on_floor, storeys), *_relationships(features, units), *_shafts(on_floor)]
    return list({frozenset(door): door for door in doors if len(set(door)) > 1}.values())


def by_floor(units: Sequence[Unit]) -> dict[int, list[Unit]]:
    floors = defaultdict(list)
    for unit in units:
        floors[unit.floor].append(unit)
    return dict(floors)


def neighbours(shapes: Any, others: Any) -> Ints:
    """The pairs of a shape and another whose boxes meet, as two rows. Heaps of shapes would make too many."""
    tree = shapely.STRtree(others)
    pairs, left = [np.empty((2, 0), int)], NEIGHBOURS * (len(shapes) + len(others)) + 200
    for first in range(0, len(shapes), 50):
        pairs.append(tree.query(shapes[first : first + 50]) + np.array([[first], [0]]))
        left -= pairs[-1].shape[1]
        if left < 0:
            raise ValueError(
                "far too many of its shapes lie on top of each other; give each its floor, and draw it once"
            )
    return np.hstack(pairs)


def areas_of(units: Sequence[Unit]) -> Any:
    return np.array([unit.feature.geometry for unit in units], object)


def _openings(features: Sequence[Feature], on_floor: dict[int, list[Unit]], storeys: Storeys) -> Iterator[Door]:
    """An opening joins the rooms that it names, or else the two nearest to its middle, on each of its floors."""
    drawn = defaultdict(list)
    for opening in features:
        if opening.kind == "opening" and "rooms" in opening.tags:
            yield tuple(map(composed, opening.tags["rooms"]))
        elif opening.kind == "opening" and opening.geometry:
            for floor in on_floor.keys() & storeys.floors(opening):
                drawn[floor].append(opening)
    for floor, openings in drawn.items():
        yield from _between(openings, on_floor[floor], storeys)


def _between(openings: Sequence[Feature], units: Sequence[Unit], storeys: Storeys) -> Iterator[Door]:
    middles, areas = shapely.centroid([opening.geometry for opening in openings]), areas_of(units)
    opening, unit = neighbours(shapely.buffer(middles, WALL, quad_segs=1), areas)
    distance = shapely.distance(middles[opening], areas[unit])
    near = defaultdict(list)
    for pair in np.flatnonzero(distance <= WALL):
        room = units[unit[pair]]
        levels = storeys.levels(room.feature)  # a gallery at 0.5 shares floor 0 with the room below it
        is_off_level = not any(levels[0] <= level <= levels[-1] for level in storeys.levels(openings[opening[pair]]))
        near[opening[pair]].append((is_off_level, distance[pair], unit[pair], room.room))
    for rooms in near.values():
        yield tuple(dict.fromkeys(room for *_, room in sorted(rooms)))[:2]


def _relationships(features: Sequence[Feature], units: Sequence[Unit]) -> Iterator[Door]:
    rooms = {unit.feature.id: unit.room for unit in units}
    for tags in (feature.tags for feature in features if feature.kind == "relationship"):
        between = tags.get("intermediary", [])
        way = [tags.get("origin"), *(between if isinstance(between, list) else [between]), tags.get("destination")]
        named = tags.get("rooms") or [rooms[step["id"]] for step in way if step and step["id"] in rooms]
        yield from pairwise(map(composed, named))


def _shafts(on_floor: dict[int, list[Unit]]) -> Iterator[Door]:
    """Stairs and lifts join those right above them."""
    shafts = {floor: [unit for unit in units if unit.feature.is_shaft] for floor, units in on_floor.items()}
    for floor, lower in shafts.items():
        upper = shafts.get(floor + 1, [])
        below, above = shapely.convex_hull(areas_of(lower)), shapely.convex_hull(areas_of(upper))
        low, high = neighbours(below, above)
        shared = shapely.area(shapely.intersection(below[low], above[high]))
        for pair in np.flatnonzero(shared > SHARED_BY_STAIRS):
            yield lower[low[pair]].room, upper[high[pair]].room
