"""Finding the server, and choosing the devices and the sensors."""

from collections.abc import Mapping
from typing import Any

import probatio
from homeassistant.config_entries import SOURCE_REAUTH, ConfigEntry, ConfigFlow, ConfigFlowResult, OptionsFlow
from homeassistant.const import CONF_API_KEY, CONF_URL
from homeassistant.core import callback
from homeassistant.helpers import selector
from homeassistant.helpers.service_info.hassio import HassioServiceInfo
from homeassistant.helpers.service_info.zeroconf import ZeroconfServiceInfo
from yarl import URL

from .choices import Choices
from .client import BadKey, Client, Failure, Refused
from .const import CONF_ADD_ON, DOMAIN

_SECRET = selector.TextSelector(selector.TextSelectorConfig(type=selector.TextSelectorType.PASSWORD))
_SERVER = probatio.Schema({probatio.Required(CONF_URL): str, probatio.Required(CONF_API_KEY): _SECRET})


class RoomprintFlow(ConfigFlow, domain=DOMAIN):
    def __init__(self) -> None:
        self._data: dict[str, str] = {}
        self._site = ""

    @staticmethod
    @callback
    def async_get_options_flow(config_entry: ConfigEntry) -> OptionsFlow:
        return ChoicesFlow()

    async def async_step_user(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        error = await self._connect(user_input) if user_input else None
        if error or not user_input:
            return self._ask_for_server("user", error)
        self._abort_if_unique_id_configured()
        return await self.async_step_devices()

    async def async_step_zeroconf(self, discovery_info: ZeroconfServiceInfo) -> ConfigFlowResult:
        """Anybody on the network can announce, so this never changes where a stored key is sent."""
        server = discovery_info.properties.get("id")
        await self.async_set_unique_id(server)
        self._abort_if_unique_id_configured()
        if any((entry.unique_id or "").startswith(f"{server}/") for entry in self._async_current_entries()):
            return self.async_abort(reason="already_configured")
        scheme = "https" if discovery_info.properties.get("scheme") == "https" else "http"
        self._data = {CONF_URL: str(URL.build(scheme=scheme, host=discovery_info.host, port=discovery_info.port))}
        return await self.async_step_user()

    async def async_step_hassio(self, discovery_info: HassioServiceInfo) -> ConfigFlowResult:
        """The add-on sends its address and a key."""
        config = discovery_info.config
        if error := await self._connect({CONF_URL: config["url"], CONF_API_KEY: config["key"]}):
            return self.async_abort(reason=error)
        self._data[CONF_ADD_ON] = discovery_info.slug
        self._abort_if_unique_id_configured(updates=self._data)
        return await self.async_step_devices()

    async def async_step_devices(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        client = Client(self.hass, self._data[CONF_URL], self._data[CONF_API_KEY])
        try:
            if user_input is None:
                self._choices = Choices(self.hass, client, {})
                form = await self._choices.form(with_phones=True)
                return self.async_show_form(step_id="devices", data_schema=form)
            options = await self._choices.save(user_input)
        except Failure as error:
            return self.async_abort(reason="failed", description_placeholders={"problem": str(error)})
        return self.async_create_entry(title=self._site, data=self._data, options=options)

    async def async_step_reauth(self, entry_data: Mapping[str, Any]) -> ConfigFlowResult:
        return await self.async_step_reconfigure()

    async def async_step_reconfigure(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        """The server may be another one, restored from a backup. The entities keep their ids."""
        entry = self._get_reauth_entry() if self.source == SOURCE_REAUTH else self._get_reconfigure_entry()
        self._data.setdefault(CONF_URL, entry.data[CONF_URL])
        error = await self._connect(user_input) if user_input else None
        if error or not user_input:
            return self._ask_for_server("reconfigure", error)
        if self.unique_id != entry.unique_id:
            self._abort_if_unique_id_configured()
        return self.async_update_reload_and_abort(entry, unique_id=self.unique_id, title=self._site, data=self._data)

    def _ask_for_server(self, step: str, error: str | None) -> ConfigFlowResult:
        schema = self.add_suggested_values_to_schema(_SERVER, {CONF_URL: self._data.get(CONF_URL)})
        return self.async_show_form(step_id=step, data_schema=schema, errors={"base": error} if error else None)

    async def _connect(self, given: Mapping[str, str]) -> str | None:
        """Try the address and the key. Returns what is wrong."""
        url = given[CONF_URL].strip().partition("#")[0].rstrip("/")  # as copied from the page's address bar
        self._data = {CONF_URL: url if "://" in url else f"http://{url}", CONF_API_KEY: given[CONF_API_KEY].strip()}
        try:
            me = await Client(self.hass, self._data[CONF_URL], self._data[CONF_API_KEY]).ask("GET", "/v1/me")
        except BadKey:
            return "invalid_auth"
        except Refused:
            return "not_roomprint"
        except Failure:
            return "cannot_connect"
        if not isinstance(me, dict) or "server" not in me:
            return "not_roomprint"
        if me["owner"] or "admin" not in me["rights"]:
            return "not_admin"
        (self._site,) = me["sites"]
        await self.async_set_unique_id(f"{me['server']}/{self._site}", raise_on_progress=False)
        self.context["title_placeholders"] = {"name": f"roomprint, {self._site}"}
        return None


class ChoicesFlow(OptionsFlow):
    async def async_step_init(self, user_input: dict[str, Any] | None = None) -> ConfigFlowResult:
        entry = self.config_entry
        try:
            if user_input is None:
                client = Client(self.hass, entry.data[CONF_URL], entry.data[CONF_API_KEY])
                self._choices = Choices(self.hass, client, entry.options)
                form = await self._choices.form(with_phones=False)
                return self.async_show_form(step_id="init", data_schema=form)
            options = await self._choices.save(user_input)
        except Failure as error:
            return self.async_abort(reason="failed", description_placeholders={"problem": str(error)})
        return self.async_create_entry(data=options)
