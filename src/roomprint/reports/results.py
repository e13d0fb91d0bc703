"""The outcome of an evaluation, and its forms for other programs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from roomprint.core import frames
from roomprint.core.errors import RoomprintError
from roomprint.core.fix import ANSWERS, Fixes
from roomprint.core.frames import Columns
from roomprint.core.layout import Layout
from roomprint.core.scans import LABELS
from roomprint.reports.protocol import Protocol
from roomprint.reports.provenance import Input, versions
from roomprint.reports.tables import Table, aligned, printable, shown
from roomprint.validation.metrics import METRICS, Confusion, Errors

HEADLINES = ("accuracy", "mean", "median", "p90")  # the figures of a short display
TableName = Literal["figures", "errors", "split"]


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None  # 95%

    def cells(self, name: str) -> dict[str, float]:
        """For a row of a table."""
        low, high = self.interval or (math.nan, math.nan)
        return {name: self.value, f"{name}_low": low, f"{name}_high": high}


def run_label(method: str, mode: str) -> str:
    return method if mode in ("", "alone") else f"{method}, {mode}"


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """One method's answers for all test scans."""

    method: str
    mode: str  # one of MODES, or "" for predictions
    fixes: Fixes
    errors: Errors
    figures: dict[str, Estimate]  # by name in METRICS
    differences: dict[str, Estimate]  # from the first run's figures
    confusion: Confusion | None
    options: Mapping[str, Any] = field(default_factory=dict)
    tuned: tuple[Mapping[str, Any], ...] = ()  # by the model of each fold
    fit_seconds: float | None = None  # by the clock, summed over folds that may run side by side
    answer_seconds: float | None = None

    def __repr__(self) -> str:
        names = [name for name in HEADLINES if name in self.figures]
        figures = [f"{METRICS[name].title} {shown(name, self.figures[name].value)}" for name in names]
        return f"<Run {printable(self.label)}: {', '.join(figures)}>"

    def record(self) -> dict[str, Any]:
        """How it came about."""
        seconds = {"fit_seconds": self.fit_seconds, "answer_seconds": self.answer_seconds}
        return {"options": dict(self.options), "tuned": list(self.tuned)} | seconds

    @property
    def label(self) -> str:
        return run_label(self.method, self.mode)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    protocol: Protocol
    runs: tuple[Run, ...]
    layout: Layout
    floor_height: float  # 0 where errors are 2D
    resampled: str  # what the intervals resample
    groups: int  # how many of those there are
    notes: tuple[str, ...]
    skipped: Mapping[str, str] = field(default_factory=dict)  # why a method or a mode has no run
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the evaluation itself
    inputs: tuple[Input, ...] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)  # the options that the files were read with

    def __repr__(self) -> str:
        names = [name for name in HEADLINES if self.having(name)]
        rows = [
            [run.label, *(shown(name, run.figures[name].value) if name in run.figures else "" for name in names)]
            for run in self.runs
        ]
        title = f"Evaluation on {self.scored:,} scans, holding out {self.protocol.held_out}"
        if self.protocol.optimistic:
            title += " (optimistic)"
        return aligned(Table(title, ["method", *(METRICS[name].title for name in names)], rows))

    def record(self) -> dict[str, Any]:
        """How it came about."""
        return {
            "version": versions()["roomprint"],
            "versions": versions(),
            "settings": {**self.settings, "read": dict(self.reading)},
            "inputs": [file._asdict() for file in self.inputs],
        }

    def having(self, figure: str) -> list[Run]:
        return [run for run in self.runs if figure in run.figures]

    @cached_property
    def scored(self) -> int:
        return int(self.protocol.labelled.sum())

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON. Shares are fractions and errors are metres."""
        distance = {"metric": "3D" if self.floor_height else "2D", "floor_height": self.floor_height}
        return {
            "survey_scans": len(self.protocol.survey),
            "test_scans": self.scored,
            "held_out": self.protocol.held_out,
            "folds": self.protocol.folds,
            "optimistic": self.protocol.optimistic,
            **(distance if self.having("mean") else {}),
            "resampled": self.resampled,
            "groups": self.groups,
            "notes": list(self.notes),
            "skipped": dict(self.skipped),
            **self.record(),
            "runs": [_described(run) for run in self.runs],
        }

    def to_polars(self, table: TableName = "figures") -> pl.DataFrame:
        """`figures` has a row for each run, `errors` for each run and test scan, and `split` for each survey scan."""
        if table == "figures":
            return pl.DataFrame(map(_figure_row, self.runs), infer_schema_length=None).fill_nan(None)
        if table == "errors":
            return frames.to_polars(self.error_columns())
        if table == "split":
            return frames.to_polars(self.split_columns())
        raise RoomprintError(f"An evaluation has no table {table!r}. Use figures, errors or split.")

    def to_pandas(self, table: TableName = "figures") -> Any:
        return frames.to_pandas(self.to_polars(table))

    def error_columns(self) -> Columns:
        """A table with a row for each run and test scan: the truth, the answer and the errors."""
        test = self.protocol.test
        truth = {f"true_{name}": getattr(test, name) for name in LABELS if test.has(name)}

        def of_run(run: Run) -> Columns:
            return {
                "method": np.full(len(test), run.method, object),
                "mode": np.full(len(test), run.mode, object),
                "scan": test.id_as_given,
                "fold": self.protocol.test_fold,
                **truth,
                **{name: column for name, column in run.errors.items() if name != "unknown"},  # `known` says it
                **{name: run.fixes.columns[name] for name in ANSWERS if name in run.fixes.columns},
            }

        return stacked([of_run(run) for run in self.runs])

    def split_columns(self) -> Columns:
        """A table of the survey's scans, with the fold that tests each, or -1."""
        return {"scan": self.protocol.survey.id_as_given, "fold": self.protocol.survey_fold}


def stacked(parts: Sequence[Columns]) -> Columns:
    """Tables end to end. Where one lacks a column, it is left empty."""
    blanks: dict[str, Any] = {}
    for part in parts:
        blanks |= {name: "" if column.dtype.kind == "O" else np.nan for name, column in part.items()}

    def filled(part: Columns, name: str) -> NDArray[Any]:
        return part[name] if name in part else np.full(len(part["scan"]), blanks[name])

    return {name: np.concatenate([filled(part, name) for part in parts]) for name in blanks}


def _figure_row(run: Run) -> dict[str, Any]:
    row: dict[str, Any] = {"method": run.method, "mode": run.mode}
    for name, estimate in run.figures.items():
        row |= estimate.cells(name)
    return row


def _described(run: Run) -> dict[str, Any]:
    described: dict[str, Any] = {"method": run.method, "mode": run.mode} | run.record()
    described["figures"] = {name: asdict(estimate) for name, estimate in run.figures.items()}
    described["differences"] = {name: asdict(estimate) for name, estimate in run.differences.items()}
    if confusion := run.confusion:
        rooms = confusion.accuracy.items()
        described["rooms"] = {room: {"scans": confusion.scans[room], "accuracy": share} for room, share in rooms}
        described["confused"] = [pair._asdict() for pair in confusion.pairs()]
    return described
