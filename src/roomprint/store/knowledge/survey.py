"""A site's labelled scans, in sessions. `edits` changes and removes them."""

import time
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.core.names import identity
from roomprint.core.readings import ENOUGH_SCANS
from roomprint.core.scans import LABELS, Scans
from roomprint.store.directory import Names
from roomprint.store.engine import schema
from roomprint.store.engine.database import Database, Missing, Row
from roomprint.store.engine.schema import devices, sessions, sites, walks
from roomprint.store.names import Spellings, device_identity, rooms_of
from roomprint.store.records import Label, Record, to_records, to_scans, unmistakable

RESTORABLE_DAYS = 7
DAY = 86_400.0

survey = schema.named(schema.survey)

_KEPT = survey.c.deleted.is_(None)


@dataclass(frozen=True)
class Room:
    name: str
    scans: int
    distinct: int  # cached repeats count once
    sessions: int
    last: float | None
    enough: bool


@dataclass(frozen=True)
class Session:
    id: int
    device: str
    scans: int  # in use; 0 for a deleted session
    deleted_scans: int
    deleted: float | None  # when scans were last deleted from it
    start: float | None
    end: float | None
    rooms: tuple[str, ...]
    label: Label | None  # if all its scans have the same
    walked: bool  # its scans were placed between taps


@dataclass(frozen=True)
class Removal:
    time: float
    scans: int
    rooms: tuple[str, ...]


