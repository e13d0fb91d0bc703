"""Teaching a stay after the fact: "it is in the kitchen", or "that place is the pantry"."""

import math
from dataclasses import dataclass

from roomprint.core.errors import RoomprintError
from roomprint.store import Site
from roomprint.store.edits import corrections
from roomprint.store.records import to_scans
from roomprint.store.tracks.devices import Device
from roomprint.store.tracks.history import History
from roomprint.validation.stays import stay_in_progress

LOOKED_BACK = 200  # scans


@dataclass(frozen=True)
class Correction:
    room: str
    session: int | None  # that holds the scans; null if the survey had them all
    scans: int
    start: float  # of the stay that they were chosen from
    end: float
    version: int | None  # of the edit, by which it can be undone; null if nothing changed
    summary: str | None
    replaced: dict[str, int]  # how many scans of that stay each other room lost
    lost_rooms: list[str]  # those that have no scans left


def correct(
    site: Site, device: Device, room: str, period: tuple[float, float] | None = None, as_admin: bool = False
) -> Correction:
    """Add scans from across the stay to the survey, and remove from it any of that stay with another room.

    The stay is the one in progress unless a `period` is given. Only an admin removes scans of a past one.
    """
    if period is None and device.status in ("away", "waiting"):
        raise RoomprintError(f"{device.name} sends no scans now, so there is nothing to teach. Wait until it does.")
    with site.database.reading() as connection:
        newest = History(site).between(connection, device.name, *(period or (-math.inf, math.inf)), LOOKED_BACK)
    stay = [scan for scan in reversed(newest) if any(scan.readings.values())]
    if not stay:
        raise RoomprintError(f"No scan of {device.name} from that time is kept. Take it there, and teach the room.")
    if period is None:
        stay = stay[stay_in_progress(to_scans([scan.readings for scan in stay], time=[scan.time for scan in stay])) :]
    done = corrections.correct(site, stay, room, may_replace=as_admin or period is None)
    return Correction(
        room=done.room,
        session=done.session,
        scans=done.added,
        start=stay[0].time,
        end=stay[-1].time,
        version=done.entry.version if done.entry else None,
        summary=done.entry.summary if done.entry else None,
        replaced=done.replaced,
        lost_rooms=done.emptied,
    )
