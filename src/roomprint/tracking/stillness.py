"""Whether a device lies still, judged by its readings and not by the place that they suggest.

With a fast and a slow moving average of the signals, and the noise v between one scan and the next:

    drift = |fast - slow|² / (v · FAST / (2 - FAST))

For a still device with white noise the drift stays below about 1, and for a walker it is several times that.
"""

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.jit import kernel, subroutine
from roomprint.core.rows import greater, span

WALKING = 8.0  # a usual drift
WIDTH = 16  # of a sketch
FAST, SLOW = 0.3, 0.05  # the weight of a new scan in each average; the noise is averaged slowly too

# A state is three sketches (the last, the fast and the slow), the noise, and the number of scans seen.
NOISE, SEEN = 3 * WIDTH, 3 * WIDTH + 1
UNSEEN = np.zeros(3 * WIDTH + 2)


def sketches(start: Ints, emitter: Ints, dbm: Floats) -> Floats:
    """Scans x WIDTH: each scan's signals, folded so that a track's state is as small on any site."""
    folded = np.zeros((len(start) - 1, WIDTH))
    _fold(start, emitter, dbm, folded)
    return folded


@kernel
def _fold(start: Ints, emitter: Ints, dbm: Floats, folded: Floats) -> None:
    for scan in range(len(folded)):
        for i in span(start, scan):
            above = greater(dbm[i] + 100.0, 0.0)
            folded[scan, emitter[i] % WIDTH] += above * np.sqrt(above) * (1 - 2 * (emitter[i] // WIDTH % 2))


@subroutine
def drift(state: Floats, sketch: Floats) -> float:
    """After taking one more scan into the state. The first few scans show nothing, and count as walking."""
    state[SEEN] += 1
    weight, step, gap = greater(1 / state[SEEN], SLOW), 0.0, 0.0
    for d in range(WIDTH):
        step += (sketch[d] - state[d]) ** 2 / 2
        state[d] = sketch[d]
        state[WIDTH + d] += greater(weight, FAST) * (sketch[d] - state[WIDTH + d])
        state[2 * WIDTH + d] += weight * (sketch[d] - state[2 * WIDTH + d])
        gap += (state[WIDTH + d] - state[2 * WIDTH + d]) ** 2
    state[NOISE] += greater(1 / (state[SEEN] - 1), SLOW) * (step - state[NOISE]) if state[SEEN] > 1 else 0.0
    return gap / (state[NOISE] * FAST / (2 - FAST) + 1e-9) if weight < FAST / 2 else WALKING
