"""What must hold in any home, over random simulated ones."""

from functools import cache
from itertools import groupby

import numpy as np
import pytest

import roomprint
from roomprint import Scans
from roomprint.simulation.homes import Home, Stay, Tag

SEEDS = range(6)


@cache
def surveyed(seed):
    home = Home(rooms=6 + seed, receivers=4 + seed, seed=seed)
    return home, roomprint.fit(Scans.concat([home.survey(seed=visit) for visit in range(3)]))


def wrong(fixes, scans):
    return np.mean(fixes.room != scans.room)


def errors(tag, interval=2.0):
    """The share of wrong rooms over all homes: of single scans, live and in replay."""
    shares = []
    for seed in SEEDS:
        home, model = surveyed(seed)
        scans = home.live(home.day(3000, seed=seed), tag, interval, seed=seed)
        tracks = (model.track(scans, live=live, always_guess=True) for live in (True, False))
        shares.append([wrong(fixes, scans) for fixes in (model.locate_all(scans, always_guess=True), *tracks)])
    return np.mean(shares, axis=0)


@pytest.mark.parametrize("interval", [1.0, 5.0])
@pytest.mark.parametrize("tag", [Tag(), Tag(body=5.0), Tag(missed=0.6), Tag(gain=-8.0)])
def test_tracking_beats_single_scans(tag, interval):
    alone, live, replay = errors(tag, interval)
    assert max(live, replay) < 0.8 * alone


def test_a_weak_or_slow_tag_is_followed_nearly_as_well_as_the_surveys():
    usual = errors(Tag())[1]
    assert errors(Tag(gain=-8.0))[1] < usual + 0.05
    assert errors(Tag(missed=0.6))[1] < usual + 0.1


def test_a_resting_tag_seldom_changes_room():
    changes = []
    for seed in SEEDS:
        home, model = surveyed(seed)
        for room in home.rooms[:4]:
            hour = home.live([Stay(room, 3600)], Tag(body=0.0), 5.0, seed=seed)
            changes.append(len(list(groupby(model.track(hour, live=True, always_guess=True).room[12:]))) - 1)
    assert np.mean(changes) < 1


def test_tracks_state_about_what_they_achieve():
    gaps = []
    for seed in SEEDS:
        home, model = surveyed(seed)
        scans = home.live(home.day(3000, seed=seed), seed=seed)
        fixes = model.track(scans, live=True)
        gaps.append(np.mean(fixes.probability[fixes.known] - (fixes.room == scans.room)[fixes.known]))
    assert abs(np.mean(gaps)) < 0.1


def test_one_more_faint_emitter_changes_nothing():
    for receivers in (16, 24):
        home = Home(rooms=receivers, receivers=receivers)
        survey, scans = home.survey(), home.live(home.day(600))
        heard = survey.dicts()
        heard[0]["stray"] = -92.0
        kinds = dict.fromkeys([*survey.emitters, "stray"], "bluetooth")
        strayed = Scans.from_dicts(heard, kinds, room=survey.room, time=survey.time, session=survey.session)
        before, after = (roomprint.fit(each).locate_all(scans, always_guess=True) for each in (survey, strayed))
        assert np.mean(before.room == after.room) > 0.98


def test_rooms_without_a_receiver_get_no_sure_answer():
    stated, known = [], []
    for seed in SEEDS:
        home = Home(rooms=9, receivers=4, seed=seed)
        scans = home.live([Stay(room, 100) for room in home.rooms], seed=seed)
        fixes = roomprint.fit(layout=home.layout).track(scans, live=True)
        served = np.isin(scans.room, [receiver.room for receiver in home.receivers])
        stated.append(np.nan_to_num(fixes.probability[~served]).mean())
        known.append(fixes.known[served].mean())
    assert np.mean(stated) < 0.65
    assert np.mean(known) > 0.9


def test_a_still_tag_keeps_its_room_while_that_rooms_receiver_is_offline():
    home = Home(rooms=6, receivers=6)
    model = roomprint.fit(layout=home.layout)
    for receiver in home.receivers:
        state, rooms = None, []
        for step, scan in enumerate(home.live([Stay(receiver.room, 1500)], Tag(body=0.0), 5.0).dicts()):
            offline = [receiver.id] * (step >= 30)
            heard = {name: level for name, level in scan.items() if name not in offline}
            state, fix = model.step(state, heard, 5.0 * step, offline=offline)
            rooms.append(fix.room)
        assert set(rooms[30:]) <= {rooms[29], None}


def test_the_state_of_another_model_starts_afresh():
    (small, few), (large, many) = surveyed(0), surveyed(5)
    state, _ = many.step(None, large.survey().dicts()[-1], 1000.0)
    scan = small.survey().dicts()[0]
    assert few.step(state, scan, 5.0)[1] == few.step(None, scan, 5.0)[1]


def test_a_track_knows_when_its_device_was_last_carried():
    home, model = surveyed(3)
    tracker = model.tracker()
    scans = home.live([Stay(home.rooms[0], 600), Stay(home.rooms[-1], 600)], Tag(body=0.0))
    for scan, time in zip(scans.dicts(), scans.time, strict=True):
        tracker.update(scan, time)
    assert 600 < tracker.state.moved - scans.time[0] < 660
