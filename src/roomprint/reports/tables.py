"""Tables of text, and how figures and names are written in them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from roomprint.validation.metrics import METRICS

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""


def printable(name: str) -> str:
    """A name without the control characters that would steer a terminal or break a picture."""
    return _CONTROL.sub("\ufffd", name)


def bare(figure: str, value: float, sign: str = "") -> str:
    """The value of one of the METRICS, without its unit."""
    return f"{100 * value:{sign}.1f}" if METRICS[figure].unit == "%" else f"{value:{sign}.2f}"


def shown(figure: str, value: float) -> str:
    return bare(figure, value) + ("%" if METRICS[figure].unit == "%" else " m")


def aligned(table: Table) -> str:
    """Names to the left and figures to the right, never wrapped or cut."""
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [printable(table.title)]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [gap + cell for gap, cell in zip(gaps, row, strict=True)]
        cells[0] = row[0] + gaps[0]
        lines.append(f"  {'  '.join(cells)}".rstrip())
    if table.caption:
        lines.append(f"  {printable(table.caption)}")
    return "\n".join(lines)


def markdown(table: Table, name_columns: int) -> str:
    """The first `name_columns` are set to the left, and the others to the right."""
    header, *rows = ([markdown_text(cell) for cell in row] for row in (table.header, *table.rows))
    rule = ["---" if column < name_columns else "--:" for column in range(len(header))]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    return "\n".join([*lines, "", markdown_text(table.caption)])


def markdown_text(text: str) -> str:
    return re.sub(r"([\\|*_`<\[])", r"\\\1", printable(text))


def latex_text(text: str) -> str:
    escaped = printable(text).translate(_LATEX_ESCAPES)
    # The \\ that ends the row above would take a leading [ or * for its own.
    return "{}" + escaped if escaped.startswith(("[", "*")) else escaped
