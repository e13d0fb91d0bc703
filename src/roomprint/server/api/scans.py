"""Scans in, and past scans out."""

import asyncio
from typing import Annotated

from fastapi import Body, Query, Request

from roomprint.server.api.base import Admin, BusyRoute, SiteName, keyed_router
from roomprint.server.api.earth import to_metres
from roomprint.server.api.schemas.base import FixState
from roomprint.server.api.schemas.scans import NewScans, PastScan, Submitted
from roomprint.server.http.auditing import auditor_of
from roomprint.server.http.web import Access, enter, hub_of
from roomprint.server.live.hub import LiveSite
from roomprint.server.live.intake import Receipt
from roomprint.store import Record
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.history import History
from roomprint.store.values import Name

router = keyed_router("scans")


async def submit_scans(request: Request, site: SiteName, body: Annotated[NewScans, Body()]) -> Submitted:
    """Store and locate one scan, or a list. All are on disk when the reply comes, or none is. Needs scan."""
    access = await enter(hub_of(request), request.scope["key"], site)
    access.require_any("scan")
    scans = body if isinstance(body, list) else [body]
    await to_metres(access, scans)
    records = [scan.record() for scan in scans]
    for record in records:
        record.device = access.device("learn" if record.label else "scan", record.device)
    receipts = await access.hub.submit(access.site, records)
    await auditor_of(request).taught(request, records)
    stored = sum(receipt.new for receipt in receipts)
    sent = sum(len(scan.wifi) + len(scan.bluetooth) for scan in scans)
    return Submitted(
        stored=stored,
        repeated=len(receipts) - stored,
        learned=sum(bool(record.label) and receipt.learned for record, receipt in zip(records, receipts, strict=True)),
        dropped_readings=sent - sum(len(heard) for record in records for heard in record.readings.values()),
        fixes=[FixState.of(receipt.fix) for receipt in receipts] if access.key.has("read") else None,
        advice=_advice(access, records, receipts),
    )


router.add_api_route("/scans", submit_scans, methods=["POST"], route_class_override=BusyRoute)


@router.get("/scans")
async def recent_scans(
    access: Admin, device: Name | None = None, limit: Annotated[int, Query(ge=1, le=200)] = 20
) -> list[PastScan]:
    """The latest raw scans with their readings, newest first. Needs admin."""
    site = access.site.store
    devices = sorted(await asyncio.to_thread(Devices(site).all), key=lambda known: known.time or 0, reverse=True)
    names = [access.device("admin", device)] if device else [known.name for known in devices[:limit]]
    return [
        PastScan.model_validate(row) for row in (await asyncio.to_thread(History(site).recent, names, limit))[:limit]
    ]


def _advice(access: Access, records: list[Record], receipts: list[Receipt]) -> str | None:
    if (model := access.site.model) is None:
        return unlearned(access.site)
    if access.key.has("read") and not any(r.learned or (r.fix and r.fix.known) for r in receipts):
        heard = {emitter for record in records for emitter in record.scan}
        if heard and heard.isdisjoint(model.emitters):
            return f"The model knows none of these emitters, such as {min(heard)}. Check the site, and the ids."
    return None


def unlearned(site: LiveSite) -> str:
    if site.trouble or site.status.failure:
        return "There is no model, since the fit failed. The model's status says why."
    if site.status.stale:
        return "Nothing is learned yet. The first model is being fitted, so try again in a moment."
    return "Nothing is learned yet. Send scans labelled with their room, using a learn key, or teach on the web page."
