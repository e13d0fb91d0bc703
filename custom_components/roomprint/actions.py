"""Teaching a room, and correcting an answer. Each action is aimed at the room sensor of a device or a person."""

from collections.abc import Awaitable, Callable
from typing import Any

import probatio
from homeassistant.components.sensor import DOMAIN as SENSOR
from homeassistant.core import HomeAssistant, ServiceCall
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.service import async_register_platform_entity_service
from homeassistant.helpers.typing import VolDictType

from .areas import room_of
from .client import Refused
from .const import DOMAIN
from .entity import SubjectEntity
from .sensor import RoomSensor

_ROOM: VolDictType = {probatio.Required("room"): cv.string}


def register_actions(hass: HomeAssistant) -> None:
    _register(hass, "teach", _ROOM, _teach)
    _register(hass, "correct", _ROOM, _correct)
    _register(hass, "undo_correction", {}, _undo_correction)


def _register(
    hass: HomeAssistant, name: str, fields: VolDictType, action: Callable[[RoomSensor, ServiceCall], Awaitable[None]]
) -> None:
    async def act(entity: SubjectEntity, call: ServiceCall) -> None:
        if not isinstance(entity, RoomSensor):  # an action that is aimed at a device reaches all of its sensors
            return
        try:
            await action(entity, call)
        except Refused as error:
            raise ServiceValidationError(str(error)) from error

    async_register_platform_entity_service(hass, DOMAIN, name, entity_domain=SENSOR, schema=fields, func=act)


async def _teach(sensor: RoomSensor, call: ServiceCall) -> None:
    await sensor.site.client.ask("POST", "learning", _device_and_room(sensor, call))


async def _correct(sensor: RoomSensor, call: ServiceCall) -> None:
    sensor.correction = await sensor.site.client.ask("POST", "correction", _device_and_room(sensor, call))


async def _undo_correction(sensor: RoomSensor, call: ServiceCall) -> None:
    if sensor.correction is None:
        raise ServiceValidationError(translation_domain=DOMAIN, translation_key="nothing_to_undo")
    if (version := sensor.correction["version"]) is not None:  # or else it changed nothing
        await sensor.site.client.ask("DELETE", f"correction?version={version}")
    sensor.correction = None


def _device_and_room(sensor: RoomSensor, call: ServiceCall) -> dict[str, Any]:
    """The room is given as an area's id, as the form has it, or as any name."""
    given = call.data["room"]
    return {"device": sensor.subject["devices"][0], "room": room_of(sensor.hass, sensor.site, given) or given}
