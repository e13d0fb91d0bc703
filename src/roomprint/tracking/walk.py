"""Following one device: what counts as a step, and what is remembered between steps."""

import struct
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel
from roomprint.core.rows import greater
from roomprint.core.scans import Readings
from roomprint.places import Places, Scores
from roomprint.tracking.hmm import Walk, follow
from roomprint.tracking.kalman import AT_REST
from roomprint.tracking.motion import LONG_GAP, Motion, Smoothing
from roomprint.tracking.stillness import UNSEEN, sketches
from roomprint.tracking.viterbi import room_scores, viterbi

ASSUMED_INTERVAL = 3.0  # seconds between scans that have no time
BRIDGE = 60.0  # seconds for which a scan that hears nothing keeps the last answer
_VERSION = 2  # of a stored state, in its one odd byte
_HEADER = struct.Struct(f"<B{5 + len(AT_REST) + 2 + len(UNSEEN)}dQ")


class Steps(NamedTuple):
    """A stretch of one walk, in order of time."""

    time: Floats
    signature: Ints  # equal for a cached scan and its repeats
    silent: Bools  # heard nothing at all
    sketch: Floats

    @classmethod
    def of(cls, time: Floats, readings: Readings, silent: Bools) -> Self:
        return cls(time, readings.signatures(), silent, sketches(*readings))

    def take(self, rows: Ints | slice) -> "Steps":
        return Steps._make(column[rows] for column in self)


def _no_scores() -> Scores:
    return Scores(np.empty((1, 0), np.int32), np.empty((1, 0)), np.zeros(1), np.full(1, -np.inf))


@dataclass(frozen=True, eq=False)
class TrackState:
    """All that a track remembers: a kilobyte or two, valid for the model that made it."""

    time: float = -np.inf  # of the latest scan
    heard_time: float = -np.inf  # ... that heard anything
    fresh_time: float = -np.inf  # ... and was no repeat
    signature: int = 1  # of the latest fresh scan; 0 would equal that of a scan of foreign emitters only
    scores: Scores = field(default_factory=_no_scores)  # the belief after it
    kalman: Floats = field(default_factory=AT_REST.copy)
    memory: Floats = field(default_factory=lambda: np.append((0.0, 0.0), UNSEEN))  # see `hmm.follow`

    def to_bytes(self) -> bytes:
        (place, score, rest, fit), times = self.scores, (self.time, self.heard_time, self.fresh_time)
        numbers = *times, rest[0], fit[0], *self.kalman.tolist(), *self.memory.tolist()
        header = _HEADER.pack(_VERSION, *numbers, self.signature)
        return header + score[place >= 0].astype("<f8").tobytes() + place[place >= 0].astype("<i4").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The state of another version starts afresh."""
        if len(data) % 2 == 0 or data[0] != _VERSION:
            return cls()
        _, time, heard_time, fresh_time, rest, fit, *numbers, signature = _HEADER.unpack_from(data)
        size, kalman, memory = (len(data) - _HEADER.size) // 12, numbers[: len(AT_REST)], numbers[len(AT_REST) :]
        score = np.frombuffer(data, "<f8", size, _HEADER.size)[None].copy()
        place = np.frombuffer(data, "<i4", size, _HEADER.size + 8 * size)[None].copy()
        scores = Scores(place, score, np.array([rest]), np.array([fit]))
        return cls(time, heard_time, fresh_time, signature, scores, np.array(kalman), np.array(memory))


class Beliefs(NamedTuple):
    """A row for each step."""

    scores: Scores
    ceiling: Floats  # on the probability that may be stated
    fresh: Bools  # a repeated or silent scan is not, and keeps the belief as it was


def advance(
    places: Places, motion: Motion, smoothing: Smoothing, state: TrackState, steps: Steps, scores: Scores, live: bool
) -> tuple[Beliefs, TrackState]:
    fresh, seconds, lost, (heard_time, fresh_time), latest = _sift(state, steps)
    walk = Walk(scores, seconds, steps.sketch)
    if repeats := len(seconds) < len(fresh):
        walk = Walk(scores.take(np.flatnonzero(fresh)), seconds, steps.sketch[fresh])
    beliefs, ceilings, memory = follow(places, motion, smoothing, state.scores, state.memory, walk, live)
    if repeats:
        rows: Ints = np.cumsum(fresh)  # where 0 is the state before
        beliefs, ceilings = _stack(state.scores, beliefs).take(rows), ceilings[rows]
    else:
        ceilings = ceilings[1:]
    signature = int(steps.signature[latest]) if latest >= 0 else state.signature
    last = Scores._make([column[-1:].copy() for column in beliefs])
    state = TrackState(float(steps.time[-1]), heard_time, fresh_time, signature, last, state.kalman, memory)
    return Beliefs(Scores(*beliefs[:3], np.where(lost, -np.inf, beliefs.fit)), ceilings, fresh), state


def decode(places: Places, motion: Motion, exponent: float, steps: Steps, scores: Scores) -> Ints:
    """The likeliest sequence of rooms, started afresh after each long gap."""
    fresh, *_ = _sift(TrackState(), steps)
    fresh[0] = True
    seconds = np.diff(steps.time[fresh])
    likelihood = exponent * room_scores(places, scores.take(np.flatnonzero(fresh)))
    usual = max(float(np.median(seconds)), 0.1) if len(seconds) else 1.0
    cuts = [0, *(np.flatnonzero(seconds > LONG_GAP) + 1), len(likelihood)]
    path = np.concatenate([viterbi(motion.rooms, likelihood[a:b], usual) for a, b in pairwise(cuts)])
    return path.take(np.cumsum(fresh) - 1)


def _sift(state: TrackState, steps: Steps) -> tuple[Bools, Floats, Bools, tuple[float, float], int]:
    """Which steps are fresh: they heard something, and not just what the last such step heard.

    Also the seconds before each of those; which steps are lost in silence; when the walk last heard anything, and
    anything fresh; and its last fresh step, or -1.
    """
    size, times = len(steps.time), (state.heard_time, state.fresh_time)
    fresh, lost, seconds = np.empty(size, bool), np.empty(size, bool), np.empty(size)
    times, count, latest = _mark(steps[:3], np.array([state.signature], np.uint64), times, fresh, lost, seconds)
    return fresh, seconds[:count], lost, times, latest


@kernel
def _mark(
    steps: Any, earlier: Ints, times: tuple[float, float], fresh: Bools, lost: Bools, seconds: Floats
) -> tuple[tuple[float, float], int, int]:
    (time, signature, silent), (heard_time, fresh_time), before, count, latest = steps, times, earlier[0], 0, -1
    for t in range(len(time)):
        heard_time = heard_time if silent[t] else greater(heard_time, time[t])
        fresh[t], lost[t] = not silent[t] and signature[t] != before, time[t] - heard_time > BRIDGE
        if fresh[t]:
            seconds[count], fresh_time, before = time[t] - fresh_time, time[t], signature[t]
            count, latest = count + 1, t
    return (heard_time, fresh_time), count, latest


def _stack(first: Scores, others: Scores) -> Scores:
    shape = (1 + len(others.rest), max(first.place.shape[1], others.place.shape[1]))
    place, score = np.full(shape, -1, np.int32), np.zeros(shape)
    for rows, part in ((slice(1), first), (slice(1, None), others)):
        place[rows, : part.place.shape[1]], score[rows, : part.place.shape[1]] = part.place, part.score
    return Scores(place, score, np.concatenate((first.rest, others.rest)), np.concatenate((first.fit, others.fit)))
