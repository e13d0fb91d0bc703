import json
import re

from matplotlib.image import imread

from roomprint import formats
from roomprint.simulation import Building
from roomprint.simulation.phone import columns, sensed_walks


def test_the_demo_tracks_a_simulated_walk_draws_it_and_leaves_files_to_try(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, out, _ = cli("demo", "--rooms", 6, "--save", "site")
    assert code == 0
    assert "simulated" in out
    assert float(re.search(r"tracked live +([\d.]+)%", out)[1]) > 80
    assert imread("roomprint-demo.png").std() > 0.02
    assert cli("fit", "site/survey.csv", "--layout", "site/layout.toml", "--method", "knn", "-o", "model").code == 0
    assert cli("track", "model", "site/walk.csv").out.count("\n") == 241
    without, stepped = (
        float(re.search(rf"{how} +[\d.]+% +([\d.]+) m", out)[1]) for how in ("live", "live, with steps")
    )
    assert stepped < without


def test_fit_track_and_evaluate_take_an_inertial_table(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scans, samples = sensed_walks(Building(5, 8), walks=3, seconds=80, rate=20)
    formats.write_scans(scans.take(scans.session != "walk-2"), "survey.csv")
    formats.write_scans(scans.take(scans.session == "walk-2"), "walk.csv")
    formats.write_table(columns(samples), "inertial.csv")
    sensed = "--inertial", "inertial.csv"
    assert "stride and north" in cli("fit", "survey.csv", *sensed, "-o", "model").err
    assert cli("track", "model", "walk.csv", *sensed).out != cli("track", "model", "walk.csv").out
    assert cli("track", "model", "walk.csv", *sensed, "-o", "inertial.csv").code != 0
    without, stepped = (
        json.loads(cli("evaluate", "survey.csv", "--test", "walk.csv", "--mode", "live", "--json", *more).out)
        for more in ((), sensed)
    )
    assert stepped["runs"][0]["figures"]["mean"]["value"] < without["runs"][0]["figures"]["mean"]["value"]


def test_the_demo_overwrites_no_survey(cli, tmp_path):
    (survey := tmp_path / "survey.csv").write_text("mine")
    assert "not empty" in cli("demo", "--save", tmp_path).err
    assert ".png" in cli("demo", "-o", survey).err
    assert survey.read_text() == "mine"
