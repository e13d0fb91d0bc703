"""The look of every picture, and the parts that several share."""

import io
import logging
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from roomprint.arrays import Floats, Texts
from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout, Outline, Plan
from roomprint.formats.pictures import decode
from roomprint.reports.results import Run
from roomprint.reports.tables import printable

log = logging.getLogger(__name__)

INK, MUTED, FAINT, PAPER, TRUTH = "#1c2430", "#667085", "#e4e7ec", "#f7f8fa", "#b9c0cc"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, RED = "#0072b2", "#d55e00"
COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", RED, "#56b4e9", INK, "#8c6d31")
WIDTH, DPI = 10.0, 160  # inches, and pixels in one
LONGEST_NAME = 24
MOST_NAMED_ROOMS = 30

_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "text.color": INK,
    "text.parse_math": False,  # a $ in a room's name is a $
    "svg.fonttype": "none",  # the browser sets the text, in whatever script
    "svg.hashsalt": "roomprint",
    "axes.edgecolor": TRUTH,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "grid.color": FAINT,
    "legend.frameon": False,
    "xtick.color": TRUTH,
    "ytick.color": TRUTH,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
}


@contextmanager
def styled() -> Iterator[None]:
    """Make and render figures inside this."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def canvas(height: float) -> Figure:
    return Figure((WIDTH, height), layout=ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.08))


def rendered(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=DPI, metadata={"Date": None} if kind == "svg" else None)
    return file.getvalue()


def short(name: str) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    half = LONGEST_NAME // 2
    return printable(name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}")


def draw_error_distribution(axes: Axes, curves: Sequence[tuple[Run, str, Any]]) -> list[Line2D]:
    """The cumulative distribution of each run's errors, in its colour and dashes."""
    shares = np.linspace(0, 1, 501)
    lines = []
    reach = 1.0
    for run, colour, dashes in curves:
        errors = run.errors["error"]
        lines += axes.plot(np.nanquantile(errors, shares), shares, color=colour, linestyle=dashes)
        reach = max(reach, 1.25 * float(np.nanquantile(errors, 0.95)))  # the last few would squeeze all the others
    axes.set(xlim=(0, reach), ylim=(0, 1.005))
    axes.set_yticks([0, 0.25, 0.5, 0.75, 0.9, 1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    return lines


def draw_picture(axes: Axes, plan: Plan, folder: Path) -> None:
    """Put a floor plan's picture under what is drawn. One that cannot be read costs no more than a warning."""
    path = folder / plan.image
    try:
        _, width, height, image = decode(path.read_bytes(), round(WIDTH * DPI))
    except OSError as error:
        log.warning("Left out the plan %s: %s. Put the picture beside the layout.", path, error.strerror)
    except RoomprintError as error:
        log.warning("Left out the plan %s. %s", path, error)
    else:
        east, north = plan.x + width * plan.metres_per_pixel, plan.y + height * plan.metres_per_pixel
        axes.imshow(image, extent=(plan.x, east, plan.y, north), alpha=0.55, zorder=-1)


def draw_plan(axes: Axes, layout: Layout, building: str, floor: int) -> None:
    """Put a storey's rooms under what is drawn, with their names if there is space, and a scale bar for axes."""
    outlines = [o for o in layout.outlines if (o.building, o.floor) == (building, floor)]
    fill = "none" if axes.images else PAPER
    walls = PolyCollection(
        [ring for o in outlines for ring in (o.points, *o.holes)],
        facecolor=fill,
        edgecolor=MUTED,
        linewidth=0.7,
        zorder=0,
    )
    axes.add_collection(walls)
    if len(outlines) <= MOST_NAMED_ROOMS:
        _name_rooms(axes, outlines)
    _draw_scale_bar(axes)
    axes.margins(0.02)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=FAINT)


def _name_rooms(axes: Axes, outlines: Sequence[Outline]) -> None:
    middle = axes.dataLim.intervaly.mean()
    for outline in outlines:
        # Doors tend to face the middle of a building, so names keep to the far corner.
        up = 1 if max(y for _, y in outline.points) > middle else -1
        corner = min(outline.points, key=lambda point: point[0] - up * point[1])
        style: dict[str, Any] = {"textcoords": "offset points", "va": "top" if up > 0 else "bottom", "size": 7}
        axes.annotate(short(outline.room), corner, (3, -3 * up), color=MUTED, **style)


def _draw_scale_bar(axes: Axes) -> None:
    box = axes.dataLim.frozen()
    reach = max(box.width, box.height, 5)
    round_lengths = [step * 10**power for power in range(8) for step in (1, 2, 5)]
    metres = max(length for length in round_lengths if length <= reach / 5)
    below = box.y0 - reach / 35
    axes.plot([box.x0, box.x0 + metres], [below, below], color=MUTED, linewidth=1.5, solid_capstyle="butt")
    axes.annotate(f"{metres} m", (box.x0 + metres, below), (4, 0), textcoords="offset points", va="center", size=8)


def draw_rooms_over_time(axes: Axes, seconds: Floats, truth: Texts, answer: Texts, label: str) -> None:
    """The true room as a broad band, with the answers on top; rooms in the order of first visit."""
    rooms: Sequence[str] = [room for room in dict.fromkeys([*truth, *answer]) if room]
    level = {room: number for number, room in enumerate(rooms)}
    true, given = (np.array([level.get(room, np.nan) for room in column]) for column in (truth, answer))
    minutes = seconds / 60
    wrong = (truth != answer) & (truth != "")
    axes.step(minutes, true, where="mid", color=FAINT, linewidth=7, solid_joinstyle="round", label="true room")
    axes.step(minutes, given, where="mid", color=BLUE, linewidth=1.2, label=short(label))
    axes.plot(minutes[wrong], given[wrong], "o", color=RED, markersize=3.5, label="wrong room")
    every = math.ceil(len(rooms) / MOST_NAMED_ROOMS)
    axes.set_yticks(range(0, len(rooms), every), [short(room) for room in rooms[::every]], size=8)
    axes.set(xlabel="minutes", ylim=(len(rooms) - 0.3, -0.7))
    axes.margins(x=0.01)
    legend_above(axes)


def legend_above(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0.1)
