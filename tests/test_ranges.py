"""Ranges from Wi-Fi RTT or UWB, from the survey or the layout to the fix, on simulated sites."""

from dataclasses import replace

import numpy as np
import pytest

import roomprint
from roomprint.core.layout import Emitter, Layout
from roomprint.core.scans import Ranges, Scans
from roomprint.simulation import Building
from roomprint.simulation.phone import with_ranges

BUILDING = Building(rooms=10, emitters=10)
CORNERS = np.array([0, 10, 20, 20 + 15j, 10 + 15j, 15j])
NAMES = [f"anchor-{number}" for number in range(len(CORNERS))]
HALL = Layout(emitters=tuple(Emitter(name, x=at.real, y=at.imag) for name, at in zip(NAMES, CORNERS, strict=True)))
OFFSETS = np.array([1.5, -2, 0.3, 2.5, -1, 0])


def in_the_hall(count, offsets=0.0, noise=0.1, seed=0):
    """Scans that have ranges and no levels."""
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 20, count) + 1j * rng.uniform(0, 15, count)
    metres = np.hypot(np.abs(points[:, None] - CORNERS), 1) + offsets + rng.normal(0, noise, (count, len(CORNERS)))
    scan, anchor = np.indices(metres.shape).reshape(2, -1)
    scans = Scans.from_dicts([{}] * count, x=points.real, y=points.imag)
    return replace(scans, ranges=Ranges.of(count, scan, anchor, metres.ravel(), NAMES))


def without_levels(scans):
    return replace(scans, readings=scans.readings.keep(np.zeros(len(scans.readings.value), bool)))


def ranges_of(scans, row):
    own = scans.ranges.readings.take(np.array([row]))
    return {scans.ranges.emitters[anchor]: float(metres) for anchor, metres in zip(own.emitter, own.value, strict=True)}


def misses(fixes, scans):
    """NaN where a scan is called unknown."""
    return np.hypot(fixes.x - scans.x, fixes.y - scans.y)


def mean_error(model, scans):
    return misses(model.locate_all(scans.unlabelled()), scans).mean()


@pytest.fixture(scope="module")
def survey():
    return with_ranges(BUILDING, BUILDING.survey(2, 5, 2), anchors=5)


@pytest.fixture(scope="module")
def model(survey):
    return roomprint.fit(survey)


@pytest.fixture(scope="module")
def walk():
    return with_ranges(BUILDING, BUILDING.walk(100, interval=1, stay=3), anchors=5, seed=1)


def test_behind_walls_a_survey_needs_no_placed_anchors(model, walk):
    fixes = model.locate_all(walk.unlabelled(), always_guess=True)
    levels = model.locate_all(replace(walk, ranges=None), always_guess=True)
    assert misses(fixes, walk).mean() < 0.5 * misses(levels, walk).mean()
    assert 0.8 <= (misses(fixes, walk) <= fixes.radius).mean() < 1
    assert (fixes.room == walk.room).mean() > 0.9


def test_a_scan_needs_no_levels(model, walk):
    fixes = model.locate_all(without_levels(walk))
    assert fixes.known.mean() > 0.9
    assert np.nanmean(misses(fixes, walk)) < 0.8


def test_tracking_adds_to_the_ranges(model, walk):
    alone = misses(model.locate_all(walk, always_guess=True), walk).mean()
    assert misses(model.track(walk, always_guess=True), walk).mean() < alone


@pytest.mark.parametrize("levels", [True, False])
def test_one_scan_at_a_time_and_a_saved_model_give_the_same_fixes(model, walk, levels):
    scans = (walk if levels else without_levels(walk)).take(np.arange(12))
    alone, tracked = model.locate_all(scans), model.track(scans, live=True)
    model = roomprint.Model.from_bytes(model.to_bytes())
    tracker = model.tracker()
    for row, scan in enumerate(scans.dicts()):
        ranges = ranges_of(scans, row)
        assert model.locate(scan, ranges=ranges).x == pytest.approx(alone.x[row], abs=1e-3)
        assert tracker.update(scan, scans.time[row], ranges=ranges).x == pytest.approx(tracked.x[row], abs=1e-3)


def test_a_burst_takes_the_median_range(model):
    burst = with_ranges(BUILDING, BUILDING.scan([5.0] * 15, 7, session="one"), anchors=5, noise=1.0)
    together = misses(model.locate_all(burst, by="session"), burst).mean()
    assert together < misses(model.locate_all(burst, always_guess=True), burst).mean()


def test_a_survey_needs_no_levels_and_learns_each_offset_and_a_devices_shift():
    model = roomprint.fit(in_the_hall(40, OFFSETS))
    assert np.abs(model.locator.ranging.anchors.points - CORNERS).mean() < 0.3
    assert mean_error(model, in_the_hall(40, OFFSETS, seed=1)) < 0.15
    assert mean_error(model, in_the_hall(40, OFFSETS + 2, seed=1)) < 0.2


def test_placed_anchors_need_no_survey():
    model = roomprint.fit(layout=HALL)
    assert mean_error(model, in_the_hall(40)) < 0.15
    assert mean_error(model, in_the_hall(40, offsets=np.array([0, 0, 6, 0, 0, 0]))) < 0.3
    assert mean_error(model, in_the_hall(40, offsets=-2)) < 0.7


def test_use_shows_the_offsets_of_placed_anchors():
    model = roomprint.fit(in_the_hall(80, OFFSETS, noise=0.3).unlabelled(), layout=HALL)
    np.testing.assert_allclose(model.locator.ranging.anchors.offset, OFFSETS, atol=0.4)
    assert mean_error(model, in_the_hall(40, OFFSETS, noise=0.3, seed=1)) < 0.4


def test_ranges_tell_rooms_apart_without_positions(survey, walk):
    model = roomprint.fit(survey.with_columns(x=None, y=None))
    wrong, without = (
        (model.locate_all(scans, always_guess=True).room != walk.room).mean()
        for scans in (walk, replace(walk, ranges=None))
    )
    assert wrong < 0.75 * without


def test_ranges_to_strangers_change_nothing(model, walk):
    scan = walk.dicts()[0]
    assert model.locate(scan, ranges={"stranger": 3.0}) == model.locate(scan)
    assert not model.locate({}, ranges={"stranger": 3.0}).known


@pytest.mark.parametrize("ranges", [{"a": "far"}, [3.0], {"a": [1, 2]}, 4.0])
def test_malformed_ranges_are_refused(model, ranges):
    with pytest.raises(roomprint.RoomprintError, match="anchor to its metres"):
        model.locate({}, ranges=ranges)


def test_ranges_in_millimetres_are_named(model, survey):
    readings = survey.ranges.readings
    long = replace(survey, ranges=survey.ranges._replace(readings=readings._replace(value=1000 * readings.value)))
    for attempt in (roomprint.fit, model.locate_all):
        with pytest.raises(roomprint.RoomprintError, match="in metres"):
            attempt(long)
