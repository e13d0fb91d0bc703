"""Tracking as users meet it, on a simulated building."""

from datetime import UTC, datetime
from functools import cache
from itertools import groupby

import numpy as np
import pytest

import roomprint
from roomprint import RoomprintError, Scans
from roomprint.model import Step, TrackState
from roomprint.simulation import Building

BUILDING = Building(rooms=7, emitters=16)
SURVEY = BUILDING.survey(sessions=3, points=8, scans=3)
WALK = BUILDING.walk(400)
DOORS = roomprint.Layout(BUILDING.layout.doors)
HALL = max(BUILDING.rooms, key=np.ravel(DOORS.doors).tolist().count)
FIRST, *_, LAST = (room for room in BUILDING.rooms if room != HALL)
both_labels = pytest.mark.parametrize("positions", [False, True])


@cache
def fitted(positions=False):
    return roomprint.fit(SURVEY if positions else SURVEY.with_columns(x=None, y=None), layout=DOORS)


def scans_in(room, count, seed=0):
    x, y = np.mean(next(outline.points for outline in BUILDING.layout.outlines if outline.room == room), axis=0)
    return BUILDING.scan(np.full(count, x), y, seed=seed).dicts()


def rooms_of(scans, positions=False):
    tracker = fitted(positions).tracker()
    return [tracker.update(scan, 3.0 * step).room for step, scan in enumerate(scans)]


def changes(rooms):
    return len(list(groupby(rooms))) - 1


@both_labels
def test_tracking_beats_single_scans(positions):
    model, blind = fitted(positions), WALK.unlabelled()
    alone, live, replay = model.locate_all(blind), model.track(blind, live=True), model.track(blind)
    assert np.mean(alone.room == WALK.room) < min(np.mean(fixes.room == WALK.room) for fixes in (live, replay))
    assert abs(np.nanmean(live.probability) - np.mean(live.room == WALK.room)) < 0.1
    if positions:
        errors = [np.hypot(fixes.x - WALK.x, fixes.y - WALK.y) for fixes in (alone, live, replay)]
        assert np.nanmean(errors[0]) > np.nanmean(errors[1]) > np.nanmean(errors[2])
        assert 0.8 < np.mean(errors[1] <= live.radius) < 0.99


@both_labels
def test_a_phone_lying_by_a_wall_for_an_hour_does_not_flicker(positions):
    model, rng = fitted(positions), np.random.default_rng(0)
    outlines = [np.array(outline.points) for outline in BUILDING.layout.outlines]
    walls = [
        0.9 * (points[side] + points[side - 1]) / 2 + 0.1 * points.mean(0) for points in outlines for side in (0, 1)
    ]
    hours = [BUILDING.scan(np.full(1200, x), y, 0, 0).dicts() for x, y in walls]
    flicker, scans = max(((changes(model.locate_all(hour).room), hour) for hour in hours), key=lambda pair: pair[0])
    rooms = rooms_of([{} if rng.random() < 0.1 and step else scan for step, scan in enumerate(scans)], positions)
    assert flicker > 300
    assert changes(rooms) <= 8
    assert None not in rooms


@both_labels
def test_a_quick_walk_is_followed_by_the_second_scan_as_a_rule(positions):
    lags, astray = [], []
    for seed in range(32):
        rooms = rooms_of(scans_in(FIRST, 60, seed) + scans_in(HALL, 1, seed) + scans_in(LAST, 30, seed), positions)
        arrived = rooms.index(LAST, 61)
        lags.append(arrived - 61)
        astray += [room != FIRST for room in rooms[5:60]] + [room != LAST for room in rooms[arrived:]]
    assert (np.quantile(lags, [0.5, 0.75]) <= [1, 2]).all()
    assert np.mean(astray) < 0.005


@pytest.mark.parametrize("emitters", [30, 120, 400])
def test_a_walker_is_followed_among_many_emitters_that_come_and_go(emitters):
    building = Building(20, emitters)
    model, walk = roomprint.fit(building.survey().with_columns(x=None, y=None)), building.walk(1000)
    alone, live = model.locate_all(walk, always_guess=True), model.track(walk, live=True, always_guess=True)
    assert np.mean(live.room == walk.room) > np.mean(alone.room == walk.room) - 0.03


