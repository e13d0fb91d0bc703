"""A whole site as one file: gzipped JSON Lines. It holds no keys, and no model, which is fitted again."""

import gzip
import operator
import zlib
from collections.abc import Iterator
from functools import reduce
from itertools import groupby, islice
from typing import IO, Annotated, Any

import sqlalchemy as sa
from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout
from roomprint.store.archive.lines import FORMAT, TABLES, End, Head, Import, Line
from roomprint.store.edits import trail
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
    """`secrets` are the devices' IRKs and what webhooks are signed with."""
    packer = zlib.compressobj(3, wbits=31)
    for line in _lines(site, secrets):
        if packed := packer.compress(to_json(line) + b"\n"):
            yield packed
    yield packer.flush()


def restore(site: Site, file: IO[bytes]) -> None:
    """Fill an empty site from an export: with all of it, or with nothing."""
    with site.database.writing() as connection:
        for table in (schema.survey, schema.devices):
            if connection.scalar(sa.select(table.c.site).where(table.c.site == site.id).limit(1)):
                raise RoomprintError(f"The site {site.name!r} already has scans or devices. Import into a new site.")
        into, lines = Import(site, connection), _parsed(file)
        for name, same in groupby(lines, lambda line: line.table):
            while some := list(islice(same, TABLES.get(name, Line).at_once)):
                if isinstance(head := some[0], Head):
                    _begin(site, connection, head)
                else:
                    insert = site.database.insert_new(schema.metadata.tables[name]).values(site=site.id)
                    connection.execute(insert, [line.imported(into) for line in some if isinstance(line, Line)])
        Devices(site).announce(connection)


def _begin(site: Site, connection: sa.Connection, head: Head) -> None:
    """What is drawn on the site already stays."""
    drawn, given = Layout.from_dict(site.column(connection, "layout", lock=True)), Layout.from_dict(head.layout)
    if (layout := overlaid(drawn, given)) != overlaid(given, drawn):
        raise RoomprintError(f"The export would replace what is drawn on {site.name!r}. Import into a new site.")
    site.replace_layout(connection, layout)
    steps = tuple(step.model_copy(update={"edit": 0}) for step in head.trail.steps)  # none of them can be undone here
    published = Settings.model_construct(**site.column(connection, "settings")).mqtt  # this server's own choice
    site.survey.touch(connection, settings=head.settings.model_dump() | {"mqtt": published and head.settings.mqtt})
    edits = head.trail.model_copy(update={"steps": steps}).model_dump_json()
    sites = schema.sites  # its version must pass those that the export names
    connection.execute(sites.update().filter_by(id=site.id).values(trail=edits, version=sites.c.version + head.version))


def _lines(site: Site, secrets: bool) -> Iterator[dict[str, Any]]:
    with site.database.reading(snapshot=True) as connection:
        version, edits = trail.current(connection, site.id)
        settings = Settings.model_construct(**site.column(connection, "settings"))
        layout = Layout.from_dict(site.column(connection, "layout")).to_dict()
        head = {"name": site.name, "settings": settings, "layout": layout, "version": version, "trail": edits}
        yield {"table": "site", "roomprint": FORMAT} | head
        for name, shape in TABLES.items():
            table = schema.metadata.tables[name]
            left_out = ("table",) if secrets else ("table", *shape.secrets)
            query = sa.select(*(table.c[column] for column in shape.model_fields if column not in left_out))
            query = query.where(table.c.site == site.id).order_by(*table.primary_key)
            for row in connection.execute(query.execution_options(yield_per=shape.at_once)):
                yield {"table": name} | shape.exported(row._asdict())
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
