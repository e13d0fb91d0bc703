"""A simulated phone's other senses: its own motion, the magnetic field, the air pressure, and ranges."""

from dataclasses import fields, replace
from itertools import islice
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from roomprint.arrays import Floats
from roomprint.core.inertial import Inertial
from roomprint.core.scans import Ranges, Scans
from roomprint.simulation.building import DAY, WALK_START, Building
from roomprint.simulation.radio import FLOOR_HEIGHT, REFERENCE
from roomprint.simulation.walking import STAIRS

POSES = 10  # a second
STEP, BOUNCE = 0.62, 2.6  # metres, and m/s² either way
EARTH = np.array([0.0, 19.0, -44.0])  # µT to the east, to the north and upwards
STEEL, WAVES = 5.0, 12  # µT by which the building bends each part of the field, in waves 3 to 12 m long
HARD_IRON = 2.0  # µT by which each walk's magnetometer is off
COMPASS, COMPASS_SECONDS = 0.15, 8.0  # radians by which the heading is off, and for how long
HECTOPASCALS = 0.12  # for each metre of height
REACH, WALL_DELAY = 25.0, 0.6  # metres: the longest range, and what a wall adds to one on average

Carried = Literal["hand", "pocket", "trolley"]


def sensed_walk(
    building: Building,
    seconds: float = 300.0,
    device: str = REFERENCE,
    stay: float = 4.0,
    seed: int = 0,
    *,
    interval: float = 2.0,
    rate: float = 50.0,
    carried: Carried = "hand",
    bearing: float = 25.0,
) -> tuple[Scans, Inertial]:
    """A scan every `interval` seconds of a stroll, and `rate` samples a second of the phone's sensors.

    The building's y axis points `bearing` degrees east of north. On a trolley the phone moves without steps.
    """
    rng = np.random.default_rng((6, seed))
    poses = np.array(list(islice(building.stroll(1 / POSES, stay, seed), round(seconds * POSES))))
    scanned = np.arange(0, len(poses), round(interval * POSES))
    scans = building.scan(
        *poses[scanned].T,
        device=device,
        session=f"walk-{seed}",
        time=WALK_START + seed * DAY + scanned / POSES,
        seed=rng,
    )
    time = np.arange(0, seconds, 1 / rate)

    def sampled(values: Floats) -> Floats:
        return np.asarray(np.interp(time, np.arange(len(poses)) / POSES, values))

    x, y = sampled(poses[:, 0]), sampled(poses[:, 1])
    height = FLOOR_HEIGHT * sampled(gaussian_filter1d(poses[:, 2], STAIRS / 4 * POSES, mode="nearest"))
    facing = sampled(gaussian_filter1d(np.unwrap(np.radians(poses[:, 3])), 0.2 * POSES)) + np.radians(bearing)
    metres = np.hypot(np.gradient(x), np.gradient(y)) * (carried != "trolley")
    phase = 2 * np.pi * np.cumsum(metres) / (STEP * rng.lognormal(0, 0.08))
    walking = gaussian_filter1d((metres > 0).astype(float), 0.1 * rate)

    pitch = 0.5 + 0.03 * walking * np.sin(phase)
    if carried == "pocket":
        pitch = -1.5 + 0.45 * walking * np.sin(phase / 2)
    turned = Rotation.from_euler("ZX", np.column_stack((-facing, pitch)))
    drift = gaussian_filter1d(rng.standard_normal(len(time)), COMPASS_SECONDS * rate, mode="wrap")
    error = COMPASS * drift * np.sqrt(2 * np.sqrt(np.pi) * COMPASS_SECONDS * rate)
    force = np.outer(9.81 + BOUNCE * walking * np.sin(phase), (0, 0, 1))
    noise = rng.standard_normal((len(time), 7))
    return scans, Inertial(
        scans.time[0] + time,
        np.full(len(time), device, object),
        np.full(len(time), scans.session[0], object),
        turned.inv().apply(force) + 0.15 * noise[:, :3],
        (Rotation.from_rotvec(np.outer(error, (0, 0, 1))) * turned).as_quat(),
        turned.inv().apply(_field(x, y, height)) + rng.normal(0, HARD_IRON, 3) + noise[:, 3:6],
        rng.normal(1000, 8) + time / 3600 - HECTOPASCALS * height + 0.03 * noise[:, 6],
    )


def sensed_walks(building: Building, walks: int, seconds: float, **options: Any) -> tuple[Scans, Inertial]:
    """Several of `sensed_walk`, a day apart, as one table of scans and one of samples."""
    scans, samples = zip(*(sensed_walk(building, seconds, seed=seed, **options) for seed in range(walks)), strict=True)
    sensed = (np.concatenate([getattr(part, column.name) for part in samples]) for column in fields(Inertial))
    joined = Scans.concat(scans)
    return joined.with_columns(id=np.arange(len(joined))), Inertial(*sensed)


def columns(samples: Inertial) -> dict[str, NDArray[Any]]:
    """Those of an inertial table."""
    numbers = np.column_stack((samples.acceleration, samples.rotation, samples.field, samples.pressure))
    names = "ax", "ay", "az", "qx", "qy", "qz", "qw", "mx", "my", "mz", "pressure"
    walk = {"time": samples.time, "device": samples.device, "session": samples.session}
    return walk | dict(zip(names, numbers.T, strict=True))


def _field(x: Floats, y: Floats, height: Floats) -> Floats:
    """The same in every building."""
    rng = np.random.default_rng(7)
    field = np.tile(EARTH, (len(x), 1))
    for _ in range(WAVES):
        number, direction = 2 * np.pi / rng.uniform(3, 12, 3), rng.uniform(0, 2 * np.pi, 3)
        along = np.outer(x, np.cos(direction)) + np.outer(y, np.sin(direction)) + height[:, None]
        field += STEEL * np.sqrt(2 / WAVES) * np.cos(number * along + rng.uniform(0, 2 * np.pi, 3))
    return field


def with_ranges(
    building: Building, scans: Scans, anchors: int, noise: float = 0.4, offsets: float = 1.0, seed: int = 0
) -> Scans:
    """The scans, with their ranges to the building's first `anchors` emitters.

    Each anchor has an offset of its own, of about `offsets` metres. Walls lengthen a range, and one in 30 is an echo.
    """
    rng = np.random.default_rng((8, seed))
    x, y, floor = building.emitter_positions[:anchors].T
    flat = np.hypot(scans.x[:, None] - x, scans.y[:, None] - y)
    distance = np.hypot(flat, 1.2 + FLOOR_HEIGHT * (floor - scans.floor[:, None]))
    walls = 3 * np.abs(floor - scans.floor[:, None])
    for level in np.unique(scans.floor).tolist():
        rows = scans.floor == level
        walls[rows] += building._geometry.walls_between(0, level, scans.x[rows, None], scans.y[rows, None], x, y)
    metres = distance + np.random.default_rng(8).normal(0, offsets, anchors) + rng.normal(0, noise, flat.shape)
    metres += WALL_DELAY * walls * rng.gamma(4, 1 / 4, flat.shape)
    metres += rng.exponential(5, flat.shape) * (rng.random(flat.shape) < 1 / 30)
    scan, anchor = np.nonzero(distance + 3 * walls < REACH)
    return replace(scans, ranges=Ranges.of(len(scans), scan, anchor, metres[scan, anchor], building.emitters))
