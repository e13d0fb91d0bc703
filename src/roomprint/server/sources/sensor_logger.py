"""The pushes of Sensor Logger, an app for Android and iOS: what its radios heard, and its raw samples.

A push holds all that the phone measured in one batch period, as entries of a `name`, a `time` and `values`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Self

import numpy as np
from scipy.spatial.transform import Rotation

from roomprint.arrays import Floats
from roomprint.core.errors import RoomprintError
from roomprint.core.inertial import Inertial
from roomprint.server.live.gathering import Sighting

NANOSECONDS = 1e9
SLOWEST = 15  # Hz; a little under the 20 that steps need, which a phone keeps only roughly
TELLING = 5  # samples, from which a fault of the recording is certain
NEAR = 1.0  # seconds within which another sensor's sample goes with an acceleration
USUAL_ACCELERATION = (5.0, 20.0)  # m/s², with gravity
LARGEST = 1e6  # that any sensor measures

_XYZ = itemgetter("x", "y", "z")
_SENSORS: dict[str, Callable[[Any], tuple[Any, ...]]] = {
    "totalacceleration": _XYZ,
    "accelerometer": _XYZ,  # without gravity
    "gravity": _XYZ,
    "magnetometer": _XYZ,
    "orientation": itemgetter("qx", "qy", "qz", "qw"),
    "barometer": lambda values: (values["pressure"],),
}
_QUARTER_TURN = Rotation.from_euler("z", 90, degrees=True)  # from iOS's north, west and up to east, north and up


@dataclass(frozen=True)
class Push:
    phone: str  # the app's id for it
    recording: str
    heard: list[Sighting]
    sensors: Mapping[str, Floats]  # for each, rows of a time and its values, in order of time

    @classmethod
    def of(cls, message: Any) -> Self:
        """Entries of other sensors are left out, as is the one that the app sends to test its address."""
        heard: list[Sighting] = []
        rows = defaultdict[str, list[Any]](list)
        try:
            for entry in message["payload"]:
                name, values = entry["name"].lower(), entry.get("values", entry)
                if name in _SENSORS:
                    rows[name].append((entry["time"], *_SENSORS[name](values)))
                else:
                    heard += _sightings(name, entry, values)
            sensors = {name: table for name, own in rows.items() if len(table := _table(own))}
            return cls(str(message.get("deviceId") or ""), str(message.get("sessionId")), heard, sensors)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise RoomprintError("This is not a push as Sensor Logger sends it. Use the app's HTTP Push.") from error

    @property
    def end(self) -> float | None:
        """When the last thing in it was measured."""
        times = [sighting.time for sighting in self.heard] + [float(rows[-1, 0]) for rows in self.sensors.values()]
        return max(times, default=None)

    def samples(self) -> Inertial | None:
        """A row for each acceleration, along Android's axes. Raises if no steps can be counted from them."""
        if (measured := self._acceleration()) is None:
            return None
        time, acceleration = measured[:, 0], measured[:, 1:]
        if len(time) >= TELLING:
            _check(time, acceleration)
        rotation = self._nearest("orientation", time, 4)
        rotation[~(np.abs(np.square(rotation).sum(axis=1) - 1) < 0.1)] = np.nan  # zeros, until the sensor has started
        if _points_down(acceleration, rotation):  # as on iOS, unless the app standardises its units
            acceleration, given = -acceleration, np.isfinite(rotation[:, 0])
            rotation[given] = (_QUARTER_TURN * Rotation.from_quat(rotation[given])).as_quat()
        field, pressure = self._nearest("magnetometer", time, 3), self._nearest("barometer", time, 1)
        nameless = np.full(len(time), "", object)
        return Inertial(time, nameless, nameless, acceleration, rotation, field, pressure[:, 0])

    def _acceleration(self) -> Floats | None:
        if "totalacceleration" in self.sensors:
            return self.sensors["totalacceleration"]
        if (own := self.sensors.get("accelerometer")) is None:
            return None
        if "gravity" in self.sensors:
            return np.column_stack((own[:, 0], own[:, 1:] + self._nearest("gravity", own[:, 0], 3)))
        if len(own) >= TELLING:
            raise RoomprintError("Steps need the Gravity sensor too. Switch it on, and record again.")
        return None

    def _nearest(self, sensor: str, time: Floats, columns: int) -> Floats:
        """The sensor's values at these times, or NaN where it has none."""
        if (rows := self.sensors.get(sensor)) is None:
            return np.full((len(time), columns), np.nan)
        nearest = rows[np.searchsorted((rows[:-1, 0] + rows[1:, 0]) / 2, time)]
        nearest[np.abs(nearest[:, 0] - time) > NEAR] = np.nan
        return nearest[:, 1:]


def _sightings(name: str, entry: Any, values: Any) -> Iterator[Sighting]:
    """The app's documents do not name the entry of Wi-Fi, so that is known by its fields."""
    for heard in values if isinstance(values, list) else [values]:
        if not isinstance(heard, dict):
            continue
        if heard.get("bssid") and heard.get("level") is not None:
            yield Sighting(float(entry["time"]) / NANOSECONDS, "wifi", str(heard["bssid"]), float(heard["level"]))
        elif name.startswith("bluetooth") and heard.get("rssi") is not None:
            emitter = heard.get("id") or entry.get("id") or name.removeprefix("bluetooth-")
            yield Sighting(float(entry["time"]) / NANOSECONDS, "bluetooth", str(emitter), float(heard["rssi"]))


def _table(rows: Sequence[Any]) -> Floats:
    """Without the rows that lack a value."""
    table: Floats = np.array(rows, float)
    table[:, 0] /= NANOSECONDS
    table = table[np.isfinite(table[:, 0]) & (np.abs(table[:, 1:]) < LARGEST).all(axis=1)]
    return table.take(np.argsort(table[:, 0], kind="stable"), axis=0)


def _check(time: Floats, acceleration: Floats) -> None:
    if (interval := _middle(np.diff(time))) > 1 / SLOWEST:
        raise RoomprintError(
            f"The accelerometer samples at {1 / interval:.2g} Hz, and steps need 20 or more. "
            "Set its sampling frequency to 50 Hz, and record again."
        )
    low, high = USUAL_ACCELERATION
    size = _middle(np.sqrt(np.square(acceleration).sum(axis=1)))
    if size < low or size > high:
        raise RoomprintError(
            f"The acceleration is about {size:.2g}, not 9.8 m/s², so steps cannot be counted. "
            "Switch on Standardise Units & Frames, and record again."
        )


def _middle(values: Floats) -> float:
    """Quicker than a median."""
    return float(np.sort(values)[len(values) // 2])


def _points_down(acceleration: Floats, rotation: Floats) -> bool:
    """On Android, acceleration with gravity points up, once it is turned by the rotation."""
    x, y, z, w = rotation.T
    up = np.column_stack((2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)))
    return bool(np.nansum(up * acceleration) < 0)
