"""Logs of walks, with scans, marks and sensors: written for these tests after each app's own format."""

import json
import zipfile

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

from roomprint import RoomprintError
from roomprint.formats import read, read_inertial

A, B = "aa:bb:cc:00:00:01", "aa:bb:cc:00:00:02"
START = 1_700_000_000_000  # ms
TILT = Rotation.from_euler("xz", [40, 70], degrees=True)
GRAVITY, QUATERNION = TILT.inv().apply([0, 0, 9.8]), TILT.as_quat(canonical=True)
SAMPLES = range(0, 4000, 40)  # ms


def joined(separator, *cells):
    return separator.join(map(str, cells)) + "\n"


def assert_sensors(path, pressure=np.nan):
    walk, scans = read_inertial(path), read(path)
    assert len(walk) == len(SAMPLES)
    assert {*zip(walk.device, walk.session, strict=True)} == {*zip(scans.device, scans.session, strict=True)}
    assert walk.time[0] <= scans.time[0] <= walk.time[-1]
    measured = np.hstack([walk.acceleration, walk.rotation * np.sign(walk.rotation[:, 3:]), walk.field])
    np.testing.assert_allclose(measured, [[*GRAVITY, *QUATERNION, 20, 5, -40]] * len(walk), atol=1e-9)
    np.testing.assert_allclose(walk.pressure, pressure)


def test_getsensordata(save):
    log = f"PRES;0.000;9.0;990.5;3\nWIFI;0.000;9.0;net;{A};2412;-50\n"
    for time in (f"{ms / 1000:.3f}" for ms in SAMPLES):
        log += joined(";", "ACCE", time, 9, *GRAVITY, 3) + joined(";", "MAGN", time, 9, 20, 5, -40, 3)
        log += joined(";", "AHRS", time, 9, 40, 0, 70, *QUATERNION[:3], 3)
    assert_sensors(save(log + "ACCE;4.000;9;0.1"), 990.5)


def test_the_competitions_traces(save):
    trace = f"#\tstartTime:{START}\n#\tSiteID:5a\tFloorName:F2\n#\tBrand:Some\tModel:P1\n"
    trace += joined("\t", START, "TYPE_WAYPOINT", 10, 5)
    for ms in SAMPLES:
        trace += joined("\t", START + ms, "TYPE_ACCELEROMETER", *GRAVITY, 3)
        trace += joined("\t", START + ms, "TYPE_ACCELEROMETER_UNCALIBRATED", 1, 2, 3, 0, 0, 0, 3)
        trace += joined("\t", START + ms, "TYPE_MAGNETIC_FIELD", 20, 5, -40, 3)
        trace += joined("\t", START + ms, "TYPE_ROTATION_VECTOR", *QUATERNION[:3], 3)
    trace += joined("\t", START + 1000, "TYPE_WIFI", "", A, -50, 2412, START).rstrip()
    trace += joined("\t", START + 1200, "TYPE_BEACON", "uuid", 0, 0, -59, -70, 3.5, B, START)
    trace += joined("\t", START + 4000, "TYPE_WAYPOINT", 18, 5)
    scans = read(save(trace))
    assert (scans.dicts(), list(scans.kinds)) == ([{A: -50, B: -70}], [0, 1])
    assert (scans.x[0], scans.y[0], scans.floor[0], scans.building[0], scans.device[0]) == (12, 5, 1, "5a", "P1")
    assert_sensors(save(trace))
    assert list(read(save(trace * 2)).session) == ["scans:1", "scans:2"]


def sensor_logger(platform):
    def rows(times, **values):
        return [{"time": (START + ms) * 10**6, "seconds_elapsed": ms / 1000} | values for ms in times]

    def axes(x, y, z):
        return {"z": z, "y": y, "x": x}

    is_ios = platform == "ios"
    turned = Rotation.from_euler("z", -90 * is_ios, degrees=True) * TILT
    sign = -1 if is_ios else 1
    return {
        "Accelerometer": rows(SAMPLES, **axes(sign * 0.5, 0, 0)),
        "Gravity": rows(SAMPLES, **axes(*(sign * (GRAVITY - [0.5, 0, 0])))),
        "Orientation": rows(SAMPLES, yaw=0, **dict(zip(("qx", "qy", "qz", "qw"), turned.as_quat(), strict=True))),
        "Magnetometer": rows(SAMPLES, **axes(20, 5, -40)),
        "Barometer": rows([0, 2000], relativeAltitude=0, pressure=990.5),
        "WiFi": rows([1000, 3000], ssid="a, b", bssid=A, frequency=2412, level=-50),
        "bluetooth-AABBCC000002": rows([1100], id=B.upper(), rssi=-70) + rows([3100], id=B.upper(), rssi=None),
        "BluetoothMetadata": rows([1100], id=B.upper(), name="tag"),
        "Annotation": rows([2000], text="den"),
        "Metadata": [{"version": 3, "device name": "P1", "platform": platform, "standardisation": "false"}],
    }


@pytest.mark.parametrize("platform", ["android", "ios"])
@pytest.mark.parametrize("form", ["walk.zip", "walk", "walk.json"])
def test_sensor_loggers_exports(save, tmp_path, platform, form):
    sensors = sensor_logger(platform)
    with zipfile.ZipFile(tmp_path / "walk.zip", "w") as archive:
        for name, rows in sensors.items():
            archive.write(save(pl.DataFrame(rows).write_csv(), f"walk/{name}.csv"), f"{name}.csv")
        archive.writestr("TotalAcceleration.csv", "")
    save(json.dumps([{"sensor": name} | row for name in sensors for row in sensors[name]]), "walk.json")
    scans = read(tmp_path / form, room="annotation")
    assert (scans.dicts(), list(scans.room)) == ([{A: -50, B: -70}, {A: -50}], ["", "den"])
    assert (set(scans.device), set(scans.session)) == ({"P1"}, {"walk:1"})
    assert_sensors(tmp_path / form, 990.5)


def test_a_recording_that_lacks_what_is_asked_for(save, tmp_path):
    save("version,device name\n3,P1\n", "walk/Metadata.csv")
    with pytest.raises(RoomprintError, match="Wi-Fi or Bluetooth switched on"):
        read(tmp_path / "walk")
    with pytest.raises(RoomprintError, match="accelerometer and gravity switched on"):
        read_inertial(tmp_path / "walk")
    save("time,ssid\n1,net\n", "walk/WiFi.csv")
    with pytest.raises(RoomprintError, match="lacks a column"):
        read(tmp_path / "walk")
