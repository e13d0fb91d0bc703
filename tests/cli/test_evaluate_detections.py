import json
from dataclasses import replace

import numpy as np

from roomprint import formats
from roomprint.core.layout import Sensor
from roomprint.simulation import Building


def test_evaluate_weighs_motion_sensors(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    building = Building(8, 2)
    survey, walk = building.survey(2, 4, 3), building.walk(300, stay=20)
    formats.write_scans(survey.with_columns(x=None, y=None), "survey.csv")
    formats.write_scans(walk.with_columns(x=None, y=None), "walk.csv")
    sensors = tuple(Sensor(room, room) for room in sorted(set(survey.room)))
    formats.write_layout(replace(building.layout, sensors=sensors), "layout.toml")
    changes = [f"{walk.time[0]},{walk.room[0]},on"]
    for row in np.flatnonzero(walk.room[1:] != walk.room[:-1]) + 1:
        changes += [f"{walk.time[row]},{walk.room[row - 1]},off", f"{walk.time[row]},{walk.room[row]},on"]
    (tmp_path / "motion.csv").write_text("\n".join(["time,sensor,state", *changes]))

    command = "evaluate", "survey.csv", "--test", "walk.csv", "--layout", "layout.toml", "--mode", "live", "--json"
    without, sensed = (
        json.loads(cli(*command, *more).out)["runs"][0]["figures"]["accuracy"]["value"]
        for more in ((), ("--detections", "motion.csv"))
    )
    assert 1 - sensed < 0.7 * (1 - without)
