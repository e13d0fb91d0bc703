"""The map expert: a radio map of how often each place hears each emitter, and how strongly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, offsets
from roomprint.core.jit import kernel, subroutine
from roomprint.core.readings import KINDS
from roomprint.core.rows import filled, span
from roomprint.core.scans import Readings, Scans
from roomprint.core.scratch import per_thread, zeros
from roomprint.core.simd import LANES, Vector, exp, largest, load, log, maximum, minimum, spread, store, total, where
from roomprint.methods.auto.candidates import Shortlist
from roomprint.methods.auto.division import Neighbours
from roomprint.methods.index import kinds_on
from roomprint.methods.totals import totals
from roomprint.places import Places

FIRST_GUESS_DB = 8.0  # of the size of a gain, so that a narrow prior does not hide a large one
FACTORS = 8  # that are multiplied up before a logarithm is taken; more could leave the range of float32
CHANCE, MEAN, PRECISION = range(3)  # the layers of a tile
LIKELIHOOD, GAIN = range(2)


class MapParameters(NamedTuple):
    pooling_power: float = 2.5  # a neighbour at d spacings weighs (1 + d²) to minus this power
    room_pooling: float = 1.2  # the weight of its whole room in the map of a part, against 1 for its own scans
    visit_correlation: float = 0.6  # between the scans of one place, so that many count as fewer than two
    least_chance: float = 0.003  # of hearing an emitter, so that one stray reading vetoes no place
    most_chance: float = 0.95  # radios miss even a strong emitter now and then
    scale: float = 3.2  # dB, of a reading around a place's well-known mean
    mean_variance: float = 0.5  # of a mean that rests on one visit, in units of scale²
    least_visits: float = 0.3  # added to that evidence, which bounds the scale of a barely heard emitter
    freedom: float = 10.0  # degrees, of the Student-t: with heavy tails, one moved emitter vetoes no place
    gain_deviation: float = 6.0  # dB, between devices
    gain_freedom: float = 1e6  # degrees, of the Student-t prior on the gain; so many make it Gaussian
    faint_level: float = -85.0  # dBm, up to which a place may hear an emitter that it never heard
    faint_scale: float = 8.0  # dB, of a reading above that
    fading: float = 20.0  # dB around the scan's weakest reading, over which an emitter drops out of hearing
    silence_exponent: float = 0.5  # emitters come and go together, so each silence is half a piece of evidence
    exponent: float = 20**0.7 / 3  # of the likelihood, before damping
    damping: float = 0.7  # readings are far from independent, so the exponent falls with their count to this power


class RadioMap(NamedTuple):
    """Place `p` has `start[p]:start[p + 1]` of the emitters."""

    start: Ints
    emitter: Ints
    chance: Floats  # of being heard
    mean: Floats  # dBm
    precision: Floats  # one over the scale, in 1/dB
    listened: Bools  # places x kinds: whether the survey had that radio on there


class Tiles(NamedTuple):
    """The radio map for vectors of neighbouring places. Vector `v` has the rows `start[v]:start[v + 1]`."""

    start: Ints
    emitter: Ints  # of each row: one that any of those places hears
    layers: Floats  # rows x 3 x LANES. The last row is that of an emitter that none of them hears.
    position: Ints  # of each place among the vectors' lanes
    listened: Bools


class Heard(NamedTuple):
    """Scratch for a scan's readings of one kind, which are numbered from 1."""

    number: Ints  # of each emitter's reading; all 0 between scans
    dbm: Floats
    share: Floats
    row: Ints  # in the tiles of the places at hand


