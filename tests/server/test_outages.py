"""An outage is no absence: of the server, of its storage, of all receivers or of one."""

import time
from functools import partial

import pytest
import sqlalchemy as sa

from roomprint.core.layout import Emitter, Layout
from roomprint.core.scans import Scans
from roomprint.learning.sites import refit
from roomprint.server.live import leading
from roomprint.server.live.hub import Hub
from roomprint.server.live.receivers.receiver import CROWD, Receiver
from roomprint.server.live.silence import uptime
from roomprint.server.live.site import RECEIVERS
from roomprint.server.upkeep.checking import check, come_or_gone
from roomprint.store.tracks.history import History


class Ward:
    """A site whose emitters are receivers, which report every five seconds of the test's clock."""

    def __init__(self, start_server, clock, flat, wait_for):
        self._start_server, self.clock, self._flat, self._wait_for = start_server, clock, flat, wait_for
        self.server = start_server()
        self.site = self.server.add_site(learned=True)
        self.site.call("PATCH", "devices", [{"name": "tag", "enrolled": True}])
        wait_for(lambda: "tag" in self.live.devices)

    @property
    def live(self):
        return self.server.hub.sites[self.site.name]

    def report(self, room, times=1, receivers=None):
        """With the tag in the room, or in none."""
        for _ in range(times):
            levels = self._flat.scan(room or "hall")
            heard = {id: {"tag": levels[id]} if room else {} for id in receivers or levels}
            self.server.run(self._five_seconds_later(heard))
            if room:
                self._wait_for(lambda: self.site.device("tag")["seen"] == self.clock.now)
        self.server.tick(self.site)

    async def _five_seconds_later(self, heard):
        """In one turn of the event loop, so that no window closes between the clock's step and the reports."""
        self.clock.now += 5
        for id, levels in heard.items():
            self.live.receivers.report(id, "bluetooth", levels)
        self.live.receivers.apply(self.live.receivers.take_pending(), self.clock.now)

    def wait(self, seconds):
        self.clock.now += seconds
        self.server.tick(self.site)

    def restart(self, after):
        self._wait_for(lambda: RECEIVERS.get(self.site.store).known)
        self.server.stop()
        self.clock.now += after
        self.server = self._start_server(self.server.store)
        self.site.http = self.server.http
        self.server.tick(self.site)
        self._wait_for(lambda: not any(outage.lasts for outage in self.server.hub.uptime.outages(self.clock.now)))

    def events(self, **which):
        return [event["type"] for event in self.site.get("events", after=0, **which)["events"]]

    def silent(self):
        return [receiver["name"] for receiver in self.site.get("health")["receivers"] if receiver["silent"]]


@pytest.fixture
def ward(start_server, clock, flat, wait_for, no_refits):
    ward = Ward(start_server, clock, flat, wait_for)
    ward.report("kitchen", 4)
    return ward


def test_a_stay_outlasts_a_stop_of_the_server_and_history_shows_the_gap(ward, flat):
    ward.site.call("PUT", "limit", {"seconds": 10}, name="short")
    ward.report("kitchen")
    ward.site.send(flat.scan("hall"), "phone")
    stopped = ward.clock.now
    ward.restart(after=125)
    ward.report("kitchen", 2)
    ward.site.send(flat.scan("hall"), "phone")
    assert ward.events(device="tag") == ward.events(device="phone") == ["enter", "stayed"]
    assert [(stay["room"], stay["end"], stay["unobserved"]) for stay in ward.site.get("history")] == [
        ("hall", None, [[stopped, stopped + 125]]),
        ("kitchen", None, [[stopped, stopped + 130]]),
    ]
    assert ward.site.device("tag")["interval"] == 5


def test_a_working_receiver_is_stored_as_lately_seen_so_that_no_restart_makes_it_silent(ward, wait_for):
    ward.report("kitchen", 11)
    wait_for(lambda: all(receiver.seen == ward.clock.now for receiver in RECEIVERS.get(ward.site.store).known), 30)
    ward.restart(after=8)
    ward.wait(10)
    assert ward.silent() == []


def test_silence_adds_up_around_outages_and_the_stay_ends_after_the_last_scan(ward, flat):
    ward.site.send(flat.scan("hall"), "phone")
    last = ward.clock.now
    ward.wait(70)
    ward.restart(after=5000)
    ward.wait(45)
    assert (ward.site.device()["status"], ward.site.device()["away_at"]) == ("located", last + 5120)
    ward.wait(10)
    stay, absence = ward.site.get("history", device="phone")
    assert (stay["end"], absence["status"]) == (last + 120, "away")


def test_a_device_is_not_away_while_its_receivers_are_down_but_is_once_they_miss_it(ward, flat, wait_for):
    stopped = ward.clock.now
    ward.wait(600)
    tag = ward.site.device("tag")
    assert (tag["status"], tag["unobserved_since"], tag["away_at"]) == ("located", stopped, None)
    assert ward.site.get("history")[0]["unobserved"] == [[stopped, ward.clock.now]]
    wait_for(lambda: ward.events().count("receiver_silent") == len(flat.emitters))

    ward.report(None, 23)
    assert (ward.site.device("tag")["unobserved_since"], ward.events(device="tag")) == (None, ["enter"])
    wait_for(lambda: ward.events().count("receiver_back") == len(flat.emitters))
    ward.report(None, 3)
    assert ward.events(device="tag") == ["enter", "leave", "silent"]


