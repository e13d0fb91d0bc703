"""Devices, persons and rooms as home automation shows them."""

import asyncio
import time
from collections.abc import AsyncGenerator

from pydantic import Field

from roomprint.server.api.base import SiteReader, keyed_router
from roomprint.server.api.schemas.base import Reply
from roomprint.server.api.sse import EventStream, message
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
    return Watch(access.site).take(refresh=True)[0]


@router.get("/presence/stream", response_class=EventStream, responses={200: {"model": PresenceUpdate}})
async def stream_presence(access: SiteReader) -> EventStream:
    """The same as server-sent events, each a `PresenceUpdate`, at least every five seconds. Needs read."""
    return EventStream(access, _updates(access), heartbeat=lambda: message(PresenceUpdate(subjects=[], gone=[])))


async def _updates(access: Access) -> AsyncGenerator[bytes]:
    watch = Watch(access.site)
    refresh_at = 0.0
    with access.hub.subscribers.subscribed(watch.note, access.site.name):
        while True:
            refresh = time.monotonic() >= refresh_at
            if refresh:
                refresh_at = time.monotonic() + occupancy.REFRESH_SECONDS
            changed, gone = watch.take(refresh)
            update = PresenceUpdate(subjects=changed, gone=[subject.key for subject in gone])
            yield message(update) if changed or gone else b""
            await asyncio.sleep(TICK_SECONDS)
