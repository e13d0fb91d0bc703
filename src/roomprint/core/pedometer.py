"""From a phone's raw samples to paces: a row for each step, and for each second or so without one.

The size of the acceleration is smoothed twice over SMOOTHING seconds, and its slow mean is taken off. That leaves the
bounce of walking, however the phone is turned. A step ends where the bounce falls through zero after a peak. A leg is
an inverted pendulum, whose reach grows with the root of its rise, so

    length = STRIDE · √(peak - trough)

A phone that is held before its user has its x axis level and to their right. They face along the cross product of up
and that axis. Without a rotation, up is the mean acceleration, and north is where the field points.
Each sample is used once, as it comes, so the paces do not depend on how the samples are cut into pieces.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from roomprint.arrays import Floats
from roomprint.core.inertial import Inertial
from roomprint.core.jit import kernel, subroutine

GRAVITY = 9.81  # m/s²
SMOOTHING, SETTLING = 0.06, 1.5  # seconds: the time constants of the bounce, and of the mean that is taken off it
LEAST_PEAK, HARDEST = 0.25, 80.0  # m/s²: of a step's bounce, and past which a sample is a knock or a fault
QUICKEST, SLOWEST = 0.28, 1.2  # seconds that a step takes
GAP = 0.5  # seconds without a sample, in which a step may be missed
LARGEST = 5000.0  # in any sensor's unit: a sample that is more, or NaN, is left out
STRIDE = 0.33  # metres; each site fits a factor for it
ROLL, UPSIDE_DOWN = 0.6, -0.4  # the upward share of the x axis, and of the y or z axis, past which it is not held
FLAPPING = 0.2  # radians by which its tilt strays within a step. A thigh or a swinging arm tilts it more.

PACE = np.dtype(
    [
        ("time", np.float64),  # of its last sample
        ("seconds", np.float32),  # that its samples span
        ("length", np.float32),  # metres: 0 without a step, and NaN without an accelerometer
        ("heading", np.float32),  # radians anticlockwise from east; NaN unless the phone is held before its user
        ("field", np.float32, 3),  # µT ahead, to the left and upwards
        ("pressure", np.float32),  # hPa
    ]
)
Paces = NDArray[np.void]  # of PACE, in order of time
NO_PACES: Paces = np.empty(0, PACE)
NO_SAMPLES = Inertial(
    np.empty(0),
    np.empty(0, object),
    np.empty(0, object),
    np.empty((0, 3)),
    np.empty((0, 4)),
    np.empty((0, 3)),
    np.empty(0),
)

_STATE = np.dtype(
    [
        ("time", np.float64),  # of the latest sample
        ("felt", np.float64),  # of the latest that had an acceleration
        ("smoothed", np.float64, 2),
        ("mean", np.float64),
        # Of the pace in hand:
        ("began", np.float64),
        ("peak", np.float64),
        ("trough", np.float64),
        ("sums", np.float64, (5, 4)),  # for each of the rows below, three sums and their count
    ]
)
_ACCELERATION, _UP, _FIELD, _FACING, _PRESSURE = range(5)  # the first three are along the phone's axes


@dataclass(frozen=True)
class Pedometer:
    """What is remembered of one phone between pieces of its samples. `state` has 224 bytes, and can be stored."""

    state: bytes = b""

    def count(self, samples: Inertial) -> tuple[Self, Paces]:
        """The pedometer after these samples, and the paces that they complete. Late samples are left out."""
        if len(self.state) == _STATE.itemsize:
            state = np.frombuffer(self.state, _STATE).copy()
        else:
            state = np.zeros(1, _STATE)
            state["time"] = state["felt"] = -np.inf
        columns = samples.time, samples.acceleration, samples.rotation, samples.field, samples.pressure
        paces = np.empty(len(samples), PACE)
        count = _count(state, tuple(np.array(column, float, order="C") for column in columns), paces)
        return type(self)(state.tobytes()), paces[:count].copy()


@kernel
def _count(states: Any, samples: Any, paces: Any) -> int:
    time, acceleration, rotation, field, pressure = samples
    state, count = states[0], 0
    for i in range(len(time)):
        if not state.time <= time[i] < np.inf:
            continue
        if time[i] - state.time > GAP:
            _begin(state, time[i])
        state.time = time[i]
        _add(state.sums[_ACCELERATION], acceleration[i, 0], acceleration[i, 1], acceleration[i, 2])
        _add(state.sums[_FIELD], field[i, 0], field[i, 1], field[i, 2])
        _add(state.sums[_PRESSURE], pressure[i], 0.0, 0.0)
        _add_rotation(state, rotation[i, 0], rotation[i, 1], rotation[i, 2], rotation[i, 3])
        stepped = _ends_step(state, acceleration[i])
        if stepped or time[i] - state.began > SLOWEST:
            _finish(state, stepped, paces[count])
            _begin(state, time[i])
            count += 1
    return count


@subroutine
def _begin(state: Any, time: float) -> None:
    state.began, state.peak, state.trough = time, 0.0, 0.0
    for row in range(5):
        for column in range(4):
            state.sums[row, column] = 0.0


@subroutine
def _add(sums: Floats, x: float, y: float, z: float) -> None:
    if np.abs(x) + np.abs(y) + np.abs(z) < LARGEST:
        sums[0] += x
        sums[1] += y
        sums[2] += z
        sums[3] += 1


@subroutine
def _mean(sums: Floats) -> tuple[float, float, float]:
    """NaN without samples."""
    return sums[0] / sums[3], sums[1] / sums[3], sums[2] / sums[3]


@subroutine
def _add_rotation(state: Any, x: float, y: float, z: float, w: float) -> None:
    two = 2 / (x * x + y * y + z * z + w * w)
    _add(state.sums[_UP], two * (x * z - y * w), two * (y * z + x * w), 1 - two * (x * x + y * y))
    right_east, right_north = 1 - two * (y * y + z * z), two * (x * y + z * w)
    _add(state.sums[_FACING], -right_north, right_east, 0.0)


@subroutine
def _ends_step(state: Any, acceleration: Floats) -> bool:
    size = np.sqrt(acceleration[0] ** 2 + acceleration[1] ** 2 + acceleration[2] ** 2)
    if not size < HARDEST:
        return False
    seconds, state.felt = state.time - state.felt, state.time
    if seconds > GAP:
        state.smoothed[0] = state.smoothed[1] = state.mean = GRAVITY
        return False
    share = 1 - np.exp(-seconds / SMOOTHING)
    state.smoothed[0] += share * (size - state.smoothed[0])
    state.smoothed[1] += share * (state.smoothed[0] - state.smoothed[1])
    state.mean += (1 - np.exp(-seconds / SETTLING)) * (size - state.mean)
    bounce = state.smoothed[1] - state.mean
    state.peak, state.trough = np.maximum(state.peak, bounce), np.minimum(state.trough, bounce)
    return bool(bounce < 0 and state.peak > LEAST_PEAK and state.time - state.began > QUICKEST)


@subroutine
def _finish(state: Any, stepped: bool, pace: Any) -> None:
    pace.time, pace.seconds = state.time, state.time - state.began
    pace.pressure = _mean(state.sums[_PRESSURE])[0]
    pace.length = STRIDE * np.sqrt(state.peak - state.trough) if stepped else 0.0
    if state.time - state.felt > GAP:
        pace.length = np.nan

    rotated = state.sums[_UP, 3] > 0
    x, y, z = _mean(state.sums[_UP if rotated else _ACCELERATION])
    size = np.sqrt(x * x + y * y + z * z)
    x, y, z = x / size, y / size, z / size
    field_x, field_y, field_z = _mean(state.sums[_FIELD])
    level = np.sqrt(1 - x * x)
    upwards = x * field_x + y * field_y + z * field_z
    ahead, left = (z * field_y - y * field_z) / level, (x * upwards - field_x) / level
    pace.field[0], pace.field[1], pace.field[2] = ahead, left, upwards

    steady = size**2 > 1 - FLAPPING**2  # a mean of unit vectors is the shorter, the more they differ
    east, north, _ = _mean(state.sums[_FACING])
    pace.heading = np.arctan2(north, east) if rotated else np.arctan2(ahead, left)
    if not (steady and np.abs(x) < ROLL and y > UPSIDE_DOWN and z > UPSIDE_DOWN):
        pace.heading = np.nan
