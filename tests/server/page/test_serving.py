import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect

from roomprint.server import page
from roomprint.server.page.demo import WALKERS

STATIC = Path(page.__file__).with_name("static")


def test_every_file_is_served_without_a_key_under_a_strict_policy(server):
    never_fetched = {  # a namespace, and the guides' links
        "http://www.w3.org/2000/svg",
        "https://www.home-assistant.io/integrations/private_ble_device/",
        "https://github.com/schollz/find3-android-scanner",
        "https://www.tszheichoi.com/sensorlogger",
    }
    for file in STATIC.rglob("*.*"):
        reply = server.http.get(f"/page/{file.relative_to(STATIC).as_posix()}")
        assert reply.content == file.read_bytes()
        assert set(re.findall(r'https?://[^"]*', reply.text)) <= never_fetched  # it works offline
        assert reply.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in reply.headers["content-security-policy"]


@pytest.mark.parametrize("path", ["", "views", "missing.js", "%2e%2e/demo.py", "%00"])
def test_nothing_else_is_served(server, path):
    assert server.http.get(f"/page/{path}").status_code == 404


def test_the_browser_refuses_to_turn_text_into_markup_or_script(admin):
    for sink in ["document.body.innerHTML", "document.createElement('script').text"]:
        with pytest.raises(Error, match="requires 'Trusted"):
            admin.page.evaluate(f"{sink} = 'text'")
    admin.page.close()
    admin.errors.clear()


def test_the_demo_prints_a_link_shows_people_walking_and_keeps_nothing(visitor, tmp_path):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "roomprint", "demo", "--serve", "--port", "0"]
    demo = subprocess.Popen(command, stderr=terminal, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    os.close(terminal)
    with os.fdopen(screen) as lines:
        try:
            assert "simulated" in next(lines)
            visitor.page.goto(next(found[0] for line in lines if (found := re.search(r"http\S+#sign-in=\w+", line))))
            expect(visitor.page.locator(".chip")).to_have_count(len(WALKERS))
            occupied = visitor.page.locator(".place h2")
            expect(occupied).not_to_have_text(occupied.all_inner_texts())
            visitor.go("History")
            expect(visitor.page.locator(".track")).to_have_count(len(WALKERS))
            visitor.go("Settings", "Events")
            visitor.sees("Idle equipment")
            visitor.page.close()
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 0
        finally:
            demo.kill()
    assert list(tmp_path.iterdir()) == []
