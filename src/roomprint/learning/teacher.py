"""Labelling use. The scans of a stay share their error, so they are kept or left together."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, factorize
from roomprint.core.detections import Detections
from roomprint.core.layout import Layout
from roomprint.core.scans import LABELS, Scans
from roomprint.evidence.sensors import ON, Tally, states_at
from roomprint.inference.batches import follow_each, locate_each
from roomprint.inference.calibration import Calibration
from roomprint.inference.decoding import Legend
from roomprint.inference.encoding import Encoder
from roomprint.inference.locator import Locator
from roomprint.inference.presets import preset
from roomprint.learning.experience import Experience
from roomprint.learning.present import Present
from roomprint.learning.propagation import modelled_scans
from roomprint.learning.recipe import Lessons, Recipe
from roomprint.learning.turnover import Changes
from roomprint.methods.auto import Auto
from roomprint.places import Queries
from roomprint.tracking.motion import WALKING_GAP
from roomprint.validation.stays import stays
from roomprint.validation.tuning import untuned

SURE = 0.6  # the mean probability of a stay's room
CLOSE = 0.55  # the mean goodness of fit of a stay on a surveyed site
SEEN = 0.05  # the share of a visit for which its room's sensor was on


class Labelled(NamedTuple):
    """A batch of use, with the teacher's labels where it knows the place."""

    scans: Scans
    stay: Ints
    sure: Bools
    witnessed: Bools  # the sensor of its room was on during its stay
    tally: Tally
    crossings: Counter[tuple[str, str]]


class Teacher(NamedTuple):
    """It knows what the owner taught and placed, and the stays that a sensor bore out. So no guess teaches the next.

    What it takes from other use is only which emitters exist today, and the coefficients of the `propagation` model.
    """

    locator: Locator
    emitters: tuple[str, ...]
    layout: Layout
    changes: Changes
    modelled: bool

    @classmethod
    def of(cls, lessons: Lessons, now: Present, experience: Experience, coefficients: bool = True) -> Self:
        witnessed = experience.witnessed[now.inferred.id.astype(np.int64)]
        scans, layout = Scans.concat([now.taught, now.inferred.take(witnessed)]), lessons.layout
        recipe = Recipe.of(Auto, preset("auto"), lessons, {}, experience)
        if recipe.models:
            known = Scans.concat([now.taught, now.inferred]) if coefficients else scans
            scans = Scans.concat([scans, modelled_scans(layout, known)])
        locator = replace(recipe, models=False).build(scans)
        return cls(untuned(locator, layout), scans.emitters, layout, now.changes, recipe.models)

    def agrees(self, scans: Scans) -> Bools:
        """Whether each of these labelled scans, by itself, would get its room and about its position."""
        answers = locate_each(self.locator, self._queries(scans))
        fixes = Legend(self.locator.method.places, self.layout).fixes(scans, answers).columns
        x, y, floor, radius = (fixes.get(name, np.nan) for name in ("x", "y", "floor", "radius"))
        far = (np.hypot(scans.x - x, scans.y - y) > radius) | (np.abs(scans.floor - floor) > 0)
        return np.asarray((scans.room == fixes.get("room", "")) & ~far)

    def label(self, batch: Scans, detections: Detections) -> Labelled:
        locator, queries, sensors = self.locator, self._queries(batch), self.locator.sensors
        scores = locator.score(queries)
        alone = locator.decide(scores)
        if sensors and len(detections):
            queries = queries._replace(sensed=states_at(sensors.ids, detections, batch.time))
        timed = batch.has("time")
        tracked = follow_each(locator, batch, queries, {}, "marginal") if timed else locate_each(locator, queries)
        room = tracked.rooms[:, 0]
        stay = factorize(stays(batch, queries.readings), room) if timed else np.arange(len(batch))

        def mean(values: Floats | Bools) -> Floats:
            return np.asarray(np.bincount(stay, values) / np.bincount(stay))[stay]

        witnessed = np.zeros(len(batch), bool)
        if sensors and queries.sensed is not None:
            seen = ((queries.sensed >= ON) & (sensors.room == room[:, None])).any(axis=1)
            visit = _visits(batch, room)
            witnessed = (np.bincount(visit, seen) / np.bincount(visit))[visit] > SEEN
        sure = mean(tracked.known) > 0.9
        if not self.modelled:
            sure &= mean(scores.fit.clip(min=0)) >= CLOSE
        if len(scores.nowhere):
            sure &= mean(scores.nowhere) < 0
        if locator.method.places.rooms:
            sure &= mean(tracked.probabilities[:, 0]) >= SURE
            sure &= mean(alone.rooms[:, 0] == room) > 0
        sure |= witnessed
        fixes = Legend(locator.method.places, self.layout).fixes(
            batch, tracked._replace(known=tracked.known | witnessed)
        )
        scans = batch.with_columns(**{name: fixes.columns.get(name) for name in LABELS})
        tally = Tally()
        if sensors and queries.sensed is not None:
            tally = Tally.of(sensors.ids, queries.sensed[scans.given("room")], scans.room[scans.given("room")])
        return Labelled(scans, stay, sure, witnessed, tally, _crossings(scans, sure))

    def _queries(self, scans: Scans) -> Queries:
        return Encoder(self.emitters, Calibration()).singly(scans)


def _visits(scans: Scans, room: Ints) -> Ints:
    """Number each walk's unbroken runs in one room."""
    order, start = scans.walks()
    begins = np.diff(room[order], prepend=-2) != 0
    begins[start[:-1]] = True
    return np.asarray((np.cumsum(begins) - 1)[np.argsort(order)])


def _crossings(scans: Scans, sure: Bools) -> Counter[tuple[str, str]]:
    order, start = scans.walks()
    room, step = scans.room[order], np.diff(scans.time[order]) <= WALKING_GAP
    step[start[1:-1] - 1] = False
    step &= (room[1:] != room[:-1]) & (room[1:] != "") & (room[:-1] != "")
    return Counter((min(pair), max(pair)) for pair in zip(room[:-1][step], room[1:][step], strict=True))
