"""News: what a process tells its streams, its sinks and the other processes. Unlike an event, it is not stored."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, TypeAdapter

from roomprint.store import Record
from roomprint.store.tracks.devices import Device

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Moved:
    """A device has a new state. `scan` is the scan behind it, if any, with the time that the device gave."""

    site: str
    device: Device
    scan: Record | None = None
    changed: bool = False  # its status or its room
    type: Literal["moved"] = "moved"


@dataclass(frozen=True, slots=True)
class Erased:
    site: str
    device: str
    type: Literal["erased"] = "erased"


class Reading(NamedTuple):
    receiver: str
    device: str
    rssi: float
    kind: str
    name: str | None


class Description(NamedTuple):
    title: str | None
    area: str | None
    source: str


class Unreadable(NamedTuple):
    messages: int
    problem: str  # with the last one


@dataclass(frozen=True, slots=True)
class Heard:
    """News from fixed receivers. Every process needs it, whichever one the receivers talk to."""

    site: str
    readings: list[Reading] = field(default_factory=list)
    online: dict[str, bool] = field(default_factory=dict)
    reported: list[str] = field(default_factory=list)  # receivers that sent a whole report, not single readings
    beats: list[str] = field(default_factory=list)
    described: dict[str, Description | None] = field(default_factory=dict)  # None for one that was taken away
    volts: dict[str, float] = field(default_factory=dict)  # of enrolled devices' batteries
    unreadable: dict[str, Unreadable] = field(default_factory=dict)  # by source
    type: Literal["heard"] = "heard"


@dataclass(frozen=True, slots=True)
class SensorState:
    id: str
    title: str | None
    on: bool | None  # None while it is unavailable
    since: float
    seen: float
    repeats: bool  # its source says its state again and again, so its silence means that it is unavailable


@dataclass(frozen=True, slots=True)
class Sensed:
    """Motion sensors have reported."""

    site: str
    sensors: list[SensorState]  # oldest first
    removed: list[str]
    type: Literal["sensed"] = "sensed"


@dataclass(frozen=True, slots=True)
class Changed:
    """The site's survey, layout, settings or model is different. Each process notices that by itself."""

    site: str
    type: Literal["changed"] = "changed"


News = Moved | Erased | Heard | Sensed | Changed
MESSAGE: TypeAdapter[list[News]] = TypeAdapter(list[Annotated[News, Field(discriminator="type")]])


class Subscribers:
    def __init__(self) -> None:
        self._callbacks: list[tuple[Callable[[News], object], str | None]] = []

    @contextmanager
    def subscribed(self, callback: Callable[[News], object], site: str | None = None) -> Iterator[None]:
        """Have `callback` called in the event loop for one site's news, or for all."""
        self._callbacks.append((callback, site))
        try:
            yield
        finally:
            self._callbacks.remove((callback, site))

    def publish(self, news: News) -> None:
        for callback, site in self._callbacks:
            if site is None or site == news.site:
                try:
                    callback(news)
                except Exception:
                    log.exception("A subscriber failed.")
