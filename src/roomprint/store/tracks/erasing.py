"""Erasing a device: nothing in the database names it afterwards."""

import sqlalchemy as sa

from roomprint.store.access import audit
from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.alerts.zones import Zones
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import changes, device_id, devices, events, keys, scans
from roomprint.store.site import Site
from roomprint.store.tracks import retention
from roomprint.store.tracks.devices import Devices


def clear_past(site: Site, name: str) -> None:
    """Call this before `erase_device`, whose one transaction would otherwise be too large for a full disk."""
    for table in (scans, events, changes):
        retention.delete(site.database, table, table.c.device == device_id(site.id, name))


def erase_device(connection: sa.Connection, site: Site, name: str) -> None:
    """The survey keeps what it taught. Keys that are bound to it go, or they would pass to the next of that name."""
    spellings = site.survey.device_spellings(connection)
    if name not in spellings:
        raise Missing(f"There is no device {name!r}.")
    device = Devices(site).lock(connection, [name], ()).get(name)
    connection.execute(devices.delete().filter_by(site=site.id, name=name))  # and all that refers to it
    site.survey.anonymise(connection, name)
    Zones(site).hand_over(connection, name, None)
    Webhooks(site).hand_over(connection, name, None)
    bound = connection.execute(sa.select(keys.c.id, keys.c.device).filter_by(site=site.id))
    own = [id for id, device in bound if device and spellings.of(device) == name]
    connection.execute(keys.delete().where(keys.c.id.in_(own)))
    logged = [device for device in audit.devices(connection, site.id) if spellings.of(device) == name]
    audit.forget(connection, site.id, name, logged, own, device.title if device else None)
