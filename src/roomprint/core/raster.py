"""Values on a square grid over the storeys of a site, kept only where there are any. A point is x + iy, in metres."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roomprint.arrays import Floats, Ints

Points = NDArray[np.complexfloating[Any, Any]]

_BITS = 24  # for each axis. Cells further apart than that share a key, which no site is wide enough for.
_CELLS = 4  # that a kernel reaches either way


def cell_keys(storey: Ints | int, points: Points, cell: float) -> Ints:
    column, row = (np.floor(axis / cell).astype(np.int64) & (1 << _BITS) - 1 for axis in (points.real, points.imag))
    return np.asarray((np.int64(storey) << _BITS | column) << _BITS | row)


def cell_centres(points: Points, cell: float) -> Points:
    return np.asarray((np.floor(points.real / cell) + 0.5 + 1j * (np.floor(points.imag / cell) + 0.5)) * cell)


def square(reach: int) -> Points:
    """The whole numbers up to `reach` either way, along both axes."""
    ticks = np.arange(-reach, reach + 1)
    return (ticks[:, None] + 1j * ticks).ravel()


def disc(reach: int) -> Points:
    offsets = square(reach)
    return offsets[np.abs(offsets) <= reach + 0.5]


@dataclass(frozen=True, eq=False)
class Raster:
    cell: float  # metres
    keys: Ints  # of the cells, sorted; at least one
    values: NDArray[Any]  # a row for each cell, and a last one for everywhere else

    def at(self, storey: Ints | int, points: Points) -> NDArray[Any]:
        keys = cell_keys(storey, points, self.cell)
        rows = np.searchsorted(self.keys, keys)
        return self.values.take(np.where(self.keys.take(rows, mode="clip") == keys, rows, -1), axis=0)


class Smoother:
    """Kernel regression from scattered points onto a raster, shrunk to 0 where there are few:

    mean(x) = Σ k(x - xᵢ) · wᵢ · vᵢ / (Σ k(x - xᵢ) · wᵢ + prior),    k(d) = exp(-|d|² / 2 width²)
    """

    def __init__(self, storey: Ints, points: Points, width: float) -> None:
        from scipy.sparse import csc_array  # slow to import

        self._cell = width / 1.5
        around = cell_centres(points, self._cell)[:, None] + self._cell * disc(_CELLS)
        self._keys, cell = np.unique(cell_keys(storey[:, None], around, self._cell), return_inverse=True)
        kernel = np.exp(-0.5 * np.abs((around - points[:, None]) / width) ** 2)
        start = np.arange(len(points) + 1) * around.shape[1]
        self._kernel = csc_array((kernel.ravel(), cell.ravel(), start), (len(self._keys) + 1, len(points)))

    def total(self, weights: Floats) -> Floats:
        """Σ k · w for each cell, and 0 for everywhere else."""
        return np.asarray(self._kernel @ weights)

    def mean(self, values: NDArray[Any], weights: Floats, prior: float) -> NDArray[Any]:
        """`values` has a row for each point, and the result one for each cell and one for everywhere else."""
        return np.asarray((self._kernel @ (values.T * weights).T).T / (self.total(weights) + prior)).T

    def raster(self, values: NDArray[Any]) -> Raster:
        return Raster(self._cell, self._keys, values.astype(np.complex64 if np.iscomplexobj(values) else np.float32))
