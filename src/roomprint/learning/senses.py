"""What a site teaches about a phone's other senses: its ranges, its steps, the magnetic field and the air pressure."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from roomprint.arrays import Bools, Ints
from roomprint.core.layout import Layout
from roomprint.core.names import identity
from roomprint.core.scans import Scans
from roomprint.evidence.magnetic import FieldMap
from roomprint.evidence.range_prints import RangePrints
from roomprint.inference.encoding import Encoder
from roomprint.inference.locator import Locator
from roomprint.inference.phones import UNMATCHED, Paced, Phones, paces_of
from roomprint.inference.presets import preset
from roomprint.inference.ranging import Ranging
from roomprint.inference.reckoning import Reckoner
from roomprint.learning.anchors import MOST_USE, calibrated_by_use, placed_anchors, surveyed_anchors
from roomprint.model import Model, read_paces
from roomprint.places import Places
from roomprint.tracking.barometer import FLOOR_HEIGHT, heights
from roomprint.tracking.gait import Footprints, Gait, Paths, Surveyed
from roomprint.tracking.walk import Steps
from roomprint.validation.folds import Fold

log = logging.getLogger(__name__)

FEWEST_STEPS = 30  # to map the field from
REHEARSED = 900  # held-out scans, over all folds, that the radius is calibrated on
USUAL_SCANS = 30  # of those, that the usual widening is worth
LEAST_WIDENING = 0.7  # since later walks are by other people, with other phones
FEWEST_USE, FEWEST_RANGES = 20, 4  # unlabelled scans, and ranges in each, to calibrate placed anchors by


def learned(model: Model, taught: Scans, scans: Scans | None, inertial: Any, folds: Sequence[Fold]) -> Model:
    """`scans` are all that were given, with a label or without. Methods other than auto stay as published."""
    locator, layout = model.locator, model.layout
    if layout.outlines and locator.method.places.positioned.any():
        locator = replace(locator, walls=Layout(layout.doors, layout.outlines, doorways=layout.doorways))
    if preset(model.method_name).adapts:
        ranging = _ranging(locator.method.places, layout, taught)
        encoder = Encoder(model.emitters, model.calibration, ranging=ranging)
        locator = _with_use(replace(locator, ranging=ranging), encoder, scans)
    reckoner = _reckoner(locator.method.places, layout, taught, read_paces(inertial), folds)
    return replace(model, locator=replace(locator, reckoner=reckoner))


def _ranging(places: Places, layout: Layout, taught: Scans) -> Ranging:
    """Geometry where there are positions, and fingerprints of the rooms that have none."""
    placed = {identity(emitter.id): emitter for emitter in layout.emitters if emitter.x is not None}
    surveyed = {identity(name): name for name in (taught.ranges.emitters if taught.ranges else ())}
    names = tuple(({key: emitter.id for key, emitter in placed.items()} | surveyed).values())
    if not names:
        return Ranging()
    ranges, anchors, prints = Ranging(names).encoded(taught.ranges), None, None
    if places.positioned.any():
        anchors = placed_anchors(places, [placed.get(identity(name)) for name in names])
        anchors = surveyed_anchors(anchors, places, taught, ranges) if ranges else anchors
    if ranges:
        room = places.numbers(taught)[0]
        if len(rows := np.flatnonzero((ranges.heard > 0) & ~taught.positioned & (room >= 0))):
            prints = RangePrints.of(room[rows], ranges.take(rows), len(names))
    return Ranging(names, anchors, prints)


def _with_use(locator: Locator, encoder: Encoder, scans: Scans | None) -> Locator:
    """Scans with more ranges than a position needs show the offsets of anchors that are only placed."""
    anchors = locator.ranging.anchors
    if not (anchors and scans and scans.ranges) or all(anchors.detours):
        return locator
    rich = np.flatnonzero((scans.ranges.readings.heard >= FEWEST_RANGES) & ~scans.positioned)
    if len(rich) < FEWEST_USE:
        return locator
    queries = encoder.singly(scans.take(rich[:: len(rich) // MOST_USE + 1]))
    decisions = locator.locate(queries)
    measured = [anchors.measured(queries, row) for row in range(queries.size)]
    rows = [row for row, own in enumerate(measured) if len(own.anchor) >= FEWEST_RANGES and decisions.storey[row] >= 0]
    if len(rows) < FEWEST_USE:
        return locator
    points = (decisions.x + 1j * decisions.y)[rows]
    anchors = calibrated_by_use(anchors, [measured[row] for row in rows], decisions.storey[rows], points)
    return replace(locator, ranging=replace(locator.ranging, anchors=anchors))


def _reckoner(places: Places, layout: Layout, taught: Scans, paces: Paced | None, folds: Sequence[Fold]) -> Reckoner:
    """Without walks in the survey, north is the anchor's, or else each track must find it."""
    usual = Reckoner(Gait.anchored(layout.anchor.bearing) if layout.anchor else Gait())
    if paces is None:
        return usual
    walks = _surveyed(places, taught, paces)
    usual = replace(usual, floor_height=_floor_height(places, walks))
    gait = Gait.fit(walks) if walks else None
    if not gait:
        log.warning(
            "The survey's steps teach neither stride, north nor the magnetic field. For that, survey with x, y and "
            "time while walking, with the phone held before you. %s",
            UNMATCHED,
        )
        return usual
    usual, steps = replace(usual, gait=gait), gait.footprints(walks)
    log.info("Learned the stride and north from %d steps.", len(steps.time))
    live, replay = _widenings(usual, steps, places, layout, paces, folds)
    return replace(_mapped(usual, steps), live_widening=live, replay_widening=replay)


