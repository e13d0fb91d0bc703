"""Which rows of a long table make one scan, where its ids are missing or start again."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from roomprint.arrays import Ints
from roomprint.core.scans import COLUMNS, TEXT_COLUMNS
from roomprint.formats.scans.joining import DRIFTING, LONGEST_SCAN, RUN, Part
from roomprint.formats.table import Table, listed

JUDGED_IDS, JUDGED_READINGS = 5000, 1_000_000  # so many of the ids that come back tell why they do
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


class Returns:
    """Finds the ids that come back after other rows, anywhere in a table. It keeps eight bytes for each scan."""

    def __init__(self) -> None:
        self.ids = pl.Series(dtype=pl.String)
        self._seen = np.empty(0, np.uint64)  # the hashes of all ids, in order
        self._last_id: str | None = None
        self._stretches = self._readings = 0  # under the ids that came back

    def note(self, part: Part) -> None:
        if len(self.ids) == JUDGED_IDS:
            return
        scan = part.runs["scan"]
        starts = scan.ne_missing(scan.shift(fill_value=self._last_id))
        self._last_id = scan[-1]
        ids = scan.filter(starts)
        hashes = ids.hash().to_numpy()
        is_unseen = self._seen.searchsorted(hashes) == self._seen.searchsorted(hashes, "right")
        is_new = is_unseen & ids.is_first_distinct().to_numpy()
        self._seen = np.sort(np.concatenate((self._seen, hashes[is_new])), kind="stable")
        heard = np.bincount(starts.to_numpy().cumsum(), part.runs["heard"].to_numpy())[1:]
        self._stretches += int(np.count_nonzero(heard[~is_new]))
        self._readings += int(heard[~is_new].sum())
        self.ids = pl.concat([self.ids, ids.filter(~is_new)]).unique(maintain_order=True).head(JUDGED_IDS)

    def may_be_scans(self, emitters: int) -> bool:
        """Unlike the single readings of a table that is sorted by emitter."""
        return self._stretches > 0 and (emitters == 1 or self._readings >= IN_STRETCHES * self._stretches)


def readings_of(ids: pl.Series, parts: Iterable[Part]) -> pl.DataFrame:
    """A row for each, with its labels and the number of its stretch of rows."""
    samples: list[pl.DataFrame] = []
    last_id, stretches = None, 0
    for part in parts:
        scan = part.runs["scan"]
        stretch = scan.ne_missing(scan.shift(fill_value=last_id)).cum_sum() + stretches
        last_id, stretches = scan[-1], stretch[-1]
        run = np.repeat(np.arange(len(scan)), part.runs["heard"].to_numpy())
        wanted = scan.is_in(ids.implode()).to_numpy()[run]
        values = part.rssi if part.metres is None else np.where(np.isnan(part.rssi), part.metres, part.rssi)
        sample = part.runs.with_columns(stretch=stretch)[run[wanted]]
        samples.append(sample.with_columns(emitter=part.emitter[wanted], rssi=values[wanted]))
        if sum(map(len, samples)) > JUDGED_READINGS:
            break
    return pl.concat(samples)


def have_restarted(readings: pl.DataFrame) -> bool:
    """Whether the ids came back with other labels, or with other levels of their emitters."""
    later = readings.filter(pl.col("stretch") > pl.col("stretch").min().over("scan"))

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

    def __init__(self, table: Table, window: float | None, unused: Sequence[str]) -> None:
        self._table, self._window, self._unused = table, window, unused
        self._labels = [name for name in COLUMNS if name not in ("time", *DRIFTING)]
        self._is_first = True

    def keyed(self, runs: pl.DataFrame, emitter: Ints) -> pl.DataFrame:
        scan = self._keys(runs)
        if runs["time"].has_nulls():
            of_reading = np.repeat(scan.rank("dense").to_numpy(), runs["heard"].to_numpy())
            if pl.DataFrame([of_reading, emitter]).is_duplicated().any():
                cure = "Add either to each row."
                if self._unused:
                    cure += f" If it is among {listed(self._unused)}, give --read scan=COLUMN or --read time=COLUMN."
                raise self._table.error(f"The column 'scan' is missing, and no time tells the scans apart. {cure}")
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
    readings = np.bincount(scan.rank("dense").cast(int).to_numpy() - 1, heard.to_numpy())
    return bool(np.mean(readings == 1) > MOSTLY_LONE)
