import hashlib
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.io import savemat

from roomprint import formats
from roomprint.reports import cases
from roomprint.simulation import Building

BUILDING = Building(rooms=5, emitters=16)
SURVEY, LATER = (BUILDING.survey(sessions=2, points=4, scans=2, seed=seed) for seed in (0, 1))
TWO = "knn(k=1),knn(k=9, distance=manhattan)"


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r&d_1").mkdir()
    formats.write_scans(SURVEY.with_columns(x=None, y=None), "r&d_1/survey.csv")
    formats.write_scans(LATER, "r&d_1/test.parquet")
    formats.write_scans(SURVEY.with_columns(room=None), "points.csv")


def test_one_table_in_every_form_agrees_with_evaluate(cli):
    outputs = [part for suffix in ("csv", "md", "tex", "json") for part in ("-o", f"table.{suffix}")]
    code, out, _ = cli("bench", "r&d_1", "points.csv", "--method", TWO, "--folds", 2, *outputs)
    table = pl.read_csv("table.csv")
    assert (code, table["measure"].to_list()) == (0, ["% wrong rooms"] * 2 + ["mean m"] * 2)
    arguments = "r&d_1/survey.csv", "--test", "r&d_1/test.parquet", "--method", TWO, "--mode", "alone", "--json"
    alone = json.loads(cli("evaluate", *arguments).out)
    run, row = alone["runs"][1], table.row(1, named=True)
    assert row["error"] == pytest.approx(100 - 100 * run["figures"]["accuracy"]["value"])
    assert row["difference_low"] == pytest.approx(-100 * run["differences"]["accuracy"]["interval"][1])
    for text in (out, Path("table.md").read_text(), Path("table.tex").read_text()):
        assert f"{row['error']:.2f} ({row['difference_low']:+.2f} to {row['difference_high']:+.2f})" in text
    assert r"r\&d\_1 & \% wrong rooms" in Path("table.tex").read_text()

    digest = hashlib.sha256(Path("r&d_1/survey.csv").read_bytes()).hexdigest()
    assert alone["inputs"][0] == {"role": "survey", "file": str(Path("r&d_1/survey.csv")), "sha256": digest}
    assert (run["options"], run["tuned"][0]["k"]) == ({"k": 9, "distance": "manhattan"}, 9)
    assert run["fit_seconds"] > 0 and alone["version"] in cli("--version").out
    assert all(digest in Path(name).read_text() for name in outputs[1::2])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["points.csv", "atlantis"], "nor one of the data sets ujiindoorloc"),
        (["points.csv", "-o", "table.pdf"], "End it in"),
        (["r&d_1", "-o", "r&d_1/survey.csv"], "would be overwritten"),
        (["points.csv+weak-phone"], "has none"),
        (["."], "no survey file"),
    ],
)
def test_mistakes_are_named(cli, arguments, message):
    assert message in cli("bench", *arguments).err


def test_simulated_changes():
    plain, weak, dead = (cases.load(f"r&d_1{change}").test for change in ("", *cases.CHANGES))
    expected = np.round(0.85 * plain.readings.value - 18)
    assert (weak.readings.value == expected[expected >= -92]).all()
    assert len(dead.without_unheard().emitters) == int(0.7 * len(plain.emitters))


def test_a_matlab_database():
    database = {"trainingMacs": [[-50, 100], [100, -60]], "trainingLabels": [[1, 2, 3.7, 1, 1], [3, 4, 0, 0, 1]]}
    savemat("set.mat", {"database": database | {"testMacs": [[-70, -80]] * 2, "testLabels": [[5, 6, 0, 0, 1]] * 2}})
    survey, test, *_ = cases.load("set.mat")
    assert (survey.dicts(), list(survey.floor), test.x[0]) == ([{"WAP001": -50}, {"WAP002": -60}], [1, 0], 5)


def test_a_published_set_is_split_as_its_authors_do(tmp_path):
    (folder := tmp_path / "cache" / "uji-ble").mkdir(parents=True)
    files = {"rss": "-61,100\n-62,100\n-63,-70\n", "crd": "1,2\n3,4\n5,6\n", "ids": "12200101\n22300101\n32300201\n"}
    for part, text in files.items():
        (folder / f"lib_{part}.csv").write_text(text)
    survey, test, *_ = cases.load("uji-ble", folder.parent)
    assert (list(survey.x), list(test.x), list(test.device)) == ([1], [5], ["3"])


def test_all_that_is_assumed_of_each_file_is_said(cli):
    for name in ("one", "two"):
        formats.write_scans(SURVEY, "wide.csv", wide=True)
        pl.read_csv("wide.csv").rename({"room": "zone"}).with_columns(note=pl.lit("n")).write_csv(f"{name}.csv")
    said = cli("bench", "one.csv", "two.csv", "--method", "knn", "--folds", 2).err
    assert said.count("Took 'zone' as room") == said.count("Left out the columns 'note'") == 2
