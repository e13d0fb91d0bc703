"""The kernel expert: ridge regression on the survey's examples nearest to a scan, solved afresh for each scan."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.jit import kernel, subroutine
from roomprint.core.rows import filled, span
from roomprint.core.scans import Readings
from roomprint.core.scratch import per_thread, zeros
from roomprint.core.simd import LANES, largest, load, log, maximum, minimum, padded, spread, sqrt, store, total, where
from roomprint.methods.auto.candidates import Shortlist, powed
from roomprint.places import Places

TOLERANCE = 1e-4  # of the solve, against its right-hand side

WEIGHTS, RESIDUAL, DIRECTION, IMAGE, NEARNESS, MASS = range(6)  # the rows of `Work.vectors`


class KernelParameters(NamedTuple):
    ridge: float  # the noise of a target, against a kernel of 1
    bandwidth: float = 1.0  # spacings, over which an example's target spreads to its neighbours
    own_target: float = 0.3  # what an example's target has at its own place, beyond that spread
    least_output: float = 0.01  # of a place that no example supports, which keeps its logarithm finite
    small_gain: float = 3.0  # dB: a gain up to this may be the place's own doing, and a larger one is the device's
    small_gain_share: float = 0.2  # of such a small gain, that is taken out all the same
    outage_discount: float = 0.8  # of an emitter that all near examples hear and the scan does not: it may be off
    rank_offset: float = 4.0  # in judging that, the example of rank r weighs (r + this)⁻²
    quorum: float = 0.7  # the share of the examples that must have had a radio on, for it to count
    usual_ratio: float = 4.0  # of a room's examples to the median room's, up to which its class weight is 1
    balance: float = 0.5  # the power of any further ratio that the class weight undoes


class Work(NamedTuple):
    """Scratch for one regression. Its member 0 is the scan, and the others are the examples."""

    table: Floats  # signals: a row, from 1, for each emitter that any member heard x members
    emitter: Ints  # of each row
    worth: Floats  # of each row
    row: Ints  # of each emitter; all 0 between regressions
    heard: Ints  # member j heard the rows `heard[start[j]:start[j + 1]]`
    start: Ints
    gram: Floats  # members x members
    vectors: Floats  # over the members
    sources: Ints  # the places of the examples
    weight: Floats  # Σ wⱼ cⱼ at each place; all 0 between regressions
    output: Floats  # of each place; likewise


@dataclass(frozen=True, eq=False)
class KernelExpert:
    """Local kernel ridge regression (Bottou and Vapnik 1992, "Local learning algorithms") on the n nearest examples:

        w = (K + ridge · I)⁻¹ k,    L(place) = log(least_output + max(0, Σⱼ wⱼ cⱼ yⱼ(place)))

    K (n x n) and k (n) are squared Sørensen similarities, 2 Σ min(u, v) / Σ (u + v), among the examples and to the
    scan, whose gain is taken out first. cⱼ is the class weight of example j, and its target at a distance d is
    yⱼ = (1 + d² / (8 bandwidth²))⁻⁴, plus own_target at its own place.
    """

    parameters: KernelParameters
    examples: Readings  # powed signals
    example_place: Ints
    class_weight: Floats  # of each place's examples, so that a room with very many does not swallow one with very few

    @classmethod
    def of(cls, parameters: KernelParameters, examples: Readings, example_place: Ints, places: Places) -> Self:
        weight = np.ones(len(places))
        if places.rooms:
            size = np.log(np.maximum(np.bincount(places.room[example_place] + 1), 1))
            excess, usual = size[places.room + 1] - np.median(size[1:]), np.log(parameters.usual_ratio)
            weight = np.where(places.positioned, 1, np.exp(-parameters.balance * (excess - excess.clip(-usual, usual))))
        return cls(parameters, examples, example_place, weight.astype(np.float32))

    def judge(self, shortlist: Shortlist, scores: Floats) -> None:
        """Also measures the similarity to the most similar example."""
        s = shortlist
        site = self._site(len(s.kinds), s.examples.shape[1])
        _judge(*site, *s.scans, s.share, s.kinds, s.neighbours, s.examples, s.places, s.gain, s.similarity, scores)

    @per_thread
    def _site(self, emitters: int, nearest: int) -> tuple[Any, Any, Any, Any, Any]:
        (start, emitter, signal), rows, members = self.examples, emitters + 1, padded(nearest + 1)
        work = Work(
            zeros(rows, members),
            np.zeros(rows, np.uint32),
            zeros(rows),
            np.zeros(emitters, np.uint32),
            np.zeros(emitters + nearest * self.examples.heard.max(), np.uint32),
            np.zeros(members + 1, np.uint32),
            zeros(members, members),
            zeros(MASS + 1, members),
            np.zeros(members, np.uint32),
            zeros(len(self.class_weight)),
            zeros(len(self.class_weight)),
        )
        work.vectors[NEARNESS, 1:] = (np.arange(members - 1) + self.parameters.rank_offset) ** -2
        examples = start, emitter.view(np.uint32), signal
        return tuple(map(float, self.parameters)), examples, self.example_place, self.class_weight, tuple(work)


@kernel
def _judge(
    parameter_fields: Any,
    example_fields: Any,
    example_place: Ints,
    class_weight: Floats,
    work_fields: Any,
    start: Ints,
    emitter: Ints,
    dbm: Floats,
    share: Floats,
    kinds: Ints,
    neighbours: Any,
    nearest: Ints,
    places: Ints,
    gain: Floats,
    similarity: Floats,
    scores: Floats,
) -> None:
    p, examples, work = KernelParameters(*parameter_fields), Readings(*example_fields), Work(*work_fields)
    for q in range(len(places)):
        members = filled(nearest, q) + 1
        if members == 1:
            continue
        small = gain[q] if abs(gain[q]) < p.small_gain else np.copysign(p.small_gain, gain[q])
        removed = gain[q] - (1 - p.small_gain_share) * small
        rows, entry = 1, 0
        for i in span(start, q):
            rows, entry = _enter(work, rows, entry, 0, emitter[i], share[i] * powed(dbm[i] - removed)), entry + 1
        for j in range(1, members):
            work.start[j] = entry
            for r in span(examples.start, nearest[q, j - 1]):
                rows, entry = _enter(work, rows, entry, j, examples.emitter[r], examples.value[r]), entry + 1
        work.start[members] = entry
        _weigh(p, work, rows, members, kinds)
        similarity[q] = _gram(work, rows, members, p.ridge)
        _solve(work.gram, work.vectors, members)
        count = 0
        for j in range(1, members):
            place = example_place[nearest[q, j - 1]]
            work.sources[count], count = place, count + (work.weight[place] == 0)
            work.weight[place] += work.vectors[WEIGHTS, j] * class_weight[place]
        _predict(p, work, count, neighbours, places, q, scores)


@subroutine
def _enter(work: Work, rows: int, entry: int, member: int, emitter: int, signal: float) -> int:
    """Put a member's signal into the table. Gives the new count of rows."""
    row = work.row[emitter]
    if row == 0:
        row, rows = np.uint32(rows), rows + 1
        work.row[emitter], work.emitter[row] = row, emitter
        for first in range(0, work.table.shape[1], LANES):
            store(0, work.table, row, first)
    work.table[row, np.uint64(member)], work.heard[np.uint64(entry)] = signal, row
    return rows


