"""Fit each method on each fold's training scans, and have it answer the fold's test scans."""

import logging
from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any, Literal, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from roomprint.arrays import Ints, groups
from roomprint.core.errors import RoomprintError
from roomprint.core.fix import Fixes
from roomprint.core.progress import progress
from roomprint.core.scans import Scans
from roomprint.inference.phones import during
from roomprint.learning.fitting import fit
from roomprint.methods import BASELINES, choice
from roomprint.reports import provenance
from roomprint.reports.protocol import TRACKED, Protocol
from roomprint.reports.results import stacked

log = logging.getLogger(__name__)


class Contender(NamedTuple):
    method: Any  # as `fit` takes it
    options: dict[str, Any]


class Answer(NamedTuple):
    """The fixes in one mode, and how they came about. The fields are those of a `Run`."""

    fixes: Fixes
    options: Mapping[str, Any] = {}
    tuned: tuple[Mapping[str, Any], ...] = ()
    fit_seconds: float | None = None
    answer_seconds: float | None = None


class _FoldAnswer(NamedTuple):
    fixes: Fixes
    tuned: dict[str, Any]
    fit_seconds: float
    answer_seconds: float


Answers = dict[str, Answer]  # by mode
_FoldAnswers = dict[str, _FoldAnswer]


def contenders(methods: str | Sequence[Any] | Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Contender]:
    """By label, each with the options that are meant for it."""
    if isinstance(methods, str):
        methods = choice.split(methods)
    elif hasattr(methods, "fit"):  # one method or estimator
        methods = [methods]
    labelled = methods if isinstance(methods, Mapping) else {choice.label(method): method for method in methods}
    if len(labelled) < len(methods):
        log.warning("A method is named twice, and runs once. To compare settings, give 'knn(k=3),knn(k=7)'.")
    found = {label: Contender(method, {}) for label, method in labelled.items()}
    for key in sorted(options, key=lambda key: "." in key):  # so that knn.k overrides k
        option = key.rpartition(".")[2]
        for label in _addressees(key, labelled):
            found[label].options[option] = options[key]
    for contender in found.values():
        choice.choose(*contender)  # a mistake shows before any work is done
    return found


def _addressees(key: str, methods: Mapping[str, Any]) -> list[str]:
    """The labels of the methods that `k` or `knn.k` is for. If none has the option, all get it, and refuse it."""
    owner, _, option = key.lower().rpartition(".")
    named = [label for label in methods if owner in ("", label.lower(), label.partition("(")[0].lower())]
    if not named:
        raise RoomprintError(f"The option {key} is for no method that is evaluated. Add it to --method.")
    having = [label for label in named if option in map(str.lower, choice.offered(methods[label]))]
    return having or named


def answer_all(
    protocol: Protocol,
    methods: Mapping[str, Contender],
    modes: Sequence[str],
    site: Mapping[str, Any],
    skip_unsuited: bool,
) -> tuple[dict[str, Answers], dict[str, str]]:
    """By label: each method's answers; and why a method has none, which is an error unless `skip_unsuited`.

    `site` holds the arguments of `fit` that all methods share.
    """
    blind = protocol.test.unlabelled()
    tested = groups(protocol.test_fold)
    work = _answers_or_refusal if skip_unsuited else _answer_fold

    def job(label: str, fold: int) -> Any:
        train = np.flatnonzero(protocol.survey_fold != fold)
        return delayed(work)(methods[label], protocol.survey, train, blind.take(tested[fold]), modes, site)

    keys = [(label, fold) for label in methods for fold in range(protocol.folds)]
    several = len(keys) > 1
    results = Parallel(-1 if several else 1, prefer="threads", return_as="generator")(job(*key) for key in keys)
    done: dict[str, list[_FoldAnswers]] = {label: [] for label in methods}
    skipped = {}
    for (label, _), result in zip(progress(keys, "Evaluating") if several else keys, results, strict=True):
        if isinstance(result, RoomprintError):
            skipped[label] = str(result)
        else:
            done[label].append(result)

    test_order = np.argsort(np.concatenate(tested))
    answers = {
        label: {mode: _joined(methods[label], [fold[mode] for fold in folds], test_order) for mode in modes}
        for label, folds in done.items()
        if label not in skipped
    }
    return answers, skipped


