"""The map expert: the likelihood of a scan at each place of a radio map."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.jit import kernel, subroutine
from roomprint.core.readings import KINDS
from roomprint.core.rows import filled, span
from roomprint.core.scans import Readings, Scans
from roomprint.core.scratch import per_thread, zeros
from roomprint.core.simd import LANES, Vector, exp, largest, load, log, maximum, minimum, spread, store, total, where
from roomprint.methods.auto.candidates import Shortlist
from roomprint.methods.auto.division import Neighbours
from roomprint.methods.auto.nowhere import with_nowhere
from roomprint.methods.auto.radio_map import MapParameters, RadioMap
from roomprint.methods.totals import totals
from roomprint.places import Places

FIRST_GUESS_DB = 8.0  # of the size of a gain, so that a narrow prior does not hide a large one
FACTORS = 8  # that are multiplied up before a logarithm is taken; more could leave the range of float32
CHANCE, MEAN, PRECISION = range(3)  # the layers of a tile
LIKELIHOOD, GAIN = range(2)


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
                + silence_exponent · Σ_not H log(1 - h cₑ aₑ) + log t(g / gain_deviation) ]

    t is Student's density, g the gain, h the device's hearing, and aₑ the chance that this scan was sensitive enough to
    hear μₑ. An emitter that is offline has no term. Wi-Fi and Bluetooth each get such a sum.
    """

    parameters: MapParameters
    radio_map: RadioMap
    order: Ints | None = None  # of the places, with neighbours side by side. It changes only the speed.

    @classmethod
    def of(cls, parameters: MapParameters, survey: Scans, places: Places, neighbours: Neighbours) -> Self:
        radio_map = RadioMap.of(parameters, survey, places, neighbours)
        return cls(parameters, radio_map if places.positioned.any() else with_nowhere(radio_map, places), places.order)

    def judge(self, shortlist: Shortlist, scores: Floats) -> None:
        """Also estimates the gain, as the mean of g over the likely candidates, and judges "none of the rooms"."""
        s = shortlist
        site = self._site(len(s.kinds), s.places.shape[1])
        _judge(*site, *s.scans, s.share, s.hearing, s.kinds, s.places, s.gain, s.nowhere, scores)

    @cached_property
    def knows_nowhere(self) -> bool:
        """Whether the radio map ends with a place that stands for all the rooms that it lacks."""
        return self.order is not None and len(self.radio_map.listened) > len(self.order)

    @per_thread
    def _site(self, emitters: int, candidates: int) -> tuple[Any, Any, Any, Any, Any, Any]:
        size, vectors = emitters + 1, len(self._tiles.start) - 1
        heard = Heard(np.zeros(emitters, np.uint32), zeros(size), zeros(size), np.zeros(size, np.uint32))
        results = np.zeros(vectors, bool), zeros(2, vectors * LANES), zeros(2, candidates + LANES)
        return tuple(map(float, self.parameters)), tuple(self._tiles), tuple(heard), *results

    @cached_property
    def _tiles(self) -> Tiles:
        (start, emitter, *values, listened), p = self.radio_map, self.parameters
        position = np.arange(len(listened))
        if self.order is not None:
            position[: len(self.order)] = np.argsort(self.order)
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
    parameter_fields: Any,
    tile_fields: Any,
    heard_fields: Any,
    judged: Bools,
    of_lane: Floats,
    of_candidate: Floats,
    start: Ints,
    emitter: Ints,
    dbm: Floats,
    share: Floats,
    hearing: Floats,
    kinds: Ints,
    places: Ints,
    gain: Floats,
    nowhere: Floats,
    scores: Floats,
) -> None:
    """A whole vector of places is `judged` at once. "None of the rooms" is a last candidate, after the padding."""
    p, tiles, heard = MapParameters(*parameter_fields), Tiles(*tile_fields), Heard(*heard_fields)
    last_place, last_column = len(tiles.position) - 1, places.shape[1]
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
            for c in range(size + (len(nowhere) > 0)):
                place, column = (places[q, c], c) if c < size else (last_place, last_column)
                lane = tiles.position[place]
                v = lane // LANES
                if not judged[v]:
                    judged[v] = True
                    silence = _silence(p, tiles, v, heard, count, weakest, hearing[q], kinds, kind)
                    g = _gain(p, tiles.layers, heard, count)
                    store(g, of_lane, GAIN, v * LANES)
                    likelihood = p.silence_exponent * silence + _levels(p, tiles.layers, heard, count, g)
                    store(exponent * likelihood, of_lane, LIKELIHOOD, v * LANES)
                # Where this radio was off during the survey, it speaks neither for nor against the place.
                if tiles.listened[place, kind] or c == size:
                    of_candidate[LIKELIHOOD, column] = of_lane[LIKELIHOOD, lane]
                    of_candidate[GAIN, column] = of_lane[GAIN, lane]
            judged[tiles.position[last_place] // LANES] = False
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
            if len(nowhere) and largest(best) > -1e30:
                nowhere[q] += of_candidate[LIKELIHOOD, last_column] - largest(best)
            gain[q] += total(shift) / total(mass) * count / (start[q + 1] - start[q])


@subroutine
def _silence(
    p: MapParameters,
    tiles: Tiles,
    v: int,
    heard: Heard,
    count: int,
    weakest: np.float32,
    hearing: float,
    kinds: Ints,
    kind: int,
) -> Vector:
    """Σ log(1 - cₑ aₑ) over what the scan did not hear. Also finds the row of each reading."""
    for i in range(count + 1):
        heard.row[i] = len(tiles.layers) - 1
    logarithm, product = spread(0), spread(1)
    for row in span(tiles.start, v):
        i = heard.number[tiles.emitter[row]]
        heard.row[i] = row
        missed = np.float32(hearing) * (np.float32(1) - heard.share[i]) * (kinds[tiles.emitter[row]] == kind)
        audible = minimum(maximum(0.5 + (load(tiles.layers, row, MEAN, 0) - weakest) * (1 / p.fading), 0), 1)
        expected = load(tiles.layers, row, CHANCE, 0) * (1 - p.deafness * (1 - audible)) * missed
        product *= 1 - expected
        if row % np.uint64(2 * FACTORS) == 0:
            logarithm, product = logarithm + log(product), spread(1)
    return logarithm + log(product)


@subroutine
def _gain(p: MapParameters, layers: Floats, heard: Heard, count: int) -> Vector:
    """Each place's best gain, by two steps of iteratively reweighted least squares."""
    gain, expected = spread(0), spread(FIRST_GUESS_DB**2)
    for _ in range(2):
        weighted = spread(0)
        weights = (1 + p.gain_tails) / (p.freedom + 1) / (p.gain_deviation**2 + p.gain_tails * expected)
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
    y = gain * gain * (p.gain_tails / p.gain_deviation**2)
    logarithm = -(1 / p.gain_tails + 1) / 2 * where(y < 1e-3, y - y * y / 2, log(1 + y))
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
