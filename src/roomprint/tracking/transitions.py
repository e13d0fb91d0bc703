"""The transitions of the hidden Markov model over places.

    T(i, j) = JUMP · π(j) + (1 - JUMP) · [ (1 - λ) · Stay(i, j) + λ · Doors(i, j) ]

π is the prior, and λ = 1 - exp(-rate · seconds · haste) is the chance of leaving the room. Stay is `_walk` from a
position, and otherwise `_wander`. Each is a distribution over j, so every row of T sums to 1.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.jit import subroutine
from roomprint.core.rows import greater, lesser
from roomprint.places import Places
from roomprint.tracking.motion import JUMP, Chain, Motion

HURRY = 2.0  # how far a step may reach, against the usual speed; the Kalman filter does the fine smoothing
STAIRS = 0.02  # how much less likely a place is for being on another storey
WALL = 0.02  # ... or in another room
RUNGS = 48  # a walk's variance is rounded to 2^(rung / 2) m², so that its normaliser can be kept

_NORMALISERS: WeakKeyDictionary[Places, Floats] = WeakKeyDictionary()


class Ground(NamedTuple):
    """The P places, as kernels take them."""

    room: Ints
    storey: Ints
    x: Floats
    y: Floats
    prior: Floats
    room_prior: Floats
    normalisers: Floats  # RUNGS x P x 2: a walk's total affinity beyond and within its room; 0 until first needed

    @classmethod
    def of(cls, places: Places) -> "Ground":
        if places not in _NORMALISERS:
            _NORMALISERS[places] = np.zeros((RUNGS, len(places), 2))
        return cls(
            places.room, places.storey, places.x, places.y, places.prior, places.room_prior, _NORMALISERS[places]
        )


class Ends(NamedTuple):
    """Scratch for the targets of a step."""

    room: Ints  # of each target, as are the next four
    storey: Ints
    x: Floats
    y: Floats
    prior: Floats
    entered: Floats  # of each room, and none; all 0 between steps

    @classmethod
    def of(cls, places: Places, most: int) -> "Ends":
        """For up to that many targets."""
        ends = (np.empty(most, dtype) for dtype in (np.int32, np.int32, float, float, float))
        return cls._make((*ends, np.zeros(len(places.rooms) + 1)))


@subroutine
def transition_matrix(
    ground: Ground,
    motion: Motion,
    origins: Ints,
    targets: Ints,
    seconds: float,
    haste: float,
    ends: Ends,
    matrix: Floats,
) -> None:
    """Write T for these origins x targets. `haste` multiplies the rate at which rooms are left."""
    count, rooms = len(targets), motion.rooms
    for c, p in enumerate(targets):
        ends.room[c], ends.storey[c], ends.prior[c] = ground.room[p], ground.storey[p], ground.prior[p]
        ends.x[c], ends.y[c] = ground.x[p], ground.y[p]
    variance = motion.slack**2 + (HURRY * motion.speed * seconds) ** 2
    rung = int(lesser(2 * np.log2(greater(variance, 1.0)) + 0.5, RUNGS - 1.0))
    wall = lesser(WALL * haste, 1.0)
    for o, origin in enumerate(origins):
        room = ground.room[origin]
        walks = motion.area > 0 and not np.isnan(ground.x[origin])
        leaving = _leaves(rooms.leaving[room], rooms.timed, seconds, haste) if room >= 0 else 1.0 - walks
        _doors(ground, room, ends, count, rooms, (1 - JUMP) * leaving, matrix[o])
        if walks:
            _walk(ground, origin, ends, count, rung, wall, (1 - JUMP) * (1 - leaving), matrix[o])
        elif room >= 0:
            _wander(ground, room, ends, count, (1 - JUMP) * (1 - leaving), matrix[o])


@subroutine
def _leaves(rate: float, timed: bool, seconds: float, haste: float) -> float:
    """The chance λ of leaving a room in one step."""
    return 1 - np.exp(-rate * haste * greater(seconds, 0.1)) if timed else rate


# Each model adds its part, times its `weight`, to an origin's row over the first `count` of the ends.


@subroutine
def _doors(ground: Ground, room: int, ends: Ends, count: int, chain: Chain, weight: float, row: Floats) -> None:
    """Into a linked room r, or astray: Doors(i, j) = π(j) · (share(r) / π(r) + stray). From no room, all stray.

    This one begins the row, with the jump.
    """
    low, high, stray = (chain.start[room], chain.start[room + 1], chain.stray[room]) if room >= 0 else (0, 0, 1.0)
    for link in range(low, high):
        ends.entered[chain.to[link] + 1] = chain.share[link] / ground.room_prior[chain.to[link]]
    for c in range(count):
        row[c] = ends.prior[c] * (JUMP + weight * (ends.entered[np.uint32(ends.room[c] + 1)] + stray))
    for link in range(low, high):
        ends.entered[chain.to[link] + 1] = 0


@subroutine
def _wander(ground: Ground, room: int, ends: Ends, count: int, weight: float, row: Floats) -> None:
    """To any part of the same room: Stay(i, j) = π(j) / π(room)."""
    share = weight / ground.room_prior[room]
    for c in range(count):
        row[c] += share * ends.prior[c] * (ends.room[c] == room)


@subroutine
def _walk(
    ground: Ground, origin: int, ends: Ends, count: int, rung: int, wall: float, weight: float, row: Floats
) -> None:
    """A random walk: Stay(i, j) = w · a(i, j) / Σⱼ w · a(i, j), where w is `wall` into another room, and else 1."""
    narrowness, totals = 1 / (3 * 2 ** (rung / 2)), ground.normalisers
    room, storey, x, y = ground.room[origin], ground.storey[origin], ground.x[origin], ground.y[origin]
    if totals[rung, origin, 1] == 0:  # threads that race here write the same values, and this one last
        beyond = within = 0.0
        for p in range(len(ground.room)):
            same, squared = ground.room[p] == room, (ground.x[p] - x) ** 2 + (ground.y[p] - y) ** 2
            affinity = _affinity(squared * narrowness, ground.storey[p] == storey, same | (room < 0))
            beyond, within = beyond + affinity * (not same), within + affinity * same
        totals[rung, origin, 0], totals[rung, origin, 1] = beyond, within
    share = weight / (wall * totals[rung, origin, 0] + totals[rung, origin, 1])
    for c in range(count):
        same, squared = ends.room[c] == room, (ends.x[c] - x) ** 2 + (ends.y[c] - y) ** 2
        affinity = _affinity(squared * narrowness, ends.storey[c] == storey, same | (room < 0))
        row[c] += share * affinity * (1.0 if same else wall)


@subroutine
def _affinity(squared: float, same_storey: bool, same_room: bool) -> float:
    """a = (1 + d² / (3 · variance))⁻⁴, a Student-t step. A part without a position is next to all of its room."""
    away = (1 + squared) * (1 + squared)
    return 1.0 * same_room if np.isnan(squared) else (1.0 if same_storey else STAIRS) / (away * away)
