"""Scans through the native API: what is stored, answered and remembered."""

import subprocess
import time
from types import SimpleNamespace

import pytest

from roomprint.learning.sites import stored_model
from roomprint.server.live import control, hub, intake
from roomprint.store.tracks.history import History


def rooms(client, **params):
    return [stay["room"] or stay["status"] for stay in client.get("history", start=0, **params)]


def walk(client, flat, path, start, step=5):
    scans = [{"device": "phone", "time": start + step * i, "wifi": flat.scan(room)} for i, room in enumerate(path)]
    return client.call("POST", "scans", scans)


def test_a_scan_is_located_and_the_device_follows(home, flat):
    reply = walk(home, flat, ["kitchen"] * 3 + ["study"] * 3, time.time() - 60)
    assert [fix["room"] for fix in reply["fixes"]][::5] == ["kitchen", "study"]
    device = home.device()
    assert (device["status"], device["fix"]["room"], device["scans"], device["interval"]) == ("located", "study", 6, 5)
    assert home.get("occupancy") == {
        "rooms": {"hall": [], "kitchen": [], "study": ["phone"]},
        "elsewhere": [],
        "away": [],
    }
    assert rooms(home) == ["kitchen", "study"]
    assert [past["fix"] for past in home.get("replay")] == reply["fixes"]


def test_a_track_goes_on_from_request_to_request_as_in_the_library(home, flat):
    tracker, start = stored_model(home.store).tracker("phone"), time.time() - 100
    for i, room in enumerate(["kitchen", "kitchen", "hall", "study", "hall"]):
        scan = flat.scan(room)
        expected, (fix,) = tracker.update(scan, start + i), home.send(scan, time=start + i)["fixes"]
        assert (fix["room"], fix["probability"]) == (expected.room, pytest.approx(expected.probability))


def test_a_foreign_scan_is_unknown(home):
    reply = home.send({"11:22:33:44:55:66": -50})
    (fix,) = reply["fixes"]
    assert "none of these emitters" in reply["advice"]
    assert (fix["status"], fix["known"], fix["room"]) == ("unknown", False, None)
    assert home.get("occupancy")["elsewhere"] == ["phone"]


def test_before_learning_scans_are_stored_and_the_reply_says_what_to_do(empty, flat):
    reply = empty.send(flat.scan("hall"))
    assert reply["fixes"][0]["status"] == "unlearned"
    assert "Nothing is learned yet" in reply["advice"] and "label" in reply["advice"]
    assert len(empty.get("scans")) == 1
    assert empty.get("model")["state"] == "empty"


def test_impossible_readings_are_counted_and_spellings_joined(empty):
    assert empty.send({"AA-BB-CC-00-00-01": -3, "b": 42, "c": -32768})["dropped_readings"] == 2
    assert empty.get("scans")[0]["readings"] == {"wifi": {"aa:bb:cc:00:00:01": -3}}


@pytest.mark.parametrize("room", [None, "hall"])
@pytest.mark.parametrize("clock", [-30, 3, 86_400, -1.79e9], ids=["right", "slightly ahead", "future", "1970"])
def test_a_retry_is_stored_once_and_equal_times_are_both_kept(empty, flat, clock, room):
    scan, moment = flat.scan("hall"), max(time.time() + clock, 12)
    replies = [empty.send(scan, device, time=moment, room=room) for device in ("phone", "tablet", "phone")]
    empty.send(flat.scan("hall"), time=moment, room=room)
    replies.append(empty.send(scan, time=moment, room=room))
    assert [(reply["stored"], reply["repeated"]) for reply in replies] == [(1, 0), (1, 0), (0, 1), (0, 1)]
    assert [abs(past["time"] - time.time()) < 120 for past in empty.get("scans")] == [True] * 3
    assert len(empty.store.survey.scans()) == (3 if room else 0)


def test_equal_scans_without_a_time_are_not_retries(empty, flat):
    scan = flat.scan("hall")
    assert [empty.send(scan)["stored"] for _ in range(2)] == [1, 1]


def test_a_clock_in_the_future_freezes_nothing(home, flat):
    home.send(flat.scan("kitchen"), time=time.time() + 1e7)
    for _ in range(4):
        home.send(flat.scan("study"), time=time.time())
    assert home.device()["fix"]["room"] == "study"


def test_late_scans_go_into_history_and_leave_the_live_fix(home, flat):
    start = time.time() - 3000
    walk(home, flat, ["kitchen"] * 2, start)
    walk(home, flat, ["study"] * 2, start + 2000)
    live = home.device()
    walk(home, flat, ["hall"] * 3, start + 1000)
    home.send(flat.scan("hall"), time=start + 1015)
    assert home.device() == live | {"scans": 8}
    assert rooms(home) == ["kitchen", "away", "hall", "away", "study", "away"]
    (stay,) = home.get("history", start=start + 1001, end=start + 1002)
    assert (stay["start"], stay["end"]) == pytest.approx((start + 1000, start + 1135), abs=0.01)


