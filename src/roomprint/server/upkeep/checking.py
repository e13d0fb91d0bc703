"""A site's latest scans, and its model's health in the light of them."""

import time
from contextvars import Context
from dataclasses import replace

import numpy as np

from roomprint.core.scans import Scans
from roomprint.server.live.hub import LiveSite
from roomprint.server.upkeep.dismissing import DISMISSED, finding_id
from roomprint.server.upkeep.unanswered import unanswered
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.knowledge.experience import Experiences, Progress
from roomprint.store.knowledge.survey import DAY
from roomprint.store.records import to_scans
from roomprint.store.tracks.history import History
from roomprint.store.tracks.scans import TrackedScan
from roomprint.validation.drift import emitter_findings
from roomprint.validation.health import Health
from roomprint.validation.unnamed import OFTEN_SECONDS

CHECKED_SCANS = 5000
MOST_DEVICES = 200
FEWEST_EACH = 25  # scans of a device: fewer show no stay
GLANCE, GLANCE_SECONDS = 3, 480.0  # earlier scans, and between such glances: too short a pause to end a stay
LOSS_DAYS = 7


def check(site: LiveSite, count: int) -> Health | None:
    """By about `count` scans. None without a model."""
    if (model := site.model) is None:
        return None
    progress, told = Experiences(site.store).progress(), set(Emitters(site.store).replaced().values())
    start = _comparable_since(site)
    latest = _latest(site, count, start)
    earlier = (scan for scan in _earlier(site, latest) if scan.received > start)
    tracked = sorted([*earlier, *latest], key=lambda scan: scan.time)
    scans = _without_dropped(_table(tracked), progress, told)
    health = Context().run(model.check, scans)  # in which the command's progress bar is not set
    lost = Context().run(unanswered, model, scans, [scan.fix.room if scan.fix else None for scan in tracked])
    replaced, since = told | {old for _, old in progress.summary.replaced}, time.time() - LOSS_DAYS * DAY
    gone = {loss.emitter: loss.room for loss in progress.summary.losses if loss.noticed > since}
    for finding in health.findings:
        if finding.kind == "vanished":
            gone.update(zip(finding.subjects, finding.rooms, strict=True))
    missed = emitter_findings("vanished", {id: room for id, room in gone.items() if id not in replaced})
    others = (found for found in health.findings if found.kind != "vanished")
    return replace(health, findings=(*missed, *lost, *others))


def come_or_gone(site: LiveSite, count: int) -> set[tuple[str, str]]:
    """The kind of finding and the emitter, for each that about `count` scans show to be new or to have vanished.

    A receiver that is known to be down is left out: tracks bridge its outage, but only while the model has it.
    """
    if (model := site.model) is None:
        return set()
    progress, told = Experiences(site.store).progress(), set(Emitters(site.store).replaced().values())
    scans = _without_dropped(recent_scans(site, count), progress, told)
    findings = Context().run(model.check, scans).findings
    news = {(str(found.kind), id) for found in findings if found.kind in ("vanished", "new") for id in found.subjects}
    receivers = site.receivers.known.copy().values()
    return news - {("vanished", receiver.name) for receiver in receivers if receiver.is_down(time.time())}


def misleads(site: LiveSite) -> bool:
    """Whether Health says that a receiver or a placed emitter was moved, and the owner has yet to answer."""
    own = {*site.receivers.known.copy(), *(emitter.id for emitter in site.store.layout().emitters)}
    health, dismissed = check(site, CHECKED_SCANS) if own else None, DISMISSED.get(site.store).ids
    moves = (found for found in (health.findings if health else ()) if found.kind == "changed")
    return any(own.intersection(found.subjects) and finding_id(found) not in dismissed for found in moves)


def recent_scans(site: LiveSite, count: int) -> Scans:
    """About `count` of the last day's scans, oldest first, shared among the devices that scanned last."""
    return _table(_latest(site, count, _comparable_since(site)))


def _comparable_since(site: LiveSite) -> float:
    """The model knows a moved emitter as it is now, so earlier scans would look strange to it."""
    now = time.time()
    moves = (note.moved for note in Emitters(site.store).all().values() if note.moved and note.moved <= now)
    return max([now - DAY, *moves])


def _latest(site: LiveSite, count: int, since: float) -> list[TrackedScan]:
    active = [device for device in site.devices.copy().values() if (device.seen or 0) > since]
    devices = sorted(active, key=lambda device: device.seen or 0)[-min(MOST_DEVICES, count // FEWEST_EACH) :]
    rows = History(site.store).recent([device.name for device in devices], count // max(len(devices), 1))
    return [row for row in reversed(rows) if row.received > since]


def _earlier(site: LiveSite, latest: list[TrackedScan]) -> list[TrackedScan]:
    """Among many devices, each one's share spans only minutes. A few scans from before show how long it has stayed."""
    history, found = History(site.store), list[TrackedScan]()
    first = {scan.device: scan.time for scan in reversed(latest)}
    last = {scan.device: scan.time for scan in latest}
    with site.store.database.reading() as connection:
        for device, start in first.items():
            for end in np.arange(start, last[device] - OFTEN_SECONDS, -GLANCE_SECONDS) - GLANCE_SECONDS:
                found += history.between(connection, device, float(end - GLANCE_SECONDS / 2), float(end), GLANCE)
    return found


def _table(scans: list[TrackedScan]) -> Scans:
    columns = {"device": [scan.device for scan in scans], "time": [scan.time for scan in scans]}
    return to_scans([scan.readings for scan in scans], **columns)


def _without_dropped(scans: Scans, progress: Progress, replaced: set[str]) -> Scans:
    """What the model has dropped would pass for new. Only a dead emitter that is heard again is news."""
    readings, emitters = scans.readings, np.array(scans.emitters, object)
    ignored = np.isin(emitters, [*progress.summary.travelling, *replaced])[readings.emitter]
    dead = np.isin(emitters, progress.summary.dead)[readings.emitter] & (scans.time[readings.scan] <= progress.through)
    return replace(scans, readings=readings.keep(~(ignored | dead)))