def test_a_dead_receiver_is_one_event_and_is_remembered_until_it_is_forgotten(ward, flat, wait_for):
    *others, dead = flat.emitters
    ward.report("kitchen", 13, others)
    (event,) = wait_for(lambda: ward.site.get("events", type="receiver_silent")["events"])
    assert (event["receiver"], event["device"], event["seconds"]) == (dead, None, 65)
    assert History(ward.site.store).recent(["tag"], 1)[0].offline == {dead}

    ward.restart(after=3600)
    assert ward.silent() == [dead]
    metrics = ward.site.request("GET", "/metrics").text
    assert f'roomprint_receivers{{site="{ward.site.name}",status="silent"}} 1' in metrics
    ward.report(None, 1, others)
    ward.site.call("DELETE", "receiver", name=dead.upper())
    wait_for(lambda: ward.silent() == [])
    assert ward.events() == ["enter", "receiver_silent"]


def test_a_silent_receiver_goes_by_the_title_and_the_room_that_the_owner_gave_it(ward, flat):
    *others, dead = flat.emitters
    ward.site.call("PATCH", "emitters", [{"id": dead, "title": "Above the desk"}])
    ward.site.store.set_layout(Layout(emitters=(Emitter(dead, "study"),)))
    ward.report("kitchen", 13, others)
    assert [(alert["title"], alert["room"]) for alert in ward.site.get("alerts")] == [("Above the desk", "study")]
    assert [receiver["title"] for receiver in ward.site.get("receivers") if receiver["silent"]] == ["Above the desk"]


def test_a_receiver_that_is_known_to_be_down_does_not_hurry_learning(ward, flat):
    dead, *others = flat.emitters
    ward.report("kitchen", 40, others)
    assert ("vanished", (dead,)) in [(found.kind, found.subjects) for found in check(ward.live, 600).findings]
    assert come_or_gone(ward.live, 600) == set()
    ward.site.call("DELETE", "receiver", name=dead)
    ward.report("kitchen", 1, others)
    assert come_or_gone(ward.live, 600) == {("vanished", dead)}


def test_a_resting_tag_keeps_its_room_through_a_refit_while_that_rooms_receivers_are_down(ward, flat, wait_for):
    # The attic differs from the kitchen only to the kitchen's receivers.
    dead, others = flat.emitters[:3], flat.emitters[3:]
    attic = [flat.scan("kitchen") | dict.fromkeys(dead, -90.0 + number % 5) for number in range(60)]
    ward.site.store.survey.extend(Scans.from_dicts(attic, room="attic"))
    ward.report("kitchen", 30, others)
    model = refit(ward.site.store)
    ward.server.tick(ward.site)
    wait_for(lambda: ward.live.model.id == model.id)
    ward.report("kitchen", 3, others)
    assert ward.site.device("tag")["fix"]["probability"] > 0.8
    assert ward.events(device="tag") == ["enter"]


def test_a_receiver_without_a_pace_is_down_when_a_crowd_falls_silent_but_not_when_a_few_leave():
    for devices, down in ((CROWD - 1, False), (CROWD, True)):
        receiver = Receiver("gateway")
        for device in range(devices):
            receiver.hear(str(device), 100.0 + device)
        assert receiver.is_down(300) == down


def test_gateways_and_health_get_503_while_nothing_can_be_stored(ward, flat, wait_for, monkeypatch):
    def fail(*_):
        raise sa.exc.OperationalError("INSERT", (), OSError("database or disk is full"))

    monkeypatch.setattr(leading, "RETRY_SECONDS", 0.05)
    body = {"receivers": [{"id": id, "readings": {"tag": level}} for id, level in flat.scan("kitchen").items()]}
    post = partial(ward.site.request, "POST")
    with monkeypatch.context() as full:
        full.setattr(History, "add_scans", fail)
        assert post("readings", json=body).status_code == 200
        wait_for(lambda: ward.live.receivers.known[flat.emitters[0]].source)
        ward.clock.now += 5
        wait_for(lambda: ward.site.request("GET", "/v1/health").status_code == 503)
        assert post("readings", json=body).status_code == post("sources/ruuvi", json={}).status_code == 503
        ward.wait(300)
    wait_for(lambda: ward.site.request("GET", "/v1/health").status_code == 200)
    assert ward.site.device("tag")["scans"] == 5  # the one that had been acknowledged
    ward.report("kitchen")
    assert ward.events(device="tag") == ["enter"]


def test_a_frozen_process_was_not_listening(server, monkeypatch):
    frozen = uptime.Uptime(server.hub.database)
    frozen.succeed()
    later = time.monotonic() + 125
    monkeypatch.setattr(uptime, "monotonic", lambda: later)
    outage = frozen.outages(now := time.time())[-1]
    assert outage.lasts and outage.start <= now - 125


def test_health_fails_while_news_cannot_be_relayed_and_nothing_is_missed(home, flat, wait_for, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(Hub, "_apply", lambda *_: 1 / 0)
        home.send(flat.scan("hall"))
        wait_for(lambda: home.request("GET", "/v1/health").status_code == 503)
    wait_for(lambda: home.request("GET", "/v1/health").status_code == 200)
    with home.stream() as updates:
        assert next(updates)["devices"][0]["fix"]["room"] == "hall"
