"""Devices, persons and rooms as retained topics, and as entities that Home Assistant discovers."""

import asyncio
import hashlib
import json
import re
import time
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

from roomprint.server.http.web import log_seldom
from roomprint.server.live import occupancy
from roomprint.server.live.hub import Hub, LiveSite
from roomprint.server.live.news import News
from roomprint.server.live.occupancy import Kind, Subject, Watch
from roomprint.server.mqtt.connection import Connection
from roomprint.server.sinks.base import MqttSink
from roomprint.server.sources.base import Message

TICK_SECONDS = 0.1
EXPIRY = 180  # seconds; a broker that crashed along with the server still says "online" when it is back
UNKNOWN = "None"  # what Home Assistant takes for its state `unknown`

_ORIGIN = {"name": "roomprint", "sw_version": version("roomprint")}
_STATE = {"value_template": "{{ value_json.state }}", "expire_after": EXPIRY}
_SENSOR = {"name": "Room", "icon": "mdi:floor-plan"} | _STATE
_TRACKER = {
    "name": None,
    "source_type": "bluetooth_le",
    "value_template": "{{ {'away': 'not_home', 'waiting': 'None'}.get(value_json.status, 'home') }}",
}
_OCCUPANCY = {"name": "Occupancy", "device_class": "occupancy", "payload_on": "on", "payload_off": "off"} | _STATE
_ENTITIES: dict[str, dict[str, dict[str, Any]]] = {  # by kind of subject, and by Home Assistant's platform
    "device": {"sensor": _SENSOR, "device_tracker": _TRACKER},
    "person": {"sensor": _SENSOR},
    "room": {"binary_sensor": _OCCUPANCY},
}


class Owner(NamedTuple):
    """Whose a topic is."""

    site: str
    kind: Kind
    id: str

    @classmethod
    def of(cls, site: str, subject: Subject) -> "Owner":
        return cls(site, subject.kind, subject.id)


@dataclass(frozen=True)
class Topics:
    prefix: str
    discovery: str
    server: str  # marks each payload, so that a server knows its own among those on the broker

    @property
    def patterns(self) -> tuple[str, ...]:
        """Match every retained topic of a subject."""
        return f"{self.discovery}/+/{self.prefix}/+/config", f"{self.prefix}/+/+/state", f"{self.prefix}/+/+/+/state"

    def retained(self, site: str, subject: Subject, discovered: bool) -> dict[str, str]:
        """What the subject's topics should hold: first its entities, if they are to be `discovered`, then its state."""
        scope = site if subject.kind == "device" else f"{site}/{subject.kind}s"
        state_topic = f"{self.prefix}/{scope}/{_slug(subject.name)}/state"
        id = _object_id(site, subject)
        unique = f"{self.prefix}-{id}"
        payloads = {}
        for platform, particulars in _ENTITIES[subject.kind].items() if discovered else ():
            payloads[f"{self.discovery}/{platform}/{self.prefix}/{id}/config"] = particulars | {
                "unique_id": unique,
                "state_topic": state_topic,
                "availability_topic": f"{self.prefix}/status",
                "device": {"identifiers": [unique], "name": subject.title, "model": f"roomprint, {site}"},
                "origin": _ORIGIN,
                **({} if platform == "device_tracker" else {"json_attributes_topic": state_topic}),
            }
        payloads[state_topic] = {"state": subject.state or UNKNOWN} | subject.attributes
        return {topic: json.dumps(payload | {"server": self.server}) for topic, payload in payloads.items()}

    def wrote(self, payload: bytes) -> bool:
        return payload.endswith(f'"server": "{self.server}"}}'.encode())


