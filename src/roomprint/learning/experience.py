"""What has been learned from use: a bounded sample of scans, and counts. It holds nobody's route.

Its scans have no device and no time. Their levels are dithered, so that none is a scan that was sent, and their order
says no more than which emitters came and went.
"""

import io
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, Texts, factorize, first_rows, ranks
from roomprint.core import modelfile
from roomprint.core.readings import STRONGEST, WEAKEST
from roomprint.core.scans import INFERRED, Readings, Scans
from roomprint.evidence.sensors import Tally
from roomprint.learning.sightings import Sightings
from roomprint.learning.turnover import LEAST_MISSED, Changes
from roomprint.learning.zones import zones

KEPT_A_ROOM, KEPT_A_SQUARE, KEPT_AT_MOST = 300, 60, 50_000
KEPT_A_SPOT = 60  # scans with the same two strongest emitters
SIGHTINGS_A_ROOM = 150  # stays
DITHER = 1.0  # dB, either way

Crossing = tuple[str, str, int]  # two rooms, and how often devices went from one to the other


def _no_scans() -> Scans:
    return Scans.from_dicts([])


@dataclass(frozen=True, eq=False)
class Experience:
    scans: Scans = field(default_factory=_no_scans)  # with inferred labels
    after: Floats = field(default_factory=lambda: np.zeros(0))  # for each, the time of the taught scan before it
    sighting: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # for each, its stay among these, or -1
    sightings: Sightings = field(default_factory=Sightings)
    emitters: Changes = field(default_factory=Changes)
    basis: str = ""  # a digest of the taught scans and the layout that the labels agree with
    moved: tuple[tuple[str, float], ...] = ()  # the moves of emitters that its scans are later than
    tally: Tally = field(default_factory=Tally)  # of the room sensors' states
    crossings: tuple[Crossing, ...] = ()

    @property
    def sighted(self) -> Bools:
        """Which scans have their label from the room sensors, if they have one."""
        return self.sighting >= 0

    def has_sightings_of(self, room: Texts) -> Bools:
        return np.isin(room, list(set(self.scans.room[self.sighted]) - {""}))

    def only(self, rows: Ints) -> Self:
        """The sightings are numbered in the order of their first scans, so that their own order tells nothing."""
        sighting = self.sighting[rows]
        kept = sighting[sighting >= 0]
        sighting[sighting >= 0] = number = factorize(kept)
        sightings = self.sightings.take(kept[first_rows(number)])
        scans = self.scans.take(rows).without_unheard()
        return replace(self, scans=scans, after=self.after[rows], sighting=sighting, sightings=sightings)

    def with_sightings(self, scans: Scans, after: Floats, sightings: Sightings, stay: Ints) -> Self:
        """With these later scans, each of which is from that `stay` of the sightings."""
        sighting = np.append(self.sighting, len(self.sightings) + stay)
        return replace(self.extended(scans, after), sighting=sighting, sightings=self.sightings + sightings)

    def renamed(self, room: Callable[[str], str]) -> Self:
        """Its counts, under the new names of their rooms."""
        sensors = tuple(replace(sensor, room=room(sensor.room)) for sensor in self.sightings.sensors)
        return replace(
            self,
            sightings=replace(self.sightings, sensors=sensors),
            tally=replace(self.tally, rooms=tuple(map(room, self.tally.rooms))),
            crossings=tuple((room(first), room(second), count) for first, second, count in self.crossings),
        )

    def extended(self, scans: Scans, after: Floats) -> Self:
        """With these later scans, made anonymous."""
        random = np.random.default_rng(len(scans))
        forgotten = dict.fromkeys(("id", "device", "session", "time", "heading", "latitude", "longitude"))
        scans = replace(scans, ranges=None).with_columns(**forgotten, origin=INFERRED)
        level = scans.readings.value + random.uniform(-DITHER, DITHER, len(scans.readings.value))
        level = level.round(1).clip(WEAKEST, STRONGEST).astype(np.float32)
        scans = replace(scans, readings=scans.readings._replace(value=level))
        return replace(
            self,
            scans=Scans.concat([self.scans, scans]),
            after=np.append(self.after, after),
            sighting=np.append(self.sighting, np.full(len(scans), -1)),
        )

    def thinned(self) -> Self:
        """The latest scans of each spot in turn, so that a device on a shelf displaces nothing but its own."""
        latest = np.flatnonzero(~self.sighted)[::-1]
        scans = self.scans.take(latest)
        turn = ranks(spots(scans))
        order = np.argsort(turn, kind="stable")
        room_for = np.where(scans.given("room"), KEPT_A_ROOM, KEPT_A_SQUARE)[order]
        kept = order[(turn[order] < KEPT_A_SPOT) & (ranks(zones(scans)[order]) < room_for)][:KEPT_AT_MOST]
        return self.only(np.union1d(latest[kept], self._latest_sighted()))

    def _latest_sighted(self) -> Ints:
        """The scans of each room's latest sightings."""
        latest = np.flatnonzero(self.sighted)[::-1]
        stay = factorize(self.sighting[latest])
        room = self.scans.room[latest[first_rows(stay)]]
        most = np.where(room == "", max(SIGHTINGS_A_ROOM, self.sightings.needed), SIGHTINGS_A_ROOM)
        wanted = ranks(factorize(room)) < most
        return np.asarray(latest[wanted[stay]][:KEPT_AT_MOST])

    def shuffled(self, start: int = 0, emitters: Collection[str] | None = None) -> Self:
        """With the scans from row `start` in a random order, except that none passes the first or last hearing of
        one of these emitters. By default they are all that were heard often.
        """
        readings, count = self.scans.readings, len(self.scans)
        heard, first, times = np.unique(readings.emitter, return_index=True, return_counts=True)
        last = len(readings.emitter) - 1 - np.unique(readings.emitter[::-1], return_index=True)[1]
        names = np.array(self.scans.emitters, object)[heard]
        chosen = times >= LEAST_MISSED if emitters is None else np.isin(names, list(emitters))
        cuts = np.concatenate((np.arange(start + 1), readings.scan[first[chosen]], readings.scan[last[chosen]] + 1))
        epoch = np.searchsorted(np.sort(cuts), np.arange(count), "right")
        return self.only(np.lexsort((np.random.default_rng(count).random(count), epoch)))

    def to_bytes(self) -> bytes:
        fields: dict[str, Any] = vars(self) | {"scans": StoredScans.of(self.scans)}
        modelfile.write(StoredExperience(**fields), file := io.BytesIO())
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = modelfile.read(StoredExperience, io.BytesIO(data), "What was learned from use", lambda _: {})
        sighting = np.full(len(stored.after), -1) if stored.sighting is None else stored.sighting
        fields: dict[str, Any] = vars(stored) | {"scans": stored.scans.scans(), "sighting": sighting}
        return cls(**fields)


