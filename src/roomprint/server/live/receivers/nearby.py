"""Devices that receivers hear and that are not enrolled. They are only listed, from memory, and never stored."""

import heapq
from collections.abc import Callable
from typing import NamedTuple

from roomprint.server.live.news import Reading
from roomprint.server.live.receivers.tags import FRESH_SECONDS

NEARBY_SECONDS = 300.0
MAX_NEARBY = 1000


class Nearby(NamedTuple):
    device: str
    name: str | None  # that it advertises
    receiver: str  # the one that hears it best
    rssi: float
    seen: float


class Strangers:
    def __init__(self, enrolled: Callable[[str], object]) -> None:
        self._enrolled = enrolled
        self._best: dict[str, Nearby] = {}

    def hear(self, reading: Reading, now: float) -> None:
        best = self._best.get(reading.device)
        if not best or best.receiver == reading.receiver or reading.rssi > best.rssi or now - best.seen > FRESH_SECONDS:
            self._best[reading.device] = Nearby(reading.device, reading.name, reading.receiver, reading.rssi, now)

    def loudest(self, now: float) -> list[Nearby]:
        recent = (near for near in self._best.values() if now - near.seen < NEARBY_SECONDS)
        still_strange = (near for near in recent if not self._enrolled(near.device))
        return heapq.nlargest(MAX_NEARBY, still_strange, key=lambda near: near.rssi)

    def trim(self, now: float) -> None:
        if len(self._best) > 2 * MAX_NEARBY:
            self._best = {near.device: near for near in self.loudest(now)}

    def shift(self, seconds: float) -> None:
        """Follow a step of the server's clock."""
        self._best = {name: near._replace(seen=near.seen + seconds) for name, near in self._best.items()}
