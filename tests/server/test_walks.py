"""Surveying by walking, through the API."""

import io
import time

import numpy as np
import pytest

from roomprint.store import Record, Store, archive
from roomprint.store.engine import schema
from roomprint.store.knowledge.survey import DAY
from roomprint.store.knowledge.walks import Walks

OUTLINES = [
    {"room": "kitchen", "points": [[0, 0], [10, 0], [10, 8], [0, 8]]},
    {"room": "hall", "points": [[10, 0], [20, 0], [20, 8], [10, 8]]},
]
CORNER = [(0, 1, 1), (16, 17, 1), (22, 17, 7)]  # seconds, x and y

pytestmark = pytest.mark.usefixtures("no_refits")


@pytest.fixture
def start():
    return float(round(time.time()) - 300)


@pytest.fixture
def site(empty):
    empty.call("PUT", "layout", {"outlines": OUTLINES})
    return empty


def scan(site, start, seconds, **fields):
    """Each scan is unlike the others."""
    scans = [{"device": "phone", "time": start + s, "wifi": {"a": -50 - s / 4, "b": -70}, **fields} for s in seconds]
    site.call("POST", "scans", scans)


def body(start, taps=CORNER, device="phone", **fields):
    timed = [dict(zip(("time", "x", "y", "floor"), (start + s, *place), strict=False)) for s, *place in taps]
    return {"device": device, "taps": timed, **fields}


def edit(site, **fields):
    return site.call("POST", "edits", {"version": site.get("edits")["version"], "edit": fields})


def undo(site):
    site.call("POST", "edits/undo", {"version": site.get("edits")["version"]})


def labels(site, session):
    return [tuple(scan["label"][key] for key in ("room", "x", "y")) for scan in site.get(f"sessions/{session}/scans")]


def rows(site, table):
    with site.store.database.reading() as connection:
        return connection.execute(table.select().filter_by(site=site.store.id)).all()


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_walk_is_one_edit_whose_tap_can_be_moved_and_which_can_be_undone(
    database, request, tmp_path, start_server, start
):
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else None
    with Store(tmp_path / "data", url) as store:
        server = start_server(store)
        site = server.add_site()
        site.call("PUT", "layout", {"outlines": OUTLINES})
        scan(site, start, [-2, 4, 12, 19, 25])
        added = site.call("POST", "walks", body(start, device="Phone", id="once"), "learn")
        assert (added["scans"], added["summary"]) == (3, "Walked 22 m, with 3 scans")
        assert site.call("POST", "walks", body(start, id="once"), "learn") == added
        session = added["session"]
        assert Walks(site.store).begun_at("PHONE", start) == session
        walked = [("kitchen", 5, 1), ("hall", 13, 1), ("hall", 17, 4)]
        assert labels(site, session) == walked
        assert [(found["id"], found["walked"]) for found in site.get("sessions")] == [(session, True)]
        assert site.get("coverage", "learn") == [{"floor": 0, "building": "", "points": [[5, 1], [13, 1], [17, 4]]}]

        assert edit(site, do="move tap", session=session, tap=1, x=9, y=1)["summary"] == "Moved a tap and 3 scans"
        assert labels(site, session) == [("kitchen", 3, 1), ("kitchen", 7, 1), ("hall", 13, 4)]
        undo(site)
        assert labels(site, session) == walked
        assert [(tap["x"], tap["y"]) for tap in site.get(f"walks/{session}")["taps"]] == [(1, 1), (17, 1), (17, 7)]
        undo(site)
        assert site.get("sessions") == site.get("coverage") == rows(site, schema.taps) == []
        server.stop()


def test_taps_follow_their_floor_through_scaling_and_renumbering_and_back(site, start):
    scan(site, start, [4, 12, 19])
    session = site.call("POST", "walks", body(start))["session"]
    before = site.get(f"walks/{session}")
    edit(site, do="scale", factor=3)
    edit(site, do="floor", floor=2, was={"floor": 0})
    assert [(tap["x"], tap["floor"]) for tap in site.get(f"walks/{session}")["taps"]] == [(3, 2), (51, 2), (51, 2)]
    edit(site, do="move tap", session=session, tap=0, x=3, y=19)
    assert labels(site, session) == [("kitchen", 15, 15), ("hall", 39, 7), ("hall", 51, 12)]
    for _ in range(3):
        undo(site)
    assert site.get(f"walks/{session}") == before