@subroutine
def _weigh(p: KernelParameters, work: Work, rows: int, members: int, kinds: Ints) -> None:
    """Write what each row is worth: nothing if its radio does not count, and less if its emitter may be off."""
    table, vectors, listeners = work.table, range(0, members, LANES), (0.0, 0.0)
    for first in vectors:
        wifi = bluetooth = spread(0)
        for row in range(1, rows):
            kind, signals = kinds[work.emitter[row]], load(table, row, first)
            wifi, bluetooth = wifi + signals * (kind == 0), bluetooth + signals * (kind == 1)
        listeners = listeners[0] + total(wifi > 0), listeners[1] + total(bluetooth > 0)
    # A radio counts if the scan had it on and so did most examples; failing any such radio, if the scan had it on.
    on, nearness = 0, 0.0
    for row in range(1, work.start[1] + 1):
        on |= 1 << kinds[work.emitter[row]]
    quorum = 1 + p.quorum * (members - 1)
    counting = on & ((listeners[0] >= quorum) + 2 * (listeners[1] >= quorum)) or on
    for j in range(members):
        nearness += work.vectors[NEARNESS, j]
    for row in range(1, rows):
        expected = spread(0)
        for first in vectors:
            expected += where(load(table, row, first) > 0, load(work.vectors, NEARNESS, first), 0)
        missed = total(expected) * (p.outage_discount / nearness) if row > work.start[1] else 0.0
        work.worth[row], work.row[work.emitter[row]] = (counting >> kinds[work.emitter[row]] & 1) * (1 - missed), 0


