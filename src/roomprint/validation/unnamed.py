"""Places where devices often stay, and that look like no taught room or lie between two."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from roomprint.arrays import Bools, Ints, groups
from roomprint.core.scans import Readings, Scans
from roomprint.validation.drift import LOUD_DBM, Profile
from roomprint.validation.fingerprints import distances_from, fingerprints
from roomprint.validation.health import Finding, Visit
from roomprint.validation.matching import Matches

STRANGE = 1.5  # times the survey's scatter: a stay this far from every zone's fingerprint looks like no room
TORN = 0.35  # the share of a stay's scans that go to a second room, if it lies between two
SHORTEST_SECONDS, FEWEST_SCANS = 120.0, 10  # of a stay that counts
OFTEN_STAYS, OFTEN_SECONDS = 3, 1800.0  # a place is asked about after so many stays, or so long in all
MOST_PLACES, MOST_VISITS = 3, 5


class _Stay(NamedTuple):
    number: int
    visit: Visit
    rooms: tuple[str, ...]  # the likeliest, and a second if it lies between two


def unnamed_places(
    profile: Profile, located: Scans, known: Bools, readings: Readings, stay: Ints, doubted: Bools
) -> Iterator[Finding]:
    """`located` has each scan's likeliest room, whether or not it is `known` to be in the building.

    Near a `doubted` emitter, which has vanished or was moved, taught rooms look strange too. Nothing is asked there.
    """
    heard, unexplained = fingerprints(readings, stay), []
    lasting = [rows for rows in groups(stay) if len(rows) >= FEWEST_SCANS]
    lasting = [rows for rows in lasting if np.ptp(located.time[rows]) >= SHORTEST_SECONDS]
    numbers = np.array([stay[rows[0]] for rows in lasting], np.int64)
    matches = Matches.of(profile, heard.take(numbers), doubted)
    last_rows = np.array([rows.max() for rows in lasting], np.int64)
    apart = matches.without_later(_arrivals(readings, len(doubted)), last_rows).least_distance()
    upset = _hears_loudly(profile.fingerprints, doubted)[matches.zone].any(axis=1)
    upset |= _hears_loudly(heard, doubted)[numbers]
    for index in np.flatnonzero(~upset & (heard.heard[numbers] > 0)):
        rows = lasting[index]
        (room, _), *rivals = Counter(located.room[rows]).most_common(2)
        between = [rival for rival, count in rivals if count >= TORN * len(rows)]
        if between or apart[index] > STRANGE * profile.reach or known[rows].mean() < 0.5:
            visit = Visit(located.device[rows[0]], located.time[rows].min().item(), located.time[rows].max().item())
            unexplained.append(_Stay(numbers[index], visit, tuple(sorted(filter(None, (room, *between))))))
    places = _places(unexplained, heard, profile.reach)
    often = [place for place in places if len(place) >= OFTEN_STAYS or _seconds(*place) >= OFTEN_SECONDS]
    often.sort(key=lambda place: _seconds(*place), reverse=True)
    return map(_question, often[:MOST_PLACES])


def _arrivals(readings: Readings, count: int) -> Ints:
    """The row that first heard each emitter, or 0 if none did."""
    first = np.zeros(count, np.int64)
    emitters, entries = np.unique(readings.emitter, return_index=True)
    first[emitters] = readings.scan[entries]
    return first


def _hears_loudly(readings: Readings, emitters: Bools) -> Bools:
    return readings.keep(emitters[readings.emitter] & (readings.value > LOUD_DBM)).heard > 0


def _seconds(*stays: _Stay) -> float:
    return sum(stay.visit.end - stay.visit.start for stay in stays)


def _places(stays: list[_Stay], heard: Readings, reach: float) -> list[list[_Stay]]:
    """The longest stay gathers those within `reach` of it, then the longest of the rest, and so on."""
    places = list[list[_Stay]]()
    left = sorted(stays, key=_seconds, reverse=True)
    while left and len(places) < 10 * MOST_PLACES:
        numbers = np.array([stay.number for stay in left])
        same = distances_from(heard.take(numbers[:1]), heard.take(numbers)) <= reach
        same[0] = True
        places.append([stay for stay, here in zip(left, same, strict=True) if here])
        left = [stay for stay, here in zip(left, same, strict=True) if not here]
    return places


def _question(place: list[_Stay]) -> Finding:
    near = place[0].rooms
    where = f"between {near[0]} and {near[1]}" if len(near) > 1 else "that looks like no taught room"
    if len(near) == 1:
        where += f", nearest to {near[0]}"
    message = f"Devices spent {_seconds(*place) / 60:.0f} minutes in a place {where}."
    advice = "Say what it is called: a new room, or a part of one that is taught."
    return Finding("unnamed", near, message, advice, visits=tuple(stay.visit for stay in place[:MOST_VISITS]))
