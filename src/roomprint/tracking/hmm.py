"""The forward filter and the backward pass of a hidden Markov model over places (Rabiner 1989), with pruning.

    forward:   alpha_t(j) ∝ p(scan_t | j)^exponent · Σᵢ alpha_t-1(i) · T(i, j)
    backward:  beta_t(i) = Σⱼ T(i, j) · p(scan_t+1 | j)^exponent · beta_t+1(j),    and replay believes alpha_t · beta_t

A device settles as it lies still. Its calm is the seconds of that since a scan last surprised the filter, and it is
settled by s = calm² / (calm² + settling²). It then leaves its room at a lower rate, the exponent falls by the factor
1 - discount · s, and each scan concedes hysteresis · s to the likeliest room. The agreement is the moving average of
single scans' belief in that room.

A belief is held as the logarithm of its ratio to the prior: on a few places, its support, and in a last column for all
other places. Both passes answer in the method's own units, so that one decision serves scans and walks.
"""

from typing import Any, NamedTuple

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel, subroutine
from roomprint.core.rows import filled, greater, lesser, rank
from roomprint.core.scratch import per_thread
from roomprint.places import Places, Scores
from roomprint.tracking.motion import JUMP, LONG_GAP, USUAL_DWELL, Chain, Motion, Smoothing
from roomprint.tracking.state import BELIEF, ELSEWHERE, MEMORY, States
from roomprint.tracking.stillness import drift
from roomprint.tracking.transitions import Scratch, Site, transition_matrix

KEPT = 32  # places carried from one step to the next
AGREEMENT_RATE = 0.08  # the weight of a new scan in the agreement of a settled device
CALM, AGREEMENT = range(2)  # in the memory of a state, which goes on with that of `stillness`


class Walks(NamedTuple):
    """Walk `w` has the steps `start[w]:start[w + 1]`."""

    start: Ints
    fresh: Bools  # any other step keeps the belief as it was
    seconds: Floats  # since the fresh step before
    sketches: Floats  # see `stillness`


class _Work(NamedTuple):
    """Scratch for one step."""

    held: Ints  # the places that pruning kept
    weight: Floats  # their probabilities
    ratio: Floats  # for each place of a support
    by_room: Floats  # all 0 between steps
    forward: Floats  # T, from the places held to a support
    backward: Floats  # T, from a support to the places held


def follow(
    places: Places, motion: Motion, smoothing: Smoothing, states: States, walks: Walks, scores: Scores, live: bool
) -> tuple[Ints, Floats, Floats, Floats]:
    """Judge each scan with those before it in its walk and, unless `live`, those after it; and update the states.

    Gives each step's support, its belief there and elsewhere, and its `_ceiling`.
    """
    steps, width = len(scores.rest), states.support.shape[1]
    support = np.empty((steps + 1, width), np.int32)  # the last row is for the state that a walk begins with
    passes = support, np.empty((steps, width + 1)), np.empty((steps + 1, width + 1)), np.empty(steps)
    answers = np.empty((steps, width)), np.empty(steps), np.empty(steps)
    # Plain tuples cross into compiled code several times faster than named ones.
    model = *_site(places, width), (*motion.rooms,), (*motion.parts,), motion[2:], (*smoothing,)
    _follow(model, *states, (*walks,), scores[:3], live, passes, answers)
    return support[:-1], *answers


@per_thread
def _site(places: Places, width: int) -> tuple[Any, ...]:
    columns = np.empty(KEPT, np.int32), np.empty(KEPT), np.empty(width)
    work = *columns, np.zeros(len(places.rooms) + 1), np.empty((KEPT, width)), np.empty((width, KEPT))
    return tuple(Site.of(places)), tuple(Scratch.of(places, width)), work


@subroutine
def _ceiling(p: Smoothing, memory: Floats) -> float:
    """The most probability that a track may state. A settled device repeats one error, however many scans it sends.

    So it is only as sure as its single scans agree: a² / (a² + (1 - a)²), where a is their mean belief in its room.
    """
    calm, agreement = memory[CALM] ** 2, memory[AGREEMENT]
    doubt = (1 - agreement) ** 2
    return float(1 - calm / (calm + p.settling**2) * doubt / (agreement**2 + doubt))


