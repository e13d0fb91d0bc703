"""What every registered method must do."""

from functools import cache

import numpy as np
import pytest

import roomprint
from roomprint import Scans
from roomprint.methods import METHODS, find
from roomprint.places import Queries
from roomprint.simulation import Building

pytestmark = pytest.mark.parametrize("name", METHODS)

BUILDING = Building(rooms=8, emitters=30, floors=2)
BOTH = BUILDING.survey(sessions=2, points=6, scans=3)
LATER = BUILDING.survey(sessions=1, points=4, scans=3, seed=1)
LATER = LATER.with_columns(session=np.arange(len(LATER)) // 3)
STOP = np.arange(len(BOTH)) // 3
SURVEYS = {
    "both": BOTH,
    "rooms": BOTH.with_columns(x=None, y=None, floor=None, building=None),
    "positions": BOTH.with_columns(room=None),
    "mixed": BOTH.with_columns(
        room=np.where(STOP % 3 == 0, "", BOTH.room),
        x=np.where(STOP % 3 == 1, np.nan, BOTH.x),
        y=np.where(STOP % 3 == 1, np.nan, BOTH.y),
    ),
    "one scan a point": BOTH.take(np.arange(0, len(BOTH), 3)).with_columns(room=None, session=None, time=None),
    "no floors or headings": BOTH.with_columns(floor=None, building=None, heading=None),
    "four headings": BUILDING.grid_survey(spacing=3, headings=4, scans=2),
}


@cache
def fitted(name, labels="both"):
    return roomprint.fit(SURVEYS[labels], method=name)


def mean_error(fixes, truth=LATER):
    return np.hypot(fixes.x - truth.x, fixes.y - truth.y).mean()


def assert_same(one, other):
    assert one.columns.keys() == other.columns.keys()
    for column in one.columns:
        np.testing.assert_array_equal(one.columns[column], other.columns[column])


@pytest.mark.parametrize("labels", SURVEYS)
def test_it_serves_the_labels_that_the_survey_has(name, labels):
    survey, fixes = SURVEYS[labels], fitted(name, labels).locate_all(LATER, always_guess=True)
    for column in ("room", "x", "floor"):
        assert (column in fixes.columns) == survey.has(column)
    assert fixes.known.mean() > 0.9
    if survey.has("room"):
        assert np.mean(fixes.room == LATER.room) > 0.65
        assert ((fixes.probability > 0) & (fixes.probability <= 1)).all()
    if survey.has("x"):
        assert mean_error(fixes) < 3
        assert (fixes.radius > 0).all()
    if survey.has("floor"):
        assert np.mean(fixes.floor == LATER.floor) > 0.9


def test_scores_have_the_promised_form(name):
    method = find(name).fit(BOTH)
    place, score, rest, fit, *_ = method.score(Queries.singly(LATER.readings, LATER.heading))
    assert (place.dtype, score.dtype, rest.dtype, fit.dtype) == (np.int32, float, float, float)
    assert place.shape == score.shape
    assert rest.shape == fit.shape == (len(LATER),)
    assert np.isfinite([*score[place >= 0], *rest, *fit]).all()
    assert (place[:, 0] >= 0).all()
    assert (np.diff((place < 0).astype(int)) >= 0).all()
    assert place.max() < len(method.places)
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in place)
    assert (rest <= np.max(score, axis=1, where=place >= 0, initial=-np.inf)).all()
    for field, values in method.choices().items():
        for value in values:
            assert len(method.chosen({field: value}).score(Queries.singly(LATER.readings)).rest) == len(LATER)


def test_no_answer_depends_on_another_row(name):
    model, rows = fitted(name), np.random.default_rng(0).permutation(len(LATER))[:20]
    whole, part = model.locate_all(LATER), model.locate_all(LATER.take(rows))
    for number, (row, scan) in enumerate(zip(rows, LATER.take(rows).dicts(), strict=True)):
        for fix in part[number], model.locate(scan, heading=LATER.heading[row]):
            assert fix.room == whole[row].room
            assert (fix.x, fix.probability) == pytest.approx((whole[row].x, whole[row].probability))


