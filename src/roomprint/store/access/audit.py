"""The audit log: who did what to a site, or to the server. Callers give it no secret."""

import hashlib
import logging
import time
from dataclasses import dataclass, field, fields
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field

from roomprint.store.engine.database import Database, Unavailable
from roomprint.store.engine.schema import audit
from roomprint.store.names import device_identity

log = logging.getLogger(__name__)

COMMAND_LINE = "the command line"


@dataclass(frozen=True)
class Entry:
    action: Annotated[str, Field(description="The name of the API's operation, such as `add_key`")]
    actor: Annotated[str, Field(description="The name of the key that was used")] = COMMAND_LINE
    key: Annotated[int | None, Field(description="That key's id")] = None
    address: Annotated[str | None, Field(description="Where the request came from")] = None
    device: Annotated[str | None, Field(description="The device concerned")] = None
    details: dict[str, Any] = field(default_factory=dict)
    time: float = field(default_factory=time.time)
    id: int = 0


_COLUMNS = [entry.name for entry in fields(Entry)]


def pseudonym(device: str) -> str:
    """What stands for an erased device. Whoever knows its name can still find when, and by whom, it was erased."""
    return f"erased-{hashlib.sha256(device_identity(device).encode()).hexdigest()[:8]}"


def record(database: Database, site: int | None, entry: Entry) -> None:
    """Without a site, the entry is about the server as a whole."""
    values = {name: getattr(entry, name) for name in _COLUMNS if name != "id"}
    try:
        with database.writing() as connection:
            connection.execute(audit.insert().values(values | {"site": site}))
    except Unavailable as error:  # the deed is done, and on a full disk erasing and exporting must stay possible
        log.error("The audit log misses %s by %s. %s", entry.action, entry.actor, error)


def read(database: Database, site: int, with_server: bool, before: int | None, limit: int) -> list[Entry]:
    """Newest first."""
    query = sa.select(*audit.c[*_COLUMNS]).order_by(audit.c.id.desc()).limit(limit)
    query = query.where((audit.c.site == site) | (audit.c.site.is_(None) if with_server else sa.false()))
    with database.reading() as connection:
        return [Entry(*row) for row in connection.execute(query.where(audit.c.id < before) if before else query)]


def devices(connection: sa.Connection, site: int) -> list[str]:
    """All that the site's entries name, each as it was spelt then."""
    return list(filter(None, connection.scalars(sa.select(audit.c.device).filter_by(site=site).distinct())))


def forget(connection: sa.Connection, site: int, device: str, spellings: list[str], keys: list[int]) -> None:
    """Details go too, since they tell in which room it was. The names of its `keys` are likely to give it away."""
    ours, alias = audit.update().filter_by(site=site), pseudonym(device)
    connection.execute(ours.where(audit.c.device.in_(spellings)).values(device=alias, details={}))
    connection.execute(ours.where(audit.c.key.in_(keys)).values(actor=alias))
