"""Seeded k-means++. Clusters are numbered from 0, and rows that repeat may fill fewer than were asked for."""

from typing import Any

import numpy as np

from roomprint.arrays import Floats, Ints, offsets
from roomprint.core.jit import kernel, subroutine
from roomprint.core.rows import span
from roomprint.core.scans import Readings
from roomprint.core.scratch import zeros
from roomprint.core.simd import LANES, load, padded, spread, store, total

STEPS = 8
# Passers-by and rotating addresses bring new emitters with every scan, which would make the work quadratic.
MANY_EMITTERS, RARE = 1024, 0.01  # where a group heard more, those heard by under this share of it are left out
TIMES, COLUMN, HEARD = range(3)  # how often a group heard each emitter; its column; and those that it heard
PART, NUMBER, COUNT = range(3)  # of each row; the part of each centre; and the rows of each part


def cluster(data: Floats, size: int) -> Ints:
    """The cluster of each row."""
    rows, width = data.shape
    columns = np.tile(np.arange(width, dtype=np.int32), rows)
    readings = Readings(width * np.arange(rows + 1), columns, data.astype(np.float32).ravel())
    return split(readings, np.zeros(rows, np.int64), np.array([size]), unheard=0.0)


def split(readings: Readings, group: Ints, sizes: Ints, unheard: float = -100.0) -> Ints:
    """The cluster of each scan, when each group of scans is split into its number of `sizes`."""
    count, heard, emitters = np.bincount(group), np.bincount(group, readings.heard), readings.emitter.max() + 1
    kept = np.maximum(MANY_EMITTERS, heard / RARE / count)  # no more emitters than this can be common enough
    widths = padded(np.minimum(np.minimum(heard, emitters), kept).astype(int) + 1)
    sizes, label = np.maximum(sizes, 1), np.empty(len(group), np.int64)
    longest = max(count.max(), sizes.max())
    _split(
        (*readings, unheard),
        (np.argsort(group, kind="stable"), offsets(count), sizes, np.random.default_rng(0).random(sizes.max())),
        np.zeros((3, emitters), np.int64),
        (zeros((count * widths).max()), zeros((sizes * widths).max()), np.empty((3, longest), np.int64)),
        np.empty(longest),
        label,
    )
    return label


@kernel
def _split(readings: Any, groups: Any, columns: Ints, work: Any, gap: Floats, label: Ints) -> None:
    (first, emitter, value, unheard), (rows, start, sizes, draws), (data, centres, parts) = readings, groups, work
    clusters = 0
    for group in range(len(sizes)):
        members, used, width = start[group + 1] - start[group], 0, 0
        for member in span(start, group):
            for r in span(first, rows[member]):
                if columns[TIMES, emitter[r]] == 0:
                    columns[HEARD, used], used = emitter[r], used + 1
                columns[TIMES, emitter[r]] += 1
        for d in range(used):
            e = columns[HEARD, d]
            kept = used <= MANY_EMITTERS or columns[TIMES, e] >= RARE * members
            columns[COLUMN, e], columns[TIMES, e], width = width if kept else -1, 0, width + kept
        width = padded(width)
        for d in range(0, members * width, LANES):
            store(0, data, d)
        for i in range(members):
            for r in span(first, rows[start[group] + i]):
                if columns[COLUMN, emitter[r]] >= 0:
                    data[i * width + columns[COLUMN, emitter[r]]] = value[r] - unheard
        _seed(data, members, width, centres, sizes[group], draws, gap)
        found = _refine(data, members, width, centres, sizes[group], parts)
        for i in range(members):
            label[rows[start[group] + i]] = clusters + parts[PART, i]
        clusters += found


@subroutine
def _seed(data: Floats, rows: int, width: int, centres: Floats, size: int, draws: Floats, gap: Floats) -> None:
    """Draw each centre from the rows, by their squared distance to the centres before it."""
    chosen = 0
    for k in range(size):
        for d in range(0, width, LANES):
            store(load(data, chosen * width + d), centres, k * width + d)
        gaps = 0.0
        for row in range(rows):
            distance = _squared(data, row, centres, k, width)
            gap[row] = gap[row] if k and gap[row] < distance else distance
            gaps += gap[row]
        chosen, left = 0, draws[k] * gaps - gap[0]
        while left > 0 and chosen < rows - 1:
            chosen += 1
            left -= gap[chosen]


@subroutine
def _refine(data: Floats, rows: int, width: int, centres: Floats, size: int, parts: Ints) -> int:
    """Lloyd's steps. Each row gets the part of its nearest centre, numbered by first use. Gives their count."""
    for step in range(STEPS):
        used, moved = 0, False
        for k in range(size):
            parts[NUMBER, k], parts[COUNT, k] = -1, 0
        for row in range(rows):
            nearest, least = 0, np.inf
            for k in range(size):
                distance = _squared(data, row, centres, k, width)
                if distance < least:
                    nearest, least = k, distance
            if parts[NUMBER, nearest] < 0:
                parts[NUMBER, nearest], used = used, used + 1
            part = parts[NUMBER, nearest]
            moved |= part != (parts[PART, row] if step else 0)
            parts[PART, row], parts[COUNT, part] = part, parts[COUNT, part] + 1
        size = used
        if not moved:
            break
        for d in range(0, size * width, LANES):
            store(0, centres, d)
        for row in range(rows):
            centre = parts[PART, row] * width
            for d in range(0, width, LANES):
                store(load(centres, centre + d) + load(data, row * width + d), centres, centre + d)
        for d in range(0, size * width, LANES):
            store(load(centres, d) / parts[COUNT, d // width], centres, d)
    return size


@subroutine
def _squared(data: Floats, row: int, centres: Floats, k: int, width: int) -> Any:
    squares = spread(0)
    for d in range(0, width, LANES):
        difference = load(data, row * width + d) - load(centres, k * width + d)
        squares += difference * difference
    return total(squares)
