"""What earlier versions stored still opens whole.

stored/ holds one made-up site as each revision of the schema wrote it, as SQL and as an export. Those files never
change: a new revision adds its own. The model in them is unreadable on purpose, as an old one may be.
"""

import gzip
import io
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from roomprint.core.errors import RoomprintError
from roomprint.learning.sites import fresh_model
from roomprint.server.live.intake import Intake
from roomprint.server.live.silence.uptime import Uptime
from roomprint.server.live.site import LiveSite
from roomprint.store import Label, Record, Store, archive, backups
from roomprint.store.access import audit
from roomprint.store.access.keys import Keys
from roomprint.store.alerts.events import EventLog, Selection
from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.alerts.zones import Zones
from roomprint.store.edits import trail
from roomprint.store.engine import peers, schema
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.knowledge.experience import Experiences
from roomprint.store.knowledge.plans import Plans
from roomprint.store.tracks import retention
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.history import History

STORED = Path(__file__).with_name("stored")
START = 1.7e9
KITCHEN = {"aa:bb:cc:00:00:01": -41.0, "aa:bb:cc:00:00:02": -80.0}


def assert_whole(site):
    settings, layout = site.status().settings, site.layout()
    assert (settings.history_days, settings.scan_days) == (90, 7)
    assert (layout.doors, layout.outlines[0].room, layout.plans[0].image) == ((("Küche", "007"),), "Küche", "plan")
    assert Plans(site).get("plan")[1].startswith(b"\x89PNG")
    assert [(session.label, session.scans, session.deleted_scans) for session in site.survey.sessions()] == [
        (Label("Küche", 3, 1, 0, "A"), 2, 0),
        (Label("007"), 2, 0),
        (Label("mistake"), 0, 1),
    ]
    survey = site.survey.scans()
    assert survey.dicts()[1:3] == [KITCHEN, {"aa:bb:cc:00:00:01": -80, "beacon": -50.5}]
    assert (survey.kinds.tolist(), survey.heading[0], survey.time[0]) == ([0, 0, 1], 90, START)
    laptop, phone, tag = Devices(site).all()
    assert (laptop.scans, phone.fix.room, tag.title, tag.enrolled) == (5, "Küche", "Keys", True)
    stays = History(site).stays(None, 0, START + 100, 10)
    assert [(stay.device, stay.start - START, stay.room) for stay in stays] == [
        ("laptop", 0, None),
        ("phone", 50, "Küche"),
    ]

    model = fresh_model(site)
    live = LiveSite(site, site.status(), Uptime(site.database), [])
    with site.database.writing() as connection:
        again = [Record("phone", START + seconds, {"wifi": KITCHEN}) for seconds in (50, 55)]
        receipts, _ = Intake(connection, live, model, START + 55).take(again)
    assert [(receipt.new, receipt.fix.room) for receipt in receipts] == [(False, "Küche"), (True, "Küche")]


def assert_whole_since_0002(site):
    zoning, (webhook,) = Zones(site).get(), Webhooks(site).all()
    assert (zoning.zones, zoning.limits["long"].seconds) == ({"downstairs": ["Küche", "007"]}, 3600)
    assert (webhook.url, webhook.selection.types) == ("https://receiver.invalid/hook", ["enter"])
    first = EventLog(site).read(Selection(), 0, 1).events[0]
    assert (first.type, first.device, first.room) == ("enter", "phone", "Küche")
    assert [entry.action for entry in audit.read(site.database, site.id, False, None, 10)] == ["add_key"]
    assert (Emitters(site).all()["beacon"].title, site.status().settings.title) == ("Shelf", "Our home")
    assert (Devices(site).get("tag").group, Devices(site).get("phone").person) == ("keys", "owner")
    assert site.status().room_keys["Küche"] == "Küche"


def test_todays_revision_is_among_the_stored():
    assert {path.suffix for path in STORED.glob(f"{schema.REVISION}.*")} == {".sql", ".jsonl"}


