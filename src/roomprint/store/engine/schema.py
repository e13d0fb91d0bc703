"""The tables. A change needs a migration in migrations/versions, a new REVISION and a sample in tests/store/stored.

Times are seconds since 1970, UTC. Rooms, groups and devices are referred to by id, also within JSON. A device's name
stands only where it may precede or outlive the device: in the survey, keys, the audit log, limits and webhooks.
"""

from typing import Any

import sqlalchemy as sa

REVISION = "0003"

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

_Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # SQLite numbers only INTEGER keys by itself


def _id() -> sa.Column[int]:
    return sa.Column("id", _Id, primary_key=True)


def _site(nullable: bool = False, **options: Any) -> sa.Column[int]:
    return sa.Column("site", _Id, sa.ForeignKey("sites.id", ondelete="CASCADE"), nullable=nullable, **options)


def _device(nullable: bool = False, **options: Any) -> sa.Column[int]:
    parent = sa.ForeignKey("devices.id", ondelete="CASCADE")
    return sa.Column("device", sa.Integer, parent, nullable=nullable, info={"names": "devices"}, **options)


def _session(**options: Any) -> sa.Column[int]:
    return sa.Column("session", _Id, sa.ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False, **options)


def _room() -> sa.Column[int]:
    """No foreign key, since rooms go only with their site, and each would then cost a search of this table."""
    return sa.Column("room", sa.Integer, info={"names": "rooms"})


def _directory(name: str) -> sa.Table:
    """Rows with the same name are one thing: a merge gives a row the other's name, and can so be undone."""
    return sa.Table(
        name,
        metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        _site(index=True),
        *_required(name=sa.Text, key=sa.Text, merged=sa.Boolean),  # `key` is the name that it was made with
    )


def _version() -> sa.Column[int]:
    """That of the site whose positions a row uses. The site's `trail` leads from there to the present."""
    return sa.Column("version", sa.BigInteger, nullable=False, server_default="0")


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


sites = sa.Table(
    "sites",
    metadata,
    _id(),
    *_required(name=sa.Text, settings=sa.JSON, layout=sa.JSON),
    # `version` counts changes to what a model is fitted on; `tried` is the version of the last fit, failed or not.
    *_required(version=sa.BigInteger, tried=sa.BigInteger, changed=sa.Double),
    *_required(roster=sa.BigInteger),  # counts changes to devices that running servers were not told of
    *_optional(failure=sa.Text),
    sa.Column("edited", sa.BigInteger, nullable=False, server_default="0"),  # counts edits and undoings
    sa.Column("trail", sa.Text, nullable=False, server_default="{}"),  # a Trail, as JSON
    sa.Column("naming", sa.Text, nullable=False, server_default=""),  # random; changes with its rooms and groups
    sa.Column("moved", sa.BigInteger, nullable=False, server_default="0"),  # `edited` when positions last moved
    sa.UniqueConstraint("name"),
    sqlite_autoincrement=True,  # a new site must never inherit the id, and so the cached keys, of a removed one
)

rooms = _directory("rooms")

groups = _directory("groups")

models = sa.Table(
    "models",
    metadata,
    _site(primary_key=True),
    *_required(id=sa.Text, fitted=sa.Double, data=sa.LargeBinary),
    _version(),
    sa.Column("rooms", sa.JSON, nullable=False, server_default="{}"),  # the id of each name that it uses
)

