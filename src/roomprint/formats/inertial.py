"""The inertial table: what a phone's sensors measured, in whichever units and at whichever rates."""

import logging
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from roomprint.arrays import Floats
from roomprint.core.inertial import Inertial
from roomprint.formats.cells import Cells
from roomprint.formats.names import meanings, plain, unit
from roomprint.formats.options import Options
from roomprint.formats.sources import read_each
from roomprint.formats.table import Table, counted, listed
from roomprint.formats.times import Clock

log = logging.getLogger(__name__)

GRAVITY = 9.80665
SLOWEST = 15  # Hz; a little under the 20 that are asked for, which a phone keeps only roughly
GAP = 1.0  # seconds without a sample
STRIDES = 2.0  # seconds over which walking averages out, and gravity is left
UPRIGHT = 0.8  # the cosine of the angle that may lie between gravity and the rotation's "up"

_WALK = ("device", "session")


class Quantity(NamedTuple):
    name: str
    columns: tuple[str, ...]
    title: str  # the pattern of a plain title, before its axis
    usual: tuple[float, float]  # of its size, in the first of its units
    units: Mapping[str, float]  # those that its size tells apart
    lasts: float  # seconds for which a sample holds

    @property
    def is_given(self) -> pl.Expr:
        return pl.col(self.columns[0]).is_not_null()


ACCELERATION = Quantity(
    "acceleration",
    ("ax", "ay", "az"),
    "a|acc|acce|accel|acceleration|accelerometer",
    (8, 12),
    {"m/s²": 1, "g": GRAVITY, "mg": GRAVITY / 1000, "ft/s²": 0.3048},
    GAP,
)
ROTATION = Quantity("rotation", ("qx", "qy", "qz", "qw"), "q|quat|quaternion", (0.95, 1.05), {"": 1}, GAP)
FIELD = Quantity(
    "magnetic field",
    ("mx", "my", "mz"),
    "m|mag|magn|magnetometer|magneticfield",
    (15, 150),
    {"µT": 1, "gauss": 100, "nT": 1e-3, "mT": 1e3, "T": 1e6},
    GAP,
)
PRESSURE = Quantity(
    "pressure",
    ("pressure",),
    "pressure|barometer|baro",
    (550, 1100),
    {"hPa": 1, "Pa": 0.01, "kPa": 10, "bar": 1000},
    5.0,
)
QUANTITIES = (ACCELERATION, ROTATION, FIELD, PRESSURE)
# Their sizes are those of other units or of an uncalibrated sensor, so only a title can name them.
TITLED_UNITS = {"mx": {"ut": 1, "μt": 1, "mg": 0.1}, "pressure": {"mmhg": 1.33322, "inhg": 33.8639, "atm": 1013.25}}


def read_inertial(source: Any, **options: Any) -> Inertial:
    """Read an inertial table or a phone's log from a path, a frame or dicts, or from a list of paths."""
    if isinstance(source, Inertial):
        return source
    samples = read_each(source, Options.parse(options), _samples, inertial=True).sort("time", maintain_order=True)
    given = [quantity.name for quantity in QUANTITIES if samples.select(quantity.is_given.any()).item()]
    walks = counted(samples.n_unique(_WALK), "walk")
    log.info("Found %s in %s, with %s.", counted(len(samples), "inertial sample"), walks, ", ".join(given))
    acceleration, rotation, field, pressure = (samples[quantity.columns].to_numpy() for quantity in QUANTITIES)
    time, device, session = (samples[name].to_numpy() for name in ("time", *_WALK))
    return Inertial(time, device, session, acceleration, rotation, field, pressure[:, 0])


def _samples(table: Table, options: Options) -> pl.DataFrame:
    cells = Cells.whole(table, options)
    titles = meanings(table.titles)
    if "time" not in titles:
        raise table.error(f"The column 'time' is missing; the columns are {listed(table.titles)}. Add it.")
    time = Clock(table, options, titles["time"], titles.get("date")).seconds(cells)
    cells.refuse(time.is_null(), titles["time"], "but every sample needs its time.")
    columns = {"time": time} | {name: cells.texts(titles.get(name)).fill_null("") for name in _WALK}
    titled = []
    for quantity in QUANTITIES:
        values, has_unit = _values(cells, quantity)
        columns |= {
            name: pl.Series(axis, nan_to_null=True) for name, axis in zip(quantity.columns, values.T, strict=True)
        }
        titled += [quantity.name] * has_unit
    samples = pl.DataFrame(columns).filter(_any_given()).unique(maintain_order=True)
    if samples.is_empty():
        raise table.error(
            f"There are no inertial samples in it; the columns are {listed(table.titles)}. "
            "Give ax, ay, az or qx, qy, qz, qw or mx, my, mz or pressure."
        )
    phones = _aligned(samples).partition_by("device")
    return pl.concat(_checked(table, phone, titled) for phone in phones)


def _any_given() -> pl.Expr:
    return pl.any_horizontal(quantity.is_given for quantity in QUANTITIES)


def _values(cells: Cells, quantity: Quantity) -> tuple[Floats, bool]:
    """Samples x axes, NaN unless a sample is whole; and whether their title settled the unit."""
    titles = [_title(cells.table, quantity, name) for name in quantity.columns]
    missing = [name for name, title in zip(quantity.columns, titles, strict=True) if not title and name != "qw"]
    if missing and any(titles):
        raise cells.table.error(f"The column {missing[0]!r} is missing. Give all of {', '.join(quantity.columns)}.")
    values = np.column_stack([cells.numbers(title).to_numpy() for title in titles])
    if quantity is ROTATION:  # Android's rotation vector leaves qw out
        implied = np.sqrt(np.maximum(1 - np.square(values[:, :3]).sum(axis=1), 0))
        values[:, 3] = np.where(np.isnan(values[:, 3]), implied, values[:, 3])
    values[~np.isfinite(values).all(axis=1) | ~values.any(axis=1)] = np.nan  # loggers write zeros until a sensor starts
    factor = TITLED_UNITS.get(quantity.columns[0], {}).get(unit(titles[0] or ""))
    return values * (factor or 1), factor is not None


