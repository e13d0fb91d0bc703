"""A server is driven through seeded random steps, and compared after each with a plain account of what was done."""

import os
import random
from collections import Counter
from itertools import count, pairwise

import pytest

from roomprint.learning.sites import refit
from roomprint.server.live.leading import Purger
from roomprint.store.tracks.history import History

STEPS = 60
SEEDS = int(os.getenv("ROOMPRINT_TEST_SEEDS", "3"))
DEVICES = ("Phone", "Tag")


class World:
    """Each public method without arguments is a step."""

    def __init__(self, seed, start_server, flat, clock):
        self._random, self._start_server, self._flat, self._clock = random.Random(seed), start_server, flat, clock
        self._server = start_server()
        self._site = self._server.add_site(learned=True)
        self._names = {room: room for room in flat.rooms}  # of the places that are not forgotten
        self._counts = Counter(dict.fromkeys(flat.rooms, 24))  # survey scans by place
        self._forgotten, self._numbers = set(), count()
        self._spelt = {}  # devices, as first spelt
        self._slow = {"Phone": 0, "Tag": None}  # how slow each clock is; the tag has none
        self._clock_known = False  # the phone's, to the server

    def walk(self):
        device, place = self._random.choice(DEVICES), self._random.choice(self._flat.rooms)
        self._stay(device, place)
        state = self._site.device(device)
        assert state["seen"] == self._clock.now
        self._clock_known |= device == "Phone" and self._slow[device] >= 0
        if place in self._names:
            assert (state["status"], state["fix"]["room"]) == ("located", self._names[place])

    def teach(self):
        place = self._random.choice(list(self._names))
        self._send("Tag", place, room=self._any_case(self._names[place]))
        self._counts[place] += 1

    def send_buffered(self):
        before = self._site.get("devices")
        start = self._clock.now - self._slow["Phone"] - self._random.choice([400, 5000, 300_000])
        place = self._random.choice(self._flat.rooms)
        for n in range(3):
            self._send("Phone", place, time=start + 20 * n)
        present = {device["name"] for device in self._site.get("devices") if device["status"] != "away"}
        assert not self._clock_known or present <= {device["name"] for device in before if device["status"] != "away"}

    def wait(self):
        self._clock.now += (seconds := self._random.choice([30, 300, 5000, 200_000]))
        self._server.tick(self._site)
        if seconds > 3 * 3600:
            assert {device["status"] for device in self._site.get("devices")} <= {"away"}

    def step_the_servers_clock(self):
        step = self._random.choice([-3600, 3600, -40, 365 * 86_400, -365 * 86_400])
        self._clock.now += step
        self._clock_known = False
        self._slow["Phone"] += step * self._random.randint(0, 1)  # unless both clocks step

    def step_a_devices_clock(self):
        self._slow["Phone"] = self._random.choice([0, 100, 7200, -7200])
        self._clock_known = False

    def rename(self):
        place = self._random.choice(list(self._names))
        unused = [room for room in self._flat.rooms if room not in {*self._names.values(), *self._forgotten}]
        new = self._random.choice([f"Room {next(self._numbers)}", *unused])
        self._site.call("POST", "rooms/rename", {"old": self._any_case(self._names[place]), "new": new})
        self._names[place] = new

    def forget(self):
        if len(self._names) == len(self._flat.rooms):
            self._forgotten.add(name := self._names.pop(self._random.choice(list(self._names))))
            self._site.call("DELETE", "rooms", name=name)

    def erase(self):
        if self._spelt:
            self._clock_known = False
            self._site.call("DELETE", "device", name=self._spelt.pop(self._random.choice(list(self._spelt))))

    def purge(self):
        settings = self._site.store.configure(history_days=1, scan_days=self._random.choice([0.01, 7]))
        cutoff = self._clock.now - 86_400
        kept = [s for s in self._history() if s["status"] != "away" and (s["end"] is None or s["end"] > cutoff)]
        History(self._site.store).purge(settings, self._clock.now)
        assert [stay for stay in self._history() if stay["status"] != "away"] == kept

    def fit(self):
        refit(self._site.store)
        self._site.get("model")

    def restart(self):
        before = self._site.get("devices"), self._history()
        self._server.stop()
        self._server = self._start_server(self._server.store)
        self._site.http = self._server.http
        assert (self._site.get("devices"), self._history()) == before

    def check(self):
        """Live state, history and the survey agree with each other and with the account."""
        self._server.tick(self._site)
        site, rooms, history = self._site, set(self._names.values()), self._history()
        assert {r["name"]: r["scans"] for r in site.get("rooms")} == {
            n: self._counts[p] for p, n in self._names.items()
        }
        assert {stay["room"] for stay in history} <= {None, *rooms, *self._forgotten}
        assert {past["fix"]["room"] for past in site.get("replay", start=0)} <= {None, *rooms}
        devices, occupancy = site.get("devices"), site.get("occupancy")
        assert [device["name"] for device in devices] == sorted(self._spelt.values())
        assert set(occupancy["rooms"]) == rooms and {stay["device"] for stay in history} <= set(self._spelt.values())
        for device in devices:
            name, status = device["name"], device["status"]
            room = device["fix"]["room"] if status == "located" else None
            stays = [stay for stay in history if stay["device"] == name]
            assert all(a["start"] < a["end"] == b["start"] for a, b in pairwise(stays))
            assert (status, room) == ((stays[-1]["status"], stays[-1]["room"]) if stays else ("away", None))
            assert name in (
                occupancy["rooms"][room] if room else occupancy["away" if status == "away" else "elsewhere"]
            )
            assert device["fix"]["room"] in {None, *rooms} and device["seen"] <= self._clock.now + 5

    def _history(self):
        return self._site.get("history", start=0, end=1e12)

    def _any_case(self, name):
        return self._random.choice([name, name.upper(), name.lower()])

    def _stay(self, device, place):
        for _ in range(6):
            slow = self._slow[device]
            self._send(device, place, 10, time=None if slow is None else self._clock.now + 10 - slow)

    def _send(self, device, place, after=1, **fields):
        self._clock.now += after
        spelt = self._any_case(device)
        self._spelt.setdefault(device, spelt)
        assert self._site.send(self._flat.scan(place), spelt, **fields)["stored"] == 1


WEIGHTS = {
    World.walk: 10,
    World.teach: 2,
    World.send_buffered: 3,
    World.wait: 4,
    World.step_the_servers_clock: 4,
    World.step_a_devices_clock: 2,
    World.rename: 3,
    World.forget: 0.5,
    World.erase: 0.5,
    World.purge: 2,
    World.fit: 0.7,
    World.restart: 1,
}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_live_state_history_and_the_survey_agree(seed, no_refits, start_server, flat, clock, monkeypatch):
    monkeypatch.setattr(Purger, "purge", lambda _: None)  # it is a step
    clock.now = 1.8e9
    world = World(seed, start_server, flat, clock)
    for step in random.Random(seed).choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        print(step.__name__, clock.now)
        step(world)
        world.check()
