"""The pipeline from queries to decisions: a method, tracking, the decision and its confidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from roomprint.arrays import Ints
from roomprint.inference.decision import Confidence, Decisions, calibrate, decide
from roomprint.methods import Method
from roomprint.places import Queries, Scores
from roomprint.tracking.kalman import VX, VY, X, Y, kalman_filter
from roomprint.tracking.motion import Motion, Smoothing
from roomprint.tracking.state import States, TrackState
from roomprint.tracking.walk import Beliefs, Steps, advance, decode

Mode = Literal["live", "marginal", "viterbi"]


class Tracking(NamedTuple):
    smoothing: Smoothing = Smoothing()
    confidence: Confidence = Confidence()


@dataclass(frozen=True, eq=False)
class Locator:
    method: Method
    motion: Motion
    known_threshold: float  # a query whose goodness of fit is no better is from an unknown place
    alone: Confidence = Confidence()
    live: Tracking = Tracking()
    replay: Tracking = Tracking()

    def locate(self, queries: Queries) -> Decisions:
        scores = self.score(queries)
        decisions = self.decide(scores, self.alone.temperature)
        calibrate(decisions, self.method.places, self.alone, scores.fit, self.known_threshold)
        return decisions

    def follow(
        self, before: Sequence[TrackState], start: Ints, steps: Steps, queries: Queries, mode: Mode
    ) -> tuple[Decisions, list[TrackState]]:
        """Decide each step. Walk `w` goes on from `before[w]` with the steps `start[w]:start[w + 1]`, at least one."""
        tracking = self.live if mode == "live" else self.replay
        beliefs, decisions, states = self.track(before, start, steps, self.score(queries), mode, tracking)
        places, fit = self.method.places, beliefs.scores.fit
        calibrate(decisions, places, tracking.confidence, fit, self.known_threshold, beliefs.ceiling)
        return decisions, states.each()

    def score(self, queries: Queries) -> Scores:
        """The method's scores, except that a query with no surveyed emitter is evidence of nothing."""
        scores = self.method.score(queries)
        first = queries.readings.start[queries.start]
        if len(set(first.tolist())) < len(first):
            blind = first[1:] == first[:-1]
            place = np.where(blind[:, None], np.int32(-1), scores.place)
            return scores._replace(place=place, fit=np.where(blind, -np.inf, scores.fit))
        return scores

    def decide(self, scores: Scores, temperature: float = 1.0, decoded: Ints | None = None) -> Decisions:
        return decide(self.method.places, self.method.estimator, scores, temperature, decoded)

    def track(
        self, before: Sequence[TrackState], start: Ints, steps: Steps, scores: Scores, mode: Mode, tracking: Tracking
    ) -> tuple[Beliefs, Decisions, States]:
        """The beliefs and the uncalibrated decisions of walks that are scored already."""
        places, motion, smoothing, live = self.method.places, self.motion, tracking.smoothing, mode == "live"
        (beliefs, states), path = advance(places, motion, smoothing, before, start, steps, scores, live), None
        if mode == "viterbi" and places.rooms:
            walks = ((steps.time[a:b], beliefs.fresh[a:b], scores.take(slice(a, b))) for a, b in pairwise(start))
            path = np.concatenate([decode(places, motion, smoothing.exponent, *walk) for walk in walks])
        decisions = self.decide(beliefs.scores, tracking.confidence.temperature, path)
        if motion.area:
            _, _, storey, x, y, spread, _ = decisions
            seen = steps.time, beliefs.fresh, storey, x, y, smoothing.noise * self.alone.variance(spread)
            moving = kalman_filter(states.numbers, start, *seen, motion.speed, live)
            x[:], y[:] = moving[:, X] + smoothing.lead * moving[:, VX], moving[:, Y] + smoothing.lead * moving[:, VY]
        return beliefs, decisions, states
