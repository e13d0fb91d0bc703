"""What follows a move, besides the layout and the survey. Undoing an edit calls each with the inverse move."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from roomprint.core.earth import Anchor
from roomprint.core.fix import Fix
from roomprint.store.alerts import watches
from roomprint.store.edits.moves import Move, Renaming, Renumbering
from roomprint.store.engine.schema import changes, events, experiences
from roomprint.store.site import Site
from roomprint.store.tracks.devices import Device, Devices


def change_devices(connection: sa.Connection, site: Site, change: Callable[[Device], None]) -> None:
    table = Devices(site)
    devices = table.lock(connection, table.lock_all(connection), ()).values()
    before = [replace(device) for device in devices]
    for device in devices:
        change(device)
    if changed := [device for device, old in zip(devices, before, strict=True) if device != old]:
        table.save(connection, changed)
        table.announce(connection)


def in_degrees(fixes: list[Fix | None], anchor: Anchor | None) -> list[Fix | None]:
    """By today's anchor, which may have been set or corrected since."""
    placed = {row: fix for row, fix in enumerate(fixes) if fix and fix.x is not None and (anchor or fix.latitude)}
    x, y = np.array([(fix.x, fix.y) for fix in placed.values()], float).reshape(-1, 2).T
    degrees = np.transpose(anchor.degrees(x, y)).tolist() if anchor else [(None, None)] * len(placed)
    for (row, fix), (latitude, longitude) in zip(placed.items(), degrees, strict=True):
        fixes[row] = replace(fix, latitude=latitude, longitude=longitude)
    return fixes


def anchor_devices(connection: sa.Connection, site: Site, anchor: Anchor | None) -> None:
    def change(device: Device) -> None:
        (device.fix,) = in_degrees([device.fix], anchor)

    change_devices(connection, site, change)


def _devices(connection: sa.Connection, site: Site, move: Move) -> None:
    def change(device: Device) -> None:
        if device.fix:
            device.fix = move(device.fix)
        if isinstance(move, Renaming):
            device.visits = tuple(replace(v, room=v.room and move.room(v.room)) for v in device.visits)
        if device.learning:
            device.learning = replace(device.learning, label=move(device.learning.label))

    change_devices(connection, site, change)


def _history(connection: sa.Connection, site: Site, move: Move) -> None:
    update = changes.update().where(changes.c.site == site.id)
    match move:
        case Renaming(old, new):
            connection.execute(update.where(changes.c.room == old).values(room=new))
        case Renumbering(old, new):
            there = changes.c.floor == old.floor, sa.func.coalesce(changes.c.building, "") == old.building
            connection.execute(update.where(*there).values(floor=new.floor, building=new.building or None))


def _experience(connection: sa.Connection, site: Site, move: Move) -> None:
    """Only noted here, since the store cannot read the file. The next fit applies it."""
    ours = experiences.c.site == site.id
    if (moves := connection.scalar(sa.select(experiences.c.moves).where(ours))) is not None:
        connection.execute(experiences.update().where(ours).values(moves=[*moves, to_jsonable_python(move)]))


def _events(connection: sa.Connection, site: Site, move: Move) -> None:
    """The log, and the zones, limits and webhooks that name a room."""
    if isinstance(move, Renaming):
        connection.execute(events.update().filter_by(site=site.id, room=move.old).values(room=move.new))
        watches.rename_room(connection, site, move.old, move.new)


FOLLOWERS: list[Callable[[sa.Connection, Site, Move], None]] = [_devices, _history, _experience, _events]
