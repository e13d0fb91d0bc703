"""The k map entries of least Kullback-Leibler divergence KL(query ‖ entry), between multivariate Gaussians.

A few scans give a singular covariance, so each side's is `noise` * I + S, where S is its scans' own covariance.
An entry keeps the main axes of S, which are all of them for the paper's ten scans. By the Woodbury identity its
inverse is (I - A Aᵀ) / noise for a thin matrix A, so no matrix of emitters x emitters is ever formed.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, groups
from roomprint.core.jit import kernel
from roomprint.core.scans import Readings, Scans
from roomprint.methods.index import SQUARED, Index, Matches, kinds_on
from roomprint.methods.papers.matching import Matcher
from roomprint.methods.radiomap import Compass, Entries, Moments, Signal, Transform, block
from roomprint.places import Places

_MOST_AXES = 9
_SHORTLIST = 3  # times as many entries as are wanted are taken by Euclidean distance, and then judged in full


@dataclass(frozen=True, eq=False, kw_only=True)
class Klmvg(Matcher):
    noise: float
    means: Readings  # of each entry
    axes: Floats  # float32, a row of A for each reading of `means`
    volume: Floats  # for each entry, its divergence from a single scan at its mean

    @classmethod
    def fit(
        cls,
        survey: Scans,
        *,
        k: int | None = None,
        width: float | None = None,
        floor: float = 8.0,
        signal: Transform = "positive",
        headings: bool = True,
    ) -> Self:
        transform, compass = Signal.of(survey, signal), Compass.of(survey, headings)
        rows, noise = transform(survey.readings), transform.variance(survey, floor)
        entries = Entries.of(survey, rows, compass)
        means = Moments.of(rows, survey.kinds, entries.of_scan, len(entries.serves)).mean
        on, members = kinds_on(rows, survey.kinds), groups(entries.of_scan)
        rank = min(max(map(len, members)) - 1, _MOST_AXES)
        axes, volume = np.zeros((len(means.value), rank), np.float32), np.zeros(len(members))
        for entry, (low, high) in enumerate(pairwise(means.start)):
            if len(own := members[entry]) > 1:
                emitters, signals = block(rows.take(own), 0.0)
                deviations = (signals - means.value[low:high]) * on[own][:, survey.kinds[emitters]]
                _, singular, directions = np.linalg.svd(deviations, full_matrices=False)
                ratio = singular[:rank] ** 2 / (len(own) * noise)
                axes[low:high, : len(ratio)] = directions[:rank].T * np.sqrt(ratio / (1 + ratio))
                volume[entry] = np.sum(np.log1p(ratio) - ratio / (1 + ratio)) / 2
        scaled = means.value.astype(float) / (2 * noise)
        index = Index.of(SQUARED, means, survey.kinds, [scaled], scaled * means.value, entries.serves)
        places = Places.of(survey, entries.of_scan)
        method = cls(places, transform, compass, index, noise=noise, means=means, axes=axes, volume=volume)
        return method.settled(survey, k, width)

    def match(self, rows: Readings, start: Ints, facing: Ints, count: int) -> Matches:
        mean = self.mean(rows, start)
        own = mean.value.astype(float) ** 2 / (2 * self.noise)
        entry, distance, apart = self.index.nearest(mean, own, _SHORTLIST * count, facing)
        kinds = self.index.kinds
        _diverge(
            self.means,
            self.axes,
            self.volume,
            self.noise,
            kinds,
            rows,
            start,
            kinds_on(rows, kinds),
            entry,
            distance,
        )
        for query in np.flatnonzero(np.diff(start) > 1):
            distance[query] -= self._burst_volume(rows, np.arange(start[query], start[query + 1]))
        order = np.argsort(distance, axis=1, kind="stable")[:, :count]
        return Matches(np.take_along_axis(entry, order, 1), np.take_along_axis(distance, order, 1), apart)

    def _burst_volume(self, rows: Readings, members: Ints) -> float:
        """Half the logarithm of how much a burst's own covariance widens the noise."""
        signals = block(rows.take(members[rows.start[members + 1] > rows.start[members]]), 0.0)[1]
        if not signals.size:
            return 0.0
        singular = np.linalg.svd(signals - signals.mean(axis=0), compute_uv=False)
        return float(np.log1p(singular**2 / (len(signals) * self.noise)).sum() / 2)


@kernel
def _diverge(
    means: Readings,
    axes: Floats,
    volume: Floats,
    noise: float,
    kinds: Ints,
    rows: Readings,
    start: Ints,
    on: Bools,
    entry: Ints,
    distance: Floats,
) -> None:
    """The trace and the term of the means together are the mean Mahalanobis distance of the burst's scans."""
    mean_start, mean_emitter, mean = means
    row_start, emitter, value = rows
    signal, along, totals = np.zeros(len(kinds)), np.empty(axes.shape[1]), np.empty(entry.shape[1])
    for query in range(len(entry)):
        totals.fill(0)
        scans = 0
        for row in range(start[query], start[query + 1]):
            if row_start[row] == row_start[row + 1]:
                continue
            scans, norm = scans + 1, 0.0
            for i in range(row_start[row], row_start[row + 1]):
                signal[emitter[i]] = value[i]
                norm += signal[emitter[i]] ** 2
            for slot in range(entry.shape[1]):
                e = entry[query, slot]
                if e < 0:
                    break
                along.fill(0)
                square = norm
                for j in range(mean_start[e], mean_start[e + 1]):
                    if on[row, kinds[mean_emitter[j]]]:
                        q = signal[mean_emitter[j]]
                        square += (q - mean[j]) ** 2 - q * q
                        for axis in range(len(along)):
                            along[axis] += (q - mean[j]) * axes[j, axis]
                for axis in range(len(along)):
                    square -= along[axis] ** 2
                totals[slot] += square
            for i in range(row_start[row], row_start[row + 1]):
                signal[emitter[i]] = 0
        for slot in range(entry.shape[1]):
            if entry[query, slot] >= 0:
                distance[query, slot] = totals[slot] / (2 * noise * scans) + volume[entry[query, slot]]
