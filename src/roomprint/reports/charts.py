"""The charts of the report. Each function yields none, one or several, as the evaluation allows."""

import math
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from roomprint.arrays import Floats, Ints, factorize, first_rows, groups, offsets
from roomprint.core.scans import Scans
from roomprint.reports.drawing import (
    BLUE,
    COLOURS,
    INK,
    MUTED,
    PAPER,
    RED,
    TRUTH,
    canvas,
    draw_error_distribution,
    draw_picture,
    draw_plan,
    draw_rooms_over_time,
    legend_above,
    short,
)
from roomprint.reports.protocol import TEST_SCANS, TRACKED
from roomprint.reports.results import Evaluation, Run

MOST_ROOMS = 30
MOST_STOREYS = 16
MOST_EMITTERS = 150
MOST_NAMED = 40  # emitters
MOST_STEPS = 400  # of a walk
MOST_LINES = 150  # from a true position to its answer
SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
LONG_PAUSE = 600  # seconds
DASHES = {"burst": "-.", "live": ":", "replay": "--"}


class Chart(NamedTuple):
    figure: Figure
    caption: str


def error_distribution(evaluation: Evaluation) -> Iterator[Chart]:
    if not (runs := evaluation.having("mean")):
        return
    methods = dict.fromkeys(run.method for run in runs)
    colours = dict(zip(methods, cycle(COLOURS)))
    figure = canvas(4)
    axes = figure.subplots()
    lines = draw_error_distribution(axes, [(run, colours[run.method], DASHES.get(run.mode, "-")) for run in runs])
    axes.legend(lines, [short(run.label) for run in runs], loc="lower right", ncols=1 + len(runs) // 13)
    axes.set(xlabel="error, m", ylabel="scans with at most this error")
    yield Chart(figure, "The cumulative distribution of the error. Higher and further left is better.")


def error_map(evaluation: Evaluation, pictures: Path) -> Iterator[Chart]:
    if not (runs := evaluation.having("mean")):
        return
    run = runs[0]
    test, survey = evaluation.protocol.test, evaluation.protocol.survey
    storeys, surveyed = _storeys(test), _storeys(survey)
    busiest = sorted(storeys, key=lambda storey: -len(storeys[storey]))[:MOST_STOREYS]
    shapes = [(np.ptp(test.y[rows]) + 2) / (np.ptp(test.x[rows]) + 2) for rows in storeys.values()]
    down, across, height = _grid(len(busiest), float(np.median(shapes)))
    figure = canvas(height)
    colours = ScalarMappable(Normalize(0, max(run.figures["p90"].value * 1.2, 0.1)), "YlOrRd")
    for number, (building, floor) in enumerate(sorted(busiest), 1):
        axes = figure.add_subplot(down, across, number)
        rows = storeys[building, floor]
        axes.update_datalim(_extent(evaluation, building))
        known = surveyed.get((building, floor), rows[:0])
        spots = np.unique(np.c_[survey.x[known], survey.y[known]], axis=0)
        axes.scatter(spots[:, 0], spots[:, 1], 4, TRUTH, linewidth=0, alpha=0.7, rasterized=True, zorder=2)
        _draw_errors(axes, test, run, rows, colours, across)
        for plan in evaluation.layout.plans:
            if (plan.building, plan.floor) == (building, floor):
                draw_picture(axes, plan, pictures)
        draw_plan(axes, evaluation.layout, building, floor)
        axes.set_title(_storey_name(building, floor) if len(storeys) > 1 else "", size=9.5)
    bar = figure.colorbar(colours, ax=figure.axes, location="top", extend="max", shrink=0.4, aspect=35, pad=0.02)
    bar.set_label("mean error at the point, m")
    caption = f"Where {run.label} errs. Lines lead from a sample of true positions to their answers. Grey: the survey."
    yield Chart(figure, caption + _cut(len(busiest), len(storeys), "floors with the most scans"))


def _grid(panels: int, shape: float) -> tuple[int, int, float]:
    """The rows, columns and height in inches for panels that are `shape` times as high as wide."""
    across = int(np.clip(round(np.sqrt(panels * shape) + 0.4), 1, min(panels, 4)))
    down = math.ceil(panels / across)
    panel_height = float(np.clip(9.5 / across * shape, 1.6, 5))
    return down, across, down * (panel_height + 0.4) + 0.8


def _extent(evaluation: Evaluation, building: str) -> Floats:
    """Of all that is drawn on any floor of a building, so that its floors line up."""
    tables = evaluation.protocol.test, evaluation.protocol.survey
    points = [np.c_[scans.x, scans.y][scans.positioned & (scans.building == building)] for scans in tables]
    walls = [np.array(outline.points) for outline in evaluation.layout.outlines if outline.building == building]
    return np.concatenate(points + walls)


def _draw_errors(axes: Axes, test: Scans, run: Run, rows: Ints, colours: ScalarMappable, across: int) -> None:
    point = factorize(test.x[rows], test.y[rows])
    error = np.bincount(point, run.errors["error"][rows]) / np.bincount(point)
    spots = rows[first_rows(point)][np.argsort(error)]  # the worst are drawn last, on top
    size = np.clip(12_000 / len(error), 10, 44) / across**0.7
    dots = axes.scatter(test.x[spots], test.y[spots], size, colours.to_rgba(np.sort(error)), zorder=3)
    dots.set(edgecolor=MUTED, linewidth=0.3, rasterized=len(spots) > 300)
    some = rows[:: math.ceil(len(rows) * across / MOST_LINES)]
    true = np.c_[test.x[some], test.y[some]]
    answered = np.c_[run.fixes.x[some], run.fixes.y[some]]
    ends = np.stack([true, answered], axis=1)
    axes.add_collection(LineCollection(list(ends), color=MUTED, linewidth=0.6, alpha=0.7), autolim=False)


def confusion_matrix(evaluation: Evaluation) -> Iterator[Chart]:
    run = next(iter(evaluation.having("accuracy")), None)
    if run is None or (confusion := run.confusion) is None:
        return
    ranked = dict.fromkeys([*(room for pair in confusion.pairs() for room in pair.rooms), *confusion.accuracy])
    answered = sorted(list(ranked)[:MOST_ROOMS])
    true = [room for room in answered if room in confusion.scans]
    share = np.array([[confusion.counts[a, b] / confusion.scans[a] for b in answered] for a in true])
    right = np.array([[a == b for b in answered] for a in true])
    figure = canvas(min(2.2 + 0.27 * len(true), 7.8))
    axes = figure.subplots()
    axes.pcolormesh(share, cmap=ListedColormap([PAPER]), edgecolor="white", linewidth=1)
    for cells, colours, top in ((right, "Blues", 1.15), (~right, "Oranges", 0.6)):
        masked = np.where(cells & (share > 0), share, np.nan)
        axes.pcolormesh(masked, cmap=colours, vmin=-0.05, vmax=top, edgecolor="white", linewidth=1)
    for row, column in np.argwhere(share >= 0.005):
        colour = "white" if share[row, column] > (0.6 if right[row, column] else 0.35) else INK
        axes.text(
            column + 0.5, row + 0.5, f"{100 * share[row, column]:.0f}", ha="center", va="center", c=colour, size=8
        )
    axes.set_xticks(np.arange(len(answered)) + 0.5, map(short, answered), **SLANTED)
    axes.set_yticks(np.arange(len(true)) + 0.5, map(short, true))
    axes.set(xlabel="answer", ylabel="true room", ylim=(len(true), 0), aspect=0.7)
    caption = f"The percentage of each room's scans that {run.label} gave to each room."
    yield Chart(figure, caption + _cut(len(answered), len(ranked), "rooms that are most confused"))


def walk_over_time(evaluation: Evaluation) -> Iterator[Chart]:
    if not evaluation.protocol.walked and not any(run.mode in TRACKED for run in evaluation.runs):
        return
    test = evaluation.protocol.test
    rows = _liveliest_stretch(evaluation)
    timed = test.given("time")[rows].all()
    seconds = test.time[rows] - test.time[rows[0]] if timed else np.arange(len(rows)) * 60.0
    for name, draw, what in (("accuracy", _rooms_over_time, "Rooms"), ("mean", _position_over_time, "Positions")):
        if runs := evaluation.having(name):
            run = next((run for mode in reversed(TRACKED) for run in runs if run.mode == mode), runs[0])
            figure = draw(test, run, rows, seconds)
            figure.axes[-1].set_xlabel("minutes" if timed else "scan, in the order of the rows")
            yield Chart(figure, f"{what} in the stretch of {len(rows)} scans with the most movement.")


def _liveliest_stretch(evaluation: Evaluation) -> Ints:
    """Rows of one walk, without a long pause, in which the truth changes most often."""
    order, start = evaluation.protocol.test.walks()
    moved, seconds, _ = evaluation.protocol.steps
    fresh = seconds > LONG_PAUSE
    fresh[start[:-1]] = True
    walk = np.cumsum(fresh)
    end = np.minimum(np.arange(len(order)) + MOST_STEPS, np.searchsorted(walk, walk, "right"))
    worth = offsets(moved * MOST_STEPS + 1)  # among equals, the longest
    first = int(np.argmax(worth[end] - worth[:-1]))
    return order[first : end[first]]


def _rooms_over_time(test: Scans, run: Run, rows: Ints, seconds: Floats) -> Figure:
    figure = canvas(1.5 + 0.17 * min(len({*test.room[rows], *run.fixes.room[rows]}), MOST_ROOMS))
    draw_rooms_over_time(figure.subplots(), seconds, test.room[rows], run.fixes.room[rows], run.label)
    return figure


def _position_over_time(test: Scans, run: Run, rows: Ints, seconds: Floats) -> Figure:
    floors = np.unique([test.floor[rows], run.fixes.floor[rows]]) if "floor" in run.figures else ()
    names = ["x", "y", "floor"] if len(floors) > 1 else ["x", "y"]
    figure = canvas(1.3 * len(names) + 2)
    minutes = seconds / 60
    *panels, last = figure.subplots(len(names) + 1, sharex=True)
    for axes, name in zip(panels, names, strict=True):
        axes.plot(minutes, getattr(test, name)[rows], color=TRUTH, linewidth=4, alpha=0.6, label="true")
        axes.plot(minutes, run.fixes.columns[name][rows], color=BLUE, linewidth=1.2, label=short(run.label))
        axes.set_ylabel(name if name == "floor" else f"{name}, m")
        axes.locator_params("y", integer=True, nbins=4, min_n_ticks=1)
    legend_above(panels[0])
    if "in_radius" in run.figures:
        last.fill_between(minutes, run.fixes.radius[rows], color=BLUE, alpha=0.13, linewidth=0, label="stated radius")
    last.plot(minutes, run.errors["error_2d"][rows], color=RED, linewidth=1.1, label="2D error")
    last.set(ylabel="m", ylim=(0, None))
    last.margins(x=0.01)
    legend_above(last)
    return figure


def emitter_coverage(evaluation: Evaluation) -> Iterator[Chart]:
    survey, test = evaluation.protocol.survey, evaluation.protocol.test
    parts = _parts(survey) or {"all scans": np.arange(len(survey))}  # of everyday use, beside a layout
    shown = dict(list(parts.items())[:: math.ceil(len(parts) / MOST_ROOMS)])
    count = len(survey.emitters)
    share = np.array([np.bincount(survey.readings.take(r).emitter, minlength=count) / len(r) for r in shown.values()])
    if not share.any():
        return
    common = _common_emitters(share)
    named = [short(survey.emitters[emitter]) for emitter in common] if len(common) <= MOST_NAMED else []
    figure = canvas(1.3 + 0.18 * len(shown) + 0.05 * max(map(len, named), default=0))
    axes = figure.subplots()
    image = axes.imshow(share[:, common], cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.set_yticks(range(len(shown)), map(short, shown), size=8)
    axes.set_xticks(range(len(named)), named, size=8, **SLANTED)
    axes.set_xlabel("emitters, in order of where they are heard")
    figure.colorbar(image, format=PercentFormatter(1), label="scans that hear it", pad=0.015, fraction=0.03)
    caption = "Which emitters the survey hears where."
    caption += _cut(len(common), count, "emitters that are heard most")
    caption += _cut(len(shown), len(parts), "rows, evenly chosen")
    yield Chart(figure, caption)

    figure = canvas(2.4)
    _draw_heard(figure.subplots(), survey, test if evaluation.protocol.held_out == TEST_SCANS else None)
    yield Chart(figure, "How many of the survey's emitters a scan hears. Scans that hear few are the hardest to place.")


def _common_emitters(share: Floats) -> Ints:
    """Those that are heard most, ordered by the mean row in which they are heard, so that they form a diagonal."""
    total = share.sum(axis=0)
    count = min(MOST_EMITTERS, int(np.count_nonzero(total)))
    common = np.argsort(-total, kind="stable")[:count]
    mean_row = np.arange(len(share)) @ share[:, common] / total[common]
    return common[np.argsort(mean_row, kind="stable")]


def _draw_heard(axes: Axes, survey: Scans, test: Scans | None) -> None:
    heard = {"survey": survey.readings.heard}
    if test is not None:
        surveyed = {survey.emitters[e] for e in np.flatnonzero(np.bincount(survey.readings.emitter))}
        known = np.array([name in surveyed for name in test.emitters], bool)
        heard["test"] = test.readings.keep(known[test.readings.emitter]).heard
    most = max(int(counts.max()) for counts in heard.values())
    edges = np.arange(0, most + 2 + most // 60, 1 + most // 60) - 0.5
    for (label, counts), colour in zip(heard.items(), COLOURS, strict=False):
        share = np.histogram(counts, edges)[0] / len(counts)
        style: dict[str, Any] = {"fill": True, "alpha": 0.45} if label == "survey" else {"linewidth": 1.6}
        axes.stairs(share, edges, color=colour, label=f"{label}: median {np.median(counts):g}", **style)
    axes.set(xlabel="emitters heard", ylabel="scans")
    axes.locator_params("x", integer=True)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend_above(axes)


def _parts(survey: Scans) -> dict[str, Ints]:
    """The rows of each room, or else of each slice along the longer side of each storey."""
    if survey.has("room"):
        rooms = {survey.room[rows[0]]: rows for rows in groups(factorize(survey.room))}
        return {room: rooms[room] for room in sorted(rooms) if room}
    parts = {}
    storeys = _storeys(survey)
    for storey, rows in sorted(storeys.items()):
        axis = "x" if np.ptp(survey.x[rows]) >= np.ptp(survey.y[rows]) else "y"
        along = getattr(survey, axis)
        name = _storey_name(*storey) if len(storeys) > 1 else ""
        slices = np.array_split(rows[np.argsort(along[rows])], min(len(rows), max(1, 16 // len(storeys))))
        for part in slices:
            where = f"{axis} ≈ {np.median(along[part]):.0f}" if len(slices) > 1 else ""
            parts[", ".join(filter(None, (name, where)))] = part
    return parts


def _storeys(scans: Scans) -> dict[tuple[str, int], Ints]:
    """The positioned rows of each building and floor."""
    rows = np.flatnonzero(scans.positioned)
    building, floor = scans.building[rows], np.nan_to_num(scans.floor[rows])
    return {(building[part[0]], int(floor[part[0]])): rows[part] for part in groups(factorize(building, floor))}


def _storey_name(building: str, floor: int) -> str:
    named = f"building {building}" if building.isdigit() else short(building)
    return f"{named}, floor {floor}" if named else f"floor {floor}"


def _cut(shown: int, total: int, what: str) -> str:
    return f" Shown: {shown} of {total:,} {what}." if shown < total else ""
