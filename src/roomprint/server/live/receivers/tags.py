"""What receivers have heard of one enrolled device, and the scan that it makes.

In a scan each receiver says one of three things:

- a level: the mean of what it heard since the scan before. It stands until the receiver's next word is due.
- nothing, by being left out: it was listening, had its turn, and did not hear the device.
- `offline`: it is down, is overdue, or has not had its turn since the device appeared.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from roomprint.core.readings import ByKind
from roomprint.server.live.receivers.receiver import LONGEST_GAP, OVERDUE_GAPS, SAME_REPORT_SECONDS, Receiver
from roomprint.store import Record

FRESH_SECONDS = 15.0  # of a single reading, at least: ESPresense repeats one about every 5 s
GATHERING_WINDOWS = 2  # without one more receiver waking up, after which no more are expected


class Moment:
    """The state of a site's receivers while scans are built. `emitters` are the model's."""

    def __init__(
        self, receivers: Mapping[str, Receiver], emitters: Collection[str], woken: float, window: float, now: float
    ) -> None:
        """`woken` is when a receiver last began to listen."""
        self.receivers = receivers
        self.window = window
        self.now = now
        self.woken = woken
        self._emitters = emitters

    @cached_property
    def listening(self) -> dict[str, Receiver]:
        return {name: receiver for name, receiver in self.receivers.items() if receiver.listening(self.now)}

    @cached_property
    def offline(self) -> frozenset[str]:
        return frozenset(self._emitters).union(self.receivers).difference(self.listening)

    @cached_property
    def reported(self) -> dict[str, float]:
        """When each listening receiver that sends whole reports last did."""
        return {name: receiver.reported for name, receiver in self.listening.items() if receiver.reported is not None}

    @cached_property
    def all_reported(self) -> float:
        """Since when each of those has."""
        return min(self.reported.values(), default=math.inf)

    @cached_property
    def streaming(self) -> set[str]:
        """The listening receivers that send single readings."""
        return self.listening.keys() - self.reported.keys()

    @cached_property
    def gathering(self) -> bool:
        """Whether receivers are still waking up, as after a start or an outage."""
        said_offline = {name for name, receiver in self.receivers.items() if receiver.online is False}
        return self.now - self.woken < GATHERING_WINDOWS * self.window and bool(self.offline - said_offline)


@dataclass(slots=True)
class _Link:
    """What one receiver last heard of one device."""

    kind: str
    level: float
    time: float
    first: float  # of the readings whose mean `level` is
    unused: int = 1  # how many those are, until they are in a scan
    gap: float = 0.0
    pace: float = 0.0  # the usual gap. Two long ones in a row raise it; one alone is an absence.

    def renew(self, level: float, now: float) -> None:
        gap = min(now - self.time, LONGEST_GAP)
        if not self.unused or now - self.first > FRESH_SECONDS:
            self.first = now
            self.unused = 0
        self.unused += 1
        self.level += (level - self.level) / self.unused
        self.time = now
        self.pace = max(min(gap, self.gap), 0.9 * self.pace)
        self.gap = gap

    def due(self, receiver: Receiver) -> float:
        """By when the receiver should have spoken again."""
        if receiver.reported is not None and receiver.patience is not None:
            return self.time + receiver.patience
        return self.time + max(FRESH_SECONDS, OVERDUE_GAPS * self.pace)

    def missed(self, receiver: Receiver) -> bool:
        """Whether the receiver has since shown that it listens, and hears the device no more."""
        if receiver.reported is not None:
            return receiver.reported > self.time + SAME_REPORT_SECONDS
        return (receiver.seen or 0.0) > self.due(receiver)

    def stands(self, receiver: Receiver, now: float) -> bool:
        return now <= self.due(receiver) and not self.missed(receiver)


@dataclass(slots=True)
class Tag:
    links: dict[str, _Link] = field(default_factory=dict)  # by receiver
    appeared: float = 0.0  # when it was heard with no reading standing
    scanned: float = -math.inf
    news: bool = False

    @property
    def new(self) -> bool:
        """Whether it has had no scan since it appeared."""
        return self.scanned < self.appeared

    def hear(self, receivers: Mapping[str, Receiver], receiver: str, kind: str, level: float, now: float) -> None:
        if not self.news and not any(link.stands(receivers[name], now) for name, link in self.links.items()):
            self.appeared = now
        self.news = True
        if link := self.links.get(receiver):
            link.renew(level, now)
        else:
            self.links[receiver] = _Link(kind, level, now, now)

    def expire(self, moment: Moment) -> None:
        """Drop what is too old to matter."""
        long_ago = moment.now - max(moment.window, LONGEST_GAP)
        for name, link in list(self.links.items()):
            if link.time < long_ago and link.due(moment.receivers[name]) < long_ago:
                del self.links[name]
        if self.news and not self._levels(moment):
            self.news = False

    def waits(self, moment: Moment) -> bool:
        """A first scan waits until the receivers have had their turn, or for one turn of those that hear it."""
        if not self.new:
            return False
        waited = moment.now - self.appeared
        paces = [moment.receivers[name].pace or 0.0 for name in self.links if name in moment.reported]
        if waited >= max([FRESH_SECONDS, *paces]):
            return False
        # After an outage all tags appear at once, and a single report misses some of them.
        awaited = moment.listening.keys() if moment.woken >= self.appeared else moment.streaming
        more_to_come = waited < moment.window and not self._unused() >= awaited
        return moment.all_reported < self.appeared or more_to_come or moment.gathering

    def scan(self, device: str, moment: Moment, fewest: int) -> Record | None:
        """None unless at least the `fewest` receivers hear it."""
        heard = self._levels(moment)
        if len(heard) < fewest:
            return None
        readings: ByKind = {}
        for name, link in heard.items():
            readings.setdefault(link.kind, {})[name] = round(2 * link.level) / 2  # finer is noise, and takes more room
        offline = moment.offline
        if undecided := self._undecided(moment).difference(heard):
            offline = offline | undecided
        if not offline.isdisjoint(heard):
            offline = offline.difference(heard)
        for link in self.links.values():
            link.unused = 0
        self.scanned = moment.now
        self.news = False
        return Record(device, moment.now, readings, offline=offline, only_enrolled=True)

    def shift(self, seconds: float) -> None:
        """Follow a step of the server's clock."""
        self.appeared += seconds
        self.scanned += seconds
        for link in self.links.values():
            link.time += seconds
            link.first += seconds

    def _levels(self, moment: Moment) -> dict[str, _Link]:
        oldest = moment.now - max(FRESH_SECONDS, moment.window + SAME_REPORT_SECONDS)
        return {
            name: link
            for name, link in self.links.items()
            if (link.unused and link.time >= oldest) or link.stands(moment.receivers[name], moment.now)
        }

    def _unused(self) -> set[str]:
        return {name for name, link in self.links.items() if link.unused}

    def _undecided(self, moment: Moment) -> set[str]:
        """The receivers that have not shown that they do not hear it."""
        undecided = {name for name, link in self.links.items() if not link.missed(moment.receivers[name])}
        if moment.all_reported < self.appeared:
            undecided.update(name for name, reported in moment.reported.items() if reported < self.appeared)
        return undecided
