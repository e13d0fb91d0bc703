"""The geolocate API of Google and Ichnaea. It stores nothing."""

import asyncio
import math
from collections.abc import Iterable

import shapely
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, ValidationError

from roomprint.core.errors import RoomprintError
from roomprint.core.fix import Fix
from roomprint.core.layout import Layout
from roomprint.core.names import identity
from roomprint.core.readings import valid_readings
from roomprint.server.http.gate import Refused
from roomprint.server.http.web import admit, enter, failure, hub_of, read_body
from roomprint.server.live.hub import LiveSite
from roomprint.store.values import MAX_READINGS, Text, explain

MAX_BODY = 1_000_000
FEWEST_NETWORKS = 2  # so that knowing one address does not tell where it is
RADIUS_95 = math.sqrt(math.log(0.05) / math.log(0.1))  # over the 90% radius, for errors that are Rayleigh distributed

_REASONS = {
    401: (400, "usageLimits", "keyInvalid"),
    403: (400, "usageLimits", "keyInvalid"),
    404: (404, "geolocation", "notFound"),
    429: (403, "usageLimits", "userRateLimitExceeded"),
    503: (503, "global", "serviceUnavailable"),
}

router = APIRouter(include_in_schema=False)


class _Network(BaseModel):
    macAddress: Text = ""
    signalStrength: float | None = None
    ssid: str | None = None


class _Query(BaseModel):
    wifiAccessPoints: list[_Network] | None = Field(None, max_length=MAX_READINGS)
    bluetoothBeacons: list[_Network] | None = Field(None, max_length=MAX_READINGS)


@router.post("/v1/geolocate")
@router.post("/geolocation/v1/geolocate")
async def geolocate(request: Request) -> Response:
    try:
        access = await enter(hub_of(request), await admit(request, request.query_params.get("key", "")))
        access.require_any("read")
        try:
            query = _Query.model_validate_json(await read_body(request, MAX_BODY) or b"{}")
        except ValidationError as error:
            raise RoomprintError(explain(error.errors())) from error
        networks = [*(query.wifiAccessPoints or ()), *(query.bluetoothBeacons or ())]
        return JSONResponse(await asyncio.to_thread(_locate, access.site, networks))
    except RoomprintError as error:
        status, message, _ = failure(error, 400)
        code, domain, reason = _REASONS.get(status, (400, "global", "parseError"))
        errors = [{"domain": domain, "reason": reason, "message": message}]
        return JSONResponse({"error": {"code": code, "message": message, "errors": errors}}, code)


def _locate(site: LiveSite, networks: Iterable[_Network]) -> dict[str, object]:
    model, layout = site.model, site.store.layout()
    if model is None or layout.anchor is None:
        raise Refused(404, "The site needs a survey, and an anchor on the earth.")
    scan = valid_readings({n.macAddress: n.signalStrength for n in networks if not (n.ssid or "").endswith("_nomap")})
    if len(set(map(identity, scan)).intersection(map(identity, model.emitters))) < FEWEST_NETWORKS:
        raise Refused(404, f"Fewer than {FEWEST_NETWORKS} of these networks are the site's.")
    x, y, accuracy = _position(site.locate(scan) or Fix(False), layout)
    latitude, longitude = (round(float(angle), 8) for angle in layout.anchor.degrees(x, y))
    return {"location": {"lat": latitude, "lng": longitude}, "accuracy": round(max(accuracy, 1.0), 1)}


def _position(fix: Fix, layout: Layout) -> tuple[float, float, float]:
    """The fix's point and its 95% radius. If it is only a room, the smallest circle around that room."""
    if fix.x is not None and fix.y is not None and fix.radius is not None:
        return fix.x, fix.y, RADIUS_95 * fix.radius
    corners = [point for outline in layout.outlines if outline.room == fix.room for point in outline.points]
    if not corners:
        raise Refused(404, "The room has no outline." if fix.known else "This looks like no surveyed place.")
    room = shapely.MultiPoint(corners)
    middle = shapely.minimum_bounding_circle(room).centroid
    return middle.x, middle.y, float(shapely.minimum_bounding_radius(room))