@dataclass(frozen=True, eq=False)
class MapExpert:
    """The tempered likelihood of a scan that heard n emitters H at levels rₑ, at a place with chances cₑ and means μₑ:

        L = (exponent / (n + 1)^damping) · max over g of [ Σ_H log(cₑ t((rₑ - μₑ - g) / sₑ) / sₑ)
                + silence_exponent · Σ_not H log(1 - cₑ aₑ) + log t(g / gain_deviation) ]

    t is Student's density, g the device's gain, and aₑ the chance that this scan was sensitive enough to hear μₑ.
    Wi-Fi and Bluetooth each get such a term. cₑ and μₑ are kernel-weighted means over the place's neighbours.
    """

    parameters: MapParameters
    radio_map: RadioMap
    order: Ints | None = None  # of the places, with neighbours side by side. It changes only the speed.

    @classmethod
    def of(cls, parameters: MapParameters, survey: Scans, places: Places, neighbours: Neighbours) -> Self:
        from scipy.sparse import csr_array  # slow to import, and only fitting needs it

        p, readings, place = parameters, survey.readings, places.of_scan
        count = np.bincount(place, survey.weight)
        source, target = np.repeat(np.arange(len(places)), np.diff(neighbours.start)), neighbours.place
        visits = count / (1 + p.visit_correlation * np.maximum(count - 1, 0))
        around = np.bincount(source, count[target])[source]
        weight = np.where(
            places.positioned[source],
            (1 + neighbours.squared) ** -p.pooling_power * visits[target] * places.positioned[target],
            visits[source] * ((source == target) + p.room_pooling * count[target] / around),
        )
        pool = csr_array((weight / count[target], target, neighbours.start), (len(places), len(places)))
        members = csr_array((survey.weight, (place, np.arange(len(place)))))
        # One sparse product sums both: the real part counts the hearings, and the imaginary part their levels.
        heard = csr_array((1 + 1j * readings.value, readings.emitter, readings.start), (len(place), len(survey.kinds)))
        sums = pool @ (members @ heard)
        listening = pool @ (members @ kinds_on(readings, survey.kinds).astype(float))

        evidence, row = sums.data.real, np.repeat(np.arange(len(places)), np.diff(sums.indptr))
        chance, mean = evidence / listening[row, survey.kinds[sums.indices]], sums.data.imag / evidence
        scale = p.scale * np.sqrt(1 + p.mean_variance / (evidence + p.least_visits))
        kept = chance > 2 * p.least_chance
        layers = np.minimum(chance + p.least_chance, p.most_chance), mean, 1 / scale
        chance, mean, precision = (layer[kept].astype(np.float32) for layer in layers)
        listened = listening > listening.max(axis=1, keepdims=True) / 20
        start, emitter = offsets(kept)[sums.indptr], sums.indices[kept].astype(np.uint32)
        return cls(p, RadioMap(start, emitter, chance, mean, precision, listened), places.order)

    def judge(self, shortlist: Shortlist, scores: Floats) -> None:
        """Also estimates the gain, as the mean of g over the likely candidates."""
        scans, share, kinds, _, _, places, gain, _ = shortlist
        _judge(self._site(len(kinds), places.shape[1]), *scans, share, kinds, places, gain, scores)

    @per_thread
    def _site(self, emitters: int, candidates: int) -> tuple[Any, ...]:
        size, vectors = emitters + 1, len(self._tiles.start) - 1
        heard = Heard(np.zeros(emitters, np.uint32), zeros(size), zeros(size), np.zeros(size, np.uint32))
        results = np.zeros(vectors, bool), zeros(2, vectors * LANES), zeros(2, candidates)
        return tuple(self.parameters), tuple(self._tiles), tuple(heard), results

    @cached_property
    def _tiles(self) -> Tiles:
        (start, emitter, *values, listened), p = self.radio_map, self.parameters
        position = np.arange(len(listened)) if self.order is None else np.argsort(self.order)
        vector, lane = np.divmod(position, LANES)
        heard, row = totals(
            Readings(start, emitter, values[0]), int(emitter.max(initial=0)) + 1, vector, vector.max() + 1
        )
        layers = zeros(len(heard.emitter) + 1, len(values), LANES)
        layers[:, MEAN], layers[:, PRECISION] = p.faint_level, 1 / p.faint_scale
        layers[row, :, np.repeat(lane, np.diff(start))] = np.column_stack(values)
        return Tiles(heard.start, heard.emitter.view(np.uint32), layers, position.astype(np.uint32), listened)


