"""A mixture of multivariate Gaussians for each room. Its components are the places.

Every room accounts for the same readings, or it would gain by knowing fewer emitters: for those that it knows by
its mixture, and for the others by a background density and the likelihood of an unseen emitter.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from roomprint.arrays import Floats, Ints, factorize, groups, offsets
from roomprint.core.errors import RoomprintError
from roomprint.core.jit import kernel
from roomprint.core.progress import progress
from roomprint.core.scans import Readings, Scans
from roomprint.methods.base import Method
from roomprint.methods.index import QUADRATIC, Index, Matches, kinds_on
from roomprint.methods.ldl import eliminate
from roomprint.methods.papers.imputation import fill_by_em, fill_with
from roomprint.methods.papers.mixture import Mixture, Prior, fit_by_aic, fit_mixture
from roomprint.methods.radiomap import Signal, block, floor_variance
from roomprint.methods.totals import totals
from roomprint.places import Estimator, Places, Queries, Scores

Fill = Literal["em", "mean", "constant"]

_RARE, _MOST_EMITTERS = 0.01, 512  # of a room: the share of its scans that must hear an emitter, and a cap
_SCANS_A_COMPONENT = 10
_USUAL_VARIANCE, _SHRINKAGE = 3.0**2, 10.0  # covariances are drawn towards this, as if by so many scans
_GAIN_VARIANCE = 3.0**2  # of a shift of all readings at once, as by another phone or pocket
_BACKGROUND_VARIANCE = 8.0**2
_CHANCES = (0.02, 0.95)  # of being heard: the least, which unseen emitters have, and the most
_VISIBILITY_WEIGHT = 0.5  # emitters come and go together, so each is less than a full piece of evidence
_CANDIDATES = 48


class _Room(NamedTuple):
    emitters: Ints
    mixture: Mixture
    chances: Floats  # components x emitters, of being heard
    component: Ints  # of each scan


@dataclass(frozen=True, eq=False)
class Mvgmm(Method):
    """Costs are negative log-likelihoods. The index finds components as if their emitters were independent."""

    index: Index
    background: Floats  # terms x emitters: the cost of a reading in a room that never heard its emitter
    means: Readings  # of each component
    covariances: Floats  # float32 matrices, end to end
    corners: Ints  # where each matrix starts
    weight_costs: Floats

    @classmethod
    def fit(
        cls,
        survey: Scans,
        *,
        components: int = 7,
        aic: bool = False,
        fill: Fill = "em",
        floor: float = 3.0,
        unseen: bool = True,
        visibility: bool = True,
    ) -> Self:
        if components < 1:
            raise RoomprintError(f"A mixture cannot have {components} components. Use 1 or more.")
        noise = floor_variance(floor)
        rooms, place, count = [], np.empty(len(survey), np.int64), 0
        constant = Signal.of(survey, "positive").low
        for members in progress(groups(_cells(survey)), "Fitting mixtures"):
            rooms.append(room := _fit_room(survey, members, components, aic, fill, constant, noise))
            place[members], count = count + room.component, count + len(room.chances)

        sizes = np.array([len(room.emitters) for room in rooms for _ in room.chances])
        means = Readings(
            offsets(sizes),
            np.concatenate([room.emitters for room in rooms for _ in room.chances]),
            np.concatenate([room.mixture.means.ravel() for room in rooms], dtype=np.float32),
        )
        index, background = _index(survey, rooms, means, unseen, visibility)
        return cls(
            Places.of(survey, place),
            index,
            background,
            means,
            np.concatenate([room.mixture.covariances.ravel() for room in rooms]),
            offsets(sizes**2),
            # A room's prior is shared evenly among its places, which the weights must undo.
            np.concatenate([-np.log(room.mixture.weights * len(room.chances)) for room in rooms]),
        )

    def score(self, queries: Queries) -> Scores:
        rows = _typical_scans(queries, len(self.index.kinds))
        a, b, c = self.background[:, rows.emitter]
        entry, cost, apart = self.index.nearest(rows, a + rows.value * (b + rows.value * c), _CANDIDATES)
        _correlate(self.means, self.covariances, self.corners, rows, entry, cost)
        cost += self.weight_costs[entry]
        return Matches(entry, cost, apart).scores(1.0, len(self.places), -cost.min(axis=1) / np.maximum(rows.heard, 1))

    @property
    def estimator(self) -> Estimator:
        return Estimator(_CANDIDATES)


def _cells(survey: Scans) -> Ints:
    """The room of each scan. Scans without one are joined in squares, just large enough to fit a Gaussian."""
    room, roomless = factorize(survey.building, survey.floor, survey.room), ~survey.given("room")
    if not roomless.any():
        return room
    for side in (1, 1.5, 2, 3, 4, 6):
        square = factorize(room, *(np.where(roomless, axis // side, 0) for axis in (survey.x, survey.y)))
        if np.median(np.bincount(square)[square[roomless]]) >= _SCANS_A_COMPONENT:
            break
    return square


def _fit_room(
    survey: Scans, members: Ints, components: int, aic: bool, fill: Fill, constant: float, noise: float
) -> _Room:
    readings = survey.readings.take(members)
    emitters, slot, counts = np.unique(readings.emitter, return_inverse=True, return_counts=True)
    common = np.zeros(len(emitters), bool)
    common[np.argsort(-counts, kind="stable")[:_MOST_EMITTERS]] = True
    common &= counts >= min(_RARE * len(members), counts.max())
    emitters, data = block(readings.keep(common[slot]), np.nan)

    identity = np.eye(len(emitters))
    prior = Prior(0.0, _USUAL_VARIANCE * identity, _SHRINKAGE)
    if fill == "em":
        filled = fill_by_em(data, prior)
    else:
        filled = fill_with(data, np.nanmean(data, axis=0) if fill == "mean" else constant)
    prior = prior._replace(added=noise * identity + _GAIN_VARIANCE + filled.doubt)
    most = max(1, min(components, len(members) // _SCANS_A_COMPONENT))
    mixture, shares, _ = (fit_by_aic if aic else fit_mixture)(filled.data.astype(np.float32), most, prior)

    used, component = np.unique(shares.argmax(axis=0), return_inverse=True)
    weights, means, covariances = (part[used] for part in mixture)
    # Each component borrows five scans from its room, and one more that heard nothing.
    heard, listening = ~np.isnan(data), kinds_on(readings, survey.kinds)[:, survey.kinds[emitters]]
    shares = shares[used] + 5 / len(members)
    chances = np.clip(shares @ heard / (shares @ listening + 1), *_CHANCES)
    return _Room(emitters, Mixture(weights / weights.sum(), means, covariances.astype(np.float32)), chances, component)


def _index(survey: Scans, rooms: list[_Room], means: Readings, unseen: bool, visibility: bool) -> tuple[Index, Floats]:
    """A reading costs the background in every room; the index holds what changes where its emitter is known."""
    emitters, weight = len(survey.emitters), _VISIBILITY_WEIGHT * visibility
    weak = np.full(emitters, np.quantile(survey.readings.value, 0.1), float)
    background = _gaussian_cost(weak, np.full(emitters, _BACKGROUND_VARIANCE))
    background[0] -= weight * math.log(_CHANCES[0])
    if unseen:
        deaf_rooms = len(rooms) - np.bincount(np.concatenate([room.emitters for room in rooms]), minlength=emitters)
        background[0] += np.log(np.maximum(deaf_rooms, 1))

    variances = np.concatenate([np.diagonal(room.mixture.covariances, 0, 1, 2).ravel() for room in rooms], dtype=float)
    chances = np.concatenate([room.chances.ravel() for room in rooms])
    silence = -weight * np.log1p(-chances)
    terms = _gaussian_cost(means.value.astype(float), variances) - background[:, means.emitter]
    terms[0] -= weight * np.log(chances) + silence
    return Index.of(QUADRATIC, means, survey.kinds, list(terms), silence), background


def _gaussian_cost(mean: Floats, variance: Floats) -> Floats:
    """The terms a, b and c of -log N(q) = a + b q + c q²."""
    return np.array((mean**2 / variance + np.log(2 * np.pi * variance), -2 * mean / variance, 1 / variance)) / 2


def _typical_scans(queries: Queries, emitters: int) -> Readings:
    """For each burst, the mean levels of the emitters heard at least half as often as the most often heard."""
    sizes = np.diff(queries.start)
    if (sizes == 1).all():
        return queries.readings
    sums, slot = totals(queries.readings, emitters, np.repeat(np.arange(queries.size), sizes), queries.size)
    counts, most = np.bincount(slot), np.zeros(queries.size, np.int64)
    np.maximum.at(most, sums.scan, counts)
    return sums._replace(value=(sums.value / counts).astype(np.float32)).keep(2 * counts >= most[sums.scan])


@kernel
def _correlate(means: Readings, covariances: Floats, corners: Ints, rows: Readings, entry: Ints, cost: Floats) -> None:
    """Exchange the independent Gaussians in each cost for the joint one, marginalised to the emitters heard."""
    for query in range(len(entry)):
        low, high = rows.start[query], rows.start[query + 1]
        shared, residual = np.empty(high - low, np.int64), np.empty(high - low)
        work = np.empty((min(high - low, _MOST_EMITTERS), min(high - low, _MOST_EMITTERS) + 1))
        for slot in range(entry.shape[1]):
            e = entry[query, slot]
            if e < 0:
                break
            count, i, size = 0, low, means.start[e + 1] - means.start[e]
            for j in range(means.start[e], means.start[e + 1]):
                while i < high and rows.emitter[i] < means.emitter[j]:
                    i += 1
                if i < high and rows.emitter[i] == means.emitter[j]:
                    shared[count], residual[count] = j - means.start[e], rows.value[i] - means.value[j]
                    count += 1
            for a in range(count):
                covariance = covariances[corners[e] + shared[a] * size :]
                for b in range(a, count):
                    work[a, b] = covariance[shared[b]]
                work[a, count] = residual[a]
            eliminate(work, count, 0)
            for a in range(count):
                variance = covariances[corners[e] + shared[a] * (size + 1)]
                joint, alone = work[a, count] ** 2 / work[a, a], residual[a] ** 2 / variance
                cost[query, slot] += (joint - alone + math.log(work[a, a] / variance)) / 2
