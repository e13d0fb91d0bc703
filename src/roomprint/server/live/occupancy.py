"""What home automation is shown: where each device and each person is, and who is in each room.

Home Assistant's integration and its MQTT discovery both only pass this on.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

from roomprint.core.fix import Fix
from roomprint.core.names import identity
from roomprint.server.live.carrying import by_carrying, is_lost
from roomprint.server.live.hub import LiveSite
from roomprint.server.live.news import Changed, Erased, Moved, News
from roomprint.server.live.receivers import tags_of
from roomprint.store.tracks.devices import Device

REFRESH_SECONDS = 10.0  # between updates of what stays in its room: Home Assistant records each one
UNOBSERVED_SECONDS = 600.0  # for which a device keeps its room while nobody listens for it
RESERVED = ("none", "unknown", "unavailable", "away")

_DIGITS = {"probability": 2, "x": 1, "y": 1, "radius": 1}

Kind = Literal["device", "person", "room"]


class Key(NamedTuple):
    kind: Kind
    name: str


@dataclass(frozen=True)
class Lesson:
    room: str | None
    state: str
    scans: int
    target: int


@dataclass(frozen=True)
class Subject:
    """A device, a person or a room."""

    kind: Kind
    id: str  # its name, or for a room that was renamed its first name
    name: str
    title: str
    state: str | None  # a room, `present` or `away`; for a room, `on` or `off`. None if that is not known.
    home: bool | None  # whether it is heard at all
    attributes: dict[str, Any]
    devices: tuple[str, ...] = ()  # a person's, the one that is carried first; or the device itself
    tags: tuple[str, ...] = ()  # what receivers call an enrolled device
    rooms: dict[str, float] = field(default_factory=dict)  # the likeliest, with their probabilities
    lesson: Lesson | None = None  # a device's running or latest one
    person: str | None = None  # who carries a device

    @property
    def key(self) -> Key:
        return Key(self.kind, self.name)


class Watch:
    """Follows a site's news, and gives out each subject whenever it has changed."""

    def __init__(self, site: LiveSite) -> None:
        self._site = site
        self.shown: dict[Key, Subject] = {}
        self._touched: set[str] = set()  # devices that changed in more than their numbers
        self._lost: set[str] = set()  # devices that count in no room
        self._moved: dict[str, float | None] = {}  # when each person's device last was
        self._regroup = False

    def note(self, news: News) -> None:
        match news:
            case Moved(device=device):
                shown = self.shown.get(Key("device", device.name))
                stale = not shown or shown.attributes["status"] != device.status or shown.lesson != _lesson(device)
                if stale or news.changed or not news.scan or device.name in self._lost:
                    self._touched.add(device.name)
                if device.person and self._moved.get(device.name) != device.moved:
                    self._moved[device.name] = device.moved
                    self._regroup = True
            case Erased():
                self._touched.add(news.device)
            case Changed():
                self._regroup = True

    def take(self, refresh: bool = False) -> tuple[list[Subject], list[Subject]]:
        """The subjects that changed, and those that are gone. Only a `refresh` minds changes of position and chance.

        A room that was renamed is in both lists, with one id.
        """
        if not (refresh or self._touched or self._regroup):
            return [], []
        devices = {name: device for name, device in self._site.devices.items() if _is_followed(device)}
        touched = [name for name in devices if refresh or name in self._touched]
        self._touched = set()
        self._regroup = False
        self._lost &= devices.keys() - touched
        silence = partial(self._site.listening.silence, now=time.time())
        self._lost.update(name for name in touched if is_lost(devices[name], silence(devices[name])))
        subjects = [*(describe(devices[name]) for name in touched), *self._persons_and_rooms(devices)]
        existing = {subject.key for subject in subjects} | {Key("device", name) for name in devices}
        gone = [self.shown.pop(key) for key in self.shown.keys() - existing]
        changed = [subject for subject in subjects if _differs(self.shown.get(subject.key), subject, refresh)]
        self.shown |= {subject.key: subject for subject in changed}
        return changed, gone

    def _persons_and_rooms(self, devices: dict[str, Device]) -> Iterator[Subject]:
        """A person counts once, and so does each device that is nobody's and no thing."""
        persons: dict[str, list[Device]] = {}
        occupants: list[tuple[str, Device]] = []
        for device in devices.values():
            if device.person:
                persons.setdefault(identity(device.person), []).append(device)
            elif not device.thing:
                occupants.append((device.title or device.name, device))
        for name, own in persons.items():
            own = by_carrying(own, self._lost)
            person = self._person(name, own)
            occupants.append((person.title, own[0]))
            yield person
        rooms: dict[str, list[str]] = {room: [] for room in self._site.rooms}
        doubtful = set()
        for title, device in occupants:
            if not (device.fix and device.fix.room) or device.name in self._lost:
                continue
            if _status(device) == "located":
                rooms.setdefault(device.fix.room, []).append(title)
            elif _status(device) == "unobserved":
                doubtful.add(device.fix.room)
        for room, titles in rooms.items():
            yield self._room(room, titles, room in doubtful)

    def _person(self, name: str, own: list[Device]) -> Subject:
        carried = describe(own[0])
        return Subject(
            kind="person",
            id=name,
            name=name,
            title=min(device.person or "" for device in own),
            state=carried.state,
            home=carried.home,
            attributes=carried.attributes | {"device": carried.title},
            devices=tuple(device.name for device in own),
            rooms=carried.rooms,
        )

    def _room(self, room: str, occupants: list[str], doubtful: bool) -> Subject:
        if_empty = None if doubtful else "off"
        return Subject(
            kind="room",
            id=self._site.status.room_keys.get(room, room),
            name=room,
            title=room,
            state="on" if occupants else if_empty,
            home=None,
            attributes={"count": len(occupants), "occupants": sorted(occupants)},
        )


