"""Learning outside lessons: from corrections, and from everyday use."""

import asyncio

from roomprint.server.api.base import Admin, SiteReader, Teacher, keyed_router
from roomprint.server.api.schemas.emitters import ExperienceState, NewCorrection
from roomprint.server.http.gate import Refused
from roomprint.server.live import control
from roomprint.server.live.teaching.correction import Correction, correct
from roomprint.store.edits import Edits, Entry
from roomprint.store.edits.corrections import WouldReplace
from roomprint.store.edits.journal import NotACorrection
from roomprint.store.knowledge.experience import Experiences
from roomprint.store.tracks.devices import Devices
from roomprint.store.values import Id

router = keyed_router("use")


@router.post("/correction")
async def correct_room(access: Teacher, body: NewCorrection) -> Correction:
    """Say which room a device is in, and so teach it the stay in progress. The room may be new. Needs learn."""
    store = access.site.store
    device = await asyncio.to_thread(Devices(store).get, access.device("learn", body.device))
    period = None if body.start is None or body.end is None else (body.start, body.end)
    try:
        correction = await asyncio.to_thread(correct, store, device, body.room, period, access.key.allows("admin"))
    except WouldReplace as error:
        raise Refused(403, str(error)) from error
    await control.follow_edit(access.hub, access.site)
    return correction


@router.delete("/correction")
async def undo_correction(access: Teacher, version: Id) -> Entry:
    """Take back a correction, given its `version`, while it is the newest edit. Needs learn."""
    device = access.key.device and access.device("learn", access.key.device)
    try:
        entry = await asyncio.to_thread(Edits(access.site.store).undo_correction, version, device)
    except NotACorrection as error:
        raise Refused(403, str(error)) from error
    await control.follow_edit(access.hub, access.site)
    return entry


@router.get("/experience")
def get_experience(access: SiteReader) -> ExperienceState:
    """What use has added to the taught survey. Needs read."""
    progress = Experiences(access.site.store).progress()
    learning = access.site.store.status().settings.learn_from_use
    return ExperienceState(learning=learning, through=progress.through or None, learned=progress.summary)


@router.delete("/experience", status_code=204)
def forget_experience(access: Admin) -> None:
    """Go back to the taught survey, for good. Learning, if it is on, starts again from now. Needs admin."""
    Experiences(access.site.store).forget()
