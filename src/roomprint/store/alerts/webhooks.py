"""Webhooks: where a site's events are posted, and how far each receiver has got."""

import base64
import secrets
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import AfterValidator, Field, HttpUrl

from roomprint.core.errors import RoomprintError
from roomprint.store.alerts.events import EventLog, Selection
from roomprint.store.directory import Names
from roomprint.store.engine.database import Database, Missing
from roomprint.store.engine.schema import webhooks
from roomprint.store.site import Site

MAX_WEBHOOKS = 20


def _plain(url: str) -> str:
    try:
        parsed = HttpUrl(url)
    except ValueError:
        raise ValueError("give a whole address, which begins with http:// or https://") from None
    if parsed.username or parsed.password:
        raise ValueError("leave out the user and the password, since the signature tells who is sending")
    return str(parsed)


Url = Annotated[str, Field(max_length=2000), AfterValidator(_plain)]


@dataclass(frozen=True)
class Webhook:
    id: int
    site: int
    url: str = field(repr=False)
    secret: str = field(repr=False)
    stem: str  # of its messages' ids, which no other webhook shares
    selection: Selection
    paused: bool
    cursor: int  # every event up to this id has been delivered
    ahead: list[int]  # the exceptions: later ones that have been delivered, and earlier ones that were set aside
    delivered: float | None  # when one last was
    failure: str | None  # why the last attempt failed
    failing_since: float | None

    @property
    def aside(self) -> list[int]:
        return [id for id in self.ahead if id <= self.cursor]


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def find(database: Database, *which: sa.ColumnElement[bool]) -> list[Webhook]:
    query = sa.select(*webhooks.c[*(entry.name for entry in fields(Webhook))]).where(*which).order_by(webhooks.c.id)
    with database.reading() as connection:
        found = []
        for row in connection.execute(query).all():
            selection = Selection.model_validate(row.selection).translated(Names(connection, row.site).to_names)
            found.append(replace(Webhook(*row), selection=selection))
    return found


def running(database: Database) -> list[Webhook]:
    return find(database, sa.not_(webhooks.c.paused))


class Webhooks:
    def __init__(self, site: Site) -> None:
        self._site, self._database = site, site.database
        self._ours = webhooks.c.site == site.id

    def all(self) -> list[Webhook]:
        return find(self._database, self._ours)

    def get(self, id: int) -> Webhook:
        if found := find(self._database, self._ours, webhooks.c.id == id):
            return found[0]
        raise Missing(f"There is no webhook {id}.")

    def add(self, url: str, selection: Selection) -> Webhook:
        """It gets the events from now on."""
        if len(self.all()) >= MAX_WEBHOOKS:
            raise RoomprintError(f"A site has at most {MAX_WEBHOOKS} webhooks. Remove one first.")
        new: dict[str, Any] = {"url": url, "secret": new_secret(), "stem": secrets.token_hex(8)}
        insert = webhooks.insert().values(
            site=self._site.id, paused=False, cursor=EventLog(self._site).last(), ahead=[]
        )
        with self._database.writing() as connection:
            new["selection"] = selection.translated(Names(connection, self._site.id).to_ids).model_dump()
            id = connection.execute(insert.values(new).returning(webhooks.c.id)).scalar_one()
        return self.get(id)

    def change(self, id: int, **values: Any) -> None:
        self._one(id, webhooks.update().values(values))

    def remove(self, id: int) -> None:
        self._one(id, webhooks.delete())

    def hand_over(self, connection: sa.Connection, device: str, heir: str | None) -> None:
        """Those that are about this one device become the heir's, or go."""
        for id, selection in connection.execute(sa.select(*webhooks.c["id", "selection"]).where(self._ours)).all():
            if selection.get("device") == device:
                change = webhooks.update().values(selection=selection | {"device": heir}) if heir else webhooks.delete()
                connection.execute(change.where(webhooks.c.id == id))

    def _one(self, id: int, statement: sa.Update | sa.Delete) -> None:
        with self._database.writing() as connection:
            if not connection.execute(statement.where(self._ours, webhooks.c.id == id)).rowcount:
                raise Missing(f"There is no webhook {id}.")
