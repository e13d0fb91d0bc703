import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.svm import SVC

import roomprint
from roomprint import Fix, RoomprintError
from roomprint.reports import bench, evaluate, load_set
from roomprint.simulation import Building

BUILDING = Building(5, 16)
SURVEY, LATER = (BUILDING.survey(sessions=2, points=4, scans=2, seed=seed) for seed in (0, 1))


def wide(scans, ids=int):
    labels = {"scan": [ids(number + 500) for number in range(len(scans))], "session": scans.session, "room": scans.room}
    signals = dict(zip(scans.emitters, scans.matrix().T, strict=True))
    return pd.DataFrame(labels | {"x": scans.x, "y": scans.y} | signals)


@pytest.fixture(scope="module")
def model():
    return roomprint.fit(wide(SURVEY), method="knn")


@pytest.mark.parametrize("ids", [int, str])
def test_fixes_merge_with_the_frame_that_they_answer(model, ids):
    test = wide(LATER, ids)
    fixes = model.locate_all(test, always_guess=True)
    for frame in (pd.DataFrame(fixes), pd.DataFrame(fixes.columns), fixes.to_pandas()):
        merged = test.merge(frame, on="scan", suffixes=("", "_answer"))
        assert merged["room_answer"].tolist() == list(fixes.room)
    polar = pl.from_pandas(test)
    assert len(polar.join(model.track(polar).to_polars(), on="scan")) == len(test)


def test_a_frame_of_fixes_has_gaps_and_times(model):
    scans = roomprint.Scans.from_dicts([LATER.dicts()[0], {}], time=[0, 1.5])
    frame = model.locate_all(scans).to_pandas()
    assert frame["room"].isna().tolist() == frame["x"].isna().tolist() == [False, True]
    assert frame["time"][1] == pd.Timestamp("1970-01-01 00:00:01.5Z")


def test_a_row_of_fixes_equals_the_same_answer_without_a_scan(model):
    row = model.locate_all(roomprint.Scans.from_dicts([{}]))[0]
    assert row.scan == "0"
    assert row == Fix(False) and Fix(False) == row and row != Fix(True)
    assert hash(row) == hash(Fix(False))


@pytest.mark.parametrize("ids", [int, str])
def test_evaluate_takes_and_gives_frames(ids):
    survey, test = wide(SURVEY, ids), wide(LATER, ids)
    mine = test[["scan", "room", "x", "y"]].assign(x=test["x"] + 3)[::-1]
    predictions = {"pandas": mine, "polars": pl.from_pandas(mine)}
    result = evaluate(survey, test, methods="knn,5nn", predictions=predictions)

    figures = result.to_pandas().set_index("method")
    assert figures.index.tolist() == ["knn", "5nn", "pandas", "polars"]
    assert figures.loc["pandas", ["accuracy", "mean", "mean_high"]].tolist() == pytest.approx([1, 3, 3])
    errors = result.to_pandas("errors").merge(test[["scan", "session"]], on="scan")
    assert errors.groupby("method")["error"].mean().to_dict() == pytest.approx(figures["mean"].to_dict())
    assert len(result.to_pandas("split").merge(survey, on="scan")) == len(survey)
    assert all(run.fixes.scan.tolist() == test["scan"].tolist() for run in result.runs)


def test_a_models_own_fixes_come_back_as_predictions_in_any_form(model):
    test = wide(LATER)
    fixes = model.locate_all(test, always_guess=True)
    predictions = {"fixes": fixes, "rows": pd.DataFrame(fixes), "frame": fixes.to_pandas()}
    means = evaluate(wide(SURVEY), test, methods=["knn"], predictions=predictions).to_polars()["mean"]
    assert means.to_list() == pytest.approx([means[0]] * 4)


def test_bench_takes_and_gives_frames():
    test = wide(LATER)
    sets = {"later": (wide(SURVEY), test), "held out": wide(SURVEY)}
    result = bench(sets, methods=["knn"], predictions={"mine": {"later": test[["scan", "room"]]}}, folds=2)
    frame = result.to_pandas()
    assert list(zip(frame["data_set"], frame["measure"], frame["method"], strict=True)) == [
        ("later", "% wrong rooms", "knn"),
        ("later", "% wrong rooms", "mine"),
        ("later", "mean m", "knn"),
        ("held out", "% wrong rooms", "knn"),
        ("held out", "mean m", "knn"),
    ]
    assert np.isnan(frame["difference"][0])
    assert frame["difference"][1] == pytest.approx(-frame["error"][0])
    assert len(load_set(sets["later"]).test) == len(test)


def test_bench_takes_a_list_for_a_pair_a_shared_layout_and_a_lone_method():
    bare = [scans.with_columns(room=None) for scans in (SURVEY, LATER)]
    result = bench({"site": bare}, methods=SVC(), modes="burst", layout=BUILDING.layout)
    assert result.to_polars().select("method", "mode", "measure", "test_scans").row(0) == (
        "SVC()",
        "burst",
        "% wrong rooms",
        len(LATER),
    )


def test_results_have_a_short_display():
    result = bench({"site": (SURVEY, LATER)}, methods=["knn"])
    evaluation = result.evaluations["site"]
    (run,) = evaluation.runs
    for shown in (result, evaluation, run):
        assert f"{run.figures['mean'].value:.2f}" in repr(shown)
    assert all(len(repr(shown)) < 400 for shown in (result, evaluation, run, run.fixes, evaluation.protocol))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate(SURVEY, LATER, predictions=wide(LATER)), "need a label"),
        (lambda: evaluate(SURVEY, LATER, predictions={"mine": wide(LATER)[["x", "y"]]}), "mine.*column scan"),
        (lambda: evaluate(SURVEY, LATER, predictions={"mine": np.zeros((3, 2))}), "mine"),
        (lambda: evaluate(SURVEY, LATER, predictions={"auto": wide(LATER)}), "both called auto"),
        (lambda: evaluate(SURVEY, LATER, predictions={"mine": {"scan": [0], "room": ["a"]}}), "Make a data frame"),
        (lambda: bench(wide(SURVEY)), "need a name"),
        (lambda: bench([SURVEY]), "need a name"),
        (lambda: bench({"a": SURVEY, "b": SURVEY}, predictions={"mine": wide(LATER)}), "one table"),
        (lambda: bench({"a": SURVEY}, predictions={"mine": {"A1": wide(LATER)}}), "none of the sets"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(RoomprintError, match=message):
        call()
