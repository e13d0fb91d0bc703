"""Motion sensors: their states, their rooms, and how long their detections are kept."""

import math
import time

from roomprint.store import Settings
from roomprint.store.tracks.detections import DetectionLog
from roomprint.store.tracks.history import History


def stored(site, start=-math.inf):
    log = DetectionLog(site.store).between(start, math.inf)
    return list(zip(log.time.tolist(), log.sensor, log.on.tolist(), strict=True))


def sensors(site):
    return {sensor["id"]: (sensor["room"], sensor["state"]) for sensor in site.get("sensors", "read")}


def test_only_changes_are_stored_and_no_longer_than_scans(empty, wait_for):
    start = round(time.time()) - 100
    states = [(0, "off"), (10, "ON"), (20, True), (30, "unavailable"), (40, "on")]
    body = [{"sensor": "pir", "state": state, "time": start + seconds} for seconds, state in states]
    assert empty.call("POST", "detections", body[::-1], "scan") == {"stored": 4}
    assert empty.call("POST", "detections", body, "scan") == {"stored": 0}
    assert empty.call("POST", "detections", {"sensor": "pir", "state": "off", "time": 1000 * (start + 15)})["stored"]
    assert stored(empty, start + 35) == [(start + 30, "pir", False), (start + 40, "pir", True)]
    wait_for(lambda: sensors(empty) == {"pir": (None, "on")})
    History(empty.store).purge(Settings(scan_days=1), start + 86_400 + 50)
    assert stored(empty) == []


def test_a_sensor_follows_its_area_unless_the_owner_has_moved_it(home, wait_for, no_refits):
    def send(**areas):
        rows = [{"sensor": sensor, "state": "off", "area": area} for sensor, area in areas.items()]
        home.call("POST", "detections", {"detections": rows, "complete": True}, "learn")

    send(a="HALL", b="Cellar", c="study")
    wait_for(lambda: sensors(home) == {"a": ("hall", "off"), "b": ("Cellar", "off"), "c": ("study", "off")})
    version = home.get("edits")["version"]
    send(a="HALL", b="Cellar", c="study")
    assert home.get("edits")["version"] == version
    layout = home.get("layout")
    layout["sensors"][2]["room"] = "kitchen"
    home.call("PUT", "layout", layout)
    send(a="study", c="hall")
    wait_for(lambda: sensors(home) == {"a": ("study", "off"), "c": ("kitchen", "off")})


def test_a_source_that_repeats_its_states_is_no_evidence_once_it_stops(empty, clock, wait_for):
    empty.call("POST", "detections", {"detections": [{"sensor": "repeated", "state": "on"}], "complete": True})
    empty.call("POST", "detections", {"sensor": "changes only", "state": "on"})
    wait_for(lambda: len(sensors(empty)) == 2)
    clock.now += 61
    assert sensors(empty) == {"changes only": (None, "on"), "repeated": (None, None)}


def test_detections_need_their_rights_and_a_state(empty):
    def reply(key, **fields):
        return empty.request("POST", "detections", key, json=[{"sensor": "pir", "state": "on"} | fields])

    assert reply(empty.new_key("scan", device="phone")).status_code == 403
    assert reply("scan", area="hall").status_code == reply("scan", state="removed").status_code == 403
    refusal = reply("scan", state="detected")
    assert refusal.status_code == 422 and "off" in refusal.json()["detail"]
    assert stored(empty) == []


def test_a_sensor_that_is_on_decides_between_two_rooms_that_sound_alike(empty, flat, wait_for):
    def answer(device, **states):
        rows = [{"sensor": room.upper(), "state": state} for room, state in states.items()]
        empty.call("POST", "detections", rows)
        wait_for(lambda: all(sensors(empty)[room][1] == state for room, state in states.items()))
        return dict(empty.send(flat.scan("hall"), device)["fixes"][0]["rooms"])

    alike = [flat.scan("hall") for _ in range(40)]
    for room in ("hall", "den"):
        empty.call("POST", "scans", [{"device": room, "room": room, "wifi": scan} for scan in alike])
    empty.call("PUT", "layout", {"sensors": [{"id": room, "room": room} for room in ("hall", "den")]})
    empty.call("POST", "model/refit", wait=120)
    first, second = answer("first", hall="on", den="off"), answer("second", hall="off", den="on")
    assert first["hall"] > 1.4 * first["den"]
    assert second["den"] > 1.4 * second["hall"]
