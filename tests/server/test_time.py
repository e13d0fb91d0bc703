"""Clocks that are wrong or that step, on the server and on devices, and when a device is away."""

import pytest

from roomprint.server.live import presence
from roomprint.server.live.leading import Purger
from roomprint.store import Record
from roomprint.store.tracks.history import History

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400


@pytest.fixture
def stay(home, flat, clock):
    """Has the phone scan in a room every 10 s. Its clock is `slow` against the server's, or None if it has none."""

    def scan(room, count=4, slow=None, every=10):
        for _ in range(count):
            clock.now += every
            home.send(flat.scan(room), time=None if slow is None else clock.now - slow)

    return scan


@pytest.fixture
def past(home, clock):
    """The history, with times counted from the start of the test."""
    start = clock.now
    return lambda: [(s["room"] or s["status"], round(s["start"] - start)) for s in home.get("history", start=0)]


def place(home):
    device = home.device()
    return device["fix"]["room"] if device["status"] == "located" else device["status"]


@pytest.mark.parametrize("slow", [None, 0, -HOUR], ids=["no clock", "a clock that steps too", "a right clock"])
def test_a_step_back_freezes_nothing_and_rewrites_no_true_history(server, home, clock, stay, past, slow):
    stay("hall", 40, every=100, slow=slow and 0)
    stay("kitchen", slow=slow and 0)
    before = past()
    clock.now -= HOUR
    stay("study", slow=slow)
    assert (place(home), home.device()["seen"]) == ("study", clock.now)
    assert past()[:-1] == before and past()[-1][0] == "study"
    clock.now += 400
    server.tick(home)
    assert place(home) == past()[-1][0] == "away"
    clock.now += 2 * HOUR
    stay("hall", 1, slow=slow)
    assert home.device()["time"] == clock.now


def test_what_was_filed_a_year_ahead_comes_back(server, home, clock, stay, past):
    stay("kitchen")
    clock.now += YEAR
    server.tick(home)
    stay("hall")
    clock.now -= YEAR
    stay("study")
    assert place(home) == "study"
    assert [room for room, _ in past()] == ["kitchen", "hall", "study"] and past()[0] == ("kitchen", 10)
    assert max(scan["time"] for scan in home.get("scans")) == clock.now


def test_a_computer_that_has_just_started_does_not_trust_its_clock(home, clock, stay, past, monkeypatch):
    monkeypatch.setattr(presence, "BOOT_SECONDS", float("inf"))
    stay("kitchen")
    clock.now -= HOUR
    stay("study")
    clock.now += HOUR
    stay("study")
    assert [room for room, _ in past()] == ["kitchen", "study"] and past()[0] == ("kitchen", 10)


def test_a_lesson_goes_on_and_ends_in_time_after_a_step_back(server, home, clock, stay):
    stay("hall", 40, every=100)
    home.call("POST", "learning", {"device": "phone", "room": "hall", "seconds": 60})
    clock.now -= HOUR
    stay("hall", 3)
    clock.now += 45
    server.tick(home)
    assert (home.device()["learning"]["count"], home.device()["learning"]["state"]) == (3, "timed out")


def test_a_slow_clock_does_not_pause_a_new_devices_lesson(home, stay):
    home.call("POST", "learning", {"device": "phone", "room": "hall"})
    stay("hall", 6, slow=2 * HOUR)
    assert (home.device()["learning"]["count"], home.device()["learning"]["state"]) == (6, "running")
    assert [session["scans"] for session in home.get("sessions") if session["device"] == "phone"] == [6]


def test_a_jump_ahead_clears_nothing_out(server, home, clock, stay):
    stay("hall")
    purger = Purger(server.hub)
    clock.now += YEAR
    purger.purge()
    assert len(home.get("scans")) == 4
    clock.now += HOUR
    purger.purge()
    assert home.get("scans") == []


