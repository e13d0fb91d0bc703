"""An edit in progress: what it may do to a site, and the notes from which it can be undone."""

import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout, Plan
from roomprint.core.scans import LABELS
from roomprint.store.alerts import watches
from roomprint.store.alerts.watches import Watch
from roomprint.store.edits.followers import FOLLOWERS, change_devices
from roomprint.store.edits.moves import Level, Move
from roomprint.store.engine import schema
from roomprint.store.engine.schema import plans, survey
from roomprint.store.names import Spellings
from roomprint.store.records import Label
from roomprint.store.site import Site
from roomprint.store.tracks.devices import Device
from roomprint.store.values import Strict

Condition = sa.ColumnElement[bool]


class Taken(RoomprintError):
    """The name is in use. The same edit with `merge` makes the two rooms one."""


class Edit(Strict):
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
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    layout: dict[str, Any]
    rows: list[Overwritten] = []
    moves: list[Move] = []  # whose inverses reach what has come since, and what has no rows here
    watches: dict[str, tuple[Watch, Watch]] = {}  # before and after a move
    newest_scan: int = 0
    added_pictures: list[str] = []
    dropped_pictures: list[tuple[str, str, int, int, bytes]] = []


_PICTURE = ("name", "media_type", "width", "height", "data")


class Draft:
    def __init__(self, connection: sa.Connection, site: Site, layout: Layout) -> None:
        self.connection, self.site, self.layout = connection, site, layout
        self.level: Level | None = None  # the floor on which the edit can be seen
        self.scans = 0  # how many of the survey's it changed
        self.moves: list[Move] = []
        self.dropped: int | None = None  # the edit that it undoes, if that one's moves have no inverse
        newest = connection.scalar(sa.select(sa.func.max(survey.c.id)))
        self.undo = Undo(layout=layout.to_dict(), newest_scan=newest or 0)

    def labels(self, *which: Condition) -> list[Label]:
        """The different labels of the scans in use."""
        query = sa.select(*survey.c[*LABELS]).where(survey.c.site == self.site.id, survey.c.deleted.is_(None), *which)
        return [Label.of(row) for row in self.connection.execute(query.distinct())]

    def rooms(self) -> set[str]:
        """Those that are taught or in the layout."""
        taught = sa.select(survey.c.room).where(survey.c.site == self.site.id, survey.c.deleted.is_(None)).distinct()
        placed = (entry.room for entries in (self.layout.outlines, self.layout.emitters) for entry in entries)
        doors = (room for door in self.layout.doors for room in door)
        return set(filter(None, (*self.connection.scalars(taught), *placed, *doors)))

    def spelling(self, room: str, besides: str | None = None) -> str:
        """The name as the site spells it already, if it does."""
        return Spellings(sorted(self.rooms() - {besides or ""})).of(room)

    def update(self, table: sa.Table, values: dict[str, Any], *which: Condition) -> None:
        self._overwrite(table, values, lambda _: values, which)

    def move(self, move: Move, invertible: bool = True, *which: Condition) -> None:
        """Move the emitters, the survey with its removed scans, and all followers."""
        self.layout = replace(self.layout, emitters=tuple(map(move, self.layout.emitters)))
        self._overwrite(survey, LABELS, lambda old: vars(move(Label(**old))), which)
        self.moves.append(move)
        before = watches.read(self.connection, self.site)
        for follow in FOLLOWERS:
            follow(self.connection, self.site, move)
        after = watches.read(self.connection, self.site)
        self.undo.watches |= {key: (old, new) for key, old in before.items() if (new := after.get(key, old)) != old}
        if invertible:
            self.undo.moves.append(move)

    def spare(self, table: sa.Table, target: dict[str, Any], source: dict[str, Any]) -> None:
        """Rows that are at a move's target already, as a forgotten room's history, do not go back with it."""
        there = sa.select(table.c.id).filter_by(site=self.site.id, **target)
        if ids := list(self.connection.scalars(there)):
            self.undo.rows.append(Overwritten(table.name, ids, target, source))

    def remove_scans(self, *which: Condition) -> None:
        self.update(survey, {"deleted": time.time()}, survey.c.deleted.is_(None), *which)

    def stop_lessons(self, concerned: Callable[[Label], bool]) -> None:
        def stop(device: Device) -> None:
            if (lesson := device.running) and concerned(lesson.label):
                device.learning = replace(lesson, state="stopped")

        change_devices(self.connection, self.site, stop)

    def set_plans(self, wanted: Iterable[Plan]) -> None:
        """A picture that no plan shows any more goes, but is kept for undoing."""
        before = {plan.image for plan in self.layout.plans}
        self.layout = replace(self.layout, plans=tuple(wanted))
        after = {plan.image for plan in self.layout.plans}
        self.undo.added_pictures += after - before
        self.undo.dropped_pictures += self._drop_pictures(before - after)

    def revert(self, undo: Undo) -> None:
        present = watches.read(self.connection, self.site)
        for move in reversed(undo.moves):
            self.move(move.inverse(), False, survey.c.id > undo.newest_scan)
        untouched = {key: old for key, (old, new) in undo.watches.items() if present.get(key) == new}
        watches.write(self.connection, self.site, untouched)
        self._write(Overwritten(rows.table, rows.ids, rows.new, rows.old) for rows in reversed(undo.rows))
        self._drop_pictures(undo.added_pictures)
        for picture in undo.dropped_pictures:
            row = dict(zip(_PICTURE, picture, strict=True), site=self.site.id)
            self.connection.execute(self.site.database.insert_new(plans), row)
        self.layout = Layout.from_dict(undo.layout)

    def _drop_pictures(self, names: Iterable[str]) -> list[Any]:
        dropping = plans.delete().where(plans.c.site == self.site.id, plans.c.name.in_(names))
        return list(map(tuple, self.connection.execute(dropping.returning(*plans.c[_PICTURE]))))

    def _overwrite(
        self,
        table: sa.Table,
        columns: Iterable[str],
        change: Callable[[dict[str, Any]], dict[str, Any]],
        which: Iterable[Condition],
    ) -> None:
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
