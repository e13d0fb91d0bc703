"""Learning from use: self-training on everyday scans, which have no label.

A `teacher` labels each batch of use, in order of time. A few scans of each sure stay are kept beside the taught ones.
"""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from roomprint import formats
from roomprint.arrays import Floats, Ints, factorize, ranks
from roomprint.core import modelfile
from roomprint.core.progress import progress
from roomprint.core.scans import Scans
from roomprint.evidence.sensors import Tally
from roomprint.learning.alike import outvoted
from roomprint.learning.experience import Experience, StoredScans, spots
from roomprint.learning.moving import since_moved
from roomprint.learning.present import present
from roomprint.learning.recipe import LayoutSource, Lessons
from roomprint.learning.sightings import Sightings
from roomprint.learning.teacher import Labelled, Teacher, least_fit
from roomprint.learning.zones import zones

log = logging.getLogger(__name__)

BATCHES, SMALLEST_BATCH = 8, 1500  # of one call
BATCH_READINGS = 25_000  # that make a batch too, however few its scans
MOST_SCANS = 48_000  # of one call; more are sampled, a stretch at a time
REFITTED_READINGS = 20_000_000  # taught readings that all batches together go over; a large survey gets fewer batches
STRETCH = 100  # scans
PASSES = 4  # over one batch, while each finds more about the emitters
NEW_A_STAY, NEW_A_SPOT = 8, 40  # scans that are kept of one stay, and of one batch with the same two strongest emitters
CLEARLY_WORSE = 0.1  # the share of taught scans that a round may cost


def absorb(
    survey: Any,
    use: Any,
    layout: LayoutSource = None,
    experience: Experience | None = None,
    replaced: Mapping[str, str] | None = None,
    detections: Any = None,
    moved: Mapping[str, float] | None = None,
) -> Experience:
    """Fold unlabelled scans into what was learned before. The other arguments are those of `fit`."""
    lessons = Lessons.read(survey, layout, replaced or {}, detections=detections, moved=moved)
    scans = since_moved(lessons.calibration.apply(formats.read(use).unlabelled()), lessons.moved, lessons.layout)
    return learn(lessons._replace(use=scans.take(scans.readings.heard > 0)), experience or Experience())


