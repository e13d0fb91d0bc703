"""Sends the server what each scanner hears of the enrolled devices, and how the scanners are."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any

from homeassistant.components import bluetooth
from homeassistant.core import CALLBACK_TYPE, HomeAssistant

from .areas import room_of
from .client import Failure
from .site import Site
from .tags import nearby, phones, tags

PAUSE_SECONDS = 0.8  # after a batch; with the gathering, there is about one a second
GATHER_SECONDS = 0.15  # for all proxies to pass on one advertisement
IDLE_SECONDS = 1.0  # for which an advertisement is awaited
SURVEY_ROUNDS = 10  # between looks at the devices that are not enrolled

type Levels = defaultdict[str, list[int]]  # by scanner


class Forwarder:
    def __init__(self, hass: HomeAssistant, site: Site) -> None:
        self._hass = hass
        self._site = site
        self._heard: defaultdict[str, Levels] = defaultdict(partial(defaultdict, list))  # by tag, since the last batch
        self._followed: dict[tuple[str, str], CALLBACK_TYPE] = {}  # by address and tag: how to stop
        self._looked_at: set[str] = set()  # addresses
        self._advertised = asyncio.Event()

    async def run(self) -> None:
        """Until cancelled. Nothing is saved up while the server is away: it would be out of date."""
        rounds = 0
        enrolled = self._site.tags
        try:
            while True:
                survey = rounds % SURVEY_ROUNDS == 0 or enrolled != self._site.tags
                enrolled = self._site.tags
                self._follow(afresh=survey)
                self._site.scanners.look({address for address, _ in self._followed})
                readings = self._take_readings()
                if self._site.connected:
                    await self._send(readings, survey)
                rounds += 1
                await self._wait()
        finally:
            for stop in self._followed.values():
                stop()

    async def _wait(self) -> None:
        """Until just after an advertisement. On a fixed beat, each would wait half a beat on average."""
        await asyncio.sleep(PAUSE_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._advertised.wait(), IDLE_SECONDS)
        await asyncio.sleep(GATHER_SECONDS)
        self._advertised.clear()

    def _note(self, levels: Levels, info: bluetooth.BluetoothServiceInfoBleak) -> None:
        if -127 < info.rssi < 0:  # anything else means "not measured"
            levels[info.source].append(info.rssi)
            self._advertised.set()

    def _follow(self, afresh: bool) -> None:
        """Subscribe to each address that an enrolled device uses now. Other advertisements then cost nothing."""
        present = bluetooth.async_discovered_service_info(self._hass, connectable=False)
        unseen = list(present) if afresh else [info for info in present if info.address not in self._looked_at]
        known = phones(self._hass) if unseen else []
        wanted = {(info.address, tag) for info in unseen for tag in tags(info, known) if tag.lower() in self._site.tags}
        if afresh:
            self._looked_at.clear()
            for which in self._followed.keys() - wanted:
                self._followed.pop(which)()
        self._looked_at.update(info.address for info in unseen)
        for address, tag in wanted - self._followed.keys():
            note = partial(self._note, self._heard[tag])
            self._followed[address, tag] = bluetooth.async_register_advertisement_callback(self._hass, note, address)

    def _take_readings(self) -> defaultdict[str, dict[str, float]]:
        """The mean level of each tag since the last call, by scanner."""
        readings: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for tag, levels in self._heard.items():
            for source, some in levels.items():
                readings[source][tag] = sum(some) / len(some)
            levels.clear()
        return readings

    async def _send(self, readings: defaultdict[str, dict[str, float]], survey: bool) -> None:
        """Every scanner is in every batch, since one that listens and hears nothing is evidence too."""
        scanners = self._site.scanners.all
        names = {}
        for near in nearby(self._hass, self._site.tags) if survey else ():
            readings[near.source][near.tag] = near.rssi
            if near.title:
                names[near.tag] = near.title
        reports: list[dict[str, Any]] = [
            {
                "id": source,
                "name": scanner.name,
                "area": room_of(self._hass, self._site, scanner.area_id),
                "online": scanner.online,
                "readings": readings[source] if scanner.online else {},
            }
            for source, scanner in scanners.items()
        ]
        batch = {"receivers": reports, "names": names, "removed": list(self._site.links.scanners - scanners.keys())}
        try:
            await self._site.client.ask("POST", "readings", batch)
        except Failure as error:
            self._site.complain(error)
        else:
            self._site.links.scanners = set(scanners)
