"""The probabilistic neural network: a point's likelihood is the mean of Gaussian kernels around its scans."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roomprint.arrays import Ints, first_rows, offsets
from roomprint.core.scans import Readings, Scans
from roomprint.methods.index import SQUARED, Index, Matches, by_strongest
from roomprint.methods.papers.matching import Matcher
from roomprint.methods.radiomap import Compass, Entries, Signal, Transform
from roomprint.places import Places


@dataclass(frozen=True, eq=False, kw_only=True)
class Pnn(Matcher):
    pools: Ints  # place `i` owns the index's entries `pools[i]:pools[i + 1]`

    @classmethod
    def fit(
        cls,
        survey: Scans,
        *,
        k: int | None = None,
        width: float | None = None,
        signal: Transform = "positive",
        headings: bool = True,
    ) -> Self:
        transform, compass = Signal.of(survey, signal), Compass.of(survey, headings)
        rows = transform(survey.readings)
        entries = Entries.of(survey, rows, compass)
        # The index is compact only if like points are neighbours, whatever the order of the survey's rows.
        place = np.argsort(by_strongest(rows.take(first_rows(entries.of_scan))))[entries.of_scan]
        order = np.argsort(place, kind="stable")
        rows, serves = rows.take(order), entries.serves[entries.of_scan[order]]
        squares = rows.value.astype(float) ** 2
        index = Index.of(SQUARED, rows, survey.kinds, [rows.value], squares, serves, np.arange(len(survey)))
        pools = offsets(np.bincount(place))
        # The first guess at the width is so narrow that a point lies as far away as its nearest scan.
        narrow = cls(Places.of(survey, place), transform, compass, index, width=1e-6, pools=pools)
        return narrow.settled(survey, k, width)

    def match(self, rows: Readings, start: Ints, facing: Ints, count: int) -> Matches:
        mean = self.mean(rows, start)
        return self.index.nearest(mean, mean.value.astype(float) ** 2, count, facing, self.pools, 2 * self.width**2)
