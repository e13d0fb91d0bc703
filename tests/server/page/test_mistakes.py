"""Correcting a mistake does no damage, also with a second tab or a bad connection."""

import numpy as np
import pytest
from playwright.sync_api import expect

from roomprint.core.scans import Scans
from roomprint.store import Label


def box(room, west, east, floor=0, south=0, north=4):
    return {"room": room, "points": [[west, south], [east, south], [east, north], [west, north]], "floor": floor}


def edit(site, do, **fields):
    return site.call("POST", "edits", {"version": site.get("edits")["version"], "edit": {"do": do, **fields}})


def labels(site):
    return [session.label for session in site.store.survey.sessions()]


def outlined(site):
    return [(outline.room, outline.floor) for outline in site.store.layout().outlines]


def scans(site):
    return {room["name"]: room["scans"] for room in site.get("rooms")}


@pytest.fixture
def flat_plan(empty, flat):
    """Two rooms side by side, which fill the map's width, each with a taught point."""
    empty.store.configure(method="knn")  # which is soon fitted, after each edit
    empty.call(
        "PUT", "layout", {"outlines": [box("Kitchen", 0, 5), box("Hall", 5, 10)], "doors": [["Kitchen", "Hall"]]}
    )
    for room, x in [("Kitchen", 4), ("Hall", 7)]:
        taken = [flat.scan(room.lower()) for _ in range(6)]
        empty.store.survey.extend(Scans.from_dicts(taken, room=room, x=x, y=2, floor=0))
    return empty


@pytest.fixture
def owner(visitor, server, flat_plan):
    visitor.expects_failed_requests = True
    visitor.sign_in(server.url, flat_plan.keys["admin_key"])
    yield visitor
    visitor.page.close()


def test_a_scale_whose_reply_is_lost_is_made_once_and_undone_later(owner, flat_plan):
    owner.go("Plan")
    owner.press("Scale")
    owner.tap(0.4, 0.5)
    owner.tap(0.6, 0.5)
    owner.fill("Length in metres", "10")
    owner.page.route("**/edits", lambda route: (route.fetch(), route.abort()), times=1)
    owner.answer("Set the scale")
    owner.sees("The scale is set")
    width = flat_plan.store.layout().outlines[1].points[1][0]
    assert (40 < width < 50, [label.x / width for label in labels(flat_plan)]) == (True, pytest.approx([0.4, 0.7]))

    owner.page.reload()
    owner.press("Undo")
    owner.sees("Undone: Scaled the ground floor")
    assert [label.x for label in labels(flat_plan)] == [4, 7]


def test_a_dialog_or_a_tapped_point_from_before_another_tabs_edit_stores_nothing(owner, flat_plan, flat):
    flat_plan.send(flat.scan("hall"))
    owner.go("Survey")
    expect(owner.button("Start learning")).to_be_visible()
    owner.tap(0.7, 0.5)
    edit(flat_plan, "scale", factor=2)
    owner.sees("The plan was changed meanwhile (Scaled the ground floor). Tap again.")
    expect(owner.button("Drop the point")).to_have_count(0)

    owner.go("Plan")
    expect(owner.page.get_by_text("changed meanwhile")).to_have_count(0)
    owner.press("Room")
    owner.tap(0.1, 0.45)
    owner.tap(0.2, 0.55)
    edit(flat_plan, "scale", factor=2)
    owner.sees("Tap again")
    expect(owner.button("Finish")).to_have_count(0)

    owner.outline((0.1, 0.45), (0.2, 0.55))
    edit(flat_plan, "remove floor")
    owner.sees("None outlined yet")
    owner.fill("Room", "Larder")
    owner.answer("Save")
    owner.sees("(Removed the ground floor), so this was not saved")
    assert outlined(flat_plan) == []


def test_edits_wait_for_each_other_and_for_those_of_another_tab(owner, flat_plan, picture, wait_for):
    page, surface, held = owner.page, owner.page.get_by_role("application"), []

    def let_go():
        wait_for(lambda: owner.drawing() and held)
        held.pop().continue_()

    def drag(start, end):
        box = surface.bounding_box()
        scale = (box["width"] - 2 * box["width"] / 26) / 10
        pixels = [
            {"x": box["width"] / 2 + (x - 5) * scale, "y": box["height"] / 2 - (y - 2) * scale} for x, y in (start, end)
        ]
        surface.drag_to(surface, source_position=pixels[0], target_position=pixels[1])

    owner.go("Plan")
    owner.tap(0.3, 0.5)
    page.route("**/edits", lambda route: held.append(route), times=1)
    drag((0, 0), (1, 1))
    drag((0, 4), (1, 3))
    edit(flat_plan, "rename", old="Hall", new="Lobby")  # which overtakes both
    let_go()
    owner.sees("Kitchen, 12.")
    wait_for(lambda: owner.drawing() and flat_plan.get("edits")["version"] == 4)
    assert np.round(flat_plan.store.layout().outlines[0].points).tolist() == [[1, 1], [5, 0], [5, 4], [1, 3]]

    page.route("**/picture?*", lambda route: held.append(route), times=1)
    page.locator("[type=file][accept^=image]").set_input_files(picture())
    owner.press("Remove the door from Kitchen to Lobby")
    owner.sees("Doors between rooms make")
    let_go()
    owner.sees("The picture is saved")

    owner.outline((0.8, 0.45), (0.9, 0.55))
    edit(flat_plan, "door", rooms=["Kitchen", "Lobby"])
    owner.answer("Save", {"Room": "Larder"})
    assert ("Larder", 0) in outlined(flat_plan)


