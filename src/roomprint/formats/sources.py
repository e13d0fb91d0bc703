"""Recognising a source, and opening it as a table."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from roomprint.core import modelfile
from roomprint.core.errors import RoomprintError
from roomprint.formats import logs
from roomprint.formats.archives import ZIP, sizes
from roomprint.formats.delimited import delimited_table
from roomprint.formats.logs import sensor_logger
from roomprint.formats.nested.records import json_table, record_table
from roomprint.formats.options import Options
from roomprint.formats.published import published_table, signal_file
from roomprint.formats.table import (
    HEADER_WITHIN,
    Table,
    block_rows,
    find_header,
    frame_table,
    listed,
    numbered,
    tell,
    titled,
    without_blank_rows,
)
from roomprint.formats.text import TextFile

LARGEST_WORKBOOK = 2 << 30  # bytes, unpacked


def expand(sources: Iterable[Any]) -> tuple[Any, ...]:
    """Each table once: folders and lists of paths are opened, and the files of a published set become one."""
    found: dict[Any, Any] = {}
    for source in sources:
        is_list = isinstance(source, list | tuple) and source and not isinstance(source[0], Mapping)
        for item in source if is_list else [source]:
            if isinstance(item, str | os.PathLike):
                path = Path(os.path.expanduser(item))  # noqa: PTH111 (Path's raises for a name such as ~$survey.xlsx)
                files = _folder(path) if path.is_dir() else [signal_file(path) or path]
                found |= {file: file for file in files}
            else:
                found[len(found)] = item
    if not found:
        raise RoomprintError("There is nothing to read. Name a file of scans.")
    return tuple(found.values())


def _folder(folder: Path) -> list[Path]:
    if sensor_logger.is_export(folder):
        return [folder]
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    if sets := sorted(set(filter(None, map(signal_file, files)))):
        if len({path.name[:2] for path in sets}) > 1:
            raise RoomprintError(f"{folder} holds both training and test scans. Name the files, as in {sets[0]}.")
        return sets
    # whereami keeps a file for each room, beside its model and the scan to be located.
    if rooms := [path for path in files if path.suffix == ".txt" and path.name != "current.loc.txt"]:
        return [path for path in rooms if path.stat().st_size] or rooms
    raise RoomprintError(f"{folder} is a folder, but not whereami's, Sensor Logger's or a benchmark's. Name its files.")


@contextmanager
def open_table(source: Any, options: Options, inertial: bool = False) -> Iterator[Table]:
    """Of an app's log, the scans or else the inertial samples."""
    if not isinstance(source, str | os.PathLike):
        yield _in_memory(source, options)
        return
    source = Path(source)
    name = "Standard input" if str(source) == "-" else str(source)
    with ExitStack() as stack:
        try:
            if str(source) == "-" or not (source.is_file() or source.is_dir()):  # a pipe can be read only once
                stream = sys.stdin.buffer if str(source) == "-" else stack.enter_context(source.open("rb"))
                source = Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")
                with source.open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
            table = _file(name, source, options, inertial)
        except OSError as error:
            raise RoomprintError(f"Cannot read {name}: {error.strerror or error}.") from error
        yield table


def read_each(
    source: Any, options: Options, reader: Callable[[Table, Options], pl.DataFrame], inertial: bool = False
) -> pl.DataFrame:
    """What the reader makes of each table of the source, end to end."""
    frames = []
    for one in expand([source]):
        with open_table(one, options, inertial) as table:
            frames.append(reader(table, options))
        tell([table])
    return pl.concat(frames)


def _in_memory(source: Any, options: Options) -> Table:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return _frame(source.lazy().collect())
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _frame(_from_pandas(source))
    if not isinstance(source, Iterable) or isinstance(source, bytes) or hasattr(source, "read"):
        raise RoomprintError(f"Cannot read scans from a {type(source).__name__}. Give a path, a frame or dicts.")
    records = [source] if isinstance(source, Mapping) else list(source)
    return record_table("The list", lambda: enumerate(records), options, "item")


