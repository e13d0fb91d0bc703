"""Probability calibration, radii and the threshold for `known`, from how held-out scans fared."""

import math
from typing import NamedTuple

import numpy as np

from roomprint.arrays import Floats, factorize
from roomprint.core.geometry import nearest, points, spacing
from roomprint.core.scans import Scans
from roomprint.inference.decision import Confidence
from roomprint.inference.presets import Preset
from roomprint.places import Queries
from roomprint.validation.folds import Fold, Outcome

SMOOTHINGS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4)
FLOORS = (0.25, 0.5, 1.0, 2.0)  # of the radius, against the median miss
COVERAGE = 0.9
KNOWN, MOST_MARGIN = 0.99, 3.0
FEWEST_SCANS = 20
RADIUS_IN_SPACINGS = 1.5  # at least, where held-out scans are from surveyed points, since later ones are not
ONE_VISIT_DOUBT, ONE_VISIT_SCANS = 0.15, 20  # in a survey of one visit, and the scans a room that halve it
NOVEL_DOUBT, USUAL_NOVELTY, NOVELTY_SCALE = 0.35, 1.1, 0.25
MOST_WIDENING = 1.5


class Caution(NamedTuple):
    """What held-out scans cannot show."""

    doubt: float  # the chance that a scan is from a part of its room that the survey missed
    widening: float  # of the radius
    least_radius: float  # metres


def caution(taught: Scans, optimistic: bool, folds: list[Fold], use: Queries | None) -> Caution:
    """The novelty of use is its mean dissimilarity to the survey, over that of held-out scans. It widens the radius.

    Scans held out from the same visit are near twins of the rest, so they need a further doubt. That is
    NOVEL_DOUBT · (1 - exp(-(novelty - USUAL_NOVELTY) / NOVELTY_SCALE)), but at most the model's own doubt of that use.
    Without use it goes by the survey's size.
    """
    placed, rooms = taught.take(taught.positioned), len(np.unique(taught.room))
    gap = spacing(factorize(placed.building, placed.floor), placed.x, placed.y) if len(placed) > 2 else 0.0
    if gap and not _at_surveyed_points(folds[0], gap / 4):
        gap = 0.0
    novelty, doubt = 1.0, ONE_VISIT_DOUBT * ONE_VISIT_SCANS / (ONE_VISIT_SCANS + len(taught) / rooms)
    if use is not None:
        locator = folds[0].locator
        scores = locator.score(use)
        fits = scores.fit, locator.score(folds[0].singles.recorded).fit
        later, held_out = (1 - fit[fit > locator.known_threshold] for fit in fits)
        if len(later) and len(held_out):
            novelty = float(later.mean() / (held_out.mean() + 1e-3))
            unsure = 1 - float(locator.decide(scores).probabilities[scores.fit > locator.known_threshold, 0].mean())
            doubt = min(NOVEL_DOUBT * -math.expm1(-max(novelty - USUAL_NOVELTY, 0) / NOVELTY_SCALE), unsure)
    return Caution(doubt * optimistic, min(max(novelty, 1.0) ** 2, MOST_WIDENING), RADIUS_IN_SPACINGS * gap)


def _at_surveyed_points(fold: Fold, metres: float) -> bool:
    places, truth = fold.locator.method.places, fold.singles.truth
    trained = points(places.storey, places.x, places.y)[places.positioned]
    tested = points(places.numbers(truth)[1], truth.x, truth.y)[truth.positioned]
    return bool(len(trained) and len(tested) and np.median(nearest(trained, tested, 1)[0]) < metres)


def fit_confidence(outcomes: list[Outcome], caution: Caution) -> Confidence:
    confidence = Confidence()
    misses = np.concatenate([outcome.misses for outcome in outcomes])
    if len(misses) >= FEWEST_SCANS:
        spread = np.nan_to_num(np.concatenate([o.decisions.radius[o.sample.truth.positioned] for o in outcomes]))
        _, confidence = min(_radius(spread, misses, floor) for floor in FLOORS)
    widened = confidence.radius_scale * caution.widening
    confidence = confidence._replace(radius_scale=widened, least_radius=caution.least_radius, margin=_margin(outcomes))

    right = np.concatenate([outcome.right for outcome in outcomes])
    rooms = max(len(outcome.locator.method.places.rooms) for outcome in outcomes)
    if not len(right) or rooms < 2:
        return confidence
    # A few visits without a mistake are no proof that there will be none.
    least = 1 / (len(np.unique(np.concatenate([outcome.sample.group for outcome in outcomes]))) + 30)

    def attempt(temperature: float) -> tuple[float, Confidence]:
        decided = ((o.decided_at(temperature), o.sample.truth.given("room")) for o in outcomes)
        belief, losses = np.concatenate([decisions.probabilities[roomed, 0] for decisions, roomed in decided]), []
        for smoothing in SMOOTHINGS:
            tried = confidence._replace(temperature=temperature, smoothing=max(smoothing, least))
            chance = tried.probability(belief, rooms)
            surprise = -np.log(np.where(right, chance, 1 - chance)).sum()
            losses.append((surprise + 2 * np.log(temperature) ** 2, tried))  # on little evidence, stay near 1
        return min(losses)

    best = min(attempt(4.0**power) for power in range(-1, 5))
    for factor in (2.0, 2**0.5, 2**0.25):
        best = min(best, attempt(best[1].temperature * factor), attempt(best[1].temperature / factor))
    return best[1]._replace(smoothing=1 - (1 - best[1].smoothing) * (1 - caution.doubt))


def _margin(outcomes: list[Outcome]) -> float:
    """One that leaves nearly all held-out scans in some room, by odds of e to 1."""
    nowhere = np.concatenate([outcome.scores.nowhere for outcome in outcomes])
    return float(np.clip(np.quantile(nowhere, KNOWN), 0, MOST_MARGIN) + 1) if len(nowhere) else 0.0


def _radius(spread: Floats, misses: Floats, floor: float) -> tuple[float, Confidence]:
    """The radius that covers enough misses, with its pinball loss, which is least for the true percentile."""
    unscaled = Confidence(radius_scale=1.0, radius_floor=floor * max(float(np.median(misses)), 0.5))
    scale = max(float(np.quantile(misses / unscaled.radius(spread), COVERAGE)), 0.5)
    over = misses - scale * unscaled.radius(spread)
    return float(np.maximum(COVERAGE * over, (COVERAGE - 1) * over).mean()), unscaled._replace(radius_scale=scale)


def known_threshold(outcomes: list[Outcome], preset: Preset) -> float:
    """A goodness of fit clearly worse than that of nearly all held-out scans."""
    fit = np.concatenate([outcome.scores.fit for outcome in outcomes])
    fit = fit[np.isfinite(fit)]
    if len(fit) < FEWEST_SCANS:
        return preset.known_threshold
    low, middle = np.quantile(fit, (0.01, 0.5))
    return float(np.clip(low - 0.4 * (middle - low) - 1e-6, *preset.threshold_bounds))