def test_a_refused_change_to_a_signal_source_saves_none_of_it(owner, flat_plan, flat, wait_for):
    first, second = flat.emitters[:2]
    wait_for(lambda: flat_plan.get("model")["state"] == "ready")
    flat_plan.call("PATCH", "emitters", [{"id": second, "replaces": first}])
    owner.go("Settings", "Signals")
    owner.page.get_by_label("Find a signal source").fill(first.replace(":", ""))
    owner.press(f"Edit {first}")
    owner.fill("It is in", "Hall")
    owner.page.get_by_label("It replaces").select_option(second)
    owner.press("Save")
    expect(owner.page.get_by_role("dialog").get_by_role("alert")).not_to_be_empty()
    assert flat_plan.get("layout")["emitters"] == []
    owner.page.get_by_label("It replaces").select_option("")
    owner.answer("Save")
    assert [emitter["room"] for emitter in flat_plan.get("layout")["emitters"]] == ["Hall"]


def test_a_name_in_use_is_asked_about_and_one_outline_is_renamed_alone(owner, flat_plan):
    owner.go("Plan")
    owner.outline((0.8, 0.45), (0.9, 0.55))  # inside the hall
    owner.fill("Room", "kitchen")
    owner.press("Save")
    owner.sees("There is already a room Kitchen on the ground floor")
    owner.answer("Make them one room")
    owner.press("Select")
    owner.tap(0.85, 0.5)
    owner.press("Rename")
    owner.page.get_by_label("What to rename").select_option("outline")
    owner.answer("Rename", {"New name": "Bedroom"})
    assert outlined(flat_plan) == [("Kitchen", 0), ("Hall", 0), ("Bedroom", 0)]
    assert (scans(flat_plan), flat_plan.get("layout")["doors"]) == ({"Kitchen": 6, "Hall": 6}, [["Kitchen", "Hall"]])

    owner.go("Survey")
    owner.press("Rename Hall")
    owner.fill("New name", "Kitchen")
    owner.press("Rename")
    owner.answer("Make them one room")
    assert scans(flat_plan) == {"Kitchen": 12}
    owner.page.get_by_role("status").get_by_role("button", name="Undo").click()
    owner.sees("Undone: Merged Hall into Kitchen")
    assert scans(flat_plan) == {"Kitchen": 6, "Hall": 6}


def test_points_follow_a_redrawn_outline_and_a_crossed_one_is_refused(owner, flat_plan):
    owner.go("Plan")
    owner.tap(0.7, 0.5)
    owner.press("Remove outline")
    owner.sees("1 outlined on this floor")
    owner.outline((0.1, 0.4), (0.3, 0.6), (0.3, 0.4), (0.1, 0.6))
    owner.fill("Room", "Knot")
    owner.press("Save")
    owner.sees("The walls of this outline cross")
    owner.press("Cancel")
    owner.outline((0.7, 0.4), (0.9, 0.6))  # around the kitchen's point, now that the kitchen fills the map
    owner.answer("Save", {"Room": "Larder"})
    owner.sees("6 taught scans changed room")
    assert [label.room for label in labels(flat_plan)] == ["Larder", "Hall"]


def test_a_point_keeps_its_position_when_relabelled_and_can_be_moved(owner, flat_plan):
    owner.go("Survey")
    owner.page.get_by_role("link", name="Review Kitchen").click()
    owner.press("Relabel all")
    owner.answer("Relabel", {"They were taken in": "Larder"})
    assert labels(flat_plan)[0] == Label("Larder", 4, 2, 0)
    owner.press("Move")
    owner.tap(0.8, 0.5)
    owner.sees("Moved 6 scans to Hall")
    assert (labels(flat_plan)[0].room, labels(flat_plan)[0].x) == ("Hall", pytest.approx(8.2, abs=0.3))


