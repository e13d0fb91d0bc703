"""Teaching a stay after the fact: "it is in the kitchen", or "that place is the pantry"."""

import time
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.core.readings import ENOUGH_SCANS
from roomprint.store import Label, Record, Site
from roomprint.store.engine import schema
from roomprint.store.engine.database import Row
from roomprint.store.knowledge import survey
from roomprint.store.records import to_scans
from roomprint.store.tracks.devices import Device
from roomprint.validation.stays import stay_in_progress

LOOKED_BACK = 200  # scans


@dataclass(frozen=True)
class Correction:
    room: str
    session: int | None  # that holds the scans; null if the survey had them all
    scans: int
    start: float  # of the stay that they were chosen from
    end: float


def correct(site: Site, device: Device, room: str, period: tuple[float, float] | None = None) -> Correction:
    """Add scans from across the stay to the survey, and remove from it any of that stay with another room.

    The stay is the one in progress unless a `period` is given.
    """
    if period is None and device.status in ("away", "waiting"):
        raise RoomprintError(f"{device.name} sends no scans now, so there is nothing to teach. Wait until it does.")
    with site.database.writing() as connection:
        rows = _scans(connection, site, device.name, period)
        if not rows:
            raise RoomprintError(f"No scan of {device.name} from that time is kept. Take it there, and teach the room.")
        if period is None:
            rows = rows[stay_in_progress(to_scans([row.readings for row in rows], time=[row.time for row in rows])) :]
        room = site.survey.room_spellings(connection).of(room)
        taught = schema.survey.c
        theirs = taught.site == site.id, taught.device == device.name, taught.deleted.is_(None)
        theirs_then = *theirs, taught.time.between(rows[0].time, rows[-1].time)
        removal = schema.survey.update().where(*theirs_then, taught.room != room).values(deleted=time.time())
        if connection.execute(removal).rowcount:
            site.survey.touch(connection)
        known = set(connection.scalars(sa.select(taught.content).where(*theirs_then)))
        records = [(Record(device.name, row.time, row.readings, Label(room)), row.digest) for row in rows]
        fresh = list({record.content(): (record, digest) for record, digest in records}.items())
        fresh = [entry for entry in fresh if entry[0] not in known]
        # One spot must not outweigh a lesson, however often it is corrected.
        count = min(len(fresh), max(ENOUGH_SCANS - len(known), 0))
        chosen = [fresh[i][1] for i in np.linspace(0, len(fresh) - 1, count).round().astype(int)]
        session = site.survey.open_session(connection, device.name) if chosen else None
        if session is not None:
            site.survey.insert(connection, [survey.row(session, r) | {"digest": digest} for r, digest in chosen])
    return Correction(room, session, len(chosen), rows[0].time, rows[-1].time)


def _scans(connection: sa.Connection, site: Site, device: str, period: tuple[float, float] | None) -> list[Row]:
    """The newest that heard something, oldest first."""
    scans = schema.scans.c
    query = sa.select(scans.time, scans.digest, scans.readings).where(scans.site == site.id, scans.device == device)
    query = query.where(scans.time.between(*period)) if period else query
    rows = connection.execute(query.order_by(scans.time.desc(), scans.id.desc()).limit(LOOKED_BACK)).all()
    return [row for row in reversed(rows) if any(row.readings.values())]
