"""The lines of an export, with a class for each table. A column that is added to a table needs a default here."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import sqlalchemy as sa
from pydantic import Base64Bytes, Field, Json

from roomprint.core.errors import RoomprintError
from roomprint.store.alerts.events import EventType, Selection
from roomprint.store.alerts.webhooks import Url, new_secret
from roomprint.store.alerts.zones import Zones, Zoning
from roomprint.store.archive.base import AnyText, Export, Import, Line
from roomprint.store.directory import Basis, Names, Translation
from roomprint.store.edits import trail
from roomprint.store.edits.moves import Renaming, Shift
from roomprint.store.engine import schema
from roomprint.store.knowledge import plans
from roomprint.store.knowledge.experience import Summary
from roomprint.store.knowledge.walks import Tap, Walk, Walks
from roomprint.store.tracks import paces
from roomprint.store.tracks import scans as raw
from roomprint.store.tracks.devices import CODEC, Device, DeviceStatus, decode, encode
from roomprint.store.values import Id, Kind, Name, Ranges, Seconds, StoredFix

_SHORTENED = "The export left out the end of this address, which may hold a token. Give the whole address again."

_Hash = Annotated[int, Field(ge=-(2**63), lt=2**63)]
_Floor = Annotated[int, Field(ge=-(2**31), lt=2**31)]
_Readings = dict[Kind, dict[str, float]]


def _to_names(export: Export) -> Translation:
    return Names(export.connection, export.site.id).to_names


class _File(Line):
    at_once = 1

    data: Base64Bytes

    @classmethod
    def exported(cls, row: dict[str, Any], export: Export) -> dict[str, Any]:
        return row | {"data": base64.b64encode(row["data"]).decode()}


class _Plan(_File):
    table: Literal["plans"]
    name: Name

    def imported(self, into: Import) -> dict[str, Any]:
        stored = sa.select(schema.plans.c.data).filter_by(site=into.site.id, name=self.name)
        if into.connection.scalar(stored) not in (None, self.data):
            raise RoomprintError(f"The export would replace the picture {self.name!r}. Import into a new site.")
        return vars(plans.examine(self.name, self.data)) | {"data": self.data}


class _Surveyed(Line):
    table: Literal["survey"]
    session: Id
    device: AnyText
    content: _Hash
    digest: _Hash
    time: Seconds | None
    heading: float | None
    deleted: Seconds | None
    room: AnyText | None
    x: float | None
    y: float | None
    floor: _Floor | None
    building: AnyText | None
    readings: _Readings
    offline: list[str] | None = None
    ranges: dict[str, float] | None = None

    def imported(self, into: Import) -> dict[str, Any]:
        if self.session not in into.sessions:
            into.sessions[self.session] = into.site.survey.open_session(into.connection, self.device)
        return super().imported(into) | {"session": into.sessions[self.session]}


class _Walk(Line):
    at_once = 1

    table: Literal["walks"]
    session: Id
    taps: list[Tap] = Field(min_length=2)
    paces: Base64Bytes

    @classmethod
    def exported(cls, row: dict[str, Any], export: Export) -> dict[str, Any]:
        walk = Walks(export.site).read(export.connection, row["session"])
        return row | {"taps": walk.taps, "paces": base64.b64encode(row["paces"]).decode()}

    @classmethod
    def write(cls, table: sa.Table, lines: Sequence[Self], into: Import) -> None:
        for line in lines:
            if line.session not in into.sessions or len(line.paces) % paces.STORED.itemsize:
                raise RoomprintError(f"The export's walk {line.session} is not whole. Export the site again.")
            walk = Walk(line.taps, paces.unpacked(line.paces))
            Walks(into.site).add(into.connection, into.sessions[line.session], walk)


class _Device(Line):
    table: Literal["devices"]
    name: Name
    state: Device

    @classmethod
    def exported(cls, row: dict[str, Any], export: Export) -> dict[str, Any]:
        return row | {"state": CODEC.dump_python(decode(row["state"], _to_names(export)))}

    def imported(self, into: Import) -> dict[str, Any]:
        device = self.state
        device.name, device.sessions, device.learning, device.model = self.name, (), None, None
        device.clock = replace(device.clock, run=None)  # it names rows by id
        return super().imported(into) | {"state": encode(device, into.names.to_ids)}


class _Scan(Line):
    table: Literal["scans"]
    device: Name
    time: Seconds
    received: Seconds
    digest: _Hash
    readings: _Readings
    fix: StoredFix
    offline: list[str] | None = None
    ranges: Ranges | None = None
    version: Id = 0  # format 2

    @classmethod
    def read(cls, table: sa.Table, export: Export) -> Iterator[dict[str, Any]]:
        """In the order in which they came, and with their fixes as they would be now."""
        query = raw.of_site(export.site.id).order_by(table.c.id).limit(cls.at_once)
        after = 0
        while page := raw.read(export.connection, export.site.id, query.where(table.c.id > after)):
            for scan in page:
                line = scan._asdict() | {"offline": sorted(scan.offline) or None}
                del line["id"]
                if not scan.ranges:
                    del line["ranges"]
                yield line
            after = page[-1].id

    @classmethod
    def write(cls, table: sa.Table, lines: Sequence[Self], into: Import) -> None:
        for line in lines:
            into.device_id(line.device)
        rows = [dict(line, fix=into.head.trail.fix(line.fix, line.version), version=into.version) for line in lines]
        raw.add(into.connection, into.site.id, rows)


class _Change(Line):
    table: Literal["changes"]
    device: Name
    time: Seconds
    status: DeviceStatus
    room: AnyText | None
    floor: _Floor | None
    building: AnyText | None


class _Gap(Line):
    table: Literal["gaps"]
    device: Name
    start: Seconds
    end: Seconds


class _Detection(Line):
    table: Literal["detections"]
    sensor: Name
    time: Seconds
    on: bool


class _Emitter(Line):
    table: Literal["emitters"]
    id: Name
    title: Name | None
    replaces: Name | None
    area: Name | None
    moved: Seconds | None = None


class _Experience(Line):
    """That of earlier formats is left out, since it held devices' routes."""

    table: Literal["experiences"]
    through: Seconds
    summary: Summary
    renamed: dict[AnyText, AnyText] = Field(default={})  # the rooms that the file has under an earlier name
    shifts: list[Shift] = Field(default=[])  # that it has yet to follow
    moves: list[Any] = Field(default=[])  # format 2

    @classmethod
    def read(cls, table: sa.Table, export: Export) -> Iterator[dict[str, Any]]:
        _, edits = trail.current(export.connection, export.site.id)
        for row in export.connection.execute(table.select().filter_by(site=export.site.id)).all():
            moves = edits.moves(Basis(row.version, row.rooms))
            renamed = next((move.names for move in moves if isinstance(move, Renaming)), {})
            shifts = [move for move in moves if not isinstance(move, Renaming)]
            yield {"through": row.through, "summary": row.summary, "renamed": renamed, "shifts": shifts}

    @classmethod
    def write(cls, table: sa.Table, lines: Sequence[Self], into: Import) -> None:
        if into.head.roomprint >= 3:
            super().write(table, lines, into)

    def imported(self, into: Import) -> dict[str, Any]:
        for table in (schema.experiences, schema.experience_parts):
            into.connection.execute(table.delete().where(table.c.site == into.site.id))
        trail.extend(into.connection, into.site.id, self.shifts)
        renamed = {old: into.names.room_id(new) for old, new in self.renamed.items()}
        basis = {"version": into.version - 1, "rooms": into.names.rooms.ids | renamed}
        return self.model_dump(mode="json", include={"through", "summary"}) | basis


