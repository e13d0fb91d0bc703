"""The dashboard card, in Home Assistant's own front end."""

import json
import time

from playwright.sync_api import expect, sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE_MS = 120_000
MARKUP = "<img src=x onerror=alert(1)>"


def open_dashboard(browser, assistant):
    dashboard = {"url_path": "our-home"}
    assert assistant.websocket({"type": "lovelace/dashboards/create", "title": "Home"} | dashboard)["success"]
    config = {"views": [{"cards": [{"type": "custom:roomprint-card"}]}]}
    assert assistant.websocket({"type": "lovelace/config/save", "config": config} | dashboard)["success"]
    url, token = assistant.sign_in()
    tokens = {"access_token": token, "hassUrl": url, "clientId": f"{url}/", "expires": 1000 * (time.time() + 1800)}
    page = browser.new_page(viewport={"width": 390, "height": 740}, locale="en-GB", service_workers="block")
    page.set_default_timeout(PATIENCE_MS)
    page.add_init_script(f"localStorage.hassTokens = {json.dumps(json.dumps(tokens))}")
    page.goto(f"{url}/our-home")
    return page


def test_who_is_where_and_a_correction_that_is_undone(assistant, start_server, flat, program, wait_for):
    server = start_server()
    home = server.add_site("home", learned=True)
    home.call("PATCH", "devices", [{"name": "phone", "person": "Anna"}, {"name": "keys", "title": MARKUP}])
    for _ in range(3):
        home.send(flat.scan("kitchen"))
    assistant.build(["Attic", "Cellar"])
    assistant.connect(server.url, home.keys["admin_key"])

    def taught():
        return {room["name"]: room["scans"] for room in home.get("rooms")}

    before = taught()
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-gpu", *OFFLINE])
        card = open_dashboard(browser, assistant).locator("roomprint-card")
        expect(card.locator("li > :first-child .who")).to_have_text([MARKUP, "Anna"])
        anna = card.get_by_role("listitem").filter(has_text="Anna")
        expect(anna.locator(".where")).to_have_text("kitchen")
        home.send(flat.scan("hall"), "keys")
        expect(card.locator(".where")).to_have_text(["hall", "kitchen"])

        anna.get_by_role("button", name="Anna is in Attic").click()
        expect(anna.get_by_role("status")).to_have_text("Learning this spot as Attic.")
        assert taught() == before | {"Attic": 3}
        anna.get_by_role("button", name="Undo").click()
        expect(anna.get_by_role("status")).to_have_text("Undone.")
        assert taught() == before

        room = anna.get_by_role("option").last.text_content()
        anna.get_by_role("combobox").select_option(room)
        expect(anna.get_by_role("status")).to_have_text(f"Learning this spot as {room}.")
        assert taught()[room] == before.get(room, 0) + 3

        server.stop()
        expect(anna.locator(".where")).to_have_text("Unavailable")
