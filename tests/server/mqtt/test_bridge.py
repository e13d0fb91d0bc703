import json
import subprocess
import time

import pytest

from roomprint import RoomprintError
from roomprint.learning.sites import refit
from roomprint.server.live import occupancy
from roomprint.server.sinks import homeassistant
from roomprint.store import Store
from roomprint.store.access.keys import Keys
from roomprint.store.edits import Edits, Rename

FOREIGN = {"ee:00:00:00:00:01": -50}


def records(scan):
    return "".join(f"{mac.replace(':', '')}{-level:02.0f}" for mac, level in scan.items())


def test_room_unknown_away_and_unavailable_are_distinct_also_after_restarts(broker, bridged, flat, wait_for):
    server, assistant = bridged(), broker.client("#")
    home, cabin = server.add_site("home", learned=True), server.add_site("cabin")
    cabin.call("PATCH", "settings", {"mqtt": True, "away_seconds": 1})
    home.send(flat.scan("kitchen"), "phone")
    home.send(FOREIGN, "visitor")
    cabin.send(FOREIGN, "leaver")
    states = {"phone": "kitchen", "visitor": "unknown", "leaver": "away"}
    wait_for(lambda: assistant.sensors() == states)
    assert not any(key in str(assistant.messages) for key in home.keys.values())

    restarted = broker.client("#")
    wait_for(lambda: restarted.sensors() == states)
    server.stop()
    wait_for(lambda: assistant.sensors() == dict.fromkeys(states, "unavailable"))
    bridged()
    wait_for(lambda: assistant.sensors() == states)


def test_a_killed_server_is_unavailable_and_its_old_room_is_not_shown_again(broker, spawn, bridged, tmp_path, wait_for):
    with Store(tmp_path / "data") as store:
        site = store.add_site("home")
        site.configure(away_seconds=2)
        keys = Keys(store.database).add_usual(site.id)
    (tmp_path / "password").write_text(f"{broker.password}\n")
    process = spawn("--data", tmp_path / "data", "--mqtt", broker.url, "--mqtt-password-file", tmp_path / "password")
    assistant = broker.client("#")
    process.ready().client(site, keys).send(FOREIGN)
    wait_for(lambda: assistant.sensors().get("phone") in ("unknown", "away"))
    process.kill()
    wait_for(lambda: assistant.sensors() == {"phone": "unavailable"})
    assert broker.password not in process.log.read_text()

    assistant.publish("roomprint/home/phone/state", {"state": "kitchen"}, retain=True)
    wait_for(lambda: "kitchen" in assistant.latest.get("roomprint/home/phone/state", ""))
    assistant.messages.clear()
    bridged()
    wait_for(lambda: assistant.sensors() == {"phone": "away"})
    topics = [topic for topic, *_ in assistant.messages]
    assert topics.index("roomprint/home/phone/state") < topics.index("roomprint/status")


def test_a_broker_that_starts_late_and_restarts(broker, bridged, flat, wait_for, caplog):
    broker.stop()
    home = bridged().add_site(learned=True)
    home.send(flat.scan("kitchen"))
    wait_for(lambda: "cannot be reached" in caplog.text)
    broker.start()
    first = broker.client("#")
    wait_for(lambda: first.sensors() == {"phone": "kitchen"})

    broker.stop()
    for _ in range(4):
        home.send(flat.scan("study"))
    broker.start()
    second = broker.client("#")
    wait_for(lambda: second.sensors() == {"phone": "study"})
    second.publish("espresense/devices/tag/hall", {"rssi": -60})
    wait_for(lambda: home.get("nearby"))


def test_a_wrong_password_is_named_but_not_shown(bridged, wait_for, caplog):
    bridged(mqtt_password="mistaken")
    wait_for(lambda: "Check the user and the password" in caplog.text)
    assert "mistaken" not in caplog.text


