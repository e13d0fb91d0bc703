import random

import pytest

from roomprint.store.tracks.history import History


@pytest.mark.parametrize("seed", range(3))
def test_any_period_gets_whole_stays_however_buffered_scans_have_cut_them_up(site, seed):
    rng, rows, room = random.Random(seed), [], None
    for time in sorted(rng.choices(range(100), k=150)):
        room = rng.choice(["hall", "den", None]) if rng.random() < 0.1 else room
        rows.append({"device": "tag", "time": time, "status": "located" if room else "away", "room": room})
    with site.database.writing() as connection:
        History(site).add_changes(connection, rows)
    whole = History(site).stays(None, -1, 101, 999)
    assert 4 < len(whole) < 20
    for _ in range(30):
        start, end = sorted(rng.choices(range(-5, 105), k=2))
        overlapping = [stay for stay in whole if stay.start <= end and (stay.end is None or stay.end > start)]
        assert History(site).stays(None, start, end, 999) == overlapping
        assert History(site).stays("tag", start, end, 999, rooms=["den"]) == [s for s in overlapping if s.room == "den"]
