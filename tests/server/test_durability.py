"""`roomprint serve` as a process: killed, out of disk, and stopped."""

import errno
import socket
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from websockets.sync.client import connect

from roomprint.core.errors import RoomprintError
from roomprint.model import Model
from roomprint.server.process.running import Options, Server, serve
from roomprint.store import Store
from roomprint.store.access.keys import Keys


@pytest.fixture
def prepared(tmp_path, fitted):
    with Store(tmp_path / "data") as store:
        fitted(site := store.add_site("home"))
        yield store, site, Keys(store.database).add_usual(site.id)


def test_acknowledged_scans_survive_being_killed_again_and_again(prepared, spawn, load):
    store, site, keys = prepared
    for count in (40, 70, 100):
        store.close()  # so that the next server is the one to recover the database
        process = spawn("--data", store.folder).ready()
        with load([process.url], keys["scan_key"]) as scanners:
            scanners.wait_for_more(count)
            process.kill()
        assert scanners.statuses <= {200, None}
        assert not scanners.lost(site)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the file size of a running process")
def test_a_full_disk_is_an_error_until_there_is_room_and_the_log_holds_no_key(prepared, spawn, load, flat, wait_for):
    store, site, keys = prepared
    process = spawn("--data", store.folder).ready()
    client, limits = process.client(site, keys), psutil.Process(process.process.pid)
    _, hard = limits.rlimit(psutil.RLIMIT_FSIZE)
    with load([process.url], keys["scan_key"]) as scanners:
        scanners.wait_for_more(10)
        limits.rlimit(psutil.RLIMIT_FSIZE, (20_000, hard))
        wait_for(lambda: 503 in scanners.statuses)
        refused = process.http.post("/data", json={"f": keys["scan_key"], "d": "esp", "s": {"wifi": flat.scan("hall")}})
        assert (refused.status_code, refused.json()["success"]) == (503, False)
        assert client.device("tag0")["fix"]["room"] == "hall"
        limits.rlimit(psutil.RLIMIT_FSIZE, (hard, hard))
        scanners.wait_for_more(10)
    assert scanners.statuses == {200, 503} and not scanners.lost(site)
    assert "esp" not in [device["name"] for device in client.get("devices")]

    client.get(f"/api/v1/locations/{keys['read_key']}")
    address = f"{process.url.replace('http', 'ws')}/ws?family={keys['read_key']}&device=all"
    with connect(address, proxy=None), client.stream():
        process.process.terminate()
        assert process.process.wait(30) == 0
    log = process.log.read_text()
    assert "free space" in log and "kept for 7 days" in log and "roomprint site link" in log
    assert not any(secret in log for secret in [*keys.values(), "#sign-in", "Traceback"])


def test_the_port_opens_only_when_the_kernels_are_ready(prepared, monkeypatch):
    server, answers = Server(prepared[0], Options(port=0)), []

    def warm_up(_model):
        with socket.socket() as client:
            answers.append(client.connect_ex(("127.0.0.1", urlsplit(server.url).port)))

    monkeypatch.setattr(Model, "warm_up", warm_up)
    server.on_start = lambda: setattr(server, "should_exit", True)
    server.run()
    assert answers == [errno.ECONNREFUSED]


def test_a_second_server_is_told_why_it_cannot_start(start_server):
    first = start_server()
    with pytest.raises(RoomprintError, match="Change --host or --port"):
        serve(first.store, Options(port=first.http.base_url.port))
    with pytest.raises(RoomprintError, match="Another server is using"):
        serve(first.store, Options(port=0))
