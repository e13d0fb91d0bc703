"""Copying a whole database while it is in use."""

import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.store.engine.database import Database
from roomprint.store.engine.schema import metadata


def copy_file(source: Path, target: Path) -> None:
    """A SQLite database of any revision, as one file without a log."""
    with replacing(target) as scratch:
        try:
            with closing(sqlite3.connect(source, timeout=30)) as connection:
                connection.execute("VACUUM INTO ?", [str(scratch)])
        except sqlite3.Error as error:
            raise RoomprintError(f"Cannot copy {source} to {target}: {error}. Check the disk's free space.") from error


def copy_rows(source: Database, target: Database) -> None:
    """In place of all that the target holds, in one transaction."""
    with source.reading(snapshot=True) as reading, target.writing() as writing:
        for table in reversed(metadata.sorted_tables):
            writing.execute(table.delete())
        for table in metadata.sorted_tables:
            at_once = 1 if "data" in table.c else 5000  # those hold files
            for rows in reading.execute(table.select().execution_options(yield_per=at_once)).partitions():
                writing.execute(table.insert(), [row._asdict() for row in rows])
            if target.shared and table.autoincrement_column is not None:
                numbered = table.autoincrement_column
                sequence = sa.func.pg_get_serial_sequence(f'"{table.name}"', numbered.name)
                writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(numbered))))
