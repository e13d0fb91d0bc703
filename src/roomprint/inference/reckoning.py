"""Dead reckoning: a particle filter that steps move, and that scans, walls, paths and the magnetic field weigh.

A scan's error lasts for some metres, so it counts in full only after SCAN_METRES:

    log weight += min(1, metres since the last scan / SCAN_METRES) · (log density(x) - log crowding(x))

With each scan a few particles start afresh, and take over if the others are lost. Replay weighs each particle's
ancestors by what came after them (fixed-lag smoothing). Random numbers are seeded by the scan's time.

The filter answers only while steps are counted and have a heading. In a pocket, without sensors, or when the phone is
moved without steps, the ordinary tracker's answer stands.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from roomprint.arrays import Floats
from roomprint.core.pedometer import SLOWEST, Paces
from roomprint.core.raster import Points
from roomprint.evidence.magnetic import IRON, FieldMap
from roomprint.inference.ground import Ground, Sighting, radius
from roomprint.tracking.barometer import FLOOR_HEIGHT
from roomprint.tracking.gait import Gait, Paths
from roomprint.tracking.particles import RECKONED, Cloud, drawn

LIVE, REPLAYED = 640, 2560  # particles
SCAN_METRES, RANGE_METRES = 5.0, 1.5  # over which the errors of levels, and of ranges, change
IDLE_SPEED = 0.25  # metres a second: time changes those errors too
FIDGET = 0.12  # metres that somebody who takes no step moves in the first second
NEWCOMERS, LOST = 64, 0.001  # particles that start afresh, and their weight with a scan that counts in full
BLIND = 4.0  # seconds of walking that could not be followed, after which the cloud is given up
STRAIGHT, OPEN_MINDED = 0.97, 0.5  # the chance that a phone points ahead; and how much less is assumed once lost
ASTRAY, ASTRAY_METRES = 0.6, 8.0  # the share of recent scans that put the phone elsewhere, for the cloud to be lost
IDLE = 5.0  # seconds without a step, after which it is too if the scans put the phone elsewhere
SILENT, GONE = 3.0, 60.0  # seconds since the last pace, after which the cloud does not answer, and is given up
LAG_SECONDS, LAG_SCANS = 24.0, 40  # that replay looks ahead, at most
LEAST_RADIUS = 0.5  # metres


class Seen(NamedTuple):
    """One scan of a walk, and the ordinary tracker's answer to it."""

    time: float
    signature: int  # equal for a cached scan and its repeats
    storey: int
    point: complex
    radius: float
    sighting: Sighting | None  # None if the scan says nothing of this storey
    ranged: Callable[[Points], Floats] | None = None  # the log-likelihood of its ranges


class Belief(NamedTuple):
    row: int
    points: Points
    weights: Floats

    @property
    def mean(self) -> complex:
        return complex((self.points * self.weights).sum())

    @property
    def radius(self) -> float:
        """Before calibration."""
        return float(np.hypot(radius(self.points, self.weights), LEAST_RADIUS))


@dataclass(frozen=True, eq=False)
class Reckoner:
    gait: Gait = field(default_factory=Gait)
    paths: Paths | None = None
    magnetic: FieldMap | None = None
    live_widening: float = 1.35  # of the cloud's radius, to hold 9 in 10 on held-out walks
    replay_widening: float = 1.6
    floor_height: float = FLOOR_HEIGHT


