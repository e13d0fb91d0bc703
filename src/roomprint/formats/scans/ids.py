"""Which rows of a long table make one scan, where its ids are missing or start again."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from roomprint.arrays import Ints
from roomprint.core.scans import COLUMNS, TEXT_COLUMNS
from roomprint.formats.scans.joining import DRIFTING, LONGEST_SCAN, RUN, Part
from roomprint.formats.table import Table

WATCHED_IDS, WATCHED_READINGS = 5000, 1_000_000
IN_STRETCHES = 1.4  # readings to a stretch of rows with one id; a table that is sorted by emitter has 1
RESTARTED = 0.3  # of the readings under an id that comes back, the share that repeat an emitter
MOSTLY_LONE = 0.8  # the share of scans with one reading, above which the rows are grouped too finely


class IdsRestart(Exception):
    """Reading the table again with ids="restart" mends this."""


class Restarts:
    """Numbers the scans of a table whose ids start again: neighbouring rows of one id, room and device are a scan."""

    def __init__(self) -> None:
        self._last = pl.DataFrame(schema={name: RUN[name] for name in ("scan", *TEXT_COLUMNS)})
        self._count = 0

    def numbered(self, runs: pl.DataFrame, each_row: bool) -> pl.DataFrame:
        keys = pl.concat([self._last, runs.select(self._last.columns)]).fill_null(strategy="forward")
        starts = keys.select(pl.any_horizontal(pl.all() != pl.all().shift()).fill_null(False) | each_row).to_series()
        numbers = starts.scatter(0, False).cum_sum().tail(len(runs)) + self._count
        self._last, self._count = keys.tail(1), numbers[-1]
        return runs.with_columns(scan=numbers)


def watched(parts: Iterable[Part]) -> Iterator[Part]:
    """The same parts. Raises IdsRestart if the table's first ids come back as other scans."""
    parts = iter(parts)
    ids = pl.Series(dtype=pl.String)
    samples: list[pl.DataFrame] = []
    last_id, stretches = None, 0
    for part in parts:
        scan = part.runs["scan"]
        if len(ids) < WATCHED_IDS:
            ids = pl.concat([ids, scan]).unique(maintain_order=True).head(WATCHED_IDS)
        stretch = scan.ne_missing(scan.shift(fill_value=last_id)).cum_sum() + stretches
        last_id, stretches = scan[-1], stretch[-1]
        run = np.repeat(np.arange(len(scan)), part.runs["heard"].to_numpy())
        wanted = scan.is_in(ids.implode()).to_numpy()[run]
        values = part.rssi if part.metres is None else np.where(np.isnan(part.rssi), part.metres, part.rssi)
        sample = part.runs.with_columns(stretch=stretch)[run[wanted]]
        samples.append(sample.with_columns(emitter=part.emitter[wanted], rssi=values[wanted]))
        yield part
        if sum(map(len, samples)) > WATCHED_READINGS:
            break
    if samples and _have_restarted(pl.concat(samples)):
        raise IdsRestart
    samples.clear()
    yield from parts


def _have_restarted(readings: pl.DataFrame) -> bool:
    """Whether ids come back, in whole stretches of rows, with other labels or with other levels of their emitters."""
    later = readings.filter(pl.col("stretch") > pl.col("stretch").min().over("scan"))
    in_stretches = len(later) >= IN_STRETCHES * later["stretch"].n_unique()
    if later.is_empty() or not (in_stretches or readings["emitter"].n_unique() == 1):
        return False

    def differs(name: str) -> pl.Expr:
        first = pl.col(name).drop_nulls().first().over("scan")
        return (pl.col(name) - first).abs() > LONGEST_SCAN if name == "time" else pl.col(name) != first

    relabelled = readings.filter(pl.any_horizontal(differs(name) for name in COLUMNS if name not in DRIFTING))
    if relabelled.join(later, on="stretch", how="semi")["stretch"].n_unique() > 1:
        return True
    heard = readings.group_by("scan", "stretch", "emitter").agg(pl.col("rssi").max())
    pairs = heard.n_unique(["scan", "emitter"])
    are_copies = heard.n_unique(["scan", "emitter", "rssi"]) == pairs
    return not are_copies and len(heard) - pairs > RESTARTED * later.n_unique(["stretch", "emitter"])


class LabelKeys:
    """Without ids, the readings of a scan are those that share a time, or a window of time, and labels."""

    def __init__(self, table: Table, window: float | None) -> None:
        self._table, self._window = table, window
        self._labels = [name for name in COLUMNS if name not in ("time", *DRIFTING)]
        self._is_first = True

    def keyed(self, runs: pl.DataFrame, emitter: Ints) -> pl.DataFrame:
        scan = self._keys(runs)
        if runs["time"].has_nulls():
            of_reading = np.repeat(scan.rank("dense").to_numpy(), runs["heard"].to_numpy())
            if pl.DataFrame([of_reading, emitter]).is_duplicated().any():
                raise self._table.error(
                    "The column 'scan' is missing, and no time tells the scans apart. Add either to each row."
                )
        elif self._is_first and len(np.unique(emitter)) > 1 and _are_lone(scan, runs["heard"]):
            if not self._window:
                raise self._table.error(
                    "The column 'scan' is missing, and readings have times of their own. "
                    "Say how many seconds make a scan, as in --read window=2."
                )
            if runs["x"].count():
                self._table.say("The position moves from reading to reading, so each scan has its first.")
                self._labels = [name for name in self._labels if name not in ("x", "y")]
                scan = self._keys(runs)
        self._is_first = False
        self._table.say("There is no column 'scan', so readings that share a time and labels are taken as one scan.")
        return runs.with_columns(scan=scan)

    def _keys(self, runs: pl.DataFrame) -> pl.Series:
        time = pl.col("time") // self._window if self._window else pl.col("time")
        texts = (column.cast(pl.String).fill_null("") for column in (time, *map(pl.col, self._labels)))
        return runs.select(pl.concat_str(*texts, separator="\x1f")).to_series()


def _are_lone(scan: pl.Series, heard: pl.Series) -> bool:
    readings = np.bincount(scan.rank("dense").to_numpy() - 1, heard.to_numpy())
    return bool(np.mean(readings == 1) > MOSTLY_LONE)
