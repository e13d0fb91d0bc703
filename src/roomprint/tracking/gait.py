"""What a survey's walks teach about steps: their length, where north is, and which ways people go.

A pace of length l and heading h moves its walker by  scale · l · exp(i (±h + north + deviation(x))).  The sign is
negative on a plan whose y axis points down. Scale and north are fitted over all legs between two positioned scans.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.pedometer import SLOWEST, Paces
from roomprint.core.raster import Points, Raster, Smoother

# Priors
NORTH_UP, TRUE_NORTH = 0.3, 0.97  # the chances that a plan has north at its top, and that a phone knows north
GUESSED, MEASURED = 0.2, 0.1  # the deviation of the logarithm of a walker's stride, without a walked survey and with
USUAL_METRES = 10.0  # of survey, that the pedometer's own stride is worth
LEAST_METRES, LEAST_COHERENCE = 15.0, 0.6  # of the steps with the survey, to tell north by
LONGEST_LEG = 30.0  # seconds between two scans
HEADING_SECONDS = 8.0  # either way, over which a survey walk's error of heading is averaged
FOLLOWING = 0.6  # log-likelihood for each metre that runs along the surveyed paths


class Surveyed(NamedTuple):
    """The positioned scans of one walk in order of time, and its paces."""

    time: Floats
    storey: Ints
    points: Points
    paces: Paces


class Footprints(NamedTuple):
    """A row for each step of the survey."""

    walk: Ints
    time: Floats
    storey: Ints
    points: Points
    facing: Points  # of size 1, along the site's axes
    deviation: Floats  # radians that the phone's heading lacked
    length: Floats
    field: Floats  # steps x 3, as in a pace


class Gait(NamedTuple):
    scale: float = 1.0
    north: float = 0.0  # radians
    mirrored: bool = False
    aligned: float = NORTH_UP  # the chance that a walk's headings are right, and not turned by some unknown angle
    strides: float = GUESSED  # the deviation of the logarithm of a walker's stride

    @classmethod
    def anchored(cls, bearing: float) -> Self:
        """For a site whose y axis points `bearing` degrees east of north."""
        return cls(north=float(np.radians(bearing)), aligned=TRUE_NORTH)

    @classmethod
    def fit(cls, walks: Sequence[Surveyed]) -> Self | None:
        """None if the steps are too few, or do not agree with the positions."""
        gaits = []
        for mirrored in (False, True):
            legs = [_legs(walk, cls(mirrored=mirrored).applied(walk.paces)) for walk in walks]
            true, counted = (np.concatenate(column) for column in zip(*legs, strict=True))
            agreement, metres = np.vdot(counted, true), np.abs(counted).sum()
            if metres < LEAST_METRES or abs(agreement) <= LEAST_COHERENCE * (np.abs(counted) @ np.abs(true)):
                continue
            scale = (np.abs(true[counted != 0]).sum() + USUAL_METRES) / (metres + USUAL_METRES)
            # A straight corridor looks the same in a mirror, so a mirror must do clearly better.
            merit = abs(agreement) * (0.9 if mirrored else 1.0)
            gaits.append((merit, cls(float(scale), float(np.angle(agreement)), mirrored, TRUE_NORTH, MEASURED)))
        return max(gaits)[1] if gaits else None

    def applied(self, paces: Paces) -> Paces:
        """The paces along the site's axes, and in its stride."""
        paces, sign = paces.copy(), -1 if self.mirrored else 1
        paces["length"] *= self.scale
        paces["heading"] = sign * paces["heading"] + self.north
        paces["field"][:, 1] *= sign
        return paces

    def footprints(self, walks: Sequence[Surveyed]) -> Footprints:
        parts = [_footprints(number, walk, self.applied(walk.paces)) for number, walk in enumerate(walks)]
        return Footprints._make(map(np.concatenate, zip(*parts, strict=True)))


def _moves(paces: Paces) -> Points:
    return np.asarray(np.nan_to_num(paces["length"] * np.exp(1j * paces["heading"].astype(float))))


def _reckoned(paces: Paces, time: Floats) -> Points:
    """Where the steps alone lead by each time."""
    return np.asarray(np.interp(time, paces["time"], np.cumsum(_moves(paces))))


def _whole(walk: Surveyed, paces: Paces) -> Ints:
    """The legs that stay on one storey, and throughout which the phone was held and counted steps."""
    counted = np.cumsum(paces["seconds"] * np.isfinite(paces["length"] + paces["heading"]), dtype=float)
    seconds = np.diff(walk.time)
    missing = seconds - np.diff(np.interp(walk.time, paces["time"], counted))
    return np.flatnonzero((np.diff(walk.storey) == 0) & (seconds < LONGEST_LEG) & (missing < SLOWEST))


def _legs(walk: Surveyed, paces: Paces) -> tuple[Points, Points]:
    """How far each whole leg goes by the survey, and by the steps."""
    whole = _whole(walk, paces)
    return np.diff(walk.points)[whole], np.diff(_reckoned(paces, walk.time))[whole]


def _footprints(number: int, walk: Surveyed, paces: Paces) -> Footprints:
    """Steps keep their shape between two scans, and their error is spread evenly over the time."""
    whole, (true, counted) = _whole(walk, paces), _legs(walk, paces)
    leg = np.searchsorted(walk.time, paces["time"]) - 1
    kept = np.isin(leg, whole) & (paces["length"] > 0) & np.isfinite(paces["heading"])
    steps = paces[kept]
    error = np.interp(steps["time"], walk.time, walk.points - _reckoned(paces, walk.time))
    points = _reckoned(paces, steps["time"]) + error

    turn = np.zeros(len(walk.time), complex)
    turn[whole + 1] = true * counted.conj()
    before, after = (np.interp(steps["time"] + side * HEADING_SECONDS, walk.time, np.cumsum(turn)) for side in (-1, 1))
    deviation = np.angle(after - before)
    facing = np.exp(1j * (steps["heading"] + deviation))
    numbers, storey = np.full(len(steps), number), walk.storey[leg[kept]]
    return Footprints(numbers, steps["time"], storey, points, facing, deviation, steps["length"], steps["field"])


@dataclass(frozen=True, eq=False)
class Paths:
    """Where the survey went. People walk along corridors, either way, and steel turns every compass alike.

    The axis at x is the mean of facing² over the steps nearby, which is small where they are few or cross. A step adds

        FOLLOWING · length · Re(axis(x) · conj(facing²))

    to the log-likelihood: the von Mises density of the doubled angle.
    """

    axis: Raster
    deviation: Raster  # radians

    @classmethod
    def of(cls, steps: Footprints) -> Self:
        narrow, wide = (Smoother(steps.storey, steps.points, width) for width in (1.0, 2.0))
        axis = narrow.mean(steps.facing**2, steps.length, prior=0.6)
        return cls(narrow.raster(axis), wide.raster(wide.mean(steps.deviation, steps.length, prior=1.8)))

    def log_likelihood(self, storey: int, points: Points, facing: Points, length: float) -> Floats:
        return np.asarray(FOLLOWING * length * (self.axis.at(storey, points) * facing.conj() ** 2).real)
