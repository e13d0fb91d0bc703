"""One site: its settings, layout and model, and the way to its survey."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout
from roomprint.core.names import identity
from roomprint.store.directory import Basis, Directory, Names, translated_layout
from roomprint.store.engine.database import Database, Missing, Row
from roomprint.store.engine.schema import edits, models, rooms, sites
from roomprint.store.knowledge.survey import Survey
from roomprint.store.names import rooms_of
from roomprint.store.settings import Settings


@dataclass(frozen=True)
class Status:
    id: int
    name: str
    settings: Settings
    version: int  # counts changes to the survey, the layout and the method
    changed: float  # when; 0 asks for a refit without delay
    roster: int
    stale: bool  # something changed since the last attempt to fit
    failure: str | None  # why that attempt failed
    fitted: float | None  # when the stored model was
    fitted_on: Basis
    trail: str  # of the edits, as JSON
    rooms: Directory

    @property
    def names(self) -> tuple[float | None, str, Directory]:
        """Equal while the site has the same rooms."""
        return self.fitted, self.trail, self.rooms

    @property
    def basis(self) -> Basis:
        return Basis(self.version, self.rooms.ids)

    @property
    def room_keys(self) -> Mapping[str, str]:
        """For each room's name, text that stays the same through every rename, export and import."""
        return self.rooms.keys


def statuses(database: Database, *which: sa.ColumnElement[bool]) -> list[Status]:
    query = sa.select(
        *sites.c["id", "name", "settings", "version", "changed", "roster"],
        *sites.c["tried", "failure", "trail", "naming"],
        *models.c["fitted", "rooms"],
        models.c.version.label("fitted_on"),
    )
    with database.reading() as connection:
        rows = connection.execute(query.select_from(sites.outerjoin(models)).where(*which).order_by(sites.c.name))
        return [_status(connection, row) for row in rows.all()]


def _status(connection: sa.Connection, row: Row) -> Status:
    return Status(
        id=row.id,
        name=row.name,
        settings=Settings.model_construct(**row.settings),
        version=row.version,
        changed=row.changed,
        roster=row.roster,
        stale=row.tried < row.version,
        failure=row.failure,
        fitted=row.fitted,
        fitted_on=Basis(row.fitted_on or 0, row.rooms or {}),
        trail=row.trail,
        rooms=Names(connection, row.id, row.naming).rooms,
    )


def overlaid(old: Layout, new: Layout) -> Layout:
    """The parts that the new layout has, such as its doors, and the old one's others."""
    return replace(old, **{part.name: given for part in fields(new) if (given := getattr(new, part.name))})


class Site:
    def __init__(self, database: Database, id: int, name: str) -> None:
        self.database, self.id, self.name = database, id, name
        self.survey = Survey(database, id)
        self._this = sites.c.id == id

    def status(self) -> Status:
        if found := statuses(self.database, self._this):
            return found[0]
        raise self._gone()

    def configure(self, **changes: Any) -> Settings:
        """Change some of the settings."""
        with self.database.writing(urgent=True) as connection:
            old = Settings.model_construct(**self.column(connection, "settings", lock=True))
            new = old.model_copy(update=changes)
            if new.title and new.title != old.title and self.is_title_taken(connection, new.title):
                raise RoomprintError(f"Another site is called {new.title} already. Choose another name.")
            connection.execute(sites.update().where(self._this).values(settings=new.model_dump()))
            if new.method != old.method:
                self.survey.touch(connection)
        return new

    def is_title_taken(self, connection: sa.Connection, title: str) -> bool:
        others = connection.execute(sa.select(sites.c.name, sites.c.settings).where(~self._this))
        return identity(title) in {identity(settings.get("title") or name) for name, settings in others}

    def layout(self) -> Layout:
        with self.database.reading() as connection:
            return self.read_layout(connection)

    def read_layout(self, connection: sa.Connection, lock: bool = False) -> Layout:
        stored = self.column(connection, "layout", lock)
        return Layout.from_dict(translated_layout(stored, Names(connection, self.id).to_names.room))

    def stored_layout(self, connection: sa.Connection, layout: Layout) -> dict[str, Any]:
        """The layout as its column holds it."""
        names, given = Names(connection, self.id), layout.to_dict()
        names.add(rooms, rooms_of(given))
        return translated_layout(given, names.to_ids.room)

    def set_layout(self, layout: Layout) -> None:
        with self.database.writing() as connection:
            self.replace_layout(connection, layout)

    def replace_layout(self, connection: sa.Connection, layout: Layout) -> None:
        """Edits of the old layout can then no longer be undone."""
        edited = sites.c.edited + 1
        self.survey.touch(connection, layout=self.stored_layout(connection, layout), edited=edited, moved=edited)
        connection.execute(edits.delete().where(edits.c.site == self.id))

    def model_file(self) -> bytes | None:
        """The last model that was fitted, however stale."""
        with self.database.reading() as connection:
            data: bytes | None = connection.scalar(sa.select(models.c.data).where(models.c.site == self.id))
        return data

    def set_model(self, basis: Basis, id: str | None = None, data: bytes | None = None) -> None:
        """Store the model that was fitted on this state of the site; an empty survey gives none."""
        with self.database.writing() as connection:
            if self._tried(connection, basis.version, None):
                connection.execute(models.delete().where(models.c.site == self.id))
                if data is not None:
                    row = {"site": self.id, "id": id, "fitted": time.time(), "data": data}
                    connection.execute(models.insert(), row | vars(basis))

    def hurry(self, even_if_fresh: bool = False) -> None:
        """Ask the server to refit at once, if there is anything to fit or a failure to retry."""
        with self.database.writing() as connection:
            wanted = sa.or_(sites.c.tried < sites.c.version, sites.c.failure.is_not(None), sa.literal(even_if_fresh))
            connection.execute(sites.update().where(self._this, wanted).values(version=sites.c.version + 1, changed=0))

    def record_failure(self, version: int, reason: str) -> None:
        with self.database.writing() as connection:
            self._tried(connection, version, reason)

    def _tried(self, connection: sa.Connection, version: int, failure: str | None) -> bool:
        """False if another process has meanwhile fitted a later version."""
        attempt = sites.update().where(self._this, sites.c.tried <= version).values(tried=version, failure=failure)
        return connection.execute(attempt).rowcount > 0

    def column(self, connection: sa.Connection, name: str, lock: bool = False) -> Any:
        query = sa.select(sites.c[name]).where(self._this)
        if (value := connection.scalar(query.with_for_update(key_share=True) if lock else query)) is None:
            raise self._gone()
        return value

    def _gone(self) -> Missing:
        return Missing(f"The site {self.name!r} has been removed.")
