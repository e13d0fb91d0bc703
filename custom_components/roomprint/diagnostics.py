"""Diagnostics get posted in public, so they hold no key, no address, and nobody's name or room."""

from collections import Counter
from typing import Any

from homeassistant.core import HomeAssistant

from .client import Failure
from .detections import offered_sensors
from .site import SiteEntry
from .tags import phones


async def async_get_config_entry_diagnostics(hass: HomeAssistant, entry: SiteEntry) -> dict[str, Any]:
    site = entry.runtime_data
    subjects = site.subjects.values()
    try:
        version, about = (await site.client.ask("GET", "/v1/me"))["version"], await site.client.ask("GET", "")
        server = {"version": version, "settings": {k: v for k, v in about["settings"].items() if k != "title"}}
    except Failure as error:
        server = {"failure": type(error).__name__}
    return {
        "connected": site.connected,
        "server": server,
        "subjects": dict(Counter(subject["kind"] for subject in subjects)),
        "statuses": dict(
            Counter(subject["attributes"]["status"] for subject in subjects if subject["kind"] == "device")
        ),
        "private_ble_devices": [{"enrolled": phone.tag in site.tags} for phone in phones(hass)],
        "motion_sensors": len(offered_sensors(hass)),
        "scanners": [
            {"online": scanner.online, "has_area": bool(scanner.area_id)} for scanner in site.scanners.all.values()
        ],
    }
