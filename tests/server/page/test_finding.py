"""A ward finds its equipment among thirty tags."""

import re
import time

import pytest
from playwright.sync_api import expect

ROOMS = [
    {"room": room, "points": [[5 * i, 0], [5 * i + 5, 0], [5 * i + 5, 4], [5 * i, 4]]}
    for i, room in enumerate(("kitchen", "hall", "study"))
]
# Notes where the canvases put each text, by the text.
NOTE_TEXTS = """() => {
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    window.texts = {};
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        texts[text] = [x, y - 6, x + this.measureText(text).width, y + 6];
        fillText.call(this, text, x, y);
    };
}"""
NOTE_RADII = """() => {
    const arc = CanvasRenderingContext2D.prototype.arc;
    window.radii = [];
    CanvasRenderingContext2D.prototype.arc = function (x, y, radius, ...angles) {
        radii.push(radius);
        arc.call(this, x, y, radius, ...angles);
    };
}"""


def address(number):
    return f"ac:23:3f:a0:07:{number:02x}"


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


@pytest.fixture
def ward(home, flat):
    """Pumps 1 to 10 are in the kitchen, 11 to 20 in the hall, and ten beds in the study."""
    home.call("PUT", "layout", {"outlines": ROOMS, "doors": [["kitchen", "hall"], ["hall", "study"]]})
    pumps = [{"name": address(n), "title": f"Infusion pump {n}", "group": "Pumps"} for n in range(1, 21)]
    beds = [{"name": address(n), "title": f"Bed {n}", "group": "Furniture"} for n in range(21, 31)]
    home.call("PATCH", "devices", pumps + beds)
    home.call("PATCH", "settings", {"away_seconds": 3600})
    scans = [{"device": address(n + 1), "wifi": flat.scan(flat.rooms[n // 10])} for n in range(30)]
    home.call("POST", "scans", scans)
    return home


@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_search_finds_a_group_a_number_and_an_address_and_rows_tell_tags_apart(ward, admin):
    found = admin.page.locator(".occupancy .title")
    for search, titles in [
        ("infusion 7", ["Infusion pump 7"]),
        ("AC233FA00711", ["Infusion pump 17"]),
        ("ac-23-3f-a0-07-15", ["Bed 21"]),
        ("furniture", [f"Bed {n}" for n in range(21, 31)]),
        ("hall pump 12", ["Infusion pump 12"]),
    ]:
        admin.fill("Find a device or room", search)
        expect(found).to_have_text(titles)

    ward.call("PATCH", "devices", [{"name": address(7), "title": f"Infusion pump, {'very ' * 12}old, 7"}])
    admin.go("History")
    admin.page.get_by_label("Device").select_option("")
    expect(admin.page.locator(".who")).to_have_count(30)
    assert admin.page.locator(".who").evaluate_all("rows => rows.every(row => row.scrollWidth <= row.clientWidth)")
    assert admin.fits_the_screen()


def test_a_crowd_has_no_circles_until_a_search_thins_it_out(ward, admin, flat, wait_for):
    def circles():
        admin.drawing()
        admin.page.evaluate("radii.length = 0")
        admin.press("Show all")
        admin.drawing()
        return [radius for radius in admin.page.evaluate("radii") if radius > 12]

    spots = [(room, 5 * i + 1 + n % 4, 1 + n % 3) for i, room in enumerate(flat.rooms) for n in range(12)]
    taught = [{"device": address(1), "wifi": flat.scan(room), "room": room, "x": x, "y": y} for room, x, y in spots]
    ward.call("POST", "scans", taught)
    wait_for(lambda: "radius" in ward.get("model")["columns"])
    ward.call("POST", "scans", [{"device": address(n + 1), "wifi": flat.scan(flat.rooms[n // 10])} for n in range(30)])
    admin.page.evaluate(NOTE_RADII)
    admin.fill("Find a device or room", "furniture")
    wait_for(circles)
    admin.fill("Find a device or room", "pump")
    admin.sees("20 devices in")
    assert circles() == []


def test_labels_keep_off_the_names_of_rooms(ward, admin, flat):
    admin.sees("30 devices in 3 rooms")
    admin.page.evaluate(NOTE_TEXTS)
    for width in (1280, 1000, 700, 360):
        admin.page.set_viewport_size({"width": width, "height": 800})
        admin.drawing()
        admin.page.evaluate("texts = {}")
        admin.press("Show all")
        admin.drawing()
        texts = admin.page.evaluate("texts")
        labels = [box for text, box in texts.items() if text.startswith(("Infusion", "Bed"))]
        assert labels
        assert not any(overlap(label, texts[room]) for label in labels for room in flat.rooms)


@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_the_nearest_pump_comes_first_with_its_floor_room_and_time(ward, admin):
    first = admin.page.locator(".occupancy .row").first
    admin.page.get_by_label("Group").select_option("Pumps")
    expect(first).to_contain_text("kitchen")
    admin.page.get_by_label("Nearest to").select_option("study")
    nearest = re.compile(r"Infusion pump (1\d|20)Ground floor · hall · for \d+ (s|min)")
    expect(first).to_have_text(nearest)
    expect(first).to_be_in_viewport(ratio=1)
    admin.page.reload()
    expect(first).to_have_text(nearest)
    assert admin.lies_above_the_views(first)
    admin.sees("20 devices in 2 rooms")
    first.click()
    expect(admin.page.get_by_role("application")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_a_broken_par_level_shows_on_live_until_it_is_met_and_stays_in_the_log(ward, admin, flat):
    page, alerts = admin.page, admin.page.get_by_role("region", name="Alerts")
    admin.go("Settings", "Events")
    admin.press("New par level")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Where").select_option("study")
    dialog.get_by_label("Group").select_option("Pumps")
    admin.answer("Save", {"Name": "Spare pump", "At least": "1"})
    admin.sees("Pumps · study · at least 1")
    admin.go("Live")
    expect(alerts).to_contain_text("Too few Pumps in study: 0Spare pump")
    expect(alerts).to_be_in_viewport(ratio=1)
    for _ in range(4):
        ward.send(flat.scan("study"), address(1))
    expect(alerts).to_be_hidden()

    admin.go("Settings", "Events")
    page.get_by_label("Kind").select_option("Broken limits")
    log = page.locator(".card", has_text="Latest events")
    expect(log.locator(".title")).to_have_text(["Too few Pumps in study: 0"])
    assert admin.fits_the_screen()


def test_a_low_battery_and_a_long_stay_are_alerts(admin, home, flat):
    telemetry = "0201060303aafe1116aafe20000960140000000005" + "00000032"  # Eddystone TLM, at 2400 mV
    heard = {address(1): {"rssi": -60, "timestamp": "1700000000", "data": telemetry}}
    home.call("PATCH", "devices", [{"name": address(1), "title": "Pump", "enrolled": True}])
    home.call("PUT", "limit", {"room": "hall", "seconds": 30}, name="Idle")
    for age in (60, 40, 20, 0):
        home.send(flat.scan("hall"), "bed", time=time.time() - age)
    home.call(
        "POST", "sources/ruuvi", {"data": {"timestamp": "1700000001", "gw_mac": "AA:BB:CC:00:00:01", "tags": heard}}
    )
    alerts = admin.page.get_by_role("region", name="Alerts").locator(".title")
    expect(alerts).to_have_text(["bed has been too long in hall", "Pump has a low battery, 2.40 V"])
    admin.press("Pump has a low battery, 2.40 V")
    expect(admin.page.locator(".particulars")).to_contain_text("2.40 V Low battery")
    admin.go("Health")
    admin.sees("Pump (2.40 V)")
