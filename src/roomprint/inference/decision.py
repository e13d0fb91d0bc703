"""From scores over places to a room and a position, and how far to trust them."""

import math
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel, subroutine
from roomprint.core.rows import filled, greater, rank
from roomprint.core.scratch import per_thread
from roomprint.places import Estimator, Places, Scores

ROOMS_KEPT = 5
SPREAD_TEMPERATURE = 1.5  # the spread looks a little beyond the places that make the position
FAINTEST_SCORE = -60.0  # below the best, so that no weight underflows

_UNDECODED, _NO_CEILING = np.empty(0, np.int32), np.empty(0)


class Decisions(NamedTuple):
    """Fixes as arrays, with a row for each of Q queries."""

    rooms: Ints  # Q x ROOMS_KEPT: the answer and then the likeliest others, padded with -1
    probabilities: Floats  # of each of those
    storey: Ints  # -1 without a position
    x: Floats
    y: Floats
    radius: Floats  # before calibration, the belief's mean distance from x, y
    known: Bools

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Ints) -> "Decisions":
        return Decisions._make(column[rows] for column in self)


class Confidence(NamedTuple):
    """Probability calibration, fitted on held-out scans: temperature scaling (Guo et al. 2017) with label smoothing.

    probability = (1 - smoothing) · belief + smoothing / rooms
    radius = max(least_radius, radius_scale · √(spread² + radius_floor²))
    """

    temperature: float = 1.0  # divides the scores
    smoothing: float = 0.02  # the chance that the scores mislead altogether
    radius_scale: float = 1.5
    radius_floor: float = 2.0  # metres
    least_radius: float = 0.0  # metres
    margin: float = 0.0  # in log-likelihood, by which "none of the rooms" must win

    def probability(self, belief: Floats, rooms: int) -> Floats:
        return np.asarray(_probability(self, belief, rooms))

    def radius(self, spread: Floats) -> Floats:
        return np.asarray(_radius(self, spread))

    def variance(self, spread: Floats) -> Floats:
        """Along each axis, of the round Gaussian that has 9 in 10 within the radius."""
        return self.radius(spread) ** 2 / (2 * math.log(10))


class _Work(NamedTuple):
    """Scratch for one query: a column for each of its candidates, and a tally."""

    place: Ints
    score: Floats
    counted: Bools
    label: Ints
    weight: Floats
    tally: Floats  # of each room or storey; all 0 between queries


def decide(
    places: Places,
    estimator: Estimator,
    scores: Scores,
    temperature: float = 1.0,
    decoded: Ints | None = None,
) -> Decisions:
    """The likeliest room, or the one `decoded` already; that room's likeliest storey; and the mean position there.

    Only the best k candidates count. With the prior π and the scores L, a room's belief and the position are

        belief(r) ∝ Σ over places p of r: π(p) · exp(L(p) / temperature),    position = Σ w(p) · (x, y)(p) / Σ w(p)

    where w = π · exp(L). An unweighted estimator has w = π, and belief(r) ∝ (Σ π(p))^(1 / temperature).
    The position is over the storey, not the room, whose choice among several likely ones would pull it off centre.
    """
    count = len(scores.rest)
    rooms, beliefs = np.empty((count, ROOMS_KEPT), np.int32), np.empty((count, ROOMS_KEPT))
    position = np.empty(count, np.int32), np.empty(count), np.empty(count), np.empty(count)
    decisions = rooms, beliefs, *position, np.empty(count, bool)
    settings = int(estimator.k), estimator.weighted, float(temperature)
    site, work = _prepared(places, scores.place.shape[1])
    _decide(site, work, *scores[:3], _UNDECODED if decoded is None else decoded, *settings, decisions)
    return Decisions._make(decisions)


