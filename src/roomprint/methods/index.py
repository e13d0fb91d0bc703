"""Nearest entries of a sparse map, found through an index by emitter.

Every distance here is the query's own part, plus the entry's own part, plus a sum over the emitters that both
heard. So a query visits only the entries with which it shares an emitter, and only those can be found.
Like entries tend to hear the same emitters, so they are indexed in blocks of one vector each.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, offsets
from roomprint.core.errors import RoomprintError
from roomprint.core.jit import kernel, subroutine
from roomprint.core.readings import KINDS
from roomprint.core.rows import span
from roomprint.core.scans import Readings
from roomprint.core.scratch import aligned, per_thread, zeros
from roomprint.core.simd import LANES, load, log, minimum, padded, spread, store, where
from roomprint.methods.selection import LABEL, MOST_LABELS, VALUE, empty_list, empty_selection, select
from roomprint.methods.totals import totals
from roomprint.places import Scores

# What an emitter adds when the query has the value q and the entry the term e, or the terms a, b and c.
SQUARED = 0  # -2 q e, which completes (q - e)²
MANHATTAN = 1  # -2 min(q, e), which completes |q - e|
SORENSEN = 2  # the same, and the distance is divided by the two own parts
SHANNON = 3  # completes the Jensen-Shannon divergence
QUADRATIC = 4  # a + b q + c q²

EVERY_HEADING = 0xF  # a bit for each quarter of the compass


def kinds_on(readings: Readings, kinds: Ints) -> Bools:
    """Scans x kinds: whether the scan has a reading of the kind. If not, that radio counts as switched off."""
    on = np.zeros((len(readings.start) - 1, len(KINDS)), bool)
    on[readings.scan, kinds[readings.emitter]] = True
    return on


def sum_by_kind(readings: Readings, kinds: Ints, values: Floats) -> Floats:
    """Scans x kinds: the sum of a value for each reading."""
    slot = readings.scan.astype(np.int64) * len(KINDS) + kinds[readings.emitter]
    return np.bincount(slot, values, (len(readings.start) - 1) * len(KINDS)).astype(float).reshape(-1, len(KINDS))


def by_strongest(rows: Readings) -> Ints:
    """The rows in order of their strongest emitter, which puts like ones side by side."""
    scan, most, strongest = rows.scan, np.full(len(rows.heard), -np.inf, rows.value.dtype), np.full(len(rows.heard), -1)
    np.maximum.at(most, scan, rows.value)
    found = np.flatnonzero(rows.value == most[scan])[::-1]  # of equals, the first is written last
    strongest[scan[found]] = rows.emitter[found]
    return np.argsort(strongest, kind="stable")


class Matches(NamedTuple):
    """Queries x candidates, nearest first, padded with -1 and infinity."""

    entry: Ints
    distance: Floats
    apart: Floats  # for each query, the distance to the nearest entry had they shared no emitter

    def scores(self, scale: float, places: int, fit: Floats) -> Scores:
        """With entries as places and -distance / scale as their scores."""
        found = self.entry >= 0
        score = np.where(found, self.distance / -scale, 0.0)
        worst = np.min(score, axis=1, where=found, initial=np.inf)
        # After a full list the other places trail off. After a shorter one, they share no emitter with the query.
        trail = math.log1p(places / found.shape[1])
        rest = np.where(found[:, -1], worst - trail, np.minimum(worst, self.apart / -scale))
        return Scores(self.entry, score, rest, fit)


class Blocks(NamedTuple):
    """An index as kernels take it, with their scratch."""

    kinds: Ints
    start: Ints
    block: Ints
    terms: Floats
    lanes: Floats  # for each position, its own part in each kind, and then its entry
    visited: Bools  # of each block; all False
    listed: Floats


@dataclass(frozen=True, eq=False)
class Index:
    rule: int
    kinds: Ints  # of each emitter
    start: Ints  # emitter `i` owns `start[i]:start[i + 1]` of `block` and `terms`
    block: Ints
    terms: Floats  # float32: the terms of the rule x blocks x LANES; all 0 for an entry that lacks the emitter
    own: Floats  # kinds x entries, padded to whole blocks
    serves: Ints  # uint8 for each entry: the headings for which it may be found
    entry: Ints  # which entry is at each position of the blocks, of `own` and of `serves`

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", aligned(self.terms))

    @classmethod
    def of(
        cls,
        rule: int,
        rows: Readings,
        kinds: Ints,
        terms: list[Floats],
        own: Floats,
        serves: Ints | None = None,
        order: Ints | None = None,
    ) -> Self:
        """Index the rows as entries. `terms` and `own` hold a value for each of their readings.

        The `order` should put like entries side by side, and those that will be pooled must keep their own.
        """
        size = len(rows.heard)
        if size > MOST_LABELS:
            raise RoomprintError(
                f"This method can tell up to {MOST_LABELS:,} scans apart. Thin the survey, or split it."
            )
        entry = by_strongest(rows) if order is None else order
        block, lane = np.divmod(np.argsort(entry), LANES)
        heard, slot = totals(rows, len(kinds), block, padded(size) // LANES)
        by_emitter, table = np.argsort(heard.emitter, kind="stable"), zeros(len(terms), len(heard.emitter), LANES)
        table[:, np.argsort(by_emitter)[slot], lane[rows.scan]] = terms
        return cls(
            rule,
            kinds,
            offsets(np.bincount(heard.emitter, minlength=len(kinds))),
            heard.scan[by_emitter].astype(np.uint32),
            table,
            np.pad(sum_by_kind(rows, kinds, own)[entry].T, ((0, 0), (0, -size % LANES))).copy(),
            np.full(size, EVERY_HEADING, np.uint8) if serves is None else serves[entry].astype(np.uint8),
            entry,
        )

    def nearest(
        self,
        rows: Readings,
        own: Floats,
        count: int,
        facing: Ints | None = None,
        pools: Ints | None = None,
        scale: float = 1.0,
    ) -> Matches:
        """The `count` nearest entries to each row, whose `own` part is given for each reading.

        With `pools`, entries `pools[i]:pools[i + 1]` are found as one, at the distance whose kernel
        exp(-distance / scale) is the mean of theirs.
        """
        size = len(rows.start) - 1
        count = min(count, len(self.serves) if pools is None else len(pools) - 1)
        matches = Matches(np.full((size, count), -1, np.int32), np.full((size, count), np.inf), np.zeros(size))
        _search(
            self.blocks(),
            (self.rule, *self._by_entry, np.zeros(0, np.int64) if pools is None else pools, float(scale)),
            (rows.start, rows.emitter, rows.value.astype(np.float32), own.astype(float)),
            np.full(size, EVERY_HEADING, np.uint8) if facing is None else facing.astype(np.uint8),
            empty_selection(count),
            tuple(matches),
        )
        return matches

    @per_thread
    def blocks(self) -> tuple[Any, ...]:
        """The fields of `Blocks`. A plain tuple crosses into compiled code several times faster than a named one."""
        scratch = np.zeros(self.own.shape[1] // LANES, bool), empty_list(len(self.entry))
        return self.kinds, self.start, self.block, self.terms, self._lanes, *scratch

    @cached_property
    def _lanes(self) -> Floats:
        lanes = zeros(len(KINDS) + 1, padded(len(self.entry)))
        lanes[:-1], lanes[-1, : len(self.entry)] = self.own, self.entry
        return lanes

    @cached_property
    def _by_entry(self) -> tuple[Floats, Ints]:
        position = np.argsort(self.entry)
        return self.own.T[position], self.serves[position]


@subroutine
def list_distances(rule: int, blocks: Blocks, start: Ints, emitter: Ints, value: Floats, query: int, own: float) -> int:
    """List the entries of each block that shares an emitter with the query, and count them.

    Those that share none themselves lie at infinity. Other blocks are not written, so they cost next to nothing.
    """
    kinds, first, block, terms, lanes, visited, listed = blocks
    wifi = bluetooth = False
    for i in span(start, query):
        q, kind = value[i], kinds[emitter[i]]
        wifi, bluetooth = wifi | (kind == 0), bluetooth | (kind == 1)
        for j in span(first, emitter[i]):
            b, e = block[j], load(terms, 0, j, 0)
            if rule == SQUARED:
                term = -2 * q * e
            elif rule == QUADRATIC:
                term = e + q * (load(terms, 1, j, 0) + q * load(terms, 2, j, 0))
            elif rule == SHANNON:
                term = where(e > 0, (q * log(spread(q)) + load(terms, 1, j, 0) - (q + e) * log(q + e)) / 2, 0)
            else:
                term = -2 * minimum(q, e)
            store((load(listed, VALUE, b * LANES) if visited[b] else spread(0)) + term, listed, VALUE, b * LANES)
            visited[b] = True
    count = 0
    for b in range(len(visited)):
        if visited[b]:
            shared = load(listed, VALUE, b * LANES)
            both = own + wifi * load(lanes, 0, b * LANES) + bluetooth * load(lanes, 1, b * LANES)
            distance = 1 + shared / both if rule == SORENSEN else both + shared
            store(where(shared == 0, np.inf, distance), listed, VALUE, count)
            store(load(lanes, len(KINDS), b * LANES), listed, LABEL, count)
            visited[b], count = False, count + LANES
    return count


@kernel
def _search(block_fields: Any, entries: Any, queries: Any, facing: Ints, selection: Floats, matches: Any) -> None:
    blocks, (rule, own, serves, pools, scale) = Blocks(*block_fields), entries
    (start, emitter, value, query_own), (nearest, distances, apart), listed = queries, matches, blocks.listed
    for query in range(len(facing)):
        mine, on, best = 0.0, 0, 0
        for i in span(start, query):
            mine, on = mine + query_own[i], on | 1 << blocks.kinds[emitter[i]]
        count = list_distances(rule, blocks, start, emitter, value, query, mine)
        for i in range(0 if facing[query] == EVERY_HEADING else count):
            if not serves[int(listed[LABEL, i])] & facing[query]:
                listed[VALUE, i] = np.inf
        if len(pools):
            count, best = _pool(listed, count, pools, scale)
        for c in range(select(listed, count, nearest.shape[1], selection)):
            nearest[query, c], distances[query, c] = selection[LABEL, c], selection[VALUE, c]
        if nearest[query, 0] >= 0:
            wifi, bluetooth = own[best if len(pools) else nearest[query, 0]]
            apart[query] = 1.0 if rule == SORENSEN else mine + (on & 1) * wifi + (on >> 1) * bluetooth


@subroutine
def _pool(listed: Floats, count: int, pools: Ints, scale: float) -> tuple[int, int]:
    """Replace the entries listed, which rise, with their pools. Gives their count, and the nearest entry."""
    pool = pooled = low = best = 0
    nearest = np.inf
    while low < count:
        while pools[pool + 1] <= listed[LABEL, low]:
            pool += 1
        high, least, kernels = low, np.inf, 0.0
        while high < count and listed[LABEL, high] < pools[pool + 1]:
            if listed[VALUE, high] < nearest:
                best, nearest = int(listed[LABEL, high]), listed[VALUE, high]
            least, high = min(least, listed[VALUE, high]), high + 1
        for i in range(low, high):
            if listed[VALUE, i] - least < 20 * scale:
                kernels += math.exp((least - listed[VALUE, i]) / scale)
        listed[VALUE, pooled] = least - scale * math.log(kernels / (pools[pool + 1] - pools[pool]))
        listed[LABEL, pooled], pooled, low = pool, pooled + (kernels > 0), high
    return pooled, best
