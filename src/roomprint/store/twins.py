"""Rooms and devices whose names differ only in spelling, as 0.1.0 stored them, and merging them."""

from dataclasses import dataclass, fields
from itertools import groupby
from typing import Literal

import sqlalchemy as sa

from roomprint.store.alerts import watches
from roomprint.store.edits import Edits, Rename
from roomprint.store.engine import schema
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import changes, devices
from roomprint.store.site import Site
from roomprint.store.tracks.devices import AWAY, Device, Devices, Whereabouts, encode

Kind = Literal["room", "device"]

_OF_ITS_SCANS = ("clock", "fix", "learning", "model", "sessions", "track")  # which one twin cannot lend the other


@dataclass(frozen=True)
class Twins:
    kind: Kind
    names: list[str]


def find(site: Site) -> list[Twins]:
    with site.database.reading() as connection:
        rooms, named = site.survey.room_spellings(connection), site.survey.device_spellings(connection)
    return [Twins("room", names) for names in rooms.twins()] + [Twins("device", names) for names in named.twins()]


def merge(site: Site, kind: Kind, into: str) -> None:
    """Make the twins of this name part of it. A merge of rooms can be undone; one of devices cannot."""
    names = next((twins.names for twins in find(site) if twins.kind == kind and into in twins.names), None)
    if names is None:
        raise Missing(f"No {kind} that is spelt exactly {into!r} has a twin.")
    for old in names:
        if old != into and kind == "room":
            Edits(site).apply(Rename(old=old, new=into, merge=True))
        elif old != into:
            _merge_devices(site, old, into)


def _merge_devices(site: Site, old: str, into: str) -> None:
    table = Devices(site)
    with site.database.writing() as connection:
        both = [device for name, device in table.lock(connection, [old, into], ()).items() if name in (old, into)]
        connection.execute(devices.delete().where(devices.c.site == site.id, devices.c.name.in_([old, into])))
        if both:
            connection.execute(devices.insert(), {"site": site.id, "name": into, "state": encode(_one(into, both))})
        _merge_histories(connection, site, old, into)
        site.survey.rename_device(connection, old, into)
        watches.rename_device(connection, site, old, into)
        for other in schema.metadata.sorted_tables:
            if "device" in other.c:
                theirs = other.c.site == site.id, other.c.device == old
                if other.c.device.primary_key:  # one row for each device, and that of `into` holds
                    kept = sa.select(other.c.device).where(other.c.site == site.id, other.c.device == into)
                    if connection.scalar(kept):
                        connection.execute(other.delete().where(*theirs))
                connection.execute(other.update().where(*theirs).values(device=into))
        table.announce(connection)


def _one(name: str, both: list[Device]) -> Device:
    """The one that scanned last, with what was set only for the other."""
    *earlier, device = sorted(both, key=lambda device: device.seen or 0)
    for other in earlier:
        device.scans += other.scans
        device.first_seen = min(filter(None, (device.first_seen, other.first_seen)), default=None)
        for field in fields(Device):
            if field.name not in _OF_ITS_SCANS and not getattr(device, field.name):
                setattr(device, field.name, getattr(other, field.name))
    device.name, device.clock, device.model = name, type(device.clock)(), None
    return device


def _merge_histories(connection: sa.Connection, site: Site, old: str, into: str) -> None:
    """The device is where the twin that moved last is, and away only while both are."""
    theirs = changes.c.site == site.id, changes.c.device.in_([old, into])
    query = sa.select(*changes.c["time", "device", *Whereabouts._fields]).where(*theirs)
    present: dict[str, Whereabouts] = {}
    merged: list[tuple[float, Whereabouts]] = []
    for time, rows in groupby(connection.execute(query.order_by(changes.c.time, changes.c.id)), lambda row: row.time):
        for _, device, *place in rows:
            present.pop(device, None)
            if (where := Whereabouts(*place)) != AWAY:
                present[device] = where
        where = next(reversed(present.values()), AWAY)
        if not merged or merged[-1][1] != where:
            merged.append((time, where))
    connection.execute(changes.delete().where(*theirs))
    if merged:
        owner = {"site": site.id, "device": into}
        connection.execute(changes.insert(), [owner | {"time": time} | where._asdict() for time, where in merged])
