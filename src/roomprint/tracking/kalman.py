"""A constant-velocity Kalman filter over tracked positions, since a walker tends to keep going.

Along each axis the state is s = (position, velocity). Over a step of Δ seconds:

    s' = [[1, Δ], [0, 1]] s + w,    cov(w) = q · [[Δ³/3, Δ²/2], [Δ²/2, Δ]],    q = AGILITY · speed²
    measured position = s'[0] + v,  var(v) = the variance given · max(1, ERROR_SECONDS / Δ)

Replay adds the smoother of Rauch, Tung and Striebel (1965).
"""

from typing import Any

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel
from roomprint.core.rows import greater

AGILITY = 0.04  # the spectral density of acceleration, over the squared walking speed
STALE = 30.0  # how much noisier a repeated scan's position is
GATE = 4.0  # standard deviations beyond which a position is a jump, and the filter starts afresh
ERROR_SECONDS = 4.0  # for which a position's error lasts, so that quicker scans add no evidence
PAUSE = 60.0  # seconds without a scan, after which it does too

# A state is: time, storey, x, y, the velocity in x and y, and the covariance, which both axes share.
TIME, STOREY, X, Y, VX, VY, PP, PV, VV = range(9)
AT_REST = np.array([-np.inf, -1, 0, 0, 0, 0, 0, 0, 0])


def kalman_filter(
    states: Floats,
    start: Ints,
    time: Floats,
    fresh: Bools,
    storey: Ints,
    x: Floats,
    y: Floats,
    variance: Floats,
    speed: float,
    live: bool,
) -> Floats:
    """The state at each step (steps x 9). Unless `live`, later positions smooth it too.

    Walk `w` has the steps `start[w]:start[w + 1]`. It goes on from the beginning of `states[w]`, and updates that.
    """
    after, before, joined = np.empty((len(time), 9)), np.empty((len(time), 9)), np.empty(len(time), bool)
    _filter(states, (start, time, fresh, storey, x, y, variance), float(speed), live, after, before, joined)
    return after


@kernel
def _filter(states: Floats, walks: Any, speed: float, live: bool, after: Floats, before: Floats, joined: Bools) -> None:
    (start, time, fresh, storey, x, y, variance), steps, noise, w = walks, len(after), AGILITY * speed**2, 0
    for t in range(steps):
        w += t == start[w + 1]
        state, ahead, now = states[w], before[t], after[t]
        seconds = time[t] - state[TIME]
        ahead[X], ahead[Y] = state[X] + seconds * state[VX], state[Y] + seconds * state[VY]
        ahead[VX], ahead[VY], ahead[VV] = state[VX], state[VY], state[VV] + noise * seconds
        ahead[PV] = state[PV] + seconds * (state[VV] + noise * seconds / 2)
        ahead[PP] = state[PP] + seconds * (2 * state[PV] + seconds * (state[VV] + noise * seconds / 3))
        repetition = greater(ERROR_SECONDS / (seconds + 0.1), 1.0) if fresh[t] else STALE
        dx, dy, total = x[t] - ahead[X], y[t] - ahead[Y], ahead[PP] + variance[t] * repetition
        joined[t] = storey[t] == state[STOREY] and seconds < PAUSE and dx * dx + dy * dy < GATE**2 * total
        now[TIME], now[STOREY] = time[t], storey[t]
        if live and not fresh[t] and storey[t] == state[STOREY]:
            for i in range(9):
                now[i] = state[i]
        elif joined[t]:
            position_gain, velocity_gain = ahead[PP] / total, ahead[PV] / total
            now[X], now[Y] = ahead[X] + position_gain * dx, ahead[Y] + position_gain * dy
            now[VX], now[VY] = ahead[VX] + velocity_gain * dx, ahead[VY] + velocity_gain * dy
            now[PP], now[PV] = ahead[PP] * (1 - position_gain), ahead[PV] * (1 - position_gain)
            now[VV] = ahead[VV] - velocity_gain * ahead[PV]
        else:
            now[X], now[Y], now[VX], now[VY], now[PP], now[PV], now[VV] = x[t], y[t], 0, 0, variance[t], 0, speed**2 / 2
        for i in range(9):
            state[i] = now[i]
        joined[t] &= t > start[w]

    for t in range(0 if live else steps - 1, 0, -1):
        if joined[t]:
            ahead, later, now, seconds = before[t], after[t], after[t - 1], time[t] - time[t - 1]
            determinant = ahead[PP] * ahead[VV] - ahead[PV] ** 2
            for position, velocity in ((X, VX), (Y, VY)):
                dp, dv = later[position] - ahead[position], later[velocity] - ahead[velocity]
                a, b = (ahead[VV] * dp - ahead[PV] * dv) / determinant, (ahead[PP] * dv - ahead[PV] * dp) / determinant
                now[position] += now[PP] * a + now[PV] * (seconds * a + b)
                now[velocity] += now[PV] * a + now[VV] * (seconds * a + b)
