"""Settings chosen on held-out scans. A default gives way only to a clear gain."""

from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os import cpu_count
from typing import Any

import numpy as np

from roomprint.arrays import Floats
from roomprint.core.geometry import spacing
from roomprint.core.layout import Layout
from roomprint.core.progress import progress
from roomprint.inference.decision import Confidence
from roomprint.inference.locator import Locator, Mode, Tracking
from roomprint.inference.presets import Preset
from roomprint.tracking.motion import FEWEST_MOVES, Smoothing
from roomprint.validation.confidence import Caution, fit_confidence, known_threshold
from roomprint.validation.folds import Fold, Outcome

# The usual exponents. With positions, distance already holds a device in its room, and the Kalman filter smooths.
ROOMS, ROOMS_AND_POSITIONS, POSITIONS = 1.0, 1.7, 16.0
REPLAY = 0.6  # against live tracking, since replay has twice the scans, and no lag to make up
USUAL_TEMPERATURE = 2.0  # up to which the exponents hold as they are
# Of a modelled map: the chance that it misleads, and the radius's floor against the gap between emitters.
MODELLED_DOUBT, MODELLED_RADIUS, USUAL_GAP = 0.15, 0.55, 4.0
TRACKED_RADIUS = 0.65  # against that of a single scan

Settings = dict[str, Any]


def tune(
    locator: Locator, folds: list[Fold], preset: Preset, caution: Caution, fixed: Container[str]
) -> tuple[Locator, list[Fold]]:
    """Settle the method's choices, then the smoothing of walks, and the confidence of each kind of answer."""
    with ThreadPoolExecutor(cpu_count()) as pool:

        def attempt(settings: Settings) -> list[Outcome]:
            return list(pool.map(lambda fold: fold.with_method(settings).alone(), folds))

        # Held-out scans are an imperfect rehearsal of later ones, so a gain must be twice its standard error.
        choices = {name: values for name, values in locator.method.choices().items() if name not in fixed}
        settings, outcomes = _descend(attempt, choices, 2.0)
        alone, method = fit_confidence(outcomes, caution), locator.method.chosen(settings)
        folds = [fold.with_method(settings) for fold in folds]
        folds = [replace(fold, locator=replace(fold.locator, alone=alone)) for fold in folds]
        live, replay = _tracking(pool, folds, "live", caution), _tracking(pool, folds, "marginal", caution)
    threshold = known_threshold(outcomes, preset)
    return replace(locator, method=method, known_threshold=threshold, alone=alone, live=live, replay=replay), folds


def untuned(locator: Locator, layout: Layout) -> Locator:
    """With the usual smoothing and confidence for its kind of site, where no scans can be held out."""
    alone = tracked = Confidence()
    if layout.emitters:
        placed = [(emitter.floor, emitter.x, emitter.y) for emitter in layout.emitters if emitter.x is not None]
        gap = spacing(*np.array(placed).T) if len(placed) > 2 else USUAL_GAP
        alone = Confidence(smoothing=MODELLED_DOUBT, radius_floor=MODELLED_RADIUS * gap)
        tracked = alone._replace(radius_scale=TRACKED_RADIUS * alone.radius_scale)
    locator = replace(locator, alone=alone)
    live, replay = (Tracking(_usual_smoothing(locator, live), tracked) for live in (True, False))
    return replace(locator, live=live, replay=replay)


def _usual_smoothing(locator: Locator, live: bool) -> Smoothing:
    if not locator.motion.rooms.timed:
        return Smoothing()
    if not locator.method.places.rooms:
        return Smoothing(POSITIONS)
    exponent = (ROOMS_AND_POSITIONS if locator.motion.area else ROOMS) * (1.0 if live else REPLAY)
    return Smoothing(exponent / max(locator.alone.temperature / USUAL_TEMPERATURE, 1.0))


def _tracking(pool: ThreadPoolExecutor, folds: list[Fold], mode: Mode, caution: Caution) -> Tracking:
    locator, walked = folds[0].locator, [fold for fold in folds if len(fold.walks.truth)]
    usual, choices = _usual_smoothing(locator, mode == "live"), {}
    if locator.motion.rooms.timed:
        factors = (0.5, 2, 4, 16) if locator.method.places.rooms else (1 / 16, 1 / 4)
        choices = {"exponent": [usual.exponent * factor for factor in factors]}
    if locator.motion.area:
        choices |= {"noise": [0.1, 0.25, 1.5], "lead": [0.5, 1.0, 2.0, 3.0]}
    if not walked:
        return Tracking(usual, locator.alone)

    def attempt(settings: Settings) -> list[Outcome]:
        return list(pool.map(lambda fold: fold.tracked(usual._replace(**settings), mode), walked))

    # Stays alone would always ask for more smoothing.
    settings, outcomes = _descend(
        attempt,
        choices if sum(fold.moves for fold in walked) >= FEWEST_MOVES else {},
        2.0 if locator.method.places.rooms else 1.0,
    )
    return Tracking(usual._replace(**settings), fit_confidence(outcomes, caution))


def _descend(
    attempt: Callable[[Settings], list[Outcome]], choices: Mapping[str, Sequence[Any]], standard_errors: float
) -> tuple[Settings, list[Outcome]]:
    """Settle one setting after another."""
    settings: Settings = {}
    outcomes = attempt(settings)
    samples = [outcome.sample for outcome in outcomes]
    groups = [s.group[s.truth.given("room")] for s in samples] + [s.group[s.truth.positioned] for s in samples]
    group = np.unique(np.concatenate(groups), return_inverse=True)[1]
    # Wrong rooms and metres count alike, each against its own level at the start.
    scales = [losses.sum() / max(len(losses), 1) + 1e-3 for losses in _losses(outcomes)]

    def by_group(outcomes: list[Outcome]) -> Floats:
        losses = np.concatenate([a / b for a, b in zip(_losses(outcomes), scales, strict=True)])
        return np.bincount(group, losses).astype(float)

    for name in progress(choices, "Tuning"):
        held, best_gain = by_group(outcomes), 0.0
        for tried in [settings | {name: value} for value in choices[name]]:
            gains = held - by_group(result := attempt(tried))
            if (gain := gains.sum() - standard_errors * np.sqrt(gains @ gains)) > best_gain:
                settings, outcomes, best_gain = tried, result, gain
    return settings, outcomes


def _losses(outcomes: list[Outcome]) -> tuple[Floats, Floats]:
    return 1.0 - np.concatenate([o.right for o in outcomes]), np.concatenate([o.distances for o in outcomes])
