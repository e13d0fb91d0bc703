"""A phone's own sensors on their way to a fix: which paces belong to which walk, and what becomes of them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from roomprint.arrays import Floats, Ints, factorize, groups
from roomprint.core.inertial import Inertial
from roomprint.core.pedometer import NO_PACES, Paces, Pedometer
from roomprint.inference.decision import Decisions
from roomprint.inference.locator import Locator
from roomprint.inference.reckoning import Belief, Reckoning, Seen
from roomprint.places import Queries
from roomprint.tracking.barometer import heights
from roomprint.tracking.walk import Steps

log = logging.getLogger(__name__)

WIDTH = 0.7  # of the kernel around a place, against the deviation of a single scan's error
UNMATCHED = (
    "Check that scans and samples both have times, on the same clock and in the same zone, "
    "and that they spell devices and sessions alike."
)
SCORED = 4096  # scans at once

Paced = Mapping[tuple[str, str], Paces]  # by device and session


def paced(samples: Inertial) -> Paced:
    walks = groups(factorize(samples.device, samples.session)) if len(samples) else []
    return {(samples.device[r[0]], samples.session[r[0]]): Pedometer().count(samples.take(r))[1] for r in walks}


def during(paces: Paced | None, time: Floats) -> Paced | None:
    """Those of the walks that span any of these times, or None if none does."""
    return {
        key: own
        for key, own in (paces or {}).items()
        if len(own) and ((own["time"][0] <= time) & (time <= own["time"][-1])).any()
    } or None


def paces_of(paces: Paced, keys: Sequence[tuple[str, str]], start: Ints, time: Floats) -> list[Paces]:
    """Those of each walk. Where one table lacks the device or the session, the other column and the time decide."""
    found = []
    for key, (a, b) in zip(keys, pairwise(start), strict=True):
        alike = [paces[key]] if key in paces else [own for names, own in paces.items() if _alike(names, key)]
        timely = [own for own in alike if len(own) and own["time"][0] <= time[b - 1] and own["time"][-1] > time[a] - 5]
        joined = np.concatenate([NO_PACES, *sorted(timely, key=lambda own: own["time"][0])])
        if (np.diff(joined["time"]) < 0).any():
            log.warning("Several phones sensed during one walk, so none is used. Give both tables a device column.")
            joined = NO_PACES
        found.append(joined)
    return found


def _alike(one: tuple[str, str], other: tuple[str, str]) -> bool:
    return all(a == b or not (a and b) for a, b in zip(one, other, strict=True))


@dataclass(frozen=True, eq=False)
class Phones:
    """Of walks, where walk `w` has the steps `start[w]:start[w + 1]`."""

    start: Ints
    paces: Sequence[Paces]
    clouds: list[bytes]  # what each walk's reckoning remembers; it is brought up to date

    def with_heights(self, steps: Steps) -> Steps:
        spans = zip(self.paces, pairwise(self.start), strict=True)
        return steps._replace(height=np.concatenate([heights(paces, steps.time[a:b]) for paces, (a, b) in spans]))

    def reckon(self, locator: Locator, steps: Steps, queries: Queries, decisions: Decisions, live: bool) -> None:
        """Improve the ordinary tracker's decisions wherever the steps can."""
        widening = locator.reckoner.live_widening if live else locator.reckoner.replay_widening
        for belief in self.beliefs(locator, steps, queries, decisions, live):
            widened = belief.mean + max(widening / 1.5, 1) * (belief.points - belief.mean)
            locator.ground.answer(decisions, belief.row, widened, belief.weights)
            decisions.radius[belief.row] = widening * belief.radius

    def beliefs(
        self, locator: Locator, steps: Steps, queries: Queries, decisions: Decisions, live: bool
    ) -> Iterator[Belief]:
        if not locator.method.places.positioned.any():
            return
        walk = np.repeat(np.arange(len(self.paces)), np.diff(self.start))
        sensed = np.array([bool(len(paces) or cloud) for paces, cloud in zip(self.paces, self.clouds, strict=True)])
        rows = np.flatnonzero(sensed[walk])
        for first in range(0, len(rows), SCORED):
            batch = rows[first : first + SCORED]
            seen = _seen(locator, steps.take(batch), queries.take(batch), decisions.take(batch))
            cuts = [*np.flatnonzero(np.diff(walk[batch], prepend=-1)).tolist(), len(batch)]
            for a, b in pairwise(cuts):
                w = walk[batch[a]]
                reckoning = Reckoning(locator.reckoner, locator.ground, self.clouds[w])
                for belief in (reckoning.live if live else reckoning.replay)(seen[a:b], self.paces[w]):
                    yield belief._replace(row=int(batch[a + belief.row]))
                self.clouds[w] = reckoning.state


def _seen(locator: Locator, steps: Steps, queries: Queries, tracked: Decisions) -> list[Seen]:
    """Each scan by its own scores, since the tracker's belief holds the earlier scans already."""
    scores, anchors, seen = locator.score(queries), locator.ranging.anchors, []
    spread = locator.decide(scores).radius
    width, radius = WIDTH * np.sqrt(locator.alone.variance(spread)), locator.alone.radius(spread)
    for row, storey in enumerate(tracked.storey.tolist()):
        measured = anchors.measured(queries, row) if anchors and queries.ranges else None
        seen.append(
            Seen(
                float(steps.time[row]),
                int(steps.signature[row]),
                storey,
                complex(tracked.x[row], tracked.y[row]),
                float(np.fmax(tracked.radius[row], radius[row])),
                locator.ground.sighting(scores, row, storey, float(width[row])),
                partial(anchors.at, measured, storey) if anchors and measured and len(measured.anchor) else None,
            )
        )
    return seen
