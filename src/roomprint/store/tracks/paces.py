"""A phone's paces. The latest stay with its device, for its track. Earlier ones are kept a while, for a survey's walk.

The samples that they were counted from are not stored.
"""

import numpy as np
import sqlalchemy as sa

from roomprint.core.inertial import Inertial
from roomprint.core.pedometer import NO_PACES, PACE, Paces, Pedometer
from roomprint.store.engine.schema import device_id, paces
from roomprint.store.tracks.clock import SLACK
from roomprint.store.tracks.devices import Device

KEPT_SECONDS = 4 * 3600.0
LONGEST_WAIT = 120.0  # seconds for which a pace waits for the scan that takes it in
LOOKED_BACK = 10.0  # seconds before its last scan, from which a track still reads paces
FILED_AT_ONCE = 48  # paces

# Databases and exports hold this format, so a change to it needs a migration.
STORED = np.dtype(
    [
        ("time", "<f8"),
        ("seconds", "<f4"),
        ("length", "<f4"),
        ("heading", "<f4"),
        ("field", "<f4", 3),
        ("pressure", "<f4"),
    ]
)


def packed(given: Paces) -> bytes:
    return given[list(STORED.names or ())].astype(STORED).tobytes()


def unpacked(stored: bytes) -> Paces:
    return np.frombuffer(stored, STORED).astype(PACE)


def latest(device: Device) -> Paces:
    return unpacked(device.paces) if device.paces else NO_PACES


def count(connection: sa.Connection, site: int, device: Device, samples: Inertial, now: float) -> None:
    """Turn a locked device's next samples into paces, which get the times of the server's clock."""
    held = latest(device)
    if len(held) and held["time"][-1] > now + 2 * SLACK:  # that clock has stepped back
        held, device.pedometer = NO_PACES, None
    pedometer, new = Pedometer(device.pedometer or b"").count(samples)
    new["time"] += device.clock.behind
    if len(held):
        new = new[new["time"] > held["time"][-1]]
    held = np.concatenate((held, new))
    if len(held):
        needed = max(device.time or 0.0, held["time"][-1] - LONGEST_WAIT) - LOOKED_BACK
        used = held[held["time"] < needed]
        if len(used) >= FILED_AT_ONCE:
            row = {"device": device_id(site, device.name), "time": float(used["time"][-1]), "packed": packed(used)}
            connection.execute(paces.insert().values(row))
            held = held[len(used) :]
    device.pedometer, device.paces = pedometer.state, packed(held)


def between(connection: sa.Connection, site: int, device: Device, start: float, end: float) -> Paces:
    """The paces of a period, in order of time."""
    query = sa.select(paces.c.packed).where(paces.c.device == device_id(site, device.name), paces.c.time >= start)
    found = np.concatenate([*map(unpacked, connection.scalars(query)), latest(device)])
    found = found[(start <= found["time"]) & (found["time"] <= end)]
    return found[np.argsort(found["time"], kind="stable")]
