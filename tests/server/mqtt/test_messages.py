import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint import RoomprintError
from roomprint.core.fix import Fix
from roomprint.server.live.occupancy import Subject, describe
from roomprint.server.mqtt import find3
from roomprint.server.mqtt.address import Address
from roomprint.server.sinks.homeassistant import Topics
from roomprint.server.sources import espresense
from roomprint.store.tracks.devices import Device

TOPICS = Topics("roomprint", "homeassistant", "1f")
IRK = "00112233445566778899aabbccddeeff"


def state(device):
    subject = describe(device)
    payload = json.loads(TOPICS.retained("home", subject, True)["roomprint/home/phone/state"])
    assert payload.pop("server") == "1f"
    return payload


def topics(site, name, kind="device"):
    return list(TOPICS.retained(site, Subject(kind, name, name, name, None, None, {}), True))


def located(room, **fields):
    return Device("phone", status="located", fix=Fix(True, room, 0.9), **fields)


def test_an_address():
    address = Address.parse("mqtts://me%40home:p%2Fw@[::1]?prefix=ward&discovery=ha/new")
    assert address == Address("::1", 8883, True, "me@home", "p/w", "ward", "ha/new")
    assert "p/w" not in f"{address} {address!r}" and "p%2Fw" not in address.url()
    assert Address.parse(address.url(with_password=True)) == address
    assert Address.parse("mqtt://me:old@broker:1884/", "new") == Address("broker", 1884, False, "me", "new")


@pytest.mark.parametrize(
    "rest", ["broker:x", "", "broker/topic", "a..b", "broker?prefix=a/b", "broker?prefx=a", "broker?ca=file", "[broker"]
)
def test_a_bad_address_is_explained_without_its_password(rest):
    for url in (f"mqtt://me:secret@{rest}", "http://me:secret@broker:80", "mqtt://:secret@broker", "broker"):
        with pytest.raises(RoomprintError, match="address") as refusal:
            Address.parse(url)
        assert "secret" not in str(refusal.value)


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_device_has_legal_topics_of_its_own(name, other):
    config, _, state = topics("home", name)
    assert re.fullmatch(r"homeassistant/sensor/roomprint/[a-zA-Z0-9_-]+/config", config)
    assert re.fullmatch(r"roomprint/home/[a-z0-9_-]+/state", state)
    assert re.fullmatch(r"home/location/[^/+#\x00-\x1f\x7f-\x9f]+", find3.location_topic("home", name))
    for twin in {other, name.swapcase(), f"{name} ", state.split("/")[2]} - {name}:
        assert not {config, state} & set(topics("home", twin))
    assert not {config, state} & {*topics("home", name, "person"), *topics("home", name, "room")}


def test_sites_do_not_share_a_sensor():
    assert topics("a-b", "c")[0] != topics("a", "b-c")[0]


@pytest.mark.parametrize("room", ["None", "unknown", "unavailable", "away"])
def test_a_room_cannot_pass_for_another_state(room):
    assert state(located(room)) == {"state": f"{room} (room)", "status": "located", "room": room, "probability": 0.9}


def test_a_position_without_a_room():
    fix = Fix(True, x=1.234, y=0.0, floor=0, radius=2.06)
    expected = {"state": "present", "status": "located", "x": 1.2, "y": 0, "floor": 0, "radius": 2.1}
    assert state(Device("phone", status="located", fix=fix)) == expected


def test_an_irk_is_masked_alike_in_every_spelling():
    masked = espresense.public_id(f"irk:{IRK}")
    assert re.fullmatch("irk-[0-9a-f]{12}", masked) and masked[4:] not in IRK
    assert espresense.public_id(f"IRK:{IRK.upper()}") == espresense.public_id(masked) == masked


def test_find3s_records():
    assert find3.readings(b"aabbcc00000152AABBCC00000207aab") == {"aa:bb:cc:00:00:01": -52, "aa:bb:cc:00:00:02": -7}
    assert find3.readings(b'{"something": "else entirely"}') == {}
