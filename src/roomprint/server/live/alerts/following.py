"""Following the log of events as it grows, from any process."""

import asyncio
import time
from collections.abc import AsyncGenerator

from roomprint.server.live.hub import Hub, LiveSite
from roomprint.store.alerts.events import EventLog, Page, Selection

AT_ONCE = 500  # events
TICK_SECONDS = 0.2
IDLE_SECONDS = 2.0


async def follow(hub: Hub, site: LiveSite, selection: Selection, after: int) -> AsyncGenerator[Page]:
    """The events after a cursor, for ever. An empty page comes at least every few seconds."""
    log, stirred = EventLog(site.store), asyncio.Event()
    with hub.subscribers.subscribed(lambda _: stirred.set(), site.name):
        while True:
            stirred.clear()
            page = await asyncio.to_thread(log.read, selection, after, AT_ONCE)
            yield page
            after, began = page.cursor, time.monotonic()
            while len(page.events) < AT_ONCE:
                await asyncio.sleep(TICK_SECONDS)
                if stirred.is_set() or time.monotonic() - began > IDLE_SECONDS:
                    break
