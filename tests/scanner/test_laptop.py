"""The commands learn, where, rooms and scan, with stand-in radios in a simulated flat."""

import csv
import io
import json
import re
import signal
import subprocess
import sys

import numpy as np
import pytest

import roomprint
from roomprint.core.layout import Emitter
from roomprint.store import Store

POINTS = [f"aa:bb:cc:00:00:{n:02x}" for n in range(1, 7)]
LEVELS = {"kitchen": [-45, -55, -65, -75, -85, -70], "lounge": [-85, -75, -65, -55, -45, -60]}
FOREIGN = {"ee:00:00:00:00:01": -50, "ee:00:00:00:00:02": -60}
CTRL_C = ["kill -INT $PPID; exec /bin/sleep 30"]


def heard(room, count=20, seed=0):
    levels = np.random.default_rng(seed).normal(LEVELS[room], 3, (count, len(POINTS)))
    return [dict(zip(POINTS, row, strict=True)) for row in levels.tolist()]


def typical(room):
    return dict(zip(POINTS, LEVELS[room], strict=True))


@pytest.fixture(autouse=True)
def interruptible():
    """A test run that was started in the background inherits an ignored Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def learn(cli, tools):
    def run(room, *arguments, like=None, count=20):
        tools.nmcli(*heard(like or room, count))
        outcome = cli("learn", room, *arguments)
        assert outcome.code == 0, outcome.err
        return outcome

    return run


@pytest.fixture
def flat(learn):
    learn("kitchen")
    learn("lounge")


@pytest.fixture
def where(cli, tools):
    def run(scan, *arguments):
        tools.nmcli(scan)
        return cli("where", *arguments).out

    return run


def counts(cli):
    return {room["name"]: room["scans"] for room in json.loads(cli("rooms", "--json").out)}


def test_from_nothing_to_kitchen(cli, learn, where):
    assert "learn another room" in learn("kitchen").out
    assert where(typical("kitchen")) == "kitchen (the only room learned)\n"
    assert where(FOREIGN) == "unknown\n"
    assert "optimistic" in learn("lounge").out
    assert re.fullmatch(r"lounge \(\d\d% sure\)\n", where(typical("lounge")))
    assert cli("rooms").out == "kitchen  20 scans in 1 session\nlounge   20 scans in 1 session\n"
    answer = json.loads(where(typical("kitchen"), "--json"))
    assert (answer["room"], answer["known"]) == ("kitchen", True)
    assert answer["rooms"]["kitchen"] == answer["probability"] > 0.5
    assert json.loads(where(FOREIGN, "--json"))["room"] is None


def test_learn_leaves_a_model_so_that_where_fits_nothing(flat, where, monkeypatch):
    monkeypatch.delattr("roomprint.learning.fitting.fit")
    assert where(typical("lounge")).startswith("lounge")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "heard nothing. Turn Wi-Fi on"),
        (["echo 'Error: NetworkManager is not running.' >&2; exit 8"], "not running"),
    ],
)
def test_a_failed_scan_is_no_success(cli, tools, reply, cause):
    tools.nmcli(reply)
    code, out, err = cli("learn", "kitchen")
    assert (code, out) == (1, "")
    assert cause in err and "aved" not in err
    assert counts(cli) == {}
    assert "Nothing is learned yet" in cli("where").err


def test_a_radio_that_fails_midway_loses_nothing(cli, tools, where):
    tools.nmcli(*heard("kitchen", 7), ["exit 8"])
    code, out, err = cli("learn", "kitchen")
    assert (code, out) == (1, "") and "saved before that: 7" in err
    assert where(heard("kitchen")[0]).startswith("kitchen")


def test_ctrl_c_keeps_the_scans_and_fits(cli, tools):
    tools.nmcli(*heard("kitchen", 6), CTRL_C)
    code, out, _ = cli("learn", "kitchen")
    assert code == 0 and "Learned kitchen" in out
    assert cli("rooms").out == "kitchen  6 scans in 1 session; learn more\n"


def test_being_killed_keeps_the_scans(cli, tools):
    tools.nmcli(*heard("kitchen", 2), ["kill -KILL $PPID"])
    assert subprocess.run([sys.executable, "-m", "roomprint", "learn", "kitchen"]).returncode == -signal.SIGKILL
    assert counts(cli) == {"kitchen": 2}


def test_cached_repeats_count_once(cli, tools):
    first, second = heard("kitchen", 2)
    tools.nmcli(*[first] * 30, second)
    assert "Repeats are skipped" in cli("learn", "kitchen").err
    assert counts(cli) == {"kitchen": 2}


def test_the_last_rooms_cached_scan_is_not_learned_again(cli, tools, learn):
    learn("kitchen")
    tools.nmcli(heard("kitchen")[-1])
    code, _, err = cli("learn", "lounge")
    assert code == 1 and "nothing was learned for lounge" in err
    assert counts(cli) == {"kitchen": 20}


def test_a_slow_radio_stops_after_a_minute_unless_a_number_is_asked_for(cli, learn, monkeypatch):
    monkeypatch.setattr("roomprint.scanner.scanner.PAUSE", 10)
    learn("kitchen")
    assert "Take about" in learn("lounge", "--scans", 12).out
    assert counts(cli) == {"kitchen": 7, "lounge": 12}


def test_two_spellings_of_an_address_are_one_emitter(cli, tools, flat):
    networks = [{"bssid": bssid.upper().replace(":", "-"), "rssi": rssi} for bssid, rssi in typical("lounge").items()]
    tools.install("termux-wifi-scaninfo", json.dumps(networks))
    assert cli("where", "--radio", "termux").out.startswith("lounge")


def test_the_radio_that_learned_is_the_default(cli, beacons):
    for room in LEVELS:
        beacons[:] = typical(room).items()
        assert cli("learn", room, "-n", 1, *["--radio", "bluetooth"] * (room == "kitchen")).code == 0
    assert cli("where").out.startswith("lounge")


def test_watch_prints_each_change(cli, tools, flat, monkeypatch, clock):
    monkeypatch.setattr("time.monotonic", clock.monotonic)
    walk = [*[typical("kitchen")] * 3, *heard("lounge", 4), *[FOREIGN] * 12, CTRL_C]
    tools.nmcli(*walk)
    code, out, _ = cli("where", "--watch")
    assert code == 0 and [line.split()[1] for line in out.splitlines()] == ["kitchen", "lounge", "unknown"]
    tools.nmcli(*walk)
    lines = cli("where", "--watch", "--json").out.splitlines()
    assert len(lines) == len(walk) - 1 and json.loads(lines[6])["room"] == "lounge"


@pytest.mark.parametrize("name", ["Küche, 1/2", "007", "[bold]<b>x</b>"])
def test_a_name_comes_back_exactly(cli, learn, where, name):
    learn(name, "-n", 5, like="kitchen")
    assert where(heard("kitchen")[0]).startswith(f"{name} (")
    assert counts(cli) == {name: 5}


def test_a_name_of_two_words_needs_no_quotes(cli, learn):
    learn("living", "room", "-n", 2, like="lounge")
    assert counts(cli) == {"living room": 2}


@pytest.mark.parametrize("name", [" ", "a\nb", "x" * 201, "\udcff"])
def test_an_impossible_name(cli, name):
    assert "cannot be a name" in cli("learn", name).err


def test_rename_and_merge(cli, flat, where):
    assert "--merge" in cli("rooms", "--rename", "kitchen", "lounge").err
    assert "--rename" in cli("rooms", "--merge", "kitchen", "attic").err
    assert "Learned rooms: 'kitchen', 'lounge'" in cli("rooms", "--rename", "attic", "loft").err
    assert cli("rooms", "--rename", "kitchen", "galley").code == 0
    assert where(typical("kitchen")).startswith("galley")
    assert cli("rooms", "--merge", "Galley", "LOUNGE").code == 0
    assert cli("rooms", "--rename", "lounge", "Lounge").code == 0
    assert counts(cli) == {"Lounge": 40}


def test_undo_forget_and_restore(cli, flat, learn, where):
    assert "Learned kitchen; 2 rooms" in learn("Kitchen", "-n", 4, like="kitchen").out
    assert "Removed 4 scans of kitchen" in cli("rooms", "--undo").err
    cli("rooms", "--forget", "kitchen")
    assert counts(cli) == {"lounge": 20}
    assert not where(typical("kitchen")).startswith("kitchen")
    cli("rooms", "--restore")
    assert counts(cli) == {"kitchen": 20, "lounge": 20}
    assert where(typical("kitchen")).startswith("kitchen")
    assert "only one" in cli("rooms", "--undo", "--restore").err


def test_sites_and_folders_are_apart(cli, learn, tmp_path):
    learn("kitchen", "-n", 1)
    assert "Sites: home. Choose one with --site" in cli("where", "--site", "office").err
    assert "Nothing is learned yet" in cli("where", "--data", tmp_path / "other").err
    assert cli("rooms", "--data", tmp_path / "other")[:2] == (0, "")


def test_scan_prints_a_table_or_json(cli, tools):
    tools.nmcli({POINTS[0]: -52})
    (row,) = csv.DictReader(io.StringIO(cli("scan", "--room", "kitchen").out))
    assert (row["emitter"], float(row["rssi"]), row["room"]) == (POINTS[0], -52, "kitchen")
    assert json.loads(cli("scan", "--json").out)["wifi"] == {POINTS[0]: -52}


def test_scans_that_are_appended_to_a_file_stay_apart(cli, tools, tmp_path):
    with (tmp_path / "survey.csv").open("w") as survey:
        for seed, room in enumerate(rooms := ["kitchen", "kitchen", "lounge"]):
            tools.nmcli(*heard(room, 1, seed))
            survey.write(cli("scan", "--room", room).out)
    assert roomprint.read(survey.name).room.tolist() == rooms


def test_where_on_a_spreadsheet_that_ends_in_a_silent_scan(cli, tools, where, tmp_path):
    rows = [{"room": room, "readings": scan} for room in LEVELS for scan in heard(room)]
    (tmp_path / "survey.json").write_text(json.dumps([*rows, {"room": "cellar", "readings": {}}]))
    cli("site", "add", "home")
    cli("site", "learn", "home", tmp_path / "survey.json")
    assert where(typical("lounge")).startswith("lounge")
    tools.nmcli(FOREIGN)
    assert f"have ids like {POINTS[0]!r}" in cli("where").err


def test_where_with_a_layout_alone(where):
    with Store(None) as store:
        site = store.site("home", create=True)
        model = roomprint.fit(layout=roomprint.Layout(emitters=(Emitter(POINTS[0], "den"), Emitter(POINTS[4], "hall"))))
        site.set_model(site.status().basis, model.id, model.to_bytes())
    assert where({POINTS[0]: -45, POINTS[4]: -85}).startswith("den")
