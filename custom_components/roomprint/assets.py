"""The dashboard card and the blueprint that come with the integration."""

import shutil
from pathlib import Path

from homeassistant.components.frontend import add_extra_js_url
from homeassistant.components.http import StaticPathConfig
from homeassistant.core import HomeAssistant
from homeassistant.loader import async_get_integration

from .const import DOMAIN

CARD = Path(__file__).with_name("roomprint-card.js")
BLUEPRINT = Path(__file__).with_name("blueprints") / "occupancy_light.yaml"


async def serve_card(hass: HomeAssistant) -> None:
    url = f"/{DOMAIN}/{CARD.name}"
    await hass.http.async_register_static_paths([StaticPathConfig(url, str(CARD))])
    integration = await async_get_integration(hass, DOMAIN)
    add_extra_js_url(hass, f"{url}?version={integration.version}")  # browsers cache it


def install_blueprint(hass: HomeAssistant) -> None:
    """A copy that is there stays, since the user may have edited it."""
    installed = Path(hass.config.path("blueprints", "automation", DOMAIN, BLUEPRINT.name))
    if not installed.exists():
        installed.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(BLUEPRINT, installed)
