"""An evaluation in sentences and tables, for the terminal and the page alike."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from textwrap import fill
from typing import Any

from roomprint.reports.protocol import STOP_AND_GO, TEST_SCANS
from roomprint.reports.provenance import versions
from roomprint.reports.results import Estimate, Evaluation, Run
from roomprint.reports.tables import Table, aligned, bare, printable, shown
from roomprint.validation.metrics import FEWEST_GROUPS, IPIN_BUILDING, IPIN_FLOOR, METRICS, Pair

HARD_SHARE, HARD_SCANS = 0.25, 3  # of two rooms' scans that are given the other, for them to be hard to tell apart
MOST_PAIRS, MOST_ROOMS = 5, 40

_HELD_OUT = {
    "patches": "whole patches of floor",
    "blocks": "contiguous blocks of each room's scans",
    "random scans": "scans at random",
}
_SAME_VISIT = "the tested scans come from the same visits as the training scans"
_MODES = {
    "burst": "Burst: each session is located as one.",
    "live": "Live: tracked without later scans.",
    "replay": "Replay: tracked with the whole walk.",
}

# The page's template and the demo take all that they show from here.
__all__ = ["Table", "aligned", "comparisons", "key", "records", "room_tables", "shown", "span", "text"]


def _cell(name: str, run: Run) -> str:
    """Metres go without their unit, which the title gives, to keep the table narrow."""
    return shown(name, run.figures[name].value).removesuffix(" m") if name in run.figures else ""


def span(name: str, estimate: Estimate, sign: str = "") -> str:
    return " to ".join(bare(name, end, sign) for end in estimate.interval or ())


def method_sentence(evaluation: Evaluation) -> str:
    protocol = evaluation.protocol
    scored = f"{evaluation.scored:,}"
    survey = f"{len(protocol.survey):,} survey scans"
    if protocol.held_out == TEST_SCANS:
        return f"Trained on {survey}, and scored on {scored} test scans."
    if protocol.held_out == STOP_AND_GO:
        return f"Held out scans at random from {survey}, and scored {scored} in stop-and-go trajectories."
    held_out = _HELD_OUT.get(protocol.held_out, f"whole {protocol.held_out}")
    return f"Held out {held_out} in {protocol.folds} folds, and scored {scored} of {survey}."


def warning(evaluation: Evaluation) -> str:
    if not evaluation.protocol.optimistic:
        return ""
    if evaluation.protocol.held_out == TEST_SCANS:
        return "These figures are optimistic: many test scans are also in the survey. Test on scans of another visit."
    return f"These figures are optimistic: {_SAME_VISIT}. Scans from another day would tell more."


def comparisons(evaluation: Evaluation) -> Iterator[Table]:
    """How the runs did on rooms, and on positions."""
    if runs := evaluation.having("accuracy"):
        yield _comparison("Rooms", runs, ["accuracy", "probability", "unknown"], "")
    if runs := evaluation.having("mean"):
        height = evaluation.floor_height
        names = ["mean", "median", "p75", "p90", "ipin", "floor", "building", "in_radius"]
        yield _comparison(
            f"Positions: 3D error in metres, floors {height:g} m apart" if height else "Positions: 2D error in metres",
            runs,
            names if evaluation.having("accuracy") else [*names, "unknown"],
            f"IPIN: 75th percentile of the 2D error plus {IPIN_FLOOR:g} m for each floor off "
            f"and {IPIN_BUILDING:g} m for a wrong building.",
        )


def key(evaluation: Evaluation) -> str:
    """How to read the tables."""
    modes = dict.fromkeys(_MODES[run.mode] for run in evaluation.runs if run.mode in _MODES)
    resampled = f"Intervals resample {evaluation.groups:,} {evaluation.resampled}."
    if evaluation.groups < FEWEST_GROUPS:
        resampled = "There are too few distinct scans for intervals."
    unknown = "A scan called unknown is scored by its best guess."
    return " ".join([resampled, unknown, *modes])


def _comparison(title: str, runs: Sequence[Run], names: Sequence[str], caption: str) -> Table:
    main, *others = (name for name in names if any(name in run.figures for run in runs))
    columns = {"method": [run.label for run in runs]}
    columns[METRICS[main].title] = [_cell(main, run) for run in runs]
    columns["95% interval"] = [span(main, run.figures[main]) for run in runs]
    if len(runs) > 1:
        changes = [run.differences[main] for run in runs[1:]]
        cells = (f"{bare(main, d.value, '+')} ({span(main, d, '+') or '?'})" for d in changes)
        columns[f"against {runs[0].label}"] = ["", *cells]
    for name in others:
        columns[METRICS[name].title] = [_cell(name, run) for run in runs]
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)), caption)


def room_tables(evaluation: Evaluation) -> Iterator[Table]:
    """The accuracy in each room, and the pairs that the first run confuses most."""
    confusions = {run.label: run.confusion for run in evaluation.runs if run.confusion}
    if not confusions:
        return
    label, first = next(iter(confusions.items()))
    worst_first = sorted(first.accuracy, key=lambda room: (first.accuracy[room], -first.scans[room]))
    rows = []
    for room in worst_first[:MOST_ROOMS]:
        shares = [shown("accuracy", confusion.accuracy[room]) for confusion in confusions.values()]
        rows.append([room, f"{first.scans[room]:,}", *shares])
    cut = f"The worst {MOST_ROOMS} of {len(worst_first):,} rooms; --json lists all."
    yield Table(
        "Right room, by room", ["room", "scans", *confusions], rows, cut if len(rows) < len(worst_first) else ""
    )

    pairs = sorted(first.pairs()[:MOST_PAIRS], key=lambda pair: -pair.mistaken / pair.scans)
    if pairs:
        yield Table(f"Most confused by {label}", ["rooms", "scans mistaken", "share", ""], list(map(_pair_row, pairs)))


def _pair_row(pair: Pair) -> list[str]:
    hard = pair.mistaken >= max(HARD_SHARE * pair.scans, HARD_SCANS)
    return [
        " and ".join(pair.rooms),
        f"{pair.mistaken:,} of {pair.scans:,}",
        shown("accuracy", pair.mistaken / pair.scans),
        "hard to tell apart" if hard else "",
    ]


def records(evaluation: Evaluation) -> Iterator[Table]:
    """How the figures came about."""

    def listed(values: Mapping[str, Any]) -> str:
        return ", ".join(
            f"{name}={value:.3g}" if type(value) is float else f"{name}={value}" for name, value in values.items()
        )

    rows = [
        [run.label, f"{run.fit_seconds:.2f}", f"{run.answer_seconds:.2f}", listed(run.options), listed(run.tuned[0])]
        for run in evaluation.runs
        if run.tuned
    ]
    made = f"Made with {', '.join(' '.join(pair) for pair in versions().items())}."
    yield Table("Methods", ["method", "fit, s", "answer, s", "options", "tuned, in the first fold"], rows, made)
    if evaluation.inputs:
        files = [[PurePath(file).name, role, digest] for role, file, digest in evaluation.inputs]
        yield Table(
            "Input files", ["file", "role", "SHA-256"], files, listed({**evaluation.settings, **evaluation.reading})
        )


def text(evaluation: Evaluation) -> str:
    opening = [method_sentence(evaluation), warning(evaluation), *evaluation.notes]
    parts = [
        "\n".join(printable(sentence) for sentence in opening if sentence),
        *map(aligned, comparisons(evaluation)),
        fill(key(evaluation), 100),
        *map(aligned, room_tables(evaluation)),
        f"Made by roomprint {versions()['roomprint']}. --json and --report record options, files and timings.",
    ]
    return "\n\n".join(parts)
