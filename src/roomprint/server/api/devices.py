"""Where devices are and have been, and managing them."""

import time
from typing import Annotated

from fastapi import Query, Response

from roomprint.core.errors import RoomprintError
from roomprint.server.api.base import Admin, Reader, Teacher, keyed_router
from roomprint.server.api.earth import to_metres
from roomprint.server.api.finding import Filter, Wanted, nearest_first
from roomprint.server.api.periods import Asked, Extent, Within, spelt_room
from roomprint.server.api.schemas.devices import DeviceState, NearbyDevice, NewLearning, Occupancy
from roomprint.server.api.schemas.scans import PastFix
from roomprint.server.api.streaming import json_list
from roomprint.server.http.web import Access
from roomprint.server.live import control
from roomprint.store.tracks.devices import Device, Devices, Learning
from roomprint.store.tracks.history import History, Stay
from roomprint.store.values import Name

MAX_ROWS = 100_000

router = keyed_router("devices")


def _visible(access: Access, wanted: Wanted) -> list[Device]:
    """Those that the key may read, as the database has them."""
    return [device for device in Devices(access.site.store).all() if access.covers(device.name) and wanted(device)]


@router.get("/devices")
def list_devices(
    access: Reader,
    wanted: Filter,
    near: Annotated[Name | None, Query(description="A room, to have the nearest first")] = None,
) -> list[DeviceState]:
    """The devices with their current fixes. Needs read."""
    devices = _visible(access, wanted)
    if near:
        devices = nearest_first(access.site, devices, spelt_room(access, near))
    return [DeviceState.model_validate(device) for device in devices]


@router.get("/device")
def get_device(access: Reader, name: Name) -> DeviceState:
    """One device with its current fix. Needs read."""
    return DeviceState.model_validate(Devices(access.site.store).get(access.device("read", name)))


@router.delete("/device", status_code=204)
async def erase_device(access: Admin, name: Name) -> None:
    """Remove a device with all that names it. Its survey sessions stay, without its name. Needs admin."""
    await control.erase(access.hub, access.site, access.device("admin", name))


@router.get("/nearby")
async def list_nearby(access: Admin) -> list[NearbyDevice]:
    """Devices that fixed receivers heard in the last five minutes and that are not enrolled. Needs admin."""
    return [NearbyDevice.model_validate(nearby) for nearby in access.site.receivers.nearby(time.time())]


@router.get("/occupancy")
def get_occupancy(access: Reader, wanted: Filter) -> Occupancy:
    """Who is in which room. Needs read."""
    rooms = access.site.rooms if wanted.rooms is None else wanted.rooms
    by_storey = wanted.floor is not None or wanted.building is not None  # then only occupied rooms are listed
    found = Occupancy(rooms={} if by_storey else {room: [] for room in rooms}, elsewhere=[], away=[])
    for device in _visible(access, wanted):
        if device.status in ("away", "waiting"):
            found.away.append(device.name)
        elif device.fix and device.fix.room:
            found.rooms.setdefault(device.fix.room, []).append(device.name)
        else:
            found.elsewhere.append(device.name)
    return found


@router.get("/history")
def get_history(access: Reader, extent: Within) -> list[Stay]:
    """The stays that overlap the period, by device and then by time. Needs read."""
    return stays(access, extent, MAX_ROWS)


@router.get("/replay", response_model=list[PastFix])
def get_replay(access: Reader, period: Asked, limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = 10_000) -> Response:
    """The first `limit` fixes of the period, oldest first, as far as raw scans are kept. Needs read."""
    history = History(access.site.store)
    pages = history.fixes(history.scan_ids(period.device, period.start, period.end, limit))
    return json_list([PastFix.model_validate(past) for past in page] for page in pages)


@router.post("/learning")
async def start_learning(access: Teacher, body: NewLearning) -> Learning:
    """Label the device's incoming scans until there are enough. Its state shows the progress. Needs learn."""
    device = access.device("learn", body.device)
    await to_metres(access, [body])
    if not body.label:
        raise RoomprintError("Learning needs a room, or both x and y.")
    return await control.start_learning(
        access.hub, access.site, device, body.label, body.scans, body.seconds, version=body.version
    )


@router.post("/learning/resume")
async def resume_learning(access: Teacher, device: Name) -> Learning:
    """Go on with a lesson that paused after a gap in its scans, or at scans from elsewhere. Needs learn."""
    return await control.resume_learning(access.hub, access.site, access.device("learn", device))


@router.delete("/learning", status_code=204)
async def stop_learning(access: Teacher, device: Name) -> None:
    """Stop labelling. What was learned stays. Needs learn."""
    await control.stop_learning(access.hub, access.site, access.device("learn", device))


def stays(access: Access, extent: Extent, limit: int) -> list[Stay]:
    period, among = extent.period, set(extent.devices) if extent.scope.group else None
    found = History(access.site.store).stays(period.device, period.start, period.end, limit, among, extent.rooms)
    now = time.time()
    for stay in found:  # an outage is stored once it has ended
        device = access.site.devices.get(stay.device)
        if stay.end is None and device and device.unobserved_since is not None:
            stay.unobserved.append((device.unobserved_since, now))
    return found
