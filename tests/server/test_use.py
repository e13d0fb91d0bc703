"""A site that learns from everyday scans, in a simulated building."""

import io
import time

import numpy as np
import pytest

from roomprint import Scans
from roomprint.core.layout import Emitter, Layout
from roomprint.learning.experience import Experience
from roomprint.learning.sites import learn_from_use, refit
from roomprint.server.live.intake import Intake
from roomprint.server.live.site import LiveSite
from roomprint.server.live.teaching.correction import correct
from roomprint.server.upkeep import absorbing
from roomprint.server.upkeep.absorbing import FIRST_PAUSE, LONGEST_PAUSE, SHORTEST_PAUSE, Pace
from roomprint.simulation import Building
from roomprint.store import Label, Record, Store, archive
from roomprint.store.edits import Edits, Relabel, Rename, Scale
from roomprint.store.knowledge import experience
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.knowledge.experience import Experiences
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.history import History

BUILDING = Building(rooms=5, emitters=8, seed=3)
SURVEY = BUILDING.survey(sessions=1).with_columns(time=None)
LATER = BUILDING.survey(sessions=1, points=40, scans=1, seed=9)
OLD, ROOM = BUILDING.emitters[1], BUILDING.rooms[1]
DAY = 86_400.0


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as store:
        yield store


@pytest.fixture
def site(store):
    site = store.add_site("flat")
    site.survey.extend(SURVEY.with_columns(x=None, y=None))
    return site


def days_ago(days):
    return round(time.time()) - days * DAY


def send(site, scans, end, device="phone", label=Label()):  # noqa: B008
    records = [Record(device, end - 5.0 * back, {"wifi": scan}, label) for back, scan in enumerate(reversed(scans))]
    live = LiveSite.of(site)
    with site.database.writing() as connection:
        Intake(connection, live, None, end).take(records)


def walk(seed=0, scans=400):
    return BUILDING.walk(scans, interval=5, stay=40, seed=seed).dicts()


def replaced(scans):
    return [{"successor" if emitter == OLD else emitter: dbm for emitter, dbm in scan.items()} for scan in scans]


def right_by_room(model, change=list):
    right = model.locate_all(Scans.from_dicts(change(LATER.dicts()))).room == LATER.room
    return np.array([right[LATER.room == room].mean() for room in BUILDING.rooms])


def kept(site):
    return Experience.from_bytes(Experiences(site).file()[0]).scans


def test_what_is_learned_outlives_the_scans_and_an_export_and_names_no_device(store, site, monkeypatch):
    monkeypatch.setattr(experience, "PART", 1000)
    send(site, walk(), days_ago(30), "Private phone")
    learned = learn_from_use(site)
    assert learn_from_use(site) is None
    History(site).purge(site.status().settings, time.time())
    archive.restore(copy := store.add_site("copy"), io.BytesIO(b"".join(archive.export(site))))
    assert Experiences(copy).progress() == Experiences(site).progress()
    assert len(kept(copy)) > 50
    assert not (kept(copy).has("device") or kept(copy).has("time"))
    assert right_by_room(refit(copy)) == pytest.approx(right_by_room(learned), abs=0.03)


def test_going_back_gives_the_taught_model_and_does_not_learn_the_same_scans_again(site):
    taught = refit(site)
    send(site, walk(), days_ago(1))
    assert learn_from_use(site).id != taught.id
    Experiences(site).forget()
    assert learn_from_use(site) is None
    assert refit(site).id == taught.id


def test_what_is_learned_follows_a_renaming_a_scaling_and_their_undoing(store):
    site = store.add_site("flat")
    site.survey.extend(SURVEY)
    site.set_layout(Layout(outlines=BUILDING.layout.outlines))
    send(site, walk(), days_ago(1))
    learn_from_use(site)
    before = kept(site)
    Edits(site).apply(Rename(old=ROOM, new="Den"))
    Edits(site).apply(Scale(factor=2))
    refit(site)
    assert Experiences(site).progress().summary.rooms["Den"] == np.count_nonzero(before.room == ROOM) > 0
    assert np.ptp(kept(site).x) == pytest.approx(2 * np.ptp(before.x), abs=0.01)
    for _ in range(2):
        Edits(site).undo()
    refit(site)
    assert (list(kept(site).room), kept(site).x) == (list(before.room), pytest.approx(before.x, abs=0.01))


