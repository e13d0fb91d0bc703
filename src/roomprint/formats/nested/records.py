"""JSON, JSON Lines and lists of dicts: flat rows, scans with their readings inside, FIND's and whereami's."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import PurePath
from typing import Any

import polars as pl

from roomprint.core.errors import RoomprintError
from roomprint.formats.find import fingerprint, is_fingerprint
from roomprint.formats.names import SYNONYMS, meanings, names_emitter, plain
from roomprint.formats.nested.heard import is_plain
from roomprint.formats.nested.nesting import Found, Record, Way, along, scans_in, shared_labels, under
from roomprint.formats.options import Options
from roomprint.formats.scanners import MAC, json_documents, to_dbm
from roomprint.formats.table import ROW, Table, block_rows, encodable, listed, titled
from roomprint.formats.text import LONGEST_LINE, TextFile

Records = Callable[[], Iterable[tuple[int, Any]]]  # each with its number

WHEREAMI_KEY = re.compile(rf"(?s).* ({MAC}|)")


def json_table(file: TextFile, options: Options) -> Table:
    if re.match(r"\s*(\{[^\n]*(\}[ \t]*\n\s*[^\s,]|\n\{)|\[[^\n]*\]\s*\n\[.*\]\s*(\n|$))", file.head):
        return record_table(file.name, lambda: _lines(file), options, "line")
    documents = documents_of(file)
    content = documents[0]
    if len(documents) == 1 and isinstance(content, dict):
        if not options.path and _is_by_columns(content):
            raise RoomprintError(
                f"{file.name} holds a table by its columns, under {listed(list(content), 4)}. "
                'Write an object for each row, as pandas does with to_json(orient="records").'
            )
        for key in ("data", "scans"):
            if isinstance(wrapped := content.get(key), list) and all(isinstance(item, dict) for item in wrapped):
                shared = shared_labels(content)
                return record_table(file.name, lambda: enumerate(wrapped, 1), options, shared=shared, way=(key,))
        return record_table(file.name, lambda: [(1, content)], options, is_document=True)
    is_list_of_records = len(documents) == 1 and isinstance(content, list) and list not in map(type, content[:1])
    records = content if is_list_of_records else documents
    return record_table(file.name, lambda: enumerate(records, 1), options)


def _is_by_columns(document: Record) -> bool:
    """As pandas writes a frame unless it is asked for records. The numbers of its rows would pass for emitters."""
    match list(document.values()):
        case [[str(), *_], *_, [list(), *_]]:
            return document.keys() >= {"columns", "data"}
        case [dict(first), *others] if others and "".join(first).isdecimal() and all(map(is_plain, first.values())):
            return all(isinstance(column, dict) and column.keys() == first.keys() for column in others)
    return False


def documents_of(file: TextFile) -> list[Any]:
    """One, unless several were appended to the file."""
    text = ""
    for block in file.blocks():
        text += file.decode(block, 1 + text.count("\n"))
        if len(text) > LONGEST_LINE:
            raise RoomprintError(f"{file.name} is over {LONGEST_LINE >> 20} MB of JSON. Write one object to a line.")
    with _valid(file, 1):
        return list(json_documents(text))


def _lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    first = 1
    for block in file.blocks():
        for number, line in enumerate(file.decode(block, first).split("\n"), first):
            if line.strip():
                with _valid(file, number):
                    record = json.loads(line)
                yield number, record
        first += block.count(b"\n")


@contextmanager
def _valid(file: TextFile, first_line: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        line, cause = first_line - 1 + getattr(error, "lineno", 1), getattr(error, "msg", "too deep or too long")
        raise RoomprintError(f"{file.name}, line {line}: This is not valid JSON ({cause}). Mend it.") from error


def record_table(
    name: str,
    records: Records,
    options: Options,
    row_word: str = "record",
    shared: Record | None = None,
    way: Way = (),
    is_document: bool = False,
) -> Table:
    """`shared` labels hold for every record, and `way` leads to them."""
    nested = False  # then a record without readings is a scan that heard nothing
    ways: dict[str, None] = {}  # to the first scan of each record

    def rows() -> Iterator[tuple[int, Record]]:
        nonlocal nested
        scans = count()
        for number, record in records():
            try:
                everywhere = scans_in(record, way, is_document)
                ways.setdefault("/".join(everywhere[0].way))
                for found in along(everywhere, options.path, is_document, table.say):
                    table.names_rooms |= found.is_named
                    nested |= found.readings is not None
                    for row in _rows(table, found, next(scans), nested, options):
                        yield number, under(shared or {}, row)
            except RoomprintError as error:
                raise table.error(str(error), number) from error

    def blocks() -> Iterator[pl.DataFrame]:
        numbers: list[int] = []
        columns: dict[Any, dict[int, str | None]] = {}
        for number, row in rows():
            for key, value in row.items():
                columns.setdefault(key, {})[len(numbers)] = _text(value)
            numbers.append(number)
            if len(numbers) >= block_rows(len(columns) + 10):
                yield block(numbers, columns)
                numbers, columns = [], {}
        yield block(numbers, columns)

    def block(numbers: list[int], columns: dict[Any, dict[int, str | None]]) -> pl.DataFrame:
        cells = {titles[key]: list(map(column.get, range(len(numbers)))) for key, column in columns.items()}
        return pl.DataFrame({ROW: numbers} | cells, {ROW: pl.get_index_type()} | dict.fromkeys(cells, pl.String))

    table = Table(name, (), blocks, row_word)
    keys = dict.fromkeys(key for _, row in rows() for key in row)
    if options.path and not keys:
        found = f"They lie under {listed(list(ways), 3)}." if any(ways) else "They lie under no key, so leave it out."
        raise table.error(f"No scan lies on the path {'/'.join(options.path)!r}. {found}")
    table.titles = titled(name, list(map(str, keys)))
    titles = dict(zip(keys, table.titles, strict=True))
    return table


def reading_rows(labels: Record, readings: Iterable[tuple[Any, Any, str | None]]) -> list[Record]:
    """One scan in long form, from each reading's emitter, level (or fields, with a range) and kind."""
    rows: list[Record] = [
        {**labels, "emitter": name, "kind": kind} | (level if isinstance(level, dict) else {"rssi": level})
        for name, level, kind in readings
    ]
    return rows or [{**labels, "emitter": None, "rssi": None}]


