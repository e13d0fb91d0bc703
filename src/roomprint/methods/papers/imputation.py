"""Filling in the readings that a room's scans missed. Data is scans x emitters, with NaN where unheard."""

from typing import NamedTuple

import numpy as np

from roomprint.arrays import Floats
from roomprint.core.jit import kernel
from roomprint.methods.ldl import eliminate
from roomprint.methods.papers.mixture import Prior

_MOST_ROWS = 2000  # for the rounds of EM; the last round, which fills, takes every row


class Filled(NamedTuple):
    data: Floats
    doubt: Floats  # the filled values' conditional covariance, averaged over the rows

    @property
    def covariance(self) -> Floats:
        centred = self.data - self.data.mean(axis=0)
        return np.asarray(centred.T @ centred / len(centred) + self.doubt)


def fill_with(data: Floats, values: Floats | float) -> Filled:
    return Filled(np.where(np.isnan(data), values, data), np.zeros((data.shape[1], data.shape[1])))


def fill_by_em(data: Floats, prior: Prior, steps: int = 10, tolerance: float = 0.01) -> Filled:
    """Fit one multivariate normal by EM, and fill with its conditional means.

    It stops when a step changes no covariance by more than `tolerance` times the two deviations.
    """
    if not np.isnan(data).any():
        return fill_with(data, 0.0)
    mean = np.nanmean(data, axis=0)
    covariance = prior.apply(np.diag(np.nanvar(data, axis=0)), len(data))
    sample = np.ascontiguousarray(data[:: len(data) // _MOST_ROWS + 1])
    for _ in range(steps):
        filled, before = _expect(sample, mean, covariance), covariance
        mean, covariance = filled.data.mean(axis=0), prior.apply(filled.covariance, len(data))
        if ((covariance - before) ** 2 < tolerance**2 * np.outer(before.diagonal(), before.diagonal())).all():
            break
    return _expect(data, mean, covariance)


def _expect(data: Floats, mean: Floats, covariance: Floats) -> Filled:
    """Only a row's heard block is inverted; two products then spread the results over all emitters."""
    solved, precision = np.zeros(data.shape), np.zeros(covariance.shape)
    _solve_heard(data - mean, covariance, solved, precision)
    precision += np.tril(precision, -1).T
    doubt = covariance - covariance @ precision @ covariance / len(data)
    return Filled(mean + solved @ covariance, (doubt + doubt.T) / 2)


@kernel
def _solve_heard(residuals: Floats, covariance: Floats, solved: Floats, precision: Floats) -> None:
    """Each row's Σ⁻¹ r over its heard emitters, and the lower triangle of the sum of those Σ⁻¹."""
    size = len(covariance)
    heard, work, inverse = np.empty(size, np.int64), np.empty((size, 2 * size + 1)), np.empty(size)
    for row in range(len(residuals)):
        count = 0
        for i in range(size):
            if not np.isnan(residuals[row, i]):
                heard[count] = i
                count += 1
        for i in range(count):
            for j in range(count):
                work[i, j] = covariance[heard[i], heard[j]]
                work[i, count + 1 + j] = i == j
            work[i, count] = residuals[row, heard[i]]
        eliminate(work, count, 1)
        for i in range(count):
            inverse[: i + 1].fill(0)
            for j in range(i, count):
                lower = work[j, count + 1 :]
                factor = lower[i] / work[j, j]
                solved[row, heard[i]] += factor * work[j, count]
                for column in range(i + 1):
                    inverse[column] += factor * lower[column]
            for column in range(i + 1):
                precision[heard[i], heard[column]] += inverse[column]
