"""The integration in a real Home Assistant, against a real server."""

import json
import time

import pytest
from fastapi import FastAPI

ROOMS = ["Kitchen", "Hall", "Study", "Bedroom", "Bathroom", "Lounge"]
IRK = "00112233445566778899aabbccddeeff"
BEACON = "0a1b2c3d-0000-4000-8000-00000000beef"
KEYS = "AC:23:3F:A0:00:01"


def add_iphone(assistant, room, wait_for):
    assistant.place("iphone", room, irk=IRK)
    wait_for(assistant.heard)
    assistant.answer(assistant.flow("private_ble_device")["flow_id"], {"irk": IRK})
    assistant.name_device("private_ble_device", "Phone")


def test_from_an_empty_server_to_a_light_that_follows_a_phone(assistant, start_server, tmp_path, wait_for):
    server = start_server()
    home = server.add_site("home")
    assistant.build(ROOMS)
    add_iphone(assistant, "Hall", wait_for)
    assistant.place("stranger", "Study", address="AC:23:3F:00:00:99", name="A\0 guest")

    form = assistant.connect(server.url, home.keys["admin_key"])
    assert [form["options"][tag] for tag in form["suggested"]["devices"]] == ["Phone"]
    light = {"name": "Kitchen", "turn_on": [], "turn_off": []}
    assistant.set_up("template", [{"light": [light]}])
    inputs = {"occupancy": "binary_sensor.kitchen_occupancy", "lights": {"entity_id": "light.kitchen"}, "delay": 0}
    assistant.set_up("automation", [{"use_blueprint": {"path": "roomprint/occupancy_light.yaml", "input": inputs}}])

    wait_for(lambda: assistant.state("sensor.phone_room") == "Hall", 180)
    assert assistant.state("device_tracker.phone") == "home"
    for room, light in ("Kitchen", "on"), ("Bedroom", "off"):
        assistant.place("iphone", room, irk=IRK)  # with a new address
        wait_for(
            lambda r=room, lit=light: list(map(assistant.state, ["sensor.phone_room", "light.kitchen"])) == [r, lit]
        )
    assert assistant.states()["binary_sensor.bedroom_occupancy"]["count"] == 1
    assert not len(home.store.survey.scans())

    assert [near["name"] for near in home.get("nearby")] == ["A guest"]
    server.stop()
    stored = b"".join(file.read_bytes() for file in (tmp_path / "data").iterdir()).decode("latin-1").lower()
    assert IRK not in stored and "guest" not in stored and "00:00:99" not in stored

    wait_for(lambda: assistant.state(inputs["occupancy"]) == "unavailable")
    for occupancy, light in [
        ("on", "off"),  # a restart lights no room
        ("off", "off"),
        ("on", "on"),
        ("unavailable", "on"),
        ("off", "off"),
    ]:
        assistant.set_state(inputs["occupancy"], occupancy)
        wait_for(lambda light=light: assistant.state("light.kitchen") == light)


