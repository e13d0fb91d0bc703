"""Scan tables and fix tables, written in the format that the file's suffix names."""

import gzip
import io
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from roomprint.arrays import Ints
from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.core.fix import ANSWERS, Fixes
from roomprint.core.frames import to_polars
from roomprint.core.readings import KINDS
from roomprint.core.scans import DEGREES, Ranges, Scans
from roomprint.formats.formulas import as_text
from roomprint.formats.names import meanings
from roomprint.formats.table import block_rows

log = logging.getLogger(__name__)

Frames = Iterable[pl.DataFrame]
Writer = Callable[[Frames, IO[bytes]], None]

SCAN_COLUMNS = ("time", "device", "session", "room", "x", "y", *DEGREES, "floor", "building", "heading")
FIX_COLUMNS = tuple(dict.fromkeys(("scan", *ANSWERS, *DEGREES, "time", "device")))
ISO_8601 = "%Y-%m-%dT%H:%M:%S%.fZ"
EXCEL_ROWS = 1_048_575  # below the header
WIDEST_COLUMN = 60  # characters
SCANS_AT_ONCE = 20_000
DECIMALS, DEGREE_DECIMALS = 4, 9  # of answers; scans are written exactly

_LOCAL_TIMES = pl.selectors.datetime(time_zone=None)
_DURATIONS = pl.selectors.duration()


def write_scans(scans: Scans, path: str | os.PathLike[str] | None = None, wide: bool = False) -> None:
    """Write the long form, or the wide one. Without a path, as CSV on standard output."""
    _write(_wide_frames(scans) if wide else _frames(scans), path)


def write_fixes(fixes: Fixes | Iterable[Fixes], path: str | os.PathLike[str] | None = None) -> None:
    """Write one fix table, or its parts as they come. Without a path, as CSV on standard output."""
    _write(_frames(fixes), path)


def write_table(columns: Mapping[str, NDArray[Any]], path: str | os.PathLike[str] | None = None) -> None:
    """Write any columns that follow the conventions of `Fixes`."""
    _write([_rounded(columns)], path)


def table_bytes(table: Scans | Fixes | Iterable[Fixes], suffix: str = "csv") -> bytes:
    """What a file with this suffix would hold."""
    file = io.BytesIO()
    writer_for(f".{suffix}")(_frames(table), file)
    return file.getvalue()


def spreadsheet_parts(table: Scans | Iterable[Mapping[str, NDArray[Any]]], suffix: str) -> Iterator[bytes]:
    """Scans, or blocks of columns, as a csv or xlsx file in which no text is taken for a formula."""
    frames = _long_frames(table) if isinstance(table, Scans) else map(_rounded, table)
    if suffix == "csv":
        yield from _csv_parts(frame.with_columns(as_text(pl.col(pl.String))) for frame in frames)
    else:
        writer_for(f".{suffix}")(frames, file := io.BytesIO())
        yield file.getvalue()


def _frames(table: Scans | Fixes | Iterable[Fixes]) -> Iterator[pl.DataFrame]:
    if isinstance(table, Scans):
        yield from _long_frames(table)
        return
    first = None
    for part in [table] if isinstance(table, Fixes) else table:
        frame = _rounded({name: part.columns[name] for name in FIX_COLUMNS if name in part.columns})
        first = frame.clear() if first is None else first
        if late := [name for name in frame.columns if name not in first.columns]:
            log.warning("Left out %s, which the first scans lack. Join it to the fixes by scan.", " and ".join(late))
        yield pl.concat([first, frame.drop(late)], how="diagonal_relaxed")


def _labels(scans: Scans) -> pl.DataFrame:
    return to_polars({"scan": scans.id} | {name: getattr(scans, name) for name in SCAN_COLUMNS if scans.has(name)})


def _wide_frames(scans: Scans) -> Iterator[pl.DataFrame]:
    labels, step = _labels(scans), block_rows(len(scans.emitters))
    if taken := [name for name in scans.emitters if name in labels.columns or meanings([name])]:
        raise RoomprintError(f"The emitter {taken[0]!r} would be taken for a label's column. Write the long form.")
    if scans.ranges:
        raise RoomprintError("The wide form cannot hold ranges. Write the long form, or give --read ignore=range.")
    if scans.kinds.any():
        log.warning("The wide form does not say which emitters are Bluetooth. The long form does.")
    for first in range(0, len(scans) or 1, step):
        rows = np.arange(first, min(first + step, len(scans)))
        matrix = scans.readings.take(rows).dense(len(scans.emitters)).astype(np.float32)
        heard = [
            pl.Series(name, column, nan_to_null=True) for name, column in zip(scans.emitters, matrix.T, strict=True)
        ]
        yield labels[rows].hstack(heard)


def _long_frames(scans: Scans) -> Iterator[pl.DataFrame]:
    labels = _labels(scans)
    emitters = pl.DataFrame({"emitter": pl.Series(scans.emitters, dtype=pl.String)})
    if scans.kinds[scans.readings.emitter].any():
        emitters = emitters.with_columns(kind=pl.Series(KINDS).gather(scans.kinds))
    for first in range(0, len(scans) or 1, SCANS_AT_ONCE):
        rows = np.arange(first, min(first + SCANS_AT_ONCE, len(scans)))
        readings = scans.readings.take(rows)
        heard = pl.DataFrame({"row": rows[readings.scan]}).hstack(emitters[readings.emitter])
        heard = heard.with_columns(rssi=pl.Series(readings.value))
        if scans.ranges:
            heard = _with_ranges(heard, scans.ranges, rows)
        long = pl.DataFrame({"row": rows}).hstack(labels[rows])
        yield long.join(heard, on="row", how="left", maintain_order="left_right").drop("row")


