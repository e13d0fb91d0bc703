"""Labelling use. The scans of a stay share their error, so they are kept or left together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, factorize
from roomprint.core.detections import Detections
from roomprint.core.layout import Layout
from roomprint.core.scans import LABELS, Readings, Scans
from roomprint.evidence.sensors import Tally, states_at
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
from roomprint.validation.confidence import known_threshold
from roomprint.validation.splits import holdout
from roomprint.validation.stays import stays
from roomprint.validation.tuning import untuned

SURE = 0.6  # the mean probability of a stay's room
STRANGERS, FEWEST_LEFT, AS_LOUD = 0.25, 8, 3.0  # a share of a scan's readings, a count of them, and dB
CLOSE = 0.55  # the goodness of fit that no stay on a surveyed site is learned below


class Labelled(NamedTuple):
    """A batch of use, with the teacher's labels where it knows the place."""

    scans: Scans
    stay: Ints
    sure: Bools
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
    def of(
        cls, lessons: Lessons, now: Present, experience: Experience, believed: Bools, coefficients: bool = True
    ) -> Self:
        """`believed` marks the scans of the experience that count as if taught."""
        inferred = now.inferred.take(believed[now.inferred.id.astype(np.int64)])
        scans, layout = Scans.concat([now.taught, inferred]), lessons.layout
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

    def chances(self, scans: Scans, rooms: Sequence[str]) -> Floats:
        """Scans x rooms, and last all others: the probability that each scan by itself gives them."""
        answers = locate_each(self.locator, self._queries(scans))
        column = [rooms.index(room) if room in rooms else -1 for room in (*self.locator.method.places.rooms, "")]
        chances = np.zeros((len(scans), len(rooms) + 1))
        np.add.at(chances, (np.arange(len(scans))[:, None], np.array(column)[answers.rooms]), answers.probabilities)
        return chances

    def label(self, batch: Scans, detections: Detections, close: float) -> Labelled:
        """`close` is the `least_fit` of a sure stay."""
        locator, queries, sensors = self.locator, self._queries(batch), self.locator.sensors
        scores = locator.score(queries)
        alone = locator.decide(scores)
        if sensors and len(detections):
            queries = queries._replace(sensed=states_at(sensors.ids, detections, batch.time))
        timed = batch.has("time")
        # No held-out walks tune a teacher, and with a wrong speed a track drags all its positions along.
        follows = timed and locator.method.places.rooms
        tracked = follow_each(locator, batch, queries, {}, "marginal") if follows else locate_each(locator, queries)
        room = tracked.rooms[:, 0]
        stay = factorize(stays(batch, queries.readings), room) if timed else np.arange(len(batch))

        def mean(values: Floats | Bools) -> Floats:
            return np.asarray(np.bincount(stay, values) / np.bincount(stay))[stay]

        sure = mean(tracked.known) > 0.9
        sure &= mean(scores.fit.clip(min=0)) >= close
        if len(scores.nowhere):
            sure &= mean(scores.nowhere) < 0
        if locator.method.places.rooms:
            sure &= mean(tracked.probabilities[:, 0]) >= SURE
            sure &= mean(alone.rooms[:, 0] == room) > 0
        renewed = _renewed(batch.readings, queries.readings, stay)
        fixes = Legend(locator.method.places, self.layout).fixes(batch, tracked._replace(known=tracked.known | renewed))
        scans = batch.with_columns(**{name: fixes.columns.get(name) for name in LABELS})
        tally = Tally()
        if sensors and queries.sensed is not None:
            tally = Tally.of(sensors.ids, queries.sensed[scans.given("room")], scans.room[scans.given("room")])
        return Labelled(scans, stay, sure | renewed, tally, _crossings(scans))

    def _queries(self, scans: Scans) -> Queries:
        return Encoder(self.emitters, Calibration()).singly(scans)


def least_fit(lessons: Lessons, taught: Scans) -> float:
    """The goodness of fit that a stay needs on a surveyed site. What the model calls unknown must not be learned."""
    recipe = Recipe.of(Auto, preset("auto"), lessons, {}, Experience())
    if recipe.models:
        return 0.0
    outcomes = [fold.alone() for fold in recipe.folds(taught, holdout(taught))]
    return max(CLOSE, known_threshold(outcomes, recipe.preset)) if outcomes else CLOSE


def _renewed(heard: Readings, known: Readings, stay: Ints) -> Bools:
    """Whether each scan's stay is in a known place whose emitters were largely replaced, and so fits no place well.

    There, those that are left are as loud as the strangers. In an unknown place, the strangers are the loud ones.
    """

    def total(values: Floats | Ints, scan: Ints) -> Floats:
        return np.asarray(np.bincount(stay[scan], values, stay.max() + 1))

    scans, each = np.bincount(stay), np.arange(len(stay))
    left, readings = total(known.heard, each), total(heard.heard, each)
    fainter = total(heard.value, heard.scan) / readings - total(known.value, known.scan) / np.maximum(left, 1)
    largely = (left >= FEWEST_LEFT * scans) & (readings - left >= np.maximum(STRANGERS * readings, FEWEST_LEFT * scans))
    return np.asarray(largely & (np.abs(fainter) < AS_LOUD))[stay]


def _crossings(scans: Scans) -> Counter[tuple[str, str]]:
    order, start = scans.walks()
    room, step = scans.room[order], np.diff(scans.time[order]) <= WALKING_GAP
    step[start[1:-1] - 1] = False
    step &= (room[1:] != room[:-1]) & (room[1:] != "") & (room[:-1] != "")
    return Counter((min(pair), max(pair)) for pair in zip(room[:-1][step], room[1:][step], strict=True))
