"""A whole store as one SQLite file: every site with its keys, its model and its secrets."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from roomprint.core.errors import RoomprintError
from roomprint.core.files import default_folder
from roomprint.store.engine import peers
from roomprint.store.engine.copies import copy_file, copy_rows
from roomprint.store.engine.schema import REVISION
from roomprint.store.engine.upgrading import copy_before
from roomprint.store.store import FILE, Store, database_file

_HAS_SITES = "{} has sites already. Restore into an empty one, or give --replace to lose what it holds."


def back_up(output: Path, folder: Path | None = None, url: str | None = None) -> None:
    """Servers may go on. A SQLite store of an earlier release is not upgraded by this."""
    if output.exists() and not (output.is_file() and (output.stat().st_size == 0 or _is_backup(output))):
        raise RoomprintError(f"{output} is not a backup, and would be overwritten. Choose another name.")
    if url:
        with Store(url=url) as store, tempfile.TemporaryDirectory(dir=output.absolute().parent, prefix=".") as scratch:
            with Store(scratch) as copy:
                copy_rows(store.database, copy.database)
            copy_file(Path(scratch, FILE), output)
        return
    file = (folder or default_folder()) / FILE
    if not file.is_file():
        raise RoomprintError(f"There is no database in {file.parent}. Give the server's folder with --data.")
    if output.resolve() in [file.resolve().with_name(FILE + ending) for ending in ("", "-wal", "-shm")]:
        raise RoomprintError(f"{output} belongs to the database, which would be destroyed. Choose another name.")
    copy_file(file, output)


def restore(backup: Path, folder: Path | None = None, url: str | None = None, replace: bool = False) -> None:
    """All of the backup or nothing. No server may be running. Only with `replace` may the store have sites."""
    _check(backup)
    if url:
        _restore_postgresql(backup, url, replace)
    else:
        _restore_sqlite(backup, database_file(folder or default_folder()), replace)


def _restore_postgresql(backup: Path, url: str, replace: bool) -> None:
    with Store(url=url) as store, tempfile.TemporaryDirectory() as scratch:
        with store.database.reading() as connection:
            if peers.has_leader(connection):
                raise RoomprintError(f"A server is using {store.database.place}. Stop it first.")
        if store.sites() and not replace:
            raise RoomprintError(_HAS_SITES.format(store.database.place))
        shutil.copyfile(backup, Path(scratch, FILE))  # since opening it may upgrade it
        with Store(scratch) as source:
            copy_rows(source.database, store.database)


def _restore_sqlite(backup: Path, file: Path, replace: bool) -> None:
    if file.samefile(backup):
        raise RoomprintError(f"{backup} is the database itself. Give a file that `roomprint site backup` wrote.")
    with peers.alone(file.parent, f"A server is using {file.parent}. Stop it first."):
        try:
            with closing(sqlite3.connect(file, timeout=30)) as target, closing(_read_only(backup)) as source:
                if _has_sites(target):
                    if not replace:
                        raise RoomprintError(_HAS_SITES.format(file.parent))
                    copy_before(file, "restore")  # if that is the backup, `source` goes on reading the earlier one
                source.backup(target)
        except sqlite3.Error as error:
            raise RoomprintError(
                f"Cannot restore to {file}: {error}. Check the free space, or restore into a new folder with --data."
            ) from error


def _check(backup: Path) -> None:
    try:
        with closing(_read_only(backup)) as connection:
            (revision,) = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()
            whole = _has_table(connection, "survey") and connection.execute("PRAGMA quick_check").fetchone() == ("ok",)
    except sqlite3.Error:
        whole = False
    if not whole:
        raise RoomprintError(f"{backup} is not a whole backup. For an export of one site, use `roomprint site import`.")
    if revision > REVISION:
        raise RoomprintError("This backup was made by a newer roomprint. Upgrade roomprint.")


def _is_backup(file: Path) -> bool:
    """A database that is in use has a log, and a backup has none."""
    try:
        with closing(_read_only(file)) as connection:
            return _has_table(connection, "survey") and connection.execute("PRAGMA journal_mode").fetchone() != ("wal",)
    except sqlite3.Error:
        return False


def _has_sites(connection: sqlite3.Connection) -> bool:
    return _has_table(connection, "sites") and connection.execute("SELECT 1 FROM sites").fetchone() is not None


def _has_table(connection: sqlite3.Connection, name: str) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone() is not None


def _read_only(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)
