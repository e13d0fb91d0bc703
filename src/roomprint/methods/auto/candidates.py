"""Candidates: the few places that are worth scoring for a scan, found through the examples that are most like it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from roomprint.arrays import Floats, Ints, factorize, first_rows
from roomprint.core.jit import kernel, subroutine
from roomprint.core.readings import KINDS
from roomprint.core.rows import signed, span
from roomprint.core.scans import Readings
from roomprint.core.scratch import per_thread, zeros
from roomprint.core.simd import padded
from roomprint.methods.auto.division import Neighbours
from roomprint.methods.index import SORENSEN, Blocks, Index, list_distances
from roomprint.methods.selection import LABEL, VALUE, empty_list, empty_selection, select
from roomprint.methods.totals import totals
from roomprint.places import Places, Queries

ABSENT = len(KINDS)  # as an emitter's kind: it is down, so its silence is no evidence


class Retrieval(NamedTuple):
    examples: int  # the nearest that are fetched; with the scan they fill whole vectors
    places: int = 64  # the candidates; more gain next to nothing
    rank_offset: float = 3.0  # the example of rank r weighs 1 / (r + this)
    room_support: float = 0.05  # to the other parts of its room; its own place gets 1, a neighbour (1 + d²)⁻²


class Shortlist(NamedTuple):
    """What the experts are shown of Q queries."""

    scans: Readings  # one for each query: a burst's mean levels
    share: Floats  # for each reading, the share of the burst that heard it
    hearing: Floats  # Q: as in `Queries`
    kinds: Ints  # of each emitter, or ABSENT
    neighbours: tuple[Any, ...]  # the fields of `Neighbours`
    examples: Ints  # Q x Retrieval.examples, nearest first, padded with -1
    places: Ints  # Q x Retrieval.places, padded with -1 to whole vectors
    gain: Floats  # Q: the device's gain in dB, which the map expert writes
    similarity: Floats  # Q: to the most similar example, from 0 to 1, which the kernel expert writes
    nowhere: Floats  # Q or empty: the log-likelihood of none of the rooms against the best place, by the map expert


@dataclass(frozen=True, eq=False)
class Candidates:
    """Examples are ranked by the Sørensen distance Σ|u - v| / Σ(u + v) between scaled signals, u = s / √Σs.

    The root halves the effect of a device's gain. The candidates are the places with most support from those examples.
    """

    parameters: Retrieval
    index: Index
    example_place: Ints
    neighbours: Neighbours

    @classmethod
    def of(
        cls, parameters: Retrieval, examples: Readings, kinds: Ints, place: Ints, places: Places, neighbours: Neighbours
    ) -> Self:
        scaled = examples.value.copy()
        _scale_all(examples.start, examples.emitter, scaled, kinds)
        order = np.argsort(np.argsort(places.order)[place], kind="stable")
        return cls(parameters, Index.of(SORENSEN, examples, kinds, [scaled], scaled, order=order), place, neighbours)

    def shortlist(self, queries: Queries, nowhere: bool = False) -> Shortlist:
        kinds, size, (scans, share), p = self.index.kinds, queries.size, self._merged(queries), self.parameters
        nearest, places = np.empty((size, p.examples), np.int32), np.empty((size, padded(p.places)), np.int32)
        _shortlist(*self._site(), *scans, share, np.empty_like(share), nearest, places)
        if queries.offline:
            kinds = kinds.copy()
            kinds[list(queries.offline)] = ABSENT
        hearing = np.ones(size) if queries.hearing is None else queries.hearing
        results = np.zeros(size), np.zeros(size), np.zeros(size if nowhere else 0)
        return Shortlist(scans, share, hearing, kinds, (*self.neighbours,), nearest, places, *results)

    @per_thread
    def _site(self) -> tuple[Any, Any, Any, Any, Any, Any, Any]:
        p, (start, neighbour, _), size = self.parameters, self.neighbours, len(self.neighbours.start)
        scratch = zeros(size), zeros(size), np.empty(size, np.uint32), empty_list(size), empty_selection(max(p[:2]))
        return tuple(p), self.index.blocks(), self.example_place, start, neighbour, self._closeness, scratch

    @cached_property
    def _closeness(self) -> Floats:
        """The support that a place gives each of its neighbours."""
        start, neighbour, squared = self.neighbours
        itself = neighbour == np.repeat(np.arange(len(start) - 1), np.diff(start))
        return np.asarray(itself + np.where(squared, (1 + squared) ** -2, self.parameters.room_support), np.float32)

    def _merged(self, queries: Queries) -> tuple[Readings, Floats]:
        """One scan for each burst, with each emitter's mean level; and the share of the burst that heard it."""
        readings = queries.readings
        if len(readings.start) == len(queries.start) and (queries.size == 1 or (np.diff(queries.start) == 1).all()):
            return readings, np.ones(len(readings.value), np.float32)
        burst = np.repeat(np.arange(queries.size), np.diff(queries.start))
        rows = first_rows(factorize(burst, readings.signatures()))  # equal scans of a burst count once
        readings, burst = readings.take(rows), burst[rows]
        sums, slot = totals(readings, len(self.index.kinds), burst, queries.size)
        heard, listening = np.bincount(slot), np.bincount(burst, readings.heard > 0)
        share = heard / listening[sums.scan]
        return sums._replace(value=(sums.value / heard).astype(np.float32)), share.astype(np.float32)


