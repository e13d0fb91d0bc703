"""Ranges on their way to a fix. They score the places as evidence, and then put the scan between them, at the mean of

    belief(x) ∝ likelihood of the ranges at x · the density of the scan's best places at x

over a grid around those places, which follows the belief, and closes in until it resolves it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.errors import RoomprintError
from roomprint.core.names import emitter_id, identity
from roomprint.core.raster import Points, square
from roomprint.core.readings import Scan, valid_readings
from roomprint.core.scans import Ranges, Readings, Scans
from roomprint.evidence import Evidence
from roomprint.evidence.range_prints import RangePrints
from roomprint.evidence.ranges import Anchors, Measured, ranged
from roomprint.inference.decision import Decisions
from roomprint.inference.ground import Ground, Sighting, radius
from roomprint.places import Places, Queries, Scores

REACH, ROUNDS = 11, 4  # cells of the grid to either side, and how often it is laid
WIDTH, MODELLED_WIDTH = 0.67, 2.0  # of the kernel around a place against its extent, with a survey and without
LONGEST = 150.0  # metres: the median of a table's ranges
CONVINCING = 2.5  # the log-likelihood of ranges that show a place to be known, whatever the levels say

_GRID = square(REACH) / REACH

Metres = Mapping[str, float]  # to each anchor


def _stand_in(anchor: str) -> str:
    return f"range to {emitter_id(str(anchor))}"


def _as_level(metres: Floats) -> Floats:
    return np.asarray(-40 - 25 * np.log10(1 + metres.clip(0, 1000)))


def with_stand_ins(scans: Scans, wanted: Bools | bool = True) -> Scans:
    """Methods know only levels. So a scan with nothing but ranges gets a level for each, under a name of its own."""
    if not scans.ranges:
        return scans
    _check_unit(scans.ranges)
    bare = scans.ranges.readings.keep((wanted & (scans.readings.heard == 0))[scans.ranges.readings.scan])
    if not len(bare.value):
        return scans
    both = Scans.from_readings(
        len(scans),
        np.append(scans.readings.scan, bare.scan),
        np.append(scans.readings.emitter, len(scans.emitters) + bare.emitter),
        np.append(scans.readings.value, _as_level(bare.value)),
        [*scans.emitters, *map(_stand_in, scans.ranges.emitters)],
        np.append(scans.kinds, np.zeros(len(scans.ranges.emitters), np.int8)),
    )
    return replace(scans, emitters=both.emitters, kinds=both.kinds, readings=both.readings)


def _check_unit(ranges: Ranges) -> None:
    if len(ranges.readings.value) >= 20 and (usual := np.median(ranges.readings.value)) > LONGEST:
        raise RoomprintError(
            f"Half of the ranges are over {usual:,.0f}, which no radio indoors measures. Give them in metres."
        )


def stood_in(scan: Scan, ranges: Metres | None) -> Scan:
    """As `with_stand_ins`, for one scan."""
    table = tabled([ranges])
    if not table or valid_readings(scan):
        return scan
    return dict(zip(map(_stand_in, table.emitters), _as_level(table.readings.value).tolist(), strict=True))


def tabled(ranges: Sequence[Metres | None]) -> Ranges | None:
    if not any(ranges):
        return None
    try:
        names = [str(name) for own in ranges for name in own or {}]
        metres = np.array([value for own in ranges for value in (own or {}).values()], float)
        scan = np.repeat(np.arange(len(ranges)), [len(own or {}) for own in ranges])
        return Ranges.of(len(ranges), scan, np.arange(len(names)), metres, names)
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise RoomprintError('Ranges map each anchor to its metres, like {"aa:bb:cc:00:00:01": 4.2}.') from error


@dataclass(frozen=True, eq=False)
class Ranging:
    names: tuple[str, ...] = ()  # of the anchors
    anchors: Anchors | None = None
    prints: RangePrints | None = None

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return tuple(filter(None, (self.anchors, self.prints)))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {identity(name): number for number, name in enumerate(self.names)}

    def encoded(self, ranges: Ranges | None, query: Ints | None = None) -> Readings | None:
        """Numbered like the anchors. If scans share a `query`, that gets the median of their ranges to each."""
        if not (ranges and self.names):
            return None
        own = ranges.readings.renumbered(np.array([self._numbers.get(identity(name), -1) for name in ranges.emitters]))
        if query is None:
            return own
        key = query[own.scan] * len(self.names) + own.emitter
        order = np.lexsort((own.value, key))
        keys, first, count = np.unique(key[order], return_index=True, return_counts=True)
        median = (own.value[order[first + count // 2]] + own.value[order[first + (count - 1) // 2]]) / 2
        return Readings.of(query.max() + 1, keys // len(self.names), (keys % len(self.names)).astype(np.int32), median)

    def vouching(self, places: Places, queries: Queries, scores: Scores, threshold: float) -> Scores:
        """The scores, where a query is from a known place if its ranges agree on its best one."""
        best = np.where(scores.place >= 0, scores.score, -np.inf).argmax(axis=1, keepdims=True)
        place = np.take_along_axis(scores.place, best, 1)
        agreed = sum(kind.log_likelihood(places, queries, place)[:, 0] for kind in self.evidence) > CONVINCING
        fit = np.where(agreed, np.maximum(scores.fit, np.nextafter(threshold, np.inf)), scores.fit)
        if not len(scores.nowhere):
            return scores._replace(fit=fit)
        return scores._replace(fit=fit, nowhere=np.where(agreed, np.minimum(scores.nowhere, -10), scores.nowhere))

    def pinpoint(self, ground: Ground, queries: Queries, decisions: Decisions, *scores: Scores) -> Floats:
        """Move the decisions of the queries that have ranges. Return their radii, and NaN for the others.

        In a track the `scores` are the belief and the scan's own, so that a belief that lags holds nothing back.
        """
        radii = np.full(queries.size, np.nan)
        if not self.anchors:
            return radii
        width = (WIDTH if any(self.anchors.detours) else MODELLED_WIDTH) * self.anchors.extent
        for row in ranged(queries):
            measured, storey = self.anchors.measured(queries, row), int(decisions.storey[row])
            sightings = [seen for own in scores if (seen := ground.sighting(own, row, storey, width))]
            if sightings and len(measured.anchor):
                points, weights = _belief(self.anchors, measured, storey, reduce(Sighting.beside, sightings))
                ground.answer(decisions, row, points, weights)
                radii[row] = radius(points, weights)
        return radii


NO_RANGING = Ranging()


def _belief(anchors: Anchors, measured: Measured, storey: int, sighting: Sighting) -> tuple[Points, Floats]:
    centre = sighting.mean
    reach = radius(sighting.points, sighting.weights) + 3 * sighting.width
    for _ in range(ROUNDS):
        points = centre + reach * _GRID
        belief = anchors.at(measured, storey, points, reach / REACH / 3) + sighting.log_density(points)
        weights = np.exp(belief - belief.max())
        weights /= weights.sum()
        mean, needed = complex((points * weights).sum()), 2 * (radius(points, weights) + reach / REACH)
        if abs(mean - centre) < reach / 2 < needed:
            break
        centre, reach = mean, needed if abs(mean - centre) < reach / 2 else reach
    return points, weights
