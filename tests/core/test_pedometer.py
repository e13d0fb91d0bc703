from dataclasses import replace

import numpy as np
import pytest

from roomprint.core.pedometer import PACE, Pedometer
from roomprint.core.waypoints import between_waypoints
from roomprint.simulation import Building
from roomprint.simulation.phone import STEP, sensed_walk

BUILDING = Building(rooms=5, emitters=10)


def paces_of(samples):
    return Pedometer().count(samples)[1]


@pytest.fixture(scope="module")
def walk():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("roomprint.simulation.phone.COMPASS", 0)
        return sensed_walk(BUILDING, 120, interval=0.2, bearing=0)


def heading_errors(scans, paces):
    steps = paces[paces["length"] > 0]
    true = np.radians(90 - scans.heading[np.searchsorted(scans.time, steps["time"] - 0.4)])
    return np.abs(np.angle(np.exp(1j * (steps["heading"] - true))))


def test_steps_add_up_to_the_walk(walk):
    scans, samples = walk
    paces = paces_of(samples)
    metres = np.hypot(np.diff(scans.x), np.diff(scans.y)).sum()
    assert np.count_nonzero(paces["length"]) == pytest.approx(metres / STEP, rel=0.15)
    assert paces["length"].sum() == pytest.approx(metres, rel=0.15)
    assert np.median(heading_errors(scans, paces)) < 0.05


def test_pieces_give_the_same_paces_as_the_whole(walk):
    samples, state, pieces = walk[1], b"", []
    cuts = np.sort(np.random.default_rng(0).integers(len(samples), size=200))
    for rows in np.split(np.arange(len(samples)), cuts):
        pedometer, paces = Pedometer(state).count(samples.take(rows))
        state = pedometer.state
        pieces.append(paces)
    assert np.concatenate(pieces).tobytes() == paces_of(samples).tobytes()
    assert len(state) == 224
    assert not len(Pedometer(state).count(samples.take(np.arange(1000)))[1])


@pytest.mark.parametrize("kept", [0.1, 0.25, 1.0])
def test_any_rate_however_uneven_gives_the_same_distance(walk, kept):
    quick = sensed_walk(BUILDING, 120, interval=0.2, rate=200)[1]
    uneven = quick.take(np.random.default_rng(0).random(len(quick)) < kept)
    assert paces_of(uneven)["length"].sum() == pytest.approx(paces_of(walk[1])["length"].sum(), rel=0.1)


def test_each_sensor_may_have_rows_of_its_own(walk):
    scans, samples = walk
    turn = np.arange(len(samples))[:, None] % 2
    apart = replace(
        samples,
        acceleration=np.where(turn, samples.acceleration, np.nan),
        rotation=np.where(turn, np.nan, samples.rotation),
    )
    assert np.median(heading_errors(scans, paces_of(apart))) < 0.05


def test_without_a_rotation_the_field_is_the_compass(walk):
    scans, samples = walk
    paces = paces_of(replace(samples, rotation=samples.rotation * np.nan))
    assert np.median(heading_errors(scans, paces)) < 0.35


def test_a_pocket_has_steps_but_no_heading():
    paces = paces_of(sensed_walk(BUILDING, 60, carried="pocket")[1])
    assert np.count_nonzero(paces["length"]) > 40
    assert np.isnan(paces["heading"]).all()


def test_a_trolley_has_no_steps():
    assert not paces_of(sensed_walk(BUILDING, 60, carried="trolley")[1])["length"].any()


def test_no_pace_spans_a_gap(walk):
    samples = walk[1]
    seconds = samples.time - samples.time[0]
    paces = paces_of(samples.take((seconds < 40) | (seconds > 50)))
    assert paces["seconds"].sum() == pytest.approx(110, abs=2.5)


WAYPOINT_TIME, WAYPOINTS = np.array([0.0, 10, 20]), np.array([[0.0, 0], [8, 0], [8, 4]])


def test_without_steps_scans_lie_between_waypoints_by_time():
    placed = between_waypoints(np.array([-1.0, 0, 5, 15, 20, 21]), WAYPOINT_TIME, WAYPOINTS)
    np.testing.assert_allclose(placed, [[np.nan] * 2, [0, 0], [4, 0], [8, 2], [8, 4], [np.nan] * 2])


def test_steps_show_a_pause_and_a_leg_without_them_goes_by_time():
    paces = np.zeros(12, PACE)
    paces["time"], paces["seconds"] = np.arange(1, 13), 1
    paces["length"][6:] = 0.7
    placed = between_waypoints(np.array([5.0, 8, 15, 25]), WAYPOINT_TIME, WAYPOINTS, paces)
    np.testing.assert_allclose(placed, [[0, 0], [4, 0], [8, 2], [np.nan] * 2], atol=1e-5)


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_waypoints_place_nothing(count):
    assert np.isnan(between_waypoints(np.array([5.0]), WAYPOINT_TIME[:count], WAYPOINTS[:count])).all()
