"""The audit log: who did what to a site, or to the server. Callers give it no secret."""

import hashlib
import logging
import re
import time
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field

from roomprint.store.access.keys import is_usual_label
from roomprint.store.engine.database import Database, Unavailable
from roomprint.store.engine.schema import audit
from roomprint.store.knowledge.survey import DAY
from roomprint.store.names import device_identity

log = logging.getLogger(__name__)

COMMAND_LINE = "the command line"
SUBJECT = ("room", "zone", "group")  # the details that, with the device, tell what was read


@dataclass(frozen=True)
class Entry:
    action: Annotated[str, Field(description="The name of the API's operation, such as `add_key`")]
    actor: Annotated[str, Field(description="The person, or the name of the key that was used")] = COMMAND_LINE
    key: Annotated[int | None, Field(description="That key's id; null for a person")] = None
    address: Annotated[str | None, Field(description="Where the request came from")] = None
    device: Annotated[str | None, Field(description="The device concerned")] = None
    details: dict[str, Any] = field(default_factory=dict)
    time: float = field(default_factory=lambda: time.time())
    id: int = 0


_COLUMNS = [entry.name for entry in fields(Entry)]


def pseudonym(device: str) -> str:
    """What stands for an erased device. Whoever knows its name can still find when, and by whom, it was erased."""
    return f"erased-{hashlib.sha256(device_identity(device).encode()).hexdigest()[:8]}"


def record(database: Database, site: int | None, *entries: Entry) -> None:
    """Without a site, the entries are about the server as a whole."""
    try:
        with database.writing() as connection:
            connection.execute(audit.insert(), [_row(site, entry) for entry in entries])
    except Unavailable as error:  # the deed is done, and on a full disk erasing and exporting must stay possible
        log.error("The audit log misses %s by %s. %s", entries[0].action, entries[0].actor, error)


def tally(database: Database, site: int, entry: Entry) -> None:
    """Record a reading. For a day, further ones by the same reader of the same thing add to that entry."""
    same = {name: getattr(entry, name) for name in ("action", "actor", "key", "address", "device")}
    recent = sa.select(audit.c.id, audit.c.details).filter_by(site=site, **same).where(audit.c.time > entry.time - DAY)
    with database.writing() as connection:
        for id, details in connection.execute(recent.with_for_update()).all():
            if "times" in details and _subject(details) == _subject(entry.details):
                connection.execute(audit.update().filter_by(id=id).values(details=_summed(details, entry)))
                return
        connection.execute(audit.insert(), _row(site, replace(entry, details=entry.details | {"times": 1})))


def read(database: Database, site: int, with_server: bool, before: int | None, limit: int) -> list[Entry]:
    """Newest first."""
    query = sa.select(*audit.c[*_COLUMNS]).order_by(audit.c.id.desc()).limit(limit)
    query = query.where((audit.c.site == site) | (audit.c.site.is_(None) if with_server else sa.false()))
    with database.reading() as connection:
        return [Entry(*row) for row in connection.execute(query.where(audit.c.id < before) if before else query)]


def devices(connection: sa.Connection, site: int) -> list[str]:
    """All that the site's entries name, each as it was spelt then."""
    return list(filter(None, connection.scalars(sa.select(audit.c.device).filter_by(site=site).distinct())))


def forget(
    connection: sa.Connection, site: int, device: str, spellings: list[str], keys: list[int], title: str | None = None
) -> None:
    """Take an erased device's names out of the log. Its own entries lose their details, which tell where it was.

    The labels of the `keys` that are bound to it are likely to give it away, and so are those of keys that once were.
    """
    ours, alias = audit.update().filter_by(site=site), pseudonym(device)
    its_own = audit.c.device.in_(spellings)
    names, bound = {device, title, *spellings}, set(keys)
    for action, details in connection.execute(
        sa.select(*audit.c["action", "details"]).filter_by(site=site).where(its_own)
    ):
        names |= {details.get("title"), dict(details.get("was", {})).get("title")}
        if action in ("add_key", "revoke_key") and "id" in details:
            bound.add(details["id"])
    connection.execute(ours.where(its_own).values(device=alias, details={}))
    connection.execute(ours.where(audit.c.key.in_(bound)).values(actor=alias))
    _unmention(connection, site, [name for name in names if isinstance(name, str) and name], alias)


def _unmention(connection: sa.Connection, site: int, names: list[str], alias: str) -> None:
    """In the labels of other keys, and of limits. People's names stay, or erasing could hide who did something."""
    longest_first = sorted(map(re.escape, names), key=len, reverse=True)
    mention = re.compile(rf"(?<![\w-])({'|'.join(longest_first)})(?![\w-])", re.I)

    def label(text: Any) -> Any:
        return mention.sub(alias, text) if isinstance(text, str) and not is_usual_label(text) else text

    def cleaned(details: dict[str, Any]) -> dict[str, Any]:
        labels = {name: label(details[name]) for name in ("name", "device") if name in details}
        return details | labels | ({"was": cleaned(dict(details["was"]))} if "was" in details else {})

    entries = sa.select(*audit.c["id", "key", "actor", "details"]).filter_by(site=site)
    for id, key, actor, details in connection.execute(entries).all():
        new = {"actor": label(actor) if key else actor, "details": cleaned(details)}
        if new != {"actor": actor, "details": details}:
            connection.execute(audit.update().filter_by(id=id).values(new))


def _row(site: int | None, entry: Entry) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in _COLUMNS if name != "id"} | {"site": site}


def _subject(details: dict[str, Any]) -> list[Any]:
    return [details.get(name) for name in SUBJECT]


def _summed(details: dict[str, Any], entry: Entry) -> dict[str, Any]:
    """With the period that holds all those that were read."""
    summed = details | {"times": details["times"] + 1, "until": entry.time}
    for name, outermost in (("start", min), ("end", max)):
        if name in details and name in entry.details:
            summed[name] = outermost(details[name], entry.details[name])
    return summed
