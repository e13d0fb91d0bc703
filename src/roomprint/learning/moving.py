"""An emitter that is carried to another room is a new emitter from then on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.layout import Layout
from roomprint.core.names import identity
from roomprint.core.readings import WEAKEST
from roomprint.core.scans import Readings, Scans

LOUD = 0.9  # the quantile of its old readings from which on they were taken beside it


def since_moved(scans: Scans, moved: Mapping[str, float], layout: Layout) -> Scans:
    """The scans, without what they heard of each emitter before the time of its move. One without a time is older.

    If it is placed, older scans get a guess in its stead, or their rooms would lose to any that expects to hear it.
    """
    number = {identity(name): e for e, name in enumerate(scans.emitters)}
    rooms = {identity(emitter.id): emitter.room for emitter in layout.emitters if emitter.room}
    original = scans
    for name, time in moved.items():
        readings, older, own = scans.readings, ~(scans.time >= time), number.get(identity(name), -1)
        stale = (readings.emitter == own) & older[readings.scan]
        if stale.any():
            kept = readings.keep(~stale)
            if room := rooms.get(identity(name)):
                rows = np.flatnonzero(older)
                scan, level = _guess(original.take(rows), own, room)
                emitter = np.append(kept.emitter, np.full(len(scan), own, np.int32))
                kept = Readings.of(len(scans), np.append(kept.scan, rows[scan]), emitter, np.append(kept.value, level))
            scans = replace(scans, readings=kept)
    return scans


def _guess(scans: Scans, emitter: int, room: str) -> tuple[Ints, Floats]:
    """The scans that would have heard the emitter in this room, and how strongly.

    They hear it as they did an emitter that was in that room, as in a swap. Failing that, its room gets its loudest
    readings, and the other rooms the rest at random.
    """
    readings, inside = scans.readings, scans.room == room
    if inside.any():
        total = np.bincount(readings.emitter, inside[readings.scan] * (readings.value - WEAKEST), len(scans.emitters))
        theirs = readings.keep(readings.emitter == total.argmax())
        beside = theirs.value >= np.quantile(theirs.value, LOUD)
        if inside[theirs.scan[beside]].mean() >= 0.5 and not inside.all():
            return theirs.scan, theirs.value
    old, random = readings.value[readings.emitter == emitter], np.random.default_rng(0)
    bound = np.quantile(old, LOUD)
    scan = np.flatnonzero(inside | (random.random(len(scans)) < len(old) / len(scans)))
    loud, rest = (random.choice(old[part], len(scan)) for part in (old >= bound, old <= bound))
    return scan, np.where(inside[scan], loud, rest)
