"""Taught and inferred scans, as they would be heard today."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from roomprint.core.names import identity
from roomprint.core.scans import INFERRED, TAUGHT, Scans
from roomprint.learning.experience import Experience
from roomprint.learning.recipe import Lessons, listing
from roomprint.learning.turnover import Changes, Turnover


class Present(NamedTuple):
    """Scans with one numbering of emitters. The id of an inferred one is its row in the experience."""

    taught: Scans
    inferred: Scans
    changes: Changes


def present(lessons: Lessons, experience: Experience, bold: bool = False) -> Present:
    taught, layout, replaced = lessons.taught, lessons.layout, lessons.replaced
    inferred = experience.scans.with_columns(id=np.arange(len(experience.scans)))
    rooms = {*taught.room, *lessons.named_rooms, ""}  # others no longer exist
    wanted = inferred.labelled & np.array([room in rooms for room in inferred.room], bool)
    scans = Scans.concat([taught, inferred.take(wanted).without_unheard()]) if wanted.any() else taught
    scans = listing(_handed_over(scans, replaced), layout)
    changes = Changes()
    if len(scans):
        time = np.append(np.nan_to_num(taught.time, nan=-np.inf), experience.after[wanted])
        order = np.argsort(time, kind="stable")
        turnover = Turnover(scans.take(order), replaced, int(np.isnan(taught.time).sum()), bold)
        scans, changes = turnover.up_to_date().take(np.argsort(order)), turnover.changes
    scans = scans.take(scans.readings.heard > 0)
    return Present(scans.take(scans.origin == TAUGHT), scans.take(scans.origin == INFERRED), changes)


def _handed_over(scans: Scans, replaced: Mapping[str, str]) -> Scans:
    """A successor that no scan has heard yet simply gets the readings of the last of its line that was heard."""
    heard = {identity(name) for name in scans.without_unheard().emitters} if replaced else set()
    waiting = {identity(old): new for new, old in replaced.items() if identity(new) not in heard}
    if not waiting:
        return scans
    names = list(scans.emitters)
    for _ in range(len(waiting)):
        names = [waiting.get(identity(name), name) for name in names]
    readings = scans.readings
    renamed = Scans.from_readings(len(scans), readings.scan, readings.emitter, readings.value, names, scans.kinds)
    return replace(scans, emitters=renamed.emitters, kinds=renamed.kinds, readings=renamed.readings)