@subroutine
def _gram(work: Work, rows: int, members: int, ridge: float) -> Any:
    """Write K + ridge · I, with k as its row 0. Gives the scan's similarity to the most similar example."""
    table, gram, vectors, closest = work.table, work.gram, range(0, members, LANES), spread(0)
    for first in vectors:
        mass = spread(1e-12)
        for row in range(1, rows):
            mass += load(table, row, first) * work.worth[row]
        store(sqrt(mass), work.vectors, MASS, first)
        scale = 1 / sqrt(mass)
        for row in range(1, rows):
            store(load(table, row, first) * (scale * work.worth[row]), table, row, first)
    for j in range(np.uint64(members)):
        for first in vectors:
            shared = spread(0)
            for entry in span(work.start, j):
                shared += minimum(load(table, work.heard[entry], first), table[work.heard[entry], j])
            store(2 * shared / (load(work.vectors, MASS, first) + work.vectors[MASS, j]), gram, j, first)
    for j in range(members):
        gram[j, 0] = 0
    for first in vectors:
        closest = maximum(closest, load(gram, 0, first))
        for j in range(members):
            store(load(gram, j, first) * load(gram, j, first), gram, j, first)
    for j in range(1, members):
        gram[j, j] = 1 + ridge
    return largest(closest)


@subroutine
def _solve(gram: Floats, v: Floats, members: int) -> None:
    """Write the weights, by conjugate gradients. The ridge lets them converge in few steps."""
    vectors, squares = range(0, members, LANES), spread(0)
    for first in vectors:
        store(0, v, WEIGHTS, first)
        residual = load(gram, 0, first)
        store(residual, v, RESIDUAL, first)
        store(residual, v, DIRECTION, first)
        squares += residual * residual
    left = total(squares)
    enough = TOLERANCE**2 * left
    for _ in range(members - 1):
        if left <= enough:
            break
        curvature = squares = spread(0)
        for first in vectors:
            even = odd = spread(0)  # two sums, so that neither waits for the other
            for j in range(np.uint64(0), np.uint64(members), np.uint64(2)):
                even += load(gram, j, first) * v[DIRECTION, j]
                odd += load(gram, j + np.uint64(1), first) * v[DIRECTION, j + np.uint64(1)]
            store(even + odd, v, IMAGE, first)
            curvature += (even + odd) * load(v, DIRECTION, first)
        step = left / total(curvature)
        for first in vectors:
            store(load(v, WEIGHTS, first) + step * load(v, DIRECTION, first), v, WEIGHTS, first)
            residual = load(v, RESIDUAL, first) - step * load(v, IMAGE, first)
            store(residual, v, RESIDUAL, first)
            squares += residual * residual
        before, left = left, total(squares)
        for first in vectors:
            store(load(v, RESIDUAL, first) + left / before * load(v, DIRECTION, first), v, DIRECTION, first)


@subroutine
def _predict(
    p: KernelParameters, work: Work, count: int, neighbours: Any, places: Ints, q: int, scores: Floats
) -> None:
    """Write L for each candidate, from `count` sources."""
    (start, neighbour, squared), output, narrowness = neighbours, work.output, np.float32(1 / (8 * p.bandwidth**2))
    for source in range(count):
        place = work.sources[source]
        weight, work.weight[place] = work.weight[place], 0
        output[place] += p.own_target * weight
        for n in span(start, place):
            away = np.float32(1) + squared[n] * narrowness
            output[neighbour[n]] += weight / (away * away * away * away)
    for c in range(filled(places, q)):
        scores[q, c] = output[places[q, c]]
    for c in range(0, places.shape[1], LANES):
        store(log(maximum(load(scores, q, c), 0) + p.least_output), scores, q, c)
    for source in range(count):
        output[work.sources[source]] = 0  # among very many places at one spot, it may not be its own neighbour
        for n in span(start, work.sources[source]):
            output[neighbour[n]] = 0
