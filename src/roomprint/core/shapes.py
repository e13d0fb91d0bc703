"""The geometry of room outlines."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from roomprint.arrays import Floats, Texts
from roomprint.core.names import identity

if TYPE_CHECKING:
    from roomprint.core.layout import Outline

MARGIN = 0.01  # metres from the wall, so that a position is still inside once rounded


def polygon(outline: "Outline") -> shapely.Geometry:
    """Valid even where walls were drawn across each other."""
    return shapely.make_valid(shapely.Polygon(outline.points, outline.holes))


def _nearest(shapes: Any, x: Floats | float, y: Floats | float) -> Floats:
    """The point of each shape that is nearest to its position: positions x 2."""
    return shapely.get_coordinates(shapely.shortest_line(shapes, shapely.points(x, y)))[::2]


class Shapes:
    def __init__(self, outlines: Sequence["Outline"]) -> None:
        self._outlines = outlines
        self._polygons = np.array([polygon(outline) for outline in outlines], object)
        self._room = np.array([outline.room for outline in outlines], object)
        self._floor = np.array([outline.floor for outline in outlines])
        self._building = np.array([outline.building for outline in outlines], object)
        self._of_room = defaultdict[str, list[int]](list)
        for number, outline in enumerate(outlines):
            self._of_room[identity(outline.room)].append(number)
        self._inside = lru_cache(maxsize=None)(self._find_inside)

    def __reduce__(self) -> tuple[type, tuple[Sequence["Outline"]]]:
        return Shapes, (self._outlines,)

    def rooms_at(self, x: Floats, y: Floats, floor: Floats, building: Texts) -> Texts:
        """Where outlines overlap, the smallest counts."""
        placed = np.flatnonzero(np.isfinite(x + y))
        point, outline = shapely.STRtree(self._polygons).query(shapely.points(x[placed], y[placed]), "intersects")
        row = placed[point]
        same = (np.nan_to_num(floor[row]) == self._floor[outline]) & (building[row] == self._building[outline])
        by_falling_area = np.argsort(-shapely.area(self._polygons), kind="stable")
        rank = np.full(len(x), -1)
        np.maximum.at(rank, row[same], np.argsort(by_falling_area)[outline[same]])
        return np.asarray(np.append(self._room[by_falling_area], "")[rank])

    def confine(self, room: Texts, x: Floats, y: Floats, floor: Floats, building: Texts) -> tuple[Floats, Floats]:
        floors = [None if level != level else level for level in floor.tolist()]
        inside = np.array(list(map(self._inside, room.tolist(), floors, building.tolist())), object)
        rows = np.flatnonzero(shapely.is_geometry(inside) & np.isfinite(x + y))
        x, y = x.astype(float), y.astype(float)
        rows = rows[~shapely.intersects_xy(inside[rows], x[rows], y[rows])]
        x[rows], y[rows] = _nearest(inside[rows], x[rows], y[rows]).T
        return x, y

    def confine_one(self, room: str, x: float, y: float, floor: int | None, building: str) -> tuple[float, float]:
        inside = self._inside(room, floor, building)
        if inside is not None and not shapely.intersects_xy(inside, x, y):
            [[x, y]] = _nearest(inside, x, y).tolist()
        return x, y

    def _find_inside(self, room: str, floor: float | None, building: str) -> shapely.Geometry | None:
        own = [
            self._polygons[number]
            for number in self._of_room.get(identity(room), ())
            if floor in (None, self._floor[number]) and (not building or self._building[number] in ("", building))
        ]
        inside = shapely.buffer(shapely.union_all(own), -MARGIN, join_style="mitre")
        return None if inside.is_empty else inside
