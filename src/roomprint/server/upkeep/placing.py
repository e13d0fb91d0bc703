"""Each fixed receiver and motion sensor is placed in the room that it names, so that a site needs no survey."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Emitter, Sensor
from roomprint.core.names import identity
from roomprint.server.live.hub import Hub, LiveSite
from roomprint.server.live.sensors import MAX_SENSORS
from roomprint.store import Site
from roomprint.store.edits import Edit, Edits
from roomprint.store.edits.draft import Draft
from roomprint.store.knowledge.emitters import Emitters, Note
from roomprint.store.names import Spellings, rooms_of
from roomprint.store.states import State
from roomprint.store.words import counted


class Placer:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._done: dict[int, dict[str, str]] = {}
        self._named: dict[int, set[str]] = {}  # all areas that a site's receivers have given

    async def place_due(self) -> None:
        for id, site in list(self._hub.by_id.items()):
            if (areas := site.receivers.areas()) != (done := self._done.get(id, {})):
                named = self._named.setdefault(id, set())
                if heirs := _successors(site, time.time()):
                    await asyncio.to_thread(note_successors, site.store, heirs)
                await asyncio.to_thread(note_moves, site.store, done, areas, named)
                await asyncio.to_thread(place, site.store, dict.fromkeys(done) | areas)
                self._done[id] = areas
                named.update(map(identity, areas.values()))


def _successors(site: LiveSite, now: float) -> dict[str, str]:
    """Each receiver that the model lacks, with one that it has and that is down in the same area."""
    used = site.model.emitters if site.model else ()
    with_area = {name: (identity(r.area), r.is_down(now)) for name, r in site.receivers.known.items() if r.area}
    vacancies = {area: name for name, (area, down) in with_area.items() if down and name in used}
    newcomers = {area: name for name, (area, down) in with_area.items() if not down and name not in used}
    return {newcomers[area]: vacancies[area] for area in newcomers.keys() & vacancies.keys()}


def note_successors(site: Site, predecessors: Mapping[str, str]) -> None:
    """What was said before stands: a newcomer that is part of a replacement, or a vacancy that is filled."""
    told = Emitters(site).replaced()
    succeeded = set(told.values())
    free = {new: old for new, old in predecessors.items() if new not in told and succeeded.isdisjoint((new, old))}
    Emitters(site).change({new: {"replaces": old} for new, old in free.items()})


def note_moves(site: Site, before: Mapping[str, str], after: Mapping[str, str], named: set[str]) -> None:
    """A receiver that gives another area has been carried there, so what was learned of it no longer holds.

    An area that was only renamed is no move. Then its old name is no room's any more, and its new one is either the
    room's or has not been `named` before.
    """
    changed = {id: area for id, area in after.items() if identity(before.get(id, area)) != identity(area)}
    if not changed:
        return
    layout = site.layout()
    rooms = {identity(room) for room in (*rooms_of(layout.to_dict()), *(room.name for room in site.survey.rooms()))}
    moved = {
        id: area for id, area in changed.items() if identity(before[id]) in rooms or identity(area) in named - rooms
    }
    if not moved:
        return
    Emitters(site).change({id: {"moved": time.time()} for id in moved})
    if _began_with_survey(site, Emitters(site).all()):  # `place` leaves such a site alone
        places = {emitter.id: emitter for emitter in layout.emitters}
        free = [id for id in moved if id not in places or _untouched(places[id], before[id])]
        wanted = {id: moved[id] if identity(moved[id]) in rooms else None for id in free}
        if wanted := {id: room for id, room in wanted.items() if room or id in places}:
            Edits(site).apply(_Place(rooms=wanted))


def place(site: Site, areas: Mapping[str, str | None]) -> None:
    """Follow each area that is new, has changed or is gone. What the owner has placed, or taken out, stays so."""
    notes, places = Emitters(site).all(), {emitter.id: emitter for emitter in site.layout().emitters}
    if _began_with_survey(site, notes):
        return
    before = {id: notes.get(id, Note()).area for id in areas}
    changed = {id: area for id, area in areas.items() if area != before[id]}
    if rooms := {id: area for id, area in changed.items() if _untouched(places.get(id), before[id])}:
        Edits(site).apply(_Place(rooms=rooms))
    if changed:
        Emitters(site).change({id: {"area": area} for id, area in changed.items()})


def _began_with_survey(site: Site, notes: Mapping[str, Note]) -> bool:
    """Then its rooms need not have the receivers' names."""
    return bool(site.survey.sessions()) and not any(note.area for note in notes.values())


def _untouched(place: Emitter | None, area: str | None) -> bool:
    if place is None or area is None:
        return place is None and area is None
    return place.x is None and identity(place.room) == identity(area)


class _Place(Edit):
    rooms: dict[str, str | None]  # by emitter

    def apply(self, draft: Draft) -> str:
        named = set(map(identity, self.rooms))
        emitters = [emitter for emitter in draft.layout.emitters if identity(emitter.id) not in named]
        spellings = Spellings(sorted(draft.rooms()))
        emitters += [Emitter(id, spellings.adopt(room)) for id, room in self.rooms.items() if room]
        draft.layout = replace(draft.layout, emitters=tuple(emitters))
        return f"Placed {counted(len(self.rooms), 'receiver')} by name"


@dataclass
class _SensorAreas:
    areas: dict[str, str] = field(default_factory=dict)  # what each last said
    listed: list[str] = field(default_factory=list)  # those of the last complete list


_SENSOR_AREAS = State("sensors", _SensorAreas)


def place_sensors(site: Site, said: Mapping[str, str | None], gone: set[str], complete: bool) -> list[str]:
    """As `place`, also on a site with a survey. Returns the sensors that are gone, or that a complete list lacks."""
    old = _SENSOR_AREAS.get(site)
    gone = gone | (set(old.listed) - said.keys() if complete else set())
    cleared = gone | (said.keys() if complete else set())
    areas = {id: area for id, area in old.areas.items() if id not in cleared}
    areas |= {id: area for id, area in said.items() if area}
    new = _SensorAreas(areas, sorted(set(said if complete else old.listed) - gone))
    if len(areas) > MAX_SENSORS:
        raise RoomprintError(f"A site places at most {MAX_SENSORS:,} sensors. Remove some first.")
    if new != old:
        _follow_sensors(site, old.areas, areas)
        with site.database.writing() as connection:
            _SENSOR_AREAS.write(connection, site, new)
    return sorted(gone)


def _follow_sensors(site: Site, before: Mapping[str, str], after: Mapping[str, str]) -> None:
    placed = {sensor.id: identity(sensor.room) for sensor in site.layout().sensors}
    changed = [id for id in sorted({*before, *after}) if before.get(id) != after.get(id)]
    # One that is not where it last said has been moved or taken out by the owner.
    rooms = {id: after.get(id) for id in changed if placed.get(id, "") == identity(before.get(id, ""))}
    if rooms:
        Edits(site).apply(_PlaceSensors(rooms=rooms))


class _PlaceSensors(Edit):
    rooms: dict[str, str | None]  # by sensor

    def apply(self, draft: Draft) -> str:
        named = set(map(identity, self.rooms))
        sensors = [sensor for sensor in draft.layout.sensors if identity(sensor.id) not in named]
        spellings = Spellings(sorted(draft.rooms()))
        placed = {identity(id): Sensor(id, spellings.adopt(room)) for id, room in self.rooms.items() if room}
        draft.layout = replace(draft.layout, sensors=(*sensors, *placed.values()))
        return f"Placed {counted(len(self.rooms), 'sensor')} by area"
