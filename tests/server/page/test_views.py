import csv
import io
import re
import time
import zipfile

from playwright.sync_api import expect

from roomprint.core.scans import Scans
from roomprint.store.tracks import retention

NAMES = ["Küche, 1/2", "007", "1.10", "NA", "=1+1", "<b>x</b>", "<img src=x onerror=alert(1)>", "__proto__"]


def test_located_stale_unknown_and_away_look_different(admin, home, flat, wait_for):
    assert not admin.marked()
    home.call("PATCH", "settings", {"away_seconds": 1})
    home.send(flat.scan("hall"), "gone")
    expect(admin.place("Away")).to_have_text([re.compile("^gone")])
    home.call("PATCH", "settings", {"away_seconds": 600})
    home.send({"ff:00:00:00:00:01": -50}, "stranger")
    home.send(flat.scan("study"), "phone")
    expect(admin.place("Unknown place")).to_have_text(["stranger"])
    expect(admin.place("study")).to_have_attribute("data-look", "located")
    wait_for(admin.marked)  # on the diagram, since there is no plan

    admin.place("study").click()
    admin.sees("Certainty")
    style = "e => ['background', 'border', 'height'].map(p => getComputedStyle(e)[p]) + getComputedStyle(e).color"
    assert len({dot.evaluate(style) for dot in admin.page.locator(".legend .dot").all()}) == 4


def test_a_lost_connection_is_shown_and_mends_itself(visitor, start_server, flat):
    server = start_server()
    home, trouble = server.add_site(learned=True), visitor.page.locator("#trouble")
    home.send(flat.scan("hall"))
    home.send(flat.scan("hall"), "erased meanwhile")
    visitor.sign_in(server.url, home.keys["admin_key"])
    expect(visitor.place("hall")).to_have_count(2)

    visitor.expects_failed_requests = True
    visitor.page.route("**/v1/**", lambda route: route.abort())
    server.hub.closing = True  # which ends the stream
    expect(trouble).to_have_text("The server cannot be reached. Trying again…")
    expect(visitor.place("hall").first).to_have_attribute("data-look", "stale")
    server.hub.closing = False
    home.call("DELETE", "device", name="erased meanwhile")
    visitor.go("Health")
    visitor.sees("Checking")

    visitor.page.unroute("**/v1/**")
    visitor.sees("Disk space")
    expect(trouble).to_be_empty()
    visitor.go("Live")
    home.send(flat.scan("hall"))
    expect(visitor.place("hall")).to_have_text(["phone"])
    expect(visitor.place("hall")).to_have_attribute("data-look", "located")


def test_names_stay_text_everywhere(admin, home, flat):
    page, name = admin.page, NAMES[-2]
    home.store.survey.extend(Scans.from_dicts([flat.scan("hall") for _ in NAMES], room=NAMES, device=name))
    for device in NAMES:
        home.send(flat.scan("study"), device)
    expect(admin.place("study")).to_have_count(len(NAMES))
    assert sorted(admin.place("study").locator("span:not(.dot)").all_inner_texts()) == sorted(NAMES)
    admin.place("study").filter(has_text=NAMES[0]).click()
    page.get_by_role("link", name="Its history").click()
    expect(page.locator(".who")).to_have_text([NAMES[0]])

    for view in ["Survey", "Plan", "Health", "Settings"]:
        admin.go(view)
        admin.sees(name)
        expect(page.locator("main b, main img")).to_have_count(0)
    admin.go("Downloads")
    rooms = {row["room"] for row in csv.DictReader(io.StringIO(admin.download("Survey as CSV").decode()))}
    assert rooms >= {"'=1+1" if name == "=1+1" else name for name in NAMES}
    with zipfile.ZipFile(io.BytesIO(admin.download("Survey as Excel"))) as book:
        cells = b"".join(map(book.read, book.namelist()))
    assert b"=1+1" in cells
    assert b"<f>" not in cells


def test_learning_that_was_left_on_is_relabelled_trimmed_and_removed(admin, home, flat, wait_for):
    def rooms():
        return {room["name"]: room["scans"] for room in home.get("rooms")}

    home.call("POST", "learning", {"device": "phone", "room": "pantry", "scans": 100})
    for _ in range(12):
        home.send(flat.scan("study"))
    admin.go("Survey")
    admin.sees("12 of 100 scans")
    admin.press("Stop")
    admin.sees("Stopped after 12 scans of pantry")
    admin.page.get_by_role("link", name="Review pantry").click()

    admin.fill("From", "8")
    admin.press("Relabel 4 scans")
    admin.answer("Relabel", {"They were taken in": "study"})
    admin.fill("From", "6")
    admin.fill("To", "7")
    admin.press("Remove 2 scans")
    admin.sees("2 removed scans can be restored")
    assert rooms() == {"kitchen": 24, "hall": 24, "study": 28, "pantry": 6}
    wait_for(lambda: "pantry" in home.get("model")["rooms"])

    admin.press("Remove all")
    admin.answer("Remove")
    admin.sees("12 removed scans")
    assert "pantry" not in rooms()
    admin.press("Restore")
    admin.sees("Restored 10 scans")
    assert rooms()["pantry"] == 6  # what was trimmed stays out


