"""The cells of a row that say when, where and by which device it was measured."""

import re
from collections.abc import Mapping
from pathlib import PurePath

import polars as pl

from roomprint.core.scans import DEGREES, LABELS, TEXT_COLUMNS
from roomprint.formats.cells import Cells
from roomprint.formats.floors import floor_numbers
from roomprint.formats.names import UNITS, plain, unit
from roomprint.formats.options import Options, advice
from roomprint.formats.table import ROW, Table, encodable
from roomprint.formats.times import Clock

MERGED = ("session", *LABELS, *DEGREES)  # what label=above fills down
LARGEST = 1e12


class Labels:
    """Reads one table's blocks, in their order."""

    def __init__(self, table: Table, options: Options, titles: Mapping[str, str]) -> None:
        self._table, self._options, self._titles = table, options, titles
        self._clock = Clock(table, options, titles.get("time"), titles.get("date"))
        self._floor_names: dict[str, None] = {}
        self._last_row: dict[str, object] = {}

    def of(self, cells: Cells) -> dict[str, pl.Series]:
        title = self._titles.get
        labels = {"row": cells.block[ROW]} | {name: cells.texts(title(name)) for name in ("scan", *TEXT_COLUMNS)}
        labels["time"] = self._clock.seconds(cells) if self._clock.title else cells.numbers(None)
        labels["x"] = measured(cells, title("x"), "metres")
        labels["y"] = measured(cells, title("y"), "metres")
        labels["heading"] = measured(cells, title("heading"), "degrees")
        labels["floor"] = self._floors(cells)
        for name in DEGREES:  # loggers write such things as "no fix" here
            labels[name], unreadable = cells.attempt_numbers(title(name))
            if unreadable.any():
                self._table.say(f"Left out the cells of {title(name)!r} that are not decimal degrees, like 52.52001.")
        if self._options.label == "above":
            self._fill_down(labels)
        self._check(cells, labels)
        if plain(title("room", "")) == "spaceid":  # UJIIndoorLoc numbers rooms within a floor, and 0 is no room
            whole = pl.concat_str(labels["building"], labels["floor"].cast(int), labels["room"], separator="-")
            labels["room"] = pl.select(pl.when(labels["room"] != "0").then(whole.fill_null(labels["room"]))).to_series()
        if self._options.label == "filename":
            labels["room"] = labels["room"].fill_null(encodable(PurePath(self._table.name).stem))
        return labels

    def _fill_down(self, labels: dict[str, pl.Series]) -> None:
        for name in MERGED:
            labels[name] = labels[name].fill_null(strategy="forward").fill_null(pl.lit(self._last_row.get(name)))
            self._last_row[name] = labels[name][-1]

    def _check(self, cells: Cells, labels: Mapping[str, pl.Series]) -> None:
        title = self._titles.get
        for name in ("x", "y", "floor", "heading"):
            cells.refuse(labels[name].abs() > LARGEST, title(name, name), "which is too large. Correct it.")
        cells.refuse(labels["floor"] % 1 != 0, title("floor", ""), "but a floor is a whole number.")
        for name, other in ("xy", "yx"):
            cause = f"but there is no {other}. A position needs both x and y."
            cells.refuse(labels[name].is_not_null() & labels[other].is_null(), title(name, name), cause)
        if "scan" in self._titles:
            cells.refuse(labels["scan"].is_null(), self._titles["scan"], "but every row needs the id of its scan.")

    def _floors(self, cells: Cells) -> pl.Series:
        title = self._titles.get("floor", "")
        numbers, named = cells.attempt_numbers(title or None)
        if not named.any():
            return numbers
        texts = cells.texts(title)
        names = self._floor_names
        names |= dict.fromkeys(texts.filter(named).unique(maintain_order=True))
        known = floor_numbers(names) | dict(self._options.floors)
        numbers = numbers.fill_null(texts.replace_strict(known, default=None, return_dtype=pl.Float64))
        if unknown := [name for name in names if name not in known]:
            example = advice("floors", ",".join(f"{name}:NUMBER" for name in unknown[:12]))
            cells.refuse(named & numbers.is_null(), title, f"which could be any floor. Number it: {example}.")
        self._table.say(f"Took the floors {', '.join(f'{name!r} as {known[name]}' for name in names)}.")
        return numbers


def measured(cells: Cells, title: str | None, wanted: str) -> pl.Series:
    """A column in one of the UNITS, from whichever unit its title names."""
    numbers, given = cells.numbers(title), unit(title or "")
    factor = next((factor for names, factor in UNITS[wanted].items() if re.fullmatch(names, given)), None)
    if factor is None:
        cells.table.say(f"Took {title!r:.60} to be in {wanted}. If it is not, convert it.")
    elif factor != 1:
        cells.table.say(f"Converted {given} to {wanted}.")
        return (numbers * factor).round(9)
    return numbers
