"""What a site was taught, and how labelled scans become a locator."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed

from roomprint import formats
from roomprint.core.anchoring import in_metres
from roomprint.core.detections import Detections
from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Emitter, Layout
from roomprint.core.names import identity, warn_of_twins
from roomprint.core.progress import progress
from roomprint.core.scans import INFERRED, Scans
from roomprint.evidence.sensors import RoomSensors, Tally, states_at
from roomprint.inference.calibration import Calibration
from roomprint.inference.locator import Locator
from roomprint.inference.presets import Preset
from roomprint.inference.ranging import with_stand_ins
from roomprint.learning.experience import Crossing, Experience
from roomprint.learning.moving import since_moved
from roomprint.learning.propagation import modelled_scans
from roomprint.methods import Method
from roomprint.tracking import motion
from roomprint.tracking.motion import Doors
from roomprint.validation.folds import Fold
from roomprint.validation.splits import Holdout

log = logging.getLogger(__name__)

MODELLED_ROOM_THRESHOLD = 0.18
FOLD_READINGS = 20_000_000  # all folds together train on about this many readings at most, but there is always one
DOOR_CROSSINGS, DOOR_SHARE = 2, 0.1  # that show a door in use: in all, and of those of one of its rooms

LayoutSource = Layout | str | os.PathLike[str] | None


class Lessons(NamedTuple):
    """All scans are calibrated and in metres, and each heard something."""

    taught: Scans
    use: Scans
    layout: Layout
    calibration: Calibration
    detections: Detections
    replaced: Mapping[str, str]
    moved: Mapping[str, float]

    @classmethod
    def read(
        cls,
        survey: Any,
        layout: LayoutSource,
        replaced: Mapping[str, str],
        walk: Any = None,
        reference: str | None = None,
        detections: Any = None,
        moved: Mapping[str, float] | None = None,
    ) -> Self:
        plan = layout if isinstance(layout, Layout) else Layout() if layout is None else formats.read_layout(layout)
        scans, plan = in_metres(Scans.from_dicts([]) if survey is None else formats.read(survey), plan)
        scans = plan.label(scans)
        scans = with_stand_ins(scans, scans.labelled)
        _check_survey(scans, plan)
        scans = since_moved(scans, moved or {}, plan)
        heard = scans.readings.heard > 0
        taught, use = scans.take(heard & scans.labelled), scans.take(heard & ~scans.labelled)
        _check_doors(plan, taught, "The layout" if isinstance(layout, Layout) else str(layout))
        lines = Calibration.fit(taught, None if walk is None else formats.read(walk), reference)
        detected = Detections.of() if detections is None else formats.read_detections(detections)
        _check_sensors(plan, detected)
        return cls(
            lines.apply(taught), lines.apply(use), succeeded(plan, replaced), lines, detected, replaced, moved or {}
        )

    @property
    def named_rooms(self) -> set[str]:
        """The rooms that the layout alone makes."""
        doors = (room for door in self.layout.doors for room in door if self.layout.emitters)
        return _furnished(self.layout).union(doors)


@dataclass(frozen=True)
class Recipe:
    kind: type[Method]
    preset: Preset
    layout: Layout
    options: dict[str, Any]
    models: bool  # whether the layout adds scans of its own
    doors: Doors
    tally: Tally  # of the room sensors in use
    detections: Detections

    @classmethod
    def of(
        cls, kind: type[Method], preset: Preset, lessons: Lessons, options: dict[str, Any], experience: Experience
    ) -> Self:
        layout = lessons.layout
        untaught = {sensor.room for sensor in layout.sensors}.difference(lessons.taught.room)
        models = preset.adapts and bool(layout.emitters or untaught)
        if preset.adapts and layout.emitters:
            # A modelled place is never as like its scans as a surveyed one, least of all if it has only a room.
            threshold = preset.known_threshold if layout.has_metres else MODELLED_ROOM_THRESHOLD
            preset = preset._replace(known_threshold=threshold, threshold_bounds=(threshold, threshold))
        doors = [*layout.doors, *_doors_in_use(experience.crossings, {*lessons.taught.room, *lessons.named_rooms})]
        return cls(kind, preset, layout, options, models, doors, experience.tally, lessons.detections)

    def complete(self, known: Scans) -> Scans:
        """The scans that the method learns from: the distinct ones that heard something, and those modelled."""
        known = known.take(known.readings.heard > 0).distinct()
        # An inferred position would only repeat the model's own error, where an inferred room adds the room's extent.
        examples = known.take(~((known.origin == INFERRED) & known.positioned))
        return Scans.concat([examples, modelled_scans(self.layout, known)]) if self.models else examples

    def build(self, known: Scans) -> Locator:
        scans = self.complete(known)
        method = self.kind.fit(scans, **self.options)
        learn = motion.equal_doors if self.preset.equal_doors else motion.learn
        moves = learn(scans, method.places, self.doors)
        return Locator(method, moves, self.preset.known_threshold, sensors=self._sensors(known, method.places.rooms))

    def folds(self, taught: Scans, split: Holdout) -> list[Fold]:
        """Inferred scans take no part, since their labels came from the very scans that would be held out."""
        parts = list(split)[: min(self.preset.folds, max(1, FOLD_READINGS // (len(taught.readings.value) + 1)))]
        jobs = [delayed(Fold.of)(self.build, taught, split.group, train, test, len(parts)) for train, test in parts]
        results = Parallel(-1, prefer="threads", return_as="generator")(jobs)
        return [fold for _, fold in zip(progress(jobs, "Holding out scans"), results, strict=True)]

    def _sensors(self, known: Scans, rooms: tuple[str, ...]) -> RoomSensors | None:
        ids, taught = (
            [sensor.id for sensor in self.layout.sensors],
            known.take(known.given("time") & known.given("room")),
        )
        if not ids:
            return None
        tally = Tally.of(ids, states_at(ids, self.detections, taught.time), taught.room)
        return RoomSensors.of(self.layout.sensors, rooms, self.tally + tally)


def _furnished(layout: Layout) -> set[str]:
    """The rooms that have an outline, an emitter or a sensor."""
    return {entry.room for entries in (layout.outlines, layout.emitters, layout.sensors) for entry in entries} - {""}


def _doors_in_use(crossings: Sequence[Crossing], rooms: set[str]) -> Doors:
    """Tracks jump now and then, so a rare crossing is no door."""
    total = Counter[str]()
    for first, second, count in crossings:
        total.update({first: count, second: count})
    often = ((a, b) for a, b, count in crossings if count >= max(DOOR_CROSSINGS, DOOR_SHARE * min(total[a], total[b])))
    return [door for door in often if rooms.issuperset(door)]


def succeeded(layout: Layout, replaced: Mapping[str, str]) -> Layout:
    """Each replaced emitter leaves its place to its successor, unless that has one of its own."""
    successors, places = {identity(old): new for new, old in replaced.items()}, dict[str, Emitter]()
    for emitter in sorted(layout.emitters, key=lambda emitter: identity(emitter.id) in successors):
        id = emitter.id
        for _ in range(len(successors)):
            id = successors.get(identity(id), id)
        places.setdefault(identity(id), replace(emitter, id=id))
    return replace(layout, emitters=tuple(places.values()))


def listing(scans: Scans, layout: Layout) -> Scans:
    """The scans, listing the emitters that they heard, and the layout's even if none did."""
    scans = scans.without_unheard()
    listed = set(map(identity, scans.emitters))
    if not (unheard := [emitter.id for emitter in layout.emitters if identity(emitter.id) not in listed]):
        return scans
    kind = int(np.median(scans.kinds)) if len(scans.kinds) else 0
    extra = Scans.from_dicts([dict.fromkeys(unheard, -100.0)])
    return Scans.concat([scans, replace(extra, kinds=np.full_like(extra.kinds, kind))]).take(np.arange(len(scans)))


