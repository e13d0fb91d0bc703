"""Months of life in a simulated home and ward, with learning from use on and off: `python benchmarks/life.py`.

Two sites on one `FastServer` are told the same, and one of them does not learn. They begin with no survey: receivers
and motion sensors name their areas. Life is lived in spells that lie days apart, and the server is off between them.
Every third spell is a night. Before some spells a thing of the STORY happens. All figures come from `GET events`.
"""

import argparse
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from fast_server import TICK, fast_server
from premises import Premises, Track

from roomprint.simulation.homes import START, Tag

SITES = LEARNING, FIXED = "learning", "fixed"
DAY = 86_400.0
SETTLING_SECONDS = 30.0  # of a spell, which are not judged: tags were moved while the server was off
LAG_SECONDS = 30.0  # for which a room that a tag has left is not a false one to enter
VISIT_SECONDS = 60.0  # a visit that is this long should raise an event
NEIGHBOUR, OWNER = "neighbour", "person 1"


class Size(NamedTuple):
    rooms: int
    receivers: int
    sensors: int
    people: int
    resting: int


SIZES = {"home": Size(8, 6, 4, 2, 3), "ward": Size(12, 10, 4, 3, 12)}


class Life:
    def __init__(self, premises: Premises, size: Size, seed: int) -> None:
        self.premises, self._random = premises, np.random.default_rng(seed)
        self._resting = [f"thing {number + 1}" for number in range(size.resting)]
        with_receiver = set(premises.areas.values())
        self._bare = [room for room in premises.rooms if room not in with_receiver]
        premises.sensors = [*self._bare[:1], *sorted(with_receiver)][: size.sensors]
        for number in range(size.people):
            premises.add(Tag(f"person {number + 1}", self._gain()), self._room(), premises.rooms)
        for name in self._resting:
            premises.add(Tag(name, self._gain(), body=0.0), self._room())
        premises.add(Tag(NEIGHBOUR, body=0.0), None)
        premises.server.call(FIXED, "PATCH", "settings", {"learn_from_use": False})

    def day(self, seconds: float) -> None:
        self.premises.live(seconds / 2)
        self.premises.carry(str(self._random.choice(self._resting)), self._room())
        self.premises.live(seconds / 2)

    def night(self, seconds: float) -> None:
        awake = {name: thing.rooms for name, thing in self.premises.things.items()}
        for thing in self.premises.things.values():
            thing.rooms = ()
        self.premises.live(seconds)
        for name, rooms in awake.items():
            self.premises.things[name].rooms = rooms

    def lesson(self) -> None:
        """Of a room without a receiver."""
        self._bare.append(room := self._bare.pop(0))
        self.premises.teach(OWNER, room)

    def right_tap(self) -> None:
        self._tap(wrong=False)

    def wrong_tap(self) -> None:
        self._tap(wrong=True)

    def wrong_tap_undone(self) -> None:
        corrections = self._tap(wrong=True)
        self.premises.live(60)
        for site, correction in zip(SITES, corrections, strict=True):
            self.premises.server.call(site, "DELETE", "correction", version=correction["version"])

    def guest_comes(self) -> None:
        self.premises.add(Tag("guest", gain=-7.0, missed=0.4), self._room(), self.premises.rooms)

    def guest_leaves(self) -> None:
        del self.premises.things["guest"]

    def receiver_dies(self) -> None:
        self.premises.dead.add(self.premises.receivers[0].id)

    def receiver_is_back(self) -> None:
        self.premises.dead.clear()

    def receiver_is_added(self) -> None:
        self.premises.hang("receiver-new", self._bare[-1])

    def receivers_swap(self) -> None:
        """Their areas are updated."""
        first, second = self.premises.receivers[1:3]
        self.premises.hang(first.id, second.room)
        self.premises.hang(second.id, first.room)

    def receiver_moves_unannounced(self) -> None:
        receiver = self.premises.receivers[1]
        self.premises.hang(receiver.id, max(self.premises.rooms[::-1], key=lambda room: room != receiver.room), False)

    def move_is_announced(self) -> None:
        self.premises.areas |= {receiver.id: receiver.room for receiver in self.premises.receivers}

    def network_fails(self) -> None:
        """For three minutes, while people go on walking."""
        premises = self.premises
        premises.live(SETTLING_SECONDS)
        dead, premises.dead = premises.dead, set(premises.areas)
        premises.live(180)
        premises.dead = dead

    def _tap(self, wrong: bool) -> list[Any]:
        """The owner says where a resting tag is."""
        self.premises.live(2 * SETTLING_SECONDS)
        name = str(self._random.choice(self._resting))
        true = self.premises.room_of(self.premises.things[name].spot)
        room = str(self._random.choice([room for room in self.premises.rooms if room != true])) if wrong else true
        return self.premises.call("POST", "correction", {"device": name, "room": room})

    def _room(self) -> str:
        return str(self._random.choice(self.premises.rooms))

    def _gain(self) -> float:
        return float(self._random.normal(0, 3))


# With the share of the life that has passed by then
STORY: list[tuple[float, Callable[[Life], None]]] = [
    (0.10, Life.lesson),
    (0.17, Life.right_tap),
    (0.20, Life.guest_comes),
    (0.24, Life.wrong_tap_undone),
    (0.30, Life.guest_leaves),
    (0.34, Life.receiver_dies),
    (0.44, Life.receiver_is_back),
    (0.47, Life.network_fails),
    (0.50, Life.lesson),
    (0.57, Life.receiver_is_added),
    (0.64, Life.receivers_swap),
    (0.74, Life.receiver_moves_unannounced),
    (0.84, Life.move_is_announced),
    (0.90, Life.wrong_tap),
]


