"""How wrong some fixes are: for each scan, in sum, and with what uncertainty."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from roomprint.arrays import Floats, Ints, Texts
from roomprint.core.fix import Fixes
from roomprint.core.scans import Scans

FLOOR_HEIGHT = 4.0
IPIN_FLOOR, IPIN_BUILDING = 15.0, 50.0  # metres added for each floor off, and for a wrong building
RESAMPLES, BINS = 1000, 1000
FEWEST_GROUPS, MOST_GROUPS = 5, 1000

Errors = Mapping[str, Floats]


class Metric(NamedTuple):
    title: str
    column: str  # of `scan_errors`
    unit: Literal["%", "m"]  # a share is kept as a fraction, and shown in percent
    quantile: float | None = None  # otherwise the mean


METRICS = {
    "accuracy": Metric("right room", "right_room", "%"),
    "probability": Metric("stated probability", "probability", "%"),
    "mean": Metric("mean", "error", "m"),
    "median": Metric("median", "error", "m", 0.5),
    "p75": Metric("75th", "error", "m", 0.75),
    "p90": Metric("90th", "error", "m", 0.9),
    "ipin": Metric("IPIN", "ipin_error", "m", 0.75),
    "floor": Metric("right floor", "right_floor", "%"),
    "building": Metric("right building", "right_building", "%"),
    "in_radius": Metric("in radius", "in_radius", "%"),
    "unknown": Metric("unknown", "unknown", "%"),
}


def scan_errors(truth: Scans, fixes: Fixes, floor_height: float = FLOOR_HEIGHT) -> dict[str, Floats]:
    """The columns that both sides support, with NaN where a scan lacks the label. Yes is 1 and no is 0.

    `error` is the 3D distance with floors `floor_height` apart; 0 makes it 2D. An empty room, floor or building
    is a wrong one. Every scan that has a true position needs an answered one.
    """
    errors: dict[str, Floats] = {}
    if "room" in fixes.columns and truth.has("room"):
        errors |= _room_errors(truth, fixes)
    if "x" in fixes.columns and truth.positioned.any():
        errors |= _position_errors(truth, fixes, floor_height)
    errors["unknown"] = np.asarray(~fixes.known, float)
    return errors


def _room_errors(truth: Scans, fixes: Fixes) -> dict[str, Floats]:
    labelled = truth.given("room")
    errors: dict[str, Floats] = {"right_room": np.where(labelled, fixes.room == truth.room, np.nan)}
    if "probability" in fixes.columns:
        errors["probability"] = np.where(labelled, np.nan_to_num(fixes.probability), np.nan)
    return errors


def _position_errors(truth: Scans, fixes: Fixes, floor_height: float) -> dict[str, Floats]:
    answers = fixes.columns
    flat = np.hypot(fixes.x - truth.x, fixes.y - truth.y)
    if np.isnan(flat[truth.positioned]).any():
        raise ValueError("Some fixes have no position. Locate with always_guess.")
    errors: dict[str, Floats] = {}
    floors_off = np.zeros(len(truth))
    if "floor" in answers and truth.has("floor"):
        gap = np.nan_to_num(np.abs(fixes.floor - truth.floor), nan=1)
        floors_off = np.where(truth.given("floor"), gap, 0)
        errors["right_floor"] = np.where(truth.positioned & truth.given("floor"), floors_off == 0, np.nan)
    wrong_building = np.zeros(len(truth), bool)
    if "building" in answers and truth.has("building"):
        wrong_building = truth.given("building") & (fixes.building != truth.building)
        errors["right_building"] = np.where(truth.positioned & truth.given("building"), ~wrong_building, np.nan)
    errors["error"] = np.hypot(flat, floors_off * floor_height)
    errors["error_2d"] = flat
    # A floor or building that is not answered would escape its penalty, unless the site has only one.
    if all(name in answers or len(np.unique(getattr(truth, name))) == 1 for name in ("floor", "building")):
        errors["ipin_error"] = flat + IPIN_FLOOR * floors_off + IPIN_BUILDING * wrong_building
    if "radius" in answers:
        errors["in_radius"] = np.where(truth.positioned, flat <= fixes.radius, np.nan)
    return errors


def figures(errors: Errors) -> dict[str, float]:
    """Each of the METRICS that the errors support."""
    found = {}
    for name, metric in METRICS.items():
        values = errors.get(metric.column)
        if values is None or np.isnan(values).all():
            continue
        found[name] = float(np.nanmean(values) if metric.quantile is None else np.nanquantile(values, metric.quantile))
    return found


class Bootstrap:
    """Resamples whole groups of scans. Every method meets the same resamples, so their differences are paired."""

    def __init__(self, group: Ints) -> None:
        rng = np.random.default_rng(0)
        groups = int(group.max()) + 1
        # Joining independent groups at random leaves them independent, and bounds the work.
        self.group = (rng.permutation(groups) % MOST_GROUPS)[group]
        self.count = min(groups, MOST_GROUPS)
        # How often each resample draws each group.
        self.weights = rng.multinomial(self.count, np.full(self.count, 1 / self.count), RESAMPLES).astype(float)

    def draws(self, errors: Errors, name: str) -> Floats:
        """A metric in each resample. Quantiles are found to a thousandth of the scans."""
        metric = METRICS[name]
        given = ~np.isnan(errors[metric.column])
        values = errors[metric.column][given]
        group = self.group[given]
        size = self.weights @ np.bincount(group, minlength=self.count)
        size[size == 0] = np.nan
        if metric.quantile is None:
            return np.asarray(self.weights @ np.bincount(group, values, self.count) / size)
        edges = np.unique(np.quantile(values, np.linspace(0, 1, BINS + 1), method="higher"))
        cell = group * len(edges) + np.searchsorted(edges, values)
        histograms = np.bincount(cell, minlength=self.count * len(edges)).reshape(self.count, -1)
        up_to_edge = self.weights @ histograms.cumsum(axis=1, dtype=float)
        first_edge = np.argmax(up_to_edge >= metric.quantile * size[:, None], axis=1)
        return np.where(size > 0, edges[first_edge], np.nan)

    def interval(self, draws: Floats) -> tuple[float, float] | None:
        """The middle 95% of the draws; None if there are too few groups to tell."""
        if self.count < FEWEST_GROUPS:
            return None
        low, high = np.nanquantile(draws, (0.025, 0.975)).tolist()
        return low, high


class Pair(NamedTuple):
    rooms: tuple[str, str]
    mistaken: int  # scans of either room that were given the other
    scans: int  # of both rooms


class Confusion:
    """How often each room was given for each true room."""

    def __init__(self, truth: Texts, answer: Texts) -> None:
        labelled = truth != ""
        self.counts: Counter[tuple[str, str]] = Counter(zip(truth[labelled], answer[labelled], strict=True))
        self.scans: Counter[str] = Counter(truth[labelled])
        self.accuracy = {room: self.counts[room, room] / count for room, count in sorted(self.scans.items())}

    def pairs(self) -> list[Pair]:
        """Most confused first, by the share of their scans; a few scans alone do not make a large share."""
        both = {(min(true, given), max(true, given)) for true, given in self.counts if given not in ("", true)}
        pairs = [Pair((a, b), self.counts[a, b] + self.counts[b, a], self.scans[a] + self.scans[b]) for a, b in both]
        return sorted(pairs, key=lambda pair: (-pair.mistaken / (pair.scans + 10), pair.rooms))
