"""History by room, and reports on it."""

import codecs
import io
import zipfile
from collections import Counter
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint.store.tracks import visits
from roomprint.store.tracks.history import History

MIDNIGHT = datetime(2024, 3, 30, tzinfo=UTC).timestamp()
WALKS = {  # hours after that midnight
    "bed": [(-5, "kitchen"), (1, "hall"), (1.5, "hall"), (2, "study"), (3, "kitchen"), (4, None)],
    "pump": [(0.5, "hall"), (1.25, None), (23, "study"), (26, None)],
}
DAY = {"start": "2024-03-30", "end": "2024-03-30"}


@pytest.fixture
def past(home):
    home.call("PATCH", "devices", [{"name": "bed", "title": "=Bed"}, {"name": "pump", "group": "Pumps"}])
    home.call("PUT", "zone", {"rooms": ["Kitchen", "hall"]}, name="front")
    rows = [
        {"device": device, "time": MIDNIGHT + 3600 * hour, "status": "located" if room else "away", "room": room}
        for device, walk in WALKS.items()
        for hour, room in walk
    ]
    with home.store.database.writing() as connection:
        History(home.store).add_changes(connection, rows)
    return home


def in_hours(totals):
    return [(total["name"], total["seconds"] / 3600, total["visits"], total["devices"]) for total in totals]


def test_who_was_in_a_room_and_when(past):
    def stays(**which):
        return [
            (s["device"], s["room"], (s["start"] - MIDNIGHT) / 3600, (s["end"] - MIDNIGHT) / 3600)
            for s in past.get("history", **which)
        ]

    assert stays(room="Hall", **DAY) == [("bed", "hall", 1, 2), ("pump", "hall", 0.5, 1.25)]
    assert stays(zone="front", device="bed", **DAY) == [
        ("bed", "kitchen", -5, 1),
        ("bed", "hall", 1, 2),
        ("bed", "kitchen", 3, 4),
    ]
    assert stays(room="study", group="pumps", start=0) == [("pump", "study", 23, 26)]
    assert stays(room="study") == []
    for start in ("2024-03-30T02:20:00+01:00", "2024-03-30T02:20 01:00", "2024-03-30 01:20Z", MIDNIGHT + 4800):
        assert stays(room="hall", start=start, end="2024-03-30") == [("bed", "hall", 1, 2)]
    assert "pump" not in past.request("GET", "tables/history", params={"room": "kitchen"} | DAY).text


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("history?rom=hall", "There is no parameter 'rom' here. This route takes: device, end, group, room, start"),
        ("replay?room=hall", "There is no parameter 'room'"),
        ("history?start=30.03.2024", "is no time"),
        ("history?start=nan", "is no time"),
        ("history?timezone=Mars", "timezone"),
        ("report?start=0", "at most 732 days"),
        ("report?start=2024-03-30&end=2024-03-01", "before its end"),
        ("report?device=pmup", "There is no device 'pmup'"),
    ],
)
def test_a_mistaken_question_is_refused(empty, path, cause):
    reply = empty.request("GET", path)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text


def test_time_and_visits(past):
    report = past.get("report", "read", **DAY)
    assert in_hours(report["rooms"]) == [("kitchen", 2, 2, 1), ("study", 2, 2, 2), ("hall", 1.75, 2, 2)]
    assert in_hours(report["zones"]) == [("front", 3.75, 3, 2)]
    assert in_hours(report["devices"]) == [("bed", 4, 4, 1), ("pump", 1.75, 2, 1)]
    assert in_hours(report["groups"]) == [(None, 4, 4, 1), ("Pumps", 1.75, 2, 1)]
    assert [(hour["mean"], hour["peak"]) for hour in report["hours"]] == [
        (1.5, 2),
        (1.25, 2),
        (1, 1),
        (1, 1),
        *[(0, 0)] * 19,
        (1, 1),
    ]
    assert in_hours(past.get("report", zone="front", **DAY)["devices"]) == [("bed", 3, 2, 1), ("pump", 0.75, 1, 1)]
    assert past.get("report", room="study")["devices"] == past.get("report")["rooms"] == []
    table = past.request("GET", "tables/report", params={"by": "device"} | DAY).text.lstrip("\ufeff").splitlines()
    assert table[0] == "device,title,seconds,visits,devices" and table[1].startswith("bed,'=Bed,14400")


