"""What a phone's own sensors measure, along Android's axes."""

from dataclasses import dataclass, fields
from typing import Self

from roomprint.arrays import Bools, Floats, Ints, Texts


@dataclass(frozen=True, eq=False)
class Inertial:
    """A row for each sample, in order of time. Absent text is "", and what a sample did not measure is NaN."""

    time: Floats  # seconds since 1970, UTC
    device: Texts
    session: Texts
    acceleration: Floats  # samples x 3, in m/s², with gravity
    rotation: Floats  # samples x 4: the quaternion (x, y, z, w) that turns the phone's axes into east, north and up
    field: Floats  # samples x 3: the magnetic field, in µT
    pressure: Floats  # hPa

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))
