"""The add-on's entry script against a stand-in Supervisor, and the guides and the broker on the page."""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from runpy import run_path

import httpx
import pytest
import yaml
from playwright.sync_api import expect
from websockets.server import ServerProtocol

ROOT = Path(__file__).parents[3]
SUPERVISOR, TOKEN, PREFIX = "127.0.0.2", "the-add-ons-token", "/api/hassio_ingress/secret"
USERS = [
    {"id": "anna", "is_owner": False, "is_active": True, "group_ids": ["system-admin"]},
    {"id": "former", "is_owner": False, "is_active": False, "group_ids": ["system-admin"]},
    {"id": "guest", "is_owner": False, "is_active": True, "group_ids": ["system-users"]},
]

broker = run_path(ROOT / "tests/server/mqtt/conftest.py")["broker"]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")


class Supervisor(BaseHTTPRequestHandler):
    """Answers the add-on, shows its page in a frame, and passes that page's requests on from its own address."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.startswith(PREFIX):
            with suppress(OSError, http.client.HTTPException):
                self.pass_on(body)
        elif self.path == "/core/websocket" and self.server.core_runs:
            self.list_users()
        elif self.path in ("/", "/favicon.ico"):
            self.reply(200, "text/html", f'<iframe src="{PREFIX}/" width="1200" height="760"></iframe>')
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.reply(401, "text/plain", "")
        else:
            self.server.discovered += [json.loads(body)] if self.path == "/discovery" else []
            data = self.server.answers.get(self.path)
            self.reply(200 if data else 400, "application/json", json.dumps({"data": data}))

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def pass_on(self, body):
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.add_on, source_address=(SUPERVISOR, 0))) as to:
            headers = {**self.headers, "X-Ingress-Path": PREFIX, "X-Forwarded-For": "192.0.2.7"}
            headers |= {"X-Remote-User-Id": self.server.user} if self.server.user else {}
            to.request(self.command, self.path.removeprefix(PREFIX), body, headers)
            reply = to.getresponse()
            self.send_response(reply.status)
            for name, value in reply.getheaders():
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            while chunk := reply.read1():
                self.wfile.write(chunk)

    def list_users(self):
        core = ServerProtocol()

        def say(**message):
            core.send_text(json.dumps(message).encode())
            self.wfile.write(b"".join(core.data_to_send()))
            core.receive_data(self.rfile.read1())
            return core.events_received()[0].data

        core.receive_data(self.raw_requestline + self.headers.as_bytes(policy=HTTP))
        core.send_response(core.accept(core.events_received()[0]))
        assert json.loads(say(type="auth_required")) == {"type": "auth", "access_token": TOKEN}
        assert json.loads(say(type="auth_ok")) == {"id": 1, "type": "config/auth/list"}
        say(id=1, type="result", success=True, result=USERS)

    def reply(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def supervisor():
    with ThreadingHTTPServer((SUPERVISOR, 0), Supervisor) as running:
        running.url, running.discovered = f"http://{SUPERVISOR}:{running.server_port}", []
        running.user, running.core_runs = "anna", True
        running.answers = {
            "/info": {"hostname": "homeassistant"},
            "/addons/self/info": {"hostname": "127.0.0.1", "network": {"8003/tcp": None}},
            "/discovery": {"uuid": "1"},
        }
        threading.Thread(target=running.serve_forever).start()
        yield running
        running.shutdown()


@pytest.fixture
def add_on(supervisor, tmp_path, wait_for):
    """Runs the entry script until the context ends. Gives what it told Home Assistant."""

    @contextmanager
    def run():
        variables = {"ROOMPRINT_HOST": "127.0.0.1", "ROOMPRINT_SUPERVISOR": supervisor.url, "SUPERVISOR_TOKEN": TOKEN}
        programs = Path(sys.executable).parent
        variables |= {"ROOMPRINT_DATA": str(tmp_path / "data"), "PATH": f"{programs}:{os.environ['PATH']}"}
        command, supervisor.discovered = ["sh", ROOT / "deploy/add-on/run.sh", "--port", "0"], []
        with (tmp_path / "log").open("w") as log:
            process = subprocess.Popen(command, env=os.environ | variables, stderr=log)
        try:
            (found,) = wait_for(lambda: supervisor.discovered, 180)
            supervisor.add_on = httpx.URL(found["config"]["url"]).port
            wait_for(lambda: "Serving" in (tmp_path / "log").read_text())
            yield found
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
        assert not re.search(f"Traceback|{TOKEN}|{found['config']['key']}", (tmp_path / "log").read_text())

    return run


def back_up(data, running):
    """As the Supervisor does it, by config.yaml. Returns the files that it would keep."""
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    variables = {"ROOMPRINT_DATA": str(data), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def run(hook):
        if running:
            command = config[hook].replace("/opt/", "deploy/").split()
            subprocess.run(command, cwd=ROOT, env=os.environ | variables, check=True)

    run("backup_pre")
    kept = [file for file in data.iterdir() if not any(map(file.match, config["backup_exclude"]))]
    files = {file.name: file.read_bytes() for file in kept}
    run("backup_post")
    return files


def restore(data, files):
    shutil.rmtree(data)
    data.mkdir()
    for name, content in files.items():
        (data / name).write_bytes(content)


def test_the_add_on(supervisor, add_on, broker, visitor, tmp_path, wait_for):
    with add_on() as first, httpx.Client(base_url=first["config"]["url"], trust_env=False) as direct:
        assert first["service"] == "roomprint"
        me = direct.get("/v1/me", headers={"Authorization": f"Bearer {first['config']['key']}"}).json()
        assert (me["sites"], me["owner"], me["broker"], me["addresses"]) == (["home"], False, None, [])
        as_ingress = {"Authorization": "Bearer ingress", "X-Ingress-Path": PREFIX, "X-Forwarded-For": SUPERVISOR}
        assert direct.get("/v1/me", headers=as_ingress).status_code == 401
        assert "frame-ancestors 'none'" in direct.get("/").headers["content-security-policy"]
        assert httpx.get(f"{supervisor.url}{PREFIX}/v1/me", trust_env=False).status_code == 401
        refused = [(user, True, 403) for user in ("guest", "former", None)]
        for user, core_runs, status in ("anna", False, 503), ("anna", True, 200), *refused:
            supervisor.user, supervisor.core_runs = user, core_runs
            reply = httpx.get(f"{supervisor.url}{PREFIX}/v1/me", headers=as_ingress, trust_env=False)
            assert reply.status_code == status
        supervisor.user = "anna"
        hot_backup = back_up(tmp_path / "data", running=True)
    stopped_backup = back_up(tmp_path / "data", running=False)
    assert hot_backup.keys() == stopped_backup.keys() == {"backup.db"}
    restore(tmp_path / "data", stopped_backup)
    with add_on() as restored:
        assert restored["config"]["key"] == first["config"]["key"]
    restore(tmp_path / "data", hot_backup)

    login = {"username": "house", "password": broker.password}
    supervisor.answers["/services/mqtt"] = {"host": "127.0.0.1", "port": broker.port, "ssl": False} | login
    supervisor.answers["/addons/self/info"]["network"]["8003/tcp"] = 8100
    with add_on() as second:
        assert second["config"]["key"] == first["config"]["key"]
        wait_for(lambda: broker.retained() == {"roomprint/status": "online"})
        visitor.page.goto(supervisor.url)
        page = visitor.page.frame_locator("iframe")
        expect(page.get_by_text("http://homeassistant.local:8100")).to_be_visible()
        page.get_by_role("link", name="Settings", exact=True).click()
        page.get_by_role("link", name="Site", exact=True).click()
        expect(page.get_by_text("Connected. Found through Home Assistant.")).to_be_visible()
        assert visitor.page.evaluate("localStorage.getItem('roomprint.key')") is None
        visitor.page.close()


def test_the_broker_the_guides_and_a_person_on_the_page(broker, visitor, start_server, wait_for):
    server = start_server()
    home, node = server.add_site("home"), broker.client()
    visitor.sign_in(server.url, server.owner_key())
    for kind, words in {"iPhone": "Private BLE Device", "Apple Watch": "pair the watch", "Tag": "AirTags"}.items():
        visitor.press(kind)
        visitor.sees(words)
    visitor.press("Home Assistant")
    visitor.press("Make a key for it")
    expect(visitor.page.locator(".copyable code")).to_have_count(2)
    assert "admin" in home.get("/v1/me", visitor.page.locator(".copyable code").last.inner_text())["rights"]

    visitor.press("ESPresense")
    visitor.press("Set the broker")
    visitor.answer("Save", {"Address": f"127.0.0.1:{broker.port}", "User": "me@home"})
    visitor.sees("Check the user and the password")
    visitor.press("Change")
    expect(visitor.page.get_by_label("User", exact=True)).to_have_value("me@home")
    visitor.answer("Save", {"User": "house", "Password": broker.password})
    visitor.sees("Connected.")
    node.publish("espresense/rooms/hall/name", "The hall", retain=True)
    node.publish("espresense/rooms/hall/status", "online", retain=True)
    wait_for(lambda: node.publish("espresense/devices/tag/hall", {"rssi": -60, "name": "Keys"}) and home.get("nearby"))
    visitor.sees("-60 dBm at The hall")
    visitor.press("Track Keys")
    visitor.answer("Track", {"Name to show": "Car keys"})
    visitor.go("Settings")
    visitor.press("Edit Car keys")
    visitor.answer("Save", {"Who carries it": "Anna"})
    assert (home.device("tag")["person"], home.device("tag")["enrolled"]) == ("Anna", True)
    visitor.page.close()
