"""Rooms and devices whose names differ only in spelling, as 0.1.0 stored them, and merging them."""

from dataclasses import dataclass, fields
from itertools import groupby
from typing import Literal

import sqlalchemy as sa

from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.alerts.zones import Zones
from roomprint.store.edits import Edits, Rename
from roomprint.store.engine import schema
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import audit, changes, devices, keys
from roomprint.store.site import Site
from roomprint.store.tracks.devices import AWAY, Device, Devices, Whereabouts

Kind = Literal["room", "device"]

# What one twin cannot lend the other.
_OF_ITS_SCANS = ("clock", "fix", "learning", "model", "sessions", "track", "pedometer", "paces")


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
        ids = table.ids(connection)
        if len(both) == 2:
            _merge_histories(connection, site, ids[old], ids[into])
            _hand_over_rows(connection, ids[old], ids[into])
            connection.execute(devices.delete().where(devices.c.id == ids[old]))
        else:  # one of the two is only in the survey
            connection.execute(devices.update().filter_by(site=site.id, name=old).values(name=into))
        if both:
            table.save(connection, [_one(into, both)])
        site.survey.rename_device(connection, old, into)
        Zones(site).hand_over(connection, old, into)
        Webhooks(site).hand_over(connection, old, into)
        for log in (keys, audit):
            connection.execute(log.update().filter_by(site=site.id, device=old).values(device=into))
        table.announce(connection)


def _hand_over_rows(connection: sa.Connection, old: int, into: int) -> None:
    for table in schema.metadata.sorted_tables:
        if "device" in table.c and table.c.device.references(devices.c.id):
            has_its_own = table.c.device.primary_key and connection.scalar(
                sa.select(table.c.device).filter_by(device=into)
            )
            if not has_its_own:
                connection.execute(table.update().filter_by(device=old).values(device=into))


def _one(name: str, both: list[Device]) -> Device:
    """The one that scanned last, with what was set only for the other."""
    *earlier, device = sorted(both, key=lambda device: device.seen or 0)
    for other in earlier:
        device.scans += other.scans
        device.first_seen = min(filter(None, (device.first_seen, other.first_seen)), default=None)
        for field in fields(Device):
            if field.name not in _OF_ITS_SCANS and not getattr(device, field.name):
                setattr(device, field.name, getattr(other, field.name))
    device.name, device.clock, device.model, device.track = name, type(device.clock)(), None, None
    return device


def _merge_histories(connection: sa.Connection, site: Site, old: int, into: int) -> None:
    """The device is where the twin that moved last is, and away only while both are."""
    theirs = changes.c.device.in_([old, into])
    query = sa.select(*changes.c["time", "device", *Whereabouts._fields]).where(theirs)
    present: dict[int, Whereabouts] = {}
    merged: list[tuple[float, Whereabouts]] = []
    for time, rows in groupby(connection.execute(query.order_by(changes.c.time, changes.c.id)), lambda row: row.time):
        for _, device, *place in rows:
            present.pop(device, None)
            if (where := Whereabouts(*place)) != AWAY:
                present[device] = where
        where = next(reversed(present.values()), AWAY)
        if not merged or merged[-1][1] != where:
            merged.append((time, where))
    connection.execute(changes.delete().where(theirs))
    if merged:
        owner = {"site": site.id, "device": into}
        connection.execute(changes.insert(), [owner | {"time": time} | where._asdict() for time, where in merged])
