"""Joins the broker to the sources and sinks of the running sites."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from paho.mqtt.matcher import MQTTMatcher

from roomprint.core.errors import RoomprintError
from roomprint.server.http.web import log_seldom
from roomprint.server.live import control
from roomprint.server.live.hub import Hub, LiveSite, every
from roomprint.server.live.news import News
from roomprint.server.mqtt.connection import MOST_BYTES, Connection
from roomprint.server.sinks.base import MqttSink
from roomprint.server.sources import SOURCES, feed
from roomprint.server.sources.base import Message, Source


class Bridge:
    """`site` is the one that the sources feed. Unless it is named, that is the oldest site that uses the broker."""

    def __init__(self, hub: Hub, broker: Connection, sinks: Sequence[type[MqttSink]], site: str | None = None) -> None:
        self._hub, self._broker, self._site = hub, broker, site and site.lower()
        self._sinks = [sink(hub, self._broker) for sink in sinks]
        self._readers = MQTTMatcher()  # type: ignore[no-untyped-call]
        self._fed: LiveSite | None = None
        readers: list[Source | MqttSink] = [*SOURCES, *self._sinks]
        for reader in readers:
            for pattern in reader.topics:
                self._readers[pattern] = reader
        self._topics = [self._broker.status_topic, *(pattern for reader in readers for pattern in reader.topics)]

    async def run(self) -> None:
        """Until cancelled."""
        async with self._broker.kept(self._topics), asyncio.TaskGroup() as tasks:
            with self._hub.subscribers.subscribed(self._on_event):
                tasks.create_task(every(1.0, self._store_ties))
                tasks.create_task(every(1.0, self._notice_loss))
                for sink in self._sinks:
                    tasks.create_task(sink.run())
                async for message in self._broker.messages():
                    if message is None:
                        for sink in self._sinks:
                            await sink.on_connect()
                        self._say_online()  # last, so that no state from before a restart is shown as current
                    else:
                        self._on_message(message)

    def leave(self) -> None:
        """Take what is ours off the broker."""
        for sink in self._sinks:
            sink.on_leave()

    async def _store_ties(self) -> None:
        if (site := self._fed) and (ties := site.receivers.ties):
            site.receivers.ties = {}
            await control.edit(self._hub, site, ties, lambda d: setattr(d, "tag", ties.get(d.name)), create=False)

    async def _notice_loss(self) -> None:
        """Without the broker, nothing is known of what its receivers hear."""
        if self._fed and not self._broker.up:
            self._fed.receivers.cut_off([source.name for source in SOURCES if source.topics])

    def _say_online(self) -> None:
        self._broker.publish(self._broker.status_topic, "online", retain=True)

    def _on_event(self, news: News) -> None:
        if (site := self._hub.sites.get(news.site)) and site.status.settings.mqtt:
            for sink in self._sinks:
                sink.on_event(news)

    def _on_message(self, message: Message) -> None:
        if message.topic == self._broker.status_topic and message.payload != b"online":
            self._say_online()  # the late will of an earlier process
        for reader in self._readers.iter_match(message.topic):  # type: ignore[no-untyped-call]
            if isinstance(reader, MqttSink):
                if len(message.payload) <= MOST_BYTES:
                    reader.on_message(message)
            elif not (site := self._fed_site()):
                pass
            elif len(message.payload) > MOST_BYTES:
                site.receivers.count_unreadable(reader.name, "A message is over 1 MB. Send less at a time.")
            else:
                with suppress(RoomprintError):  # it has been counted, and there is nobody to answer
                    feed(reader, site, message)

    def _fed_site(self) -> LiveSite | None:
        sites = self._hub.sites
        using = (site for _, site in sorted(self._hub.by_id.items()) if site.status.settings.mqtt)
        site = sites.get(self._site) if self._site else next(using, None)
        if site is None:
            cure = "Check --mqtt-site" if self._site else "Switch one on with `roomprint site set NAME mqtt=true`"
            log_seldom("unfed", f"The readings on the MQTT broker belong to no site, and are not used. {cure}.")
        elif site is not self._fed:  # it has missed what the broker retains
            self._broker.subscribe([pattern for source in SOURCES for pattern in source.topics])
        self._fed = site
        return site