def _joined(contender: Contender, folds: Sequence[_FoldAnswer], test_order: Ints) -> Answer:
    return Answer(
        fixes=Fixes(stacked([fold.fixes.columns for fold in folds])).take(test_order),
        options=provenance.plain(choice.choose(*contender).options),
        tuned=tuple(fold.tuned for fold in folds),
        fit_seconds=round(sum(fold.fit_seconds for fold in folds), 4),
        answer_seconds=round(sum(fold.answer_seconds for fold in folds), 4),
    )


def _answers_or_refusal(*arguments: Any) -> _FoldAnswers | RoomprintError:
    """A refusal is returned, since raising it would stop the other methods' jobs."""
    try:
        return _answer_fold(*arguments)
    except RoomprintError as refusal:
        return refusal


def _answer_fold(
    contender: Contender, survey: Scans, rows: Ints, test: Scans, modes: Sequence[str], site: Mapping[str, Any]
) -> _FoldAnswers:
    train = survey.take(rows)
    arguments = {"method": contender.method, **site, **contender.options}
    held_out_devices = set(survey.device) - set(train.device)
    if site["reference"] in held_out_devices and site["calibration"] is None:
        arguments["reference"] = None
    chosen = choice.choose(*contender)
    if chosen.name not in BASELINES:
        return _by_model(train, test, modes, arguments)
    # Only a model can track, so only there is a baseline made into one.
    tracked = [mode for mode in modes if mode in TRACKED]
    untracked = [mode for mode in modes if mode not in TRACKED]
    answers = _by_plain_baseline(chosen, train, test, untracked)
    if train.has("room") and train.positioned.any() and not chosen.options.get("target"):
        return answers | _by_two_models(train, test, tracked, arguments)
    return answers | _by_model(train, test, tracked, arguments)


def _by_model(train: Scans, test: Scans, modes: Sequence[str], arguments: Mapping[str, Any]) -> _FoldAnswers:
    if not modes:
        return {}
    start = perf_counter()
    paces = arguments.get("inertial")
    model = fit(train, **{**arguments, "inertial": during(paces, train.time)})
    fit_seconds = perf_counter() - start
    answers = {}
    for mode in modes:
        start = perf_counter()
        if mode in TRACKED:
            fixes = model.track(
                test,
                live=mode == "live",
                always_guess=True,
                detections=arguments.get("detections"),
                inertial=during(paces, test.time),
            )
        else:
            fixes = model.locate_all(test, by=_grouping(mode), always_guess=True)
        seconds = perf_counter() - start
        answers[mode] = _FoldAnswer(fixes, provenance.tuned(model), fit_seconds, seconds)
    return answers


def _by_two_models(train: Scans, test: Scans, modes: Sequence[str], arguments: Mapping[str, Any]) -> _FoldAnswers:
    """A baseline that learned only rooms would be put in their middles, and so flatter every other method."""
    of_rooms = _by_model(train, test, modes, {**arguments, "target": "rooms"})
    of_positions = _by_model(train, test, modes, {**arguments, "target": "positions"})
    answers = {}
    for mode in modes:
        rooms, positions = of_rooms[mode], of_positions[mode]
        answers[mode] = _FoldAnswer(
            Fixes(positions.fixes.columns | {"room": rooms.fixes.room, "probability": rooms.fixes.probability}),
            rooms.tuned | {f"positions.{name}": value for name, value in positions.tuned.items()},
            rooms.fit_seconds + positions.fit_seconds,
            rooms.answer_seconds + positions.answer_seconds,
        )
    return answers


def _by_plain_baseline(chosen: choice.Choice, train: Scans, test: Scans, modes: Sequence[str]) -> _FoldAnswers:
    from roomprint.reports.baselines import PlainBaseline  # scikit-learn is slow to import

    if not modes:
        return {}
    kind: Any = chosen.kind
    start = perf_counter()
    baseline = PlainBaseline(kind, train, **chosen.options)
    fit_seconds = perf_counter() - start
    answers = {}
    for mode in modes:
        start = perf_counter()
        fixes = baseline.locate_all(test, by=_grouping(mode))
        answers[mode] = _FoldAnswer(fixes, {}, fit_seconds, perf_counter() - start)
    return answers


def _grouping(mode: str) -> Literal["session"] | None:
    return "session" if mode == "burst" else None
