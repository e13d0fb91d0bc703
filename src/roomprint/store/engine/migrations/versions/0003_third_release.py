"""What 0.3.0 stores beyond 0.2.0: ids in place of names, packed scans, and what the server knew before a restart."""

import secrets
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op
from pydantic_core import from_json, to_json

from roomprint.core.fix import Fix
from roomprint.core.names import identity
from roomprint.store.tracks.packing import Contents, Vocabulary

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = dict[str, Any]

DAY = 86_400
AT_ONCE = 5000  # scans
REBUILT = ("devices", "scans", "changes", "events", "irks")
PARENTS = {"site": "sites.id", "device": "devices.id", "session": "sessions.id"}


def upgrade() -> None:
    _access()
    _set_aside()
    _new_tables()
    _new_columns()
    old = sa.MetaData()
    old.reflect(op.get_bind())
    for site in op.get_bind().execute(old.tables["sites"].select()).all():
        _Conversion(old, site).run()
    _drop_old()


def _access() -> None:
    op.add_column("keys", sa.Column("person", sa.Text))
    op.add_column("keys", sa.Column("grants", sa.JSON))
    op.drop_index("ix_audit_site", "audit")
    _index("audit", "site", "time")


def _set_aside() -> None:
    op.drop_index("ix_events_site_device_time", "events")
    op.drop_index("ix_survey_site_room_deleted", "survey")
    for table in REBUILT:
        op.rename_table(table, f"old_{table}")
        if op.get_bind().dialect.name == "postgresql":  # where all keys share one set of names
            op.execute(f"ALTER TABLE old_{table} RENAME CONSTRAINT pk_{table} TO pk_old_{table}")
    op.alter_column("survey", "room", new_column_name="old_room")
    # What was learned from use held devices' routes, and an edit's way back held names. Neither is converted.
    op.drop_table("experiences")
    op.execute("DELETE FROM experience_parts")
    op.execute("DELETE FROM edits")


def _new_tables() -> None:
    number, text, real = sa.Integer, sa.Text, sa.Double
    for name in ("rooms", "groups"):
        _create(name, {"id": number, "site": Id, "name": text, "key": text, "merged": sa.Boolean})
        _index(name, "site")
    unique = sa.UniqueConstraint("site", "name", name="uq_devices_site_name")
    required = {"id": number, "site": Id, "name": text, "state": text}
    binary = dict.fromkeys(("track", "pedometer", "paces"), sa.LargeBinary)
    _create("devices", required, binary, unique, sqlite_autoincrement=True)
    _create("vocabularies", {"id": number, "device": number, "until": real, "words": text}, sqlite_autoincrement=True)
    _index("vocabularies", "device", "id")
    wide = {"id": Id, "time": real, "received": real, "digest": sa.BigInteger}
    _create("scans", wide | {"vocabulary": number, "device": number, "packed": sa.LargeBinary})
    _index("scans", "device", "time")
    required = {"id": Id, "site": Id, "device": number, "time": real, "status": text}
    _create("changes", required, {"room": number, "floor": number, "building": text})
    _index("changes", "device", "time", "id", "room")
    _create("gaps", {"id": Id, "site": Id, "device": number, "start": real, "end": real})
    _index("gaps", "device", "start")
    _create("irks", {"site": Id, "device": number, "irk": text}, key=("device",))
    references = {"device": number, "group": number, "room": number}
    details = {"zone": text, "seconds": real, "limit": text, "receiver": text, "count": number, "volts": real}
    required = {"site": Id, "id": sa.BigInteger, "type": text, "time": real}
    _create("events", required, references | details, key=("site", "id"))
    _index("events", "device", "time")
    _create("paces", {"id": Id, "device": number, "time": real, "packed": sa.LargeBinary})
    _index("paces", "device", "time")
    _create("walks", {"site": Id, "session": Id, "paces": sa.LargeBinary}, key=("session",))
    required = {"id": Id, "site": Id, "session": Id, "time": real, "x": real, "y": real}
    _create("taps", required, {"floor": number, "building": text})
    _index("taps", "session")
    _create("states", {"site": Id, "name": text, "state": text}, key=("site", "name"))
    _create("detections", {"site": Id, "sensor": text, "time": real, "on": sa.Boolean}, key=("site", "sensor", "time"))
    _create("experiences", {"site": Id, "through": real, "summary": sa.JSON, "rooms": sa.JSON}, key=("site",))


