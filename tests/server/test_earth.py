"""A site on the earth: anchoring, GeoJSON, labels in degrees, and the geolocate API."""

import gzip
import json

import pytest

from roomprint.core.earth import Anchor
from roomprint.learning.sites import refit

ANCHOR = Anchor(47.0, 8.0, bearing=30)
ROOMS = ("kitchen", "hall", "study")
OUTLINES = [
    {"room": room, "points": [[5 * i, 0], [5 * i + 5, 0], [5 * i + 5, 4], [5 * i, 4]]} for i, room in enumerate(ROOMS)
]


def degrees(x, y):
    return dict(zip(("latitude", "longitude"), map(float, ANCHOR.degrees(x, y)), strict=True))


def anchored(site):
    known = [{"x": x, "y": y} | degrees(x, y) for x, y in ((0, 0), (15, 4))]
    site.call("PUT", "layout", {"outlines": OUTLINES, "doors": [["hall", "kitchen"]], "anchor": known})
    return site


def geolocate(site, scan, key="read", path="/v1/geolocate", **extra):
    networks = [
        {"macAddress": mac.upper().replace(":", "-"), "signalStrength": dbm} | extra for mac, dbm in scan.items()
    ]
    body = {"considerIp": False, "cellTowers": [], "wifiAccessPoints": networks}
    return site.http.post(path, params={"key": site.keys.get(f"{key}_key", key)}, json=body)


def reason(reply):
    return reply.status_code, reply.json()["error"]["errors"][0]["reason"]


def metres(reply):
    return [float(axis) for axis in ANCHOR.metres(*reply.json()["location"].values())]


def test_a_survey_in_degrees_gives_fixes_and_geolocations_in_degrees(empty, flat):
    spots = {room: degrees(5 * i + 2.5, 2) for i, room in enumerate(ROOMS)}
    scans = [
        {"device": "surveyor", "session": f"{room} {visit}", "wifi": flat.scan(room)} | spot
        for visit in range(2)
        for room, spot in spots.items()
        for _ in range(10)
    ]
    assert empty.request("POST", "scans", "scan", json=scans).status_code == 403
    assert empty.get("layout")["anchor"] is None
    assert empty.call("POST", "scans", scans, "learn")["learned"] == 60
    refit(empty.store)
    empty.get("model")
    (fix,) = empty.send(flat.scan("study"))["fixes"]
    assert ANCHOR.metres(fix["latitude"], fix["longitude"]) == pytest.approx((12.5, 2), abs=1.5)
    assert empty.device()["fix"]["latitude"] == fix["latitude"]
    assert empty.get("replay", device="phone")[0]["fix"]["latitude"] == pytest.approx(fix["latitude"], abs=1e-7)
    assert "latitude" in empty.request("GET", "tables/fixes").text
    assert metres(geolocate(empty, flat.scan("kitchen"))) == pytest.approx([2.5, 2], abs=1.5)
    swapped = {"device": "phone", "latitude": 8, "longitude": 47}
    assert "swapped" in empty.request("POST", "learning", json=swapped).json()["detail"]

    empty.call("PUT", "layout", {"anchor": empty.get("layout")["anchor"] | {"latitude": 48}})
    assert empty.get("replay", device="phone")[0]["fix"]["latitude"] == pytest.approx(48, abs=1e-3)
    assert empty.device()["fix"]["latitude"] == pytest.approx(48, abs=1e-3)

    anchor, before = Anchor(**empty.get("layout")["anchor"]), empty.device()["fix"]
    empty.call("POST", "edits", {"version": empty.get("edits")["version"], "edit": {"do": "scale", "factor": 2}})
    after = empty.device()["fix"]
    assert anchor.metres(after["latitude"], after["longitude"]) == pytest.approx((after["x"], after["y"]), abs=0.02)
    assert after["radius"] == pytest.approx(2 * before["radius"], abs=0.02)


