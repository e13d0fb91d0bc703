"""Sends the server what the motion, occupancy and presence sensors of each area detect."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from homeassistant.components.binary_sensor import DOMAIN as BINARY_SENSOR
from homeassistant.components.binary_sensor import BinarySensorDeviceClass
from homeassistant.const import STATE_OFF, STATE_ON
from homeassistant.core import Event, EventStateChangedData, HomeAssistant, State, callback
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.event import async_track_state_change_event

from .areas import room_of
from .client import Failure
from .const import CONF_SENSORS, DOMAIN
from .site import Site
from .tags import plain

ROUND_SECONDS = 10.0  # between looks for new sensors, and reports of all

CLASSES = (BinarySensorDeviceClass.MOTION, BinarySensorDeviceClass.OCCUPANCY, BinarySensorDeviceClass.PRESENCE)
HELPERS = ("bayesian", "group", "template")  # may be made of roomprint's own answers, which must not teach it


class Sensor(NamedTuple):
    id: str  # in the entity registry, so that it outlasts a change of the entity id
    entity_id: str
    name: str
    area_id: str
    helper: bool

    def is_used(self, choice: Mapping[str, bool]) -> bool:
        """A sensor that was added after the choice is used, unless it is a helper."""
        return choice.get(self.id, not self.helper)


def offered_sensors(hass: HomeAssistant) -> list[Sensor]:
    devices = dr.async_get(hass)
    found = []
    for entity in er.async_get(hass).entities.values():
        if entity.domain != BINARY_SENSOR or entity.platform == DOMAIN or entity.disabled:
            continue
        device = devices.async_get(entity.device_id or "")
        area_id = entity.area_id or (device.area_id if device else None)
        if area_id and (entity.device_class or entity.original_device_class) in CLASSES:
            state = hass.states.get(entity.entity_id)
            name = state.name if state else entity.entity_id
            found.append(Sensor(entity.id, entity.entity_id, name, area_id, entity.platform in HELPERS))
    return found


class Detections:
    def __init__(self, hass: HomeAssistant, site: Site) -> None:
        self._hass = hass
        self._site = site
        self._changes: asyncio.Queue[tuple[str, State | None]] = asyncio.Queue()

    async def run(self) -> None:
        """Until cancelled. Changes are sent one by one, so that the server gets them in order."""
        while True:
            if CONF_SENSORS not in self._site.entry.options:  # the user has not been asked yet
                await asyncio.sleep(ROUND_SECONDS)
                continue
            sensors = {sensor.entity_id: sensor for sensor in self._used()}
            self._changes = asyncio.Queue()  # the report of all replaces what still waits
            stop = async_track_state_change_event(self._hass, list(sensors), self._note)
            try:
                await self._report_all(list(sensors.values()))
                await self._report_changes(sensors)
            except Failure as error:
                self._site.complain(error)
                await asyncio.sleep(ROUND_SECONDS)
            finally:
                stop()

    def _used(self) -> list[Sensor]:
        choice = self._site.entry.options[CONF_SENSORS]
        return [sensor for sensor in offered_sensors(self._hass) if sensor.is_used(choice)]

    @callback
    def _note(self, event: Event[EventStateChangedData]) -> None:
        self._changes.put_nowait((event.data["entity_id"], event.data["new_state"]))

    async def _report_all(self, sensors: list[Sensor]) -> None:
        rows = [self._row(sensor, self._hass.states.get(sensor.entity_id)) for sensor in sensors]
        await self._site.client.ask("POST", "detections", {"detections": rows, "complete": True})

    async def _report_changes(self, sensors: dict[str, Sensor]) -> None:
        """For one round."""
        end = time.monotonic() + ROUND_SECONDS
        with suppress(TimeoutError):
            while True:
                entity_id, state = await asyncio.wait_for(self._changes.get(), end - time.monotonic())
                await self._site.client.ask("POST", "detections", [self._row(sensors[entity_id], state)])

    def _row(self, sensor: Sensor, state: State | None) -> dict[str, Any]:
        return {
            "sensor": sensor.id,
            "name": plain(sensor.name),
            "area": room_of(self._hass, self._site, sensor.area_id),
            "state": state.state if state and state.state in (STATE_ON, STATE_OFF) else None,
        }
