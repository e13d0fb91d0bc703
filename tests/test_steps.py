"""A phone's steps, magnetic field and barometer, from the survey to the fix, on simulated walks."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import roomprint
from roomprint.core.earth import Anchor
from roomprint.core.layout import Doorway, Layout, Outline
from roomprint.core.pedometer import Pedometer
from roomprint.core.scans import Scans
from roomprint.evidence.magnetic import FieldMap
from roomprint.model import Step, TrackState, read_paces
from roomprint.places import Places
from roomprint.simulation import Building
from roomprint.simulation.phone import HECTOPASCALS, columns, sensed_walk, sensed_walks
from roomprint.simulation.radio import FLOOR_HEIGHT
from roomprint.tracking.walls import THROUGH_A_WALL, Walls

BUILDING = Building(rooms=10, emitters=14)


@pytest.fixture(scope="module")
def survey():
    scans, samples = sensed_walks(BUILDING, walks=4, seconds=200)
    return scans, read_paces(samples)


@pytest.fixture(scope="module")
def model(survey):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("roomprint.learning.senses.REHEARSED", 100)
        return roomprint.fit(survey[0], inertial=survey[1], layout=BUILDING.layout)


@pytest.fixture(scope="module")
def walk():
    return sensed_walk(BUILDING, 200, "phone-5", stay=6, seed=10)


def errors(model, scans, inertial=None, live=True):
    fixes = model.track(scans.unlabelled(), live=live, always_guess=True, inertial=inertial)
    return np.hypot(fixes.x - scans.x, fixes.y - scans.y), fixes


def changed(samples, **changes):
    """The paces of the samples, with a function applied to each of these columns."""
    paces = read_paces(samples)
    for own in paces.values():
        for name, change in changes.items():
            own[name] = change(own[name])
    return paces


def test_the_survey_teaches_north_and_the_stride(model):
    gait = model.locator.reckoner.gait
    assert np.degrees(gait.north) == pytest.approx(25, abs=5)
    assert gait.scale == pytest.approx(1, abs=0.15)
    assert not gait.mirrored


@pytest.mark.parametrize("live", [True, False])
def test_steps_cut_the_error_and_the_radius_stays_honest(model, walk, live):
    scans, samples = walk
    error, fixes = errors(model, scans, samples, live)
    assert error.mean() < 0.6 * errors(model, scans, live=live)[0].mean()
    assert (error <= fixes.radius).mean() > 0.8
    assert (fixes.room == scans.room).mean() > 0.9


def test_the_field_adds_to_the_steps(model, walk):
    without = changed(walk[1], field=lambda field: field * np.nan)
    assert errors(model, *walk)[0].mean() < 0.9 * errors(model, walk[0], without)[0].mean()


def test_a_field_that_differs_from_walk_to_walk_is_trusted_less():
    rng = np.random.default_rng(0)
    walk, along = np.divmod(np.arange(800), 100)
    steps = walk, np.zeros(800, int), 0.6 * along + 0j, np.ones(800, complex), np.full(800, 0.6)
    noise = rng.normal(0, 0.5, (800, 3))
    steady = FieldMap.fit(*steps, 5 * np.sin(along[:, None] / 3 + np.arange(3)) + noise)
    fickle = FieldMap.fit(*steps, 5 * np.sin(along[:, None] / 3 + rng.uniform(0, 7, (8, 3))[walk]) + noise)
    assert steady.worth / steady.mapped > 20 * fickle.worth / fickle.mapped


def test_a_survey_with_rough_positions_gets_a_smoother_map():
    rng = np.random.default_rng(0)
    walk, along = np.divmod(np.arange(800), 100)
    field = 5 * np.sin(along[:, None] / 2 + np.arange(3)) + rng.normal(0, 0.5, (800, 3))
    exact, rough = (
        FieldMap.fit(walk, np.zeros(800, int), 0.6 * along + off, np.ones(800, complex), np.full(800, 0.6), field)
        for off in (0j, rng.normal(0, 2, (8, 2)).view(complex)[walk, 0])
    )
    assert exact.fine.cell < rough.fine.cell


def test_other_units_an_uneven_rate_and_gaps_give_nearly_the_same_track(model, walk):
    scans, samples = walk
    kept = (np.random.default_rng(0).random(len(samples)) < 0.6) & ((samples.time - samples.time[0]) % 50 < 47)
    table = pl.DataFrame(columns(samples.take(kept))).with_columns(
        pl.col("ax", "ay", "az") / 9.81, pl.col("mx", "my", "mz") / 100, pl.col("pressure") * 100
    )
    assert errors(model, scans, table)[0].mean() < 0.6 * errors(model, scans)[0].mean()


@pytest.mark.parametrize("live", [True, False])
def test_the_same_input_gives_the_same_fixes(model, walk, live):
    np.testing.assert_array_equal(errors(model, *walk, live)[0], errors(model, *walk, live)[0])


def test_a_phone_on_a_desk_stays_put(model):
    scans, samples = sensed_walk(BUILDING, 200, stay=120, seed=11)
    still = np.flatnonzero(np.hypot(np.diff(scans.x), np.diff(scans.y)) == 0)
    assert len(still) > 50
    assert errors(model, scans, samples)[0][still].mean() <= errors(model, scans)[0][still].mean()


def test_a_ride_in_a_lift_is_followed():
    building = Building(rooms=15, emitters=15, floors=3)
    model = roomprint.fit(building.survey(2, 5, 2), layout=building.layout)
    scans, samples = sensed_walk(building, 60, seed=3, rate=20)
    last, ride = scans.take(np.array([len(scans) - 1])), np.arange(0, 40, 0.05)
    floor = np.interp(ride, (5, 15), (last.floor[0], 0 if last.floor[0] else 2))
    inside = replace(
        samples.take(np.full(len(ride), -1)),
        time=samples.time[-1] + 0.05 + ride,
        acceleration=np.outer(9.81 + (abs(ride - 5) < 0.5) - (abs(ride - 15) < 0.5), (0, 0.48, 0.88)),
        field=np.outer(60 + 30 * np.sin(ride), (0.6, 0, -0.8)),
        pressure=samples.pressure[-1] - HECTOPASCALS * FLOOR_HEIGHT * (floor - floor[0]),
    )
    ridden = building.scan(last.x[0], last.y[0], floor[::40].round(), time=inside.time[::40])
    tracker, heard = model.tracker(), Scans.concat([scans, ridden])
    tracker.sense(samples)
    tracker.sense(inside)
    fixes = [tracker.update(scan, time) for scan, time in zip(heard.dicts(), heard.time, strict=True)][-10:]
    assert {fix.floor for fix in fixes} == {floor[-1]}
    assert np.mean([np.hypot(fix.x - last.x[0], fix.y - last.y[0]) <= fix.radius for fix in fixes]) >= 0.8


def test_a_scan_at_a_time_through_stored_states_gives_the_same_fixes(model, walk):
    scans, samples = walk[0].take(np.arange(40)), walk[1]
    whole, model = errors(model, scans, samples)[1], roomprint.Model.from_bytes(model.to_bytes())
    stored, pedometer, before = b"", Pedometer(), -np.inf
    for row, (scan, time) in enumerate(zip(scans.dicts(), scans.time, strict=True)):
        pedometer, paces = pedometer.count(samples.take((samples.time > before) & (samples.time <= time)))
        [(state, fix)] = model.step_all([Step(TrackState.from_bytes(stored), scan, time, "phone-5", paces=paces)])
        stored, before = state.to_bytes(), time
        assert (fix.x, fix.y, fix.radius) == pytest.approx((whole.x[row], whole.y[row], whole.radius[row]), abs=1e-3)
    assert 3000 < len(state.cloud) < 4000
    assert not model.step(None, scan, time)[0].cloud


def test_a_tracker_takes_samples_and_moves_between_cached_scans(model, walk):
    scans, samples = walk
    tracker, misses, heard = model.tracker("phone-5"), [], scans.dicts()
    tracker.sense(samples)
    for row, time in enumerate(scans.time):
        fix = tracker.update(heard[row if row < 30 else row - row % 10], time)
        misses.append(np.hypot(fix.x - scans.x[row], fix.y - scans.y[row]) if fix.known else np.nan)
    assert np.nanmean(misses[30:]) < 1.5


@pytest.mark.parametrize("carried", ["pocket", "trolley"])
def test_a_phone_that_is_not_walked_with_gets_the_ordinary_answers(model, carried):
    scans, samples = sensed_walk(BUILDING, 60, seed=10, carried=carried)
    np.testing.assert_array_equal(errors(model, scans, samples)[0], errors(model, scans)[0])


@pytest.mark.parametrize(
    "changes",
    [
        {"heading": lambda heading: heading + 1.2},
        {"heading": lambda heading: heading + np.pi, "field": lambda field: field * (-1, -1, 1)},
        {"length": lambda length: length * (np.arange(len(length)) < 60)},
        {"heading": lambda heading: np.where(np.arange(len(heading)) // 40 % 2, np.nan, heading)},
    ],
    ids=["wrong north", "held backwards", "put on a trolley", "in and out of a pocket"],
)
def test_misleading_steps_do_no_harm(model, walk, changes):
    scans, samples = walk
    assert errors(model, scans, changed(samples, **changes))[0].mean() < 1.05 * errors(model, scans)[0].mean()


def test_without_walks_in_the_survey_north_is_the_anchors_or_is_found(walk):
    plain = roomprint.fit(BUILDING.survey(2, 5, 2))
    assert errors(plain, *walk)[0].mean() < 0.9 * errors(plain, walk[0])[0].mean()
    anchored = roomprint.fit(BUILDING.survey(1, 2, 1), layout=Layout(anchor=Anchor(50, 8, bearing=25)))
    assert np.degrees(anchored.locator.reckoner.gait.north) == pytest.approx(25)


def test_without_walks_in_the_survey_a_long_stride_is_found(walk):
    model = roomprint.fit(BUILDING.survey(2, 5, 2), layout=Layout(anchor=Anchor(50, 8, bearing=25)))
    short = changed(walk[1], length=lambda length: length / 1.35)
    assert errors(model, walk[0], short)[0].mean() < 0.8 * errors(model, walk[0])[0].mean()


def test_a_plan_whose_y_axis_points_down_works_too(survey, walk, monkeypatch):
    monkeypatch.setattr("roomprint.learning.senses.REHEARSED", 1)
    model = roomprint.fit(survey[0].with_columns(y=-survey[0].y), inertial=survey[1])
    scans = walk[0].with_columns(y=-walk[0].y)
    assert model.locator.reckoner.gait.mirrored
    assert errors(model, scans, walk[1])[0].mean() < 0.6 * errors(model, scans)[0].mean()


def test_samples_without_names_are_matched_by_time_and_a_wrong_clock_is_named(model, walk, caplog):
    scans, samples = walk[0].take(np.arange(20)), walk[1]
    nameless = replace(samples, device=np.full(len(samples), "", object), session=np.full(len(samples), "", object))
    np.testing.assert_array_equal(errors(model, scans, nameless)[0], errors(model, scans, samples)[0])
    with caplog.at_level(logging.WARNING):
        late = errors(model, scans, replace(samples, time=samples.time + 3600))[0]
    np.testing.assert_array_equal(late, errors(model, scans)[0])
    assert "same clock" in caplog.text


def test_faulty_samples_and_paces_do_no_harm(model, walk):
    scans, samples = walk[0].take(np.arange(30)), walk[1]
    spike = np.where(np.arange(len(samples)) % 500 == 499, 1e30, 0)
    faulty = replace(samples, acceleration=samples.acceleration + spike[:, None], field=samples.field + spike[:, None])
    assert errors(model, scans, faulty)[0].mean() < errors(model, scans)[0].mean()
    with pytest.raises(roomprint.RoomprintError, match="Pedometer"):
        model.step(None, scans.dicts()[0], 0.0, paces=[1, 2])


def test_the_cloud_is_given_up_when_the_sensors_stop(model, walk):
    tracker = model.tracker()
    tracker.sense(walk[1].take(np.arange(1000)))
    sizes = [
        tracker.update(scan, time) and len(tracker.state.cloud)
        for scan, time in zip(walk[0].dicts(), walk[0].time, strict=True)
    ]
    assert max(sizes) > sizes[-1] == 0


def test_the_barometer_tells_floors_that_sound_alike_apart(monkeypatch):
    monkeypatch.setattr("roomprint.simulation.radio.PER_FLOOR", 1.5)
    building = Building(rooms=15, emitters=10, floors=3)
    model = roomprint.fit(building.survey(2, 5, 2), layout=building.layout)
    scans, samples = sensed_walks(building, walks=3, seconds=400, stay=10, rate=20)
    pressure = changed(samples, length=lambda length: length * np.nan)
    off_the_stairs = (np.roll(scans.floor, 2) == scans.floor) & (np.roll(scans.floor, -2) == scans.floor)
    wrong, without = (
        (errors(model, scans, sensed)[1].floor != scans.floor)[off_the_stairs].mean() for sensed in (pressure, None)
    )
    assert wrong < 0.6 * without


def test_walls_are_passed_only_where_there_may_be_a_door():
    rooms = tuple(
        Outline(name, ((x, 0), (x + 4, 0), (x + 4, 4), (x, 4))) for name, x in zip("abc", (0, 4, 8), strict=True)
    )
    survey = Scans.from_dicts([{"e": -50}] * 3, room=list("abc"), x=[2, 6, 10], y=2)
    before = np.array([3.7 + 1j, 3.7 + 3j, 7.7 + 1j, 1 + 3.9j, 1 + 1j])
    after = before + np.array([0.6, 0.6, 0.6, 0.8j, 0.6])

    def blocked(**parts):
        walls = Walls(Places.of(survey, np.arange(3)), Layout(outlines=rooms, **parts))
        return (walls.log_likelihood(0, before, after) <= THROUGH_A_WALL).astype(int).tolist()

    assert blocked() == [0, 0, 0, 1, 0]
    assert blocked(doors=(("a", "b"), ("a", "c"))) == [0, 0, 1, 1, 0]
    assert blocked(doorways=(Doorway(4, 1),)) == [0, 1, 0, 1, 0]


@pytest.mark.parametrize("name", ["layout.toml", "layout.geojson", "layout.zip"])
def test_doorways_are_kept_in_a_layout_file(tmp_path, name):
    layout = replace(BUILDING.layout, anchor=Anchor(50, 8), doorways=(Doorway(4, 1, width=1.5),))
    roomprint.formats.write_layout(layout, tmp_path / name)
    assert roomprint.formats.read_layout(tmp_path / name).doorways == layout.doorways


def test_a_doorway_needs_a_width():
    with pytest.raises(roomprint.RoomprintError, match="width above 0"):
        Layout.from_dict({"doorways": [{"x": 1, "y": 1, "width": 0}]})
