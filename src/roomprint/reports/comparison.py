"""The outcome of a bench, as tables, data frames and files."""

import json
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

import polars as pl

from roomprint.core import frames
from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.formats.formulas import as_text
from roomprint.reports import latex, provenance, tables
from roomprint.reports.results import Estimate, Evaluation
from roomprint.reports.scores import Row, Score, ratio, rows_of
from roomprint.reports.tables import Table

FORMS = ("txt", "md", "tex", "pdf", "csv", "json")
OPTIMISTIC = "* Optimistic: tested on the visits that were trained on."


@dataclass(frozen=True, eq=False, repr=False)
class Bench:
    evaluations: dict[str, Evaluation]  # by data set
    labels: tuple[str, ...]  # of the columns; the others are compared with the first

    def __repr__(self) -> str:
        return tables.aligned(self._error_table(lambda score: f"{score.error.value:.2f}"))

    @cached_property
    def rows(self) -> list[Row]:
        return rows_of(self.evaluations, self.labels[0])

    def results(self) -> list[tuple[Row, Score]]:
        return [(row, score) for row in self.rows for score in row.scores.values()]

    def omissions(self) -> list[str]:
        """Why cells are empty."""
        return [
            f"{label} is left out on {name}: {reason}"
            for name, evaluation in self.evaluations.items()
            for label, reason in evaluation.skipped.items()
        ]

    def to_polars(self) -> pl.DataFrame:
        """A row for each data set, measure and method."""
        return pl.DataFrame([_figures(row, score) for row, score in self.results()]).fill_nan(None)

    def to_pandas(self) -> Any:
        return frames.to_pandas(self.to_polars())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the one of the FORMS that the name ends in."""
        form = form_of(Path(path))
        if form == "pdf":
            content = self.pdf()
        elif form == "tex":
            content = self.latex(label=Path(path).stem).encode()
        else:
            write = {"txt": self.text, "md": self.markdown, "csv": self.csv, "json": self.json}[form]
            content = write().encode()
        with replacing(path) as scratch:
            scratch.write_bytes(content)

    def text(self) -> str:
        parts = [tables.aligned(table) for table in self._tables()]
        closing = "\n".join(map(tables.printable, self._closing()))
        return "\n\n".join([*parts, closing]) + "\n"

    def markdown(self) -> str:
        parts = [tables.markdown(table, name_columns=2) for table in self._tables()]
        closing = map(tables.markdown_text, self._closing())
        # Two hyphens would end the comment.
        comments = ["<!-- {} -->".format(record.replace("--", r"-\u002d")) for record in self._records()]
        return "\n\n".join([*parts, *closing, *comments]) + "\n"

    def latex(self, label: str = "errors") -> str:
        """A table for a paper, which `\\ref{tab:LABEL}` refers to."""
        # TeX reads ^^M as a line's end, which would end the comment.
        comments = ["% " + record.replace("^", r"\u005e") for record in self._records()]
        return "\n".join([*latex.table(self.rows, self.labels, label, self._warnings()), *comments]) + "\n"

    def pdf(self) -> bytes:
        """A page for each measure, of methods against data sets; then each set's distribution of errors."""
        from roomprint.reports import paper  # Matplotlib is slow to import

        return paper.pdf(self.rows, self.labels, record="\n".join(self._records()))

    def csv(self) -> str:
        """As `to_polars`, and how each result came about."""
        records = []
        for row, score in self.results():
            record = score.run.record() | row.evaluation.record()
            records.append({name: _in_a_cell(part) for name, part in record.items()})
        frame = self.to_polars().hstack(pl.DataFrame(records, infer_schema_length=None))
        return frame.with_columns(as_text(pl.col(pl.String))).write_csv()

    def json(self) -> str:
        whole = {name: evaluation.to_dict() for name, evaluation in self.evaluations.items()}
        return json.dumps(whole, ensure_ascii=False, indent=1) + "\n"

    def _tables(self) -> Iterator[Table]:
        errors = self._error_table(lambda score: _with_interval(score.error))
        yield errors._replace(caption="In brackets: the 95% interval of the error.")
        if any(score.difference for _, score in self.results()):
            yield self._difference_table()

    def _error_table(self, written: Callable[[Score], str]) -> Table:
        first, *others = self.labels
        lines = []
        for row in self.rows:
            cells = [written(row.scores[label]) if label in row.scores else "" for label in self.labels]
            lines.append([row.name, row.measure.name, f"{row.evaluation.scored:,}", *cells])
        ratios = [ratio(self.rows, label, first) for label in others]
        if len(self.rows) > 1 and any(ratios):
            cells = [f"{value:.2f}" if value else "" for value in ratios]
            lines.append([f"against {first}", "geometric mean", "", "", *cells])
        return Table("Errors", ["data set", "error", "test scans", *self.labels], lines)

    def _difference_table(self) -> Table:
        first, *others = self.labels
        lines = []
        for row in self.rows:
            differences = {label: score.difference for label, score in row.scores.items()}
            cells = [_with_interval(differences.get(label), sign="+") for label in others]
            lines.append([row.name, row.measure.name, *cells])
        caption = f"Each error less that of {first}. In brackets: the 95% interval of this paired difference."
        return Table(f"Differences from {first}", ["data set", "error", *others], lines, caption)

    def _warnings(self) -> list[str]:
        return [OPTIMISTIC] if any(row.evaluation.protocol.optimistic for row in self.rows) else []

    def _closing(self) -> list[str]:
        return [*self._warnings(), *self.omissions(), f"Made by roomprint {provenance.versions()['roomprint']}."]

    def _records(self) -> Iterator[str]:
        """For documents that are passed on and made anew: without the author's folders, and without timings."""
        for name, evaluation in self.evaluations.items():
            inputs = [entry._replace(file=PurePath(entry.file).name)._asdict() for entry in evaluation.inputs]
            runs = {run.label: {"options": dict(run.options), "tuned": run.tuned} for run in evaluation.runs}
            yield json.dumps({"data_set": name} | evaluation.record() | {"inputs": inputs, "runs": runs})


def form_of(path: Path) -> str:
    form = path.suffix.lower().removeprefix(".")
    if form not in FORMS:
        raise RoomprintError(f"Cannot tell which format {path} should have. End it in .{', .'.join(FORMS)}.")
    return form


def _in_a_cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, dict | list) else value


def _with_interval(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return ""
    value = f"{estimate.value:{sign}z.2f}"
    if estimate.interval is None:
        return value
    low, high = estimate.interval
    return f"{value} ({low:{sign}z.2f} to {high:{sign}z.2f})"


def _figures(row: Row, score: Score) -> dict[str, Any]:
    difference = score.difference or Estimate(math.nan, None)
    return {
        "data_set": row.data_set,
        "method": score.run.method,
        "mode": score.run.mode,
        "measure": row.measure.name,
        **score.error.cells("error"),
        **difference.cells("difference"),
        "test_scans": row.evaluation.scored,
        "held_out": row.evaluation.protocol.held_out,
        "optimistic": row.evaluation.protocol.optimistic,
    }