def test_a_burst_gets_one_answer_that_beats_its_single_scans(name):
    scans = BUILDING.survey(sessions=1, points=40, scans=5, seed=2)
    scans = scans.with_columns(session=np.arange(len(scans)) // 5)
    model = fitted(name, "positions")
    singly, together = (model.locate_all(scans, by, always_guess=True) for by in (None, "session"))
    assert (together.x.reshape(-1, 5) == together.x[::5, None]).all()
    assert mean_error(together, scans) < mean_error(singly, scans)


def test_empty_and_foreign_scans_are_unknown_and_spoil_no_burst(name):
    model, scans = fitted(name), LATER.dicts()[:2]
    for nothing in ({}, [{}, {}], [], {"a stranger": -40}):
        assert not model.locate(nothing).known
        assert np.isfinite(model.locate(nothing, always_guess=True).x)
    assert not model.locate({min(scans[0], key=scans[0].get): -95}).known
    assert model.locate([{}, *scans, {}]).x == pytest.approx(model.locate(scans).x)
    assert len(model.locate_all(LATER.take(np.zeros(0, int)))) == 0


def test_it_tracks(name):
    walk = BUILDING.walk(80)
    for live in (True, False):
        assert np.mean(fitted(name).track(walk, live, always_guess=True).room == walk.room) > 0.65


def test_saving_and_fitting_again_change_no_answer(name, tmp_path):
    model = fitted(name, "mixed")
    model.save(tmp_path / "site.roomprint")
    for other in roomprint.load(tmp_path / "site.roomprint"), roomprint.fit(SURVEYS["mixed"], method=name):
        assert_same(other.locate_all(LATER), model.locate_all(LATER))
        assert_same(other.locate_all(LATER, "session"), model.locate_all(LATER, "session"))


def test_coordinates_in_the_millions_lose_no_precision(name):
    survey = SURVEYS["positions"]
    far = roomprint.fit(survey.with_columns(x=survey.x - 7_200_000, y=survey.y + 4_860_000), method=name)
    fixes, near = (model.locate_all(LATER, always_guess=True) for model in (far, fitted(name, "positions")))
    assert np.median(np.abs(fixes.y - 4_860_000 - near.y)) < 1e-3


def test_one_scan_a_room_and_an_emitter_that_never_varies(name):
    scans = [{"a": -40, "b": -75, "fixed": -60}, {"a": -75, "b": -40, "fixed": -60}]
    model = roomprint.fit(Scans.from_dicts(scans, room=["hall", "den"]), method=name)
    assert model.locate({"a": -73, "b": -43, "fixed": -62}).room == "den"
    alone = roomprint.fit(Scans.from_dicts(scans[:1] * 30, room="hall"), method=name)
    assert alone.locate({"a": -43, "b": -73, "fixed": -62}).room == "hall"


def test_a_small_room_is_not_swallowed(name):
    def scans(count, a):
        return [{"a": a + u, "b": -60 + v, "c": -70 + w} for u, v, w in rng.normal(0, 3, (count, 3)).tolist()]

    rng = np.random.default_rng(0)
    survey = Scans.from_dicts(scans(40, -50) + scans(2000, -62), room=["small"] * 40 + ["large"] * 2000)
    fixes = roomprint.fit(survey, method=name).locate_all(Scans.from_dicts(scans(100, -50)), always_guess=True)
    assert np.mean(fixes.room == "small") > 0.85


def test_a_cached_scan_counts_once(name):
    repeated = BOTH.take(np.sort(np.append(np.arange(len(BOTH)), np.full(30, 7))))
    once, often = (roomprint.fit(survey, method=name).locate_all(LATER) for survey in (BOTH, repeated))
    assert often.room.tolist() == once.room.tolist()
    assert often.x == pytest.approx(once.x, abs=0.05, nan_ok=True)


def test_the_answer_is_the_likeliest_of_the_rooms_reported(name):
    tracker = fitted(name, "rooms").tracker()
    for step, scan in enumerate(LATER.dicts()):
        for fix in fitted(name, "rooms").locate(scan, always_guess=True), tracker.update(scan, 3.0 * step):
            chances = [chance for _, chance in fix.rooms]
            assert chances == sorted(chances, reverse=True)
            assert sum(chances) <= 1 + 1e-9


def test_a_position_lies_within_the_outline_of_its_room(name):
    layout, walk = BUILDING.layout, BUILDING.walk(80)
    model = roomprint.fit(BOTH, method=name, layout=layout)
    for fixes in model.locate_all(walk, always_guess=True), model.track(walk, live=True, always_guess=True):
        assert layout.rooms_at(fixes.x, fixes.y, fixes.floor, walk.building).tolist() == fixes.room.tolist()


def test_a_radio_that_is_off_is_not_held_against_any_place(name):
    def scans(count, beacon, **wifi):
        levels = {"near": beacon, "far": -130 - beacon, **wifi}
        return [{emitter: level + rng.normal(0, 2) for emitter, level in levels.items()} for _ in range(count)]

    rng, kinds = np.random.default_rng(0), dict.fromkeys(["near", "far"], "bluetooth")
    loud, quiet = scans(30, -55, **dict.fromkeys("abcdefgh", -45)), scans(30, -70, a=-90)
    model = roomprint.fit(Scans.from_dicts(loud + quiet, kinds, room=["loud"] * 30 + ["quiet"] * 30), method=name)
    assert model.locate({"near": -55, "far": -75}).room == "loud"
