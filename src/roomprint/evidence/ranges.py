"""Ranges from Wi-Fi RTT or UWB as evidence. At the point x, an anchor at a measures

    range = offset + scale · √(|x - a|² + rise²) + detour(x) + shift + error

`detour` is what walls add there, as mapped by the survey. `shift` belongs to the device and is common to all anchors:
it is either 0 or the best one, whichever the ranges favour. The error is Student-t, grows with the distance, and is
wider on the long side, since an echo can only be late. Likelihoods are against a range that is anything up to ANYWHERE.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.raster import Points, Raster
from roomprint.places import Places, Queries

FREEDOM, LATE = 4.0, 1.4  # and how much wider the long side is
GROWTH = 3.0  # metres over which the error's variance doubles
ANYWHERE, WILD = 30.0, 0.02  # metres, and the share of ranges that are anything up to that
SHIFT = 2.0  # metres: the deviation of a device's shift, if it has one
EXACT = 0.15  # metres: the error of good anchors
SHORTLIST, PROPOSED = 256, 16  # places that the shortest range picks, and that all ranges then do


class Measured(NamedTuple):
    """The ranges of one query."""

    anchor: Ints
    metres: Floats

    @classmethod
    def of(cls, queries: Queries, row: int) -> "Measured":
        assert queries.ranges
        start, anchor, metres = queries.ranges
        return cls(anchor[start[row] : start[row + 1]], metres[start[row] : start[row + 1]].astype(float))


def ranged(queries: Queries) -> list[int]:
    """The queries that have a range."""
    return np.flatnonzero(queries.ranges.heard).tolist() if queries.ranges else []


def log_density(error: Floats, variance: Floats) -> Floats:
    squares = np.square(np.where(error > 0, error / LATE, error)) / variance
    student = 0.75 / (1 + LATE) / np.sqrt(variance) * (1 + squares / FREEDOM) ** (-(FREEDOM + 1) / 2)
    return np.asarray(np.log(WILD + ANYWHERE * student))


@dataclass(frozen=True, eq=False)
class Anchors:
    """A row for each anchor that a query's ranges can name."""

    points: Points  # NaN where it is neither placed nor surveyed
    rise: Floats  # anchors x storeys: metres above or below a device there
    offset: Floats
    scale: Floats
    variance: Floats  # of the error, next to the anchor
    detours: tuple[Raster | None, ...]  # the mean and its variance
    shifted: float  # the chance that a device has a shift
    exact: float  # the chance that the anchors, which nothing has measured yet, are as good as UWB ones
    extent: float  # metres from a place to the points that it stands for

    def applies(self, queries: Queries) -> bool:
        return bool(ranged(queries))

    def measured(self, queries: Queries, row: int) -> Measured:
        anchor, metres = Measured.of(queries, row)
        located = np.isfinite(self.points[anchor])
        return Measured(anchor[located], metres[located])

    def propose(self, places: Places, queries: Queries) -> Ints:
        proposed = np.full((queries.size, PROPOSED), -1, np.int32)
        placed = np.flatnonzero(places.positioned)
        storey, points = places.storey[placed], (places.x + 1j * places.y)[placed]
        for row in ranged(queries):
            measured = self.measured(queries, row)
            if len(measured.anchor):
                nearest = measured.metres.argmin()
                expected = self.expected(measured.anchor[nearest, None], storey, points)[0]
                near = np.argsort(np.abs(expected - measured.metres[nearest]), kind="stable")[:SHORTLIST]
                likelihood = self.at(measured, storey[near], points[near], self.extent)
                best = placed[near[np.argsort(-likelihood, kind="stable")[:PROPOSED]]]
                proposed[row, : len(best)] = best
        return proposed

    def log_likelihood(self, places: Places, queries: Queries, candidates: Ints) -> Floats:
        likelihood = np.zeros(candidates.shape)
        for row in ranged(queries):
            scored = np.flatnonzero((candidates[row] >= 0) & places.positioned[candidates[row]])
            place = candidates[row, scored]
            points = places.x[place] + 1j * places.y[place]
            likelihood[row, scored] = self.at(self.measured(queries, row), places.storey[place], points, self.extent)
        return likelihood

    def expected(self, anchor: Ints, storey: Ints | int, points: Points) -> Floats:
        """Anchors x points, without detours."""
        rise = self.rise[anchor[:, None], storey]
        distance = np.hypot(np.abs(points - self.points[anchor, None]), rise)
        return np.asarray(self.offset[anchor, None] + self.scale[anchor, None] * distance)

    def at(self, measured: Measured, storey: Ints | int, points: Points, extent: float = 0.0) -> Floats:
        """The log-likelihood of being within about `extent` of each point."""
        anchor = measured.anchor
        expected = self.expected(anchor, storey, points)
        error = measured.metres[:, None] - expected
        variance = self.variance[anchor, None] * (1 + (expected - self.offset[anchor, None]) / GROWTH) + extent**2
        for row, number in enumerate(anchor.tolist()):
            if detours := self.detours[number]:
                detour = detours.at(storey, points)
                error[row] -= detour[:, 0]
                variance[row] += detour[:, 1]

        shift = np.median(error, axis=0) if len(anchor) else np.zeros(len(points))
        precision = 1 + SHIFT**2 * (1 / variance).sum(axis=0)  # against the prior's
        shift *= 1 - 1 / precision
        cost = np.log(precision) / 2 + (shift / SHIFT) ** 2 / 2
        with_shift = np.log(self.shifted) - cost + log_density(error - shift, variance).sum(axis=0)
        without = np.log(1 - self.shifted) + log_density(error, variance).sum(axis=0)
        likelihood: Floats = np.logaddexp(with_shift, without)
        if self.exact:
            sharply = log_density(error, np.array(EXACT**2 + extent**2)).sum(axis=0)
            likelihood = np.logaddexp(np.log(1 - self.exact) + likelihood, np.log(self.exact) + sharply)
        return likelihood
