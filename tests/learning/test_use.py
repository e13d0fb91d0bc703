"""Learning from unlabelled scans, in a simulated building."""

import numpy as np
import pytest

import roomprint
from roomprint import Layout, RoomprintError, Scans
from roomprint.core.layout import Emitter
from roomprint.learning import use
from roomprint.learning.experience import KEPT_A_ROOM, Experience
from roomprint.simulation import Building
from roomprint.simulation.homes import Home, Stay, Tag

BUILDING = Building(rooms=8, emitters=12)
QUICK = BUILDING.survey(sessions=1, points=2, scans=10).with_columns(x=None, y=None, floor=None)
USE = BUILDING.walk(3000, seed=3).unlabelled()
LATER = BUILDING.survey(sessions=1, points=60, scans=1, seed=9)


@pytest.fixture(scope="module")
def learned():
    return roomprint.fit(Scans.concat([QUICK, USE]))


def test_use_fills_in_a_quick_survey(learned, right):
    taught = roomprint.fit(QUICK)
    assert len(learned.method.places) > 2 * len(taught.method.places)
    assert right(learned, LATER) >= right(taught, LATER)


def test_inferred_labels_never_count_in_held_out_accuracy(learned):
    assert sum(count for *_, count in learned.health.confusion) <= len(QUICK)


def test_a_survey_of_one_visit_states_about_what_it_achieves(learned):
    for model in (learned, roomprint.fit(QUICK)):
        fixes = model.locate_all(LATER, always_guess=True)
        assert fixes.probability.mean() == pytest.approx(np.mean(fixes.room == LATER.room), abs=0.15)


def test_the_experience_is_bounded_anonymous_and_survives_storing():
    experience = use.absorb(QUICK, USE.with_columns(device="the phone of someone"))
    assert 0 < len(experience.scans) <= KEPT_A_ROOM * len(BUILDING.rooms)
    assert not any(experience.scans.has(column) for column in ("device", "session", "time"))
    data = experience.to_bytes()
    assert b"someone" not in data
    models = [roomprint.fit(QUICK, experience=e) for e in (experience, Experience.from_bytes(data))]
    assert list(models[0].locate_all(LATER)) == list(models[1].locate_all(LATER))


def test_a_phone_on_a_shelf_does_not_take_over_a_room(right):
    x, y = 0.9 * np.array(BUILDING.layout.outlines[0].points[2]) + 0.1 * np.array(BUILDING.layout.outlines[0].points[0])
    experience = use.absorb(QUICK, USE)
    before = right(roomprint.fit(QUICK, experience=experience), LATER)
    for week in range(6):
        shelf = BUILDING.scan(np.full(1000, x), y, seed=week).unlabelled().with_columns(time=2e9 + np.arange(1000))
        experience = use.absorb(QUICK, shelf, experience=experience)
    assert right(roomprint.fit(QUICK, experience=experience), LATER) > before - 0.03


def test_the_papers_methods_stay_as_published(caplog):
    both, taught = (roomprint.fit(scans, method="knn") for scans in (Scans.concat([QUICK, USE]), QUICK))
    assert both.id == taught.id
    assert "Only auto learns" in caplog.text


def test_use_alone_is_refused_with_the_cure():
    with pytest.raises(RoomprintError, match="where the emitters are"):
        roomprint.fit(USE)


def corridor(room, count):
    levels = -45 - 20 * np.sqrt(abs(np.arange(16) // 2 - room)) + np.random.default_rng(room).normal(0, 3, (count, 16))
    return [{f"ap {n}": round(dbm) for n, dbm in enumerate(scan) if dbm > -90} for scan in levels]


@pytest.mark.parametrize("untaught", [3, 7])
def test_what_is_unknown_is_not_learned_as_its_neighbour(untaught):
    taught = [room for room in range(8) if room != untaught]
    rooms = np.repeat([f"room {room}" for room in taught], 20)
    scans = [scan for room in taught for scan in corridor(room, 20)]
    survey = Scans.from_dicts(scans, room=rooms, session=rooms, time=5.0 * np.arange(len(scans)))
    lying = Scans.from_dicts(corridor(untaught, 120), time=1e4 + 5.0 * np.arange(120))
    assert not roomprint.fit(Scans.concat([survey, lying])).track(lying, live=True).known.any()


def test_the_experience_holds_no_scan_that_was_sent_and_no_route():
    home = Home(seed=1)
    day = home.live(home.day(4000, stay=60))
    experience = use.absorb(home.survey(), day.unlabelled())
    assert not set(experience.scans.readings.signatures()) & set(day.readings.signatures())
    room = experience.scans.room
    assert np.mean(room[1:] == room[:-1]) < 0.3 < 0.9 < np.mean(day.room[1:] == day.room[:-1])


def test_a_misplaced_receiver_leaves_no_trace_once_it_is_put_right(right):
    home = Home(6, 6)
    day, later = home.live(home.day(3000)).unlabelled(), home.survey(seed=5)
    first, second, *others = home.layout.emitters
    wrong = Layout(emitters=(Emitter(first.id, second.room), Emitter(second.id, first.room), *others))
    misled = roomprint.fit(layout=home.layout, experience=use.absorb(None, day, wrong))
    assert right(misled, later) >= right(roomprint.fit(layout=home.layout), later) - 0.03


def test_a_tag_that_rested_through_a_round_is_followed_next_door_at_once():
    home = Home(6, 6)
    resting = [home.live([Stay(home.rooms[n % 6], 600)], Tag(f"tag {n}", body=0), 5, seed=n) for n in range(30)]
    model = roomprint.fit(Scans.concat(resting).unlabelled(), layout=home.layout)
    here, there = ({r.id: -50 if r.room == room else -85 for r in home.receivers} for room in home.rooms[:2])
    noise = np.random.default_rng(0)
    scans = [{id: dbm + noise.normal(0, 2) for id, dbm in scan.items()} for scan in [here] * 200 + [there] * 2]
    fixes = model.track(Scans.from_dicts(scans, time=5.0 * np.arange(202)), live=True)
    assert (fixes.room[199], fixes.room[201]) == home.rooms[:2]


def test_use_does_not_make_positions_worse_where_the_survey_has_gaps():
    survey = BUILDING.survey(sessions=2, points=2, scans=3).with_columns(room=None)
    taught, learned = roomprint.fit(survey), roomprint.fit(Scans.concat([survey, USE]))
    fixes = [model.locate_all(LATER, always_guess=True) for model in (taught, learned)]
    before, after = (np.hypot(each.x - LATER.x, each.y - LATER.y).mean() for each in fixes)
    assert len(learned.method.places) == len(taught.method.places)
    assert after <= 1.02 * before