def _with_ranges(heard: pl.DataFrame, ranges: Ranges, rows: Ints) -> pl.DataFrame:
    readings = ranges.readings.take(rows)
    emitter = pl.Series(ranges.emitters).gather(readings.emitter)
    measured = pl.DataFrame({"row": rows[readings.scan], "emitter": emitter, "range": readings.value})
    return heard.join(measured, on=["row", "emitter"], how="full", coalesce=True).sort("row", "emitter")


def _rounded(columns: Mapping[str, NDArray[Any]]) -> pl.DataFrame:
    frame = to_polars(columns)
    degrees = pl.selectors.ends_with(*DEGREES)
    return frame.with_columns(degrees.round(DEGREE_DECIMALS), (pl.selectors.float() - degrees).round(DECIMALS))


def _write(frames: Frames, path: str | os.PathLike[str] | None) -> None:
    if path is None or str(path) == "-":
        sys.stdout.flush()
        _csv(frames, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    writer = writer_for(Path(path).name)
    with replacing(path) as scratch, scratch.open("wb") as file:
        writer(frames, file)


def writer_for(name: str) -> Writer:
    if "." not in name:
        return _csv
    for suffix, writer in WRITERS.items():
        if name.lower().endswith(f".{suffix}"):
            return writer
    raise RoomprintError(f"Cannot tell which format {name} should have. End its name in .{', .'.join(WRITERS)}.")


def _csv(frames: Frames, file: IO[bytes]) -> None:
    file.writelines(_csv_parts(frames))


def _csv_parts(frames: Frames) -> Iterator[bytes]:
    for part, frame in enumerate(frames):
        frame = frame.with_columns(_LOCAL_TIMES.dt.to_string("%Y-%m-%d %H:%M:%S"))  # which spreadsheets take as dates
        frame = frame.with_columns(_on_a_stopwatch(name) for name in frame.select(_DURATIONS).columns)
        yield frame.write_csv(include_header=part == 0, datetime_format=ISO_8601).encode()


def _on_a_stopwatch(name: str) -> pl.Expr:
    """A duration like 75:30:00."""
    total = (pl.col(name).dt.total_milliseconds() / 1000).round().cast(pl.Int64)
    minutes, seconds = ((part % 60).cast(pl.String).str.zfill(2) for part in (total // 60, total))
    return pl.concat_str(total // 3600, minutes, seconds, separator=":").alias(name)


def _gzipped_csv(frames: Frames, file: IO[bytes]) -> None:
    with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
        _csv(frames, cast(IO[bytes], packed))


def _parquet(frames: Frames, file: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder:  # Polars cannot append to Parquet, but streams parts into one
        parts: list[Path] = []
        for frame in frames:
            parts.append(Path(folder, str(len(parts))))
            frame.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False).sink_parquet(file)


def _json_lines(frames: Frames, file: IO[bytes]) -> None:
    for frame in frames:
        file.write(_with_text_time(frame).write_ndjson().encode())


def _excel(frames: Frames, file: IO[bytes]) -> None:
    with _workbook(file) as book:
        sheet, row = book.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        # Without this, text such as =1+1 or {=A1} would become a formula.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        hours = book.add_format({"num_format": "[h]:mm:ss"})
        sheet.add_write_handler(timedelta, lambda sheet, *cell: sheet.write_datetime(*cell[:3], hours))
        for frame in frames:
            if row + len(frame) > EXCEL_ROWS:
                raise RoomprintError(f"Excel holds {EXCEL_ROWS:,} rows at most. Write a .csv or .parquet file.")
            if row == 0:
                sheet.write_row(0, 0, frame.columns)
                for number, column in enumerate(_with_text_time(frame.head(1000))):
                    sheet.set_column(number, number, _width(column))
            shortest = pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)  # -52.1, not -52.0999984741211
            for values in _with_text_time(frame).with_columns(shortest).iter_rows():
                row += 1
                sheet.write_row(row, 0, values)


def _width(column: pl.Series) -> int:
    """In characters. A date or a duration that does not fit shows as ####."""
    if column.dtype.is_temporal():
        longest = 10 if column.dtype == pl.Duration else 19
    else:
        longest = max(map(len, column.drop_nulls().cast(pl.String)), default=0)
    return min(max(longest, len(column.name)) + 2, WIDEST_COLUMN)


@contextmanager
def _workbook(file: IO[bytes]) -> Iterator[Any]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory() as folder:  # a workbook that fails leaves its parts behind
        yield (
            book := Workbook(
                file, {"constant_memory": True, "tmpdir": folder, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
            )
        )
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the system's own error


def _with_text_time(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.Datetime("us", "UTC")).dt.to_string(ISO_8601))


WRITERS: dict[str, Writer] = {
    "csv": _csv,
    "csv.gz": _gzipped_csv,
    "parquet": _parquet,
    "jsonl": _json_lines,
    "xlsx": _excel,
}
