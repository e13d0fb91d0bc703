"""Learning from use: self-training on everyday scans, which have no label.

A teacher labels each batch of use, in order of time, and the surest scans are kept beside the taught ones. The teacher
is fitted on taught scans alone, so that a mistake never teaches the next one. What it takes from use is only which
emitters exist today (`turnover`) and, where emitters are placed, the coefficients of the `propagation` model.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from roomprint import formats
from roomprint.arrays import Bools, Floats, Ints, factorize, ranks
from roomprint.core import modelfile
from roomprint.core.layout import Layout
from roomprint.core.names import identity
from roomprint.core.progress import progress
from roomprint.core.scans import INFERRED, TAUGHT, Scans
from roomprint.inference.batches import follow_each, locate_each
from roomprint.inference.calibration import Calibration
from roomprint.inference.decoding import Legend
from roomprint.inference.encoding import Encoder
from roomprint.inference.locator import Locator
from roomprint.inference.presets import preset
from roomprint.learning.experience import Experience, StoredScans
from roomprint.learning.propagation import modelled_scans
from roomprint.learning.recipe import LayoutSource, Lessons, Recipe, listing
from roomprint.learning.turnover import Changes, Turnover
from roomprint.learning.zones import zones
from roomprint.methods.auto import Auto
from roomprint.validation.tuning import untuned

BATCHES, SMALLEST_BATCH = 8, 1500  # of one call
MOST_SCANS = 48_000  # of one call; more are sampled, a stretch at a time
REFITTED_READINGS = 20_000_000  # taught readings that all batches together go over; a large survey gets fewer batches
STRETCH = 100  # scans
PASSES = 4  # over one batch, while each finds more about the emitters
SURE = 0.6  # the probability of a room from which its scan is kept
WEIGHT = 1.0  # of an inferred scan
KEPT_A_ROOM, KEPT_A_SQUARE, KEPT_AT_MOST = 300, 60, 50_000
KEPT_A_SPOT, NEW_A_SPOT = 60, 20  # scans with the same two strongest emitters, in all and from one batch
SAMPLE = 400  # scans
CLOSE = 0.55  # the similarity to a taught scan from which a scan is kept, since others may be from untaught places


class Present(NamedTuple):
    """Scans with one numbering of emitters, as they would be heard today."""

    taught: Scans
    inferred: Scans
    changes: Changes


class _Teacher(NamedTuple):
    locator: Locator
    emitters: tuple[str, ...]
    changes: Changes

    @classmethod
    def of(cls, now: Present, layout: Layout) -> "_Teacher":
        scans, recipe = now.taught, Recipe.of(Auto, preset("auto"), layout, {})
        if layout.emitters:
            scans = Scans.concat([scans, modelled_scans(layout, Scans.concat([scans, now.inferred]))])
        locator = replace(recipe, layout=replace(layout, emitters=())).build(scans)
        return cls(untuned(locator, layout), scans.emitters, now.changes)


def absorb(
    survey: Any,
    use: Any,
    layout: LayoutSource = None,
    experience: Experience | None = None,
    replaced: Mapping[str, str] | None = None,
) -> Experience:
    """Fold unlabelled scans into what was learned before. `replaced` gives the old emitter of each new one."""
    lessons, scans = Lessons.read(survey, layout, replaced or {}), formats.read(use).unlabelled()
    scans = lessons.calibration.apply(scans.take(scans.readings.heard > 0))
    return learn(lessons._replace(use=scans), experience or Experience(), replaced or {})


def learn(lessons: Lessons, experience: Experience, replaced: Mapping[str, str]) -> Experience:
    taught, use, layout, *_ = lessons
    if len(use) or len(experience.scans):
        experience = _vetted(taught, layout, experience, replaced)
    if not len(use):
        return experience
    experience = _fitting(experience, taught, layout)
    batches = _batches(use, REFITTED_READINGS // (len(taught.readings.value) + 1))
    teacher = _Teacher.of(present(taught, layout, experience, replaced), layout)
    for batch in progress(batches, "Learning from use"):
        experience, teacher = _learn_batch(taught, batch, layout, experience, replaced, teacher)
    some = np.sort(np.random.default_rng(0).permutation(len(batches[-1]))[:SAMPLE])
    sample = Scans.concat([experience.sample, _anonymous(batches[-1].take(some))])
    return replace(experience, sample=sample.take(np.arange(len(sample))[-SAMPLE:]))


def present(
    taught: Scans, layout: Layout, experience: Experience, replaced: Mapping[str, str], bold: bool = False
) -> Present:
    experience = _fitting(experience, taught, layout)
    scans = Scans.concat([taught, experience.scans]) if len(experience.scans) else taught
    scans = listing(_handed_over(scans, replaced), layout)
    changes = Changes()
    if len(scans):
        time = np.append(np.nan_to_num(taught.time, nan=-np.inf), experience.after)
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


def _vetted(taught: Scans, layout: Layout, experience: Experience, replaced: Mapping[str, str]) -> Experience:
    """Once the owner has changed what it was taught, only the scans that today's teacher would label alike.

    Otherwise what a wrong lesson had taught would outlive its correction.
    """
    count = len(experience.scans)
    basis = modelfile.digest((StoredScans.of(taught), layout, tuple(sorted(replaced.items()))))
    if basis != experience.basis and count:
        numbered = replace(experience, scans=experience.scans.with_columns(id=np.arange(count)))
        now = present(taught, layout, numbered, replaced)
        kept = scans = now.inferred
        if len(scans):
            teacher = _Teacher.of(now, layout).locator
            answers = locate_each(teacher, Encoder(now.taught.emitters, Calibration()).singly(scans))
            labels = Legend(teacher.method.places, layout).fixes(scans, answers).columns
            x, y, floor, radius = (labels.get(name, np.nan) for name in ("x", "y", "floor", "radius"))
            moved = (np.hypot(scans.x - x, scans.y - y) > radius) | (np.abs(scans.floor - floor) > 0)
            kept = scans.take((scans.room == labels.get("room", "")) & ~moved)
        experience = _only(experience, kept.id.astype(np.int64))
    return replace(experience, basis=basis)


def _learn_batch(
    taught: Scans, batch: Scans, layout: Layout, before: Experience, replaced: Mapping[str, str], teacher: _Teacher
) -> tuple[Experience, _Teacher]:
    times = np.append(-np.inf, np.sort(taught.time[taught.given("time")]))
    after = times[np.searchsorted(times, batch.time, "right") - 1]
    for turn in range(PASSES):
        labelled, sure = _label(teacher.locator, teacher.emitters, layout, batch)
        rows = np.flatnonzero(labelled.labelled & (batch.originals() == np.arange(len(batch))))
        now = present(taught, layout, _with(before, labelled, after, rows), replaced, bold=turn == 0)
        settled = now.changes == teacher.changes
        if layout.emitters or now.changes.replaced or not settled:  # otherwise it would be the same
            teacher = _Teacher.of(now, layout)
        if settled:
            break
    rows = np.random.default_rng(0).permutation(rows[sure[rows]])
    rows = np.sort(rows[ranks(_spots(labelled.take(rows))) < NEW_A_SPOT])
    return replace(_thinned(_with(before, labelled, after, rows)), emitters=now.changes), teacher


def _label(teacher: Locator, emitters: tuple[str, ...], layout: Layout, batch: Scans) -> tuple[Scans, Bools]:
    """The batch with the teacher's labels where it knows the place, and which of them are sure."""
    queries = Encoder(emitters, Calibration()).singly(batch)
    alone = locate_each(teacher, queries)
    tracked = follow_each(teacher, batch, queries, {}, "marginal") if batch.has("time") else alone
    fixes = Legend(teacher.method.places, layout).fixes(batch, tracked)
    labels = {name: fixes.columns.get(name) for name in ("room", "x", "y", "floor", "building")}
    sure = np.ones(len(batch), bool) if layout.emitters else teacher.score(queries).fit >= CLOSE
    if teacher.method.places.rooms:
        sure &= tracked.probabilities[:, 0] >= SURE
        sure &= alone.rooms[:, 0] == tracked.rooms[:, 0]
    return batch.with_columns(**labels, weight=WEIGHT), sure


