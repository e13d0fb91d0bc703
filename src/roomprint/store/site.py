"""One site: its settings, layout and model, and the way to its survey."""

import time
from dataclasses import dataclass, fields, replace
from typing import Any

import sqlalchemy as sa

from roomprint.core.layout import Layout
from roomprint.store.engine.database import Database, Missing
from roomprint.store.engine.schema import edits, models, sites
from roomprint.store.knowledge.survey import Survey
from roomprint.store.names import respelt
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
    fitted_on: int  # the version that it was fitted on
    trail: str  # of the edits, as JSON

    @property
    def names(self) -> tuple[float | None, str]:
        """Equal while the site has the same rooms."""
        return self.fitted, self.trail


def statuses(database: Database, *which: sa.ColumnElement[bool]) -> list[Status]:
    query = sa.select(
        *sites.c["id", "name", "settings", "version", "changed", "roster"],
        sites.c.tried < sites.c.version,
        sites.c.failure,
        models.c.fitted,
        sa.func.coalesce(models.c.version, 0),
        sites.c.trail,
    )
    with database.reading() as connection:
        rows = connection.execute(query.select_from(sites.outerjoin(models)).where(*which).order_by(sites.c.name))
        return [Status(id, name, Settings.model_construct(**settings), *rest) for id, name, settings, *rest in rows]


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
        with self.database.writing() as connection:
            old = Settings.model_construct(**self.column(connection, "settings", lock=True))
            new = old.model_copy(update=changes)
            connection.execute(sites.update().where(self._this).values(settings=new.model_dump()))
            if new.method != old.method:
                self.survey.touch(connection)
        return new

    def layout(self) -> Layout:
        with self.database.reading() as connection:
            return Layout.from_dict(self.column(connection, "layout"))

    def set_layout(self, layout: Layout) -> None:
        with self.database.writing() as connection:
            self.replace_layout(connection, layout)

    def overlay_layout(self, layout: Layout) -> None:
        """Make the layout what `overlaid` gives, with its rooms as the site spells them."""
        with self.database.writing() as connection:
            old = Layout.from_dict(self.column(connection, "layout", lock=True))
            if (new := respelt(overlaid(old, layout), self.survey.room_spellings(connection))) != old:
                self.replace_layout(connection, new)

    def replace_layout(self, connection: sa.Connection, layout: Layout) -> None:
        """Edits of the old layout can then no longer be undone."""
        self.survey.touch(connection, layout=layout.to_dict(), edited=sites.c.edited + 1)
        connection.execute(edits.delete().where(edits.c.site == self.id))

    def model_file(self) -> bytes | None:
        """The last model that was fitted, however stale."""
        with self.database.reading() as connection:
            data: bytes | None = connection.scalar(sa.select(models.c.data).where(models.c.site == self.id))
        return data

    def set_model(self, version: int, id: str | None = None, data: bytes | None = None) -> None:
        """Store the model that was fitted on this version of the site; an empty survey gives none."""
        with self.database.writing() as connection:
            if self._tried(connection, version, None):
                connection.execute(models.delete().where(models.c.site == self.id))
                if data is not None:
                    row = {"site": self.id, "id": id, "fitted": time.time(), "version": version, "data": data}
                    connection.execute(models.insert(), row)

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
