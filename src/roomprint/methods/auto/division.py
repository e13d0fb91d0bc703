"""How a survey is divided into places and examples, and which places are neighbours."""

from typing import NamedTuple, Self

import numpy as np

from roomprint.arrays import Floats, Ints, factorize, first_rows, gather, offsets, ranks
from roomprint.core import geometry
from roomprint.core.scans import INFERRED, MODELLED, Scans
from roomprint.methods import kmeans
from roomprint.methods.radiomap import spots
from roomprint.methods.totals import totals
from roomprint.places import Places

WHOLE_ROOM = 200.0  # scans of lessons, a prior
SPREAD = 4.0  # that one scan from use is worth, since only a few are kept of each stay
LONGEST_PAUSE = 30.0  # seconds, within a look


class Division(NamedTuple):
    grid: float = 1.5  # metres: positions much denser than this are merged, since signals cannot tell them apart
    parts: int = 16  # the most clusters of a room without positions, which stand in for its spots
    scans_per_part: int = 3  # the fewest that give a usable mean
    scans_per_example: int = 2  # near twins are averaged, so that a few examples span many places
    most_examples: int = 200  # of one place, which bounds the index however long a device lay there
    neighbours: int = 24  # of a position: those within about three spacings
    scans_per_look: int = 1  # in a row, which are clustered as one
    unheard: float = -100.0  # dBm that stand for a silence in clustering

    def places(self, survey: Scans) -> Ints:
        """The place of each scan: its position, its grid cell where positions are dense, or a part of its room."""
        placed, x, y = survey.positioned, survey.x, survey.y
        storey = factorize(survey.building, survey.floor)
        if placed.any() and geometry.spacing(storey[placed], x[placed], y[placed]) < 0.66 * self.grid:
            x, y = x // self.grid, y // self.grid
        spot = spots(survey.with_columns(x=np.where(placed, x, np.nan), y=np.where(placed, y, np.nan)))
        if placed.all():
            return spot
        # A scan that the layout predicts for a room is a part of its own, since it is far less sure than a real one.
        spot = factorize(spot, np.where((survey.origin == MODELLED) & ~placed, np.arange(len(survey)), -1))
        look = self._looks(survey, spot)
        sums, slot = totals(survey.readings, len(survey.emitters), look, look.max() + 1)
        means = sums._replace(value=(sums.value / np.bincount(slot)).astype(np.float32))
        parts = np.minimum(np.bincount(spot) // self.scans_per_part, self.parts)
        parts = np.where(placed[first_rows(spot)], 1, parts)
        return kmeans.split(means, spot[first_rows(look)], parts, self.unheard)[look]

    def _looks(self, survey: Scans, spot: Ints) -> Ints:
        """Runs of a few scans in a row. Clusters of single sparse scans would be patterns of missed packets."""
        order, _ = survey.walks()
        run = factorize(spot[order], survey.device[order], survey.session[order])
        begins = np.diff(run, prepend=-1) != 0
        begins[1:] |= np.diff(survey.time[order]) > LONGEST_PAUSE
        run = np.cumsum(begins)
        return factorize(run, ranks(run) // self.scans_per_look)[np.argsort(order)]

    def examples(self, survey: Scans, place: Ints) -> Ints:
        """The example of each scan: a cluster of like scans of one place."""
        count = -(-np.bincount(place) // self.scans_per_example)
        return kmeans.split(survey.readings, place, np.minimum(count, self.most_examples))


def part_weights(survey: Scans, places: Places) -> Floats | None:
    """The log of each part's share of its room, against equal shares, where a room has both real and modelled parts.

    A short lesson shows a corner of a room. With n real scans, the real parts get n / (n + WHOLE_ROOM) of it.
    """
    modelled = np.bincount(places.of_scan, survey.origin == MODELLED) > 0
    if places.positioned.any() or not modelled.any():
        return None
    worth = np.select([survey.origin == MODELLED, survey.origin == INFERRED], [0.0, SPREAD], 1.0)
    scans = np.bincount(places.room[places.of_scan], survey.weight * worth)
    real_share = (scans / (scans + WHOLE_ROOM))[places.room]
    kind = 2 * places.room + modelled
    share = np.where(modelled, 1 - real_share, real_share) / np.bincount(kind)[kind]
    share /= np.bincount(places.room, share)[places.room]
    return np.asarray(np.log(share * np.bincount(places.room)[places.room]))


class Neighbours(NamedTuple):
    """Place `p` has `start[p]:start[p + 1]`, itself included: the nearest on its storey, or all parts of its room."""

    start: Ints
    place: Ints
    squared: Floats  # distance d², in units of the survey's spacing; 0 between the parts of a room

    @classmethod
    def of(cls, places: Places, division: Division) -> Self:
        unplaced, placed = np.flatnonzero(~places.positioned), np.flatnonzero(places.positioned)
        # A part of a room is a neighbour of all that room's places, and they of it.
        by_room = np.argsort(places.room, kind="stable")
        start, mates = gather(offsets(np.bincount(places.room + 1)), places.room[unplaced] + 1)
        source, target = np.repeat(unplaced, np.diff(start)), by_room[mates]
        back = places.positioned[target]
        source, target = np.concatenate((source, target[back])), np.concatenate((target, source[back]))
        squared = np.zeros(len(source))
        if len(placed):
            storey, x, y = places.storey[placed], places.x[placed], places.y[placed]
            spacing, points = max(geometry.spacing(storey, x, y, 4), division.grid), geometry.points(storey, x, y)
            distance, nearest = geometry.nearest(points, points, division.neighbours)
            row, column = np.nonzero(distance < geometry.APART)
            source, target = np.append(source, placed[row]), np.append(target, placed[nearest[row, column]])
            squared = np.append(squared, (distance[row, column] / spacing) ** 2)
        order = np.argsort(source, kind="stable")
        return cls(offsets(np.bincount(source)), target[order].astype(np.uint32), squared[order].astype(np.float32))