def _batches(use: Scans, most: int) -> list[Scans]:
    """In order of time. Without times there is no order to trust, and one batch."""
    count = int(np.clip(len(use) // SMALLEST_BATCH, 1, max(min(most, BATCHES), 1))) if use.given("time").all() else 1
    batches = []
    for rows in np.array_split(np.argsort(use.time, kind="stable"), count):
        walk = factorize(use.device[rows], use.session[rows])
        stretch = factorize(walk, ranks(walk) // STRETCH)
        chosen = np.random.default_rng(0).permutation(stretch.max() + 1)
        chosen = chosen[np.cumsum(np.bincount(stretch)[chosen]) <= MOST_SCANS // max(count, 2)]
        batches.append(use.take(rows[np.isin(stretch, chosen)]))
    return batches


def _with(experience: Experience, labelled: Scans, after: Floats, rows: Ints) -> Experience:
    scans = Scans.concat([experience.scans, _anonymous(labelled.take(rows))])
    return replace(experience, scans=scans, after=np.append(experience.after, after[rows]))


def _thinned(experience: Experience) -> Experience:
    """The newest scans of each spot in turn, so that a device on a shelf displaces nothing but its own."""
    newest = np.arange(len(experience.scans))[::-1]
    scans = experience.scans.take(newest)
    if not len(scans):
        return experience
    turn = ranks(_spots(scans))
    order = np.argsort(turn, kind="stable")
    room_for = np.where(scans.given("room"), KEPT_A_ROOM, KEPT_A_SQUARE)[order]
    kept = order[(turn[order] < KEPT_A_SPOT) & (ranks(zones(scans)[order]) < room_for)][:KEPT_AT_MOST]
    return _only(experience, np.sort(newest[kept]))


def _spots(scans: Scans) -> Ints:
    """Equal for scans of one zone with the same two strongest emitters, as a device that lies still takes them."""
    if not len(scans):
        return np.zeros(0, np.int64)
    start, emitter, rssi = scans.readings
    loudest = emitter[np.lexsort((-rssi, scans.readings.scan))]
    return factorize(zones(scans), loudest[start[:-1]], loudest[np.minimum(start[:-1] + 1, start[1:] - 1)])


def _fitting(experience: Experience, taught: Scans, layout: Layout) -> Experience:
    """Without the scans of rooms that no longer exist."""
    rooms = {*taught.room, *(o.room for o in layout.outlines), *(e.room for e in layout.emitters)}
    rooms |= {room for door in layout.doors for room in door if layout.emitters} | {""}
    scans = experience.scans
    return _only(experience, np.flatnonzero(scans.labelled & np.array([room in rooms for room in scans.room], bool)))


def _only(experience: Experience, rows: Ints) -> Experience:
    return replace(experience, scans=experience.scans.take(rows).without_unheard(), after=experience.after[rows])


def _anonymous(scans: Scans) -> Scans:
    return scans.with_columns(
        **dict.fromkeys(("id", "device", "session", "time", "heading", "latitude", "longitude")), origin=INFERRED
    )
