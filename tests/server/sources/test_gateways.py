"""Messages in each maker's documented shape, about made-up tags."""

import base64
import gzip
import io
import json

import pytest

from roomprint.server.live import receivers
from roomprint.server.live.alerts import batteries
from roomprint.server.live.receivers.resolver import Resolver
from roomprint.server.sources import minew, ruuvi, theengs
from roomprint.store import Store, archive

UUID = "00112233445566778899aabbccddeeff"
IBEACON = "iBeacon:00112233-4455-6677-8899-aabbccddeeff-7-300"
EDDYSTONE = "eddy:0102030405060708090a-0b0c0d0e0f10"
APPLE = f"4c000215{UUID}0007012cc5"
UID = "00e80102030405060708090a0b0c0d0e0f100000"
AS_IBEACON, AS_EDDYSTONE = f"0201061aff{APPLE}".upper(), f"0201060303aafe1716aafe{UID}"
# The sample data of the Bluetooth Core Specification (Vol 3, Part H, D.7).
IRK, PRIVATE = "ec0234a357c8ad05341010a60a397d9b", "70:81:94:0d:fb:aa"
GATEWAY, TAG = "aa:bb:cc:00:00:01", "c0:00:00:00:00:01"


def ruuvi_body(tags, gateway=GATEWAY):
    heard = {mac.upper(): {"rssi": rssi, "timestamp": "1700000000", "data": data} for mac, (rssi, data) in tags.items()}
    return {
        "data": {"coordinates": "", "timestamp": "1700000001", "nonce": "1", "gw_mac": gateway.upper(), "tags": heard}
    }


def minew_body(*entries):
    own = {"timestamp": "2030-01-01T00:00:00Z", "type": "Gateway", "mac": "AABBCC000001", "gatewayFree": 90}
    return [own, *({"timestamp": own["timestamp"], "mac": "C00000000001", "rssi": -60} | entry for entry in entries)]


def preparsed(entry):
    return {"gw": "aabbcc000001", "seq": 1, "adv": [{"mac": "c00000000001", "rssi": -60} | entry]}


def decoded(**fields):
    return {"id": TAG.upper(), "rssi": -60} | fields


DECODED_IBEACON = {"model_id": "IBEACON", "uuid": UUID, "major": 7, "minor": 300}
THEENGS = f"home/{GATEWAY}/BTtoMQTT/C00000000001"


@pytest.mark.parametrize(
    ("maker", "topic", "message", "beacon"),
    [
        (ruuvi, "", ruuvi_body({TAG: (-60, AS_IBEACON)}), IBEACON),
        (ruuvi, "", ruuvi_body({TAG: (-60, "0201061aff4c000215")}), None),
        (ruuvi, f"ruuvi/{GATEWAY}/{TAG}".upper(), {"gw_mac": GATEWAY, "rssi": -60, "data": AS_EDDYSTONE}, EDDYSTONE),
        (ruuvi, f"ruuvi/{TAG}", {"gw_mac": GATEWAY, "rssi": -60, "temperature": 20}, None),
        (
            minew,
            "",
            minew_body({"type": "iBeacon", "ibeaconUuid": UUID.upper(), "ibeaconMajor": 7, "ibeaconMinor": 300}),
            IBEACON,
        ),
        (minew, "", minew_body({"type": "Unknown", "bleName": "", "rawData": AS_EDDYSTONE}), EDDYSTONE),
        (minew, "/gw/aabbcc000001/status", minew_body({"rawData": AS_IBEACON})[1:], IBEACON),
        (minew, "", preparsed({"type": "ib", "uuid": UUID, "major": 7, "minor": 300}), IBEACON),
        (minew, "", preparsed({"type": "uid", "namespace": UID[4:24], "instance": UID[24:36]}), EDDYSTONE),
        (minew, "", preparsed({"type": "tlm", "battery": 3000}), None),
        (theengs, THEENGS, decoded(**DECODED_IBEACON), IBEACON),
        (theengs, THEENGS, decoded(**DECODED_IBEACON, id=UUID, mac=TAG), IBEACON),
        (theengs, THEENGS, decoded(manufacturerdata=APPLE), IBEACON),
        (theengs, THEENGS, decoded(servicedatauuid="0xfeaa", servicedata=UID), EDDYSTONE),
        (theengs, THEENGS, decoded(servicedatauuid="feaa", servicedata="20000bb8"), None),
    ],
    ids=range(15),
)
def test_each_format_gives_the_same_sighting(maker, topic, message, beacon):
    payload = json.dumps(message).encode()
    report = maker.published(topic, payload) if topic else maker.posted(payload)
    (sighting,) = (sighting.decoded() for sighting in report.sightings)
    assert (report.gateway, sighting.address, sighting.rssi, sighting.beacon) == (GATEWAY, TAG, -60, beacon)


