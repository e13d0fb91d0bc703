"""Answers that were made elsewhere, checked and matched to the test scans."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from roomprint import formats
from roomprint.arrays import Ints
from roomprint.core.errors import RoomprintError
from roomprint.core.fix import ANSWERS, Fixes
from roomprint.core.frames import Columns
from roomprint.core.layout import Layout
from roomprint.reports.protocol import STOP_AND_GO, Protocol


def by_label(predictions: Any) -> Mapping[str, Any]:
    if predictions is None:
        return {}
    if not isinstance(predictions, Mapping):
        raise RoomprintError('Predictions need a label. Give them as predictions={"mine": table}.')
    return predictions


def read(label: str, source: Any, **reading: Any) -> Fixes:
    """From fixes, a data frame or a file."""
    if isinstance(source, Fixes):
        return source
    if isinstance(source, Mapping):
        raise RoomprintError(f"The predictions {label} are a dict. Make a data frame of it.")
    try:
        return formats.read_fixes(source, **reading)
    except RoomprintError as error:
        raise RoomprintError(f"The predictions {label}: {error}") from error


def aligned(label: str, fixes: Fixes, protocol: Protocol, layout: Layout, floor_height: float) -> Fixes:
    """The answers in the order of the test scans, or an error if they cannot be scored like the others."""
    test = protocol.test
    answers = _in_metres(_answers(fixes), layout)
    rooms = "room" in answers and test.has("room")
    positions = "x" in answers and "y" in answers and test.positioned.any()
    if "scan" not in fixes.columns or not (rooms or positions):
        raise RoomprintError(f"{label} needs a column scan, and room or x and y, as the test scans are labelled.")
    rows = _rows(label, list(map(str, fixes.scan)), protocol)
    if positions and floor_height and "floor" not in answers:
        raise RoomprintError(f"{label} has no column floor. Add it, or compare in 2D with --floor-height 0.")
    if not positions:
        answers = {name: column for name, column in answers.items() if name not in ("x", "y")}
    answers.setdefault("known", np.ones(len(fixes.scan), bool))
    return Fixes({"scan": test.id_as_given} | Fixes(answers).take(rows).columns)


def _answers(fixes: Fixes) -> Columns:
    """A column without any value, as a frame of fixes may have, answers nothing."""
    answers = {}
    for name, column in fixes.columns.items():
        if name in ANSWERS:
            empty = np.isnan(column) if column.dtype.kind == "f" else column == ""
            if not np.all(empty):
                answers[name] = column
    return answers


def _in_metres(answers: Columns, layout: Layout) -> Columns:
    """Degrees come first, since answers made elsewhere may have metres from another anchor."""
    if layout.anchor is None or not {"latitude", "longitude"} <= answers.keys():
        return answers
    x, y = layout.anchor.metres(answers["latitude"], answers["longitude"])
    return answers | {"x": x, "y": y}


def _rows(label: str, answered: list[str], protocol: Protocol) -> Ints:
    """The row that answers each test scan. Only a scan without a label may lack one, and gets -1."""
    test = protocol.test
    if twice := [scan for scan, count in Counter(answered).items() if count > 1]:
        raise RoomprintError(f"{label} answers the scan {twice[0]!r} twice. Give one row for each scan.")
    if protocol.held_out != STOP_AND_GO and len(set(test.id)) < len(test):
        raise RoomprintError(f"Some test scans share an id, so {label} cannot be matched to them. Number them apart.")
    row_of = {scan: row for row, scan in enumerate(answered)}
    rows = np.array([row_of.get(scan, -1) for scan in test.id])
    missing = test.id[(rows < 0) & protocol.labelled]
    if len(missing):
        raise RoomprintError(
            f"{label} has no row for {len(missing):,} test scans, such as {missing[0]!r}. Every test scan is scored."
        )
    return rows
