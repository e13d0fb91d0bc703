"""Live and History answer the question."""

import csv
import io
import re
from datetime import UTC, datetime

import fastexcel
import pytest
from playwright.sync_api import expect

from roomprint.store.tracks.history import History

MIDNIGHT = datetime(2025, 10, 25, 22, tzinfo=UTC).timestamp()  # in Berlin, before a day of 25 hours


def square(room, west, floor=0):
    return {"room": room, "points": [[west, 0], [west + 4, 0], [west + 4, 4], [west, 4]], "floor": floor}


def record(site, device, stays):
    site.call("PATCH", "devices", [{"name": device, "title": device.title()}])
    rows = [{"device": device, "time": time, "status": "located", "room": room} for time, room in stays]
    with site.store.database.writing() as connection:
        History(site.store).add_changes(connection, rows)


@pytest.mark.parametrize("visitor", ["berlin"], indirect=True)
def test_a_day_on_which_the_clocks_go_back(admin, server, home):
    record(
        home, "müller", [(MIDNIGHT + 3600 * hours, room) for hours, room in [(-5, "hall"), (7, "study"), (30, "hall")]]
    )
    admin.go("History")
    admin.page.get_by_label("Device").select_option(label="Müller")
    admin.page.get_by_label("Period").select_option("day")
    admin.fill("Day", "2025-10-26")
    admin.page.reload()
    expect(admin.page.locator(".key small")).to_have_text(["18 h", "7 h"])
    expect(admin.page.locator(".axis span")).to_have_text(["06:00", "12:00", "18:00"])
    assert admin.page.locator(".axis span").first.get_attribute("style") == "left: 28%;"

    admin.press("study")
    expect(admin.page.get_by_label("Go to")).to_have_value("2025-10-26T06:00")
    admin.fill("Go to", "2025-10-26T12:00")
    expect(admin.page.get_by_label("Time", exact=True)).to_have_value(str(13 * 3600))

    rows = csv.DictReader(io.StringIO(admin.download("CSV").decode("utf-8-sig")))
    assert [[row[name] for name in ("device", "room", "start", "end", "duration_minutes")] for row in rows] == [
        ["Müller", "hall", "2025-10-26 00:00:00", "2025-10-26 06:00:00", "420.0"],
        ["Müller", "study", "2025-10-26 06:00:00", "2025-10-27 00:00:00", "1080.0"],
    ]
    sheet = fastexcel.read_excel(admin.download("Excel")).load_sheet(0).to_polars()
    assert sheet["end"].to_list() == [datetime(2025, 10, 26, 6), datetime(2025, 10, 27)]

    home.call("DELETE", "device", name="müller")
    admin.page.reload()
    admin.sees("There is no device müller")


def test_today_refreshes_and_lists_every_room(admin, home, flat):
    home.send(flat.scan("hall"))
    admin.page.clock.install()
    admin.page.reload()  # a running page could take its offset from the clock while that is being replaced
    admin.go("History")
    admin.page.get_by_label("Period").select_option("day")
    expect(admin.page.locator(".who")).to_have_text(["phone"])
    now = home.device()["since"]
    record(home, "tag", [(now - (30 - number) / 1000, f"room {number}") for number in range(30)])
    admin.page.clock.fast_forward(16_000)
    admin.sees("7 more rooms")
    expect(admin.page.locator(".key small")).to_have_count(31)


@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_maps_follow_the_chosen_device(admin, home, flat, wait_for):
    home.call("PUT", "layout", {"outlines": [square("kitchen", 0, 1), square("hall", 40, 1), square("study", 0)]})
    for number in range(12):
        home.send(flat.scan("study"), f"tag {number}")
    home.send(flat.scan("kitchen"), "Müller")
    admin.press("Floor 1 1")
    for _ in range(4):
        admin.press("Zoom in")
    wait_for(lambda: not admin.marked())
    admin.fill("Find a device or room", "muller")
    admin.page.evaluate("scrollTo(0, 9999)")
    admin.press("Müller")
    expect(admin.page.get_by_role("application")).to_be_in_viewport(ratio=1)
    wait_for(admin.marked)

    admin.page.get_by_role("link", name="Its history").click()
    expect(admin.button("Floor 1 1")).to_have_attribute("aria-pressed", "true")
    assert admin.page.get_by_label("Time", exact=True).bounding_box()["width"] > 240


def test_a_key_for_one_device_is_not_told_of_empty_rooms_and_time_stops_with_the_server(visitor, start_server, flat):
    server = start_server()
    home = server.add_site(learned=True)
    home.send(flat.scan("hall"))
    visitor.page.clock.install()
    visitor.sign_in(server.url, home.new_key("read", device="phone"))
    visitor.place("hall").click()
    expect(visitor.page.get_by_text("empty room")).to_have_count(0)

    visitor.expects_failed_requests = True
    visitor.page.route("**/v1/**", lambda route: route.abort())
    server.hub.closing = True  # which ends the stream
    visitor.sees("cannot be reached")
    visitor.page.clock.fast_forward("02:00:00")
    for _ in range(2):
        visitor.place("hall").click()
    expect(visitor.page.locator(".particulars")).to_contain_text(re.compile(r"Here for\d+ (s|min)"))


def test_eight_tabs_all_follow_also_after_one_closes(admin, server, home, flat):
    tabs = [admin.page.context.new_page() for _ in range(7)]
    for tab in tabs:
        tab.goto(server.url)
        expect(tab.get_by_text("No devices yet")).to_be_visible()
    for device in ("first", "second"):
        home.send(flat.scan("hall"), device)
        for tab in (admin.page, *tabs):
            expect(tab.get_by_role("button", name=device)).to_be_visible()
        tabs.pop().close()
    for tab in tabs:
        tab.close()


@pytest.mark.parametrize("visitor", ["berlin"], indirect=True)
def test_who_was_here_gives_dates_and_the_time_within_the_period(admin, server, home):
    record(home, "pump", [(MIDNIGHT + 3600 * hours, room) for hours, room in [(-63, "hall"), (11.5, "study")]])
    admin.page.goto(f"{server.url}/#/{home.name}/reports/period=dates&from=2025-10-26&to=2025-10-26&where=room:hall")
    visit = admin.page.locator(".row")
    expect(visit).to_have_text("Pump23 Oct 2025, 09:00 to 26 Oct 2025, 10:3011 h 30 min in this period")
    expect(admin.page.locator("tbody td").first).to_have_text("11 h 30 min")
    (row,) = csv.DictReader(io.StringIO(admin.download("Who was here as CSV").decode("utf-8-sig")))
    assert (row["device"], row["start"], row["end"]) == ("Pump", "2025-10-26 00:00:00", "2025-10-26 10:30:00")


def test_a_stop_of_the_server_is_an_unobserved_part_of_the_stay(visitor, start_server, flat, clock):
    server = start_server()
    home = server.add_site(learned=True)
    home.send(flat.scan("hall"))
    server.stop()
    clock.now += 600
    server = start_server(server.store)
    home.http = server.http
    home.send(flat.scan("hall"))
    visitor.sign_in(server.url, home.keys["read_key"])
    visitor.go("History")
    expect(visitor.page.locator(".track > .unobserved")).to_be_visible()
    expect(visitor.page.locator(".row")).to_have_text([re.compile(r"^hall.* to now · 10 min unobserved")])
    visitor.page.close()
