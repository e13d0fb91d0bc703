import numpy as np
import pytest
from playwright.sync_api import expect

from roomprint import formats

SQUARE = [[0, 0], [6, 0], [6, 6], [0, 6]]


def upload(editor, file):
    editor.page.locator("[type=file][accept^=image]").set_input_files(file)


def set_scale(editor, metres, what=None):
    editor.press("Scale")
    editor.tap(0.4, 0.5)
    editor.tap(0.6, 0.5)
    editor.fill("Length in metres", str(metres))
    if what:
        editor.press("Set the scale")  # which does nothing before a choice is made
        editor.page.get_by_label("Scale the rooms and points on it too?").select_option(what)
    editor.answer("Set the scale")


def size(outline):
    return np.ptp(outline.points, axis=0).tolist()


@pytest.mark.parametrize("visitor", ["desktop", "phone"], indirect=True)
def test_drawing_a_plan_gives_the_layout_that_the_library_reads(editor, empty, picture, tmp_path):
    upload(editor, picture())
    editor.sees("To set the scale")
    editor.tap(0.1, 0.5)
    editor.tap(0.9, 0.5)
    editor.answer("Set the scale", {"Length in metres": "8"})
    editor.sees("Tap a corner")
    editor.tap(0.1, 0.3)
    editor.tap(0.5, 0.7)
    editor.press("Finish")
    editor.answer("Save", {"Room": "Kitchen"})
    for corner in [(0.503, 0.303), (0.7, 0.3), (0.7, 0.5), (0.9, 0.5), (0.9, 0.7), (0.5, 0.7), (0.5, 0.3)]:
        editor.tap(*corner)
    editor.answer("Save", {"Room": "Study"})
    editor.press("Door")
    editor.tap(0.3, 0.5)
    editor.tap(0.6, 0.6)
    expect(editor.button("Remove the door from Kitchen to Study")).to_be_visible()
    assert editor.fits_the_screen()
    for down, done in [(0.6, "Placed"), (0.6, "Removed"), (0.4, "Placed")]:
        editor.tap(0.505, down)
        expect(editor.button("Undo")).to_have_attribute("title", f"Undo: {done} a doorway")

    editor.press("Select")
    editor.tap(0.3, 0.5)
    editor.press("Remove outline")
    editor.sees("1 outlined on this floor")
    editor.press("Undo")
    editor.sees("2 outlined on this floor")

    editor.go("Settings", "Downloads")
    (file := tmp_path / "layout.toml").write_bytes(editor.download("Layout as TOML"))
    layout = formats.read_layout(file)
    kitchen, study = layout.outlines
    assert layout == empty.store.layout()
    assert layout.doors == (("Kitchen", "Study"),)
    assert [way.x for way in layout.doorways] == [study.points[0][0]]
    assert empty.call("PUT", "layout", stored := empty.get("layout")) == stored
    assert (kitchen.room, len(kitchen.points), study.room, len(study.points)) == ("Kitchen", 4, "Study", 6)
    assert [size(kitchen)[0], size(study)[0]] == pytest.approx([4, 4], abs=0.1)
    assert study.points[0] in kitchen.points  # the tap that nearly met a corner was moved onto it


def test_a_failed_upload_is_shown_and_the_old_plan_stays(editor, empty, picture):
    upload(editor, picture())
    editor.sees("The picture is saved")
    old, editor.expects_failed_requests = (empty.get("layout"), empty.get("pictures")), True

    upload(editor, picture() | {"buffer": picture()["buffer"][:300]})
    editor.sees("The upload failed, and the plan is as it was. This is not a whole PNG")
    editor.press("Dismiss")
    upload(editor, picture() | {"buffer": b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'})
    editor.sees("This is not a whole PNG")
    editor.page.route("**/picture?*", lambda route: route.abort(), times=1)
    upload(editor, picture())
    editor.sees("the plan is as it was. The server cannot be reached")
    assert (empty.get("layout"), empty.get("pictures")) == old

    upload(editor, picture(width=1600))
    editor.sees("The picture is saved")
    (kept,), (plan,) = empty.get("pictures"), empty.get("layout")["plans"]
    assert (kept["name"], kept["width"] * plan["metres_per_pixel"]) == (plan["image"], 15)


def test_a_room_can_be_outlined_by_keyboard_alone(editor, empty):
    editor.sees("Tap a corner")
    editor.tab_to(editor.page.get_by_role("application"))
    editor.keys("Enter", *["ArrowRight"] * 4, *["ArrowUp"] * 2, "Enter")
    editor.tab_to(editor.button("Finish"))
    editor.keys("Enter", *"Den", "Enter")
    editor.sees("1 outlined on this floor")
    (outline,) = empty.store.layout().outlines
    assert (outline.room, size(outline)[0]) == ("Den", pytest.approx(2 * size(outline)[1], abs=0.03))


def test_a_tapped_point_is_taught_with_its_room_and_follows_a_new_scale(editor, empty, flat, scanning):
    empty.call("PUT", "layout", {"outlines": [{"room": "hall", "points": SQUARE, "floor": 2}]})
    editor.sees("1 outlined on this floor")
    with scanning(lambda: empty.send(flat.scan("hall"))):
        editor.go("Survey")
        expect(editor.button("Start learning")).to_be_visible()
        editor.tap(0.5, 0.5)
        editor.press("Start learning")
        editor.sees("Took 8 scans at a point in hall")
    label = empty.store.survey.sessions()[0].label
    assert (label.room, label.floor, [label.x, label.y]) == ("hall", 2, pytest.approx([3, 3], abs=0.05))

    editor.go("Plan")
    set_scale(editor, 10)
    (side, _), label = size(empty.store.layout().outlines[0]), empty.store.survey.sessions()[0].label
    assert side > 12
    assert [label.x, label.y] == pytest.approx([side / 2, side / 2], rel=0.02)


def test_scaling_a_picture_asks_before_it_moves_what_was_measured(editor, empty, picture):
    empty.call("PUT", "layout", {"outlines": [{"room": "hall", "points": SQUARE}]})
    editor.sees("1 outlined on this floor")
    upload(editor, picture())
    editor.sees("It covers 6.0 m by 3.0 m")
    set_scale(editor, 10, "picture")
    layout = empty.store.layout()
    assert layout.plans[0].metres_per_pixel > 2 * 6 / 800
    assert size(layout.outlines[0]) == [6, 6]


def test_a_corner_is_dragged_and_undo_names_what_was_changed_elsewhere(editor, empty, wait_for):
    for corner in [(0.3, 0.3), (0.6, 0.6)]:
        editor.tap(*corner)
    editor.press("Finish")
    editor.answer("Save", {"Room": "Den"})
    width, _ = size(empty.store.layout().outlines[0])
    editor.press("Select")
    editor.tap(0.45, 0.45)
    editor.sees("Drag a corner")
    surface = editor.page.get_by_role("application")
    surface.drag_to(surface, source_position=editor.spot(0.6, 0.6), target_position=editor.spot(0.9, 0.6))
    wait_for(lambda: size(empty.store.layout().outlines[0])[0] == pytest.approx(2 * width, abs=0.1))
    expect(editor.page.get_by_text("Den, ")).to_be_visible()

    empty.call("POST", "rooms/rename", {"old": "Den", "new": "Study"})
    editor.sees("Study, ")
    editor.press("Undo")
    editor.sees("Renamed Den to Study")
    editor.answer("Undo")
    editor.sees("Den, ")