def calibrate(
    decisions: Decisions,
    places: Places,
    confidence: Confidence,
    scores: Scores,
    threshold: float,
    ceiling: Floats = _NO_CEILING,
) -> None:
    """Turn beliefs into probabilities, of which the first stays under its `ceiling`, and spreads into radii.

    A query is known if its goodness of fit is above the threshold, and its room is likelier than none of the rooms.
    """
    numbers = _numbers(confidence)
    _calibrate((*decisions,), places.on_the_map, numbers, scores.fit, scores.nowhere, float(threshold), ceiling)


@lru_cache
def _numbers(confidence: Confidence) -> tuple[float, ...]:
    return tuple(map(float, confidence))


@subroutine
def _probability(confidence: Confidence, belief: Any, rooms: int) -> Any:
    smoothed = belief * (1 - confidence.smoothing) + confidence.smoothing / (rooms or 1)
    return np.minimum(smoothed, 1.0)  # it can round to over 1


@subroutine
def _radius(confidence: Confidence, spread: Any) -> Any:
    return np.maximum(
        confidence.radius_scale * np.sqrt(spread**2 + confidence.radius_floor**2), confidence.least_radius
    )


@kernel
def _calibrate(
    decision_fields: Any,
    on_the_map: Bools,
    confidence_fields: Any,
    fit: Floats,
    nowhere: Floats,
    threshold: float,
    ceiling: Floats,
) -> None:
    decisions, confidence = Decisions(*decision_fields), Confidence(*confidence_fields)
    chances = decisions.probabilities
    for q in range(len(fit)):
        odds = np.exp(nowhere[q] - confidence.margin) if len(nowhere) else 0.0
        somewhere = 1 / (1 + chances[q, 0] * odds)
        for slot in range(ROOMS_KEPT):
            chances[q, slot] = _probability(confidence, chances[q, slot], len(on_the_map))
        if len(ceiling):
            chances[q, 0] = np.minimum(chances[q, 0], np.maximum(ceiling[q], chances[q, 1]))
        for slot in range(ROOMS_KEPT):
            chances[q, slot] *= somewhere
        if decisions.rooms[q, 0] >= 0 and not on_the_map[decisions.rooms[q, 0]]:
            decisions.storey[q] = -1
        decisions.radius[q] = _radius(confidence, decisions.radius[q])
        decisions.known[q] = fit[q] > threshold and odds <= 1


@per_thread
def _prepared(places: Places, candidates: int) -> tuple[Any, ...]:
    size = max(candidates, len(places.faint)) + 1
    columns = (np.empty(size, dtype) for dtype in (np.uint32, float, bool, np.int32, float))
    site = places.room, places.storey, places.x, places.y, places.prior, places.room_prior, places.faint
    return site, (*columns, np.zeros(len(places.rooms) + len(places.floors)))


@kernel
def _decide(
    site: Any,
    work_fields: Any,
    candidates: Ints,
    all_scores: Floats,
    rest: Floats,
    decoded: Ints,
    k: int,
    weighted: bool,
    temperature: float,
    decisions: Any,
) -> None:
    room, _, _, _, prior, room_prior, faint = site
    rooms, beliefs, storey, x, y, spread, known = decisions
    work = _Work(*work_fields)
    place, score, counted = work.place, work.score, work.counted
    for q in range(len(rest)):
        heard, chosen, best, roomed = filled(candidates, q), decoded[q] if len(decoded) else -1, -np.inf, False
        size = heard or len(faint)
        for c in range(size):
            place[c], score[c] = (candidates[q, c], all_scores[q, c]) if heard else (faint[c], rest[q])
        for c in range(size):
            best, counted[c] = greater(best, score[c]), k >= size or heard == 0 or rank(score[:size], c) < k
            roomed |= counted[c] and room[place[c]] >= 0
        for slot in range(ROOMS_KEPT):
            rooms[q, slot], beliefs[q, slot] = -1, 0.0

        if len(room_prior):
            # Mass is counted above the level of all other places, whose own is then known without visiting them.
            top = greater(best, rest[q])
            level = np.exp((rest[q] - top) / temperature) if weighted else 0.0
            for c in range(size):
                work.weight[c], work.label[c] = 0.0, -1
                if counted[c] or not roomed or (weighted and chosen >= 0):
                    likelihood = np.exp((score[c] - top) / temperature) if weighted else 1.0
                    work.weight[c], work.label[c] = prior[place[c]] * (likelihood - level), room[place[c]]
            _rate_rooms(
                work, size, level, 1.0 if weighted else 1 / temperature, room_prior, chosen, rooms[q], beliefs[q]
            )
        storey[q], x[q], y[q], spread[q] = _locate(site, work, size, best, weighted, rooms[q, 0])
        known[q] = True


