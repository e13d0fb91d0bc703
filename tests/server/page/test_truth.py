"""What the page says is so, also after things have changed."""

import time

from playwright.sync_api import expect

from roomprint.learning.sites import refit


def test_a_refused_key_is_forgotten_and_a_key_for_one_device_gets_no_advice(visitor, server, home, flat):
    home.send(flat.scan("hall"))
    visitor.expects_failed_requests = True
    visitor.page.goto(f"{server.url}/#sign-in-failed=no-rights")
    visitor.sees("none of your groups has rights here")
    visitor.fill("Or paste a link or a key", "a slip")
    visitor.press("Sign in")
    visitor.sees("That link or key is not valid")
    visitor.fill("Or paste a link or a key", home.new_key("read", device="phone"))
    visitor.press("Sign in")
    expect(visitor.place("hall")).to_have_text(["phone"])
    expect(visitor.page.get_by_text("is not valid")).to_have_count(0)
    visitor.sees("The site has no floor plan")
    visitor.page.close()


def test_connect_drops_a_key_that_was_revoked_elsewhere(admin, home):
    admin.go("Settings", "Devices")
    admin.press("Computer")
    admin.press("Make a key for it")
    expect(admin.button("Copy key")).to_be_visible()
    admin.page.reload()
    admin.press("Computer")
    expect(admin.button("Copy key")).to_be_visible()
    home.call("DELETE", f"keys/{home.get('keys')[-1]['id']}")
    expect(admin.button("Make a key for it")).to_be_visible()


def test_the_survey_lists_rooms_that_are_only_placed(editor, empty, flat):
    placed = [{"id": id, "room": room} for id, room in zip(flat.emitters[::3], flat.rooms, strict=True)]
    empty.call("PUT", "layout", {"emitters": placed})
    refit(empty.store)
    editor.go("Survey")
    expect(editor.page.get_by_text("Known from where the signal sources are")).to_have_count(3)
    expect(editor.page.get_by_text("None yet")).to_have_count(0)


def test_a_time_outside_the_period_gives_way_to_the_one_that_is_shown(admin, home, flat):
    home.send(flat.scan("hall"), time=time.time() - 60)
    admin.go("History")
    field = admin.page.get_by_label("Go to")
    admin.fill("Go to", "2020-01-01T12:00")
    admin.sees("That is outside the period")
    field.press("Enter")
    expect(field).not_to_have_value("2020-01-01T12:00")
    expect(admin.page.get_by_label("Time", exact=True)).to_have_value("0")
