"""Taking in what motion sensors report, by HTTP or MQTT."""

import asyncio
import time
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import BeforeValidator, Discriminator, Field, Tag

from roomprint.server.live.hub import Hub
from roomprint.server.live.news import News, Sensed, SensorState
from roomprint.server.live.sensors import MAX_SENSORS
from roomprint.server.live.site import LiveSite
from roomprint.server.upkeep.placing import place_sensors
from roomprint.store.tracks.clock import plausible
from roomprint.store.tracks.detections import Detection, DetectionLog
from roomprint.store.values import Name, Seconds, Strict

_ON: dict[str | None, bool] = {"on": True, "off": False}


def _spelt(state: Any) -> Any:
    """As sensors' bridges and Home Assistant give it."""
    if isinstance(state, bool):
        return "on" if state else "off"
    if isinstance(state, str):
        return None if state.strip().lower() in ("unavailable", "unknown") else state.strip().lower()
    return state


class NewDetection(Strict):
    sensor: Name
    state: Annotated[Literal["on", "off", "removed"] | None, BeforeValidator(_spelt)] = Field(
        description="Null, `unavailable` or `unknown` is no evidence. True and false work too."
    )
    time: Seconds | None = Field(None, description="Of the change; now unless given. Milliseconds work too.")
    area: Name | None = Field(None, description="The room that it is in. Needs learn.")
    name: Name | None = Field(None, description="To show instead")

    def when(self, now: float) -> float:
        seconds = self.time / 1000 if self.time and self.time >= 1e11 else self.time
        return min(seconds, now) if seconds and plausible(seconds, now) else now


class DetectionBatch(Strict):
    detections: list[NewDetection] = Field(max_length=MAX_SENSORS)
    complete: bool = Field(
        False,
        description="These are all the sensors of their source, which repeats them at least once a minute. "
        "Those that an earlier complete list had, and this one lacks, are removed. Needs learn.",
    )


def _shape(body: Any) -> str:
    return "list" if isinstance(body, list) else "batch" if isinstance(body, dict) and "detections" in body else "one"


NewDetections = Annotated[
    Annotated[NewDetection, Tag("one")]
    | Annotated[list[NewDetection], Field(max_length=MAX_SENSORS), Tag("list")]
    | Annotated[DetectionBatch, Tag("batch")],
    Discriminator(_shape),
]


def as_batch(body: NewDetection | list[NewDetection] | DetectionBatch) -> DetectionBatch:
    if isinstance(body, DetectionBatch):
        return body
    return DetectionBatch(detections=body if isinstance(body, list) else [body], complete=False)


def places_sensors(batch: DetectionBatch) -> bool:
    """Whether it may change the layout."""
    return batch.complete or any(entry.area or entry.state == "removed" for entry in batch.detections)


async def sense(hub: Hub, site: LiveSite, batch: DetectionBatch) -> int:
    """Store the changes, and place the sensors that name their areas. Returns how many changes there were."""
    now = time.time()
    removed = await _place(site, batch) if places_sensors(batch) else []
    states = [
        SensorState(entry.sensor, entry.name, _ON.get(entry.state), entry.when(now), now, batch.complete)
        for entry in sorted(batch.detections, key=lambda entry: entry.when(now))
        if entry.state != "removed"
    ]

    def work(connection: sa.Connection) -> tuple[int, list[News]]:
        # One that is unavailable is stored as off, or it would seem to be stuck on.
        changes = (Detection(state.since, state.id, bool(state.on)) for state in states)
        return DetectionLog(site.store).add(connection, changes), [Sensed(site.name, states, removed)]

    return await hub.write(work)


async def _place(site: LiveSite, batch: DetectionBatch) -> list[str]:
    """Returns the sensors that are gone."""
    gone = {entry.sensor for entry in batch.detections if entry.state == "removed"}
    areas = {entry.sensor: entry.area for entry in batch.detections if entry.sensor not in gone}
    return await asyncio.to_thread(place_sensors, site.store, areas, gone, batch.complete)
