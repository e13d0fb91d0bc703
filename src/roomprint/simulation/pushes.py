"""A simulated phone's recording, as the app Sensor Logger would push it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from roomprint.arrays import Floats
from roomprint.core.inertial import Inertial
from roomprint.core.pedometer import GRAVITY
from roomprint.core.scans import Scans

Entry = dict[str, Any]


def pushes(scans: Scans, samples: Inertial, start: float, period: float = 1.0) -> list[dict[str, Any]]:
    """A message for each `period` seconds, with the times moved so that the recording begins at `start`."""
    first = samples.time[0]
    batches = defaultdict[int, list[Entry]](list)
    for name, time, values in _entries(scans, samples):
        entry = {"name": name, "time": round((time - first + start) * 1e6) * 1000, "values": values}
        batches[int((time - first) // period)].append(entry)
    names = {"sessionId": samples.session[0], "deviceId": samples.device[0]}
    return [{"messageId": number, **names, "payload": payload} for number, payload in sorted(batches.items())]


def _entries(scans: Scans, samples: Inertial) -> Iterator[tuple[str, float, dict[str, Any]]]:
    gravity = Rotation.from_quat(samples.rotation).inv().apply((0, 0, GRAVITY))
    once_a_second = np.flatnonzero(np.diff(samples.time // 1, prepend=-1))
    sensors: dict[str, tuple[tuple[str, ...], Floats, Floats]] = {
        "accelerometer": (("x", "y", "z"), samples.time, samples.acceleration - gravity),
        "gravity": (("x", "y", "z"), samples.time, gravity),
        "magnetometer": (("x", "y", "z"), samples.time, samples.field),
        "orientation": (("qx", "qy", "qz", "qw"), samples.time, samples.rotation),
        "barometer": (("pressure",), samples.time[once_a_second], samples.pressure[once_a_second, None]),
    }
    for name, (columns, times, rows) in sensors.items():
        for time, row in zip(times.tolist(), rows.tolist(), strict=True):
            yield name, time, dict(zip(columns, row, strict=True))
    for time, scan in zip(scans.time.tolist(), scans.dicts(), strict=True):
        for bssid, level in scan.items():
            yield "wifi", time, {"ssid": "simulated", "bssid": bssid, "frequency": 2437, "level": level}
