"""A site's latest scans, and its model's health in the light of them."""

import time
from contextvars import Context
from dataclasses import replace

import numpy as np

from roomprint.core.scans import Scans
from roomprint.server.live.hub import LiveSite
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.knowledge.experience import Experiences, Progress
from roomprint.store.knowledge.survey import DAY
from roomprint.store.records import to_scans
from roomprint.store.tracks.history import History
from roomprint.validation.drift import emitter_findings
from roomprint.validation.health import Health

MOST_DEVICES = 200
FEWEST_EACH = 25  # scans of a device: fewer show no stay
LOSS_DAYS = 7


def check(site: LiveSite, count: int) -> Health | None:
    """By about `count` scans. It also names the emitters that were lately dropped as dead, and have no successor."""
    if (model := site.model) is None:
        return None
    progress, told = Experiences(site.store).progress(), set(Emitters(site.store).replaced().values())
    scans = _without_dropped(recent_scans(site, count), progress, told)
    health = Context().run(model.check, scans)  # in which the command's progress bar is not set
    replaced, since = told | {old for _, old in progress.summary.replaced}, time.time() - LOSS_DAYS * DAY
    gone = {loss.emitter: loss.room for loss in progress.summary.losses if loss.noticed > since}
    for finding in health.findings:
        if finding.kind == "vanished":
            gone.update(zip(finding.subjects, finding.rooms, strict=True))
    missed = emitter_findings("vanished", {id: room for id, room in gone.items() if id not in replaced})
    return replace(health, findings=(*missed, *(found for found in health.findings if found.kind != "vanished")))


def recent_scans(site: LiveSite, count: int) -> Scans:
    """About `count` of the last day's scans, oldest first, shared among the devices that scanned last."""
    since = time.time() - DAY
    active = [device for device in site.devices.copy().values() if (device.seen or 0) > since]
    devices = sorted(active, key=lambda device: device.seen or 0)[-min(MOST_DEVICES, count // FEWEST_EACH) :]
    rows = History(site.store).recent([device.name for device in devices], count // max(len(devices), 1))
    rows = [row for row in reversed(rows) if row.received > since]
    columns = {"device": [row.device for row in rows], "time": [row.time for row in rows]}
    return to_scans([row.readings for row in rows], **columns)


def _without_dropped(scans: Scans, progress: Progress, replaced: set[str]) -> Scans:
    """What the model has dropped would pass for new. Only a dead emitter that is heard again is news."""
    readings, emitters = scans.readings, np.array(scans.emitters, object)
    ignored = np.isin(emitters, [*progress.summary.travelling, *replaced])[readings.emitter]
    dead = np.isin(emitters, progress.summary.dead)[readings.emitter] & (scans.time[readings.scan] <= progress.through)
    return replace(scans, readings=readings.keep(~(ignored | dead)))
