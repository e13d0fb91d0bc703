"""Sessions that were begun before the surveyor reached the room, or went on after they left it."""

from typing import NamedTuple

import numpy as np

from roomprint.arrays import Ints, factorize, first_rows, groups
from roomprint.core.scans import Readings, Scans
from roomprint.methods.radiomap import spots
from roomprint.validation.fingerprints import (
    change_point,
    distances,
    distances_from,
    fingerprint,
    fingerprints,
    looks,
    scatter,
)

SHORTEST = 4  # distinct scans on either side of a change point
MOST_SESSIONS, MOST_SUSPECTS = 500, 30  # the newest, and of those the ones with the greatest jumps
JUMP = 1.7  # times the jump of the median session, which comes of moving about within a room
NEARER = 0.6  # a stretch belongs to a room that is within this share of the distance to its own
STRANGE = 1.5  # or to no room, if it is this many times the survey's scatter from its own


class Stray(NamedTuple):
    """The scans at one end of a session that were taken outside its room."""

    rows: Ints  # in order of time
    at_end: bool
    room: str  # that they look like, or "" for none


def strays(survey: Scans) -> list[Stray]:
    """Cut each session at its change point, and judge the two parts where the jump is unusual. Clearest first."""
    sessions = _stays(survey)[-MOST_SESSIONS:]
    if not sessions:
        return []
    readings, content = survey.readings, survey.readings.signatures()
    parts = []
    for rows in sessions:
        distinct = np.sort(first_rows(factorize(content[rows])))
        if len(distinct) >= 2.5 * SHORTEST:
            parts.append(np.split(rows, [distinct[change_point(readings.take(rows[distinct]), SHORTEST)]]))
    if not parts:
        return []
    heads, tails = zip(*parts, strict=True)
    jumps = distances(_each(readings, heads), _each(readings, tails))
    room = factorize(survey.room)
    reach = scatter(readings, room, factorize(survey.session, room))
    usual = np.median(jumps) if len(jumps) > 2 else reach
    suspects = [parts[i] for i in np.argsort(-jumps)[:MOST_SUSPECTS] if jumps[i] > max(JUMP * usual, reach)]
    rooms = fingerprints(readings, room)
    return [stray for head, tail in suspects if (stray := _judge(survey, room, rooms, reach, head, tail))]


def _stays(survey: Scans) -> list[Ints]:
    """The rows of each session that has one room and one label, in order of time."""
    spot = spots(survey)
    return [
        rows[np.argsort(survey.time[rows], kind="stable")]
        for rows in (groups(factorize(survey.device, survey.session)) if len(survey) else ())
        if survey.session[rows[0]] and survey.room[rows[0]] and np.ptp(spot[rows]) == 0
    ]


def _each(readings: Readings, parts: tuple[Ints, ...]) -> Readings:
    return fingerprints(readings.take(np.concatenate(parts)), np.repeat(range(len(parts)), [*map(len, parts)]))


def _judge(survey: Scans, room: Ints, rooms: Readings, reach: float, head: Ints, tail: Ints) -> Stray | None:
    """`room` numbers each scan's room, and `rooms` are their fingerprints."""
    own, verdicts = room[head[0]], []
    for part in (head, tail):
        heard = fingerprint(survey.readings.take(part))
        rest = np.setdiff1d(np.flatnonzero(room == own), part)
        remaining = survey.readings.take(rest)
        home = distances(heard, fingerprint(remaining))[0]
        nearest = distances_from(heard, fingerprints(remaining, looks(factorize(survey.session[rest])))).min()
        others = distances_from(heard, rooms)
        others[own] = np.inf
        # Among few emitters, one end of a room is far from its middle. It is still near another visit to that end.
        apart = min(home, nearest)
        alike = others.min() < min(NEARER * apart, reach)
        if alike or apart > STRANGE * reach:
            other = survey.room[np.argmax(room == others.argmin())] if alike else ""
            # With no other session of the room, both parts are equally far from the rest: the end is the likelier.
            verdicts.append(((alike, round(home, 3), part is tail), Stray(part, part is tail, other)))
    return max(verdicts, key=lambda verdict: verdict[0])[1] if verdicts else None
