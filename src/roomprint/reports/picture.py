"""The demo's picture: a simulated walk on the plan, and over time."""

import numpy as np
from matplotlib.axes import Axes

from roomprint.core.scans import Scans
from roomprint.reports.drawing import (
    BLUE,
    INK,
    PAPER,
    RED,
    TRUTH,
    canvas,
    draw_plan,
    draw_rooms_over_time,
    legend_above,
    rendered,
    styled,
)
from roomprint.reports.results import Run
from roomprint.reports.tables import shown
from roomprint.simulation import Building

DOOR = 1.1  # metres


def walk_picture(building: Building, walk: Scans, run: Run, kind: str) -> bytes:
    """`building` has one floor. `kind` is png, svg or pdf."""
    with styled():
        figure = canvas(7.6)
        plan, timeline = figure.subplots(2, height_ratios=(1.2, 1))
        accuracy, error = (shown(name, run.figures[name].value) for name in ("accuracy", "mean"))
        title = f"A simulated walk: right room for {accuracy} of the scans, mean error {error}"
        figure.suptitle(title, x=0.008, ha="left", size=13, weight="bold")
        draw_plan(plan, building.layout, "", 0)
        _open_doors(plan, building)
        wrong = run.fixes.room != walk.room
        plan.plot(walk.x, walk.y, color=TRUTH, linewidth=5, alpha=0.7, solid_capstyle="round", label="true walk")
        plan.plot(run.fixes.x, run.fixes.y, ".-", color=BLUE, linewidth=0.9, markersize=4, label="tracked")
        plan.plot(run.fixes.x[wrong], run.fixes.y[wrong], "o", color=RED, markersize=3.5, label="wrong room")
        x, y, floor = building.emitter_positions.T
        inside = building.layout.rooms_at(x, y, floor, np.full(len(x), "", object)) != ""
        plan.plot(x[inside], y[inside], "^", color=INK, markersize=5, label="emitter (more are outside)")
        plan.set_title("On the plan")
        legend_above(plan)
        draw_rooms_over_time(timeline, walk.time - walk.time[0], walk.room, run.fixes.room, "tracked")
        timeline.set_title("Over time")
        return rendered(figure, kind)


def _open_doors(axes: Axes, building: Building) -> None:
    """Leave a gap in the middle of the wall that each door's rooms share."""
    corners = {outline.room: np.array(outline.points) for outline in building.layout.outlines}
    for one, other in building.layout.doors:
        low = np.maximum(corners[one].min(axis=0), corners[other].min(axis=0))
        high = np.minimum(corners[one].max(axis=0), corners[other].max(axis=0))
        half = np.minimum(high - low, DOOR if high[0] > low[0] else 2 * DOOR) / 2
        gap = np.array([(low + high) / 2 - half, (low + high) / 2 + half])
        axes.plot(*gap.T, color=PAPER, linewidth=2, solid_capstyle="butt", zorder=1)
