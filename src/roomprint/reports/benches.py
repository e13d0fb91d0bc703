"""Methods on many data sets, as one table."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from roomprint.core.errors import RoomprintError
from roomprint.formats.formulas import as_text
from roomprint.reports import cases, provenance, summary
from roomprint.reports.evaluation import evaluate
from roomprint.reports.results import Estimate, Evaluation, Run

log = logging.getLogger(__name__)

ERRORS = {"accuracy": "% wrong rooms", "mean": "mean m"}


class Result(NamedTuple):
    """One run's error on one data set."""

    case: str
    measure: str
    evaluation: Evaluation
    run: Run
    error: Estimate
    difference: Estimate | None  # from the first run, on the same resamples


@dataclass(frozen=True, eq=False)
class Bench:
    evaluations: dict[str, Evaluation]

    def results(self) -> Iterator[Result]:
        for case, evaluation in self.evaluations.items():
            for name, measure in ERRORS.items():
                for run in evaluation.having(name):
                    error, difference = run.figures[name], run.differences.get(name)
                    if name == "accuracy":
                        error, difference = _wrong(error, 100), difference and _wrong(difference, 0)
                    yield Result(case, measure, evaluation, run, error, difference)

    def table(self) -> summary.Table:
        """A row for each data set and measure, and a column for each run."""
        rows: dict[tuple[str, str], dict[str, Result]] = {}
        for result in self.results():
            rows.setdefault((result.case, result.measure), {})[result.run.label] = result
        first, *others = labels = list(dict.fromkeys(label for row in rows.values() for label in row))
        cells = [
            [case + "*" * self.evaluations[case].protocol.optimistic, measure, f"{self.evaluations[case].scored:,}"]
            + [_cell(row[label]) if label in row else "" for label in labels]
            for (case, measure), row in rows.items()
        ]
        if others and len(rows) > 1:
            ratios = (
                _ratio([(row[label], row[first]) for row in rows.values() if {label, first} <= row.keys()])
                for label in others
            )
            cells.append([f"against {first}", "geometric mean", "", "", *ratios])
        caption = f"In brackets: the 95% interval of the error of {first}"
        caption += ", and for the others that of the paired difference from it." if others else "."
        if any(evaluation.protocol.optimistic for evaluation in self.evaluations.values()):
            caption += " * Optimistic: tested on the visits that were trained on."
        caption += f" Made by roomprint {provenance.versions()['roomprint']}."
        return summary.Table("Errors", ["data set", "error", "test scans", *labels], cells, caption)

    def text(self) -> str:
        return summary.aligned(self.table()) + "\n"

    def markdown(self) -> str:
        table = self.table()
        rows = [
            [_escaped(cell, r"[\\|*_`<\[]", lambda mark: f"\\{mark}") for cell in row]
            for row in (table.header, *table.rows)
        ]
        rows.insert(1, ["---", "---", *["--:"] * (len(table.header) - 2)])
        lines = [f"| {' | '.join(row)} |" for row in rows]
        return "\n".join([*lines, "", table.caption, "", *self._records("<!-- {} -->", r"(?<=-)-"), ""])

    def latex(self) -> str:
        table = self.table()
        head, *rows = (" & ".join(map(_tex, row)) + r" \\" for row in (table.header, *table.rows))
        tabular = [
            rf"\begin{{tabular}}{{ll{'r' * (len(table.header) - 2)}}}",
            r"\hline",
            head,
            r"\hline",
            *rows,
            r"\hline",
        ]
        body = [r"\begin{table}", r"\centering", *tabular, r"\end{tabular}", rf"\caption{{{_tex(table.caption)}}}"]
        return "\n".join([*self._records("% {}", r"\^(?=\^)"), *body, r"\end{table}", ""])

    def csv(self) -> str:
        """A row for each data set, measure and run."""
        frame = pl.DataFrame(map(_row, self.results()), infer_schema_length=None)
        return frame.with_columns(as_text(pl.col(pl.String))).write_csv()

    def json(self) -> str:
        whole = {case: evaluation.to_dict() for case, evaluation in self.evaluations.items()}
        return json.dumps(whole, ensure_ascii=False, indent=1) + "\n"

    def _records(self, comment: str, unsafe: str) -> Iterator[str]:
        """How each result came about, as comments."""
        for case, evaluation in self.evaluations.items():
            record = {"data_set": case} | evaluation.record() | {"runs": {r.label: r.record() for r in evaluation.runs}}
            yield comment.format(re.sub(unsafe, lambda mark: f"\\u{ord(mark[0]):04x}", json.dumps(record)))