def _keys(scans: Scans, first: Ints) -> list[tuple[str, str]]:
    return list(zip(scans.device[first], scans.session[first], strict=True))


def _surveyed(places: Places, taught: Scans, paces: Paced) -> list[Surveyed]:
    storey = places.numbers(taught)[1]
    rows = np.flatnonzero(taught.positioned & taught.given("time") & (storey >= 0))
    if not len(rows):
        return []
    order, start = taught.take(rows).walks()
    rows = rows[order]
    time, storey, points = taught.time[rows], storey[rows], (taught.x + 1j * taught.y)[rows]
    found = zip(paces_of(paces, _keys(taught, rows[start[:-1]]), start, time), pairwise(start), strict=True)
    return [Surveyed(time[a:b], storey[a:b], points[a:b], own) for own, (a, b) in found if len(own)]


def _floor_height(places: Places, walks: Sequence[Surveyed]) -> float:
    """The slope of height on floor within the walks. The usual height is worth one scan on another floor."""
    covariance, variance = FLOOR_HEIGHT, 1.0
    for walk in walks:
        height, floor = heights(walk.paces, walk.time), places.floors[walk.storey]
        if (both := np.isfinite(height + floor)).any():
            floor = floor[both] - floor[both].mean()
            covariance += floor @ height[both]
            variance += floor @ floor
    return float(np.clip(covariance / variance, 2.3, 10))


def _take(steps: Footprints, rows: Bools) -> Footprints:
    return Footprints._make(column[rows] for column in steps)


def _mapped(reckoner: Reckoner, steps: Footprints) -> Reckoner:
    felt, field = _take(steps, np.isfinite(steps.field.sum(axis=1))), None
    if len(felt.time) >= FEWEST_STEPS:
        field = FieldMap.fit(felt.walk, felt.storey, felt.points, felt.facing, felt.length, felt.field)
    return replace(reckoner, paths=Paths.of(steps) if len(steps.time) else None, magnetic=field)


def _widenings(
    usual: Reckoner, steps: Footprints, places: Places, layout: Layout, paces: Paced, folds: Sequence[Fold]
) -> tuple[float, float]:
    """Follow held-out walks, on maps made without their steps, and see how far the truth lies in the cloud's radii."""
    ratios: dict[bool, list[float]] = {True: [], False: []}
    for fold in folds:
        start = fold.walk_start[: np.searchsorted(fold.walk_start, REHEARSED / len(folds)) + 1]
        rows = np.arange(start[-1])
        truth, queries = fold.walks.truth.take(rows), fold.walks.recorded.take(rows)
        if not (len(truth) and truth.given("time").all()):
            continue
        # A fold may lack a storey, and number the others in its own way.
        own = fold.locator.method.places
        storey = own.numbers(
            Scans.from_dicts([{}] * len(places.floors), floor=places.floors, building=places.buildings)
        )
        kept = storey[1][steps.storey] >= 0
        for first, last in zip(truth.time[start[:-1]], truth.time[start[1:] - 1], strict=True):
            kept &= (steps.time < first) | (steps.time > last)
        mapped = _mapped(usual, _take(steps._replace(storey=storey[1][steps.storey]), kept))
        locator = replace(fold.locator, reckoner=mapped, walls=layout)
        taken = Steps.of(truth.time, queries, np.zeros(len(truth), bool))
        found, alone = paces_of(paces, _keys(truth, start[:-1]), start, truth.time), locator.locate(queries)
        for live, own_ratios in ratios.items():
            for belief in Phones(start, found, [b""] * len(found)).beliefs(locator, taken, queries, alone, live):
                true = complex(truth.x[belief.row], truth.y[belief.row])
                own_ratios.append(abs(belief.mean - true) / belief.radius)
    return _widening(ratios[True], usual.live_widening), _widening(ratios[False], usual.replay_widening)


def _widening(ratios: list[float], usual: float) -> float:
    known = [ratio for ratio in ratios if np.isfinite(ratio)]
    if not known:
        return usual
    return float(
        (len(known) * max(np.quantile(known, 0.9), LEAST_WIDENING) + USUAL_SCANS * usual) / (len(known) + USUAL_SCANS)
    )
