"""A device's gain: by how many dB it reads louder than the devices of the survey.

A method reports the gain g that is left in each scan. The device's gain is the running mean of what was taken out and
what was left, under a prior at 0. A device that lies still cannot tell its gain from its spot's, so each scan weighs
as much as the device's mobility m:

    evidence' = evidence + m,    gain' = gain + m · (taken out + g - gain) / (PRIOR + evidence')

What is taken out changes only every BLOCK steps, so that the scans of a block can be scored together.
"""

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, groups
from roomprint.core.jit import kernel
from roomprint.core.rows import lesser, span
from roomprint.tracking.state import States

BLOCK = 64  # steps
PRIOR, MEMORY = (
    30.0,
    150.0,
)  # in scans of a moving device: what a gain of 0 is worth, and the most evidence that is kept


def rounds(states: States, start: Ints) -> list[tuple[Ints, Ints, Ints]]:
    """The first blocks of all walks, then the second ones, and so on: their walks, where each starts, and its steps."""
    walk = np.repeat(np.arange(len(states)), np.diff(start))
    block = (states["steps"][walk] % BLOCK + np.arange(len(walk)) - start[walk]) // BLOCK
    result: list[tuple[Ints, Ints, Ints]] = []
    for rows in groups(block):
        walks, first = np.unique(walk[rows], return_index=True)
        result.append((walks, np.append(first, len(rows)), rows))
    return result


@kernel
def learn(states: States, start: Ints, fresh: Bools, mobility: Floats, left: Floats) -> None:
    """`left` is empty if the method reports no gain."""
    for w in range(len(states)):
        state = states[w]
        for t in span(start, w):
            if fresh[t] and len(left):
                state.gain_evidence = lesser(state.gain_evidence + mobility[t], MEMORY)
                weight = mobility[t] / (PRIOR + state.gain_evidence)
                state.next_gain += weight * (state.gain + left[t] - state.next_gain)
            state.steps += 1
            if state.steps % BLOCK == 0:
                state.gain = state.next_gain
