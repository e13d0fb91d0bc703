"""How people move: through doors between rooms, and at a walking speed between positions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, factorize, offsets
from roomprint.core.geometry import spacing
from roomprint.core.scans import Readings, Scans
from roomprint.places import Places
from roomprint.tracking import stillness
from roomprint.tracking.hearing import hearing
from roomprint.tracking.state import TrackState, stacked

WALKING_GAP = 30.0  # survey scans further apart than this are no step of a walk
JUMP = 1e-4  # chance in every step of turning up anywhere
USUAL_DWELL = 120.0  # seconds
USUAL_SPEED, SPEEDS = 1.0, (0.3, 1.5)  # metres a second
FEWEST_MOVES = 20  # for a survey to count as walked, and not just stood in
# Priors, with how many steps of a survey each is worth
WALKING, WALKING_STEPS = 0.25, 5  # the mobility of a device that is on its way
REPEATING, REPEATING_STEPS = 0.7, 500  # seconds
HEARING, HEARING_STEPS = 0.9, 20
STILL = 0.1  # of a walker's mobility
FAR = 5  # scans, over which an error has had time to change
MOST_STEPS = 1000  # that count as evidence

Doors = Sequence[tuple[str, str]]


class Chain(NamedTuple):
    """A node is left at a rate, and then by one of its links or, for the `stray` share, to anywhere.

    Node `n` has the links `start[n]:start[n + 1]`, and each link is listed from both its ends.
    """

    start: Ints
    to: Ints
    share: Floats  # of the departures from this node
    share_back: Floats  # of the departures from the other node
    stray: Floats
    leaving: Floats  # departures a second; in an untimed chain, the chance in each step
    timed: bool

    @classmethod
    def of(cls, source: Ints, target: Ints, weight: Floats, stray: Floats, leaving: Floats, timed: bool) -> "Chain":
        """Links, sorted by source, and straying share a node's departures by weight."""
        total = np.maximum(np.bincount(source, weight, len(stray)) + stray, 1e-9)
        start = offsets(np.bincount(source, minlength=len(stray)))
        return cls(start, target, weight / total[source], weight / total[target], stray / total, leaving, timed)


class Motion(NamedTuple):
    rooms: Chain
    area: float  # square metres surveyed, or 0 to track by rooms alone
    slack: float  # metres that a position may shift in no time, since places are spaced apart
    speed: float  # metres a second
    walking: float = WALKING  # the mobility that `stillness` finds in a walker
    repeating: float = REPEATING  # seconds for which a still device's error repeats
    hearing: float = HEARING  # of the survey's devices; see `hearing`


class Smoothing(NamedTuple):
    """How scans are weighed against the motion. Chosen on held-out walks, for live tracking and replay apart."""

    exponent: float = 1.0  # of the likelihood of a moving device's scan
    noise: float = 0.5  # the variance of one scan's position, against what its radius says
    lead: float = 0.0  # seconds by which a scan trails the walker, since radios report what they heard a while ago


class Pace(NamedTuple):
    """How each step of some walks is to be taken."""

    fresh: Bools  # any other step keeps the belief as it was
    seconds: Floats  # since the fresh step before
    haste: Floats  # multiplies the rates at which rooms are left
    exponent: Floats  # of the scan's likelihood, since scans in a row repeat their error


class _Steps(NamedTuple):
    """The steps of a survey's walks, as rows of the survey."""

    before: Ints
    after: Ints
    seconds: Floats

    @classmethod
    def of(cls, survey: Scans) -> "_Steps":
        order, start = survey.walks()
        seconds = np.diff(survey.time[order])
        step = seconds <= WALKING_GAP
        step[start[1:-1] - 1] = False
        return cls(order[:-1][step], order[1:][step], seconds[step])

    def between(self, node: Ints) -> tuple[Ints, Floats]:
        """The nodes at both ends of the steps that have both, and their seconds."""
        ends = np.column_stack((node[self.before], node[self.after]))
        both = (ends >= 0).all(axis=1)
        return ends[both], self.seconds[both]


def equal_doors(survey: Scans, places: Places, doors: Doors) -> Motion:
    """The textbook chain: 1/n for each of a room's n linked rooms, itself included. With no doors, all are linked."""
    walked, _ = _Steps.of(survey).between(places.numbers(survey)[0])
    source, target, _ = _links(_numbered(doors, places), walked[:0] if doors else walked)
    linked = np.bincount(source, minlength=len(places.rooms))
    leaving = np.where(linked > 0, linked / (linked + 1), 1.0)
    rooms = Chain.of(source, target, np.ones(len(source)), 1.0 * (linked == 0), leaving, False)
    area, slack = (0.0, 0.0) if places.rooms else _extent(places)
    return Motion(rooms, area, slack, USUAL_SPEED)


