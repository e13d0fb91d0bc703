"""Correcting, naming and placing: all that teaches without a lesson."""

import time

import pytest
from playwright.sync_api import expect

from roomprint.core.layout import Layout, Outline
from roomprint.learning.sites import learn_from_use, refit


def rooms(home):
    return {room["name"]: room["scans"] for room in home.get("rooms")}


def send(home, scans, seconds=5):
    start = time.time() - seconds * len(scans)
    timed = [{"device": "phone", "time": start + seconds * (i + 1), "wifi": scan} for i, scan in enumerate(scans)]
    home.call("POST", "scans", timed)


def test_one_tap_in_live_corrects_the_room_and_can_be_undone(visitor, server, home, flat):
    send(home, [flat.scan("hall") for _ in range(12)])
    visitor.sign_in(server.url, home.new_key("read", "learn"))
    visitor.place("hall").click()
    choices = visitor.page.get_by_role("group", name="It is in")
    choices.get_by_role("button", name="study").click()
    visitor.sees("Taught study 12 scans")
    choices.get_by_role("button", name="kitchen").click()
    visitor.sees("Taught kitchen 12 scans, in place of 12")
    assert (rooms(home)["study"], rooms(home)["kitchen"]) == (24, 36)
    visitor.press("Undo")
    visitor.sees("The correction is undone")
    assert (rooms(home)["study"], rooms(home)["kitchen"]) == (36, 24)
    visitor.page.close()


def test_health_asks_what_a_place_is_called(admin, home, flat):
    send(
        home, [{e: dbm - 25 * (e > flat.emitters[1]) for e, dbm in flat.scan("kitchen").items()} for _ in range(99)], 20
    )
    admin.go("Health")
    admin.press("Name it")
    admin.answer("Teach", {"A new room, or one that it belongs to": "pantry"})
    assert rooms(home)["pantry"] >= 20


def test_health_shows_a_gone_signal_by_name_and_room_and_takes_its_replacement(admin, home, flat):
    old = flat.emitters[0]
    admin.go("Settings", "Signals")
    admin.page.get_by_label("Find a signal source").fill(old)
    admin.press(f"Edit {old}")
    admin.answer("Save", {"Name to show": "Router"})
    send(home, [{"successor" if e == old else e: dbm for e, dbm in flat.scan("kitchen").items()} for _ in range(30)])
    admin.go("Health")
    admin.sees("No longer heard: Router (loudest in kitchen)")
    admin.press("It was replaced")
    admin.answer("Replace")
    assert {e["id"]: e["replaces"] for e in home.get("emitters") if e["replaces"]} == {"successor": old}


def test_health_trims_a_lesson_that_left_its_room(admin, home, flat):
    walked = ["hall"] * 16 + ["study"] * 8
    home.call("POST", "scans", [{"device": "phone", "room": "hall", "wifi": flat.scan(room)} for room in walked])
    admin.go("Health")
    admin.sees("A lesson was for hall, but its last 8 scans look like study")
    admin.press("Trim")
    admin.sees("Removed 8 scans")
    assert rooms(home)["hall"] == 24 + 16


