"""Motion and presence sensors, and what they report."""

import time
from typing import Annotated, Literal

from fastapi import Body
from pydantic import Field

from roomprint.core.names import identity
from roomprint.server.api.base import SiteReader, SiteSender, keyed_router
from roomprint.server.api.schemas.base import Reply
from roomprint.server.live.sensing import NewDetections, as_batch, places_sensors, sense

router = keyed_router("sensors")


class StoredDetections(Reply):
    stored: int = Field(description="How many were changes of state")


class SensorListing(Reply):
    id: str
    title: str | None
    room: str | None = Field(description="Without one, it is not used")
    state: Literal["on", "off"] | None
    seen: float | None = Field(description="When it last reported, since the server started")


@router.post("/detections")
async def submit_detections(access: SiteSender, body: Annotated[NewDetections, Body()]) -> StoredDetections:
    """Take the states of motion sensors. They are on disk when the reply comes. Needs scan, for all devices."""
    batch = as_batch(body)
    if places_sensors(batch):
        access.require("learn")
    return StoredDetections(stored=await sense(access.hub, access.site, batch))


@router.get("/sensors")
def list_sensors(access: SiteReader) -> list[SensorListing]:
    """Those of the layout, and those that have reported since the server started. Needs read."""
    placed = {identity(sensor.id): sensor for sensor in access.site.store.layout().sensors}
    known = {identity(id): state for id, state in access.site.sensors.known.items()}
    available = set(map(identity, access.site.sensors.available(time.time())))
    return [
        SensorListing(
            id=placed[key].id if key in placed else known[key].id,
            title=known[key].title if key in known else None,
            room=placed[key].room if key in placed else None,
            state=("on" if known[key].on else "off") if key in available and key in known else None,
            seen=known[key].seen if key in known else None,
        )
        for key in sorted({*placed, *known})
    ]
