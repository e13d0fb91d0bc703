"""Teaching a stay after the fact, and naming emitters."""

import time

import pytest


def stay(home, flat, *rooms, each=30, device="phone"):
    """Scans 5 s apart that end now. Returns their times."""
    visited = [room for room in rooms for _ in range(each)]
    times = [round(time.time()) - 5.0 * back for back in reversed(range(len(visited)))]
    scans = [{"device": device, "time": t, "wifi": flat.scan(room)} for t, room in zip(times, visited, strict=True)]
    home.call("POST", "scans", scans)
    return times


def taught(home):
    return {room["name"]: room["scans"] for room in home.get("rooms")}


def test_a_correction_teaches_the_stay_in_progress_and_nothing_before(home, flat):
    times = stay(home, flat, "kitchen", "study")
    done = home.call("POST", "correction", {"device": "phone", "room": "STUDY"}, "learn")
    assert (done["room"], done["scans"], done["start"], done["end"]) == ("study", 20, times[30], times[-1])
    assert {scan["looks_like"] for scan in home.get(f"sessions/{done['session']}/scans")} == {"study"}
    again = home.call("POST", "correction", {"device": "phone", "room": "study"})
    assert (again["scans"], again["session"], taught(home)["study"]) == (0, None, 24 + 20)


def test_a_second_correction_replaces_a_mistaken_first(home, flat):
    stay(home, flat, "study")
    for room in ("hall", "study"):
        home.call("POST", "correction", {"device": "phone", "room": room})
    assert taught(home) == {"kitchen": 24, "hall": 24, "study": 44}


def test_a_wrong_tap_says_what_it_replaced_and_can_be_undone(home, flat):
    stay(home, flat, "study")
    home.call("POST", "correction", {"device": "phone", "room": "attic"}, "learn")
    wrong = home.call("POST", "correction", {"device": "phone", "room": "hall"}, "learn")
    assert (wrong["replaced"], wrong["lost_rooms"]) == ({"attic": 20}, ["attic"])
    assert home.get("edits")["undoable"][0]["summary"] == wrong["summary"]
    undo = {"version": wrong["version"]}
    assert home.request("DELETE", "correction", home.new_key("learn", device="other"), params=undo).status_code == 403
    home.call("DELETE", "correction", key="learn", **undo)
    assert taught(home) == {"kitchen": 24, "hall": 24, "study": 24, "attic": 20}
    assert home.request("DELETE", "correction", "learn", params=undo).status_code == 412


def test_only_an_admin_removes_more_than_the_stay_in_progress(home, flat):
    for room in ("kitchen", "study"):
        home.call("POST", "scans", [{"device": "phone", "room": room, "wifi": flat.scan(room)} for _ in range(5)])
    before = taught(home)
    everything = {"device": "phone", "room": "hall", "start": 0, "end": time.time() + 1}
    refusal = home.request("POST", "correction", "learn", json=everything)
    assert (refusal.status_code, taught(home)) == (403, before)
    assert home.call("POST", "correction", everything)["replaced"] == {"kitchen": 5, "study": 5}


def test_a_place_that_health_asks_about_is_named_and_then_found(home, flat):
    def pantry():
        return {emitter: level - 25 * (emitter > flat.emitters[1]) for emitter, level in flat.scan("kitchen").items()}

    now = time.time()
    home.call("POST", "scans", [{"device": "phone", "time": now - 20 * back, "wifi": pantry()} for back in range(100)])
    [place] = [finding for finding in home.get("health")["check"]["findings"] if finding["kind"] == "unnamed"]
    for method, dismissed in (("PUT", True), ("DELETE", False)):
        home.call(method, "dismissal", key="learn", id=place["id"])
        assert place | {"dismissed": dismissed} in home.get("health")["check"]["findings"]
    for visit in place["visits"]:
        home.call("POST", "correction", visit | {"room": "pantry"})
    home.call("POST", "model/refit", wait=120)
    assert home.send(pantry(), "tablet")["fixes"][0]["room"] == "pantry"
    assert "unnamed" not in [finding["kind"] for finding in home.get("health")["check"]["findings"]]


def test_a_correction_that_cannot_teach_says_why(home, flat):
    def refusal(key="admin", **body):
        reply = home.request("POST", "correction", key, json={"device": "phone", "room": "hall"} | body)
        return reply.status_code, reply.json()["detail"]

    assert refusal()[0] == 404
    home.call("PATCH", "devices", [{"name": "phone"}])
    assert "sends no scans now" in refusal()[1]
    home.send(flat.scan("hall"))
    assert "is kept" in refusal(start=1e9, end=1.1e9)[1]
    assert "both start and end" in refusal(start=1e9)[1]
    assert refusal(home.new_key("learn", device="tablet"))[0] == 403
    assert taught(home)["hall"] == 24


def test_emitters_are_listed_with_their_names_and_rooms(home, flat):
    home.send(flat.scan("hall") | {"stranger": -70})
    home.call("PATCH", "emitters", [{"id": flat.emitters[0].upper().replace(":", "-"), "title": "Router"}])
    listed = {emitter["id"]: emitter for emitter in home.get("emitters", "read")}
    assert list(listed) == [*flat.emitters, "stranger"]
    assert {"title": "Router", "loudest": "kitchen", "use": "used"}.items() <= listed[flat.emitters[0]].items()
    assert {"rssi": -70, "use": "unused", "placed": False}.items() <= listed["stranger"].items()
    assert home.get("model")["state"] == "ready"


@pytest.mark.parametrize(
    ("pairs", "cause"), [(["aa"], "itself"), (["ab", "bc", "ca"], "itself"), (["ac", "bc"], "already replaced")]
)
def test_replacements_that_contradict_each_other_are_refused(empty, pairs, cause):
    reply = empty.request("PATCH", "emitters", json=[{"id": new, "replaces": old} for new, old in pairs])
    assert (reply.status_code, cause in reply.json()["detail"], empty.get("emitters")) == (422, True, [])
