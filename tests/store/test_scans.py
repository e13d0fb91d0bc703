"""Raw scans: packed without loss, small, and the first to go when the disk runs low."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from roomprint.core.fix import Fix
from roomprint.core.scans import Scans
from roomprint.store import Settings, Store, Unavailable
from roomprint.store.access.keys import Keys
from roomprint.store.engine import schema
from roomprint.store.tracks import erasing, retention
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.history import History
from roomprint.store.tracks.packing import Contents, Vocabulary, rounded

START, DAY = 1.7e9, 86_400
ROOMS = ["hall", "Küche", "007"]
GATEWAYS = [f"ac:23:3f:c0:00:{number:02x}" for number in range(45)]

chances, metres = st.floats(0, 1), st.floats(-1e9, 1e9)
levels = st.integers(-12_700, -1).map(lambda n: n / 100) | st.integers(-127, -1).map(float)
readings = st.dictionaries(st.sampled_from(["wifi", "bluetooth"]), st.dictionaries(st.text(), levels, min_size=1))
fixes = st.builds(
    Fix,
    known=st.booleans(),
    room=st.none() | st.sampled_from(ROOMS),
    probability=st.none() | chances,
    x=st.none() | metres,
    y=st.none() | metres,
    floor=st.none() | st.integers(-1000, 1000),
    building=st.none() | st.text(min_size=1),
    radius=st.none() | st.floats(0, 1e4),
    rooms=st.lists(st.tuples(st.sampled_from(ROOMS), chances), max_size=3).map(tuple),
    latitude=st.none() | st.floats(-90, 90),
    longitude=st.none() | st.floats(-180, 180),
).map(rounded)
ranges = st.none() | st.dictionaries(st.text(), st.integers(-9999, 99_999).map(lambda mm: mm / 1000), min_size=1)
offline = st.frozensets(st.text(), max_size=2)
contents = st.builds(Contents, readings, offline, st.none() | fixes, st.integers(0, 2**53), ranges)


@given(st.lists(contents, max_size=3))
def test_what_is_packed_comes_back_however_its_vocabulary_has_grown(scans):
    vocabulary = Vocabulary()
    packed = [vocabulary.pack(scan, ROOMS.index) for scan in scans]
    stored = Vocabulary.from_json(vocabulary.to_json())
    assert [stored.unpack(one, ROOMS.__getitem__) for one in packed] == scans


def track(site, first, rounds, tags=20, interval=5):
    """Simulated tags that 33 gateways hear."""
    rng, names = np.random.default_rng(first), [f"tag {number}" for number in range(tags)]
    rows = []
    for time in (START + interval * np.arange(first, first + rounds)).tolist():
        for name in names:
            heard = {GATEWAYS[i]: -float(rng.integers(40, 95)) for i in rng.permutation(45)[:33]}
            rooms = tuple(zip(ROOMS, sorted(rng.dirichlet([9, 1, 0.3]).tolist(), reverse=True), strict=True))
            fix = Fix(True, *rooms[0], *rng.uniform(0, 80, 2).tolist(), 2, None, rng.uniform(1, 6), rooms)
            row = {"device": name, "time": time, "received": time, "digest": int(rng.integers(2**62)), "version": 40}
            rows.append(row | {"readings": {"bluetooth": heard}, "fix": rounded(fix)})
    with site.database.writing() as connection:
        Devices(site).lock(connection, names, names)
        History(site).add_scans(connection, rows)
    return rows


def count(site, table):
    with site.database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_a_scan_of_33_readings_takes_under_160_bytes_all_told(site):
    before = site.database.bytes_used()[0]
    rows = track(site, 0, 250)
    assert (site.database.bytes_used()[0] - before) / len(rows) < 160
    (newest,) = History(site).recent(["tag 19"], 1)
    assert (newest.readings, newest.fix) == (rows[-1]["readings"], rows[-1]["fix"])


def test_the_emitters_that_a_device_heard_go_with_its_scans(site):
    track(site, 0, 4, tags=2, interval=0.6 * DAY)
    assert count(site, schema.vocabularies) == 4
    History(site).purge(Settings(scan_days=1), START + 2.1 * DAY)
    assert (count(site, schema.vocabularies), len(History(site).recent(["tag 0"], 9))) == (2, 2)
    with site.database.writing() as connection:
        erasing.erase_device(connection, site, "tag 0")
    assert (count(site, schema.vocabularies), count(site, schema.scans)) == (1, 2)
    History(site).purge(Settings(scan_days=0.01), START + 1.9 * DAY)
    assert count(site, schema.vocabularies) == 0


def test_a_device_that_hears_ever_new_emitters_keeps_short_scans(site):
    heard = [{"wifi": {f"{row} {n}": -50.0 for n in range(20)}} for row in range(100)]
    rows = [{"device": "phone", "digest": 0, "version": 0, "fix": None, "readings": scan} for scan in heard]
    with site.database.writing() as connection:
        Devices(site).lock(connection, ["phone"], ["phone"])
        History(site).add_scans(connection, [row | {"time": n, "received": n} for n, row in enumerate(rows)])
        assert connection.scalar(sa.select(sa.func.max(sa.func.length(schema.scans.c.packed)))) <= 40
    assert [scan.readings for scan in History(site).recent(["phone"], 100)] == heard[::-1]


def test_the_oldest_scans_give_way_and_the_survey_and_the_history_never(tmp_path, monkeypatch):
    total, usage = 2_000_000, shutil.disk_usage(tmp_path)

    def simulated(_):
        stored = [tmp_path / name for name in ("roomprint.db", "roomprint.db-wal", "reserve")]
        return usage._replace(total=total, free=total - sum(file.stat().st_size for file in stored if file.exists()))

    monkeypatch.setattr(shutil, "disk_usage", simulated)
    with Store(tmp_path) as store:
        site, history = (site := store.add_site("ward")), History(site)
        site.survey.extend(Scans.from_dicts([{"a": -40}], room="hall", time=START))
        with site.database.writing() as connection:
            history.add_changes(connection, [{"device": "tag 0", "time": START, "status": "located", "room": "hall"}])
        assert history.days_kept(Settings(), START + DAY) == 7
        for first in range(0, 600, 50):
            track(site, first, 50)
            site.database.scrub()
            retention.keep_space(site.database)
            assert store.disk()[0] >= site.database.disk.low
        times = [scan.time for scan in history.recent(["tag 0"], 600)]
        assert 200 < len(times) < 500
        assert times == [START + 5 * row for row in range(599, 599 - len(times), -1)]
        assert history.days_kept(Settings(), times[0]) * DAY == pytest.approx(times[0] - times[-1], abs=300)
        assert (len(site.survey.scans()), len(history.stays(None, 0, START, 9))) == (1, 1)


def fill(folder):
    with (folder / "filler").open("ab", buffering=0) as file, pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        while True:
            file.write(bytes(4096))


def clear_a_full_disk(folder):
    with Store(folder) as store:
        track(site := store.add_site("ward"), 0, 300)
        key, _ = Keys(store.database).add(site.id, ["read"])
        retention.keep_space(store.database)
    fill(folder)
    with Store(folder) as store:
        fill(folder)
        with pytest.raises(Unavailable, match="full"):
            track(site := store.site("ward"), 300, 1)
        with store.database.using_reserve():
            fill(folder)  # as a program that goes on filling the disk would
        Keys(store.database).revoke(site.id, key.id)
        fill(folder)
        erasing.clear_past(site, "tag 0")
        with store.database.writing(urgent=True) as connection:
            erasing.erase_device(connection, site, "tag 0")
        fill(folder)
        History(site).purge(site.configure(scan_days=500 / DAY), START + 1500)
        assert (Keys(store.database).of(site.id), count(site, schema.scans)) == ([], 19 * 100)
        fill(folder)
        retention.keep_space(store.database)
        assert 0 < count(site, schema.scans) <= retention.LAST_SCANS
        (folder / "filler").unlink()
        track(site, 300, 1)


def test_a_full_disk_still_allows_revoking_erasing_and_keeping_less(tmp_path):
    mounting = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=48m tmpfs "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mounting, "true"], check=False).returncode:
        pytest.skip("needs a small file system of its own")
    subprocess.run([*mounting, sys.executable, __file__, tmp_path], check=True)


if __name__ == "__main__":
    clear_a_full_disk(Path(sys.argv[1]))
