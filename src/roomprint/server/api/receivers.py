"""Readings from any fixed receiver, in roomprint's own format."""

import asyncio
import time

from roomprint.core.names import emitter_id
from roomprint.core.readings import is_reading
from roomprint.server.api.base import Admin, SiteReader, SiteSender, keyed_router
from roomprint.server.api.schemas.receivers import NewReadings, ReceiverListing, Taken
from roomprint.server.http.gate import Refused
from roomprint.server.sources.espresense import public_id
from roomprint.store import Missing
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.values import Name

MAX_BATCH = 20_000

router = keyed_router("receivers")


@router.post("/readings")
async def submit_readings(access: SiteSender, body: NewReadings) -> Taken:
    """Take what receivers heard just now. Only enrolled devices are stored. Needs scan, for all devices.

    Send each receiver at least twice a minute, also when it hears nothing.
    """
    if any(report.area for report in body.receivers):
        access.require("learn")
    access.hub.require_storage()
    levels = [level for report in body.receivers for level in report.readings.values()]
    if len(levels) > MAX_BATCH:
        raise Refused(413, f"A batch holds at most {MAX_BATCH:,} readings. Send several.")
    receivers, names = access.site.receivers, {device: public_id(name) for device, name in body.names.items()}
    for report in body.receivers:
        receivers.describe(report.id, "readings", report.name, report.area)
        if report.online:
            receivers.report(report.id, report.kind, {})
        else:
            receivers.set_online(report.id, False)
        for device, level in report.readings.items():
            receivers.hear(report.id, public_id(device), level, report.kind, names.get(device))
    for device, volts in body.volts.items():
        receivers.measure(public_id(device), volts)
    for id in body.removed:
        receivers.forget(id)
    possible = sum(map(is_reading, levels))
    return Taken(readings=possible, dropped_readings=len(levels) - possible)


@router.get("/receivers")
async def list_receivers(access: SiteReader) -> list[ReceiverListing]:
    """The fixed receivers that have ever reported. Needs read."""
    site = access.site
    titles = await asyncio.to_thread(Emitters(site.store).titles)
    now = time.time()
    return [
        ReceiverListing(
            name=name,
            title=titles.get(name, r.title),
            area=r.area,
            source=r.source,
            seen=r.seen,
            silent=site.listening.is_silent(r, now),
        )
        for name, r in sorted(site.receivers.known.items())
    ]


@router.delete("/receiver", status_code=204)
async def forget_receiver(access: Admin, name: Name) -> None:
    """Forget one that has been taken away, so that its silence is no news. Needs admin."""
    if emitter_id(name) not in access.site.receivers.known:
        raise Missing(f"There is no receiver {name!r}. `GET receivers` lists them.")
    access.site.receivers.forget(name)
