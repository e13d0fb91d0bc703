"""Surveying by walking, and how far the survey has come."""

import asyncio

from pydantic import Field

from roomprint.server.api.base import Admin, Teacher, keyed_router
from roomprint.server.api.edits import apply
from roomprint.server.api.schemas.base import Reply
from roomprint.store.edits.walks import AddWalk
from roomprint.store.knowledge.walks import Covered, Tap, Walks
from roomprint.store.values import Id, Name

router = keyed_router("survey")


class NewWalk(AddWalk):
    id: Name | None = Field(None, description="Random text. Sent again, it gets the same reply and does nothing.")


class AddedWalk(Reply):
    session: int
    scans: int = Field(description="How many joined the survey")
    summary: str
    version: int = Field(description="That the edit made")


class StoredWalk(Reply):
    taps: list[Tap]
    steps: int = Field(description="If 0, its scans were placed by time")


@router.post("/walks")
async def add_walk(access: Teacher, body: NewWalk) -> AddedWalk:
    """Survey by walking: send the taps once the walk's last scan has arrived. It is one edit. Needs learn."""
    walk = AddWalk(device=access.device("learn", body.device), taps=body.taps, version=body.version)
    entry = await apply(access, walk, request=body.id)
    session = await asyncio.to_thread(Walks(access.site.store).begun_at, walk.device, walk.taps[0].time)
    return AddedWalk(session=session, scans=entry.scans, summary=entry.summary, version=entry.version)


@router.get("/walks/{session}")
def get_walk(access: Admin, session: Id) -> StoredWalk:
    """The taps of a session that was walked. The edit `move tap` corrects one. Needs admin."""
    return StoredWalk.model_validate(Walks(access.site.store).get(session))


@router.get("/coverage")
def get_coverage(access: Teacher) -> list[Covered]:
    """Where on each floor the survey has scans, to the metre. Needs learn."""
    return Walks(access.site.store).coverage()
