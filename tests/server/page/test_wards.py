"""Reports, events, the audit log, gateways and anchoring, in a browser."""

import json
import re
import socket
import time

import pytest
from playwright.sync_api import expect

from roomprint.core.earth import Anchor
from roomprint.store.tracks.history import History

OUTLINES = [
    {"room": room, "points": [[5 * i, 0], [5 * i + 5, 0], [5 * i + 5, 4], [5 * i, 4]]}
    for i, room in enumerate(("kitchen", "hall", "study"))
]


@pytest.mark.parametrize("visitor", ["desktop", "phone"], indirect=True)
def test_a_report_is_narrowed_kept_over_a_reload_and_downloaded(admin, home):
    home.call("PATCH", "devices", [{"name": "a", "title": "<b>Pump</b>", "group": "Pumps"}, {"name": "bed"}])
    home.call("PUT", "zone", {"rooms": ["kitchen", "hall"]}, name="Front: left")
    moves = [("a", 0, "kitchen"), ("a", 2, "hall"), ("a", 3, None), ("bed", 1, "study"), ("bed", 5, None)]
    start = time.time() - 3 * 86_400
    with home.store.database.writing() as connection:
        rows = [{"device": device, "time": start + 3600 * hour, "room": room} for device, hour, room in moves]
        History(home.store).add_changes(connection, [row | {"status": "located"} for row in rows])
    page = admin.page
    admin.go("Reports")
    admin.sees("Nobody was there then")
    page.get_by_label("Period").select_option("Last 7 days")
    expect(page.locator("tbody tr")).to_have_text(["study4 h11", "kitchen2 h11", "hall1 h11"])
    expect(page.get_by_role("img", name="At most 2 at once")).to_be_visible()
    hours = page.locator(".bars > span").evaluate_all("bars => bars.map(bar => bar.title)")
    dates = page.locator(".axis span").evaluate_all("ticks => ticks.map(t => [t.innerText, parseFloat(t.style.left)])")
    assert len(dates) == 3
    for date, percent in dates:
        assert re.match(rf"{date} \d+, 12:00", hours[int(len(hours) * percent / 100)])
    expect(page.get_by_role("application")).to_be_visible()
    page.get_by_label("Where").select_option("Front: left (zone)")
    admin.press("Device")
    page.reload()
    expect(page.locator("tbody tr")).to_have_text(["<b>Pump</b>3 h1"])
    expect(page.locator(".row .title")).to_have_text(["<b>Pump</b>"] * 2)
    assert b"<b>Pump</b>,3:00:00" in admin.download("Totals as CSV")
    assert admin.fits_the_screen()


@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_a_zone_a_limit_and_a_webhook_are_set_and_the_log_tells_of_it(admin, home, flat):
    page = admin.page
    admin.go("Settings", "Events")
    admin.press("New zone")
    admin.fill("Name", "Front")
    admin.press("Save")
    admin.sees("Choose at least one room")
    page.get_by_role("checkbox", name="hall").check()
    admin.answer("Save", {"Name": "Front"})
    admin.sees("Front")
    admin.press("New limit")
    page.get_by_role("dialog").get_by_label("Where").select_option("Front (zone)")
    admin.answer("Save", {"Name": "Too long", "Minutes": "1.5"})
    admin.sees("All devices · Front · over 1 min 30 s")
    with socket.socket() as deaf:  # ours, and not listening
        deaf.bind(("127.0.0.1", 0))
        admin.press("New webhook")
        admin.fill("Address", f"http://127.0.0.1:{deaf.getsockname()[1]}/")
        admin.press("Save")
        admin.sees("whsec_")
        admin.answer("Done")
        home.send(flat.scan("hall"))
        admin.sees("phone entered Front")
        admin.sees("The receiver cannot be reached.")
        assert admin.fits_the_screen()
        home.call("DELETE", f"webhooks/{home.get('webhooks')[0]['id']}")
    admin.go("Keys")
    admin.press("New key")
    admin.fill("What it is for", "Visitor")
    admin.fill("Last day", "2100-01-31")
    admin.press("Make the key")
    admin.sees("Copy it now")
    admin.answer("Done")
    admin.sees("expires 31 Jan 2100")
    admin.go("Audit")
    told = ["Made the key “Visitor”", "Removed the webhook", "webhook", "“Too long”", "“Front”", "Signed in"]
    expect(page.locator(".row .title")).to_contain_text(told)


def test_a_list_is_enrolled_and_an_unreadable_gateway_shows_in_health(admin, home):
    admin.go("Settings", "Devices")
    admin.press("Gateway")
    admin.press("Make a key for it")
    admin.sees(f"/v1/sites/{home.name}/sources/ruuvi")
    expect(admin.page.locator(".copyable code")).to_have_count(2)
    listed = {"name": "tags.csv", "mimeType": "text/csv", "buffer": b"mac;title;category\nc00000000001;Pump 1;Pumps"}
    admin.page.get_by_label("Enrol a list").set_input_files(listed)
    admin.sees("c00000000001 · in the group Pumps")
    assert home.get("devices") == []
    admin.answer("Enrol")
    admin.press("Edit Pump 1")
    expect(admin.page.get_by_label("Group")).to_have_value("Pumps")
    admin.answer("Save", {"Identity resolving key": "00" * 16})
    admin.press("Rename Pumps")
    admin.answer("Rename", {"New name": "Infusion"})
    admin.sees("No scans yet · Infusion")
    assert home.get("irks") == {"c00000000001": True}
    home.request("POST", "sources/minew", content=b"\xbb")
    admin.go("Health")
    admin.sees("1 message from minew")


def test_the_plan_is_anchored_by_two_points_and_goes_out_and_in_as_geojson(admin, home):
    home.call("PUT", "layout", {"outlines": OUTLINES})
    page, sent = admin.page, []
    admin.go("Plan")
    admin.sees("3 outlined on this floor")
    admin.expects_failed_requests = True
    page.on("request", lambda request: request.url.endswith("/edits") and sent.append(request.post_data_json))
    admin.press("Anchor")
    admin.tap(0.2, 0.5)
    admin.tap(0.8, 0.5)
    admin.fill("First point", "47.0, 8.0")
    admin.fill("Second point", "47.1, 8.0")
    admin.press("Anchor the plan")
    admin.sees("Check the plan's scale")
    truth, (first, second) = Anchor(-33.9, 18.4, 90), next(filter(None, sent))["edit"]["anchor"]
    written = ["{:.7f}, {:.7f}".format(*truth.degrees(point["x"], point["y"])) for point in (first, second)]
    admin.answer(
        "Anchor the plan", {"First point": written[0], "Second point": f"{written[1][1:11]}° S {written[1][13:]}° E"}
    )
    assert Anchor(**home.get("layout")["anchor"]).metres(*truth.degrees(15, 4)) == pytest.approx((15, 4), abs=0.05)

    plan = admin.download("Download GeoJSON").replace(b'"study"', b'"office"')
    assert json.loads(plan)["type"] == "FeatureCollection"
    page.get_by_label("Upload GeoJSON or IMDF").set_input_files(
        {"name": "a.geojson", "mimeType": "text/plain", "buffer": plan}
    )
    admin.answer("Replace the rooms")
    assert [outline["room"] for outline in home.get("layout")["outlines"]] == ["kitchen", "hall", "office"]