@kernel
def _follow(
    model: Any, states: Floats, supports: Ints, walks: Any, scores: Any, live: bool, passes: Any, answers: Any
) -> None:
    site, ends, work, p = Site(*model[0]), Scratch(*model[1]), _Work(*model[2]), Smoothing(*model[6])
    motion, (start, fresh, seconds, sketches) = Motion(Chain(*model[3]), Chain(*model[4]), *model[5]), walks
    (support, evidence, belief, mobility), (posterior, elsewhere, ceilings), width = passes, answers, supports.shape[1]
    for w in range(len(states)):
        memory, last = states[w, MEMORY:BELIEF], len(posterior)
        for c in range(width):
            support[last, c], belief[last, c] = supports[w, c], states[w, BELIEF + c]
        belief[last, width] = states[w, ELSEWHERE]
        held = _prune(site.prior, support, last, belief[last], work)
        room = _likeliest_room(site, work, held)
        for t in range(start[w], start[w + 1]):
            if fresh[t]:
                if seconds[t] > LONG_GAP:
                    held, room = 0, -1
                    for i in range(len(memory)):
                        memory[i] = 0.0
                size, predictive = _gather(scores, t, work, held, support[t], evidence[t])
                mobility[t] = USUAL_DWELL / lesser(p.least_dwell + memory[CALM], p.most_dwell)
                targets, settled = support[t, :size], _settle(p, memory, seconds[t], sketches[t], predictive)

                transition_matrix(site, motion, work.held[:held], targets, seconds[t], mobility[t], ends, work.forward)
                _predict(site, work, held, targets, belief[t])
                conceded = p.hysteresis * settled * lesser(memory[AGREEMENT] / p.least_agreement, 1.0) ** 2
                for c in range(size if room >= 0 else 0):
                    belief[t, c] += conceded * (site.room[targets[c]] == room)
                exponent = p.exponent * (1 - p.discount * settled)
                for c in range(width + 1):
                    belief[t, c] += evidence[t, c] * exponent
                held = _prune(site.prior, support, t, belief[t], work)

                room, left = _likeliest_room(site, work, held), room
                alone = _belief_in(site, room, targets, evidence[t], p.exponent) if room >= 0 else 1.0
                rate = 1.0 if room != left else greater(AGREEMENT_RATE, (1 - settled) / 2)
                memory[AGREEMENT] += (alone - memory[AGREEMENT]) * rate
                for c in range(width + 1):
                    evidence[t, c] *= exponent
            else:
                for c in range(width + 1):
                    belief[t, c], evidence[t, c] = belief[last, c], 0.0
                for c in range(width):
                    support[t, c] = support[last, c]
            ceilings[t], last = _ceiling(p, memory), t
        for c in range(width):
            supports[w, c], states[w, BELIEF + c] = support[last, c], belief[last, c]
        states[w, ELSEWHERE] = belief[last, width]

        for t in range(start[w] if live else start[w + 1] - 1, start[w], -1):
            message = evidence[t]
            if fresh[t]:
                held = 0 if seconds[t] > LONG_GAP else _prune(site.prior, support, t, message, work)
                origins = support[t - 1, : filled(support, t - 1)]
                transition_matrix(site, motion, origins, work.held[:held], seconds[t], mobility[t], ends, work.backward)
                _retrodict(site, work, held, origins, message)
            for c in range(width + 1):
                belief[t - 1, c] += message[c]
                evidence[t - 1, c] += message[c]

    for t in range(len(posterior)):
        elsewhere[t] = belief[t, width] / p.exponent
        for c in range(width):
            posterior[t, c] = belief[t, c] / p.exponent


@subroutine
def _settle(p: Smoothing, memory: Floats, seconds: float, sketch: Floats, predictive: float) -> Any:
    """Take a scan into the calm, and give how settled the device is now."""
    memory[CALM] += lesser(seconds, LONG_GAP) / (1 + drift(memory[2:], sketch) ** 4)
    memory[CALM] *= predictive / (predictive + np.exp(-p.surprise))
    return memory[CALM] ** 2 / (memory[CALM] ** 2 + p.settling**2)


