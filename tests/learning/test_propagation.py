"""Models from a layout, in a simulated flat of two floors with a receiver in most rooms."""

from dataclasses import replace

import numpy as np
import pytest

import roomprint
from roomprint import Layout, RoomprintError, Scans
from roomprint.core.layout import Emitter, Outline
from roomprint.learning import propagation
from roomprint.learning.use import absorb
from roomprint.simulation.homes import Home

CORNERS = {f"{floor}.{n}": (4 * (n % 3), 4 * (n // 3), floor) for floor in (0, 1) for n in range(6)}
OUTLINES = tuple(Outline(r, ((x, y), (x + 4, y), (x + 4, y + 4), (x, y + 4)), f) for r, (x, y, f) in CORNERS.items())
PLACED = tuple(Emitter(f"in {r}", r, x + 1.5, y + 2.5, f) for r, (x, y, f) in CORNERS.items() if r != "0.1")
LAYOUT = Layout(outlines=OUTLINES, emitters=PLACED)
RANDOM = np.random.default_rng(0)
GAINS, WAVES = RANDOM.normal(0, 4, len(PLACED)), RANDOM.normal(0, 0.7, (2, len(PLACED)))


@pytest.fixture(autouse=True)
def same_draws_in_any_order():
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state


def scans(each, rooms=tuple(CORNERS), power=-62, **columns):
    room = np.repeat(np.array(rooms, object), each)
    x, y, floor = np.array([CORNERS[name] for name in room], float).T + [[1], [1], [0]] * RANDOM.uniform(
        0, 4, (3, len(room))
    )
    floors = np.abs(floor[:, None] - [e.floor for e in PLACED])
    flat = np.hypot(x[:, None] - [e.x for e in PLACED], y[:, None] - [e.y for e in PLACED])
    level = power + GAINS - 24 * np.log10(np.hypot(flat, 1 + 2 * floors)) - 11 * floors
    level += 3 * np.sin(np.column_stack((x, y)) @ WAVES) - 3 * (room[:, None] != np.array([e.room for e in PLACED]))
    heard = [{e.id: dbm for e, dbm in zip(PLACED, row, strict=True) if dbm > -100} for row in RANDOM.normal(level, 2.5)]
    return Scans.from_dicts(heard, room=room, x=x, y=y, floor=floor, **columns)


LATER, USE, LESSONS = scans(50), scans(100).unlabelled(), scans(25, ("0.0", "0.4", "1.2"))
LOUDEST = np.mean(
    [max(scan, key=scan.get) == f"in {room}" for scan, room in zip(LATER.dicts(), LATER.room, strict=True)]
)


def error(model):
    fixes = model.locate_all(LATER, always_guess=True)
    return np.hypot(np.hypot(fixes.x - LATER.x, fixes.y - LATER.y), 3 * (fixes.floor - LATER.floor)).mean()


def test_a_layout_alone_answers_honestly_on_every_floor(right):
    model = roomprint.fit(layout=LAYOUT)
    fixes = model.locate_all(LATER)
    assert fixes.known.mean() > 0.98
    assert np.mean(fixes.floor == LATER.floor) > 0.95
    assert right(model, LATER) > LOUDEST
    assert fixes.probability.mean() == pytest.approx(right(model, LATER), abs=0.15)
    assert np.mean(np.hypot(fixes.x - LATER.x, fixes.y - LATER.y) <= fixes.radius) > 0.8
    assert np.mean(fixes.room[LATER.room == "0.1"] == "0.1") > 0.25  # which has no receiver
    assert "has not been measured" in str(model.check())
    assert not model.locate({"a stranger": -50}).known


@pytest.mark.parametrize("added", [USE, LESSONS, LESSONS.with_columns(x=None, y=None, floor=None)])
def test_use_and_a_few_lessons_each_make_it_better(added, right):
    alone, model = roomprint.fit(layout=LAYOUT), roomprint.fit(added, layout=LAYOUT)
    assert error(model) < error(alone) * 1.02
    assert right(model, LATER) > right(alone, LATER) - 0.01
    assert model.locate_all(LATER).known.mean() > 0.98


def test_known_positions_help_a_sparse_survey():
    sparse = scans(2)
    assert error(roomprint.fit(sparse, layout=LAYOUT)) < error(roomprint.fit(sparse))


@pytest.mark.parametrize("count", [11, 40])
@pytest.mark.parametrize("added", [None, USE, LESSONS.with_columns(x=None, y=None, floor=None)])
def test_rooms_alone_do_as_well_as_the_loudest_receiver(count, added, right):
    elsewhere = tuple(Emitter(f"far {n}", f"far {n}") for n in range(count - len(PLACED)))
    layout = Layout(emitters=tuple(Emitter(e.id, e.room) for e in PLACED) + elsewhere)
    model = roomprint.fit(added, layout=layout)
    assert "x" not in model.columns
    assert right(model, LATER) > LOUDEST - 0.06


@pytest.mark.parametrize("scan", [{"b": -74}, {"b": -82}, {"b": -75, "c": -84}, {"a": -88, "b": -76, "c": -81}])
def test_a_faint_scan_is_not_put_in_a_room_whose_receiver_missed_it(scan):
    layout = Layout(emitters=tuple(Emitter(name, f"room {name}") for name in "abcd"))
    assert roomprint.fit(layout=layout).locate(scan, always_guess=True).room == "room b"


def test_an_emitter_with_only_a_room_is_in_the_middle_of_its_outline():
    assert error(roomprint.fit(layout=replace(LAYOUT, emitters=tuple(Emitter(e.id, e.room) for e in PLACED)))) < 2.5


def test_the_trend_is_a_ridge_regression():
    features, heard = RANDOM.normal(size=(30, 4, 5)), RANDOM.uniform(0.5, 2, (30, 4))
    level = RANDOM.normal(-60, 8, (30, 4))
    design = np.concatenate((features, np.broadcast_to(np.eye(4), (30, 4, 4))), axis=2).reshape(120, 9)
    mean, deviation = (
        np.append(propagation.USUAL, [0] * 4),
        np.append(propagation.DEVIATIONS, [propagation.OFFSET_DB] * 4),
    )
    root = np.sqrt(heard).ravel() / propagation.SHADOWING_DB
    rows, targets = (
        np.vstack((design * root[:, None], np.diag(1 / deviation))),
        np.append(level.ravel() * root, mean / deviation),
    )
    expected = design @ np.linalg.lstsq(rows, targets)[0]
    assert propagation._trend(features, heard, heard * level).ravel() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("emitters", "cause"),
    [
        ([{"id": "AABBCC000001", "room": "a"}, {"id": "aa:bb:cc:00:00:01", "room": "b"}], "2 times"),
        ([{"id": "a", "x": 1}], "nowhere"),
    ],
)
def test_an_emitter_named_twice_or_put_nowhere_is_refused(emitters, cause):
    with pytest.raises(RoomprintError, match=cause):
        Layout.from_dict({"emitters": emitters})


def test_a_floor_must_be_whole():
    with pytest.raises(RoomprintError, match="whole number"):
        Layout.from_dict({"emitters": [{"id": "a", "room": "a", "floor": 1.7}]})


def test_another_method_needs_a_survey():
    with pytest.raises(RoomprintError, match="use auto"):
        roomprint.fit(layout=LAYOUT, method="knn")


@pytest.mark.parametrize("emitter", [Emitter("a", "den"), Emitter("a", "", 1.0, 2.0), Emitter("a", "den", 1.0, 2.0)])
def test_one_emitter_is_enough(emitter):
    assert roomprint.fit(layout=Layout(emitters=(emitter,))).locate({"a": -60}).known


def test_a_door_may_lead_to_a_further_room_but_not_to_a_misspelt_one():
    emitters = (Emitter("a", "kitchen"), Emitter("b", "den"))
    assert "hall" in roomprint.fit(layout=Layout((("kitchen", "hall"), ("hall", "den")), emitters=emitters)).rooms
    with pytest.raises(RoomprintError, match="Did you mean 'kitchen'"):
        roomprint.fit(layout=Layout((("Kitchen", "den"),), emitters=emitters))


def test_an_emitter_that_is_placed_but_never_heard_does_not_stop_the_learning():
    layout = replace(LAYOUT, emitters=(*PLACED, Emitter("switched off", "0.1", 6.0, 2.0)))
    assert len(absorb(None, USE, layout).scans) > 100


@pytest.mark.parametrize("spots", [5, 40])
def test_a_lesson_of_one_room_with_a_receiver_helps_on_the_whole(spots, right):
    gains = []
    for seed in range(8):
        home = Home(6, 6, seed)
        later = home.survey(spots=60, scans=1, seed=3)
        taught = roomprint.fit(home.survey(["room 1"], spots=spots), layout=home.layout)
        gains.append(right(taught, later) - right(roomprint.fit(layout=home.layout), later))
    assert min(gains) > -0.05
    assert np.mean(gains) > 0


def test_a_lesson_in_a_room_without_a_receiver_adds_it_and_takes_little_from_the_others(right):
    losses = []
    for seed in range(4):
        home = Home(8, 6, seed)
        later, placed = home.survey(spots=40, scans=1, seed=5), roomprint.fit(layout=home.layout)
        for room in set(home.rooms) - set(placed.rooms):
            model = roomprint.fit(home.survey([room], spots=1, scans=20), layout=home.layout)
            assert room in model.rooms
            losses.append(right(placed, later) - right(model, later))
    assert max(losses) <= 0.05


def test_a_taught_room_beyond_a_receivers_does_not_take_its_louder_scans_for_a_gain():
    levels = {"lounge": -74, "kitchen": -85, "office": -81, "bedroom": -89}
    noise = np.random.default_rng(0).normal(0, 3, (20, len(levels)))
    lesson = Scans.from_dicts(
        [dict(zip(levels, row + list(levels.values()), strict=True)) for row in noise], room="bath"
    )
    model = roomprint.fit(lesson, layout=Layout(emitters=tuple(Emitter(room, room) for room in levels)))
    assert model.locate(levels).room == "bath"
    assert model.locate({name: level + 24 for name, level in levels.items()}).room == "lounge"
