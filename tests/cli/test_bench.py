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
    for text in (out, Path("table.md").read_text()):
        assert "{error:.2f} ({error_low:.2f} to {error_high:.2f})".format(**row) in text
        assert "{difference:+.2f} ({difference_low:+.2f} to {difference_high:+.2f})".format(**row) in text

    digest = hashlib.sha256(Path("r&d_1/survey.csv").read_bytes()).hexdigest()
    assert alone["inputs"][0] == {"role": "survey", "file": str(Path("r&d_1/survey.csv")), "sha256": digest}
    assert (run["options"], run["tuned"][0]["k"]) == ({"k": 9, "distance": "manhattan"}, 9)
    assert run["fit_seconds"] > 0 and alone["version"] in cli("--version").out
    assert all(digest in Path(name).read_text() for name in outputs[1::2])


def write_predictions(path, scans, shift):
    Path(path).parent.mkdir(exist_ok=True)
    pl.DataFrame({"scan": list(scans.id), "room": list(scans.room), "x": scans.x + shift, "y": scans.y}).write_csv(path)


def test_the_files_for_a_paper_mark_the_best_hold_no_paths_and_repeat(cli, tmp_path):
    for name, shift in (("near", 1), ("far", 3)):
        write_predictions(f"{name}/R&D_1.csv", LATER, shift)
        write_predictions(f"{name}/points.csv", SURVEY, 2 * shift)
    sets = tmp_path / "r&d_1", tmp_path / "points.csv"
    arguments = "bench", *sets, "--predictions", tmp_path / "far", "--predictions", tmp_path / "near"
    assert cli(*arguments, "-o", "my_errors.tex", "-o", "errors.pdf").code == 0
    table, figures = Path("my_errors.tex").read_text(), Path("errors.pdf").read_bytes()
    assert r"Data set & far & near \\" in table
    assert r"r\&d\_1 & \textbf{0.00} & \textbf{0.00} \\" in table
    assert r"points.csv & 6.00 & \textbf{2.00}\rlap{$^\dagger$} \\" in table
    assert r"Ratio to far & 1.00 & 0.33 \\" in table
    assert r"\label{tab:my-errors}" in table
    assert tmp_path.name not in table and tmp_path.name.encode() not in figures
    assert b"/Count 4" in figures and b"/Type3" not in figures
    cli(*arguments, "-o", "my_errors.tex", "-o", "errors.pdf")
    assert (table, figures) == (Path("my_errors.tex").read_text(), Path("errors.pdf").read_bytes())


def test_what_does_not_suit_a_set_leaves_an_empty_cell_and_says_why(cli):
    write_predictions("mine/points.csv", SURVEY, 1)
    regressor = "sklearn.linear_model:Ridge"
    arguments = "--method", f"{regressor},knn,5nn", "--predictions", "mine", "--folds", 2
    code, out, _ = cli("bench", "r&d_1", "points.csv", *arguments, "-o", "t.csv", "-o", "t.md", "-o", "t.pdf")
    table = pl.read_csv("t.csv")
    rooms, points = table.filter(data_set="r&d_1"), table.filter(data_set="points.csv")
    assert (code, rooms["method"].to_list()) == (0, ["knn", "5nn"])
    assert points["method"].to_list() == [regressor, "knn", "5nn", "mine"]
    assert rooms["difference"].is_null().all()  # and not taken from knn in place of the first
    assert points["difference"][3] == pytest.approx(1 - points["error"][0])
    assert f"{regressor} is left out on r&d_1: A regressor needs x and y" in out
    assert "mine is left out on r&d_1" in out
    assert f"| % wrong rooms | {len(LATER)} |  | {rooms['error'][0]:.2f}" in Path("t.md").read_text()


def test_sets_of_one_name_are_told_apart_by_their_folders(tmp_path):
    paths = [tmp_path / "2023" / "site", tmp_path / "2024" / "site"]
    for path in paths:
        path.mkdir(parents=True)
    assert list(cases.named([*paths, "points.csv", "./points.csv"])) == ["2023/site", "2024/site", "points.csv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["points.csv", "atlantis"], "nor one of the data sets ujiindoorloc"),
        (["points.csv", "-o", "table.doc"], "End it in"),
        (["r&d_1", "-o", "r&d_1/survey.csv"], "would be overwritten"),
        (["points.csv+weak-phone"], "has none"),
        (["."], "no survey file"),
        (["points.csv", "--predictions", "absent"], "no file or folder"),
        (["points.csv", "--predictions", "r&d_1"], "for none of the sets"),
        (["r&d_1", "--predictions", "points.csv", "-o", "points.csv"], "would be overwritten"),
        (["r&d_1", "--method", "sklearn.svm:SVR"], "Nothing could be scored. sklearn.svm:SVR is left out on r&d_1"),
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
