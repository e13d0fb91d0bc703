"""What a model's check finds in simulated buildings, and what it leaves alone."""

from dataclasses import replace

import numpy as np
import pytest

import roomprint
from roomprint import Layout, Scans
from roomprint.core.layout import Emitter, Sensor
from roomprint.simulation import Building
from roomprint.simulation.homes import Home
from roomprint.validation.advice import advise, twins
from roomprint.validation.wandering import strays

BUILDING = Building(rooms=8, emitters=24, seed=1)
SURVEY = BUILDING.survey(sessions=2, points=8, scans=3).with_columns(x=None, y=None)
HALL, ROOM, OTHER = (BUILDING.rooms[number] for number in (0, 1, 6))
OWN = BUILDING.emitters[0]  # hangs in the building, unlike the neighbours'


@pytest.fixture(scope="module")
def model():
    return roomprint.fit(SURVEY)


def found(health, *kinds):
    return [finding for finding in health.findings if finding.kind in kinds]


def middle(room):
    return next(np.mean(outline.points, axis=0) for outline in BUILDING.layout.outlines if outline.room == room)


def still(room, count, start=0.0, device="phone"):
    x, y = middle(room)
    return BUILDING.scan(np.full(count, x), y, time=start + 5.0 * np.arange(count), seed=int(start)).with_columns(
        device=device
    )


def silenced(scans, emitter, first=0):
    readings = scans.readings
    return replace(
        scans, readings=readings.keep((readings.emitter != scans.emitters.index(emitter)) | (readings.scan < first))
    )


@pytest.mark.parametrize("stay", [20, 900, 1e6])
def test_everyday_use_raises_no_alarm(model, stay):
    health = model.check(BUILDING.walk(1500, interval=5, stay=stay).unlabelled())
    assert found(health, "vanished", "changed", "new", "wandered") == []


def test_an_emitter_that_goes_off_is_named_after_two_minutes_of_scans_with_its_room(model):
    scans = silenced(still(HALL, 2024), OWN, first=2000)
    [finding] = found(model.check(scans), "vanished")
    assert finding.subjects == (OWN,)
    assert finding.rooms == tuple(BUILDING.scan(*BUILDING.emitter_positions[0]).room)
    assert not found(model.check(scans.take(np.arange(2004))), "vanished")


def test_a_phone_that_lacks_a_band_does_not_miss_what_another_heard(model):
    scans = Scans.concat([still(HALL, 100), silenced(still(HALL, 300, 500.0, "old phone"), OWN)])
    assert not found(model.check(scans), "vanished")


@pytest.mark.parametrize("metres", [4, 12, 20])
def test_a_phone_that_leaves_for_the_street_misses_nothing(model, metres):
    street = BUILDING.scan(np.linspace(-metres, -metres - 8, 200), 7.0, time=500.0 + 5 * np.arange(200), device="phone")
    assert not found(model.check(Scans.concat([still(HALL, 100), street])), "vanished", "changed")


@pytest.mark.parametrize("scans", [[], [{}], [{"stranger": -50}] * 3, [{OWN: -50}]])
def test_a_few_odd_scans_show_nothing(model, scans):
    assert model.check(Scans.from_dicts(scans)) == model.check()


