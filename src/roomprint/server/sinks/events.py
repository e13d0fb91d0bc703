"""Events over MQTT, on `PREFIX/SITE/events`."""

import asyncio
import time
from contextlib import aclosing
from functools import partial

from roomprint.server.live.alerts.following import AT_ONCE, follow
from roomprint.server.live.hub import LiveSite, cancel, every
from roomprint.server.sinks.base import MqttSink
from roomprint.server.sinks.posting import message
from roomprint.store.alerts.events import EventLog, Selection

LOOK_BACK_SECONDS = 5.0


class EventTopics(MqttSink):
    """While the broker is away or behind, events wait in the log."""

    async def run(self) -> None:
        relays: dict[LiveSite, asyncio.Task[None]] = {}
        cursors: dict[LiveSite, int] = {}

        async def review() -> None:
            await cancel(*(relays.pop(site) for site in relays.keys() - set(self.sites.values())))
            for site in set(self.sites.values()) - relays.keys():
                cursors[site] = await asyncio.to_thread(_just_before_now, site)
                relays[site] = asyncio.create_task(every(0.5, partial(self._relay, site, cursors)))

        try:
            await every(0.2, review)
        finally:
            await cancel(*relays.values())

    async def _relay(self, site: LiveSite, cursors: dict[LiveSite, int]) -> None:
        topic = f"{self.broker.address.prefix}/{site.name}/events"
        async with aclosing(follow(self.hub, site, Selection(), cursors[site])) as pages:
            async for page in pages:
                for event in page.events:
                    if not self.broker.publish(topic, message(site.name, event).decode(), qos=1):
                        return  # and read them again in a moment
                    cursors[site] = event.id


def _just_before_now(site: LiveSite) -> int:
    """A cursor. Scans are taken a moment before the relay starts, and their events must not be missed."""
    latest, since = EventLog(site.store).read(Selection(), None, AT_ONCE), time.time() - LOOK_BACK_SECONDS
    return next((event.id - 1 for event in latest.events if event.time >= since), latest.cursor)
