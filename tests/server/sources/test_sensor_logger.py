"""Sensor Logger's pushes, from simulated phones."""

import io
import time

import numpy as np
import pytest
import sqlalchemy as sa
from scipy.spatial.transform import Rotation

from roomprint.core.pedometer import Pedometer
from roomprint.learning.sites import refit
from roomprint.server.live.gathering import Gathering, Sighting
from roomprint.server.sources.sensor_logger import Push
from roomprint.simulation import Building
from roomprint.simulation.phone import sensed_walk
from roomprint.simulation.pushes import pushes
from roomprint.store import Record, archive
from roomprint.store.engine import schema
from roomprint.store.knowledge.walks import Walks
from roomprint.store.tracks import paces
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.history import History

BUILDING = Building(rooms=6, emitters=12)

pytestmark = pytest.mark.usefixtures("no_refits")


def post(site, message, key="scan", device="phone"):
    params = {"key": site.keys.get(f"{key}_key", key)} | ({"device": device} if device else {})
    return site.request("POST", "sources/sensorlogger", None, json=message, params=params)


def send(site, messages, clock, **options):
    """Each arrives just as it was recorded."""
    for message in messages:
        clock.now = max(entry["time"] for entry in message["payload"]) / 1e9 + 0.1
        reply = post(site, message, **options)
        assert reply.status_code == 200, reply.text


def recording(seconds=4, ago=5, period=1.0, **options):
    return pushes(*sensed_walk(BUILDING, seconds, stay=0.1, **options), time.time() - ago, period)


def stored_paces(site):
    with site.store.database.writing() as connection:
        device = Devices(site.store).lock(connection, ["phone"], ())["phone"]
        return paces.between(connection, site.store.id, device, 0, np.inf)


def without(message, *sensors):
    return message | {"payload": [entry for entry in message["payload"] if entry["name"] not in sensors]}


def test_samples_become_the_same_steps_as_in_a_file_and_are_kept_for_hours_only(empty, clock):
    scans, samples = sensed_walk(BUILDING, 90, stay=1)
    send(empty, pushes(scans, samples, clock.now, period=3), clock)
    stored, (_, counted) = stored_paces(empty), Pedometer().count(samples)
    assert len(stored) == len(counted) > 100
    for column in ("length", "heading", "field"):
        np.testing.assert_allclose(stored[column], counted[column], atol=1e-3)
    assert empty.device()["scans"] == len(scans)
    assert empty.get("scans")[0]["readings"] == {"wifi": scans.dicts()[-1]}

    with empty.store.database.reading() as connection:
        assert connection.execute(schema.paces.select()).all()
    history, settings = History(empty.store), empty.store.status().settings
    history.purge(settings, clock.now + 3600)
    assert len(stored_paces(empty)) == len(counted)
    history.purge(settings, clock.now + 5 * 3600)
    assert len(stored_paces(empty)) == 0


def test_erasing_a_phone_takes_its_steps_and_leaves_its_walk_without_its_name(empty, clock):
    walk(empty, clock, 0)
    assert empty.request("DELETE", "device", params={"name": "phone"}).is_success
    with empty.store.database.reading() as connection:
        devices = sa.select(schema.devices.c.id)
        assert not connection.execute(schema.paces.select().where(schema.paces.c.device.not_in(devices))).all()
    ((name, session),) = Walks(empty.store).paces()
    assert name == f"erased device {session}"
    post(empty, recording()[0])
    assert len(stored_paces(empty)) < 3


def test_repeated_and_overtaken_pushes_count_no_step_and_no_scan_twice(empty):
    messages = recording(6, ago=7)
    for number in (0, 1, 1, 3, 2, 2, 4, 5, 0):
        assert post(empty, messages[number]).status_code == 200
    assert empty.device()["scans"] == 3
    stored = stored_paces(empty)
    assert (np.diff(stored["time"]) > 0).all()
    assert 3 < stored["seconds"].sum() < 5


def test_an_iphone_that_does_not_standardise_gives_androids_samples():
    (android,) = recording(period=10)
    apple = []
    for entry in android["payload"]:
        values = entry["values"]
        if entry["name"] in ("accelerometer", "gravity"):
            values = {axis: -value for axis, value in values.items()}
        elif entry["name"] == "orientation":
            turned = Rotation.from_euler("z", -90, degrees=True) * Rotation.from_quat(list(values.values()))
            values = dict(zip(values, turned.as_quat(), strict=True))
        apple.append(entry | {"values": values})
    ours, theirs = (Push.of({"payload": payload}).samples() for payload in (android["payload"], apple))
    np.testing.assert_allclose(theirs.acceleration, ours.acceleration)
    np.testing.assert_allclose(np.abs((theirs.rotation * ours.rotation).sum(axis=1)), 1)


@pytest.mark.parametrize("period", [0.2, 1, 30])
def test_bluetooth_readings_make_the_same_scans_whatever_the_batch_period(period):
    heard = [Sighting(0.05 + 0.5 * n, "bluetooth", "ab"[n % 2], -50.0 - n) for n in range(12)]
    heard.append(Sighting(3.1, "wifi", "router", -40.0))
    gathering, scans = Gathering("one"), []
    for end in np.arange(period, 31, period):
        scans += gathering.scans([one for one in heard if end - period <= one.time < end], end)
    assert scans == [
        (pytest.approx(1.05), {"bluetooth": {"a": -52, "b": -52}}),
        (3.1, {"bluetooth": {"a": -56, "b": -55}, "wifi": {"router": -40}}),
        (pytest.approx(4.55), {"bluetooth": {"a": -59, "b": -59}}),
    ]


