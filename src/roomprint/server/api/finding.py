"""Finding devices: by what they are, by where they are, and the nearest first."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from fastapi import Depends, Query

from roomprint.core.layout import Layout
from roomprint.core.names import identity
from roomprint.server.api.base import Reader
from roomprint.server.api.periods import scope_of
from roomprint.server.live.site import LiveSite
from roomprint.store.alerts.zones import Zones
from roomprint.store.edits import trail
from roomprint.store.tracks.devices import Device
from roomprint.store.values import Floor, Name

SHORTEST_ADDRESS = 4  # hexadecimal digits, as are printed on a tag

_SEPARATORS = re.compile(r"[\s:.\-_]")
_ADDRESS = re.compile(r"[0-9a-f]{12}")


@dataclass(frozen=True)
class Wanted:
    """What is None means any."""

    group: str | None
    rooms: list[str] | None
    floor: int | None
    building: str | None
    search: str | None
    floors: Mapping[str, int]  # of the outlined rooms, for a fix that has none

    def __call__(self, device: Device) -> bool:
        where = device.whereabouts
        floor = self.floors.get(where.room or "") if where.floor is None else where.floor
        return (
            self.group in (None, device.group)
            and (self.rooms is None or where.room in self.rooms)
            and self.floor in (None, floor)
            and (self.building is None or identity(self.building) == identity(where.building or ""))
            and (self.search is None or matches(device, self.search))
        )


def _wanted(
    access: Reader,
    group: Name | None = None,
    room: Name | None = None,
    zone: Name | None = None,
    floor: Floor | None = None,
    building: Name | None = None,
    search: Annotated[Name | None, Query(description="Words of its title, name, group or person")] = None,
) -> Wanted:
    scope = scope_of(access, room, zone, None, group)
    rooms = [scope.room] if scope.room else None
    if scope.zone:
        rooms = Zones(access.site.store).get().zones[scope.zone]
    outlines = () if floor is None else access.site.store.layout().outlines
    return Wanted(scope.group, rooms, floor, building, search, {outline.room: outline.floor for outline in outlines})


Filter = Annotated[Wanted, Depends(_wanted)]


def matches(device: Device, search: str) -> bool:
    """Each word is a part of what the device is called. A short number must be whole, so 7 finds no 17."""
    addresses = [bare for name in (device.name, device.tag) if name and _ADDRESS.search(bare := _bare(name))]
    called = [device.title, device.group, device.person, None if _bare(device.name) in addresses else device.name]
    text = _folded(" ".join(filter(None, called)))
    numbers = {number.lstrip("0") for number in re.findall(r"\d+", text)}

    def in_address(word: str) -> bool:
        return len(_bare(word)) >= SHORTEST_ADDRESS and any(_bare(word) in address for address in addresses)

    def in_text(word: str) -> bool:
        return word.lstrip("0") in numbers if word.isdecimal() and len(word) < SHORTEST_ADDRESS else word in text

    return in_address(search) or all(in_text(word) or in_address(word) for word in _folded(search).split())


def _folded(text: str) -> str:
    """Without case and accents."""
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(letter)
    )


def _bare(name: str) -> str:
    return _SEPARATORS.sub("", name.casefold())


class _Centre(NamedTuple):
    """Of a room. What is not known is NaN."""

    x: float = math.nan
    y: float = math.nan
    floor: float = math.nan
    building: str = ""


def nearest_first(site: LiveSite, devices: Iterable[Device], room: str) -> list[Device]:
    """By all that the site knows: buildings, floors, doors, metres, and how well the room's receivers hear it."""
    layout = site.store.layout()
    centre = _centre(site, room)
    doors = _doors_from(layout, room)
    receivers = {emitter.id for emitter in layout.emitters if emitter.room == room}

    def distance(device: Device) -> tuple[float, ...]:
        fix = device.fix
        if device.status != "located" or fix is None:
            return (3 if device.status in ("away", "waiting") else 2,)
        floors = math.nan if fix.floor is None else abs(fix.floor - centre.floor)
        metres = math.nan if fix.x is None or fix.y is None else math.hypot(fix.x - centre.x, fix.y - centre.y)
        faintness = -site.receivers.loudest(device.name, receivers)
        elsewhere = (fix.building or "") != centre.building
        apart = (fix.room != room, elsewhere, floors, doors.get(fix.room or "", math.nan), metres, faintness)
        return tuple(math.inf if math.isnan(part) else part for part in apart)

    return sorted(devices, key=distance)


def _centre(site: LiveSite, room: str) -> _Centre:
    """The mean of the model's places in it, on the storey of the first."""
    if site.model is None:
        return _Centre()
    places = site.model.method.places
    edits = trail.of(site.status)
    numbers = [number for number, name in enumerate(places.rooms) if edits.room(name, site.fitted_on) == room]
    inside = np.flatnonzero(np.isin(places.room, numbers))
    if not len(inside):
        return _Centre()
    storey = places.storey[inside[0]]
    placed = inside[(places.storey[inside] == storey) & ~np.isnan(places.x[inside])]
    x, y = (places.x[placed].mean(), places.y[placed].mean()) if len(placed) else (math.nan, math.nan)
    return _Centre(x, y, places.floors[storey], places.buildings[storey])


def _doors_from(layout: Layout, room: str) -> dict[str, int]:
    """How many doors lie on the way to each room that can be reached."""
    neighbours: dict[str, set[str]] = {}
    for one, other in layout.doors:
        neighbours.setdefault(one, set()).add(other)
        neighbours.setdefault(other, set()).add(one)
    doors = {room: 0}
    queue = [room]
    for reached in queue:
        for further in neighbours.get(reached, set()) - doors.keys():
            doors[further] = doors[reached] + 1
            queue.append(further)
    return doors
