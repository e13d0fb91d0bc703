"""Teaching a stay after the fact, as an edit that can be undone."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.core.readings import ENOUGH_SCANS
from roomprint.store.edits.draft import Condition, Draft
from roomprint.store.edits.journal import Edits, Entry
from roomprint.store.engine.schema import survey
from roomprint.store.knowledge.survey import row
from roomprint.store.records import Label, Record
from roomprint.store.site import Site
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.scans import TrackedScan
from roomprint.store.words import counted


class WouldReplace(RoomprintError):
    """The correction would remove taught scans, and may not."""


class _Unchanged(Exception):
    """Ends the transaction, so that the journal gets no entry."""


@dataclass
class Corrected:
    room: str  # as the site spells it
    entry: Entry | None = None  # None if nothing changed
    session: int | None = None  # that holds the added scans
    added: int = 0
    replaced: dict[str, int] = field(default_factory=dict)  # how many scans of each room were removed
    emptied: list[str] = field(default_factory=list)  # those rooms that have no scans left


def correct(site: Site, stay: Sequence[TrackedScan], room: str, may_replace: bool) -> Corrected:
    """Add scans from across one device's stay, oldest first, to the survey. Remove any of it with another room."""
    correction = _Correct(stay, Corrected(room), may_replace)
    with suppress(_Unchanged):
        correction.outcome.entry = Edits(site).apply(correction)
    return correction.outcome


@dataclass
class _Correct:
    stay: Sequence[TrackedScan]
    outcome: Corrected
    may_replace: bool

    def apply(self, draft: Draft) -> str:
        outcome, device = self.outcome, self.stay[0].device
        outcome.room = draft.site.survey.room_spellings(draft.connection).of(outcome.room)
        during = [survey.c.site == draft.site.id, survey.c.device == device, survey.c.deleted.is_(None)]
        during.append(survey.c.time.between(self.stay[0].time, self.stay[-1].time))
        self._remove_others(draft, during)
        self._add(draft, known=set(draft.connection.scalars(sa.select(survey.c.content).where(*during))))
        if not (outcome.added or outcome.replaced):
            raise _Unchanged
        draft.undo.corrected = Devices(draft.site).ids(draft.connection).get(device)
        summary = f"Taught {outcome.room} {counted(outcome.added, 'scan')}"
        return f"{summary}, in place of {_listed(outcome.replaced)}" if outcome.replaced else summary

    def _remove_others(self, draft: Draft, during: list[Condition]) -> None:
        others = *during, survey.c.room.is_not(None), ~draft.in_room(self.outcome.room)
        ids = draft.connection.scalars(sa.select(survey.c.room).where(*others)).all()
        replaced = Counter(filter(None, map(draft.names.room, ids)))
        if replaced and not self.may_replace:
            raise WouldReplace(f"That would remove {_listed(replaced)} that were taught. Ask an admin to do it.")
        draft.remove_scans(*others)
        self.outcome.replaced = dict(replaced)
        self.outcome.emptied = sorted(replaced.keys() - draft.taught())

    def _add(self, draft: Draft, known: set[int]) -> None:
        label, site = Label(self.outcome.room), draft.site
        fresh = {}
        for scan in self.stay:
            record = Record(scan.device, scan.time, scan.readings, label, offline=scan.offline, ranges=scan.ranges)
            if record.content() not in known:
                fresh[record.content()] = record, scan.digest
        # One spot must not outweigh a lesson, however often it is corrected.
        count = min(len(fresh), ENOUGH_SCANS - len(known))
        if count <= 0:
            return
        candidates = list(fresh.values())
        chosen = [candidates[i] for i in np.linspace(0, len(fresh) - 1, count).round().astype(int)]
        session = site.survey.open_session(draft.connection, self.stay[0].device)
        site.survey.insert(draft.connection, [row(session, record) | {"digest": digest} for record, digest in chosen])
        draft.undo.added_sessions.append(session)
        draft.scans += count
        self.outcome.session, self.outcome.added = session, count


def _listed(scans: dict[str, int]) -> str:
    return " and ".join(f"{counted(count, 'scan')} of {room}" for room, count in scans.items())