def spots(scans: Scans) -> Ints:
    """Equal for scans of one zone with the same two strongest emitters, as a device that lies still takes them."""
    if not len(scans):
        return np.zeros(0, np.int64)
    start, emitter, rssi = scans.readings
    loudest = emitter[np.lexsort((-rssi, scans.readings.scan))]
    return factorize(zones(scans), loudest[start[:-1]], loudest[np.minimum(start[:-1] + 1, start[1:] - 1)])


@dataclass(frozen=True, eq=False)
class StoredScans:
    emitters: tuple[str, ...]
    kinds: Ints
    readings: Readings
    room: tuple[str, ...]
    building: tuple[str, ...]
    x: Floats
    y: Floats
    floor: Floats
    weight: Floats

    @classmethod
    def of(cls, s: Scans) -> Self:
        s = s.without_unheard()
        return cls(s.emitters, s.kinds, s.readings, tuple(s.room), tuple(s.building), s.x, s.y, s.floor, s.weight)

    def scans(self) -> Scans:
        columns = {name: getattr(self, name) for name in ("room", "building", "x", "y", "floor", "weight")}
        scan, (_, emitter, rssi) = self.readings.scan, self.readings
        return Scans.from_readings(
            len(self.x), scan, emitter, rssi, self.emitters, self.kinds, origin=INFERRED, **columns
        )


@dataclass(frozen=True, eq=False)
class StoredExperience:
    scans: StoredScans
    after: Floats
    emitters: Changes
    basis: str
    sighting: Ints | None = None
    sightings: Sightings = field(default_factory=Sightings)
    moved: tuple[tuple[str, float], ...] = ()
    tally: Tally = field(default_factory=Tally)
    crossings: tuple[Crossing, ...] = ()
