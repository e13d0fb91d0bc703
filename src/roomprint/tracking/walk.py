"""Following devices: what counts as a step, how much each is worth, and how steps move the belief."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel
from roomprint.core.rows import greater, span
from roomprint.core.scans import Readings
from roomprint.places import Places, Queries, Scores
from roomprint.tracking import gain, hmm, nowhere, stillness
from roomprint.tracking.answer import Answers, answers
from roomprint.tracking.hmm import Filtered
from roomprint.tracking.motion import Motion, Pace, Smoothing
from roomprint.tracking.state import KEPT, LONG_GAP, States
from roomprint.tracking.viterbi import room_scores, viterbi

ASSUMED_INTERVAL = 3.0  # seconds between scans that have no time
BRIDGE = 60.0  # seconds for which a scan that hears nothing keeps the last answer

# Priors
HASTE = 8.0  # how much sooner a walker leaves a room than the average device
WORTH = 0.7  # the power of its mobility, by which a scan of a still device is worth less


class Steps(NamedTuple):
    """Stretches of walks, each in order of time."""

    time: Floats
    readings: Readings
    signature: Ints  # equal for a cached scan and its repeats
    silent: Bools  # heard nothing at all
    height: Floats | None = None  # metres, by a barometer

    @classmethod
    def of(cls, time: Floats, queries: Queries, silent: Bools) -> Self:
        """Each query is one scan."""
        signature = queries.readings.signatures()
        if queries.ranges:
            signature += queries.ranges.signatures()
        return cls(time, queries.readings, signature, silent)

    def take(self, rows: Ints) -> "Steps":
        height = None if self.height is None else self.height[rows]
        return Steps(self.time[rows], self.readings.take(rows), self.signature[rows], self.silent[rows], height)


class Followed(NamedTuple):
    """A row for each step, judged with those before it."""

    time: Floats
    pace: Pace
    filtered: Filtered
    fit: Floats  # of the latest fresh scan, until that is lost in silence
    answers: Answers
    nowhere_ratio: Floats  # the scan's own `Scores.nowhere`; both are empty if the method gives none
    nowhere_odds: Floats


def follow(
    places: Places, motion: Motion, smoothing: Smoothing, states: States, start: Ints, steps: Steps, scores: Scores
) -> Followed:
    """Walk `w` has the steps `start[w]:start[w + 1]`. It goes on from `states[w]`, and updates that."""
    size = len(steps.time)
    fresh, seconds, fit = np.empty(size, bool), np.empty(size), np.empty(size)
    _sift(states, start, steps.time, steps.signature, steps.silent, scores.fit, fresh, seconds, fit)
    moved = stillness.mobility(states, start, steps.readings, steps.time, fresh, seconds)
    mobility = np.minimum(moved / motion.walking, 1.0)
    pace = _pace(motion, smoothing, fresh, seconds, moved, mobility)
    filtered = hmm.forward(places, motion, states, start, pace, scores)
    answered = answers(places, states, start, fresh, mobility, scores, filtered)
    odds = nowhere.log_odds(states, start, pace, scores.nowhere) if len(scores.nowhere) else scores.nowhere
    gain.learn(states, start, fresh, mobility * (odds < 0) if len(odds) else mobility, scores.gain)
    return Followed(steps.time, pace, filtered, fit, answered, scores.nowhere, odds)


def _pace(motion: Motion, smoothing: Smoothing, fresh: Bools, seconds: Floats, moved: Floats, mobility: Floats) -> Pace:
    """A scan is worth less the sooner it follows the last in one spot, and the longer the device has lain still."""
    if not motion.rooms.timed:
        ones = np.ones(len(fresh))
        return Pace(fresh, seconds, ones, smoothing.exponent * ones)
    independence = np.maximum(np.tanh(seconds / (2 * motion.repeating)), moved)
    return Pace(fresh, seconds, HASTE * mobility, smoothing.exponent * independence * mobility**WORTH)


def filtered_beliefs(followed: Followed, smoothing: Smoothing) -> Scores:
    return _as_scores(followed, followed.answers.belief, followed.nowhere_odds, smoothing)


def smoothed_beliefs(places: Places, motion: Motion, smoothing: Smoothing, start: Ints, followed: Followed) -> Scores:
    """Each step judged with the later ones of its walk too."""
    belief, odds = hmm.backward(places, motion, start, followed.pace, followed.filtered), followed.nowhere_odds
    if len(odds):
        odds = nowhere.smoothed(start, followed.pace, followed.nowhere_ratio, odds)
    return _as_scores(followed, belief, odds, smoothing)


def _as_scores(followed: Followed, belief: Floats, odds: Floats, smoothing: Smoothing) -> Scores:
    """In the method's own units, so that one decision serves scans and walks."""
    held, others = belief[:, :KEPT] / smoothing.exponent, belief[:, KEPT] / smoothing.exponent
    return Scores(followed.filtered.place, held, others, followed.fit, odds)


def decode(places: Places, motion: Motion, followed: Followed, walk: slice) -> Ints:
    """The likeliest sequence of rooms of one walk, started afresh after each long gap."""
    fresh = np.append(True, followed.pace.fresh[walk][1:])
    seconds = followed.pace.seconds[walk][fresh][1:]
    place, evidence = followed.filtered.place[walk][fresh], followed.filtered.evidence[walk][fresh]
    likelihood = room_scores(places, place, evidence[:, :KEPT], evidence[:, KEPT])
    usual = max(float(np.median(seconds)), 0.1) if len(seconds) else 1.0
    cuts = [0, *(np.flatnonzero(seconds > LONG_GAP) + 1), len(likelihood)]
    path = np.concatenate([viterbi(motion.rooms, likelihood[a:b], usual) for a, b in pairwise(cuts)])
    return np.asarray(path[np.cumsum(fresh) - 1])


@kernel
def _sift(
    states: States,
    start: Ints,
    time: Floats,
    signature: Ints,
    silent: Bools,
    own_fit: Floats,
    fresh: Bools,
    seconds: Floats,
    fit: Floats,
) -> None:
    """Write which steps are fresh: they heard something, and not just what the last such step heard.

    Also the seconds since that one, and the goodness of fit of the latest, until it is lost in silence.
    """
    for w in range(len(states)):
        state = states[w]
        for t in span(start, w):
            fresh[t] = not silent[t] and signature[t] != state.signature
            seconds[t] = time[t] - state.fresh_time
            if fresh[t]:
                state.fresh_time, state.signature, state.fit = time[t], signature[t], own_fit[t]
            if not silent[t]:
                state.heard_time = greater(state.heard_time, time[t])
            state.time = time[t]
            fit[t] = -np.inf if time[t] - state.heard_time > BRIDGE else state.fit
