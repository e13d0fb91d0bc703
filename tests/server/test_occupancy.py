"""Persons and rooms, as home automation is shown them."""

import time
from dataclasses import replace
from pathlib import Path
from runpy import run_path

import pytest

from roomprint.core.fix import Fix
from roomprint.server.live.carrying import by_carrying, is_lost
from roomprint.store.tracks.devices import Device

Ward = run_path(Path(__file__).with_name("test_outages.py"))["Ward"]


@pytest.fixture
def stay(home, flat):
    """Lets five seconds pass for each scan, with each named device in its room."""
    clock = [time.time() - 100]

    def send(scans=4, **rooms):
        for _ in range(scans):
            clock[0] += 5
            for device, room in rooms.items():
                home.send(flat.scan(room), device, time=clock[0])

    return send


def shown(home, kind):
    return {subject["title"]: subject for subject in home.get("presence", "read") if subject["kind"] == kind}


def occupants(home):
    return {room: subject["attributes"]["occupants"] for room, subject in shown(home, "room").items()}


def test_the_device_that_moves_wins_and_a_person_counts_once(home, stay, wait_for):
    own = [{"name": "phone", "person": "Anna"}, {"name": "watch", "person": "anna"}, {"name": "keys", "thing": True}]
    home.call("PATCH", "devices", own)
    stay(10, phone="kitchen", watch="kitchen", keys="hall", guest="kitchen")
    wait_for(lambda: occupants(home) == {"kitchen": ["Anna", "guest"], "hall": [], "study": []})
    assert [room["state"] for room in shown(home, "room").values()] == ["off", "on", "off"]

    stay(phone="study", watch="kitchen")
    wait_for(lambda: occupants(home) == {"kitchen": ["guest"], "hall": [], "study": ["Anna"]})
    stay(6, phone="study", watch="hall")
    wait_for(lambda: shown(home, "person")["Anna"]["state"] == "hall")
    assert shown(home, "person")["Anna"]["devices"] == ["watch", "phone"]


def test_a_person_leaves_with_the_device_that_moved_but_not_with_one_that_ran_flat(home, flat, wait_for):
    devices = {"carried": "Anna", "charging": "Anna", "flat": "Ben", "lying": "Ben"}
    home.call("PATCH", "devices", [{"name": name, "person": person} for name, person in devices.items()])
    start = time.time() - 1000
    for number, room in enumerate(["study"] * 10 + ["kitchen"] * 40):
        home.send(flat.scan(room), "flat", time=start + 10 * number)
        if number < 14:
            home.send(flat.scan(room), "carried", time=start + 10 * number)
    for device in ("charging", "lying"):
        home.send(flat.scan("hall"), device)
    expected = {"Anna": "away", "Ben": "hall"}
    wait_for(lambda: {name: person["state"] for name, person in shown(home, "person").items()} == expected)


def test_a_key_for_one_device_sees_no_occupancy(home):
    assert home.request("GET", "presence", home.new_key("read", device="phone")).status_code == 403


def heard(name, room, loudest=-60, moved=None):
    """A device of Anna's that receivers last heard at the time 1000, once a second."""
    fix = Fix(True, room, 0.9)
    return Device(
        name,
        moved=moved,
        loudest=loudest,
        status="located",
        fix=fix,
        seen=1000,
        since=0,
        gaps=(1, 1),
        by_receivers=True,
    )


@pytest.mark.parametrize(
    ("watch", "phone", "carried"),
    [
        (heard("watch", "bedroom", moved=990), heard("phone", "bedroom", moved=900), "phone"),  # switched off in bed
        (heard("watch", "bedroom", -90, moved=990), heard("phone", "bedroom", -88), "phone"),  # far from any receiver
        (heard("watch", "hall", -92, moved=990), heard("phone", "hall"), "watch"),  # faded out of the door
        (heard("watch", "hall", moved=990), heard("phone", "bedroom"), "watch"),
    ],
)
def test_a_watch_that_falls_silent_has_left_unless_it_was_switched_off(watch, phone, carried):
    assert by_carrying([watch, phone], lost={"watch"})[0].name == carried


def test_a_room_is_cleared_soon_after_a_walk_out_but_not_when_a_sleeper_turns():
    walking, sleeping = heard("phone", "hall", moved=995), heard("phone", "bedroom", moved=10)
    assert [is_lost(walking, silence) for silence in (10, 20)] == [False, True]
    assert [is_lost(sleeping, silence) for silence in (50, 70)] == [False, True]
    assert not is_lost(replace(walking, gaps=(1, 30)), 70)
    assert not is_lost(replace(walking, by_receivers=False), 100)


def test_a_room_is_left_before_its_person_is_away_and_is_unknown_in_a_long_outage(start_server, clock, flat, wait_for):
    ward = Ward(start_server, clock, flat, wait_for)

    def states():
        tag = shown(ward.site, "device")["tag"]
        return shown(ward.site, "room")["hall"]["state"], tag["state"], tag["home"]

    ward.report("hall", 4)
    ward.wait(300)
    assert states() == ("on", "hall", True)
    ward.wait(400)
    wait_for(lambda: states() == (None, None, True))
    ward.report("hall", 8)
    assert states() == ("on", "hall", True)
    ward.report(None, 14)
    assert states() == ("off", "hall", True)
