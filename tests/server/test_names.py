"""One identity for each room, device and emitter, whatever route or file names it."""

import unicodedata

import pytest

from roomprint.learning.sites import refit
from roomprint.store.engine import schema

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def server(no_refits, start_server):
    return start_server()


def find3(client, wifi, key="admin", path="/data", **fields):
    body = {"f": client.keys.get(f"{key}_key", key), "d": "phone", "s": {"wifi": wifi}} | fields
    return client.http.post(path, json=body)


def scans_by_room(client):
    return {room["name"]: room["scans"] for room in client.get("rooms")}


def live_rooms(client):
    """All that name a room outside the survey and the history."""
    fixes = [device["fix"] for device in client.get("devices")] + [past["fix"] for past in client.get("replay")]
    fixes += [scan["fix"] for scan in client.get("scans")]
    named = {room for fix in fixes for room in (fix["room"], *dict(fix["rooms"]))}
    return named - {None} | set(client.get("occupancy")["rooms"])


def test_a_room_is_shown_as_first_spelt_on_every_route(empty, flat):
    empty.send(flat.scan("hall"), room="Büro")
    empty.send(flat.scan("hall"), room=unicodedata.normalize("NFD", "BÜRO"))
    assert find3(empty, flat.scan("hall"), l="Büro").json()["success"]
    assert empty.call("POST", "learning", {"device": "tag", "room": "büro"})["label"]["room"] == "Büro"
    empty.send(flat.scan("hall"), "tag")
    empty.call(
        "POST", "scans", [{"device": "tag", "room": room, "wifi": flat.scan("study")} for room in ("Den", "den")]
    )
    assert scans_by_room(empty) == {"Büro": 4, "Den": 2}
    assert empty.call("PUT", "layout", {"doors": [["büro", "DEN"]]})["doors"] == [["Büro", "Den"]]
    empty.call("POST", "rooms/rename", {"old": "den", "new": "DEN"})
    empty.call("DELETE", "rooms", name="BÜRO")
    assert (scans_by_room(empty), empty.get("twins")) == ({"DEN": 2}, [])


def test_a_device_is_shown_as_first_spelt_on_every_route(home, flat):
    home.call("POST", "learning", {"device": "Pixel", "room": "attic"})
    find3(home, flat.scan("hall"), d="Pixel")
    home.call(
        "POST", "scans", [{"device": name, "wifi": flat.scan("hall")} for name in ("PIXEL", "Tag", "tag", "SURVEYOR")]
    )
    home.call("PATCH", "devices", [{"name": "pixel", "title": "Mine"}])
    devices = [(device["name"], device["scans"], device["title"]) for device in home.get("devices")]
    assert devices == [("Pixel", 2, "Mine"), ("Tag", 2, None), ("surveyor", 1, None)]
    assert scans_by_room(home)["attic"] == 2
    for path in ("history", "replay", "scans"):
        assert {row["device"] for row in home.get(path, device="pixel")} == {"Pixel"}
    home.call("DELETE", "device", name="TAG")
    assert home.request("GET", "device?name=Tag").status_code == 404


@pytest.mark.parametrize(
    "spell", [lambda mac: mac.replace(":", "").upper(), "{}:".format, lambda mac: mac.replace(":0", ":")]
)
def test_a_mac_address_is_one_emitter_however_it_is_spelt(home, flat, spell):
    scan = {spell(mac): level for mac, level in flat.scan("study").items()}
    assert home.send(scan)["fixes"][0]["room"] == "study"


def test_a_reading_of_0_dbm_is_none(home, flat):
    reply = home.send(flat.scan("study") | {flat.emitters[0]: 0})
    assert (reply["fixes"][0]["room"], reply["dropped_readings"]) == ("study", 1)


