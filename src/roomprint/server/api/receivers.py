"""Readings from any fixed receiver, in roomprint's own format."""

import time

from roomprint.core.readings import is_reading
from roomprint.server.api.base import SiteReader, SiteSender, keyed_router
from roomprint.server.api.schemas.receivers import NewReadings, ReceiverListing, Taken
from roomprint.server.http.gate import Refused
from roomprint.server.sources.espresense import public_id

MAX_BATCH = 20_000

router = keyed_router("receivers")


@router.post("/readings")
async def submit_readings(access: SiteSender, body: NewReadings) -> Taken:
    """Take what receivers heard just now. Only enrolled devices are stored. Needs scan, for all devices.

    Send each receiver at least twice a minute, also when it hears nothing.
    """
    if any(report.area for report in body.receivers):
        access.require("learn")
    levels = [level for report in body.receivers for level in report.readings.values()]
    if len(levels) > MAX_BATCH:
        raise Refused(413, f"A batch holds at most {MAX_BATCH:,} readings. Send several.")
    receivers, names = access.site.receivers, {device: public_id(name) for device, name in body.names.items()}
    for report in body.receivers:
        receivers.describe(report.id, "readings", report.name, report.area)
        if report.online:
            receivers.beat(report.id)
        else:
            receivers.set_online(report.id, False)
        for device, level in report.readings.items():
            receivers.hear(report.id, public_id(device), level, report.kind, names.get(device))
    for id in body.removed:
        receivers.forget(id)
    possible = sum(map(is_reading, levels))
    return Taken(readings=possible, dropped_readings=len(levels) - possible)


@router.get("/receivers")
async def list_receivers(access: SiteReader) -> list[ReceiverListing]:
    """The fixed receivers that have reported since the server started. Needs read."""
    settings, now = access.site.status.settings, time.time()
    return [
        ReceiverListing(
            name=name, title=r.title, area=r.area, source=r.source, seen=r.seen, silent=r.silent(settings, now)
        )
        for name, r in sorted(access.site.receivers.known.items())
    ]
