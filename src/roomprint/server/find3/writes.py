"""FIND3's routes that change something."""

import asyncio
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel, Field, ValidationError

from roomprint.core.errors import RoomprintError
from roomprint.core.fix import Fix
from roomprint.core.names import identity
from roomprint.core.readings import KINDS
from roomprint.formats.find import Fingerprint, fingerprint
from roomprint.server.api.edits import apply
from roomprint.server.api.scans import unlearned
from roomprint.server.find3 import wire
from roomprint.server.find3.base import Family, enter_family, find3_router, named, success
from roomprint.server.http.auditing import auditor_of
from roomprint.server.http.gate import Refused
from roomprint.server.http.web import Access, address_of, log_seldom, parse, read_body
from roomprint.server.live import control
from roomprint.server.live.enrolment import tag_name
from roomprint.server.upkeep.refitting import refit_now
from roomprint.store import Label, Missing
from roomprint.store.edits import Edits, Forget, Remove
from roomprint.store.knowledge.experience import Experiences
from roomprint.store.values import Text, explain

MAX_BODY = 1_000_000  # small, since the key is in the body and so is checked only after it is parsed
MAX_PASSIVE_READINGS = 20_000
PASSIVE_LEARNING_SECONDS = 1800.0
CALIBRATION_WAIT = 120.0

router = find3_router()


class _PassiveSettings(BaseModel):
    family: str = ""
    device: Text = ""
    location: Text = ""
    window: float = Field(0, le=3600, allow_inf_nan=False)
    minimum_passive: int = Field(0, le=1000)


@router.post("/data")
@router.post("/learn")
async def data(request: Request) -> Response:
    await _insert(request, await _fingerprint(request))
    return success("inserted data")


@router.post("/track")
async def track(request: Request) -> Response:
    _, fix = await _insert(request, (await _fingerprint(request))._replace(room=""))
    ranked = wire.guesses(fix)
    return success("inserted data", **{"location": ranked[0]["location"]} if ranked else {})


@router.post("/classify")
async def classify(request: Request) -> Response:
    access, fix = await _insert(request, await _fingerprint(request))
    if not access.key.has("read"):
        return success("inserted data; a location needs a key with the read right", analysis=None)
    if fix is None:
        return success(f"inserted data. {unlearned(access.site)}", success=False, analysis=None)
    return success("classified data", analysis=wire.analysis(fix))


@router.post("/passive")
async def passive(request: Request) -> Response:
    found = await _fingerprint(request)
    access = await enter_family(request, found.family)
    access.require_any("scan")
    if access.key.device:
        raise Refused(403, "A passive scanner reports on every device, so it needs a key that is not bound to one.")
    if not found.device:
        raise wire.Invalid("device cannot be empty")
    if len(found.readings) > MAX_PASSIVE_READINGS:
        raise Refused(413, f"A report holds at most {MAX_PASSIVE_READINGS:,} readings.")
    access.hub.require_storage()
    reports = wire.by_kind(found)
    if not reports:  # it heard nobody, but is alive on the radios that it has used
        reports = {kind: {} for kind in KINDS if f"{found.device}-{kind}" in access.site.receivers.known}
    for kind, heard in (reports or {"wifi": {}}).items():
        tags = {tag_name(f"{kind}-{device}"): level for device, level in heard.items()}
        access.site.receivers.report(f"{found.device}-{kind}", kind, tags)
    return success(f"inserted {len(found.readings)} fingerprints for {access.site.name}")


@router.post("/api/v1/settings/passive")
async def passive_settings(request: Request) -> Response:
    try:
        body = parse(await read_body(request, MAX_BODY))
        given = {name: value for name, value in body.items() if value is not None} if isinstance(body, dict) else body
        asked = _PassiveSettings.model_validate(given)
    except ValidationError as error:
        raise RoomprintError(f"problem binding data: {explain(error.errors())}") from error
    access = await enter_family(request, asked.family)
    hub, site = access.hub, access.site
    device, room = tag_name(asked.device.strip().lower()), asked.location.strip().lower()
    if device:
        device = named(access, "learn", device)
    else:
        access.require("learn")
    changes: dict[str, Any] = {"window_seconds": max(asked.window, 0.1)} if asked.window > 0 else {}
    changes |= {"minimum_receivers": max(asked.minimum_passive, 1)} if asked.minimum_passive else {}
    if changes:
        access.require("admin")
        await asyncio.to_thread(site.store.configure, **changes)
        await hub.refresh()
    if device and room:
        await control.start_learning(hub, site, device, Label(room), 10_000, PASSIVE_LEARNING_SECONDS, passive=True)
        return success(f"enrolled {device}; learning {room} for {PASSIVE_LEARNING_SECONDS / 60:g} minutes at most")
    if device:
        await control.stop_learning(hub, site, device)
        await control.edit(hub, site, [device], lambda known: setattr(known, "enrolled", True))
    return success(f"enrolled {device}; tracking, not learning" if device else "settings applied")


@router.get("/api/v1/calibrate/{family}")
async def calibrate(access: Family) -> Response:
    access.require_any("learn")
    site = access.site
    await refit_now(access.hub, site, CALIBRATION_WAIT)
    if failure := site.trouble or site.status.failure:
        raise RoomprintError(failure if access.key.allows("read") else "the fit failed; the server's log says why")
    if site.model is None and not site.status.stale:
        raise RoomprintError("not enough data")
    return success("still calibrating" if site.model is None else "calibrated data")


@router.delete("/api/v1/database/{family}")
async def delete_family(access: Family) -> Response:
    """The site and its keys stay, since no request could make them again."""
    access.require("admin")
    await asyncio.to_thread(Edits(access.site.store).apply, Remove(session=None))
    await control.erase_all(access.hub, access.site)
    await asyncio.to_thread(Experiences(access.site.store).forget)
    return success(f"deleted the survey and the devices of {access.site.name}; sessions can be restored for a week")


@router.delete("/api/v1/location/{family}/{label:path}")
async def delete_label(access: Family, label: str) -> Response:
    access.require("admin")
    taught = await asyncio.to_thread(access.site.store.survey.rooms)
    rooms = [room.name for room in taught if identity(room.name) == identity(label)]
    if not rooms:
        raise Missing("no such location")
    for room in [label] if label in rooms else rooms:
        await apply(access, Forget(room=room))
    return success(f"deleted location '{label}' for {access.site.name}")


@router.post("/api/v1/gps")
async def gps() -> None:
    raise RoomprintError("roomprint does not pin rooms to GPS. Label scans with x and y, or draw a floor plan.")


async def _fingerprint(request: Request) -> Fingerprint:
    try:
        body = parse(await read_body(request, MAX_BODY))
    except Refused as error:
        raise Refused(error.status, f"problem binding data: {error}") from error
    try:
        return fingerprint(body)
    except RoomprintError as error:
        raise wire.Invalid(error) from error


async def _insert(request: Request, found: Fingerprint) -> tuple[Access, Fix | None]:
    """Store a fingerprint. The fix is None unless there is a model and the key may read."""
    access = await enter_family(request, found.family)
    device = named(access, "learn" if found.room else "scan", found.device)
    try:
        record = wire.record(found)
    except wire.Empty as error:  # the Android app and the ESP firmware show no reply
        log_seldom("FIND3 empty", f"A FIND3 client at {address_of(request)} was refused: {error}")
        raise
    record.device = device
    (receipt,) = await access.hub.submit(access.site, [record])
    await auditor_of(request).taught(request, [record])
    return access, receipt.fix if access.key.has("read") else None
