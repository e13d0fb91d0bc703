"""A simulated walk with the phone tilted, saved in several ways."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

from roomprint import RoomprintError
from roomprint.formats import read_inertial

TIME = np.arange(200) / 50
TILT = Rotation.from_euler("xz", [60, 100], degrees=True)
BOUNCE = TILT.inv().apply(np.outer(1.5 * np.sin(4 * np.pi * TIME), [0, 0, 1]))
ACCELERATION = BOUNCE + TILT.inv().apply([0, 0, 9.80665])
WALK = pl.DataFrame(ACCELERATION, ["ax", "ay", "az"]).with_columns(
    **dict(zip(("qx", "qy", "qz", "qw"), TILT.as_quat(canonical=True), strict=True)),
    mx=20.0,
    my=5.0,
    mz=-40.0,
    pressure=990.5,
    time=1700000000 + TIME,
    device=pl.lit("phone"),
)
A, Q, M = pl.col("ax", "ay", "az"), pl.col("qx", "qy", "qz", "qw"), pl.col("mx", "my", "mz")

SAVED_AS = {
    "plain": WALK,
    "shuffled": WALK.sample(fraction=1, shuffle=True, seed=0),
    "in g, gauss and Pa": WALK.with_columns(A / 9.80665, M / 100, pl.col("pressure") * 100),
    "in nT and kPa": WALK.with_columns(M * 1000, pl.col("pressure") / 10),
    "in milligauss": WALK.with_columns(M * 10).rename({f"m{axis}": f"Mag_{axis} (mG)" for axis in "xyz"}),
    "with the sign of iOS": WALK.with_columns(-A),
    "without qw": WALK.drop("qw"),
    "in nanoseconds": WALK.with_columns((pl.col("time") * 1000).round().cast(int) * 10**6),
    "each sensor at its own rate": pl.concat(
        [WALK.select(A, "time", "device"), WALK.drop(A).gather_every(30).with_columns(pl.col("time") - 0.005)],
        how="diagonal",
    ),
}


@pytest.mark.parametrize("frame", SAVED_AS.values(), ids=SAVED_AS)
def test_ways_of_saving_change_nothing(save, frame):
    walk = read_inertial(save(frame.write_csv()))
    np.testing.assert_allclose(walk.time - 1700000000, TIME, atol=1e-5)
    np.testing.assert_allclose(walk.acceleration, ACCELERATION)
    np.testing.assert_allclose(np.hstack([walk.rotation, walk.field]), WALK.select(Q, M))
    np.testing.assert_allclose(walk.pressure, 990.5)
    assert (set(walk.device), set(walk.session)) == ({"phone"}, {""})


def test_each_device_has_its_own_units_and_sensors():
    other = WALK.select(A / 9.80665, "time", device=pl.lit("watch"))
    walks = read_inertial(pl.concat([WALK, other], how="diagonal"))
    watch = read_inertial(walks).take(walks.device == "watch")
    np.testing.assert_allclose(watch.acceleration, ACCELERATION)
    assert np.isnan(watch.rotation).all() and np.isnan(watch.pressure).all()


def test_a_gap_is_named_and_not_bridged(caplog):
    late = WALK.select(A, pl.col("time") + 60, "device")
    walk = read_inertial(pl.concat([WALK, late], how="diagonal"))
    assert np.isnan(walk.pressure).tolist() == [False] * 200 + [True] * 200
    assert "1 gap, 56 s" in caplog.text


@pytest.mark.parametrize(
    ("frame", "left_out"),
    [(WALK.with_columns(M * 10), "field"), (WALK.with_columns(-pl.col("qw")), "rotation")],
)
def test_a_sensor_that_cannot_be_right_is_left_out_and_named(caplog, frame, left_out):
    assert np.isnan(getattr(read_inertial(frame), left_out)).all()
    assert f"{left_out}, which cannot be right" in caplog.text


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (WALK.with_columns(pl.DataFrame(BOUNCE, ["ax", "ay", "az"])), "with gravity"),
        (WALK.gather_every(10), "0.2 s apart"),
        (WALK.with_columns(pl.col("time").floor()), "1 s apart"),
        (WALK.drop("ay"), "'ay' is missing"),
        (WALK.drop("time"), "'time' is missing"),
        (WALK.select("time", "device"), "no inertial samples"),
    ],
)
def test_refusals(frame, message):
    with pytest.raises(RoomprintError, match=message):
        read_inertial(frame)