def test_an_enrolled_mac_address_matches_what_receivers_call_it(server, empty, clock, wait_for):
    empty.call("PATCH", "devices", [{"name": "AC:23:3F:A0:00:01", "enrolled": True}])
    body = {"f": empty.keys["scan_key"], "d": "pi", "s": {"bluetooth": {"ac:23:3f:a0:00:01": -50}}}
    assert empty.http.post("/passive", json=body).json()["success"]
    wait_for(lambda: empty.get("scans"))
    server.hub.loop.call_soon_threadsafe(server.hub.sites[empty.name].receivers.hear, "node", "ac233fa00001", -60)
    clock.now += 10
    wait_for(lambda: "node" in empty.get("scans")[0]["readings"]["bluetooth"])
    assert len(empty.get("devices")) == 1 and empty.get("nearby") == []


def test_an_empty_passive_report_is_a_sign_of_life(empty, clock, wait_for):
    for heard in ({"aa:00:00:00:00:01": -50}, {}):
        clock.now += 60
        assert find3(empty, heard, path="/passive", d="pi").json()["success"]
        wait_for(lambda: [(r["name"], r["seen"]) for r in empty.get("health")["receivers"]] == [("pi-wifi", clock.now)])


def test_a_bound_key_covers_one_twin_and_no_passive_report(twins, flat):
    key = twins.new_key("scan", "read", device="phone")
    assert [device["name"] for device in twins.get("devices", key)] == ["phone"]
    assert [stay["room"] for stay in twins.get("history", key)] == ["hall", None]
    assert twins.request("GET", "device?name=Phone", key).status_code == 403
    assert find3(twins, flat.scan("hall"), key, "/passive").status_code == 403
    find3(twins, flat.scan("study"), twins.new_key("scan", device="Phone"), d="Phone")
    assert [(device["name"], device["scans"]) for device in twins.get("devices")] == [("Phone", 2), ("phone", 1)]
    twins.call("DELETE", "device", name="phone")
    assert twins.request("GET", "devices", key).status_code == 401


def test_twins_stay_apart_through_an_import_until_they_are_merged(twins, empty):
    assert empty.request("POST", "import", content=twins.request("GET", "export").content).status_code == 204
    assert empty.get("twins") == [
        {"kind": "room", "names": ["kitchen", "Kitchen"]},
        {"kind": "device", "names": ["Phone", "phone"]},
    ]
    empty.call("POST", "twins/merge", {"kind": "room", "into": "Kitchen"})
    empty.call("POST", "twins/merge", {"kind": "device", "into": "phone"})
    assert (empty.get("twins"), scans_by_room(empty)["Kitchen"]) == ([], 25)
    assert [(d["name"], d["scans"], d["fix"]["room"]) for d in empty.get("devices")] == [("phone", 2, "study")]
    assert [stay["room"] for stay in empty.get("history", device="Phone")] == ["hall", None, "study"]
    assert [past["device"] for past in empty.get("replay")] == ["phone"] * 2


def test_the_command_lists_and_merges_twins(twins, server, cli):
    def command(*options):
        return cli("site", "twins", twins.name, "--data", server.store.folder, *options)

    assert command().out == "rooms: 'kitchen', 'Kitchen'\ndevices: 'Phone', 'phone'\n"
    assert "exactly 'PHONE'" in command("--keep", "PHONE").err
    assert command("--keep", "phone").out == "rooms: 'kitchen', 'Kitchen'\n"
    command("--merge")
    assert ("No two" in command().err, scans_by_room(twins)["kitchen"]) == (True, 25)


def test_a_renamed_room_is_gone_at_once_and_for_good(home, flat):
    home.send(flat.scan("study"), "silent")
    home.call("POST", "learning", {"device": "phone", "room": "study"})
    home.call("POST", "rooms/rename", {"old": "study", "new": "office"})
    assert home.send(flat.scan("study"))["fixes"][0]["room"] == "office"  # from the model before
    assert live_rooms(home) == set(scans_by_room(home)) == {"kitchen", "hall", "office"}
    home.call("POST", "rooms/rename", {"old": "hall", "new": "study"})
    refit(home.store)
    home.get("model")
    home.send(flat.scan("hall"), "tablet")
    assert [past["fix"]["room"] for past in home.get("replay")] == ["office", "office", "study"]


