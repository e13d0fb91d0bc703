"""Headless Chromium on real servers. A console error that a test has not asked for fails it."""

import io
import os
import threading
from contextlib import contextmanager

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect, sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True, "color_scheme": "dark"},
    "berlin": {"viewport": {"width": 1280, "height": 800}, "timezone_id": "Europe/Berlin"},
}
PATIENCE_MS = int(os.getenv("ROOMPRINT_TEST_PATIENCE_MS", "120000"))  # a first fit also compiles


class Visitor:
    """One browser window."""

    def __init__(self, context, touch):
        self.page, self._touch = context.new_page(), touch
        self.errors, self.expects_failed_requests = [], False
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("console", self._heard)

    def _heard(self, message):
        expected = self.expects_failed_requests and message.text.startswith("Failed to load resource")
        if message.type == "error" and not expected:
            self.errors.append(f"{message.text} at {message.location['url']}")

    def sign_in(self, url, key):
        self.page.goto(url)
        self.fill("Or paste a link or a key", key)
        self.press("Sign in")
        expect(self.page.locator("#header nav")).to_be_visible()

    def go(self, *links):
        """A view changes only after the click has ended, so wait, or the next step might use the old one's map."""
        for name in links:
            link = self.page.get_by_role("navigation").get_by_role("link", name=name, exact=True)
            link.click()
            expect(link).to_have_attribute("aria-current", "page")

    def button(self, name):
        dialog = self.page.get_by_role("dialog")
        return (dialog if dialog.count() else self.page).get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def fill(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)

    def answer(self, verb, fields=()):
        """Fill in the dialog, send it, and wait until it has gone."""
        dialog = self.page.get_by_role("dialog")
        for label, text in dict(fields).items():
            dialog.get_by_label(label, exact=True).fill(text)
        dialog.get_by_role("button", name=verb, exact=True).click()
        expect(dialog).to_have_count(0)

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def spot(self, across, down):
        """The pixel at these shares of the map's width and height."""
        box = self.page.get_by_role("application").bounding_box()
        return {"x": across * box["width"], "y": down * box["height"]}

    def tap(self, across, down):
        surface = self.page.get_by_role("application")
        (surface.tap if self._touch else surface.click)(position=self.spot(across, down))

    def outline(self, *corners):
        self.press("Select")  # which drops any corners from before
        self.press("Room")
        for corner in corners:
            self.tap(*corner)
        self.press("Finish")

    def drawing(self, layer=1):
        """What the map shows after the next frame: layer 0 stands still, and 1 lies over it."""
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return self.page.locator("canvas").nth(layer).evaluate("canvas => canvas.toDataURL()")

    def marked(self):
        """Whether the map's layer of devices has anything on it."""
        script = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"
        return self.page.locator("canvas").last.evaluate(script)

    def keys(self, *names):
        for name in names:
            self.page.keyboard.press(name)

    def tab_to(self, target):
        for _ in range(30):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.keys("Tab")
        pytest.fail(f"Tab does not reach {target}")

    def place(self, name):
        """The devices that the live view lists under a room or a status."""
        title = self.page.get_by_role("heading", name=name, exact=True)
        return self.page.get_by_role("listitem").filter(has=title).get_by_role("button")

    def download(self, name):
        with self.page.expect_download() as started:
            self.press(name)
        return started.value.path().read_bytes()

    def pretend(self, **identity):
        """Let the server seem to have other addresses or a broker."""
        self.page.route("**/v1/me", lambda route: route.fulfill(json=route.fetch().json() | identity))

    def lies_above_the_views(self, target):
        """Whether, on a phone, the bar of views hides none of it."""
        box = target.bounding_box()
        return box["y"] + box["height"] <= self.page.locator("#header nav").bounding_box()["y"]

    def fits_the_screen(self):
        return self.page.evaluate("document.documentElement.scrollWidth") <= self.page.viewport_size["width"]


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which other tests need
def browser(program):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-gpu", *OFFLINE])


@pytest.fixture
def visitor(browser, request):
    """On a desktop, unless the test names a screen by indirect parametrisation."""
    screen = SCREENS[getattr(request, "param", "desktop")]
    with browser.new_context(locale="en-GB", **screen) as context:
        context.set_default_timeout(PATIENCE_MS)
        window = Visitor(context, screen.get("has_touch"))
        yield window
        assert window.errors == []


@pytest.fixture
def admin(visitor, server, home):
    """A visitor who is signed in to `home`, and leaves before the site is removed."""
    visitor.sign_in(server.url, home.keys["admin_key"])
    yield visitor
    visitor.page.close()


@pytest.fixture
def editor(visitor, server, empty):
    """An admin of `empty`, in the plan editor."""
    visitor.sign_in(server.url, empty.keys["admin_key"])
    visitor.go("Plan")
    yield visitor
    visitor.page.close()


@pytest.fixture
def scanning():
    """While in this context, `send` is called again and again, as by a scanner."""

    @contextmanager
    def keep(send):
        stop = threading.Event()

        def scan():
            while not stop.wait(0.04):
                send()

        thread = threading.Thread(target=scan)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    return keep


@pytest.fixture
def picture():
    """An upload of a drawing with two rooms."""

    def draw(name="flat.png", width=800):
        image, file = Image.new("RGB", (width, width // 2), "white"), io.BytesIO()
        for left in (0.05, 0.5):
            ImageDraw.Draw(image).rectangle([width * s for s in (left, 0.05, left + 0.45, 0.45)], None, "black", 4)
        image.save(file, "PNG")
        return {"name": name, "mimeType": "image/png", "buffer": file.getvalue()}

    return draw
