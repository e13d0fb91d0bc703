"""FIND3's routes that only read."""

import time
from typing import Any, NamedTuple

from fastapi import Response
from fastapi.responses import PlainTextResponse

from roomprint.core.errors import RoomprintError
from roomprint.core.fix import Fix
from roomprint.server.api.scans import unlearned
from roomprint.server.find3 import wire
from roomprint.server.find3.base import Family, find3_router, named, success
from roomprint.server.http.web import Access
from roomprint.store import Missing, Record
from roomprint.store.records import to_records
from roomprint.store.tracks.devices import Device, Devices
from roomprint.store.tracks.history import History

router = find3_router()


class Latest(NamedTuple):
    device: Device
    scan: Record

    def sensors(self, access: Access) -> dict[str, Any]:
        return wire.sensors(access.site.name, self.device.name, self.device.time, self.scan.readings)


def latest(access: Access, name: str | None = None) -> list[Latest]:
    """The newest scan of the device, or of each, with the fix of the model that serves now."""
    site, model, found, devices = access.site.store, access.site.model, [], _devices(access, name)
    scans = {row.device: row.readings for row in History(site).recent([device.name for device in devices], 1)}
    for device in devices:
        scan = Record(device.name, device.time, scans.get(device.name, {}))
        if model is None:
            device.fix = None
        elif device.model != model.id and device.name in scans:
            device.fix = access.site.locate(scan.scan, device.name)
        found.append(Latest(device, scan))
    return found


@router.get("/ping")
async def ping() -> Response:
    return PlainTextResponse("pong")


@router.get("/test")
async def test() -> Response:
    return PlainTextResponse("ok")


@router.get("/now")
async def now() -> Response:
    return PlainTextResponse(str(round(time.time() * 1000)))


@router.get("/api/v1/devices/{family}")
def devices(access: Family) -> Response:
    return success("got devices", devices=[device.name for device in _devices(access)])


@router.get("/api/v1/location/{family}/{device:path}")
def location(access: Family, device: str) -> Response:
    found, fix = _located(access, device)
    return success("got location", sensors=found.sensors(access), analysis=wire.analysis(fix))


@router.get("/api/v1/location_basic/{family}/{device:path}")
def location_basic(access: Family, device: str) -> Response:
    found, fix = _located(access, device)
    best, age = wire.guesses(fix)[0], max(int(time.time() - (found.device.time or 0)), 0)
    return success("ok", data={"loc": best["location"], "gps": wire.NO_GPS, "prob": best["probability"], "seen": age})


@router.get("/api/v1/locations/{family}")
def locations(access: Family) -> Response:
    listed = [
        {
            "device": found.device.name,
            "sensors": found.sensors(access),
            "prediction": next(iter(wire.guesses(found.device.fix)), {}),
        }
        for found in latest(access)
    ]
    return success("got locations", locations=listed)


@router.get("/api/v1/by_location/{family}")
def by_location(
    access: Family,
    history: float = 120,
    randomized: str = "1",
    active_mins: float = 0,
    num_scanners: float = 0,
    probability: float = 0,
) -> Response:
    devices = [found.device for found in latest(access)]
    newest = max((device.time or 0 for device in devices), default=0)
    rooms: dict[str, list[dict[str, Any]]] = {}
    for device in devices:
        for best in wire.guesses(device.fix)[:1]:
            entry: dict[str, Any] = {
                "device": device.name,
                "timestamp": wire.rfc3339(device.time),
                "first_seen": wire.rfc3339(device.first_seen),
                "probability": best["probability"],
                "randomized": wire.randomized(device.name),
                "num_scanners": device.heard,
                "active_mins": int(device.scans * (device.interval or 30) / 60),
            }
            least = {"active_mins": active_mins, "num_scanners": num_scanners, "probability": probability}
            wanted = (device.time or 0) >= newest - 60 * history and (randomized == "1" or not entry["randomized"])
            if wanted and all(entry[name] >= bound for name, bound in least.items()):
                rooms.setdefault(best["location"], []).append(entry)
    listed = [
        {"location": room, "gps": wire.NO_GPS, "total": len(d), "devices": d} for room, d in sorted(rooms.items())
    ]
    return success("got locations", locations=listed)


@router.get("/api/v1/efficacy/{family}")
def efficacy(access: Family) -> Response:
    access.require("read")
    if (model := access.site.model) is None:
        raise RoomprintError(unlearned(access.site))
    return success("got stats", efficacy=wire.efficacy(model.health.confusion, access.site.status.fitted))


@router.get("/api/v1/data/{family}")
def labelled(access: Family) -> Response:
    access.require("admin")
    records = (record for record in to_records(access.site.store.survey.scans()) if record.label.room)
    listed = [wire.sensors(access.site.name, r.device, r.time, r.readings, r.label.room) for r in records]
    return success(f"got {len(listed)} data", data=listed)


@router.get("/api/v1/database/{_family}")
async def database() -> None:
    raise RoomprintError("roomprint has no SQL dump. Use `roomprint site export`, or GET /v1/sites/-/export.")


@router.get("/api/v1/mqtt/{_family}")
async def mqtt() -> None:
    raise RoomprintError("roomprint does not manage a broker. Give it yours with `roomprint serve --mqtt URL`.")


@router.get("/view/{_rest:path}")
async def view() -> Response:
    """The Android app links here. The address holds a key, so it goes no further."""
    return Response(status_code=303, headers={"Location": "/"})


def _devices(access: Access, name: str | None = None) -> list[Device]:
    """Those that have scanned and that the key may read."""
    access.require_any("read")
    table = Devices(access.site.store)
    if name is None:
        found = [device for device in table.all() if access.covers(device.name)]
    else:
        found = table.named(named(access, "read", name))
    return [device for device in found if device.time]


def _located(access: Access, name: str) -> tuple[Latest, Fix]:
    found = latest(access, name)
    if not found:
        raise Missing("no scans from this device yet")
    fix = found[0].device.fix
    if fix is None:
        raise RoomprintError(unlearned(access.site))
    return found[0], fix
