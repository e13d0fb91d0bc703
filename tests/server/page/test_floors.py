"""Floors lie above each other, stay on offer, and are in view when something happens on them."""

import json

import pytest
from playwright.sync_api import expect

from roomprint.core.earth import Anchor

FAR_HALL = {"room": "Hall", "points": [[100, 50], [110, 50], [110, 56], [100, 56]]}


def floors(visitor):
    return visitor.page.get_by_role("group", name="Floor").get_by_role("button")


@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_a_new_floor_is_drawn_over_the_one_below_and_outlasts_a_reload(editor, empty, picture):
    surface = editor.page.get_by_role("application")
    empty.call("PUT", "layout", {"outlines": [FAR_HALL], "anchor": {"latitude": 47, "longitude": 8}})
    editor.sees("1 outlined on this floor")
    editor.page.evaluate("scrollTo(0, 9999)")
    editor.press("Add a floor")
    editor.answer("Add")
    expect(surface).to_be_in_viewport(ratio=1)
    assert editor.marked()
    editor.page.get_by_label("Show Ground floor below it").uncheck()
    editor.drawing()
    assert not editor.marked()
    editor.page.get_by_label("Show Ground floor below it").check()

    editor.outline((0.045, 0.4), (0.955, 0.6))  # a little inside the hall's walls
    editor.answer("Save", {"Room": "Landing"})
    assert {x for x, _ in empty.store.layout().outlines[1].points} == {100, 110}

    editor.press("Add a floor")
    editor.answer("Add")
    editor.page.evaluate("scrollTo(0, 9999)")
    editor.page.locator("[type=file][accept^=image]").set_input_files(picture())
    editor.sees("It covers 10.0 m by 5.0 m")
    expect(surface).to_be_in_viewport(ratio=1)
    editor.tap(0.4, 0.5)
    editor.tap(0.6, 0.5)
    editor.answer("Set the scale", {"Length in metres": "4"})
    assert empty.store.layout().plans[0].x == 100

    editor.page.reload()
    expect(editor.button("Floor 2")).to_have_attribute("aria-pressed", "true")


def test_a_floor_that_is_only_a_picture_shows_through_the_next(editor, picture, wait_for):
    editor.page.locator("[type=file][accept^=image]").set_input_files(picture())
    editor.sees("The picture is saved")
    editor.drawing()
    assert not editor.marked()
    editor.press("Add a floor")
    editor.answer("Add")
    wait_for(editor.marked)


def test_a_floor_with_only_signal_sources_stays_and_new_sources_show(editor, empty, flat):
    editor.press("Signal")
    editor.sees("Signal sources show here once")
    empty.send(flat.scan("hall"))
    editor.sees("Tap where it is")
    editor.tap(0.5, 0.5)
    editor.sees("Drag it to move it")
    editor.press("Add a floor")
    editor.answer("Add")
    expect(floors(editor)).to_have_text(["Ground floor", "Floor 1"])


def test_an_imported_plan_fills_the_map(editor, empty):
    earth = Anchor(47, 8, 0)
    ring = [[float(d) for d in earth.degrees(x, y)][::-1] for x, y in [(0, 0), (90, 0), (90, 60), (0, 60), (0, 0)]]
    hall = {"type": "Feature", "properties": {"name": "Hall"}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    plan = json.dumps({"type": "FeatureCollection", "features": [hall]}).encode()
    editor.press("Zoom in")
    editor.page.get_by_label("Upload GeoJSON or IMDF").set_input_files(
        {"name": "a.geojson", "mimeType": "text/plain", "buffer": plan}
    )
    editor.sees("Tap a room to change it")
    shown = editor.drawing(layer=0)
    editor.press("Zoom in")
    editor.press("Show all")
    assert editor.drawing(layer=0) == shown


def test_degrees_are_read_as_maps_write_them(editor):
    script = """async texts => {
        const { parseDegrees } = await import("./page/core/degrees.js");
        return texts.map(text => {
            try { return Object.values(parseDegrees(text)) } catch (error) { return error.message }
        });
    }"""
    same = [
        "-33.8575, 151.215",
        "(-33.8575, 151.215)",
        "[\N{MINUS SIGN}33,8575; 151,215]",
        "-33,8575,151,215",
        "33.8575° S, 151.215° E",
        "33°51'27\"S 151°12'54.0\"E",
        "33° 51\N{PRIME} 27\N{DOUBLE PRIME} s, 151° 12\N{PRIME} 54\N{DOUBLE PRIME} e",
        "S 33° 51.45' E 151° 12.9'",
        "151.215E 33.8575S",
    ]
    assert editor.page.evaluate(script, same) == [pytest.approx([-33.8575, 151.215])] * len(same)
    refused = {
        "48,2": "Write the latitude",
        "48.1 N, 2.3 S": "Write the latitude",
        "48.1, 2.3, 35.0": "Write the latitude",
        "151.215, -33.8575": "Are they swapped?",
        "33°71'S 151°12'E": "below 60",
    }
    for message, cause in zip(editor.page.evaluate(script, list(refused)), refused.values(), strict=True):
        assert cause in message
