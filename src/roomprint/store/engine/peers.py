"""The server processes that share a store: which one leads, and messages between them."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.store.engine.database import Database, Unavailable

log = logging.getLogger(__name__)

_CHANNEL = "roomprint"
_LEADER_LOCK = 0x726F6F6D02
_PIECE = 1900  # characters: a notification holds under 8000 bytes
_NOTIFY = sa.text(f"SELECT pg_notify('{_CHANNEL}', piece) FROM unnest(CAST(:pieces AS text[])) AS piece")


@contextmanager
def alone(folder: Path, refusal: str | None = None) -> Iterator[None]:
    """Hold a SQLite store for one server. The system drops the lock however the process ends."""
    (folder / "serve.lock").touch(0o600)
    with closing(sqlite3.connect(folder / "serve.lock", timeout=2, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")  # so that a server starts on a full disk
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise RoomprintError(
                refusal or f"Another server is using {folder}. Stop it, or use PostgreSQL to run several."
            ) from error
        yield


def has_leader(connection: sa.Connection) -> bool:
    """Whether a server is running on PostgreSQL. If not, none leads until the transaction ends."""
    return not connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(_LEADER_LOCK)))


def send(connection: sa.Connection, message: str) -> None:
    """Every process gets the message if the transaction commits, whole and in the order of commits."""
    starts = range(0, len(message), _PIECE)
    # Each piece says how many follow it. That also keeps them distinct, as PostgreSQL drops repeats.
    pieces = [f"{len(starts) - 1 - i} {message[start : start + _PIECE]}" for i, start in enumerate(starts)]
    connection.execute(_NOTIFY, {"pieces": pieces})


class Listener(threading.Thread):
    """Receives messages, and leads while its connection holds a lock. Callbacks run in this thread."""

    def __init__(
        self,
        database: Database,
        on_connect: Callable[[], object],
        on_message: Callable[[str], object],
        on_lead: Callable[[bool], object],
    ) -> None:
        super().__init__(name="peers", daemon=True)
        self._database, self._on_connect, self._on_message, self._on_lead = database, on_connect, on_message, on_lead
        self.stopping = threading.Event()

    def run(self) -> None:
        import psycopg

        while not self.stopping.is_set():
            try:
                with self._database.explaining():
                    pooled = self._database.engine.raw_connection()
                connection: Any = pooled.driver_connection
                pooled.detach()
                with closing(connection):
                    self._listen(connection)
            except (psycopg.Error, Unavailable) as error:
                log.debug("Not listening to the database: %s", error)
            self._on_lead(False)
            self.stopping.wait(0.5)

    def _listen(self, connection: Any) -> None:
        connection.autocommit = True
        # Should this host vanish, the database must notice soon and free the lock.
        connection.execute(
            "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = 40000"
        )
        connection.execute(f"LISTEN {_CHANNEL}")
        self._on_connect()
        leading, pieces = False, []
        while not self.stopping.is_set():
            if not leading and connection.execute("SELECT pg_try_advisory_lock(%s)", [_LEADER_LOCK]).fetchone()[0]:
                self._on_lead(leading := True)
            for notification in connection.notifies(timeout=0.5):
                following, _, piece = notification.payload.partition(" ")
                pieces.append(piece)
                if following == "0":
                    self._on_message("".join(pieces))
                    pieces = []