def _check_survey(survey: Scans, layout: Layout) -> None:
    if np.isinf(survey.x).any() or np.isinf(survey.y).any():
        raise RoomprintError("The survey has an infinite x or y. Correct it, or leave it empty.")
    labelled, heard = survey.labelled, survey.readings.heard > 0
    if not (labelled.any() or layout.emitters):
        raise RoomprintError(
            "The survey has no labelled scan. Give its scans a room column, or x and y columns; "
            "or give a layout that says where the emitters are."
        )
    if not ((labelled & heard).any() or layout.emitters):
        raise RoomprintError("No labelled scan of the survey heard anything. Check that the scanner's radio was on.")
    warn_of_twins("rooms", [*dict.fromkeys(survey.room), *(emitter.room for emitter in layout.emitters)])
    if (labelled & ~heard).any():
        log.info("Left out %d scans that heard nothing.", np.count_nonzero(labelled & ~heard))
    if lost := sorted(set(survey.room[~heard]) - set(survey.room[heard]) - {""}):
        log.warning("Nothing was heard in %s, so no scan will be placed there.", ", ".join(lost))


def _check_sensors(layout: Layout, detections: Detections) -> None:
    listed = {identity(sensor.id) for sensor in layout.sensors}
    strange = sorted(name for name in set(detections.sensor) if identity(name) not in listed)
    if strange and len(strange) == len(set(detections.sensor)):
        raise RoomprintError(
            f"The layout lists none of the sensors of these detections, such as {strange[0]!r}. "
            "Give each a [[sensors]] entry with its id and its room."
        )
    if strange:
        log.warning(
            "Left out the detections of %d sensors that the layout lacks, such as %r.", len(strange), strange[0]
        )


def _check_doors(layout: Layout, survey: Scans, source: str) -> None:
    """Where emitters are placed, a door may also lead to a room that nothing else names."""
    rooms = _furnished(layout).union(survey.room) - {""}
    spelt_otherwise = set(map(identity, rooms))
    for number, door in enumerate(layout.doors, 1):
        for room in set(door) - rooms:
            if layout.emitters and identity(room) not in spelt_otherwise:
                continue
            hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(room, sorted(rooms), 1))
            raise RoomprintError(
                f"{source}: door {number} leads to {room!r}, which is not a room of the survey or the layout.{hint} "
                "Correct the name, survey that room, or remove the door."
            )
