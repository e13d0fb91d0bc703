"""Connections and transactions, alike for SQLite and PostgreSQL."""

import math
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from roomprint.core.errors import RoomprintError
from roomprint.store.engine.disk import Disk

Row = sa.Row[*tuple[Any, ...]]

_SITE_LOCKS = 0x726F6F6D03 << 20
_BUSY_SECONDS = 30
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
        self.file = None if self.shared else Path(url.database or "")
        self.disk = Disk(self.file) if self.file else None
        self.engine = sa.create_engine(
            url,
            connect_args=_PATIENCE if self.shared else {"timeout": _BUSY_SECONDS, "isolation_level": None},
            pool_pre_ping=self.shared,
            max_overflow=20 if self.shared else -1,
            hide_parameters=True,  # errors get logged, and parameters are people's whereabouts
            json_serializer=lambda value: to_json(value).decode(),
            json_deserializer=from_json,
        )
        # SQLite's writers wait by sleeping and retrying, so a busy one could starve the rest.
        self._turn = nullcontext() if self.shared else threading.RLock()
        if not self.shared:
            sa.event.listen(self.engine, "connect", _prepare_sqlite)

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
    def writing(self, urgent: bool = False) -> Iterator[sa.Connection]:
        """One transaction, which is on disk when the block ends. An `urgent` one works on a full disk too."""
        with self.using_reserve() if urgent else self._turn, self.explaining(), self.engine.begin() as connection:
            if not self.shared:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def using_reserve(self) -> Iterator[None]:
        """Give the block the turn to write and, on a full disk, the reserve's space."""
        with self._turn:
            released = self.disk is not None and self.disk.release_reserve()
            try:
                yield
            finally:
                if released:
                    with suppress(Unavailable):
                        self.scrub()
                    self.lay_reserve()

    def lay_reserve(self) -> None:
        if self.disk:
            with self._turn:
                self.disk.lay_reserve()

    def require_space(self) -> None:
        """For what can be done without, and would take the last of the disk."""
        if self.disk and self.disk.is_full():
            raise Unavailable(
                f"The disk of {self.place} is full. Check its free space.",
                "The server's disk is full. Try again later.",
            )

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
                connection.exec_driver_sql("PRAGMA busy_timeout = 300")
                try:
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")

    def bytes_used(self) -> tuple[int, int]:
        """The bytes of SQLite's file that hold something, and those that do not."""
        with self.reading() as connection:
            unused, count, size = (
                connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
                for name in ("freelist_count", "page_count", "page_size")
            )
        return (count - unused) * size, unused * size

    def shrink(self) -> None:
        """Give the unused part of SQLite's file back to the disk, in steps that keep its log small."""
        if self.shared:
            return
        before = math.inf
        while 0 < (unused := self.bytes_used()[1]) < before:
            before = unused
            with self.using_reserve(), self.reading() as connection:
                driver: Any = connection.connection.driver_connection
                with suppress(sqlite3.OperationalError):  # then no page was given back, which ends the loop
                    driver.executescript("PRAGMA incremental_vacuum(200)")  # as a statement, it would do one page
        self.scrub()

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


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    for pragma in (
        "journal_mode = WAL",
        "synchronous = FULL",  # a commit survives a power cut
        "foreign_keys = ON",
        "secure_delete = ON",  # erased history is overwritten
        "journal_size_limit = 16000000",
    ):
        connection.execute(f"PRAGMA {pragma}")
