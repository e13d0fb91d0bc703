"""Sends the server what each scanner hears of the enrolled devices, and how the scanners are."""

import asyncio
from collections import defaultdict
from functools import partial
from typing import Any

from homeassistant.components import bluetooth
from homeassistant.core import CALLBACK_TYPE, HomeAssistant

from .areas import room_of
from .client import Failure
from .site import Site
from .tags import nearby, phones, tags

SEND_SECONDS = 1.0
SURVEY_ROUNDS = 10  # between looks at the devices that are not enrolled

type Levels = defaultdict[str, list[int]]  # by scanner


class Forwarder:
    def __init__(self, hass: HomeAssistant, site: Site) -> None:
        self._hass = hass
        self._site = site
        self._heard: defaultdict[str, Levels] = defaultdict(partial(defaultdict, list))  # by tag, since the last batch
        self._followed: dict[tuple[str, str], CALLBACK_TYPE] = {}  # by address and tag: how to stop
        self._looked_at: set[str] = set()  # addresses
        self._reported: set[str] = set()  # the scanners of the last batch that arrived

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
                await asyncio.sleep(SEND_SECONDS)
        finally:
            for stop in self._followed.values():
                stop()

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
            note = partial(_note, self._heard[tag])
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
        batch = {"receivers": reports, "names": names, "removed": list(self._reported - scanners.keys())}
        try:
            await self._site.client.ask("POST", "readings", batch)
        except Failure as error:
            self._site.complain(error)
        else:
            self._reported = set(scanners)


def _note(levels: Levels, info: bluetooth.BluetoothServiceInfoBleak) -> None:
    if -127 < (rssi := info.rssi) < 0:  # anything else means "not measured"
        levels[info.source].append(rssi)