class Reckoning:
    """One walk. `state` is what it left after its last scan: 3.6 kB, and empty if there is no cloud."""

    def __init__(self, reckoner: Reckoner, ground: Ground, state: bytes) -> None:
        self._reckoner, self._ground, self.state = reckoner, ground, state
        self._cloud: Cloud | None = None
        self._record = np.zeros((), RECKONED)
        self._past: deque[tuple[int, float, Points]] = deque()  # each particle's ancestors at recent scans

    def live(self, scans: Sequence[Seen], paces: Paces) -> Iterator[Belief]:
        """The belief at each scan that the cloud answers. It is stored after each, just as a server would."""
        paces = self._reckoner.gait.applied(paces)
        for row, seen in enumerate(scans):
            self._restore(LIVE)
            points = self._advance(seen, paces, LIVE)
            if self._cloud and points is not None:
                yield Belief(row, points, self._cloud.weights)
            self._store()

    def replay(self, scans: Sequence[Seen], paces: Paces) -> Iterator[Belief]:
        paces = self._reckoner.gait.applied(paces)
        self._restore(REPLAYED)
        weights: Floats = np.empty(0)
        for row, seen in enumerate(scans):
            past = self._past.copy()
            points = self._advance(seen, paces, REPLAYED)
            if not self._cloud:
                yield from (Belief(earlier, ancestors, weights) for earlier, _, ancestors in past)
                self._past.clear()
                continue
            weights = self._cloud.weights
            if points is not None:
                self._past.append((row, seen.time, points))
            while self._past and (seen.time - self._past[0][1] > LAG_SECONDS or len(self._past) > LAG_SCANS):
                earlier, _, ancestors = self._past.popleft()
                yield Belief(earlier, ancestors, weights)
        yield from (Belief(earlier, ancestors, weights) for earlier, _, ancestors in self._past)
        self._store()

    def _restore(self, count: int) -> None:
        self._cloud = None
        if len(self.state) == RECKONED.itemsize:
            self._record = np.frombuffer(self.state, RECKONED).reshape(()).copy()
            self._cloud = Cloud.restored(self._record["cloud"], count)

    def _store(self) -> None:
        if self._cloud:
            self._record["cloud"] = self._cloud.stored()
        self.state = self._record.tobytes() if self._cloud else b""

    def _advance(self, seen: Seen, paces: Paces, count: int) -> Points | None:
        """Take in the paces up to the scan, and the scan. Return where the particles then are, if they can answer."""
        rng = np.random.default_rng(np.float64(seen.time).view(np.uint64))
        record, end = self._record, np.searchsorted(paces["time"], seen.time, "right")
        latest = max(record["paced"], paces["time"][end - 1] if end else -np.inf)
        if seen.storey < 0 or seen.time - latest > GONE:
            self._cloud = None
        elif not self._cloud:
            self._start(seen, paces[max(end - 2, 0) : end], count, rng)
        else:
            self._resample()
            for pace in paces[np.searchsorted(paces["time"], record["paced"], "right") : end]:
                self._pace(pace, seen.storey, rng)
            if self._cloud and seen.time - record["paced"] <= SILENT:
                self._weigh(seen, rng)
        if self._cloud and seen.time - record["stepped"] > IDLE and self._disagrees(seen):
            self._cloud = None  # left behind by a trolley, a wheelchair or an escalator
        answers = self._cloud and record["trusted"] and seen.time - record["paced"] <= SILENT
        return self._now(seen.time) if answers else None

    def _start(self, seen: Seen, latest: Paces, count: int, rng: np.random.Generator) -> None:
        """Only for a phone that is being walked with."""
        walking = (latest["length"] > 0) & np.isfinite(latest["heading"]) & (latest["time"] > seen.time - SILENT)
        if not (seen.sighting and len(latest) and walking.all()):
            return
        gait = self._reckoner.gait
        self._cloud = Cloud.at(seen.sighting.sample(count, rng), gait.aligned, STRAIGHT, gait.strides, rng)
        if seen.ranged:
            self._cloud.log_weight += seen.ranged(self._cloud.position)
        self._record[...] = np.zeros((), RECKONED)
        self._record["paced"] = self._record["stepped"] = latest["time"][-1]
        self._record["seen"], self._record["signature"] = seen.time, seen.signature
        self._record["doubted"], self._record["trusted"] = IRON, True

    def _resample(self) -> None:
        assert self._cloud
        weights = self._cloud.weights
        if np.square(weights).sum() > 2 / len(weights):
            rows = drawn(weights, len(weights))
            self._cloud = self._cloud.take(rows)
            self._past = deque((row, time, ancestors[rows]) for row, time, ancestors in self._past)

    def _pace(self, pace: np.void, storey: int, rng: np.random.Generator) -> None:
        if not self._cloud:
            return
        record, length, seconds = self._record, float(pace["length"]), float(pace["seconds"])
        followed = length == 0 or np.isfinite(length + pace["heading"])
        missed = max(pace["time"] - record["paced"] - seconds * followed, 0)
        record["blind"] = max(record["blind"] + missed - seconds * followed / 2, 0)
        record["paced"], record["velocity"] = pace["time"], 0
        if record["blind"] > BLIND:
            self._cloud = None
        elif missed > 0.01 or not length:
            self._cloud.spread(np.hypot(missed, FIDGET * np.sqrt(seconds)), rng)
        if self._cloud and followed and length:
            self._step(self._cloud, pace, storey, rng)

    def _step(self, cloud: Cloud, pace: np.void, storey: int, rng: np.random.Generator) -> None:
        paths, magnetic, walls, record = self._reckoner.paths, self._reckoner.magnetic, self._ground.walls, self._record
        length, before = float(pace["length"]), cloud.position
        heading = pace["heading"] + (paths.deviation.at(storey, before) if paths else 0)
        facing, course = cloud.step(length, heading, self._reckoner.gait.strides, rng)
        if paths:
            cloud.log_weight += paths.log_likelihood(storey, cloud.position, course, length)
        if walls:
            cloud.log_weight += walls.log_likelihood(storey, before, cloud.position)
        if magnetic and np.isfinite(pace["field"]).all():
            likelihood, cloud.iron, record["doubted"] = magnetic.weigh(
                storey, cloud.position, facing, length, pace["field"], cloud.iron, float(record["doubted"])
            )
            cloud.log_weight += likelihood
        record["stepped"] = pace["time"]
        record["walked"] += length
        record["velocity"] = length * (course * cloud.weights).sum() / max(pace["seconds"], SLOWEST / 3)

    def _weigh(self, seen: Seen, rng: np.random.Generator) -> None:
        cloud, record = self._cloud, self._record
        if not (cloud and seen.sighting) or seen.signature == record["signature"]:
            return
        metres = float(record["walked"] + IDLE_SPEED * (seen.time - record["seen"]))
        record["seen"], record["signature"], record["walked"] = seen.time, seen.signature, 0
        share = min(metres / SCAN_METRES, 1)

        weights = cloud.weights
        newcomers = self._open_minded(seen.sighting, NEWCOMERS, rng)
        newcomers.log_weight += np.log(LOST * share / NEWCOMERS + 1e-300)
        newcomers.iron += (cloud.iron * weights[:, None]).sum(axis=0)
        cloud.log_weight = np.log(weights + 1e-300)
        # They take the places of the least likely particles, and have jumped from where the cloud was.
        rows, parents = np.argsort(weights, kind="stable")[:NEWCOMERS], drawn(weights, NEWCOMERS)
        cloud.put(rows, newcomers)
        for _, _, ancestors in self._past:
            ancestors[rows] = ancestors[parents]

        points = self._now(seen.time)
        cloud.log_weight += share * (seen.sighting.log_density(points) - self._ground.log_crowding(seen.storey, points))
        if seen.ranged:
            cloud.log_weight += min(metres / RANGE_METRES, 1) * seen.ranged(points)

        record["astray"] += (self._disagrees(seen) - record["astray"]) * (1 - np.exp(-metres / ASTRAY_METRES))
        if record["astray"] > ASTRAY:
            self._cloud = self._open_minded(seen.sighting, len(cloud), rng)
            self._past.clear()
            record["astray"], record["trusted"], record["doubted"] = 0.9 * ASTRAY, False, IRON
        record["trusted"] |= record["astray"] < ASTRAY / 4

    def _open_minded(self, sighting: Sighting, count: int, rng: np.random.Generator) -> Cloud:
        gait, points = self._reckoner.gait, sighting.sample(count, rng)
        return Cloud.at(points, OPEN_MINDED * gait.aligned, OPEN_MINDED * STRAIGHT, gait.strides, rng)

    def _now(self, time: float) -> Points:
        """The particles have moved on since the last step."""
        assert self._cloud
        return np.asarray(self._cloud.position + self._record["velocity"] * min(time - self._record["paced"], 0.6))

    def _disagrees(self, seen: Seen) -> bool:
        """With the tracker, and with the scan alone."""
        assert self._cloud
        mean = (self._cloud.position * self._cloud.weights).sum()
        alone = seen.sighting.mean if seen.sighting else seen.point
        return bool(min(abs(mean - seen.point), abs(mean - alone)) > seen.radius)
