"""ESPresense nodes in simulated rooms, through a real broker."""

import json
import logging

import numpy as np
import pytest

from roomprint import Model, Scans
from roomprint.learning.sites import refit
from roomprint.server.sources.espresense import public_id

IRK = "00112233445566778899aabbccddeeff"


class Floor:
    """Rooms of 4 m on a grid, with a node in each. As with ESPresense's defaults, a node hears 16 m."""

    def __init__(self, rooms, columns):
        self.rooms = [f"room_{number}" for number in range(rooms)]
        self._centres = 4.0 * np.column_stack(np.divmod(np.arange(rooms), columns))
        self._rng = np.random.default_rng(0)

    def heard(self, room):
        spot = self._centres[self.rooms.index(room)] + self._rng.uniform(-1, 1, 2)
        metres = np.hypot(np.linalg.norm(self._centres - spot, axis=1), 1)
        levels = -55 - 27 * np.log10(metres) + self._rng.normal(0, 2, len(metres))
        return {node: round(level, 2) for node, level, far in zip(self.rooms, levels, metres, strict=True) if far < 16}

    def teach(self, site):
        stays = [(room, day) for day in range(2) for room in self.rooms for _ in range(10)]
        columns = {"room": [room for room, _ in stays], "session": list(map(str, stays)), "device": "surveyor"}
        kinds = dict.fromkeys(self.rooms, "bluetooth")
        site.survey.extend(Scans.from_dicts([self.heard(room) for room, _ in stays], kinds, **columns))
        refit(site)

    def report(self, peer, device, room, without=(), **extra):
        for node, level in self.heard(room).items():
            if node not in without:
                report = {"mac": "c4aabbccddee", "id": device, "rssi": level - 20, "rxAdj": 20, "distance": 2.5}
                peer.publish(f"espresense/devices/{device}/{node}", report | extra)


@pytest.fixture
def install(broker, bridged, wait_for):
    """A site whose nodes are online, and whose tags are enrolled."""

    def start(floor, tags, learned=True):
        server, nodes = bridged(), broker.client("roomprint/status")
        for node in floor.rooms:
            nodes.publish(f"espresense/rooms/{node}/status", "online", retain=True)
        home = server.add_site("home")
        if learned:
            floor.teach(home.store)
            wait_for(lambda: home.get("occupancy")["rooms"])
        home.call("PATCH", "settings", {"window_seconds": 0.1})
        home.call("PATCH", "devices", [{"name": tag, "enrolled": True} for tag in tags])
        wait_for(lambda: nodes.latest and len(server.hub.sites["home"].devices) == len(tags))
        return server, home, nodes

    return start


def test_walking_through_the_rooms_teaches_them(broker, install, wait_for):
    floor, assistant = Floor(3, 3), broker.client("homeassistant/#", "roomprint/#")
    _, home, nodes = install(floor, ["watch"], learned=False)

    def has_arrived(room):
        floor.report(nodes, "watch", room)
        return (last := home.get("scans")) and last[0]["readings"]["bluetooth"].get(room, -99) > -66

    for room in floor.rooms:
        wait_for(lambda r=room: has_arrived(r))
        home.call("POST", "learning", {"device": "watch", "room": room, "scans": 6})
        wait_for(lambda r=room: floor.report(nodes, "watch", r) or home.device("watch")["learning"]["count"] == 6)
    assert set(home.store.survey.scans().emitters) == set(floor.rooms)
    for room in floor.rooms:
        wait_for(lambda r=room: floor.report(nodes, "watch", r) or assistant.sensors() == {"watch": r})


def test_a_node_that_drops_out_is_no_evidence(broker, install, wait_for, monkeypatch):
    floor, step_all, excused = Floor(9, 3), Model.step_all, []

    def watched(model, steps):
        excused.extend(set(step.offline) for step in steps)
        return step_all(model, steps)

    monkeypatch.setattr(Model, "step_all", watched)
    server, home, nodes = install(floor, ["watch"])
    failing = broker.client(will=("espresense/rooms/room_4/status", "offline"))
    wait_for(lambda: floor.report(nodes, "watch", "room_4") or home.get("occupancy")["rooms"]["room_4"])

    failing.lose_power()
    wait_for(lambda: server.hub.sites["home"].receivers.known["room_4"].online is False)
    start = home.device("watch")["scans"]
    wait_for(lambda: floor.report(nodes, "watch", "room_4", ["room_4"]) or home.device("watch")["scans"] > start + 15)
    for scan in home.get("scans", limit=10):
        assert "room_4" not in scan["readings"]["bluetooth"]
        assert scan["fix"]["room"] == "room_4"
    assert excused[-10:] == [{"room_4"}] * 10

    wait_for(
        lambda: floor.report(nodes, "watch", "room_4") or "room_4" in home.get("scans")[0]["readings"]["bluetooth"]
    )
    assert excused[-1] == set()


