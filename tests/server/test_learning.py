"""Teaching a site, correcting it, and the model following."""

import gzip
import io
import time
from types import SimpleNamespace

import fastexcel
import pytest
from PIL import Image

from roomprint import formats
from roomprint.learning.sites import refit, stored_model
from roomprint.server.live import control
from roomprint.server.upkeep import refitting
from roomprint.store.engine import schema

ODD_NAMES = ["Küche, 1/2", "007", "1.10", "NA", "=1+1", "<b>x</b>"]


def picture(size=(40, 30), kind="PNG"):
    Image.effect_noise(size, 50).save(file := io.BytesIO(), kind)
    return file.getvalue()


def test_learning_labels_fresh_scans_and_stops_at_enough(empty, flat):
    empty.send(flat.scan("study"), time=time.time())
    assert (
        empty.call("POST", "learning", {"device": "phone", "x": 1.5, "y": 2, "floor": 1, "scans": 3}, "learn")["count"]
        == 0
    )
    empty.send(flat.scan("study"), time=time.time() - 30)  # buffered, from before the start
    cached, counts = flat.scan("hall"), []
    for scan in (cached, cached, {}, flat.scan("hall"), flat.scan("hall"), flat.scan("study")):
        empty.send(scan, key="scan", time=time.time())
        counts.append(empty.device()["learning"]["count"])
    assert counts == [1, 1, 1, 2, 3, 3]
    (session,), learning = empty.get("sessions"), empty.device()["learning"]
    assert (learning["state"], learning["session"], session["scans"]) == ("enough", session["id"], 3)
    assert session["label"] == {"room": None, "x": 1.5, "y": 2, "floor": 1, "building": None}


@pytest.mark.parametrize(("emitters", "distinct"), [(2, 4), (8, 2)])
def test_lessons_rooms_and_the_library_agree_on_which_scans_are_cached(empty, emitters, distinct):
    empty.call("POST", "learning", {"device": "phone", "room": "hall"})
    for level in (-60, -60, -61, -60, -61, -61):
        empty.send({f"gateway {n}": level for n in range(emitters)})
    (room,) = empty.get("rooms")
    assert empty.device()["learning"]["count"] == room["distinct"] == distinct
    assert len(empty.store.survey.scans().distinct()) == distinct


@pytest.mark.parametrize("interval", [2, 30, 60])
def test_two_minutes_without_a_scan_pause_a_lesson_at_any_usual_pace(empty, flat, clock, interval):
    def state_after(seconds):
        clock.now += seconds
        empty.send(flat.scan("hall"))
        return (empty.device()["learning"] or {}).get("state")

    for _ in range(3):
        state_after(interval)
    empty.call("POST", "learning", {"device": "phone", "room": "hall"})
    assert [state_after(seconds) for seconds in (interval, 1.5 * interval, 120)] == ["running", "running", "paused"]


def test_learning_stops_when_told_or_when_its_time_is_up(server, empty, flat, monkeypatch):
    for device in ("phone", "tablet"):
        empty.call("POST", "learning", {"device": device, "room": "hall", "seconds": 60})
    empty.call("DELETE", "learning", device="phone")
    monkeypatch.setattr(control, "time", SimpleNamespace(time=lambda: time.time() + 61))
    server.run(control.expire(server.hub, server.hub.sites[empty.name]))
    for device in ("phone", "tablet"):
        empty.send(flat.scan("hall"), device)
    assert [device["learning"]["state"] for device in empty.get("devices")] == ["stopped", "timed out"]
    assert empty.get("sessions") == []


def test_learning_left_on_can_be_seen_and_mended_and_the_model_follows_under_load(home, flat, wait_for):
    scans = [{"device": "phone", "room": "attic", "wifi": flat.scan(room)} for room in ["kitchen"] * 5 + ["study"] * 5]
    assert home.call("POST", "scans", scans)["learned"] == 10
    path = f"sessions/{home.get('sessions')[-1]['id']}"
    review = home.get(f"{path}/scans")
    assert [scan["looks_like"] for scan in review] == ["kitchen"] * 5 + ["study"] * 5
    assert home.call("DELETE", path, first=review[5]["id"])["scans"] == 5
    assert home.call("PATCH", path, {"room": "kitchen", "last": review[4]["id"]})["rooms"] == ["kitchen"]
    assert home.call("POST", "rooms/rename", {"old": "study", "new": "office"}) == {"scans": 24}
    assert home.get("model")["state"] == "fitting"

    answers = []

    def swapped():
        answers.append(home.send(flat.scan("study"), "tablet")["fixes"][0]["room"])
        return home.get("model")["state"] == "ready"

    wait_for(swapped, 180)
    assert set(answers) == {"office"}  # from the old model too
    assert home.get("model")["rooms"] == ["hall", "kitchen", "office"]
    assert home.call("POST", f"{path}/restore")["rooms"] == ["attic", "kitchen"]