def test_an_untaught_room_is_asked_about_and_blamed_on_no_emitter():
    model = roomprint.fit(SURVEY.take(SURVEY.room != OTHER))
    visits = [still(room, 60, 3600.0 * hour) for hour, room in enumerate([OTHER, ROOM, OTHER, HALL, OTHER])]
    health = model.check(Scans.concat(visits))
    [place] = found(health, "unnamed", "changed", "vanished")
    assert place.kind == "unnamed"
    assert {(visit.device, visit.start // 3600) for visit in place.visits} == {("phone", hour) for hour in (0, 2, 4)}
    assert not found(model.check(visits[0]), "unnamed")


@pytest.mark.parametrize("visits", [1, 2])
@pytest.mark.parametrize("taught", [True, False])
def test_a_session_that_wanders_next_door_is_to_be_trimmed_at_the_door(visits, taught):
    survey = BUILDING.survey(sessions=visits, points=8, scans=3)
    inside = survey.take(survey.session == survey.session[survey.room == OTHER][0])
    next_door = BUILDING.rooms[7]
    beyond = BUILDING.survey(1, 4, 3, seed=5)
    beyond = beyond.take(beyond.room == next_door)
    ids, times = [f"beyond {n}" for n in range(12)], inside.time[-1] + 0.1 * np.arange(1, 13)
    beyond = beyond.with_columns(id=ids, time=times, room=OTHER, session=inside.session[0])
    scans = Scans.concat([survey.take(taught | (survey.room != next_door)), beyond]).with_columns(x=None, y=None)
    [finding] = found(roomprint.fit(scans).health, "wandered", "confused", "mislabelled")
    assert finding.subjects == (inside.session[0], OTHER, next_door)[: 2 + taught]
    assert finding.scans == (ids[0], ids[-1])
    assert "trim" in finding.advice


def advice(layout, taught=(), rooms=(), sure=()):
    findings = advise(layout, taught, np.array(rooms, object), np.array(sure))
    return {finding.kind: finding.subjects[0] for finding in findings}


def test_a_receiver_and_a_lesson_are_advised_far_from_the_receivers():
    west, east = BUILDING.rooms[:5], BUILDING.rooms[5:]
    layout = replace(BUILDING.layout, emitters=tuple(Emitter(f"node {n}", room) for n, room in enumerate(west)))
    first = advice(layout)
    assert {first["receiver"], first["lesson"]} <= set(east)
    assert advice(layout, [first["lesson"]])["lesson"] != first["lesson"]
    assert advice(BUILDING.layout) == {}


def test_without_outlines_advice_follows_the_doubt_of_recent_answers():
    layout = Layout((("hall", "den"), ("hall", "study")), emitters=(Emitter("a", "den"), Emitter("b", "study")))
    assert advice(layout) == {"receiver": "hall", "lesson": "hall"}
    rooms, sure = ["den"] * 100 + ["study"] * 50 + ["hall"] * 10, [0.95] * 100 + [0.6] * 60
    assert advice(layout, ["hall"], rooms, sure) == {"receiver": "hall", "lesson": "study"}


def test_a_lesson_is_advised_first_in_a_room_without_a_receiver_also_if_it_is_never_answered():
    layout = Layout(emitters=(Emitter("a", "den"), Emitter("b", "study")), sensors=(Sensor("motion", "pantry"),))
    rooms, sure = ["den"] * 1000 + ["hall"] * 10, [0.85] * 1000 + [0.6] * 10  # keys lie in the den
    assert advice(layout, [], rooms, sure)["lesson"] == "hall"
    assert advice(layout, ["hall"], rooms, sure)["lesson"] == "pantry"


def test_a_room_that_is_placed_under_one_name_and_taught_under_another_is_named():
    layout = Layout(emitters=(Emitter("a", "living_room"), Emitter("b", "den")))
    heard = {"Lounge": {"a": -60, "b": -75}, "hall": {"a": -72, "b": -70}}
    assert [finding.subjects for finding in twins(layout, heard)] == [("living_room", "Lounge")]
    assert not list(twins(layout, heard | {"living_room": {"a": -55}}))


def test_one_room_has_no_accuracy():
    assert "not been measured" in roomprint.fit(SURVEY.take(SURVEY.room == ROOM)).health.summary


def test_an_unmet_phone_walking_through_large_rooms_shows_no_moved_emitter():
    building = Building()
    model = roomprint.fit(building.survey(devices=["phone-2", "phone-7"]))
    assert not found(model.check(building.walk(400, device="phone-5")), "changed")


def two_lessons_in_each_room(home):
    return Scans.concat([home.survey(seed=seed) for seed in (0, 1)]).with_columns(id=None)


def test_truthful_lessons_among_few_receivers_seldom_seem_to_have_wandered():
    surveys = [two_lessons_in_each_room(Home(rooms=8, receivers=6, seed=seed)) for seed in range(20)]
    assert sum(len(strays(survey)) for survey in surveys) <= 6  # of 320 lessons


@pytest.mark.parametrize("seed", range(3))
def test_a_wrong_tap_is_named_and_brings_no_advice_to_merge_its_rooms(seed):
    home = Home(rooms=6, receivers=6, seed=seed)
    true, said = home.rooms[0], home.rooms[5]
    lessons = Scans.concat([home.survey(scans=2, seed=seed) for seed in (0, 1)])
    tap = home.survey([true], spots=1, scans=20, seed=2).with_columns(room=said, session="tap")
    health = roomprint.fit(Scans.concat([lessons, tap]).with_columns(id=None)).health
    assert ("tap", said, true) in [finding.subjects for finding in found(health, "mislabelled")]
    assert {true, said} not in [set(finding.subjects) for finding in found(health, "confused")]


def test_most_moves_among_four_receivers_are_noticed_and_none_is_imagined():
    noticed = 0
    for seed in range(20):
        home = Home(rooms=7, receivers=4, seed=seed)
        model, day = roomprint.fit(two_lessons_in_each_room(home)), home.day(5000, seed=seed)
        assert not found(model.check(home.live(day, interval=5, seed=seed).unlabelled()), "changed")
        moved = home.receivers[0]
        home.receivers[0] = home.receiver(moved.id, home.rooms[home.rooms.index(moved.room) - 3])
        for finding in found(model.check(home.live(day, interval=5, seed=seed).unlabelled()), "changed"):
            assert finding.subjects == (moved.id,)
            noticed += 1
    assert noticed > 10


def test_a_phone_with_another_slope_shows_no_move():
    building = Building()
    model = roomprint.fit(building.survey(8, 6, 5))
    findings = model.check(building.walk(400, device="phone-5", seed=4).unlabelled()).findings
    assert "changed" not in {finding.kind for finding in findings}
