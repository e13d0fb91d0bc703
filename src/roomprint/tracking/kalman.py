"""A constant-velocity Kalman filter over tracked positions, since a walker tends to keep going.

Along each axis the state is s = (position, velocity). Over a step of Δ seconds:

    s' = [[1, Δ], [0, 1]] s + w,    cov(w) = q · [[Δ³/3, Δ²/2], [Δ²/2, Δ]],    q = AGILITY · speed²
    measured position = s'[0] + v,  var(v) = the variance given · max(1, ERROR_SECONDS / Δ)

Replay adds the smoother of Rauch, Tung and Striebel (1965).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel, subroutine
from roomprint.core.rows import greater, span
from roomprint.tracking.state import States

# Priors
AGILITY = 0.04  # the spectral density of acceleration, over the squared walking speed
STALE = 30.0  # how much noisier a repeated scan's position is
GATE = 4.0  # standard deviations beyond which a position is a jump, and the filter starts afresh
ERROR_SECONDS = 4.0  # for which a position's error lasts, so that quicker scans add no evidence
PAUSE = 60.0  # seconds without a scan, after which it starts afresh too

# These are fields of a track's state too.
ESTIMATE = np.dtype(
    [(name, float) for name in ("x", "y", "vx", "vy", "position_variance", "covariance", "velocity_variance")]
)

Estimates = NDArray[np.void]
Estimate = Any


class Measured(NamedTuple):
    """A position for each step."""

    time: Floats
    fresh: Bools
    storey: Ints
    x: Floats
    y: Floats
    variance: Floats  # along each axis


def kalman_filter(states: States, start: Ints, measured: Measured, speed: float, live: bool) -> Estimates:
    """An ESTIMATE for each step. Unless `live`, later positions smooth it too.

    Walk `w` has the steps `start[w]:start[w + 1]`. It goes on from `states[w]`, and updates that.
    """
    steps = len(measured.time)
    predicted, estimated, joined = np.empty(steps, ESTIMATE), np.empty(steps, ESTIMATE), np.empty(steps, bool)
    _filter(states, start, (*measured,), float(speed), live, predicted, estimated, joined)
    return estimated


@kernel
def _filter(
    states: States,
    start: Ints,
    measured_fields: Any,
    speed: float,
    live: bool,
    predicted: Estimates,
    estimated: Estimates,
    joined: Bools,
) -> None:
    measured = Measured(*measured_fields)
    for w in range(len(states)):
        state = states[w]
        for t in span(start, w):
            prior, now = predicted[t], estimated[t]
            seconds = measured.time[t] - state.position_time
            _predict(state, seconds, AGILITY * speed**2, prior)

            repetition = greater(ERROR_SECONDS / (seconds + 0.1), 1.0) if measured.fresh[t] else STALE
            total = prior.position_variance + measured.variance[t] * repetition
            dx, dy = measured.x[t] - prior.x, measured.y[t] - prior.y
            same_storey = measured.storey[t] == state.storey
            joined[t] = same_storey and seconds < PAUSE and dx * dx + dy * dy < GATE**2 * total
            if live and same_storey and not measured.fresh[t]:
                _copy(state, now)
                continue
            if joined[t]:
                _update(prior, dx, dy, total, now)
            else:
                _begin(measured.x[t], measured.y[t], measured.variance[t], speed, now)
            _copy(now, state)
            state.position_time, state.storey = measured.time[t], measured.storey[t]
        for t in range(start[w] if live else start[w + 1] - 1, start[w], -1):
            if joined[t]:
                _smooth(estimated[t - 1], measured.time[t] - measured.time[t - 1], predicted[t], estimated[t])


@subroutine
def _begin(x: float, y: float, variance: float, speed: float, now: Estimate) -> None:
    now.x, now.y = x, y
    now.vx = now.vy = now.covariance = 0.0
    now.position_variance = variance
    now.velocity_variance = speed**2 / 2


@subroutine
def _copy(source: Estimate, target: Estimate) -> None:
    target.x, target.y = source.x, source.y
    target.vx, target.vy = source.vx, source.vy
    target.position_variance = source.position_variance
    target.covariance = source.covariance
    target.velocity_variance = source.velocity_variance


@subroutine
def _predict(before: Estimate, seconds: float, noise: float, prior: Estimate) -> None:
    prior.x, prior.y = before.x + seconds * before.vx, before.y + seconds * before.vy
    prior.vx, prior.vy = before.vx, before.vy
    prior.velocity_variance = before.velocity_variance + noise * seconds
    prior.covariance = before.covariance + seconds * (before.velocity_variance + noise * seconds / 2)
    growth = 2 * before.covariance + seconds * (before.velocity_variance + noise * seconds / 3)
    prior.position_variance = before.position_variance + seconds * growth


@subroutine
def _update(prior: Estimate, dx: float, dy: float, total: float, now: Estimate) -> None:
    position_gain, velocity_gain = prior.position_variance / total, prior.covariance / total
    now.x, now.y = prior.x + position_gain * dx, prior.y + position_gain * dy
    now.vx, now.vy = prior.vx + velocity_gain * dx, prior.vy + velocity_gain * dy
    now.position_variance = prior.position_variance * (1 - position_gain)
    now.covariance = prior.covariance * (1 - position_gain)
    now.velocity_variance = prior.velocity_variance - velocity_gain * prior.covariance


@subroutine
def _smooth(now: Estimate, seconds: float, prior: Estimate, later: Estimate) -> None:
    """Correct an estimate by how the smoothed one after it differs from what was predicted."""
    east = _correction(now, seconds, prior, later.x - prior.x, later.vx - prior.vx)
    north = _correction(now, seconds, prior, later.y - prior.y, later.vy - prior.vy)
    now.x, now.vx = now.x + east[0], now.vx + east[1]
    now.y, now.vy = now.y + north[0], now.vy + north[1]


@subroutine
def _correction(now: Estimate, seconds: float, prior: Estimate, position: float, velocity: float) -> Any:
    """P Fᵀ P'⁻¹ (position, velocity), along one axis."""
    determinant = prior.position_variance * prior.velocity_variance - prior.covariance**2
    a = (prior.velocity_variance * position - prior.covariance * velocity) / determinant
    b = (prior.position_variance * velocity - prior.covariance * position) / determinant + seconds * a
    return now.position_variance * a + now.covariance * b, now.covariance * a + now.velocity_variance * b
