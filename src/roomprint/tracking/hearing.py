"""How often a device is heard where it could be. A tag that advertises slowly is missed by receivers close to it.

The emitter that was loudest in one scan is within reach in the next, so if that misses it, it missed a packet. A
device's hearing is the running share of scans that do not, under a prior that none is missed.
"""

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.jit import kernel
from roomprint.core.rows import lesser, span
from roomprint.core.scans import Readings
from roomprint.tracking.state import States

PRIOR, MEMORY = 5.0, 100.0  # scans


def hearing(states: States, start: Ints, readings: Readings) -> Floats:
    """The chance after each scan. Walk `w` has the scans `start[w]:start[w + 1]`, and goes on from `states[w]`."""
    result = np.empty(len(readings.start) - 1)
    _count(states, start, *readings, result)
    return result


@kernel
def _count(states: States, start: Ints, first: Ints, emitter: Ints, dbm: Floats, result: Floats) -> None:
    for w in range(len(states)):
        state = states[w]
        for t in span(start, w):
            loudest, level, missed = -1, -np.inf, 1.0
            for reading in span(first, t):
                if emitter[reading] == state.loudest:
                    missed = 0.0
                if dbm[reading] > level:
                    loudest, level = emitter[reading], dbm[reading]
            if loudest >= 0 and state.loudest >= 0:
                state.missing_evidence = lesser(state.missing_evidence + 1, MEMORY)
                state.missing += (missed - state.missing) / (PRIOR + state.missing_evidence)
            if loudest >= 0:
                state.loudest = loudest
            result[t] = 1 - state.missing
