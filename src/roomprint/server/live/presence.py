"""Where each device is, and when it is away. Every change to a device goes through `Presence`.

History is filed by the server's clock, and a device's live scans are never filed earlier than the one before. If that
clock steps back, what a jump ahead had put into the future is moved back. Whatever still lies ahead is left as it is,
and the device's time runs at half speed until the clock has caught up.
"""

import heapq
import math
from collections.abc import Collection
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

import sqlalchemy as sa

from roomprint.core.fix import Fix
from roomprint.server.live.alerts.visits import log_visits
from roomprint.server.live.news import Moved, News
from roomprint.server.live.silence import outages
from roomprint.server.live.silence.absence import Absence
from roomprint.server.live.silence.outages import Outage
from roomprint.server.live.site import LiveSite
from roomprint.store import Record
from roomprint.store.edits.trail import without
from roomprint.store.knowledge.survey import DAY
from roomprint.store.tracks.clock import SLACK, Run
from roomprint.store.tracks.devices import AWAY, Device, Devices, Learning, Whereabouts
from roomprint.store.tracks.history import History
from roomprint.store.tracks.timeline import Timeline

LONGEST_GAP = 3600.0  # a longer silence is an absence, not the device's habit
REMEMBERED_GAPS = 16
BEST_RECEIVERS = 3  # of a scan: while any of them listens, the device is listened for
NO_HOLE = 1.5  # usual intervals between two scans, which leave no room for a late one
SHORTEST_GAP = 1.0  # seconds unobserved, that history shows
CATCHING_UP = 0.5  # the speed of a device's time while it is ahead of the clock
BOOT_SECONDS = 600.0  # for which a computer without a clock of its own may not know the time
LONGEST_WRONG_PAST = 7 * DAY  # a longer history that lies wholly in the future shows that the clock is wrong now


class Change(NamedTuple):
    """A device's live whereabouts changed. Late scans, which only fill in the past, make none."""

    device: Device
    time: float
    before: Whereabouts
    after: Whereabouts


class _Late(NamedTuple):
    device: Device
    time: float
    where: Whereabouts
    run: Run | None


def outdated(device: Device, absence: Absence) -> bool:
    """Whether the clock, the settings or who is listening have changed under a device."""
    ahead = max(device.seen or 0, _lesson_time(device)) > absence.now + SLACK
    return ahead or (device.away_at, device.unobserved_since) != absence.outlook(device)


def _lesson_time(device: Device) -> float:
    """The latest time that its running lesson has been told."""
    lesson = device.running
    return max(lesson.started, lesson.earliest, lesson.heard or 0) if lesson else 0.0


