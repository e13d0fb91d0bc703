"""What a track remembers between steps."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from roomprint.tracking.particles import RECKONED

LONG_GAP = 600.0  # seconds after which a track starts afresh
KEPT = 32  # places that a belief holds
KNOWN_DB = 6.5  # the deviation of a level, which a move would exceed
AGES, FOLLOWED = 6, 16  # see `stillness`
FLOORS = 16  # that the barometer tells apart; see `barometer`

STATE = np.dtype(
    [
        ("model", np.uint64),  # a digest of the model that it belongs to
        ("steps", np.int64),
        ("time", np.float64),  # of the latest scan
        ("heard_time", np.float64),  # of the latest that heard anything
        ("fresh_time", np.float64),  # of the latest that was also no repeat
        ("signature", np.uint64),  # of that scan
        ("fit", np.float64),  # its goodness of fit
        # The belief; see `hmm`.
        ("place", np.int32, KEPT),  # padded with -1
        ("belief", np.float64, KEPT + 1),
        ("nowhere", np.float64),  # the log odds of being in none of the rooms; see `nowhere`
        # The answer; see `answer`.
        ("room", np.int64),  # or -1
        ("favoured", np.int64),  # the room before that
        ("agreement", np.float64),  # the mean log odds that single scans give that room
        # The device's gain in dB; see `gain`.
        ("gain", np.float64),
        ("next_gain", np.float64),
        ("gain_evidence", np.float64),
        # How many of its packets are missed; see `hearing`.
        ("loudest", np.int64),
        ("missing", np.float64),
        ("missing_evidence", np.float64),
        # How long it has lain still; see `stillness`.
        ("age", np.float32, AGES),
        ("emitter", np.int32, FOLLOWED),  # padded with -1
        ("last_level", np.float32, FOLLOWED),
        ("loudness", np.float32, FOLLOWED),
        ("mean", np.float32, (AGES, FOLLOWED)),
        ("variance", np.float32, (AGES, FOLLOWED)),
        ("noise", np.float64),
        ("noise_evidence", np.float64),
        ("scans", np.int64),  # fresh ones, since the track began afresh
        ("moved_time", np.float64),
        # Its floor; see `barometer`.
        ("height_time", np.float64),
        ("level", np.float64),
        ("floor_belief", np.float32, FLOORS),
        # Its position and velocity, and their covariance along either axis; see `kalman`.
        ("position_time", np.float64),
        ("storey", np.int64),
        ("x", np.float64),
        ("y", np.float64),
        ("vx", np.float64),
        ("vy", np.float64),
        ("position_variance", np.float64),
        ("covariance", np.float64),
        ("velocity_variance", np.float64),
    ]
)

States = NDArray[np.void]  # a STATE for each of several walks, which kernels bring up to date
State = Any  # one of them, as a kernel sees it


def _afresh() -> bytes:
    state = np.zeros(1, STATE)
    for name in ("time", "heard_time", "fresh_time", "fit", "moved_time", "position_time", "height_time"):
        state[name] = -np.inf
    for name in ("place", "room", "favoured", "loudest", "emitter", "storey"):
        state[name] = -1
    state["signature"] = 1  # which no scan is likely to have; one without readings has 0
    return state.tobytes()


_AFRESH = _afresh()


class TrackState:
    """All that a track remembers, in under two kilobytes. It never changes.

    While a phone's steps are followed, its `cloud` of particles adds three and a half.

    It belongs to the model that made it. With any other, the track starts afresh.
    """

    __slots__ = ("_data", "cloud")

    def __init__(self, data: bytes = _AFRESH, cloud: bytes = b"") -> None:
        self._data, self.cloud = data, cloud

    def with_cloud(self, cloud: bytes) -> Self:
        return type(self)(self._data, cloud)

    @property
    def time(self) -> float:
        """Of the latest scan."""
        return float(self._field("time"))

    @property
    def moved(self) -> float | None:
        """When the signals last showed the device being carried, if they ever did."""
        time = float(self._field("moved_time"))
        return time if np.isfinite(time) else None

    def resting_levels(self) -> dict[int, float]:
        """The last reading of each emitter whose level is still known, since the device has not moved."""
        emitter, level = self._field("emitter"), self._field("last_level")
        known = (self._field("age") @ self._field("variance") < KNOWN_DB**2) & (emitter >= 0)
        return dict(zip(emitter[known].tolist(), level[known].tolist(), strict=True))

    def belongs_to(self, model: int) -> bool:
        return bool(self._field("model") == model)

    def to_bytes(self) -> bytes:
        return self._data + self.cloud

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The state of another version starts afresh."""
        own, cloud = bytes(data[: STATE.itemsize]), bytes(data[STATE.itemsize :])
        return cls(own, cloud) if len(data) in (STATE.itemsize, STATE.itemsize + RECKONED.itemsize) else cls()

    def _field(self, name: str) -> Any:
        return np.frombuffer(self._data, STATE)[name][0]


def stacked(states: Sequence[TrackState]) -> States:
    return np.frombuffer(bytearray().join([state._data for state in states]), STATE)


def unstacked(states: States) -> list[TrackState]:
    data, size = states.tobytes(), STATE.itemsize
    return [TrackState(data[first : first + size]) for first in range(0, len(data), size)]
