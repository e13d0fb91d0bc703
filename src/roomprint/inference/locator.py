"""The pipeline from queries to decisions: a method, other evidence, tracking, the decision and its confidence."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from roomprint.arrays import Floats, Ints, joined
from roomprint.core.layout import Layout
from roomprint.evidence import Evidence, weigh
from roomprint.evidence.sensors import RoomSensors
from roomprint.inference.decision import Confidence, Decisions, calibrate, decide
from roomprint.inference.ground import Ground
from roomprint.inference.ranging import Ranging
from roomprint.inference.reckoning import Reckoner
from roomprint.methods import Method
from roomprint.places import Estimator, Places, Queries, Scores
from roomprint.tracking import barometer, gain, walk
from roomprint.tracking.hearing import hearing
from roomprint.tracking.kalman import Measured, kalman_filter
from roomprint.tracking.motion import Motion, Smoothing
from roomprint.tracking.pooling import Pooling
from roomprint.tracking.state import KEPT, States
from roomprint.tracking.walk import Followed, Steps

Mode = Literal["live", "marginal", "viterbi"]

RANGED_NOISE = 0.2  # what the position filter takes for the deviation of a ranged position, against its radius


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
    sensors: RoomSensors | None = None
    ranging: Ranging = field(default_factory=Ranging)
    reckoner: Reckoner = field(default_factory=Reckoner)
    walls: Layout = field(default_factory=Layout)  # its outlines, doors and doorways, if there are positions

    @cached_property
    def evidence(self) -> tuple[Evidence, ...]:
        """Besides the signal levels."""
        return tuple(filter(None, (self.sensors, *self.ranging.evidence)))

    @cached_property
    def ground(self) -> Ground:
        return Ground(self.method.places, self.method.estimator, self.walls)

    @cached_property
    def pooling(self) -> Pooling:
        return Pooling.of(self.method.places)

    def locate(self, queries: Queries) -> Decisions:
        scores = self.score(queries)
        decisions = self.decide(scores, self.alone.temperature)
        radii = self.ranging.pinpoint(self.ground, queries, decisions, scores) if queries.ranges else None
        calibrate(decisions, self.method.places, self.alone, scores, self.known_threshold)
        if radii is not None:
            np.copyto(decisions.radius, radii, where=np.isfinite(radii))
        return decisions

    def follow(self, states: States, start: Ints, steps: Steps, queries: Queries, mode: Mode) -> Decisions:
        """Decide each step. Walk `w` has the steps `start[w]:start[w + 1]`, at least one, and updates `states[w]`."""
        tracking = self.live if mode == "live" else self.replay
        if len(steps.time) == len(states):
            followed = self._follow_block(states, start, steps, queries, tracking.smoothing)
        else:
            followed = self._follow_blocks(states, start, steps, queries, tracking.smoothing)
        beliefs, decisions = self._believe(start, followed, mode, tracking)
        radii = None
        if queries.ranges:
            radii = self.ranging.pinpoint(self.ground, queries, decisions, beliefs, self.score(queries))
        self._filter(states, start, followed, decisions, mode, tracking.smoothing, radii)
        places = self.pooling.places
        calibrate(decisions, places, tracking.confidence, beliefs, self.known_threshold, followed.answers.ceiling)
        if radii is not None:
            np.copyto(decisions.radius, radii, where=np.isfinite(radii))
        return decisions

    def score(self, queries: Queries) -> Scores:
        """The method's scores, with the other evidence. A query with no surveyed emitter has none of the method's."""
        scores = self.method.score(queries)
        first = queries.readings.start[queries.start]
        if len(set(first.tolist())) < len(first):
            blind = first[1:] == first[:-1]
            place = np.where(blind[:, None], np.int32(-1), scores.place)
            scores = scores._replace(place=place, fit=np.where(blind, -np.inf, scores.fit))
        for evidence in self.evidence:
            scores = weigh(evidence, self.method.places, queries, scores)
        if queries.ranges:
            scores = self.ranging.vouching(self.method.places, queries, scores, self.known_threshold)
        return scores

    def decide(self, scores: Scores, temperature: float = 1.0) -> Decisions:
        return decide(self.method.places, self.method.estimator, scores, temperature)

    def advance(self, states: States, start: Ints, steps: Steps, scores: Scores, smoothing: Smoothing) -> Followed:
        """Filter walks that are scored already."""
        pooled = self.pooling.scores(scores)
        return walk.follow(self.pooling.places, self.motion, smoothing, states, start, steps, pooled)

    def conclude(
        self, states: States, start: Ints, followed: Followed, mode: Mode, tracking: Tracking
    ) -> tuple[Scores, Decisions]:
        """The beliefs and the uncalibrated decisions of walks that are filtered already."""
        beliefs, decisions = self._believe(start, followed, mode, tracking)
        self._filter(states, start, followed, decisions, mode, tracking.smoothing)
        return beliefs, decisions

    def _believe(self, start: Ints, followed: Followed, mode: Mode, tracking: Tracking) -> tuple[Scores, Decisions]:
        places, motion, smoothing = self.pooling.places, self.motion, tracking.smoothing
        if mode == "live":
            beliefs = walk.filtered_beliefs(followed, smoothing)
        else:
            beliefs = walk.smoothed_beliefs(places, motion, smoothing, start, followed)
        path = None
        if mode == "viterbi" and places.rooms:
            path = np.concatenate([walk.decode(places, motion, followed, slice(*ends)) for ends in pairwise(start)])
        return beliefs, self.decide_tracked(beliefs, tracking.confidence.temperature, path)

    def _filter(
        self,
        states: States,
        start: Ints,
        followed: Followed,
        decisions: Decisions,
        mode: Mode,
        smoothing: Smoothing,
        radii: Floats | None = None,
    ) -> None:
        """Smooth the positions. Those that ranges gave have `radii` of their own, and do not lag behind the device."""
        if not self.motion.area:
            return
        variance = smoothing.noise * self.alone.variance(decisions.radius)
        lead: Floats | float = smoothing.lead
        if radii is not None:
            variance, lead = np.where(np.isnan(radii), variance, (RANGED_NOISE * radii) ** 2), lead * np.isnan(radii)
        seen = Measured(followed.time, followed.pace.fresh, decisions.storey, decisions.x, decisions.y, variance)
        moving = kalman_filter(states, start, seen, self.motion.speed, mode == "live")
        decisions.x[:] = moving["x"] + lead * moving["vx"]
        decisions.y[:] = moving["y"] + lead * moving["vy"]

    def decide_tracked(self, beliefs: Scores, temperature: float = 1.0, decoded: Ints | None = None) -> Decisions:
        return decide(self.pooling.places, self._tracked_estimator, beliefs, temperature, decoded)

    @cached_property
    def _tracked_estimator(self) -> Estimator:
        """A method's k counts its own places. Once parts are pooled into rooms, all count by their belief."""
        places: Places = self.method.places
        return self.method.estimator if places.positioned.all() else Estimator(KEPT)

    def _follow_blocks(
        self, states: States, start: Ints, steps: Steps, queries: Queries, smoothing: Smoothing
    ) -> Followed:
        parts, taken = [], []
        for walks, begins, rows in gain.rounds(states, start):
            going = states[walks]
            parts.append(self._follow_block(going, begins, steps.take(rows), queries.take(rows), smoothing))
            states[walks] = going
            taken.append(rows)
        followed: Followed = joined(parts, np.argsort(np.concatenate(taken)))
        return followed

    def _follow_block(
        self, states: States, start: Ints, steps: Steps, queries: Queries, smoothing: Smoothing
    ) -> Followed:
        """Each device's gain is taken out of its scans before they are scored, and its missed packets are excused."""
        readings = queries.readings
        first = readings.start[start]
        level = readings.value - states["gain"].astype(np.float32).repeat(first[1:] - first[:-1])
        heard = np.minimum(hearing(states, start, readings) / self.motion.hearing, 1.0)
        scores = self.score(queries._replace(readings=readings._replace(value=level), hearing=heard))
        if steps.height is not None:
            floors = self.method.places, self.reckoner.floor_height
            scores = barometer.weigh(*floors, states, start, steps.time, steps.height, scores)
        return self.advance(states, start, steps, scores, smoothing)
