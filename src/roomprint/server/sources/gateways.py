"""What all makers' gateways share: their reports of Bluetooth advertisements, and which device sent each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, Self
from uuid import UUID

from bluetooth_data_tools import parse_advertisement_data_bytes

from roomprint.core.errors import RoomprintError
from roomprint.core.names import emitter_id, identity
from roomprint.core.readings import is_reading
from roomprint.server.live.hub import LiveSite
from roomprint.server.sources import batteries
from roomprint.server.sources.base import Message, Source

MAX_SIGHTINGS = 20_000  # in one message
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

_APPLE = 0x004C
_RUUVI = 0x0499
_EDDYSTONE = "0000feaa-0000-1000-8000-00805f9b34fb"


class Sighting(NamedTuple):
    """One advertisement. Gateways pass on its bytes, or what they have decoded from them."""

    address: str
    rssi: float
    advertisement: bytes = b""
    beacon: str | None = None
    name: str | None = None
    volts: float | None = None

    def battery(self) -> float | None:
        if self.volts is not None:
            return self.volts
        _, _, services, makers, _ = parse_advertisement_data_bytes(self.advertisement)
        return batteries.volts_in(services.get(_EDDYSTONE, b""), makers.get(_RUUVI, b""))

    def decoded(self) -> "Sighting":
        name, _, services, makers, _ = parse_advertisement_data_bytes(self.advertisement)
        beacon = ibeacon_in(makers.get(_APPLE, b"")) or eddystone_in(services.get(_EDDYSTONE, b""))
        return Sighting(self.address, self.rssi, b"", self.beacon or beacon, self.name or name)


@dataclass(slots=True)
class Report:
    gateway: str
    sightings: list[Sighting] = field(default_factory=list)
    whole: bool = False  # all that the gateway heard since its last report
    online: bool | None = None  # if the message says so
    skipped: int = 0  # entries that could not be read

    @classmethod
    def of(cls, gateway: str, entries: Iterable[Any], read: Callable[[Any], Sighting]) -> Self:
        """A whole report. One bad entry does not lose the others."""
        report = cls(address(gateway), whole=True)
        for number, entry in enumerate(entries):
            if number == MAX_SIGHTINGS:
                raise RoomprintError(f"A report has over {MAX_SIGHTINGS:,} entries. Shorten the gateway's interval.")
            try:
                report.sightings.append(read(entry))
            except MALFORMED:
                report.skipped += 1
        return report


@dataclass(frozen=True)
class Maker:
    name: str
    advice: str  # for a message that cannot be read, which is never quoted: it may be about strangers
    published: Callable[[str, bytes], Report | None]
    posted: Callable[[bytes], Report] | None = None

    def source(self, *topics: str) -> Source:
        return Source(self.name, self.read, topics, posts=self.posted is not None)

    def read(self, site: LiveSite, message: Message) -> None:
        topic, payload, retained = message
        if topic and not payload:  # somebody cleared what the broker retained
            return
        try:
            report = self.posted(payload) if self.posted and not topic else self.published(topic, payload)
        except MALFORMED as error:
            raise RoomprintError(f"A message cannot be read. {self.advice}") from error
        if report is None:
            return
        if report.online is not None:
            if emitter_id(report.gateway) in site.receivers.known:  # other things announce themselves alike
                site.receivers.set_online(report.gateway, report.online)
        elif not retained:
            self._hear(site, report)

    def _hear(self, site: LiveSite, report: Report) -> None:
        receivers, levels, names = site.receivers, dict[str, list[float]](), dict[str, str]()
        for sighting in report.sightings:
            if is_reading(sighting.rssi):
                devices, name = _senders(site, sighting)
                _read_battery(site, sighting, devices[0])
                for device in devices:
                    levels.setdefault(device, []).append(sighting.rssi)
                    names[device] = name or names.get(device, "")
        if (known := receivers.known.get(emitter_id(report.gateway))) is None or known.source is None:
            receivers.describe(report.gateway, self.name)
        if report.whole:
            receivers.report(report.gateway, "bluetooth", {})
        for device, heard in levels.items():
            receivers.hear(report.gateway, device, round(sum(heard) / len(heard), 1), name=names[device])
        if report.skipped:
            receivers.count_unreadable(self.name, f"Some entries of a message cannot be read. {self.advice}")


def _senders(site: LiveSite, sighting: Sighting) -> tuple[list[str], str | None]:
    """The enrolled device; or else what it could be enrolled as, and the name that it advertises.

    The address comes first, since tags leave the factory with one beacon id for all.
    """
    enrolled = site.receivers.enrolled
    if device := enrolled(sighting.address) or enrolled(site.resolver.device(sighting.address) or ""):
        return [device], None
    address, _, _, beacon, name, _ = sighting.decoded()
    if beacon and (device := enrolled(beacon)):
        site.receivers.note_sender(address, device)
        return [device], None
    return [address, beacon] if beacon else [address], name


def _read_battery(site: LiveSite, sighting: Sighting, sender: str) -> None:
    receivers = site.receivers
    if not receivers.wants_volts(sender):
        return
    if sighting.volts is None and not batteries.may_tell(sighting.advertisement):
        return
    device = receivers.enrolled(sender) or receivers.senders.get(sighting.address)
    if device and receivers.wants_volts(device) and (volts := sighting.battery()):
        receivers.measure(device, volts)


@lru_cache(maxsize=1 << 16)
def address(text: str) -> str:
    """A MAC address as `aa:bb:cc:00:00:01`."""
    spelt = identity(text[:40])
    if len(bytes.fromhex(spelt.replace(":", ""))) != 6:
        raise ValueError("not a MAC address")
    return spelt


def ibeacon(uuid: str, major: int, minor: int) -> str:
    return f"iBeacon:{UUID(uuid)}-{int(major)}-{int(minor)}"


def eddystone(namespace: str, instance: str) -> str:
    return f"eddy:{bytes.fromhex(namespace).hex()}-{bytes.fromhex(instance).hex()}"


def ibeacon_in(data: bytes) -> str | None:
    """From Apple's manufacturer data: type 2 and length 21, then the UUID, the major and the minor."""
    if data[:2] != b"\x02\x15" or len(data) < 22:
        return None
    return ibeacon(data[2:18].hex(), int.from_bytes(data[18:20]), int.from_bytes(data[20:22]))


def eddystone_in(data: bytes) -> str | None:
    """From the service data of a UID frame: type 0 and the power, then the namespace and the instance."""
    return eddystone(data[2:12].hex(), data[12:18].hex()) if len(data) >= 18 and data[0] == 0 else None
