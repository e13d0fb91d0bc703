"""A spreadsheet's rows of totals and averages, which are no scans."""

import re
from collections.abc import Iterable

import polars as pl

from roomprint.arrays import Floats
from roomprint.core.readings import WEAKEST
from roomprint.formats.cells import Cells
from roomprint.formats.names import plain
from roomprint.formats.table import ROW

_STATISTIC = (
    r"(sub)?totals?|sum|count|average|avg|mean|median|minimum|maximum|std|std?dev"
    r"|summe|gesamt(ergebnis)?|mittelwert|durchschnitt|moyenne|promedio"
)
_EXTREMES = {"min", "max"}  # either alone may be a person's room
_ENDS_IN_ONE = rf"(?i)({_STATISTIC}|min|max|dev|rssi|dbm)\W*$"


def refuse_sums(cells: Cells, last_readings: Floats) -> None:
    """Whatever its label, a last row of different numbers that are all too weak for a radio."""
    if len(last_readings) > 1 and (last_readings < WEAKEST).all() and len(set(last_readings)) > 1:
        raise cells.table.error("This looks like a row of totals, not a scan. Remove it.", cells.block[ROW][-1])


def refuse_labelled(cells: Cells, titles: Iterable[str]) -> None:
    """A row that one of these columns names for a statistic. A label that a neighbour repeats is a real one."""
    for title in titles:
        labels = cells.raw(title)
        if labels.dtype != pl.String or len(labels) < 2:
            continue
        above, below = labels.shift(1), labels.shift(-1)
        suspects = labels.str.contains(_ENDS_IN_ONE) & labels.ne_missing(above) & labels.ne_missing(below)
        has_extremes = set(map(plain, labels.filter(suspects))) >= _EXTREMES
        for row in suspects.arg_true():
            name = plain(labels[row])
            if _names_statistic(name, plain(above[row] or "")) or (has_extremes and name in _EXTREMES):
                cause = f"{labels[row]!r:.60} looks like a row of totals or averages, not a scan."
                raise cells.table.error(f"{cause} Remove it, or rename it if it is one.", cells.block[ROW][row])


def _names_statistic(name: str, name_above: str) -> bool:
    """As `Average`, `Grand Total`, or `den Average` below `den`."""
    return bool(re.fullmatch(rf"(grand|overall|{re.escape(name_above)})?({_STATISTIC})(rssi|dbm)?", name))
