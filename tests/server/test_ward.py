"""Finding things, counting them, and seeing what is wrong now."""

import time
from types import SimpleNamespace

import pytest

from roomprint.core.fix import Fix
from roomprint.core.layout import Emitter, Layout, Outline
from roomprint.server.api.finding import matches, nearest_first
from roomprint.server.live.receivers import Receivers
from roomprint.store.tracks.devices import Device, Roster

PUMPS = {"C0:00:00:00:A0:07": ("Infusion pump 7", "study"), "C0:00:00:00:A0:17": ("Infusion pump 17", "hall")}


def put(home, flat, **rooms):
    for _ in range(4):
        home.call("POST", "scans", [{"device": device, "wifi": flat.scan(room)} for device, room in rooms.items()])


@pytest.fixture
def ward(server, home, flat, wait_for):
    listed = [{"name": name, "title": title, "group": "Pumps"} for name, (title, _) in PUMPS.items()]
    home.call("PATCH", "devices", [*listed, {"name": "spare", "group": "Pumps"}, {"name": "bed", "group": "Beds"}])
    put(home, flat, bed="hall", **{name: room for name, (_, room) in PUMPS.items()})
    wait_for(lambda: getattr(server.hub.sites[home.name].devices.get("bed"), "scans", 0) == 4)
    home.call("PUT", "zone", {"rooms": ["kitchen", "hall"]}, name="Front")
    return home


@pytest.mark.parametrize(
    ("search", "found"),
    [
        *[(words, True) for words in ("infusion 7", "7 INFUS", "pumps", "07", "kuche", "c0000000a017", "A0-17")],
        *[(words, False) for words in ("infusion 17", "17", "beds", "c0000000a007", "c0")],
    ],
)
def test_a_search_goes_by_words_whole_numbers_and_addresses(search, found):
    assert matches(Device("C0:00:00:00:A0:17", "Infusion pump 7 (Küche)", "Pumps"), search) == found


def test_devices_and_occupancy_take_filters(ward):
    def names(**filters):
        return [device["title"] or device["name"] for device in ward.get("devices", "read", **filters)]

    assert names(group="pumps") == ["Infusion pump 7", "Infusion pump 17", "spare"]
    assert names(group="Pumps", zone="front") == names(search="infusion 17") == ["Infusion pump 17"]
    assert (names(room="HALL"), names(floor=2)) == (["Infusion pump 17", "bed"], [])
    assert ward.get("occupancy", group="Beds", zone="Front")["rooms"] == {"kitchen": [], "hall": ["bed"]}
    assert ward.get("occupancy", group="Pumps")["away"] == ["spare"]
    assert "no group 'Pumsp'" in ward.request("GET", "devices", params={"group": "Pumsp"}).json()["detail"]
    assert ward.get("devices", ward.new_key("read", device="bed"), group="Pumps") == []


def test_a_fix_without_a_floor_is_on_that_of_its_rooms_outline(no_refits, ward):
    ward.store.set_layout(Layout(outlines=(Outline("study", ((0, 0), (4, 0), (4, 4))),)))
    assert ward.get("occupancy", floor=0)["rooms"] == {"study": ["C0:00:00:00:A0:07"]}
    assert ward.get("devices", floor=1) == []


def test_the_nearest_pump_is_first(ward, no_refits):
    ward.store.set_layout(Layout(doors=(("kitchen", "hall"), ("hall", "study"))))
    for room, order in (("kitchen", ["hall", "study", None]), ("study", ["study", "hall", None])):
        assert [pump["fix"] and pump["fix"]["room"] for pump in ward.get("devices", group="Pumps", near=room)] == order


def test_with_no_plan_the_nearest_is_what_the_rooms_receiver_hears_best():
    layout = Layout(emitters=(Emitter("gateway", "sluice"),))
    names = "passed by", "far", "near", "next door"
    devices = Roster({name: Device(name, enrolled=True, status="located", fix=Fix(True, name)) for name in names})
    receivers = Receivers("ward", devices)
    for now, levels in ((0, {"passed by": -50}), (100, {"far": -94, "near": -85, "next door": -70})):
        receivers.report("gateway", "bluetooth", levels)
        receivers.apply(receivers.take_pending(), now)
    site = SimpleNamespace(model=None, store=SimpleNamespace(layout=lambda: layout), receivers=receivers)
    assert tuple(device.name for device in nearest_first(site, devices.values(), "sluice")) == names[::-1]


def test_a_par_level_is_an_event_when_it_breaks_and_an_alert_until_it_is_met(ward, flat, wait_for):
    def alerts():
        return [(alert["type"], alert["limit"], alert["count"]) for alert in ward.get("alerts", "read")]

    ward.call("PUT", "limit", {"zone": "Front", "group": "pumps", "at_least": 2}, name="Par")
    ward.call("PUT", "limit", {"room": "hall", "at_most": 2}, name="Clutter")
    ward.call("PUT", "limit", {"room": "kitchen", "at_least": 1, "seconds": 3600}, name="Patient")
    assert wait_for(alerts) == [("too_few", "Par", 1)]
    assert ward.get("alerts", ward.new_key("read", device="bed")) == []
    put(ward, flat, spare="hall")
    wait_for(lambda: alerts() == [("too_many", "Clutter", 3)])
    events = ward.get("events", limit_name="par")["events"]
    assert [(e["type"], e["count"], e["zone"], e["group"], e["device"]) for e in events] == [
        ("too_few", 1, "Front", "Pumps", None),
        ("count_ok", 2, "Front", "Pumps", None),
    ]
    ward.call("DELETE", "limit", name="Clutter")
    assert alerts() == [] and ward.get("events", type="stayed")["events"] == []


def test_a_broken_count_is_told_once_across_a_restart(start_server, wait_for):
    server = start_server()
    site = server.add_site()
    site.call("PUT", "limit", {"at_least": 1}, name="Anybody")
    (alert,) = wait_for(lambda: site.get("alerts"))
    server.stop()
    site.http = start_server(server.store).http
    assert site.get("alerts") == [alert]
    site.send({"a": -50})
    wait_for(lambda: not site.get("alerts"))
    assert [event["type"] for event in site.get("events")["events"]] == ["too_few", "count_ok"]


def test_a_stay_over_its_limit_is_an_alert_until_it_ends(home, flat, wait_for):
    home.call("PUT", "limit", {"room": "hall", "seconds": 30}, name="Idle")
    start = time.time() - 60
    home.call("POST", "scans", [{"device": "pump", "time": start + t, "wifi": flat.scan("hall")} for t in (0, 20, 40)])
    (alert,) = wait_for(lambda: home.get("alerts"))
    assert (alert["type"], alert["device"], alert["room"], alert["since"]) == ("stayed", "pump", "hall", start + 30)
    put(home, flat, pump="study")
    wait_for(lambda: not home.get("alerts"))


def test_events_are_paged_back_and_cut_to_a_period(home, flat):
    start = time.time() - 100
    rooms = ["kitchen"] * 4 + ["study"] * 4
    scans = [{"device": "pump", "time": start + 10 * n, "wifi": flat.scan(room)} for n, room in enumerate(rooms)]
    home.call("POST", "scans", scans)
    first, *others = home.get("events")["events"]
    assert (
        home.get("events", before=others[0]["id"])["events"] == home.get("events", end=start + 5)["events"] == [first]
    )
    assert home.get("events", start=start + 5)["events"] == others