def test_an_irk_resolves_in_either_byte_order_and_no_other_address():
    for irk in (bytes.fromhex(IRK), bytes.fromhex(IRK)[::-1]):
        resolver = Resolver({"other": bytes(16), "lost": b"", "phone": irk})
        assert [resolver.device(a) for a in (PRIVATE, "70:81:94:0d:fb:ab", TAG)] == ["phone", None, None]


def test_enrolled_tags_are_located_and_strangers_are_not_stored(home, flat, wait_for):
    home.call("PATCH", "settings", {"window_seconds": 0.2, "minimum_receivers": 9})
    lines = "C0-00-00-00-00-01,Pump,Pumps", f"{IBEACON.upper()},Bed,beds", f"{EDDYSTONE},,BEDS", f"phone,,,{IRK}"
    listed = "\r\n".join(["mac,title,category,irk", *lines])
    assert home.request("POST", "devices/list", content=listed.encode("utf-8-sig")).status_code == 200
    wait_for(lambda: home.request("GET", "irks").json() == {"phone": True})
    tags = {
        TAG: ("kitchen", AS_IBEACON),
        "c0:00:00:00:00:02": ("hall", AS_IBEACON),
        "c0:00:00:00:00:03": ("study", AS_EDDYSTONE),
        PRIVATE: ("hall", "020106"),
        "c0:00:00:00:00:99": ("study", "0201060509426f6f74"),
    }

    def located():
        for gateway in flat.emitters:
            body = ruuvi_body({mac: (flat.scan(room)[gateway], data) for mac, (room, data) in tags.items()}, gateway)
            home.call("POST", "sources/ruuvi", body, "scan")
        rooms = {device["title"] or device["name"]: (device["fix"] or {}).get("room") for device in home.get("devices")}
        return rooms == {"Pump": "kitchen", "Bed": "hall", EDDYSTONE: "study", "phone": "hall"}

    wait_for(located)
    assert {device["group"] for device in home.get("devices")} == {"Pumps", "beds", None}
    assert ("c0:00:00:00:00:99", "Boot") in [(near["device"], near["name"]) for near in home.get("nearby")]
    assert b"00:99" not in gzip.decompress(b"".join(archive.export(home.store, secrets=True)))


@pytest.mark.parametrize("written", [IRK.upper(), base64.b64encode(bytes.fromhex(IRK)[::-1]).decode()])
def test_an_irk_is_never_shown_again_but_moves_with_the_owners_export(server, empty, written):
    (device,) = empty.call("PATCH", "devices", [{"name": f"irk:{written}", "enrolled": True}])
    download = empty.request("GET", "export").content
    shown = json.dumps([empty.get(path) for path in ("devices", "irks", "audit")]) + gzip.decompress(download).decode()
    assert not any(secret.lower() in shown.lower() for secret in (written, IRK, bytes.fromhex(IRK)[::-1].hex()))
    for exported, kept in ((download, False), (b"".join(archive.export(empty.store, secrets=True)), True)):
        archive.restore((copy := server.add_site()).store, io.BytesIO(exported))
        assert copy.get("irks") == {device["name"]: kept}
    empty.call("DELETE", "device", name=device["name"])
    assert empty.get("irks") == {}
    refusal = empty.request("PATCH", "devices", json=[{"name": "phone", "irk": IRK[:-1]}]).json()["detail"]
    assert "32 hexadecimal" in refusal and IRK[:20] not in refusal


