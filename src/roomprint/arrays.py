"""Array types and the few array helpers that every layer uses."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Texts = NDArray[np.object_]


def factorize(*columns: NDArray[Any]) -> Ints:
    """Number the distinct rows of the columns from 0, in order of first appearance. NaN equals NaN."""
    columns = tuple(np.nan_to_num(c, nan=np.inf) if c.dtype.kind == "f" else c for c in columns)
    # Labels mostly come in runs, and only the first row of each need be looked up.
    new = np.ones(len(columns[0]), bool)
    new[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    seen: dict[Any, int] = {}
    rows = zip(*(column[new].tolist() for column in columns), strict=True)
    codes: Ints = np.array([seen.setdefault(row, len(seen)) for row in rows], np.int64)
    return np.asarray(codes[np.cumsum(new) - 1])


def first_rows(codes: Ints) -> Ints:
    """Where each code first appears, in order of code."""
    return np.unique(codes, return_index=True)[1]


def groups(codes: Ints) -> list[Ints]:
    """The rows that hold each code from 0 up, each in their own order."""
    order: Ints = np.argsort(codes, kind="stable")
    return [order[a:b] for a, b in pairwise(offsets(np.bincount(codes)).tolist())]


def offsets(counts: Ints | Bools) -> Ints:
    """Where each run starts when runs of these lengths lie end to end, and where the last ends."""
    start = np.zeros(len(counts) + 1, np.int64)
    start[1:] = counts
    return np.add.accumulate(start, out=start)


def gather(start: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """Lay the chosen runs end to end: their new offsets, and the old position of each element."""
    counts = start[runs + 1] - start[runs]
    packed = offsets(counts)
    return packed, np.arange(packed[-1]) + np.repeat(start[runs] - packed[:-1], counts)


def joined(parts: list[Any], order: Ints) -> Any:
    """Named tuples of arrays, or of further such tuples, end to end and then in this order. Empty arrays stay so."""
    first = parts[0]
    if isinstance(first, tuple):
        return type(first)(*(joined(list(columns), order) for columns in zip(*parts, strict=True)))
    return np.concatenate(parts)[order] if len(first) else first


def ranks(codes: Ints) -> Ints:
    """How many earlier rows hold the same code."""
    order = np.argsort(codes, kind="stable")
    rank = np.empty(len(codes), np.int64)
    rank[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return rank
