"""Events by cursor and as a stream, and the zones and limits that they are about."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, Header, Query
from pydantic import Field

from roomprint.core.errors import RoomprintError
from roomprint.core.names import emitter_id
from roomprint.server.api.base import Admin, Reader, SiteReader, keyed_router
from roomprint.server.api.periods import UTC, existing, moment, scope_of, spelt_room
from roomprint.server.api.schemas.base import Reply
from roomprint.server.api.sse import EventStream, message
from roomprint.server.http.web import Access
from roomprint.server.live.alerts.following import follow
from roomprint.store.alerts.events import Event, EventLog, EventType, Selection
from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.alerts.zones import Limit, Rooms, Scope, Zones
from roomprint.store.engine.schema import events
from roomprint.store.names import Spellings
from roomprint.store.values import Id, Name, Strict

MAX_EVENTS = 10_000

router = keyed_router("events")


class EventPage(Reply):
    events: list[Event] = Field(description="Oldest first")
    cursor: int = Field(description="Send it as `after` to get what follows")


class Zone(Strict):
    rooms: Rooms


def _selection(
    scope: Annotated[Scope, Depends(scope_of)],
    type: Annotated[list[EventType] | None, Query(description="May be given several times")] = None,
) -> Selection:
    return Selection(types=sorted(set(type or ())), **scope.model_dump())


Moment = Annotated[Name | None, Query(description="Seconds since 1970, or an ISO 8601 date or time")]
Selected = Annotated[Selection, Depends(_selection)]


@router.get("/events")
def list_events(
    access: Reader,
    selection: Selected,
    after: Annotated[Id | None, Query(description="A cursor, or 0 for the oldest. Without it, the latest.")] = None,
    before: Annotated[Id | None, Query(description="An id, to page back from")] = None,
    start: Moment = None,
    end: Moment = None,
    timezone: Annotated[ZoneInfo, Query(description="Of dates, and of times without an offset")] = UTC,
    limit_name: Name | None = None,
    receiver: Name | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_EVENTS)] = 100,
) -> EventPage:
    """Who entered, left, stayed too long or went silent, and what else needs attention. Needs read."""
    which = []
    if before is not None:
        which.append(events.c.id < before)
    if start:
        which.append(events.c.time >= moment(start, timezone))
    if end:
        which.append(events.c.time <= moment(end, timezone, days_later=1))
    if limit_name:
        which.append(events.c.limit == Spellings(Zones(access.site.store).get().limits).of(limit_name))
    if receiver:
        which.append(events.c.receiver == emitter_id(receiver))
    return EventPage.model_validate(EventLog(access.site.store).read(selection, after, limit, *which))


@router.get("/events/stream", response_class=EventStream, responses={200: {"model": Event}})
async def stream_events(
    access: Reader,
    selection: Selected,
    after: Annotated[Id | None, Query(description="A cursor. Without it, from now on.")] = None,
    last_event_id: Annotated[Id | None, Header(description="Takes the place of `after`")] = None,
) -> EventStream:
    """The same events as server-sent events, each with its cursor as the `id`. Needs read."""
    cursor = after if last_event_id is None else last_event_id
    if cursor is None:
        cursor = await asyncio.to_thread(EventLog(access.site.store).last)
    return EventStream(access, _messages(access, selection, cursor))


async def _messages(access: Access, selection: Selection, after: int) -> AsyncGenerator[bytes]:
    async with aclosing(follow(access.hub, access.site, selection, after)) as pages:
        async for page in pages:
            yield b"".join(message(event, event.id) for event in page.events)


@router.get("/zones")
def list_zones(access: Reader) -> dict[str, list[str]]:
    """The rooms of each zone. Needs read."""
    return Zones(access.site.store).get().zones


@router.put("/zone", status_code=204)
def put_zone(access: Admin, name: Name, body: Zone) -> None:
    """Make a zone, or replace its rooms. A device enters or leaves it with its next scan. Needs admin."""
    zones = Zones(access.site.store)
    kept = set().union(*zones.get().zones.values())  # even if they are no more
    zones.put_zone(name, [room if room in kept else spelt_room(access, room) for room in body.rooms])


@router.delete("/zone", status_code=204)
def delete_zone(access: Admin, name: Name) -> None:
    """Needs admin."""
    zones = Zones(access.site.store)
    if zones.get().zone(name) in {hook.selection.zone for hook in Webhooks(access.site.store).all()}:
        raise RoomprintError("A webhook is about this zone. Remove it first.")
    zones.remove_zone(name)


@router.get("/limits")
def list_limits(access: SiteReader) -> dict[str, Limit]:
    """The limits on stays and on counts, by name. Needs read, for all devices."""
    return Zones(access.site.store).get().limits


@router.put("/limit", status_code=204)
def put_limit(access: Admin, name: Name, body: Limit) -> None:
    """Make or replace a limit on stays, or one that counts devices. Needs admin."""
    Zones(access.site.store).put_limit(name, body.model_copy(update=existing(access, body)))


@router.delete("/limit", status_code=204)
def delete_limit(access: Admin, name: Name) -> None:
    """Needs admin."""
    Zones(access.site.store).remove_limit(name)