def test_a_room_that_was_given_by_hand_stays_when_a_tap_is_moved(site, start):
    scan(site, start, [4])
    session = site.call("POST", "walks", body(start))["session"]
    edit(site, do="relabel", session=session, room="pantry")
    edit(site, do="move tap", session=session, tap=0, x=13, y=1)
    assert labels(site, session) == [("pantry", 14, 1)]


def test_a_cached_scan_is_not_placed_where_it_was_repeated(site, start):
    levels = {-20: -40, 2: -40, 6: -50, 10: -50, 14: -60}
    site.call(
        "POST", "scans", [{"device": "phone", "time": start + s, "wifi": {"a": dbm}} for s, dbm in levels.items()]
    )
    session = site.call("POST", "walks", body(start))["session"]
    assert [x for _, x, _ in labels(site, session)] == [7, 15]


def test_scans_on_stairs_or_in_an_untapped_stop_are_left_out_and_those_of_a_tapped_stop_are_kept(site, start):
    scan(site, start, [2, 30, 80, 130, 145])
    taps = [(0, 1, 1, 0), (4, 5, 1, 0), (64, 9, 1, 0), (124, 9, 1, 0), (140, 9, 1, 1), (150, 19, 1, 1)]
    added = site.call("POST", "walks", body(start, taps))
    assert added["summary"] == "Walked 18 m, with 3 scans, leaving out 2 from a stop or between floors"
    assert labels(site, added["session"]) == [("kitchen", 3, 1), ("kitchen", 9, 1), (None, 14, 1)]
    assert [floor["floor"] for floor in site.get("layout")["floors"]] == [1]


def test_a_tags_scans_are_placed_in_the_middle_of_the_time_that_receivers_listened(server, site, start):
    site.call("PATCH", "devices", [{"name": "tag", "enrolled": True}])
    heard = [Record("tag", start + s, {"bluetooth": {"a": -50.0 - s}}, only_enrolled=True) for s in (1, 6, 11, 24)]
    server.run(server.hub.submit(server.hub.sites[site.name], heard))
    session = site.call("POST", "walks", body(start, device="tag"))["session"]
    assert labels(site, session) == [("kitchen", 4.5, 1), ("kitchen", 9.5, 1), ("hall", 17, 6.5)]


@pytest.mark.parametrize(
    ("taps", "device", "cause"),
    [
        (CORNER[::-1], "phone", "later than the one before"),
        ([(0, 1, 1), (16_000, 2, 2)], "phone", "at most 3 hours"),
        ([(50, 1, 1), (60, 2, 2)], "phone", "made no new scan"),
        ([(0, 1, 1, 0), (9, 2, 2, 1)], "phone", "on different floors"),
        (CORNER, "nobody", "no device 'nobody'"),
        (CORNER, "phone", "in the survey already"),
    ],
)
def test_a_walk_that_cannot_be_used_is_refused_with_the_cause(site, start, taps, device, cause):
    scan(site, start, [4, 12])
    site.call("POST", "walks", body(start))
    assert cause in site.request("POST", "walks", json=body(start, taps, device)).json()["detail"]
    assert len(site.get("sessions")) == 1


def test_a_walk_needs_its_devices_key_and_the_plan_that_was_tapped(site, start):
    scan(site, start, [4])
    assert site.request("POST", "walks", site.new_key("learn", device="other"), json=body(start)).status_code == 403
    version = site.get("edits")["version"]
    edit(site, do="scale", factor=2)
    assert site.request("POST", "walks", json=body(start, version=version)).status_code == 412
    version = site.get("edits")["version"]
    edit(site, do="rename", old="hall", new="lobby")
    assert site.call("POST", "walks", body(start, version=version))["scans"] == 1


def test_an_export_holds_the_walk_and_a_removed_walk_goes_for_good_after_a_week(server, site, start):
    scan(site, start, [4, 12])
    session = site.call("POST", "walks", body(start))["session"]
    copy = server.add_site()
    archive.restore(copy.store, io.BytesIO(b"".join(archive.export(site.store))))
    (copied,) = copy.get("sessions")
    assert copy.get(f"walks/{copied['id']}") == site.get(f"walks/{session}")
    assert np.array_equal(copy.store.survey.scans().x, [5, 13])
    assert copy.request("GET", f"walks/{session}").status_code == 404
    server.store.remove_site(copy.store)

    edit(site, do="remove", session=session)
    site.store.survey.purge(time.time())
    assert len(rows(site, schema.taps)) == 3
    site.store.survey.purge(time.time() + 8 * DAY)
    assert rows(site, schema.taps) == rows(site, schema.walks) == []
