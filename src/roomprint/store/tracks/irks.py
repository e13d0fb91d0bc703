"""Identity resolving keys, by which a phone's changing Bluetooth addresses are known. No route reads them back."""

from collections.abc import Mapping

import sqlalchemy as sa

from roomprint.store.engine.schema import device_id, irks, named
from roomprint.store.site import Site

_NAMED = named(irks)


def read(site: Site) -> dict[str, bytes]:
    """By device. A key is empty if it was left out of the export that the site came from."""
    with site.database.reading() as connection:
        rows = connection.execute(sa.select(*_NAMED.c["device", "irk"]).where(_NAMED.c.site == site.id))
        return {device: bytes.fromhex(irk) for device, irk in rows}


def put(connection: sa.Connection, site: int, keys: Mapping[str, bytes | None]) -> None:
    """None removes a device's key. A key that another device had moves to this one."""
    for device, irk in keys.items():
        connection.execute(irks.delete().filter_by(site=site, device=device_id(site, device)))
        if irk:
            connection.execute(irks.delete().filter_by(site=site, irk=irk.hex()))
            connection.execute(irks.insert().values(site=site, device=device_id(site, device), irk=irk.hex()))
