"""FIND3's topics: locations out, and whole scans in."""

import asyncio
import json
import re
import time
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from roomprint.core.errors import RoomprintError
from roomprint.core.readings import valid_readings
from roomprint.server.find3.base import named
from roomprint.server.find3.wire import push
from roomprint.server.http.web import enter, log_seldom
from roomprint.server.live.hub import Hub, LiveSite
from roomprint.server.live.news import Moved, News
from roomprint.server.mqtt.connection import Connection
from roomprint.server.sinks.base import MqttSink
from roomprint.server.sources.base import Message
from roomprint.store import Label, Record
from roomprint.store.values import Name

MOST_POSTED = 10_000  # scans that wait to be stored

_RECORD = re.compile(rb"([0-9A-Fa-f]{12})(\d\d)")
_NAME = TypeAdapter[str](Name)


class Find3Topics(MqttSink):
    def __init__(self, hub: Hub, broker: Connection) -> None:
        super().__init__(hub, broker)
        self._posted: asyncio.Queue[tuple[str, Record]] = asyncio.Queue(MOST_POSTED)

    @property
    def topics(self) -> tuple[str, ...]:
        return "+/track/+", "+/learn/+/#"

    def on_event(self, news: News) -> None:
        if isinstance(news, Moved) and news.scan and news.device.status in ("located", "unknown"):
            payload = json.dumps(push(news.site, news.device, news.scan))
            self.broker.publish(location_topic(news.site, news.device.name), payload, qos=1)

    def on_message(self, message: Message) -> None:
        if message.retained or not (heard := valid_readings(readings(message.payload))):
            return
        family, verb, device, *room = message.topic.lower().split("/")
        try:
            label = Label(_NAME.validate_python("/".join(room)) if verb == "learn" else None)
            record = Record(_NAME.validate_python(device), time.time(), {"wifi": heard}, label)
            self._posted.put_nowait((family, record))
        except ValidationError:
            _skip("Their device or room is empty or too long.")
        except asyncio.QueueFull:
            _skip("They come faster than they can be stored.")

    async def run(self) -> None:
        while True:
            family, record = await self._posted.get()
            try:
                await self.hub.submit(await self._site_for(family, record), [record])
            except RoomprintError as error:
                _skip(str(error))

    async def _site_for(self, family: str, record: Record) -> LiveSite:
        if site := self.sites.get(family):
            return site
        key = await self.hub.gate.find(family)
        if key and key.site in self.hub.by_id and key.has("learn" if record.label else "scan"):
            access = await enter(self.hub, key)
            record.device = named(access, "scan", record.device)
            return access.site
        raise RoomprintError("A topic must begin with a site's name, or with a key that may send the scan.")


def _skip(reason: str) -> None:
    log_seldom(reason, f"Skipping scans on FIND3's topics. {reason}")


def readings(payload: bytes) -> dict[str, float]:
    """A run of records: 12 hex digits of a MAC address and 2 digits of -dBm. Empty if the payload is something else."""
    records = [_RECORD.fullmatch(payload, start, start + 14) for start in range(0, len(payload) - 13, 14)]
    heard = {bytes.fromhex(found[1].decode()).hex(":"): -float(found[2]) for found in records if found}
    return heard if all(records) else {}


def location_topic(site: str, device: str) -> str:
    """What would be a wildcard, another level or illegal in the device's name is percent-encoded."""
    level = "".join(quote(c, safe="") if c in "+#/%" or not c.isprintable() else c for c in device)
    return f"{site}/location/{level}"
