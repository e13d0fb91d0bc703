"""The radio map of "none of these rooms": one broad place, for all the rooms that the survey and the layout lack.

Such a room hears each emitter as the known rooms do, leaving out the one in which that emitter is loudest. Its level is
their mean, and its variance their mean variance plus that between them. The prior is one more room, which hears the
emitter NEXT_ROOM dB fainter than it is at its loudest.
"""

import numpy as np

from roomprint.arrays import Floats, offsets
from roomprint.methods.auto.radio_map import RadioMap
from roomprint.places import Places

FAINT = -90.0  # dBm, which any radio can hear
NEXT_ROOM, SCALE = 20.0, 7.0  # dB


def with_nowhere(radio_map: RadioMap, places: Places) -> RadioMap:
    """The map, with that as a last place."""
    start, emitter, chance, mean, precision, listened = radio_map
    place = np.repeat(np.arange(len(places)), np.diff(start))
    heard, number = np.unique(emitter, return_inverse=True)
    by_loudness = np.lexsort((mean + 10 * np.log(chance), number))  # a stray reading makes no room the loudest
    loudest = by_loudness[offsets(np.bincount(number))[1:] - 1]
    room = places.room[place]
    weight = (room != room[loudest][number]) * chance * places.prior[place] * len(places.rooms)
    rooms_hearing = np.bincount(number, weight)

    def average(values: Floats, prior: Floats) -> Floats:
        return np.asarray((np.bincount(number, weight * values) + prior) / (rooms_hearing + 1), np.float32)

    level = average(mean, np.maximum(mean[loudest] - NEXT_ROOM, mean.min(initial=FAINT)))
    variance = average(precision**-2 + (mean - level[number]) ** 2, np.maximum(precision[loudest] ** -2, SCALE**2))
    hearing = (rooms_hearing + chance[loudest]) / len(places.rooms)
    return RadioMap(
        np.append(start, start[-1] + len(heard)),
        np.append(emitter, heard),
        np.append(chance, hearing.astype(np.float32)),
        np.append(mean, level),
        np.append(precision, variance**-0.5),
        np.vstack((listened, listened.any(axis=0))),
    )
