"""What the server hands out: text stays text, and neither size nor a stalled client harms it."""

import csv
import io
import socket
import tempfile
import time

import pytest

from roomprint.formats import read
from roomprint.server.api import streaming
from roomprint.server.process import running
from roomprint.store import archive
from roomprint.store.tracks import history

NAMES = ["=1+1", "+44", "-1", "-x", "@home", "'=quoted", "it's"]


def test_no_cell_of_a_csv_is_a_formula_and_the_survey_reads_back(empty, tmp_path):
    for name in NAMES:
        empty.send({name: -50}, name, room=name)
    for table in ("history", "fixes", "survey"):
        content = empty.request("GET", f"tables/{table}").content
        devices = {row["device"] for row in csv.DictReader(io.StringIO(content.decode()))}
        assert devices == {"'=1+1", "'+44", "-1", "'-x", "'@home", "''=quoted", "it's"}
    for readable in (False, True):
        (file := tmp_path / "survey.csv").write_bytes(empty.request("GET", f"tables/survey?{readable=}").content)
        scans = read(file)
        assert (list(scans.device), list(scans.room), scans.dicts()) == (NAMES, NAMES, [{name: -50} for name in NAMES])


def test_fixes_come_whole_and_in_order_from_page_to_page(empty, monkeypatch):
    monkeypatch.setattr(history, "_PAGE", 3)
    assert (empty.get("replay"), len(empty.request("GET", "tables/fixes").text.splitlines())) == ([], 1)
    start = time.time() - 20
    for device in (1, 0):
        empty.call("POST", "scans", [{"device": f"tag{device}", "time": start + n} for n in range(device, 10, 2)])
    assert [past["time"] for past in empty.get("replay")] == [start + n for n in range(10)]
    rows = csv.DictReader(io.StringIO(empty.request("GET", "tables/fixes").text))
    assert [row["device"] for row in rows] == ["tag0", "tag1"] * 5


def test_without_temporary_space_only_excel_and_imports_fail_and_say_why(home, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "none"))
    for path in ("export", "tables/survey", "tables/history", "tables/fixes"):
        assert home.request("GET", path).status_code == 200
    for reply in (home.request("GET", "tables/survey?format=xlsx"), home.request("POST", "import", content=b"x")):
        assert (reply.status_code, "temporary space" in reply.json()["detail"]) == (503, True)


@pytest.fixture
def stall(monkeypatch):
    """Asks a site for an endless export, and never reads it. Gives the list of what happens to that export."""
    happened = []

    def endless(*_, **__):
        try:
            happened.append("began")
            while True:
                yield bytes(1 << 20)
        finally:
            happened.append("closed")

    def ask(server):
        site = server.add_site()
        client.connect(("127.0.0.1", server.http.base_url.port))
        headers = f"Host: localhost\r\nAuthorization: Bearer {site.keys['admin_key']}"
        client.sendall(f"GET /v1/sites/-/export HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        return happened

    monkeypatch.setattr(archive, "export", endless)
    with socket.socket() as client:
        yield ask


def test_a_stalled_export_lets_go_of_the_database(server, stall, monkeypatch, wait_for):
    monkeypatch.setattr(streaming, "STALLED_SECONDS", 0.2)
    happened = stall(server)
    wait_for(lambda: happened == ["began", "closed"])


def test_a_stalled_client_does_not_trouble_a_server_that_stops(start_server, stall, monkeypatch, wait_for, caplog):
    monkeypatch.setattr(running, "CLOSING_SECONDS", 0.3)
    happened = stall(server := start_server())
    wait_for(lambda: happened)
    server.stop()
    assert (happened, [record for record in caplog.records if record.levelname == "ERROR"]) == (["began", "closed"], [])
