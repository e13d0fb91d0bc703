"""The access points, beacons and fixed receivers of a site."""

import asyncio
import time
from typing import Annotated, Any

from fastapi import Body

from roomprint.core.names import emitter_id
from roomprint.server.api.base import Admin, SiteReader, keyed_router
from roomprint.server.api.schemas.emitters import EmitterChange, EmitterState
from roomprint.server.live.hub import LiveSite
from roomprint.server.upkeep.checking import recent_scans
from roomprint.store.knowledge.emitters import MAX_EMITTERS, Emitters, Note
from roomprint.store.knowledge.experience import Experiences

LATEST_SCANS = 200

router = keyed_router("emitters")


@router.get("/emitters")
def list_emitters(access: SiteReader) -> list[EmitterState]:
    """Those of the model, the layout, the owner and the latest scans. The layout has their places. Needs read."""
    site = access.site
    notes, receivers = Emitters(site.store).all(), site.receivers.known.copy()
    placed = {emitter.id for emitter in site.store.layout().emitters}
    heard = {id: dbm for scan in recent_scans(site, LATEST_SCANS).dicts() for id, dbm in scan.items()}
    uses, loudest = _uses(site, notes), _loudest(site)
    return [
        EmitterState(
            id=id,
            title=(note := notes.get(id, Note())).title or (receivers[id].title if id in receivers else None),
            receiver=id in receivers or note.area is not None,
            placed=id in placed,
            loudest=loudest.get(id),
            use=uses.get(id, "unused"),
            rssi=heard.get(id),
            replaces=note.replaces,
        )
        for id in sorted({*notes, *receivers, *placed, *heard, *uses})
    ]


@router.patch("/emitters", status_code=204)
async def change_emitters(access: Admin, body: Annotated[list[EmitterChange], Body(max_length=MAX_EMITTERS)]) -> None:
    """Name emitters, say when one was moved, or which older one it replaces and takes the map of. Needs admin."""
    changes = {emitter_id(entry.id): entry.model_dump(exclude={"id"}, exclude_unset=True) for entry in body}
    for fields in changes.values():
        if fields.get("replaces"):
            fields["replaces"] = emitter_id(fields["replaces"])
        if fields.get("moved"):
            fields["moved"] = min(fields["moved"], time.time())
    await asyncio.to_thread(Emitters(access.site.store).change, changes)


def _uses(site: LiveSite, notes: dict[str, Note]) -> dict[str, Any]:
    learned = Experiences(site.store).progress().summary
    replaced = [*(old for _, old in learned.replaced), *(note.replaces for note in notes.values() if note.replaces)]
    uses = dict.fromkeys(site.model.emitters if site.model else (), "used")
    uses |= dict.fromkeys(learned.dead, "dead") | dict.fromkeys(learned.travelling, "travelling")
    return uses | dict.fromkeys(replaced, "replaced")


def _loudest(site: LiveSite) -> dict[str, str]:
    if (model := site.model) is None:
        return {}
    return {model.emitters[number]: room for number, room in model.profile.loudest_rooms(model.method.places).items()}
