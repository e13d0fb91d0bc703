"""Taking scans in: one transaction stores them, labels them, locates them and moves their devices."""

import logging
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

import sqlalchemy as sa

from roomprint.core.fix import Fix
from roomprint.model import Model, Step, TrackState
from roomprint.server.live.news import News
from roomprint.server.live.presence import Presence
from roomprint.server.live.rebuilding import scans_to_replay
from roomprint.server.live.site import LiveSite
from roomprint.server.live.teaching import lessons
from roomprint.store import Record
from roomprint.store.directory import Basis
from roomprint.store.edits import trail
from roomprint.store.knowledge import survey
from roomprint.store.records import Sampled, unmistakable
from roomprint.store.tracks import paces
from roomprint.store.tracks.clock import EARLIEST, JITTER, plausible
from roomprint.store.tracks.devices import Device, OpenSession
from roomprint.store.tracks.history import History

log = logging.getLogger(__name__)

RETRY_SECONDS = 3600.0  # how long a retry is recognised when its time had to be replaced
OPEN_SESSIONS = 8


class Receipt(NamedTuple):
    time: float
    fix: Fix | None  # None while the site has no model
    new: bool = True  # not a retry
    learned: bool = False
    late: bool = False


class _Admitted(NamedTuple):
    """A scan that is no retry, before it is located."""

    row: int
    device: Device
    record: Record
    digest: int
    taken: float
    time: float  # under which it is filed
    late: bool
    step: Step | None  # without its state; None if it says nothing of where the device is


