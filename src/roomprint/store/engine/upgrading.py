"""Bringing a database to this release's revision, and the copy that allows going back."""

import logging
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.store.engine import peers
from roomprint.store.engine.copies import copy_file
from roomprint.store.engine.database import Database, Unavailable
from roomprint.store.engine.schema import REVISION

log = logging.getLogger(__name__)

COPY_DAYS = 30  # it holds people's whereabouts, which no setting and no erasing reaches

_MIGRATION_LOCK = 0x726F6F6D01


def upgrade(database: Database) -> None:
    """A new database gets its tables. One that is up to date is only read."""
    with database.reading() as connection:
        revision = revision_of(connection)
    if revision == REVISION:
        return
    if revision and revision > REVISION:
        raise RoomprintError(f"{database.place} was written by a newer roomprint. Upgrade roomprint.")
    if database.file is None:
        _upgrade_postgresql(database)
    else:
        _upgrade_sqlite(database, database.file, is_new=revision is None)


def revision_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def copy_before(file: Path, deed: str) -> Path:
    copy = file.with_name(f"{file.name}.before-{deed}")
    try:
        copy_file(file, copy)
    except RoomprintError as error:
        size = file.stat().st_size / 1e6
        raise RoomprintError(
            f"{error} A copy of about {size:,.0f} MB must be kept first, so nothing was changed."
        ) from error
    log.info("The database as it was is kept as %s. A server deletes that after %d days.", copy, COPY_DAYS)
    return copy


def expire_copies(file: Path) -> None:
    for copy in file.parent.glob(f"{file.name}.before-*"):
        if copy.stat().st_mtime < time.time() - COPY_DAYS * 86_400:
            copy.unlink()


def _upgrade_sqlite(database: Database, file: Path, is_new: bool) -> None:
    older_server = f"An older roomprint is serving {file.parent}, or another is upgrading it. Stop it, or wait."
    with nullcontext() if is_new else peers.alone(file.parent, older_server):
        with database.reading() as connection:
            if revision_of(connection) == REVISION:  # another process was quicker
                return
        if not is_new:
            copy_before(file, REVISION)
            log.info("Upgrading the database. With many raw scans that takes minutes.")
        with database.writing() as connection:
            connection.exec_driver_sql("PRAGMA secure_delete = OFF")  # or the log would grow by all that is dropped
            _migrate(connection)
        database.engine.dispose()
        with suppress(Unavailable), database.reading() as connection:  # without it, the file only does not shrink
            connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            connection.exec_driver_sql("VACUUM")
        database.scrub()


def _upgrade_postgresql(database: Database) -> None:
    with database.writing() as connection:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        if revision_of(connection) == REVISION:  # another process was quicker
            return
        if peers.has_leader(connection):
            raise RoomprintError(f"An older roomprint is serving {database.place}. Stop all its servers first.")
        _migrate(connection)


def _migrate(connection: sa.Connection) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    settings = config.Config()
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    settings.attributes["connection"] = connection
    command.upgrade(settings, "head")
