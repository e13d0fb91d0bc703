"""A whole site as one file: gzipped JSON Lines. It holds no keys, and no model, which is fitted again."""

import gzip
import operator
import zlib
from collections.abc import Iterator
from functools import reduce
from itertools import groupby, islice
from typing import IO, Annotated, Any, cast

import sqlalchemy as sa
from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout
from roomprint.store.archive.base import FORMAT, End, Export, Head, Import, Line
from roomprint.store.archive.lines import TABLES
from roomprint.store.directory import Names
from roomprint.store.engine import schema
from roomprint.store.settings import Settings
from roomprint.store.site import Site, overlaid
from roomprint.store.tracks.devices import Devices
from roomprint.store.values import explain

MAX_LINE = 32_000_000
MAX_UNPACKED = 20_000_000_000

_ANY_LINE: Any = reduce(operator.or_, TABLES.values(), Head | End)
_LINE: TypeAdapter[Head | Line | End] = TypeAdapter(Annotated[_ANY_LINE, Field(discriminator="table")])


def export(site: Site, secrets: bool = False) -> Iterator[bytes]:
    """`secrets` are the devices' IRKs, the webhooks' whole addresses, and what those are signed with."""
    packer = zlib.compressobj(3, wbits=31)
    for line in _lines(site, secrets):
        if packed := packer.compress(to_json(line) + b"\n"):
            yield packed
    yield packer.flush()


def restore(site: Site, file: IO[bytes]) -> None:
    """Fill an empty site from an export: with all of it, or with nothing."""
    with site.database.writing() as connection:
        site.database.take_turn(connection, site.id)  # so that no other import, nor a scan, finds it empty too
        site.column(connection, "version", lock=True)
        for table in (schema.survey, schema.devices):
            if connection.scalar(sa.select(table.c.site).where(table.c.site == site.id).limit(1)):
                raise RoomprintError(f"The site {site.name!r} already has scans or devices. Import into a new site.")
        lines = _parsed(file)
        head = next(lines)
        assert isinstance(head, Head)
        into = _begin(site, connection, head)
        for name, same in groupby(cast(Iterator[Line], lines), lambda line: line.table):
            shape = TABLES[name]
            while some := list(islice(same, shape.at_once)):
                shape.write(schema.metadata.tables[name], some, into)
        Devices(site).announce(connection)


def _begin(site: Site, connection: sa.Connection, head: Head) -> Import:
    """What is drawn on the site already stays."""
    drawn, given = site.read_layout(connection), Layout.from_dict(head.layout)
    if (layout := overlaid(drawn, given)) != overlaid(given, drawn):
        raise RoomprintError(f"The export would replace what is drawn on {site.name!r}. Import into a new site.")
    Names(connection, site.id).add(schema.rooms, head.rooms, keys=head.rooms)
    site.replace_layout(connection, layout)
    own, settings = Settings.model_construct(**site.column(connection, "settings")), head.settings.model_dump()
    settings["mqtt"] &= own.mqtt  # this server's own choice
    if head.settings.title and site.is_title_taken(connection, head.settings.title):
        settings["title"] = own.title
    site.survey.touch(connection, settings=settings)
    return Import(site, connection, head, site.column(connection, "version"), Names(connection, site.id))


def _lines(site: Site, secrets: bool) -> Iterator[dict[str, Any]]:
    with site.database.reading(snapshot=True) as connection:
        yield {
            "table": "site",
            "roomprint": FORMAT,
            "name": site.name,
            "settings": Settings.model_construct(**site.column(connection, "settings")),
            "layout": site.read_layout(connection).to_dict(),
            "rooms": Names(connection, site.id).rooms.keys,
        }
        for name, shape in TABLES.items():
            for line in shape.read(schema.metadata.tables[name], Export(site, connection, secrets)):
                yield {"table": name} | line
    yield {"table": "end"}


def _parsed(file: IO[bytes]) -> Iterator[Head | Line]:
    number = 0
    try:
        with gzip.open(file) as lines:
            while (text := lines.readline(MAX_LINE)) and lines.tell() < MAX_UNPACKED:
                number += 1
                line = _LINE.validate_json(text)
                if isinstance(line, Head) != (number == 1):
                    break
                if isinstance(line, End):
                    lines.read(1)  # reaching the end checks the checksum
                    return
                yield line
    except ValidationError as error:
        if any("roomprint" in problem["loc"] and problem["type"] == "less_than_equal" for problem in error.errors()):
            raise RoomprintError("This export was made by a newer roomprint. Upgrade roomprint.") from error
        raise RoomprintError(f"Line {number} of the export is not valid: {explain(error.errors(), 'It')}") from error
    except (EOFError, gzip.BadGzipFile, zlib.error):
        pass
    raise RoomprintError("This is not a whole export of a site. Make one with `roomprint site export`.")
