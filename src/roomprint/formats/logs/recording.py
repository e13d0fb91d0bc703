"""One walk as a phone's app logged it: what it heard, where it was marked, and what its sensors measured."""

from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

Say = Callable[[str], object]
Reading = tuple[str, Any, str | None]  # emitter, dBm and kind
Logged = tuple[dict[str, Any], list[Reading]]  # a scan's labels and readings
Columns = tuple[str, ...]

SAME_SCAN = 0.25  # seconds in which an app writes one Wi-Fi scan
NEAR = 5.0  # seconds in which a mark or a Bluetooth reading belongs to a scan
BLUETOOTH_SCAN = 2.0  # seconds that make a scan where there is no Wi-Fi
CUT_SHORT = "Left out rows that are cut short."


class Mark(NamedTuple):
    time: float
    position: dict[str, float]  # x and y, or latitude and longitude
    storey: dict[str, Any]  # floor and building


@dataclass
class Recording:
    """Times are in seconds."""

    device: str = ""
    heard: list[tuple[float, Reading]] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    notes: list[tuple[float, str]] = field(default_factory=list)
    # By the inertial table's columns: each sample's time and values, end to end.
    samples: dict[Columns, "array[float]"] = field(default_factory=lambda: defaultdict(lambda: array("d")))

    def add_sample(self, time: float, columns: Columns, cells: Sequence[str]) -> None:
        """Raises ValueError if the cells do not begin with a number for each column."""
        values = [float(cell) for _, cell in zip(columns, cells[: len(columns)], strict=True)]
        self.samples[columns].extend((time, *values))

    def sensor_rows(self) -> Iterator[pl.DataFrame]:
        for columns, values in self.samples.items():
            yield pl.DataFrame(np.reshape(values, (-1, len(columns) + 1)), ["time (s)", *columns], orient="row")

    def scans(self, say: Say) -> Iterator[Logged]:
        marks, notes = sorted(self.marks, key=lambda mark: mark.time), sorted(self.notes)
        if marks:
            say("Placed the scans between two marks as if walked at a steady speed.")
        for time, readings in sorted(self._grouped().items()):
            labels: dict[str, Any] = {"time (s)": time} | _position(time, marks)
            if noted := bisect(notes, time, key=lambda note: note[0]):
                labels["annotation"] = notes[noted - 1][1]
            yield labels, readings

    def _grouped(self) -> dict[float, list[Reading]]:
        """Bluetooth readings join the nearest Wi-Fi scan, if there is one."""
        starts: list[float] = []
        for time in sorted(time for time, (_, _, kind) in self.heard if kind == "wifi"):
            if not starts or time - starts[-1] > SAME_SCAN:
                starts.append(time)
        scans = defaultdict(list)
        for time, reading in self.heard:
            after = bisect(starts, time)
            nearest = min(starts[max(after - 1, 0) : after + 1], key=lambda start: abs(start - time), default=-np.inf)
            scans[nearest if abs(nearest - time) <= NEAR else time - time % BLUETOOTH_SCAN].append(reading)
        return scans


def _position(time: float, marks: Sequence[Mark]) -> dict[str, Any]:
    """Between two marks of one floor, or else at a mark that is near in time."""
    after = bisect(marks, time, key=lambda mark: mark.time)
    around = marks[max(after - 1, 0) : after + 1]
    if len(around) == 2 and around[0].storey == around[1].storey:
        start, end = around
        share = (time - start.time) / (end.time - start.time)
        here = {axis: round(at + share * (end.position[axis] - at), 9) for axis, at in start.position.items()}
        return here | start.storey
    nearest = min(around, key=lambda mark: abs(mark.time - time), default=None)
    return nearest.position | nearest.storey if nearest and abs(nearest.time - time) <= NEAR else {}
