"""Emitters that come, go and travel, in a simulated flat."""

import numpy as np
import pytest

import roomprint
from roomprint import Scans
from roomprint.core.layout import Emitter
from roomprint.learning.use import absorb
from roomprint.simulation import Building

FLAT = Building(rooms=8, emitters=7)
SURVEY = FLAT.survey(sessions=1, points=8, scans=3).with_columns(x=None, y=None, floor=None, device=None)
LATER = FLAT.survey(sessions=1, points=60, scans=1, seed=9).with_columns(device=None)
USE = FLAT.walk(2500, seed=3).unlabelled()
ROUTER, OTHER, *_ = FLAT.emitters
RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def same_draws_in_any_order():
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state


def without(emitter):
    return lambda _, scan: {name: dbm for name, dbm in scan.items() if name != emitter}


def swapped(_, scan):
    return {"new router" if name == ROUTER else name: dbm - 5 * (name == ROUTER) for name, dbm in scan.items()}


def test_an_unchanged_site_has_no_changes_and_use_does_no_harm(right):
    gains = []
    for seed in range(4):  # one survey's gain is mostly chance
        survey = FLAT.survey(sessions=1, points=8, scans=3, seed=seed)
        survey = survey.with_columns(x=None, y=None, floor=None, device=None)
        experience = absorb(survey, USE)
        assert not any(vars(experience.emitters).values())
        gains.append(right(roomprint.fit(survey, experience=experience), LATER) - right(roomprint.fit(survey), LATER))
    assert np.mean(gains) > -0.02


def test_a_replaced_emitter_takes_over_its_predecessors_map(rewrite, right):
    use, later = rewrite(USE, swapped), rewrite(LATER, swapped)
    assert absorb(SURVEY, use).emitters.replaced == (("new router", ROUTER),)
    model, taught = roomprint.fit(Scans.concat([SURVEY, use])), roomprint.fit(SURVEY)
    assert ROUTER not in model.emitters
    assert right(model, later) > right(taught, LATER) - 0.03 > right(taught, later) + 0.03


def test_the_owner_can_say_what_replaces_what(rewrite, right):
    model = roomprint.fit(SURVEY, replaced={"new router": ROUTER})
    assert right(model, rewrite(LATER, swapped)) > right(roomprint.fit(SURVEY), LATER) - 0.08


def test_a_named_successor_takes_its_place_in_the_layout(rewrite):
    placed = roomprint.Layout(emitters=tuple(map(Emitter, FLAT.emitters, FLAT.rooms)))
    model = roomprint.fit(layout=placed, replaced={"new router": ROUTER.upper()})
    renamed = rewrite(LATER, lambda _, scan: {"new router" if e == ROUTER else e: dbm for e, dbm in scan.items()})
    assert np.mean(model.locate_all(renamed).room == roomprint.fit(layout=placed).locate_all(LATER).room) > 0.98


def test_a_dead_emitter_is_dropped_and_returns_when_it_is_heard_again(rewrite):
    experience = absorb(SURVEY, rewrite(USE, without(ROUTER)))
    assert experience.emitters.dead == (ROUTER,)
    assert ROUTER not in roomprint.fit(SURVEY, experience=experience).emitters
    again = absorb(SURVEY, USE.with_columns(time=USE.time + 1e6), experience=experience)
    assert ROUTER in roomprint.fit(SURVEY, experience=again).emitters


def test_a_new_emitter_is_learned_from_use(rewrite, right):
    survey = rewrite(SURVEY, without(ROUTER))
    model = roomprint.fit(Scans.concat([survey, USE]))
    assert ROUTER in model.emitters
    assert right(model, LATER) > right(roomprint.fit(survey), LATER)


@pytest.mark.parametrize("added", FLAT.emitters[:3])
def test_teaching_one_room_again_with_a_further_emitter_harms_no_other(rewrite, right, added):
    before, again = rewrite(SURVEY, without(added)), FLAT.survey(sessions=1, points=8, scans=3, seed=4)
    loudest = again.room[np.nanargmax(again.matrix([added], np.nan)[:, 0])]
    lesson = again.take(again.room == loudest)
    lesson = lesson.with_columns(x=None, y=None, floor=None, device=None, session="again", time=lesson.time + 1e6)
    assert right(roomprint.fit(Scans.concat([before, lesson])), LATER) > right(roomprint.fit(before), LATER) - 0.02


@pytest.mark.parametrize("kind", ["wifi", "bluetooth"])
@pytest.mark.parametrize("rooms", [1, 2, 8])
def test_a_watch_worn_during_the_survey_makes_no_place_known(rewrite, kind, rooms):
    survey = SURVEY.take(np.isin(SURVEY.room, FLAT.rooms[:rooms]))
    worn = rewrite(survey, lambda _, scan: scan | {"watch": RANDOM.normal(-48, 4)}, {"watch": kind})
    model = roomprint.fit(worn)
    elsewhere = [{f"strange {n}": RANDOM.uniform(-90, -50) for n in range(20)} | {"watch": -48} for _ in range(20)]
    assert not model.locate_all(Scans.from_dicts(elsewhere, {"watch": kind})).known.any()
    assert not any(model.locate(scan).known for scan in elsewhere)
    assert model.locate_all(LATER.take(np.isin(LATER.room, FLAT.rooms[:rooms]))).known.mean() > 0.95


@pytest.mark.parametrize("kind", ["wifi", "bluetooth"])
@pytest.mark.parametrize("lasting", [1, 8])
def test_swarms_of_rotating_addresses_break_no_answer(rewrite, right, kind, lasting):
    def swarmed(scans, name):
        names = [[f"{name} {row // lasting} {n}" for n in range(15)] for row in range(len(scans))]
        kinds = {address: kind for swarm in names for address in swarm}
        return rewrite(scans, lambda row, scan: scan | {a: RANDOM.uniform(-90, -50) for a in names[row]}, kinds)

    usual = right(roomprint.fit(SURVEY), LATER)
    assert right(roomprint.fit(swarmed(SURVEY, "then")), swarmed(LATER, "now")) > usual - 0.03


def test_what_only_another_phone_can_hear_is_not_dead(rewrite):
    second = FLAT.survey(sessions=1, seed=5)
    second = rewrite(second.with_columns(x=None, y=None, device="one band", time=second.time + 1e6), without(ROUTER))
    assert ROUTER in roomprint.fit(Scans.concat([SURVEY.with_columns(device="two bands"), second])).emitters


def test_room_numbers_that_repeat_on_each_floor_do_not_spoil_positions():
    building = Building(rooms=24, emitters=60, floors=3)
    survey, later = building.survey(), building.walk(300)
    numbered = survey.with_columns(room=[room[-2:] for room in survey.room])
    fixes = (roomprint.fit(s).locate_all(later, always_guess=True) for s in (numbered, survey.with_columns(room=None)))
    with_rooms, without_rooms = (np.hypot(f.x - later.x, f.y - later.y).mean() for f in fixes)
    assert with_rooms < 1.04 * without_rooms


def test_when_every_emitter_is_new_the_room_taught_again_is_found_and_no_other_is_invented(rewrite):
    def renewed(_, scan):
        return {f"new {name}": dbm for name, dbm in scan.items()}

    lesson = rewrite(SURVEY.take(SURVEY.room == FLAT.rooms[0]), renewed)
    model = roomprint.fit(Scans.concat([SURVEY, lesson.with_columns(session="again", time=lesson.time + 1e6)]))
    assert set(model.locate_all(rewrite(LATER, renewed)).room) - {""} == {FLAT.rooms[0]}