class HomeAssistant(MqttSink):
    def __init__(self, hub: Hub, broker: Connection) -> None:
        super().__init__(hub, broker)
        self._topics = Topics(broker.address.prefix, broker.address.discovery, hub.id)
        self._watches: dict[str, tuple[LiveSite, bool, Watch]] = {}  # by site, with whether it is to be discovered
        self._own: dict[Owner, list[str]] = {}  # the topics of each site's subjects
        self._wanted: dict[str, str] = {}  # by topic
        self._sent: dict[str, float] = {}  # when, of those that the broker holds as they are wanted

    @property
    def topics(self) -> tuple[str, ...]:
        return self._topics.patterns

    def on_event(self, news: News) -> None:
        if news.site in self._watches:
            self._watches[news.site][2].note(news)

    def on_message(self, message: Message) -> None:
        topic, payload, retained = message
        if topic not in self._wanted:
            if retained and self._topics.wrote(payload):  # erased while we were not connected
                self.broker.publish(topic, "", retain=True)
        elif not payload:  # as when the entity is deleted in Home Assistant
            self._send(topic)
        elif not (retained or self._topics.wrote(payload)):
            self._sent.pop(topic, None)  # restored at the next refresh, so that two servers do not race
            log_seldom(
                "prefix", "Another server writes this one's MQTT topics. Give one of them a ?prefix= of its own."
            )

    async def on_connect(self) -> None:
        self._sent.clear()
        await self._refresh()

    def on_leave(self) -> None:
        for owner in list(self._own):
            self._show(owner, {})

    async def run(self) -> None:
        refresh_at = 0.0
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if time.monotonic() < refresh_at:
                self._update(refresh=False)
            else:
                await self._refresh()
                refresh_at = time.monotonic() + occupancy.REFRESH_SECONDS

    async def _refresh(self) -> None:
        self._update(refresh=True)
        for number, topic in enumerate(list(self._wanted)):
            expiring = topic.endswith("/state") and time.monotonic() - self._sent.get(topic, 0) > EXPIRY / 3
            if topic in self._wanted and (expiring or topic not in self._sent):
                self._send(topic)
            if number % 200 == 199:
                await asyncio.sleep(0)

    def _update(self, refresh: bool) -> None:
        sites = self.sites
        for name, (site, _, watch) in list(self._watches.items()):
            if sites.get(name) is not site:
                del self._watches[name]
                for subject in watch.shown.values():
                    self._show(Owner.of(name, subject), {})
        for name, site in sites.items():
            discovered = site.status.settings.discovery
            _, before, watch = self._watches.get(name) or (site, None, Watch(site))
            self._watches[name] = site, discovered, watch
            changed, gone = watch.take(refresh or before is None)
            renamed = {Owner.of(name, subject) for subject in changed}
            for owner in {Owner.of(name, subject) for subject in gone} - renamed:
                self._show(owner, {})
            for subject in changed if discovered == before else watch.shown.values():
                self._show(Owner.of(name, subject), self._topics.retained(name, subject, discovered))

    def _show(self, owner: Owner, payloads: dict[str, str]) -> None:
        for topic in self._own.pop(owner, ()):
            if topic not in payloads:
                del self._wanted[topic]
                self._sent.pop(topic, None)
                self.broker.publish(topic, "", retain=True)
        if payloads:
            self._own[owner] = list(payloads)
        for topic, payload in payloads.items():
            if self._wanted.get(topic) != payload:
                self._wanted[topic] = payload
                self._send(topic)

    def _send(self, topic: str) -> None:
        self.broker.publish(topic, self._wanted[topic], retain=True)
        self._sent[topic] = time.monotonic()


def _slug(name: str) -> str:
    """A plain name as it is. Any other is made plain, and marked with a digest so that no two meet."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60]
    return name if plain == name else f"{plain}--{_digest(name)}"


def _object_id(site: str, subject: Subject) -> str:
    whole = f"{site}/{subject.id}" if subject.kind == "device" else f"{site}:{subject.kind}/{subject.id}"
    return f"{site}-{_slug(subject.id).partition('--')[0]}-{_digest(whole)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]
