"""Which columns of a wide table are emitters, and which number stands for "not heard"."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from roomprint.arrays import Floats, Ints
from roomprint.core.readings import STRONGEST, is_reading
from roomprint.formats.cells import Cells
from roomprint.formats.names import emitter_of, names_emitter, other_quantities, summaries
from roomprint.formats.options import Options, are_qualities, scale_advice
from roomprint.formats.scanners import MAC
from roomprint.formats.table import UNTITLED, Table, listed

USUAL_FILLERS = (100, 0, -200)  # besides those that could pass for weak readings
WEAKEST_USUAL, STRONGEST_USUAL = -99, -15  # dBm


class Signals:
    """Judges each column by its title, or else by the first block in which it holds something telling."""

    def __init__(self, table: Table, options: Options, titles: Sequence[str], chosen: Sequence[str]) -> None:
        self.table, self.options, self.titles = table, options, titles
        self.unheard = options.unheard
        untitled = [title for title in titles if title.startswith(UNTITLED)]
        self.summaries = summaries(titles) - set(chosen)
        if self.summaries:
            left_out = listed([title for title in titles if title in self.summaries])
            table.say(f"Left out {left_out}, which summarise other columns. --read emitters=COLUMN keeps one.")
        self.is_emitter = dict.fromkeys([*untitled, *other_quantities(titles), *self.summaries], False)
        self.is_emitter |= dict.fromkeys([*chosen, *filter(names_emitter, titles)], True)
        self.filled: set[str] = set()
        self.emitters = list(map(emitter_of, titles))
        self._qualities: dict[str, Floats] = {}  # of the columns that would be emitters on another scale
        self._packed: list[str] = []  # the columns that hold several readings in a cell

    def readings(self, cells: Cells) -> tuple[Ints, Ints, Floats]:
        """Each reading's row in the block, its column as an index into the titles, and its value."""
        present = set(cells.block.columns)
        undecided = [title for title in self.titles if title in present and title not in self.is_emitter]
        self._judge(cells, undecided)
        columns = [index for index, title in enumerate(self.titles) if title in present and self.is_emitter.get(title)]
        matrix = _matrix(cells, [self.titles[index] for index in columns])
        if self.unheard is None and matrix.size:
            self._refuse_normalised(matrix)
            self.unheard = self._filler(matrix)
        heard = np.flatnonzero(~np.isnan(matrix) & (matrix != np.float32(self.unheard or 0)))
        rows, places = np.divmod(heard.astype(np.int32), len(columns))
        return rows, np.array(columns, np.int32).take(places), matrix.take(heard)

    def conclude(self) -> list[str]:
        """After the last block: say which columns were guessed to be emitters, and return those left out."""
        silent = self.titles and not self.filled and not self.is_emitter  # emitters that no scan heard
        if self.table.titles and not silent and not any(self.is_emitter.values()):
            raise self.table.error(self._without_signals())
        if guessed := [title for title in self.titles if title in self.filled and self.is_emitter.get(title)]:
            self.table.say(f"Took {listed(guessed)} as emitters by their values. --read ignore=COLUMN leaves one out.")
        return [
            title
            for title in self.titles
            if not self.is_emitter.get(title, title not in self.filled)
            and not title.startswith(UNTITLED)
            and title not in self.summaries
        ]

    def _judge(self, cells: Cells, titles: list[str]) -> None:
        fractional = {}
        for title in titles:
            numbers, unreadable = cells.attempt_numbers(title)
            values = numbers.drop_nulls().to_numpy()
            telling = values[~np.isin(values, (*USUAL_FILLERS, self.unheard or 0))]
            if len(values) or unreadable.any():
                self.filled.add(title)
            if unreadable.sum() > len(values):
                self.is_emitter[title] = False
                if cells.raw(title).head(20).cast(pl.String).str.contains(MAC).any():
                    self._packed.append(title)
            elif len(telling):
                if are_qualities(telling):
                    self._qualities[title] = np.unique(telling)
                is_scaled = self.options.scale is not None and title in self._qualities
                self.is_emitter[title] = is_scaled or look_like_dbm(telling)
                fractional[title] = np.mean(telling != telling.round()) > 0.5
        # Radios give whole numbers. Where most columns do, one that does not is another sensor's.
        if odd := [title for title in fractional if fractional[title] and self.is_emitter[title]]:
            emitters = [title for title in self.titles if self.is_emitter.get(title)]
            matrix = _matrix(cells, [title for title in emitters if title not in odd])
            if len(emitters) >= 2 * len(odd) and not (matrix > np.floor(matrix)).any():
                self.is_emitter |= dict.fromkeys(odd, False)

    def _without_signals(self) -> str:
        if self._packed:
            return (
                f"The column {self._packed[0]!r:.60} holds addresses and other values together in its cells. "
                "Give each reading a row of its own, under the titles scan, room, emitter and rssi."
            )
        cause = f"No column holds signal strengths in dBm; the columns are {listed(self.table.titles)}."
        if self._qualities:
            values = np.concatenate(list(self._qualities.values()))
            return f"{cause} {scale_advice(f'the values of {listed(list(self._qualities))}', values)}"
        return f"{cause} Give the columns scan, emitter and rssi, or a column of negative numbers for each emitter."

    def _refuse_normalised(self, matrix: Floats) -> None:
        """Columns that are emitters by their titles may still hold no dBm."""
        values = matrix[:1000][np.isfinite(matrix[:1000]) & ~np.isin(matrix[:1000], USUAL_FILLERS)]
        if len(values) > 1 and np.abs(values).max() < -STRONGEST_USUAL and (values != values.round()).any():
            raise self.table.error(
                f"The readings run from {values.min():g} to {values.max():g}, so they were normalised and are not dBm. "
                "Give them as the radio did, from -127 to just under 0."
            )

    def _filler(self, matrix: Floats) -> float:
        """The number that dominates among those that no radio usually gives. NaN if none does."""
        empty = np.isnan(matrix)
        blanks = np.count_nonzero(empty[:, ~empty.all(axis=0)])
        values, counts = np.unique(matrix[~empty], return_counts=True)
        extreme = values == 0 if self.options.scale else (values <= WEAKEST_USUAL) | (values >= STRONGEST)
        if not extreme.any():
            return math.nan
        best = np.argmax(counts * extreme)
        value, count = float(values[best]), counts[best]
        neighbours = counts[(values >= value - 3) & (values <= value + 3)].sum() - count
        stands_out = count >= max(2, counts.max()) or count >= max(10, 5 * neighbours)
        if (stands_out and (count > blanks or 2 * count > counts.sum())) or value in (100, -200):
            self.table.say(f'Took {value:g} to mean "not heard". To change that, give --read unheard=NUMBER or none.')
            return value
        if not blanks and is_reading(value):
            self.table.say(f'Took {value:g} as a reading. If it means "not heard", give --read unheard={value:g}.')
        return math.nan


def look_like_dbm(values: Floats) -> bool:
    """Negative but for a filler or a stray, and mostly far from 0."""
    if not len(values):
        return False
    distinct, counts = np.unique(values, return_counts=True)
    commonest = distinct[counts.argmax()]
    if len(distinct) > 1 and not is_reading(commonest) and counts.max() > 1:
        values = values[values != commonest]
    possible = values[is_reading(values)]
    strays = len(values) - len(possible)
    return strays <= min(len(possible), 3 + len(possible) // 10) and bool(np.median(possible) <= STRONGEST_USUAL)


def _matrix(cells: Cells, titles: list[str]) -> Floats:
    if not titles:
        return np.empty((len(cells), 0), np.float32)
    raw = pl.DataFrame({str(index): cells.raw(title) for index, title in enumerate(titles)})
    numbers = raw.cast(pl.Float32, strict=False)
    matrix = numbers.to_numpy(writable=True, order="c")
    for index in np.flatnonzero(np.not_equal(numbers.null_count().row(0), raw.null_count().row(0))):
        matrix[:, index] = cells.numbers(titles[index]).cast(pl.Float32).to_numpy()
    return matrix
