"""A radio map: how often each place hears each emitter, how strongly, and how well that is known."""

from typing import NamedTuple

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, offsets
from roomprint.core.scans import MODELLED, Scans
from roomprint.methods.auto.division import Neighbours
from roomprint.methods.index import kinds_on
from roomprint.places import Places

# Priors, for a room that only the layout describes: the chance of hearing an emitter in that room, and one elsewhere.
WITHIN, THROUGH_WALLS = 0.85, 0.55
PRIOR_SCANS = 20  # real scans that the second is worth
WALL = 10.0  # dB below its loudest, from which on an emitter is elsewhere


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
    gain_tails: float = 1e-6  # one over the degrees of freedom of the Student-t prior on the gain; nearly 0 is Gaussian
    faint_level: float = -85.0  # dBm, up to which a place may hear an emitter that it never heard
    faint_scale: float = 8.0  # dB, of a reading above that
    fading: float = 20.0  # dB around the scan's weakest reading, over which an emitter drops out of hearing
    deafness: float = 1.0  # how far that weakest reading is taken for the limit of the device's hearing
    shadowing: float = 0.0  # dB, by which a place that only the layout describes may differ from its model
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

    @classmethod
    def of(cls, p: MapParameters, survey: Scans, places: Places, neighbours: Neighbours) -> "RadioMap":
        """Kernel-weighted means over each place's neighbours."""
        from scipy.sparse import csr_array  # slow to import, and only fitting needs it

        readings, place = survey.readings, places.of_scan
        count = np.bincount(place, survey.weight).astype(float)
        weight = _pooling_weights(p, count, places, neighbours) / count[neighbours.place]
        pool = csr_array((weight, neighbours.place, neighbours.start), (len(places), len(places)))
        members = csr_array((survey.weight, (place, np.arange(len(place)))))
        # One sparse product sums both: the real part counts the hearings, and the imaginary part their levels.
        heard = csr_array((1 + 1j * readings.value, readings.emitter, readings.start), (len(place), len(survey.kinds)))
        sums = pool @ (members @ heard)
        listening = pool @ (members @ kinds_on(readings, survey.kinds).astype(float))

        evidence, row = sums.data.real, np.repeat(np.arange(len(places)), np.diff(sums.indptr))
        chance = evidence / listening[row, survey.kinds[sums.indices]]
        mean = sums.data.imag / evidence
        variance = p.scale**2 * (1 + p.mean_variance / (evidence + p.least_visits))
        modelled = (members @ (1.0 * (survey.origin == MODELLED)) / count * ~places.positioned)[row]
        variance += modelled * p.shadowing**2
        if modelled.any():
            chance *= 1 - modelled * (1 - _arriving(survey, sums.indices, mean, modelled > 0))

        kept = chance > 2 * p.least_chance
        layers = np.minimum(chance + p.least_chance, p.most_chance), mean, variance**-0.5
        chance, mean, precision = (layer[kept].astype(np.float32) for layer in layers)
        listened = listening > listening.max(axis=1, keepdims=True) / 20
        return cls(offsets(kept)[sums.indptr], sums.indices[kept].astype(np.uint32), chance, mean, precision, listened)


def _arriving(survey: Scans, emitter: Ints, mean: Floats, modelled: Bools) -> Floats:
    """The chance of hearing each modelled level. The power is unknown, so it goes by the fall from the loudest.

    Walls may silence any other emitter, but not a room's own. Otherwise a faint reading would count more against its
    room than a silence does.
    """
    loudest = np.full(emitter.max(initial=0) + 1, -np.inf)
    np.maximum.at(loudest, emitter[modelled], mean[modelled])
    heard, real = survey.readings.heard, survey.origin != MODELLED
    shares = heard[real] / heard[~real].mean()  # of what the model would have a scan hear
    through_walls = (shares.sum() + PRIOR_SCANS * THROUGH_WALLS) / (len(shares) + PRIOR_SCANS)
    return np.asarray(np.interp(loudest[emitter] - mean, (0, WALL), (WITHIN, min(through_walls, WITHIN))))


def _pooling_weights(p: MapParameters, count: Floats, places: Places, neighbours: Neighbours) -> Floats:
    """What each neighbour adds to a place's map, in independent visits."""
    source, target = np.repeat(np.arange(len(places)), np.diff(neighbours.start)), neighbours.place
    visits = count / (1 + p.visit_correlation * np.maximum(count - 1, 0))
    by_distance = (1 + neighbours.squared) ** -p.pooling_power * visits[target] * places.positioned[target]
    share_of_room = count[target] / np.bincount(source, count[target])[source]
    by_room = visits[source] * ((source == target) + p.room_pooling * share_of_room)
    return np.where(places.positioned[source], by_distance, by_room)
