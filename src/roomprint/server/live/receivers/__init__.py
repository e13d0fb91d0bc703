"""Fixed receivers, whatever their source: their readings of an enrolled device become its scans.

Sources tell one process. What they said is passed on as `Heard`, and applied in every process.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from time import monotonic

from roomprint.core.names import MAX_NAME, emitter_id
from roomprint.core.readings import is_reading
from roomprint.server.live.news import Description, Heard, Reading, Unreadable
from roomprint.server.live.receivers.nearby import Nearby, Strangers
from roomprint.server.live.receivers.receiver import Receiver
from roomprint.server.live.receivers.tags import Moment, Tag
from roomprint.store import Record, Settings
from roomprint.store.names import device_identity
from roomprint.store.tracks.devices import MAX_DEVICES, Device, Roster

USUAL_REPORT_GAP = 40.0  # until a receiver's own pace is known. FIND3's passive scanners are this slow.
USUAL_BEAT_GAP = 15.0  # as ESPresense's
VOLTS_SECONDS = 20.0  # between readings of one battery
LATELY_SECONDS = 60.0  # a faint tag is missing from many reports
MAX_VOLTS = 30.0
MAX_RECEIVERS = 2000
MAX_PENDING = 100_000


class Receivers:
    def __init__(self, site: str, devices: Roster, remembered: Iterable[Receiver] = ()) -> None:
        self._site = site
        self._devices = devices
        self.known = {receiver.name: receiver for receiver in remembered}
        self.unreadable: dict[str, Unreadable] = {}  # by source, since the server started
        self.ties: dict[str, str] = {}  # a `Device.tag` for each device, until it is stored
        self.senders: dict[str, str] = {}  # devices by address
        self._pending = Heard(site)
        self._volts: dict[str, float] = {}
        self._volts_due: dict[str, float] = {}
        self._strangers = Strangers(self.enrolled)
        self._tags: dict[str, Tag] = {}
        self._tied: dict[str, Device] | None = None  # by their tags; made when needed
        self._woken = -math.inf  # when a receiver last began to listen
        self._built = -math.inf
        self._expired = -math.inf
        self._now = -math.inf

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

    def wants_volts(self, device: str) -> bool:
        """Whether it is time to read this enrolled device's battery again."""
        return monotonic() >= self._volts_due.get(device, 0.0)

    def measure(self, device: str, volts: float) -> None:
        """Take a reading of a battery. Only a few of each enrolled device are kept."""
        if 0 < volts <= MAX_VOLTS and (name := self.enrolled(device)) and self.wants_volts(name):
            self._pending.volts[name] = round(volts, 3)
            self._volts_due[name] = monotonic() + VOLTS_SECONDS

    def take_volts(self) -> dict[str, float]:
        """The readings of batteries since the last call, by device."""
        volts, self._volts = self._volts, {}
        return volts

    def note_sender(self, address: str, device: str) -> None:
        """A device that is enrolled by its beacon id sends from this address, and so do its frames without the id."""
        if len(self.senders) >= MAX_DEVICES:
            self.senders.clear()
        self.senders[address] = device

    def cut_off(self, sources: Collection[str]) -> None:
        """The way from these sources is broken. Only receivers without a pace need telling."""
        for name, receiver in self.known.items():
            if receiver.source in sources and receiver.pace is None and receiver.online is not False:
                self.set_online(name, False)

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
        for reading in heard.readings:
            self._take(reading, now)
        for name in heard.reported:
            receiver = self._alive(name, now)
            receiver.beat(now, USUAL_REPORT_GAP)
            receiver.reported = now
        for name in heard.beats:
            self._alive(name, now).beat(now, USUAL_BEAT_GAP)
        for name, online in heard.online.items():
            if online:
                self._alive(name, now).show_life(now)
            else:
                self._unlink(name)
            self._receiver(name).online = online
        for name, description in heard.described.items():
            if description:
                receiver = self._receiver(name)
                receiver.title, receiver.area, receiver.source = description
            else:
                self._remove(name)
        for source, more in heard.unreadable.items():
            _count(self.unreadable, source, more)
        self._volts |= heard.volts
        self._strangers.trim(now)

    def enrolled(self, heard_as: str) -> str | None:
        """The enrolled device that receivers call so, in whatever spelling."""
        if (device := self._devices.find(heard_as)) and device.enrolled:
            return device.name
        if self._tied is None:
            self._tied = {device_identity(d.tag): d for d in self._devices.values() if d.tag and d.enrolled}
        return device.name if self._tied and (device := self._tied.get(device_identity(heard_as))) else None

    def loudest(self, device: str, receivers: Iterable[str]) -> float:
        """The best level at which any of these has lately heard an enrolled device, or minus infinity."""
        links = self._tags.get(device, Tag()).links
        heard = (link for name in receivers if (link := links.get(name)))
        return max((link.level for link in heard if self._now - link.time <= LATELY_SECONDS), default=-math.inf)

    def areas(self) -> dict[str, str]:
        """The room of each receiver that names one."""
        return {name: receiver.area for name, receiver in self.known.items() if receiver.area}

    def nearby(self, now: float) -> list[Nearby]:
        """Devices that were heard lately and are not enrolled, loudest first."""
        return self._strangers.loudest(now)

    def build(self, settings: Settings, emitters: Collection[str], now: float) -> list[Record]:
        """At most once a window, a scan for each device that was heard anew; a first scan, as soon as it is whole.

        `emitters` are the model's.
        """
        self._follow_clock(now)
        moment = Moment(self.known, emitters, self._woken, settings.window_seconds, now)
        rested = now - moment.window
        if self._expired <= rested:
            self._expire(moment)
        due = {device: tag for device, tag in self._tags.items() if tag.news}
        if self._built > rested:
            due = {device: tag for device, tag in due.items() if tag.new and tag.scanned <= rested}
        elif due:
            self._built = now
        ready = {device: tag for device, tag in due.items() if not tag.waits(moment)}
        scans = (tag.scan(device, moment, settings.minimum_receivers) for device, tag in ready.items())
        return [scan for scan in scans if scan]

    def _expire(self, moment: Moment) -> None:
        self._expired = moment.now
        for device, tag in list(self._tags.items()):
            tag.expire(moment)
            if not tag.links or self.enrolled(device) != device:
                del self._tags[device]

    def _follow_clock(self, now: float) -> None:
        """When the server's clock steps back, so do all the times here."""
        if (step := now - self._now) < 0:
            self._built += step
            self._expired += step
            self._woken += step
            self._strangers.shift(step)
            for receiver in self.known.values():
                receiver.shift(step)
            for tag in self._tags.values():
                tag.shift(step)
        self._now = now

    def _take(self, reading: Reading, now: float) -> None:
        self._alive(reading.receiver, now).hear(reading.device, now)
        if device := self.enrolled(reading.device):
            if device not in self._tags:
                self._tags[device] = Tag()
            self._tags[device].hear(self.known, reading.receiver, reading.kind, reading.rssi, now)
        else:
            self._strangers.hear(reading, now)

    def _alive(self, name: str, now: float) -> Receiver:
        """A receiver that is about to show life."""
        receiver = self._receiver(name)
        if receiver.seen != now and not receiver.listening(now):
            self._woken = now
        return receiver

    def _receiver(self, name: str) -> Receiver:
        if name not in self.known:
            if len(self.known) >= MAX_RECEIVERS:
                by_age = sorted(self.known.values(), key=lambda receiver: receiver.seen or 0)
                self._remove(*(receiver.name for receiver in by_age[: MAX_RECEIVERS // 2]))
            self.known[name] = Receiver(name)
        return self.known[name]

    def _remove(self, *names: str) -> None:
        self._unlink(*names)
        for name in names:
            self.known.pop(name, None)

    def _unlink(self, *names: str) -> None:
        """Their readings no longer stand."""
        gone = {name for name in names if name in self.known and self.known[name].online is not False}
        for tag in self._tags.values() if gone else ():
            for name in gone.intersection(tag.links):
                del tag.links[name]


def tags_of(device: Device) -> list[str]:
    """What receivers may call the device, each in the one spelling that is compared."""
    return [device_identity(name) for name in (device.name, device.tag) if name]


def _count(counts: dict[str, Unreadable], source: str, more: Unreadable) -> None:
    counts[source] = Unreadable(more.messages + (counts[source].messages if source in counts else 0), more.problem)


def _text(name: str | None) -> str | None:
    return name.strip() if name and _fit(name) else None


def _fit(name: str) -> bool:
    return 0 < len(name.strip()) <= MAX_NAME and name.isprintable()