@kernel
def _judge(
    site: Any,
    start: Ints,
    emitter: Ints,
    dbm: Floats,
    share: Floats,
    kinds: Ints,
    places: Ints,
    gain: Floats,
    scores: Floats,
) -> None:
    p, tiles, heard = MapParameters(*site[0]), Tiles(*site[1]), Heard(*site[2])
    judged, of_lane, of_candidate = site[3]  # of each vector of places; and the results
    for q in range(len(places)):
        size, vectors = filled(places, q), range(0, places.shape[1], LANES)
        for kind in range(len(KINDS)):
            count, weakest, evidence = 0, np.float32(0), 1.0
            for i in span(start, q):
                if kinds[emitter[i]] == kind:
                    count, weakest, evidence = count + 1, dbm[i] if dbm[i] < weakest else weakest, evidence + share[i]
                    heard.number[emitter[i]], heard.dbm[count], heard.share[count] = count, dbm[i], share[i]
            if count == 0:
                continue
            exponent = p.exponent * evidence**-p.damping
            for c in vectors:
                store(-np.inf, of_candidate, LIKELIHOOD, c)
            for c in range(size):
                lane = tiles.position[places[q, c]]
                v = lane // LANES
                if not judged[v]:
                    judged[v], silence = True, _silence(p, tiles, v, heard, count, weakest, kinds, kind)
                    g = _gain(p, tiles.layers, heard, count)
                    store(g, of_lane, GAIN, v * LANES)
                    likelihood = p.silence_exponent * silence + _levels(p, tiles.layers, heard, count, g)
                    store(exponent * likelihood, of_lane, LIKELIHOOD, v * LANES)
                # Where this radio was off during the survey, it speaks neither for nor against the place.
                if tiles.listened[places[q, c], kind]:
                    of_candidate[LIKELIHOOD, c], of_candidate[GAIN, c] = of_lane[LIKELIHOOD, lane], of_lane[GAIN, lane]
            for c in range(size):
                judged[tiles.position[places[q, c]] // LANES] = False
            for i in span(start, q):
                heard.number[emitter[i]] = 0

            best, shift, mass = spread(-1e30), spread(0), spread(1e-30)
            for c in vectors:
                best = maximum(best, load(of_candidate, LIKELIHOOD, c))
            for c in vectors:
                behind = load(of_candidate, LIKELIHOOD, c) - largest(best)
                store(load(scores, q, c) + where(behind > -np.inf, behind, 0), scores, q, c)
                weight = where(behind > -np.inf, exp(behind / 2), 0)
                shift, mass = shift + weight * load(of_candidate, GAIN, c), mass + weight
            gain[q] += total(shift) / total(mass) * count / (start[q + 1] - start[q])


@subroutine
def _silence(
    p: MapParameters, tiles: Tiles, v: int, heard: Heard, count: int, weakest: np.float32, kinds: Ints, kind: int
) -> Vector:
    """Σ log(1 - cₑ aₑ) over what the scan did not hear. Also finds the row of each reading."""
    for i in range(count + 1):
        heard.row[i] = len(tiles.layers) - 1
    logarithm, product = spread(0), spread(1)
    for row in span(tiles.start, v):
        i = heard.number[tiles.emitter[row]]
        heard.row[i], missed = row, (np.float32(1) - heard.share[i]) * (kinds[tiles.emitter[row]] == kind)
        audible = minimum(maximum(0.5 + (load(tiles.layers, row, MEAN, 0) - weakest) * (1 / p.fading), 0), 1)
        product *= 1 - load(tiles.layers, row, CHANCE, 0) * audible * missed
        if row % np.uint64(2 * FACTORS) == 0:
            logarithm, product = logarithm + log(product), spread(1)
    return logarithm + log(product)


@subroutine
def _gain(p: MapParameters, layers: Floats, heard: Heard, count: int) -> Vector:
    """Each place's best gain, by two steps of iteratively reweighted least squares."""
    gain, expected = spread(0), spread(FIRST_GUESS_DB**2)
    for _ in range(2):
        weighted = spread(0)
        weights = (p.gain_freedom + 1) / (p.freedom + 1) / (p.gain_freedom * p.gain_deviation**2 + expected)
        for i in range(1, count + 1):
            row = heard.row[i]
            residual, precision = heard.dbm[i] - load(layers, row, MEAN, 0), load(layers, row, PRECISION, 0)
            z = (residual - gain) * precision
            weight = heard.share[i] * precision * precision / (p.freedom + z * z)
            weight = where(load(layers, row, CHANCE, 0) > 0, weight, 0)
            weighted, weights = weighted + weight * residual, weights + weight
        gain = weighted / weights
        expected = gain * gain
    return gain


@subroutine
def _levels(p: MapParameters, layers: Floats, heard: Heard, count: int, gain: Vector) -> Vector:
    """Σ log(cₑ t((rₑ - μₑ - g) / sₑ) / sₑ) + log t(g / gain_deviation), up to a constant."""
    y = gain * gain * (1 / (p.gain_freedom * p.gain_deviation**2))
    logarithm = -(p.gain_freedom + 1) / 2 * where(y < 1e-3, y - y * y / 2, log(1 + y))
    hearing = tails = spread(1)
    for i in range(1, count + 1):
        row, share = heard.row[i], heard.share[i]
        chance, precision = load(layers, row, CHANCE, 0), load(layers, row, PRECISION, 0)
        residual = heard.dbm[i] - load(layers, row, MEAN, 0)
        z = where(chance > 0, residual - gain, maximum(maximum(residual, 0) - gain, 0)) * precision
        hearing *= (maximum(chance, p.least_chance) + (1 - share)) * precision
        tails *= 1 + z * z * (share / p.freedom)
        if i % FACTORS == 0 or i == count:
            logarithm += log(hearing) - (p.freedom + 1) / 2 * log(tails)
            hearing = tails = spread(1)
    return logarithm