@subroutine
def powed(dbm: Any) -> Any:
    """The signal s = ((dBm + 100) / 50)^2.5. Strong readings say most about the place (Torres-Sospedra et al. 2015)."""
    above = np.maximum(dbm + 100, 1) / 50
    return above * above * np.sqrt(above)


@subroutine
def _scale(start: Ints, emitter: Ints, signal: Floats, kinds: Ints, row: int) -> Any:
    """Divide a row by the root of its sum, radio by radio. Gives its new sum."""
    wifi = bluetooth = 0.0
    for i in span(start, row):
        wifi, bluetooth = (wifi, bluetooth + signal[i]) if kinds[emitter[i]] else (wifi + signal[i], bluetooth)
    wifi, bluetooth = np.sqrt(wifi), np.sqrt(bluetooth)
    for i in span(start, row):
        signal[i] /= bluetooth if kinds[emitter[i]] else wifi
    return wifi + bluetooth


@kernel
def _scale_all(start: Ints, emitter: Ints, signal: Floats, kinds: Ints) -> None:
    for row in range(len(start) - 1):
        _scale(start, emitter, signal, kinds, row)


@kernel
def _shortlist(
    parameter_fields: Any,
    block_fields: Any,
    example_place: Ints,
    first: Ints,
    neighbour: Ints,
    closeness: Floats,
    scratch: Any,
    start: Ints,
    emitter: Ints,
    dbm: Floats,
    share: Floats,
    signal: Floats,
    nearest: Ints,
    places: Ints,
) -> None:
    p, blocks = Retrieval(*parameter_fields), Blocks(*block_fields)
    weights, support, touched, listed, selection = scratch
    for q in range(len(nearest)):
        for i in span(start, q):
            signal[i] = share[i] * powed(dbm[i])
        own = _scale(start, emitter, signal, blocks.kinds, q)
        count = list_distances(SORENSEN, blocks, start, emitter, signal, q, own)
        found, size = select(blocks.listed, count, p.examples, selection), np.uint64(0)
        for rank in range(p.examples):
            nearest[q, rank] = selection[LABEL, rank] if rank < found else -1
        if found and len(first) - 1 <= p.places:  # a small site is scored whole
            for c in range(places.shape[1]):
                places[q, c] = c if c < len(first) - 1 else -1
            continue
        for rank in range(found):
            weights[example_place[nearest[q, rank]]] += 1 / (rank + p.rank_offset)
        for rank in range(found):
            place = example_place[nearest[q, rank]]
            weight, weights[place] = weights[place], 0
            if weight:
                for n in span(first, place):
                    before, touched[size] = support[neighbour[n]], neighbour[n]
                    support[neighbour[n]], size = before + weight * closeness[n], size + np.uint64(before == 0)
        for c in range(size):  # of equals, the one by a nearer example wins
            listed[VALUE, c], listed[LABEL, c], support[touched[c]] = -support[touched[c]], c, 0
        found = select(listed, signed(size), p.places, selection)
        for c in range(places.shape[1]):
            places[q, c] = touched[np.uint32(selection[LABEL, c])] if c < found else -1