def test_an_undone_merge_leaves_no_scans_of_one_room_in_the_other(site):
    send(site, walk(), days_ago(1))
    before = right_by_room(learn_from_use(site))
    Edits(site).apply(Rename(old=ROOM, new=BUILDING.rooms[0], merge=True))
    Edits(site).undo()
    assert right_by_room(refit(site))[1] > before[1] - 0.15


def test_a_round_that_an_edit_overtakes_stores_nothing(site, monkeypatch):
    send(site, walk(), days_ago(1))
    batch = Experiences.batch
    monkeypatch.setattr(Experiences, "batch", lambda *a: (Edits(site).apply(Rename(old=ROOM, new="Den")), batch(*a))[1])
    assert learn_from_use(site) is None
    assert Experiences(site).file() == (b"", [])


def test_a_batch_is_bounded_and_fair_and_has_no_scan_of_a_lesson(site, monkeypatch):
    monkeypatch.setattr(experience, "BATCH", 800)
    monkeypatch.setattr(experience, "MOST_DEVICES", 4)
    send(site, walk(1, 30), days_ago(3), "phone", Label(ROOM))
    send(site, walk(2, 50), days_ago(2), "phone")
    send(site, walk(3, 1000), days_ago(1), "chatty")
    for number in range(20):
        send(site, walk(4, 5), days_ago(0.5), f"stranger {number}")
    batch = Experiences(site).batch(0, time.time())
    assert [np.count_nonzero(batch.device == name) for name in ("phone", "chatty")] == [50, 200]
    assert len(set(batch.device)) == 4
    assert np.ptp(batch.time[batch.device == "chatty"]) > 2500


def shelf(seed):
    return BUILDING.scan(np.full(1000, 1.0), 5.9, seed=seed).dicts()


def wrong_stretch(seed):
    """A phone in a bag, which muffles the room's own access point so that it sounds like another room."""
    x, y, _ = BUILDING.emitter_positions[1]
    scans = BUILDING.scan(np.full(1000, x), y, seed=seed).dicts()
    return [{emitter: dbm - 30 * (emitter == OLD) for emitter, dbm in scan.items()} for scan in scans]


def nonsense(seed):
    rng = np.random.default_rng(seed)
    return [{emitter: rng.uniform(-95, -30) for emitter in (*BUILDING.emitters, f"junk {n}")} for n in range(1000)]


@pytest.mark.parametrize("intruder", [shelf, wrong_stretch, nonsense])
def test_one_device_that_sends_for_weeks_takes_over_no_room(site, intruder):
    taught = refit(site)
    for week in range(4):
        send(site, intruder(week), days_ago(28 - 7 * week))
        model = learn_from_use(site, days_ago(27 - 7 * week))
    assert (right_by_room(model) >= right_by_room(taught) - 0.1).all()
    assert right_by_room(model).mean() >= right_by_room(taught).mean() - 0.03


def test_a_wrong_lesson_leaves_nothing_behind_once_it_is_corrected(store):
    a, b = BUILDING.rooms[1], BUILDING.rooms[4]
    site = store.add_site("flat")
    swapped = [{a: b, b: a}.get(room, room) for room in SURVEY.room]
    site.survey.extend(SURVEY.with_columns(room=swapped, x=None, y=None))
    send(site, walk(0, 1000), days_ago(1))
    learn_from_use(site)
    for session in site.survey.sessions():
        if session.rooms[0] in (a, b):
            Edits(site).apply(Relabel(session=session.id, room=a if session.rooms[0] == b else b))
    assert right_by_room(refit(site))[[1, 4]].min() > 0.7