FORMS: dict[str, Callable[[Bench], str]] = {
    "txt": Bench.text,
    "md": Bench.markdown,
    "tex": Bench.latex,
    "csv": Bench.csv,
    "json": Bench.json,
}


def bench(
    names: Sequence[str], *, cache: Path | None = None, reading: dict[str, Any] | None = None, **arguments: Any
) -> Bench:
    """Evaluate on each of the cases, with `evaluate`'s arguments. By default each scan is located alone."""
    if not names:
        raise RoomprintError("There is nothing to run on. Name a folder, a survey or a data set.")
    for name in names:
        cases.check(str(name))
    evaluations, arguments = {}, arguments | {"modes": arguments.get("modes") or ["alone"]}
    for name in dict.fromkeys(map(str, names)):
        log.info("Evaluating %s.", name)
        try:
            case = cases.load(name, cache, **reading or {})
            split: dict[str, Any] = {} if case.test is None else {"split": "auto"}
            result = evaluate(case.survey, case.test, layout=case.layout, **arguments | split)
        except RoomprintError as error:
            raise RoomprintError(f"{name}: {error}") from error
        evaluations[name] = replace(result, inputs=provenance.inputs(case.files), reading=reading or {})
    short = {Path(name).name or Path(name).resolve().name: result for name, result in evaluations.items()}
    return Bench(short if len(short) == len(evaluations) else evaluations)


def _wrong(right: Estimate, whole: float) -> Estimate:
    interval = right.interval and (whole - 100 * right.interval[1], whole - 100 * right.interval[0])
    return Estimate(whole - 100 * right.value, interval)


def _cell(result: Result) -> str:
    estimate, sign = (result.difference, "+") if result.difference else (result.error, "")
    interval = " to ".join(f"{end:{sign}.2f}" for end in estimate.interval or ())
    return f"{result.error.value:.2f}" + (f" ({interval})" if interval else "")


def _ratio(pairs: list[tuple[Result, Result]]) -> str:
    ratios = [one.error.value / other.error.value for one, other in pairs if one.error.value and other.error.value]
    return f"{np.exp(np.log(ratios).mean()):.2f}" if ratios else ""


def _row(result: Result) -> dict[str, Any]:
    run, evaluation = result.run, result.evaluation
    row: dict[str, Any] = {"data_set": result.case, "method": run.method, "mode": run.mode, "measure": result.measure}
    for name, estimate in (("error", result.error), ("difference", result.difference)):
        low, high = (estimate and estimate.interval) or (None, None)
        row |= {name: estimate and estimate.value, f"{name}_low": low, f"{name}_high": high}
    protocol = evaluation.protocol
    row |= {"test_scans": evaluation.scored, "held_out": protocol.held_out, "optimistic": protocol.optimistic}
    record = run.record() | evaluation.record()
    return row | {name: json.dumps(part) if isinstance(part, dict | list) else part for name, part in record.items()}


def _escaped(text: str, marks: str, escape: Callable[[str], str]) -> str:
    return re.sub(marks, lambda mark: escape(mark[0]), summary.printable(text))


def _tex(text: str) -> str:
    named = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
    text = _escaped(
        text, r"[\\~^<>|&%$#_{}]", lambda mark: rf"\text{named[mark]}{{}}" if mark in named else f"\\{mark}"
    )
    return f"{{}}{text}" if text.startswith(("[", "*")) else text  # or the row's end above would take it
