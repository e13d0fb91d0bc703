from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import roomprint
from roomprint import Scans
from roomprint.reports import evaluate
from roomprint.simulation import Building

BUILDING = Building(6, 20, floors=2)
VISITS = BUILDING.survey(points=4, scans=2, devices=["phone-1", "phone-7"])
# With all that a model would clean up: two phones, cached repeats, and scans that heard nothing.
SURVEY = Scans.concat([VISITS, VISITS.take(np.arange(0, len(VISITS), 3))]).without_unheard()
SURVEY = replace(SURVEY, readings=SURVEY.readings.keep(SURVEY.readings.scan != 7))
TEST = BUILDING.survey(sessions=1, points=3, scans=2, devices=["phone-1"], seed=1)
X, X_TEST = (scans.matrix(SURVEY.emitters, -104).astype(np.float32) for scans in (SURVEY, TEST))


def test_the_baselines_give_scikit_learns_own_answers():
    nearest, forest = (run.fixes for run in evaluate(SURVEY, TEST, methods=["5nn", "forest(trees=9)"]).runs)
    x, y, floor = (
        KNeighborsRegressor(5, weights="distance").fit(X, np.c_[SURVEY.x, SURVEY.y, SURVEY.floor]).predict(X_TEST).T
    )
    np.testing.assert_allclose(np.c_[nearest.x, nearest.y, nearest.floor], np.c_[x, y, floor.round()])
    assert (nearest.room == KNeighborsClassifier(5, weights="distance").fit(X, SURVEY.room).predict(X_TEST)).all()
    assert (forest.room == RandomForestClassifier(9, random_state=0).fit(X, SURVEY.room).predict(X_TEST)).all()


def test_a_burst_is_answered_by_its_mean():
    (run,) = evaluate(SURVEY, TEST, methods=["5nn"], modes=["burst"]).runs
    burst = TEST.session == TEST.session[-1]
    plain = KNeighborsRegressor(5, weights="distance").fit(X, SURVEY.x)
    assert run.fixes.x[burst] == pytest.approx(plain.predict(X_TEST[burst].mean(axis=0, keepdims=True))[0])


def test_a_target_limits_what_is_scored():
    rooms, positions = evaluate(SURVEY, TEST, methods=["5nn(target=rooms)", "5nn(target=positions)"]).runs
    assert "accuracy" in rooms.figures and "mean" not in rooms.figures
    assert "mean" in positions.figures and "accuracy" not in positions.figures


def test_a_tracked_baseline_has_a_model_for_rooms_and_another_for_positions():
    walk = BUILDING.walk(40, stay=4)
    (run,) = evaluate(VISITS, walk, methods=["5nn"], modes=["live"]).runs
    rooms, positions = (
        roomprint.fit(VISITS, method="5nn", target=target).track(walk, live=True, always_guess=True)
        for target in ("rooms", "positions")
    )
    assert list(run.fixes.room) == list(rooms.room)
    assert run.fixes.x == pytest.approx(positions.x)
