"""What motion and presence sensors report."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from roomprint.arrays import Bools, Floats, Texts


@dataclass(frozen=True, eq=False)
class Detections:
    """A row for each change of a sensor's state, in order of time."""

    time: Floats  # seconds since 1970, UTC
    sensor: Texts
    on: Bools

    @classmethod
    def of(cls, time: ArrayLike = (), sensor: ArrayLike = (), on: ArrayLike = ()) -> Self:
        """From rows in any order."""
        seconds = np.asarray(time, float)
        order = np.argsort(seconds, kind="stable")
        return cls(seconds[order], np.asarray(sensor, object)[order], np.asarray(on, bool)[order])

    def __len__(self) -> int:
        return len(self.time)
