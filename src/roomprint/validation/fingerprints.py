"""What a group of scans hears on average, and how far apart two such fingerprints are."""

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, factorize, first_rows, offsets, ranks
from roomprint.core.scans import Readings
from roomprint.methods.radiomap import block
from roomprint.methods.totals import totals

FAINT_DBM = -90.0  # an emitter that is not heard counts as this
USUALLY = 1 / 3  # of a group's scans hear each emitter of its fingerprint
LOOK = 5  # scans
MOST_LOOKS = 4000  # that measure the scatter
LEAST_SCATTER_DB = 4.0  # that a later visit shows, however alike the survey's scans are
HEARING_DB = 8.0  # the change of level that says as much as an emitter coming into hearing


def fingerprints(readings: Readings, group: Ints) -> Readings:
    """A row for each group of scans: the mean level of the emitters that it usually hears."""
    sizes = np.bincount(group)
    sums, slot = totals(readings, readings.emitter.max(initial=0) + 1, group, len(sizes))
    heard = np.bincount(slot)
    return sums._replace(value=sums.value / heard).keep(heard >= USUALLY * sizes[sums.scan])


def fingerprint(readings: Readings) -> Readings:
    """One row for all these scans."""
    return fingerprints(readings, np.zeros(len(readings.heard), np.int64))


def levels_at(table: Readings, row: Ints, emitter: Ints, otherwise: Floats) -> Floats:
    """The level of each of these emitters in its row of the table."""
    listed = np.append(table.scan.astype(np.int64) << 32 | table.emitter, np.iinfo(np.int64).max)
    wanted = row.astype(np.int64) << 32 | emitter
    slot = np.searchsorted(listed, wanted)
    return np.where(listed[slot] == wanted, np.append(table.value, 0.0)[slot], otherwise)


def medians(values: Floats, codes: Ints, count: int) -> Floats:
    """For each of `count` codes."""
    start = offsets(np.bincount(codes, minlength=count))
    ordered = np.append(values[np.lexsort((values, codes))], 0.0)
    return np.asarray(ordered[(start[:-1] + start[1:]) // 2])


def looks(run: Ints) -> Ints:
    """Number each run's scans in groups of LOOK, which average out most of a single scan's noise."""
    return factorize(run, ranks(run) // LOOK)


def distances(first: Readings, second: Readings, shared: bool = False) -> Floats:
    """Between the two fingerprints of each row, in dB: d² = Σ w (a - b - g)² / Σ w, over the emitters.

    The weight w is how far the stronger of a and b is above FAINT_DBM, since faint emitters come and go.
    The gain g, which differs between devices, is the weighted mean of a - b over the emitters that both hear.
    With `shared`, only those emitters count. Where none counts, the distance is infinite.
    """
    rows = len(first.heard)
    keys = [side.scan.astype(np.int64) << 32 | side.emitter for side in (first, second)]
    union, slot = np.unique(np.concatenate(keys), return_inverse=True)
    row, (a, b) = union >> 32, np.full((2, len(union)), np.nan)
    a[slot[: len(keys[0])]], b[slot[len(keys[0]) :]] = first.value, second.value
    both = ~np.isnan(a - b)

    def mean(values: Floats, counted: Bools, otherwise: float) -> Floats:
        weight = counted * np.maximum(np.fmax(a, b) - FAINT_DBM, 0.1)
        total = np.bincount(row, weight, rows)
        return np.where(total > 0, np.bincount(row, weight * values, rows) / np.maximum(total, 1e-9), otherwise)

    gain = mean(np.nan_to_num(a - b), both, 0.0)[row]
    # Both are moved to the level of the weaker device, which cannot hear what the other finds faint.
    a, b = np.fmax(a - np.maximum(gain, 0), FAINT_DBM), np.fmax(b + np.minimum(gain, 0), FAINT_DBM)
    return np.sqrt(mean((a - b) ** 2, both | (not shared), np.inf))


def distances_from(one: Readings, many: Readings) -> Floats:
    return distances(one.take(np.zeros(len(many.heard), np.int64)), many)


def scatter(readings: Readings, zone: Ints, run: Ints) -> float:
    """The distance from their zone's fingerprint that 9 in 10 looks stay within. A run lies in one zone."""
    look = looks(run)
    rows = np.flatnonzero(zone % (1 + look.max() // MOST_LOOKS) == 0)  # of a large site, some whole zones
    readings, zone, look = readings.take(rows), factorize(zone[rows]), factorize(look[rows])
    apart = distances(fingerprints(readings, look), fingerprints(readings, zone).take(zone[first_rows(look)]))
    return max(float(np.quantile(np.nan_to_num(apart, posinf=0), 0.9)), LEAST_SCATTER_DB)


def change_point(readings: Readings, least: int = 1) -> int:
    """The first scan of the second part, when scans in order are cut where the two parts differ most.

    That is the k, with at least `least` scans on either side, that maximises the sum of squares between the parts,
    Σ n₁ n₂ / (n₁ + n₂) (m₁ - m₂)², over each emitter's level and over whether it was heard (Scott and Knott, 1974).
    """
    levels = block(readings, np.nan)[1]
    heard = ~np.isnan(levels)
    values = np.hstack((np.nan_to_num(levels), HEARING_DB * heard)).cumsum(axis=0)
    counts = np.hstack((heard, np.ones_like(heard))).cumsum(axis=0)
    before, after = counts[:-1], counts[-1] - counts[:-1]
    step = values[:-1] / np.maximum(before, 1) - (values[-1] - values[:-1]) / np.maximum(after, 1)
    between = (before * after / counts[-1] * step**2).sum(axis=1)
    return least + int(between[least - 1 : len(levels) - least].argmax())