@pytest.fixture
def kill_fitters(monkeypatch, tmp_path):
    def arm(signal):
        (dying := tmp_path / "python").write_text(f"#!/bin/sh\ncat > /dev/null\nkill -{signal} $$\n")
        dying.chmod(0o700)
        monkeypatch.setattr(refitting, "sys", SimpleNamespace(executable=dying))

    return arm


def test_every_track_goes_on_through_a_refit_from_its_last_scans(home, flat, kill_fitters):
    kill_fitters("TERM")  # this test fits by itself
    start, walk = time.time() - 100, [flat.scan("study") for _ in range(4)]
    walk[-1] = {emitter: round(0.55 * walk[-1][emitter] + 0.45 * dbm) for emitter, dbm in flat.scan("hall").items()}
    phones = [f"phone {number}" for number in range(30)]
    for i, scan in enumerate(walk[:-1]):
        home.call("POST", "scans", [{"device": phone, "wifi": scan, "time": start + i} for phone in phones])
    home.call("POST", "rooms/rename", {"old": "study", "new": "attic"})  # which numbers the places anew
    tracker = refit(home.store).tracker("phone")
    home.get("model")
    expected = [tracker.update(scan, start + i) for i, scan in enumerate(walk)][-1]
    at_once = [{"device": device, "wifi": walk[-1], "time": start + 3} for device in (*phones, "newcomer")]
    *followed, afresh = home.call("POST", "scans", at_once)["fixes"]
    for fix in followed:
        assert (fix["room"], fix["probability"]) == ("attic", pytest.approx(expected.probability, abs=1e-6))
        assert afresh["probability"] < fix["probability"]


def test_a_stored_model_that_cannot_be_read_is_fitted_again(home, flat, wait_for):
    with home.store.database.writing() as connection:
        connection.execute(schema.models.update().filter_by(site=home.store.id).values(data=b"older", fitted=1))
    assert "could not be loaded" in home.get("model")["failure"]
    wait_for(lambda: home.get("model")["state"] == "ready", 180)
    assert stored_model(home.store).rooms == tuple(sorted(flat.rooms))


def test_a_fit_that_is_stopped_with_the_server_is_still_due(server, home, kill_fitters):
    kill_fitters("TERM")
    home.store.hurry(even_if_fresh=True)
    server.run(server.hub.refresh())
    server.run(refitting.Refitter(server.hub).refit_due())
    assert (home.store.status().stale, home.store.status().failure) == (True, None)


def test_a_failed_fit_leaves_the_old_model_and_says_why(home, flat, kill_fitters):
    kill_fitters("KILL")
    before = home.get("model")
    home.send(flat.scan("hall"), room="hall")
    home.call("POST", "model/refit", wait=60)
    after = home.get("model")
    assert (after["state"], after["id"], "memory" in after["failure"]) == ("failed", before["id"], True)
    assert home.send(flat.scan("hall"))["fixes"][0]["room"] == "hall"


def test_health_names_vanished_emitters_and_the_disk(server, home, flat):
    def heard(room):
        return {emitter: level for emitter, level in flat.scan(room).items() if emitter != flat.emitters[4]}

    rooms = [room for room in flat.rooms for _ in range(40)]
    start = time.time() - 1000
    home.call(
        "POST", "scans", [{"device": "phone", "time": start + 5 * i, "wifi": heard(r)} for i, r in enumerate(rooms)]
    )
    health = home.get("health", "read")
    assert [f["subjects"] for f in health["check"]["findings"] if f["kind"] == "vanished"] == [[flat.emitters[4]]]
    assert health["check"]["accuracy"] > 0.9
    assert 0 < health["disk"]["free"] < health["disk"]["total"] if server.store.folder else health["disk"] is None


