"""The radio map: signals made positive, and their moments at each surveyed point and heading."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from roomprint.arrays import Floats, Ints, factorize, first_rows
from roomprint.core.errors import RoomprintError
from roomprint.core.scans import Readings, Scans
from roomprint.methods import kmeans
from roomprint.methods.index import EVERY_HEADING, kinds_on
from roomprint.methods.totals import totals

Transform = Literal["positive", "powed"]

_SCANS_A_POINT, _MOST_POINTS_A_ROOM = 5, 32


@dataclass(frozen=True)
class Signal:
    """Turns dBm into values above zero, so that zero can stand for "not heard"."""

    transform: Transform
    low: float  # one below the survey's weakest reading, and -100 at most

    @classmethod
    def of(cls, survey: Scans, transform: Transform) -> Self:
        return cls(transform, min(float(survey.readings.value.min()) - 1, -100.0))

    def values(self, dbm: Floats) -> Floats:
        above: Floats = np.maximum(dbm - np.float32(self.low), np.float32(0.01))
        return above if self.transform == "positive" else np.asarray((above / -self.low) ** math.e)

    def variance(self, survey: Scans, floor: float) -> float:
        """What a deviation of `floor` dB amounts to in the survey's signals."""
        dbm = survey.readings.value[:: len(survey.readings.value) // 100_000 + 1]
        return floor_variance(floor) * float(np.mean((self.values(dbm + 1) - self.values(dbm)) ** 2))

    def __call__(self, readings: Readings) -> Readings:
        return readings._replace(value=self.values(readings.value))


def floor_variance(floor: float) -> float:
    if not 0.1 <= floor <= 100:
        raise RoomprintError(f"The option floor is a deviation in dB, so it cannot be {floor}. Use 0.1 to 100.")
    return floor**2


class Moments(NamedTuple):
    """Of each group of rows, in which an unheard emitter counts as zero unless its kind was switched off."""

    mean: Readings
    variance: Floats  # for each reading of `mean`
    rows: Floats  # how many stand behind each reading of `mean`

    @classmethod
    def of(cls, rows: Readings, kinds: Ints, group: Ints, size: int) -> Self:
        sums, slot = totals(rows, len(kinds), group, size)
        listening = np.array([np.bincount(group, on, size) for on in kinds_on(rows, kinds).T], float)
        count = listening[kinds[sums.emitter], sums.scan]
        mean = sums.value / count
        variance = np.maximum(np.bincount(slot, rows.value.astype(float) ** 2) / count - mean**2, 0)
        return cls(sums._replace(value=mean.astype(np.float32)), variance, count)


@dataclass(frozen=True)
class Compass:
    """Four quarters, centred on the directions in which the survey faced."""

    first: float  # degrees; NaN if headings are not used

    @classmethod
    def of(cls, survey: Scans, used: bool) -> Self:
        given = np.radians(survey.heading[np.isfinite(survey.heading) & used])
        return cls(float(np.angle(np.exp(4j * given).sum(), deg=True)) / 4 if len(given) else math.nan)

    def facing(self, headings: Floats) -> Ints:
        """The bit of each heading's quarter; all four where there is no heading."""
        turned = (headings - self.first + 45) / 90
        given = np.isfinite(turned)
        quarter = np.floor(np.where(given, turned, 0) % 4).astype(np.int64) % 4
        return np.where(given, 1 << quarter, EVERY_HEADING)


def spots(survey: Scans) -> Ints:
    """Number the distinct labels."""
    return factorize(survey.building, survey.floor, survey.room, survey.x, survey.y)


def points(survey: Scans, rows: Readings) -> Ints:
    """The point of each scan: its position, or else a cluster of like scans of its room."""
    spot = spots(survey)
    parts = np.minimum(np.bincount(spot) // _SCANS_A_POINT, _MOST_POINTS_A_ROOM)
    return factorize(kmeans.split(rows, spot, np.where(survey.positioned[first_rows(spot)], 1, parts), unheard=0.0))


def headings_served(point: Ints, facing: Ints) -> Ints:
    """For each scan, its own quarter and those in which its point was not surveyed, so that no point is ruled out."""
    surveyed = np.zeros(point.max() + 1, facing.dtype)
    np.bitwise_or.at(surveyed, point, facing)
    return facing | (EVERY_HEADING & ~surveyed[point])


class Entries(NamedTuple):
    """The survey by point and heading."""

    of_scan: Ints
    serves: Ints  # for each entry

    @classmethod
    def of(cls, survey: Scans, rows: Readings, compass: Compass) -> Self:
        point, facing = points(survey, rows), compass.facing(survey.heading)
        entry = factorize(point, facing)
        return cls(entry, headings_served(point, facing)[first_rows(entry)])


def block(rows: Readings, unheard: float) -> tuple[Ints, Floats]:
    """The emitters that some of the rows heard, and the rows as a matrix over those."""
    emitters, column = np.unique(rows.emitter, return_inverse=True)
    return emitters, rows._replace(emitter=column).dense(len(emitters), unheard)