def test_undoing_a_merge_parts_the_fixes_again(home, flat):
    for room in ("hall", "study"):
        home.send(flat.scan(room), room)
    home.call("POST", "rooms/rename", {"old": "study", "new": "hall"})
    assert [past["fix"]["room"] for past in home.get("replay")] == ["hall", "hall"]
    home.call("POST", "edits/undo", {"version": home.get("edits")["version"]})
    assert [past["fix"]["room"] for past in home.get("replay")] == ["hall", "study"]


def test_a_forgotten_room_is_gone_at_once_until_it_is_restored(home, flat, clock):
    home.send(flat.scan("study"), "silent")
    home.call("POST", "learning", {"device": "phone", "room": "Study"})
    clock.now += 1
    home.call("DELETE", "rooms", name="study")
    assert home.send(flat.scan("study"))["fixes"][0]["status"] == "unknown"
    assert live_rooms(home) == set(scans_by_room(home)) == {"kitchen", "hall"}
    assert home.get("occupancy")["elsewhere"] == ["phone", "silent"]
    home.call("POST", "edits/undo", {"version": home.get("edits")["version"]})
    assert home.get("replay")[0]["fix"]["room"] == "study"


def test_erasing_a_device_takes_its_name_off_the_survey(home, flat):
    home.send(flat.scan("hall"), "secret phone", room="hall")
    for name in ("secret phone", "surveyor"):
        home.call("DELETE", "device", name=name)
    assert len({session["device"] for session in home.get("sessions")}) == 2
    text = home.request("GET", "tables/survey").text
    assert "secret" not in text and "surveyor" not in text and scans_by_room(home)["hall"] == 25


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_learning_the_surveys_own_download_adds_nothing(server, home, flat, clock, cli, tmp_path, format):
    home.call("POST", "learning", {"device": "=phone", "room": "hall"})
    clock.now += 0.1234567
    home.send({"AA-BB-CC-00-00-01": -50.123456, "b": -60}, "=phone")
    home.send(flat.scan("hall"), room="attic", time=12, x=1 / 3, y=2, heading=10)
    (file := tmp_path / f"survey.{format}").write_bytes(home.request("GET", f"tables/survey?format={format}").content)
    home.call("POST", "rooms/rename", {"old": "attic", "new": "loft"})
    outcome = cli("site", "learn", home.name, file, "--data", server.store.folder)
    assert "Added 0 scans" in outcome.err and "74 already there" in outcome.err


def test_what_is_drawn_outlasts_a_file_of_doors_and_an_import(server, home, empty, cli, tmp_path):
    outlines = [{"room": "hall", "points": [[0, 0], [1, 0], [1, 1]]}]
    drawn = home.call("PUT", "layout", {"outlines": outlines})["outlines"]
    (table := tmp_path / "survey.csv").write_text("scan,room,emitter,rssi\n1,HALL,a,-40\n")
    (doors := tmp_path / "doors.toml").write_text('doors = [["Hall", "study"]]')
    cli("site", "learn", home.name, table, "--layout", doors, "--data", server.store.folder)
    assert (home.get("layout")["outlines"], home.get("layout")["doors"]) == (drawn, [["hall", "study"]])

    exported = home.request("GET", "export").content
    empty.call("PUT", "layout", {"doors": [["a", "b"]], "floors": [{"floor": 1, "name": "Loft"}]})
    assert "what is drawn" in empty.request("POST", "import", content=exported).json()["detail"]
    empty.call("PUT", "layout", {"doors": []})
    with empty.store.database.writing() as connection:
        picture = {"name": "plan", "media_type": "image/png", "width": 1, "height": 1, "data": b""}
        connection.execute(schema.plans.insert(), picture | {"site": empty.store.id})
    assert empty.request("POST", "import", content=exported).status_code == 204
    layout = empty.get("layout")
    assert (layout["outlines"], layout["floors"][0]["name"], len(empty.get("pictures"))) == (drawn, "Loft", 1)
