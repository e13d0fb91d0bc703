"""Readings of fixed receivers becoming scans, on a clock that the test turns."""

import numpy as np

from roomprint.server.live.receivers import MAX_NEARBY, Receivers
from roomprint.store import Record, Settings
from roomprint.store.tracks.devices import Device, Roster

SETTINGS = Settings()


def receivers_of(*tags):
    devices = Roster()
    for name in tags:
        devices[name] = Device(name, enrolled=True)
    return Receivers("home", devices)


def hear(receivers, now, levels, device="tag"):
    for receiver, level in levels.items():
        receivers.hear(receiver, device, level)
    receivers.apply(receivers.take_pending(), now)


def test_a_scan_holds_each_receivers_latest_fresh_reading_and_comes_once():
    receivers = receivers_of("tag")
    hear(receivers, 100, {"a": -50, "b": -60})
    hear(receivers, 102, {"a": -55, "c": 20})
    assert [scan.readings for scan in receivers.build(SETTINGS, "ab", 103)] == [{"bluetooth": {"a": -55, "b": -60}}]
    assert receivers.build(SETTINGS, "ab", 109) == []
    hear(receivers, 119, {"b": -70}, "stranger")
    hear(receivers, 120, {"a": -51})
    (scan,) = receivers.build(SETTINGS, "ab", 120)
    assert (scan.scan, scan.offline) == ({"a": -51}, set())  # b listens, so its silence counts


def test_a_receiver_that_drops_out_is_no_evidence_and_is_reported():
    receivers = receivers_of("tag")
    hear(receivers, 100, {"a": -50, "b": -60, "c": -70})
    receivers.set_online("b", False)
    hear(receivers, 101, {})
    (scan,) = receivers.build(SETTINGS, "abcd", 102)
    assert (set(scan.scan), scan.offline) == ({"a", "c"}, {"b", "d"})
    hear(receivers, 200, {"a": -50})
    assert receivers.build(SETTINGS, "abcd", 200)[0].offline == {"b", "c", "d"}
    assert [name for name, known in receivers.known.items() if known.silent(SETTINGS, 200)] == ["b", "c"]
    hear(receivers, 210, {"b": -60})
    assert "b" not in receivers.build(SETTINGS, "abcd", 210)[0].offline


def test_a_slow_scanners_report_holds_until_its_next():
    receivers = receivers_of("tag")
    for now, scanner in ((100, "a"), (135, "b")):
        receivers.report(scanner, "wifi", {"tag": -50})
        receivers.apply(receivers.take_pending(), now)
    assert set(receivers.build(SETTINGS, "ab", 136)[0].scan) == {"a", "b"}


def test_strangers_are_only_listed_and_the_list_is_bounded():
    receivers = receivers_of()
    hear(receivers, 100, {"far": -80, "near": -40}, "keys")
    for number in range(14_000):
        receivers.hear("a", f"passer {number}", -85)
    hear(receivers, 101, {})
    nearby = receivers.nearby(102)
    assert (len(nearby), nearby[0].device, nearby[0].receiver) == (MAX_NEARBY, "keys", "near")
    assert receivers.build(SETTINGS, "", 102) == receivers.nearby(1000) == []


def test_300_tags_on_40_receivers():
    levels = np.random.default_rng(0).integers(-95, -40, (300, 40)).tolist()
    receivers = receivers_of(*map(str, range(300)))
    for tag, row in enumerate(levels):
        hear(receivers, 100, {f"node{n}": level for n, level in enumerate(row)}, str(tag))
    assert [list(scan.scan.values()) for scan in receivers.build(SETTINGS, (), 101)] == levels


def test_an_offline_receiver_does_not_mislead_the_model(server, home, flat):
    site, silent = server.hub.sites[home.name], frozenset(flat.emitters[:3])
    scan = {emitter: level for emitter, level in flat.scan("kitchen").items() if emitter not in silent}
    (receipt,) = server.run(server.hub.submit(site, [Record("tag", None, {"wifi": scan}, offline=silent)]))
    assert receipt.fix.room == "kitchen"


