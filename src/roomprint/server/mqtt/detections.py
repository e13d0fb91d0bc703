"""Motion sensors over MQTT: `PREFIX/SITE/detections` takes what `POST detections` does."""

import asyncio

from pydantic import TypeAdapter, ValidationError

from roomprint.core.errors import RoomprintError
from roomprint.server.live.hub import Hub, LiveSite
from roomprint.server.live.sensing import DetectionBatch, NewDetections, as_batch, sense
from roomprint.server.mqtt.connection import Connection
from roomprint.server.sinks.base import MqttSink
from roomprint.server.sources.base import Message
from roomprint.store.values import explain

SOURCE = "detections"
MOST_WAITING = 1000  # messages

_BODY: TypeAdapter[NewDetections] = TypeAdapter(NewDetections)


class DetectionTopics(MqttSink):
    def __init__(self, hub: Hub, broker: Connection) -> None:
        super().__init__(hub, broker)
        self._waiting: asyncio.Queue[tuple[LiveSite, DetectionBatch]] = asyncio.Queue(MOST_WAITING)

    @property
    def topics(self) -> tuple[str, ...]:
        return (f"{self.broker.address.prefix}/+/detections",)

    def on_message(self, message: Message) -> None:
        site = self.sites.get(message.topic.split("/")[-2])
        if site is None or message.retained or not message.payload:
            return
        try:
            self._waiting.put_nowait((site, as_batch(_BODY.validate_json(message.payload))))
        except ValidationError as error:
            site.receivers.count_unreadable(SOURCE, explain(error.errors()))
        except asyncio.QueueFull:
            site.receivers.count_unreadable(SOURCE, "They come faster than they can be stored.")

    async def run(self) -> None:
        while True:
            site, batch = await self._waiting.get()
            try:
                await sense(self.hub, site, batch)
            except RoomprintError as error:
                site.receivers.count_unreadable(SOURCE, getattr(error, "public", str(error)))