@subroutine
def _rate_rooms(
    work: _Work, size: int, level: float, power: float, room_prior: Floats, chosen: int, rooms: Ints, beliefs: Floats
) -> None:
    """From the candidates' labels and weights, write the likeliest rooms and their beliefs, with the `chosen` first."""
    label, mass, tally, found, total = work.label, work.weight, work.tally, 0, level + 1e-300
    for c in range(size):
        if label[c] >= 0:
            tally[label[c]] += mass[c] + 1e-300
        else:
            total += mass[c]
    if chosen >= 0:
        label[size], size = chosen, size + 1
        tally[chosen] += 1e-300
    for c in range(size):  # each room takes the place of a candidate that has been read
        room = label[c]
        if room >= 0 and tally[room]:
            label[found], mass[found], tally[room] = room, tally[room] if power == 1 else tally[room] ** power, 0.0
            total, found = total + mass[found], found + 1
    for slot in range(found if found < ROOMS_KEPT else ROOMS_KEPT):
        first = 0
        for other in range(found):
            if label[other] == chosen if slot == 0 and chosen >= 0 else mass[other] > mass[first]:
                first = other
        rooms[slot], beliefs[slot] = label[first], greater(mass[first] + room_prior[label[first]] * level, 0.0) / total
        mass[first] = -np.inf


@subroutine
def _locate(
    site: Any, work: _Work, size: int, best: float, weighted: bool, answer: int
) -> tuple[int, float, float, float]:
    """The storey or -1, x, y and the spread."""
    (room, storey, x, y, prior, _, _), (place, score, counted, priority, weight, tally) = site, work
    # Of the places with a position, the best k count. The room answered chooses the storey, if it has any of them.
    first = 0
    for c in range(size):
        p, priority[c] = place[c], 0
        if not np.isnan(x[p]):
            priority[c] = 1 + 2 * counted[c] + (room[p] == answer or room[p] < 0)
            weight[c] = prior[p] * (np.exp(greater(score[c] - best, FAINTEST_SCORE)) if weighted else 1.0)
            first = priority[c] if priority[c] > first else first
    if first == 0:
        return -1, np.nan, np.nan, np.nan
    for c in range(size):
        tally[storey[place[c]]] += weight[c] if priority[c] == first else 0.0
    chosen, most = -1, 0.0
    for c in range(size):
        if tally[storey[place[c]]] > most:
            chosen, most = storey[place[c]], tally[storey[place[c]]]
        tally[storey[place[c]]] = 0.0

    at_x = at_y = total = 0.0
    for c in range(size):
        if storey[place[c]] == chosen and priority[c] and (counted[c] or first < 3):
            at_x, at_y, total = at_x + weight[c] * x[place[c]], at_y + weight[c] * y[place[c]], total + weight[c]
    at_x, at_y, distance, total = at_x / total, at_y / total, 0.0, 1e-300
    for c in range(size):
        if priority[c]:
            p = place[c]
            wider = prior[p] * np.exp((score[c] - best) / SPREAD_TEMPERATURE)
            distance, total = distance + wider * np.sqrt((x[p] - at_x) ** 2 + (y[p] - at_y) ** 2), total + wider
    return chosen, at_x, at_y, distance / total