def test_a_gateway_may_send_its_key_in_three_ways_but_not_a_bound_one(server, empty):
    url, key = f"/v1/sites/{empty.name}/sources/minew", empty.keys["scan_key"]
    for way in ({"auth": ("any", key)}, {"params": {"key": key}}, {"headers": {"Authorization": f"Bearer {key}"}}):
        assert server.http.post(url, json=minew_body(), **way).status_code == 200
    for way, status in (
        ({}, 401),
        ({"auth": ("any", "wrong")}, 401),
        ({"auth": ("", empty.new_key("scan", device="a"))}, 403),
    ):
        assert server.http.post(url, json=minew_body(), **way).status_code == status
    assert server.http.get(f"/v1/sites/{empty.name}/devices", params={"key": empty.keys["read_key"]}).status_code == 401


def test_what_cannot_be_read_is_counted_and_loses_nothing_else(empty, wait_for):
    for body in (b"", b"\xbb\x00binary", b"[]", b"7", b'{"gw": 1}', b"[" * 5000):
        reply = empty.request("POST", "sources/minew", content=body)
        assert (reply.status_code, "JSON-LONG" in reply.text) == (422, True)
    empty.call("POST", "sources/minew", [*minew_body({"rawData": "zz"}, {"mac": "stranger"}, {"rssi": 0}, {}), None])
    assert [(near["device"], near["rssi"]) for near in wait_for(lambda: empty.get("nearby"))] == [(TAG, -60)]
    (unreadable,) = empty.get("health")["unreadable"]
    assert (unreadable["source"], unreadable["messages"]) == ("minew", 7)


def test_an_irk_that_one_process_enrolled_is_resolved_by_another(postgres, start_server, flat, wait_for):
    url = postgres.new_database()
    with Store(url=url) as one, Store(url=url) as another:
        leader = start_server(one)
        wait_for(lambda: leader.hub.leading)
        first = leader.add_site(learned=True)
        second = type(first)(start_server(another).http, first.store, first.keys)
        first.call("PATCH", "settings", {"window_seconds": 0.2, "minimum_receivers": 9})
        first.call("PATCH", "devices", [{"name": "phone", "irk": IRK}])

        def entered():
            for gateway, rssi in flat.scan("study").items():
                second.call("POST", "sources/ruuvi", ruuvi_body({PRIVATE: (rssi, "")}, gateway))
            return second.get("events")["events"]

        assert wait_for(entered)[0]["room"] == "study"
        second.request("POST", "sources/ruuvi", content=b"{}")
        assert wait_for(lambda: first.get("health")["unreadable"])[0]["source"] == "ruuvi"


def test_a_list_that_gives_two_things_one_address_is_refused(empty):
    listed = f"{TAG},Pump 1\n{TAG},Pump 1\n"
    assert len(empty.request("POST", "devices/list", content=listed).json()) == 1
    reply = empty.request("POST", "devices/list", content=listed + f"{TAG.replace(':', '').upper()},Pump 2")
    assert "Lines 1 and 3 say different things" in reply.json()["detail"]


@pytest.mark.parametrize("raw", [AS_IBEACON, base64.b64encode(bytes.fromhex(AS_IBEACON)).decode()])
def test_minews_json_raw_is_read_in_hex_and_in_base64(raw):
    own = {"gateway": "aabbcc000001", "timestamp": 1_900_000_000_000, "seq": 4}
    heard = {"mac": "c00000000001", "timestamp": 1_900_000_000_000, "rssi": -60, "raw": raw}
    report = minew.posted(json.dumps([own, heard]).encode())
    (sighting,) = report.sightings
    assert (report.gateway, report.skipped) == (GATEWAY, 0)
    assert (sighting.address, sighting.rssi, sighting.decoded().beacon) == (TAG, -60, IBEACON)


