"""Fit methods on some scans, have them answer others, and score the answers."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from roomprint import formats
from roomprint.core.anchoring import in_metres
from roomprint.core.errors import RoomprintError
from roomprint.core.fix import Fixes
from roomprint.core.layout import Layout
from roomprint.core.scans import Scans
from roomprint.model import read_paces
from roomprint.reports import predictions as outside
from roomprint.reports import provenance
from roomprint.reports.answering import Answer, Answers, answer_all, contenders
from roomprint.reports.protocol import STOP_AND_GO, TEST_SCANS, Protocol, checked_modes, from_survey, with_test
from roomprint.reports.results import Estimate, Evaluation, Run
from roomprint.validation.metrics import FLOOR_HEIGHT, Bootstrap, Confusion, figures, scan_errors
from roomprint.validation.splits import resampling_groups


def evaluate(
    survey: Any,
    test: Any = None,
    *,
    methods: str | Sequence[Any] | Mapping[str, Any] = ("auto",),
    options: Mapping[str, Any] | None = None,
    predictions: Mapping[str, Any] | None = None,
    modes: str | Sequence[str] = (),
    split: str = "auto",
    folds: int = 5,
    layout: Layout | str | os.PathLike[str] | None = None,
    calibration: Any = None,
    reference: str | None = None,
    detections: Any = None,
    inertial: Any = None,
    floor_height: float = FLOOR_HEIGHT,
    skip_unsuited: bool = False,
) -> Evaluation:
    """Score methods, and labelled `predictions` made elsewhere, on `test` or else on folds of the survey.

    Scans are anything that `read` takes, and predictions are fixes, data frames or files.
    A method is what `fit` takes, such as `knn(k=3)` or a scikit-learn estimator; a mapping gives them labels.
    An option goes to every method that has it; `knn.k` goes to one. Methods never see the labels of test scans.
    `detections` and `inertial` are as for `fit` and `track`, and cover both the survey and the test scans.
    With `skip_unsuited`, what cannot be scored on these scans is listed in `skipped`, and raises no error.
    """
    chosen = contenders(methods, options or {})
    sources = outside.by_label(predictions)
    if not chosen and not sources:
        raise RoomprintError("There is nothing to evaluate. Name a method, or give predictions.")
    if shared := chosen.keys() & sources.keys():
        raise RoomprintError(f"A method and predictions are both called {min(shared)}. Label them apart.")
    modes = checked_modes(modes)
    if not 0 <= floor_height < math.inf:
        raise RoomprintError("The floor height is a number of metres, or 0 for 2D errors.")
    if test is not None and split != "auto":
        raise RoomprintError("With test scans the survey is not split. Drop --split or --test.")

    protocol, site = _prepared(survey, test, layout, split, folds)
    if not _spans_floors(protocol, site):
        floor_height = 0.0
    skipped: dict[str, str] = {}

    def refuse(label: str, reason: RoomprintError) -> None:
        if not skip_unsuited:
            raise reason
        skipped[label] = str(reason)

    modes = modes or list(protocol.usual_modes())
    if "burst" in modes and not protocol.test.has("session"):
        no_bursts = "Bursts are sessions, and the test scans have no session column. Use another mode."
        refuse("burst", RoomprintError(no_bursts))
        modes.remove("burst")

    # Predictions come first, so that a fault in them shows before the work.
    brought: dict[str, Answers] = {}
    for label, source in sources.items():
        fixes = outside.read(label, source)
        try:
            brought[label] = {"": Answer(outside.aligned(label, fixes, protocol, site, floor_height))}
        except RoomprintError as error:
            refuse(label, error)

    arguments = {"layout": site, "calibration": calibration, "reference": reference}
    arguments["detections"] = None if detections is None else formats.read_detections(detections)
    arguments["inertial"] = read_paces(inertial)
    answered, unsuited = answer_all(protocol, chosen, modes, arguments, skip_unsuited)

    scorer = _Scorer(protocol, floor_height)
    runs = [
        scorer.run(label, mode, answer)
        for label, answers in (answered | brought).items()
        for mode, answer in answers.items()
    ]
    files = {"survey": survey, "test": test, "layout": layout, "calibration": calibration}
    return Evaluation(
        protocol=protocol,
        runs=tuple(runs),
        layout=site,
        floor_height=floor_height,
        resampled=scorer.resampled,
        groups=scorer.groups,
        notes=tuple(dict.fromkeys([*_notes(protocol), *scorer.notes])),
        skipped=unsuited | skipped,
        settings={"split": split, "folds": folds, "floor_height": floor_height, "reference": reference},
        inputs=provenance.inputs(files | {"predictions": list(sources.values())}),
    )


def _prepared(survey: Any, test: Any, layout: Any, split: str, folds: int) -> tuple[Protocol, Layout]:
    """The scans in metres and with the rooms that the layout gives them; and the layout, anchored if need be."""
    if not isinstance(layout, Layout):
        layout = Layout() if layout is None else formats.read_layout(layout)
    surveyed, layout = in_metres(formats.read(survey), layout)
    surveyed = layout.label(surveyed)
    if test is None:
        return from_survey(surveyed, split, folds, layout), layout
    tested = _in_survey_metres(formats.read(test), surveyed, layout)
    return with_test(surveyed, layout.label(tested), layout), layout


def _in_survey_metres(test: Scans, survey: Scans, layout: Layout) -> Scans:
    placed, anchored = in_metres(test, layout)
    if anchored.anchor != layout.anchor and survey.positioned.any() and not test.positioned.any():
        raise RoomprintError("The test scans are in degrees and the survey in metres. Give a layout with an anchor.")
    return placed


def _spans_floors(protocol: Protocol, layout: Layout) -> bool:
    """Whether both the site and the test scans have floors, and not all the same one."""
    survey, test = protocol.survey, protocol.test
    known = set(survey.floor[survey.given("floor")].tolist())
    known |= {emitter.floor for emitter in layout.emitters if emitter.x is not None}
    tested = set(test.floor[test.given("floor")].tolist())
    return bool(known and tested) and len(known | tested) > 1


class _Scorer:
    """Scores runs on the same resamples. Each figure is compared with that of the first run that has it."""

    def __init__(self, protocol: Protocol, floor_height: float) -> None:
        self._protocol = protocol
        self._floor_height = floor_height
        group, self.resampled = resampling_groups(protocol.test.take(protocol.labelled))
        self.groups = int(group.max()) + 1
        self.notes: list[str] = []
        self._bootstrap = Bootstrap(group)
        self._first: dict[str, tuple[float, Any]] = {}  # a figure's value and its draws

    def run(self, method: str, mode: str, answer: Answer) -> Run:
        test = self._protocol.test
        fixes = self._with_every_position(method, answer.fixes)
        errors = scan_errors(test, fixes, self._floor_height)
        scored = {name: column[self._protocol.labelled] for name, column in errors.items()}
        estimates, differences = {}, {}
        for name, value in figures(scored).items():
            draws = self._bootstrap.draws(scored, name)
            estimates[name] = Estimate(value, self._bootstrap.interval(draws))
            if name in self._first:
                first_value, first_draws = self._first[name]
                differences[name] = Estimate(value - first_value, self._bootstrap.interval(draws - first_draws))
            else:
                self._first[name] = value, draws
        return Run(
            method=method,
            mode=mode,
            errors=errors,
            figures=estimates,
            differences=differences,
            confusion=Confusion(test.room, fixes.room) if "accuracy" in estimates else None,
            **answer._replace(fixes=fixes)._asdict(),
        )

    def _with_every_position(self, method: str, fixes: Fixes) -> Fixes:
        """So that nothing is gained by leaving the hard scans out."""
        survey, test = self._protocol.survey, self._protocol.test
        if "x" not in fixes.columns:
            return fixes
        lost = test.positioned & ~np.isfinite(fixes.x + fixes.y)
        if not lost.any():
            return fixes
        self.notes.append(f"{method} gave no position for {lost.sum():,} scans; they are put in the site's middle.")
        site = survey if survey.positioned.any() else test
        x = np.where(lost, np.nanmedian(site.x), fixes.x)
        y = np.where(lost, np.nanmedian(site.y), fixes.y)
        return Fixes(fixes.columns | {"x": x, "y": y})


def _notes(protocol: Protocol) -> Iterator[str]:
    survey, test = protocol.survey, protocol.test
    surveyed = set(survey.room) - {""}
    tested = set(test.room) - {""}
    if surveyed and (foreign := tested - surveyed):
        yield f"Rooms that the survey lacks count as wrong: {_some(foreign)}."
    if protocol.held_out not in (TEST_SCANS, STOP_AND_GO):
        if untested := surveyed - tested:
            yield f"Too little surveyed to hold out, so trained on but not scored: {_some(untested)}."
        elif kept := np.count_nonzero((protocol.survey_fold < 0) & survey.labelled):
            yield f"{kept:,} scans are only trained on: nothing else covers their room or part of the floor."
    if unlabelled := np.count_nonzero(~survey.labelled):
        yield f"{unlabelled:,} survey scans have no label. Methods may learn from them, and they are not scored."
    if protocol.held_out == TEST_SCANS and (unlabelled := np.count_nonzero(~protocol.labelled)):
        yield f"{unlabelled:,} test scans have no label, and are not scored."


def _some(rooms: set[str], most: int = 5) -> str:
    named = ", ".join(sorted(rooms)[:most])
    return f"{named} and {len(rooms) - most:,} more" if len(rooms) > most else named