def learn(lessons: Lessons, experience: Experience) -> Experience:
    if len(lessons.use) or len(experience.scans):
        experience = _vetted(lessons, _after_moves(lessons, experience))
    if not len(lessons.use):
        return experience
    before = experience
    batches = _batches(lessons.use, REFITTED_READINGS // (len(lessons.taught.readings.value) + 1))
    now = present(lessons, experience)
    teacher, close = Teacher.of(lessons, now, experience, experience.sighted), least_fit(lessons, now.taught)
    for batch in progress(batches, "Learning from use"):
        if len(lessons.detections) and batch.given("time").all():
            experience = _named_by_sensors(lessons, _with_sightings(lessons, batch, experience))
            if _waits_for_sensors(lessons, experience.sightings):
                continue
            teacher = Teacher.of(lessons, present(lessons, experience), experience, experience.sighted)
        experience, teacher = _learn_batch(lessons, batch, experience, teacher, close)
    if _cost(lessons, experience, teacher) > CLEARLY_WORSE:
        log.warning("What these scans would teach contradicts the survey, so it is left out.")
        return before
    return experience.shuffled()


def _waits_for_sensors(lessons: Lessons, sightings: Sightings) -> bool:
    """Until they have taught the rooms that only they know, a teacher would give those rooms to the neighbours."""
    known = {*lessons.taught.room, *(emitter.room for emitter in lessons.layout.emitters)}
    return len(sightings) < sightings.needed and not known.issuperset(sightings.rooms)


def _after_moves(lessons: Lessons, experience: Experience) -> Experience:
    moved = {name: time for name, time in lessons.moved.items() if (name, time) not in experience.moved}
    scans = since_moved(experience.scans, moved, lessons.layout)
    experience = replace(experience, scans=scans, moved=tuple(sorted(lessons.moved.items())))
    return experience.only(np.flatnonzero(scans.readings.heard > 0))


def _vetted(lessons: Lessons, experience: Experience) -> Experience:
    """Once the owner has changed what it was taught, only the scans that a teacher of that alone would label alike.

    Otherwise what a wrong lesson or a misplaced receiver had taught would outlive its correction.
    """
    basis = modelfile.digest((StoredScans.of(lessons.taught), lessons.layout, tuple(sorted(lessons.replaced.items()))))
    if set(experience.sightings.sensors) - set(lessons.layout.sensors):  # one has left its room
        experience = replace(experience, sightings=experience.sightings.by(lessons.layout.sensors), tally=Tally())
    if basis != experience.basis and len(experience.scans):
        experience = _agreed(lessons, _named_by_sensors(lessons, experience))
    return replace(experience, basis=basis)


def _agreed(lessons: Lessons, experience: Experience) -> Experience:
    now, kept = present(lessons, experience), experience.sighted
    if len(now.inferred):
        teacher = Teacher.of(lessons, now, experience, experience.sighted, coefficients=False)
        kept[now.inferred.id.astype(np.int64)] |= teacher.agrees(now.inferred)
    return experience.only(np.flatnonzero(kept))


def _with_sightings(lessons: Lessons, batch: Scans, experience: Experience) -> Experience:
    sightings, stay = Sightings.of(batch, lessons.layout.sensors, lessons.detections)
    rows = _few_of_each(stay, np.flatnonzero(stay >= 0))
    more = experience.with_sightings(batch.take(rows), _last_taught(lessons, batch)[rows], sightings, stay[rows])
    return more.shuffled(len(experience.scans), ())


def _named_by_sensors(lessons: Lessons, experience: Experience) -> Experience:
    """With all sightings labelled afresh. Rooms that they teach need no scans that a teacher has guessed at."""
    sightings, sighted = experience.sightings, experience.sighted
    if not sighted.any():
        return experience
    room = np.where(sighted, "", experience.scans.room)
    if len(sightings) >= sightings.needed:
        scans, stay = experience.scans.take(sighted), experience.sighting[sighted]
        teacher = Teacher.of(lessons, present(lessons, experience), experience, np.zeros_like(sighted), False)
        room[sighted] = sightings.likeliest_rooms(scans, stay, teacher.chances(scans, sightings.rooms))[stay]
    experience = replace(experience, scans=experience.scans.with_columns(room=room))
    return experience.only(np.flatnonzero(sighted | ~experience.has_sightings_of(room)))


def _few_of_each(stay: Ints, rows: Ints) -> Ints:
    """Of these rows, in a random order."""
    rows = np.random.default_rng(0).permutation(rows)
    return rows[ranks(stay[rows]) < NEW_A_STAY]


def _last_taught(lessons: Lessons, batch: Scans) -> Floats:
    """For each scan, the time of the taught scan before it."""
    times = np.append(-np.inf, np.sort(lessons.taught.time[lessons.taught.given("time")]))
    return np.asarray(times[np.searchsorted(times, batch.time, "right") - 1])


def _learn_batch(
    lessons: Lessons, batch: Scans, before: Experience, teacher: Teacher, close: float
) -> tuple[Experience, Teacher]:
    after = _last_taught(lessons, batch)
    distinct = batch.originals() == np.arange(len(batch))

    def extended(labelled: Labelled, rows: Ints) -> Experience:
        crossings = Counter({(a, b): count for a, b, count in before.crossings}) + labelled.crossings
        return replace(
            before.extended(labelled.scans.take(rows), after[rows]),
            tally=before.tally + labelled.tally,
            crossings=tuple((a, b, count) for (a, b), count in sorted(crossings.items())),
        )

    for turn in range(PASSES):
        labelled = teacher.label(batch, lessons.detections, close)
        rows = np.flatnonzero(labelled.scans.labelled & distinct)
        tried = extended(labelled, rows)
        now = present(lessons, tried, bold=turn == 0)
        settled = now.changes == teacher.changes
        if teacher.modelled or now.changes.replaced or not settled:  # otherwise it would be the same
            teacher = Teacher.of(lessons, now, tried, tried.sighted)
        if settled:
            break
    wanted = labelled.sure & ~outvoted(labelled.scans, labelled.stay) & ~before.has_sightings_of(labelled.scans.room)
    stay = factorize(labelled.stay, zones(labelled.scans))  # a slow walk passes for one stay
    kept = _few_of_each(stay, rows[wanted[rows]])
    kept = kept[ranks(spots(labelled.scans.take(kept))) < NEW_A_SPOT]
    after_batch = extended(labelled, np.sort(kept)).shuffled(len(before.scans), now.changes.new + now.changes.dead)
    return replace(after_batch.thinned(), emitters=now.changes), teacher


def _cost(lessons: Lessons, experience: Experience, teacher: Teacher) -> float:
    """By what share fewer of the taught scans are answered rightly, once all that was inferred is believed."""
    now = present(lessons, experience)
    if not (len(now.taught) and len(now.inferred) and now.taught.has("room")):
        return 0.0
    believing = Teacher.of(lessons, now, experience, np.ones(len(experience.scans), bool))
    sample = now.taught.take(np.arange(0, len(now.taught), 1 + len(now.taught) // 2000))
    return float(teacher.agrees(sample).mean() - believing.agrees(sample).mean())


def _batches(use: Scans, most: int) -> list[Scans]:
    """In order of time. Without times there is no order to trust, and one batch."""
    count = max(len(use) // SMALLEST_BATCH, len(use.readings.value) // BATCH_READINGS)
    count = int(np.clip(count, 1, max(min(most, BATCHES), 1))) if use.given("time").all() else 1
    batches = []
    for rows in np.array_split(np.argsort(use.time, kind="stable"), count):
        walk = factorize(use.device[rows], use.session[rows])
        stretch = factorize(walk, ranks(walk) // STRETCH)
        chosen = np.random.default_rng(0).permutation(stretch.max() + 1)
        chosen = chosen[np.cumsum(np.bincount(stretch)[chosen]) <= MOST_SCANS // max(count, 2)]
        batches.append(use.take(rows[np.isin(stretch, chosen)]))
    return batches
