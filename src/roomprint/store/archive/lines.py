"""The lines of an export, with a class for each table. A column that is added to a table needs a default here."""

import base64
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal

import sqlalchemy as sa
from pydantic import Base64Bytes, Field, Json

from roomprint.core.errors import RoomprintError
from roomprint.store.alerts.events import EventType, Selection
from roomprint.store.alerts.webhooks import Url, new_secret
from roomprint.store.alerts.zones import Zoning
from roomprint.store.edits.moves import Move
from roomprint.store.edits.trail import Trail
from roomprint.store.engine import schema
from roomprint.store.knowledge import plans
from roomprint.store.knowledge.experience import Summary
from roomprint.store.settings import Settings
from roomprint.store.site import Site
from roomprint.store.tracks.devices import CODEC, Device, DeviceStatus, encode
from roomprint.store.values import Id, Kind, Name, Seconds, StoredFix, Strict, Text

FORMAT = 3

_Hash = Annotated[int, Field(ge=-(2**63), lt=2**63)]
_Floor = Annotated[int, Field(ge=-(2**31), lt=2**31)]
_Readings = dict[Kind, dict[str, float]]
_Label = Annotated[str, Field(pattern=r"^[^\x00]*$")]  # a survey read from a file may have long names, or tabs in them


@dataclass
class Import:
    """An import under way."""

    site: Site
    connection: sa.Connection
    sessions: dict[int, int] = field(default_factory=dict)  # their new ids


class Head(Strict):
    table: Literal["site"]
    roomprint: Annotated[int, Field(ge=1, le=FORMAT)]
    name: Text
    settings: Settings
    layout: dict[str, Any]
    version: Id = 0
    trail: Trail = Trail()


class End(Strict):
    table: Literal["end"]


class Line(Strict):
    """A row of the table that `table` names. The other fields are its columns."""

    at_once: ClassVar[int] = 1000  # rows in memory
    secrets: ClassVar[tuple[str, ...]] = ()  # columns that only the owner of the database may export

    table: str

    @classmethod
    def exported(cls, row: dict[str, Any]) -> dict[str, Any]:
        return row

    def imported(self, into: Import) -> dict[str, Any]:
        return {name: value for name, value in self if name != "table"}


class _File(Line):
    at_once = 1

    data: Base64Bytes

    @classmethod
    def exported(cls, row: dict[str, Any]) -> dict[str, Any]:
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
    device: _Label
    content: _Hash
    digest: _Hash
    time: Seconds | None
    heading: float | None
    deleted: Seconds | None
    room: _Label | None
    x: float | None
    y: float | None
    floor: _Floor | None
    building: _Label | None
    readings: _Readings
    offline: list[str] | None = None

    def imported(self, into: Import) -> dict[str, Any]:
        if self.session not in into.sessions:
            into.sessions[self.session] = into.site.survey.open_session(into.connection, self.device)
        return super().imported(into) | {"session": into.sessions[self.session]}


class _Device(Line):
    table: Literal["devices"]
    name: Name
    state: Device

    @classmethod
    def exported(cls, row: dict[str, Any]) -> dict[str, Any]:
        return row | {"state": CODEC.dump_python(CODEC.validate_json(row["state"]))}

    def imported(self, into: Import) -> dict[str, Any]:
        device = self.state
        device.name, device.sessions, device.learning, device.model = self.name, (), None, None
        device.clock = replace(device.clock, run=None)  # it names rows by id
        return super().imported(into) | {"state": encode(device)}


class _Scan(Line):
    table: Literal["scans"]
    device: Name
    time: Seconds
    received: Seconds
    digest: _Hash
    readings: _Readings
    fix: StoredFix
    offline: list[str] | None = None
    version: Id = 0


class _Change(Line):
    table: Literal["changes"]
    device: Name
    time: Seconds
    status: DeviceStatus
    room: _Label | None
    floor: _Floor | None
    building: _Label | None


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


class _Experience(Line):
    table: Literal["experiences"]
    through: Seconds
    summary: Summary
    moves: list[Move]

    def imported(self, into: Import) -> dict[str, Any]:
        for table in (schema.experiences, schema.experience_parts):
            into.connection.execute(table.delete().where(table.c.site == into.site.id))
        return self.model_dump(mode="json", exclude={"table"})


class _ExperiencePart(_File):
    table: Literal["experience_parts"]
    part: Annotated[int, Field(ge=0, lt=2**31)]


class _Irk(Line):
    secrets = ("irk",)

    table: Literal["irks"]
    device: Name
    irk: Annotated[str, Field(pattern=r"^([0-9a-f]{32})?$")] = ""  # empty: to be enrolled again


class _Zoning(Line):
    table: Literal["zoning"]
    state: Json[Zoning]

    def imported(self, into: Import) -> dict[str, Any]:
        into.connection.execute(schema.zoning.delete().filter_by(site=into.site.id))
        return {"state": self.state.model_dump_json()}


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
    title: Name | None
    group: Name | None
    room: _Label | None
    zone: Name | None
    seconds: float | None
    limit: Name | None
    receiver: Name | None = None
    count: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    volts: float | None = None


class _Webhook(Line):
    secrets = ("secret",)

    table: Literal["webhooks"]
    url: Url
    secret: Annotated[str, Field(pattern=r"^whsec_[A-Za-z0-9+/]{43}=$", default_factory=new_secret)]
    stem: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
    selection: Selection
    cursor: Id
    ahead: list[Id]

    def imported(self, into: Import) -> dict[str, Any]:
        """Paused: a copy of a site must not post to its receivers, nor a stranger's export to the stranger."""
        return super().imported(into) | {"selection": self.selection.model_dump(), "paused": True}


class _Audited(Line):
    table: Literal["audit"]
    time: Seconds
    action: Name
    actor: _Label
    key: Id | None
    address: _Label | None
    device: _Label | None
    details: dict[str, Any]


# In the order in which they are written, and so inserted.
TABLES: dict[str, type[Line]] = {
    "plans": _Plan,
    "survey": _Surveyed,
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
