"""The live stream. However fast devices scan, a client gets each one's latest state a few times a second."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence

from roomprint.server.api import sse
from roomprint.server.api.base import Reader, keyed_router
from roomprint.server.api.schemas.devices import DeviceState, Update
from roomprint.server.http.web import Access
from roomprint.server.live.news import Changed, Erased, Moved, News

TICK_SECONDS = 0.25

router = keyed_router("devices")


@router.get("/stream", response_class=sse.EventStream, responses={200: {"model": Update}})
async def stream(access: Reader) -> sse.EventStream:
    """Server-sent events, each an `Update`, at least every five seconds. Needs read."""
    return sse.EventStream(access, _updates(access), heartbeat=lambda: _update(access))


async def _updates(access: Access) -> AsyncGenerator[bytes]:
    touched = set(access.site.devices)
    site_changed = False

    def note(news: News) -> None:
        nonlocal site_changed
        match news:
            case Changed():
                site_changed = True
            case Moved():
                touched.add(news.device.name)
            case Erased():
                touched.add(news.device)

    with access.hub.subscribers.subscribed(note, access.site.name):
        while True:
            names = sorted(filter(access.covers, touched))
            update = _update(access, names, site_changed) if names or site_changed else b""
            touched.clear()
            site_changed = False
            yield update
            await asyncio.sleep(TICK_SECONDS)


def _update(access: Access, names: Sequence[str] = (), site_changed: bool = False) -> bytes:
    devices = access.site.devices
    update = Update(
        now=time.time(),
        devices=[DeviceState.model_validate(devices[name]) for name in names if name in devices],
        erased=[name for name in names if name not in devices],
        site_changed=site_changed,
    )
    return sse.message(update)
