"""What home automation is shown: where each device and each person is, and who is in each room.

Home Assistant's integration and its MQTT discovery both only pass this on.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from roomprint.core.names import identity
from roomprint.server.live.events import Changed, Erased, Event, Moved
from roomprint.server.live.hub import LiveSite
from roomprint.server.live.receivers import tags_of
from roomprint.store.tracks.devices import Device

REFRESH_SECONDS = 10.0  # between updates of what stays in its room: Home Assistant records each one
CARRIED_OUT_SECONDS = 120.0  # a device that moved this soon before it fell silent has left with its person
RESERVED = ("none", "unknown", "unavailable", "away")

Kind = Literal["device", "person", "room"]


class Key(NamedTuple):
    kind: Kind
    name: str


@dataclass(frozen=True)
class Subject:
    """A device, a person or a room."""

    kind: Kind
    name: str
    title: str
    state: str | None  # a room, `present` or `away`; for a room, `on` or `off`. None if that is not known.
    home: bool | None  # whether it is heard at all
    attributes: dict[str, Any]
    devices: tuple[str, ...] = ()  # a person's, the one that is carried first; or the device itself
    tags: tuple[str, ...] = ()  # what receivers call an enrolled device

    @property
    def key(self) -> Key:
        return Key(self.kind, self.name)


class Watch:
    """Follows a site's events, and gives out each subject whenever it has changed."""

    def __init__(self, site: LiveSite, listening_since: float) -> None:
        self._site, self._since = site, listening_since
        self.shown: dict[Key, Subject] = {}
        self._touched: set[str] = set()  # devices that changed in more than their numbers
        self._regroup = False

    def note(self, event: Event) -> None:
        if isinstance(event, Moved):
            device, shown = event.device, self.shown.get(Key("device", event.device.name))
            if event.changed or not event.scan or not shown or shown.attributes["status"] != device.status:
                self._touched.add(device.name)
            self._regroup |= bool(device.person and device.motion and device.motion.moved == device.seen)
        elif isinstance(event, Erased):
            self._touched.add(event.device)
        self._regroup |= isinstance(event, Changed)

    def take(self, refresh: bool = False) -> tuple[list[Subject], list[Key]]:
        """The subjects that changed, and those that are gone. Only a `refresh` minds changes of position and chance."""
        devices = self._site.devices
        if not (refresh or self._touched or self._regroup):
            return [], []
        touched = self._touched.union(devices) if refresh else self._touched
        self._touched, self._regroup = set(), False
        current = {Key("device", name): self._device(devices[name]) for name in touched if name in devices}
        current |= {subject.key: subject for subject in self._groups()}
        gone = [key for key in self.shown if key not in current and (key.kind != "device" or key.name not in devices)]
        for key in gone:
            del self.shown[key]
        changed = [subject for key, subject in current.items() if _differs(self.shown.get(key), subject, refresh)]
        self.shown |= {subject.key: subject for subject in changed}
        return changed, gone

    def _device(self, device: Device) -> Subject:
        tags = tuple(tags_of(device)) if device.enrolled else ()
        shown = describe(device, self._since)
        return Subject("device", device.name, device.title or device.name, *shown, (device.name,), tags)

    def _groups(self) -> Iterator[Subject]:
        """The persons and the rooms. A person counts once, and so does each device that is nobody's and no thing."""
        persons: dict[str, list[Device]] = {}
        occupants: list[tuple[str, Device]] = []
        for device in self._site.devices.values():
            if device.person:
                persons.setdefault(identity(device.person), []).append(device)
            elif not device.thing:
                occupants.append((device.title or device.name, device))
        for name, own in persons.items():
            own.sort(key=_carried, reverse=True)
            device, title = own[0], min(device.person or "" for device in own)
            state, home, attributes = describe(device, self._since)
            attributes["device"] = device.title or device.name
            yield Subject("person", name, title, state, home, attributes, tuple(device.name for device in own))
            occupants.append((title, device))
        rooms: dict[str, list[str]] = {room: [] for room in self._site.rooms}
        for title, device in occupants:
            if _status(device, self._since) == "located" and device.fix and device.fix.room:
                rooms.setdefault(device.fix.room, []).append(title)
        for room, who in rooms.items():
            yield Subject(
                "room", room, room, "on" if who else "off", None, {"count": len(who), "occupants": sorted(who)}
            )


def _carried(device: Device) -> tuple[bool, float, bool, str]:
    """Highest for the one that moved last. One that fell silent where it lay has a flat battery, and tells nothing."""
    moved = (device.motion and device.motion.moved) or 0.0
    heard = device.status not in ("away", "waiting")
    left = moved > 0 and (device.seen or 0) - moved <= CARRIED_OUT_SECONDS
    return heard or left, moved, device.status == "located", device.name


def describe(device: Device, listening_since: float) -> tuple[str | None, bool | None, dict[str, Any]]:
    """The device's state, whether it is at home, and its attributes."""
    status = _status(device, listening_since)
    home = None if status == "waiting" else status != "away"
    if status != "located" or (fix := device.fix) is None:
        return "away" if status == "away" else None, home, {"status": status}
    state = fix.room or "present"
    if state.strip().lower() in RESERVED:
        state += " (room)"
    digits = {"probability": 2, "x": 1, "y": 1, "radius": 1}
    details = {name: getattr(fix, name) for name in ("room", "floor", "building", *digits)}
    given = {name: round(v, digits[name]) if name in digits else v for name, v in details.items() if v is not None}
    return state, home, {"status": status} | given


def _status(device: Device, listening_since: float) -> str:
    """While the server was down nobody listened, so an overdue device has neither its old room nor is it away."""
    overdue = device.status != "away" and device.away_at is not None and device.away_at <= listening_since
    return "waiting" if overdue else device.status


def _differs(shown: Subject | None, current: Subject, in_detail: bool) -> bool:
    if shown is None or in_detail or current.kind != "person":
        return shown != current
    return replace(shown, attributes=current.attributes) != current