def test_a_correction_overrules_what_use_has_taught_of_that_place(store):
    site = store.add_site("flat")
    site.survey.extend(SURVEY.take(SURVEY.room != ROOM).with_columns(x=None, y=None))
    x, y = LATER.x[LATER.room == ROOM].mean(), LATER.y[LATER.room == ROOM].mean()
    for day in (4, 3, 2, 0):
        send(site, BUILDING.scan(np.full(200, x), y, seed=day).dicts(), days_ago(day))
        learn_from_use(site, days_ago(day) + 1)
    correct(site, Devices(site).get("phone"), ROOM)
    assert np.mean(refit(site).locate_all(BUILDING.scan(np.full(100, x), y, seed=9)).room == ROOM) > 0.9


def test_the_owner_says_what_replaces_what(site):
    taught = refit(site)
    Emitters(site).change({"successor": {"replaces": OLD}})
    assert site.status().stale
    assert right_by_room(refit(site), replaced) == pytest.approx(right_by_room(taught), abs=0.05)


def test_a_successor_takes_the_place_of_a_receiver_that_was_only_placed(store):
    site = store.add_site("flat")
    site.set_layout(Layout(emitters=(Emitter("a", "den"), Emitter("b", "hall"))))
    Emitters(site).change({"c": {"replaces": "a"}, "d": {"replaces": "c"}})
    model = refit(site)
    assert (model.emitters, model.locate({"d": -55, "b": -80}).room) == (("b", "d"), "den")


def test_the_pause_grows_and_falls_once_for_each_emitter_that_comes_or_goes():
    pace = Pace(0.0, 0.0)
    assert (pace.due(FIRST_PAUSE - 1, 7), pace.due(FIRST_PAUSE, 7)) == (False, True)
    for pause in (SHORTEST_PAUSE, LONGEST_PAUSE):
        pace.notice({("new", "flapping")})
        assert pace.pause == pause
        for _ in range(12):
            pace.learned(0.0, 0)
    assert pace.due(0.05 * DAY, scan_days=0.1)


def test_the_server_heals_a_replaced_access_point_by_itself_unless_switched_off(start_server, wait_for, monkeypatch):
    for name in ("SHORTEST_PAUSE", "WATCH_SECONDS", "REST"):
        monkeypatch.setattr(absorbing, name, 0)
    server = start_server()
    off, on = homes = [server.add_site(), server.add_site()]
    off.call("PATCH", "settings", {"learn_from_use": False})
    scans = [*walk(0, 300), *replaced(walk(1, 500))]
    for home in homes:
        home.store.survey.extend(SURVEY.with_columns(x=None, y=None))
        refit(home.store)
        home.get("model")
        now = time.time()
        home.call(
            "POST", "scans", [{"device": "a", "time": now - 5 * (800 - i), "wifi": s} for i, s in enumerate(scans)]
        )
    wait_for(lambda: on.get("experience")["learned"]["replaced"] == [["successor", OLD]], 120)
    uses = wait_for(lambda: (uses := {e["id"]: e["use"] for e in on.get("emitters")})["successor"] == "used" and uses)
    assert uses[OLD] == "replaced"
    assert off.get("experience")["through"] is None
    on.call("DELETE", "experience")
    assert on.get("experience")["learned"]["scans"] == 0


def test_health_goes_on_naming_a_loud_emitter_that_the_model_has_dropped(empty):
    empty.store.survey.extend(SURVEY.with_columns(x=None, y=None))
    silenced = [{emitter: dbm for emitter, dbm in scan.items() if emitter != OLD} for scan in walk(0, 800)]
    send(empty.store, walk(1, 400) + silenced, time.time() - 1)
    assert OLD not in learn_from_use(empty.store).emitters
    empty.get("model")
    findings = empty.get("model/check")["findings"]
    assert [(f["kind"], f["subjects"]) for f in findings if f["kind"] in ("vanished", "new")] == [("vanished", [OLD])]
