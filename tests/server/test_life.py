"""Everyday situations on the real server, with default settings and a simulated clock."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from roomprint import Scans, fit
from roomprint.simulation import Building
from roomprint.simulation.homes import Tag

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

import life
from fast_server import TICK, fast_server
from premises import Premises

SITE = "home"
FAULTS = ("contradicted", "unnamed", "unanswered", "vanished", "changed", "new")


@pytest.fixture
def fast():
    with fast_server() as server:
        yield server


def check(server):
    return server.call(SITE, "GET", "health")["check"]


def faults(server):
    return {found["kind"]: found for found in check(server)["findings"] if found["kind"] in FAULTS}


def entered(server, device):
    events = server.call(SITE, "GET", "events", device=device, type="enter", limit=1000)["events"]
    return [event["room"] for event in events]


def room_of(server, device):
    return (server.call(SITE, "GET", "device", name=device)["fix"] or {}).get("room")


def learned(server):
    return server.call(SITE, "GET", "experience")["learned"]


def teach(server, survey):
    server.store.site(SITE).survey.extend(survey.with_columns(time=survey.time - survey.time.max() + server.clock.now))
    server.tick()
    server.tick()


def right(server, survey, site=SITE):
    """The share of the survey's scans that the site's model puts in their room."""
    return np.mean(server.hub.sites[site].model.locate_all(survey.unlabelled()).room == survey.room)


def test_a_resting_tag_that_is_carried_next_door_is_followed_after_a_round_of_learning(fast):
    home = Premises(fast, [SITE], rooms=6, receivers=6)
    for number in range(30):
        home.add(Tag(f"pump {number}", body=0), home.rooms[number % 6])
    home.live(660)
    assert learned(fast)["scans"]
    beside = {receiver.room: (receiver.x, receiver.y) for receiver in home.receivers}
    goals = {f"pump {number}": home.rooms[(number + 3) % 6] for number in range(6)}
    for name, room in goals.items():
        home.things[name].spot = home.things[name].goal = beside[room]
    home.live(2 * TICK)
    assert {name: room_of(fast, name) for name in goals} == goals


def send(server, scans):
    for scan in scans:
        server.call(SITE, "POST", "scans", {"device": "phone", "wifi": scan})
        server.tick()


def corridor(room, count):
    """Scans from one of eight rooms in a row, each with two access points and thick walls. Room 9 is a neighbour's."""
    levels = -45 - 20 * np.sqrt(abs(np.arange(20) // 2 - room)) + np.random.default_rng(room).normal(0, 3, (count, 20))
    return [{f"ap {number}": round(dbm) for number, dbm in enumerate(scan) if dbm > -90} for scan in levels]


@pytest.mark.parametrize("room", [7, 9], ids=["an untaught room", "a neighbour's"])
def test_a_place_that_is_unknown_stays_so_and_health_asks_for_its_name(fast, room):
    fast.add_site(SITE)
    scans, rooms = [scan for n in range(7) for scan in corridor(n, 20)], [f"room {n // 20}" for n in range(140)]
    teach(fast, Scans.from_dicts(scans, room=rooms, session=rooms, time=TICK * np.arange(140)))
    send(fast, corridor(room, 380))
    assert fast.call(SITE, "GET", "experience")["through"]
    assert (room_of(fast, "phone"), entered(fast, "phone"), learned(fast)["scans"]) == (None, [], 0)
    assert list(faults(fast)) == ["unnamed"]


def test_an_untaught_room_that_passes_for_its_neighbour_is_asked_about_and_held_against_no_access_point(fast):
    fast.add_site(SITE)
    building = Building(rooms=8, emitters=24, seed=1)
    survey = building.survey(sessions=1)
    untaught = survey.room == building.rooms[6]
    teach(fast, survey.take(~untaught).with_columns(x=None, y=None))
    send(fast, building.scan(np.full(380, survey.x[untaught].mean()), survey.y[untaught].mean()).dicts())
    assert fast.call(SITE, "GET", "experience")["through"]
    assert (learned(fast)["travelling"], learned(fast)["dead"]) == ([], [])
    assert list(faults(fast)) == ["unnamed"]


def test_a_replaced_access_point_brings_only_the_offer_within_minutes(fast):
    fast.add_site(SITE)
    building = Building(rooms=5, emitters=8, seed=3)
    old = building.emitters[1]
    teach(fast, building.survey(sessions=1).with_columns(x=None, y=None))
    day = building.walk(3000, interval=TICK, stay=300).dicts()
    before = [{"device": "phone", "time": fast.clock.now + TICK * n, "wifi": scan} for n, scan in enumerate(day)]
    fast.clock.now += TICK * len(day)
    for start in range(0, len(before), 1000):
        fast.call(SITE, "POST", "scans", before[start : start + 1000])
    fast.tick()
    assert faults(fast) == {}
    seen = []
    for scans in np.array_split(building.walk(120, interval=TICK, stay=60, seed=1).dicts(), 10):
        send(fast, [{"successor" if id == old else id: dbm for id, dbm in scan.items()} for scan in scans])
        seen.append({kind: found["subjects"] for kind, found in faults(fast).items()})
    offer = {"vanished": [old], "new": ["successor"]}
    assert offer in seen[:3]
    assert all(found.items() <= offer.items() for found in seen), seen


@pytest.fixture
def taught(fast):
    """Six taught rooms, each with a receiver, and three people."""
    home = Premises(fast, [SITE], rooms=6, receivers=6)
    teach(fast, home.survey())
    for number in range(3):
        home.add(Tag(f"person {number}"), home.rooms[number], home.rooms, stay=60)
    home.live(60)
    return home


def test_a_receiver_that_is_moved_unannounced_is_named(fast, taught):
    taught.live(900)
    assert faults(fast) == {}
    taught.hang("receiver-1", "room 6", says=False)
    taught.live(1200)
    assert {kind: found["subjects"] for kind, found in faults(fast).items()} == {"changed": ["receiver-1"]}
    through = fast.call(SITE, "GET", "experience")["through"]
    taught.live(2400 - (fast.clock.now - through) + 60)
    assert fast.call(SITE, "GET", "experience")["through"] == through  # a round was due, and waits for the owner
    fast.call(SITE, "PATCH", "emitters", [{"id": "receiver-1", "moved": fast.clock.now}])
    taught.live(300)
    assert faults(fast) == {}


def test_learning_waits_for_a_receiver_that_is_down_but_only_for_a_day(fast, taught):
    taught.dead.add("receiver-1")
    taught.live(660)
    assert fast.call(SITE, "GET", "experience")["through"] is None
    fast.clock.now += 86_400
    taught.live(60)
    assert fast.call(SITE, "GET", "experience")["through"]


def test_a_new_receiver_in_the_area_of_a_dead_one_takes_over_its_map(fast, taught):
    old = taught.receivers.pop(0)
    taught.live(60)
    taught.hang("beside a live one", "room 2")
    taught.receivers.append(replace(old, id="successor"))
    taught.areas["successor"] = old.room
    taught.live(30)
    assert {e["id"]: e["replaces"] for e in fast.call(SITE, "GET", "emitters") if e["replaces"]} == {
        "successor": old.id
    }
    assert right(fast, taught.survey([old.room], spots=20, scans=1, seed=1)) > 0.8


def test_receivers_that_swap_rooms_and_say_so_go_on_giving_the_right_rooms(fast, taught):
    taught.live(660)
    taught.hang("receiver-1", "room 6")
    taught.hang("receiver-6", "room 1")
    later = taught.survey(["room 1", "room 6"], spots=20, scans=1, seed=1)
    for seconds in (30, 1300):
        taught.live(seconds)
        assert right(fast, later) > 0.8
    assert faults(fast) == {}


def test_a_seventh_receiver_whose_room_alone_is_taught_again_costs_nothing(fast):
    home = Premises(fast, [SITE], rooms=7, receivers=6)
    (bare,) = set(home.rooms) - set(home.areas.values())
    teach(fast, home.survey())
    before = right(fast, home.survey(spots=100, scans=1, seed=1))
    home.hang("receiver-new", bare)
    teach(fast, home.survey([bare], seed=2))
    assert right(fast, home.survey(spots=100, scans=1, seed=1)) >= before - 0.03


def test_a_misplaced_receiver_that_is_put_right_leaves_no_trace(fast):
    home = Premises(fast, ["right", SITE], rooms=6, receivers=6)
    home.areas.clear()

    def place(site, **moved):
        emitters = [{"id": r.id, "room": moved.get(r.id, r.room)} for r in home.receivers]
        fast.call(site, "PUT", "layout", {"emitters": emitters})

    place("right")
    place(SITE, **{"receiver-1": "room 6"})
    for number in range(3):
        home.add(Tag(f"person {number}"), home.rooms[0], home.rooms, stay=60)
    home.live(660)
    assert learned(fast)["scans"]
    place(SITE)
    home.live(30)
    later = home.survey(["room 1", "room 6"], spots=50, scans=1, seed=1)
    afresh = fit(layout=home.layout).locate_all(later.unlabelled())
    assert right(fast, later) >= np.mean(afresh.room == later.room) - 0.03
    home.live(1200)
    assert right(fast, later) >= right(fast, later, "right") - 0.05


def test_a_room_that_the_owners_change_leaves_without_answers_is_reported(fast):
    home = Premises(fast, [SITE], rooms=6, receivers=6)
    home.add(Tag("person"), "room 1", home.rooms[:2], stay=60)
    home.live(900)
    assert faults(fast) == {}
    teach(fast, home.survey(["room 1"], spots=40).with_columns(room="room 2"))
    assert faults(fast)["unanswered"]["subjects"] == ["room 1", "room 2"]


@pytest.mark.parametrize(("said", "found"), [("room 1", []), ("room 6", [["room 6", "room 1"]])])
def test_a_tap_that_contradicts_the_receivers_rooms_is_pointed_out(fast, said, found):
    home = Premises(fast, [SITE], rooms=6, receivers=6)
    home.add(Tag("keys"), "room 1")
    home.live(100)
    home.call("POST", "correction", {"device": "keys", "room": said})
    home.live(10)
    assert [each["subjects"] for each in check(fast)["findings"] if each["kind"] == "contradicted"] == found


def test_a_few_corrections_support_no_accuracy_and_no_advice_to_merge(fast):
    home = Premises(fast, [SITE], rooms=6, receivers=6)
    for number, room in enumerate(("room 1", "room 2", "room 1")):
        home.add(Tag(f"tag {number}"), room)
        home.live(100)
        home.call("POST", "correction", {"device": f"tag {number}", "room": room})
    home.live(10)
    health = check(fast)
    assert (health["taught"], health["accuracy"], health["confusion"]) == (["room 1", "room 2"], None, [])
    assert not {"confused", "mislabelled"} & {found["kind"] for found in health["findings"]}


def test_corrections_leave_the_accuracy_of_a_taught_site_near_the_truth(fast, taught):
    for number, room in enumerate(("room 1", "room 2", "room 4")):
        taught.add(Tag(f"tag {number}"), room)
        taught.live(100)
        taught.call("POST", "correction", {"device": f"tag {number}", "room": room})
    taught.live(10)
    health, true = check(fast), right(fast, taught.survey(spots=50, scans=1, seed=1))
    assert health["accuracy"] is None or health["accuracy"] == pytest.approx(true, abs=0.15)
    assert "confused" not in {found["kind"] for found in health["findings"]}


def test_learning_does_no_harm_in_a_short_life():
    outcome = life.run(life.SIZES["home"], spells=6, minutes=2, days=90, seed=0)
    on, off = map(outcome.score, life.SITES)
    assert off.wrong + off.unknown < 0.5 * off.ticks
    assert on.wrong + on.unknown <= 1.1 * (off.wrong + off.unknown)
    assert on.missed <= off.missed + 2
    assert np.median(on.delays) <= np.median(off.delays) + TICK