class Intake:
    """Made for one transaction. Nothing outside it changes until the transaction has committed."""

    def __init__(
        self,
        connection: sa.Connection,
        site: LiveSite,
        model: Model | None,
        now: float,
        fitted_on: Basis | None = None,
    ):
        """`fitted_on` is the state of the site that the model knows."""
        self._connection, self._live, self._site, self._model, self._now = connection, site, site.store, model, now
        self._history = History(site.store)
        self._scans: list[dict[str, Any]] = []
        self._surveyed: list[dict[str, Any]] = []
        self._taken: dict[tuple[str, int], Receipt] = {}
        self._sensors = site.sensors.of(model.layout.sensors, now) if model else {}
        self._fitted_on, self._version, self._trail = fitted_on or Basis(), 0, trail.Trail()

    def take(self, records: list[Record]) -> tuple[list[Receipt], list[News]]:
        names = dict.fromkeys(record.device for record in records)
        create = {record.device for record in records if not record.only_enrolled}
        presence = Presence(self._connection, self._live, self._now, names, create)
        self._version, self._trail = trail.current(self._connection, self._site.id)  # no edit passes the devices' locks
        times = [record.time if record.time and plausible(record.time, self._now) else self._now for record in records]
        receipts = [Receipt(time, Fix(False), new=False) for time in times]
        for record in records:  # first, since a scan takes in the steps that led to it
            if isinstance(record, Sampled) and (device := presence.devices.find(record.device)):
                paces.count(self._connection, self._site.id, device, record.samples, self._now)
        # Scans are located together, up to one that must wait for its device's scan before.
        waiting: dict[str, _Admitted] = {}
        for row in sorted(range(len(records)), key=times.__getitem__):
            if isinstance(record := records[row], Sampled):
                continue
            if (device := presence.devices.find(record.device)) and (device.enrolled or not record.only_enrolled):
                record.device = device.name
                if device.name in waiting:
                    self._finish(presence, waiting, receipts)
                if isinstance(outcome := self._admit(presence, row, device, record), Receipt):
                    receipts[row] = outcome
                else:
                    waiting[device.name] = outcome
        self._finish(presence, waiting, receipts)
        self._store()
        return receipts, presence.record()

    def _store(self) -> None:
        self._history.add_scans(self._connection, self._scans)
        self._site.survey.insert(self._connection, self._surveyed)
        self._scans, self._surveyed = [], []

    def _admit(self, presence: Presence, row: int, device: Device, record: Record) -> _Admitted | Receipt:
        digest, clock, taken = record.digest(), device.clock, None
        if record.time and not record.only_enrolled:  # a time by the device's own clock
            if record.time > EARLIEST:
                clock = clock.read(record.time, self._now)
            if plausible(record.time, self._now):
                taken = record.time + clock.behind
            if first := self._first_try(device, record, taken, digest):
                return first._replace(new=False, learned=False)
        before, device.clock = device.clock, clock
        if before.run and clock.behind > before.behind:
            self._store()
            presence.refile(device, before.run, clock.behind - before.behind)
        built = min(record.time, self._now) if record.time and record.only_enrolled else self._now
        taken = taken or max(built, device.seen or 0)
        late = device.seen is not None and taken < device.seen
        time = taken if late else presence.time_of(device, taken)
        step = None
        if late or not self._says_nothing(presence, device, record):
            step = self._step(None, record, time)
            if device.paces:
                step = step._replace(paces=paces.latest(device))
        return _Admitted(row, device, record, digest, taken, time, late, step)

    def _finish(self, presence: Presence, waiting: dict[str, _Admitted], receipts: list[Receipt]) -> None:
        states = self._states([scan for scan in waiting.values() if scan.step])
        steps = [scan.step._replace(state=states.get(name)) for name, scan in waiting.items() if scan.step]
        located = iter(self._locate(steps))
        for scan in waiting.values():
            receipts[scan.row] = self._take(presence, scan, *(next(located) if scan.step else (None, scan.device.fix)))
        waiting.clear()

    def _take(self, presence: Presence, scan: _Admitted, state: TrackState | None, fix: Fix | None) -> Receipt:
        _, device, record, digest, taken, time, late, step = scan
        if late:
            presence.see_late(device, fix, taken)
        elif step:
            device.model, device.track = self._model.id if self._model else None, state.to_bytes() if state else None
            device.moved = (state.moved if state else None) or device.moved  # a new track knows of no move yet
            scanned = Record(record.device, record.time, record.readings, record.label)
            scanned.only_enrolled = record.only_enrolled
            presence.see(device, scanned, fix, taken)
            device.digest = digest
            device.heard = sum(map(len, record.readings.values())) or len(record.ranges or ())
            device.by_receivers = record.only_enrolled
        learned = self._learn(device, record, taken, time, digest)
        device.scans, device.first_seen = device.scans + 1, min(device.first_seen or self._now, self._now)
        stored = {"device": device.name, "time": time, "received": self._now, "digest": digest}
        heard = {"readings": record.readings, "offline": record.offline, "ranges": record.ranges}
        self._scans.append(stored | heard | {"fix": fix, "version": self._version})
        if learned and not record.label:
            self._store()
            lessons.notice_departure(self._connection, self._site, device, self._now)
        self._taken[device.name, digest] = receipt = Receipt(time, fix, True, learned, late)
        return receipt

    def _first_try(self, device: Device, record: Record, taken: float | None, digest: int) -> Receipt | None:
        """The receipt of the same scan, if this is a retry. `taken` is None if the scan's own time is of no use."""
        if first := self._taken.get((device.name, digest)):
            return first
        time, newest, seen = taken or self._now, device.time or 0.0, device.seen or 0.0
        period = time - (2 * JITTER if taken else RETRY_SECONDS), time + 2 * JITTER + max(newest - seen, 0)
        stored = None
        if seen and (taken is None or taken <= seen or digest == device.digest):
            stored = self._history.find(self._connection, device.name, digest, min(period[0], newest), period[1])
        if record.label and not record.is_empty:
            # The survey decides: it outlasts the buffer, and what was deleted from it may be sent again.
            if not self._site.survey.holds(self._connection, device.name, digest, *period):
                return None
            return Receipt(time, stored.fix if stored else self._locate_alone(record))
        return Receipt(time, stored.fix) if stored else None

    def _says_nothing(self, presence: Presence, device: Device, record: Record) -> bool:
        """Of a device that both scans and is heard by receivers, only one of the two may have been taught."""
        if record.only_enrolled == device.by_receivers or device.status != "located":
            return False
        fix = self._locate_alone(record)
        return fix is not None and not fix.known and not presence.absence.overdue(device)

    def _locate_alone(self, record: Record) -> Fix | None:
        return self._locate([self._step(None, record, 0.0)])[0][1]

    def _states(self, scans: list[_Admitted]) -> dict[str, TrackState]:
        """From which the devices' tracks go on."""
        if self._model is None:
            return {}
        live = [scan for scan in scans if not scan.late]
        current = (scan.device for scan in live if scan.device.model == self._model.id)
        states = {device.name: TrackState.from_bytes(device.track) for device in current if device.track}
        if outdated := [scan.device for scan in live if scan.device.model != self._model.id and scan.device.time]:
            states |= self._rebuilt(outdated, self._model)
        times = {scan.device.name: scan.time for scan in live}
        # A state is later than its scan if the scans before were filed under a clock that was ahead.
        return {name: state for name, state in states.items() if not state.time > times[name]}

    def _rebuilt(self, devices: list[Device], model: Model) -> dict[str, TrackState]:
        """All together, since receivers make a scan of every tag at once."""
        states: dict[str, TrackState] = {}
        replayed = scans_to_replay(self._connection, self._live, devices, model.emitters, self._now)
        for turn in zip_longest(*replayed.values()):
            scans = [scan for scan in turn if scan]
            records = (Record(s.device, s.time, s.readings, offline=s.offline, ranges=s.ranges) for s in scans)
            steps = [self._step(states.get(r.device), r, scan.time) for r, scan in zip(records, scans, strict=True)]
            located = zip(scans, self._locate(steps), strict=True)
            states |= {scan.device: state for scan, (state, _) in located if state}
        return states

    def _step(self, state: TrackState | None, record: Record, time: float) -> Step:
        offline = record.offline.intersection(self._model.emitters) if self._model and record.offline else ()
        sensors = self._sensors_at(time)
        return Step(state, record.scan, time, record.device, record.heading, offline, sensors, record.ranges)

    def _sensors_at(self, time: float) -> dict[str, float | None]:
        """Since when each is on, or None if it is off. Of one that has changed since, nothing is known."""
        return {id: state.since if state.on else None for id, state in self._sensors.items() if state.since <= time}

    def _locate(self, steps: list[Step]) -> list[tuple[TrackState | None, Fix | None]]:
        if self._model is None:
            return [(None, None)] * len(steps)
        try:
            located = self._model.step_all(steps)
        except Exception:  # a fault in locating must not lose this scan, nor the others in its transaction
            if len(steps) > 1:
                return [self._locate([step])[0] for step in steps]
            log.exception("Could not locate a scan on site %s.", self._site.name)
            return [(None, Fix(False))]
        return [(state, self._trail.fix(fix, self._fitted_on)) for state, fix in located]

    def _learn(self, device: Device, record: Record, taken: float, time: float, digest: int) -> bool:
        if record.is_empty:
            return False
        lesson = None if record.label else lessons.admit(device, taken, self._now)
        if not (record.label or lesson):
            return False
        content, record = record.content(), replace(record, time=time)
        if lesson:
            if lesson.count and device.sessions and device.sessions[-1].content == content:
                return False  # a cached scan teaches nothing new
            record = replace(record, label=lesson.label, session=f"learning {lesson.started}")
        session = self._session(device, record, time, content)
        if lesson and not (unmistakable(record.readings) and self._repeats(session, content)):
            lessons.advance(device, lesson, session, self._now)
        self._surveyed.append(survey.row(session, record) | {"digest": digest})
        return True

    def _repeats(self, session: int, content: int) -> bool:
        pending = any((row["session"], row["content"]) == (session, content) for row in self._surveyed)
        return pending or self._site.survey.repeats(self._connection, session, content)

    def _session(self, device: Device, record: Record, time: float, content: int) -> int:
        """A quick return to a room goes on with its session: held out, it would pass for a visit of its own."""
        opened = {session.name: session for session in device.sessions}
        if (last := opened.pop(record.stay, None)) and record.follows(last.time):
            id = last.id
        else:
            id = self._site.survey.open_session(self._connection, device.name)
        device.sessions = (*opened.values(), OpenSession(id, record.stay, time, content))[-OPEN_SESSIONS:]
        return id