def test_a_double_click_removes_once_and_a_relabelled_room_is_restored(owner, flat_plan):
    owner.go("Survey")
    owner.page.get_by_role("link", name="Review Kitchen").click()
    owner.fill("From", "4")
    owner.press("Remove 2 scans")
    owner.button("Remove all").dispatch_event("click", {"detail": 2})
    expect(owner.page.get_by_role("dialog")).to_have_count(0)
    owner.fill("From", "3")
    owner.press("Relabel 1 scan")
    owner.answer("Relabel", {"They were taken in": "Larder"})
    owner.go("Survey")
    owner.press("Forget Larder")
    owner.answer("Forget")
    owner.press("Restore 1 scan of Larder")
    owner.sees("Restored 1 scan")
    assert scans(flat_plan) == {"Kitchen": 3, "Larder": 1, "Hall": 6}


def test_a_double_click_on_restore_leaves_the_trimmed_scans_out(owner, flat_plan):
    session = flat_plan.get("sessions")[0]["id"]
    edit(flat_plan, "remove", session=session, first=flat_plan.get(f"sessions/{session}/scans")[4]["id"])
    edit(flat_plan, "remove", session=session)
    owner.go("Survey")
    owner.press("Restore 4 scans of Kitchen")
    expect(owner.button("Restore 4 scans of Kitchen")).to_have_count(0)
    owner.button("Restore 2 scans of Kitchen").dispatch_event("click", {"detail": 2})  # now under the pointer
    owner.press("Forget Hall")
    owner.answer("Forget")
    assert scans(flat_plan) == {"Kitchen": 4}


def test_floors_are_named_renumbered_and_removed_and_undo_shows_its_floor(owner, flat_plan):
    owner.go("Plan")
    owner.press("Add a floor")
    owner.answer("Add", {"Name": "Attic"})
    owner.page.reload()
    owner.press("Ground floor")
    owner.press("Name or renumber this floor")
    owner.answer("Save", {"Name": "Cellar", "Number": "-1"})
    assert (outlined(flat_plan), labels(flat_plan)[0].floor) == ([("Kitchen", -1), ("Hall", -1)], -1)
    owner.press("Remove this floor")
    owner.answer("Remove")
    expect(owner.page.get_by_role("group", name="Floor").get_by_role("button")).to_have_text(["Attic"])
    assert scans(flat_plan) == {}

    owner.page.locator(".plan-tools").get_by_role("button", name="Undo").click()
    owner.sees("Removed Cellar, ")
    owner.answer("Undo")
    expect(owner.button("Cellar")).to_have_attribute("aria-pressed", "true")
    assert scans(flat_plan) == {"Kitchen": 6, "Hall": 6}

    edit(flat_plan, "remove floor", floor=-1)
    owner.go("Survey")
    owner.page.get_by_role("button", name="Restore 12 scans").click()
    expect(owner.page.get_by_role("group", name="Floor").get_by_role("button")).to_have_text(["Floor -1", "Attic"])


@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_a_phone_has_room_for_the_tools_and_a_second_finger_changes_nothing(owner, flat_plan):
    page = owner.page
    owner.go("Plan")
    owner.tap(0.3, 0.5)
    hint, action = (found.bounding_box() for found in (page.get_by_text("Drag a corner"), owner.button("Rename")))
    assert hint["y"] + hint["height"] <= action["y"]

    before, frame = owner.drawing(), page.get_by_role("application").bounding_box()
    scale = frame["width"] * 12 / 13 / 10
    corner = {"x": frame["x"] + frame["width"] / 2, "y": frame["y"] + frame["height"] / 2 - 2 * scale, "id": 0}
    moved, screen = corner | {"x": corner["x"] + 60}, page.context.new_cdp_session(page)

    def touch(kind, *points):
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch("touchStart", corner)
    touch("touchMove", moved)
    assert owner.drawing() != before
    touch("touchStart", moved, corner | {"x": 50, "id": 1})
    touch("touchEnd")
    assert (owner.drawing(), flat_plan.get("edits")["version"]) == (before, 1)

    page.set_viewport_size({"width": 740, "height": 360})
    bar = page.locator("#header nav").bounding_box()
    for part in (page.get_by_role("application"), owner.button("Scale"), owner.button("Rename")):
        assert part.bounding_box()["y"] + part.bounding_box()["height"] <= bar["y"]


@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_the_tap_that_closes_an_outline_presses_nothing(owner):
    owner.go("Plan")
    owner.press("Room")
    owner.page.evaluate("addEventListener('click', ({target}) => (window.clicked = target.tagName), true)")
    for corner in [(0.5, 0.9), (0.2, 0.9), (0.2, 0.8), (0.5, 0.9)]:
        owner.tap(*corner)
    owner.sees("Which room is this?")
    assert owner.page.evaluate("clicked") == "CANVAS"