class Survey:
    def __init__(self, database: Database, site: int) -> None:
        self._database, self._site = database, site
        self._ours = survey.c.site == site

    def start(self, device: str = "") -> int:
        """Open a session. It shows once it has a scan."""
        with self._database.writing() as connection:
            return self.open_session(connection, self.device_spellings(connection).of(device))

    def add(self, session: int, scans: Scans) -> None:
        """Add labelled scans to a session. They are on disk when this returns."""
        with self._database.writing() as connection:
            owner = sa.select(sessions.c.device).where(sessions.c.site == self._site, sessions.c.id == session)
            if (device := connection.scalar(owner)) is None:
                raise Missing(f"There is no session {session}.")
            self.insert(connection, [row(session, replace(record, device=device)) for record in _labelled(scans)])

    def extend(self, scans: Scans) -> int:
        """Add a table of labelled scans in their own sessions, but none that is here already. Returns how many."""
        with self._database.writing() as connection:
            stored = to_records(self._scans(connection))
            known, spellings = {_sameness(record) for record in stored}, self.device_spellings(connection)
            opened: dict[tuple[str, str], tuple[int, float | None]] = {}
            rows = []
            for record in _labelled(scans):
                if _sameness(record) not in known:
                    record.device = spellings.adopt(record.device)
                    last = opened.get(stay := (record.device, record.stay))
                    session = last[0] if last and record.follows(last[1]) else self.open_session(connection, stay[0])
                    opened[stay] = session, record.time
                    rows.append(row(session, record))
            self.insert(connection, rows)
        return len(rows)

    def open_session(self, connection: sa.Connection, device: str) -> int:
        opening = sessions.insert().values(site=self._site, device=device).returning(sessions.c.id)
        return int(connection.execute(opening).scalar_one())

    def insert(self, connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
        """Each room is stored as the site spells it."""
        if rows:
            self.touch(connection)  # first: it makes other processes wait, and so see these rooms
            names = Names(connection, self._site)
            named = dict.fromkeys(row["room"] for row in rows if row["room"])
            usual = all(self._is_taught(connection, names.rooms.all_ids(room)) for room in named)
            rooms = Spellings(named) if usual else self.room_spellings(connection)
            spelt = {room: rooms.adopt(room) for room in named}
            names.add(schema.rooms, spelt.values())
            stored = [row | {"room": names.room_id(spelt.get(row["room"]))} for row in rows]
            connection.execute(schema.survey.insert().values(site=self._site), stored)

    def _is_taught(self, connection: sa.Connection, ids: list[int]) -> bool:
        stored = schema.survey.c
        query = sa.select(stored.id).where(stored.site == self._site, stored.room.in_(ids), stored.deleted.is_(None))
        return connection.scalar(query.limit(1)) is not None

    def room_spelling(self, room: str) -> str:
        with self._database.reading() as connection:
            return self.room_spellings(connection).of(room)

    def room_spellings(self, connection: sa.Connection) -> Spellings:
        """Of the rooms that are taught, then of those in the layout, then of those that could be restored."""
        first = sa.func.min(survey.c.id)
        query = sa.select(survey.c.room, sa.func.count() > sa.func.count(survey.c.deleted)).group_by(survey.c.room)
        taught = connection.execute(query.where(self._ours, survey.c.room.is_not(None)).order_by(first)).all()
        layout = connection.scalar(sa.select(sites.c.layout).where(sites.c.id == self._site)) or {}
        drawn = map(Names(connection, self._site).to_names.room, rooms_of(layout))
        spellings = Spellings([*(room for room, kept in taught if kept), *drawn])
        for room, _ in taught:
            spellings.adopt(room)
        return spellings

    def device_spellings(self, connection: sa.Connection) -> Spellings:
        """Of the devices that the site follows, then of those that only its survey names."""
        live = sa.select(devices.c.name).where(devices.c.site == self._site)
        surveyed = sa.select(sessions.c.device).where(sessions.c.site == self._site).distinct()
        return Spellings([*sorted(connection.scalars(live)), *sorted(connection.scalars(surveyed))], device_identity)

    def rename_device(self, connection: sa.Connection, old: str, new: str) -> None:
        renamed = (
            connection.execute(table.update().filter_by(site=self._site, device=old).values(device=new)).rowcount
            for table in (schema.survey, sessions)
        )
        if sum(renamed):
            self.touch(connection)

    def anonymise(self, connection: sa.Connection, device: str) -> None:
        """Its scans keep a name of their own, since the model allows for each device's radio."""
        theirs = sessions.c.site == self._site, sessions.c.device == device
        if first := connection.scalar(sa.select(sa.func.min(sessions.c.id)).where(*theirs)):
            self.rename_device(connection, device, f"erased device {first}")

    def holds(self, connection: sa.Connection, device: str, digest: int, start: float, end: float) -> bool:
        same = survey.c.device == device, survey.c.time.between(start, end), survey.c.digest == digest
        return connection.scalar(sa.select(survey.c.id).where(self._ours, _KEPT, *same).limit(1)) is not None

    def repeats(self, connection: sa.Connection, session: int, content: int) -> bool:
        same = survey.c.session == session, survey.c.content == content
        return connection.scalar(sa.select(survey.c.id).where(_KEPT, *same).limit(1)) is not None

    def touch(self, connection: sa.Connection, **values: Any) -> None:
        """Make the model stale, and set these columns of the site."""
        values |= {"version": sites.c.version + 1, "changed": time.time()}
        connection.execute(sites.update().where(sites.c.id == self._site).values(values))

    def scans(self) -> Scans:
        """All that is not deleted."""
        with self._database.reading() as connection:
            return self._scans(connection)

    def _scans(self, connection: sa.Connection) -> Scans:
        names = ("readings", "ranges", "id", "device", "session", "time", "heading", *LABELS)
        rows = connection.execute(sa.select(*survey.c[names]).where(self._ours, _KEPT).order_by(survey.c.id)).all()
        columns: dict[str, Any] = {name: [found[i] for found in rows] for i, name in enumerate(names)}
        return to_scans(**columns)

    def review(self, session: int) -> list[Row]:
        """A session's scans in the order they came, the deleted ones too."""
        with self._database.reading() as connection:
            query = sa.select(survey).where(self._ours, survey.c.session == session).order_by(survey.c.id)
            if rows := list(connection.execute(query)):
                return rows
        raise Missing(f"There is no session {session}.")

    def rooms(self) -> list[Room]:
        count = sa.func.count
        query = (
            sa.select(survey.c.room, count(), count(survey.c.content.distinct()), count(survey.c.session.distinct()))
            .add_columns(sa.func.max(survey.c.time))
            .where(self._ours, _KEPT, survey.c.room.is_not(None))
            .group_by(survey.c.room)
        )
        with self._database.reading() as connection:
            found = connection.execute(query).all()
            again = self._equal_by_chance(connection, [name for name, n, unlike, *_ in found if unlike < n])
        return [
            Room(name, n, unlike + again[name], stays, last, unlike + again[name] >= ENOUGH_SCANS)
            for name, n, unlike, stays, last in sorted(found)
        ]

    def _equal_by_chance(self, connection: sa.Connection, rooms: list[str]) -> Counter[str]:
        """For each room, how many scans equal an earlier one without being a cached copy."""
        before = sa.func.lag(survey.c.content).over(
            partition_by=[*survey.c["room", "device"]], order_by=[*survey.c["time", "id"]]
        )
        listed = sa.select(*survey.c["id", "room", "content"], before.label("before"))
        scans = listed.where(self._ours, _KEPT, survey.c.room.in_(rooms)).subquery().c
        fresh = sa.select(sa.func.min(scans.id).label("id"), sa.func.count().label("times"))
        fresh = fresh.where(scans.content.is_distinct_from(scans.before)).group_by(scans.room, scans.content)
        equal = fresh.having(sa.func.count() > 1).subquery().c
        query = sa.select(survey.c.room, survey.c.readings, equal.times).where(survey.c.id == equal.id)
        again = Counter[str]()
        for room, readings, times in connection.execute(query):
            again[room] += 0 if unmistakable(readings) else times - 1
        return again

    def sessions(self, only: int | None = None) -> list[Session]:
        """Oldest first, deleted ones included."""
        keys = survey.c["session", "device", *LABELS]
        query = sa.select(
            *keys,
            sa.func.count().label("scans"),
            sa.func.count(survey.c.deleted).label("gone"),
            sa.func.max(survey.c.deleted).label("deleted"),
            sa.func.min(survey.c.time).label("start"),
            sa.func.max(survey.c.time).label("end"),
        ).where(self._ours, sa.true() if only is None else survey.c.session == only)
        parts: dict[int, list[Row]] = {}
        with self._database.reading() as connection:
            for part in connection.execute(query.group_by(*keys, _KEPT).order_by(survey.c.session)):
                parts.setdefault(part.session, []).append(part)
            walked = set(connection.scalars(sa.select(walks.c.session).filter_by(site=self._site)))
        return [_summarise(own, session in walked) for session, own in parts.items()]

    def session(self, session: int) -> Session:
        if found := self.sessions(session):
            return found[0]
        raise Missing(f"There is no session {session}.")

    def removals(self) -> list[Removal]:
        """Those that can still be restored, newest first."""
        query = sa.select(survey.c.deleted, survey.c.room, sa.func.count()).where(self._ours, ~_KEPT)
        found: dict[float, dict[str | None, int]] = {}
        with self._database.reading() as connection:
            for when, room, count in connection.execute(query.group_by(survey.c.deleted, survey.c.room)):
                found.setdefault(when, {})[room] = count
        return [
            Removal(when, sum(rooms.values()), tuple(sorted(filter(None, rooms))))
            for when, rooms in sorted(found.items(), reverse=True)
        ]

    def purge(self, now: float) -> None:
        """Remove for good what was deleted over a week ago."""
        with self._database.writing(urgent=True) as connection:
            expired = schema.survey.c.deleted < now - RESTORABLE_DAYS * DAY
            connection.execute(schema.survey.delete().where(schema.survey.c.site == self._site, expired))
            emptied = ~sa.exists().where(schema.survey.c.session == walks.c.session)
            gone = sa.select(walks.c.session).where(walks.c.site == self._site, emptied)
            connection.execute(sessions.delete().where(sessions.c.id.in_(gone)))  # with their taps and paces


def row(session: int, record: Record) -> dict[str, Any]:
    """A record as a row of the survey."""
    fields = {name: getattr(record, name) for name in ("device", "time", "heading", "readings", "ranges")}
    fields["offline"] = sorted(record.offline) or None
    return fields | vars(record.label) | {"session": session, "content": record.content(), "digest": record.digest()}


def _sameness(record: Record) -> Hashable:
    """Equal for a scan and what a file gives back of it. One with a time is the same under any later name or label."""
    if record.time is not None and not record.is_empty:
        return round(record.time * 1e6), record.content()
    label = replace(record.label, room=identity(record.label.room or ""))
    return device_identity(record.device), record.time, label, record.content()


def _labelled(scans: Scans) -> Iterable[Record]:
    if not (scans.given("room") | scans.positioned).all():
        raise RoomprintError("Some of these scans have no label. A survey's scans need a room, or both x and y.")
    return to_records(scans)


def _summarise(parts: list[Row], walked: bool) -> Session:
    shown = [part for part in parts if not part.gone] or parts
    labels = {Label.of(part) for part in shown}
    return Session(
        id=parts[0].session,
        device=parts[0].device,
        scans=sum(part.scans - part.gone for part in parts),
        deleted_scans=sum(part.gone for part in parts),
        deleted=max((part.deleted for part in parts if part.gone), default=None),
        start=min((part.start for part in shown if part.start is not None), default=None),
        end=max((part.end for part in shown if part.end is not None), default=None),
        rooms=tuple(sorted({label.room for label in labels if label.room})),
        label=labels.pop() if len(labels) == 1 else None,
        walked=walked,
    )
