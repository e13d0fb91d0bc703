"""Sensor Logger's HTTP Push: a phone's scans, and the samples that its steps are counted from."""

import asyncio
import time
from typing import Any

import numpy as np
from fastapi import Request, Response
from pydantic import TypeAdapter, ValidationError

from roomprint.core.errors import RoomprintError
from roomprint.core.pedometer import NO_SAMPLES, Pedometer
from roomprint.core.raster import Raster
from roomprint.server.api.base import SiteName, binary, keyed_router
from roomprint.server.api.schemas.scans import MAX_BATCH
from roomprint.server.api.sources import GatewayRoute
from roomprint.server.http.web import Access, Handler, enter, hub_of, parse, read_body
from roomprint.server.live.gathering import Gatherings
from roomprint.server.sources.sensor_logger import Push
from roomprint.store import Record
from roomprint.store.records import Sampled
from roomprint.store.tracks.clock import plausible
from roomprint.store.values import Kind, Levels, Name, explain

SHOWN = 499  # the status whose text the app shows, once a recording

_NAME, _READINGS = TypeAdapter[str](Name), TypeAdapter[Any](dict[Kind, Levels])


class _PushRoute(GatewayRoute):
    """Calls its endpoint directly, since every phone posts each second."""

    def answering(self) -> Handler:
        async def answer(request: Request) -> Response:
            return await post_from_phone(request, request.path_params["site"], request.query_params.get("device"))

        return answer


router = keyed_router("scans", route=_PushRoute)


@router.post("/sources/sensorlogger", openapi_extra={"requestBody": binary("application/json")})
async def post_from_phone(
    request: Request, site: SiteName, device: str | None = None, key: str | None = None
) -> Response:
    """Take a push of the app Sensor Logger. Its samples become steps, and are not stored. Needs scan.

    Without `device`, the phone is the key's device, or else is named by the app's id for it. The key may also be the
    parameter `key`. A fault of the recording gets the status 499, and a text that the app shows.
    """
    access = await enter(hub_of(request), request.scope["key"], site)
    access.require_any("scan")
    if device:
        access.require("scan", device)
    message = parse(await read_body(request, cure="Shorten the batch period."))
    if fault := await _take(access, request.app.state.gatherings, message, device):
        request.app.state.refusals.note(fault, access.site.store.id)
        return Response(fault, SHOWN, media_type="text/plain")
    return Response(b"{}", media_type="application/json")


async def _take(access: Access, gatherings: Gatherings, message: object, named: str | None) -> str | None:
    """Store what can be used, and say what is wrong with the rest."""
    site = access.site.store.id
    try:
        push = Push.of(message)
        if (end := push.end) is None:
            return None
        device = access.device("scan", _NAME.validate_python(named or access.key.device or push.phone))
        is_new = not gatherings.is_under_way(site, device)
        scans = gatherings.of(site, device, push.recording).scans(push.heard, end)
        records = [Record(device, taken, _READINGS.validate_python(readings)) for taken, readings in scans]
    except ValidationError as error:
        return f"A name in the push, or the parameter device, cannot be used. {explain(error.errors(), 'It')}"
    except RoomprintError as error:
        return str(error)
    if len(records) > MAX_BATCH:
        return f"A push holds at most {MAX_BATCH:,} scans. Shorten the batch period."

    fault = None
    try:
        if samples := push.samples():
            _check_clock(end)
            records.append(Sampled(device, end, {}, samples=samples))
    except RoomprintError as error:
        fault = str(error)
    if is_new:
        await asyncio.to_thread(_warm_up)
    if records:
        await access.hub.submit(access.site, records)
    return fault


def _warm_up() -> None:
    """Compile the kernels that only steps need. Inside a transaction, that would hold up other devices' scans."""
    Pedometer().count(NO_SAMPLES)
    Raster(1.0, np.zeros(1, np.int64), np.zeros(2)).at(0, np.zeros(1, complex))


def _check_clock(end: float) -> None:
    if not plausible(end, now := time.time()):
        raise RoomprintError(
            f"This phone's clock is {abs(end - now):,.0f} s from the server's, so its steps cannot be used. "
            "Let both set their time automatically."
        )
