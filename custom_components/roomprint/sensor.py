"""The room, the floor and the last room of each device and each person, and the progress of a device's lesson."""

from typing import Any

from homeassistant.components.sensor import RestoreSensor, SensorEntity
from homeassistant.const import PERCENTAGE, EntityCategory
from homeassistant.core import HomeAssistant
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import floor_registry as fr
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .entity import SubjectEntity, add_for_each
from .site import SiteEntry


async def async_setup_entry(hass: HomeAssistant, entry: SiteEntry, add: AddConfigEntryEntitiesCallback) -> None:
    for sensor in (RoomSensor, FloorSensor, LastRoomSensor):
        add_for_each(entry, add, sensor, "device", "person")
    add_for_each(entry, add, LessonSensor, "device")


class RoomSensor(SubjectEntity, SensorEntity):
    _attr_translation_key = "room"
    _unrecorded_attributes = frozenset({"probability", "probabilities", "x", "y", "radius"})

    correction: dict[str, Any] | None = None  # the server's reply to the last one, until that is undone

    @property
    def native_value(self) -> str | None:
        return self.subject["state"]

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        attributes = self.subject["attributes"]
        more = {
            "area_id": self.site.links.area_of(attributes.get("room")),
            "probabilities": self.subject["rooms"],
            "person": self.subject["person"],
        }
        return attributes | {name: value for name, value in more.items() if value}


class FloorSensor(SubjectEntity, SensorEntity):
    """The floor of the room's area, or else the survey's number for it."""

    _attr_translation_key = "floor"
    _id_suffix = "/floor"

    @property
    def native_value(self) -> str | None:
        attributes = self.subject["attributes"]
        if attributes["status"] == "away":
            return "away"
        area = ar.async_get(self.hass).async_get_area(self.site.links.area_of(attributes.get("room")) or "")
        floors = fr.async_get(self.hass)
        if area and (floor := floors.async_get_floor(area.floor_id or "")):
            return floor.name
        if (level := attributes.get("floor")) is None:
            return None
        return next((floor.name for floor in floors.async_list_floors() if floor.level == level), str(level))


class LastRoomSensor(SubjectEntity, RestoreSensor):
    """Keeps the room while the device is away or lost, for finding keys."""

    _attr_translation_key = "last_room"
    _id_suffix = "/last_room"

    _room: str | None = None

    async def async_added_to_hass(self) -> None:
        restored = await self.async_get_last_sensor_data()
        if restored and restored.native_value is not None:
            self._room = str(restored.native_value)
        await super().async_added_to_hass()

    @property
    def native_value(self) -> str | None:
        if "room" in self.subject["attributes"]:
            self._room = self.subject["state"]
        return self._room


class LessonSensor(SubjectEntity, SensorEntity):
    """How far the running or the latest lesson has come."""

    _attr_translation_key = "lesson"
    _attr_entity_category = EntityCategory.DIAGNOSTIC
    _attr_native_unit_of_measurement = PERCENTAGE
    _id_suffix = "/lesson"

    @property
    def native_value(self) -> int | None:
        lesson = self.subject["lesson"]
        return 100 * lesson["scans"] // lesson["target"] if lesson else None

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        lesson = self.subject["lesson"]
        return {"room": lesson["room"], "status": lesson["state"]} if lesson else {}