@pytest.mark.parametrize("dump", sorted(STORED.glob("*.sql")), ids=lambda path: path.stem)
def test_an_earlier_database_opens_whole(dump, tmp_path):
    with closing(sqlite3.connect(tmp_path / "roomprint.db")) as connection:
        connection.executescript(dump.read_text("utf-8"))
    with Store(tmp_path) as store:
        site, key = store.site("home"), Keys(store.database).find("the smiths")
        assert (key.site, key.rights, key.device) == (site.id, ("scan", "read"), "phone")
        assert Devices(site).get("tag").running.label == Label("007")
        if dump.stem >= "0002":
            assert_whole_since_0002(site)
        assert_whole(site)


@pytest.fixture
def old_folder(tmp_path):
    (folder := tmp_path / "old").mkdir()
    with closing(sqlite3.connect(folder / "roomprint.db")) as connection:
        connection.executescript((STORED / "0002.sql").read_text("utf-8"))
    return folder


def contents(file):
    with closing(sqlite3.connect(file)) as connection:
        return sorted(connection.iterdump())


def test_an_upgrade_keeps_a_copy_for_a_month_and_a_backup_upgrades_nothing(old_folder, tmp_path):
    before, copy = contents(old_folder / "roomprint.db"), old_folder / f"roomprint.db.before-{schema.REVISION}"
    backups.back_up(tmp_path / "backup", old_folder)
    assert contents(tmp_path / "backup") == contents(old_folder / "roomprint.db") == before
    with Store(old_folder) as store:
        retention.keep_space(store.database)
        assert contents(copy) == before
        os.utime(copy, (START, START))
        retention.keep_space(store.database)
        assert not copy.exists()


def test_a_database_is_not_upgraded_under_an_older_server(old_folder):
    before = contents(old_folder / "roomprint.db")
    with peers.alone(old_folder), pytest.raises(RoomprintError, match="older roomprint is serving"):
        Store(old_folder)
    assert contents(old_folder / "roomprint.db") == before


def test_an_upgrade_keeps_what_was_renamed_since_a_fit_and_drops_the_experience(old_folder):
    renaming = {"version": 6, "edit": 2, "move": {"kind": "renaming", "old": "Kitchen", "new": "Küche"}}
    with closing(sqlite3.connect(old_folder / "roomprint.db")) as connection, connection:
        connection.execute("UPDATE sites SET trail = ?", [json.dumps({"steps": [renaming]})])
        connection.execute("UPDATE scans SET fix = replace(fix, 'Küche', 'Kitchen')")
        connection.execute("INSERT INTO experience_parts VALUES (1, 0, CAST('a route' AS BLOB))")
    with Store(old_folder) as store:
        status = (site := store.site("home")).status()
        assert (trail.of(status).room("Kitchen", status.fitted_on), status.stale) == ("Küche", True)
        assert History(site).recent(["phone"], 1)[0].fix.room == "Küche"
        assert Experiences(site).file() == (b"", [])
    assert b"a route" not in (old_folder / "roomprint.db").read_bytes()


def test_an_earlier_export_follows_its_renames_and_brings_no_experience(site):
    head, *lines, end = map(json.loads, (STORED / "0002.jsonl").read_text("utf-8").splitlines())
    del head["trail"]["steps"][0]
    lines = [
        json.loads(json.dumps(line).replace(r"K\u00fcche", "Kitchen")) if line["table"] == "scans" else line
        for line in lines
    ]
    lines.append({"table": "experience_parts", "part": 0, "data": "cm91dGU="})
    archive.restore(site, io.BytesIO(gzip.compress("\n".join(map(json.dumps, [head, *lines, end])).encode())))
    assert History(site).recent(["phone"], 1)[0].fix.room == "Küche"
    assert Experiences(site).file() == (b"", [])


@pytest.mark.parametrize("export", sorted(STORED.glob("*.jsonl")), ids=lambda path: path.stem)
def test_an_earlier_export_imports_whole(export, tmp_path):
    with Store(tmp_path) as store:
        archive.restore(site := store.add_site("home"), io.BytesIO(gzip.compress(export.read_bytes())))
        if export.stem >= "0002":
            assert_whole_since_0002(site)
        assert_whole(site)
