"""Devices, persons and rooms as home automation shows them."""

import asyncio
import time
from collections.abc import AsyncIterator

from pydantic import Field

from roomprint.server.api.base import SiteReader, keyed_router
from roomprint.server.api.schemas.base import Reply
from roomprint.server.api.stream import HEARTBEAT_SECONDS, EventStream
from roomprint.server.http.web import Access
from roomprint.server.live import occupancy
from roomprint.server.live.occupancy import Key, Subject, Watch

TICK_SECONDS = 0.1

router = keyed_router("devices")


class PresenceUpdate(Reply):
    """The first message has every subject; the others only what has changed."""

    subjects: list[Subject]
    gone: list[Key] = Field(description="The kind and the name of each")


@router.get("/presence")
async def get_presence(access: SiteReader) -> list[Subject]:
    """Where each device and each person is, and who is in each room. Needs read."""
    return Watch(access.site, access.hub.started).take(refresh=True)[0]


@router.get("/presence/stream", response_class=EventStream, responses={200: {"model": PresenceUpdate}})
async def stream_presence(access: SiteReader) -> EventStream:
    """The same as server-sent events, each a `PresenceUpdate`, at least every five seconds. Needs read."""
    return EventStream(_updates(access), headers={"X-Accel-Buffering": "no"})


async def _updates(access: Access) -> AsyncIterator[bytes]:
    hub, site = access.hub, access.site
    watch, refresh_at, beat_at = Watch(site, hub.started), 0.0, 0.0
    with hub.events.subscribed(watch.note, site.name):
        while hub.gate.honours(access.key) and site.store.id in hub.by_id and not hub.closing:
            if refresh := (now := time.monotonic()) >= refresh_at:
                refresh_at = now + occupancy.REFRESH_SECONDS
            subjects, gone = watch.take(refresh)
            if subjects or gone or now >= beat_at:
                beat_at = now + HEARTBEAT_SECONDS
                yield f"data: {PresenceUpdate(subjects=subjects, gone=gone).model_dump_json()}\n\n".encode()
            await asyncio.sleep(TICK_SECONDS)
