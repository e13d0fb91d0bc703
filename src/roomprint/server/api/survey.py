"""Reviewing and correcting what was learned. The model follows every change."""

import asyncio
from typing import Annotated

from fastapi import Query

from roomprint.server.api.base import Admin, SiteReader, keyed_router
from roomprint.server.api.earth import to_metres
from roomprint.server.api.edits import apply
from roomprint.server.api.schemas.survey import Count, Relabelling, Renaming, SurveyScan
from roomprint.server.http.web import Access
from roomprint.store import Label, Room, Session
from roomprint.store.edits import Edit, Forget, Relabel, Remove, Rename, Restore
from roomprint.store.edits.rooms import StoredRoom
from roomprint.store.edits.scans import Stretch
from roomprint.store.knowledge.survey import Removal
from roomprint.store.records import flatten
from roomprint.store.values import Id

LOCATED_IN_REVIEW = 2000

router = keyed_router("survey")


@router.get("/rooms")
def list_rooms(access: SiteReader) -> list[Room]:
    """The surveyed rooms, and whether each has enough scans. Needs read."""
    return access.site.store.survey.rooms()


@router.post("/rooms/rename")
async def rename_room(access: Admin, body: Renaming) -> Count:
    """Rename a room in the survey, the layout and the history. An existing name merges the two. Needs admin."""
    return Count(scans=(await apply(access, Rename(old=body.old, new=body.new, merge=True))).scans)


@router.delete("/rooms")
async def forget_room(access: Admin, name: StoredRoom) -> Count:
    """Delete a room's scans. Their sessions can be restored for a week. Needs admin."""
    return Count(scans=(await apply(access, Forget(room=name))).scans)


@router.get("/sessions")
def list_sessions(access: Admin) -> list[Session]:
    """Oldest first. A deleted session has `scans` 0, and is listed while it can be restored. Needs admin."""
    return access.site.store.survey.sessions()


@router.get("/removals")
def list_removals(access: Admin) -> list[Removal]:
    """What was removed from the survey in the last week, newest first. Needs admin."""
    return access.site.store.survey.removals()


@router.get("/sessions/{session}/scans")
def review_session(access: Admin, session: Id) -> list[SurveyScan]:
    """A session's scans in order, the deleted ones too. Needs admin."""
    reviewed = []
    for number, row in enumerate(access.site.store.survey.review(session)):
        scan = flatten(row.readings)
        fix = access.site.locate(scan, row.device) if number < LOCATED_IN_REVIEW else None
        room = fix.room if fix else None
        gone = row.deleted is not None
        reviewed.append(
            SurveyScan(id=row.id, time=row.time, label=Label.of(row), heard=len(scan), deleted=gone, looks_like=room)
        )
    return reviewed


@router.patch("/sessions/{session}")
async def relabel_session(access: Admin, session: Id, body: Relabelling) -> Session:
    """Give a session, or a stretch of it, another label in place of the old one. Needs admin."""
    await to_metres(access, [body])
    return await _edited(
        access, session, Relabel(session=session, first=body.first, last=body.last, **vars(body.label))
    )


@router.delete("/sessions/{session}")
async def delete_session(access: Admin, session: Id, stretch: Annotated[Stretch, Query()]) -> Session:
    """Delete a session, or trim a stretch from it. Needs admin."""
    return await _edited(access, session, Remove(session=session, first=stretch.first, last=stretch.last))


@router.post("/sessions/{session}/restore")
async def restore_session(access: Admin, session: Id) -> Session:
    """Bring back all that was deleted from the session in the last week. Needs admin."""
    return await _edited(access, session, Restore(session=session))


async def _edited(access: Access, session: int, edit: Edit) -> Session:
    await apply(access, edit)
    return await asyncio.to_thread(access.site.store.survey.session, session)