plans = sa.Table(
    "plans",
    metadata,
    _site(primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    *_required(media_type=sa.Text, width=sa.Integer, height=sa.Integer, data=sa.LargeBinary),
)

edits = sa.Table(
    "edits",
    metadata,
    _site(primary_key=True),
    sa.Column("version", sa.BigInteger, primary_key=True, autoincrement=False),
    *_required(time=sa.Double, summary=sa.Text, scans=sa.Integer),
    *_optional(floor=sa.Integer, building=sa.Text),
    *_optional(request=sa.Text),  # the client's id for it, by which a retry is known
    *_required(undo=sa.Text),  # an Undo, as JSON; it names rows by id, so it is not exported
)

keys = sa.Table(
    "keys",
    metadata,
    _id(),
    _site(nullable=True),  # the owner's keys belong to no site
    *_required(digest=sa.Text, name=sa.Text, rights=sa.JSON, adopted=sa.Boolean, created=sa.Double),
    *_optional(device=sa.Text, expires=sa.Double, used=sa.Double),
    # Of somebody who signed in through an identity provider: who, and their right on each site.
    *_optional(person=sa.Text, grants=sa.JSON(none_as_null=True)),
    sa.UniqueConstraint("digest"),
    sqlite_autoincrement=True,
)

sessions = sa.Table(
    "sessions",
    metadata,
    _id(),
    _site(index=True),
    *_required(device=sa.Text),
    sqlite_autoincrement=True,
)

survey = sa.Table(
    "survey",
    metadata,
    _id(),
    _site(),
    _session(index=True),
    # `content` is equal for a cached scan and its repeats; `digest` for a request and its retries.
    *_required(device=sa.Text, content=sa.BigInteger, digest=sa.BigInteger),
    *_optional(time=sa.Double, heading=sa.Double, deleted=sa.Double),
    _room(),
    *_optional(x=sa.Double, y=sa.Double, floor=sa.Integer, building=sa.Text),
    *_required(readings=sa.JSON),
    *_optional(offline=sa.JSON(none_as_null=True), ranges=sa.JSON(none_as_null=True)),
    sa.Index(None, "site", "device", "time"),
    sa.Index(None, "site", "room", "deleted"),
    sqlite_autoincrement=True,
)

# The sessions that were walked.
walks = sa.Table(
    "walks",
    metadata,
    _site(),
    _session(primary_key=True, autoincrement=False),
    *_required(paces=sa.LargeBinary),  # see paces.py
)

taps = sa.Table(
    "taps",
    metadata,
    _id(),
    _site(),
    _session(index=True),
    *_required(time=sa.Double, x=sa.Double, y=sa.Double),
    *_optional(floor=sa.Integer, building=sa.Text),
)

devices = sa.Table(
    "devices",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _site(),
    *_required(name=sa.Text, state=sa.Text),  # a Device, as JSON
    *_optional(track=sa.LargeBinary, pedometer=sa.LargeBinary, paces=sa.LargeBinary),
    sa.UniqueConstraint("site", "name"),
    sqlite_autoincrement=True,
)

# The emitters that some of a device's raw scans refer to by number.
vocabularies = sa.Table(
    "vocabularies",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _device(),
    *_required(until=sa.Double, words=sa.Text),  # none of its scans is later than `until`
    sa.Index(None, "device", "id"),
    sqlite_autoincrement=True,
)

scans = sa.Table(
    "scans",
    metadata,
    _id(),
    *_required(time=sa.Double, received=sa.Double, digest=sa.BigInteger, vocabulary=sa.Integer),
    _device(),
    *_required(packed=sa.LargeBinary),  # see packing.py
    sa.Index(None, "device", "time"),
)

# A phone's paces of the last hours, some dozens to a row. They are not exported.
paces = sa.Table(
    "paces",
    metadata,
    _id(),
    _device(),
    *_required(time=sa.Double, packed=sa.LargeBinary),  # `time` is that of the last
    sa.Index(None, "device", "time"),
)

changes = sa.Table(
    "changes",
    metadata,
    _id(),
    _site(),
    _device(),
    *_required(time=sa.Double, status=sa.Text),
    _room(),
    *_optional(floor=sa.Integer, building=sa.Text),
    sa.Index(None, "device", "time", "id", "room"),  # all that a report reads
)

emitters = sa.Table(
    "emitters",
    metadata,
    _site(primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    *_optional(title=sa.Text, replaces=sa.Text, area=sa.Text, moved=sa.Double),
)

experiences = sa.Table(
    "experiences",
    metadata,
    _site(primary_key=True),
    *_required(through=sa.Double, summary=sa.JSON),
    _version(),
    *_required(rooms=sa.JSON),  # the id of each name that it uses
)

# The file of what was learned from use, in parts that each fit a line of an export.
experience_parts = sa.Table(
    "experience_parts",
    metadata,
    _site(primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),
    *_required(data=sa.LargeBinary),
)

# What a running server keeps of a site across restarts. It names no device, and is not exported.
states = sa.Table(
    "states",
    metadata,
    _site(primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    *_required(state=sa.Text),
)

# When nobody was listening for a device.
gaps = sa.Table(
    "gaps",
    metadata,
    _id(),
    _site(),
    _device(),
    *_required(start=sa.Double, end=sa.Double),
    sa.Index(None, "device", "start"),
)

# The changes of state of motion sensors.
detections = sa.Table(
    "detections",
    metadata,
    _site(primary_key=True),
    sa.Column("sensor", sa.Text, primary_key=True),
    sa.Column("time", sa.Double, primary_key=True),
    *_required(on=sa.Boolean),
)

irks = sa.Table(
    "irks",
    metadata,
    _site(),
    _device(primary_key=True, autoincrement=False),
    *_required(irk=sa.Text),
)

zoning = sa.Table("zoning", metadata, _site(primary_key=True), *_required(state=sa.Text))  # a Zoning, as JSON

event_counts = sa.Table("event_counts", metadata, _site(primary_key=True), *_required(last=sa.BigInteger))

events = sa.Table(
    "events",
    metadata,
    _site(primary_key=True),
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    *_required(type=sa.Text, time=sa.Double),
    _device(nullable=True),
    sa.Column("group", sa.Integer, info={"names": "groups"}),
    _room(),
    *_optional(zone=sa.Text, seconds=sa.Double, limit=sa.Text, receiver=sa.Text, count=sa.Integer, volts=sa.Double),
    sa.Index(None, "device", "time"),
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    _id(),
    _site(),
    *_required(url=sa.Text, secret=sa.Text, stem=sa.Text, selection=sa.JSON, paused=sa.Boolean),
    *_required(cursor=sa.BigInteger, ahead=sa.JSON),
    *_optional(delivered=sa.Double, failure=sa.Text, failing_since=sa.Double),
    sqlite_autoincrement=True,
)

audit = sa.Table(
    "audit",
    metadata,
    _id(),
    _site(nullable=True),  # what concerns the whole server belongs to no site
    *_required(time=sa.Double, action=sa.Text, actor=sa.Text, details=sa.JSON),
    *_optional(key=sa.BigInteger, address=sa.Text, device=sa.Text),
    sa.Index(None, "site", "time"),
    sqlite_autoincrement=True,
)

facts = sa.Table(  # of the server itself
    "facts",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    *_required(value=sa.Text),
)


def named(table: sa.Table) -> sa.Subquery:
    """A table for reading, with the names of its rooms, groups and devices in place of their ids."""
    joined: sa.FromClause = table
    columns: list[sa.ColumnElement[Any]] = []
    for column in table.c:
        if "names" in column.info:
            directory = metadata.tables[column.info["names"]]
            joined = joined.join(directory, directory.c.id == column, isouter=bool(column.nullable))
            columns.append(directory.c.name.label(column.name))
        else:
            columns.append(column)
    return sa.select(*columns).select_from(joined).subquery(f"named_{table.name}")


def device_id(site: int | sa.BindParameter[int], name: str | sa.BindParameter[str]) -> sa.ScalarSelect[int]:
    query = sa.select(devices.c.id).where(devices.c.site == site, devices.c.name == name)
    return query.correlate(None).scalar_subquery()
