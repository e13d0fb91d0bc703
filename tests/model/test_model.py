"""The default method in the situations where room trackers tend to fail, on simulated scans."""

from dataclasses import replace

import numpy as np
import pytest

import roomprint
from roomprint import Layout, RoomprintError, Scans
from roomprint.simulation import Building

BUILDING = Building(rooms=6, emitters=12, seed=2)  # in which every emitter is heard often
SURVEY = BUILDING.survey(sessions=3, points=8, scans=2).with_columns(x=None, y=None)
LATER = BUILDING.survey(sessions=2, points=10, scans=1, seed=1)
FIRST, SECOND = BUILDING.rooms[1], BUILDING.rooms[-1]


@pytest.fixture(scope="module")
def model():
    return roomprint.fit(SURVEY)


def accuracy(model, scans):
    return np.mean(model.locate_all(scans.unlabelled()).room == scans.room)


def changed(scans, change):
    levels = [{name: change(name, level) for name, level in scan.items()} for scan in scans.dicts()]
    return Scans.from_dicts(levels, room=scans.room)


def subjects(health, kind):
    return [finding.subjects for finding in health.findings if finding.kind == kind]


def test_one_learned_room_is_told_from_elsewhere():
    model = roomprint.fit(SURVEY.take(SURVEY.room == FIRST))
    assert accuracy(model, LATER.take(LATER.room == FIRST)) >= 0.95
    assert model.locate({"elsewhere-1": -50, "elsewhere-2": -70}) == roomprint.Fix(known=False)


