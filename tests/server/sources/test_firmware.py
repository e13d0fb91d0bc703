"""The habits of ESPresense's firmware, on a clock that the test turns."""

import json

import pytest

from roomprint import RoomprintError
from roomprint.server.live.receivers import Receivers
from roomprint.server.sources.base import Message
from roomprint.server.sources.espresense import Nodes, public_id
from roomprint.store import Settings
from roomprint.store.tracks.devices import Device, Roster

IRK = "irk:00112233445566778899aabbccddeeff"
SETTINGS = Settings()


class Home:
    def __init__(self, *enrolled):
        devices = Roster()
        for name in enrolled:
            devices[name] = Device(name, enrolled=True)
        self.receivers, self.now = Receivers("home", devices), 100.0
        self._nodes = Nodes(self.receivers)

    def publish(self, topic, payload, retained=False):
        payload = json.dumps(payload).encode() if isinstance(payload, dict) else payload
        self._nodes.take(Message(f"espresense/{topic}", payload, retained), self.now)
        if heard := self.receivers.take_pending():
            self.receivers.apply(heard, self.now)

    def scans(self):
        self.now += SETTINGS.window_seconds
        return {scan.device: scan.scan for scan in self.receivers.build(SETTINGS, (), self.now)}

    def silent(self):
        return {name: self.now - r.seen > r.tolerance for name, r in self.receivers.known.items()}


def test_a_nodes_offset_is_taken_back_out_also_beside_a_bare_nan():
    home = Home("tag")
    home.publish("devices/tag/hall", b'{"rssi": -80.45, "rxAdj": 20, "var": nan, "distance":-inf}')
    home.publish("devices/other/hall", b'{"name": "nan \\" inf", "rssi": -70, "var": -nan}')
    assert home.scans() == {"tag": {"hall": -60.5}}
    assert home.receivers.nearby(home.now)[0].name == 'nan " inf'


@pytest.mark.parametrize("payload", [b'{"distance": 2}', b'{"rssi": nan}', b'{"rssi": NaN}', b'{"rssi": 0}'])
def test_a_report_without_a_level_is_skipped(payload):
    home = Home("tag")
    home.publish("devices/tag/hall", payload)
    assert home.scans() == {}


@pytest.mark.parametrize(
    "payload", [b"", b"\xff", b"[]", b"3", b'{"rssi": "x"}', b"[" * 30_000, b'nan"' * 250_000], ids=len
)
def test_a_broken_report_is_an_error(payload):
    with pytest.raises(RoomprintError, match="A node's"):
        Home().publish("devices/tag/hall", payload)


def test_a_phone_is_listed_and_followed_by_its_key_whatever_its_alias():
    for home in (stranger := Home()), (enrolled := Home(public_id(IRK))):
        for alias in ("anna", "annas-phone"):
            home.publish(f"settings/{IRK}/config", {"id": alias}, retained=True)
            home.publish(f"devices/{alias}/{alias}-room", {"rssi": -60})
    assert [near[:2] for near in stranger.receivers.nearby(100)] == [(public_id(IRK), "anna")]
    assert enrolled.scans() == {public_id(IRK): {"anna-room": -60, "annas-phone-room": -60}}


def test_of_a_shared_id_one_device_is_followed_through_a_change_of_address():
    home = Home(shared := "apple:1005:9-26")

    def a_round(*senders):
        for mac, level in senders:
            try:
                home.publish(f"devices/{shared}/hall", {"mac": mac, "rssi": level})
            except RoomprintError as error:
                assert "Several devices" in str(error)
        return home.scans().get(shared, {}).get("hall")

    assert {a_round(("ours", -50), ("theirs", -90)) for _ in range(5)} == {-50}
    assert {a_round(("theirs", -90), ("ours anew", -55)) for _ in range(6)} == {None, -55}
    assert {a_round(("theirs", -90)) for _ in range(6)} == {None}


def test_telemetry_and_other_nodes_keep_a_node_alive_in_an_empty_house():
    home = Home()
    for node in ("beating", "hearing", "dead"):
        home.publish(f"rooms/{node}/status", b"online", retained=True)
    home.now += 7200
    home.publish("rooms/beating/telemetry", {"uptime": 7200})
    home.publish("rooms/dead/telemetry", {"uptime": 1}, retained=True)
    home.publish("devices/node:beating/hearing", {"rssi": -70})
    assert (home.silent(), home.receivers.nearby(home.now)) == ({"beating": False, "hearing": False, "dead": True}, [])
    home.now += 90
    assert home.silent()["beating"]


def test_a_node_is_in_the_room_of_its_name_until_it_is_deleted():
    home = Home()
    home.publish("rooms/living_room/name", b"Living Room", retained=True)
    home.publish("rooms/gone/name", b"Gone", retained=True)
    for node in ("living_room", "hall"):
        home.publish(f"rooms/{node}/status", b"online", retained=True)
    assert home.receivers.areas() == {"living_room": "Living Room", "hall": "hall"}
    home.publish("rooms/hall/status", b"")
    assert home.silent() == {"living_room": False}


@pytest.mark.parametrize("topic", ["rooms//status", "rooms//name", "devices/tag/"])
def test_a_node_whose_room_gives_an_empty_topic_level_is_named(topic):
    with pytest.raises(RoomprintError, match="give it a room name"):
        Home("tag").publish(topic, {"rssi": -60})


def test_a_nodes_name_counts_when_it_comes_right_after_its_status():
    home = Home()
    home._nodes.take(Message("espresense/rooms/guest_room/status", b"online"), home.now)
    home.publish("rooms/guest_room/name", b"Guest Room")
    assert home.receivers.areas() == {"guest_room": "Guest Room"}
