"""Whether a device is in none of the rooms: a hidden Markov model with two states, beside the one over places.

A scan gives the log-likelihood ratio λ of "none of the rooms" against the place that fits it best. With the chance c
of leaving either state in a step, the log odds l follow

    l' = log( ((1 - c) eˡ + c) / (c eˡ + 1 - c) ) + exponent · λ
"""

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel, subroutine
from roomprint.core.rows import greater, lesser, span
from roomprint.tracking.motion import USUAL_DWELL, Pace
from roomprint.tracking.state import States

MOST_ODDS = 30.0  # as a logarithm, so that nothing overflows


def log_odds(states: States, start: Ints, pace: Pace, ratio: Floats) -> Floats:
    """After each step. Walk `w` has the steps `start[w]:start[w + 1]`, and goes on from `states[w]`."""
    odds = np.empty(len(ratio))
    _forward(states, start, *pace, ratio, odds)
    return odds


def smoothed(start: Ints, pace: Pace, ratio: Floats, odds: Floats) -> Floats:
    """The odds given the later steps of each walk too."""
    odds = odds.copy()
    _backward(start, *pace, ratio, odds)
    return odds


@subroutine
def _across(odds: float, seconds: float, haste: float) -> float:
    change = (1 - np.exp(-2 * haste * greater(seconds, 0.1) / USUAL_DWELL)) / 2
    nowhere = np.exp(greater(lesser(odds, MOST_ODDS), -MOST_ODDS))
    return float(np.log(((1 - change) * nowhere + change) / (change * nowhere + 1 - change)))


@kernel
def _forward(
    states: States,
    start: Ints,
    fresh: Bools,
    seconds: Floats,
    haste: Floats,
    exponent: Floats,
    ratio: Floats,
    odds: Floats,
) -> None:
    for w in range(len(states)):
        state = states[w]
        for t in span(start, w):
            if fresh[t]:
                state.nowhere = _across(state.nowhere, seconds[t], haste[t]) + exponent[t] * ratio[t]
            odds[t] = state.nowhere


@kernel
def _backward(
    start: Ints, fresh: Bools, seconds: Floats, haste: Floats, exponent: Floats, ratio: Floats, odds: Floats
) -> None:
    for w in range(len(start) - 1):
        later = 0.0
        for t in range(start[w + 1] - 1, start[w], -1):
            if fresh[t]:
                later = _across(later + exponent[t] * ratio[t], seconds[t], haste[t])
            odds[t - 1] += later
