"""Whether a device is being carried, told from its signals alone."""

import math

from roomprint.core.readings import Scan
from roomprint.store.tracks.devices import Motion

RECENT_WEIGHT = 0.4  # of a scan in the recent levels
RESTING_WEIGHT = 0.05  # of a scan in the resting levels, which follow slow drift
MOVED_DB = 6.0  # three times what noise of 4 dB leaves in the recent levels
LOUDEST = 12  # emitters that are followed; weak ones come and go by themselves


def after(motion: Motion | None, scan: Scan, time: float) -> Motion:
    """A device has moved when rms(recent - resting) > MOVED_DB, over two running means of its loudest levels.

    A change of room would not do: a phone on its charger by a wall can flicker between two rooms.
    """
    loudest = dict(sorted(scan.items(), key=lambda reading: -reading[1])[:LOUDEST])
    levels, shifts = {}, []
    for emitter, level in loudest.items():
        recent, resting = motion.levels.get(emitter, (level, level)) if motion else (level, level)
        recent, resting = recent + RECENT_WEIGHT * (level - recent), resting + RESTING_WEIGHT * (level - resting)
        levels[emitter] = round(recent, 1), round(resting, 1)
        if motion and emitter in motion.levels:
            shifts.append(recent - resting)
    if motion is None:
        return Motion(None, levels)
    if not loudest:
        return motion
    if not shifts or math.hypot(*shifts) > MOVED_DB * math.sqrt(len(shifts)):
        return Motion(time, {emitter: (recent, recent) for emitter, (recent, _) in levels.items()})
    return Motion(motion.moved and min(motion.moved, time), levels)  # the clock may have stepped back
