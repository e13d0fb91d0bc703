"""Passes what Home Assistant's scanners and motion sensors notice to a roomprint server, and shows who is where."""

import asyncio
from contextlib import suppress

from homeassistant.const import CONF_API_KEY, CONF_URL, Platform
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import ConfigEntryAuthFailed, ConfigEntryNotReady, HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers.typing import ConfigType

from .actions import register_actions
from .areas import follow_areas
from .assets import install_blueprint, serve_card
from .choices import stop_following
from .client import BadKey, Client, Failure, Refused
from .const import DOMAIN
from .detections import Detections
from .forwarding import Forwarder
from .issues import Issues, clear_issues
from .links import Links
from .persons import keep_persons
from .site import Site, SiteEntry

CONFIG_SCHEMA = cv.config_entry_only_config_schema(DOMAIN)
PLATFORMS = [Platform.BINARY_SENSOR, Platform.DEVICE_TRACKER, Platform.SENSOR]
HANDOVER_SECONDS = 5


async def async_setup(hass: HomeAssistant, config: ConfigType) -> bool:
    register_actions(hass)
    await serve_card(hass)
    await hass.async_add_executor_job(install_blueprint, hass)
    return True


async def async_setup_entry(hass: HomeAssistant, entry: SiteEntry) -> bool:
    client = Client(hass, entry.data[CONF_URL], entry.data[CONF_API_KEY])
    try:
        about = await client.ask("GET", "")
        await _require_current_server(client)
        if about["settings"]["discovery"]:
            await _take_over_from_mqtt(hass, client, about["name"])
    except BadKey as error:
        raise ConfigEntryAuthFailed(str(error)) from error
    except Failure as error:
        raise ConfigEntryNotReady(str(error)) from error
    links = Links(hass, entry.entry_id)
    await links.load()
    entry.runtime_data = site = Site(hass, entry, client, about["name"], links)
    await hass.config_entries.async_forward_entry_setups(entry, PLATFORMS)
    chores = (
        site.follow(),
        Forwarder(hass, site).run(),
        Detections(hass, site).run(),
        Issues(hass, site).run(),
        follow_areas(hass, site),
        keep_persons(hass, site),
    )
    for chore in chores:
        entry.async_create_background_task(hass, chore, DOMAIN)
    return True


async def async_unload_entry(hass: HomeAssistant, entry: SiteEntry) -> bool:
    clear_issues(hass, entry.entry_id)
    return await hass.config_entries.async_unload_platforms(entry, PLATFORMS)


async def async_remove_entry(hass: HomeAssistant, entry: SiteEntry) -> None:
    await Links(hass, entry.entry_id).remove()
    with suppress(Failure):
        await Client(hass, entry.data[CONF_URL], entry.data[CONF_API_KEY]).ask("PATCH", "settings", {"discovery": True})


async def async_remove_config_entry_device(hass: HomeAssistant, entry: SiteEntry, device: dr.AnyDeviceEntry) -> bool:
    """Deleting a device is unticking it. Whatever else is deleted, the server would offer again at once."""
    site: Site | None = getattr(entry, "runtime_data", None)
    if site is None or not site.connected:
        raise HomeAssistantError(translation_domain=DOMAIN, translation_key="not_connected")
    subject = site.subject_of(device)
    if subject is None:
        return True
    if not subject["tags"]:
        raise HomeAssistantError(translation_domain=DOMAIN, translation_key=f"lasting_{subject['kind']}")
    await stop_following(site.client, [subject["name"]])
    return True


async def _require_current_server(client: Client) -> None:
    """HACS and the add-on update separately. Home Assistant tries again until the server has followed."""
    try:
        await client.ask("GET", "sensors")  # which came with 0.3.0
    except Refused as error:
        raise ConfigEntryNotReady(translation_domain=DOMAIN, translation_key="old_server") from error


async def _take_over_from_mqtt(hass: HomeAssistant, client: Client, site: str) -> None:
    """Have the server withdraw the same entities from MQTT. Waiting for that frees their ids, which automations use."""
    await client.ask("PATCH", "settings", {"discovery": False})
    registry = dr.async_get(hass)
    brokers = [entry.entry_id for entry in hass.config_entries.async_loaded_entries("mqtt")]
    for _ in range(10 * HANDOVER_SECONDS):
        models = {device.model for id in brokers for device in dr.async_entries_for_config_entry(registry, id)}
        if f"roomprint, {site}" not in models:
            return
        await asyncio.sleep(0.1)
