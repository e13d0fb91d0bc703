"""Following devices: what counts as a step, and how steps move the belief."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel
from roomprint.core.rows import greater, span
from roomprint.core.scans import Readings
from roomprint.places import Places, Scores
from roomprint.tracking.hmm import KEPT, Walks, follow
from roomprint.tracking.motion import LONG_GAP, Motion, Smoothing
from roomprint.tracking.state import FIT, FRESH_TIME, HEARD_TIME, SIGNATURE, TIME, States, TrackState
from roomprint.tracking.stillness import sketches
from roomprint.tracking.viterbi import room_scores, viterbi

ASSUMED_INTERVAL = 3.0  # seconds between scans that have no time
BRIDGE = 60.0  # seconds for which a scan that hears nothing keeps the last answer


class Steps(NamedTuple):
    """Stretches of walks, each in order of time."""

    time: Floats
    signature: Ints  # equal for a cached scan and its repeats
    silent: Bools  # heard nothing at all
    sketch: Floats

    @classmethod
    def of(cls, time: Floats, readings: Readings, silent: Bools) -> Self:
        return cls(time, readings.signatures(), silent, sketches(*readings))

    def take(self, rows: Ints | slice) -> "Steps":
        return Steps._make(column[rows] for column in self)


class Beliefs(NamedTuple):
    """A row for each step."""

    scores: Scores
    ceiling: Floats  # on the probability that may be stated
    fresh: Bools  # a repeated or silent scan is not, and keeps the belief as it was


def advance(
    places: Places,
    motion: Motion,
    smoothing: Smoothing,
    before: Sequence[TrackState],
    start: Ints,
    steps: Steps,
    scores: Scores,
    live: bool,
) -> tuple[Beliefs, States]:
    """Walk `w` goes on from `before[w]` with the steps `start[w]:start[w + 1]`."""
    states, size = States.of(before, scores.place.shape[1] + KEPT), len(steps.time)
    fresh, seconds, fit = np.empty(size, bool), np.empty(size), np.empty(size)
    _sift(states.numbers, start, (*steps[:3], scores.fit), fresh, seconds, fit)
    walks = Walks(start, fresh, seconds, steps.sketch)
    support, belief, elsewhere, ceiling = follow(places, motion, smoothing, states, walks, scores, live)
    return Beliefs(Scores(support, belief, elsewhere, fit), ceiling, fresh), states


def decode(places: Places, motion: Motion, exponent: float, time: Floats, fresh: Bools, scores: Scores) -> Ints:
    """The likeliest sequence of rooms of one walk, started afresh after each long gap."""
    fresh = np.append(True, fresh[1:])
    seconds = np.diff(time[fresh])
    likelihood = exponent * room_scores(places, scores.take(np.flatnonzero(fresh)))
    usual = max(float(np.median(seconds)), 0.1) if len(seconds) else 1.0
    cuts = [0, *(np.flatnonzero(seconds > LONG_GAP) + 1), len(likelihood)]
    path = np.concatenate([viterbi(motion.rooms, likelihood[a:b], usual) for a, b in pairwise(cuts)])
    return path.take(np.cumsum(fresh) - 1)


@kernel
def _sift(states: Floats, start: Ints, steps: Any, fresh: Bools, seconds: Floats, fit: Floats) -> None:
    """Write which steps are fresh: they heard something, and not just what the last such step heard.

    Also the seconds since that one, and the goodness of fit of the latest, until it is lost in silence.
    """
    time, signatures, silent, own_fit = steps
    for w in range(len(states)):
        for t in span(start, w):
            signature = np.float64(signatures[t] >> np.uint64(11))  # as many bits as a float holds
            fresh[t], seconds[t] = not silent[t] and signature != states[w, SIGNATURE], time[t] - states[w, FRESH_TIME]
            if fresh[t]:
                states[w, FRESH_TIME], states[w, SIGNATURE], states[w, FIT] = time[t], signature, own_fit[t]
            if not silent[t]:
                states[w, HEARD_TIME] = greater(states[w, HEARD_TIME], time[t])
            states[w, TIME], fit[t] = time[t], -np.inf if time[t] - states[w, HEARD_TIME] > BRIDGE else states[w, FIT]
