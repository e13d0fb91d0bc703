"""Setting what is known of devices beforehand: titles, groups, IRKs, and whether fixed receivers track them."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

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


def apply(connection: sa.Connection, site: Site, locked: Roster, wanted: Wanted, known: Iterable[Device]) -> None:
    """A group is spelt as the `known` devices have it."""
    groups = Spellings(device.group for device in known if device.group and device.name not in locked)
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
