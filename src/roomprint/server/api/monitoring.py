"""For load balancers and Prometheus."""

import asyncio
import time
from collections import Counter
from typing import get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from roomprint.server.api.base import Problem, keyed_router
from roomprint.server.http.gate import Refused
from roomprint.server.http.web import hub_of, reach
from roomprint.server.live.metrics import Metrics
from roomprint.server.live.site import LiveSite
from roomprint.server.sinks.webhooks import waiting
from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.tracks.devices import DeviceStatus

router = keyed_router("server", "")
public = APIRouter(tags=["server"])


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> PlainTextResponse:
    """Prometheus metrics of the key's site, or of all sites for the owner. Needs read."""
    hub = hub_of(request)
    key = request.scope["key"]
    sites = await reach(hub, key)
    if not key.allows("read"):
        raise Refused(403, "This needs a key with the read right, for all devices.")
    for site in sites.values():
        _observe(hub.metrics, site)
        await asyncio.to_thread(_observe_webhooks, hub.metrics, site)
    disk = hub.store.disk()
    hub.metrics.disk.set(disk[0] if disk else float("nan"))
    hub.metrics.leading.set(hub.leading)
    return PlainTextResponse(hub.metrics.render(sites))


@public.get(
    "/v1/health", operation_id="get_health", responses={503: {"model": Problem}}, openapi_extra={"security": []}
)
async def get_health(request: Request) -> Response:
    """For load balancers: 200 while the server can store scans and pass them on. No key."""
    if trouble := hub_of(request).trouble:
        return JSONResponse({"detail": trouble}, 503)
    return JSONResponse({"status": "ok"})


def _observe(metrics: Metrics, site: LiveSite) -> None:
    devices = Counter(device.status for device in site.devices.values())
    for status in get_args(DeviceStatus):
        metrics.devices.labels(site.name, status).set(devices[status])
    metrics.unobserved.labels(site.name).set(sum(d.unobserved_since is not None for d in site.devices.values()))
    now = time.time()
    silent = sum(site.listening.is_silent(receiver, now) for receiver in site.receivers.known.values())
    metrics.receivers.labels(site.name, "silent").set(silent)
    metrics.receivers.labels(site.name, "listening").set(len(site.receivers.known) - silent)
    metrics.stale.labels(site.name).set(site.status.stale)


def _observe_webhooks(metrics: Metrics, site: LiveSite) -> None:
    hooks = Webhooks(site.store).all()
    statuses = Counter("paused" if hook.paused else "failing" if hook.failure else "ok" for hook in hooks)
    for status in ("ok", "failing", "paused"):
        metrics.webhooks.labels(site.name, status).set(statuses[status])
    metrics.waiting.labels(site.name).set(sum(waiting(site.store, hook) for hook in hooks if not hook.paused))
