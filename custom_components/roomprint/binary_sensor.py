"""Whether anybody is in each room."""

from typing import Any

from homeassistant.components.binary_sensor import BinarySensorDeviceClass, BinarySensorEntity
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .entity import SubjectEntity, add_for_each
from .site import SiteEntry


async def async_setup_entry(hass: HomeAssistant, entry: SiteEntry, add: AddConfigEntryEntitiesCallback) -> None:
    add_for_each(entry, add, Occupancy, "room")


class Occupancy(SubjectEntity, BinarySensorEntity):
    _attr_device_class = BinarySensorDeviceClass.OCCUPANCY

    @property
    def is_on(self) -> bool | None:
        state = self.subject["state"]
        return None if state is None else state == "on"

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        return self.subject["attributes"] | {"room": self.subject["name"]}