def test_tables_for_people_lead_with_titles_and_are_cut_to_the_period(past):
    def lines(table, **which):
        reply = past.request("GET", f"tables/{table}", params=DAY | {"readable": True} | which)
        assert reply.content.startswith(codecs.BOM_UTF8)
        return reply.content.decode("utf-8-sig").splitlines()

    past.call("PATCH", "devices", [{"name": "bed", "title": "Bett Küche"}])
    assert lines("history", room="kitchen") == [
        "device,room,start,end,duration,duration_minutes,status,floor,building,id",
        "Bett Küche,kitchen,2024-03-30 00:00:00,2024-03-30 01:00:00,1:00:00,60.0,located,,,bed",
        "Bett Küche,kitchen,2024-03-30 03:00:00,2024-03-30 04:00:00,1:00:00,60.0,located,,,bed",
    ]
    assert lines("report", by="device") == [
        "device,duration,visits,id",
        "Bett Küche,4:00:00,4,bed",
        "pump,1:45:00,2,pump",
    ]
    assert lines("report", by="group")[1:] == ["No group,4:00:00,4,1", "Pumps,1:45:00,2,1"]
    for table in ("history", "report", "fixes"):
        assert len(lines(table, start="2020-01-01", end="2020-01-01")) == 1
    assert lines("fixes")[0].startswith("device,time,room,")
    assert not past.request("GET", "tables/history").content.startswith(codecs.BOM_UTF8)
    book = past.request("GET", "tables/report", params=DAY | {"readable": True, "by": "device", "format": "xlsx"})
    with zipfile.ZipFile(io.BytesIO(book.content)) as parts:
        assert b"[h]:mm:ss" in parts.read("xl/styles.xml") and b"<cols>" in parts.read("xl/worksheets/sheet1.xml")


def test_days_and_hours_are_those_of_the_time_zone(past):
    hours = past.get("report", start="2024-03-31", end="2024-03-31", timezone="Europe/Berlin")["hours"]
    assert (len(hours), hours[0]["start"], sum(hour["mean"] for hour in hours)) == (23, MIDNIGHT + 23 * 3600, 3)
    hours = past.get("report", start=MIDNIGHT, end=MIDNIGHT + 3600, timezone="Asia/Kolkata")["hours"]
    assert [(hour["start"] - MIDNIGHT, hour["mean"]) for hour in hours] == [(-1800, 1), (1800, 2)]
    asked = {"by": "hour", "start": MIDNIGHT, "end": MIDNIGHT + 3600, "timezone": "Asia/Kolkata"}
    rows = [line.split(",") for line in past.request("GET", "tables/report", params=asked).text.splitlines()[1:]]
    assert [(time, float(mean)) for time, mean, _ in rows] == [("2024-03-30 05:00:00", 1), ("2024-03-30 06:00:00", 2)]


def test_a_bound_key_gets_its_own_device_alone(past):
    key = past.new_key("read", device="pump")
    report = past.get("report", key, **DAY)
    assert (in_hours(report["zones"]), max(hour["peak"] for hour in report["hours"])) == ([("front", 0.75, 1, 1)], 1)
    assert {stay["device"] for stay in past.get("history", key, room="hall", **DAY)} == {"pump"}
    assert past.request("GET", "report", key, params={"device": "bed"}).status_code == 403


@given(st.lists(st.tuples(st.integers(1, 17), st.integers(1, 9)), max_size=12))
def test_occupancy_agrees_with_counting_each_ten_minutes(spans):
    spans = [(start, min(start + length, 20)) for start, length in spans]
    stays = pl.DataFrame([(600.0 * a, 600.0 * b) for a, b in spans], {"start": float, "end": float}, orient="row")
    present = Counter(step for start, end in spans for step in range(start, end))
    counts = [[present[step] for step in range(1, 20) if step // 6 == hour] for hour in range(4)]
    expected = [(pytest.approx(sum(steps) / len(steps), abs=1e-3), max(steps)) for steps in counts]
    assert [(hour.mean, hour.peak) for hour in visits.hours(stays, 0, 600, 12_000)] == expected