class _ExperiencePart(_File):
    table: Literal["experience_parts"]
    part: Annotated[int, Field(ge=0, lt=2**31)]

    @classmethod
    def write(cls, table: sa.Table, lines: Sequence[Self], into: Import) -> None:
        if into.head.roomprint >= 3:
            super().write(table, lines, into)


class _Irk(Line):
    secrets = ("irk",)

    table: Literal["irks"]
    device: Name
    irk: Annotated[str, Field(pattern=r"^([0-9a-f]{32})?$")] = ""  # empty: to be enrolled again


class _Zoning(Line):
    table: Literal["zoning"]
    state: Json[Zoning]

    @classmethod
    def exported(cls, row: dict[str, Any], export: Export) -> dict[str, Any]:
        return {"state": Zones(export.site).read(export.connection).model_dump_json()}

    def imported(self, into: Import) -> dict[str, Any]:
        into.connection.execute(schema.zoning.delete().filter_by(site=into.site.id))
        return {"state": self.state.translated(into.names.to_ids).model_dump_json()}


class _EventCount(Line):
    table: Literal["event_counts"]
    last: Id

    def imported(self, into: Import) -> dict[str, Any]:
        into.connection.execute(schema.event_counts.delete().filter_by(site=into.site.id))
        no_news = {"cursor": self.last, "ahead": []}  # to a webhook that was here before
        into.connection.execute(schema.webhooks.update().filter_by(site=into.site.id).values(no_news))
        return super().imported(into)


