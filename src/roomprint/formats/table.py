"""The one shape that every source takes on its way to scans: titles, and blocks of raw cells."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import polars as pl

from roomprint.core.errors import RoomprintError
from roomprint.formats.names import is_familiar

log = logging.getLogger(__name__)

Block = TypeVar("Block")

ROW = ""  # the column of a block that holds each row's number; no title is empty
UNTITLED = "untitled column "
PADDING = " \t\r\n\0\xa0\u3000\ufeff"
BLOCK_CELLS = 4_000_000
HEADER_WITHIN = 50  # rows


@dataclass
class Table:
    name: str
    titles: Sequence[str]
    blocks: Callable[[], Iterator[pl.DataFrame]]  # may be called again; a block may lack columns that it has no cell in
    row_word: str = "row"
    decimal_comma: bool = False  # whether 1,234 is evidently less than 2
    numeric: Collection[str] = ()  # the titles of the columns that a data frame holds as numbers
    names_rooms: bool = False  # whether a column `name` is the room, failing other labels
    assumptions: list[str] = field(default_factory=list)
    told: int = 0  # how many of them

    def error(self, cause: str, row: int | None = None) -> RoomprintError:
        return RoomprintError(f"{self.name}{'' if row is None else f', {self.row_word} {row}'}: {cause}")

    def say(self, assumption: str) -> None:
        if assumption not in self.assumptions:
            self.assumptions.append(assumption)


def tell(tables: Iterable[Table]) -> None:
    """Log what was assumed of each table and is not yet told; what holds for several, once."""
    names: dict[str, list[str]] = {}
    for table in tables:
        for assumption in table.assumptions[table.told :]:
            names.setdefault(assumption, []).append(table.name)
        table.told = len(table.assumptions)
    for assumption, (first, *others) in names.items():
        log.info("%s%s: %s", first, f" and {len(others)} more" if others else "", assumption)


class Header(NamedTuple):
    row: int  # from 0
    titles: int
    familiar: int

    def likeness(self) -> tuple[bool, int, int]:
        return self.familiar > 0, self.titles, self.familiar


def frame_table(name: str, frame: pl.DataFrame, first_row: int = 1) -> Table:
    frame = frame.clone()
    frame.columns = titles = titled(name, frame.columns)
    return Table(name, titles, lambda: numbered(frame.iter_slices(block_rows(len(titles))), first_row))


def block_rows(width: int) -> int:
    return BLOCK_CELLS // max(width, 1) + 1


def read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Fetch the next block while the caller works on this one."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = reader.submit(next, blocks, None)
            yield block


def numbered(frames: Iterable[pl.DataFrame], first_row: int) -> Iterator[pl.DataFrame]:
    for frame in frames:
        yield frame.with_row_index(ROW, first_row)
        first_row += len(frame)


def without_blank_rows(block: pl.DataFrame) -> pl.DataFrame:
    """For a numbered block of text."""
    suspects = block[ROW].clear()
    if (maybe := block.to_series(1).alias("cell").fill_null("") < "!").any():
        blank = pl.all_horizontal(pl.col(pl.String).fill_null("").str.strip_chars() == "")
        suspects = block.filter(maybe).filter(blank)[ROW]
    return block.filter(~block[ROW].is_in(suspects.implode())) if len(suspects) else block


def titled(name: str, cells: Sequence[str | None]) -> list[str]:
    titles = [encodable(cell or "").strip(PADDING) or f"{UNTITLED}{number}" for number, cell in enumerate(cells, 1)]
    for title, count in Counter(titles).items():
        if count > 1:
            raise RoomprintError(f"{name}: {count} columns have the title {title!r:.60}. Rename or remove the others.")
    return titles


def find_header(rows: Sequence[Sequence[str | None]]) -> Header | None:
    """Among the first rows of a sheet, the likeliest header. It holds no reading, nor does a full row above it."""
    candidates = []
    for index, row in enumerate(rows):
        cells = [cell.strip() for cell in row if cell and cell.strip()]
        if any(re.fullmatch(r"[-\u2212]\d[\d.,]*", cell) for cell in cells):
            if len(cells) > 2:
                break
        elif cells:
            candidates.append(Header(index, len(cells), sum(map(is_familiar, cells)) if len(cells) > 1 else 0))
    return max(candidates, key=Header.likeness, default=None)


def encodable(text: str) -> str:
    """Without the lone surrogates that JSON and file names can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(titles: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(f"{title!r:.60}" for title in titles[:most])
    return shown if len(titles) <= most else f"{shown} and {len(titles) - most} more"
