"""Rooms that the owner taught or placed an emitter in, and that the model no longer gives as an answer."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from roomprint.arrays import groups
from roomprint.core.scans import Scans
from roomprint.model import Model
from roomprint.validation.health import MOST_FINDINGS, Finding
from roomprint.validation.stays import stays

FEWEST_STAYS, FEWEST_SCANS = 3, 5  # stays, and scans of each; fewer may be the very mistakes that the owner corrected
STRAY = 0.25  # the share of those stays' scans that may still go to the room


def unanswered(model: Model, recent: Scans, before: Sequence[str | None]) -> list[Finding]:
    """`before` is the room that each recent scan was given when it came, by the model of that time."""
    if len(model.rooms) < 2:
        return []
    now = model.locate_all(recent).room.tolist() if len(recent) else []
    answers = Counter(now)
    taken = {room: other for room, other in _by_fingerprint(model).items() if not answers[room]}
    for room, rows in _stays_by_room(recent, before).items():
        if answers[room] <= STRAY * len(rows):
            taken[room] = Counter(now[row] for row in rows).most_common(1)[0][0]
    owned = {*model.health.taught, *(emitter.room for emitter in model.layout.emitters)}.intersection(model.rooms)
    lost = sorted(room for room, other in taken.items() if room in owned and other not in (room, ""))
    return [_finding(room, taken[room]) for room in lost[:MOST_FINDINGS]]


def _by_fingerprint(model: Model) -> dict[str, str]:
    """The answer to what each room usually hears, unless the room has been answered rightly in a test."""
    proven = {true for true, guessed, _ in model.health.confusion if true == guessed}
    usual, probes = model.profile.fingerprints, defaultdict[str, dict[str, float]](dict)
    for key, emitter, dbm in zip(model.profile.zones[usual.scan], usual.emitter, usual.value.tolist(), strict=True):
        if key >= 0 and model.rooms[key] not in proven:
            probes[model.rooms[key]][model.emitters[emitter]] = dbm
    answers = model.locate_all(Scans.from_dicts(list(probes.values()))).room if probes else ()
    return dict(zip(probes, answers, strict=True))


def _stays_by_room(recent: Scans, before: Sequence[str | None]) -> dict[str, list[int]]:
    """The rows of the stays that were given each room, for the rooms that had several."""
    found = defaultdict[str, list[list[int]]](list)
    for rows in groups(stays(recent, recent.readings)) if len(recent) else ():
        room = Counter(before[row] for row in rows).most_common(1)[0][0]
        if room and len(rows) >= FEWEST_SCANS:
            found[room].append(rows.tolist())
    return {room: np.concatenate(each).tolist() for room, each in found.items() if len(each) >= FEWEST_STAYS}


def _finding(room: str, other: str) -> Finding:
    message = f"{room} is hardly ever the answer any more. What is heard there is taken for {other}."
    advice = f"If your last change was a mistake, undo it. Otherwise teach {room} again, walking around it."
    return Finding("unanswered", (room, other), message, advice)
