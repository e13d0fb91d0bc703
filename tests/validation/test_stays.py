"""Stays in simulated homes."""

import numpy as np
import pytest

from roomprint import Scans
from roomprint.simulation import Building
from roomprint.simulation.homes import Home, Stay, Tag
from roomprint.validation.stays import stay_in_progress, stays

BUILDING = Building(rooms=8, emitters=24, seed=1)


def still(room, count, start=0.0):
    x, y = np.mean(BUILDING.layout.outlines[room].points, axis=0)
    return BUILDING.scan(np.full(count, x), y, time=start + 5.0 * np.arange(count), seed=int(start), device="phone")


@pytest.mark.parametrize("length", [1, 3, 40])
def test_the_stay_in_progress_holds_the_last_room_and_no_scan_of_the_one_before(length):
    scans = Scans.concat([still(6, 30), still(0, 20, 150.0), still(1, length, 250.0)])
    assert stay_in_progress(scans) == 50


def test_a_pause_ends_a_stay():
    assert stay_in_progress(Scans.concat([still(1, 10), still(1, 10, 3600.0)])) == 10


def test_noise_is_not_taken_for_a_move():
    lengths = []
    for seed in range(200):
        scans = Home(seed=seed).live([Stay("room 1", 300)], interval=5, seed=seed)
        lengths.append(len(scans) - stay_in_progress(scans))
    assert min(lengths) > 1
    assert np.mean(np.array(lengths) >= 20) > 0.95


def test_stays_end_where_tags_change_rooms_whatever_the_order_of_the_rows():
    home = Home()
    days = [home.live(home.day(3000, 200, seed), Tag(f"tag {seed}"), interval=5, seed=seed) for seed in range(3)]
    scans = Scans.concat(days)
    scans = scans.take(np.argsort(scans.time, kind="stable"))
    stay = stays(scans, scans.readings)
    commonest = [np.unique(scans.room[stay == number], return_counts=True)[1].max() for number in set(stay)]
    assert sum(commonest) > 0.98 * len(scans)
    assert np.mean(np.bincount(stay)[stay] >= 10) > 0.9


def test_cached_and_empty_scans_end_no_stay():
    heard = still(1, 20).dicts()
    scans = Scans.from_dicts([scan for fresh in heard for scan in (fresh, fresh, fresh, {})])
    assert stay_in_progress(scans) == 0


@pytest.mark.parametrize("scans", [[], [{}], [{"a": -50}]])
def test_a_scan_or_none(scans):
    table = Scans.from_dicts(scans)
    assert list(stays(table, table.readings)) == [0] * len(scans)
