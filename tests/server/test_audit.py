"""The audit log, and the use and expiry of keys."""

import gzip
import io
import json
import re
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
        *("get_history", "export_site", "download_history", "delete_label", "revoke_key"),
    ]
    settings, edit = entries[-5], entries[-6]
    assert (settings["actor"], settings["key"], settings["address"]) == ("Matron", made["id"], "127.0.0.1")
    assert settings["details"] == {"scan_days": 3, "was": {"scan_days": 7}} and "study" in edit["text"]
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


def test_an_entry_says_what_changed_from_what_to_what(home):
    home.call("PATCH", "devices", [{"name": "tag", "title": "Pump 1", "enrolled": True}])
    home.call("PATCH", "devices", [{"name": "TAG", "title": "Pump 2"}])
    home.call("PATCH", "devices", [{"name": "tag", "enrolled": False}, {"name": "b", "group": "Beds"}])
    home.call("PATCH", "devices", [{"name": "tag", "enrolled": False}])
    home.call("PATCH", "devices", [{"name": name, "enrolled": True} for name in "cde"])
    home.call("PATCH", "settings", {"away_seconds": 90, "scan_days": 7})
    home.call("PUT", "zone", {"rooms": ["hall"]}, name="front")
    home.call("PUT", "zone", {"rooms": ["hall", "study"]}, name="FRONT")
    home.call("PATCH", "emitters", [{"id": "ap", "title": "Router"}])
    hook = home.call("POST", "webhooks", {"url": "http://127.0.0.1:9/hushed", "types": ["silent"]})
    home.call("PATCH", f"webhooks/{hook['id']}", {"new_secret": True})
    home.call("DELETE", f"keys/{home.call('POST', 'keys', {'rights': ['read'], 'name': 'Desk'})['id']}")
    assert [(entry["device"], entry["text"]) for entry in reversed(home.get("audit"))] == [
        ("tag", "Enrolled: title “Pump 1”; tracking on"),
        ("tag", "Changed the title from “Pump 1” to “Pump 2”"),
        ("tag", "Switched tracking off"),
        ("b", "Enrolled: group “Beds”"),
        (None, "Enrolled 3 devices"),
        (None, "Changed the silence that counts as away from 2 minutes to 1.5 minutes"),
        (None, "Set the zone “front”: rooms “hall”"),
        (None, "Set the zone “front”: changed the rooms from “hall” to “hall”, “study”"),
        (None, "Described the emitter “ap”: changed the title from none to “Router”"),
        (None, f"Added the webhook: id {hook['id']}; host “127.0.0.1”; events “silent”"),
        (None, f"Changed the webhook: new secret on; webhook “{hook['id']}”"),
        (None, "Made the key “Desk”: rights “read”"),
        (None, "Revoked the key “Desk”: rights “read”"),
    ]


def test_readings_of_history_are_summed_by_reader_device_and_day(home, flat, clock):
    home.send(flat.scan("hall"))
    for start in (3000, 1000, 2000):
        home.get("history", "read", device="PHONE", start=start, end=start + 60)
        home.request("GET", "tables/fixes", "read")
    home.get("history", "admin", device="phone")
    home.get("history", "read", room="hall")
    home.get("history", "read", device="nobody")
    clock.now += 86_401
    home.get("history", "read", device="phone")
    entries = home.get("audit")[::-1]
    assert [(e["action"], e["actor"], e["device"], e["details"]["times"]) for e in entries] == [
        ("get_history", "read", "phone", 3),
        ("download_fixes", "read", None, 3),
        ("get_history", "admin", "phone", 1),
        ("get_history", "read", None, 1),
        ("get_history", "read", "phone", 1),
    ]
    assert entries[0]["text"].startswith("Read the history 3 times: start 1970-01-01 00:16 UTC; end 1970-01-01 00:51")


def test_an_erased_device_leaves_no_label_of_a_key_or_limit(home):
    home.call("PATCH", "devices", [{"name": "visitor 7", "title": "Blue badge"}, {"name": "read"}])
    bound = {"rights": ["read"], "name": "Their own", "device": "Visitor 7"}
    for key in (bound, {"rights": ["read"], "name": "For VISITOR 7"}, {"rights": ["read"], "name": "Visitor 70"}):
        made = home.call("POST", "keys", key)
        home.get("/v1/me", made["secret"])
        home.call("DELETE", f"keys/{made['id']}")
    home.call("PUT", "limit", {"seconds": 60, "device": "visitor 7"}, name="Blue badge waits")
    home.call("PUT", "limit", {"seconds": 60}, name="Blue badge waits")
    home.get("/v1/me", "read")
    for name in ("visitor 7", "read"):
        home.call("DELETE", "device", name=name)
    entries, alias = home.get("audit"), audit.pseudonym("visitor 7")
    visits = [entry["actor"] for entry in reversed(entries) if entry["action"] == "sign_in"]
    assert visits == [alias, f"For {alias}", "Visitor 70", "read"]
    assert not re.search(r"visitor 7\b|blue badge|their own", json.dumps(entries), re.I)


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
