"""Who may do what."""

import gzip
import json
import logging
import re

from roomprint.server.find3 import reads, writes
from roomprint.server.http import gate, web
from roomprint.store.engine import schema

# The weakest of a site's keys that each route takes. A route that is not listed fails the test.
NATIVE = {
    "scan": "post_from_phone post_from_source submit_detections submit_readings submit_scans get_identity",
    "learn": "start_learning resume_learning list_edits stop_learning refit_model correct_room "
    "undo_correction dismiss_finding recall_finding add_walk get_coverage",
    "read": "list_events stream_events list_zones list_limits get_report download_report "
    "download_geojson download_imdf "
    "get_presence stream_presence list_receivers list_alerts list_sensors "
    "list_devices get_device get_occupancy get_history get_replay stream list_rooms get_model check_model "
    "get_site_health download_history download_fixes get_site get_layout list_pictures get_picture get_metrics "
    "list_emitters get_experience download_layout",
    "admin": "put_zone delete_zone put_limit delete_limit list_webhooks add_webhook change_webhook delete_webhook "
    "get_audit upload_geojson enrol_list list_irks "
    "list_twins merge_twins forget_receiver "
    "recent_scans erase_device enrol_devices list_nearby rename_room forget_room list_sessions "
    "get_walk review_session relabel_session delete_session restore_session download_survey export_site import_site "
    "change_settings put_layout put_picture delete_picture list_keys add_key revoke_key "
    "make_edit undo_edit list_removals list_refusals change_emitters forget_experience",
    "owner": "get_broker set_broker forget_broker add_site remove_site sign_out sign_in invite_owner",
    "anyone": "get_health get_sign_in_help",
}
FIND3 = {
    "scan": "data track classify passive",
    "learn": "passive_settings calibrate",
    "read": "devices location location_basic locations by_location efficacy",
    "admin": "delete_family delete_label labelled",
    "anyone": "ping test now gps database mqtt view",
}
TOO_WEAK = {
    "scan": ["read"],
    "learn": ["scan", "read"],
    "read": ["scan", "learn"],
    "admin": ["scan", "learn", "read"],
    "owner": ["scan", "learn", "read", "admin"],
}


def needed(table, name):
    (right,) = (right for right, names in table.items() if name in names.split())
    return right


def test_every_native_route_refuses_no_key_a_weaker_key_and_another_sites_key(server, home, empty):
    paths = server.http.get("/openapi.json").json()["paths"]
    operations = [(method, path, about["operationId"]) for path in paths for method, about in paths[path].items()]
    assert len(operations) == sum(len(names.split()) for names in NATIVE.values())
    for method, template, name in operations:
        if (right := needed(NATIVE, name)) == "anyone":
            continue
        path = template.format(site=home.name, session=0, key=0, webhook=0, source="ruuvi")
        body = {"receivers": []} if name == "submit_readings" else []
        refused = {None: 401, "nosuchkey": 401}
        refused |= dict.fromkeys(TOO_WEAK[right] if name != "get_identity" else (), 403)
        refused |= {empty.keys["admin_key"]: 403} if "{site}" in template else {}
        assert {key: home.request(method, path, key, json=body).status_code for key in refused} == refused, name
        if right != "owner" and not name.startswith("stream"):
            assert home.request(method, path, right).status_code not in (401, 403, 500), name


def test_every_find3_route_refuses_no_key_and_a_weaker_key_and_stays_in_its_site(server, home, empty, flat):
    home.send(flat.scan("hall"))

    def ask(route, family):
        path = re.sub(r"\{\w+:path\}", "phone", route.path).replace("{family}", family)
        body = {"f": family, "family": family, "d": "phone", "s": {"wifi": {"other": -50}}}
        return server.http.request(next(iter(route.methods)), path, json=body)

    for route in (*reads.router.routes, *writes.router.routes):
        if (right := needed(FIND3, route.name)) == "anyone":
            continue
        refused = {home.name: 401} | {home.keys[f"{weak}_key"]: 403 for weak in TOO_WEAK[right]}
        assert {family: ask(route, family).status_code for family in refused} == refused, route.name
        assert not ask(route, " ").json()["success"]
        assert not re.search("hall|aa:bb", ask(route, empty.keys["admin_key"]).text)
    assert (home.device()["scans"], len(home.get("rooms"))) == (1, 3)
    assert home.name in [site.name for site in server.store.sites()]


def test_ids_of_another_site_cannot_be_reached_through_ones_own(home, empty):
    session, key = home.get("sessions")[0]["id"], home.get("keys")[0]["id"]
    for method, path in [
        ("GET", f"sessions/{session}/scans"),
        ("DELETE", f"sessions/{session}"),
        ("DELETE", f"keys/{key}"),
    ]:
        assert empty.request(method, path).status_code == 404
    assert home.get("sessions")[0]["scans"] == 12


def test_scan_and_learn_keys_get_no_fix_and_only_learn_keys_label(home, flat):
    for key in ("scan", "learn"):
        assert home.send(flat.scan("hall"), key=key)["fixes"] is None
    assert home.send(flat.scan("hall"), key=home.new_key("scan", "read"))["fixes"][0]["room"] == "hall"
    mixed = [{"device": "tablet"}, {"device": "tablet", "room": "hall", "wifi": flat.scan("hall")}]
    assert home.request("POST", "scans", "scan", json=mixed).status_code == 403
    assert home.call("POST", "scans", mixed, "learn")["stored"] == 2


