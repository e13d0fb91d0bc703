"""An edit in progress: what it may do to a site, and the notes from which it can be undone."""

import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout, Plan
from roomprint.core.scans import LABELS
from roomprint.store.directory import Names, translated_layout
from roomprint.store.edits.moves import Invertible, Level, Move, Renaming, Renumbering
from roomprint.store.engine import schema
from roomprint.store.engine.schema import changes, plans, rooms, sessions, survey, taps, walks
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.names import Spellings, rooms_of
from roomprint.store.records import Label
from roomprint.store.site import Site
from roomprint.store.tracks.devices import Device, Devices
from roomprint.store.values import Strict

Condition = sa.ColumnElement[bool]


class Taken(RoomprintError):
    """The name is in use. The same edit with `merge` makes the two rooms one."""


class Change(Protocol):
    def apply(self, draft: "Draft") -> str: ...


class Edit(Strict):
    """A change that a request may ask for."""

    @abstractmethod
    def apply(self, draft: "Draft") -> str:
        """Make the change, and say in a few words what was done."""


class Overwritten(NamedTuple):
    """Rows that went from the same values to the same others."""

    table: str
    ids: list[int]
    old: dict[str, Any]
    new: dict[str, Any]


class Undo(BaseModel):
    """Edits are undone from the newest back, so the names in here are those that the site then has."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    layout: dict[str, Any]
    rows: list[Overwritten] = []
    moves: list[Invertible] = []  # whose inverses reach what has come since, and what has no rows here
    notes: dict[str, dict[str, str | None]] = {}  # of emitters
    added_sessions: list[int] = []
    corrected: int | None = None  # the id of the device, if the edit was a correction
    newest_scan: int = 0
    replaces_ground: bool = False  # it removes a floor, or puts other outlines in the place of all
    added_pictures: list[str] = []
    dropped_pictures: list[tuple[str, str, int, int, bytes]] = []


_PICTURE = ("name", "media_type", "width", "height", "data")


class Draft:
    def __init__(self, connection: sa.Connection, site: Site, layout: Layout) -> None:
        self.connection, self.site, self.layout = connection, site, layout
        self.level: Level | None = None  # the floor on which the edit can be seen
        self.scans = 0  # how many of the survey's it changed
        self.moves: list[Move] = []
        self.renamed = False  # a room or a group
        newest = connection.scalar(sa.select(sa.func.max(survey.c.id)))
        self.undo = Undo(layout=layout.to_dict(), newest_scan=newest or 0)

    @property
    def names(self) -> Names:
        return Names(self.connection, self.site.id)

    def in_room(self, room: str) -> Condition:
        """For scans of the survey."""
        return survey.c.room.in_(self.names.rooms.all_ids(room))

    def labels(self, *which: Condition) -> list[Label]:
        """The different labels of the scans in use."""
        query = sa.select(*survey.c[*LABELS]).where(survey.c.site == self.site.id, survey.c.deleted.is_(None), *which)
        names = self.names
        return [_label(row._asdict(), names) for row in self.connection.execute(query.distinct()).all()]

    def taught(self) -> set[str]:
        """The rooms that have scans in use."""
        query = sa.select(survey.c.room).where(survey.c.site == self.site.id, survey.c.deleted.is_(None)).distinct()
        return set(filter(None, map(self.names.room, self.connection.scalars(query).all())))

    def rooms(self) -> set[str]:
        """Those that are taught or in the layout."""
        return self.taught() | set(rooms_of(self.layout.to_dict()))

    def standing(self) -> set[str]:
        """The rooms that are more than a name in a door."""
        return self.taught() | set(rooms_of(replace(self.layout, doors=()).to_dict()))

    def spelling(self, room: str, besides: str | None = None) -> str:
        """The name as the site spells it already, if it does."""
        return Spellings(sorted(self.rooms() - {besides or ""})).of(room)

    def update(self, table: sa.Table, values: dict[str, Any], *which: Condition) -> None:
        self.overwrite(table, values, lambda _: values, which)

    def relabel(self, change: Callable[[Label], Label], *which: Condition) -> None:
        """Change the labels of the survey's scans, the removed ones too."""
        names = self.names

        def stored(old: dict[str, Any]) -> dict[str, Any]:
            before = _label(old, names)
            after = change(before)
            return vars(after) | {"room": old["room"] if after.room == before.room else names.room_id(after.room)}

        self.overwrite(survey, LABELS, stored, which)

    def rename(self, table: sa.Table, old: str, new: str, keeps_key: bool) -> None:
        """As `Names.rename`. Nothing else is written, since all that is stored holds ids."""
        query = sa.select(*table.c["id", "name", "merged"]).filter_by(site=self.site.id).order_by(table.c.id)
        self.names.add(table, [old])
        before = self.connection.execute(query).all()
        self.names.rename(table, old, new, keeps_key)
        for was, now in zip(before, self.connection.execute(query), strict=False):
            if was != now:
                values = ({"name": row.name, "merged": row.merged} for row in (was, now))
                self.undo.rows.append(Overwritten(table.name, [was.id], *values))
        if table is rooms:
            self.layout = Layout.from_dict(translated_layout(self.layout.to_dict(), Renaming({old: new}).room))
        self.renamed = True

    def move(self, move: Invertible, *which: Condition) -> None:
        """Move the emitters, these scans of the survey, the walks' taps, the devices and the history."""

        def move_tap(old: dict[str, Any]) -> dict[str, Any]:
            new = move(Label(**old))
            return {name: getattr(new, name) for name in old}

        self.overwrite(taps, ("x", "y", "floor", "building"), move_tap, ())
        self._move(move, *which)

    def _move(self, move: Invertible, *which: Condition) -> None:
        def move_device(device: Device) -> None:
            device.fix = device.fix and move(device.fix)
            device.learning = device.learning and replace(device.learning, label=move(device.learning.label))

        self.layout = replace(self.layout, emitters=tuple(map(move, self.layout.emitters)))
        self.relabel(move, *which)
        Devices(self.site).change_all(self.connection, move_device)
        if isinstance(move, Renumbering):
            there = changes.c.floor == move.old.floor, sa.func.coalesce(changes.c.building, "") == move.old.building
            renumbering = changes.update().values(floor=move.new.floor, building=move.new.building or None)
            self.connection.execute(renumbering.where(changes.c.site == self.site.id, *there))
        self.moves.append(move)
        self.undo.moves.append(move)

    def spare(self, table: sa.Table, target: dict[str, Any], source: dict[str, Any]) -> None:
        """Rows that are at a move's target already, as a removed floor's history, do not go back with it."""
        there = sa.select(table.c.id).filter_by(site=self.site.id, **target)
        if ids := list(self.connection.scalars(there)):
            self.undo.rows.append(Overwritten(table.name, ids, target, source))

    def remove_scans(self, *which: Condition) -> None:
        self.update(survey, {"deleted": time.time()}, survey.c.deleted.is_(None), *which)

    def stop_lessons(self, concerned: Callable[[Label], bool]) -> None:
        def stop(device: Device) -> None:
            if (lesson := device.running) and concerned(lesson.label):
                device.learning = replace(lesson, state="stopped")

        Devices(self.site).change_all(self.connection, stop)

    def set_plans(self, wanted: Iterable[Plan]) -> None:
        """A picture that no plan shows any more goes, but is kept for undoing."""
        before = {plan.image for plan in self.layout.plans}
        self.layout = replace(self.layout, plans=tuple(wanted))
        after = {plan.image for plan in self.layout.plans}
        self.undo.added_pictures += after - before
        self.undo.dropped_pictures += self._drop_pictures(before - after)

    def revert(self, undo: Undo) -> None:
        backwards = [Overwritten(rows.table, rows.ids, rows.new, rows.old) for rows in reversed(undo.rows)]
        if renamings := [rows for rows in backwards if "name" in rows.new]:  # an edit renames after it has moved
            self._write(renamings)
            self.names.renew()
            self.renamed = True
        for move in reversed(undo.moves):
            self._move(move.inverse(), survey.c.id > undo.newest_scan)
        self._write(rows for rows in backwards if "name" not in rows.new)
        Emitters(self.site).write(self.connection, undo.notes)
        added = survey.c.site == self.site.id, survey.c.session.in_(undo.added_sessions)
        self.connection.execute(survey.delete().where(*added))
        walked = sa.select(walks.c.session).where(walks.c.session.in_(undo.added_sessions))
        self.connection.execute(sessions.delete().where(sessions.c.id.in_(walked)))  # with their taps and paces
        self._drop_pictures(undo.added_pictures)
        for picture in undo.dropped_pictures:
            row = dict(zip(_PICTURE, picture, strict=True), site=self.site.id)
            self.connection.execute(self.site.database.insert_new(plans), row)
        self.layout = Layout.from_dict(undo.layout)
        self.undo.replaces_ground = undo.replaces_ground

    def _drop_pictures(self, names: Iterable[str]) -> list[Any]:
        dropping = plans.delete().where(plans.c.site == self.site.id, plans.c.name.in_(names))
        return list(map(tuple, self.connection.execute(dropping.returning(*plans.c[_PICTURE]))))

    def overwrite(
        self,
        table: sa.Table,
        columns: Iterable[str],
        change: Callable[[dict[str, Any]], dict[str, Any]],
        which: Iterable[Condition],
    ) -> None:
        """Change these columns of some rows, in a way that can be undone."""
        alike: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        query = sa.select(table.c.id, *table.c[*columns]).where(table.c.site == self.site.id, *which)
        for id, *values in self.connection.execute(query):
            alike[tuple(values)].append(id)
        olds = ((dict(zip(columns, found, strict=True)), ids) for found, ids in alike.items())
        changed = [Overwritten(table.name, ids, old, new) for old, ids in olds if (new := change(old)) != old]
        self._write(changed)
        self.undo.rows += changed
        if table is survey:
            self.scans += sum(len(rows.ids) for rows in changed)

    def _write(self, changed: Iterable[Overwritten]) -> None:
        """Only to rows that still hold the old values, since SQLite may give a deleted row's id to another."""
        for (name, columns), alike in groupby(changed, lambda rows: (rows.table, tuple(rows.new))):
            table = schema.metadata.tables[name]
            same = (table.c[column].is_not_distinct_from(sa.bindparam(f"old_{column}")) for column in columns)
            update = table.update().where(table.c.id == sa.bindparam("row"), table.c.site == self.site.id, *same)
            values = [
                rows.new | {f"old_{column}": rows.old[column] for column in columns} | {"row": id}
                for rows in alike
                for id in rows.ids
            ]
            self.connection.execute(update, values)


def _label(stored: dict[str, Any], names: Names) -> Label:
    return replace(Label(**stored), room=names.room(stored["room"]))
