"""From any source to scans, at once or in chunks. Both take the same way."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np

from roomprint.core.scans import Scans
from roomprint.formats.options import Options
from roomprint.formats.scans.ids import IdsRestart
from roomprint.formats.scans.parsing import Parser
from roomprint.formats.scans.streaming import chunked
from roomprint.formats.sources import expand, open_table
from roomprint.formats.table import Table, counted, read_ahead, tell

log = logging.getLogger(__name__)

CHUNK_READINGS = 4_000_000

Whole = Literal["session", "walk"] | None


def read(*sources: Any, **options: Any) -> Scans:
    """Read files, folders, pandas or Polars frames and lists of dicts as one table of scans.

    Formats are recognised by content, and what is assumed is logged; the options override it (see docs/formats.md).
    If the sources share scan ids, each id gets its source's name in front.
    """
    parsed = Options.parse(options)
    sources = expand(sources)
    tables, parts = [], []
    for source in sources:
        if isinstance(source, Scans):
            parts.append(source)
            continue
        with open_table(source, parsed) as table:
            tables.append(table)
            parts.extend(_chunks(table, parsed))
    scans = Scans.concat(_with_distinct_ids(parts, sources))
    tell(tables)
    if tables and log.isEnabledFor(logging.INFO):
        found = Found()
        found.add(scans)
        log.info("%s", found)
    return scans


def read_chunks(source: Any, whole: Whole = None, **options: Any) -> Iterator[Scans]:
    """The scans that `read` gives, a few million readings at a time. A small table is one chunk.

    With whole="session" no chunk ends inside a session. With whole="walk" no scan comes in an earlier chunk than one
    that precedes it in its device's session. The order is the file's wherever that meets these demands.
    """
    parsed = Options.parse(options)
    sources = expand([source])
    if len(sources) > 1 or isinstance(sources[0], Scans):
        yield read(*sources, **options)
        return
    found = Found()
    with open_table(sources[0], parsed) as table:
        for chunk in _chunks(table, parsed, CHUNK_READINGS, whole):
            tell([table])
            found.add(chunk)
            yield chunk
    log.info("%s", found)


def _chunks(table: Table, options: Options, most: int | None = None, whole: Whole = None) -> Iterator[Scans]:
    parser = Parser(table, options)
    parts = read_ahead(parser.parts())
    try:
        if most is None:
            yield parser.scans(parts)
        else:
            for chunk, is_numbered in chunked(parts, whole, parser.lacks_ids, most):
                yield parser.scans(chunk, is_numbered)
    except IdsRestart:  # raised while the table is parsed, and so before the first chunk
        table.say(
            "The scan ids start again in each block of rows, so the scans are numbered anew. "
            "To merge rows of one id, give --read ids=unique."
        )
        yield from _chunks(table, replace(options, ids="restart"), most, whole)


def _with_distinct_ids(parts: list[Scans], sources: tuple[Any, ...]) -> list[Scans]:
    if len(parts) == 1 or len(set(chain.from_iterable(part.id for part in parts))) == sum(map(len, parts)):
        return parts
    names = [source.name if isinstance(source, Path) else "" for source in sources]
    if "" in names or len(set(names)) < len(names):
        names = [str(number) for number in range(1, len(parts) + 1)]
    return [part.with_columns(id=f"{name}:" + part.id) for name, part in zip(names, parts, strict=True)]


class Found:
    """The line that ends every read."""

    def __init__(self) -> None:
        self._scans = self._readings = self._ranges = 0
        self._emitters: set[str] = set()
        self._rooms: set[str] = set()
        self._positions = np.empty((0, 3))

    def add(self, scans: Scans) -> None:
        self._scans += len(scans)
        self._readings += len(scans.readings.value)
        self._emitters.update(scans.emitters)
        if scans.ranges:
            self._ranges += len(scans.ranges.readings.value)
            self._emitters.update(scans.ranges.emitters)
        self._rooms.update(scans.room[scans.given("room")])
        x = np.where(scans.positioned, scans.x, scans.longitude)
        y = np.where(scans.positioned, scans.y, scans.latitude)
        positions = np.column_stack((x, y, np.nan_to_num(scans.floor)))[np.isfinite(x + y)]
        self._positions = np.unique(np.vstack((self._positions, positions)), axis=0)

    def __str__(self) -> str:
        ranges = f"{counted(self._ranges, 'range')}, " if self._ranges else ""
        return (
            f"Found {counted(self._scans, 'scan')}, {counted(self._readings, 'reading')}, {ranges}"
            f"{counted(len(self._emitters), 'emitter')}, {counted(len(self._rooms), 'room')} "
            f"and {counted(len(self._positions), 'position')}."
        )
