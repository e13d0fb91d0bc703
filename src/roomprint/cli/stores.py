"""What the commands that work on a store share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from roomprint.core.errors import RoomprintError

if TYPE_CHECKING:
    from roomprint.store import Store

Data = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The data folder. [default: ROOMPRINT_DATA, or your own]")
]
Database = Annotated[
    str | None, typer.Option(metavar="URL", envvar="ROOMPRINT_DATABASE", help="Use PostgreSQL in place of a folder.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def file_option(help: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, metavar="FILE", help=help)


def open_store(data: Path | None, database: str | None) -> "Store":
    from roomprint.store import Store

    check_one_store(data, database)
    return Store(data, database)


def check_one_store(data: Path | None, database: str | None) -> None:
    if data and database:
        raise RoomprintError(
            "Both --data and a database URL are given. Drop one; the URL may be in ROOMPRINT_DATABASE."
        )


def read_text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeError as error:
        raise RoomprintError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
