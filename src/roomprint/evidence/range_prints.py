"""Ranges as fingerprints of rooms, where a survey has no positions for geometry to work with:

    likelihood(room) = mean over its surveyed scans s of  Π over the query's anchors a of  t(range(a) - range(s, a))

An anchor that s did not range counts as UNRANGED.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roomprint.arrays import Floats, Ints, ranks
from roomprint.core.scans import Readings
from roomprint.evidence.ranges import ANYWHERE, FREEDOM, PROPOSED, WILD, Measured, ranged
from roomprint.places import Places, Queries

EXAMPLES = 100  # of each room, at most
WIDTH = 1.0  # metres
UNRANGED = -2.0


@dataclass(frozen=True, eq=False)
class RangePrints:
    room: Ints  # of each example
    by_anchor: Readings  # a row for each anchor, with the examples that ranged it in place of emitters

    @classmethod
    def of(cls, room: Ints, ranges: Readings, anchors: int) -> Self:
        """From scans that each have a room and a range."""
        shuffled = np.random.default_rng(0).permutation(len(room))
        rows = shuffled[ranks(room[shuffled]) < EXAMPLES]
        examples = ranges.take(rows)
        return cls(room[rows], Readings.of(anchors, examples.emitter, examples.scan, examples.value))

    def applies(self, queries: Queries) -> bool:
        return bool(ranged(queries))

    def propose(self, places: Places, queries: Queries) -> Ints:
        proposed = np.full((queries.size, PROPOSED), -1, np.int32)
        turn = ranks(places.room + 1)
        for row in ranged(queries):
            likelihood = self._of_rooms(places, Measured.of(queries, row))[places.room]
            best = np.argsort(turn - likelihood, kind="stable")[:PROPOSED]  # a few places of each likely room
            proposed[row, : len(best)] = best
        return proposed

    def log_likelihood(self, places: Places, queries: Queries, candidates: Ints) -> Floats:
        likelihood = np.zeros(candidates.shape)
        for row in ranged(queries):
            likelihood[row] = self._of_rooms(places, Measured.of(queries, row))[places.room[candidates[row]]]
        return likelihood

    def _of_rooms(self, places: Places, measured: Measured) -> Floats:
        """With a last entry for no room. A room without examples gets 0."""
        start, example, metres = self.by_anchor
        likelihood = np.zeros(len(self.room))
        for anchor, distance in zip(*measured, strict=True):
            own = slice(start[anchor], start[anchor + 1])
            student = 0.375 / WIDTH * (1 + ((metres[own] - distance) / WIDTH) ** 2 / FREEDOM) ** (-(FREEDOM + 1) / 2)
            likelihood += UNRANGED * (own.stop > own.start)
            likelihood[example[own]] += np.log(WILD + ANYWHERE * student) - UNRANGED
        best, count = likelihood.max(), np.bincount(self.room, minlength=len(places.rooms) + 1)
        total = np.bincount(self.room, np.exp(likelihood - best), len(count))
        return np.where(count > 0, best + np.log(total / np.maximum(count, 1) + 1e-300), 0.0)
