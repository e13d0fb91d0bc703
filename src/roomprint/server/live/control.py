"""Changes to devices other than by a scan: learning, enrolling, going away and erasing."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from roomprint.server.live.hub import Hub, LiveSite
from roomprint.server.live.news import Erased, News
from roomprint.server.live.presence import Presence, outdated
from roomprint.server.live.teaching import lessons
from roomprint.store import Label, Missing
from roomprint.store.edits import Edits
from roomprint.store.tracks.devices import Device, Devices, Learning
from roomprint.store.tracks.erasing import clear_past, erase_device


async def edit(
    hub: Hub,
    site: LiveSite,
    names: Collection[str],
    change: Callable[[Device], None],
    create: bool = True,
    version: int | None = None,
) -> list[Device]:
    """Change what is set for devices, such as their titles or their lessons; given `version`, only at that one."""

    def work(connection: sa.Connection) -> tuple[list[Device], list[News]]:
        presence = Presence(connection, site, time.time(), names, names if create else ())
        if version is not None:
            Edits(site.store).require(connection, version)
        for device in presence.devices.values():
            change(device)
        return list(presence.devices.values()), presence.record()

    return await hub.write(work)


async def start_learning(
    hub: Hub,
    site: LiveSite,
    name: str,
    label: Label,
    scans: int,
    seconds: float,
    passive: bool = False,
    version: int | None = None,
) -> Learning:
    """A `passive` lesson is FIND3's: it enrols the device, and never pauses."""
    now = time.time()
    if label.room:
        label = replace(label, room=await asyncio.to_thread(site.store.survey.room_spelling, label.room))

    def start(device: Device) -> None:
        lessons.begin(device, label, scans, seconds, now, pauses=not passive)
        device.enrolled |= passive

    (device,) = await edit(hub, site, [name], start, version=version)
    assert device.learning
    return device.learning


async def resume_learning(hub: Hub, site: LiveSite, name: str) -> Learning:
    for device in await edit(hub, site, [name], lambda device: lessons.resume(device, time.time()), create=False):
        if device.running:
            return device.running
    raise Missing(f"{name!r} has no lesson to go on with. Start another.")


async def stop_learning(hub: Hub, site: LiveSite, name: str) -> None:
    def stop(device: Device) -> None:
        if learning := device.running:
            device.learning = replace(learning, state="stopped")

    await edit(hub, site, [name], stop, create=False)


async def erase(hub: Hub, site: LiveSite, name: str) -> None:
    def work(connection: sa.Connection) -> tuple[None, list[News]]:
        erase_device(connection, site.store, name)
        return None, [Erased(site.name, name)]

    await asyncio.to_thread(clear_past, site.store, name)
    await hub.write(work, urgent=True)
    await asyncio.to_thread(hub.database.shrink)
    await hub.refresh()  # keys that were bound to it are gone


async def erase_all(hub: Hub, site: LiveSite) -> None:
    for device in await asyncio.to_thread(Devices(site.store).all):
        with suppress(Missing):
            await erase(hub, site, device.name)


async def expire(hub: Hub, site: LiveSite) -> None:
    """Mark silent devices as away or as unobserved, and end learning whose time is up."""
    now = time.time()
    absence = site.absence(now)

    def is_due(device: Device) -> bool:
        return absence.overdue(device) or timed_out(device) or outdated(device, absence)

    def timed_out(device: Device) -> bool:
        return device.running is not None and device.running.until < now

    def work(connection: sa.Connection) -> tuple[None, list[News]]:
        presence = Presence(connection, site, time.time(), due)
        for device in presence.devices.values():
            presence.leave_if_overdue(device)
            if timed_out(device) and device.learning:
                device.learning = replace(device.learning, state="timed out")
        return None, presence.record()

    if due := [name for name, device in site.devices.items() if is_due(device)]:
        await hub.write(work)


async def follow_edit(hub: Hub, site: LiveSite) -> None:
    """Have this process answer by an edit at once."""
    await hub.refresh()
    await drop_lost_rooms(hub, site)


async def drop_lost_rooms(hub: Hub, site: LiveSite) -> None:
    """Take the rooms that were forgotten, or that a new model lacks, out of the fixes of silent devices."""
    status = site.status
    # With a survey but no model yet, as after an import, nothing tells which rooms there are.
    certain = site.loaded == status.fitted and not site.trouble and (site.model or not (status.stale or status.failure))
    if not certain or site.rooms_checked == (state := (status.names, site.roster)):
        return
    rooms = set(site.rooms)

    def lost(device: Device) -> set[str]:
        named = {device.fix.room, *(room for room, _ in device.fix.rooms)} if device.fix else set()
        return {room for room in named if room} - rooms

    def work(connection: sa.Connection) -> tuple[None, list[News]]:
        presence = Presence(connection, site, time.time(), due)
        if site.store.status().names == status.names:  # or else `rooms` is out of date already
            for device in presence.devices.values():
                presence.drop_rooms(device, lost(device))
        return None, presence.record()

    if due := [name for name, device in site.devices.items() if lost(device)]:
        await hub.write(work)
    site.rooms_checked = state
