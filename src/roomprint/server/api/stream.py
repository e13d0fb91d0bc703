"""The live stream. However fast devices scan, a client gets each one's latest state a few times a second."""

import asyncio
import time
from collections.abc import AsyncIterator

from fastapi.responses import StreamingResponse

from roomprint.server.api.base import Reader, keyed_router
from roomprint.server.api.schemas.devices import DeviceState, Update
from roomprint.server.http.web import Access
from roomprint.server.live.events import Changed, Erased, Event, Moved

TICK_SECONDS = 0.25
HEARTBEAT_SECONDS = 5.0

router = keyed_router("devices")


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/stream", response_class=EventStream, responses={200: {"model": Update}})
async def stream(access: Reader) -> EventStream:
    """Server-sent events, each an `Update`, at least every five seconds. Needs read."""
    return EventStream(_updates(access), headers={"X-Accel-Buffering": "no"})


async def _updates(access: Access) -> AsyncIterator[bytes]:
    hub, key, site = access.hub, access.key, access.site
    touched, site_changed, sent = set(site.devices), False, -HEARTBEAT_SECONDS

    def note(event: Event) -> None:
        nonlocal site_changed
        site_changed |= isinstance(event, Changed)
        if isinstance(event, Moved | Erased):
            touched.add(event.device.name if isinstance(event, Moved) else event.device)

    with hub.events.subscribed(note, site.name):
        while hub.gate.honours(key) and site.store.id in hub.by_id and not hub.closing:
            names = sorted(filter(access.covers, touched))
            touched.clear()
            if names or site_changed or time.monotonic() - sent >= HEARTBEAT_SECONDS:
                update = Update(
                    now=time.time(),
                    devices=[DeviceState.model_validate(site.devices[name]) for name in names if name in site.devices],
                    erased=[name for name in names if name not in site.devices],
                    site_changed=site_changed,
                )
                site_changed, sent = False, time.monotonic()
                yield f"data: {update.model_dump_json()}\n\n".encode()
            await asyncio.sleep(TICK_SECONDS)
