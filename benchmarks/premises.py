"""A simulated building whose receivers and motion sensors report to a `FastServer`, and what its owner does there."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from fast_server import TICK, FastServer

from roomprint.simulation.homes import SIDE, SPEED, Home, Tag

NEXT_DOOR = (-SIDE, SIDE / 2)  # in the neighbour's flat
LESSON_STAY, LESSON_SECONDS = 20.0, 150.0  # at each spot of the room, and in all
HOLD_SECONDS = 30.0  # for which a sensor stays on
FIDGET, FALSE_ALARM = 0.1, 0.002  # the chances, each tick, that a sensor sees one who sits, and nobody

Spot = tuple[float, float]


@dataclass
class Thing:
    """A tag. With `rooms`, a person wears it, and stays at a spot of one of them for `stay` seconds on average."""

    tag: Tag
    spot: Spot
    goal: Spot
    rooms: Sequence[str] = ()
    stay: float = 120.0
    rest: float = 0.0  # seconds until it moves on


@dataclass
class Track:
    times: list[float] = field(default_factory=list)
    rooms: list[str] = field(default_factory=list)  # "" is outside


class Premises(Home):
    """All `sites` are told the same. Each receiver says the area that it has in `areas`, whether or not it is there."""

    def __init__(
        self, server: FastServer, sites: Sequence[str], rooms: int = 8, receivers: int = 6, seed: int = 0
    ) -> None:
        super().__init__(rooms, receivers, seed)
        self.server, self.sites = server, sites
        self.areas = {receiver.id: receiver.room for receiver in self.receivers}
        self.dead = set[str]()
        self.sensors: Sequence[str] = ()  # the rooms that have one
        self.things = dict[str, Thing]()
        self.truth = defaultdict[str, Track](Track)
        self._triggered, self._told = dict[str, float](), dict[str, bool]()
        for site in sites:
            server.add_site(site)

    def call(self, method: str, path: str, body: Any = None, **params: Any) -> list[Any]:
        return [self.server.call(site, method, path, body, **params) for site in self.sites]

    def add(self, tag: Tag, room: str | None, roams: Sequence[str] = (), stay: float = 120.0) -> None:
        """Enrol a tag, which is in this room, or next door."""
        spot = self._spot(room, self._random) if room else NEXT_DOOR
        self.things[tag.name] = Thing(tag, spot, spot, roams, stay, self._random.uniform(0, stay))
        self.call("PATCH", "devices", [{"name": tag.name, "enrolled": True}])

    def carry(self, name: str, room: str) -> None:
        self.things[name].goal = self._spot(room, self._random)

    def room_of(self, spot: Spot) -> str:
        return self.rooms[self._room_numbers(np.array([spot]))[0]] if spot[0] >= 0 else ""

    def hang(self, id: str, room: str, says: bool = True) -> None:
        """Add or move a receiver. Unless it `says` so, it goes on giving its old area."""
        self.receivers = [*(other for other in self.receivers if other.id != id), self.receiver(id, room)]
        if says:
            self.areas[id] = room

    def teach(self, name: str, room: str) -> None:
        """A lesson, during which the tag is carried around the room."""
        thing = self.things[name]
        habit = thing.rooms, thing.stay
        thing.rooms, thing.stay, thing.rest = [room], LESSON_STAY, LESSON_STAY
        thing.spot = thing.goal = self._spot(room, self._random)
        self.live(3 * TICK)
        self.call("POST", "learning", {"device": name, "room": room})
        self.live(LESSON_SECONDS)
        self.call("DELETE", "learning", device=name)
        thing.rooms, thing.stay = habit

    def live(self, seconds: float) -> None:
        times = self.server.clock.now + np.arange(0, seconds, TICK)
        paths = {name: [self._step(thing) for _ in times] for name, thing in self.things.items()}
        heard = {
            name: self._hear(self.things[name].tag, np.array(path), times, self._random).dicts()
            for name, path in paths.items()
        }
        for name, path in paths.items():
            self.truth[name].times += times.tolist()
            self.truth[name].rooms += map(self.room_of, path)
        worn = [path for name, path in paths.items() if self.things[name].rooms]
        for tick in range(len(times)):
            self._sense([(path[max(tick - 1, 0)], path[tick]) for path in worn])
            self._report({name: scans[tick] for name, scans in heard.items()})
            self.server.tick()

    def _step(self, thing: Thing) -> Spot:
        if thing.rooms and thing.spot == thing.goal:
            thing.rest -= TICK
            if thing.rest <= 0:
                thing.goal = self._spot(str(self._random.choice(thing.rooms)), self._random)
                thing.rest = thing.stay * self._random.lognormal(-0.32, 0.8)
        if (left := math.dist(thing.spot, thing.goal)) <= SPEED * TICK:
            thing.spot = thing.goal
        else:
            x, y = thing.spot + np.subtract(thing.goal, thing.spot) * SPEED * TICK / left
            thing.spot = float(x), float(y)
        return thing.spot

    def _sense(self, steps: list[tuple[Spot, Spot]]) -> None:
        now, changes = self.server.clock.now, []
        stirring = {self.room_of(to) for start, to in steps if start != to or self._random.random() < FIDGET}
        for room in self.sensors:
            if room in stirring or self._random.random() < FALSE_ALARM:
                self._triggered[room] = now
            on = now - self._triggered.get(room, 0.0) < HOLD_SECONDS
            if on != self._told.get(room):
                changes.append({"sensor": f"motion in {room}", "state": on, "area": room})
                self._told[room] = on
        if changes:
            self.call("POST", "detections", changes)

    def _report(self, scans: dict[str, dict[str, float]]) -> None:
        reports = [
            {"id": id, "area": self.areas.get(id), "readings": {tag: s[id] for tag, s in scans.items() if id in s}}
            for id in (receiver.id for receiver in self.receivers)
            if id not in self.dead
        ]
        if reports:
            self.call("POST", "readings", {"receivers": reports})