@pytest.mark.parametrize("visitor", ["desktop", "phone"], indirect=True)
def test_a_signal_source_is_tapped_or_dragged_onto_the_plan(admin, home, flat, wait_for):
    def placed():
        return {emitter["id"]: emitter.get("room") for emitter in home.get("layout")["emitters"]}

    def drag(start, across, down):
        box = admin.page.get_by_role("application").bounding_box()
        admin.page.mouse.move(*start)
        admin.page.mouse.down()
        admin.page.mouse.move(*(end := (box["x"] + across * box["width"], box["y"] + down * box["height"])), steps=4)
        admin.page.mouse.up()
        return end

    squares = (Outline(room, ((x, 0), (x + 5, 0), (x + 5, 5), (x, 5))) for room, x in (("kitchen", 0), ("hall", 5)))
    home.call("PUT", "layout", Layout(outlines=tuple(squares)).to_dict())
    admin.page.reload()
    admin.go("Plan")
    admin.press("Signal")
    first, second = flat.emitters[:2]
    admin.sees("Tap where it is")
    admin.tap(0.3, 0.5)
    wait_for(lambda: placed() == {first: "kitchen"})
    admin.sees("Drag it to move it")
    admin.page.get_by_label("Signal source").select_option(second)
    admin.sees("Tap where it is")
    handle = admin.page.get_by_text("◆ Drag").bounding_box()
    dropped = drag((handle["x"] + 9, handle["y"] + 9), 0.7, 0.5)
    admin.sees("Drag it to move it")
    wait_for(lambda: placed() == {first: "kitchen", second: "hall"})
    drag(dropped, 0.4, 0.4)
    wait_for(lambda: placed()[second] == "kitchen")
    assert admin.fits_the_screen()


def test_health_shows_what_use_has_taught_and_stops_or_undoes_it(admin, home, flat):
    send(home, [flat.scan(room) for room in 3 * flat.rooms for _ in range(20)])
    learn_from_use(home.store)
    admin.go("Health")
    admin.sees("Scans added to rooms")
    admin.press("Switch off")
    admin.sees("Switched off")
    admin.press("Go back to what was taught")
    admin.answer("Go back")
    expect(admin.page.get_by_text("Scans added to rooms")).to_have_count(0)
    state = home.get("experience")
    assert (state["learning"], state["learned"]["scans"]) == (False, 0)


def test_the_first_run_reaches_a_live_answer_without_a_lesson(visitor, server, empty, flat, scanning):
    room = "kitchen"
    visitor.sign_in(server.url, empty.keys["admin_key"])
    with scanning(lambda: empty.send(dict(list(flat.scan(room).items())[::3]))):
        visitor.press("Skip the walk")
        expect(visitor.page.get_by_text("Not placed")).to_have_count(3)
        for emitter, name in zip(flat.emitters[::3], flat.rooms, strict=True):
            visitor.press(f"Edit {emitter}")
            visitor.answer("Save", {"It is in": name})
        visitor.page.get_by_role("link", name="Open the live view").click()
        expect(visitor.place("kitchen")).to_have_text(["phone"])
        room = "study"
        expect(visitor.place("study")).to_have_text(["phone"])
        visitor.go("Health")
        visitor.sees("not measured yet")
        visitor.sees("A lesson would help most in")
    assert empty.get("rooms") == []
    visitor.page.close()


def test_health_joins_a_placed_room_to_the_taught_one_that_it_is(admin, home, flat):
    home.call("PUT", "layout", {"emitters": [{"id": "node", "room": "Larder"}]})
    pantry = [{"device": "phone", "room": "pantry", "wifi": flat.scan("kitchen") | {"node": -25}} for _ in range(20)]
    home.call("POST", "scans", pantry)
    refit(home.store)
    admin.go("Health")
    admin.sees("Is Larder the same as pantry?")
    admin.press("No")
    admin.sees("1 dismissed")
    admin.page.reload()
    admin.page.get_by_text("1 dismissed").click()
    expect(admin.button("Yes, join them")).to_have_count(0)
    admin.press("Bring back")
    admin.press("Yes, join them")
    admin.sees("Merged Larder into pantry")
    assert [emitter["room"] for emitter in home.get("layout")["emitters"]] == ["pantry"]
    assert sorted(home.get("occupancy")["rooms"]) == sorted([*flat.rooms, "pantry"])


def test_health_shows_a_webhook_that_is_failing(admin, server, home, flat, wait_for):
    home.call("POST", "webhooks", {"url": f"{server.url}/nowhere?token=hush"})
    home.send(flat.scan("hall"))
    wait_for(lambda: home.get("health")["webhooks"])
    assert home.get("health", "read")["webhooks"] == []
    admin.go("Health")
    admin.sees("The receiver answered 404")
    assert "hush" not in admin.page.content()
