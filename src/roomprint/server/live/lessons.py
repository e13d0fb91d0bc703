"""How a lesson begins, takes a scan, pauses and goes on."""

import statistics
from dataclasses import replace

from roomprint.store import Label
from roomprint.store.tracks.devices import Device, Learning

OVERDUE_SECONDS = 60.0  # by which a scan may be later than usual. A wrong pause costs a tap, a wrong label the room.
_UNDER_WAY = 1.0  # seconds for which a scan may have been on its way


def begin(device: Device, label: Label, scans: int, seconds: float, now: float, pauses: bool) -> None:
    earliest = 0.0 if device.seen is None else now - _UNDER_WAY
    heard = None if device.status in ("waiting", "away") else now
    device.learning = Learning(label, scans, now, now + seconds, earliest=earliest, pauses=pauses, heard=heard)


def resume(device: Device, now: float) -> None:
    if lesson := device.running:
        device.learning = replace(lesson, state="running", earliest=now - _UNDER_WAY, heard=now, advanced=now)


def admit(device: Device, time: float, now: float) -> Learning | None:
    """The lesson that a scan taken at this time belongs to. One that ends a gap pauses the lesson instead."""
    lesson = device.running
    if lesson is None or lesson.state == "paused" or time < lesson.earliest or now >= lesson.until:
        return None
    longest = statistics.median_low(device.gaps or [0.0]) + OVERDUE_SECONDS
    if lesson.pauses and lesson.heard is not None and time - lesson.heard >= longest:
        device.learning = replace(lesson, state="paused")
        return None
    device.learning = replace(lesson, heard=time)
    return device.learning


def advance(device: Device, lesson: Learning, session: int, now: float) -> None:
    """Count a scan that is unlike all before it."""
    count = lesson.count + 1
    state = "enough" if count >= lesson.target else lesson.state
    device.learning = replace(lesson, count=count, state=state, session=session, advanced=now)
