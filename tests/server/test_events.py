"""Entering, leaving, staying and going silent, by cursor and as a stream."""

import json
import time

import pytest

from roomprint.server.live.alerts.visits import visit
from roomprint.store import Settings
from roomprint.store.alerts.events import EventLog
from roomprint.store.alerts.zones import Limit, Zoning
from roomprint.store.tracks.devices import AWAY, Device, Whereabouts
from roomprint.store.tracks.history import History

ZONING = Zoning(
    zones={"front": ["Kitchen", "hall"]},
    limits={
        "cooking": Limit(room="kitchen", seconds=10),
        "pumps in front": Limit(zone="front", group="PUMPS", seconds=25),
        "another's": Limit(device="bed", seconds=1),
    },
)


def brief(events):
    return [(event["type"], event["room"] or event["zone"]) for event in events]


def go(site, flat, *rooms, device="phone"):
    for room in rooms:
        for _ in range(3):
            site.send(flat.scan(room), device)


def test_a_walk_step_by_step():
    device = Device("pump", group="pumps")
    walk = [(0, "kitchen"), (10, "kitchen"), (11, "kitchen"), (12, "kitchen"), (20, "hall"), (30, "study"), (99, None)]
    events = [e for t, room in walk for e in visit(device, Whereabouts("located", room) if room else AWAY, t, ZONING)]
    assert [(e.time, e.type, e.room or e.zone, e.seconds, e.limit) for e in events] == [
        (0, "enter", "front", None, None),
        (0, "enter", "kitchen", None, None),
        (11, "stayed", "kitchen", 11, "cooking"),
        (20, "leave", "kitchen", 20, None),
        (20, "enter", "hall", None, None),
        (30, "stayed", "front", 30, "pumps in front"),
        (30, "leave", "hall", 10, None),
        (30, "leave", "front", 30, None),
        (30, "enter", "study", None, None),
        (99, "leave", "study", 69, None),
        (99, "silent", "study", 69, None),
    ]
    assert [(e.type, e.room, e.zone) for e in visit(device, AWAY, 200, ZONING)] == [("silent", None, None)]


def test_a_cursor_reads_each_event_once_and_filters_narrow_them(home, flat):
    home.call("PUT", "zone", {"rooms": ["kitchen", "hall"]}, name="Front")
    home.call("PATCH", "devices", [{"name": "phone", "group": "Staff", "title": "Nurse"}])
    go(home, flat, "kitchen", "hall", "study")
    go(home, flat, "study", device="bed")
    events, cursor = [], 0
    while (page := home.get("events", "read", after=cursor, limit=2))["events"]:
        events, cursor = events + page["events"], page["cursor"]
    assert [event["id"] for event in events] == list(range(1, 9))
    assert (events[0]["title"], events[0]["group"]) == ("Nurse", "Staff")
    assert home.get("events", limit=1)["events"] == events[-1:]
    assert brief(home.get("events", zone="front")["events"]) == [("enter", "Front"), ("leave", "Front")]
    assert [e["device"] for e in home.get("events", room="STUDY")["events"]] == ["phone", "bed"]
    assert len(home.get("events", group="staff", type=["leave", "silent"])["events"]) == 3
    assert home.get("events", after=0, device="nobody") == {"events": [], "cursor": 8}
    assert "Zones: Front" in home.request("GET", "events", params={"zone": "back"}).json()["detail"]

    rooms = home.get("occupancy")["rooms"]
    assert {e["device"]: e["room"] for e in events if e["type"] == "enter"} == {d: r for r in rooms for d in rooms[r]}


def test_a_stay_outlasts_a_limit_once_and_silence_follows(home, flat, wait_for):
    home.call("PUT", "limit", {"room": "Hall", "seconds": 5}, name="loitering")
    now = time.time()
    scans = [{"device": "phone", "time": now - age, "wifi": flat.scan("hall")} for age in (12, 9, 6, 3)]
    home.call("POST", "scans", scans)
    home.call("POST", "scans", scans)
    assert brief(home.get("events")["events"]) == [("enter", "hall"), ("stayed", "hall")]
    home.call("PATCH", "settings", {"away_seconds": 1})
    wait_for(lambda: home.get("events", type="silent")["events"])
    assert brief(home.get("events", after=2)["events"]) == [("leave", "hall"), ("silent", "hall")]


