"""The likeliest sequence of rooms (Viterbi 1967): δ_t(j) = log p(scan_t | j) + max over i of δ_t-1(i) + log T(i, j)."""

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.jit import kernel
from roomprint.places import Places
from roomprint.tracking.motion import JUMP, Chain


def room_scores(places: Places, candidates: Ints, score: Floats, rest: Floats) -> Floats:
    """The log-likelihood of each room at each step: steps x rooms, so give it a stretch of a walk at a time."""
    steps, rooms = len(rest), len(places.rooms)
    step, column = np.nonzero((candidates >= 0) & (places.room[candidates] >= 0))
    place = candidates[step, column]
    cell, share = step * rooms + places.room[place], places.prior[place] / places.room_prior[places.room[place]]
    unscored = 1 - np.bincount(cell, share, steps * rooms).reshape(steps, rooms)
    total = np.where(unscored > 1e-9, rest[:, None] + np.log(np.maximum(unscored, 1e-9)), -np.inf)
    np.logaddexp.at(total.reshape(-1), cell, score[step, column] + np.log(share))
    return total


def viterbi(chain: Chain, likelihood: Floats, seconds: float) -> Ints:
    """Decode log-likelihoods (steps x rooms) that lie `seconds` apart, from an equal prior."""
    leaves = -np.expm1(-chain.leaving * seconds) if chain.timed else chain.leaving
    anywhere = (JUMP + (1 - JUMP) * leaves * chain.stray) / len(leaves)
    stay = anywhere + (1 - JUMP) * (1 - leaves)
    enter = anywhere[chain.to] + (1 - JUMP) * leaves[chain.to] * chain.share_back
    start = chain.start.astype(np.uint32)
    return _viterbi(np.ascontiguousarray(likelihood), start, chain.to, np.log(enter), np.log(stay), np.log(anywhere))


@kernel
def _viterbi(likelihood: Floats, start: Ints, source: Ints, enter: Floats, stay: Floats, anywhere: Floats) -> Ints:
    """Only each step's best scores are kept; the choices are made again along the one path back."""
    steps, rooms = likelihood.shape
    best, path = np.empty((steps, rooms)), np.empty(steps, np.int32)
    for room in range(rooms):
        best[0, room] = likelihood[0, room]
    for t in range(1, steps):
        before, jump = best[t - 1], -np.inf
        for room in range(rooms):
            jump = max(jump, before[room] + anywhere[room])
        for room in range(rooms):
            score = max(jump, before[room] + stay[room])
            for door in range(start[room], start[room + 1]):
                score = max(score, before[source[door]] + enter[door])
            best[t, room] = score + likelihood[t, room]

    here = np.argmax(best[-1])
    for t in range(steps - 1, 0, -1):
        path[t], before = here, best[t - 1]
        score = before[here] + stay[here]
        for door in range(start[path[t]], start[path[t] + 1]):
            if before[source[door]] + enter[door] > score:
                here, score = np.int64(source[door]), before[source[door]] + enter[door]
        for room in range(rooms):
            if before[room] + anywhere[room] > score:
                here, score = np.int64(room), before[room] + anywhere[room]
    path[0] = here
    return path
