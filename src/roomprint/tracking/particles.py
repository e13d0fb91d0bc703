"""A cloud of particles, each a guess at where a walker is and at how their phone errs.

With a step of length l and heading h,

    position' = position + l · exp(stride) · exp(i (h + north + bias + mount)) + SLIP · √l · standard noise

`bias` and `stride` are Ornstein-Uhlenbeck processes over the distance walked. The other two angles last, and
are 0 for most particles. `north` is anything if the plan's north is unknown, or if the phone's is wrong. `mount` is a
number of quarter turns if the phone is held sideways or backwards, as in a breast pocket.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from roomprint.arrays import Floats, Ints
from roomprint.core.raster import Points

BIAS, BIAS_METRES = 0.2, 25.0  # radians, and the distance over which it changes
STRIDE_DRIFT = 0.014  # of the logarithm of the step's length; its deviation² over this² is how many metres it lasts
SLIP = 0.3  # metres, after one metre
NORTH_SLIP = 0.02  # radians after one metre, by which an unknown north is refined

KEPT = 320  # particles that are stored
STORED = np.dtype(
    [
        ("centre", np.complex128),
        ("position", np.float16, (KEPT, 2)),  # from the centre
        ("north", np.int8, KEPT),
        ("mount", np.int8, KEPT),
        ("bias", np.int8, KEPT),
        ("stride", np.int8, KEPT),
        ("iron", np.int8, (KEPT, 3)),
    ]
)
# All that a walk's reckoning remembers; see `inference.reckoning`.
RECKONED = np.dtype(
    [
        ("cloud", STORED),
        ("paced", np.float64),  # the time of the latest pace
        ("stepped", np.float64),  # of the latest step
        ("seen", np.float64),  # of the latest scan that was weighed
        ("signature", np.uint64),  # of that scan
        ("walked", np.float64),  # metres since then
        ("blind", np.float64),  # seconds of walking that could not be followed, less those since that could
        ("astray", np.float64),  # the recent share of scans that put the phone elsewhere
        ("trusted", np.bool_),
        ("doubted", np.float64),  # the variance of the particles' iron
        ("velocity", np.complex128),
    ]
)
_UNITS = {"north": np.pi / 127, "mount": 1, "bias": 0.01, "stride": 0.005, "iron": 0.25}
_QUARTERS = np.array([1, 1j, -1, -1j])


def scatter(rng: np.random.Generator, count: int) -> Points:
    """Standard normal along each axis."""
    return rng.standard_normal(2 * count).view(complex)


def drawn(weights: Floats, count: int) -> Ints:
    """Systematic resampling: the rows, each about as often as its weight asks. The weights add up to 1."""
    return np.searchsorted(np.cumsum(weights[:-1]), (np.arange(count) + 0.5) / count)


@dataclass(eq=False)
class Cloud:
    position: Points
    north: Floats
    mount: Ints
    bias: Floats
    stride: Floats
    iron: Floats  # particles x 3; see `evidence.magnetic`
    log_weight: Floats

    @classmethod
    def at(cls, position: Points, aligned: float, straight: float, strides: float, rng: np.random.Generator) -> Self:
        """`aligned` and `straight` are the chances that `north` and `mount` are 0. `strides` is as in `Gait`."""
        count = len(position)
        north = rng.uniform(-np.pi, np.pi, count) * (rng.random(count) > aligned)
        mount = rng.integers(1, 4, count) * (rng.random(count) > straight)
        bias, stride = rng.normal(0, BIAS, count), rng.normal(0, strides, count)
        return cls(position, north, mount, bias, stride, np.zeros((count, 3)), np.zeros(count))

    def __len__(self) -> int:
        return len(self.position)

    @property
    def weights(self) -> Floats:
        weights = np.exp(self.log_weight - self.log_weight.max())
        return np.asarray(weights / weights.sum())

    def take(self, rows: Ints) -> Self:
        """With equal weights."""
        columns = (getattr(self, column.name).take(rows, axis=0) for column in fields(self))
        return replace(type(self)(*columns), log_weight=np.zeros(len(rows)))

    def put(self, rows: Ints, others: "Cloud") -> None:
        for column in fields(self):
            getattr(self, column.name)[rows] = getattr(others, column.name)

    def step(
        self, length: float, heading: Floats | float, strides: float, rng: np.random.Generator
    ) -> tuple[Points, Points]:
        """Move each particle. Return the way that its phone faces, and the way that it went."""
        noise = rng.standard_normal((3, len(self)))
        self.bias = _wandered(self.bias, BIAS, length / BIAS_METRES, noise[0])
        self.stride = _wandered(self.stride, strides, length * (STRIDE_DRIFT / strides) ** 2, noise[1])
        self.north += NORTH_SLIP * np.sqrt(length) * noise[2] * (self.north != 0)
        facing: Points = np.exp(1j * (heading + self.north + self.bias))
        course: Points = facing * _QUARTERS.take(self.mount)
        self.position = self.position + length * np.exp(self.stride) * course
        self.spread(SLIP * np.sqrt(length), rng)
        return facing, course

    def spread(self, metres: float, rng: np.random.Generator) -> None:
        self.position = self.position + metres * scatter(rng, len(self))

    def stored(self) -> NDArray[np.void]:
        kept, record = self.take(drawn(self.weights, KEPT)), np.zeros((), STORED)
        kept.north = np.angle(np.exp(1j * kept.north))
        record["centre"] = centre = kept.position.mean()
        record["position"] = (kept.position - centre).view(float).reshape(-1, 2).clip(-6e4, 6e4)
        for name, unit in _UNITS.items():
            record[name] = np.round(getattr(kept, name) / unit).clip(-127, 127)
        return record

    @classmethod
    def restored(cls, record: NDArray[np.void], count: int) -> Self:
        position = record["centre"] + record["position"].astype(float).view(complex).ravel()
        columns = {name: record[name] * unit for name, unit in _UNITS.items()}
        return cls(position, **columns, log_weight=np.zeros(KEPT)).take(np.arange(count) * KEPT // count)


def _wandered(values: Floats, deviation: float, lifetimes: float, noise: Floats) -> Floats:
    kept = np.exp(-lifetimes)
    return np.asarray(kept * values + deviation * np.sqrt(1 - kept**2) * noise)