def test_history_shows_stays_and_replays_them(admin, home, flat):
    start = time.time() - 300
    for step, room in enumerate(["kitchen"] * 10 + ["study"] * 10):
        home.send(flat.scan(room), time=start + 15 * step)
    admin.go("History")
    expect(admin.page.locator(".track > span")).to_have_text(["kitchen", "study"])
    assert admin.download("CSV").decode().count("\nphone,") == 2

    def replayed(seconds):
        admin.fill("Time", str(seconds))
        return admin.drawing()

    assert replayed(20) == replayed(100) != replayed(250)
    admin.press("Play")
    expect(admin.page.get_by_label("Time", exact=True)).not_to_have_value("250")


def test_health_names_a_silent_receiver_and_vanished_emitters(admin, server, home, flat):
    for _ in range(30):
        home.send(dict(list(flat.scan("kitchen").items())[1:]))
    server.hub.loop.call_soon_threadsafe(server.hub.sites[home.name].receivers.set_online, "attic", False)
    expect(admin.place("kitchen")).to_have_count(1)
    admin.go("Health")
    admin.sees(f"No longer heard: {flat.emitters[0]}")
    admin.sees("attic is silent")
    admin.sees("Check its power and its network")
    admin.press("It was taken away")
    admin.answer("Forget it")
    expect(admin.page.get_by_text("attic")).to_have_count(0)


def test_health_lists_and_places_motion_sensors_and_says_when_scans_give_way(admin, home, monkeypatch):
    monkeypatch.setattr(retention, "horizon", lambda database, now: now - 2.3 * 86_400)
    home.call("POST", "detections", {"sensor": "pir", "state": "on"})
    admin.go("Health")
    admin.sees("raw scans are kept for 2.3 days instead of 7 days")
    admin.sees("In no room, so it is not used")
    admin.press("Choose the room of pir")
    admin.page.get_by_role("dialog").get_by_role("combobox").select_option("hall")
    admin.answer("Save")
    admin.sees("hall · heard from")
    assert home.get("layout")["sensors"] == [{"id": "pir", "room": "hall"}]


def test_devices_are_named_and_erased(admin, home, flat):
    home.send(flat.scan("hall"))
    admin.go("Settings")
    admin.press("Edit phone")
    admin.answer("Save", {"Name to show": "Work phone"})
    admin.press("Erase Work phone")
    admin.answer("Erase")
    admin.sees("A device shows here")
    assert home.get("devices") == []


def test_a_key_made_on_the_page_gives_its_rights_until_it_is_revoked(admin, server, home):
    admin.go("Settings", "Keys")
    admin.press("New key")
    admin.fill("What it is for", "Hall tablet")
    admin.page.get_by_label("It may").select_option(label="See who is where, and teach")
    admin.press("Make the key")
    secret = admin.page.get_by_role("dialog").locator("code").inner_text()
    admin.answer("Done")
    admin.go("Site")
    admin.press("Sign out")
    admin.sees("roomprint site link")

    admin.sign_in(server.url, secret)
    expect(admin.page.locator("#header nav a")).to_have_text(
        ["Live", "Survey", "History", "Reports", "Health", "Settings"]
    )
    admin.expects_failed_requests = True
    home.call("DELETE", f"keys/{home.get('keys')[-1]['id']}")
    admin.sees("You were signed out")


def test_a_key_for_one_device_shows_no_other(visitor, server, home, flat):
    for device in ["mine", "other"]:
        home.send(flat.scan("hall"), device)
    visitor.sign_in(server.url, home.new_key("read", device="mine"))
    expect(visitor.page.locator(".chip")).to_have_text([re.compile("^mine")])
    visitor.go("History")
    expect(visitor.page.locator(".who")).to_have_text(["mine"])
    visitor.go("Settings")
    assert b"other" not in visitor.download("Fixes as CSV")
    visitor.page.close()


def test_the_owner_signs_in_a_phone_with_a_link_that_works_once(visitor, server, home):
    visitor.pretend(addresses=[server.url])
    visitor.sign_in(server.url, server.owner_key())
    visitor.go("Settings", "Site")
    visitor.press("Show code")
    expect(visitor.page.get_by_role("img", name="QR code")).to_be_visible()
    link = visitor.page.get_by_role("dialog").locator("code").inner_text()
    visitor.answer("Done")

    for expected in ["Who is where", "That link has been used"]:
        visitor.go("Settings", "Site")
        visitor.press("Sign out")
        visitor.sees("roomprint site link")
        visitor.page.goto(link)
        visitor.sees(expected)
        visitor.expects_failed_requests = True
