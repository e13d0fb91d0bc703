"""What earlier versions stored still opens whole.

stored/ holds one made-up site as each revision of the schema wrote it, as SQL and as an export. Those files never
change: a new revision adds its own. The model in them is unreadable on purpose, as an old one may be.
"""

import gzip
import io
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from roomprint.learning.sites import fresh_model
from roomprint.server.live.intake import Intake
from roomprint.store import Label, Record, Store, archive
from roomprint.store.access import audit
from roomprint.store.access.keys import Keys
from roomprint.store.alerts.events import EventLog, Selection
from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.alerts.zones import Zones
from roomprint.store.engine import schema
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.knowledge.plans import Plans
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
    with site.database.writing() as connection:
        again = [Record("phone", START + seconds, {"wifi": KITCHEN}) for seconds in (50, 55)]
        receipts, _ = Intake(connection, site, settings, model, START + 55).take(again)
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


@pytest.mark.parametrize("export", sorted(STORED.glob("*.jsonl")), ids=lambda path: path.stem)
def test_an_earlier_export_imports_whole(export, tmp_path):
    with Store(tmp_path) as store:
        archive.restore(site := store.add_site("home"), io.BytesIO(gzip.compress(export.read_bytes())))
        if export.stem >= "0002":
            assert_whole_since_0002(site)
        assert_whole(site)
