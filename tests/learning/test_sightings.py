"""Motion sensors as teachers, in simulated homes with a receiver in a few rooms and a sensor in each."""

from dataclasses import replace

import numpy as np
import pytest

import roomprint
from roomprint import Scans
from roomprint.core.detections import Detections
from roomprint.core.layout import Sensor
from roomprint.learning.experience import Experience
from roomprint.learning.use import absorb
from roomprint.simulation.homes import Home, Stay, Tag

HOLD = 10.0  # seconds


def detect(home, *walkers, sees_into=(), stuck=None):
    """A sensor fires when somebody enters its room, and now and then while they are there."""
    random, changes = np.random.default_rng(0), []
    for room in home.rooms:
        fired = []
        for walk in walkers:
            inside = (walk.room == room) | np.isin(walk.room, [far for near, far in sees_into if near == room])
            entering = inside & ~np.roll(inside, 1)
            fired += list(walk.time[entering | inside & (random.random(len(walk)) < 0.1)])
        time = walkers[0].time
        fired = np.sort([time[0] - 2 * HOLD, *fired])
        on = (time - fired[np.searchsorted(fired, time, "right") - 1] < HOLD) | (room == stuck)
        changes += [(time[row], room, on[row]) for row in np.flatnonzero(np.diff(on, prepend=not on[0]))]
    time, sensor, on = zip(*changes, strict=True)
    return Detections.of(np.array(time), np.array(sensor, object), np.array(on))


def setting(seed):
    home = Home(rooms=9, receivers=4, seed=seed)
    layout = replace(home.layout, sensors=tuple(Sensor(room, room) for room in home.rooms))
    return home, layout, home.live(home.day(12_000, seed=1), seed=1), home.live(home.day(5_000, seed=2), seed=2)


def wrong(model, later):
    """From the signals alone, so that it is what was learned that counts."""
    return np.mean(model.track(later.unlabelled(), live=True, always_guess=True).room != later.room)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("trouble", ["none", "others", "a view next door", "stuck"])
def test_sensors_teach_rooms_without_a_receiver(seed, trouble):
    home, layout, day, later = setting(seed)
    others = [home.live(home.day(12_000, seed=n), seed=n) for n in (5, 6) if trouble == "others"]
    view = [("room 1", "room 2")] if trouble == "a view next door" else []
    detections = detect(home, day, *others, sees_into=view, stuck="room 5" if trouble == "stuck" else None)
    model = roomprint.fit(day.unlabelled(), layout=layout, detections=detections)
    assert wrong(model, later) < wrong(roomprint.fit(layout=home.layout), later) / 2


@pytest.mark.parametrize("minutes", [5, 10, 20])
def test_the_first_minutes_among_other_people_do_no_harm(minutes):
    home, layout, day, later = setting(0)
    others, later_others = (home.live(home.day(12_000, seed=n), seed=n) for n in (5, 6))
    first = day.take(day.time < day.time[0] + 60 * minutes).unlabelled()
    models = roomprint.fit(layout=layout), roomprint.fit(first, layout=layout, detections=detect(home, day, others))
    detections = detect(home, later, later_others)
    before, after = (
        np.mean(model.track(later.unlabelled(), live=True, detections=detections).room != later.room)
        for model in models
    )
    assert after <= before


def test_an_early_round_among_other_people_decides_nothing_for_good():
    home, layout, day, later = setting(0)
    detections = detect(home, day, *(home.live(home.day(12_000, seed=n), seed=n) for n in (5, 6)))
    experience = Experience()
    for rows in np.array_split(np.arange(len(day)), 10):
        experience = absorb(None, day.take(rows).unlabelled(), layout, experience, detections=detections)
        experience = Experience.from_bytes(experience.to_bytes())
    assert wrong(roomprint.fit(layout=layout, experience=experience), later) < 0.2


def test_a_phone_left_on_a_desk_stays_there_while_its_owner_walks_about():
    home, layout, day, later = setting(1)
    start = day.time[-1] + 2
    desk = home.live([Stay("room 3", 8_000)], Tag(body=0), start=start, seed=3)
    owner = home.live([stay for stay in home.day(9_000, seed=4) if stay.room != "room 3"], start=start, seed=4)
    detections = detect(home, Scans.concat([day, owner]))
    model = roomprint.fit(Scans.concat([day, desk]).unlabelled(), layout=layout, detections=detections)
    assert np.mean(model.track(desk.unlabelled(), live=True, detections=detections).room == "room 3") > 0.95
    assert wrong(model, later) < 0.1


def test_a_sensor_that_is_hung_elsewhere_takes_back_what_it_taught():
    home, layout, day, _ = setting(0)
    experience = absorb(None, day.unlabelled(), layout, detections=detect(home, day))
    assert "room 2" in experience.scans.room[experience.sighted]
    moved = replace(layout, sensors=tuple(Sensor(s.id, s.room.replace("2", "3")) for s in layout.sensors))
    experience = absorb(None, day.take(np.arange(0)).unlabelled(), moved, experience)
    assert "room 2" not in experience.scans.room


@pytest.mark.parametrize("seed", [0, 1])
def test_other_people_do_not_give_the_rooms_without_a_sensor_to_those_with_one(seed):
    home = Home(rooms=12, receivers=10, seed=seed)
    layout = replace(home.layout, sensors=tuple(Sensor(room, room) for room in home.rooms[::3]))
    day, later, *others = (home.live(home.day(15_000, seed=n), seed=n) for n in range(1, 6))
    model = roomprint.fit(day.unlabelled(), layout=layout, detections=detect(home, day, *others))
    assert wrong(model, later) <= wrong(roomprint.fit(layout=layout), later)
