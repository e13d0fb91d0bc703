"""Recorded scans cut into stays, by the tracker's judge of stillness, so that a wrong model cannot hide one.

The judge reads each walk forwards and backwards, and gives the age of the stay at each scan. Within a stay, the age
grows by one with each scan. Across a move it falls, in both directions. Across a noisy scan it falls in one direction
and recovers in the other, and so the two cancel.
"""

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.scans import Readings, Scans
from roomprint.tracking.state import LONG_GAP, TrackState, stacked
from roomprint.tracking.stillness import mobility

FALL = 2.5  # the factors by which the age falls across a move, in the two directions, multiplied


def stays(scans: Scans, readings: Readings) -> Ints:
    """Number the stay of each scan. A walker makes many short ones, and a long pause ends one."""
    order, start = scans.walks()
    begins = np.diff(scans.time[order], prepend=-np.inf) > LONG_GAP
    begins[start[:-1]] = True
    walked = readings.take(order)
    fresh = np.flatnonzero(begins | _is_news(walked))
    begins[fresh] |= _moves(walked.take(fresh), begins[fresh])
    stay = np.empty(len(order), np.int64)
    stay[order] = np.cumsum(begins) - 1
    return stay


def stay_in_progress(scans: Scans) -> int:
    """The row at which the last stay begins, among one device's scans in order of time."""
    stay = stays(scans, scans.readings)
    return int(np.argmax(stay == stay[-1]))


def _is_news(readings: Readings) -> Bools:
    """Which scans heard something, and not just what the one before did."""
    signature = readings.signatures()
    return np.asarray((readings.heard > 0) & (signature != np.roll(signature, 1)))


def _moves(readings: Readings, begins: Bools) -> Bools:
    """Which scans were taken elsewhere than the one before. `begins` marks the first of each walk."""
    rows = np.arange(len(begins))
    start = np.append(rows[begins], len(rows))
    forwards = _ages(readings, start)
    backwards = _ages(readings.take(rows[::-1]), len(rows) - start[::-1])[::-1]
    fall_forwards = (forwards[:-1] + 1) / forwards[1:]
    fall_backwards = (backwards[1:] + 1) / backwards[:-1]
    fall = np.ones(len(rows))
    fall[1:] = np.where(begins[1:], 1.0, fall_forwards * fall_backwards)
    # The judge may take two scans to be sure of one move, so a lesser fall right after another is the same move.
    return np.asarray((fall > FALL) & (fall > np.roll(fall, 1)))


def _ages(readings: Readings, start: Ints) -> Floats:
    """In scans. Walk `w` has the rows `start[w]:start[w + 1]`."""
    count = len(readings.heard)
    states = stacked([TrackState()] * (len(start) - 1))
    return 1 / mobility(states, start, readings, np.zeros(count), np.ones(count, bool), np.zeros(count))