@both_labels
def test_a_cached_scan_is_one_scan_of_evidence(positions):
    tracker, scan = fitted(positions).tracker(), WALK.dicts()[0]
    assert len({tracker.update(scan, 3.0 * step) for step in range(30)}) == 1


def test_after_a_long_gap_the_past_is_forgotten():
    old, new, scan = fitted().tracker(), fitted().tracker(), scans_in(LAST, 1)[0]
    for step, earlier in enumerate(scans_in(FIRST, 20)):
        old.update(earlier, step)
    assert old.update(scan, 5000) == new.update(scan, 5000)


def test_a_late_scan_does_not_move_the_tracker():
    tracker = fitted().tracker()
    fix = tracker.update(scans_in(FIRST, 1)[0], datetime(2026, 3, 1, 12, tzinfo=UTC))
    assert tracker.update(scans_in(LAST, 1)[0], datetime(2026, 3, 1, 11, tzinfo=UTC)) == fix


def test_silence_keeps_the_room_for_a_minute_and_then_is_unknown():
    rooms = rooms_of(scans_in(FIRST, 1) + [{}] * 30)
    assert (rooms[20], rooms[21]) == (FIRST, None)


def test_leaving_the_site_is_unknown_and_returning_is_found():
    outside = [{"passing": -50.0 - step} for step in range(10)]
    rooms = rooms_of(scans_in(FIRST, 10) + outside + scans_in(LAST, 3))
    assert (rooms[9], rooms[19], rooms[-1]) == (FIRST, None, LAST)


@both_labels
def test_stored_steps_chunks_and_whole_tables_agree(positions):
    model, blind = fitted(positions), WALK.unlabelled()
    whole = model.track(blind, live=True)
    chunks = model.track_chunks((blind.take(rows) for rows in np.split(np.arange(400), 4)), live=True)
    assert np.concatenate([fixes.probability for fixes in chunks]) == pytest.approx(whole.probability, nan_ok=True)
    stored = TrackState().to_bytes()
    for scan, time, expected in zip(blind.dicts(), blind.time, whole, strict=True):
        state, fix = model.step(TrackState.from_bytes(stored), scan, time)
        stored = state.to_bytes()
        assert len(stored) < 2000
        assert (fix.room, fix.probability, fix.x) == pytest.approx((expected.room, expected.probability, expected.x))


def test_many_tracks_step_together_as_each_does_alone():
    model, scans, random = fitted(), [*WALK.dicts()[:40], {}], np.random.default_rng(0)
    states = [None] * 12
    for time in range(0, 90, 3):
        steps = [
            Step(
                state,
                scans[random.integers(36, 41)],
                time - 9 * (random.random() < 0.2),
                offline=model.emitters[: n % 3],
            )
            for n, state in enumerate(states)
        ]
        together, alone = model.step_all(steps), [model.step(*step) for step in steps]
        assert [(state.to_bytes(), fix) for state, fix in together] == [(state.to_bytes(), fix) for state, fix in alone]
        states = [state for state, _ in together]


def test_devices_are_tracked_apart():
    other = BUILDING.walk(400, seed=1).with_columns(device="other", session=WALK.session)
    together = fitted().track(Scans.concat([WALK, other]).take(np.arange(800).reshape(2, -1).T.ravel()))
    assert list(together)[::2] == list(fitted().track(WALK))


def test_without_times_an_interval_is_assumed_and_said(caplog):
    fixes = fitted().track(WALK.with_columns(time=None))
    assert np.mean(fixes.room == WALK.room) > 0.8
    assert "3 s apart" in caplog.text


def test_a_time_that_is_no_time_is_named():
    with pytest.raises(RoomprintError, match="datetime or a number"):
        fitted().tracker().update({}, "noon")


def test_a_still_device_between_two_like_rooms_keeps_one_and_does_not_grow_sure():
    def scans(count, level):
        return [
            dict(zip("abcdef", row, strict=True)) for row in rng.normal([level, *[-70] * 5], 2.5, (count, 6)).tolist()
        ]

    rng = np.random.default_rng(0)
    model = roomprint.fit(Scans.from_dicts(scans(200, -56) + scans(200, -64), room=["bed"] * 200 + ["sofa"] * 200))
    fixes = model.track(Scans.from_dicts(scans(1200, -60), time=3.0 * np.arange(1200)), live=True)
    assert changes(fixes.room[40:]) <= 1
    assert np.median(fixes.probability) < 0.8
