"""Setting what is known of devices beforehand: titles, groups, IRKs, and whether fixed receivers track them."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from roomprint.store.directory import Names
from roomprint.store.engine import schema
from roomprint.store.names import Spellings
from roomprint.store.site import Site
from roomprint.store.tracks import irks
from roomprint.store.tracks.devices import Device, Devices, Roster

Wanted = dict[str, dict[str, Any]]  # by device, the fields of `Device` to set, and perhaps its `irk`


def enrol(site: Site, wanted: Wanted) -> list[Device]:
    """Without a server. One that is running notices within a second."""
    table = Devices(site)
    known = table.all()
    with site.database.writing() as connection:
        locked = table.lock(connection, wanted, wanted)
        apply(connection, site, locked, wanted, known)
        table.save(connection, locked.values())
        table.announce(connection)
    return list(locked.values())


def apply(connection: sa.Connection, site: Site, locked: Roster, wanted: Wanted, known: Collection[Device]) -> None:
    """A group is spelt as the `known` devices have it. To give all of a group's devices a new one renames it."""
    regrouped = {locked.spelling(name) for name, fields in wanted.items() if "group" in fields}
    groups = Spellings(device.group for device in known if device.group and device.name not in regrouped)
    keys = {}
    for name, fields in wanted.items():
        device = locked[locked.spelling(name)]
        for field, value in fields.items():
            if field == "irk":
                keys[device.name] = value
            else:
                setattr(device, field, groups.adopt(value) if field == "group" and value else value)
    if keys:
        irks.put(connection, site.id, keys)
        Devices(site).announce(connection)
    for old, new in _renamed_groups(known, locked).items():
        Names(connection, site.id).rename(schema.groups, old, new, keeps_key=True)


def _renamed_groups(known: Collection[Device], changed: Roster) -> dict[str, str]:
    """Those whose devices all go to one group that had none."""
    destinations: dict[str, set[str | None]] = {}
    for device in known:
        if device.group:
            destinations.setdefault(device.group, set()).add(changed.get(device.name, device).group)
    renamed = {}
    for old, (new, *others) in destinations.items():
        if new and not others and new not in destinations:
            renamed[old] = new
    return renamed