def test_300_tags_on_40_receivers(broker, install, wait_for):
    floor, assistant = Floor(40, 8), broker.client("homeassistant/#", "roomprint/#")
    truth = {f"iBeacon:cart-{number}": floor.rooms[number % 40] for number in range(300)}
    server, home, nodes = install(floor, truth)
    for tag, room in truth.items():
        floor.report(nodes, tag, room)
    devices = server.hub.sites["home"].devices
    wait_for(lambda: all(device.heard >= 15 for device in list(devices.values())))  # even corners have as many near
    wait_for(lambda: assistant.sensors() == {name: device.fix.room or "unknown" for name, device in devices.items()})
    assert sum(truth[tag] == room for tag, room in assistant.sensors().items()) >= 285
    assert len(home.get("devices")) == 300


def test_passers_by_are_not_stored_and_irks_never_show(broker, install, tmp_path, wait_for, caplog):
    caplog.set_level(logging.DEBUG, "roomprint")
    floor, assistant = Floor(2, 2), broker.client("homeassistant/#", "roomprint/#")
    server, home, nodes = install(floor, [f"irk:{IRK}"], learned=False)
    stranger = IRK[::-1]
    for number in range(14_000):
        nodes.publish(f"espresense/devices/passer-{number}/room_0", {"rssi": -90})
    nodes.publish("espresense/devices/broken/room_0", "{")
    floor.report(nodes, "node:room_1", "room_1")
    floor.report(nodes, f"irk:{stranger}", "room_0", name=f"irk:{stranger}")
    floor.report(nodes, f"irk:{IRK}", "room_0", irk=IRK)
    phone = public_id(f"irk:{IRK}")
    wait_for(lambda: home.device(phone)["scans"])

    nearby = home.get("nearby")
    assert len(nearby) <= 1000 and public_id(f"irk:{stranger}") in str(nearby[0]) and "node:" not in str(nearby)
    shown = json.dumps([nearby, home.get("devices"), home.get("scans"), assistant.messages, caplog.text])
    wait_for(lambda: assistant.sensors().keys() == {phone})
    server.stop()
    stored = b"".join(file.read_bytes() for file in (tmp_path / "data").iterdir()).decode("latin-1")
    assert phone in stored and "passer" not in stored
    assert IRK not in shown and stranger not in shown + stored


def test_the_first_site_is_fed_unless_another_is_named(broker, bridged, wait_for):
    node, server = broker.client(), bridged()
    home, annex = server.add_site("home"), server.add_site("annex")
    annex.call("PATCH", "settings", {"mqtt": True})
    wait_for(lambda: node.publish("espresense/devices/tag/hall", {"rssi": -60}) and home.get("nearby"))
    assert annex.get("nearby") == []
    server.stop()
    home.http = annex.http = bridged(mqtt_site="Annex").http
    wait_for(lambda: node.publish("espresense/devices/tag/hall", {"rssi": -60}) and annex.get("nearby"))
    assert home.get("nearby") == []


def test_a_phone_that_is_enrolled_by_its_alias_is_followed_when_that_changes(broker, install, bridged, wait_for):
    floor, settings = Floor(2, 2), f"espresense/settings/irk:{IRK}/config"
    server, home, nodes = install(floor, ["anna"], learned=False)
    nodes.publish(settings, {"id": "anna"}, retain=True)
    wait_for(lambda: floor.report(nodes, "anna", "room_0") or server.hub.sites["home"].devices["anna"].tag)
    server.stop()
    nodes.publish(settings, {"id": "annas-phone"}, retain=True)
    home.http = bridged().http
    before = home.device("anna")["scans"]
    wait_for(lambda: floor.report(nodes, "annas-phone", "room_0") or home.device("anna")["scans"] > before)
