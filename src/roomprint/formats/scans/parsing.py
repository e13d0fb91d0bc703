"""From a table's cells to scans."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.names import emitter_id
from roomprint.core.readings import KINDS, is_reading
from roomprint.core.scans import COLUMNS, Scans
from roomprint.formats.cells import Cells, distinct
from roomprint.formats.names import is_units_row, plain, unit
from roomprint.formats.options import SCALES, Options, advice, are_qualities, scale_advice
from roomprint.formats.scans import totals
from roomprint.formats.scans.columns import CELLULAR, KIND_NAMES, Columns
from roomprint.formats.scans.ids import IdsRestart, LabelKeys, Restarts, Returns, have_restarted, readings_of
from roomprint.formats.scans.joining import RUN, Joiner, Part
from roomprint.formats.scans.labels import Labels, measured
from roomprint.formats.scans.wide import Signals
from roomprint.formats.table import UNTITLED, Table, listed, read_ahead

log = logging.getLogger(__name__)

FARTHEST_USUAL = 300  # metres; ranges that are mostly longer are in another unit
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
        self.keys = LabelKeys(table, options.window, self.others)
        self.labels = Labels(table, options, self.titles)
        self.emitters: dict[str, int] = {}  # of the long form
        self.kinds: dict[int, int] = {}
        self.runs = self.possible = self.impossible = 0
        self.positive: Floats = np.empty(0)  # the first readings above 0

    def parts(self) -> Iterator[Part]:
        """Raises IdsRestart after the last, if ids came back as other scans."""
        may_restart = "scan" in self.titles and not self.wide and self.options.ids is None
        returns = Returns()
        for part in self._parts():
            if may_restart:
                returns.note(part)
            yield part
        if returns.may_be_scans(len(self.emitters)):
            again = Parser(self.table, self.options)._parts()
            if have_restarted(readings_of(returns.ids, again)):
                raise IdsRestart
        self._conclude()

    def _parts(self) -> Iterator[Part]:
        for block in read_ahead(self.table.blocks()):
            if len(block) and not self.runs and is_units_row(block.row(0)[1:]):
                self.table.say("Skipped the row of units below the header.")
                block = block[1:]
            if len(cells := self._without_towers(Cells(self.table, block, self.options))):
                yield self._part(cells)

    def _conclude(self) -> None:
        if not self.runs:
            raise self.table.error("There are no scans in it. Export or save it again.")
        left_out = self.wide.conclude() if self.wide else [t for t in self.others if not t.startswith(UNTITLED)]
        if len(self.positive) and not self.possible:
            cure = scale_advice("they" if are_qualities(self.positive) else "them", self.positive)
            raise self.table.error(f"The readings are positive, but dBm are negative. {cure}")
        if left_out:
            cure = f"room=COLUMN, latitude=COLUMN{', emitters=COLUMN' if self.wide else ''} or the like"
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
        labelling = [self.titles[name] for name in ("room", "scan", "session") if name in self.titles]
        if self.wide:
            heads, metres = cells, None
            totals.refuse_labelled(heads, dict.fromkeys([*self.table.titles[:1], *labelling]))
            run, emitter, rssi = self.wide.readings(cells)
            totals.refuse_sums(cells, rssi[run == len(cells) - 1])
        else:
            heads, run, emitter, rssi, metres = self._long(cells)
            totals.refuse_labelled(heads, labelling)
        rssi = self._in_dbm(rssi)
        if metres is None and not (heard := ~np.isnan(rssi)).all():
            run, emitter, rssi = run[heard], emitter[heard], rssi[heard]
        runs = pl.DataFrame(self.labels.of(heads) | {"heard": np.bincount(run, minlength=len(heads))})
        if self.lacks_ids:
            runs = self.keys.keyed(runs, emitter)
        elif "scan" not in self.titles:
            runs = runs.with_columns(scan=pl.int_range(self.runs, self.runs + len(runs)))
        elif self.restarts:
            runs = self.restarts.numbered(runs, each_row=self.wide is not None)
        self.runs += len(runs)
        return Part(runs.select(RUN.names()).cast(RUN), emitter, rssi, metres)

    def _in_dbm(self, rssi: Floats) -> Floats:
        """NaN for what no radio can have measured."""
        if self.options.scale and not _are_shares(rssi):
            weakest, step = SCALES[self.options.scale]
            rssi = np.where(rssi < 0, rssi, (weakest + step * rssi.astype(float)).round(1)).astype(np.float32)
        possible = is_reading(rssi)
        self.possible += int(np.count_nonzero(possible))
        if possible.all():
            return rssi
        self.impossible += int(np.count_nonzero(~possible & ~np.isnan(rssi)))
        if not len(self.positive):
            self.positive = rssi[rssi > 0]
        return np.where(possible, rssi, np.float32(np.nan))

    def _long(self, cells: Cells) -> tuple[Cells, Ints, Ints, Floats, Floats | None]:
        """The first row of each run, and each reading's run, emitter, level and range. Either may be NaN."""
        labels = {name: cells.raw(title) for name, title in self.titles.items() if name in ("scan", "date", *COLUMNS)}
        starts = np.arange(len(cells)) == 0
        if labels:
            starts |= pl.DataFrame(labels).select(pl.any_horizontal(_CHANGES)).to_series().to_numpy()
        totals.refuse_labelled(replace(cells, block=cells.block.tail(2)), [self.titles["emitter"]])
        rssi = cells.numbers(self.titles.get("rssi"))
        if self.options.unheard is not None:
            rssi = rssi.set(rssi == self.options.unheard, None)
        if plain(self.titles["emitter"]) == "ssid" and (hidden := cells.texts(self.titles["emitter"]).is_null()).any():
            self.table.say("Left out networks without a name.")
            rssi = rssi.set(hidden, None)
        metres = self._ranges(cells) if "range" in self.titles else None
        given = rssi.is_not_null() if metres is None else rssi.is_not_null() | metres.is_not_null()
        run, heard = np.cumsum(starts, dtype=np.int32) - 1, cells
        if not given.all():
            run, heard, rssi = run[given.to_numpy()], cells.only(given), rssi.filter(given)
        ranges = None if metres is None else metres.filter(given).cast(pl.Float32).to_numpy()
        return cells.only(pl.Series(starts)), run, self._emitters(heard), rssi.cast(pl.Float32).to_numpy(), ranges

    def _ranges(self, cells: Cells) -> pl.Series:
        title = self.titles["range"]
        metres = measured(cells, title, "metres")
        if not unit(title) and 2 * (metres > FARTHEST_USUAL).sum() > metres.count():
            cause = "which is too far for metres. Put the unit in its title, as in range (mm) or range (cm)."
            cells.refuse(metres > FARTHEST_USUAL, title, cause)
        return metres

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

    def scans(self, parts: Iterable[Part], is_numbered: bool = False) -> Scans:
        """The scans of parts that hold all their runs. Those that lack ids are numbered, unless that is done."""
        joiner = Joiner(self.table, wide=self.wide is not None, has_ids=not self.lacks_ids)
        for part in parts:
            joiner.add(part)
        emitters = self.wide.emitters if self.wide else list(self.emitters)
        kinds = [self.kinds.get(number, 0) for number in range(len(emitters))]
        scans = joiner.scans(emitters, kinds, renumber=self.lacks_ids and not is_numbered)
        if _heads_blocks(scans.given("room")) or _heads_blocks(scans.labelled):
            self.table.say(
                "Each label stands on one scan, above scans without any, as merged cells leave it. "
                "If it holds for those too, give --read label=above."
            )
        if self.titles.get("scan") in self.table.numeric and all(name.lstrip("-").isdecimal() for name in scans.id):
            return replace(scans, whole_ids=True)
        return scans


def _are_shares(values: Floats) -> bool:
    """Normalised to 1, and so on no tool's scale."""
    return bool(((values > 0) & (values < 1)).any() and not (values > 1).any())


def _heads_blocks(given: Bools) -> bool:
    return bool(given.sum() > 1 and given[0] and not (given[:-1] & given[1:]).any() and not given[-1])