def test_away_comes_after_a_silence_that_is_long_for_the_device(server, home, flat, monkeypatch):
    now = time.time()
    for device, gap in (("tag", 5), ("phone", 900)):
        for i in (3, 2, 1, 0):
            home.send(flat.scan("hall"), device, time=now - gap * i)
    monkeypatch.setattr(control, "time", SimpleNamespace(time=lambda: now + 1000))
    server.run(control.expire(server.hub, server.hub.sites[home.name]))
    assert home.get("occupancy")["away"] == ["tag"]
    assert rooms(home, device="tag", end=now + 1000) == ["hall", "away"]
    monkeypatch.undo()
    home.send(flat.scan("hall"), "tag", time=now + 1)  # buffered: it had not left
    assert rooms(home, device="tag", end=now + 1000) == ["hall"]


def test_the_stream_starts_whole_and_then_tells_changes(home, flat, wait_for):
    home.send(flat.scan("hall"), "tablet")
    with home.stream() as updates:
        assert [device["name"] for device in next(updates)["devices"]] == ["tablet"]
        home.send(flat.scan("study"))
        (moved,) = next(update for update in updates if update["devices"])["devices"]
        assert (moved["name"], moved["fix"]["room"]) == ("phone", "study")
        home.call("DELETE", "device", name="tablet")
        assert next(update for update in updates if update["erased"])["erased"] == ["tablet"]
        home.call("PATCH", "settings", {"scan_days": 2})
        assert any(update["site_changed"] for update in updates)


def test_erasing_a_device_leaves_nothing_of_it_and_all_of_the_others(server, home, flat):
    for device in ("secret phone", "tablet"):
        home.send(flat.scan("hall"), device)
    home.call("DELETE", "device", name="secret phone")
    for file in server.store.folder.glob("*.db*") if server.store.folder else ():
        # Read by another process: closing the file here would drop this one's SQLite locks.
        assert subprocess.run(["grep", "-q", "secret phone", file], check=False).returncode == 1
    for path in ("history", "replay", "scans"):
        assert [row["device"] for row in home.get(path)] == ["tablet"]
        assert home.get(path, device="secret phone") == []
    assert home.request("GET", "device", params={"name": "secret phone"}).status_code == 404


def test_raw_scans_expire_by_arrival_and_room_changes_only_when_asked(home, flat):
    walk(home, flat, ["hall", "hall"], 1.6e9)
    history, day = History(home.store), 86_400
    history.purge(home.store.status().settings, time.time() + 6 * day)
    assert len(home.get("scans")) == 2
    history.purge(home.store.status().settings, time.time() + 8 * day)
    assert (home.get("scans"), rooms(home)) == ([], ["hall", "away"])
    history.purge(home.store.configure(history_days=30), time.time())
    assert rooms(home) == []
    assert len(home.store.survey.scans()) == 72


def test_a_fault_in_locating_loses_no_scan(home, flat, monkeypatch):
    monkeypatch.setattr(intake.Model, "step_all", lambda *_: 1 / 0)
    assert home.send(flat.scan("hall"))["fixes"][0]["status"] == "unknown"
    assert len(home.get("scans")) == 1


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b"[" * 100_000, 400, "recursion"),
        (b" " * 4_000_001, 413, "4 MB"),
        (iter([b" " * 1_000_000] * 5), 413, "4 MB"),
        (b'{"device": "a", "wifi": {%s}}' % b",".join(b'"%d": -50' % i for i in range(2001)), 422, "2000"),
        (b"[%s]" % b",".join([b'{"device": "a"}'] * 1001), 422, "1000"),
        (b'{"device": "a", "wifi": {"b": NaN}}', 400, "JSON"),
        (b'{"device": "a\\u0000"}', 422, "device"),
        (b'{"device": "a", "location": "hall"}', 422, "location"),
        (b'{"device": "a", "x": 1}', 422, "both x and y"),
        (b"", 422, "body"),
    ],
    ids=range(10),
)
def test_bad_and_oversized_bodies_are_refused_with_the_cause(empty, content, status, cause):
    reply = empty.request("POST", "scans", content=content)
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert empty.get("devices") == []


def test_a_scan_that_was_long_in_a_buffer_does_not_bring_its_device_home(home, flat, monkeypatch):
    start = time.time()
    home.send(flat.scan("hall"), time=start)
    monkeypatch.setattr(hub, "time", SimpleNamespace(time=lambda: start + 90_000, perf_counter=time.perf_counter))
    walk(home, flat, ["study"] * 3, start + 5000)
    assert home.device()["status"] == "away"
    assert rooms(home, end=start + 90_000) == ["hall", "away", "study", "away"]


def test_a_clock_that_is_slow_or_set_back_still_moves_its_device(home, flat, monkeypatch):
    start = now = time.time()
    monkeypatch.setattr(hub, "time", SimpleNamespace(time=lambda: now, perf_counter=time.perf_counter))
    home.send(flat.scan("kitchen"), time=12)  # its uptime, until it learns the time of a zone to the west
    for now in range(int(start) + 10, int(start) + 100, 10):
        for device in ("phone", "always slow"):
            home.send(flat.scan("study"), device, time=now - 18_000)
    assert [(d["status"], d["fix"]["room"], d["seen"]) for d in home.get("devices")] == [("located", "study", now)] * 2
