"""Folds of a cross-validation: a method fitted without some scans, and those scans to try it on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, Texts, factorize, first_rows, gather, ranks
from roomprint.core.readings import STRONGEST, WEAKEST
from roomprint.core.scans import Readings, Scans
from roomprint.inference.decision import Decisions
from roomprint.inference.locator import Locator, Mode, Tracking
from roomprint.methods.radiomap import spots
from roomprint.places import Queries, Scores
from roomprint.tracking.motion import WALKING_GAP, Smoothing
from roomprint.tracking.state import TrackState, stacked
from roomprint.tracking.walk import ASSUMED_INTERVAL, Steps
from roomprint.validation.metrics import FLOOR_HEIGHT

SINGLES = 2500  # held-out scans over all folds; more would only cost time
STEPS, STRETCH = 7500, 100  # held-out steps of walks over all folds, and the longest stretch of one walk
SILENCED, GAIN_DB, DRIFT_DB = 0.2, 3.0, 2.5  # see `aged`


@dataclass(frozen=True, eq=False)
class Sample:
    """Held-out scans with their labels."""

    truth: Scans
    recorded: Queries
    queries: Queries  # the same, aged
    group: Ints  # scans of one group err together


@dataclass(frozen=True, eq=False)
class Fold:
    locator: Locator
    singles: Sample
    walks: Sample
    walk_start: Ints

    @classmethod
    def of(
        cls, build: Callable[[Scans], Locator], survey: Scans, group: Ints, train: Ints, test: Ints, folds: int
    ) -> Self:
        training, testing = survey.take(train), survey.take(test)
        surveyed = np.bincount(training.readings.emitter, minlength=len(survey.emitters)) > 0

        def sample(rows: Ints, visit: Ints) -> Sample:
            truth = testing.take(rows)
            recorded = Queries.singly(truth.readings.keep(surveyed[truth.readings.emitter]), truth.heading)
            return Sample(
                truth, recorded, recorded._replace(readings=aged(recorded.readings, visit)), group[test[rows]]
            )

        singles = _spread(testing, group[test], SINGLES // folds)
        start, steps = _stretches(testing, STEPS // folds)
        walk = np.repeat(np.arange(len(start) - 1), np.diff(start))
        return cls(build(training), sample(singles, test[singles]), sample(steps, test[steps[start[walk]]]), start)

    @property
    def moves(self) -> int:
        """How many steps of the walks lead somewhere else. Hops between the points of a stay do not count."""
        truth, step = self.walks.truth, np.ones(len(self.walks.truth) - 1, bool)
        step[self.walk_start[1:-1] - 1] = False
        moved = np.hypot(np.diff(truth.x), np.diff(truth.y))[step] > 0
        return int(moved.sum() if 2 * moved.sum() > len(moved) else (truth.room[1:] != truth.room[:-1])[step].sum())

    def with_method(self, settings: Mapping[str, Any]) -> Self:
        return replace(self, locator=replace(self.locator, method=self.locator.method.chosen(settings)))

    def alone(self) -> "Outcome":
        scores = self.locator.score(self.singles.queries)
        return Outcome(self.locator, self.singles, scores, self.locator.decide(scores))

    @cached_property
    def _walk_scores(self) -> Scores:
        return self.locator.score(self.walks.queries)

    def tracked(self, smoothing: Smoothing, mode: Mode) -> "Outcome":
        truth = self.walks.truth
        time = np.where(truth.given("time"), truth.time, ASSUMED_INTERVAL * np.arange(len(truth)))
        steps = Steps.of(time, self.walks.recorded, np.zeros(len(truth), bool))
        states, start = stacked([TrackState()] * (len(self.walk_start) - 1)), self.walk_start
        followed = self.locator.advance(states, start, steps, self._walk_scores, smoothing)
        beliefs, decisions = self.locator.conclude(states, start, followed, mode, Tracking(smoothing))
        return Outcome(self.locator, self.walks, beliefs, decisions, tracked=True)


class Outcome(NamedTuple):
    """How a sample fared."""

    locator: Locator
    sample: Sample
    scores: Scores
    decisions: Decisions
    tracked: bool = False

    def decided_at(self, temperature: float) -> Decisions:
        decide = self.locator.decide_tracked if self.tracked else self.locator.decide
        return decide(self.scores, temperature)

    @property
    def guessed(self) -> Texts:
        return np.array([*self.locator.method.places.rooms, ""], object)[self.decisions.rooms[:, 0]]

    @property
    def right(self) -> Bools:
        """Whether each scan that has a room was given that room."""
        return np.asarray(self.guessed == self.sample.truth.room)[self.sample.truth.given("room")]

    @property
    def misses(self) -> Floats:
        """How far off, in the plane, each scan that has a position was put. No answer counts as their middle."""
        truth = self.sample.truth
        true = np.column_stack((truth.x, truth.y))[truth.positioned]
        put = np.column_stack((self.decisions.x, self.decisions.y))[truth.positioned]
        if (lost := np.isnan(put[:, 0])).any():
            put[lost] = np.median(true, axis=0)
        return np.asarray(np.hypot(*(put - true).T))

    @property
    def distances(self) -> Floats:
        climb = self.locator.method.places.floors[self.decisions.storey] - self.sample.truth.floor
        return np.asarray(np.hypot(self.misses, FLOOR_HEIGHT * np.nan_to_num(climb)[self.sample.truth.positioned]))


def aged(readings: Readings, visit: Ints) -> Readings:
    """As another phone might hear them on a later day: a gain for each visit, and emitters drifted or silent."""
    random = np.random.default_rng(0)
    visits = np.unique(visit, return_inverse=True)[1][readings.scan]
    _, source = np.unique(visits.astype(np.int64) << 32 | readings.emitter, return_inverse=True)
    shift = GAIN_DB * random.normal(size=len(visit))[visits] + DRIFT_DB * random.normal(size=len(source))[source]
    # Few emitters are the site's own, and get mended; of many, most are neighbours' that come and go.
    silenced = SILENCED * np.clip(readings.heard.mean() / 10 - 0.5, 0, 1) if len(visit) else 0.0
    rssi = np.clip(readings.value + shift, WEAKEST, STRONGEST).astype(np.float32)
    return readings._replace(value=rssi).keep(random.random(len(source))[source] >= silenced)


def _spread(scans: Scans, group: Ints, count: int) -> Ints:
    """Distinct scans, shared out evenly among the groups of each room."""
    rows = np.random.default_rng(0).permutation(first_rows(factorize(scans.originals(), scans.room)))
    turn = ranks(factorize(group[rows], scans.room[rows]))
    return np.sort(rows[np.argsort(turn, kind="stable")[:count]])


def _stretches(scans: Scans, count: int) -> tuple[Ints, Ints]:
    """Unbroken stretches of walks: where each starts, and their rows. Without times, only stays count as such."""
    order, start = scans.walks()
    seconds = np.diff(scans.time[order], prepend=np.inf)
    # Scans without a time sort last in their walk, and must not continue a stretch that has times.
    spot = factorize(spots(scans), scans.given("time"))[order]
    broken = np.where(np.isnan(seconds), np.diff(spot, prepend=-1) != 0, seconds > WALKING_GAP)
    broken[start[:-1]] = True
    cuts = np.append(np.flatnonzero(ranks(np.cumsum(broken)) % STRETCH == 0), len(order))
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(cuts) >= 4))
    start, steps = gather(cuts, np.sort(chosen[np.cumsum(np.diff(cuts)[chosen]) <= max(count, STRETCH)]))
    return start, order[steps]