def describe(device: Device) -> Subject:
    status = _status(device)
    subject = Subject(
        kind="device",
        id=device.name,
        name=device.name,
        title=device.title or device.name,
        state="away" if status == "away" else None,
        home=None if status == "waiting" else status != "away",
        attributes={"status": status},
        devices=(device.name,),
        tags=tuple(tags_of(device)) if device.enrolled else (),
        lesson=_lesson(device),
        person=device.person,
    )
    if status != "located" or (fix := device.fix) is None:
        return subject
    return replace(
        subject,
        state=_state(fix.room),
        attributes=subject.attributes | _details(fix),
        rooms={room: round(chance, 2) for room, chance in fix.rooms},
    )


def _is_followed(device: Device) -> bool:
    """One that only receivers hear is gone as soon as it is no longer enrolled."""
    return device.enrolled or not device.by_receivers


def _status(device: Device) -> str:
    since = device.unobserved_since
    outlasted = since is not None and time.time() - since > UNOBSERVED_SECONDS
    return "unobserved" if outlasted and device.status not in ("away", "waiting") else device.status


def _state(room: str | None) -> str:
    if room is None:
        return "present"
    return f"{room} (room)" if room.strip().lower() in RESERVED else room


def _details(fix: Fix) -> dict[str, Any]:
    details = {name: getattr(fix, name) for name in ("room", "floor", "building", *_DIGITS)}
    given = {name: value for name, value in details.items() if value is not None}
    return given | {name: round(given[name], digits) for name, digits in _DIGITS.items() if name in given}


def _lesson(device: Device) -> Lesson | None:
    if (learning := device.learning) is None:
        return None
    return Lesson(learning.label.room, learning.state, learning.count, learning.target)


def _differs(shown: Subject | None, current: Subject, in_detail: bool) -> bool:
    if shown is None or in_detail or current.kind != "person":
        return shown != current
    return replace(shown, attributes=current.attributes, rooms=current.rooms) != current