def test_old_first_scans_put_nobody_in_a_room(home, flat, clock, past):
    start = clock.now
    for line in range(40):  # a dump, posted line by line
        clock.now += 1
        home.send(flat.scan("hall"), time=start - 3 * DAY + 4 * line)
        assert home.get("occupancy")["away"] == ["phone"]
    assert past() == [("hall", -3 * DAY), ("away", -3 * DAY + 156 + 120)]
    assert home.get("events")["events"] == []


@pytest.mark.parametrize("every", [10, 900])
def test_a_slow_clock_files_its_stays_by_the_servers(home, flat, clock, stay, past, every):
    home.call("PATCH", "settings", {"away_seconds": 1000})
    stay("kitchen", 5, slow=2 * HOUR, every=every)
    assert (place(home), past()) == ("kitchen", [("kitchen", every)])
    assert [clock.now - scan["time"] for scan in home.get("scans")] == [every * n for n in range(5)]
    scan, time = flat.scan("kitchen"), clock.now - 2 * HOUR + 1
    for stored in (1, 0):
        clock.now += 1
        assert home.send(scan, time=time)["stored"] == stored


@pytest.mark.parametrize(
    "step", [100, 280, 1000, DAY], ids=["into a stay", "into its end", "into an absence", "before"]
)
def test_a_device_clock_that_steps_back_leaves_true_history_alone(home, clock, stay, past, step):
    stay("hall", slow=0)
    clock.now += 1000 if step != 280 else 150
    stay("kitchen", 12, slow=0)
    before = past()
    stay("study", 6, slow=step)
    assert (place(home), past()) == ("study", [*before, ("study", before[-1][1] + 120)])


def test_a_scan_that_is_late_among_others_makes_no_stay(home, clock, stay, past):
    stay("kitchen", 12, slow=0)
    stay("study", 1, slow=65)
    assert past() == [("kitchen", 10)]


def test_absences_are_no_habit_but_a_phones_pauses_are(server, home, flat, clock):
    start = clock.now
    times = {"tag": [burst * 2450 + 10 * n for burst in range(3) for n in range(5)]}
    times["phone"] = [times["tag"][-1] - burst * 1800 - 30 * n for burst in range(4) for n in range(4)]
    clock.now += times["tag"][-1]
    scans = [{"device": d, "time": start + t, "wifi": flat.scan("hall")} for d in times for t in times[d]]
    home.call("POST", "scans", scans)
    clock.now += 130
    server.tick(home)
    assert home.get("occupancy")["away"] == ["tag"]


def test_away_seconds_reaches_a_device_that_is_already_silent(server, home, clock, stay, past):
    home.call("PATCH", "settings", {"away_seconds": HOUR})
    stay("hall")
    clock.now += 600
    home.call("PATCH", "settings", {"away_seconds": 900})
    server.tick(home)
    assert (place(home), home.device()["away_at"]) == ("hall", clock.now + 300)
    home.call("PATCH", "settings", {"away_seconds": 60})
    server.tick(home)
    assert (place(home), past()) == ("away", [("hall", 10), ("away", 100)])


def test_clearing_out_keeps_the_stay_that_spans_the_cutoff(home, clock, stay, past):
    home.call("PATCH", "settings", {"away_seconds": DAY})
    stay("hall")
    stay("kitchen", 6, every=DAY / 3)
    History(home.store).purge(home.store.configure(history_days=1), clock.now)
    assert past() == [("kitchen", 40 + DAY / 3)]


def test_untaught_receivers_do_not_unsettle_a_device_that_locates_itself(server, home, flat, clock, stay):
    def heard():
        record = Record(
            "phone", clock.now, {"wifi": {"pi-wifi": -50.0}}, offline=frozenset(flat.emitters), only_enrolled=True
        )
        server.run(server.hub.submit(server.hub.sites[home.name], [record]))

    home.call("PATCH", "devices", [{"name": "phone", "enrolled": True}])
    for _ in range(3):
        stay("hall", 1)
        heard()
        assert place(home) == "hall"
    clock.now += 200
    heard()
    assert place(home) == "unknown"