def test_a_phone_is_named_by_the_address_or_its_key_or_the_app_and_a_test_push_makes_none(empty):
    assert post(empty, {"messageId": 0, "deviceId": "x", "payload": [{"name": "test"}]}).status_code == 200
    assert empty.get("devices") == []
    beacon = {"name": "bluetooth-DB08D33338EF", "values": {"id": "DB:08:D3:33:38:EF", "rssi": -70}}
    silent = {"name": "bluetooth", "values": {"id": "other", "rssi": None}}
    payload = [entry | {"time": time.time_ns() - s * 10**9} for entry in (beacon, silent) for s in (4, 1)]
    message, bound = {"deviceId": "7f3a", "sessionId": "s", "payload": payload}, empty.new_key("scan", device="own")
    assert post(empty, message, device=None).is_success
    assert post(empty, message, bound, device=None).is_success
    assert post(empty, message, bound, device="other").status_code == 403
    assert [device["name"] for device in empty.get("devices")] == ["7f3a", "own"]
    assert empty.get("scans")[0]["readings"] == {"bluetooth": {"db:08:d3:33:38:ef": -70}}


def in_g(message):
    for entry in message["payload"]:
        if entry["name"] in ("accelerometer", "gravity"):
            entry["values"] = {axis: value / 9.81 for axis, value in entry["values"].items()}
    return message


@pytest.mark.parametrize(
    ("make", "cause", "scans"),
    [
        (lambda: without(recording()[0], "gravity"), "Gravity sensor", 1),
        (lambda: recording(rate=10)[0], "samples at 10 Hz", 1),
        (lambda: in_g(recording()[0]), "not 9.8 m/s²", 1),
        (lambda: recording(ago=-600)[0], "phone's clock is 60", 1),
        (lambda: {"payload": [{"name": "gravity", "time": 1, "values": {"x": []}}]}, "not a push", 0),
        (lambda: [], "not a push", 0),
    ],
)
def test_a_fault_is_told_to_the_phone_and_the_page_and_loses_no_scan(empty, make, cause, scans):
    reply = post(empty, make())
    assert (reply.status_code, cause in reply.text) == (499, True)
    assert empty.get("refusals")[0]["reason"] == reply.text
    assert len(empty.get("scans")) == scans


def walk(site, clock, seed):
    """Survey by a simulated stroll, with a tap every two seconds."""
    scans, samples = sensed_walk(BUILDING, 200, stay=1, seed=seed)
    start = clock.now + 60
    send(site, pushes(scans, samples, start, period=10), clock)
    times = scans.time - scans.time[0] + start
    taps = [{"time": t, "x": x, "y": y} for t, x, y in zip(times, scans.x, scans.y, strict=True)]
    return site.call("POST", "walks", {"device": "phone", "taps": taps})


def test_a_walks_steps_place_its_scans_so_that_a_stop_moves_nothing(empty, clock):
    scans, samples = sensed_walk(BUILDING, 40, stay=0.1)
    samples.acceleration[samples.time < samples.time[0] + 20] = 0, 4.7, 8.6
    start = clock.now
    send(empty, pushes(scans, samples, start, period=10), clock)
    taps = [{"time": start, "x": 0, "y": 0}, {"time": start + 39, "x": 5, "y": 0}]
    added = empty.call("POST", "walks", {"device": "phone", "taps": taps})
    x = [scan["label"]["x"] for scan in empty.get(f"sessions/{added['session']}/scans")]
    assert x[:11] == [0] * 11
    assert x == sorted(x)
    assert x[-1] > 4
    assert empty.get(f"walks/{added['session']}")["steps"] > 15


def test_walks_teach_north_and_the_field_and_steps_then_improve_a_live_track(server, empty, clock):
    empty.store.set_layout(BUILDING.layout)
    for seed in range(3):
        assert "steps" in walk(empty, clock, seed)["summary"]
    reckoner = refit(empty.store).locator.reckoner
    assert np.degrees(reckoner.gait.north) == pytest.approx(25, abs=6)
    assert reckoner.magnetic is not None
    server.run(server.hub.refresh())
    server.run(server.hub.load_model(server.hub.sites[empty.name]))

    scans, samples = sensed_walk(BUILDING, 120, stay=1, seed=9)
    empty.call("PATCH", "devices", [{"name": "heard", "enrolled": True}])
    for message, levels in zip(pushes(scans, samples, clock.now + 60, period=2), scans.dicts(), strict=True):
        heard = Record("heard", message["payload"][-1]["time"] / 1e9, {"wifi": levels}, only_enrolled=True)
        send(empty, [without(message, "wifi")], clock, device="heard")
        server.run(server.hub.submit(server.hub.sites[empty.name], [heard]))
        send(empty, [message], clock, device="with")
        send(empty, [without(message, "accelerometer")], clock, device="without")

    def error(device):
        fixes = [scan["fix"] for scan in reversed(empty.get("scans", device=device, limit=200))]
        return np.nanmean(np.hypot(*(np.array([(fix["x"], fix["y"]) for fix in fixes], float).T - (scans.x, scans.y))))

    assert max(error("with"), error("heard")) < 0.8 * error("without")

    copy = server.add_site()
    archive.restore(copy.store, io.BytesIO(b"".join(archive.export(empty.store))))
    exported, imported = ([own.tobytes() for own in Walks(site.store).paces().values()] for site in (empty, copy))
    assert exported == imported
    server.store.remove_site(copy.store)
