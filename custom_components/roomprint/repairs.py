"""The repair that names a place where devices often stay."""

import json
from typing import Any

import probatio
from homeassistant.components.repairs import RepairsFlow, RepairsFlowResult
from homeassistant.core import HomeAssistant
from homeassistant.helpers import selector
from homeassistant.util import dt

from .client import Failure
from .issues import as_text
from .site import Site


async def async_create_fix_flow(hass: HomeAssistant, issue_id: str, data: dict[str, Any]) -> RepairsFlow:
    entry = hass.config_entries.async_get_known_entry(data["entry"])
    return NamePlace(entry.runtime_data, json.loads(data["finding"]))


class NamePlace(RepairsFlow):
    def __init__(self, site: Site, finding: dict[str, Any]) -> None:
        self._site = site
        self._finding = finding

    async def async_step_init(self, user_input: dict[str, Any] | None = None) -> RepairsFlowResult:
        return await self.async_step_name()

    async def async_step_name(self, user_input: dict[str, Any] | None = None) -> RepairsFlowResult:
        if user_input is None:
            return self._ask()
        try:
            for visit in self._finding["visits"]:
                await self._site.client.ask("POST", "correction", visit | {"room": user_input["room"]})
        except Failure as error:
            return self._ask(problem=str(error))
        return self.async_create_entry(data={})

    def _ask(self, problem: str = "") -> RepairsFlowResult:
        rooms = {link.room for link in self._site.links.areas.values()}
        rooms.update(subject["name"] for subject in self._site.subjects.values() if subject["kind"] == "room")
        field = selector.SelectSelector(selector.SelectSelectorConfig(options=sorted(rooms), custom_value=True))
        words = {
            "message": as_text(self._finding["message"]),
            "visits": "\n".join(map(self._describe, self._finding["visits"])),
            "problem": problem,
        }
        return self.async_show_form(
            step_id="name",
            data_schema=probatio.Schema({probatio.Required("room"): field}),
            errors={"base": "failed"} if problem else None,
            description_placeholders=words,
        )

    def _describe(self, visit: dict[str, Any]) -> str:
        titles = {one["name"]: one["title"] for one in self._site.subjects.values() if one["kind"] == "device"}
        start = dt.as_local(dt.utc_from_timestamp(visit["start"]))
        end = dt.as_local(dt.utc_from_timestamp(visit["end"]))
        return f"- {as_text(titles.get(visit['device'], visit['device']))}, {start:%Y-%m-%d %H:%M} to {end:%H:%M}"
