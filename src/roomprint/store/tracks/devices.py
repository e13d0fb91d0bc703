"""What is known of each device now."""

import statistics
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import ConfigDict, Field, TypeAdapter

from roomprint.core.errors import RoomprintError
from roomprint.core.fix import Fix
from roomprint.store.directory import Names, Translation, translated_fix
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import devices, sessions, sites
from roomprint.store.names import Spellings, device_identity
from roomprint.store.records import Label
from roomprint.store.site import Site
from roomprint.store.tracks.clock import DeviceClock
from roomprint.store.values import StoredFix

MAX_DEVICES = 20_000

FixStatus = Literal["unlearned", "unknown", "located"]
DeviceStatus = Literal["waiting", FixStatus, "away"]


class Whereabouts(NamedTuple):
    """What history records of a device."""

    status: DeviceStatus
    room: str | None = None
    floor: int | None = None
    building: str | None = None

    @classmethod
    def of(cls, fix: Fix | None) -> "Whereabouts":
        return cls(status_of(fix), fix.room, fix.floor, fix.building) if fix else cls(status_of(fix))


AWAY = Whereabouts("away")


def status_of(fix: Fix | None) -> FixStatus:
    """A scan has no fix while its site has no model."""
    return "unlearned" if fix is None else "located" if fix.known else "unknown"


@dataclass(frozen=True, slots=True)
class Learning:
    """A device's incoming scans get `label` until `target` different ones have come, or the time is `until`.

    A gap in its scans pauses the lesson, since it may have been carried elsewhere meanwhile.
    """

    label: Label
    target: int
    started: float
    until: float
    count: int = 0
    state: Literal["running", "paused", "enough", "timed out", "stopped"] = "running"
    session: int | None = None
    earliest: float = 0.0  # buffered scans from before this were taken elsewhere
    pauses: bool = False  # False for a client that could not resume it
    heard: float | None = None  # when the last scan was taken, or it began with the device present
    advanced: float | None = None  # when `count` last grew, or it was resumed
    why: Literal["gap", "elsewhere"] | None = None  # it is paused
    seems: str | None = None  # the other room that its latest scans look like
    began_away: bool = False  # so nothing showed where the device was

    def translated(self, to: Translation) -> "Learning":
        return replace(
            self,
            label=replace(self.label, room=self.label.room and to.room(self.label.room)),
            seems=self.seems and to.room(self.seems),
        )


@dataclass(frozen=True, slots=True)
class OpenSession:
    """A survey session that a device's next labelled scan may join."""

    id: int
    name: str
    time: float
    content: int


@dataclass(frozen=True, slots=True)
class Battery:
    volts: float
    time: float  # when it was read
    low_since: float | None = None


@dataclass(frozen=True, slots=True)
class Visit:
    """A room or a zone that a device has entered, and not yet left."""

    room: str | None
    zone: str | None
    since: float
    outlasted: tuple[str, ...] = ()  # the limits that have had their event


