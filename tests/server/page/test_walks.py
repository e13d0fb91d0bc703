"""Surveying by walking, on a phone."""

import itertools
import time

import pytest
from playwright.sync_api import expect

OUTLINES = [
    {"room": "kitchen", "points": [[0, 0], [10, 0], [10, 16], [0, 16]]},
    {"room": "hall", "points": [[10, 0], [20, 0], [20, 16], [10, 16]]},
]


@pytest.fixture
def surveyor(visitor, server, empty, scanning):
    """In the walk's view, with a phone that scans."""
    empty.call("PUT", "layout", {"outlines": OUTLINES})
    levels = itertools.cycle(range(-40, -90, -1))
    with scanning(lambda: empty.send({"a": next(levels)})):
        visitor.sign_in(server.url, empty.keys["admin_key"])
        visitor.go("Survey")
        visitor.page.get_by_role("link", name="Survey by walking").click()
        visitor.sees("Tap where you stand")
        yield visitor
        visitor.page.close()


@pytest.mark.usefixtures("no_refits")
@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_a_walk_outlasts_a_reload_and_is_saved_reviewed_corrected_and_undone(surveyor, empty, wait_for):
    def walk_to(*spot):
        before = empty.device()["scans"]
        wait_for(lambda: empty.device()["scans"] > before + 2)
        surveyor.tap(*spot)

    surveyor.sees("0% covered")
    place = surveyor.page.get_by_role("application").bounding_box()
    for spot in ((0.15, 0.3), (0.15, 0.7), (0.9, 0.9)):
        walk_to(*spot)
    surveyor.press("Back")
    surveyor.page.reload()
    surveyor.sees("2 taps")
    walk_to(0.4, 0.7)
    walk_to(0.4, 0.3)
    assert surveyor.page.get_by_role("application").bounding_box() == place
    assert surveyor.fits_the_screen()
    expect(surveyor.button("Finish")).to_be_in_viewport(ratio=1)
    surveyor.sees("covered. Next: hall")
    surveyor.press("Finish")
    surveyor.sees("Walked")
    (session,) = empty.get("sessions")
    assert (session["rooms"], session["scans"] >= 6) == (["kitchen"], True)
    expect(surveyor.page.get_by_role("progressbar")).not_to_have_attribute("aria-valuenow", "0")

    surveyor.page.get_by_role("link", name="All of the survey").click()
    surveyor.page.get_by_role("link", name="Review Walk through kitchen").click()
    surveyor.sees("The scans were placed by time")
    surveyor.tap(0.4, 0.5 - 0.2 * place["height"] / surveyor.spot(1, 1)["y"])  # the plan is as wide, in a lower map
    surveyor.sees("Tap where tap 4 belongs")
    surveyor.tap(0.9, 0.2)
    surveyor.sees("Moved a tap and")
    assert empty.get(f"walks/{session['id']}")["taps"][3]["x"] > 15
    surveyor.expects_failed_requests = True  # the second undo may remove the walk while the first is still loading it
    for summary in ("Moved a tap", "Walked"):
        surveyor.page.locator(f"[title^='Undo: {summary}']").click()
        surveyor.answer("Undo")
    surveyor.sees("No such session")
    assert empty.get("coverage") == []


@pytest.mark.usefixtures("no_refits")
@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_a_banner_pushes_no_button_of_the_walk_out_of_sight(surveyor, empty, wait_for):
    empty.call("POST", "learning", {"device": "other", "room": "hall"})
    surveyor.sees("Learning hall")
    surveyor.tap(0.15, 0.3)
    wait_for(lambda: surveyor.lies_above_the_views(surveyor.button("Back")), 10)


@pytest.mark.usefixtures("no_refits")
def test_a_walk_is_dropped_with_a_word_when_the_plan_is_scaled_under_it(surveyor, empty):
    surveyor.tap(0.3, 0.5)
    surveyor.sees("1 tap")
    empty.call("POST", "edits", {"version": empty.get("edits")["version"], "edit": {"do": "scale", "factor": 2}})
    surveyor.sees("Begin the walk again")
    surveyor.sees("Tap where you stand")


def test_the_guide_gives_sensor_logger_an_address_that_works(admin, home, flat):
    admin.go("Settings", "Devices")
    admin.press("Sensor Logger")
    admin.press("Make a key for it")
    address = admin.page.locator("code", has_text="sensorlogger").inner_text()
    heard = [{"bssid": bssid, "level": level} for bssid, level in flat.scan("study").items()]
    payload = [{"name": "wifi", "time": time.time_ns(), "values": values} for values in heard]
    assert home.http.post(address, json={"payload": payload}).status_code == 200
    assert home.device()["fix"]["room"] == "study"
