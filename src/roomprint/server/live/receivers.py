"""Fixed receivers, whatever their source: their readings of a device become its scans.

All of this lives in memory. Of devices that are not enrolled, nothing is ever stored.
"""

import heapq
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from roomprint.core.names import MAX_NAME, emitter_id
from roomprint.core.readings import ByKind, is_reading
from roomprint.server.live.news import Description, Heard, Reading, Unreadable
from roomprint.store import Record, Settings
from roomprint.store.names import device_identity
from roomprint.store.tracks.devices import Device, Roster

FRESH_SECONDS = 15.0  # of a single reading, at least: ESPresense repeats one about every 5 s
FRESH_GAPS = 2.5  # a reading that is repeated slowly holds for this many of its gaps
USUAL_REPORT_GAP = 40.0  # of a passive scanner, until its own pace is known
LONGEST_GAP = 300.0  # a longer silence is an absence, not a pace
SILENT_SECONDS = 600.0  # of a receiver that only said once that it is online
MISSED_BEATS_SECONDS = 60.0  # of one that has a heartbeat
NEARBY_SECONDS = 300.0
MAX_NEARBY = 1000
MAX_RECEIVERS = 2000
MAX_PENDING = 100_000


@dataclass(slots=True)
class Receiver:
    name: str
    title: str | None = None
    area: str | None = None  # the room that it says it is in
    source: str | None = None
    seen: float | None = None
    online: bool | None = None  # as it says itself, if it does
    beats: bool = False  # whether it has a heartbeat
    gap: float | None = None  # between its reports, if it sends whole reports

    def fresh(self, settings: Settings) -> float:
        """For how long its readings hold, at least."""
        return max(FRESH_SECONDS, settings.window_seconds, FRESH_GAPS * (self.gap or 0))

    def listening(self, settings: Settings, now: float) -> bool:
        """Whether its not hearing a device means anything."""
        return self.online is not False and now - (self.seen or 0) <= max(self.fresh(settings), self._trusted)

    def silent(self, settings: Settings, now: float) -> bool:
        """Whether to tell the owner."""
        return self.online is False or now - (self.seen or 0) > max(4 * self.fresh(settings), self._trusted)

    @property
    def _trusted(self) -> float:
        """One that says it is online may just have nobody near, and its broker tells when it is gone."""
        return MISSED_BEATS_SECONDS if self.beats else SILENT_SECONDS if self.online else 0.0


class Nearby(NamedTuple):
    device: str
    name: str | None  # that it advertises
    receiver: str  # the one that hears it best
    rssi: float
    seen: float


@dataclass(slots=True)
class _Link:
    """What one receiver last heard of one device."""

    reading: Reading
    time: float
    gap: float = 0.0
    pace: float = 0.0  # the usual gap. Two long ones in a row raise it; one alone is an absence.

    def renew(self, reading: Reading, now: float) -> None:
        gap = min(now - self.time, LONGEST_GAP)
        self.reading, self.time, self.gap, self.pace = reading, now, gap, max(min(gap, self.gap), 0.9 * self.pace)


@dataclass(slots=True)
class _Tag:
    links: dict[str, _Link] = field(default_factory=dict)  # by receiver
    news: bool = False


