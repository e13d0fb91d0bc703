"""Outlines are walls. A step from one room into another is unlikely, unless there may be a door where it crosses.

There is one at each doorway of the layout, anywhere between two rooms that it joins by a door without a doorway, and
anywhere around a room that it gives no door at all. The space outside the outlines is such a room if it was surveyed.
"""

import numpy as np
import shapely

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.layout import Layout
from roomprint.core.names import identity
from roomprint.core.raster import Points, Raster, cell_centres, cell_keys, disc
from roomprint.core.shapes import polygon
from roomprint.places import Places

THROUGH_A_WALL, OUT_OF_DOORS = -4.0, -0.7  # log-likelihood of a step. Plans have mistakes, so neither is impossible.
FINEST, MOST_CELLS = 0.25, 2_000_000  # metres, unless that would make more cells than this
THICKNESS = 0.3  # metres around an outline that are still its room
LEEWAY = 0.4  # metres beside a doorway
SURVEYED = 0.03  # the share of the places that must lie outside the outlines, for people to walk there
OUTSIDE = 0


class Walls:
    def __init__(self, places: Places, layout: Layout) -> None:
        floors = np.nan_to_num(places.floors).tolist()
        storeys = {key: number for number, key in enumerate(zip(floors, places.buildings, strict=True))}
        names = sorted({identity(outline.room) for outline in layout.outlines})
        zones = {name: number for number, name in enumerate(names, 1)}
        shapes = [
            (storeys[outline.floor, outline.building], zones[identity(outline.room)], polygon(outline))
            for outline in layout.outlines
            if (outline.floor, outline.building) in storeys
        ]
        self._zones, self._count = _rasterised(shapes), len(zones) + 1
        rooms = {identity(room): number for number, room in enumerate(places.rooms)}
        self._room = np.array([-1, *(rooms.get(name, -1) for name in names)])

        placed = places.positioned
        outside = self._zones.at(places.storey[placed], (places.x + 1j * places.y)[placed]) == OUTSIDE
        self._enclosed = np.bincount(places.storey[placed], SURVEYED - outside, len(floors)) > 0
        doors = np.array([[zones.get(identity(room), OUTSIDE) for room in door] for door in layout.doors], int)
        doors = doors.reshape(-1, 2)
        self._doorless = np.bincount(doors.ravel(), minlength=self._count) == 0
        self._doorless[OUTSIDE] = False
        self._doors = np.sort(self._pairs(*doors.T))

        ways = [way for way in layout.doorways if (way.floor, way.building) in storeys]
        self._way_storey = np.array([storeys[way.floor, way.building] for way in ways], int)
        self._way_point = np.array([complex(way.x, way.y) for way in ways], complex)
        self._way_reach = np.array([way.width / 2 + LEEWAY for way in ways])
        around = self._zones.at(self._way_storey[:, None], self._way_point[:, None] + 0.2 * disc(2))
        self._with_doorways = np.sort(self._pairs(around.min(axis=1), around.max(axis=1)))

    def rooms_at(self, storey: int, points: Points) -> Ints:
        """As the places number them, or -1."""
        return np.asarray(self._room[self._zones.at(storey, points)])

    def log_likelihood(self, storey: int, before: Points, after: Points) -> Floats:
        """Of a step from each point to the next."""
        left, entered = self._zones.at(storey, before), self._zones.at(storey, after)
        likelihood: Floats = OUT_OF_DOORS * ((entered == OUTSIDE) & self._enclosed[storey])
        rows = np.flatnonzero(left != entered)
        if not len(rows):
            return likelihood
        left, entered = left[rows], entered[rows]
        pairs, outwards = self._pairs(left, entered), np.minimum(left, entered) == OUTSIDE
        unknown = np.where(outwards, ~self._enclosed[storey], self._doorless[left] | self._doorless[entered])
        anywhere = (unknown | _among(pairs, self._doors)) & ~_among(pairs, self._with_doorways)
        here = self._way_storey == storey
        off = np.abs((before[rows] + after[rows])[:, None] / 2 - self._way_point[here])
        likelihood[rows] += THROUGH_A_WALL * ~(anywhere | (off < self._way_reach[here]).any(axis=1))
        return likelihood

    def _pairs(self, one: Ints, other: Ints) -> Ints:
        return np.asarray(np.minimum(one, other).astype(np.int64) * self._count + np.maximum(one, other))


def _among(values: Ints, ordered: Ints) -> Bools:
    """As `np.isin`, which takes ten times as long for a few values."""
    return np.asarray(ordered.searchsorted(values, "right") > ordered.searchsorted(values))


def _rasterised(shapes: list[tuple[int, int, shapely.Geometry]]) -> Raster:
    """Where outlines overlap, the last one counts; and any outline counts before the wall around another."""
    cell = max(FINEST, np.sqrt(sum(shapely.area(shapely.envelope(shape)) for *_, shape in shapes) / MOST_CELLS))
    keys, zones = [], []
    for margin in (0.0, THICKNESS):
        for storey, zone, shape in reversed(shapes):
            widened = shapely.buffer(shape, margin)
            if widened.is_empty:
                continue
            west, south, east, north = widened.bounds
            grid = np.arange(west, east + cell, cell)[:, None] + 1j * np.arange(south, north + cell, cell)
            centres = cell_centres(grid.ravel(), cell)
            keys.append(cell_keys(storey, centres[shapely.intersects_xy(widened, centres.real, centres.imag)], cell))
            zones.append(np.full(len(keys[-1]), zone))
    distinct, first = np.unique(np.concatenate([*keys, [-1]]), return_index=True)
    return Raster(cell, distinct, np.append(np.concatenate([*zones, [OUTSIDE]])[first], OUTSIDE).astype(np.int32))
