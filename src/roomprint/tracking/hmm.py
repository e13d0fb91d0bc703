"""The forward filter and the backward pass of a hidden Markov model over places (Rabiner 1989), with pruning.

    predict:   prior_t(j) = Σᵢ alpha_t-1(i) · T(i, j)
    update:    alpha_t(j) ∝ prior_t(j) · p(scan_t | j)^exponent_t
    backward:  beta_t(i) = Σⱼ T(i, j) · p(scan_t+1 | j)^exponent_t+1 · beta_t+1(j);    replay believes alpha_t · beta_t

A belief is held as the logarithm of its ratio to the places' prior: for the KEPT heaviest places, and in a last
column for all others.
"""

from typing import Any, NamedTuple

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.jit import kernel, subroutine
from roomprint.core.rows import filled, greater, lesser, rank
from roomprint.core.scratch import per_thread
from roomprint.places import Places, Scores
from roomprint.tracking.motion import JUMP, Chain, Motion, Pace
from roomprint.tracking.state import KEPT, LONG_GAP, State, States
from roomprint.tracking.transitions import Ends, Ground, transition_matrix


class Filtered(NamedTuple):
    """A row for each step."""

    place: Ints  # the KEPT heaviest, padded with -1
    belief: Floats  # in those, and in all others
    evidence: Floats  # what the scan added to that belief


class _Work(NamedTuple):
    """Scratch for one step. Its targets are the scan's candidates, and the places that the belief held."""

    target: Ints
    score: Floats  # of each target, and last of all other places
    belief: Floats  # likewise
    mass: Floats  # of each target, or of each place held
    matrix: Floats  # T


def forward(places: Places, motion: Motion, states: States, start: Ints, pace: Pace, scores: Scores) -> Filtered:
    """Walk `w` has the steps `start[w]:start[w + 1]`. It goes on from `states[w]`, and updates that."""
    steps = len(pace.fresh)
    place = np.empty((steps, KEPT), np.int32)
    filtered = Filtered(place, np.empty((steps, KEPT + 1)), np.empty((steps, KEPT + 1)))
    ground, ends, work = _prepared(places, scores.place.shape[1] + KEPT)
    # Plain tuples cross into compiled code several times faster than named ones.
    chain, walking = (*motion.rooms,), motion[1:]
    _forward(ground, chain, walking, ends, work, states, start, (*pace,), *scores[:3], (*filtered,))
    return filtered


def backward(places: Places, motion: Motion, start: Ints, pace: Pace, filtered: Filtered) -> Floats:
    """The beliefs in the places of `filtered`, given all the scans of each walk."""
    belief = filtered.belief.copy()
    ground, ends, work = _prepared(places, KEPT)
    chain, walking = (*motion.rooms,), motion[1:]
    _backward(ground, chain, walking, ends, work, start, (*pace,), filtered.place, filtered.evidence.copy(), belief)
    return belief


@per_thread
def _prepared(places: Places, targets: int) -> tuple[tuple[Any, ...], ...]:
    columns = np.empty(targets, np.int32), np.empty(targets + 1), np.empty(targets + 1), np.empty(targets)
    return tuple(Ground.of(places)), tuple(Ends.of(places, targets)), (*columns, np.empty((KEPT, targets)))


@kernel
def _forward(
    ground_fields: Any,
    chain_fields: Any,
    walking: Any,
    ends_fields: Any,
    work_fields: Any,
    states: States,
    start: Ints,
    pace_fields: Any,
    candidates: Ints,
    scores: Floats,
    rest: Floats,
    filtered_fields: Any,
) -> None:
    ground, motion = Ground(*ground_fields), Motion(Chain(*chain_fields), *walking)
    ends, work = Ends(*ends_fields), _Work(*work_fields)
    pace, filtered = Pace(*pace_fields), Filtered(*filtered_fields)
    for w in range(len(states)):
        state = states[w]
        for t in range(start[w], start[w + 1]):
            for c in range(KEPT + 1):
                filtered.evidence[t, c] = 0.0
            if pace.fresh[t]:
                held = state.place[: 0 if pace.seconds[t] > LONG_GAP else _count(state.place)]
                size = _gather(candidates[t], scores[t], rest[t], held, work)
                targets = work.target[:size]
                transition_matrix(ground, motion, held, targets, pace.seconds[t], pace.haste[t], ends, work.matrix)
                _predict(ground.prior, held, state.belief, targets, work)
                _update(ground.prior, targets, pace.exponent[t], work, state, filtered.evidence[t])
            for c in range(KEPT):
                filtered.place[t, c] = state.place[c]
            for c in range(KEPT + 1):
                filtered.belief[t, c] = state.belief[c]


