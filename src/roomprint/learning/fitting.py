"""From a survey to a model: calibrate, fit the method, and let held-out scans settle the rest."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from roomprint import formats
from roomprint.core import modelfile
from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout
from roomprint.core.scans import TAUGHT, Scans
from roomprint.inference.calibration import Calibration
from roomprint.inference.encoding import Encoder
from roomprint.inference.presets import preset
from roomprint.learning import senses, use
from roomprint.learning.experience import Experience
from roomprint.learning.present import present
from roomprint.learning.recipe import LayoutSource, Lessons, Recipe, listing
from roomprint.learning.turnover import Changes
from roomprint.methods.choice import choose
from roomprint.model import Model
from roomprint.validation import health, tuning
from roomprint.validation.confidence import caution
from roomprint.validation.drift import Profile
from roomprint.validation.splits import holdout

log = logging.getLogger(__name__)

SAMPLE = 400  # inferred scans, which show how like the survey its use is


def fit(
    survey: Any = None,
    *,
    method: Any = "auto",
    layout: LayoutSource = None,
    calibration: Any = None,
    reference: str | None = None,
    experience: Experience | None = None,
    replaced: Mapping[str, str] | None = None,
    detections: Any = None,
    inertial: Any = None,
    moved: Mapping[str, float] | None = None,
    **options: Any,
) -> Model:
    """Learn a site from scans, given as anything that `read` takes, from a layout that places emitters, or from both.

    Scans without a label are learned from too, as is the `experience` that `absorb` made of earlier ones.
    `calibration` is a walk of devices carried together, and `reference` the device to calibrate the others onto.
    `replaced` gives the old emitter of each new one that took its place, and `moved` the time, in seconds, at which
    an emitter was carried to another room.
    `detections` are what the layout's room sensors reported while the scans were taken.
    `inertial` is a table of the phones' own sensors during the survey, or their paces by device and session.
    `method` is a name or a scikit-learn estimator. Further keywords are the method's options.
    """
    method, kind, options = choose(method, options)
    survey = None if survey is None else formats.read(survey)
    lessons = Lessons.read(survey, layout, replaced or {}, calibration, reference, detections, moved)
    if preset(method).adapts:
        experience = use.learn(lessons, experience or Experience())
        taught, inferred, changes = present(lessons, experience)
        _report(len(lessons.use), len(inferred), changes)
        known = _listed(Scans.concat([taught, inferred]), lessons.layout, changes)
        some = inferred.take(np.arange(0, len(inferred), 1 + len(inferred) // SAMPLE))
        sample = Encoder(known.emitters, Calibration()).singly(some) if len(some) else None
    else:
        known, sample, experience = _taught_only(lessons, method), None, Experience()
    recipe = Recipe.of(kind, preset(method), lessons, options, experience)

    taught = known.take(known.origin == TAUGHT)
    split = holdout(taught)
    locator, folds = recipe.build(known), recipe.folds(taught, split)
    if folds:
        fixed = {name for name, value in options.items() if value is not None}
        if set(locator.method.places.rooms) - set(taught.room):  # a choice would gain by swallowing the untaught rooms
            fixed.update(locator.method.choices())
        locator, folds = tuning.tune(
            locator, folds, recipe.preset, caution(taught, split.optimistic, folds, sample), fixed
        )
    else:
        locator = tuning.untuned(locator, lessons.layout)
    report = health.assess(taught, split.held_out, split.optimistic, folds)
    profile = Profile.of(recipe.complete(known), locator.method.places)
    model = Model("", method, known.emitters, lessons.calibration, lessons.layout, locator, report, profile)
    model = senses.learned(model, lessons.taught, survey, inertial, folds)
    return replace(model, id=modelfile.digest(model))


def _listed(scans: Scans, layout: Layout, changes: Changes) -> Scans:
    """Listing only the emitters that some scan heard, and those of the layout that are not known to be gone."""
    placed = tuple(emitter for emitter in layout.emitters if emitter.id not in changes.dead)
    return listing(scans, replace(layout, emitters=placed))


def _taught_only(lessons: Lessons, method: str) -> Scans:
    if not len(lessons.taught):
        raise RoomprintError(f"The method {method} needs labelled scans. To start from a layout alone, use auto.")
    if len(lessons.use):
        log.warning(
            "Left out %d scans with neither a room nor a position. Only auto learns from them.", len(lessons.use)
        )
    return lessons.taught.without_unheard()


def _report(unlabelled: int, inferred: int, changes: Changes) -> None:
    if unlabelled:
        log.info("Learned from %d scans without a label, and kept %d.", unlabelled, inferred)
    counts = {what: len(emitters) for what, emitters in vars(changes).items() if emitters}
    if counts:
        log.info("Emitters: %s.", ", ".join(f"{count} {what}" for what, count in counts.items()))
