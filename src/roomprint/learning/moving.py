"""An emitter that is carried to another room is a new emitter from then on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from roomprint.core.layout import Layout
from roomprint.core.names import identity
from roomprint.core.scans import Readings, Scans

LOUD = 0.9  # the quantile of its old readings from which on they were taken beside it


def since_moved(scans: Scans, moved: Mapping[str, float], layout: Layout) -> Scans:
    """The scans, without what they heard of each emitter before the time of its move. One without a time is older.

    Older scans of its new room hear it as those beside it used to, so that the room keeps its loud emitter.
    """
    number = {identity(name): e for e, name in enumerate(scans.emitters)}
    rooms = {identity(emitter.id): emitter.room for emitter in layout.emitters if emitter.room}
    for name, time in moved.items():
        readings, older = scans.readings, ~(scans.time >= time)
        stale = (readings.emitter == number.get(identity(name), -1)) & older[readings.scan]
        if stale.any():
            loud = readings.value[stale][readings.value[stale] >= np.quantile(readings.value[stale], LOUD)]
            beside = np.flatnonzero(older & (scans.room == rooms.get(identity(name))))
            kept = readings.keep(~stale)
            emitter = np.append(kept.emitter, np.full(len(beside), number[identity(name)], np.int32))
            level = np.append(kept.value, np.resize(loud, len(beside)))
            scans = replace(scans, readings=Readings.of(len(scans), np.append(kept.scan, beside), emitter, level))
    return scans