class _Event(Line):
    table: Literal["events"]
    id: Id
    type: EventType
    time: Seconds
    device: Name | None
    title: Name | None = None  # format 2
    group: Name | None
    room: AnyText | None
    zone: Name | None
    seconds: float | None
    limit: Name | None
    receiver: Name | None = None
    count: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    volts: float | None = None

    def imported(self, into: Import) -> dict[str, Any]:
        return self.model_dump(exclude={"table", "title"})


class _Webhook(Line):
    secrets = ("secret",)

    table: Literal["webhooks"]
    url: Url
    secret: Annotated[str, Field(pattern=r"^whsec_[A-Za-z0-9+/]{43}=$", default_factory=new_secret)]
    stem: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
    selection: Selection
    cursor: Id
    ahead: list[Id]
    shortened: bool = False  # the address is only the receiver's origin

    @classmethod
    def exported(cls, row: dict[str, Any], export: Export) -> dict[str, Any]:
        row["selection"] = Selection.model_validate(row["selection"]).translated(_to_names(export))
        address = urlsplit(row["url"])
        origin = f"{address.scheme}://{address.netloc}/"
        if not export.secrets and row["url"] != origin:  # many receivers put their token in the path or the query
            row |= {"url": origin, "shortened": True}
        return row

    def imported(self, into: Import) -> dict[str, Any]:
        """Paused: a copy of a site must not post to its receivers, nor a stranger's export to the stranger."""
        row = self.model_dump(exclude={"table", "shortened"})
        row["selection"] = self.selection.translated(into.names.to_ids).model_dump()
        return row | {"paused": True, "failure": _SHORTENED if self.shortened else None}


class _Audited(Line):
    table: Literal["audit"]
    time: Seconds
    action: Name
    actor: AnyText
    key: Id | None
    address: AnyText | None
    device: AnyText | None
    details: dict[str, Any]


# In the order in which they are written, and so inserted.
TABLES: dict[str, type[Line]] = {
    "plans": _Plan,
    "survey": _Surveyed,
    "walks": _Walk,
    "devices": _Device,
    "scans": _Scan,
    "changes": _Change,
    "gaps": _Gap,
    "detections": _Detection,
    "irks": _Irk,
    "zoning": _Zoning,
    "event_counts": _EventCount,
    "events": _Event,
    "webhooks": _Webhook,
    "audit": _Audited,
    "emitters": _Emitter,
    "experiences": _Experience,
    "experience_parts": _ExperiencePart,
}
