"""What several kernels do with one row of an array."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.jit import subroutine

signed: Callable[[Any], int] = cast(Any, np.int64)  # in a kernel, `int` would leave an unsigned number unsigned


@subroutine
def filled(table: Ints, row: int) -> int:
    """The length of a row without its padding."""
    size = 0
    while size < table.shape[1] and table[row, size] >= 0:
        size += 1
    return size


@subroutine
def lesser(one: Any, other: Any) -> Any:
    """As `min`, but quicker to compile and to run, since it takes no care of NaN."""
    return one if one < other else other


@subroutine
def greater(one: Any, other: Any) -> Any:
    return one if one > other else other


@subroutine
def span(start: Ints, row: int) -> range:
    """The positions of a compressed row. They are unsigned, so that indexing need not allow for negative ones."""
    return range(np.uint64(start[row]), np.uint64(start[row + 1]))


@subroutine
def rank(values: Floats, c: int) -> int:
    """How many values come before `values[c]`, largest first. Of equals, the earlier wins."""
    ahead = 0
    for other in range(len(values)):
        ahead += (values[other] > values[c]) | ((values[other] == values[c]) & (other < c))
    return ahead
