"""The space between places, for answers that are finer than they are: a scan's likelihood there, and the rooms."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core import geometry
from roomprint.core.layout import Layout
from roomprint.core.raster import Points, Raster, Smoother
from roomprint.inference.decision import ROOMS_KEPT, Decisions
from roomprint.places import Estimator, Places, Scores
from roomprint.tracking.particles import drawn, scatter

if TYPE_CHECKING:
    from roomprint.tracking.walls import Walls

BEST = 12  # places that stand for a scan
FREEDOM = 8.0
SPARSE = 0.2  # of the usual density of places, below which a spot is not thereby likelier
SAMPLE = 100  # points that share a belief out among the rooms
SECOND_OPINION = 0.2  # the weight that the rooms' probabilities from the places alone keep


class Sighting(NamedTuple):
    """What a scan's scores say of any point on one storey, as a Student-t kernel around each of its best places:

    density(x) = Σ weight(p) · (1 + |x - p|² / (FREEDOM · width²))^(-(FREEDOM + 2) / 2)
    """

    points: Points
    weights: Floats
    width: float

    @property
    def mean(self) -> complex:
        return complex((self.points * self.weights).sum())

    def log_density(self, points: Points) -> Floats:
        apart = ((points - self.points[0]) / self.width).astype(np.complex64)
        apart = apart - ((self.points - self.points[0]) / self.width).astype(np.complex64)[:, None]
        kernel = (1 + (apart.real**2 + apart.imag**2) / np.float32(FREEDOM)) ** np.float32(-(FREEDOM + 2) / 2)
        return np.asarray(np.log((self.weights[:, None] * kernel).sum(axis=0) + 1e-30))

    def beside(self, other: "Sighting") -> "Sighting":
        """Either, with equal chances."""
        return Sighting(np.append(self.points, other.points), np.append(self.weights, other.weights) / 2, self.width)

    def sample(self, count: int, rng: np.random.Generator) -> Points:
        return np.asarray(self.points[drawn(self.weights, count)] + self.width * scatter(rng, count))


class Ground:
    """Its parts are made when they are first needed, which on most sites is never."""

    def __init__(self, places: Places, estimator: Estimator, layout: Layout) -> None:
        self.places, self._estimator, self._layout = places, estimator, layout
        self._points = places.x + 1j * places.y

    def sighting(self, scores: Scores, row: int, storey: int, width: float) -> Sighting | None:
        """None if no candidate has a position on that storey."""
        place, score = scores.place[row], scores.score[row]
        here = np.flatnonzero((place >= 0) & self.places.positioned[place] & (self.places.storey[place] == storey))
        if not len(here):
            return None
        best = here[np.lexsort((place[here], -score[here]))[: min(BEST, self._estimator.k)]]
        weights = np.exp((score[best] - score[best[0]]) * self._estimator.weighted)
        return Sighting(self._points[place[best]], weights / weights.sum(), width)

    def log_crowding(self, storey: int, points: Points) -> Floats:
        """How thick the places lie. A scan must choose among them, so one off the survey resembles its edge."""
        return self._crowding.at(storey, points)

    @cached_property
    def _crowding(self) -> Raster:
        placed = self.places.positioned
        storey, points = self.places.storey[placed], self._points[placed]
        smoother = Smoother(storey, points, 3.0)
        density = smoother.total(np.ones(len(points)))
        usual = np.median(smoother.raster(density).at(storey, points))
        return smoother.raster(np.log(density / usual + SPARSE))

    @cached_property
    def walls(self) -> "Walls | None":
        if not self._layout.outlines:
            return None
        from roomprint.tracking.walls import Walls  # Shapely is slow to import

        return Walls(self.places, self._layout)

    def answer(self, decisions: Decisions, row: int, points: Points, weights: Floats) -> None:
        """Make a row's position the mean of these points on its storey, and let them choose its room."""
        mean = (points * weights).sum()
        decisions.x[row], decisions.y[row] = mean.real, mean.imag
        if not self.places.rooms:
            return
        rooms = self._rooms_at(int(decisions.storey[row]), points[drawn(weights, SAMPLE)])
        chances = np.bincount(rooms + 1, minlength=len(self.places.rooms) + 1)[1:] * (1 - SECOND_OPINION) / SAMPLE
        named = decisions.rooms[row] >= 0
        chances[decisions.rooms[row, named]] += (1 - chances.sum()) * decisions.probabilities[row, named]
        best = np.argsort(-chances, kind="stable")[: min(ROOMS_KEPT, np.count_nonzero(chances))]
        decisions.rooms[row], decisions.probabilities[row] = -1, 0.0
        decisions.rooms[row, : len(best)], decisions.probabilities[row, : len(best)] = best, chances[best]

    def _rooms_at(self, storey: int, points: Points) -> Ints:
        """The room whose outline holds each point, or else that of the nearest place."""
        nearest = self._tree.query(geometry.points(np.full(len(points), storey), points.real, points.imag))[1]
        rooms = self.places.room[self.places.positioned][nearest]
        outlined = self.walls.rooms_at(storey, points) if self.walls else rooms
        return np.where(outlined >= 0, outlined, rooms)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # slow to import

        return KDTree(geometry.points(self.places.storey, self.places.x, self.places.y)[self.places.positioned])


def radius(points: Points, weights: Floats) -> float:
    """Around their mean, that holds 9 in 10 of the weight."""
    distance = np.abs(points - (points * weights).sum())
    order = np.argsort(distance)
    return float(distance[order[np.searchsorted(np.cumsum(weights[order[:-1]]), 0.9)]])