def test_a_scan_whose_events_cannot_be_stored_is_not_stored(home, flat, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(EventLog, "append", lambda _, connection, __: connection.exec_driver_sql("SELECT no_such"))
        assert home.request("POST", "scans", json={"device": "phone", "wifi": flat.scan("hall")}).status_code == 503
    assert home.get("devices") == home.get("history") == home.get("scans") == []


def test_a_stream_resumes_keeps_to_a_bound_keys_device_and_ends_with_its_key(home, flat):
    go(home, flat, "kitchen", "hall")
    made = home.call("POST", "keys", {"rights": ["read"], "device": "Phone"})
    headers = {"Authorization": f"Bearer {made['secret']}", "Last-Event-ID": "2"}
    with home.http.stream("GET", "/v1/sites/-/events/stream", headers=headers) as reply:
        events = (json.loads(line[6:]) for line in reply.iter_lines() if line.startswith("data: "))
        assert next(events)["id"] == 3
        go(home, flat, "study", device="bed")
        go(home, flat, "study")
        assert [(e["device"], e["type"]) for e in (next(events), next(events))] == [
            ("phone", "leave"),
            ("phone", "enter"),
        ]
        assert {event["device"] for event in home.get("events", made["secret"])["events"]} == {"phone"}
        assert home.request("GET", "events", made["secret"], params={"device": "bed"}).status_code == 403
        assert home.request("GET", "limits", made["secret"]).status_code == 403
        home.call("DELETE", f"keys/{made['id']}")
        assert list(events) == []


def test_a_renamed_room_is_followed_and_causes_no_event(home, flat):
    home.call("PUT", "zone", {"rooms": ["hall"]}, name="front")
    home.call("PUT", "limit", {"room": "hall", "seconds": 9999}, name="long")
    go(home, flat, "hall")
    home.call(
        "POST",
        "edits",
        {"version": home.get("edits")["version"], "edit": {"do": "rename", "old": "hall", "new": "Lobby"}},
    )
    go(home, flat, "hall")
    assert brief(home.get("events")["events"]) == [("enter", "front"), ("enter", "Lobby")]
    assert home.get("zones") == {"front": ["Lobby"]}
    assert home.get("limits")["long"]["room"] == "Lobby"


def test_events_go_with_their_device_and_with_age_but_their_numbers_never_return(home, server, flat):
    other = server.add_site(learned=True)
    go(other, flat, "hall")
    go(home, flat, "hall")
    go(home, flat, "hall", device="bed")
    home.call("DELETE", "device", name="bed")
    assert [event["device"] for event in home.get("events")["events"]] == ["phone"]
    History(home.store).purge(Settings(), time.time() + 29 * 86_400)
    assert len(home.get("events")["events"]) == 1
    History(home.store).purge(Settings(history_days=1), time.time() + 2 * 86_400)
    go(home, flat, "study")
    assert [event["id"] for event in home.get("events")["events"]] == [3, 4]
    assert len(other.get("events")["events"]) == 1


@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("DELETE", "zone?name=front", None, "The limit 'long' is on this zone"),
        ("PUT", "limit?name=a", {"zone": "back", "seconds": 5}, "There is no zone 'back'"),
        ("PUT", "limit?name=a", {"zone": "front", "room": "hall", "seconds": 5}, "not both"),
        ("PUT", "limit?name=a", {"room": "hal", "seconds": 5}, "There is no room 'hal'"),
        ("PUT", "limit?name=a", {"group": "Pump", "seconds": 5}, "There is no group 'Pump'"),
        ("DELETE", "limit?name=short", None, "There is no limit"),
    ],
)
def test_a_refused_change_names_its_cause(empty, method, path, body, cause):
    empty.call("PUT", "layout", {"doors": [["hall", "study"]]})
    empty.call("PUT", "zone", {"rooms": ["hall"]}, name="front")
    empty.call("PUT", "limit", {"zone": "FRONT", "seconds": 5}, name="long")
    assert cause in empty.request(method, path, json=body).json()["detail"]
    assert (list(empty.get("zones")), list(empty.get("limits"))) == (["front"], ["long"])
