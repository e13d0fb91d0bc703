"""Renaming, merging, erasing and undoing, against all else that names a room or a device."""

import time

import pytest

from roomprint.store.engine import schema


@pytest.fixture
def watch(server):
    """Gives a site a limit and a paused webhook with this scope."""

    def add(site, name, **scope):
        site.call("PUT", "limit", scope | {"seconds": 9999}, name=name)
        hook = site.call("POST", "webhooks", scope | {"url": f"{server.url}/nowhere"})
        site.call("PATCH", f"webhooks/{hook['id']}", {"paused": True})

    return add


def watched(site, field):
    limits, hooks = site.get("limits").values(), site.get("webhooks")
    assert [limit[field] for limit in limits] == [hook["selection"][field] for hook in hooks]
    return [limit[field] for limit in limits]


def test_no_table_names_an_erased_device(home, flat, watch):
    key = home.new_key("learn", "read", device="PATIENT 7", name="Patient 7's phone")
    home.call("PATCH", "devices", [{"name": "Patient 7", "title": "Patient Seven", "person": "A patient"}])
    home.get("/v1/me", key)
    home.send(flat.scan("hall"), "patient 7", key, room="hall")
    home.send(flat.scan("study"), "Patient 7", key)
    home.send(flat.scan("study"), "phone")
    home.call("POST", "correction", {"device": "patient 7", "room": "study"})
    assert home.request("GET", "tables/history", params={"device": "patient 7"}).is_success
    watch(home, "first", device="patient 7")
    watch(home, "second", device="phone")
    home.call("DELETE", "device", name="patient 7")
    with home.store.database.reading() as connection:
        for table in schema.metadata.sorted_tables:
            rows = table.select().filter_by(site=home.store.id) if "site" in table.c else table.select()
            assert "patient" not in str(connection.execute(rows).all()).lower()
    assert "study" not in str(home.get("audit"))
    assert watched(home, "device") == ["phone"]
    assert home.request("GET", "devices", key).status_code == 401


def test_limits_and_webhooks_follow_merged_devices(twins, watch):
    watch(twins, "long", device="Phone")
    twins.call("POST", "twins/merge", {"kind": "device", "into": "phone"})
    assert watched(twins, "device") == ["phone"]


def test_undoing_a_merge_of_rooms_parts_their_zones_limits_webhooks_and_events(home, flat, watch):
    def state():
        events = [event["room"] for event in home.get("events")["events"] if event["room"]]
        return home.get("zones"), watched(home, "room"), events

    for zone, rooms in {"back": ["study"], "all": ["hall", "study"], "front": ["hall"]}.items():
        home.call("PUT", "zone", {"rooms": rooms}, name=zone)
    for room in ("hall", "study"):
        watch(home, room, room=room)
        home.send(flat.scan(room), f"{room} phone")
    before = state()
    home.call("POST", "rooms/rename", {"old": "study", "new": "hall"})
    assert state() == ({zone: ["hall"] for zone in before[0]}, ["hall", "hall"], ["hall", "hall"])
    home.call("POST", "edits/undo", {"version": home.get("edits")["version"]})
    assert state() == before


def test_a_misspelt_room_or_group_is_refused_and_a_forgotten_room_keeps_its_history(home, flat):
    for ago in (10, 0):
        home.send(flat.scan("study"), time=time.time() - ago)
    for path in ("history", "report", "events"):
        for kind in ("room", "group"):
            assert f"no {kind} 'stduy'" in home.request("GET", path, params={kind: "stduy"}).json()["detail"]
    assert "no room 'stduy'" in home.request("PUT", "zone", params={"name": "back"}, json={"rooms": ["stduy"]}).text
    home.call("DELETE", "rooms", name="study")
    with home.store.database.writing() as connection:  # as a week later
        connection.execute(schema.survey.delete().filter_by(site=home.store.id).where(schema.survey.c.deleted > 0))
    home.get("model")
    assert [stay["room"] for stay in home.get("history", room="Study")] == ["study"]


def test_no_route_shows_a_bound_key_another_device(server, home, flat, watch):
    others = {"name": "zelda", "title": "Zelda's tag", "person": "Zelda"}
    home.call("PATCH", "devices", [{"name": "phone", "group": "staff"}, others | {"group": "staff"}])
    for device in ("phone", "zelda"):
        home.send(flat.scan("hall"), device, room="hall")
    watch(home, "long", device="zelda")
    key, paths = home.new_key("read", "learn", device="phone"), server.http.get("/openapi.json").json()["paths"]
    shown = "".join(
        home.request("GET", path.replace("{site}", home.name), key, params=query).text
        for path in paths
        if "get" in paths[path] and "stream" not in path
        for query in ({}, {"group": "staff"}, {"room": "hall"}, {"by": "device"})
    )
    assert "phone" in shown and "zelda" not in shown.lower()
