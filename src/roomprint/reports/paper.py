"""A bench's figures for a paper: as wide as a column, and legible in grey."""

import io
import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from roomprint.reports.drawing import COLOURS, draw_error_distribution, short, styled
from roomprint.reports.results import Estimate
from roomprint.reports.scores import MEAN_ERROR, Row, by_measure, paper_names

WIDTH = 3.5  # inches
MARKERS = "osD^vP<X>"
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
LEGEND_LETTERS = 56  # that fit side by side

_IN_PRINT: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "lines.linewidth": 1.1,
    "grid.linewidth": 0.5,
    **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), "black"),
    **dict.fromkeys(("xtick.labelcolor", "ytick.labelcolor"), "black"),
}


class _Look(NamedTuple):
    """How a method is drawn, alike on every page."""

    name: str
    colour: str
    marker: str
    dashes: Any


def pdf(rows: Sequence[Row], labels: Sequence[str], record: str) -> bytes:
    """A figure on each page. Without a date, so that the same results give the same file."""
    file = io.BytesIO()
    metadata = {"Creator": "roomprint", "Subject": record, "CreationDate": None}
    with styled(), matplotlib.rc_context(_IN_PRINT), PdfPages(file, metadata=metadata) as pages:
        for figure in _figures(rows, labels):
            pages.savefig(figure)
    return file.getvalue()


def _figures(rows: Sequence[Row], labels: Sequence[str]) -> Iterator[Figure]:
    styles = zip(paper_names(labels).items(), cycle(COLOURS), cycle(MARKERS), cycle(DASHES))
    looks = {label: _Look(short(name), colour, marker, dashes) for (label, name), colour, marker, dashes in styles}
    blocks = by_measure([row for row in rows if row.scores])
    for block in blocks.values():
        present = {label: look for label, look in looks.items() if any(label in row.scores for row in block)}
        yield _methods_against_sets(block, present)
    for row in blocks.get(MEAN_ERROR, ()):
        yield _error_distribution(row, {label: look for label, look in looks.items() if label in row.scores})


def _methods_against_sets(rows: Sequence[Row], looks: dict[str, _Look]) -> Figure:
    """A band for each data set, and in it a line for each method with its error and 95% interval."""
    band_height = 0.1 + 0.08 * len(looks)
    figure = Figure((WIDTH, 0.55 + len(rows) * band_height), layout="constrained")
    axes = figure.subplots()
    points = []
    for number, (label, look) in enumerate(looks.items(), 1):
        offset = number / (len(looks) + 1)
        errors = {band + offset: row.scores[label].error for band, row in enumerate(rows) if label in row.scores}
        points.append(_draw_errors(axes, errors, look))
    for band in range(1, len(rows)):
        axes.axhline(band, color="0.6", linewidth=0.5)
    axes.set_yticks(np.arange(len(rows)) + 0.5, [short(row.name) for row in rows])
    axes.tick_params("y", length=0)
    axes.set(xlabel=rows[0].measure.title, xlim=(0, None), ylim=(len(rows), 0))
    axes.grid(axis="x")
    _add_legend(figure, points, looks)
    return figure


def _draw_errors(axes: Axes, errors: dict[float, Estimate], look: _Look) -> Line2D:
    """Each error at the height that is its key."""
    for height, error in errors.items():
        if error.interval:
            axes.plot(error.interval, (height, height), color=look.colour, linewidth=0.9)
    values = [error.value for error in errors.values()]
    (points,) = axes.plot(values, list(errors), look.marker, color=look.colour, markersize=3.5, clip_on=False)
    return points


def _error_distribution(row: Row, looks: dict[str, _Look]) -> Figure:
    figure = Figure((WIDTH, 2.3), layout="constrained")
    axes = figure.subplots()
    curves = [(row.scores[label].run, look.colour, look.dashes) for label, look in looks.items()]
    lines = draw_error_distribution(axes, curves)
    dimensions = "3D" if row.evaluation.floor_height else "2D"
    axes.set(title=short(row.name), xlabel=f"{dimensions} error (m)", ylabel="Scans with at most this error")
    _add_legend(figure, lines, looks)
    return figure


def _add_legend(figure: Figure, lines: Sequence[Line2D], looks: dict[str, _Look]) -> None:
    """Below the axes, where it hides nothing. The figure grows to hold it."""
    names = [look.name for look in looks.values()]
    entry_letters = max(map(len, names)) + 6
    columns = max(1, min(len(names), LEGEND_LETTERS // entry_letters))
    figure.legend(lines, names, loc="outside lower center", ncols=columns, handletextpad=0.4, columnspacing=1)
    figure.set_figheight(figure.get_figheight() + 0.17 * math.ceil(len(names) / columns))
