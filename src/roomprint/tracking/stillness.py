"""How long a device has lain still. It is judged by the readings alone, so that a wrong map cannot mislead it.

This is online change-point detection (Adams and MacKay 2007). While a device stays in one spot, each emitter keeps a
level, and readings scatter around it. A move changes all levels at once:

    reading = level + noise,    level' = level + drift,    or after a move    level' = level + jump

The age of the stay is unknown. It falls into one of six classes, of about 1, 3, 9, ... scans, and each class has a
Kalman filter for the levels. Filters are merged as a stay ages, as in the interacting multiple model (Blom and
Bar-Shalom 1988). The longer a stay has lasted, the less likely it is to end with the next scan:

    P(move | class k) = HAZARD / 3ᵏ,    mobility = Σₖ P(class k) / 3ᵏ

The noise is estimated for each track. Silence is no evidence, so an emitter that goes off ends no stay.
"""

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel, subroutine
from roomprint.core.rows import greater, lesser, span
from roomprint.core.scans import Readings
from roomprint.tracking.state import AGES, FOLLOWED, LONG_GAP, State, States

# Priors. Levels and deviations are in dB.
HAZARD = 0.4  # the chance that a device which has just moved moves again
JUMP, DRIFT = 7.0, 0.15  # the deviations of a level's change, in a move and otherwise
NOISE, NOISE_READINGS = 3.5, 10.0  # the deviation of a reading, and how many readings that prior is worth
NOISE_MEMORY = 300.0  # readings
SLOW_NOISE = 1.5  # all the noise, against the part that shows from one scan to the next
FREEDOM = 5.0  # degrees, of the noise's Student-t, since a passing body dims a signal for a scan or two
FAINT, NEWCOMER = -92.0, 7.0  # the level at which an emitter comes into hearing of a still device, and its deviation
FADING = 2.0  # for each scan in which a followed emitter is not heard, it counts as this much fainter
FIRST_SCANS = 9  # of a track, whose stay is young without any move


def mobility(states: States, start: Ints, readings: Readings, time: Floats, fresh: Bools, seconds: Floats) -> Floats:
    """From 1 for a device that has just moved, to nearly 0. Walk `w` has the scans `start[w]:start[w + 1]`."""
    result = np.empty(len(time))
    _judge(states, start, *readings, time, fresh, seconds, np.empty(AGES), result)
    return result


@kernel
def _judge(
    states: States,
    start: Ints,
    first: Ints,
    emitter: Ints,
    dbm: Floats,
    time: Floats,
    fresh: Bools,
    seconds: Floats,
    weight: Floats,
    result: Floats,
) -> None:
    for w in range(len(states)):
        state = states[w]
        for t in span(start, w):
            if fresh[t]:
                if seconds[t] > LONG_GAP:
                    _forget(state)
                _predict(state, weight)
                for reading in span(first, t):
                    _update(state, emitter[reading], dbm[reading], weight)
                _conclude(state, weight, time[t])
            result[t] = 0.0
            for k in range(AGES):
                result[t] += state.age[k] / 3.0**k


@subroutine
def _forget(state: State) -> None:
    state.scans = 0
    for slot in range(FOLLOWED):
        state.emitter[slot] = -1


@subroutine
def _predict(state: State, weight: Floats) -> None:
    """Write each class's chance before the scan as its `weight`, and let the levels age."""
    if state.scans == 0:
        state.noise, state.noise_evidence = NOISE**2, NOISE_READINGS
        for k in range(AGES):
            weight[k] = 1.0 if k == 0 else 0.0
        return
    moving = 0.0
    for k in range(AGES):
        moving += state.age[k] * HAZARD / 3.0**k
    for k in range(AGES - 1, 0, -1):
        ageing = state.age[k - 1] * (1 - HAZARD / 3.0 ** (k - 1)) / 3.0 ** (k - 1)
        staying = state.age[k] * (1 - HAZARD / 3.0**k) * (1.0 if k == AGES - 1 else 1 - 1 / 3.0**k)
        weight[k] = ageing + staying + 1e-30
        share = ageing / weight[k]
        for slot in range(FOLLOWED):
            gap = state.mean[k - 1, slot] - state.mean[k, slot]
            merged = share * state.variance[k - 1, slot] + (1 - share) * state.variance[k, slot]
            state.mean[k, slot] += share * gap
            state.variance[k, slot] = merged + share * (1 - share) * gap**2 + DRIFT**2
    weight[0] = moving
    for slot in range(FOLLOWED):
        state.mean[0, slot] = state.mean[2, slot]
        state.variance[0, slot] = lesser(state.variance[2, slot], JUMP**2) + JUMP**2
        state.loudness[slot] -= FADING


@subroutine
def _update(state: State, emitter: int, dbm: float, weight: Floats) -> None:
    """Multiply the weights by one reading's likelihood, and take it into the levels."""
    slot, faintest = -1, 0
    for other in range(FOLLOWED):
        if state.emitter[other] == emitter:
            slot = other
        if state.emitter[faintest] >= 0 and (
            state.emitter[other] < 0 or state.loudness[other] < state.loudness[faintest]
        ):
            faintest = other
    if slot >= 0:
        state.loudness[slot] = dbm
        if abs(dbm - state.last_level[slot]) < 0.01:  # radios and servers repeat old readings
            return
        state.noise_evidence = lesser(state.noise_evidence + 1, NOISE_MEMORY)
        squared = lesser((dbm - state.last_level[slot]) ** 2 / 2, 9 * state.noise)
        state.noise += (squared - state.noise) / state.noise_evidence
    elif state.emitter[faintest] < 0 or dbm > state.loudness[faintest]:
        slot = faintest
        _follow(state, slot, emitter, dbm)
    else:
        return
    state.last_level[slot] = dbm
    for k in range(AGES):
        total = state.variance[k, slot] + SLOW_NOISE * state.noise
        residual = dbm - state.mean[k, slot]
        tail = 1 + residual**2 / (FREEDOM * total)
        weight[k] /= np.sqrt(total) * tail * tail * tail  # the power is (FREEDOM + 1) / 2
        gain = state.variance[k, slot] / total
        state.mean[k, slot] += gain * residual
        state.variance[k, slot] *= 1 - gain


@subroutine
def _follow(state: State, slot: int, emitter: int, dbm: float) -> None:
    """Give the slot to a new emitter. A device that lay still would have heard it before, unless it is faint.

    One that displaces another never speaks for stillness, since among many emitters a walker meets several in a scan.
    """
    displaces = state.emitter[slot] >= 0
    edge = greater(state.loudness[slot], FAINT) if displaces else FAINT
    for k in range(AGES):
        state.mean[k, slot] = dbm if displaces and k == 0 else lesser(edge, dbm)
        state.variance[k, slot] = (NEWCOMER * (3 if k < 2 and not displaces else 1)) ** 2
    state.emitter[slot], state.loudness[slot] = emitter, dbm


@subroutine
def _conclude(state: State, weight: Floats, time: float) -> None:
    total = 1e-300
    for k in range(AGES):
        total += weight[k]
    for k in range(AGES):
        state.age[k] = weight[k] / total
    state.scans += 1
    if state.scans > FIRST_SCANS and state.age[0] + state.age[1] + state.age[2] > 0.8:
        state.moved_time = time
