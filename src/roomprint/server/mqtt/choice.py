"""Which broker the server uses: the one in its options, else the one set on the page, else one that it is offered."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from roomprint.server.live.hub import Hub, cancel
from roomprint.server.mqtt.address import Address
from roomprint.server.mqtt.bridge import Bridge
from roomprint.server.mqtt.connection import Connection
from roomprint.server.sinks.base import MqttSink
from roomprint.store import Unavailable
from roomprint.store.engine.facts import Facts

POLL_SECONDS = 1.0  # another process may have set it

Origin = Literal["options", "page", "supervisor"]


class BrokerChoice:
    def __init__(self, hub: Hub, fixed: Address | None, sinks: Sequence[type[MqttSink]], site: str | None) -> None:
        self._hub, self._facts, self._sinks, self._site = hub, Facts(hub.database), sinks, site
        self.fixed = fixed
        self.offered: Address | None = None  # by Home Assistant's Supervisor
        self.connection: Connection | None = None  # in the process that leads
        if fixed:
            Connection(fixed)  # so that a bad certificate stops the start

    def current(self) -> tuple[Address, Origin] | tuple[None, None]:
        if self.fixed:
            return self.fixed, "options"
        if url := self._facts.get("broker"):
            return Address.parse(url), "page"
        return (self.offered, "supervisor") if self.offered else (None, None)

    def choose(self, address: Address | None) -> None:
        if address:
            Connection(address)
        self._facts.set("broker", address.url(with_password=True) if address else None)
        self._hub.database.scrub()  # of the old password

    async def run(self, _: Hub) -> None:
        """Keep a bridge to whichever broker is current, until cancelled."""
        while True:
            if address := await self._address():
                await self._bridge(address)
            else:
                await asyncio.sleep(POLL_SECONDS)

    async def _bridge(self, address: Address) -> None:
        self.connection = Connection(address)
        bridge = Bridge(self._hub, self.connection, self._sinks, self._site)
        running = asyncio.create_task(bridge.run())
        try:
            while (wanted := await self._address(address)) == address:
                if (await asyncio.wait([running], timeout=POLL_SECONDS))[0]:
                    return running.result()
            if not (wanted and wanted.shares_topics(address)):
                bridge.leave()
        finally:
            self.connection = None
            await cancel(running)

    async def _address(self, meanwhile: Address | None = None) -> Address | None:
        try:
            return (await asyncio.to_thread(self.current))[0]
        except Unavailable:
            return meanwhile