class Presence:
    """Some devices of a site, locked for one transaction. `record` stores all that happened to them."""

    def __init__(
        self,
        connection: sa.Connection,
        site: LiveSite,
        now: float,
        names: Collection[str],
        create: Collection[str] = (),
    ) -> None:
        self._connection = connection
        self._site = site.store
        self._now = now
        self.absence = site.absence(now)
        self.devices = Devices(site.store).lock(connection, names, create)
        self._before = {name: device.whereabouts for name, device in self.devices.items()}
        self._changes: list[Change] = []
        self._late: list[_Late] = []
        self._newest: dict[str, Record] = {}
        for device in self.devices.values():
            self._follow_clock(device)

    def time_of(self, device: Device, taken: float) -> float:
        """Under which time to file a live scan."""
        if device.time is None or device.seen is None or taken >= device.time:
            return taken
        return device.time + CATCHING_UP * (taken - device.seen)

    def see(self, device: Device, scan: Record, fix: Fix | None, taken: float) -> None:
        """Take the fix of a device's newest scan."""
        time = self.time_of(device, taken)
        self._end_silence(device, time, taken)
        if device.status in ("away", "waiting"):
            device.arrived = self._now
        levels = scan.scan
        best = heapq.nlargest(BEST_RECEIVERS, levels, key=levels.__getitem__)
        device.loudest = levels[best[0]] if best else None
        device.heard_by = tuple(best) if scan.only_enrolled else ()
        self._change(device, time, Whereabouts.of(fix))
        device.fix, device.time, device.seen = fix, time, taken
        self._newest[device.name] = scan

    def see_late(self, device: Device, fix: Fix | None, taken: float) -> None:
        """Take the fix of a scan that is older than the device's newest."""
        self._late.append(_Late(device, taken, Whereabouts.of(fix), device.clock.run))

    def refile(self, device: Device, run: Run, seconds: float) -> None:
        """The scans of the run were not buffered: the device's clock is this much slower than was thought."""
        self._late = [late for late in self._late if not (late.device is device and _same(late.run, run))]
        timeline = self._timeline(device)
        scans = timeline.take_back(run)
        ids = {scan.id for scan in scans}
        newest = History(self._site).newest(self._connection, device.name, len(ids) + 1)
        if newest and newest[0].id in ids:
            before = next((scan for scan in newest if scan.id not in ids), None)
            device.fix, device.time, device.seen = (before.fix, before.time, before.time) if before else (None,) * 3
        device.since, where = timeline.at()
        device.status = where.status
        timeline.move_scans(ids, seconds)
        if (lesson := device.running) and lesson.heard:
            device.learning = replace(lesson, heard=min(lesson.heard + seconds, self._now))  # no gap in its scans
        for scan in scans:
            taken = min(scan.time + seconds, self._now)
            if device.seen is None or taken >= device.seen:
                self.see(device, Record(device.name, taken, scan.readings), scan.fix, taken)

    def leave_if_overdue(self, device: Device) -> None:
        """Its stay ends soon after its last scan, since nothing shows that it lasted through an outage."""
        if device.time is not None and self.absence.overdue(device):
            device.away_at, _ = self.absence.outlook(device)
            self._note_gaps(device, self._outages(device, self._now))
            self._change(device, device.time + self.absence.patience(device), AWAY)

    def drop_rooms(self, device: Device, rooms: set[str]) -> None:
        """These rooms are no more. A device in one of them is in no known room, from its last scan on."""
        if device.fix and device.time is not None:
            fix = without(device.fix, rooms)
            if device.status != "away":
                self._change(device, device.time, Whereabouts.of(fix))
            device.fix = fix

    def record(self) -> list[News]:
        """Store the devices, after their raw scans. Returns what to tell every process once the transaction commits."""
        for name in self._newest:
            self.leave_if_overdue(self.devices[name])  # even its newest scan may have been long in a buffer
        for late in self._late:
            self._splice(late)
        for device in self.devices.values():
            device.away_at, device.unobserved_since = self.absence.outlook(device)
        changes = [(change.device, change.after, change.time) for change in self._changes if self._is_news(change)]
        log_visits(self._connection, self._site, changes, [self.devices[name] for name in self._newest])
        Devices(self._site).save(self._connection, self.devices.values())
        return [
            Moved(self._site.name, device, self._newest.get(name), device.whereabouts != self._before[name])
            for name, device in self.devices.items()
        ]

    def _end_silence(self, device: Device, time: float, taken: float) -> None:
        """Settle what the time before a scan was: an absence, an outage, or one of the device's usual gaps."""
        if device.time is None or device.seen is None:
            return
        noted = False
        if device.status == "away":
            self._note(device, device.clock.run, retracted=self._timeline(device).retract_away(time))
        else:
            unobserved = self._outages(device, taken)
            noted = self._note_gaps(device, unobserved)
            patience = self.absence.patience(device)
            if time - device.time - outages.seconds(unobserved) > patience:
                self._change(device, device.time + patience, AWAY)  # the scans were buffered
        gap = taken - device.seen
        if 0 < gap <= LONGEST_GAP and not noted:
            device.gaps = (*device.gaps, round(gap, 3))[-REMEMBERED_GAPS:]

    def _outages(self, device: Device, until: float) -> list[Outage]:
        return outages.within(self.absence.listening.outages(device, self._now), -math.inf, until)

    def _note_gaps(self, device: Device, unobserved: list[Outage]) -> bool:
        """Put into its history the outages in which a scan was probably lost. Returns whether there are any."""
        if not unobserved:
            return False
        shortest = max(NO_HOLE * (device.interval or 0.0), SHORTEST_GAP)
        gaps = [outage for outage in unobserved if outage.end - outage.start > shortest]
        for gap in gaps:
            self._timeline(device).add_gap(*gap)
        return bool(gaps)

    def _is_news(self, change: Change) -> bool:
        """Old scans that leave an absent device absent only fill in the past."""
        was = self._before[change.device.name].status
        return change.device.status != "away" or was not in ("away", "waiting")

    def _change(self, device: Device, time: float, after: Whereabouts) -> None:
        if after != device.whereabouts:
            self._changes.append(Change(device, time, device.whereabouts, after))
            self._note(device, device.clock.run, added=self._timeline(device).add(time, after))
            device.status, device.since = after.status, time

    def _splice(self, late: _Late) -> None:
        """Put a late scan into the past, if it fills a hole. It speaks until the next scan, and no further."""
        device, timeline = late.device, self._timeline(late.device)
        following = timeline.scan_after(late.time)
        if following - timeline.scan_before(late.time) <= NO_HOLE * (device.interval or 0):
            return
        end = min(following, late.time + self.absence.patience(device), device.time or following)
        _, resumed = timeline.at(end)
        self._note(device, late.run, retracted=timeline.retract_away(late.time, end))
        for time, where in ((late.time, late.where), (end, resumed)):
            if timeline.at(time)[1] != where:
                self._note(device, late.run, added=timeline.add(time, where))

    def _note(
        self, device: Device, of: Run | None, added: int | None = None, retracted: dict[int, float] | None = None
    ) -> None:
        """Remember what a scan of the current run did to the history."""
        if (run := device.clock.run) and _same(run, of):
            others = (time for id, time in (retracted or {}).items() if id not in run.added)
            ids = run.added if added is None else (*run.added, added)
            device.clock = replace(device.clock, run=replace(run, added=ids, retracted=(*run.retracted, *others)))

    def _follow_clock(self, device: Device) -> None:
        """Bring the device back to the present, if the server's clock has stepped back."""
        now = self._now
        device.moved = device.moved and min(device.moved, max(now, device.time or 0.0))
        device.arrived = device.arrived and min(device.arrived, now)
        if device.running and (step := _lesson_time(device) - now) > SLACK:
            device.learning = _shifted(device.running, -step)
        if device.time is None or device.seen is None or device.time <= now + SLACK:
            return
        if device.seen > now + SLACK:
            device.seen, device.clock = now - SLACK, replace(device.clock, run=None)
        if monotonic() > BOOT_SECONDS:
            start, seconds = self._timeline(device).undo_jump(device.time, device.seen, LONGEST_WRONG_PAST)
            device.time -= seconds
            if device.since and device.since >= start:
                device.since -= seconds
            device.visits = tuple(replace(v, since=v.since - seconds) if v.since >= start else v for v in device.visits)

    def _timeline(self, device: Device) -> Timeline:
        return Timeline(self._connection, self._site.id, device.name)


def _same(run: Run | None, other: Run | None) -> bool:
    return run is not None and other is not None and (run.began, run.first) == (other.began, other.first)


def _shifted(lesson: Learning, seconds: float) -> Learning:
    times = {name: getattr(lesson, name) for name in ("started", "until", "earliest", "heard", "advanced")}
    return replace(lesson, **{name: time + seconds for name, time in times.items() if time})
