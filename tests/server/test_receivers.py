"""Readings of fixed receivers becoming scans, on a clock that the test turns."""

import numpy as np

from roomprint.server.live.receivers import Receivers
from roomprint.server.live.receivers.nearby import MAX_NEARBY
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


def report(receivers, now, levels):
    """Whole reports. A level of None is a report without the tag."""
    for receiver, level in levels.items():
        receivers.report(receiver, "bluetooth", {} if level is None else {"tag": level})
    receivers.apply(receivers.take_pending(), now)


def built(receivers, now, emitters="ab"):
    return [(scan.scan, set(scan.offline)) for scan in receivers.build(SETTINGS, emitters, now)]


def test_a_scan_holds_the_mean_of_each_receivers_new_readings_and_comes_once():
    receivers = receivers_of("tag")
    hear(receivers, 100, {"a": -50, "b": -60})
    hear(receivers, 102, {"a": -55, "c": 20})
    assert built(receivers, 103) == [({"a": -52.5, "b": -60}, set())]
    assert built(receivers, 109) == []
    hear(receivers, 110, {"a": -51})
    assert built(receivers, 114) == [({"a": -51, "b": -60}, set())]


def test_a_reading_that_is_not_repeated_is_a_miss_only_once_its_receiver_shows_life():
    receivers = receivers_of("tag")
    for node in "ab":
        receivers.set_online(node, True)
    hear(receivers, 100, {"a": -50, "b": -60})
    assert built(receivers, 100) == [({"a": -50, "b": -60}, set())]
    hear(receivers, 110, {"a": -50})
    hear(receivers, 120, {"a": -50})
    assert built(receivers, 120) == [({"a": -50}, {"b"})]
    hear(receivers, 124, {"b": -70}, "stranger")
    hear(receivers, 125, {"a": -50})
    assert built(receivers, 125) == [({"a": -50}, set())]


def test_a_report_without_the_device_is_a_miss_and_an_overdue_one_is_no_evidence():
    receivers = receivers_of("tag")
    for now in (95, 100):
        report(receivers, now, {"a": -50, "b": -60, "c": -70})
        assert built(receivers, now) == [({"a": -50, "b": -60, "c": -70}, set())]
    report(receivers, 105, {"a": -50, "b": None})
    assert built(receivers, 105) == [({"a": -50, "c": -70}, set())]  # c's next word is only just due
    for now in (110, 115):
        report(receivers, now, {"a": -50, "b": None})
    assert built(receivers, 115) == [({"a": -50}, {"c"})]


def test_a_receiver_that_says_it_is_offline_is_no_evidence_at_once():
    receivers = receivers_of("tag")
    report(receivers, 100, {"a": -50, "b": -60})
    receivers.set_online("b", False)
    hear(receivers, 101, {})
    assert built(receivers, 102) == [({"a": -50}, {"b"})]
    report(receivers, 110, {"a": -50, "b": -60})
    assert built(receivers, 110) == [({"a": -50, "b": -60}, set())]


def test_a_first_scan_waits_until_gateways_that_are_starting_have_had_their_turn():
    receivers, gateways = receivers_of("tag"), [f"g{number}" for number in range(20)]
    scans = []
    for number, gateway in enumerate(gateways):
        report(receivers, now := 100 + number / 2, {gateway: -60})
        scans += built(receivers, now, gateways)
    assert scans == [(dict.fromkeys(gateways, -60), set())]


def test_after_an_outage_one_report_without_the_tag_is_not_yet_a_miss():
    receivers = receivers_of("tag")
    for now in range(0, 20, 2):
        report(receivers, now, {"a": -50, "b": -70})
        built(receivers, now)
    report(receivers, 200, {"a": None, "b": -70})
    assert built(receivers, 200) == []
    report(receivers, 202, {"a": -50, "b": -70})
    assert built(receivers, 202) == [({"a": -50, "b": -70}, set())]


def test_a_first_scan_does_not_wait_for_ever():
    receivers = receivers_of("tag")
    for now in (0, 60):
        report(receivers, now, {"slow": None})
    for now in range(61, 79):
        report(receivers, now, {"quick": -50 if now > 63 else None})
    assert built(receivers, 78, ["dead"]) == []
    assert built(receivers, 79, ["dead"]) == [({"quick": -50}, {"slow", "dead"})]


def test_a_slow_scanners_report_holds_until_its_next():
    receivers = receivers_of("tag")
    for now, scanner in ((100, "a"), (135, "b")):
        report(receivers, now, {scanner: -50})
    assert set(receivers.build(SETTINGS, "ab", 136)[0].scan) == {"a", "b"}


def test_a_report_in_several_messages_is_one():
    receivers = receivers_of("tag")
    for now in (100, 110, 120):
        report(receivers, now, {"a": -50})
        report(receivers, now + 0.2, {"a": None})
    assert built(receivers, 121, "a") == [({"a": -50}, set())]
    report(receivers, 126, {"b": -60})
    assert built(receivers, 126) == [({"a": -50, "b": -60}, set())]
    assert receivers.known["a"].past == ()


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
        assert built(receivers, now + 10, ["near", "far"]) == [({"near": -50}, offline)]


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
        (scan,) = receivers.build(SETTINGS, "abc", now + 10)
    assert set(scan.scan) == set("abc")


def test_one_absence_is_not_a_slow_pace():
    receivers = receivers_of("tag")
    for now in (100, 101, 300):
        hear(receivers, now, {"a": -50})
    hear(receivers, 320, {"b": -50})
    assert receivers.build(SETTINGS, "ab", 330)[0].scan == {"b": -50}


def test_scans_go_on_when_the_clock_steps_back():
    receivers = receivers_of("tag")
    hear(receivers, 5000, {"a": -50})
    assert receivers.build(SETTINGS, "a", 5000)
    hear(receivers, 1400, {"b": -50})
    hear(receivers, 1420, {"b": -50})
    assert receivers.build(SETTINGS, "ab", 1430)[0].scan == {"b": -50}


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


def test_two_outages_soon_after_each_other_are_no_pace():
    receivers = receivers_of()
    for now in (100, 105, 110, 115, 250, 255, 260, 400, 405):
        report(receivers, now, {"a": None})
    assert (receivers.known["a"].pace, receivers.known["a"].past) == (5, ((115, 250), (260, 400)))
