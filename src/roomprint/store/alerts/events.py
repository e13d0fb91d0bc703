"""The log of events. They are numbered in the order of their commits, so that a cursor never passes one unseen."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import Field

from roomprint.store.alerts.zones import Scope
from roomprint.store.engine.schema import event_counts, events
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
    device: str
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


PresenceEvent = Event


class Selection(Scope):
    types: list[EventType] = Field(default=[], max_length=10, description="Empty for all")


class Page(NamedTuple):
    events: list[Event]
    cursor: int  # no event of the selection up to this id is left out


_COLUMNS = [field.name for field in fields(Event)]
_ADD = events.insert()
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
        while (last := connection.scalar(_COUNT, {"of": self._site, "more": len(new)})) is None:
            connection.execute(self._database.insert_new(event_counts).values(site=self._site, last=0))
        for id, event in enumerate(new, last - len(new) + 1):
            event.id = id
        rows = [{"site": self._site} | {name: getattr(event, name) for name in _COLUMNS} for event in new]
        connection.execute(_ADD, rows)

    def last(self) -> int:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(event_counts.c.last).where(event_counts.c.site == self._site)) or 0

    def read(self, selection: Selection, after: int | None, limit: int, *which: sa.ColumnElement[bool]) -> Page:
        """The first `limit` events after a cursor; or, given none, the latest. Oldest first."""
        last = self.last()
        query = sa.select(*events.c[*_COLUMNS]).where(
            *self._selected(selection, after or 0), events.c.id <= last, *which
        )
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(events.c.id.desc() if after is None else events.c.id).limit(limit))
            found = sorted((Event(*row) for row in rows), key=lambda event: event.id)
        return Page(found, found[-1].id if after is not None and len(found) == limit else last)

    def among(self, ids: Sequence[int]) -> list[Event]:
        """Those that are still kept."""
        query = sa.select(*events.c[*_COLUMNS]).where(events.c.site == self._site, events.c.id.in_(ids))
        with self._database.reading() as connection:
            return [Event(*row) for row in connection.execute(query.order_by(events.c.id))]

    def count(self, selection: Selection, after: int) -> int:
        with self._database.reading() as connection:
            return connection.execute(sa.select(sa.func.count()).where(*self._selected(selection, after))).scalar_one()

    def _selected(self, selection: Selection, after: int) -> list[sa.ColumnElement[bool]]:
        which = [events.c[name] == value for name in Scope.model_fields if (value := getattr(selection, name))]
        if selection.types:
            which.append(events.c.type.in_(selection.types))
        return [events.c.site == self._site, events.c.id > after, *which]
