"""A room, a group or a device is the same thing under any name."""

import io

import pytest
import sqlalchemy as sa

from roomprint.core.fix import Fix
from roomprint.core.layout import Layout, Sensor
from roomprint.core.scans import Scans
from roomprint.store import archive, edits
from roomprint.store.alerts.events import Event, EventLog, Selection
from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.alerts.zones import Limit, Zones
from roomprint.store.edits import Edits, trail
from roomprint.store.engine import schema
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.enrolment import enrol
from roomprint.store.tracks.history import History

FIX = Fix(True, "Hall", 0.75, rooms=(("Hall", 0.75), ("Den", 0.25)))


@pytest.fixture
def ward(site):
    """Two pumps, of which one is in the hall; and all that can name that room or their group."""
    site.survey.extend(Scans.from_dicts([{"a": -40}, {"a": -80}], room=["Hall", "Den"]))
    site.set_layout(Layout((("Hall", "Den"),), sensors=(Sensor("motion", "Hall"),)))
    enrol(site, {name: {"title": name.upper(), "group": "Pumps"} for name in "ab"})
    Zones(site).put_zone("front", ["Hall"])
    Zones(site).put_limit("idle", Limit(room="Hall", group="Pumps", seconds=60))
    Webhooks(site).add("https://receiver.invalid/", Selection(room="Hall", group="Pumps"))
    with site.database.writing() as connection:
        Devices(site).change_all(connection, lambda device: setattr(device, "fix", FIX))
        scan = {"device": "a", "time": 1, "received": 1, "digest": 0, "readings": {}, "fix": FIX, "version": 0}
        History(site).add_scans(connection, [scan])
        History(site).add_changes(connection, [{"device": "a", "time": 1, "status": "located", "room": "Hall"}])
        EventLog(site).append(connection, [Event("enter", 1, "a", "A", "Pumps", "Hall")])
    return site


def mentions(site):
    """What the hall and the group are called, in each place."""
    zoning, (hook,), device = Zones(site).get(), Webhooks(site).all(), Devices(site).get("a")
    (event,) = EventLog(site).read(hook.selection, 0, 9).events
    (stay,) = History(site).stays(None, 0, 9, 9, rooms=zoning.zones["front"])
    (scan,), limit = History(site).recent(["a"], 1), zoning.limits["idle"]
    places = [event, stay, scan.fix, device.fix, limit, hook.selection, site.layout().sensors[0]]
    rooms = {*(place.room for place in places), site.survey.sessions()[0].label.room, *zoning.zones["front"]}
    return rooms, {thing.group for thing in (event, device, limit, hook.selection)}


def rows(site):
    with site.database.reading() as connection:
        return {name: connection.execute(sa.select(table)).all() for name, table in schema.metadata.tables.items()}


def test_a_rename_changes_one_row_and_shows_everywhere(ward):
    before, basis = rows(ward), ward.status().basis
    Edits(ward).apply(edits.Rename(old="hall", new="Lobby"))
    Edits(ward).apply(edits.RenameGroup(old="pumps", new="Infusion"))
    assert {name for name, now in rows(ward).items() if now != before[name]} == {"rooms", "groups", "sites", "edits"}
    assert mentions(ward) == ({"Lobby"}, {"Infusion"})
    assert trail.of(ward.status()).fix(FIX, basis).rooms == (("Lobby", 0.75), ("Den", 0.25))
    for _ in range(2):
        Edits(ward).undo()
    assert mentions(ward) == ({"Hall"}, {"Pumps"})


def test_a_stale_model_follows_rooms_that_swap_their_names(ward):
    basis = ward.status().basis
    for old, new in [("Hall", "spare"), ("Den", "Hall"), ("spare", "Den")]:
        Edits(ward).apply(edits.Rename(old=old, new=new))
    assert trail.of(ward.status()).fix(FIX, basis).rooms == (("Den", 0.75), ("Hall", 0.25))


def test_a_merge_is_parted_again_whatever_was_set_meanwhile(ward):
    Edits(ward).apply(edits.Rename(old="Hall", new="Den", merge=True))
    assert (mentions(ward)[0], ward.status().room_keys) == ({"Den"}, {"Den": "Den"})
    assert Devices(ward).get("a").fix == Fix(True, "Den", 1, rooms=(("Den", 1),))
    Zones(ward).put_zone("back", ["Den"])
    Edits(ward).undo()
    assert (mentions(ward)[0], Zones(ward).get().zones["back"]) == ({"Hall"}, ["Den"])


def test_a_rooms_key_outlasts_renames_and_an_export(store, ward):
    Edits(ward).apply(edits.Rename(old="Hall", new="Lobby"))
    ward.survey.extend(Scans.from_dicts([{"a": -60}], room="hall"))
    archive.restore(copy := store.add_site("copy"), io.BytesIO(b"".join(archive.export(ward))))
    assert copy.status().room_keys == ward.status().room_keys == {"Lobby": "Hall", "Den": "Den", "hall": "hall 2"}
    assert mentions(copy) == ({"Lobby"}, {"Pumps"})


def test_events_have_todays_title(ward):
    enrol(ward, {"a": {"title": "Pump 7"}})
    assert EventLog(ward).read(Selection(), 0, 9).events[0].title == "Pump 7"


def test_a_group_is_renamed_when_all_of_its_devices_go_to_a_new_one(ward):
    enrol(ward, {name: {"group": "Infusion"} for name in "ab"})
    assert mentions(ward)[1] == {"Infusion"}
    enrol(ward, {"b": {"group": "Broken"}})
    assert mentions(ward)[1] == {"Infusion"}
    enrol(ward, {"a": {"group": "broken"}})
    assert (Devices(ward).get("a").group, Zones(ward).get().limits["idle"].group) == ("Broken", "Infusion")
