"""Learning outside lessons: from corrections, and from everyday use."""

from roomprint.server.api.base import Admin, SiteReader, Teacher, keyed_router
from roomprint.server.api.schemas.emitters import ExperienceState, NewCorrection
from roomprint.server.live.correction import Correction, correct
from roomprint.store.knowledge.experience import Experiences
from roomprint.store.tracks.devices import Devices

router = keyed_router("use")


@router.post("/correction")
def correct_room(access: Teacher, body: NewCorrection) -> Correction:
    """Say which room a device is in, and so teach it the stay in progress. The room may be new. Needs learn."""
    device = Devices(access.site.store).get(access.device("learn", body.device))
    period = None if body.start is None or body.end is None else (body.start, body.end)
    return correct(access.site.store, device, body.room, period)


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
