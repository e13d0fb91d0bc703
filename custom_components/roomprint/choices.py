"""What the user chooses: the devices to follow, and the motion sensors to use."""

from collections.abc import Collection, Mapping
from typing import Any

import probatio
from homeassistant.const import CONF_DEVICES
from homeassistant.core import HomeAssistant
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import selector
from yarl import URL

from .client import Client
from .const import CONF_SENSORS
from .detections import Sensor, offered_sensors
from .tags import nearby, phones

DEFAULT_WINDOWS = (5, 2)  # seconds between a device's scans: the server's, and what version 0.2.0 set
QUICK_WINDOW = 0.5  # shorter than the time between two batches, so that each is a scan at once


class Choices:
    """One form. The devices are kept on the server, where the page can change them too."""

    def __init__(self, hass: HomeAssistant, client: Client, options: Mapping[str, Any]) -> None:
        self._options = options
        self._hass = hass
        self._client = client
        self._enrolled: set[str] = set()
        self._titles: dict[str, str | None] = {}  # of the devices that the server does not know
        self._sensors = offered_sensors(hass)

    async def form(self, with_phones: bool) -> probatio.Schema:
        fields = await self._devices_field(with_phones)
        if self._sensors:
            fields |= self._sensors_field(self._options.get(CONF_SENSORS, {}))
        return probatio.Schema(fields)

    async def save(self, answers: dict[str, Any]) -> dict[str, Any]:
        """Tell the server of the devices. Returns the entry's options."""
        chosen = set(answers.get(CONF_DEVICES, ()))
        added = []
        for tag in chosen - self._enrolled:
            title = self._titles.get(tag)
            added.append({"name": tag, "enrolled": True} | ({"title": title} if title else {}))
        await stop_following(self._client, self._enrolled - chosen)
        await self._client.ask("PATCH", "devices", added)
        if not self._options:
            await self._shorten_window()
        return {CONF_SENSORS: {sensor.id: sensor.id in answers.get(CONF_SENSORS, ()) for sensor in self._sensors}}

    async def _shorten_window(self) -> None:
        """The first time only, and not if the owner has chosen one."""
        settings = (await self._client.ask("GET", ""))["settings"]
        if settings["window_seconds"] in DEFAULT_WINDOWS:
            await self._client.ask("PATCH", "settings", {"window_seconds": QUICK_WINDOW})

    async def _devices_field(self, with_phones: bool) -> dict[Any, Any]:
        """Offers the enrolled devices, those of Private BLE Device, and the loudest others."""
        subjects = await self._client.ask("GET", "presence")
        enrolled = {subject["name"]: subject["title"] for subject in subjects if subject["tags"]}
        taken = frozenset(tag for subject in subjects for tag in subject["tags"])
        own = {phone.tag: phone.title for phone in phones(self._hass) if phone.tag not in taken}
        others = [near for near in nearby(self._hass, taken) if near.tag not in own]
        self._enrolled = set(enrolled)
        self._titles = own | {near.tag: near.title for near in others}
        for device in await self._client.ask("GET", "devices"):
            self._titles.pop(device["name"], None)
        labels = (
            enrolled | own | {near.tag: f"{near.title or ''} {near.tag}, {near.rssi} dBm".strip() for near in others}
        )
        ticked = [*enrolled, *(own if with_phones else ())]
        return _field(CONF_DEVICES, labels, ticked, custom_value=True)

    def _sensors_field(self, choice: Mapping[str, bool]) -> dict[Any, Any]:
        areas = {area.id: area.name for area in ar.async_get(self._hass).async_list_areas()}

        def label(sensor: Sensor) -> str:
            return f"{areas.get(sensor.area_id, sensor.area_id)}: {sensor.name}"

        labels = {sensor.id: label(sensor) for sensor in sorted(self._sensors, key=label)}
        ticked = [sensor.id for sensor in self._sensors if sensor.is_used(choice)]
        return _field(CONF_SENSORS, labels, ticked, custom_value=False)


async def stop_following(client: Client, names: Collection[str]) -> None:
    """The devices' history stays. One that was never heard has none, and is erased."""
    for device in await client.ask("PATCH", "devices", [{"name": name, "enrolled": False} for name in names]):
        if not device["scans"]:
            await client.ask("DELETE", str(URL("device").with_query(name=device["name"])))


def _field(name: str, labels: Mapping[str, str], ticked: list[str], custom_value: bool) -> dict[Any, Any]:
    options = [selector.SelectOptionDict(value=value, label=label) for value, label in labels.items()]
    config = selector.SelectSelectorConfig(options=options, multiple=True, custom_value=custom_value)
    return {probatio.Optional(name, description={"suggested_value": ticked}): selector.SelectSelector(config)}
