"""Connections and transactions, alike for SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from roomprint.core.errors import RoomprintError
from roomprint.store.engine.schema import REVISION

Row = sa.Row[*tuple[Any, ...]]

_MIGRATION_LOCK = 0x726F6F6D01
_SITE_LOCKS = 0x726F6F6D03 << 20
_PATIENCE = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 3, "tcp_user_timeout": 20_000}


class Missing(RoomprintError):
    """The site, session, room, device or key does not exist."""


class Unavailable(RoomprintError):
    """The database did not do the work. The same request may succeed later."""

    def __init__(self, message: str, public: str | None = None) -> None:
        super().__init__(message)
        self.public = public or message  # for clients, who are not told where the database is


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.shared = url.get_backend_name() == "postgresql"
        self.place = url.set(query={}).render_as_string() if self.shared else url.database
        self.engine = sa.create_engine(
            url,
            connect_args=_PATIENCE if self.shared else {"timeout": 30, "isolation_level": None},
            pool_pre_ping=self.shared,
            max_overflow=20 if self.shared else -1,
            hide_parameters=True,  # errors get logged, and parameters are people's whereabouts
            json_serializer=lambda value: to_json(value).decode(),
            json_deserializer=from_json,
        )
        # SQLite's writers wait by sleeping and retrying, so a busy one could starve the rest.
        self._turn = nullcontext() if self.shared else threading.Lock()
        if not self.shared:
            sa.event.listen(self.engine, "connect", _prepare_sqlite)
        if self._revision() != REVISION:
            self._migrate()

    @contextmanager
    def reading(self, snapshot: bool = False) -> Iterator[sa.Connection]:
        """With `snapshot`, all statements see the database as it was at the first."""
        with self.explaining(), self.engine.connect() as connection:
            if snapshot:
                connection.exec_driver_sql(
                    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ" if self.shared else "BEGIN"
                )
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._turn, self.explaining(), self.engine.begin() as connection:
            if not self.shared:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            cure = "that it is running and has disk space" if self.shared else "the disk's free space and the file"
            public = f"The server's database failed{'' if self.shared else f' ({cause})'}. Try again later."
            raise Unavailable(f"The database {self.place} failed: {cause}. Check {cure}.", public) from error

    def scrub(self) -> None:
        """Empty SQLite's log, which still holds what was just erased. Gives way to any long reader."""
        if not self.shared:
            with self._turn, self.reading() as connection:
                connection.detach()  # so that its impatience is not handed on
                connection.exec_driver_sql("PRAGMA busy_timeout = 300")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def take_turn(self, connection: sa.Connection, site: int) -> None:
        """Wait until no other transaction that took its turn on the site is left. SQLite has only one anyway."""
        if self.shared:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SITE_LOCKS + site)))

    def insert_new(self, table: sa.Table) -> sa.Insert:
        """An insert that skips rows which are already there."""
        if self.shared:
            from sqlalchemy.dialects import postgresql

            return postgresql.insert(table).on_conflict_do_nothing()
        return table.insert().prefix_with("OR IGNORE")

    def _revision(self) -> str | None:
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def _migrate(self) -> None:
        from alembic import command, config, util  # slow to import, and seldom needed

        settings = config.Config()
        settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self.writing() as connection:
            if self.shared:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise RoomprintError(f"{self.place} was written by a newer roomprint. Upgrade roomprint.") from error


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    for pragma in (
        "journal_mode = WAL",
        "synchronous = FULL",  # a commit survives a power cut
        "foreign_keys = ON",
        "secure_delete = ON",  # erased history is overwritten
        "journal_size_limit = 16000000",
    ):
        connection.execute(f"PRAGMA {pragma}")