def test_two_labels_for_one_spot_share_the_probability_and_are_named():
    scans = BUILDING.scan(np.full(300, 2.0), 2.0, 0, 0, session=np.arange(300) // 20)
    scans = scans.with_columns(x=None, y=None, room=np.where(np.arange(300) // 20 % 2, "bed", "sofa"))
    model = roomprint.fit(scans.take(np.arange(240)))
    assert model.locate_all(scans.take(np.arange(240, 300))).probability.mean() == pytest.approx(0.5, abs=0.1)
    assert subjects(model.check(), "confused") == [("bed", "sofa")]
    assert not subjects(model.check(), "mislabelled")


def test_rooms_are_found_with_half_the_emitters_off_and_check_names_them(model):
    distance = np.hypot(*(BUILDING.emitter_positions[:, :2] - [LATER.x.mean(), LATER.y.mean()]).T)
    off = sorted(BUILDING.emitters[e] for e in np.argsort(distance)[6:])
    recent = changed(LATER, lambda name, level: None if name in off else level)
    assert accuracy(model, recent) > 0.7
    assert subjects(model.check(recent), "vanished") == [tuple(off)]


def test_a_moved_and_a_new_emitter_are_survived_and_named(model):
    moved, rng = BUILDING.emitters[0], np.random.default_rng(0)
    recent = Scans.from_dicts(
        [scan | {moved: rng.uniform(-90, -30), "new": -40} for scan in LATER.dicts()], room=LATER.room
    )
    assert accuracy(model, recent) > 0.7
    assert subjects(model.check(recent), "new") == [("new",)]
    walk, far = BUILDING.walk(600, interval=5, stay=60), BUILDING.emitters[4]
    beside = [scan | {moved: scan.get(far, -95)} for scan in walk.dicts()]
    assert subjects(model.check(Scans.from_dicts(beside, time=walk.time)), "changed") == [(moved,)]


def test_an_unmet_weak_phone_is_located_and_raises_no_alarm(model):
    weak = changed(LATER, lambda _, level: 0.9 * level - 16)
    assert accuracy(model, weak) > accuracy(model, LATER) - 0.08
    assert model.check(weak) == model.check(LATER) == model.check()


def test_foreign_and_faint_scans_are_unknown(model):
    assert model.locate_all(LATER).known.mean() >= 0.98
    for scan in [{}, {"foreign": -40}, *({emitter: -95} for emitter in BUILDING.emitters)]:
        assert not model.locate(scan).known
        assert model.locate(scan, always_guess=True).room in BUILDING.rooms


def test_an_unsurveyed_building_is_unknown():
    campus = Building(rooms=12, emitters=60, buildings=2)
    survey, later = campus.survey(), campus.survey(1, seed=1)
    known = roomprint.fit(survey.take(survey.building == survey.building[0])).locate_all(later).known
    assert np.mean(known == (later.building == survey.building[0])) > 0.98


def test_a_scan_with_wifi_off_is_judged_on_bluetooth():
    kinds = (np.arange(12) % 2).astype(np.int8)
    model = roomprint.fit(replace(SURVEY, kinds=kinds))
    bluetooth = replace(LATER, kinds=kinds, readings=LATER.readings.keep(kinds[LATER.readings.emitter] == 1))
    only = roomprint.fit(replace(SURVEY, readings=SURVEY.readings.keep(kinds[SURVEY.readings.emitter] == 1)))
    assert accuracy(model, bluetooth) > accuracy(only, bluetooth) - 0.05
    assert not subjects(model.check(bluetooth), "vanished")


def test_cached_scans_change_neither_the_answers_nor_the_accuracy_shown(model):
    cached = roomprint.fit(SURVEY.take(np.repeat(np.arange(len(SURVEY)), np.where(np.arange(len(SURVEY)) % 9, 1, 30))))
    assert np.mean(cached.locate_all(LATER).room == model.locate_all(LATER).room) > 0.98
    assert cached.health.accuracy == pytest.approx(model.health.accuracy, abs=0.01)


def test_the_accuracy_shown_is_that_of_later_visits(model):
    assert (model.health.held_out, model.health.optimistic) == ("sessions", False)
    assert model.health.accuracy == pytest.approx(accuracy(model, LATER), abs=0.08)
    assert np.nanmean(model.locate_all(LATER).probability) == pytest.approx(accuracy(model, LATER), abs=0.08)
    assert "optimistic" in roomprint.fit(BUILDING.survey(sessions=1)).health.summary


def test_a_mislabelled_session_is_named():
    session = SURVEY.session[SURVEY.room == FIRST][0]
    model = roomprint.fit(SURVEY.with_columns(room=np.where(SURVEY.session == session, SECOND, SURVEY.room)))
    assert subjects(model.check(), "mislabelled") == [(session, SECOND, FIRST)]


def test_a_thin_room_is_named():
    thin = SURVEY.take((SURVEY.room != FIRST) | (np.cumsum(SURVEY.room == FIRST) <= 3))
    assert subjects(roomprint.fit(thin).check(), "thin") == [(FIRST,)]


def test_one_scan_and_a_table_give_the_same_fix(model):
    for scan, expected in zip(LATER.dicts(), model.locate_all(LATER), strict=True):
        respelled = {name.upper().replace(":", "-"): level for name, level in scan.items()}
        assert replace(model.locate(respelled | {"impossible": 42}), rooms=()) == expected


@pytest.mark.parametrize(
    ("survey", "options", "cause"),
    [
        (SURVEY.unlabelled(), {}, "no labelled scan"),
        (Scans.from_dicts([{}], room="hall"), {}, "radio was on"),
        (SURVEY.with_columns(x=np.inf, y=0), {}, "infinite"),
        (SURVEY, {"method": "magic"}, "magic"),
        (SURVEY, {"k": 3}, "no option 'k'"),
        (SURVEY, {"method": "knn", "k": "many"}, "a whole number"),
        (SURVEY, {"layout": Layout(((FIRST, SECOND + "s"),))}, f"Did you mean '{SECOND}'"),
    ],
)
def test_what_cannot_be_fitted_is_named(survey, options, cause):
    with pytest.raises(RoomprintError, match=cause):
        roomprint.fit(survey, **options)


@pytest.mark.parametrize("scan", ["kitchen", {"a": "loud"}, [[-50]], None])
def test_what_is_no_scan_is_named(model, scan):
    with pytest.raises(RoomprintError, match="maps each emitter to its dBm"):
        model.locate(scan)