@dataclass(slots=True)
class Device:
    """Stored as JSON, so a new field needs a default."""

    __pydantic_config__ = ConfigDict(extra="ignore")  # fields that earlier versions had

    name: str
    title: str | None = None
    group: str | None = None
    enrolled: bool = False  # fixed receivers track it
    tag: str | None = None  # what they hear it as, if its name is an alias
    person: str | None = None  # who carries it
    thing: bool = False  # it makes no room occupied
    status: DeviceStatus = "waiting"
    fix: StoredFix = None  # for its newest scan
    time: float | None = None  # under which that scan is filed
    seen: float | None = None  # when it was taken. Earlier than `time` while a clock that stepped back catches up.
    by_receivers: bool = False  # it was built from the readings of fixed receivers
    clock: DeviceClock = field(default_factory=DeviceClock)
    heard: int = 0  # how many emitters it heard
    loudest: float | None = None  # dBm, in that scan
    digest: int = 0
    since: float | None = None  # when the status or the room last changed
    first_seen: float | None = None
    scans: int = 0
    gaps: tuple[float, ...] = ()  # between the latest scans
    away_at: float | None = None
    arrived: float | None = None  # when the server got its first scan since it was last away
    heard_by: tuple[str, ...] = ()  # the receivers that heard its newest scan best
    unobserved_since: float | None = None  # while nobody who could hear it is listening
    moved: float | None = None  # when it was last carried
    battery: Battery | None = None
    visits: tuple[Visit, ...] = ()
    learning: Learning | None = None
    sessions: tuple[OpenSession, ...] = ()  # the latest last
    model: str | None = None  # that made `fix` and `track`
    track: Annotated[bytes | None, Field(exclude=True)] = None
    pedometer: Annotated[bytes | None, Field(exclude=True)] = None  # only for a phone that sends its sensors
    paces: Annotated[bytes | None, Field(exclude=True)] = None  # its latest; see paces.py

    @property
    def interval(self) -> float | None:
        return statistics.median(self.gaps) if self.gaps else None

    @property
    def running(self) -> Learning | None:
        """Its lesson, unless that has ended."""
        return self.learning if self.learning and self.learning.state in ("running", "paused") else None

    @property
    def whereabouts(self) -> Whereabouts:
        return Whereabouts(self.status) if self.status in ("waiting", "away") else Whereabouts.of(self.fix)

    def translated(self, to: Translation) -> "Device":
        """With its rooms and its group as ids, or as names. Every field that holds one belongs here."""
        return replace(
            self,
            group=self.group and to.group(self.group),
            fix=self.fix and translated_fix(self.fix, to.room),
            visits=tuple(replace(visit, room=to.room(visit.room)) if visit.room else visit for visit in self.visits),
            learning=self.learning and self.learning.translated(to),
        )


class Roster(dict[str, Device]):
    """Devices by name."""

    _spellings: Spellings | None = None

    def __setitem__(self, name: str, device: Device) -> None:
        new = name not in self
        super().__setitem__(name, device)
        if new:
            self._spellings = None

    def __delitem__(self, name: str) -> None:
        super().__delitem__(name)
        self._spellings = None

    def spelling(self, name: str) -> str:
        """The name of the device that is meant, or the same name if there is none."""
        if name in self:
            return name
        self._spellings = spellings = self._spellings or _spellings(self)
        return spellings.of(name)

    def find(self, name: str) -> Device | None:
        return self.get(name) or self.get(self.spelling(name))


def _spellings(names: Iterable[str]) -> Spellings:
    return Spellings(sorted(names), device_identity)


CODEC = TypeAdapter(Device)

_BINARY = ("track", "pedometer", "paces")  # of a device, in columns of their own
_OURS = devices.c.site == sa.bindparam("of")
_NAMED = _OURS & devices.c.name.in_(sa.bindparam("names", expanding=True))
_NAMES = sa.select(devices.c.name).where(_OURS)
_PRESENT = sa.select(devices.c.name).where(_NAMED)
_LOCK = sa.select(*devices.c["state", *_BINARY]).where(_NAMED).order_by(devices.c.name).with_for_update()
_SAVE = devices.update().where(_OURS, devices.c.name == sa.bindparam("device"))


