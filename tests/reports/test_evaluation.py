import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import roomprint
from roomprint import RoomprintError, Scans
from roomprint.core.earth import Anchor
from roomprint.core.fix import Fixes
from roomprint.reports import evaluate, summary
from roomprint.simulation import Building

BUILDING = Building(6, 24, floors=2)
SURVEY, WALK = BUILDING.survey(), BUILDING.walk(150, stay=6)
ROOMS = SURVEY.with_columns(x=None, y=None)
KNN = {"methods": ["knn"]}


def exact(scans, *names):
    return Fixes({"scan": scans.id, "known": np.ones(len(scans), bool)} | {n: getattr(scans, n) for n in names})


def test_figures_on_test_scans_are_those_of_fit_and_locate():
    result = evaluate(SURVEY, WALK, floor_height=3, **KNN)
    model = roomprint.fit(SURVEY, method="knn")
    answers = [model.locate_all(WALK, always_guess=True)]
    answers += [model.track(WALK, live=live, always_guess=True) for live in (True, False)]
    assert [run.label for run in result.runs] == ["knn", "knn, live", "knn, replay"]
    for run, fixes in zip(result.runs, answers, strict=True):
        distance = np.linalg.norm([fixes.x - WALK.x, fixes.y - WALK.y, 3 * (fixes.floor - WALK.floor)], axis=0)
        assert run.figures["mean"].value == pytest.approx(distance.mean())
        assert run.figures["accuracy"].value == pytest.approx(np.mean(fixes.room == WALK.room))
    assert "3D error in metres, floors 3 m apart" in summary.text(result)


def test_each_scan_is_answered_by_a_model_that_never_saw_its_session():
    result = evaluate(ROOMS, folds=2, **KNN)
    fold, (run,) = result.split_columns()["fold"], result.runs
    for k in range(2):
        assert not set(ROOMS.session[fold == k]) & set(ROOMS.session[fold != k])
        model = roomprint.fit(ROOMS.take(fold != k), method="knn")
        assert list(run.fixes.room[fold == k]) == list(model.locate_all(ROOMS.take(fold == k), always_guess=True).room)
    assert "whole sessions" in summary.text(result)
    assert "optimistic" not in summary.text(result)


def test_one_visit_is_called_optimistic():
    text = summary.text(evaluate(ROOMS.take(ROOMS.time < ROOMS.time[0] + 3600), folds=2, **KNN))
    assert "contiguous blocks" in text
    assert "optimistic" in text


def test_testing_on_the_survey_itself_is_called_optimistic():
    rich = Building(4, 40).survey()
    assert "also in the survey" in summary.text(evaluate(rich, rich, **KNN))


def test_rooms_with_the_same_signals_are_named():
    spot = BUILDING.scan(np.linspace(2, 2.01, 80), 3)
    twins = spot.with_columns(room=np.tile(np.repeat(["bed", "sofa"], 20), 2), session=np.repeat(list("abcd"), 20))
    survey = Scans.concat([twins, ROOMS.take(ROOMS.floor == 1)]).with_columns(x=None, y=None)
    lines = summary.text(evaluate(survey, folds=2, **KNN)).splitlines()
    assert [line.split()[:3] for line in lines if "hard to tell apart" in line] == [["bed", "and", "sofa"]]


def test_a_survey_with_rooms_is_scored_on_test_scans_with_only_positions():
    (run,) = evaluate(SURVEY, WALK.with_columns(room=None, time=None), **KNN).runs
    assert "accuracy" not in run.figures
    assert run.figures["mean"].value < 4


def test_outlines_give_rooms_to_positions():
    bare = [scans.with_columns(room=None) for scans in (SURVEY, WALK)]
    result = evaluate(*bare, layout=BUILDING.layout, modes=["alone"], **KNN)
    assert list(result.protocol.test.room) == list(WALK.room)
    assert result.runs[0].figures["accuracy"].value > 0.7


def test_scans_that_hear_nothing_or_come_from_an_unsurveyed_room_are_scored_too():
    deaf = replace(WALK, readings=WALK.readings.keep(WALK.readings.scan >= 30))
    test = deaf.with_columns(room=np.where(np.arange(150) < 75, "attic", WALK.room))
    result = evaluate(ROOMS, test, modes=["alone"], **KNN)
    assert result.scored == 150
    assert result.runs[0].figures["unknown"].value >= 0.2
    assert result.runs[0].figures["accuracy"].value <= 0.5
    assert result.notes == ("Rooms that the survey lacks count as wrong: attic.",)


def test_a_room_that_cannot_be_held_out_is_named():
    survey = ROOMS.take(ROOMS.session != ROOMS.session[0])
    assert ROOMS.room[0] in evaluate(survey, folds=2, **KNN).notes[0]


def test_the_papers_protocol_is_there_by_name_and_called_optimistic():
    result = evaluate(ROOMS, split="stop-and-go", layout=BUILDING.layout, **KNN)
    assert [run.mode for run in result.runs] == ["alone", "replay"]
    assert not set(result.protocol.test.id) & set(ROOMS.id[result.protocol.survey_fold < 0])
    assert result.to_dict()["optimistic"]


