"""Teaching cannot go wrong silently."""

import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from roomprint.server.live import control


@pytest.fixture
def teacher(visitor, server, empty):
    visitor.sign_in(server.url, empty.keys["admin_key"])
    yield visitor
    visitor.page.close()


@pytest.fixture
def let_pass(server, empty):
    """As if the phone's lesson had begun, and last got a new scan, this many seconds earlier."""

    def age(seconds, *names):
        def change(device):
            device.seen -= seconds * ("heard" in names)
            device.learning = replace(device.learning, **{n: getattr(device.learning, n) - seconds for n in names})

        server.run(control.edit(server.hub, server.hub.sites[empty.name], ["phone"], change))

    return age


def test_a_gap_pauses_a_lesson_which_shows_on_every_view_and_after_reopening(teacher, empty, flat, let_pass):
    empty.call("POST", "learning", {"device": "phone", "room": "Garage", "scans": 6})
    for _ in range(4):
        empty.send(flat.scan("kitchen"))
    teacher.go("Settings")
    teacher.sees("Learning Garage: 4 of 6 scans from phone")
    let_pass(110, "heard")
    teacher.sees("Paused Garage")
    for _ in range(3):
        empty.send(flat.scan("hall"))
    teacher.go("Survey")
    teacher.sees("Its scans stopped for a while")
    teacher.go("Settings")
    assert (empty.device()["learning"]["state"], empty.get("rooms")[0]["scans"]) == ("paused", 4)

    teacher.press("Resume")
    teacher.sees("Learning Garage")
    teacher.page.goto("about:blank")
    for _ in range(3):
        empty.send(flat.scan("kitchen"))
    teacher.page.go_back()
    teacher.sees("Took 6 scans of Garage")  # which is not yet enough
    teacher.press("Dismiss")
    expect(teacher.page.locator("#lessons")).to_be_empty()


def test_a_lesson_says_that_its_device_has_left(admin, home, flat):
    home.call("POST", "learning", {"device": "phone", "room": "pantry"})
    for room in ["kitchen"] * 7 + ["hall"] * 10:
        home.send(flat.scan(room))
    admin.sees("It seems to have left")
    admin.go("Survey")
    admin.sees("the last ones were left out. Resume when it is in pantry")


def test_repeated_scans_do_not_count_and_leave_the_sliders_alone(teacher, empty, flat, let_pass):
    empty.call("POST", "learning", {"device": "phone", "room": "Bedroom"})
    for scan in [flat.scan("hall"), flat.scan("hall"), flat.scan("hall")] * 2:
        empty.send(scan)
    teacher.go("Survey")
    teacher.sees("3 of 20 scans")
    let_pass(40, "advanced", "started")
    teacher.sees("repeated an old one")
    teacher.sees("throttling")
    expect(teacher.page.get_by_text("to go")).to_have_count(0)

    teacher.page.get_by_role("link", name="Review Bedroom").click()
    teacher.fill("From", "4")
    let_pass(-40, "started")
    empty.send(flat.scan("hall"))
    teacher.sees("phone · 7 scans")
    expect(teacher.button("Remove 2 scans")).to_be_visible()

    teacher.go("Survey")
    let_pass(15, "heard", "advanced", "started")  # after a new scan, the scanner was stopped
    teacher.sees("Check that the scanner is running")


def test_connect_says_why_scans_are_refused_and_keeps_its_device_name(teacher, server, empty, flat):
    scan = {"d": "phone", "t": int(time.time() * 1000), "s": {"wifi": flat.scan("hall")}}
    teacher.sees("Waiting for the first scan")
    server.http.post("/data", json=scan | {"f": "a slip"})
    teacher.sees("is not one of this server's")
    server.http.post("/data", json=scan | {"f": empty.keys["read_key"]})
    teacher.sees("This needs a key with the scan right")
    assert len(server.add_site().get("refusals")) == 1  # another site is not told of this one's keys

    server.http.post("/data", json=scan | {"f": empty.keys["scan_key"]})
    teacher.sees("Room that you are in")
    expect(teacher.page.get_by_label("Copy device name").locator("..")).to_have_text("phone")