def tlm(millivolts, version=0):
    return f"20{version:02x}{millivolts:04x}1400{5:08x}{50:08x}"


def ruuvi_5(millivolts):
    return f"05{'00' * 12}{(millivolts - 1600) << 5 | 22:04x}{'00' * 9}"


def as_tlm(millivolts):
    return f"0201060303aafe1116aafe{tlm(millivolts)}"


@pytest.mark.parametrize(
    ("maker", "topic", "message", "volts"),
    [
        (ruuvi, "", ruuvi_body({TAG: (-60, as_tlm(2950))}), 2.95),
        (ruuvi, "", ruuvi_body({TAG: (-60, f"0201061bff9904{ruuvi_5(2815)}")}), 2.815),
        (ruuvi, "", ruuvi_body({TAG: (-60, f"02010611ff990403{'00' * 11}{2400:04x}")}), 2.4),
        (ruuvi, "", ruuvi_body({TAG: (-60, f"0201061bff9904{ruuvi_5(3647)}")}), None),
        (ruuvi, "", ruuvi_body({TAG: (-60, "02010605ff990405ff")}), None),
        (ruuvi, "", ruuvi_body({TAG: (-60, as_tlm(0))}), None),
        (ruuvi, "", ruuvi_body({TAG: (-60, AS_EDDYSTONE)}), None),
        (minew, "", preparsed({"type": "tlm", "battery": 3000}), 3.0),
        (theengs, THEENGS, decoded(servicedatauuid="feaa", servicedata=tlm(2700)), 2.7),
        (theengs, THEENGS, decoded(servicedatauuid="feaa", servicedata=tlm(2700, version=1)), None),
        (theengs, THEENGS, decoded(servicedatauuid="feaa", servicedata="20000b"), None),
        (theengs, THEENGS, decoded(manufacturerdata=f"9904{ruuvi_5(2600)}"), 2.6),
        (theengs, THEENGS, decoded(volt=2.9), 2.9),
    ],
    ids=range(13),
)
def test_a_battery_is_read_from_each_format(maker, topic, message, volts):
    payload = json.dumps(message).encode()
    (sighting,) = (maker.published(topic, payload) if topic else maker.posted(payload)).sightings
    assert sighting.battery() == volts


def test_a_battery_that_runs_low_is_one_event_and_an_alert_until_it_is_changed(empty, wait_for, monkeypatch):
    def reads(millivolts):
        for data in (AS_EDDYSTONE, as_tlm(millivolts)):  # only the first has the id that is enrolled
            empty.call("POST", "sources/ruuvi", ruuvi_body({TAG: (-60, data)}), "scan")
        battery = empty.device(EDDYSTONE)["battery"]
        return battery and battery["volts"] == millivolts / 1000

    monkeypatch.setattr(receivers, "VOLTS_SECONDS", 0)
    empty.call("PATCH", "devices", [{"name": EDDYSTONE, "enrolled": True}])
    wait_for(lambda: reads(2950))
    assert empty.get("alerts") == []
    (alert,) = wait_for(lambda: reads(2400) and empty.get("alerts"))
    assert (alert["type"], alert["device"], alert["volts"]) == ("battery_low", EDDYSTONE, 2.4)
    wait_for(lambda: reads(2600))
    assert len(empty.get("alerts")) == 1
    wait_for(lambda: reads(3100))
    assert empty.get("alerts") == []
    assert [event["volts"] for event in empty.get("events", type="battery_low")["events"]] == [2.4]


def test_one_dip_of_a_good_battery_is_no_warning():
    dipped = batteries.after(batteries.after(None, 2.9, 0), 2.3, 20)
    assert dipped.low_since is None and batteries.after(dipped, 2.3, 40).low_since == 40
