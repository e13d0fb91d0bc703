"""Values on a square grid over the storeys of a site, kept only where there are any. A point is x + iy, in metres."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roomprint.arrays import Floats, Ints
from roomprint.core.jit import kernel, subroutine

Points = NDArray[np.complexfloating[Any, Any]]

_BITS = 24  # for each axis. Cells further apart than that share a key, which no site is wide enough for.
_CELLS = 4  # that a kernel reaches either way


def cell_keys(storey: Ints | int, points: Points, cell: float) -> Ints:
    return np.asarray(_key(storey, points, 1 / cell))


@subroutine
def _key(storey: Any, point: Any, per_metre: float) -> Any:
    column = np.int64(np.floor(point.real * per_metre)) & (1 << _BITS) - 1
    row = np.int64(np.floor(point.imag * per_metre)) & (1 << _BITS) - 1
    return (np.int64(storey) << _BITS | column) << _BITS | row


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
        rows = np.full(points.shape, storey, np.int64)
        _find(self.keys, 1 / self.cell, np.ascontiguousarray(points, complex).ravel(), rows.ravel())
        return self.values.take(rows, axis=0)


@kernel
def _find(keys: Ints, per_metre: float, points: Points, rows: Ints) -> None:
    """Replace each point's storey in `rows` by the row of its cell, or by -1."""
    for i in range(len(points)):
        key, row, left = _key(rows[i], points[i], per_metre), np.uint64(0), np.uint64(len(keys))
        while left > 1:  # a binary search without branches, since no processor could predict them
            half = left >> np.uint64(1)
            row += half * np.uint64(keys[row + half] <= key)
            left -= half
        rows[i] = np.int64(row) if keys[row] == key else -1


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