class Receivers:
    def __init__(self, site: str, devices: Roster) -> None:
        self._site, self._devices = site, devices
        self.known: dict[str, Receiver] = {}
        self.unreadable: dict[str, Unreadable] = {}  # by source, since the server started
        self.ties: dict[str, str] = {}  # a `Device.tag` for each device, until it is stored
        self._pending = Heard(site)
        self._nearby: dict[str, Nearby] = {}
        self._tags: dict[str, _Tag] = {}
        self._tied: dict[str, Device] | None = None  # by their tags; made when needed
        self._built = self._now = -math.inf

    def hear(self, receiver: str, device: str, rssi: float, kind: str = "bluetooth", name: str | None = None) -> None:
        """Take one reading. One that is impossible, or has unfit names, is dropped."""
        if is_reading(rssi) and _fit(receiver) and _fit(device) and len(self._pending.readings) < MAX_PENDING:
            self._pending.readings.append(Reading(emitter_id(receiver), device.strip(), float(rssi), kind, _text(name)))

    def report(self, receiver: str, kind: str, heard: Mapping[str, float]) -> None:
        """Take all that a receiver heard since its last report."""
        if _fit(receiver):
            self._pending.reported.append(emitter_id(receiver))
        for device, rssi in heard.items():
            self.hear(receiver, device, rssi, kind)

    def set_online(self, receiver: str, online: bool) -> None:
        if _fit(receiver):
            self._pending.online[emitter_id(receiver)] = online

    def beat(self, receiver: str) -> None:
        """Take a sign of life that the receiver gives several times a minute."""
        if _fit(receiver):
            self._pending.beats.append(emitter_id(receiver))

    def describe(self, receiver: str, source: str, title: str | None = None, area: str | None = None) -> None:
        if _fit(receiver):
            self._pending.described[emitter_id(receiver)] = Description(_text(title), _text(area), source)

    def forget(self, receiver: str) -> None:
        """It has been taken away, so its silence is nothing to tell the owner."""
        if _fit(receiver):
            self._pending.described[emitter_id(receiver)] = None

    def tie(self, device: str, tag: str) -> None:
        """An enrolled device is heard under an alias, which may change. `tag` will not."""
        if tag != device and (known := self._devices.get(device)) and known.tag is None:
            self.ties[device] = tag

    def count_unreadable(self, source: str, problem: str) -> None:
        _count(self._pending.unreadable, source, Unreadable(1, problem))

    def take_pending(self) -> Heard | None:
        """What this process was told since the last call, to be applied in all processes."""
        self._tied = None
        heard, self._pending = self._pending, Heard(self._site)
        return None if heard == self._pending else heard

    def apply(self, heard: Heard, now: float) -> None:
        self._follow_clock(now)
        for name in dict.fromkeys(heard.reported):
            receiver = self._receiver(name)
            gap = min(now - receiver.seen, LONGEST_GAP) if receiver.seen else USUAL_REPORT_GAP
            receiver.gap, receiver.seen = max(gap, 0.8 * (receiver.gap or 0)), now
        for name in heard.beats:
            receiver = self._receiver(name)
            receiver.seen, receiver.online, receiver.beats = now, True, True
        for reading in heard.readings:
            self._take(reading, now)
        for name, online in heard.online.items():
            receiver = self._receiver(name)
            receiver.online, receiver.seen = online, now if online else receiver.seen
        for name, description in heard.described.items():
            if description:
                receiver = self._receiver(name)
                receiver.title, receiver.area, receiver.source = description
            else:
                self.known.pop(name, None)
        for source, more in heard.unreadable.items():
            _count(self.unreadable, source, more)
        if len(self._nearby) > 2 * MAX_NEARBY:
            self._nearby = {near.device: near for near in self.nearby(now)}

    def enrolled(self, heard_as: str) -> str | None:
        """The enrolled device that receivers call so, in whatever spelling."""
        if (device := self._devices.find(heard_as)) and device.enrolled:
            return device.name
        if self._tied is None:
            self._tied = {device_identity(d.tag): d for d in self._devices.values() if d.tag and d.enrolled}
        return device.name if self._tied and (device := self._tied.get(device_identity(heard_as))) else None

    def areas(self) -> dict[str, str]:
        """The room of each receiver that names one."""
        return {name: receiver.area for name, receiver in self.known.items() if receiver.area}

    def nearby(self, now: float) -> list[Nearby]:
        """Devices that were heard lately and are not enrolled, loudest first."""
        recent = (n for n in self._nearby.values() if now - n.seen < NEARBY_SECONDS and not self.enrolled(n.device))
        return heapq.nlargest(MAX_NEARBY, recent, key=lambda near: near.rssi)

    def build(self, settings: Settings, emitters: Collection[str], now: float) -> list[Record]:
        """Once a window: a scan for each enrolled device that was heard anew. `emitters` are the model's."""
        self._follow_clock(now)
        if now - self._built < settings.window_seconds or not self._tags:
            return []
        self._built = now
        fresh = {name: r.fresh(settings) for name, r in self.known.items()}
        listening = {name for name, receiver in self.known.items() if receiver.listening(settings, now)}
        offline = frozenset(emitters) - listening
        down = {name for name, receiver in self.known.items() if receiver.online is False}
        records = []
        for device, tag in list(self._tags.items()):
            tag.links = {
                name: link
                for name, link in tag.links.items()
                if name in fresh and name not in down and now - link.time <= max(fresh[name], LONGEST_GAP)
            }
            if not (tag.links and self.enrolled(device) == device):
                del self._tags[device]
            elif tag.news:
                held = [
                    link.reading
                    for name, link in tag.links.items()
                    if now - link.time <= max(fresh[name], FRESH_GAPS * link.pace)
                ]
                if len(held) >= settings.minimum_receivers:
                    records.append(_scan(device, held, offline, now))
                    tag.news = False
        return records

    def _follow_clock(self, now: float) -> None:
        """When the server's clock steps back, so do all the times here."""
        if (step := now - self._now) < 0:
            self._built += step
            self._nearby = {name: near._replace(seen=near.seen + step) for name, near in self._nearby.items()}
            for receiver in self.known.values():
                receiver.seen = receiver.seen and receiver.seen + step
            for link in (link for tag in self._tags.values() for link in tag.links.values()):
                link.time += step
        self._now = now

    def _take(self, reading: Reading, now: float) -> None:
        receiver = self._receiver(reading.receiver)
        receiver.seen, receiver.online = now, None if receiver.online is None else True
        if device := self.enrolled(reading.device):
            tag = self._tags.get(device) or self._tags.setdefault(device, _Tag())
            tag.news = True
            if link := tag.links.get(reading.receiver):
                link.renew(reading, now)
            else:
                tag.links[reading.receiver] = _Link(reading, now)
            return
        best = self._nearby.get(reading.device)
        if not best or best.receiver == reading.receiver or reading.rssi > best.rssi or now - best.seen > FRESH_SECONDS:
            self._nearby[reading.device] = Nearby(reading.device, reading.name, reading.receiver, reading.rssi, now)

    def _receiver(self, name: str) -> Receiver:
        if name not in self.known:
            if len(self.known) >= MAX_RECEIVERS:
                by_age = sorted(self.known.values(), key=lambda receiver: receiver.seen or 0, reverse=True)
                self.known = {receiver.name: receiver for receiver in islice(by_age, MAX_RECEIVERS // 2)}
            self.known[name] = Receiver(name)
        return self.known[name]


def tags_of(device: Device) -> list[str]:
    """What receivers may call the device, each in the one spelling that is compared."""
    return [device_identity(name) for name in (device.name, device.tag) if name]


def _scan(device: str, held: list[Reading], offline: frozenset[str], now: float) -> Record:
    readings: ByKind = {}
    for reading in held:
        readings.setdefault(reading.kind, {})[reading.receiver] = reading.rssi
    if offline:  # a receiver that reports slowly can seem offline while its reading holds
        offline = offline.difference(reading.receiver for reading in held)
    return Record(device, now, readings, offline=offline, only_enrolled=True)


def _count(counts: dict[str, Unreadable], source: str, more: Unreadable) -> None:
    counts[source] = Unreadable(more.messages + (counts[source].messages if source in counts else 0), more.problem)


def _text(name: str | None) -> str | None:
    return name.strip() if name and _fit(name) else None


def _fit(name: str) -> bool:
    return 0 < len(name.strip()) <= MAX_NAME and name.isprintable()