def test_tags_persons_actions_and_restarts(assistant, start_server, wait_for):
    server = start_server()
    home = server.add_site("home")
    assistant.build(ROOMS[:3])
    assistant.place("android", "Kitchen", beacon=f"{BEACON.replace('-', '')}00640001")
    assistant.place("keys", "Study", address=KEYS, name="Keys")
    assistant.companion("Pixel", f"{BEACON}_100_1")
    wait_for(assistant.heard)

    port = int(server.url.rpartition(":")[2])
    announced = {
        "host": "127.0.0.1",
        "port": port,
        "type": "_roomprint._tcp.local.",
        "properties": {"id": server.hub.id},
    }
    form = assistant.flow("roomprint", "zeroconf", announced)
    assert form["suggested"]["url"] == server.url
    for key, problem in ("mistaken", "invalid_auth"), (home.keys["read_key"], "not_admin"), ("a\nb", "cannot_connect"):
        assert assistant.answer(form["flow_id"], {"url": server.url, "api_key": key})["errors"] == {"base": problem}
    key = home.call("POST", "keys", {"rights": ["admin"]})
    form = assistant.answer(form["flow_id"], {"url": f"127.0.0.1:{port}/#/home/live", "api_key": f" {key['secret']} "})
    assistant.answer(form["flow_id"], {"devices": ["ac233fa00001"]})
    assert assistant.flow("roomprint", "zeroconf", announced)["reason"] == "already_configured"
    form = assistant.options()
    android = f"iBeacon:{BEACON}-100-1"
    assert form["options"].keys() == {"ac233fa00001", android}
    assistant.answer(form["flow_id"], {"devices": list(form["options"])}, options=True)
    wait_for(lambda: all(device["heard"] == 3 for device in home.get("devices")))

    keys, phone = "sensor.ac233fa00001_room", "sensor.pixel_room"
    trackers = ["device_tracker.ac233fa00001", "device_tracker.pixel"]
    assistant.set_up("person", [{"id": "anna", "name": "Anna", "device_trackers": trackers}])
    assistant.act("roomprint.teach", entity_id=phone, room="kitchen")
    assert home.device(android)["learning"]["label"]["room"] == "Kitchen"
    home.call("DELETE", "learning", device=android)
    assistant.act("roomprint.correct", entity_id=keys, room="Desk")
    assert "Desk" in [room["name"] for room in home.get("rooms")]
    with pytest.raises(RuntimeError, match="ServiceValidationError"):
        assistant.act("roomprint.correct", entity_id=keys, room=" ")
    wait_for(lambda: assistant.state("sensor.anna_room"))
    assert assistant.state("person.anna") == "home"

    assistant.unplug("Hall")
    expected = {"Kitchen proxy": ("Kitchen", False), "Hall proxy": ("Hall", True), "Study proxy": ("Study", False)}
    wait_for(lambda: {r["title"]: (r["area"], r["silent"]) for r in home.get("receivers")} == expected)
    diagnostics = assistant.diagnostics()
    assert [scanner["online"] for scanner in diagnostics["scanners"]].count(False) == 1
    assert not any(text in json.dumps(diagnostics) for text in (key["secret"], "127.0.0.1", "Anna", "Kitchen", BEACON))

    server.stop()
    wait_for(lambda: assistant.state(keys) == "unavailable")
    home.http = start_server(port=port).http
    wait_for(lambda: assistant.state(trackers[0]) == "home")
    home.call("DELETE", f"keys/{key['id']}")
    flow = wait_for(lambda: assistant.waiting().get("reauth"))
    assert (
        assistant.answer(flow, {"url": server.url, "api_key": home.keys["admin_key"]})["reason"] == "reauth_successful"
    )
    wait_for(lambda: assistant.state(trackers[0]) == "home")

    before = home.device(KEYS)["scans"]
    wait_for(lambda: home.device(KEYS)["scans"] > before)  # or the restarts so far would count towards the 8 s
    assistant.stop()
    home.call("DELETE", "device", name=android)
    home.call("PATCH", "settings", {"away_seconds": 8})
    time.sleep(8)
    assistant.start()
    before = home.device(KEYS)["scans"]
    assistant.build(ROOMS[:3])
    assistant.place("keys", "Study", address=KEYS)
    wait_for(lambda: home.device(KEYS)["scans"] > before and assistant.state(trackers[0]) == "home")
    assert assistant.state(phone) is None
    assert "not_home" not in [state for _, state in assistant.history(trackers[0])]


def test_a_server_of_0_2_0_is_named_and_waited_for(assistant, start_server, monkeypatch, wait_for):
    server = start_server()
    home = server.add_site("home")
    current = FastAPI.__call__

    async def without_sensors(app, scope, receive, send):
        path = scope.get("path", "").replace("/sensors", "/no-such-route")
        await current(app, scope | {"path": path}, receive, send)

    def entry():
        return assistant.websocket({"type": "config_entries/get", "domain": "roomprint"})["result"][0]

    assistant.build(ROOMS[:2])
    with monkeypatch.context() as older:
        older.setattr(FastAPI, "__call__", without_sensors)
        assistant.connect(server.url, home.keys["admin_key"])
        assert entry()["state"] == "setup_retry" and "Update the add-on or the server" in entry()["reason"]
    wait_for(lambda: entry()["state"] == "loaded")


def test_the_same_entities_over_mqtt_and_never_twice(assistant, broker, bridged, flat, wait_for):
    server = bridged()
    home = server.add_site("home", learned=True)
    home.call("PATCH", "devices", [{"name": "phone", "person": "Anna"}])
    home.send(flat.scan("kitchen"))
    login = {"broker": "127.0.0.1", "port": broker.port, "username": "house", "password": broker.password}
    assistant.add("mqtt", login | {"protocol": "5"}, version=2)
    expected = {"sensor.phone_room": "kitchen", "device_tracker.phone": "home", "sensor.anna_room": "kitchen"} | {
        f"binary_sensor.{room}_occupancy": "on" if room == "kitchen" else "off" for room in flat.rooms
    }

    def shown_only_by(platform):
        states = {id: s for id, s in assistant.states().items() if s["platform"] in ("mqtt", "roomprint")}
        states = {id: s for id, s in states.items() if not id.endswith(("_floor", "_last_room", "_lesson"))}
        return {id: (s["state"], s["platform"]) for id, s in states.items()} == {
            id: (state, platform) for id, state in expected.items()
        } and states["binary_sensor.kitchen_occupancy"].get("count") == 1

    wait_for(lambda: shown_only_by("mqtt"))
    assistant.delete_device("sensor.phone_room")
    wait_for(lambda: shown_only_by("mqtt"))

    form = assistant.flow("roomprint", "hassio", {"url": server.url, "key": home.keys["admin_key"]})
    assistant.answer(form["flow_id"], {})
    wait_for(lambda: shown_only_by("roomprint"))
    assistant.remove("roomprint")
    wait_for(lambda: shown_only_by("mqtt"))
