"""From a table's cells to scans."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import numpy as np
import polars as pl

from roomprint.arrays import Floats, Ints
from roomprint.core.names import emitter_id
from roomprint.core.readings import KINDS, WEAKEST, is_reading
from roomprint.core.scans import COLUMNS, DEGREES, TEXT_COLUMNS, Scans
from roomprint.formats.cells import Cells, distinct
from roomprint.formats.columns import CELLULAR, KIND_NAMES, Columns
from roomprint.formats.floors import floor_numbers
from roomprint.formats.joining import DRIFTING, RUN, Joiner, Part, Restarts
from roomprint.formats.names import UNITS, is_units_row, plain, unit
from roomprint.formats.options import SCALE_ADVICE, SCALES, Options, advice
from roomprint.formats.table import ROW, UNTITLED, Table, encodable, listed, read_ahead
from roomprint.formats.times import Clock
from roomprint.formats.wide import Signals

log = logging.getLogger(__name__)

TOTALS = "This looks like a row of totals, not a scan. Remove it."
_CHANGES = pl.all().ne_missing(pl.all().shift())


class Parser:
    """Parses one table, block by block."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options = table, options
        columns = Columns(table, options)
        self.titles, self.others, chosen = columns.titles, columns.others, columns.emitters
        self.wide = None if "emitter" in self.titles else Signals(table, options, self.others + chosen, chosen)
        self.restarts = Restarts() if options.ids == "restart" and "scan" in self.titles else None
        self.lacks_ids = "scan" not in self.titles and not self.wide
        self.clock = Clock(table, options, self.titles.get("time"), self.titles.get("date"))
        self.emitters: dict[str, int] = {title: i for i, title in enumerate(self.wide.titles)} if self.wide else {}
        self.kinds: dict[int, int] = {}
        self.floor_names: dict[str, None] = {}
        self.runs = self.possible = self.impossible = self.positive = 0

    def parts(self) -> Iterator[Part]:
        for block in read_ahead(self.table.blocks()):
            if len(block) and not self.runs and is_units_row(block.row(0)[1:]):
                self.table.say("Skipped the row of units below the header.")
                block = block[1:]
            if len(cells := self._without_towers(Cells(self.table, block, self.options))):
                yield self._part(cells)
        if not self.runs:
            raise self.table.error("There are no scans in it. Export or save it again.")
        left_out = self.wide.conclude() if self.wide else [t for t in self.others if not t.startswith(UNTITLED)]
        if self.positive and not self.possible:
            raise self.table.error(f"The readings are positive, but dBm are negative. {SCALE_ADVICE}")
        if left_out:
            cure = "room=COLUMN or emitters=COLUMN" if self.wide else "room=COLUMN"
            self.table.say(f"Left out the columns {listed(left_out)}. To use one, say what it is: --read {cure}.")
        if self.impossible:
            log.warning("%s: Dropped %d impossible readings, outside -127 to 0 dBm.", self.table.name, self.impossible)

    def _without_towers(self, cells: Cells) -> Cells:
        if "kind" not in self.titles or self.wide:
            return cells
        codes, names = distinct(cells.raw(self.titles["kind"]))
        towers = np.array([plain(name) in CELLULAR for name in names], bool)
        if towers.any():
            self.table.say("Left out cell towers.")
        return cells.only(pl.Series(~towers[codes])) if towers.any() else cells

    def _part(self, cells: Cells) -> Part:
        if self.wide:
            heads, (run, emitter, rssi) = cells, self.wide.readings(cells)
            self._refuse_totals(cells, rssi[run == len(cells) - 1])
        else:
            heads, run, emitter, rssi = self._long(cells)
        if self.options.scale:
            weakest, step = SCALES[self.options.scale]
            rssi = np.where(rssi < 0, rssi, (weakest + step * rssi.astype(float)).round(1)).astype(np.float32)
        possible = is_reading(rssi)
        self.possible += int(np.count_nonzero(possible & (rssi < 0)))
        if not possible.all():
            self.impossible += int((~possible).sum())
            self.positive += int((rssi > 0).sum())
            run, emitter, rssi = run[possible], emitter[possible], rssi[possible]
        runs = pl.DataFrame(self._labels(heads) | {"heard": np.bincount(run, minlength=len(heads))})
        if self.lacks_ids:
            runs = self._keyed_by_labels(runs, emitter)
        elif self.restarts:
            runs = self.restarts.numbered(runs, each_row=self.wide is not None)
        self.runs += len(runs)
        return Part(runs.select(RUN.names()).cast(RUN), emitter, rssi)

    def _refuse_totals(self, cells: Cells, last_readings: Floats) -> None:
        if len(last_readings) > 1 and (last_readings < WEAKEST).all() and len(set(last_readings)) > 1:
            raise self.table.error(TOTALS, cells.block[ROW][-1])

    def _long(self, cells: Cells) -> tuple[Cells, Ints, Ints, Floats]:
        """The first row of each run, and each reading's run, emitter and value."""
        labels = {name: cells.raw(title) for name, title in self.titles.items() if name in ("scan", "date", *COLUMNS)}
        starts = np.arange(len(cells)) == 0
        if labels:
            starts |= pl.DataFrame(labels).select(pl.any_horizontal(_CHANGES)).to_series().to_numpy()
        if plain(str(cells.raw(self.titles["emitter"])[-1])) == "total":
            raise self.table.error(TOTALS, cells.block[ROW][-1])
        rssi = cells.numbers(self.titles["rssi"])
        if self.options.unheard is not None:
            rssi = rssi.set(rssi == self.options.unheard, None)
        if plain(self.titles["emitter"]) == "ssid" and (hidden := cells.texts(self.titles["emitter"]).is_null()).any():
            self.table.say("Left out networks without a name.")
            rssi = rssi.set(hidden, None)
        run, heard = np.cumsum(starts, dtype=np.int32) - 1, cells
        if rssi.has_nulls():
            run, heard = run[rssi.is_not_null().to_numpy()], cells.only(rssi.is_not_null())
        return cells.only(pl.Series(starts)), run, self._emitters(heard), rssi.drop_nulls().cast(pl.Float32).to_numpy()

    def _emitters(self, cells: Cells) -> Ints:
        codes, names = distinct(cells.raw(self.titles["emitter"]))
        if "" in names:
            unnamed = pl.Series((names == "")[codes])
            cells.refuse(unnamed, self.titles["emitter"], "though there is a reading. Name its emitter.")
        numbers = [self.emitters.setdefault(emitter_id(name), len(self.emitters)) for name in names]
        emitter = np.array(numbers, np.int32)[codes]
        if "kind" in self.titles:
            codes, names = distinct(cells.raw(self.titles["kind"]))
            for code, name in enumerate(names):
                if name and plain(name) not in KIND_NAMES:
                    cause = (
                        f"which is not wifi or bluetooth. Correct it, or give {advice('ignore', self.titles['kind'])}."
                    )
                    cells.refuse(pl.Series(codes == code), self.titles["kind"], cause)
                if name and (kind := KINDS.index(KIND_NAMES[plain(name)])):
                    self.kinds |= dict.fromkeys(np.unique(emitter[codes == code]).tolist(), kind)
        return emitter

    def _labels(self, cells: Cells) -> dict[str, pl.Series]:
        title = self.titles.get
        labels = {"row": cells.block[ROW]} | {name: cells.texts(title(name)) for name in ("scan", *TEXT_COLUMNS)}
        labels["time"] = self.clock.seconds(cells) if self.clock.title else cells.numbers(None)
        for name in ("x", "y", "floor", "heading"):
            labels[name] = self._floors(cells) if name == "floor" else self._measured(cells, name)
            cells.refuse(labels[name].abs() > 1e12, title(name, name), "which is too large. Correct it.")
        for name in DEGREES:  # loggers write such things as "no fix" here
            labels[name], unreadable = cells.attempt_numbers(title(name))
            if unreadable.any():
                self.table.say(f"Left out the cells of {title(name)!r} that are not decimal degrees, like 52.52001.")
        cells.refuse(labels["floor"] % 1 != 0, title("floor", ""), "but a floor is a whole number.")
        for name, other in ("xy", "yx"):
            cause = f"but there is no {other}. A position needs both x and y."
            cells.refuse(labels[name].is_not_null() & labels[other].is_null(), title(name, name), cause)
        if "scan" in self.titles:
            cells.refuse(labels["scan"].is_null(), self.titles["scan"], "but every row needs the id of its scan.")
        elif self.wide:
            labels["scan"] = pl.int_range(self.runs, self.runs + len(cells), eager=True)
        if plain(title("room", "")) == "spaceid":  # UJIIndoorLoc numbers rooms within a floor, and 0 is no room
            whole = pl.concat_str(labels["building"], labels["floor"].cast(int), labels["room"], separator="-")
            labels["room"] = pl.select(pl.when(labels["room"] != "0").then(whole.fill_null(labels["room"]))).to_series()
        if self.options.label == "filename":
            labels["room"] = labels["room"].fill_null(encodable(PurePath(self.table.name).stem))
        return labels

    def _measured(self, cells: Cells, name: str) -> pl.Series:
        """In metres or degrees, whichever unit the title names."""
        title, wanted = self.titles.get(name), "degrees" if name == "heading" else "metres"
        numbers, given = cells.numbers(title), unit(title or "")
        factor = next((factor for names, factor in UNITS[wanted].items() if re.fullmatch(names, given)), None)
        if factor is None:
            self.table.say(f"Took {title!r:.60} to be in {wanted}. If it is not, convert it.")
        elif factor != 1:
            self.table.say(f"Converted {given} to {wanted}.")
            return (numbers * factor).round(9)
        return numbers

    def _floors(self, cells: Cells) -> pl.Series:
        title = self.titles.get("floor", "")
        numbers, named = cells.attempt_numbers(title or None)
        if named.any():
            texts = cells.texts(title)
            self.floor_names |= dict.fromkeys(texts.filter(named).unique(maintain_order=True))
            known = floor_numbers(self.floor_names) | dict(self.options.floors)
            numbers = numbers.fill_null(texts.replace_strict(known, default=None, return_dtype=pl.Float64))
            if unknown := [name for name in self.floor_names if name not in known]:
                example = advice("floors", ",".join(f"{name}:NUMBER" for name in unknown[:12]))
                cells.refuse(named & numbers.is_null(), title, f"which could be any floor. Number it: {example}.")
            self.table.say(f"Took the floors {', '.join(f'{name!r} as {known[name]}' for name in self.floor_names)}.")
        return numbers

    def _keyed_by_labels(self, runs: pl.DataFrame, emitter: Ints) -> pl.DataFrame:
        """Without ids, the readings of a scan are those that share a time and labels."""
        window = self.options.window
        time = pl.col("time") // window if window else pl.col("time")
        labels = (pl.col(name).cast(pl.String).fill_null("") for name in COLUMNS if name not in ("time", *DRIFTING))
        runs = runs.with_columns(scan=pl.concat_str(time.cast(pl.String).fill_null(""), *labels, separator="\x1f"))
        if runs["time"].has_nulls():
            scan = np.repeat(runs["scan"].rank("dense").to_numpy(), runs["heard"].to_numpy())
            if pl.DataFrame([scan, emitter]).is_duplicated().any():
                raise self.table.error(
                    "The column 'scan' is missing, and no time tells the scans apart. "
                    "Add either, or name one with --read scan=COLUMN or --read time=COLUMN."
                )
        elif not window and not self.runs and len(np.unique(emitter)) > 1 and _share_of_lone_readings(runs) > 0.8:
            raise self.table.error(
                "The column 'scan' is missing, and readings have times of their own. "
                "Say how many seconds make a scan, as in --read window=2."
            )
        self.table.say("There is no column 'scan', so readings that share a time and labels are taken as one scan.")
        return runs

    def scans(self, parts: Iterable[Part], renumber: bool) -> Scans:
        """The scans of parts that hold all their runs."""
        joiner = Joiner(self.table, wide=self.wide is not None, has_ids=not self.lacks_ids, ids=self.options.ids)
        for part in parts:
            joiner.add(part)
        kinds = [self.kinds.get(number, 0) for number in range(len(self.emitters))]
        return joiner.scans(list(self.emitters), kinds, renumber)


def _share_of_lone_readings(runs: pl.DataFrame) -> float:
    heard = runs.group_by("scan").agg(pl.col("heard").sum())["heard"].to_numpy()
    return float(np.mean(heard == 1))
