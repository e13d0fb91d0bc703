"""From a fix table to fixes."""

from typing import Any

import numpy as np
import polars as pl

from roomprint.core.fix import ANSWERS, Fixes
from roomprint.core.scans import DEGREES, TEXT_COLUMNS
from roomprint.formats.cells import Cells
from roomprint.formats.names import plain
from roomprint.formats.options import Options
from roomprint.formats.sources import open_table
from roomprint.formats.table import tell
from roomprint.formats.times import Clock

TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def read_fixes(source: Any, **options: Any) -> Fixes:
    """Read a fix table, perhaps another program's, or a frame. Without `known`, a row with an answer is known."""
    parsed = Options.parse(options)
    with open_table(source, parsed) as table:
        titles = {plain(title): title for title in table.titles if plain(title) in ("scan", *ANSWERS, "time", "device")}
        if "scan" not in titles or not any(titles.keys() >= {*answer} for answer in (["room"], "xy", DEGREES)):
            raise table.error("A fix table needs the column scan, and room, or x and y, or latitude and longitude.")
        clock = Clock(table, parsed, titles.get("time"), None)
        frames = [
            pl.DataFrame({name: _fix_column(Cells(table, block, parsed), name, titles[name], clock) for name in titles})
            for block in table.blocks()
        ]
        if not sum(map(len, frames)):
            raise table.error("There are no fixes in it.")
    tell([table])
    columns = {column.name: column.to_numpy() for column in pl.concat(frames)}
    if "known" not in columns:
        position = columns.get("x", columns.get("latitude", np.nan))
        columns["known"] = columns["room"] != "" if "room" in columns else ~np.isnan(position)
    return Fixes(columns)


def _fix_column(cells: Cells, name: str, title: str, clock: Clock) -> pl.Series:
    if name in ("scan", *TEXT_COLUMNS):
        return cells.texts(title).fill_null("")
    if name == "known":
        text = cells.texts(title).str.to_lowercase().fill_null("")
        cells.refuse(~text.is_in(list(TRUTHS)), title, "which is not true or false.")
        return text.replace_strict(TRUTHS, return_dtype=pl.Boolean)
    return clock.seconds(cells) if name == "time" else cells.numbers(title)
