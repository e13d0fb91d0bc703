"""Regrouping a table that is larger than memory, in a temporary database that sorts on disk."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, groupby, pairwise
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from roomprint.arrays import offsets
from roomprint.core.errors import RoomprintError
from roomprint.formats.scans.joining import RUN, Part

READING = np.dtype([("emitter", np.int32), ("rssi", np.float32), ("metres", np.float32)])
RUN_WEIGHT = 10  # a run takes about as much memory as this many readings

SCANS = """
    CREATE TABLE scans AS
    SELECT scan, row_number() OVER (ORDER BY min(rowid)) - 1 AS number, coalesce(min(time), 1e99) AS time,
           max(device) AS device, max(session) AS session
    FROM runs GROUP BY scan
"""
ANY_LATE_SCAN = """
    SELECT 1 FROM (SELECT time < lag(time) OVER (PARTITION BY device, session ORDER BY number) AS late FROM scans)
    WHERE late
"""
BURST = "CASE WHEN session IS NULL THEN number ELSE min(number) OVER (PARTITION BY device, session) END"


def chunked(
    parts: Iterator[Part], whole: str | None, renumber: bool, most: int
) -> Iterator[tuple[Iterable[Part], bool]]:
    """Groups of about `most` readings that split no scan, each with whether its scans were numbered here.

    All parts are taken before the first group is given. For `whole`, see `read_chunks`.
    """
    first, size = [], 0
    for part in parts:
        first.append(part)
        size += len(part.rssi) + RUN_WEIGHT * len(part.runs)
        if size > most:
            yield from (([chunk], True) for chunk in _regrouped(chain(first, parts), whole, renumber, most))
            return
    yield first, False


def _regrouped(parts: Iterable[Part], whole: str | None, renumber: bool, most: int) -> Iterator[Part]:
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute(f"CREATE TABLE runs ({', '.join(RUN)}, readings)")
            for part in parts:
                database.executemany(f"INSERT INTO runs VALUES ({'?, ' * len(RUN)}?)", _rows(part))
            rows: list[Any] = []
            size = 0
            for _, unit in groupby(_in_order(database, whole, renumber), itemgetter(0)):
                if size >= most:
                    yield _part(rows)
                    rows, size = [], 0
                for row in unit:
                    rows.append(row)
                    size += len(row[-1]) // READING.itemsize + RUN_WEIGHT
            yield _part(rows)
    except sqlite3.OperationalError as error:
        raise RoomprintError(f"Cannot sort the scans on disk: {error}. Set TMPDIR to a folder with room.") from error


def _in_order(database: sqlite3.Connection, whole: str | None, renumber: bool) -> sqlite3.Cursor:
    """Rows of: the unit that must stay whole, the run's place in the file, its columns and its readings."""
    database.execute(SCANS)
    database.execute("CREATE INDEX runs_of_scan ON runs (scan)")
    unit = BURST if whole == "session" else "number"
    if whole == "walk" and database.execute(ANY_LATE_SCAN).fetchone():
        unit = "row_number() OVER (ORDER BY time, number)"
    columns = ("CAST(number AS TEXT)" if name == "scan" and renumber else name for name in RUN)
    return database.execute(
        f"SELECT unit, runs.rowid, {', '.join(columns)}, readings "
        f"FROM (SELECT scan, number, {unit} AS unit FROM scans) JOIN runs USING (scan) ORDER BY unit"
    )


def _rows(part: Part) -> Iterator[tuple[Any, ...]]:
    readings = np.empty(len(part.rssi), READING)
    readings["emitter"], readings["rssi"] = part.emitter, part.rssi
    readings["metres"] = np.nan if part.metres is None else part.metres
    packed, bounds = readings.tobytes(), offsets(part.runs["heard"].to_numpy()) * READING.itemsize
    for run, (start, end) in zip(part.runs.iter_rows(), pairwise(bounds.tolist()), strict=True):
        yield *run, packed[start:end]


def _part(rows: list[Any]) -> Part:
    rows.sort(key=itemgetter(1))
    readings = np.frombuffer(b"".join(row[-1] for row in rows), READING)
    runs = pl.DataFrame([row[2:-1] for row in rows], RUN, orient="row")
    return Part(runs, readings["emitter"], readings["rssi"], readings["metres"])
