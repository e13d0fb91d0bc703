"""CSV, with any usual separator and with notes above or below the table."""

from collections.abc import Iterator, Sequence

import polars as pl

from roomprint.core.errors import RoomprintError
from roomprint.formats.rows import SEPARATORS, BadRow, frame, length_of_rows, text_rows
from roomprint.formats.table import (
    HEADER_WITHIN,
    ROW,
    Table,
    block_rows,
    find_header,
    listed,
    titled,
    without_blank_rows,
)
from roomprint.formats.text import TextFile

MOST_COLUMNS = 200_000


def delimited_table(file: TextFile) -> Table:
    lines = file.head.split("\n")[: 2 * HEADER_WITHIN]
    if max(line.count(separator) for line in lines for separator in SEPARATORS) >= MOST_COLUMNS:
        raise RoomprintError(f"{file.name} has over {MOST_COLUMNS:,} columns. Use the long form: scan,emitter,rssi")
    start = "\n".join(lines)
    starts = {mark: text_rows(start, mark)[:HEADER_WITHIN] for mark in SEPARATORS if mark in start or mark == ","}
    headers = {separator: header for separator, rows in starts.items() if (header := find_header(rows))}
    separator = max(headers, key=lambda separator: headers[separator].likeness(), default=",")
    rows = starts[separator]
    if separator not in headers or (headers[separator].titles == 1 and _has_separators(starts)):
        first = max((cells for rows in starts.values() for cells in rows[:1]), key=len)
        raise RoomprintError(
            f"{file.name} has no header row: it begins with {listed(first, 6)}. Add a row with a title for each "
            "column: room, x, y or time for labels, and each emitter's name above its levels, or emitter and rssi."
        )
    index = headers[separator].row
    _check_separator(file.name, rows[index], rows[index + 1 :], separator)
    table = headless_table(file, titled(file.name, rows[index]), separator, above=rows[: index + 1])
    if index:
        table.say(f"Took row {index + 1} as the header, and skipped what is above it.")
    return table


def headless_table(file: TextFile, titles: list[str], separator: str = ",", above: Sequence[list[str]] = ()) -> Table:
    """`above` are the rows before the first. Where files were joined, they come again."""

    def blocks() -> Iterator[pl.DataFrame]:
        cell_bytes = min(len(file.head) / (file.head.count(separator) + 1), 8)
        row, raw = len(above) + 1, file.blocks(int(block_rows(1) * cell_bytes) + 1)
        block = next(raw, b"")
        start = length_of_rows(block, separator, len(above))
        file.decode(block[:start], 1)
        block = block[start:]
        while True:
            following = next(raw, None)
            if following is None and len(titles) > 1:
                block = _without_ending(table, block, separator, row)
            try:
                cells = frame(block, separator, titles).with_row_index(ROW, row)
            except BadRow as error:
                raise table.error(error.cause, row + error.index) from error
            except pl.exceptions.PolarsError as error:
                file.decode(block, row)
                raise table.error("This is not CSV that can be read. Save it again from a spreadsheet.") from error
            yield without_blank_rows(_without_headers(table, cells, above))
            if following is None:
                return
            row, block = row + len(cells), following

    table = Table(file.name, titles, blocks, decimal_comma=separator == ";")
    return table


def _without_headers(table: Table, cells: pl.DataFrame, above: Sequence[list[str]]) -> pl.DataFrame:
    for first, second in (row[:2] for row in above if len(row) > 1 and len(table.titles) > 1 and row[1].strip()):
        if (again := cells.to_series(2) == second).any():
            again &= cells.to_series(1).fill_null("").str.strip_prefix("\ufeff") == first
            if again.any():
                table.say("Skipped the header where it comes again.")
                cells = cells.filter(~again.fill_null(False))
    return cells


def _check_separator(name: str, header: list[str], rows: list[list[str]], separator: str) -> None:
    """Rows that are separated otherwise than their header would each be one cell, or a note below the table."""
    below = [row for row in rows if "".join(row).strip()]
    if len(header) > 1 and below and all(len(row) == 1 for row in below):
        raise RoomprintError(
            f"{name}: The header has {len(header)} titles with {separator!r} between, but the rows "
            f"below have no {separator!r}, as in {below[0][0]!r:.60}. Use one separator throughout, "
            "and check that each title fits its column."
        )


def _has_separators(starts: dict[str, list[list[str]]]) -> bool:
    return any(len(row) > 2 for rows in starts.values() for row in rows[:1])


def _without_ending(table: Table, block: bytes, separator: str, first_row: int) -> bytes:
    """Drop closing lines that are not rows, and refuse a last row that stops midway."""
    end, mark = len(block), separator.encode()
    if (last_cell := max(block.rfind(mark), block.rfind(b'"'))) >= 0:
        end = block.find(b"\n", last_cell) + 1 or end
    if note := block[end:].strip():
        table.say(f"Skipped {note.decode(errors='replace')!r:.60} below the table.")
    last = block[block.rfind(b"\n") + 1 : end]
    if last.strip() and b'"' not in last and last.count(mark) < len(table.titles) - 1:
        row = first_row + block.count(b"\n")
        raise table.error("The file ends in the middle of this row. Complete or remove it.", row)
    return block[:end]
