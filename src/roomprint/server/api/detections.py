"""Motion and presence sensors, and what they report."""

import time
from typing import Annotated, Literal

from fastapi import Body
from pydantic import Field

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
    rooms = {sensor.id: sensor.room for sensor in access.site.store.layout().sensors}
    known = access.site.sensors.known
    available = access.site.sensors.available(time.time())
    return [
        SensorListing(
            id=id,
            title=known[id].title if id in known else None,
            room=rooms.get(id),
            state=("on" if available[id].on else "off") if id in available else None,
            seen=known[id].seen if id in known else None,
        )
        for id in sorted({*rooms, *known})
    ]
