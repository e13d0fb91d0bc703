"""What a track answers for a device that lies still, and so repeats one error however many scans it sends.

A change of the answer has a cost, since it switches lights and raises events. So the room answered last gets log odds
of COST · (1 - mobility) in the decision. They never enter the belief, and so shut out no evidence.

The agreement a is the mean log odds that single scans give that room against its nearest rival. If the share LASTING
of a scan's error never averages out, all of them together give at most a / LASTING, so the probability stays under

    ceiling = 1 - (1 - mobility) / (1 + exp(a / LASTING))
"""

from typing import NamedTuple

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel, subroutine
from roomprint.core.rows import filled, greater, span
from roomprint.places import Places, Scores
from roomprint.tracking.hmm import Filtered
from roomprint.tracking.state import KEPT, States

# Priors
COST = 1.5
LASTING = 0.3
MEMORY = 20.0  # scans, of the agreement
LEAST_BELIEF = 1e-3  # of one scan, so that none outweighs the others


class Answers(NamedTuple):
    """A row for each step."""

    belief: Floats  # as in `Filtered`, with the cost of a change
    ceiling: Floats


def answers(
    places: Places, states: States, start: Ints, fresh: Bools, mobility: Floats, scores: Scores, filtered: Filtered
) -> Answers:
    """Walk `w` has the steps `start[w]:start[w + 1]`, and goes on from `states[w]`."""
    result, tally = Answers(filtered.belief.copy(), np.empty(len(fresh))), np.empty(len(places.rooms) + 1)
    alone = scores.place, scores.score
    _answer(places.room, places.prior, states, start, fresh, mobility, *alone, filtered.place, tally, *result)
    return result


@kernel
def _answer(
    room: Ints,
    prior: Floats,
    states: States,
    start: Ints,
    fresh: Bools,
    mobility: Floats,
    candidates: Ints,
    scores: Floats,
    held: Ints,
    tally: Floats,
    belief: Floats,
    ceiling: Floats,
) -> None:
    for w in range(len(states)):
        state = states[w]
        for t in span(start, w):
            if fresh[t]:
                state.favoured = state.room
            for c in range(KEPT if state.favoured >= 0 else 0):
                if held[t, c] >= 0 and room[held[t, c]] == state.favoured:
                    belief[t, c] += COST * (1 - mobility[t])
            if fresh[t]:
                _tally_rooms(room, prior, held[t, : filled(held, t)], belief[t], tally)
                answer = _largest(tally, -1)
                rival = _largest(tally, answer)
                least = LEAST_BELIEF * _tally_rooms(
                    room, prior, candidates[t, : filled(candidates, t)], scores[t], tally
                )
                odds = (tally[answer] + least) / (tally[rival] * (rival != answer) + least)
                weight = greater(mobility[t], 1 / MEMORY) if answer - 1 == state.room else 1.0
                state.agreement += weight * (np.log(odds) - state.agreement)
                state.room = answer - 1
            ceiling[t] = 1 - (1 - mobility[t]) / (1 + np.exp(state.agreement / LASTING))


@subroutine
def _largest(tally: Floats, but: int) -> int:
    found = 1 if but == 0 and len(tally) > 1 else 0
    for other in range(len(tally)):
        if other != but and tally[other] > tally[found]:
            found = other
    return found


@subroutine
def _tally_rooms(room: Ints, prior: Floats, places: Ints, scores: Floats, tally: Floats) -> float:
    """Write the mass of no room, and then of each room. Gives their sum."""
    top, total = -np.inf, 1e-300
    for other in range(len(tally)):
        tally[other] = 0.0
    for c in range(len(places)):
        top = greater(top, scores[c])
    for c, place in enumerate(places):
        mass = prior[place] * np.exp(scores[c] - top)
        tally[room[place] + 1] += mass
        total += mass
    return total
