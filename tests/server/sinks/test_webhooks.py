"""Every webhook here goes to a receiver of the test's own, on loopback."""

import base64
import gzip
import hmac
import io
import json
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from roomprint.server.live.alerts import following
from roomprint.server.sinks import addresses, posting, webhooks
from roomprint.store import Store, archive
from roomprint.store.access.keys import Keys
from roomprint.store.alerts.webhooks import Webhooks

WALK = ("kitchen", "hall", "study", "hall")


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, once `willing` is set. `got` has what it took, and `tried` all that came."""

    retry_after = None
    refuses = staticmethod(lambda event: False)

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook?token=hush"
        self.status, self.willing, self.got, self.tried = 204, threading.Event(), [], []
        self.willing.set()

    def handle_error(self, *_):
        """Senders are killed in mid-request."""

    def ids(self, device=None):
        return [message["data"]["id"] for message, *_ in self.got if device in (None, message["data"]["device"])]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["content-length"])), self.server.status
        status = 422 if self.server.refuses(json.loads(body)["data"]) else status
        self.server.tried.append(self.path)
        self.server.willing.wait(60)
        if status is None:
            self.close_connection = True
            return
        if status < 300:
            self.server.got.append((json.loads(body), self.headers, body))
        reply = b"" if status == 204 else b"private words"
        self.send_response(status, "private words")
        if self.server.retry_after:
            self.send_header("retry-after", self.server.retry_after)
        self.send_header("location", "/elsewhere")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(webhooks, "RETRY_SECONDS", (0.02, 0.05))
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.willing.set()
        server.shutdown()


def walk(site, flat, rooms=WALK, devices=("a", "b", "c")):
    for room in rooms:
        for _ in range(3):
            site.call("POST", "scans", [{"device": device, "wifi": flat.scan(room)} for device in devices])


def all_ids(site, **which):
    return [event["id"] for event in site.get("events", after=0, limit=10_000, **which)["events"]]


def signature(secret, headers, body):
    """As the specification words it."""
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    return "v1," + base64.b64encode(hmac.digest(base64.b64decode(secret[6:]), signed, "sha256")).decode()


def test_the_chosen_events_arrive_signed_and_in_order_from_now_on(home, flat, receiver, wait_for):
    walk(home, flat, ["hall"], ["earlier"])
    hook = home.call("POST", "webhooks", {"url": receiver.url, "types": ["enter"]})
    walk(home, flat)
    wait_for(lambda: len(receiver.got) == 12 and home.get("webhooks")[0]["waiting"] == 0)
    for device in "abc":
        assert receiver.ids(device) == all_ids(home, device=device, type="enter")
    assert len({headers["webhook-id"] for _, headers, _ in receiver.got}) == 12
    for message, headers, body in receiver.got:
        assert headers["webhook-signature"] == signature(hook["secret"], headers, body)
        assert (message["type"], message["site"], message["timestamp"][-1]) == ("enter", home.name, "Z")
    assert set(receiver.tried) == {"/hook?token=hush"}
    assert hook["secret"] not in json.dumps(home.get("webhooks"))
    assert not any(secret in json.dumps(home.get("audit")) for secret in (hook["secret"], "hush"))


def test_failures_are_named_without_the_reply_and_nothing_is_lost(home, flat, receiver, wait_for, caplog):
    receiver.status = 500
    home.call("POST", "webhooks", {"url": receiver.url})
    walk(home, flat)
    for receiver.status, cause in [(500, "answered 500"), (307, "redirects are not followed"), (None, "broke off")]:
        wait_for(lambda: cause in (home.get("webhooks")[0]["failure"] or ""))  # noqa: B023
        assert "private" not in json.dumps(home.get("webhooks")) + caplog.text
    assert home.get("webhooks")[0]["waiting"] == len(all_ids(home))
    home.call("DELETE", "device", name="c")
    tried = len(receiver.tried)
    wait_for(lambda: len(receiver.tried) > tried + 6)  # rounds that began before the erasure are over
    receiver.status = 200
    wait_for(lambda: home.get("webhooks")[0]["waiting"] == 0)
    assert [receiver.ids(device) for device in "abc"] == [all_ids(home, device=device) for device in "abc"]
    assert "/elsewhere" not in receiver.tried and "hush" not in caplog.text
    assert home.get("webhooks")[0]["failure"] is None


@pytest.mark.parametrize("devices", ["a", "abcdefghijkl"])
def test_refused_events_hold_up_no_others_and_arrive_once_they_are_taken(
    home, flat, receiver, wait_for, monkeypatch, devices
):
    monkeypatch.setattr(webhooks, "PATIENCE_SECONDS", 0.1)
    for module in (webhooks, following):
        monkeypatch.setattr(module, "AT_ONCE", 30)
    receiver.refuses = lambda event: event["type"] == "leave"
    path = f"webhooks/{home.call('POST', 'webhooks', {'url': receiver.url})['id']}"
    walk(home, flat, devices=devices)
    refused = all_ids(home, type="leave")
    wait_for(lambda: sorted(receiver.ids()) == all_ids(home, type="enter"))
    assert all(receiver.ids(device) == sorted(receiver.ids(device)) for device in devices)
    wait_for(lambda: home.get("webhooks")[0]["waiting"] == len(refused))
    assert home.get("health")["webhooks"][0]["failure"] == "The receiver answered 422."
    home.call("PATCH", path, {"new_secret": True})  # another courier goes on from what is stored
    receiver.refuses = lambda event: False
    wait_for(lambda: home.get("webhooks")[0]["waiting"] == 0 and not home.get("health")["webhooks"])
    assert sorted(set(receiver.ids())) == all_ids(home)


def test_a_receiver_that_refuses_everything_has_nothing_set_aside(home, flat, receiver, wait_for, monkeypatch):
    monkeypatch.setattr(webhooks, "PATIENCE_SECONDS", 0.0)
    receiver.status = 400
    id = home.call("POST", "webhooks", {"url": receiver.url})["id"]
    walk(home, flat)
    wait_for(lambda: len(receiver.tried) > 40)
    hook = Webhooks(home.store).get(id)
    assert (hook.cursor, hook.ahead) == (0, [])


def test_a_stalled_receiver_holds_up_no_scan_and_no_other_webhook(home, flat, receiver, wait_for, monkeypatch):
    monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 600)
    with Receiver() as other:
        threading.Thread(target=other.serve_forever, args=(0.05,), daemon=True).start()
        receiver.willing.clear()
        for url in (receiver.url, other.url):
            home.call("POST", "webhooks", {"url": url})
        walk(home, flat, WALK[:1])
        wait_for(lambda: receiver.tried)
        walk(home, flat, WALK[1:])
        wait_for(lambda: sorted(other.ids()) == all_ids(home))
        assert receiver.got == []
        other.shutdown()


def test_the_address_is_checked_when_it_is_set_and_at_each_sending(home, flat, receiver, wait_for, monkeypatch):
    def forbid_even_loopback(address):
        raise addresses.Forbidden(f"Not {address}.")

    home.call("POST", "webhooks", {"url": receiver.url})
    monkeypatch.setattr(addresses, "check", forbid_even_loopback)
    assert home.request("POST", "webhooks", json={"url": receiver.url}).json()["detail"] == "Not 127.0.0.1."
    walk(home, flat, WALK[:1])
    assert wait_for(lambda: home.get("webhooks")[0]["failure"]) == "Not 127.0.0.1."
    assert receiver.tried == []
    for url, cause in [("receiver", "begins with http"), (receiver.url.replace("//", "//a:b@"), "the password")]:
        assert cause in home.request("POST", "webhooks", json={"url": url}).json()["detail"]


def test_a_webhook_follows_its_room_and_keeps_its_zone(home, receiver):
    home.call("PUT", "zone", {"rooms": ["hall"]}, name="front")
    for place in ({"room": "HALL"}, {"zone": "Front"}):
        home.call("POST", "webhooks", {"url": receiver.url} | place)
    home.call("POST", "rooms/rename", {"old": "hall", "new": "lobby"})
    assert [hook["selection"]["room"] for hook in home.get("webhooks")] == ["lobby", None]
    assert "A webhook is about this zone" in home.request("DELETE", "zone", params={"name": "front"}).text


def test_tls_is_verified_against_the_name(home, flat, receiver, wait_for, monkeypatch, tmp_path, program):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key -out cert"
    command = [program("openssl"), *make.split(), "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(tmp_path / "cert", tmp_path / "key")
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    monkeypatch.setattr(posting, "_tls", lambda: ssl.create_default_context(cafile=tmp_path / "cert"))
    hook = home.call("POST", "webhooks", {"url": receiver.url.replace("http", "https")})
    walk(home, flat, WALK[:1], ["a"])
    assert "certificate" in wait_for(lambda: home.get("webhooks")[0]["failure"])
    home.call("PATCH", f"webhooks/{hook['id']}", {"url": f"https://localhost:{receiver.server_port}/"})
    assert wait_for(lambda: receiver.got)[0][1]["host"] == f"localhost:{receiver.server_port}"


@pytest.mark.parametrize("secrets", [True, False])
def test_an_import_goes_on_where_the_export_left_off_once_it_is_resumed(home, empty, flat, receiver, wait_for, secrets):
    home.call("PUT", "zone", {"rooms": ["hall"]}, name="front")
    home.call("PUT", "limit", {"zone": "front", "seconds": 999}, name="long")
    receiver.status = 503
    hook = home.call("POST", "webhooks", {"url": receiver.url})
    walk(home, flat, WALK[:2], ["a"])
    exported = b"".join(archive.export(home.store, True)) if secrets else home.request("GET", "export").content
    assert (hook["secret"].encode() in gzip.decompress(exported)) == secrets
    home.call("PATCH", f"webhooks/{hook['id']}", {"paused": True})
    archive.restore(empty.store, io.BytesIO(exported))
    assert [empty.get(path) for path in ("zones", "limits", "events")] == [
        home.get(p) for p in ("zones", "limits", "events")
    ]
    (copy,) = empty.get("webhooks")
    assert (copy["paused"], copy["waiting"]) == (True, 4)
    home.call("DELETE", f"webhooks/{hook['id']}")
    receiver.status = 204
    renewed = empty.call("PATCH", f"webhooks/{copy['id']}", {"paused": False, "new_secret": not secrets})
    wait_for(lambda: empty.get("webhooks")[0]["waiting"] == 0)
    got = [delivery for delivery in receiver.got if delivery[0]["site"] == empty.name]
    assert [message["data"]["id"] for message, *_ in got] == [1, 2, 3, 4]
    assert got[0][1]["webhook-signature"] == signature(renewed["secret"] or hook["secret"], *got[0][1:])


def test_after_a_kill_each_event_arrives_and_none_after_a_later_one(
    tmp_path, spawn, fitted, start_server, flat, receiver, wait_for
):
    with Store(tmp_path / "data") as store:
        fitted(site := store.add_site("ward"))
        keys = Keys(store.database).add_usual(site.id)
    first = spawn("--data", tmp_path / "data").ready()
    client = first.client(site, keys)
    client.call("POST", "webhooks", {"url": receiver.url})
    walk(client, flat, WALK[:2])
    wait_for(lambda: client.get("webhooks")[0]["waiting"] == 0)
    receiver.willing.clear()
    walk(client, flat, WALK[2:])
    wait_for(lambda: len(receiver.tried) > len(receiver.got))
    first.kill()
    receiver.willing.set()
    client.http = start_server().http
    wait_for(lambda: client.get("webhooks")[0]["waiting"] == 0)
    assert sorted(set(receiver.ids())) == all_ids(client) and len(receiver.ids()) > len(all_ids(client))
    assert all(receiver.ids(device) == sorted(receiver.ids(device)) for device in "abc")


def test_of_several_processes_one_sends_all_and_another_takes_over(pair, flat, receiver, wait_for):
    leader, first, second = pair
    second.call("PUT", "zone", {"rooms": ["kitchen", "hall"]}, name="front")
    second.call("POST", "webhooks", {"url": receiver.url})
    with ThreadPoolExecutor() as pool:
        list(pool.map(walk, (first, second), (flat, type(flat)()), (WALK, WALK), ("abc", "def")))
    wait_for(lambda: second.get("webhooks")[0]["waiting"] == 0)
    assert sorted(receiver.ids()) == all_ids(second) == list(range(1, 61))
    leader.stop()
    walk(second, flat, WALK[:1])
    wait_for(lambda: second.get("webhooks")[0]["waiting"] == 0)
    assert all(receiver.ids(device) == all_ids(second, device=device) for device in "abcdef")

    report = second.get("report")
    assert [(zone["name"], zone["visits"]) for zone in report["zones"]] == [("front", 12)]
    assert len(second.get("history", room="study")) == 6
    assert [entry["action"] for entry in second.get("audit")[-2:]] == ["add_webhook", "put_zone"]


@pytest.mark.parametrize("retry_after", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_receiver_is_left_alone_for_as_long_as_it_asks(home, flat, receiver, wait_for, retry_after):
    receiver.status, receiver.retry_after = 429, retry_after
    home.call("POST", "webhooks", {"url": receiver.url})
    walk(home, flat, ["hall"], ["a"])
    wait_for(lambda: home.get("webhooks")[0]["failure"])
    time.sleep(0.5)  # ten of the usual waits
    assert len(receiver.tried) == 1


def test_a_receiver_that_is_gone_pauses_its_webhook_and_loses_nothing(home, flat, receiver, wait_for):
    receiver.status = 410
    hook = home.call("POST", "webhooks", {"url": receiver.url})
    walk(home, flat, ["hall"], ["a"])
    wait_for(lambda: home.get("webhooks")[0]["paused"])
    assert "410 Gone" in home.get("health")["webhooks"][0]["failure"]
    assert f'roomprint_webhooks{{site="{home.name}",status="paused"}} 1' in home.request("GET", "/metrics").text
    assert len(receiver.tried) == 1
    receiver.status = 204
    home.call("PATCH", f"webhooks/{hook['id']}", {"paused": False})
    wait_for(lambda: receiver.ids() == all_ids(home))
