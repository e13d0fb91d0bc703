"""How a lesson begins, takes a scan, pauses and goes on."""

import math
import statistics
from dataclasses import replace

import sqlalchemy as sa

from roomprint.server.live.teaching.leaving import LOOKED_BACK, departure
from roomprint.store import Label, Site
from roomprint.store.engine.schema import survey
from roomprint.store.tracks.devices import Device, Learning
from roomprint.store.tracks.history import History

# By how much a scan may be later than usual: two usual gaps, within these seconds.
# A wrong pause costs a tap, a wrong label the room.
OVERDUE_SECONDS = (20.0, 60.0)
_UNDER_WAY = 1.0  # seconds for which a scan may have been on its way


def begin(device: Device, label: Label, scans: int, seconds: float, now: float, pauses: bool) -> None:
    earliest = 0.0 if device.seen is None else now - _UNDER_WAY
    heard = None if device.status in ("waiting", "away") else now
    lesson = Learning(label, scans, now, now + seconds, earliest=earliest, pauses=pauses, heard=heard)
    device.learning = replace(lesson, began_away=device.status == "away")


def resume(device: Device, now: float) -> None:
    if lesson := device.running:
        lesson = replace(lesson, why=None, seems=None, began_away=False)
        device.learning = replace(lesson, state="running", earliest=now - _UNDER_WAY, heard=now, advanced=now)


def admit(device: Device, time: float, now: float) -> Learning | None:
    """The lesson that a scan taken at this time belongs to. One that ends a gap pauses the lesson instead."""
    lesson = device.running
    if lesson is None or lesson.state == "paused" or time < lesson.earliest or now >= lesson.until:
        return None
    if lesson.pauses and lesson.heard is not None and time - lesson.heard >= _longest_gap(device):
        device.learning = replace(lesson, state="paused", why="gap")
        return None
    device.learning = replace(lesson, heard=time)
    return device.learning


def advance(device: Device, lesson: Learning, session: int, now: float) -> None:
    """Count a scan that is unlike all before it."""
    count = lesson.count + 1
    state = "enough" if count >= lesson.target else lesson.state
    device.learning = replace(lesson, count=count, state=state, session=session, advanced=now)


def notice_departure(connection: sa.Connection, site: Site, device: Device, now: float) -> None:
    """Once a lesson's scan is stored: pause if the device has left, and remove what it has taught since."""
    lesson = device.learning
    if lesson is None or not lesson.pauses:
        return
    began = lesson.earliest + _UNDER_WAY  # or was resumed
    newest = History(site).between(connection, device.name, began, math.inf, LOOKED_BACK)
    if (left := departure(lesson, [scan for scan in reversed(newest) if scan.time > began])) is None:
        return
    strays = survey.c.session == lesson.session, survey.c.time >= left.time, survey.c.deleted.is_(None)
    removed = connection.execute(survey.update().where(*strays).values(deleted=now)).rowcount
    count = max(lesson.count - removed, 0)
    device.learning = replace(lesson, count=count, state="paused", why="elsewhere", seems=left.seems)


def _longest_gap(device: Device) -> float:
    least, most = OVERDUE_SECONDS
    if not device.gaps:
        return most
    usual = statistics.median_low(device.gaps)
    return usual + min(max(2 * usual, least), most)
