import runpy
import sys
from pathlib import Path

import numpy as np
import polars as pl

from roomprint.simulation import Building

EXAMPLE = Path(__file__).parents[2] / "examples/compare_on_ujiindoorloc.py"


def write_as_ujiindoorloc(scans, emitters, path):
    levels = scans.matrix(emitters, unheard=100).round().astype(int)
    signals = pl.DataFrame(levels, [f"WAP{number:03}" for number in range(1, len(emitters) + 1)], orient="row")
    labels = {
        "LONGITUDE": scans.x - 7600,
        "LATITUDE": scans.y + 4_864_800,
        "FLOOR": scans.floor.astype(int),
        "BUILDINGID": np.unique(scans.building, return_inverse=True)[1],
        "SPACEID": np.unique(scans.room, return_inverse=True)[1] + 101,
        "RELATIVEPOSITION": 1,
        "USERID": 1,
        "PHONEID": 1,
        "TIMESTAMP": scans.time.astype(int),
    }
    signals.hstack(pl.DataFrame(labels)).write_csv(path)


def test_the_example_goes_from_simulated_files_to_a_table_and_figures(tmp_path, monkeypatch):
    building = Building(rooms=8, emitters=40, floors=2, buildings=2)
    survey = building.survey(sessions=2, points=4, scans=2)
    test = building.survey(sessions=1, points=4, scans=1, seed=1)
    write_as_ujiindoorloc(survey, survey.emitters, tmp_path / "trainingData.csv")
    write_as_ujiindoorloc(test, survey.emitters, tmp_path / "validationData.csv")
    results = tmp_path / "results"
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(tmp_path), str(results)])

    runpy.run_path(str(EXAMPLE), run_name="__main__")

    figures = pl.read_csv(results / "figures.csv")
    assert figures["method"].to_list() == ["auto", "mvgmm", "kjbd", "kjsd", "5nn"]
    assert figures["mean"].max() < 5 and figures["building"].min() == 1
    assert rf"\textbf{{{figures['mean'].min():.2f}}}" in (results / "errors.tex").read_text()
    assert b"/Count 2" in (results / "errors.pdf").read_bytes()