def _frame(frame: pl.DataFrame) -> Table:
    table = frame_table("The frame", frame, first_row=0)
    table.numeric = {title for title, kind in zip(table.titles, frame.dtypes, strict=True) if kind.is_numeric()}
    return table


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, since Polars's own conversion needs PyArrow and refuses a column of mixed types."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = {}
    for title, (_, column) in zip(titled("The frame", list(map(str, frame.columns))), frame.items(), strict=True):
        if column.dtype.kind == "f":
            columns[title] = pl.Series(column.to_numpy(float, na_value=float("nan")))
        else:
            text = pl.Series(list(map(str, column)), dtype=pl.String)
            text = text.set(pl.Series(column.isna().to_numpy()), None)
            columns[title] = text.cast(pl.Int64) if column.dtype.kind == "i" else text
    return pl.DataFrame(columns)


def is_model(path: Path) -> bool:
    return modelfile.HEADER in sizes(path)


def _file(name: str, path: Path, options: Options, inertial: bool) -> Table:
    if sensor_logger.is_export(path):
        return logs.recorded_table(name, lambda _: sensor_logger.from_files(name, path), inertial)
    with path.open("rb") as raw:
        magic = raw.read(4)
    if magic == b"PAR1":
        return _parquet(name, path)
    if is_model(path):
        raise RoomprintError(f"{name} is a model, not a table of scans. See --help for the order of the arguments.")
    if magic in (ZIP, b"\xd0\xcf\x11\xe0"):
        return _workbook(name, path, options)
    if signal_file(path):
        return published_table(path, options)
    file = TextFile(name, path, options.encoding)
    if not file.head.strip():
        raise RoomprintError(f"{name} is empty. Export or save it again.")
    if table := logs.log_table(file, inertial):
        return table
    if re.match(r'\s*(\{|\[\s*[]{["\d-]|.*\n[\s\[]*\{\s*")', file.head):
        return json_table(file, options)
    if re.search(r"[\x00-\x08]", file.head[:200].partition("\n")[0]):
        raise RoomprintError(f"{name} is in no format that is read. Give CSV, Parquet, Excel, JSON or a saved scan.")
    return delimited_table(file)


def _parquet(name: str, path: Path) -> Table:
    @contextmanager
    def readable() -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise RoomprintError(f"{name} is a damaged or cut-off Parquet file. Get it again.") from error

    def frames() -> Iterator[pl.DataFrame]:
        with readable():
            for first in range(0, rows, step):
                frame = lazy.slice(first, step).collect()
                frame.columns = titles
                yield frame

    with readable():
        lazy = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        titles, rows = titled(name, lazy.collect_schema().names()), lazy.select(pl.len()).collect().item()
    step = block_rows(len(titles))
    return Table(name, titles, lambda: numbered(frames(), 1))


def _workbook(name: str, path: Path, options: Options) -> Table:
    import fastexcel

    if sum(sizes(path).values()) > LARGEST_WORKBOOK:
        raise RoomprintError(f"{name} unpacks to over {LARGEST_WORKBOOK >> 30} GB. Save it as CSV.")
    try:
        book = fastexcel.read_excel(path.read_bytes())
        if options.sheet not in (None, *book.sheet_names):
            raise RoomprintError(f"{name} has no sheet {options.sheet!r}, only {listed(book.sheet_names)}.")
        sheets = {
            sheet: book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for sheet in ([options.sheet] if options.sheet else book.sheet_names)
        }
    except fastexcel.FastExcelError as error:
        raise RoomprintError(
            f"{name} is a damaged workbook or zip, or some other archive. Unpack it, or get it again."
        ) from error
    headers = {sheet: found for sheet, cells in sheets.items() if (found := find_header(cells[:HEADER_WITHIN].rows()))}
    likely = [sheet for sheet, header in headers.items() if header.familiar > 1] or list(headers)
    if not likely:
        raise RoomprintError(f"{name} is empty or has no header row. It needs one, such as: scan, room, emitter, rssi")
    if len(likely) > 1:
        raise RoomprintError(f"{name} has tables on the sheets {listed(likely)}. Choose one with --read sheet=NAME.")
    cells, index = sheets[likely[0]], headers[likely[0]].row
    cells.columns = titled(name, cells.row(index))
    table = frame_table(name, cells[index + 1 :], first_row=index + 2)
    blocks = table.blocks
    table.blocks = lambda: map(without_blank_rows, blocks())
    if len(sheets) > 1:
        table.say(f"Read the sheet {likely[0]!r}. To choose another, give --read sheet=NAME.")
    return table