def test_tls_checks_the_certificate(broker, bridged, program, tmp_path, wait_for, caplog):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=broker"
    files = "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    url = broker.secure(certificate, key)
    with pytest.raises(RoomprintError, match="Cannot read certificates"):
        bridged(mqtt=f"{url}?ca={key}")
    doubting = bridged(mqtt=url)
    wait_for(lambda: "certificate verify failed" in caplog.text)
    doubting.stop()
    assert broker.retained() == {}
    bridged(mqtt=f"{url}?ca={certificate}")
    wait_for(lambda: broker.retained() == {"roomprint/status": "online"})


def test_a_late_will_of_an_earlier_process_is_corrected(broker, bridged, wait_for):
    bridged()
    earlier = broker.client("roomprint/status")
    wait_for(lambda: earlier.latest)
    earlier.publish("roomprint/status", "offline", retain=True)
    wait_for(lambda: [payload for _, payload, _ in earlier.messages[-2:]] == ["offline", "online"])


def test_erasing_clears_retained_topics_also_if_done_meanwhile(broker, bridged, start_server, wait_for):
    server, assistant = bridged(), broker.client("#")
    others = {"homeassistant/sensor/boiler/heat/config": "{}", "ward/home/cart/state": "{}"}
    home, cabin = server.add_site("home"), server.add_site("cabin")
    for device in ("first", "second", "third"):
        home.send(FOREIGN, device)
    cabin.call("PATCH", "settings", {"mqtt": True})
    cabin.send(FOREIGN, "fourth")
    wait_for(lambda: len(assistant.sensors()) == 4)
    home.call("DELETE", "device", name="first")
    server.store.remove_site(cabin.store)
    wait_for(lambda: assistant.sensors().keys() == {"second", "third"})
    wait_for(lambda: len(broker.retained()) == 7)

    server.stop()
    for topic, payload in others.items():
        assistant.publish(topic, payload, retain=True)
    alone = start_server()
    home.http = alone.http
    home.call("DELETE", "device", name="second")
    alone.stop()
    bridged()
    wait_for(lambda: "second" not in str(broker.retained()))
    assert len(broker.retained()) == 6 and others.items() <= broker.retained().items()


def test_names_stay_text(broker, bridged, flat, wait_for):
    home, assistant = bridged(find3_topics=True).add_site("home", learned=True), broker.client("#")
    names = {"Küche, 1/2": "kitchen", "{{ 1+1 }} <b>#": "hall", "007": "study"}
    for name, room in names.items():
        Edits(home.store).apply(Rename(old=room, new=name))
    refit(home.store)
    wait_for(lambda: set(home.get("occupancy")["rooms"]) == names.keys())
    for name, room in names.items():
        home.send(flat.scan(room), device=name)
    wait_for(lambda: assistant.sensors() == {name: name for name in names})
    wait_for(lambda: "home/location/{{ 1%2B1 }} <b>%23" in assistant.latest)


def test_a_move_is_sent_at_once_and_a_stay_is_repeated_before_it_expires(broker, bridged, flat, wait_for, monkeypatch):
    monkeypatch.setattr(occupancy, "REFRESH_SECONDS", 3600)
    server, assistant = bridged(), broker.client("#")
    home = server.add_site("home", learned=True)
    wait_for(lambda: assistant.latest.get("roomprint/status"))
    start = time.time() - 100
    for number, room in enumerate(["kitchen"] * 10 + ["hall"] * 5):
        home.send(flat.scan(room), time=start + 5 * number)
    home.call("PATCH", "devices", [{"name": "phone", "title": "My phone"}])
    wait_for(lambda: assistant.sensors() == {"My phone": "hall"})
    assert sum(topic.endswith("/phone/state") for topic, *_ in assistant.messages) <= 4
    assert not any("/location/" in topic for topic in assistant.latest)

    server.stop()
    monkeypatch.setattr(occupancy, "REFRESH_SECONDS", 0.05)
    monkeypatch.setattr(homeassistant, "EXPIRY", 0)
    assistant.messages.clear()
    bridged()
    wait_for(lambda: sum(topic.endswith("/phone/state") for topic, *_ in assistant.messages) > 3)
    assert sum(topic.startswith("homeassistant/sensor/") for topic, *_ in assistant.messages) == 1


