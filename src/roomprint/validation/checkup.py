"""A model's health in the light of recent scans."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from roomprint.arrays import Bools, factorize, first_rows
from roomprint.core.fix import Fixes
from roomprint.core.layout import Layout
from roomprint.core.names import identity
from roomprint.core.readings import Scan
from roomprint.core.scans import LABELS, Readings, Scans
from roomprint.places import Places
from roomprint.validation.advice import advise, contradictions, twins
from roomprint.validation.drift import EVIDENCE, Profile, Recent, arrived, emitter_findings, vanished
from roomprint.validation.fingerprints import fingerprints
from roomprint.validation.health import MOST_FINDINGS, Finding, Health
from roomprint.validation.matching import Matches
from roomprint.validation.moved import moved_emitters
from roomprint.validation.stays import stays
from roomprint.validation.unnamed import unnamed_places

GOOD_ENOUGH = 0.95  # a site that is all taught, and this often right, needs no further receiver
MOST_STAYS = 1000


def checkup(
    health: Health,
    profile: Profile,
    places: Places,
    layout: Layout,
    emitters: Sequence[str],
    recent: Scans,
    readings: Readings,
    fixes: Fixes,
) -> Health:
    """`readings` are the recent scans', calibrated and numbered like `emitters`; `fixes` guess where each was."""
    located = recent.with_columns(**{label: fixes.columns.get(label) for label in LABELS})
    order = np.argsort(recent.time, kind="stable")
    news = _changes(profile, places, emitters, located.take(order), fixes.known[order], readings.take(order))
    answered = located.given("room") & fixes.known
    probability = fixes.columns.get("probability", np.zeros(len(recent)))
    advice = advise(layout, health.taught, located.room[answered], probability[answered])
    if len(health.taught) == len(places.rooms) and (health.accuracy or 0) >= GOOD_ENOUGH:
        advice = iter(())
    # While a placed emitter is dead, the one next door is the loudest in rooms that are not its own.
    whole = layout.emitters and set(map(identity, emitters)) >= {identity(emitter.id) for emitter in layout.emitters}
    heard = _taught_rooms(health, profile, places, emitters) if layout.emitters else {}
    doubts = [*islice(contradictions(layout, heard), MOST_FINDINGS), *twins(layout, heard if whole else {})]
    return replace(health, findings=(*news, *health.findings, *doubts, *advice))


def _taught_rooms(health: Health, profile: Profile, places: Places, emitters: Sequence[str]) -> dict[str, Scan]:
    heard: dict[str, dict[str, float]] = {room: {} for room in health.taught}
    usual = profile.fingerprints
    for key, emitter, dbm in zip(profile.zones[usual.scan], usual.emitter, usual.value.tolist(), strict=True):
        if key >= 0 and places.rooms[key] in heard:
            heard[places.rooms[key]][emitters[emitter]] = dbm
    return dict(heard)


def _changes(
    profile: Profile, places: Places, emitters: Sequence[str], located: Scans, known: Bools, readings: Readings
) -> Iterator[Finding]:
    """The scans are in order of time."""
    if not len(located):
        return
    zone, stay = profile.zone_of(located, places), stays(located, readings)
    distinct = np.sort(first_rows(factorize(readings.signatures())))
    within = profile.within(zone, readings)
    indoors = distinct[within[distinct]]
    gone = moved = np.zeros(len(emitters), bool)
    if len(indoors):
        recent = Recent(readings, factorize(located.device), zone, stay).take(indoors)
        gone = vanished(profile, recent)
        moved = _moved(profile, recent, gone)
    loudest = profile.loudest_rooms(places)

    def rooms_of(which: Bools) -> dict[str, str]:
        return {emitters[number]: loudest.get(number, "") for number in np.flatnonzero(which).tolist()}

    yield from emitter_findings("vanished", rooms_of(gone))
    yield from emitter_findings("changed", rooms_of(moved))
    if places.rooms:
        yield from unnamed_places(profile, located, known & within, readings, stay, gone | moved)
    yield from _new(emitters, located, arrived(profile, located, zone, readings, gone))


def _moved(profile: Profile, recent: Recent, gone: Bools) -> Bools:
    stay = factorize(recent.stay)
    last_row = np.zeros(stay.max() + 1, np.int64)
    np.maximum.at(last_row, stay, np.arange(len(stay)))
    latest = np.argsort(last_row)[-MOST_STAYS:]
    matches = Matches.of(profile, fingerprints(recent.readings, stay).take(latest), gone)
    return moved_emitters(matches, recent.device[last_row[latest]], len(gone))


def _new(emitters: Sequence[str], located: Scans, common: Bools) -> Iterator[Finding]:
    readings, surveyed = located.readings, set(emitters)
    new = [number for number in np.flatnonzero(common).tolist() if located.emitters[number] not in surveyed]

    def loudest(number: int) -> str:
        hearings = np.flatnonzero(readings.emitter == number)
        strongest = hearings[np.argsort(-readings.value[hearings])[:EVIDENCE]]
        return str(Counter(located.room[readings.scan[strongest]]).most_common(1)[0][0])

    return emitter_findings("new", {located.emitters[number]: loudest(number) for number in new})