@subroutine
def _likeliest_room(site: Site, work: _Work, held: int) -> int:
    mass, room, most = work.by_room, -1, 0.0
    for h in range(held):
        its = site.room[work.held[h]]
        mass[its + 1] += work.weight[h]
        if mass[its + 1] > most:
            room, most = its, mass[its + 1]
    for h in range(held):
        mass[site.room[work.held[h]] + 1] = 0.0
    return room


@subroutine
def _belief_in(site: Site, room: int, support: Ints, score: Floats, exponent: float) -> float:
    """By one scan alone."""
    best, inside, total = -np.inf, 0.0, 1e-300
    for c in range(len(support)):
        best = greater(best, score[c])
    for c, place in enumerate(support):
        mass = site.prior[place] * np.exp(exponent * (score[c] - best))
        inside, total = inside + mass * (site.room[place] == room), total + mass
    return inside / total


@subroutine
def _gather(scores: Any, t: int, work: _Work, held: int, support: Ints, evidence: Floats) -> tuple[int, float]:
    """Write a step's support (its candidates and the places held), and the scores there and elsewhere as `evidence`.

    Gives its size, and the scan's likelihood under the belief held, against that under its best place.
    """
    candidates, score, rest = scores
    size, best, predictive, evidence[-1] = filled(candidates, t), rest[t], 0.0, rest[t]
    for c in range(len(support)):
        support[c], evidence[c] = (candidates[t, c], score[t, c]) if c < size else (-1, rest[t])
        best = greater(best, evidence[c])
    for h in range(held):
        c = 0
        while c < size and support[c] != work.held[h]:
            c += 1
        if c == size:
            support[size] = work.held[h]
            size += 1
        predictive += work.weight[h] * np.exp(evidence[c] - best)
    return size, predictive


@subroutine
def _predict(site: Site, work: _Work, held: int, targets: Ints, belief: Floats) -> None:
    """The prediction Σᵢ alpha(i) · T(i, j). Weight that pruning left to no place moves by the prior."""
    spare = 1.0
    for h in range(held):
        spare -= work.weight[h]
    for c in range(len(targets)):
        arriving = 0.0
        for h in range(held):
            arriving += work.weight[h] * work.forward[h, c]
        work.ratio[c] = arriving / site.prior[targets[c]] + greater(spare, 0.0)
    _store(site.prior, targets, work.ratio, belief)


@subroutine
def _retrodict(site: Site, work: _Work, held: int, origins: Ints, message: Floats) -> None:
    """The backward message Σⱼ T(i, j) · weight(j) / π(j)."""
    spare = 1.0
    for h in range(held):
        spare, work.weight[h] = spare - work.weight[h], work.weight[h] / site.prior[work.held[h]]
    for c in range(len(origins)):
        leaving = greater(spare, 0.0)
        for h in range(held):
            leaving += work.backward[c, h] * work.weight[h]
        work.ratio[c] = leaving
    _store(site.prior, origins, work.ratio, message)


@subroutine
def _store(prior: Floats, support: Ints, ratio: Floats, belief: Floats) -> None:
    """Write ratios to the prior as a belief. All other places share what is left, but gain nothing on their prior."""
    outside, left = 1.0, 1.0
    for c in range(len(support)):
        outside, left = outside - prior[support[c]], left - prior[support[c]] * ratio[c]
    elsewhere = np.log(lesser(greater(left / greater(outside, 1e-9), JUMP), 1.0))
    for c in range(len(belief)):
        belief[c] = np.log(ratio[c]) if c < len(support) else elsewhere


@subroutine
def _prune(prior: Floats, support: Ints, t: int, belief: Floats, work: _Work) -> int:
    """Hold a belief's KEPT heaviest places, and count them. What their probabilities lack of 1 lies on all places."""
    mass, top, outside, held = work.ratio[: filled(support, t)], belief[-1], 1.0, 0
    for c in range(len(mass)):
        top, outside = greater(top, belief[c]), outside - prior[support[t, c]]
    total = outside * np.exp(belief[-1] - top) if outside > 1e-9 else 1e-300
    for c in range(len(mass)):
        mass[c] = prior[support[t, c]] * np.exp(belief[c] - top)
    for c in range(len(mass)):
        if held < KEPT and rank(mass, c) < KEPT:
            work.held[held], work.weight[held] = support[t, c], mass[c]
            total, held = total + mass[c], held + 1
    for h in range(held):
        work.weight[h] /= total
    return held
