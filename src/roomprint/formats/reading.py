"""From any source to scans, at once or in chunks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np

from roomprint.arrays import Bools
from roomprint.core.errors import RoomprintError
from roomprint.core.scans import DEGREES, LABELS, Scans
from roomprint.formats.joining import IdsRestart, Part
from roomprint.formats.options import Options
from roomprint.formats.parsing import Parser
from roomprint.formats.sources import expand, open_table
from roomprint.formats.streaming import regroup, weight
from roomprint.formats.table import read_ahead, tell

CHUNK_READINGS = 4_000_000


def read(*sources: Any, **options: Any) -> Scans:
    """Read files, folders, pandas or Polars frames and lists of dicts as one table of scans.

    Formats are recognised by content, and what is assumed is logged; the options override it (see docs/formats.md).
    If the sources share scan ids, each id gets its source's name in front.
    """
    parsed, tables = Options.parse(options), expand(sources)
    if not tables:
        raise RoomprintError("There is nothing to read. Name a file of scans.")
    assumed: list[tuple[str, list[str]]] = []
    parts = [table if isinstance(table, Scans) else _read(table, parsed, assumed) for table in tables]
    tell(assumed)
    if len(parts) > 1 and len(set(chain.from_iterable(part.id for part in parts))) < sum(map(len, parts)):
        names = [table.name if isinstance(table, Path) else "" for table in tables]
        if "" in names or len(set(names)) < len(names):
            names = [str(number) for number in range(1, len(parts) + 1)]
        parts = [part.with_columns(id=f"{name}:" + part.id) for name, part in zip(names, parts, strict=True)]
    return Scans.concat(parts)


def _read(source: Any, options: Options, assumed: list[tuple[str, list[str]]]) -> Scans:
    with open_table(source, options) as table:
        assumed.append((table.name, table.assumptions))
        parser = Parser(table, options)
        return _joined(parser, read_ahead(parser.parts()))


def _joined(parser: Parser, parts: Iterable[Part]) -> Scans:
    table = parser.table
    try:
        scans = parser.scans(parts, renumber=parser.lacks_ids)
    except IdsRestart:
        table.say(
            "The scan ids start again in each block of rows, so the scans are numbered anew. "
            "To merge rows of one id, give --read ids=unique."
        )
        again = Parser(table, replace(parser.options, ids="restart"))
        scans = again.scans(again.parts(), renumber=False)
    if parser.options.label == "above":
        return _filled_down(scans)
    if _heads_blocks(scans.given("room")) or _heads_blocks(scans.labelled):
        table.say(
            "Each label stands on one scan, above scans without any, as merged cells leave it. "
            "If it holds for those too, give --read label=above."
        )
    return scans


def _heads_blocks(given: Bools) -> bool:
    return bool(given.sum() > 1 and given[0] and not (given[:-1] & given[1:]).any() and not given[-1])


def _filled_down(scans: Scans) -> Scans:
    """Each empty label takes the last one above it."""
    rows = np.arange(len(scans))
    above = {name: np.maximum.accumulate(rows * scans.given(name)) for name in ("session", *LABELS, *DEGREES)}
    return scans.with_columns(**{name: getattr(scans, name)[last] for name, last in above.items()})


def read_chunks(source: Any, whole: Literal["session", "walk"] | None = None, **options: Any) -> Iterator[Scans]:
    """The scans that `read` gives, a few million readings at a time. A small table is one chunk.

    With whole="session" no chunk ends inside a session. With whole="walk" no scan comes in an earlier chunk than one
    that precedes it in its device's session. The order is the file's wherever that meets these demands.
    """
    parsed, tables = Options.parse(options), expand([source])
    if len(tables) != 1 or isinstance(tables[0], Scans):
        yield read(*tables, **options)
        return
    with open_table(tables[0], parsed) as table:
        parser = Parser(table, parsed)
        parts, first, size = parser.parts(), [], 0
        for part in parts:
            first.append(part)
            if (size := size + weight(part)) > CHUNK_READINGS:
                break
        if size > CHUNK_READINGS:
            regrouped = regroup(chain(first, parts), whole, parser.lacks_ids, CHUNK_READINGS)
            chunks: Iterable[Scans] = (parser.scans([part], renumber=False) for part in regrouped)
        else:
            chunks = [_joined(parser, first)]
        for chunk in chunks:
            tell([(table.name, table.assumptions)])
            yield chunk