def test_a_burst_gets_one_answer():
    test = BUILDING.survey(1, 1, 5, seed=1)
    (run,) = evaluate(SURVEY, test, modes=["burst"], **KNN).runs
    assert len(set(run.fixes.x)) == len(set(test.session))


def test_the_reference_device_may_be_held_out():
    survey = BUILDING.survey(devices=["phone-1", "phone-7"])
    assert evaluate(survey, split="devices", reference="phone-7", **KNN).scored == len(survey)


def test_options_go_to_the_methods_that_have_them():
    options = {"kjbd.k": 3, "k": 1, "distance": "manhattan"}
    result = evaluate(SURVEY, WALK, methods=["knn", "kjbd"], options=options, modes=["alone"])
    for run, own in zip(result.runs, [{"k": 1, "distance": "manhattan"}, {"k": 3}], strict=True):
        model = roomprint.fit(SURVEY, method=run.method, **own)
        assert run.fixes.x == pytest.approx(model.locate_all(WALK, always_guess=True).x)


def test_predictions_are_matched_by_id_and_compared_in_pairs():
    truth = exact(WALK, "x", "y", "floor")
    noisy = truth.columns | {"x": WALK.x + np.arange(150) % 7}
    worse = Fixes({name: column[::-1] for name, column in (noisy | {"x": noisy["x"] + 0.1}).items()})
    _, run = evaluate(SURVEY, WALK, methods=[], predictions={"a": Fixes(noisy), "b": worse}).runs
    assert run.differences["mean"].interval == pytest.approx((0.1, 0.1))
    assert np.ptp(run.figures["mean"].interval) > 0.2


def test_predictions_gain_nothing_by_leaving_a_position_empty():
    gaps = Fixes(exact(WALK, "x", "y", "floor").columns | {"x": np.where(np.arange(150) < 50, np.nan, WALK.x)})
    result = evaluate(SURVEY, WALK, methods=[], predictions={"mine": gaps})
    assert result.runs[0].figures["mean"].value > 0.5
    assert "no position for 50 scans" in result.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predictions": {"p": exact(WALK.take(np.arange(149)), "room")}}, "no row for 1 test scans, such as '149'"),
        ({"predictions": {"p": exact(WALK.take(np.arange(151) % 150), "room")}}, "scan '0' twice"),
        ({"predictions": {"p": exact(WALK, "x", "y")}}, "no column floor"),
        ({"predictions": {"p": exact(WALK, "x")}}, "room or x and y"),
        ({"test": WALK.unlabelled()}, "nothing to score"),
        ({"test": WALK.with_columns(session=None), "modes": ["burst"]}, "no session column"),
        ({"split": "days"}, "not split"),
        ({"test": None, "split": "weeks"}, "no split 'weeks'"),
        ({"test": None, "survey": SURVEY.take(np.arange(1))}, "too few distinct scans"),
        ({"test": None, "survey": SURVEY.unlabelled()}, "no labels"),
        ({"modes": ["fast"]}, "no mode 'fast'"),
        ({"options": {"depth": 3}}, "no option 'depth'"),
        ({"options": {"pnn.k": 3}}, "no method that is evaluated"),
        ({"floor_height": float("nan")}, "floor height"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_the_cause(arguments, message):
    with pytest.raises(RoomprintError, match=message):
        evaluate(**{"survey": SURVEY, "test": WALK} | KNN | arguments)


def test_the_same_survey_in_degrees_has_the_same_errors():
    def in_degrees(scans):
        latitude, longitude = Anchor(-33.9, 151.2).degrees(scans.x, scans.y)
        return scans.with_columns(x=None, y=None, latitude=latitude, longitude=longitude)

    mine = Fixes({"scan": WALK.id, "latitude": in_degrees(WALK).latitude, "longitude": in_degrees(WALK).longitude})
    (metres,) = evaluate(SURVEY, WALK, methods=["knn(k=5)"], modes=["alone"]).runs
    arguments = {"methods": ["knn(k=5)"], "modes": ["alone"], "predictions": {"mine": mine}, "floor_height": 0}
    degrees, exact = evaluate(in_degrees(SURVEY), in_degrees(WALK), **arguments).runs
    np.testing.assert_allclose(degrees.errors["error_2d"], metres.errors["error_2d"], atol=0.01)
    assert exact.figures["mean"].value < 0.001


def test_unlabelled_scans_are_trained_on_and_never_scored():
    survey = roomprint.read(ROOMS, WALK.unlabelled())
    result = evaluate(survey, folds=2, **KNN)
    assert (result.protocol.survey_fold[len(ROOMS) :] == -1).all()
    assert result.scored == len(result.protocol.test) == len(ROOMS)


def test_a_plain_import_reaches_the_reports():
    subprocess.run([sys.executable, "-c", "import roomprint; roomprint.reports.evaluate"], check=True)
