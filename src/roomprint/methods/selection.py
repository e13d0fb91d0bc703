"""The few smallest of many values, in order. It counts where a sort would branch, which vectors do far quicker."""

import numpy as np

from roomprint.arrays import Floats
from roomprint.core.jit import subroutine
from roomprint.core.rows import signed
from roomprint.core.scratch import zeros
from roomprint.core.simd import (
    LANES,
    bits,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    padded,
    spread,
    store,
    total,
    where,
)

VALUE, LABEL, SPARE = range(3)  # the rows of a list
MOST_LABELS = 2**24  # whole numbers that float32 tells apart
HANDS = 4  # for each value wanted
BISECTIONS = 10
FARTHEST = np.float32(1e38)  # of finite values; twice this is still finite


def empty_list(longest: int) -> Floats:
    """For up to that many values, each with a label."""
    return zeros(2, padded(longest) + LANES)


def empty_selection(wanted: int) -> Floats:
    return zeros(3, HANDS * padded(wanted))


@subroutine
def select(listed: Floats, count: int, wanted: int, selection: Floats) -> int:
    """Select up to `wanted` finite values among the first `count`, and say how many. Of equals, the lower label wins.

    The list is spoilt.
    """
    store(np.inf, listed, VALUE, count)
    bound, kept = _bound(listed, count, wanted, selection) if count > wanted else FARTHEST, np.uint64(0)
    for first in range(0, count, LANES):
        lanes = bits(load(listed, VALUE, first) <= bound)
        while lanes:
            i = np.uint64(first) + lowest_bit(lanes)
            listed[VALUE, kept], listed[LABEL, kept] = listed[VALUE, i], listed[LABEL, i]
            kept, lanes = kept + np.uint64(1), lanes & (lanes - 1)
    count = signed(kept)
    store(np.inf, listed, VALUE, count)
    for first in range(0, count, LANES):
        value, label, rank = load(listed, VALUE, first), load(listed, LABEL, first), spread(0)
        for some in range(0, count, 128):
            for j in range(np.uint64(some), np.uint64(some + 128 if some + 128 < count else count)):
                ahead = where(label > listed[LABEL, j], value >= listed[VALUE, j], value > listed[VALUE, j])
                rank = where(ahead, rank + 1, rank)
            if not bits(rank < wanted):  # or many equal values would take quadratic time
                break
        store(minimum(rank, wanted), selection, SPARE, 0)
        for lane in range(LANES if first + LANES < count else count - first):
            slot, i = np.uint32(selection[SPARE, lane]), np.uint64(first + lane)
            selection[VALUE, slot], selection[LABEL, slot] = listed[VALUE, i], listed[LABEL, i]
    return wanted if wanted < count else count


@subroutine
def _bound(listed: Floats, count: int, wanted: int, selection: Floats) -> np.float32:
    """A value that at least `wanted` reach, but not many more: deal them into hands, and bisect the hands' best."""
    hands, least, most = count if count < selection.shape[1] else selection.shape[1], spread(np.inf), spread(-np.inf)
    for hand in range(0, hands, LANES):
        best = spread(np.inf)
        for first in range(hand, count, selection.shape[1]):
            best = minimum(best, load(listed, VALUE, first))
        store(best, selection, SPARE, hand)
        least, most = minimum(least, best), where(best < np.inf, maximum(most, best), most)
    low, middle, bound = -largest(0 - least), largest(most), FARTHEST
    for _ in range(BISECTIONS):
        through = spread(0)
        for hand in range(0, hands, LANES):
            through += load(selection, SPARE, hand) <= middle
        low, bound = (low, middle) if total(through) >= wanted else (middle, bound)
        middle = (low + bound) / np.float32(2)
    return bound
