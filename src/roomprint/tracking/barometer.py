"""The barometer tells changes of floor, though never the floor itself: weather and each sensor's offset are unknown.

A track keeps a belief over floors, and the height `level` at which it last stood. With the height of a floor H,

    k = round((height - level) / H),    belief'(f) = Σⱼ MISCOUNT(j) · belief(f - k - j)

Otherwise the belief stays, but for a slow leak, and `level` follows the height no faster than the weather could.
The belief's logarithm is added to a scan's scores. Then the scan's own floors update it.
"""

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.pedometer import Paces
from roomprint.places import Places, Scores
from roomprint.tracking.state import FLOORS, State, States

FLOOR_HEIGHT = 3.6  # metres, unless the survey climbs
CLIMBED = 0.53  # of a floor, from which it counts
DRIFT = 0.02  # metres a second
MISCOUNT = {-1: 0.1, 0: 0.8, 1: 0.1}
LEAK = 0.001  # the chance each second of a change of floor that the pressure does not show
MISLEADING = 0.03  # the chance that a scan, or the belief, is about the wrong floor altogether
WEIGHT = 1.5  # of the belief, since the tracker discounts every score as an echo of the last
SCAN_SECONDS = 4.0  # after which a scan's error is a new one
STALE, FORGOTTEN = 5.0, 300.0  # seconds after which a pressure is too old to use, and to compare with


def heights(paces: Paces, time: Floats) -> Floats:
    """In the standard atmosphere, by the latest pressure at each time; or NaN."""
    paces = paces[paces["pressure"] > 0]
    latest = np.searchsorted(paces["time"], time, "right")
    pressure = np.append(np.nan, paces["pressure"])[latest]
    recent = time - np.append(-np.inf, paces["time"])[latest] <= STALE
    return np.where(recent, 44_330 * (1 - (pressure / 1013.25) ** 0.1903), np.nan)


def weigh(
    places: Places, floor_height: float, states: States, start: Ints, time: Floats, height: Floats, scores: Scores
) -> Scores:
    """The scores, with what the heights say. Walk `w` has the rows `start[w]:start[w + 1]`, and updates `states[w]`."""
    floors = np.nan_to_num(places.floors).astype(int) % FLOORS
    if not np.ptp(floors):
        return scores
    score, walk = scores.score.copy(), np.repeat(np.arange(len(states)), np.diff(start))
    for row in np.flatnonzero(np.isfinite(height)).tolist():
        state, heard = states[walk[row]], scores.place[row] >= 0
        seconds = time[row] - state["height_time"]
        belief = _predicted(state, height[row], seconds, floor_height)
        if heard.any():
            floor, own = floors[places.storey[scores.place[row, heard]]], scores.score[row, heard]
            score[row, heard] += WEIGHT * np.log(belief[floor] / belief[floors].max() + MISLEADING)
            votes = np.bincount(floor, np.exp(own - own.max()), FLOORS)
            belief *= (votes / votes.sum() + MISLEADING) ** min(seconds / SCAN_SECONDS, 1)
        state["floor_belief"], state["height_time"] = belief / belief.sum(), time[row]
    return scores._replace(score=score)


def _predicted(state: State, height: float, seconds: float, floor_height: float) -> Floats:
    if seconds > FORGOTTEN:
        state["level"] = height
        return np.full(FLOORS, 1 / FLOORS)
    belief, climbed = state["floor_belief"].astype(float), (height - state["level"]) / floor_height
    if abs(climbed) > CLIMBED:
        belief = sum(chance * np.roll(belief, round(climbed) + more) for more, chance in MISCOUNT.items())
        state["level"] += round(climbed) * floor_height
    state["level"] += np.clip(height - state["level"], -DRIFT * seconds, DRIFT * seconds)
    return np.asarray(belief + LEAK * seconds / FLOORS)
