"""Edits through the API."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from roomprint.store import Store

ROOM = {"room": "hall", "points": [[0, 0], [8, 0], [8, 8], [0, 8]], "holes": [[[1, 1], [2, 1], [2, 2]]]}
ANCHOR = {"latitude": 52.5, "longitude": 13.4, "bearing": 10, "x": 0, "y": 0}


def post(site, version, **edit):
    return site.request("POST", "edits", json={"version": version, "edit": edit})


def test_parts_that_an_edit_or_an_older_program_does_not_name_stay(empty):
    given = {"outlines": [ROOM], "emitters": [{"id": "router", "x": 1, "y": 2}], "anchor": ANCHOR}
    layout = empty.call("PUT", "layout", given)
    assert empty.call("PUT", "layout", layout) == layout
    assert post(empty, 2, do="scale", factor=2).is_success
    assert post(empty, 3, do="outline", index=0, room="den", points=[[0, 0], [9, 0], [9, 9]]).is_success
    scaled = empty.get("layout")
    assert (scaled["outlines"][0]["holes"], scaled["anchor"]) == ([[[2, 2], [4, 2], [4, 4]]], ANCHOR)
    kept = empty.call("PUT", "layout", {"doors": [["a", "b"]]})
    assert (kept["outlines"], kept["emitters"][0]["x"], kept["anchor"]) == ([], 2, ANCHOR)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_of_edits_to_one_version_one_is_made_and_can_be_undone(database, request, tmp_path, start_server, flat):
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else None
    with Store(tmp_path / "data", url) as store:
        server = start_server(store)
        site = server.add_site()
        site.send(flat.scan("hall"), room="hall", x=3, y=3)
        site.send(flat.scan("study"), room="study")
        site.call("POST", "learning", {"device": "phone", "x": 1, "y": 1})
        with ThreadPoolExecutor(4) as pool:
            statuses = sorted(pool.map(lambda _: post(site, 0, do="scale", factor=2).status_code, range(4)))
        assert statuses == [200, 412, 412, 412]
        assert post(site, 1, do="rename", old="hall", new="Study").status_code == 409
        assert post(site, 1, do="rename", old="hall", new="Study", merge=True).json()["scans"] == 1
        assert post(site, 2, do="floor", floor=3, was={"floor": 0}).is_success
        assert site.device()["learning"]["label"] == {"room": None, "x": 2, "y": 2, "floor": 3, "building": None}
        assert post(site, 3, do="remove floor", floor=3).json()["scans"] == 1
        assert site.get("edits", "learn") == {"version": 4, "moved": 4, "undoable": []}
        for version in range(4, 8):
            site.call("POST", "edits/undo", {"version": version})
        assert site.get("sessions")[0]["label"] == {"room": "hall", "x": 3, "y": 3, "floor": None, "building": None}
        server.stop()
