"""Raw cells as text and numbers, with errors that name the row."""

from dataclasses import dataclass

import polars as pl

from roomprint.arrays import Ints, Texts
from roomprint.formats.formulas import unmarked
from roomprint.formats.names import is_units_row
from roomprint.formats.options import Options
from roomprint.formats.table import PADDING, ROW, Table

ABSENT = ["", "-", "--", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none"]


@dataclass(frozen=True)
class Cells:
    """One block of a table."""

    table: Table
    block: pl.DataFrame
    options: Options

    @classmethod
    def whole(cls, table: Table, options: Options) -> "Cells":
        """All its blocks as one, without a row of units."""
        no_rows = pl.DataFrame(schema={ROW: pl.get_index_type()})
        block = pl.concat([no_rows, *table.blocks()], how="diagonal")
        return cls(table, block[1:] if len(block) and is_units_row(block.row(0)[1:]) else block, options)

    def __len__(self) -> int:
        return len(self.block)

    def only(self, rows: pl.Series) -> "Cells":
        return Cells(self.table, self.block.filter(rows), self.options)

    def raw(self, title: str | None) -> pl.Series:
        """A column that the block lacks is empty."""
        column: pl.Series | None = None if title is None else self.block.get_column(title, default=None)
        if column is None:
            return pl.Series(dtype=pl.String).extend_constant(None, len(self))
        column = column.alias("cell")  # Polars would take a title such as * for a pattern
        if column.dtype == pl.Duration:
            return column.dt.total_microseconds() / 1e6
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            return pl.Series([None if cell is None else str(cell) for cell in column.to_list()], dtype=pl.String)
        return column

    def refuse(self, bad: pl.Series, title: str, cause: str) -> None:
        """Raise for the first bad cell, if there is one."""
        if bad.any():
            index = bad.arg_true()[0]
            cell = self.raw(title).slice(index, 1).cast(pl.String)[0]
            shown = "is empty" if cell is None else f"holds {cell!r:.60}"
            raise self.table.error(f"The column {title!r:.60} {shown}, {cause}", self.block[ROW][index])

    def texts(self, title: str | None) -> pl.Series:
        raw = self.raw(title)
        if title is None or (raw.dtype == pl.String and _is_tidy_and_repetitive(raw)):
            return raw
        return tidy(raw)

    def numbers(self, title: str | None) -> pl.Series:
        numbers, unreadable = self.attempt_numbers(title)
        self.refuse(unreadable, title or "", "which is not a number. Correct it, or leave the cell empty.")
        return numbers

    def attempt_numbers(self, title: str | None) -> tuple[pl.Series, pl.Series]:
        """The numbers, and which cells hold something else."""
        if title is None:
            return pl.Series(dtype=pl.Float64).extend_constant(None, len(self)), pl.Series([False])
        raw = self.raw(title)
        if not raw.dtype.is_numeric():
            raw = raw.cast(pl.String)
        numbers = raw.cast(pl.Float64, strict=False)
        if raw.dtype != pl.String or (numbers.null_count() == raw.null_count() and self.options.decimal != ","):
            return numbers.fill_nan(None), pl.Series([False])
        text = tidy(raw).str.normalize("NFKC").str.to_lowercase()
        text = text.set(text.is_in(ABSENT), None).str.replace("^[\u2212\u2013]", "-").str.replace(r" ?(dbm?|m|°)$", "")
        numbers = self._with_decimal_point(text, title or "").cast(pl.Float64, strict=False)
        return numbers.fill_nan(None), numbers.is_null() & text.is_not_null()

    def _with_decimal_point(self, text: pl.Series, title: str) -> pl.Series:
        spaced = text.str.contains(r"^-?\d{1,3}( \d{3})+([.,]\d+)?$").fill_null(False)
        text = text.str.replace_all(" ", "", literal=True).zip_with(spaced, text)
        commas = text.str.contains(r"^[-+]?\d*,\d+(e[-+]?\d+)?$")
        grouped = {mark: text.str.contains(rf"^-?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d\{mark}]\d+)?$") for mark in ".,"}
        evident = (mark for mark, other in (".,", ",.") if text.filter(grouped[other]).str.contains(f"[{mark}]").any())
        decimal = self.options.decimal or next(evident, None)
        if decimal is None and commas.any():
            settled = self.table.decimal_comma or (commas & ~grouped[","]).any()
            cause = "which could have decimals or thousands. Name the decimal mark: --read decimal=, or decimal=."
            self.refuse(grouped["."] if settled else commas, title, cause)
            decimal = ","
        if decimal is None:
            return text
        thousands = "." if decimal == "," else ","
        text = text.str.replace_all(thousands, "", literal=True).zip_with(grouped[thousands].fill_null(False), text)
        return text.str.replace(",", ".", literal=True) if decimal == "," else text


def tidy(cells: pl.Series) -> pl.Series:
    """As text without outer spaces, with one spelling for each accent. Empty text is null."""
    if cells.dtype.is_float():  # pandas makes 101.0 of room 101 as soon as one cell is empty
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = cells.cast(pl.String)
    stripped = text.str.strip_chars()  # several times quicker than with PADDING
    is_ascii = (text.str.len_bytes() == text.str.len_chars()).all()
    is_clean = is_ascii and not (stripped.str.starts_with("\0") | stripped.str.ends_with("\0")).any()
    text = stripped if is_clean else text.str.strip_chars(PADDING).str.normalize("NFC")
    return text.set(text == "", None)


def _is_tidy_and_repetitive(cells: pl.Series) -> bool:
    """Looking at each distinct value once is quicker than tidying every cell."""
    return cells.head(1000).n_unique() < 200 and tidy(values := cells.unique()).equals(values)


def distinct(cells: pl.Series) -> tuple[Ints, Texts]:
    """Each cell as an index into the tidied distinct values."""
    text = (tidy(cells) if cells.dtype.is_float() else cells.cast(pl.String)).fill_null("")
    values = text.unique()
    return text.cast(pl.Enum(values)).to_physical().to_numpy(), unmarked(tidy(values)).fill_null("").to_numpy()