def test_find3s_topics(broker, bridged, flat, wait_for, caplog):
    client = broker.client("+/location/#", "roomprint/status")
    client.publish("home/track/stale", records(flat.scan("hall")), retain=True)
    home = bridged(find3_topics=True).add_site("home", learned=True)
    family = home.new_key("scan", adopt="OldFamily")
    wait_for(lambda: client.latest)
    scan = records(flat.scan("study"))
    for topic in (f"{family}/learn/intruder/attic", "nobody/track/intruder", "home/learn/intruder", "home/track/"):
        client.publish(topic, scan)
    client.publish("home/track/intruder", "not a scan at all")
    client.publish("home/learn/surveyor/Attic, 1/2", scan)
    client.publish("OldFamily/track/Phone", scan)
    pushed = json.loads(wait_for(lambda: client.latest.get("home/location/phone")))
    assert (pushed["location"], pushed["sensors"]["f"]) in (("study", "home"), ("attic, 1/2", "home"))
    assert [device["name"] for device in home.get("devices")] == ["phone", "surveyor"]
    assert {room.name for room in home.store.survey.rooms()} == {*flat.rooms, "attic, 1/2"}
    assert "oldfamily" not in f"{client.messages} {caplog.text}".lower()
    assert "home/location/phone" not in broker.retained()


def test_a_server_clears_only_what_it_wrote_and_restores_what_it_owns(broker, bridged, tmp_path, wait_for):
    assistant = broker.client("#")
    bridged().add_site("home").send(FOREIGN)
    wait_for(lambda: assistant.sensors() == {"phone": "unknown"})
    before = broker.retained()
    with Store(tmp_path / "other") as store:
        other = bridged(store=store)
        (trial := other.add_site("home")).send(FOREIGN, "trial")
        wait_for(lambda: "trial" in assistant.sensors())
        trial.call("DELETE", "device", name="trial")
        wait_for(lambda: "trial" not in assistant.sensors())
        other.stop()
    wait_for(lambda: broker.retained() == before)
    assert all(payload for topic, payload, _ in assistant.messages if topic in before)

    for topic in before:
        assistant.publish(topic, "", retain=True).wait_for_publish()
    wait_for(lambda: broker.retained() == before)


def test_a_further_site_is_not_published_until_asked(broker, bridged, wait_for):
    server, assistant = bridged(find3_topics=True), broker.client("#")
    home, ward = server.add_site("home"), server.add_site("ward", learned=True)
    ward.send(FOREIGN, "patient")
    home.send(FOREIGN)
    wait_for(assistant.sensors)
    copy = server.add_site("copy")
    assert copy.request("POST", "import", content=home.request("GET", "export").content).is_success
    assert not copy.get("")["settings"]["mqtt"] and "patient" not in str(assistant.messages)
    ward.call("PATCH", "settings", {"mqtt": True})
    wait_for(lambda: "patient" in assistant.sensors())
    ward.call("PATCH", "settings", {"mqtt": False})
    wait_for(lambda: "ward" not in str(broker.retained()))


def test_the_owner_sets_the_broker_and_it_outlasts_a_restart(broker, start_server, bridged, wait_for):
    server = start_server()
    home, owner = server.add_site("home"), server.owner_key()
    home.send(FOREIGN)
    assert home.request("PUT", "/v1/broker", owner, json={"url": "broker"}).status_code == 422
    home.call("PUT", "/v1/broker", {"url": broker.url, "password": "mistaken"}, owner)
    wait_for(lambda: "password" in (home.get("/v1/broker", owner)["problem"] or ""))
    home.call("PUT", "/v1/broker", {"url": broker.url, "password": broker.password}, owner)
    server.stop()

    server = start_server()
    home.http = server.http
    wait_for(lambda: "phone" in str(broker.retained()))
    assert home.get("/v1/broker", owner) == {"url": broker.url, "origin": "page", "connected": True, "problem": None}
    home.call("DELETE", "/v1/broker", key=owner)
    wait_for(lambda: broker.retained() == {"roomprint/status": "offline"})
    server.stop()
    home.http = bridged().http
    assert home.request("DELETE", "/v1/broker", owner).status_code == 409