def test_a_scaled_plan_stays_where_it_is_on_the_earth(home, flat):
    anchored(home).call("POST", "edits", {"version": 1, "edit": {"do": "scale", "factor": 1.08, "origin": [-90, 50]}})
    assert metres(geolocate(home, flat.scan("hall"))) == pytest.approx([7.5, 2], abs=0.01)
    assert metres(geolocate(home, flat.scan("study"))) == pytest.approx([12.9, 2], abs=0.01)


def test_geolocate_answers_with_a_rooms_circle_and_stores_nothing(home, flat):
    assert reason(geolocate(home, flat.scan("hall"))) == (404, "notFound")
    anchored(home)
    before = gzip.decompress(home.request("GET", "export").content).count(b"\n")
    reply = geolocate(home, flat.scan("hall"), home.new_key("read", device="laptop"), "/geolocation/v1/geolocate")
    assert (metres(reply), reply.json()["accuracy"]) == (pytest.approx([7.5, 2], abs=0.01), 3.2)
    assert gzip.decompress(home.request("GET", "export").content).count(b"\n") == before + 2  # the export and the key

    one = {flat.emitters[0]: -45, "aa:aa:aa:00:00:01": -50}
    assert (
        reason(geolocate(home, one)) == reason(geolocate(home, flat.scan("hall"), ssid="a_nomap")) == (404, "notFound")
    )
    assert reason(geolocate(home, one, "scan")) == reason(geolocate(home, one, "")) == (400, "keyInvalid")
    assert reason(home.http.post("/v1/geolocate", params={"key": home.keys["read_key"]}, content="{")) == (
        400,
        "parseError",
    )


@pytest.mark.parametrize("name", ["layout.geojson", "layout.imdf.zip"])
def test_a_plan_goes_out_and_comes_in_at_the_same_place(home, empty, name):
    assert "no anchor" in home.request("GET", name).json()["detail"]
    entry = empty.request("PUT", "layout.geojson", content=anchored(home).request("GET", name, "read").content).json()
    layout = empty.get("layout")
    assert [sorted(door) for door in layout["doors"]] == [["hall", "kitchen"]]
    corners = {o["room"]: sorted([round(x, 1), round(y, 1)] for x, y in o["points"]) for o in layout["outlines"]}
    assert corners == {outline["room"]: sorted(outline["points"]) for outline in OUTLINES}
    empty.call("POST", "edits/undo", {"version": entry["version"]})
    assert empty.get("layout")["outlines"] == []


def test_degrees_are_not_mixed_with_metres_that_have_no_anchor(home, empty, flat):
    empty.send(flat.scan("hall"), x=1, y=2)
    plan = anchored(home).request("GET", "layout.geojson").content
    scan = {"device": "phone", "wifi": flat.scan("hall")} | degrees(1, 2)
    for reply in (empty.request("PUT", "layout.geojson", content=plan), empty.request("POST", "scans", json=scan)):
        assert "Anchor it first" in reply.json()["detail"]
    for content in (b"", b"\x89PNG", plan[:-9], json.dumps({"type": "FeatureCollection", "features": []}).encode()):
        reply = home.request("PUT", "layout.geojson", content=content)
        assert reply.status_code == 422 and "upload" not in reply.text, reply.text
    assert len(home.get("layout")["outlines"]) == 3


def test_an_upload_keeps_placed_receivers_and_a_damaged_one_is_called_so(home):
    anchored(home).call("PUT", "layout", home.get("layout") | {"emitters": [{"id": "a", "x": 1, "y": 1}]})
    plan = json.loads(home.request("GET", "layout.geojson").content)
    plan["features"] = [feature for feature in plan["features"] if feature["geometry"]["type"] != "Point"]
    home.call("PUT", "layout.geojson", plan)
    assert [emitter["id"] for emitter in home.get("layout")["emitters"]] == ["a"]
    cut = home.request("GET", "layout.imdf.zip").content[:-200]
    assert "damaged" in home.request("PUT", "layout.geojson", content=cut).json()["detail"]
