"""The main path in the system's Firefox, which Playwright cannot drive, over WebDriver BiDi."""

import itertools
import json
import subprocess
import time

import pytest
from websockets.sync.client import connect

from roomprint.store.access.keys import Keys

OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
FIND = """(selector, text) => [...(document.querySelector("dialog") ?? document).querySelectorAll(selector)].find(
    (e) => e.checkVisibility() && !e.disabled && (e.ariaLabel ?? e.innerText).includes(text))"""


class Firefox:
    def __init__(self, socket, wait_for):
        self._socket, self._wait_for, self._ids, self.errors = socket, wait_for, itertools.count(), []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._context = self._call("browsingContext.create", type="tab")["context"]
        self._call("browsingContext.setViewport", context=self._context, viewport={"width": 1280, "height": 800})

    def open(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        reply = self._call(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=False
        )
        assert reply["type"] == "success", reply
        return reply["result"]

    def sees(self, text, selector="body"):
        found = f"({FIND})({json.dumps(selector)}, {json.dumps(text)})"
        return self._wait_for(lambda: self.evaluate(found).get("sharedId"), 120)

    def click(self, text, selector="a, button", x=0, y=0):
        origin = {"type": "element", "element": {"sharedId": self.sees(text, selector)}}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "origin": origin, "x": x, "y": y}, *press])

    def type(self, label, text):
        self.click(label, "label")
        self.evaluate("document.activeElement.select()")
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def _perform(self, kind, actions):
        self._call(
            "input.performActions", context=self._context, actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": (id := next(self._ids)), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120))).get("id") != id:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@pytest.fixture
def firefox(program, tmp_path, wait_for):
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in OFFLINE.items()))
    command = [program("firefox-esr"), "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            note = profile / "WebDriverBiDiServer.json"
            address = json.loads(wait_for(lambda: note.exists() and note.read_text(), 120))
            with connect("ws://{ws_host}:{ws_port}/session".format(**address), open_timeout=120) as socket:
                yield Firefox(socket, wait_for)
        finally:
            process.terminate()


def test_from_an_empty_folder_to_a_plan_and_a_history(firefox, start_server, flat, scanning):
    server, room = start_server(), "kitchen"
    firefox.open(Keys(server.store.database).invite(server.url))
    firefox.type("Name of the site", "Straße 5")
    firefox.click("Make the site")
    firefox.sees("Waiting for the first scan")
    firefox.sees("Family name")
    family = firefox.evaluate("document.querySelector('.copyable code').innerText")["value"]

    def send():
        server.http.post(
            "/data", json={"f": family, "d": "phone", "t": time.time_ns() // 10**6, "s": {"wifi": flat.scan(room)}}
        )

    with scanning(send):
        for room, then in [("kitchen", "Kitchen has enough scans"), ("study", "Open the live view")]:
            firefox.type("Room that you are in", room.title())
            firefox.click("Start learning")
            firefox.sees(then)
        firefox.sees("Teach more rooms at any time")
        firefox.click("Open the live view")
        firefox.sees("Study", ".place")
        room = "kitchen"
        firefox.sees("Kitchen", ".place")

    firefox.click("Plan", "nav a")
    for corner in (-100, 100):
        firefox.click("Map", ".map-surface", corner, corner)
    firefox.click("Finish")
    firefox.type("Room", "Kitchen")
    firefox.click("Save")
    firefox.sees("1 outlined on this floor")
    assert [outline.room for outline in server.store.site("strasse-5").layout().outlines] == ["Kitchen"]
    firefox.click("Undo")
    firefox.sees("None outlined yet")
    firefox.click("History", "nav a")
    firefox.sees("Kitchen", ".key")
    assert firefox.errors == []
