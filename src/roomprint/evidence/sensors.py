"""Motion and presence sensors as evidence. A sensor knows its room, but not who is in it.

At the time of a scan, a sensor is off, or has been on for a time that falls into one of a few spans. With the device
in room r,

    p(off | r) = 1 - rate(r),    p(on for span k | r) = rate(r) · hold(k | r is its own room or not)

The rate in its own room is its hit rate. That in each other room is a false rate, which holds other people, pets and a
view through a door. The holds show for how long it stays on after people have left, or that it is stuck. All are
counted where the device's room is known, under a prior. A sensor that says nothing of the device gets equal rates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from roomprint.arrays import Floats, Ints, Texts
from roomprint.core.detections import Detections
from roomprint.core.layout import Sensor
from roomprint.core.names import identity
from roomprint.places import Places, Queries

UNKNOWN, OFF, ON = range(3)  # a sensor's state; ON + k if it has been on for span k
SPANS = np.array([4.0, 15.0, 60.0, 300.0])  # seconds at which each span but the last ends

# Priors, and the scans that each is worth
HIT_RATE, FALSE_RATE, RATE_SCANS = 0.35, 0.03, 30.0
OWN_HOLD, OTHER_HOLD, HOLD_SCANS = (0.35, 0.3, 0.2, 0.125, 0.025), (0.15, 0.2, 0.2, 0.15, 0.3), 30.0
ROOM_SCANS = 100.0  # that a sensor's false rate in all other rooms is worth in each of them
EXPONENT = 1 / 3  # of the likelihood, since a sensor keeps its state for several scans in a row


def states_at(sensors: Sequence[str], detections: Detections, time: Floats) -> Ints:
    """Scans x sensors: the state of each at each time. Nothing later than that time is used."""
    states = np.full((len(time), len(sensors)), UNKNOWN, np.int8)
    names, number = np.unique(detections.sensor, return_inverse=True)
    column = {identity(sensor): column for column, sensor in enumerate(sensors)}
    for sensor, name in enumerate(names):
        if identity(name) in column:
            changed, on = detections.time[number == sensor], detections.on[number == sensor]
            latest = np.searchsorted(changed, time, "right") - 1
            state = np.where(on[latest], ON + np.searchsorted(SPANS, time - changed[latest]), OFF)
            states[:, column[identity(name)]] = np.where((latest >= 0) & ~np.isnan(time), state, UNKNOWN)
    return states


def states_now(sensors: Sequence[str], since: Mapping[str, float | None], time: float) -> list[int]:
    """As `states_at`, from the time at which each sensor came on, or None for one that is off."""
    began = [since.get(sensor, np.inf) for sensor in sensors]
    return [OFF if on is None else UNKNOWN if on > time else ON + int(SPANS.searchsorted(time - on)) for on in began]


@dataclass(frozen=True, eq=False)
class Tally:
    """How often each sensor was in each state, with the device in each room."""

    sensors: tuple[str, ...] = ()
    rooms: tuple[str, ...] = ()
    counts: Floats | None = None  # sensors x rooms x states

    @classmethod
    def of(cls, sensors: Sequence[str], states: Ints, room: Texts) -> Self:
        rooms, number = np.unique(room, return_inverse=True)
        counts = np.zeros((len(sensors), len(rooms), ON + len(SPANS) + 1), np.float32)
        np.add.at(counts, (np.arange(len(sensors)), number[:, None], states), 1)
        return cls(tuple(sensors), tuple(rooms), counts)

    def over(self, sensors: Sequence[str], rooms: Sequence[str]) -> Floats:
        """The counts of these sensors and rooms; 0 for those that it lacks."""
        if self.counts is None:
            return np.zeros((len(sensors), len(rooms), ON + len(SPANS) + 1), np.float32)
        row = [self.sensors.index(name) if name in self.sensors else -1 for name in sensors]
        column = [self.rooms.index(name) if name in self.rooms else -1 for name in rooms]
        return np.pad(self.counts, ((0, 1), (0, 1), (0, 0)))[row][:, column]

    def __add__(self, other: "Tally") -> "Tally":
        sensors, rooms = sorted({*self.sensors, *other.sensors}), sorted({*self.rooms, *other.rooms})
        return Tally(tuple(sensors), tuple(rooms), self.over(sensors, rooms) + other.over(sensors, rooms))


@dataclass(frozen=True, eq=False)
class RoomSensors:
    ids: tuple[str, ...]
    room: Ints  # of each sensor
    rate: Floats  # sensors x rooms, and last no room
    hold: Floats  # sensors x spans: the log of the ratio of its own room's to the others'

    @classmethod
    def of(cls, sensors: Sequence[Sensor], rooms: Sequence[str], tally: Tally) -> "RoomSensors | None":
        """Of those sensors that are in one of the rooms, if there are any."""
        sensors = [sensor for sensor in sensors if sensor.room in rooms]
        if not sensors:
            return None
        ids, room = tuple(sensor.id for sensor in sensors), np.array([rooms.index(s.room) for s in sensors])
        counts, each = tally.over(ids, rooms), np.arange(len(ids))
        own = counts[each, room]
        others = counts.sum(axis=1) - own
        false_rate = _rate(others, FALSE_RATE, RATE_SCANS)[:, None]
        rate = np.hstack((_rate(counts, false_rate, ROOM_SCANS), false_rate))
        rate[each, room] = np.maximum(_rate(own, HIT_RATE, RATE_SCANS), false_rate[:, 0])
        return cls(ids, room, rate, np.log(_hold(own, OWN_HOLD) / _hold(others, OTHER_HOLD)))

    def applies(self, queries: Queries) -> bool:
        return queries.sensed is not None

    def propose(self, places: Places, queries: Queries) -> Ints:
        """The places of the rooms whose sensors are on, or a few of each."""
        query, sensor = np.nonzero(self._states(queries) >= ON)
        pair = np.unique(query * len(places.rooms) + self.room[sensor])
        query, room = np.divmod(pair, len(places.rooms))
        column = np.arange(len(query)) - np.searchsorted(query, query)
        proposed = np.full((queries.size, column.max(initial=-1) + 1, places.of_rooms.shape[1]), -1)
        proposed[query, column] = places.of_rooms[room]
        return proposed.reshape(queries.size, -1)

    def log_likelihood(self, places: Places, queries: Queries, candidates: Ints) -> Floats:
        return np.take_along_axis(self.by_room(self._states(queries)), places.room[candidates], axis=1)

    def by_room(self, states: Ints) -> Floats:
        """Scans x rooms, and last no room: the log-likelihood of the sensors' states, against that in no room."""
        scores = (states >= ON) @ self._if_on + (states == OFF) @ self._if_off
        scan, sensor = np.nonzero(states >= ON)
        np.add.at(scores, (scan, self.room[sensor]), self.hold[sensor, states[scan, sensor] - ON])
        return np.asarray(EXPONENT * scores)

    @cached_property
    def _if_on(self) -> Floats:
        return np.asarray(np.log(self.rate / self.rate[:, -1:]))

    @cached_property
    def _if_off(self) -> Floats:
        return np.asarray(np.log((1 - self.rate) / (1 - self.rate[:, -1:])))

    def _states(self, queries: Queries) -> Ints:
        return np.zeros((queries.size, len(self.ids)), np.int8) if queries.sensed is None else queries.sensed


def _rate(counts: Floats, prior: Floats | float, worth: float) -> Floats:
    return np.asarray((counts[..., ON:].sum(axis=-1) + worth * prior) / (counts[..., OFF:].sum(axis=-1) + worth))


def _hold(counts: Floats, prior: Sequence[float]) -> Floats:
    spans = counts[:, ON:] + HOLD_SCANS * np.array(prior)
    return np.asarray(spans / spans.sum(axis=1, keepdims=True))
