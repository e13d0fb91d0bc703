"""Areas, floors, motion sensors, outages and Repairs, in a real Home Assistant against a real server."""

import time

from roomprint.server.api import model as model_api
from roomprint.validation.health import Finding, Health, Visit

ROOMS = ["Kitchen", "Hall", "Study"]
PHONE, GUEST = "AC:23:3F:A0:00:01", "AC:23:3F:A0:00:02"


def live_in(assistant, server, wait_for, **answers):
    """A phone in the kitchen and a guest in the study. Returns the site, and the form that chose them."""
    home = server.add_site("home")
    assistant.place("phone", "Kitchen", address=PHONE, name="Phone")
    assistant.place("guest", "Study", address=GUEST, name="Guest")
    wait_for(assistant.heard)
    form = assistant.connect(server.url, home.keys["admin_key"], devices=[PHONE.lower(), GUEST.lower()], **answers)
    wait_for(lambda: assistant.state("sensor.phone_room") == "Kitchen", 180)
    return home, form


def own_entities(assistant):
    return {id for id, state in assistant.states().items() if state["platform"] == "roomprint"}


def test_rooms_follow_their_areas_and_entities_keep_their_ids(assistant, start_server, wait_for):
    server = start_server()
    assistant.build(ROOMS)
    home, _ = live_in(assistant, server, wait_for)
    occupancy = "binary_sensor.kitchen_occupancy"
    wait_for(lambda: assistant.device_of(occupancy)["area"] == "kitchen")
    assert assistant.device_of("sensor.phone_room")["link"] == f"{server.url}/#/home/live"
    assistant.set_up("person", [])
    anna = {"name": "Anna", "device_trackers": ["device_tracker.phone"]}
    anna["person_id"] = assistant.websocket({"type": "person/create"} | anna)["result"]["id"]
    assistant.act("roomprint.teach", entity_id="sensor.phone_room", room="kitchen")
    wait_for(lambda: assistant.state("sensor.phone_lesson") not in ("unknown", "0"))
    wait_for(lambda: assistant.state("sensor.anna_room") == "Kitchen")
    entities = own_entities(assistant)

    def shows(room):
        places = {emitter["room"] for emitter in home.get("layout")["emitters"]}
        taught = [room["name"] for room in home.get("rooms")]
        sensors = assistant.state("sensor.phone_room"), assistant.states()[occupancy].get("room")
        return places == {room, "Hall", "Study"} and taught == [room] and sensors == (room, room)

    assistant.change_area("kitchen", name="Galley", floor="Downstairs")
    assistant.websocket(anna | {"type": "person/update", "name": "Annie"})
    wait_for(lambda: shows("Galley"))
    wait_for(lambda: assistant.state("sensor.phone_floor") == "Downstairs")
    wait_for(lambda: assistant.states()[occupancy]["occupants"] == ["Annie"])
    phone = assistant.states()["sensor.phone_room"]
    assert phone["area_id"] == "kitchen" and max(phone["probabilities"], key=phone["probabilities"].get) == "Galley"

    home.call("POST", "rooms/rename", {"old": "Galley", "new": "Cookhouse"})
    wait_for(lambda: shows("Cookhouse"))
    assistant.change_area("kitchen", name="Scullery")
    wait_for(lambda: shows("Scullery"))
    assistant.swap_areas("hall", "study")
    wait_for(lambda: assistant.states()["binary_sensor.study_occupancy"]["room"] == "Hall")
    wait_for(lambda: shows("Scullery") and assistant.state("sensor.guest_room") == "Hall")
    assert own_entities(assistant) == entities
    as_in_0_2_0 = {
        occupancy: "room/Kitchen",
        "sensor.anna_room": "person/anna",
        "sensor.phone_room": f"device/{PHONE.lower()}",
        "device_tracker.phone": f"device/{PHONE.lower()}",
    }
    for entity, id in as_in_0_2_0.items():
        registered = assistant.websocket({"type": "config/entity_registry/get", "entity_id": entity})["result"]
        assert registered["unique_id"] == f"{registered['config_entry_id']}/{id}"
    assert "unavailable" not in [state for _, state in assistant.history(occupancy)]

    def delete(entity):
        return assistant.websocket(
            {"type": "config/device_registry/remove", "device_id": assistant.device_of(entity)["id"]}
        )

    assert "as long as roomprint knows it" in delete(occupancy)["error"]["message"]
    assert delete("sensor.guest_room")["success"]
    wait_for(lambda: assistant.state("binary_sensor.study_occupancy") == "off")
    assert own_entities(assistant) == {id for id in entities if "guest" not in id}
    assert not home.device(GUEST)["enrolled"]

    home.call("PATCH", "settings", {"away_seconds": 3})
    assistant.take_out("phone")
    wait_for(lambda: assistant.state("sensor.phone_room") == "away")
    assert assistant.state("sensor.phone_last_room") == "Scullery"


