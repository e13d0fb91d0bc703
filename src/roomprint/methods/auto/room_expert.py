"""The room expert: one smooth, correlated distribution for each room, on a site with few emitters."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from roomprint.arrays import Floats, Ints, groups
from roomprint.core.jit import kernel
from roomprint.core.rows import filled, span
from roomprint.core.scans import Scans
from roomprint.core.scratch import per_thread
from roomprint.methods.auto.candidates import Shortlist
from roomprint.methods.index import kinds_on
from roomprint.methods.ldl import eliminate
from roomprint.places import Places


class RoomParameters(NamedTuple):
    unheard: float = -100.0  # dBm that stand for a silence
    small_gain: float = 3.0  # dB: the gain beyond this is taken out of the scan
    pooling: float = 0.5  # the share of all rooms' mean covariance in each room's own
    noise: float = 3.0  # dB added to each emitter's deviation, for what changes between visits
    gain_deviation: float = 2.0  # dB, of a shift of all readings at once
    freedom: float = 6.0  # degrees, of the Student-t


@dataclass(frozen=True, eq=False)
class RoomExpert:
    """Regularised discriminant analysis (Friedman 1989) with heavy tails. For levels r of the d emitters that are on:

        L(room) = -log|C| / 2 - (freedom + d) / 2 · log(1 + (r - μ)ᵀ C⁻¹ (r - μ) / freedom)
        C = (1 - pooling) · S(room) + pooling · mean of S + noise² · I + gain_deviation² · 11ᵀ

    The other experts know only the spots that were surveyed. This one reaches the rest of a room.
    """

    parameters: RoomParameters
    room: Ints  # of each place
    means: Floats  # rooms x emitters
    covariances: Floats  # rooms x emitters x emitters

    @classmethod
    def of(cls, parameters: RoomParameters, survey: Scans, places: Places) -> Self:
        p, emitters = parameters, len(survey.emitters)
        levels = survey.readings.dense(emitters, p.unheard)
        on = kinds_on(survey.readings, survey.kinds)[:, survey.kinds]
        means, scatters = [], []
        for rows in groups(places.room[places.of_scan]):
            weight = survey.weight[rows, None] * on[rows] + 1e-9
            means.append(np.average(levels[rows], 0, weight))
            residual = (levels[rows] - means[-1]) * np.sqrt(weight / weight.sum(axis=0))
            scatters.append(residual.T @ residual)
        shared = p.pooling * np.mean(scatters, axis=0) + p.noise**2 * np.eye(emitters) + p.gain_deviation**2
        return cls(p, places.room, np.array(means), (1 - p.pooling) * np.array(scatters) + shared)

    def judge(self, shortlist: Shortlist, scores: Floats) -> None:
        scans, _, kinds, _, _, places, gain, _ = shortlist
        _judge(self._site(), *scans, kinds, places, gain, scores)

    @per_thread
    def _site(self) -> tuple[Any, ...]:
        p, (rooms, emitters) = self.parameters, self.means.shape
        scratch = np.empty(rooms), np.empty(emitters), np.empty(emitters, np.uint32), np.empty((emitters, emitters + 1))
        return p.unheard, p.small_gain, p.freedom, self.room, self.means, self.covariances, *scratch


@kernel
def _judge(
    site: Any, start: Ints, emitter: Ints, dbm: Floats, kinds: Ints, places: Ints, gain: Floats, scores: Floats
) -> None:
    unheard, small_gain, freedom, room_of, means, covariances, by_room, level, used, work = site
    for q in range(len(places)):
        removed, on, size = gain[q] - np.minimum(np.maximum(gain[q], -small_gain), small_gain), 0, 0
        for room in range(len(by_room)):
            by_room[room] = np.nan
        for e in range(len(level)):
            level[e] = unheard
        for i in span(start, q):
            level[emitter[i]], on = dbm[i] - removed, on | 1 << kinds[emitter[i]]
        for e in range(len(level)):
            used[size] = e
            size += on >> kinds[e] & 1
        for c in range(filled(places, q)):
            room = room_of[places[q, c]]
            if np.isnan(by_room[room]):
                for a in range(size):
                    for b in range(a, size):
                        work[a, b] = covariances[room, used[a], used[b]]
                    work[a, size] = level[used[a]] - means[room, used[a]]
                eliminate(work, size, 0)
                determinant, distance = 1.0, 0.0
                for a in range(size):
                    determinant, distance = determinant * work[a, a], distance + work[a, size] ** 2 / work[a, a]
                by_room[room] = -np.log(determinant) / 2 - (freedom + size) / 2 * np.log1p(distance / freedom)
            scores[q, c] = by_room[room]