def test_a_bound_key_reaches_only_its_device(server, home, flat):
    key = home.new_key("learn", "read", device="Phone")
    home.send(flat.scan("study"), "tablet")
    home.send(flat.scan("hall"), key=key)
    for path in ("devices", "occupancy", "history", "replay", "tables/fixes", f"/api/v1/locations/{key}"):
        text = home.request("GET", path, key).text
        assert "phone" in text and "tablet" not in text, path
    with home.stream(key) as updates:
        assert [device["name"] for device in next(updates)["devices"]] == ["phone"]
    for path in ("device?name=tablet", "history?device=tablet", "health", "/metrics", f"/api/v1/location/{key}/tablet"):
        assert home.request("GET", path, key).status_code == 403, path
    for path in ("scans", "learning"):
        assert home.request("POST", path, key, json={"device": "tablet", "room": "hall"}).status_code == 403
    assert home.request("POST", "keys", json={"rights": ["admin"], "device": "phone"}).status_code == 422


def test_revoking_a_key_ends_its_requests_and_its_stream(home):
    made = home.call("POST", "keys", {"rights": ["read"]})
    with home.stream(made["secret"]) as updates:
        home.call("DELETE", f"keys/{made['id']}")
        assert len(list(updates)) <= 2
    assert home.request("GET", "devices", made["secret"]).status_code == 401


def test_an_adopted_family_name_only_scans_and_the_log_says_so_once(server, home, flat, caplog, monkeypatch):
    monkeypatch.setattr(web, "_quiet_until", {})
    home.call("POST", "keys", {"adopt": "The Smiths"})
    fingerprint = {"f": "the smiths", "d": "phone", "s": {"wifi": flat.scan("hall")}}
    assert server.http.post("/data", json=fingerprint).json()["success"]
    assert server.http.post("/data", json=fingerprint | {"l": "hall"}).status_code == 403
    assert server.http.get("/api/v1/location/the smiths/phone").status_code == 403
    (said,) = (message for message in caplog.messages if "refused" in message)
    assert "127.0.0.1" in said and "learn right" in said and "smiths" not in said


def test_only_the_owner_makes_sites_and_a_link_works_once(server, home):
    token = server.hub.gate.keys.invite(server.url).partition("=")[2]
    assert home.request("GET", "devices", token).status_code == 403
    assert server.http.get(f"/api/v1/devices/{token}").status_code == 403
    owner = home.call("POST", "/v1/sign-in", key=token)["key"]
    assert home.request("POST", "/v1/sign-in", token).status_code == 401
    made = home.call("POST", "/v1/sites", {"name": "ward"}, owner)
    assert home.get("/v1/me", made["read_key"])["sites"] == ["ward"]
    assert {"ward", home.name} <= set(home.get("/v1/me", owner)["sites"])
    home.call("DELETE", "/v1/sites/ward", key=owner)
    assert home.request("GET", "/v1/me", made["read_key"]).status_code == 401
    home.call("POST", "/v1/sign-out", key=owner)
    assert home.request("GET", "/v1/me", owner).status_code == 401


def test_keys_are_typeable_and_appear_nowhere(server, home, empty, flat, caplog):
    caplog.set_level(logging.DEBUG, "roomprint")
    key = home.keys["admin_key"]
    empty.send(flat.scan("hall"))
    texts = [
        server.http.post(path, json={"f": key, "d": "phone", "s": {"wifi": flat.scan("hall")}}).text
        for path in ("/data", "/passive")
    ]
    texts += [
        server.http.get(f"/api/v1/{path}".format(key)).text for path in ("locations/{}", "data/{}", "x/{}", "mqtt/{}")
    ]
    texts += [str(server.http.get(f"/api/v1/devices/{key}/").headers)]
    metrics = home.request("GET", "/metrics").text
    texts += [metrics, json.dumps(home.get("keys")), gzip.decompress(home.request("GET", "export").content).decode()]
    texts += [record.getMessage() for record in caplog.records if not record.name.startswith("http")]
    with server.store.database.reading() as connection:
        texts += map(str, connection.execute(schema.keys.select()))
    for secret in home.keys.values():
        assert re.fullmatch("[a-gi-z2-9]{20}", secret)
        assert not any(secret in text for text in texts)
    assert f'roomprint_scans_total{{site="{home.name}"}} 1' in metrics and f'"{empty.name}"' not in metrics


def test_requests_are_limited_for_each_key_and_guesses_for_each_address(start_server):
    home = start_server(rate=1).add_site()
    statuses = [home.request("GET", "devices", "read").status_code for _ in range(12)]
    assert (statuses[:2], 429 in statuses) == ([200, 200], True)
    adopted = home.call("POST", "keys", {"adopt": "family"})
    assert adopted["secret"] == ""
    stuck = [home.request("GET", "/v1/me", "revoked").status_code for _ in range(gate.WRONG_KEYS + 5)]
    assert set(stuck) == {401}
    guesses = [home.request("GET", "/v1/me", f"wrong{n}").status_code for n in range(gate.WRONG_KEYS + 1)]
    assert guesses[-1] == home.request("GET", "/v1/me", "family").status_code == 429
    assert home.request("GET", "/v1/me", "scan").status_code == 200
