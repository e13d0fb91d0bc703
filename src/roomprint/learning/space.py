"""The space that a layout describes, as spots: a grid where there are positions, and otherwise one for each room."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from roomprint.arrays import Floats, Ints, Texts, factorize, first_rows, groups
from roomprint.core import geometry
from roomprint.core.layout import Layout
from roomprint.core.scans import Scans

SPACING = 1.0  # metres between the spots of a grid, at least
SURVEYED = 2.0  # spacings of a survey, within which a spot counts as covered by it
MOST_PAIRS = 10_000_000  # of a spot and an emitter, which bounds the memory; a larger site gets a coarser grid
SPOTS_AN_EMITTER = 30  # with more, a grid is finer than the emitters can resolve


class Spots(NamedTuple):
    """Labels, as in `Scans`."""

    room: Texts
    x: Floats
    y: Floats
    floor: Floats
    building: Texts

    @classmethod
    def of(cls, rows: Sequence[tuple[str, float | None, float | None, int, str]]) -> Self:
        kinds = (object, float, float, float, object)
        return cls(*(np.array([row[i] for row in rows], kind) for i, kind in enumerate(kinds)))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Ints) -> "Spots":
        return Spots._make(column[rows] for column in self)


def emitter_spots(layout: Layout) -> Spots:
    """Where each emitter is. An outline gives the room of a position, and the middle of a room."""
    middles: dict[str, Any] = {
        o.room: (o.room, *np.mean(o.points, axis=0), o.floor, o.building) for o in layout.outlines
    }
    rows = [(e.room, e.x, e.y, e.floor, e.building) for e in layout.emitters]
    spots = Spots.of([middles.get(row[0], row) if row[1] is None else row for row in rows])
    return spots._replace(room=np.where(spots.room != "", spots.room, layout.rooms_at(*spots[1:])))


def reachable(layout: Layout, emitters: Spots, taught: Scans) -> Spots:
    """A grid over each storey's outlines, or else between its emitters; and a spot for each room that it misses."""
    corners = Spots.of([(o.room, x, y, o.floor, o.building) for o in layout.outlines for x, y in o.points])
    marks = Spots.concat([corners, emitters.take(np.flatnonzero(np.isfinite(emitters.x)))])
    parts = []
    if len(marks.x):
        for rows in groups(factorize(marks.floor, marks.building)):
            outlined = rows[rows < len(corners.x)]
            parts.append(_grid(layout, marks.take(rows[len(outlined) :]), marks.take(outlined)))
    named = {*emitters.room, *corners.room, *taught.room, *(room for door in layout.doors for room in door)}
    named |= {sensor.room for sensor in layout.sensors}
    missed = named.difference([""], *(part.room for part in parts))
    return Spots.concat([*parts, Spots.of([(room, None, None, 0, "") for room in sorted(missed)])])


def needed(spots: Spots, taught: Scans) -> tuple[Ints, Spots]:
    """The spots that a survey leaves to the model, by row.

    One of every room needs no modelled rooms. One of most of the floor also shows where people never go, so there the
    model only adds a prior at the surveyed points.
    """
    untaught, on_grid = ~np.isin(spots.room, ["", *set(taught.room)]), np.isfinite(spots.x)
    rows, placed = np.flatnonzero(on_grid | untaught.any()), taught.take(taught.positioned)
    if len(placed) > 2 and on_grid.any():
        grid, surveyed = points(spots, placed)
        gap = max(geometry.spacing(np.zeros(len(placed), int), placed.x, placed.y), SPACING)
        covered = np.mean(geometry.nearest(surveyed, grid[on_grid], 1)[0] <= SURVEYED * gap)
        if covered > 0.5 or (len(placed) == len(taught) and taught.has("room") and not untaught.any()):
            nearest, first = np.unique(geometry.nearest(grid[on_grid], surveyed, 1)[1], return_index=True)
            at_points = Spots._make(getattr(placed, label)[first] for label in Spots._fields)
            rows = np.flatnonzero(untaught)
            return np.append(rows, np.flatnonzero(on_grid)[nearest]), Spots.concat([spots.take(rows), at_points])
    return rows, spots.take(rows)


def points(spots: Spots, scans: Scans) -> tuple[Floats, Floats]:
    """Both as `geometry.points`. A scan without a floor is on floor 0."""
    building, floor, x, y = (np.append(getattr(spots, c), getattr(scans, c)) for c in ("building", "floor", "x", "y"))
    both = geometry.points(factorize(building, np.nan_to_num(floor)), x, y)
    return both[: len(spots.x)], both[len(spots.x) :]


def _grid(layout: Layout, emitters: Spots, corners: Spots) -> Spots:
    marks = corners if len(corners.x) else emitters
    low, high = (np.array([bound(marks.x), bound(marks.y)]) for bound in (np.min, np.max))
    wanted = np.clip(MOST_PAIRS / len(layout.emitters) ** 2, 2, SPOTS_AN_EMITTER) * max(
        len(emitters.x), len(set(corners.room)), 8
    )
    spacing = max(SPACING, float(np.sqrt(np.prod(high - low) / wanted)), float((high - low).max() / wanted))
    counts = np.maximum((high - low) // spacing, 1)
    axes = (a + (b - a) * (np.arange(n) + 0.5) / n for a, b, n in zip(low, high, counts, strict=True))
    x, y = (axis.ravel() for axis in np.meshgrid(*axes))
    if len(corners.x):  # a room smaller than the spacing still gets its middle
        own = [o for o in layout.outlines if (o.floor, o.building) == (marks.floor[0], marks.building[0])]
        held = set(layout.rooms_at(x, y, np.full(len(x), marks.floor[0]), np.full(len(x), marks.building[0], object)))
        middles = np.array([np.mean(o.points, axis=0) for o in own if o.room not in held]).reshape(-1, 2)
        x, y = np.append(x, middles[:, 0]), np.append(y, middles[:, 1])
    floor, building = np.full(len(x), marks.floor[0]), np.full(len(x), marks.building[0], object)
    if len(corners.x):
        room = layout.rooms_at(x, y, floor, building)
        return Spots(room, x, y, floor, building).take(np.flatnonzero(room != ""))
    roomed = emitters.take(np.flatnonzero(emitters.room != ""))
    room = np.full(len(x), "", object)
    if len(roomed.x):
        room = roomed.room[geometry.nearest(np.column_stack(roomed[1:3]), np.column_stack((x, y)), 1)[1][:, 0]]
    return Spots(room, x, y, floor, building)


def doors_between(layout: Layout, rooms: Texts, others: Texts) -> Floats:
    """The fewest doors from each of the rooms to each of the others; infinite where the layout knows no way."""
    names = np.concatenate((rooms, others, np.array(layout.doors, object).ravel()))
    number = factorize(names)
    here, there, doors = np.split(number, [len(rooms), len(rooms) + len(others)])
    graph = csr_array((np.ones(len(doors) // 2), (doors[::2], doors[1::2])), (len(first_rows(number)),) * 2)
    hops = shortest_path(graph, directed=False, unweighted=True).astype(np.float32)[here][:, there]
    return np.where((rooms == "")[:, None] | (others == ""), np.inf, hops)
