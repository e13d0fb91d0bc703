"""Summing groups of rows, emitter by emitter, in one pass and without sorting the readings."""

from typing import Any

import numpy as np

from roomprint.arrays import Ints, offsets
from roomprint.core.jit import kernel
from roomprint.core.rows import span
from roomprint.core.scans import Readings
from roomprint.core.simd import lowest_bit


def totals(rows: Readings, emitters: int, group: Ints, size: int) -> tuple[Readings, Ints]:
    """The sum of each of `size` groups of rows, and the reading of the sums to which each reading went."""
    members = np.argsort(group, kind="stable"), offsets(np.bincount(group, minlength=size))
    start, emitter = np.zeros(size + 1, int), np.empty(len(rows.emitter), np.int32)
    slot = np.empty(len(rows.emitter), int)
    scratch = np.zeros(emitters // 64 + 1, int), np.empty(emitters, int)
    _unite(rows.start, np.asarray(rows.emitter, np.int32), members, scratch, start, emitter, slot)
    return Readings(start, emitter[: start[-1]].copy(), np.bincount(slot, rows.value).astype(float, copy=False)), slot


@kernel
def _unite(first: Ints, heard: Ints, groups: Any, scratch: Any, start: Ints, emitter: Ints, slot: Ints) -> None:
    """Each group sets a bit for the emitters that it heard, which are then read off in order."""
    (members, first_member), (words, slot_of), count = groups, scratch, 0
    for group in range(len(start) - 1):
        for member in span(first_member, group):
            for r in span(first, members[member]):
                words[heard[r] >> 6] |= 1 << (heard[r] & 63)
        for word in range(len(words)):
            while words[word]:
                emitter[count] = np.uint64(64 * word) + lowest_bit(words[word])
                slot_of[emitter[count]], words[word], count = count, words[word] & (words[word] - 1), count + 1
        for member in span(first_member, group):
            for r in span(first, members[member]):
                slot[r] = slot_of[heard[r]]
        start[group + 1] = count
