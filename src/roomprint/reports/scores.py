"""The errors that a bench compares: a row for each data set and measure, and in it a score for each method."""

import re
from collections.abc import Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from roomprint.reports.results import Estimate, Evaluation, Run


class Measure(NamedTuple):
    figure: str  # of METRICS
    name: str  # in a column of a table
    title: str  # in a caption or on an axis


WRONG_ROOMS = Measure("accuracy", "% wrong rooms", "Scans in the wrong room (%)")
MEAN_ERROR = Measure("mean", "mean m", "Mean error (m)")
MEASURES = (WRONG_ROOMS, MEAN_ERROR)


class Score(NamedTuple):
    run: Run
    error: Estimate
    difference: Estimate | None  # from the first column, on the same resamples

    @property
    def differs(self) -> bool:
        """Whether the interval of the difference leaves out 0."""
        if self.difference is None or self.difference.interval is None:
            return False
        low, high = self.difference.interval
        return low > 0 or high < 0


class Row(NamedTuple):
    data_set: str
    measure: Measure
    evaluation: Evaluation
    scores: dict[str, Score]  # by the label of the run; an empty cell has none

    @property
    def name(self) -> str:
        """With a star if its figures are optimistic."""
        return f"{self.data_set}*" if self.evaluation.protocol.optimistic else self.data_set


def rows_of(evaluations: Mapping[str, Evaluation], first: str) -> list[Row]:
    """`first` is the label that differences are taken from."""
    rows = []
    for name, evaluation in evaluations.items():
        measures = [measure for measure in MEASURES if evaluation.having(measure.figure)]
        if not measures:  # a set that nothing suits still has its row
            measures = [WRONG_ROOMS if evaluation.protocol.test.has("room") else MEAN_ERROR]
        rows += [Row(name, measure, evaluation, _scores(evaluation, measure, first)) for measure in measures]
    return rows


def by_measure(rows: Sequence[Row]) -> dict[Measure, list[Row]]:
    grouped = {measure: [row for row in rows if row.measure is measure] for measure in MEASURES}
    return {measure: own for measure, own in grouped.items() if own}


def ratio(rows: Sequence[Row], label: str, first: str) -> float | None:
    """The geometric mean of a method's errors over the first's. None if it lacks a row, as it would not compare."""
    rows = [row for row in rows if first in row.scores]
    if not all(label in row.scores for row in rows):
        return None
    pairs = [(row.scores[label].error.value, row.scores[first].error.value) for row in rows]
    ratios = [error / first_error for error, first_error in pairs if error and first_error]
    return geometric_mean(ratios) if ratios else None


def paper_names(labels: Sequence[str]) -> dict[str, str]:
    """`SVC` for `sklearn.svm:SVC`, unless the modules are needed to tell two columns apart."""
    names = {label: re.sub(r"^[\w.]+:(?=\w)", "", label) for label in labels}
    if len(set(names.values())) < len(labels):
        return {label: label for label in labels}
    return names


def _scores(evaluation: Evaluation, measure: Measure, first: str) -> dict[str, Score]:
    runs = evaluation.having(measure.figure)
    scores = {}
    for run in runs:
        error = run.figures[measure.figure]
        # Where the first column is empty, the evaluation's differences are from another one.
        difference = run.differences.get(measure.figure) if runs[0].label == first else None
        if measure is WRONG_ROOMS:
            error = _taken_from(100, error)
            difference = _taken_from(0, difference) if difference else None
        scores[run.label] = Score(run, error, difference)
    return scores


def _taken_from(percent: float, share: Estimate) -> Estimate:
    """From a share of right rooms to a percentage of wrong ones."""
    value = percent - 100 * share.value
    if share.interval is None:
        return Estimate(value, None)
    low, high = share.interval
    return Estimate(value, (percent - 100 * high, percent - 100 * low))
