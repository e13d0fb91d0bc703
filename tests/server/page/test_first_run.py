import itertools
import re
import time

import pytest
from playwright.sync_api import expect

from roomprint.store.access.keys import Keys


@pytest.mark.parametrize("visitor", ["desktop", "phone"], indirect=True)
def test_from_an_empty_folder_to_a_device_that_changes_room(visitor, start_server, flat, scanning):
    server, page = start_server(), visitor.page
    page.goto(Keys(server.store.database).invite(server.url))
    visitor.fill("Name of the site", "Our Flat")
    assert "sign-in" not in page.url
    visitor.press("Make the site")
    visitor.sees("Waiting for the first scan")
    visitor.sees("--host 0.0.0.0")
    family, device = page.locator(".copyable code").all_inner_texts()

    for view, advice in [
        (["Live"], "Connect a scanner and teach"),
        (["Survey"], "Teaching needs a phone"),
        (["Plan"], "Upload a picture"),
        (["History"], "once a device sends scans"),
        (["Health"], "once rooms are learned"),
        (["Settings"], "with its first scan"),
    ]:
        visitor.go(*view)
        visitor.sees(advice)
        assert visitor.fits_the_screen()
    page.goto(server.url)
    visitor.sees("Get started")

    room, ticks = "kitchen", itertools.count()

    def send_as_the_android_app():
        scan = {"f": family, "d": device, "t": int(time.time() * 1000) + next(ticks) % 2, "l": ""}
        assert server.http.post("/data", json=scan | {"s": {"wifi": flat.scan(room), "bluetooth": {}}}).is_success

    with scanning(send_as_the_android_app):
        visitor.sees("heard 9 signals")
        visitor.fill("Room that you are in", "Kitchen")
        visitor.press("Start learning")
        visitor.sees("Kitchen has enough scans")
        room = "study"
        visitor.fill("Room that you are in", "Study")
        visitor.press("Start learning")
        page.get_by_role("link", name="Open the live view").click()
        expect(visitor.place("Study")).to_have_text([device])
        room = "kitchen"
        expect(visitor.place("Kitchen")).to_have_text([device])
        expect(visitor.place("Study")).to_have_count(0)

    assert [(r.name, r.scans) for r in server.store.site("our-flat").survey.rooms()] == [("Kitchen", 20), ("Study", 20)]
    visitor.go("Health")
    visitor.sees("The accuracy is optimistic")
    visitor.go("History")
    expect(page.locator(".track > span").last).to_have_attribute("title", re.compile("^Kitchen, .* to now$"))


def test_the_values_for_scanners_follow_a_restart_with_other_options(admin, home):
    admin.go("Settings")
    admin.sees("--host 0.0.0.0")
    admin.pretend(addresses=["http://192.0.2.7:8003"], broker="broker.example:1883")
    home.call("PATCH", "settings", {"away_seconds": 60})  # as a new connection does, this makes the page ask again
    expect(admin.page.locator(".copyable code")).to_have_text(["phone", "http://192.0.2.7:8003"])
    admin.press("ESPresense")
    expect(admin.page.locator(".copyable code")).to_have_text(["broker.example", "1883"])
