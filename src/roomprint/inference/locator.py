"""The pipeline from queries to decisions: a method, tracking, the decision and its confidence."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from roomprint.arrays import Ints
from roomprint.inference.decision import Confidence, Decisions, calibrate, decide
from roomprint.methods import Method
from roomprint.places import Queries, Scores
from roomprint.tracking.kalman import VX, VY, X, Y, kalman_filter
from roomprint.tracking.motion import Motion, Smoothing
from roomprint.tracking.walk import Beliefs, Steps, TrackState, advance, decode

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

    def follow(self, state: TrackState, steps: Steps, queries: Queries, mode: Mode) -> tuple[Decisions, TrackState]:
        """Decide each step of a stretch of one walk, going on from `state`."""
        tracking = self.live if mode == "live" else self.replay
        beliefs, decisions, state = self.track(state, steps, self.score(queries), mode, tracking)
        places, fit = self.method.places, beliefs.scores.fit
        calibrate(decisions, places, tracking.confidence, fit, self.known_threshold, beliefs.ceiling)
        return decisions, state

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
        self, state: TrackState, steps: Steps, scores: Scores, mode: Mode, tracking: Tracking
    ) -> tuple[Beliefs, Decisions, TrackState]:
        """The beliefs and the uncalibrated decisions of a walk that is scored already."""
        places, motion, smoothing, live = self.method.places, self.motion, tracking.smoothing, mode == "live"
        beliefs, state = advance(places, motion, smoothing, state, steps, scores, live)
        path = decode(places, motion, smoothing.exponent, steps, scores) if mode == "viterbi" and places.rooms else None
        decisions = self.decide(beliefs.scores, tracking.confidence.temperature, path)
        if not motion.area:
            return beliefs, decisions, state
        rooms, chances, storey, x, y, spread, known = decisions
        variance = smoothing.noise * self.alone.variance(spread)
        states = kalman_filter(state.kalman, steps.time, beliefs.fresh, storey, x, y, variance, motion.speed, live)
        x, y = states[:, X] + smoothing.lead * states[:, VX], states[:, Y] + smoothing.lead * states[:, VY]
        decisions = Decisions(rooms, chances, storey, x, y, spread, known)
        return beliefs, decisions, replace(state, kalman=states[-1].copy())
