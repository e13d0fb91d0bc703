"""What a track remembers between steps."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.tracking import kalman, stillness

# A state's numbers begin with those of the Kalman filter. Then come:
(
    TIME,  # of the latest scan
    HEARD_TIME,  # ... that heard anything
    FRESH_TIME,  # ... and was no repeat
    SIGNATURE,  # of that fresh scan
    FIT,  # its goodness of fit
    ELSEWHERE,  # the belief after it in any place outside the support
    MEMORY,  # and on: see `hmm`
) = range(len(kalman.AT_REST), len(kalman.AT_REST) + 7)
BELIEF = MEMORY + 2 + len(stillness.UNSEEN)  # and on: in each place of the support

_AFRESH = np.concatenate((kalman.AT_REST, (-np.inf, -np.inf, -np.inf, -1, -np.inf, 0, 0, 0), stillness.UNSEEN))
_VERSION = b"\3"  # of a stored state, as its one odd byte


class TrackState:
    """All that a track remembers: a kilobyte or two, valid for the model that made it. It never changes."""

    __slots__ = ("numbers", "support")

    def __init__(self, numbers: Floats = _AFRESH, support: Ints | None = None) -> None:
        self.numbers, self.support = numbers, np.empty(0, np.int32) if support is None else support

    @property
    def time(self) -> float:
        """Of the latest scan."""
        return float(self.numbers[TIME])

    def to_bytes(self) -> bytes:
        return self.numbers.tobytes() + self.support.tobytes() + _VERSION

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The state of another version starts afresh."""
        width, odd = divmod(len(data) - 8 * BELIEF, 12)
        if width < 0 or odd != 1 or not data.endswith(_VERSION):
            return cls()
        return cls(
            np.frombuffer(data, float, BELIEF + width), np.frombuffer(data, np.int32, width, 8 * (BELIEF + width))
        )


class States(NamedTuple):
    """A row for each of several walks, which kernels bring up to date."""

    numbers: Floats
    support: Ints  # padded with -1

    @classmethod
    def of(cls, states: Sequence[TrackState], width: int) -> Self:
        width = max(width, *[len(state.support) for state in states])
        numbers, support = np.zeros((len(states), BELIEF + width)), np.empty((len(states), width), np.int32)
        support.fill(-1)
        for row, state in enumerate(states):
            numbers[row, : len(state.numbers)], support[row, : len(state.support)] = state.numbers, state.support
        return cls(numbers, support)

    def each(self) -> list[TrackState]:
        return [TrackState(self.numbers[row], self.support[row]) for row in range(len(self.numbers))]