@kernel
def _backward(
    ground_fields: Any,
    chain_fields: Any,
    walking: Any,
    ends_fields: Any,
    work_fields: Any,
    start: Ints,
    pace_fields: Any,
    place: Ints,
    evidence: Floats,
    belief: Floats,
) -> None:
    """Each step's evidence is joined by beta, and passed back."""
    ground, motion = Ground(*ground_fields), Motion(Chain(*chain_fields), *walking)
    ends, work, pace = Ends(*ends_fields), _Work(*work_fields), Pace(*pace_fields)
    for w in range(len(start) - 1):
        for t in range(start[w + 1] - 1, start[w], -1):
            beta = evidence[t]
            if pace.fresh[t]:
                if pace.seconds[t] > LONG_GAP:
                    continue
                origins, targets = place[t - 1, : filled(place, t - 1)], place[t, : filled(place, t)]
                transition_matrix(ground, motion, origins, targets, pace.seconds[t], pace.haste[t], ends, work.matrix)
                _retrodict(ground.prior, origins, targets, work, beta)
            for c in range(KEPT + 1):
                belief[t - 1, c] += beta[c]
                evidence[t - 1, c] += beta[c]


@subroutine
def _count(places: Ints) -> int:
    size = 0
    while size < len(places) and places[size] >= 0:
        size += 1
    return size


@subroutine
def _gather(candidates: Ints, scores: Floats, rest: float, held: Ints, work: _Work) -> int:
    """Write the targets and their scores, and count them."""
    size = _count(candidates)
    for c in range(size):
        work.target[c], work.score[c] = candidates[c], scores[c]
    for place in held:
        c = 0
        while c < size and work.target[c] != place:
            c += 1
        if c == size:
            work.target[size], work.score[size] = place, rest
            size += 1
    work.score[-1] = rest
    return size


@subroutine
def _masses(prior: Floats, places: Ints, belief: Floats, mass: Floats) -> float:
    """Write the probability of each of these places, and give that of all others."""
    top, outside = belief[-1], 1.0
    for c, place in enumerate(places):
        top = greater(top, belief[c])
        outside -= prior[place]
    others = outside * np.exp(belief[-1] - top) if outside > 1e-9 else 0.0
    total = others + 1e-300
    for c, place in enumerate(places):
        mass[c] = prior[place] * np.exp(belief[c] - top)
        total += mass[c]
    for c in range(len(places)):
        mass[c] /= total
    return others / total


@subroutine
def _predict(prior: Floats, held: Ints, before: Floats, targets: Ints, work: _Work) -> None:
    """Write the belief before the scan. What lay on no place that was held moves by the prior."""
    others = _masses(prior, held, before, work.mass)
    for c, target in enumerate(targets):
        arriving = 0.0
        for h in range(len(held)):
            arriving += work.mass[h] * work.matrix[h, c]
        work.belief[c] = arriving / prior[target] + others
    _take_logarithms(prior, targets, work.belief)


@subroutine
def _retrodict(prior: Floats, origins: Ints, targets: Ints, work: _Work, beta: Floats) -> None:
    """Turn the evidence for the targets into that for the origins."""
    others = _masses(prior, targets, beta, work.mass)
    for c, target in enumerate(targets):
        work.mass[c] /= prior[target]
    for o in range(len(origins)):
        beta[o] = others
        for c in range(len(targets)):
            beta[o] += work.matrix[o, c] * work.mass[c]
    _take_logarithms(prior, origins, beta)


@subroutine
def _take_logarithms(prior: Floats, places: Ints, ratio: Floats) -> None:
    """Turn ratios to the prior into a belief. All other places share what is left, but gain nothing on their prior."""
    outside, left = 1.0, 1.0
    for c, place in enumerate(places):
        outside -= prior[place]
        left -= prior[place] * ratio[c]
    others = np.log(lesser(greater(left / greater(outside, 1e-9), JUMP), 1.0))
    for c in range(len(ratio)):
        ratio[c] = np.log(ratio[c]) if c < len(places) else others


@subroutine
def _update(prior: Floats, targets: Ints, exponent: float, work: _Work, state: State, evidence: Floats) -> None:
    """Take the scan into the belief, and keep its heaviest places in the state."""
    size, weight = len(targets), work.mass[: len(targets)]
    work.belief[-1] += exponent * work.score[-1]
    for c in range(size):
        work.belief[c] += exponent * work.score[c]
        weight[c] = work.belief[c] + np.log(prior[targets[c]])
    kept = 0
    for c in range(size):
        if size <= KEPT or rank(weight, c) < KEPT:
            state.place[kept], state.belief[kept] = targets[c], work.belief[c]
            evidence[kept] = exponent * work.score[c]
            kept += 1
    for c in range(kept, KEPT + 1):
        state.belief[c], evidence[c] = work.belief[-1], exponent * work.score[-1]
    for c in range(kept, KEPT):
        state.place[c] = -1
