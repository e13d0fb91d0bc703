"""A device belongs to the person who has its tracker in Home Assistant."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er

from .client import Failure
from .site import Site

POLL_SECONDS = 3


class Person(NamedTuple):
    entity_id: str
    name: str


async def keep_persons(hass: HomeAssistant, site: Site) -> None:
    """Tell the server of each change, until cancelled. It keeps the persons that were set there for other devices."""
    told: dict[str, Person] = {}
    while True:
        await asyncio.sleep(POLL_SECONDS)
        owners = _owners(hass, site)
        if not site.connected or owners == told:
            continue
        await _keep_entities_of_renamed(site, set(told.values()), set(owners.values()))
        shown = {subject["name"] for subject in site.subjects.values() if subject["kind"] == "device"}
        changes = [
            {"name": device, "person": owners[device].name if device in owners else None}
            for device in shown.intersection(told | owners)
        ]
        with suppress(Failure):  # the next round tries again
            await site.client.ask("PATCH", "devices", changes)
            told = owners


def _owners(hass: HomeAssistant, site: Site) -> dict[str, Person]:
    """By device."""
    registry = er.async_get(hass)
    owners = {}
    for person in hass.states.async_all("person"):
        for tracker in person.attributes.get("device_trackers", ()):
            entity = registry.async_get(tracker)
            if entity and entity.unique_id in site.subjects:
                owners[site.subjects[entity.unique_id]["name"]] = Person(person.entity_id, person.name)
    return owners


async def _keep_entities_of_renamed(site: Site, before: set[Person], after: set[Person]) -> None:
    """The server knows a person only by name, and so takes a renamed one for a new one."""
    ids = {subject["title"]: subject["id"] for subject in site.subjects.values() if subject["kind"] == "person"}
    old_names = dict(before)
    for person in after - before:
        old_name = old_names.get(person.entity_id)
        if old_name in ids:
            site.links.persons[person.name] = site.links.persons.get(old_name, ids[old_name])
    await site.links.save()