def _new_columns() -> None:
    op.add_column("sites", sa.Column("naming", sa.Text, nullable=False, server_default=""))
    op.add_column("sites", sa.Column("moved", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("models", sa.Column("rooms", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("experiences", sa.Column("version", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("emitters", sa.Column("moved", sa.Double))
    op.add_column("edits", sa.Column("request", sa.Text))
    op.add_column("survey", sa.Column("room", sa.Integer))
    op.add_column("survey", sa.Column("offline", sa.JSON))
    op.add_column("survey", sa.Column("ranges", sa.JSON))


def _drop_old() -> None:
    for table in REBUILT:
        op.drop_table(f"old_{table}")
    op.drop_column("survey", "old_room")
    _index("survey", "site", "room", "deleted")


class _Conversion:
    """Of one site."""

    def __init__(self, metadata: sa.MetaData, site: Any) -> None:
        self._connection, self._tables, self._site = op.get_bind(), metadata.tables, site
        self._trail = {"steps": [], "forgotten": {}} | from_json(site.trail)
        self._renamings = [step for step in self._trail["steps"] if step["move"]["kind"] == "renaming"]
        self._ids: dict[str, dict[str, int]] = {"rooms": {}, "groups": {}}
        self._keys: set[tuple[str, str]] = set()

    def run(self) -> None:
        self._survey()
        layout = self._layout()
        self._devices()
        self._history()
        self._watches()
        for name, id in self._all("devices", "name", "id"):
            self._scans(name, id)
        self._model()
        steps = [step for step in self._trail["steps"] if step["move"]["kind"] != "renaming"]
        forgotten = {self._room(room): since for room, since in self._trail["forgotten"].items()}
        trail = to_json({"steps": steps, "forgotten": forgotten}).decode()
        sites = self._tables["sites"]
        # The version grows so that the model is fitted again.
        values = {"layout": layout, "trail": trail, "naming": secrets.token_hex(8), "version": sites.c.version + 1}
        self._connection.execute(sites.update().filter_by(id=self._site.id).values(values))

    def _survey(self) -> None:
        survey = self._tables["survey"]
        for room in self._distinct("survey", "old_room"):
            self._room(room)
        self._update("survey", room=self._id_of("rooms", survey.c.old_room))

    def _layout(self) -> Json:
        layout: Json = self._site.layout
        for entry in (*layout.get("outlines", ()), *layout.get("emitters", ())):
            self._refer(entry, "room")
        return layout | {"doors": [[self._room(room) for room in door] for door in layout.get("doors", ())]}

    def _devices(self) -> None:
        old = {
            name: (from_json(state), track) for name, state, track in self._all("old_devices", "name", "state", "track")
        }
        for table in ("old_changes", "old_events", "old_irks"):
            old |= {name: ({"name": name}, None) for name in self._distinct(table, "device") if name not in old}
        for name, (state, track) in sorted(old.items()):
            self._refer(state, "group")
            if fix := state.get("fix") or state.get("answer"):
                self._refer(fix, "room")
                fix["rooms"] = [(self._room(room), chance) for room, chance in fix.get("rooms", ())]
            for visit in state.get("visits", ()):
                self._refer(visit, "room")
            if state.get("learning"):
                self._refer(state["learning"]["label"], "room")
            state["moved"] = (state.pop("motion", None) or {}).get("moved")
            state.get("clock", {}).pop("run", None)  # it names changes by their old ids
            row = {"site": self._site.id, "name": name, "state": to_json(state).decode(), "track": track}
            self._connection.execute(self._tables["devices"].insert(), row)

    def _history(self) -> None:
        for room in (*self._distinct("old_changes", "room"), *self._distinct("old_events", "room")):
            self._room(room)
        for group in self._distinct("old_events", "group"):
            self._id("groups", group)
        self._copy("changes", "site", "device", "time", "status", "room", "floor", "building")
        self._copy("events", "site", "id", "type", "time", "device", "group", "room", "zone", "seconds", "limit")
        self._copy("irks", "site", "device", "irk")

    def _watches(self) -> None:
        for (stored,) in self._all("zoning", "state"):
            state = from_json(stored)
            zones = state.get("zones", {})
            for zone, rooms in zones.items():
                zones[zone] = [self._room(self._spelt("rooms", room)) for room in rooms]
            for limit in state.get("limits", {}).values():
                self._refer_scope(limit)
            self._update("zoning", state=to_json(state).decode())
        for id, selection in self._all("webhooks", "id", "selection"):
            self._refer_scope(selection)
            self._update("webhooks", self._tables["webhooks"].c.id == id, selection=selection)

    def _model(self) -> None:
        for (version,) in self._all("models", "version"):
            ids = self._ids["rooms"]
            now = {name: self._renamed(name, version) for name in [*ids, *(s["move"]["old"] for s in self._renamings)]}
            self._update("models", rooms={then: ids[name] for then, name in now.items() if name in ids})

    def _scans(self, name: str, device: int) -> None:
        vocabularies = self._tables["vocabularies"]
        words, id, until = Vocabulary(), None, 0.0
        for page in self._pages_of_scans(name):
            rows, grown = [], {}
            for row in page:
                scan = Contents(row.readings, frozenset(), self._fix(row.fix, row.version), row.version)
                latest = max(row.time, row.received)
                if id is None or latest > until or not words.has_space_for(scan):
                    words, until = Vocabulary(), latest + DAY
                    beginning = vocabularies.insert().values(device=device, until=until, words="")
                    id = self._connection.scalar(beginning.returning(vocabularies.c.id))
                grown[id] = words
                packed = words.pack(scan, lambda room: self._id("rooms", room))
                kept = {"time": row.time, "received": row.received, "digest": row.digest}
                rows.append(kept | {"device": device, "vocabulary": id, "packed": packed})
            self._connection.execute(self._tables["scans"].insert(), rows)
            for number, vocabulary in grown.items():
                self._connection.execute(vocabularies.update().filter_by(id=number).values(words=vocabulary.to_json()))

    def _pages_of_scans(self, device: str) -> Iterator[list[Any]]:
        old = self._tables["old_scans"]
        query = old.select().filter_by(site=self._site.id, device=device).order_by(old.c.time, old.c.id).limit(AT_ONCE)
        page = list(self._connection.execute(query))
        while page:
            yield page
            last = page[-1]
            later = old.c.time >= last.time, (old.c.time > last.time) | (old.c.id > last.id)
            page = list(self._connection.execute(query.where(*later)))

    def _fix(self, stored: Json | None, version: int) -> Fix | None:
        if stored is None or stored.pop("status", None) == "unlearned":
            return None
        stored["room"] = stored.get("room") and self._renamed(stored["room"], version)
        stored["rooms"] = tuple((self._renamed(room, version), chance) for room, chance in stored.get("rooms", ()))
        return Fix(**stored)

    def _renamed(self, room: str, version: int) -> str:
        """What a room of that version is called now."""
        for step in self._renamings:
            if step["version"] > version and step["move"]["old"] == room:
                room = step["move"]["new"]
        return room

    def _id(self, directory: str, name: str) -> int:
        ids, table = self._ids[directory], self._tables[directory]
        if name not in ids:
            key, number = name, 1
            while (directory, identity(key)) in self._keys:
                number += 1
                key = f"{name} {number}"
            self._keys.add((directory, identity(key)))
            adding = table.insert().values(site=self._site.id, name=name, key=key, merged=False)
            ids[name] = self._connection.execute(adding.returning(table.c.id)).scalar_one()
        return ids[name]

    def _room(self, name: str) -> str:
        """Its id, as JSON holds it."""
        return str(self._id("rooms", name))

    def _spelt(self, directory: str, name: str) -> str:
        known = self._ids[directory]
        return name if name in known else next((other for other in known if identity(other) == identity(name)), name)

    def _refer(self, entry: Json, field: str) -> None:
        if entry.get(field):
            entry[field] = str(self._id(f"{field}s", entry[field]))

    def _refer_scope(self, scope: Json) -> None:
        for field in ("room", "group"):
            scope[field] = scope.get(field) and self._spelt(f"{field}s", scope[field])
            self._refer(scope, field)

    def _id_of(self, directory: str, name: sa.ColumnElement[str]) -> sa.ScalarSelect[int]:
        table = self._tables[directory]
        return sa.select(table.c.id).where(table.c.site == self._site.id, table.c.name == name).scalar_subquery()

    def _copy(self, table: str, *names: str) -> None:
        old = self._tables[f"old_{table}"]
        referring = ("device", "room", "group")
        columns = [self._id_of(f"{name}s", old.c[name]) if name in referring else old.c[name] for name in names]
        rows = sa.select(*columns).where(old.c.site == self._site.id).order_by(*old.primary_key)
        self._connection.execute(self._tables[table].insert().from_select(names, rows))

    def _all(self, name: str, *columns: str) -> list[Any]:
        table = self._tables[name]
        return list(self._connection.execute(sa.select(*table.c[columns]).where(table.c.site == self._site.id)))

    def _distinct(self, name: str, column: str) -> list[str]:
        table = self._tables[name]
        query = sa.select(table.c[column]).where(table.c.site == self._site.id).distinct()
        return sorted(filter(None, self._connection.scalars(query)))

    def _update(self, name: str, *which: sa.ColumnElement[bool], **values: Any) -> None:
        table = self._tables[name]
        self._connection.execute(table.update().where(table.c.site == self._site.id, *which).values(values))


def _create(
    name: str,
    required: dict[str, Any],
    optional: dict[str, Any] | None = None,
    *constraints: sa.Constraint,
    key: tuple[str, ...] = ("id",),
    **options: Any,
) -> None:
    """A table whose rows go with their site, their device and their session."""
    columns = required | (optional or {})
    op.create_table(
        name,
        *(sa.Column(column, kind, nullable=column not in required) for column, kind in columns.items()),
        sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"),
        *(
            sa.ForeignKeyConstraint([column], [parent], name=f"fk_{name}_{column}", ondelete="CASCADE")
            for column, parent in PARENTS.items()
            if column in columns
        ),
        *constraints,
        **options,
    )


def _index(table: str, *columns: str) -> None:
    op.create_index("_".join(["ix", table, *columns]), table, columns)
