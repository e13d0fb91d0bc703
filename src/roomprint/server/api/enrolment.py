"""Enrolling devices, one by one or from a list."""

import asyncio
import time
from typing import Annotated

import sqlalchemy as sa
from fastapi import Body, Query

from roomprint.core.errors import RoomprintError
from roomprint.server.api.base import Admin, keyed_router
from roomprint.server.api.schemas.devices import DeviceState, Enrolment
from roomprint.server.http.web import Access
from roomprint.server.live.enrolment import Outcome, check_id, described, preview, read_enrolment, read_lines
from roomprint.server.live.news import News
from roomprint.server.live.presence import Presence
from roomprint.store.tracks import enrolment, irks
from roomprint.store.tracks.devices import MAX_DEVICES, Device
from roomprint.store.tracks.enrolment import Wanted

router = keyed_router("devices")


@router.patch("/devices")
async def enrol_devices(
    access: Admin, body: Annotated[list[Enrolment], Body(max_length=MAX_DEVICES)]
) -> list[DeviceState]:
    """Set the titles of devices, and whether fixed receivers track them. New names are added. Needs admin."""
    wanted: Wanted = {}
    for entry in body:
        known = entry.name in access.site.devices
        if not known:
            check_id(entry.name)
        name, fields = described(entry.name, entry.model_dump(exclude={"name"}, exclude_unset=True))
        wanted[entry.name if known else name] = fields
    return await _enrol(access, wanted)


@router.post("/devices/list")
async def enrol_list(
    access: Admin,
    body: Annotated[bytes, Body(media_type="text/csv")] = b"",
    dry: Annotated[bool, Query(alias="preview", description="Store nothing, and tell what each line would do")] = False,
) -> list[DeviceState] | list[Outcome]:
    """Have fixed receivers track the devices of a list, as `roomprint site enrol` does. Needs admin."""
    try:
        text = body.decode("utf-8-sig")
    except UnicodeError as error:
        raise RoomprintError("The list is not UTF-8 text. Save it as CSV UTF-8.") from error
    if dry:
        lines = await asyncio.to_thread(read_lines, text)
        return await asyncio.to_thread(preview, lines, list(access.site.devices.values()))
    return await _enrol(access, await asyncio.to_thread(read_enrolment, text))


@router.get("/irks")
def list_irks(access: Admin) -> dict[str, bool]:
    """The devices that were given an IRK; false if it did not come along in an export. Needs admin."""
    return {device: bool(irk) for device, irk in irks.read(access.site.store).items()}


async def _enrol(access: Access, wanted: Wanted) -> list[DeviceState]:
    site, known = access.site, list(access.site.devices.values())

    def work(connection: sa.Connection) -> tuple[list[Device], list[News]]:
        presence = Presence(connection, site, time.time(), wanted, wanted)
        enrolment.apply(connection, site.store, presence.devices, wanted, known)
        return list(presence.devices.values()), presence.record()

    devices = await access.hub.write(work)
    await access.hub.refresh()
    return [DeviceState.model_validate(device) for device in devices]
