"""Ranges from Wi-Fi RTT or UWB through the API, in a simulated hall."""

import io
import math
import time

import numpy as np
import pytest

from roomprint.learning.sites import learn_from_use, refit
from roomprint.store import archive

ANCHORS = {"a": (0, 0), "b": (20, 0), "c": (20, 15), "d": (0, 15), "e": (10, 15)}

pytestmark = pytest.mark.usefixtures("no_refits")


def ranges(x, y):
    return {name: round(math.hypot(x - east, y - north, 1), 3) for name, (east, north) in ANCHORS.items()}


def survey(site):
    spots = np.random.default_rng(0).uniform((0, 0), (20, 15), (80, 2)).tolist()
    site.call("POST", "scans", [{"device": "surveyor", "x": x, "y": y, "ranges": ranges(x, y)} for x, y in spots])


def place(site):
    site.call("PUT", "layout", {"emitters": [{"id": name, "x": x, "y": y} for name, (x, y) in ANCHORS.items()]})


@pytest.mark.parametrize("prepare", [survey, place])
def test_ranges_alone_locate_a_device_with_a_survey_or_with_placed_anchors(server, empty, prepare):
    prepare(empty)
    refit(empty.store)
    server.run(server.hub.refresh())
    server.run(server.hub.load_model(server.hub.sites[empty.name]))
    start = time.time() - 60
    for second in range(8):
        empty.call("POST", "scans", {"device": "phone", "time": start + 5 * second, "ranges": ranges(6 + second, 4)})
    fix = empty.device()["fix"]
    assert math.dist((fix["x"], fix["y"]), (13, 4)) < 1
    learn_from_use(empty.store)
    assert empty.store.status().failure is None


def test_ranges_are_stored_with_scans_and_the_survey_and_are_exported(server, empty):
    scan = {"device": "phone", "time": time.time(), "room": "hall", "ranges": {"AA-BB-CC-00-00-01": 4.2345, "b": -0.3}}
    for sent in (scan, scan, scan | {"ranges": {"b": 7}}):
        empty.call("POST", "scans", sent)
    copy = server.add_site()
    archive.restore(copy.store, io.BytesIO(b"".join(archive.export(empty.store))))
    for site in (empty, copy):
        stored = sorted((scan["ranges"] for scan in site.get("scans")), key=len)
        assert stored == [{"b": 7}, {"aa:bb:cc:00:00:01": pytest.approx(4.2345, abs=1e-3), "b": -0.3}]
        assert site.store.survey.scans().ranges.readings.heard.tolist() == [2, 1]
    server.store.remove_site(copy.store)


@pytest.mark.parametrize("metres", [4200, -500, "far"])
def test_a_range_that_is_not_in_metres_is_refused(empty, metres):
    reply = empty.request("POST", "scans", json={"device": "phone", "ranges": {"a": metres}})
    assert (reply.is_client_error, reply.json()["fields"]) == (True, ["scan.ranges.a"])