def learn(survey: Scans, places: Places, doors: Doors) -> Motion:
    """Doors from the layout and the survey's walks; dwell times and speed from those walks."""
    steps, count = _Steps.of(survey), len(places.rooms)
    walked, seconds = steps.between(places.numbers(survey)[0])
    source, target, crossings = _links(_numbered(doors, places), walked)
    crossed = np.bincount(source, crossings, count)
    # A survey of stays shows no departures, but that is no sign that people never leave.
    stayed = np.bincount(walked[:, 0], seconds, count) * (crossed > 0)
    leaving = (crossed + 2) / (stayed + 2 * USUAL_DWELL)
    rooms = Chain.of(source, target, crossings + 1, np.full(count, 0.5), leaving, True)

    metres = np.hypot(*(axis[steps.after] - axis[steps.before] for axis in (survey.x, survey.y)))
    moves = (metres > 0) & (steps.seconds > 0)
    walking = moves.sum() >= max(FEWEST_MOVES, len(moves) / 2)  # the hops between stays tell nothing of the pace
    speed = np.median(metres[moves] / steps.seconds[moves]) if walking else USUAL_SPEED
    motion = Motion(rooms, *_extent(places), float(np.clip(speed, *SPEEDS)))
    moved = (metres > 0) | (survey.room[steps.before] != survey.room[steps.after])
    return _with_signals(motion, survey, steps, moved) if len(moved) else motion


def _with_signals(motion: Motion, survey: Scans, steps: _Steps, moved: Bools) -> Motion:
    """What the signals of the survey's walks show. `moved` says which of its steps led somewhere else."""
    order, start = survey.walks()
    readings, row = survey.readings.take(order), np.argsort(order)
    seconds = np.full(len(survey), np.inf)
    seconds[row[steps.after]] = steps.seconds
    states = stacked([TrackState()] * (len(start) - 1))
    mobility = stillness.mobility(states, start, readings, survey.time[order], np.ones(len(order), bool), seconds)
    after = row[steps.after]
    walking = np.exp(_shrunk(np.log(mobility[after[moved]]), np.log(WALKING), WALKING_STEPS))
    heard = _shrunk(hearing(states, start, readings)[after], HEARING, HEARING_STEPS)
    repeating = _repeating(readings, after[mobility[after] < STILL * walking], seconds)
    return motion._replace(walking=float(walking), repeating=repeating, hearing=heard)


def _repeating(readings: Readings, still: Ints, seconds: Floats) -> float:
    """The τ of an error whose correlation is c = exp(-Δ / τ) over Δ seconds.

    Readings one scan apart then differ by 1 - c of the mean square by which those FAR scans apart do.
    """
    still = still[still >= FAR]
    near, far = (_mean_square(readings.take(still), readings.take(still - lag)) for lag in (1, FAR))
    if not near < far:
        near, far = 0.99, 1.0
    measured = -seconds[still].clip(min=0.1) / np.log(1 - near / far)
    return float(np.exp(_shrunk(np.log(measured[:MOST_STEPS]), np.log(REPEATING), REPEATING_STEPS)))


def _mean_square(first: Readings, second: Readings) -> float:
    """Of the difference between the readings that two scans share."""
    ours, theirs = (side.scan.astype(np.int64) << 32 | side.emitter for side in (first, second))
    _, here, there = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
    return float(np.square(first.value[here] - second.value[there]).sum() / max(len(here), 1))


def _shrunk(values: Floats, prior: float, worth: int) -> float:
    return float((values.sum() + worth * prior) / (len(values) + worth))


def _numbered(doors: Doors, places: Places) -> Ints:
    """A room that nobody surveyed, such as a corridor, joins all the rooms around it."""
    number = {room: i for i, room in enumerate(places.rooms)}
    beyond = defaultdict[str, set[str]](set)
    for a, b in doors:
        beyond[a].add(b)
        beyond[b].add(a)
    for passage in [room for room in beyond if room not in number]:
        around = beyond.pop(passage) - {passage}
        for room in around:
            beyond[room] = (beyond[room] | around) - {passage, room}
    return np.array([(number[a], number[b]) for a in beyond for b in beyond[a] if a < b], int).reshape(-1, 2)


def _links(listed: Ints, walked: Ints) -> tuple[Ints, Ints, Floats]:
    """Linked nodes in both directions, sorted, each with half the times that it was walked either way."""
    pairs = np.vstack((listed, listed[:, ::-1], walked, walked[:, ::-1])).astype(np.int64)
    real = pairs[:, 0] != pairs[:, 1]
    links, link = np.unique(pairs[real, 0] << 32 | pairs[real, 1], return_inverse=True)
    crossings = np.bincount(link, (np.arange(len(pairs)) >= 2 * len(listed))[real], len(links)) / 2
    return links >> 32, (links & 0xFFFFFFFF).astype(np.uint32), crossings


def _extent(places: Places) -> tuple[float, float]:
    """The area that the positioned places cover, and their spacing."""
    if not places.positioned.any():
        return 0.0, 0.0
    storey, x, y = places.storey[places.positioned], places.x[places.positioned], places.y[places.positioned]
    slack = max(spacing(storey, x, y), 1.0)
    cell = max(slack, 2.0)
    return float(factorize(storey, x // cell, y // cell).max() + 1) * cell**2, slack
