"""Neighbours among positions."""

import numpy as np

from roomprint.arrays import Floats, Ints

APART = 1e5  # metres put between storeys, so that no neighbour is on another


def points(storey: Ints, x: Floats, y: Floats) -> Floats:
    return np.column_stack((x, y, storey * APART))


def nearest(among: Floats, to: Floats, count: int) -> tuple[Floats, Ints]:
    """Distances to, and rows of, the nearest `count` of `among` (or all, if fewer) for each row of `to`."""
    from scipy.spatial import KDTree  # slow to import, and only fitting needs it

    distance, row = KDTree(among).query(to, list(range(1, min(count, len(among)) + 1)))
    return np.asarray(distance), np.asarray(row)


def nearby_order(points: Floats) -> Ints:
    """The rows in an order that keeps near ones together."""
    from scipy.spatial import KDTree

    return np.asarray(KDTree(points, leafsize=4).indices)


def spacing(storey: Ints, x: Floats, y: Floats, rank: int = 2) -> float:
    """The median distance from a distinct position to its `rank`th nearest other; 1 m if there is none."""
    distinct = np.unique(points(storey, x, y), axis=0)
    distance = nearest(distinct, distinct, rank + 1)[0][:, -1]
    distance = distance[(distance > 0) & (distance < APART)]
    return float(np.median(distance)) if len(distance) else 1.0
