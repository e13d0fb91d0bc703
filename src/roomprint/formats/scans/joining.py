"""Joining runs of rows into scans. The rows of a scan may lie anywhere in a table."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from roomprint.arrays import Floats, Ints, Texts
from roomprint.core.errors import RoomprintError
from roomprint.core.scans import COLUMNS, DEGREES, NUMBER_COLUMNS, TEXT_COLUMNS, Ranges, Scans
from roomprint.formats.cells import distinct
from roomprint.formats.table import Table

RUN = pl.Schema(
    {"row": pl.Int64(), "heard": pl.Int64()}
    | dict.fromkeys(("scan", *TEXT_COLUMNS), pl.String())
    | dict.fromkeys(NUMBER_COLUMNS, pl.Float64())
)
LONGEST_SCAN = 60  # seconds between the readings of one scan
DRIFTING = ("heading", *DEGREES)  # sensors, which may move on during a scan: the first value counts
OWN_ID = "Correct it or, if the ids start again in each block of rows, give --read ids=restart."


class Part(NamedTuple):
    """Runs of neighbouring rows that share an id and labels, and their readings end to end.

    A scan is one run, or several if its rows lie apart or straddle blocks.
    """

    runs: pl.DataFrame
    emitter: Ints
    rssi: Floats  # NaN where there is only a range
    metres: Floats | None = None


class Numbering:
    """Texts by number, in order of first appearance."""

    def __init__(self) -> None:
        self._type = pl.Categorical(pl.Categories.random())
        self._texts = pl.Series(dtype=self._type)
        self._numbers = np.empty(0, np.int32)  # by Polars's own code, which is in no order

    def __len__(self) -> int:
        return len(self._texts)

    def __call__(self, texts: pl.Series) -> Ints:
        coded = texts.cast(self._type)
        codes = coded.to_physical().to_numpy()
        self._numbers = np.pad(
            self._numbers, (0, max(int(codes.max()) + 1 - len(self._numbers), 0)), constant_values=-1
        )
        new = coded.filter(self._numbers[codes] < 0).unique(maintain_order=True)
        self._numbers[new.to_physical().to_numpy()] = np.arange(len(self), len(self) + len(new))
        self._texts = pl.concat([self._texts, new])
        return self._numbers.take(codes)

    def texts(self) -> Texts:
        return self._texts.cast(pl.String).to_numpy()


class Joiner:
    """Keeps labels for each scan and none for each run, since a table sorted by emitter has a run in every row."""

    def __init__(self, table: Table, wide: bool, has_ids: bool) -> None:
        self._table, self._wide, self._has_ids = table, wide, has_ids
        self._contradiction: RoomprintError | None = None  # held back, since the ids may turn out to restart
        self._numbers = {name: Numbering() for name in ("scan", *TEXT_COLUMNS)}
        self._first: dict[str, Floats] = {}  # each scan's first value, with texts by their numbers
        self._earliest: Floats = np.empty(0)
        self._readings: list[tuple[Ints, Ints, Floats]] = []
        self._ranges: list[tuple[Ints, Ints, Floats]] = []

    def add(self, part: Part) -> None:
        """A scan's runs may leave labels out, but not contradict each other."""
        runs, before = part.runs, len(self._numbers["scan"])
        scan = self._numbers["scan"](runs["scan"])
        if self._wide and (again := scan != before + np.arange(len(scan))).any():
            run = runs.row(int(again.argmax()), named=True)
            raise self._table.error(
                f"The scan {run['scan']!r:.60} has a second row. {OWN_ID} If each row is one reading, "
                "name its columns: --read emitter=COLUMN --read rssi=COLUMN.",
                run["row"],
            )
        for name in COLUMNS:
            if runs[name].null_count() < len(runs):
                self._label(name, runs, scan)
        self._earliest = self._grown(self._earliest)
        if runs["time"].count():
            np.fmin.at(self._earliest, scan, runs["time"].to_numpy())
        of_reading = np.repeat(scan, runs["heard"].to_numpy())
        self._readings.append((of_reading, part.emitter, part.rssi))
        if part.metres is not None:
            self._ranges.append((of_reading, part.emitter, part.metres))

    def scans(self, emitters: list[str], kinds: list[int], renumber: bool) -> Scans:
        if self._contradiction:
            raise self._contradiction
        ids = None if renumber else self._numbers["scan"].texts()
        columns: dict[str, Any] = {name: self._values(name) for name in self._first}
        columns |= {"time": self._earliest, "id": ids}
        scan, emitter, rssi = map(np.concatenate, zip(*self._readings, strict=True))
        self._readings.clear()
        columns["ranges"] = self._joined_ranges(emitters)
        scans = Scans.from_readings(len(self._earliest), scan, emitter, rssi, emitters, kinds, **columns)
        given, kept = np.count_nonzero(~np.isnan(rssi)), len(scans.readings.value)
        if kept < given:
            self._table.say(
                f"Merged {given - kept:,} repeated readings of an emitter in one scan, keeping the strongest: "
                f"{given:,} became {kept:,}."
            )
        return scans

    def _joined_ranges(self, emitters: list[str]) -> Ranges | None:
        if not self._ranges:
            return None
        scan, emitter, metres = map(np.concatenate, zip(*self._ranges, strict=True))
        return Ranges.of(len(self._earliest), scan, emitter, metres, emitters)

    def _label(self, name: str, runs: pl.DataFrame, scan: Ints) -> None:
        if name in TEXT_COLUMNS:
            codes, texts = distinct(runs[name])
            numbers = self._numbers[name](pl.Series(texts.tolist(), dtype=pl.String))
            values = np.where(texts == "", np.nan, numbers)[codes]
        else:
            values = runs[name].to_numpy()
        self._first[name] = first = self._grown(self._first.get(name, np.empty(0)))
        news = np.flatnonzero(np.isnan(first).take(scan) & ~np.isnan(values))[::-1]  # backwards, so that the first wins
        first[scan[news]] = values[news]
        differs = np.abs(values - first.take(scan)) > (LONGEST_SCAN if name == "time" else 0)
        if self._has_ids and name not in DRIFTING and not self._contradiction and differs.any():
            index = int(differs.argmax())
            run, earlier = runs.row(index, named=True), self._values(name).item(scan[index])
            both = "" if name == "time" else f" ({run[name]!r:.60}, not {earlier!r:.60})"
            cause = f"The scan {run['scan']!r:.60} has another {name} than on its earlier rows{both}. {OWN_ID}"
            self._contradiction = self._table.error(cause, run["row"])

    def _grown(self, values: Floats) -> Floats:
        return np.pad(values, (0, len(self._numbers["scan"]) - len(values)), constant_values=np.nan)

    def _values(self, name: str) -> NDArray[Any]:
        first = self._grown(self._first[name])
        if name in NUMBER_COLUMNS:
            return first
        texts = np.append(self._numbers[name].texts(), "")
        return np.asarray(texts[np.nan_to_num(first, nan=-1).astype(int)])