def test_odd_names_come_back_exactly_and_stay_text(empty, flat, tmp_path):
    empty.call("POST", "scans", [{"device": name, "room": name, "wifi": flat.scan("hall")} for name in ODD_NAMES])
    assert [room["name"] for room in empty.get("rooms")] == sorted(ODD_NAMES)
    assert [empty.device(name)["name"] for name in ODD_NAMES] == ODD_NAMES
    (table := tmp_path / "survey.csv").write_bytes(empty.request("GET", "tables/survey").content)
    assert formats.read(table).room.tolist() == ODD_NAMES
    for name in ("survey", "history", "fixes"):
        sheet = fastexcel.read_excel(empty.request("GET", f"tables/{name}?format=xlsx").content).load_sheet(0)
        assert set(sheet.to_polars()["device"]) == set(ODD_NAMES)


@pytest.mark.parametrize(
    "bad",
    [
        b'<svg xmlns="http://www.w3.org/2000/svg"><script>1</script></svg>',
        b"<html>",
        b"",
        picture()[:300],
        picture(kind="JPEG")[:-200],
    ],
    ids=["svg", "html", "empty", "cut png", "cut jpeg"],
)
def test_a_failed_upload_leaves_the_old_picture(empty, bad):
    good = picture()
    assert empty.request("PUT", "picture?name=a/b.png", content=good).json()["width"] == 40
    refused = empty.request("PUT", "picture?name=a/b.png", content=bad)
    assert (refused.status_code, "PNG" in refused.json()["detail"]) == (422, True)
    served = empty.request("GET", "picture?name=a/b.png", "read")
    assert (served.content, served.headers["content-type"]) == (good, "image/png")
    assert (
        served.headers["x-content-type-options"] == "nosniff" and "sandbox" in served.headers["content-security-policy"]
    )


def test_a_site_moves_by_export_and_import_whole_or_not_at_all(home, empty, flat):
    layout = {"doors": [["hall", "attic"]], "plans": [{"image": "plan", "metres_per_pixel": 0.1}]}
    home.call("PUT", "layout", layout)
    home.call("PATCH", "settings", {"history_days": 90})
    home.request("PUT", "picture?name=plan", content=picture())
    home.call("PATCH", "devices", [{"name": "tag", "title": "Keys", "enrolled": True}])
    home.send(flat.scan("hall"))
    home.call("DELETE", f"sessions/{home.get('sessions')[0]['id']}")
    exported = home.request("GET", "export").content

    lines = gzip.decompress(exported).splitlines(keepends=True)
    damaged = {
        "not a whole": [exported[:-9], gzip.compress(b"".join(lines[:-1])), b"text", b""],
        "Line 41": [gzip.compress(b"".join([*lines[:40], b'{"table": "survey"}\n']))],
        "newer": [gzip.compress(b"".join(lines).replace(b'"roomprint":3', b'"roomprint":99'))],
    }
    for cause, files in damaged.items():
        for file in files:
            assert cause in empty.request("POST", "import", content=file).json()["detail"]
    assert empty.get("sessions") == empty.get("pictures") == []

    assert empty.request("POST", "import", content=exported).status_code == 204
    for path in ("layout", "pictures", "devices", "history", "replay", "scans", "rooms"):
        assert empty.get(path) == home.get(path) != [], path
    assert [session["scans"] for session in empty.get("sessions")] == [0, 12, 12, 12, 12, 12]
    assert empty.get("")["settings"]["history_days"] == 90
    assert "already has" in empty.request("POST", "import", content=exported).json()["detail"]


def test_the_layout_downloads_as_a_layout_file(empty, tmp_path):
    empty.call("PUT", "layout", {"doors": [ODD_NAMES[:2]]})
    (file := tmp_path / "layout.toml").write_bytes(empty.request("GET", "layout.toml", "read").content)
    assert formats.read_layout(file).doors == (tuple(ODD_NAMES[:2]),)


def test_a_request_cannot_name_code_as_the_method(empty):
    assert empty.request("PATCH", "settings", json={"method": "this:Method"}).status_code == 422
    assert empty.call("PATCH", "settings", {"method": "knn"})["settings"]["method"] == "knn"


def test_a_session_holds_one_room_until_a_long_pause_unless_it_is_named(empty, flat):
    steps = [(0, "hall", None), (5, "hall", None), (9, "study", None), (14, "hall", None), (5000, "study", None)]
    steps += [(6000, "hall", "walk"), (9000, "study", "walk")]
    for seconds, room, session in steps:
        empty.send(flat.scan(room), time=1.7e9 + seconds, room=room, x=seconds, y=0, session=session)
    assert [session["scans"] for session in empty.get("sessions")] == [3, 1, 1, 2]
