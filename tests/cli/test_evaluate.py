import importlib
import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import roomprint
from roomprint import formats
from roomprint.simulation import Building

KNN = ("--method", "knn")
TESTED = ("evaluate", "survey.csv", "--test", "walk.csv")


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    building = Building(5, 20)
    formats.write_scans(building.survey(), "survey.csv")
    formats.write_scans(building.walk(60, stay=4), "walk.csv")
    formats.write_layout(building.layout, "layout.toml")


def test_prints_accuracy_overall_by_room_and_by_pair(cli):
    code, out, _ = cli("evaluate", "survey.csv", "--folds", 2)
    assert code == 0
    assert out.startswith("Held out whole sessions in 2 folds, and scored 200 of 200 survey scans.")
    assert float(re.search(r"auto +([\d.]+)%", out)[1]) > 70
    assert all(part in out for part in ("95% interval", "2D error", "IPIN", "room 0.04", "Most confused"))


def test_json_errors_split_and_report_agree(cli):
    outputs = ("--json", "--errors", "errors.csv", "--write-split", "split.csv", "--report", "report.html")
    code, out, _ = cli("evaluate", "survey.csv", "--method", "knn,kjsd", "--set", "k=3", "--folds", 2, *outputs)
    result, errors, split = json.loads(out), pl.read_csv("errors.csv"), pl.read_csv("split.csv")
    assert (code, result["held_out"], result["metric"], len(result["runs"])) == (0, "sessions", "2D", 2)
    for run in result["runs"]:
        own = errors.filter(method=run["method"])
        assert own.select("scan", "fold").equals(split)
        assert own["error"].mean() == pytest.approx(run["figures"]["mean"]["value"])
        assert (own["room"] == own["true_room"]).mean() == pytest.approx(run["figures"]["accuracy"]["value"])
        assert f"{own['error'].mean():.2f}" in Path("report.html").read_text("utf-8")


def test_predictions_from_locate_score_like_the_method(cli):
    cli("fit", "survey.csv", "-o", "site.roomprint", "--layout", "layout.toml", *KNN)
    cli("locate", "site.roomprint", "walk.csv", "--always-guess", "-o", "fixes.csv")
    pl.read_csv("fixes.csv").select("scan", "x", "y").reverse().write_csv("mine.csv", separator=";")
    options = ("--layout", "layout.toml", "--mode", "alone", "--json", "--errors", "errors.parquet")
    own, mine = json.loads(cli(*TESTED, *KNN, "--predictions", "mine.csv", *options).out)["runs"]
    assert mine["method"] == "mine.csv"
    assert mine["figures"]["mean"]["value"] == pytest.approx(own["figures"]["mean"]["value"], abs=1e-3)


@pytest.fixture
def centroid(tmp_path, monkeypatch):
    """The module of the docs' example."""
    docs = (Path(__file__).parents[2] / "docs/evaluation.md").read_text("utf-8")
    Path("centroid.py").write_text(re.search(r"```python\n(# centroid\.py.*?)```", docs, re.S)[1])
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("centroid")
    del sys.modules["centroid"]


def test_the_method_in_the_docs_is_saved_and_loaded(centroid):
    model = roomprint.fit("survey.csv", method=centroid.Centroid, unheard=-95)
    assert model.method_name == "centroid:Centroid"
    model.save("site.roomprint")
    replace(model, method_name="<class 'centroid.Centroid'>").save("0.2.0.roomprint")
    for path in ("site.roomprint", "0.2.0.roomprint"):
        assert list(roomprint.load(path).locate_all("walk.csv")) == list(model.locate_all("walk.csv"))


def test_a_built_in_method_is_the_same_by_its_class():
    by_name = roomprint.fit("survey.csv", method="knn")
    assert roomprint.fit("survey.csv", method=type(by_name.method)).id == by_name.id


def test_the_method_in_the_docs_runs_from_outside_the_package(cli, centroid):
    outcome = cli(*TESTED, "--method", "centroid:Centroid", "--set", "unheard=-95", "--mode", "alone", "--json")
    assert json.loads(outcome.out)["runs"][0]["figures"]["accuracy"]["value"] > 0.6
    pl.read_csv("survey.csv").drop("room").write_csv("survey.csv")
    own, knn = json.loads(cli(*TESTED, "--method", "centroid:Centroid,knn", "--mode", "alone", "--json").out)["runs"]
    assert own["figures"]["mean"]["value"] < 1.5 * knn["figures"]["mean"]["value"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--errors", "walk.csv"], "would be overwritten"),
        (["--errors", "same", "--report", "same"], "same name"),
        (["--report", "nowhere/report.html"], "no folder nowhere"),
        (["--write-split", "split.csv"], "no split to write"),
        (["--method", "magic"], "no method 'magic'"),
        (["--predictions", "absent.csv"], "absent.csv"),
    ],
)
def test_mistakes_get_a_message_and_lose_nothing(cli, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, err = cli(*TESTED, *KNN, *arguments)
    assert (code, out) == (1, "")
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
