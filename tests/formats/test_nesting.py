"""JSON as people write it."""

import json

import pandas as pd
import pytest

from roomprint import RoomprintError
from roomprint.formats import read

A, B = "aa:bb:cc:00:00:01", "aa:bb:cc:00:00:02"
HEARD = [{A: -50, B: -70}, {A: -51, B: -71}, {A: -80}]
ROOMS = ["den", "den", "hall"]

READINGS = {
    "by emitter": lambda scan: scan,
    "as text": lambda scan: {mac: f"{level} dBm" for mac, level in scan.items()},
    "objects": lambda scan: [
        {"ssid": "net", "BSSID": mac, "level": level, "channel": 6} for mac, level in scan.items()
    ],
    "objects by emitter": lambda scan: {mac: {"ssid": "net", "rssi": level} for mac, level in scan.items()},
    "lists": lambda scan: [["12", mac, 2437, str(level)] for mac, level in scan.items()],
    "names only": lambda scan: [{"name": mac, "signal": level} for mac, level in scan.items()],
}


def labelled(scans):
    return [{"room": room, "seen": scan} for room, scan in zip(ROOMS, scans, strict=True)]


SHAPES = {
    "list": labelled,
    "wrapped": lambda scans: {
        "name": "May",
        "config": {"cutoff": -90},
        "beacons": [],
        "export": {"items": labelled(scans)},
    },
    "by id": lambda scans: {"samples": {f"-Nx{n}": scan for n, scan in enumerate(labelled(scans))}},
    "by name": lambda scans: {f"{ROOMS[n]}_{n}": {"name": ROOMS[n], "found": scan} for n, scan in enumerate(scans)},
    "under rooms": lambda scans: {"rooms": {"den": scans[:2], "hall": scans[2:]}},
    "objects under rooms": lambda s: {"places": {"den": [{"seen": s[0]}, {"seen": s[1]}], "hall": [{"seen": s[2]}]}},
    "numbered under rooms": lambda scans: {"rooms": {"den": dict(enumerate(scans[:2])), "hall": {0: scans[2]}}},
    "inside rooms": lambda scans: [{"name": "den", "scans": scans[:2]}, {"name": "hall", "scans": scans[2:]}],
    "wrapped rooms": lambda s: {"data": [{"label": "den", "runs": s[:2]}, {"label": "hall", "runs": s[2:]}]},
    "nested label": lambda scans: [{"meta": {"room": ROOMS[n]}, "payload": {"aps": s}} for n, s in enumerate(scans)],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_scans(save, shape):
    for name, spelt in READINGS.items():
        scans = read(save(json.dumps(SHAPES[shape](list(map(spelt, HEARD))))))
        assert (scans.dicts(), list(scans.room)) == (HEARD, ROOMS), name


@pytest.mark.parametrize(
    "rooms", [("den", "hall"), ("Küche", "Flur"), ("room 1", "room 2"), ("network closet", "hall")]
)
@pytest.mark.parametrize("scans", [HEARD[0], [HEARD[0]]])
def test_keys_are_rooms_only_when_said_to_be(save, rooms, scans):
    path = save(json.dumps(dict.fromkeys(rooms, scans)))
    with pytest.raises(RoomprintError, match=r"--read 'path=\{room\}' for rooms"):
        read(path)
    found = read(path, path="{room}")
    assert (found.dicts(), tuple(found.room)) == ([HEARD[0]] * 2, rooms)


@pytest.mark.parametrize("orient", ["columns", "split"])
def test_a_frame_by_its_columns_is_refused_and_its_records_are_read(save, orient):
    frame = pd.DataFrame(HEARD).assign(room=ROOMS)
    with pytest.raises(RoomprintError, match=r'by its columns.*orient="records"'):
        read(save(frame.to_json(orient=orient)))
    assert read(save(frame.to_json(orient="records"))).dicts() == HEARD


def test_lists_of_levels_are_one_scan_only_as_its_readings():
    assert read({"wifi": {A: [-50, -51]}}).dicts() == [{A: -50}]
    with pytest.raises(RoomprintError, match="No column holds"):
        read({A: [-50, -51], B: [-70, -71]})


def test_a_scan_of_one_named_emitter_is_not_lost(save):
    heard = [{"attic": -50}, {"attic": -51, "shed": -70}, {"attic": -80}]
    for shape in SHAPES.values():
        assert read(save(json.dumps(shape(heard)))).dicts() == heard


def test_positions_come_up_and_other_sensors_stay_out():
    pose = {"position": {"x": -20.5, "y": -31, "z": 0}, "orientation": {"x": 0.1, "y": 0.2, "w": 1}}
    scans = read(
        [
            {"pose": pose, "magnetic": {"a": -21, "b": -40}, "wifiScans": {A: -50}, "bleScans": [[B, -60]]},
            {"position": [-30, -40], "magnetic": [-21, -40, -33], "wifiScans": []},
            {"location": {"x": 1, "y": 2}, "bssids": [A], "rssis": [-55]},
        ]
    )
    assert scans.dicts() == [{A: -50, B: -60}, {}, {A: -55}]
    assert (list(scans.x), list(scans.y), list(scans.kinds)) == ([-20.5, -30, 1], [-31, -40, 2], [0, 1])
    assert not scans.has("room")


@pytest.mark.parametrize("other", [{"notes": []}, {"limits": [-50, -60]}, {"radio": {"tx": -59, "floor_": -95}}])
@pytest.mark.parametrize("scan", [{A: -50}, {"readings": {A: -50}}, {"emitter": A, "rssi": -50}])
def test_other_numbers_beside_the_readings_stay_out(scan, other):
    assert read([scan | {f"about {key}": value for key, value in other.items()}]).dicts() == [{A: -50}]


def test_rows_under_any_key_stay_rows(save):
    rows = [{"time": n, "mac": mac, "rssi": level} for n, scan in enumerate(HEARD) for mac, level in scan.items()]
    assert read(save(json.dumps({"results": rows}))).dicts() == HEARD


def test_appended_documents(save):
    assert read(save("".join(json.dumps(scan, indent=1) for scan in labelled(HEARD)))).dicts() == HEARD
    assert read(save("".join(json.dumps(READINGS["objects"](scan)) + "\n" for scan in HEARD))).dicts() == HEARD
    assert read(save(json.dumps(READINGS["lists"](HEARD[0])))).dicts() == HEARD[:1]
    assert read(save(json.dumps([READINGS["lists"](scan) for scan in HEARD]))).dicts() == HEARD


def test_keys_that_could_be_anything_need_a_path(save):
    path = save(json.dumps({"export": {"ada": HEARD[:2], "max": HEARD[2:]}}))
    with pytest.raises(RoomprintError, match=r"keys 'ada', 'max'.* --read 'path=export/\{device\}'"):
        read(path)
    scans = read(path, path="export/{device}")
    assert (scans.dicts(), list(scans.device), scans.has("room")) == (HEARD, ["ada", "ada", "max"], False)
    assert read(path, path="export/*").dicts() == HEARD
    assert read(path, path="export/max").dicts() == HEARD[2:]
    with pytest.raises(RoomprintError, match=r"No scan lies on the path 'max'\. They lie under 'export/ada'"):
        read(path, path="max")


def test_the_path_that_is_advised_loses_no_scan(save):
    path = save(json.dumps({day: {"ada": HEARD, "max": HEARD} for day in ("2026-03-14", "2026-03-15")}))
    with pytest.raises(RoomprintError, match=r"'path=\*/\{room\}'"):
        read(path)
    assert len(read(path, path="*/{room}")) == 12


def test_dates_and_counters_are_no_rooms_nor_emitters(save, caplog):
    numbered = [{f"ap{n}": one for n, one in enumerate(READINGS["objects"](scan))} for scan in HEARD]
    for content in ({"14.03.2026": HEARD[:2], "15.03.2026": HEARD[2:]}, {f"scan {n}": numbered[n] for n in range(3)}):
        scans = read(save(json.dumps(content)))
        assert (scans.dicts(), scans.has("room")) == (HEARD, False)
    assert "Left out the keys" in caplog.text


def test_a_pair_that_may_be_degrees_is_left_to_be_named(caplog):
    records = [{"gps": [52.52, 13.4], "wifi": HEARD[0]}]
    assert not read(records).has("x") and "Left out the columns 'gps.0', 'gps.1'" in caplog.text
    assert read(records, latitude="gps.0", longitude="gps.1").latitude.tolist() == [52.52]


def test_a_name_is_a_room_unless_it_is_said_to_be_something_else(save, caplog):
    path = save(json.dumps([{"name": "ada", "scans": HEARD}]))
    assert set(read(path).room) == {"ada"} and "Took 'name' as room" in caplog.text
    assert not read(path, device="name").has("room")


def test_readings_may_have_ranges():
    scans = read([{"readings": [{"mac": A, "rssi": -50, "range_mm": 2500}, {"mac": B, "range_mm": 4000}]}])
    assert (scans.dicts(), scans.ranges.readings.value.tolist()) == ([{A: -50}], [2.5, 4])


def test_two_bands_are_one_scan_and_a_key_is_its_id(save):
    scans = read(save(json.dumps({key: {"wifi_2g": {A: -50}, "wifi_5g": {B: -70}} for key in ("101", "102")})))
    assert (scans.dicts(), list(scans.id)) == ([HEARD[0]] * 2, ["101", "102"])


def test_a_nested_value_is_no_room():
    assert not read([{"location": {"wing": "east"}, "wifi": HEARD[0]}]).has("room")