def _title(table: Table, quantity: Quantity, column: str) -> str | None:
    axis = "" if quantity is PRESSURE else column[-1]
    pattern = re.compile(rf"({quantity.title}){axis}(g|ms2|ut|[hk]?pa|mbar)?")
    return next((title for title in table.titles if pattern.fullmatch(plain(title))), None)


def _aligned(samples: pl.DataFrame) -> pl.DataFrame:
    """Sensors that report at times of their own are brought onto the accelerometer's, each with its last sample."""

    def is_fresh(quantity: Quantity) -> pl.Expr:
        last = pl.when(quantity.is_given).then("time").forward_fill().over(_WALK)
        return (pl.col("time") - last <= quantity.lasts).fill_null(False)

    held = (
        pl.when(is_fresh(quantity)).then(pl.col(quantity.columns).forward_fill().over(_WALK))
        for quantity in (ROTATION, FIELD, PRESSURE)
    )
    is_acceleration_due = (
        pl.when(ACCELERATION.is_given).then("time").backward_fill().over(_WALK) - pl.col("time") <= GAP
    )
    is_between = ~ACCELERATION.is_given & (is_fresh(ACCELERATION) | is_acceleration_due.fill_null(False))
    return samples.sort("time", ACCELERATION.is_given, maintain_order=True).with_columns(held).filter(~is_between)


def _checked(table: Table, phone: pl.DataFrame, titled: list[str]) -> pl.DataFrame:
    """One device's samples in the units of `Inertial`. What cannot be right is refused, or left out and named."""
    _check_rate(table, phone.filter(ACCELERATION.is_given))
    for quantity in QUANTITIES:
        if quantity.name in titled or not phone.select(quantity.is_given.any()).item():
            continue
        size = _size(phone, quantity)
        low, high = quantity.usual
        name = next((name for name, factor in quantity.units.items() if low <= size * factor <= high), None)
        if name is None:
            phone = _without(table, phone, quantity, f"its size is about {size:.3g}, not {low:g} to {high:g}")
        elif quantity.units[name] != 1:
            table.say(f"Took the {quantity.name} to be in {name}, by its size.")
            phone = phone.with_columns(pl.col(quantity.columns) * quantity.units[name])
    return _upright(table, phone)


def _size(phone: pl.DataFrame, quantity: Quantity) -> float:
    """Of acceleration, the size of its steady part: without gravity that is near 0 in any unit."""
    vectors = phone.filter(quantity.is_given)
    if quantity is ACCELERATION:
        vectors = vectors.group_by("session", pl.col("time") // STRIDES).agg(pl.col(quantity.columns).mean())
    return float(np.median(np.linalg.norm(vectors[quantity.columns].to_numpy(), axis=1)))


def _without(table: Table, phone: pl.DataFrame, quantity: Quantity, cause: str) -> pl.DataFrame:
    cure = {
        ACCELERATION.name: "Give it in m/s², with gravity.",
        ROTATION.name: "Give the unit quaternion that turns the phone's axes into east, north and up.",
        FIELD.name: "Give the calibrated field in µT, or name the unit in the titles, as in mx (mG).",
        PRESSURE.name: "Give it in hPa.",
    }[quantity.name]
    rest = phone.with_columns(pl.lit(None, pl.Float64).alias(name) for name in quantity.columns).filter(_any_given())
    if quantity is ACCELERATION or rest.is_empty():
        raise table.error(f"The {quantity.name} cannot be right: {cause}. {cure}")
    log.warning("%s: Left out the %s, which cannot be right: %s. %s", table.name, quantity.name, cause, cure)
    return rest


def _upright(table: Table, phone: pl.DataFrame) -> pl.DataFrame:
    """Acceleration with gravity points up, once it is turned by the rotation."""
    both = phone.filter(ACCELERATION.is_given, ROTATION.is_given)
    if both.is_empty():
        return phone
    x, y, z, w = both[ROTATION.columns].to_numpy().T
    up = np.column_stack((2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)))
    cosine = np.mean(np.sum(up * both[ACCELERATION.columns].to_numpy(), axis=1)) / GRAVITY
    if cosine < -UPRIGHT:
        table.say("Turned the acceleration's sign, which is the opposite of Android's, as on iOS.")
        return phone.with_columns(-pl.col(ACCELERATION.columns))
    return phone if cosine > UPRIGHT else _without(table, phone, ROTATION, "it does not turn gravity upright")


def _check_rate(table: Table, accelerations: pl.DataFrame) -> None:
    intervals = accelerations.select(pl.col("time").diff().over(_WALK)).to_series().to_numpy()
    intervals = intervals[intervals > 0]
    if len(intervals) and (usual := np.median(intervals)) > 1 / SLOWEST:
        raise table.error(
            f"The acceleration's times are {usual:.3g} s apart, and steps need 20 Hz or more. Record it faster, "
            "write the times to the millisecond, or name their unit in the title, as in time (ms)."
        )
    if len(gaps := intervals[intervals > GAP]):
        table.say(
            f"The acceleration has {counted(len(gaps), 'gap')}, {gaps.sum():,.0f} s in all, with no steps in them."
        )
