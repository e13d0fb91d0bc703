"""Each fixed receiver is placed in the room that it names, so that a site answers with no survey."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from roomprint.core.layout import Emitter
from roomprint.core.names import identity
from roomprint.server.live.hub import Hub
from roomprint.store import Site
from roomprint.store.edits import Edit, Edits
from roomprint.store.edits.draft import Draft
from roomprint.store.knowledge.emitters import Emitters, Note
from roomprint.store.names import Spellings


class Placer:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._done: dict[int, dict[str, str]] = {}

    async def place_due(self) -> None:
        for id, site in list(self._hub.by_id.items()):
            if (areas := site.receivers.areas()) != (done := self._done.get(id, {})):
                await asyncio.to_thread(place, site.store, dict.fromkeys(done) | areas)
                self._done[id] = areas


def place(site: Site, areas: Mapping[str, str | None]) -> None:
    """Follow each area that is new, has changed or is gone. What the owner has placed, or taken out, stays so."""
    notes, places = Emitters(site).all(), {emitter.id: emitter for emitter in site.layout().emitters}
    if site.survey.sessions() and not any(note.area for note in notes.values()):
        return  # it began with a survey, whose rooms need not have the receivers' names
    before = {id: notes.get(id, Note()).area for id in areas}
    changed = {id: area for id, area in areas.items() if area != before[id]}
    if rooms := {id: area for id, area in changed.items() if _untouched(places.get(id), before[id])}:
        Edits(site).apply(_Place(rooms=rooms))
    if changed:
        Emitters(site).change({id: {"area": area} for id, area in changed.items()})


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
        return f"Placed {len(self.rooms)} receiver{'s' * (len(self.rooms) > 1)} by name"
