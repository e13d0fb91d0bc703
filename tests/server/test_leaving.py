"""A lesson notices when its device has left."""

import pytest


@pytest.fixture
def walk(flat, clock, no_refits):
    """Sends a scan every five seconds, and returns the lesson."""

    def send(site, room, scans):
        for _ in range(scans):
            clock.now += 5
            site.send(flat.scan(room))
        return site.device()["learning"]

    return send


def teach(site, room):
    site.call("POST", "learning", {"device": "phone", "room": room})


def scans_of(site, room):
    return sum(known["scans"] for known in site.get("rooms") if known["name"] == room)


@pytest.mark.parametrize("site", ["home", "empty"])
def test_walking_off_pauses_it_and_takes_back_the_scans_from_elsewhere(request, walk, site):
    site = request.getfixturevalue(site)
    walk(site, "kitchen", 3)
    teach(site, "pantry")
    walk(site, "kitchen", 7)
    lesson = walk(site, "hall", 13)
    assert (lesson["state"], lesson["why"], lesson["count"], scans_of(site, "pantry")) == ("paused", "elsewhere", 7, 7)
    site.call("POST", "learning/resume", device="phone")
    assert (walk(site, "kitchen", 15)["state"], scans_of(site, "pantry")) == ("enough", 20)


def test_a_scanner_that_stops_for_45_seconds_pauses_it(home, walk, clock):
    walk(home, "kitchen", 3)
    teach(home, "pantry")
    clock.now += 40
    lesson = walk(home, "study", 5)
    assert (lesson["state"], lesson["why"], scans_of(home, "pantry")) == ("paused", "gap", 0)


@pytest.mark.parametrize(("returns_to", "state", "added"), [("study", "paused", 0), ("kitchen", "enough", 20)])
def test_one_that_began_while_its_device_was_away_asks_if_it_turns_up_in_another_room(
    server, home, walk, clock, returns_to, state, added
):
    walk(home, "hall", 2)
    clock.now += 600
    server.tick(home)
    teach(home, "kitchen")
    lesson = walk(home, returns_to, 20)
    assert (lesson["state"], scans_of(home, "kitchen") - 24) == (state, added)
    assert lesson["seems"] == ("study" if state == "paused" else None)
