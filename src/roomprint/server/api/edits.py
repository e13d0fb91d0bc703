"""Changing the plan and the survey by whole, versioned edits, and undoing them."""

import asyncio
from typing import Annotated

from pydantic import Field

from roomprint.server.api.base import Admin, Teacher, keyed_router
from roomprint.server.api.schemas.base import Reply
from roomprint.server.http.web import Access
from roomprint.server.live import control
from roomprint.store import edits
from roomprint.store.edits import Edit, Edits, Entry
from roomprint.store.edits.walks import MoveTap
from roomprint.store.values import Id, Name, Strict

router = keyed_router("edits")


class Versioned(Strict):
    version: Id = Field(description="From `GET edits`. If the site has been edited since, the reply is 412.")
    id: Name | None = Field(
        default=None, description="Random text. Sent again, it gets the same reply and does nothing."
    )


class NewEdit(Versioned):
    edit: Annotated[
        edits.SetOutline
        | edits.RemoveOutline
        | edits.SetDoor
        | edits.SetDoorway
        | edits.SetPicture
        | edits.Scale
        | edits.SetFloor
        | edits.RemoveFloor
        | edits.SetLayout
        | edits.SetEmitter
        | edits.SetSensor
        | edits.Rename
        | edits.RenameGroup
        | edits.Forget
        | edits.Relabel
        | MoveTap
        | edits.Remove
        | edits.Restore,
        Field(discriminator="do"),
    ]


class Journal(Reply):
    version: int = Field(description="Counts edits and undoings")
    moved: int = Field(description="The last version from which a position or a floor's number means something else")
    undoable: list[Entry] = Field(description="Newest first; empty unless the key is an admin's")


@router.get("/edits")
def list_edits(access: Teacher) -> Journal:
    """The version of the plan and the survey. Read it before them. Needs learn."""
    journal = Edits(access.site.store)
    version, entries = journal.state()
    return Journal(version=version, moved=journal.moved(), undoable=entries if access.key.allows("admin") else [])


@router.post("/edits")
async def make_edit(access: Admin, body: NewEdit) -> Entry:
    """Make all of one change, or none of it. A room's name that is in use gives 409. Needs admin."""
    return await apply(access, body.edit, body.version, body.id)


@router.post("/edits/undo")
async def undo_edit(access: Admin, body: Versioned) -> Entry:
    """Take back the newest edit, and return it. The last 100 can be, for a week. Needs admin."""
    entry = await asyncio.to_thread(Edits(access.site.store).undo, body.version, body.id)
    await _follow(access)
    return entry


async def apply(access: Access, edit: Edit, version: int | None = None, request: str | None = None) -> Entry:
    entry = await asyncio.to_thread(Edits(access.site.store).apply, edit, version, request)
    await _follow(access)
    return entry


async def _follow(access: Access) -> None:
    await access.hub.refresh()
    await control.drop_lost_rooms(access.hub, access.site)
