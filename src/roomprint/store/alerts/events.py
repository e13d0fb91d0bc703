"""The log of events. They are numbered in the order of their commits, so that a cursor never passes one unseen."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import Field
from pydantic_core import from_json

from roomprint.store.alerts.zones import Scope
from roomprint.store.directory import Names
from roomprint.store.engine.schema import device_id, devices, event_counts, events
from roomprint.store.site import Site

KEPT_DAYS = 30

EventType = Literal[
    "enter",
    "leave",
    "stayed",
    "silent",
    "too_few",
    "too_many",
    "count_ok",
    "battery_low",
    "receiver_silent",
    "receiver_back",
]


@dataclass(slots=True)
class Event:
    """It is about one room or one zone, or neither. Counts and receivers have no device."""

    type: EventType
    time: float
    device: str | None
    title: str | None = None
    group: str | None = None
    room: str | None = None
    zone: str | None = None
    seconds: Annotated[float | None, Field(description="How long the device had been there")] = None
    limit: Annotated[str | None, Field(description="The limit that a stay outlasted")] = None
    receiver: str | None = None
    count: Annotated[int | None, Field(description="How many devices a limit found")] = None
    volts: Annotated[float | None, Field(description="Of a battery that is low")] = None
    id: Annotated[int, Field(description="Counts up from 1 on each site")] = 0


class Selection(Scope):
    types: list[EventType] = Field(default=[], max_length=10, description="Empty for all")


class Page(NamedTuple):
    events: list[Event]
    cursor: int  # no event of the selection up to this id is left out


_PLAIN = [field.name for field in fields(Event) if field.name not in ("device", "title", "group", "room")]
_ADD = events.insert().values(site=sa.bindparam("of"), device=device_id(sa.bindparam("of"), sa.bindparam("name")))
_COUNT = (
    event_counts.update()
    .where(event_counts.c.site == sa.bindparam("of"))
    .values(last=event_counts.c.last + sa.bindparam("more"))
    .returning(event_counts.c.last)
)


class EventLog:
    def __init__(self, site: Site) -> None:
        self._site, self._database = site.id, site.database

    def append(self, connection: sa.Connection, new: Sequence[Event]) -> None:
        """Other writers of the site's events wait from here until the commit, so call it late in the transaction."""
        if not new:
            return
        names = Names(connection, self._site)
        references = [
            {
                "of": self._site,
                "name": event.device,
                "group": names.group_id(event.group),
                "room": names.room_id(event.room),
            }
            for event in new
        ]
        while (last := connection.scalar(_COUNT, {"of": self._site, "more": len(new)})) is None:
            connection.execute(self._database.insert_new(event_counts).values(site=self._site, last=0))
        for id, event in enumerate(new, last - len(new) + 1):
            event.id = id
        plain = [{name: getattr(event, name) for name in _PLAIN} for event in new]
        connection.execute(_ADD, list(map(operator.or_, references, plain)))

    def last(self) -> int:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(event_counts.c.last).where(event_counts.c.site == self._site)) or 0

    def read(self, selection: Selection, after: int | None, limit: int, *which: sa.ColumnElement[bool]) -> Page:
        """The first `limit` events after a cursor; or, given none, the latest. Oldest first."""
        last = self.last()
        order = events.c.id.desc() if after is None else events.c.id
        with self._database.reading() as connection:
            query = events.select().where(
                *self._selected(connection, selection, after or 0), events.c.id <= last, *which
            )
            found = self._events(connection, query.order_by(order).limit(limit))
        return Page(found, found[-1].id if after is not None and len(found) == limit else last)

    def among(self, ids: Sequence[int]) -> list[Event]:
        """Those that are still kept."""
        with self._database.reading() as connection:
            return self._events(connection, events.select().where(events.c.site == self._site, events.c.id.in_(ids)))

    def count(self, selection: Selection, after: int) -> int:
        with self._database.reading() as connection:
            query = sa.select(sa.func.count()).where(*self._selected(connection, selection, after))
            return connection.execute(query).scalar_one()

    def _events(self, connection: sa.Connection, query: sa.Select[Any]) -> list[Event]:
        """Oldest first, and with today's names and titles."""
        query = query.add_columns(devices.c.name, devices.c.state).outerjoin(devices)
        if not (rows := connection.execute(query).all()):
            return []
        names = Names(connection, self._site)
        titles = {state: from_json(state).get("title") for state in {row.state for row in rows} if state}
        return [
            Event(
                device=row.name,
                title=titles.get(row.state),
                group=names.group(row.group),
                room=names.room(row.room),
                **{name: row._mapping[name] for name in _PLAIN},
            )
            for row in sorted(rows, key=lambda row: row.id)
        ]

    def _selected(self, connection: sa.Connection, selection: Selection, after: int) -> list[sa.ColumnElement[bool]]:
        names = Names(connection, self._site)
        which = [events.c.site == self._site, events.c.id > after]
        if selection.room:
            which.append(events.c.room.in_(names.rooms.all_ids(selection.room)))
        if selection.group:
            which.append(events.c.group.in_(names.groups.all_ids(selection.group)))
        if selection.zone:
            which.append(events.c.zone == selection.zone)
        if selection.device:
            which.append(events.c.device == device_id(self._site, selection.device))
        if selection.types:
            which.append(events.c.type.in_(selection.types))
        return which
