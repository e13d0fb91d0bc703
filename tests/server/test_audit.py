"""The audit log, and the use and expiry of keys."""

import gzip
import io
import json
import time

from roomprint.store import Store, archive
from roomprint.store.access import audit


def actions(entries):
    return [entry["action"] for entry in reversed(entries)]


def test_deeds_are_logged_with_who_did_them_and_no_secret(server, home, flat):
    for _ in range(2):
        home.get("/v1/me", "read")
        home.send(flat.scan("hall"), "tablet", room="hall")
        home.send(flat.scan("hall"), "tablet")
    made = home.call("POST", "keys", {"rights": ["admin"], "name": "Matron"})
    home.call("POST", "keys", {"adopt": "the hushed family"})
    home.call("PATCH", "settings", {"scan_days": 3}, made["secret"])
    home.call("POST", "edits", {"version": home.get("edits")["version"], "edit": {"do": "forget", "room": "study"}})
    assert home.request("PATCH", "settings", json={"scan_days": -1}).status_code == 422
    for path in ("devices", "history", "export", "tables/history"):
        assert home.request("GET", path).is_success
    assert server.http.delete(f"/api/v1/location/{made['secret']}/kitchen").json()["success"]
    home.call("DELETE", f"keys/{made['id']}")
    entries = home.get("audit")
    assert actions(entries) == [
        *("sign_in", "add_labelled_scans", "add_key", "add_key", "change_settings", "make_edit"),
        *("export_site", "download_history", "delete_label", "revoke_key"),
    ]
    settings, edit = entries[-5], entries[-6]
    assert (settings["actor"], settings["key"], settings["address"]) == ("Matron", made["id"], "127.0.0.1")
    assert settings["details"] == {"scan_days": 3} and "study" in edit["details"]["summary"]
    assert not any(secret in json.dumps(entries) for secret in (made["secret"], "hushed", *home.keys.values()))
    assert home.get("audit", before=entries[1]["id"], limit=2) == entries[2:4]

    archive.restore((copy := server.add_site()).store, io.BytesIO(home.request("GET", "export").content))
    assert actions(copy.get("audit")) == actions(entries)


def test_an_erasure_is_logged_but_the_name_goes(empty):
    empty.call("PATCH", "devices", [{"name": "Visitor 7", "title": "Secret title"}])
    empty.call("DELETE", "device", name="visitor 7")
    assert [(entry["action"], entry["device"]) for entry in empty.get("audit")] == [
        (action, audit.pseudonym("Visitor 7")) for action in ("erase_device", "enrol_devices")
    ]
    exported = gzip.decompress(empty.request("GET", "export").content).lower()
    assert b"visitor" not in exported and b"secret title" not in exported


def test_only_the_owner_sees_what_concerns_the_whole_server(server, empty):
    owner = server.owner_key()
    assert empty.request("GET", "/v1/me", "a wrong key").status_code == 401
    made = empty.call("POST", "/v1/sites", {"name": "other"}, owner)
    empty.call("DELETE", "/v1/sites/other", key=owner)
    entries = empty.get("audit", owner)
    assert actions(entries)[-4:] == ["sign_in", "refuse_sign_in", "add_site", "remove_site"]
    assert entries[0]["details"] == {"site": "other"}
    assert not any(secret in json.dumps(entries) for secret in (owner, made["admin_key"], "wrong"))
    assert empty.get("audit") == []


def test_the_command_line_is_logged_too(cli, tmp_path):
    for command in (
        ["add"],
        ["set", "scan_days=2"],
        ["key", "--days", 2],
        ["revoke", 1],
        ["export", "-o", tmp_path / "a.jsonl.gz"],
    ):
        assert cli("site", command[0], "ward", *command[1:], "--data", tmp_path / "data").code == 0
    with Store(tmp_path / "data") as store:
        entries = audit.read(store.database, store.site("ward").id, False, None, 10)
    assert [entry.action for entry in entries] == [
        "export_site",
        "revoke_key",
        "add_key",
        "change_settings",
        "add_site",
    ]
    listed = json.loads(cli("site", "keys", "ward", "--json", "--data", tmp_path / "data").out)
    assert [bool(key["expires"]) for key in listed] == [False, False, False, True]


def test_a_key_shows_its_last_use_and_stops_when_it_expires(empty, wait_for):
    lasting = empty.call("POST", "keys", {"rights": ["read"], "expires": "2200-01-01"})
    assert (lasting["used"], lasting["expires"]) == (None, 7258204800)
    before = time.time()
    empty.get("devices", lasting["secret"])
    assert before <= wait_for(lambda: empty.get("keys")[-1]["used"]) <= time.time()
    assert "expired already" in empty.request("POST", "keys", json={"expires": before}).json()["detail"]

    brief = wait_for(lambda: empty.request("POST", "keys", json={"expires": time.time() + 1}).json().get("secret"))
    wait_for(lambda: empty.request("GET", "/v1/me", brief).status_code == 401)
    empty.new_key("scan")
    assert empty.get("keys")[-2]["expires"] < time.time()