@dataclass
class Score:
    """Ticks and events of the tags indoors, and the ticks of the neighbour's."""

    ticks: int = 0
    wrong: int = 0
    unknown: int = 0
    false_events: int = 0
    visits: int = 0
    delays: list[float] = field(default_factory=list)  # of the visits that were not missed
    outside: int = 0
    taken_in: int = 0

    @property
    def missed(self) -> int:
        return self.visits - len(self.delays)

    def row(self) -> str:
        shares = [self.wrong / self.ticks, self.unknown / self.ticks]
        delays = " / ".join(f"{delay:.0f}" for delay in np.quantile(self.delays or [np.nan], [0.5, 0.9]))
        events = f"{self.false_events * 3600 / (self.ticks * TICK):.1f} | {self.missed} of {self.visits} | {delays}"
        return f"{shares[0]:.1%} | {shares[1]:.1%} | {events} | {self.taken_in / self.outside:.0%}"

    def add(self, track: Track, events: list[Any], start: float, end: float) -> None:
        """One tag's part of a spell."""
        first, last = np.searchsorted(track.times, [start + SETTLING_SECONDS, end])
        times, true = track.times[first:last], track.rooms[first:last]
        moments = [event["time"] for event in events]
        since = ["", *(event["room"] if event["type"] == "enter" else "" for event in events)]
        said = [since[bisect_right(moments, time)] for time in times]
        if not any(true):
            self.outside += len(said)
            self.taken_in += sum(map(bool, said))
            return
        self.ticks += len(said)
        self.unknown += said.count("")
        self.wrong += sum(answer not in ("", room) for answer, room in zip(said, true, strict=True))
        for event in events:
            if event["type"] == "enter" and times[0] <= event["time"] < end:
                lately = slice(*np.searchsorted(track.times, [event["time"] - LAG_SECONDS, event["time"] + TICK]))
                self.false_events += event["room"] not in track.rooms[lately]
        for room, run in groupby(range(len(true)), true.__getitem__):
            ticks = list(run)
            if ticks[0] and len(ticks) * TICK >= VISIT_SECONDS:
                self.visits += 1
                self.delays += [TICK * waited for waited, tick in enumerate(ticks) if said[tick] == room][:1]


class Spell(NamedTuple):
    start: float
    end: float
    happened: list[str]
    findings: list[str]  # the kinds that Health shows at its end, on the site that learns


@dataclass
class Outcome:
    spells: list[Spell]
    truth: dict[str, Track]
    events: dict[str, dict[str, list[Any]]]  # by site and device

    def score(self, site: str, spells: list[Spell] | None = None) -> Score:
        score = Score()
        for spell in spells or self.spells:
            for name, track in self.truth.items():
                score.add(track, self.events[site][name], spell.start, spell.end)
        return score


def run(size: Size, spells: int, minutes: float, days: float, seed: int, with_health: bool = False) -> Outcome:
    with fast_server() as server:
        premises = Premises(server, SITES, size.rooms, size.receivers, seed)
        life, lived = Life(premises, size, seed), list[Spell]()
        events, cursors = {site: defaultdict[str, list[Any]](list) for site in SITES}, dict.fromkeys(SITES, 0)
        for number in range(spells):
            start = server.clock.now = max(server.clock.now, START + round(number * days / spells * 24) * 3600)
            happenings = [happening for share, happening in STORY if int(share * spells) == number]
            for happening in happenings:
                happening(life)
            (life.night if number % 3 == 2 else life.day)(60 * minutes)
            findings = server.call(LEARNING, "GET", "model/check")["findings"] if with_health else ()
            happened = [happening.__name__.replace("_", " ") for happening in happenings]
            lived.append(Spell(start, server.clock.now, happened, sorted({found["kind"] for found in findings})))
            for site in SITES:  # now, since events are not kept for months
                page = server.call(site, "GET", "events", after=cursors[site], limit=10_000)
                cursors[site] = page["cursor"]
                for event in page["events"]:
                    if event["type"] in ("enter", "leave"):
                        events[site][event["device"]].append(event)
        return Outcome(lived, premises.truth, events)


def _print_spells(name: str, outcome: Outcome) -> None:
    print(f"| {name}: day | What happens | Right, learning | Right, fixed | Health |\n|--:|---|--:|--:|---|")
    for spell in outcome.spells:
        scores = [outcome.score(site, [spell]) for site in SITES]
        right = " | ".join(f"{1 - (score.wrong + score.unknown) / score.ticks:.0%}" for score in scores)
        day = (spell.start - START) / DAY
        print(f"| {day:.0f} | {', '.join(spell.happened)} | {right} | {', '.join(spell.findings)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=SIZES)
    parser.add_argument("--days", type=float, default=90)
    parser.add_argument("--spells", type=int, default=30)
    parser.add_argument("--minutes", type=float, default=5, help="of each spell")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", action="store_true", help="also list each spell, with Health's findings")
    options, rows = parser.parse_args(), []
    for name in [options.only] if options.only else SIZES:
        outcome = run(SIZES[name], options.spells, options.minutes, options.days, options.seed, options.each)
        rows += [f"| {name} | {'on' if site == LEARNING else 'off'} | {outcome.score(site).row()} |" for site in SITES]
        if options.each:
            _print_spells(name, outcome)
    print(
        "| Simulated | Learning | Wrong room | Unknown | False events a tag-hour | Missed visits "
        "| Delay, median / 90%, s | Neighbour in a room |\n|---|---|--:|--:|--:|--:|--:|--:|"
    )
    print("\n".join(rows))


if __name__ == "__main__":
    main()
