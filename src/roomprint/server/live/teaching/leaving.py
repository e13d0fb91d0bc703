"""Whether a device has left the room that it is teaching, told from the lesson's scans so far."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from roomprint.core.scans import Readings
from roomprint.store.records import to_scans
from roomprint.store.tracks.devices import Learning
from roomprint.store.tracks.scans import TrackedScan
from roomprint.validation.fingerprints import change_point, distances, distances_from, fingerprint, fingerprints

LOOKED_BACK = 60  # scans
LOOK = 4  # scans, whose mean is judged
FEWEST_BEFORE = 2  # scans to judge them against
MOVED_DB = 4.0  # between looks, which a step across a room may cause
LEFT_DB = 8.0  # which it rarely does


class Departure(NamedTuple):
    time: float  # of the first scan from elsewhere
    seems: str | None  # the taught room that the latest scans look like


def departure(lesson: Learning, so_far: Sequence[TrackedScan]) -> Departure | None:
    """The scans are oldest first. The latest must be far from all before; less far will do if they fit another room.

    A lesson that began while its device was away has nothing to compare with, and goes by the room alone.
    """
    scans = [next(alike) for _, alike in groupby(so_far, lambda scan: scan.readings)]  # without cached ones
    scans = [scan for scan in scans if any(scan.readings.values())]
    if len(scans) < LOOK:
        return None
    seems = _other_room(lesson, scans[:-LOOK], scans[-LOOK:])
    if seems and lesson.began_away and len(scans) == LOOK:
        return Departure(scans[0].time, seems)
    if len(scans) < LOOK + FEWEST_BEFORE:
        return None
    readings = _readings(scans)
    if not len(readings.value) or _jump(readings) <= (MOVED_DB if seems else LEFT_DB):
        return None
    latest = np.arange(len(scans))[-3 * LOOK :]
    return Departure(scans[latest[change_point(readings.take(latest))]].time, seems)


def _other_room(lesson: Learning, before: Sequence[TrackedScan], latest: Sequence[TrackedScan]) -> str | None:
    """The one answer for all the latest scans, unless it is the lesson's own or the one that it began with."""
    answers = {_room(scan) for scan in latest}
    expected = {lesson.label.room, *map(_room, before[:LOOK])}
    return answers.pop() if len(answers) == 1 and answers.isdisjoint(expected) else None


def _room(scan: TrackedScan) -> str | None:
    return scan.fix.room if scan.fix else None


def _readings(scans: Sequence[TrackedScan]) -> Readings:
    """Without any receiver that was offline, whose going would pass for a move."""
    offline = frozenset[str]().union(*(scan.offline for scan in scans))
    table = to_scans([scan.readings for scan in scans])
    listening = np.array([emitter not in offline for emitter in table.emitters], bool)
    return table.readings.keep(listening[table.readings.emitter])


def _jump(readings: Readings) -> float:
    """From the latest look to the nearest earlier one, or to the mean of them all."""
    rows = np.arange(len(readings.heard))
    latest = fingerprint(readings.take(rows[-LOOK:]))
    before = readings.take(rows[:-LOOK])
    whole_looks = max(len(rows) // LOOK - 1, 1)
    looks = fingerprints(before, np.minimum(rows[:-LOOK] // LOOK, whole_looks - 1))
    return float(min(distances_from(latest, looks).min(), distances(latest, fingerprint(before))[0]))
