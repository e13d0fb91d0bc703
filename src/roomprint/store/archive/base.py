"""What the lines of an export have in common, and its first and its last."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, Self

import sqlalchemy as sa
from pydantic import Field

from roomprint.core.errors import RoomprintError
from roomprint.store.archive.earlier import EarlierTrail
from roomprint.store.directory import Names
from roomprint.store.engine import schema
from roomprint.store.settings import Settings
from roomprint.store.site import Site
from roomprint.store.tracks.devices import Devices
from roomprint.store.values import Id, Strict, Text

FORMAT = 3

AnyText = Annotated[str, Field(pattern=r"^[^\x00]*$")]  # a survey from a file may have long names, or tabs in them


class Head(Strict):
    table: Literal["site"]
    roomprint: Annotated[int, Field(ge=1, le=FORMAT)]
    name: Text
    settings: Settings
    layout: dict[str, Any]
    rooms: dict[AnyText, AnyText] = Field(default={}, max_length=100_000)  # the key of each
    version: Id = 0  # format 2
    trail: EarlierTrail = EarlierTrail()  # format 2


class End(Strict):
    table: Literal["end"]


@dataclass
class Export:
    """An export under way."""

    site: Site
    connection: sa.Connection
    secrets: bool  # whether they go along


@dataclass
class Import:
    """An import under way."""

    site: Site
    connection: sa.Connection
    head: Head
    version: int  # of the site
    names: Names
    sessions: dict[int, int] = field(default_factory=dict)  # their new ids
    devices: dict[str, int] = field(default_factory=dict)

    def with_ids(self, table: sa.Table, row: dict[str, Any]) -> dict[str, Any]:
        finders = {"rooms": self.names.room_id, "groups": self.names.group_id, "devices": self.device_id}
        for column in table.c:
            if "names" in column.info:
                row[column.name] = finders[column.info["names"]](row[column.name])
        return row

    def device_id(self, name: str | None) -> int | None:
        if name is not None and name not in self.devices:
            self.devices = Devices(self.site).ids(self.connection)
            if name not in self.devices:
                raise RoomprintError(
                    f"The export names a device {name!r} that it does not hold. Export the site again."
                )
        return None if name is None else self.devices[name]


class Line(Strict):
    """A row of the table that `table` names. The other fields are its columns, with names in place of ids."""

    at_once: ClassVar[int] = 1000  # rows in memory
    secrets: ClassVar[tuple[str, ...]] = ()  # columns that only the owner of the database may export

    table: str

    @classmethod
    def read(cls, table: sa.Table, export: Export) -> Iterator[dict[str, Any]]:
        named = schema.named(table)
        left_out = () if export.secrets else cls.secrets
        columns = [named.c[name] for name in cls.model_fields if name in named.c and name not in left_out]
        query = sa.select(*columns).where(named.c.site == export.site.id)
        query = query.order_by(*(named.c[column.name] for column in table.primary_key))
        for row in export.connection.execute(query.execution_options(yield_per=cls.at_once)):
            yield cls.exported(row._asdict(), export)

    @classmethod
    def write(cls, table: sa.Table, lines: Sequence[Self], into: Import) -> None:
        rows = [into.with_ids(table, line.imported(into)) for line in lines]
        into.connection.execute(into.site.database.insert_new(table).values(site=into.site.id), rows)

    @classmethod
    def exported(cls, row: dict[str, Any], export: Export) -> dict[str, Any]:
        return row

    def imported(self, into: Import) -> dict[str, Any]:
        return {name: value for name, value in self if name != "table"}
