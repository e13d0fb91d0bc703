"""The magnetic field as evidence: steel bends it differently every few metres, and the survey's walks map that.

At a step that faces along u, a phone measures, ahead, to the left and upwards,

    field = rotated(B(x), -u) + iron + noise,    noise ~ Student-t with the variance  mapped + unmapped · doubt(x)

B is a broad kernel regression with a fine one on its residuals, and doubt falls from 1 to 0 as steps of the survey
gather at x. `iron` is the error of the phone's own calibration, which each particle estimates with a Kalman filter.

How far to trust the map is learned from stretches of the survey that are held out of it. Their residuals choose the
fine kernel, which is wider where the survey's positions are rough. They also give the two variances, and a correlation
r between neighbouring steps, so that each step is worth about (1 - r) / (1 + r) readings.
"""

from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Self

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.raster import Points, Raster, Smoother

BROAD, FINE = 3.0, (0.7, 0.35, 1.4)  # metres: the widths of the kernels. A survey too short to choose gets the first.
BROAD_PRIOR, FINE_PRIOR = 4.0, 2.0  # steps that the coarser estimate is worth; for the fine kernel, times its width²
FREEDOM = 5.0
BOLDNESS = 1.5  # since the iron, and the errors of the survey's own positions, take part in that correlation
IRON, IRON_METRES = 3.5**2, 100.0  # its variance in µT², and how far one walks until it has changed
STRETCH, FOLDS = 150, 4  # steps of a walk that share their iron and are held out together
USUAL_VARIANCE, USUAL_CORRELATION, USUAL_STEPS = 2.5**2, 0.75, 20.0  # priors, and what they are worth


def turned(field: Floats, by: Points) -> Floats:
    """About the vertical."""
    level = (field[..., 0] + 1j * field[..., 1]) * by
    return np.column_stack((level.real, level.imag, field[..., 2]))


@dataclass(frozen=True, eq=False)
class FieldMap:
    broad: Raster  # µT along x, along y and upwards
    fine: Raster  # the same, and the doubt
    mapped: float = USUAL_VARIANCE  # µT²
    unmapped: float = USUAL_VARIANCE
    worth: float = 0.0  # independent readings for each metre

    @classmethod
    def fit(cls, walk: Ints, storey: Ints, points: Points, facing: Points, length: Floats, field: Floats) -> "FieldMap":
        """From steps in the order in which they were taken."""
        stretch = np.unique(walk * len(walk) + np.arange(len(walk)) // STRETCH, return_inverse=True)[1]
        broad, everything = Smoother(storey, points, BROAD), np.ones(len(walk))

        def coarse(field: Floats, weights: Floats) -> Raster:
            along_site = turned(field, facing)
            mean = np.average(along_site, axis=0, weights=weights + 1e-9)
            return broad.raster(mean + broad.mean(along_site - mean, weights, BROAD_PRIOR))

        def iron_in(residual: Floats) -> Floats:
            sums = np.column_stack([np.bincount(stretch, axis) for axis in residual.T])
            return np.asarray(sums / (np.bincount(stretch)[:, None] + BROAD_PRIOR))[stretch]

        clean = field
        for _ in range(6):  # against the broad map, since the fine one would follow each walk's own iron
            clean = field - iron_in(field - turned(coarse(clean, everything).at(storey, points), facing.conj()))

        def tried(width: float) -> tuple["FieldMap", float]:
            fine, prior = Smoother(storey, points, width), FINE_PRIOR * width**2

            def mapped(weights: Floats) -> "FieldMap":
                rough = coarse(clean, weights)
                detail = fine.mean(turned(clean, facing) - rough.at(storey, points), weights, prior)
                return cls(rough, fine.raster(np.column_stack((detail, prior / (fine.total(weights) + prior)))))

            residual, doubt = np.empty_like(field), np.empty(len(walk))
            for fold in range(FOLDS):
                out = stretch % FOLDS == fold
                expected, doubt[out] = mapped(1.0 - out)._expected(storey[out], points[out], facing[out])
                residual[out] = field[out] - expected
            return mapped(everything)._trusted(residual - iron_in(residual), doubt, float(length.mean()))

        return min(map(tried, FINE), key=itemgetter(1))[0]

    def _trusted(self, residual: Floats, doubt: Floats, step: float) -> tuple[Self, float]:
        """With the variances that best explain the held-out residuals, and the worth that their correlation leaves.

        Also the cost of that explanation.
        """
        from scipy.optimize import minimize  # slow to import

        squares = np.square(residual).sum(axis=1)

        def cost(logs: Floats) -> float:
            variance = np.exp(logs[0]) + np.exp(logs[1]) * doubt
            prior = np.square(logs - np.log(USUAL_VARIANCE)).sum() / 2
            return float(USUAL_STEPS / 4 * prior - _log_density(squares, variance).sum())

        best = minimize(cost, np.log([USUAL_VARIANCE] * 2), method="Nelder-Mead")
        mapped, unmapped = np.exp(best.x)
        unit = residual / np.sqrt(mapped + unmapped * doubt)[:, None]
        measured = np.vdot(unit[1:], unit[:-1]) / (np.vdot(unit, unit) + 1e-9)
        correlation = max((len(unit) * measured + USUAL_STEPS * USUAL_CORRELATION) / (len(unit) + USUAL_STEPS), 0)
        worth = BOLDNESS * (1 - correlation) / (1 + correlation) / step
        return replace(self, mapped=float(mapped), unmapped=float(unmapped), worth=float(worth)), float(best.fun)

    def _expected(self, storey: Ints | int, points: Points, facing: Points) -> tuple[Floats, Floats]:
        fine = self.fine.at(storey, points)
        return turned(self.broad.at(storey, points) + fine[:, :3], facing.conj()), fine[:, 3]

    def weigh(
        self, storey: int, points: Points, facing: Points, length: float, field: Floats, iron: Floats, doubted: float
    ) -> tuple[Floats, Floats, float]:
        """The log-likelihood of one step's field at each point; and then each one's `iron`, and its variance."""
        expected, doubt = self._expected(storey, points, facing)
        readings = self.worth * length
        doubted += (IRON - doubted) * min(length / IRON_METRES, 1)
        variance = self.mapped + self.unmapped * doubt + doubted * readings
        surprise = field - expected - iron
        gain = doubted * readings / variance
        likelihood = readings * _log_density(np.einsum("ij,ij->i", surprise, surprise), variance)
        return likelihood, iron + gain[:, None] * surprise, doubted * (1 - float(gain.mean()))


def _log_density(squares: Floats, variance: Floats) -> Floats:
    """Student's, in three dimensions, up to a constant."""
    return np.asarray(-1.5 * np.log(variance) - (FREEDOM + 3) / 2 * np.log1p(squares / variance / FREEDOM))
