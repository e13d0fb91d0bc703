"""All that a stored site's model is fitted on: its survey, its layout, and what it has learned from use."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from roomprint.arrays import factorize, first_rows
from roomprint.core.detections import Detections
from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout
from roomprint.core.scans import LABELS, Scans
from roomprint.inference.phones import Paced
from roomprint.inference.presets import preset
from roomprint.learning.experience import Experience
from roomprint.learning.fitting import fit
from roomprint.learning.recipe import succeeded
from roomprint.learning.use import absorb
from roomprint.model import Model
from roomprint.store import Site
from roomprint.store.edits.moves import Move
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.knowledge.experience import Experiences, Loss, Progress, Summary
from roomprint.store.knowledge.walks import Walks
from roomprint.store.records import Label, to_records
from roomprint.validation.fingerprints import fingerprints

log = logging.getLogger(__name__)

LOUD_DBM = -65.0  # in some room: an emitter that hangs in the building


@dataclass(frozen=True)
class Knowledge:
    method: str
    survey: Scans
    paces: Paced  # of the survey's walks
    layout: Layout
    replaced: dict[str, str]
    moved: dict[str, float]
    progress: Progress
    experience: Experience | None

    @classmethod
    def of(cls, site: Site, method: str) -> Self:
        survey, paces, replaced = site.survey.scans(), Walks(site).paces(), Emitters(site).replaced()
        layout = succeeded(site.layout(), replaced)
        if not (layout.emitters and preset(method).adapts):
            # People draw doors before they learn the rooms behind them.
            rooms = {*survey.room[survey.readings.heard > 0], *(outline.room for outline in layout.outlines)}
            layout = replace(layout, doors=tuple(door for door in layout.doors if rooms.issuperset(door)))
        moved = {id: note.moved for id, note in Emitters(site).all().items() if note.moved}
        return cls(method, survey, paces, layout, replaced, moved, Experiences(site).progress(), _experience(site))

    @property
    def adapts(self) -> bool:
        """Whether there is anything to label use with, and a method that takes it."""
        return preset(self.method).adapts and bool(len(self.survey) or self.layout.emitters)

    def model(self) -> Model | None:
        if not (len(self.survey) or self.adapts):
            return None
        return fit(
            self.survey,
            method=self.method,
            layout=self.layout,
            experience=self.experience,
            replaced=self.replaced,
            moved=self.moved,
            inertial=self.paces or None,
        )

    def after(self, use: Scans, detections: Detections, through: float) -> Self:
        placed = np.isin(detections.sensor, [sensor.id for sensor in self.layout.sensors])
        detections = Detections.of(detections.time[placed], detections.sensor[placed], detections.on[placed])
        experience = absorb(self.survey, use, self.layout, self.experience, self.replaced, detections, self.moved)
        return replace(self, experience=experience, progress=replace(self.progress, through=through))

    def keep(self, site: Site, version: int, rooms: Sequence[str]) -> bool:
        """Store the experience, unless the site has left this version. `rooms` are those that still exist."""
        if self.experience is None:
            return True
        scans, changes = Counter(self.experience.scans.room.tolist()), self.experience.emitters
        kept = {room: scans[room] for room in rooms if room in scans}
        emitters = changes.new, changes.dead, changes.travelling, changes.replaced
        summary = Summary(sum(kept.values()) + scans[""], kept, *emitters, tuple(self._losses(changes.dead)))
        return Experiences(site).save(version, self.experience.to_bytes(), Progress(self.progress.through, summary))

    def _losses(self, dead: Sequence[str]) -> Iterator[Loss]:
        """The model no longer expects them, so it is from these that Health goes on telling the owner."""
        rooms = {}
        if len(self.survey):
            room = factorize(self.survey.room)
            heard, names = fingerprints(self.survey.readings, room), self.survey.room[first_rows(room)]
            loud = np.argsort(heard.value)[np.count_nonzero(heard.value < LOUD_DBM) :]
            rooms = {
                self.survey.emitters[e]: names[r] for e, r in zip(heard.emitter[loud], heard.scan[loud], strict=True)
            }
        rooms |= {emitter.id: emitter.room for emitter in self.layout.emitters}
        noticed = {loss.emitter: loss.noticed for loss in self.progress.summary.losses}
        return (Loss(id, rooms[id], noticed.get(id, time.time())) for id in dead if id in rooms)


def _experience(site: Site) -> Experience | None:
    """The stored one, after the renamings, scalings and other moves that were made since."""
    data, moves = Experiences(site).file()
    try:
        experience = Experience.from_bytes(data) if data else None
    except RoomprintError as error:  # the taught survey is still a model
        log.warning("Site %s starts to learn from use afresh: %s", site.name, error)
        return None
    if experience and moves:  # its labels are vetted again, since undoing a merge of rooms does not part them here
        experience = experience.renamed(lambda room: _after(moves, Label(room)).room or "")
        return replace(experience, scans=_moved(experience.scans, moves), basis="")
    return experience


def _after(moves: Sequence[Move], label: Label) -> Label:
    return reduce(lambda label, move: move(label), moves, label)


def _moved(scans: Scans, moves: Sequence[Move]) -> Scans:
    labels = [_after(moves, record.label) for record in to_records(scans)]
    return scans.with_columns(**{name: [getattr(label, name) for label in labels] for name in LABELS})
