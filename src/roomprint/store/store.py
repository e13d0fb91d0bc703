"""Opening a store, and its list of sites."""

import os
import re
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.core.files import default_folder
from roomprint.store.complaints import worded
from roomprint.store.directory import new_naming
from roomprint.store.engine.database import Database, Missing
from roomprint.store.engine.schema import sites
from roomprint.store.engine.upgrading import upgrade
from roomprint.store.site import Site, Status, statuses

FILE = "roomprint.db"
# Safe in URLs, MQTT topics and Home Assistant's ids.
SITE_NAME = worded(r"^[a-z0-9][a-z0-9_-]{0,39}$", "may have up to 40 of a-z, 0-9, - and _, as in ward-3")


class Store:
    """The SQLite file in `folder`, made if need be; or the PostgreSQL database at `url`."""

    def __init__(self, folder: str | os.PathLike[str] | None = None, url: str | None = None) -> None:
        self.folder = None if url else Path(folder or default_folder()).absolute()
        self.url = url
        try:
            self.database = Database(_sqlite(self.folder) if self.folder else _postgresql(url or ""))
        except ModuleNotFoundError as error:
            raise RoomprintError(
                f"PostgreSQL needs {error.name}. Install roomprint with its postgres extra."
            ) from error
        with self.database.using_reserve():  # SQLite cannot even read without making two small files
            upgrade(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.engine.dispose()

    def disk(self) -> tuple[int, int] | None:
        """Free and total bytes, where the store is a file."""
        disk = self.database.disk
        return (disk.free(), disk.total) if disk else None

    def sites(self) -> list[Status]:
        return statuses(self.database)

    def site(self, name: str, create: bool = False) -> Site:
        known = {status.name: status.id for status in self.sites()}
        if name.lower() in known:
            return Site(self.database, known[name.lower()], name.lower())
        if create:
            return self.add_site(name)
        others = f"Sites: {', '.join(known)}." if known else "`roomprint site add NAME` makes one."
        raise Missing(f"There is no site {name!r} in {self.database.place}. {others}")

    def add_site(self, name: str) -> Site:
        name = name.lower()
        if not re.fullmatch(SITE_NAME, name):
            raise RoomprintError(f"{name!r} cannot name a site. Use up to 40 of a-z, 0-9, - and _, as in 'ward-3'.")
        new = {"name": name, "settings": {}, "layout": {}} | dict.fromkeys(("version", "tried", "changed", "roster"), 0)
        new["naming"] = new_naming()
        with self.database.writing() as connection:
            if connection.scalar(sa.select(sites.c.id).limit(1)):  # whoever reads the broker may have no business here
                new["settings"] = {"mqtt": False}
            id = connection.scalar(self.database.insert_new(sites).values(new).returning(sites.c.id))
        if id is None:
            raise RoomprintError(f"There is already a site {name!r}. Choose another name.")
        return Site(self.database, id, name)

    def remove_site(self, site: Site) -> None:
        with self.database.writing(urgent=True) as connection:
            connection.execute(sites.delete().where(sites.c.id == site.id))
        self.database.shrink()


def database_file(folder: Path) -> Path:
    """It is made if need be."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not (folder / FILE).exists():  # closing a handle on an open database would drop this process's locks
            (folder / FILE).touch(0o600)  # SQLite gives its journal files the same mode
    except OSError as error:
        raise RoomprintError(f"Cannot keep data in {folder}: {error.strerror}. Choose another with --data.") from error
    return folder / FILE


def _sqlite(folder: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(database_file(folder)))


def _postgresql(url: str) -> sa.URL:
    try:
        parsed = sa.make_url(url)
        if parsed.get_backend_name() in ("postgres", "postgresql"):
            return parsed.set(drivername="postgresql+psycopg")
    except (sa.exc.ArgumentError, ValueError):
        pass
    raise RoomprintError("The database URL must look like postgresql://user:password@host/name.")
