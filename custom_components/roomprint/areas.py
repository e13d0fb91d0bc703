"""Each room follows its area: it takes the area's new name, and its occupancy sensor is in the area."""

import asyncio
from contextlib import suppress

from homeassistant.core import HomeAssistant
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr

from .client import Failure, Refused
from .links import AreaLink
from .site import Site, Subject
from .tags import plain

POLL_SECONDS = 1
SETTLE_SECONDS = 4  # between renames: a swap that the server saw at once would look as if the proxies had moved


def room_of(hass: HomeAssistant, site: Site, area_id: str | None) -> str | None:
    """What the server calls the area. Until it has followed a rename, that is the old name."""
    if area_id in site.links.areas:
        return site.links.areas[area_id].room
    area = ar.async_get(hass).async_get_area(area_id or "")
    name = plain(area.name) if area else None
    if area and name:
        site.links.areas[area.id] = AreaLink(area=name, room=name)
    return name


async def follow_areas(hass: HomeAssistant, site: Site) -> None:
    """Until cancelled. A rename that the server misses is made when it is back."""
    names: dict[str, str] = {}  # of the rooms in the last round, by their ids
    while True:
        _link_areas(hass, site)
        if site.connected:
            rooms = {subject["id"]: subject for subject in site.subjects.values() if subject["kind"] == "room"}
            _link_rooms(site, rooms, names)
            names = {id: room["name"] for id, room in rooms.items()}
            _put_rooms_in_areas(hass, site)
            with suppress(Failure):
                await _pass_on_renames(hass, site)
        await site.links.save()
        await asyncio.sleep(POLL_SECONDS)


def _link_areas(hass: HomeAssistant, site: Site) -> None:
    existing = {area.id for area in ar.async_get(hass).async_list_areas()}
    for area_id in site.links.areas.keys() - existing:
        del site.links.areas[area_id]
    for area_id in existing:
        room_of(hass, site, area_id)


def _link_rooms(site: Site, rooms: dict[str, Subject], names_before: dict[str, str]) -> None:
    """An area finds its room by name, and from then on by the room's id."""
    links = site.links.areas.values()
    taken = {link.subject for link in links}
    free = {room["name"].casefold(): id for id, room in rooms.items() if id not in taken}
    for link in links:
        if link.subject not in rooms and link.room.casefold() in free:
            link.subject = free.pop(link.room.casefold())
            link.room = rooms[link.subject]["name"]
        elif link.subject in rooms and rooms[link.subject]["name"] != names_before.get(link.subject):
            link.room = rooms[link.subject]["name"]  # only on a change: after a rename from here, it lags


def _put_rooms_in_areas(hass: HomeAssistant, site: Site) -> None:
    """One that the user has put elsewhere stays there."""
    registry = dr.async_get(hass)
    for device in dr.async_entries_for_config_entry(registry, site.entry.entry_id):
        subject = site.subject_of(device)
        if subject and subject["kind"] == "room" and device.area_id is None:
            registry.async_update_device(device.id, area_id=site.links.area_of(subject["name"]))


async def _pass_on_renames(hass: HomeAssistant, site: Site) -> None:
    links = site.links.areas
    names = {area.id: plain(area.name) for area in ar.async_get(hass).async_list_areas() if area.id in links}
    renamed = {id: name for id, name in names.items() if name and name != links[id].area}
    for id, name in renamed.items():
        # Two areas' rooms must never be merged, so a name that another has is waited for.
        holders = {other for other, link in links.items() if other != id and link.room.casefold() == name.casefold()}
        if not holders:
            await _rename(site, links[id], name)
            links[id].area = name
        elif holders <= renamed.keys():  # as when two areas swap their names
            await _rename(site, links[id], f"{name} ({id})")
        if len(renamed) > 1:
            await asyncio.sleep(SETTLE_SECONDS)


async def _rename(site: Site, link: AreaLink, name: str) -> None:
    if link.room != name:
        with suppress(Refused):  # the area is no room yet
            await site.client.ask("POST", "rooms/rename", {"old": link.room, "new": name})
    link.room = name