class Devices:
    def __init__(self, site: Site) -> None:
        self._site, self._database = site.id, site.database

    def all(self, *which: sa.ColumnElement[bool]) -> list[Device]:
        query = sa.select(devices.c.state).where(_OURS, *which).order_by(devices.c.name)
        with self._database.reading() as connection:
            states = connection.scalars(query, {"of": self._site}).all()
            to_names = Names(connection, self._site).to_names
            return [decode(state, to_names) for state in states]

    def named(self, name: str) -> list[Device]:
        """The device that the name means, if there is one."""
        if "\0" in name:  # PostgreSQL refuses even to compare it
            return []
        return self.all(devices.c.name == name) or self.all(devices.c.name == self.spellings().of(name))

    def spellings(self) -> Spellings:
        with self._database.reading() as connection:
            return _spellings(connection.scalars(_NAMES, {"of": self._site}))

    def get(self, name: str) -> Device:
        if found := self.named(name):
            return found[0]
        raise Missing(f"There is no device {name!r}. A device appears with its first scan, or when it is enrolled.")

    def ids(self, connection: sa.Connection) -> dict[str, int]:
        rows = connection.execute(sa.select(devices.c.name, devices.c.id).where(_OURS), {"of": self._site})
        return {row.name: row.id for row in rows}

    def lock_all(self, connection: sa.Connection) -> list[str]:
        """Their names."""
        names = sa.select(devices.c.name).where(_OURS).order_by(devices.c.name)
        return list(connection.scalars(names.with_for_update(), {"of": self._site}))

    def lock(self, connection: sa.Connection, names: Collection[str], create: Collection[str]) -> Roster:
        """Those that exist or are among `create`, however spelt. Only this transaction can change them."""
        named: dict[str, Any] = {"of": self._site, "names": list(names)}
        # New rows first, then locks in order of name, so that two processes never wait for each other.
        if strange := set(names).difference(connection.scalars(_PRESENT, named)):
            named["names"] += self._admit(connection, [name for name in names if name in strange], set(create))
        locked = Roster()
        rows = connection.execute(_LOCK, named).all()
        to_names = Names(connection, self._site).to_names
        for state, *binary in rows:
            device = decode(state, to_names)
            device.track, device.pedometer, device.paces = binary
            locked[device.name] = device
        return locked if all(map(locked.find, create)) else self.lock(connection, names, create)  # just erased

    def _admit(self, connection: sa.Connection, strange: list[str], create: set[str]) -> list[str]:
        """The devices that these names mean, made if need be. One that the survey names keeps that spelling."""
        if create:
            self._database.take_turn(connection, self._site)  # or two processes could each make a twin
        known = set(connection.scalars(_NAMES, {"of": self._site}))
        spellings = _spellings(known)
        if new := [name for name in strange if name in create and spellings.of(name) not in known]:
            surveyed = sa.select(sessions.c.device).where(sessions.c.site == self._site).distinct()
            earlier = _spellings(connection.scalars(surveyed))
            made = {spellings.adopt(earlier.of(name)) for name in new}
            if len(known) + len(made) > MAX_DEVICES:
                raise RoomprintError(f"A site holds at most {MAX_DEVICES:,} devices. Erase some that are gone.")
            to_ids = Names(connection, self._site).to_ids
            rows = [{"site": self._site, "name": name, "state": encode(Device(name), to_ids)} for name in sorted(made)]
            connection.execute(self._database.insert_new(devices), rows)
        return [spellings.of(name) for name in strange]

    def save(self, connection: sa.Connection, changed: Iterable[Device]) -> None:
        to_ids = Names(connection, self._site).to_ids
        rows = [
            {"of": self._site, "device": device.name, "state": encode(device, to_ids)}
            | {name: getattr(device, name) for name in _BINARY}
            for device in changed
        ]
        if rows:
            connection.execute(_SAVE, rows)

    def change_all(self, connection: sa.Connection, change: Callable[[Device], None]) -> None:
        """Running servers are told, if any of them is different afterwards."""
        locked = self.lock(connection, self.lock_all(connection), ()).values()
        before = [replace(device) for device in locked]
        for device in locked:
            change(device)
        if changed := [device for device, old in zip(locked, before, strict=True) if device != old]:
            self.save(connection, changed)
            self.announce(connection)

    def announce(self, connection: sa.Connection) -> None:
        """Make running servers read the devices again."""
        connection.execute(sites.update().where(sites.c.id == self._site).values(roster=sites.c.roster + 1))


def encode(device: Device, to_ids: Translation) -> str:
    return CODEC.dump_json(device.translated(to_ids)).decode()


def decode(state: str, to_names: Translation) -> Device:
    return CODEC.validate_json(state).translated(to_names)
