"""Gateways in and events out, through a real broker."""

import json

from roomprint.store.alerts.events import Event, EventLog

TAG = "C0:00:00:00:00:01"


def test_three_makers_locate_one_tag_together_and_its_events_are_published(broker, bridged, flat, wait_for):
    peer = broker.client("roomprint/+/events")
    peer.publish("ruuvi/AA:BB:CC:00:00:99/C0:00:00:00:00:77", {"rssi": -50, "data": ""}, retain=True)
    peer.publish("home/doorbell/LWT", "online", retain=True)
    home = bridged().add_site(learned=True)
    home.call("PATCH", "settings", {"window_seconds": 0.2, "minimum_receivers": 9})
    home.call("PATCH", "devices", [{"name": TAG, "enrolled": True}])

    def entered(room):
        for number, (gateway, rssi) in enumerate(flat.scan(room).items()):
            packed, tag = gateway.replace(":", ""), TAG.replace(":", "")
            peer.publish(
                *[
                    (f"ruuvi/{gateway.upper()}/{TAG}", {"gw_mac": gateway.upper(), "rssi": rssi, "data": "020106"}),
                    (f"/gw/{packed}/status", json.dumps([{"type": "Unknown", "mac": tag, "rssi": rssi}])),
                    (f"home/{packed.upper()}/BTtoMQTT/{tag}", {"id": TAG, "rssi": rssi}),
                ][number % 3]
            )
        return home.get("events", room=room)["events"]

    for room in ("kitchen", "study"):
        wait_for(lambda: entered(room))  # noqa: B023
    events = home.get("events")["events"]
    wait_for(lambda: [json.loads(payload)["data"] for _, payload, _ in peer.messages][: len(events)] == events)
    assert set(peer.latest) == {f"roomprint/{home.name}/events"}

    peer.publish("home/AABBCC000002/BTtoMQTT/C00000000001", {"id": TAG, "presence": "absent"})
    peer.publish("home/AABBCC000002/LWT", "offline")
    peer.publish("ruuvi/AA:BB:CC:00:00:00/gw_status", {"state": "offline"})
    peer.publish("/gw/aabbcc000001/status", b"\xbb\x00")
    assert [entry["source"] for entry in wait_for(lambda: home.get("health")["unreadable"])] == ["minew"]
    receivers = home.get("receivers")
    assert [receiver["name"] for receiver in receivers] == flat.emitters
    assert [(r["source"], r["silent"]) for r in receivers[:3]] == [("ruuvi", True), ("minew", False), ("theengs", True)]
    assert home.get("nearby") == []


def test_a_burst_of_events_beyond_the_clients_queue_arrives_whole(broker, bridged, flat, wait_for):
    broker.stop()
    broker.start("max_queued_messages 0")  # for the subscriber's sake
    peer, home = broker.client("roomprint/+/events"), bridged().add_site()

    def log(count):
        with home.store.database.writing() as connection:
            EventLog(home.store).append(connection, [Event("silent", 0, "tag") for _ in range(count)])
        home.send(flat.scan("hall"))

    wait_for(lambda: peer.messages or log(1))
    log(1600)
    last = EventLog(home.store).last()
    wait_for(lambda: f'"id":{last}' in peer.messages[-1][1])
    ids = [json.loads(payload)["data"]["id"] for _, payload, _ in peer.messages]
    assert ids == list(range(ids[0], last + 1))


def test_detections_come_over_the_broker_and_bad_ones_are_counted(broker, bridged, wait_for):
    home, peer = bridged().add_site("home"), broker.client("roomprint/status")
    wait_for(lambda: peer.latest)
    peer.publish("roomprint/home/detections", "motion")
    peer.publish("roomprint/home/detections", {"sensor": "pir", "state": "on", "area": "Sluice"})
    wait_for(lambda: [(sensor["room"], sensor["state"]) for sensor in home.get("sensors")] == [("Sluice", "on")])
    assert wait_for(lambda: home.get("health")["unreadable"])[0]["source"] == "detections"