def test_a_scan_built_just_before_its_device_was_erased_is_dropped(server, empty):
    server.run(server.hub.submit(server.hub.sites[empty.name], [Record("tag", None, {}, only_enrolled=True)]))
    assert empty.get("devices") == []


def test_a_node_that_says_it_is_online_is_evidence_even_with_nobody_near():
    receivers = receivers_of("tag")
    receivers.set_online("far", True)
    for now, offline in ((100, set()), (400, set()), (4000, {"far"})):
        hear(receivers, now, {"near": -50})
        assert receivers.build(SETTINGS, ["near", "far"], now)[0].offline == offline


def test_a_device_is_heard_under_any_spelling_of_its_address():
    receivers = receivers_of("AC:23:3F:A0:00:01")
    hear(receivers, 100, {"a": -50}, "ac233fa00001")
    hear(receivers, 100, {"b": -60}, "bluetooth-ac:23:3f:a0:00:01")
    (scan,) = receivers.build(SETTINGS, "ab", 100)
    assert (scan.device, scan.scan, receivers.nearby(100)) == ("AC:23:3F:A0:00:01", {"a": -50, "b": -60}, [])


def test_nodes_that_report_once_a_minute_on_their_own_timers_share_a_scan():
    receivers = receivers_of("tag")
    for now in range(100, 400, 20):
        receivers.set_online(node := "abc"[now // 20 % 3], True)
        hear(receivers, now, {node: -60})
        (scan,) = receivers.build(SETTINGS, "abc", now)
    assert set(scan.scan) == set("abc")


def test_one_absence_is_not_a_slow_pace():
    receivers = receivers_of("tag")
    for now in (100, 101, 300):
        hear(receivers, now, {"a": -50})
    hear(receivers, 320, {"b": -50})
    assert receivers.build(SETTINGS, "ab", 320)[0].scan == {"b": -50}


def test_scans_go_on_when_the_clock_steps_back():
    receivers = receivers_of("tag")
    hear(receivers, 5000, {"a": -50})
    assert receivers.build(SETTINGS, "ab", 5000)
    hear(receivers, 1400, {"b": -50})
    hear(receivers, 1420, {"b": -50})
    assert receivers.build(SETTINGS, "ab", 1420)[0].scan == {"b": -50}


def test_a_batch_of_readings_tracks_only_enrolled_devices(server, empty, wait_for):
    irk = "00112233445566778899aabbccddeeff"
    empty.call("PATCH", "devices", [{"name": "keys", "enrolled": True}])
    wait_for(lambda: "keys" in server.hub.sites[empty.name].devices)
    hall = {"id": "AA:BB:CC:00:00:01", "name": "Hall", "readings": {"Keys": -60, f"irk:{irk}": -70, "broken": 0}}
    body = {"receivers": [hall, {"id": "attic", "online": False}], "names": {f"irk:{irk}": "A guest"}}
    assert empty.call("POST", "readings", body, "scan") == {"readings": 2, "dropped_readings": 1}
    (scan,) = wait_for(lambda: empty.get("scans"))
    assert scan["readings"] == {"bluetooth": {"aa:bb:cc:00:00:01": -60}}
    (near,) = empty.get("nearby")
    assert near["name"] == "A guest" and irk not in str(near) and len(empty.get("devices")) == 1
    assert [(r["title"], r["silent"]) for r in empty.get("receivers")] == [("Hall", False), (None, True)]
    empty.call("POST", "readings", {"receivers": [], "removed": ["attic"]}, "scan")
    wait_for(lambda: len(empty.get("receivers")) == 1)


def test_a_batch_of_readings_needs_its_rights_and_has_a_limit(empty):
    def status(key, *receivers):
        return empty.request("POST", "readings", key, json={"receivers": receivers}).status_code

    assert status(empty.new_key("scan", device="keys"), {"id": "a", "readings": {"keys": -50}}) == 403
    assert (status("scan", {"id": "a", "area": "hall"}), status("learn", {"id": "a", "area": "hall"})) == (403, 200)
    assert status("scan", *[{"id": "a", "readings": dict.fromkeys(map(str, range(2000)), -50)}] * 11) == 413
