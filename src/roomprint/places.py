"""What a method scores: places, the queries put to it, and its scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, factorize, first_rows, gather, groups
from roomprint.core import geometry
from roomprint.core.readings import WEAKEST
from roomprint.core.scans import Readings, Scans

MOST_A_ROOM = 16  # places that evidence for a whole room proposes
FAINTEST = 64  # scans, or a tenth of the survey


@dataclass(frozen=True, eq=False)
class Places:
    """Spots, parts of rooms or single scans. Each has a room, a position or both, and never spans two rooms."""

    rooms: tuple[str, ...]  # sorted
    floors: Floats  # of each storey; NaN where the survey names none
    buildings: tuple[str, ...]  # of each storey
    room: Ints  # index into `rooms`, or -1
    storey: Ints  # index into `floors` and `buildings`
    x: Floats  # NaN for a place without a position
    y: Floats
    of_scan: Ints  # the place of each scan that they were made from
    faint: Ints  # the places of the faintest of those scans, where a scan that hears nothing is likeliest from

    @classmethod
    def of(cls, survey: Scans, place: Ints) -> Self:
        """The places that result when scan `i` belongs to `place[i]`, numbered from 0 with none empty.

        A place lies at the mean of its scans' positions; its scans must agree on room and storey.
        """
        first = first_rows(place)
        rooms = sorted(set(survey.room[first]) - {""})
        number = {room: i for i, room in enumerate(rooms)}
        room = np.array([number.get(name, -1) for name in survey.room[first]], np.int32)
        storey = factorize(survey.building[first], survey.floor[first]).astype(np.int32)
        storeys = first[first_rows(storey)]
        positioned = survey.positioned
        count = np.bincount(place, positioned)
        x, y = (
            np.bincount(place, np.where(positioned, axis, 0)) / np.where(count, count, np.nan)
            for axis in (survey.x, survey.y)
        )
        return cls(
            tuple(rooms),
            survey.floor[storeys],
            tuple(survey.building[storeys]),
            room,
            storey,
            x,
            y,
            place.astype(np.int32),
            place[_faintest(survey.readings)].astype(np.int32),
        )

    def __len__(self) -> int:
        return len(self.room)

    def numbers(self, scans: Scans) -> tuple[Ints, Ints]:
        """The room and the storey of each scan, as these places number them, or -1."""
        number = {room: i for i, room in enumerate(self.rooms)}
        known = len(self.floors)
        buildings = np.concatenate((np.array(self.buildings, object), scans.building))
        storey = factorize(buildings, np.concatenate((self.floors, scans.floor)))[known:]
        return np.array([number.get(name, -1) for name in scans.room], np.int64), np.where(storey < known, storey, -1)

    @cached_property
    def prior(self) -> Floats:
        """Rooms are equally likely, and share that among their places. A roomless place gets the mean share."""
        size = np.bincount(self.room + 1)
        share = 1 / size[self.room + 1]
        if self.rooms:
            share[self.room < 0] = len(self.rooms) / size[1:].sum()
        return np.asarray(share / share.sum())

    @cached_property
    def room_prior(self) -> Floats:
        return np.bincount(self.room + 1, self.prior)[1:].astype(np.float64)

    @cached_property
    def positioned(self) -> Bools:
        return ~np.isnan(self.x)

    @cached_property
    def order(self) -> Ints:
        """The places, with neighbours side by side."""
        placed, unplaced = np.flatnonzero(self.positioned), np.flatnonzero(~self.positioned)
        nearby = geometry.nearby_order(geometry.points(self.storey, self.x, self.y)[placed])
        return np.append(placed[nearby], unplaced[np.argsort(self.room[unplaced], kind="stable")])

    @cached_property
    def of_rooms(self) -> Ints:
        """Rooms x up to MOST_A_ROOM of their places, spread over each; padded with -1."""
        table = np.full((len(self.rooms), MOST_A_ROOM), -1)
        for room, members in enumerate(groups(self.room + 1)[1:]):
            chosen = members[:: -(-len(members) // MOST_A_ROOM)]
            table[room, : len(chosen)] = chosen
        return table

    @cached_property
    def on_the_map(self) -> Bools:
        """Whether a position can lie in each room. It cannot if every positioned place belongs to another."""
        mapped = self.room[self.positioned]
        return np.isin(np.arange(len(self.rooms)), mapped) | (mapped < 0).any()


def _faintest(readings: Readings) -> Ints:
    strongest = np.full(len(readings.heard), WEAKEST, np.float32)
    np.maximum.at(strongest, readings.scan, readings.value)
    return np.argsort(strongest, kind="stable")[: min(FAINTEST, 1 + len(strongest) // 10)]


class Queries(NamedTuple):
    """What to locate: query `q` is the burst of scans `start[q]:start[q + 1]`, often just one.

    Readings are calibrated and numbered like the survey's emitters; those of other emitters are left out.
    A query, or a scan in it, may have no reading at all.
    """

    readings: Readings
    start: Ints  # int64
    heading: Floats  # float64 degrees for each query, or NaN
    offline: tuple[int, ...] = ()  # emitters whose silence is no evidence, such as receivers that are down
    hearing: Floats | None = None  # for each query: how often its device is heard, against the survey's; at most 1
    sensed: Ints | None = None  # queries x room sensors: the state of each; see `evidence.sensors`
    ranges: Readings | None = None  # metres for each query, numbered like the model's anchors

    @classmethod
    def singly(cls, readings: Readings, heading: Floats | None = None) -> Self:
        count = len(readings.start) - 1
        return cls(readings, np.arange(count + 1), np.full(count, np.nan) if heading is None else heading)

    @property
    def size(self) -> int:
        return len(self.heading)

    def take(self, rows: Ints) -> "Queries":
        start, scans = gather(self.start, rows)
        return self._of(rows, self.readings.take(scans), start)

    def between(self, first: int, end: int) -> "Queries":
        """As `take` of a range, without copying the readings."""
        start = self.start[first : end + 1]
        rows = self.readings.start[start[0] : start[-1] + 1]
        heard = slice(rows[0], rows[-1])
        readings = Readings(rows - rows[0], self.readings.emitter[heard], self.readings.value[heard])
        return self._of(slice(first, end), readings, start - start[0])

    def _of(self, rows: Ints | slice, readings: Readings, start: Ints) -> "Queries":
        hearing = None if self.hearing is None else self.hearing[rows]
        sensed = None if self.sensed is None else self.sensed[rows]
        ranges = self.ranges and self.ranges.take(np.arange(self.size)[rows])
        return Queries(readings, start, self.heading[rows], self.offline, hearing, sensed, ranges)


class Scores(NamedTuple):
    """A method's answer, with a row for each query. Candidates come in any order. The last two may be left empty."""

    place: Ints  # int32, queries x candidates; rows are padded at the end with -1
    score: Floats  # float64 log-likelihood of each candidate, finite, up to a constant for the row
    rest: Floats  # float64 log-likelihood of every other place, finite
    fit: Floats  # float64: how well the best place explains the query, comparable between queries
    nowhere: Floats = np.empty(0)  # float64 log-likelihood of being in none of the rooms, against the best place
    gain: Floats = np.empty(0)  # float64 dB by which the query is louder than the survey

    def take(self, rows: Ints | slice) -> "Scores":
        return Scores._make(column[rows] if len(column) else column for column in self)


class Estimator(NamedTuple):
    """How a method wants belief turned into a fix."""

    k: int  # only this many of the best places count
    weighted: bool = True  # by their belief; otherwise they count alike