def test_motion_sensors_outages_and_repairs(assistant, start_server, monkeypatch, wait_for):
    server = start_server()
    assistant.build(ROOMS)
    assistant.motion("Kitchen", "off")
    assistant.motion("Pantry", "on")
    assistant.motion("Hall", "on", platform="template", name="busy")
    for number in range(2):
        assistant.place(f"bystander {number}", "Hall", address=f"AC:23:3F:00:00:0{number}")
    assistant.flow("roomprint")
    assistant.hurry("detections", ROUND_SECONDS=1)
    assistant.hurry("scanners", QUIET_SECONDS=2)
    home, form = live_in(assistant, server, wait_for)

    offered = {label: id for id, label in form["options"].items() if ": " in label}
    assert list(offered) == ["Hall: Hall busy", "Kitchen: Kitchen motion", "Pantry: Pantry motion"]

    def sensors():
        return {sensor["room"]: sensor["state"] for sensor in home.get("sensors") if sensor["room"]}

    wait_for(lambda: sensors() == {"Kitchen": "off", "Pantry": "on"})
    assistant.motion("Kitchen", "on")
    assistant.motion("Pantry", "unavailable")
    wait_for(lambda: sensors() == {"Kitchen": "on", "Pantry": None})
    form = assistant.options()
    assistant.answer(
        form["flow_id"], form["suggested"] | {"sensors": [offered["Kitchen: Kitchen motion"]]}, options=True
    )
    wait_for(lambda: sensors() == {"Kitchen": "on"})

    # The router restarts, and Home Assistant has not yet noticed that the proxies are gone.
    home.call("PATCH", "settings", {"away_seconds": 8})
    assistant.hurry("issues", DEAD_SECONDS=8, POLL_SECONDS=0.5)
    assistant.cut_off(ROOMS)
    dead = [["dead_proxy", f"{room} proxy"] for room in sorted(ROOMS)]
    wait_for(lambda: sorted(assistant.issues().values()) == dead)
    assistant.cut_off([])
    wait_for(lambda: not assistant.issues())
    assert assistant.state("device_tracker.phone") == "home"
    assert "not_home" not in [state for _, state in assistant.history("device_tracker.phone")]

    # Finding these takes days of use, and is tested with the model.
    visit = Visit(PHONE.lower(), time.time() - 600, time.time())
    findings = (
        Finding("changed", ("d8:3b:da:00:00:01",), "", ""),
        Finding("unnamed", ("Kitchen",), "Devices stay near [Kitchen].", "", visits=(visit,)),
    )
    monkeypatch.setattr(model_api, "check", lambda *_: Health(None, None, "", False, findings))
    assistant.hurry("issues", CHECK_SECONDS=1)
    assistant.delete_area("study")
    expected = [["moved_proxy", "Hall proxy"], ["proxy_without_area", "Study proxy"], ["unnamed_place"]]
    wait_for(lambda: sorted(assistant.issues().values()) == expected)
    (unnamed,) = (id for id, issue in assistant.issues().items() if issue == ["unnamed_place"])
    text, end = assistant.repair(unnamed, {"room": "Window seat"})
    assert text["message"] == r"Devices stay near \[Kitchen\]." and text["visits"].startswith("- Phone, ")
    assert end == "create_entry" and unnamed not in assistant.issues()
    assert [room["name"] for room in home.get("rooms")] == ["Window seat"]