def _rows(table: Table, item: Found, scan: int, nested: bool, options: Options) -> list[Record]:
    record, readings = item.labels, item.readings
    if readings is None and is_fingerprint(record):
        return _fingerprint_rows(table, record, scan)
    if readings is None and _is_whereami(record) and (record or table.name.endswith(".txt")):
        return _whereami_rows(table, record, scan, options)
    if readings is None and (not nested or "rssi" in meanings(map(str, record))):
        return [record]
    if readings is None:
        readings = [(key, level, None) for key, level in record.items() if names_emitter(str(key))]
        record = {key: value for key, value in record.items() if not names_emitter(str(key))}
    if not any(plain(str(key)) in SYNONYMS["scan"] for key in record):
        record = {**record, "scan": scan}
    if any(name == "" for name, _, _ in readings):
        table.say("Left out networks without a name.")
    return reading_rows(record, (reading for reading in readings if reading[0] != ""))


def _fingerprint_rows(table: Table, record: Record, scan: int) -> list[Record]:
    found = fingerprint(record)
    if found.other_sensors:
        table.say(f"Left out the sensors {listed(found.other_sensors)}, which are not Wi-Fi or Bluetooth.")
    labels = {"scan": scan, "time": found.time, "device": found.device, "room": found.room}
    return reading_rows(labels, ((name, level, found.kinds[name]) for name, level in found.readings.items()))


def _is_whereami(record: Record) -> bool:
    qualities = (type(quality) is int and -60 < quality < 250 for quality in record.values())
    return all(qualities) and sum(record.values()) >= 0 and all(WHEREAMI_KEY.fullmatch(str(key)) for key in record)


def _whereami_rows(table: Table, record: Record, scan: int, options: Options) -> list[Record]:
    heard = {key.rpartition(" ")[2]: quality for key, quality in record.items()}
    if heard.pop("", None) is not None and not heard:
        raise RoomprintError("whereami saved no BSSIDs, which macOS hid from it. Survey again with `roomprint learn`.")
    if options.scale is None:
        table.say(
            "whereami does not record its scale. Assumed that of macOS, Windows and Termux; "
            "for Linux give --read scale=nmcli or scale=iwlist."
        )
        heard = {bssid: to_dbm(quality, "windows") for bssid, quality in heard.items()}
    file = PurePath(table.name)
    labels = {"scan": scan, "room": file.stem if file.suffix == ".txt" and file.stem != "current.loc" else None}
    return reading_rows(labels, ((bssid, level, None) for bssid, level in heard.items()))


def _text(value: Any) -> str | None:
    # NaN and NaT differ from themselves, and pandas's NA has no truth value.
    if value is None or (text := str(value)) == "<NA>" or (text in ("nan", "NaT") and not isinstance(value, str)):
        return None
    return encodable(text)
