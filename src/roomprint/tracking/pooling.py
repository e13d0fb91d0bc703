"""The parts of a room have no position, so a tracker follows the room as one place.

p(scan | room) = Σ over its parts p of π(p) · p(scan | p) / π(room)
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from roomprint.arrays import Floats, Ints, factorize, first_rows
from roomprint.core.jit import kernel
from roomprint.core.rows import filled, greater
from roomprint.places import Places, Scores


@dataclass(frozen=True, eq=False)
class Pooling:
    places: Places  # as they are tracked
    pooled: Ints  # the one of those that each of the method's places belongs to
    share: Floats  # of that one's prior

    @classmethod
    def of(cls, places: Places) -> Self:
        own = np.where(places.positioned, np.arange(len(places)), -1)
        pooled = factorize(places.room, own).astype(np.int32)
        first = first_rows(pooled)
        columns = {name: getattr(places, name)[first] for name in ("room", "storey", "x", "y")}
        tracked = replace(places, **columns, of_scan=pooled[places.of_scan], faint=pooled[places.faint])
        return cls(tracked, pooled, places.prior / np.bincount(pooled, places.prior)[pooled])

    def scores(self, scores: Scores) -> Scores:
        if len(self.places) == len(self.pooled):
            return scores
        shape = len(scores.rest), min(scores.place.shape[1], len(self.places))
        place, score = np.empty(shape, np.int32), np.empty(shape)
        _pool(self.pooled, self.share, scores.place, scores.score, scores.rest, place, score)
        return scores._replace(place=place, score=score)


@kernel
def _pool(
    pooled: Ints, share: Floats, parts: Ints, part_score: Floats, rest: Floats, place: Ints, score: Floats
) -> None:
    for q in range(len(rest)):
        size, top = filled(parts, q), rest[q]
        for c in range(size):
            top = greater(top, part_score[q, c])
        unscored = np.exp(rest[q] - top)
        for column in range(place.shape[1]):
            place[q, column], score[q, column] = -1, unscored
        for c in range(size):
            part, column = parts[q, c], 0
            while place[q, column] >= 0 and place[q, column] != pooled[part]:
                column += 1
            place[q, column] = pooled[part]
            score[q, column] += share[part] * (np.exp(part_score[q, c] - top) - unscored)
        for column in range(place.shape[1]):
            score[q, column] = top + np.log(greater(score[q, column], 1e-300))
