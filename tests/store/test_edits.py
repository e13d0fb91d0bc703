import io
import random
import time
from contextlib import suppress
from dataclasses import replace

import pytest
import sqlalchemy as sa
from PIL import Image

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Doorway, Emitter, Layout, Outline, Plan, Sensor, Storey
from roomprint.core.scans import Scans
from roomprint.store import Label, Missing, Store, edits
from roomprint.store.alerts.zones import Zones
from roomprint.store.edits import Edits, Outdated, Taken
from roomprint.store.edits.corrections import WouldReplace, correct
from roomprint.store.edits.journal import NotACorrection
from roomprint.store.engine.schema import changes, named
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.knowledge.plans import Plans
from roomprint.store.knowledge.survey import DAY
from roomprint.store.tracks.devices import Devices, Learning
from roomprint.store.tracks.history import History
from roomprint.store.tracks.scans import TrackedScan


def box(west, south, east, north):
    return (west, south), (east, south), (east, north), (west, north)


def teach(site, count=2, **label):
    site.survey.add(session := site.survey.start(), Scans.from_dicts([{"a": -40 - n} for n in range(count)], **label))
    return session


def labels(site):
    return [session.label for session in site.survey.sessions() if session.scans]


def everything(site):
    with site.database.reading() as connection:
        history = connection.execute(sa.select(named(changes)).order_by("id")).all()
    return site.layout(), site.survey.sessions(), Plans(site).all(), history


def start_lesson(site, label):
    with site.database.writing() as connection:
        (device,) = Devices(site).lock(connection, ["phone"], ["phone"]).values()
        Devices(site).save(connection, [replace(device, learning=Learning(label, 8, 0, 1e12))])


@pytest.fixture
def site(tmp_path):
    """A kitchen and a hall downstairs, and a den above them."""
    with Store(tmp_path) as store:
        site = store.add_site("home")
        Image.new("RGB", (80, 40)).save(file := io.BytesIO(), "PNG")
        Plans(site).put("ground", file.getvalue())
        outlines = (
            Outline("Kitchen", box(0, 0, 4, 4)),
            Outline("Hall", box(4, 0, 8, 4)),
            Outline("Den", box(0, 0, 8, 4), 1),
        )
        emitters = Emitter("router", "Kitchen", 1, 1), Emitter("node", "Den", 2, 2, 1), Emitter("plug", "Hall")
        site.set_layout(Layout((("Kitchen", "Hall"), ("Hall", "Den")), outlines, (Plan("ground", 0.1),), emitters))
        for room, x, floor in [("Kitchen", 3, 0), ("Hall", 5, 0), ("Den", 3, 1)]:
            teach(site, room=room, x=x, y=1, floor=floor)
            with site.database.writing() as connection:
                stay = {"device": "tag", "time": x, "status": "located", "room": room, "floor": floor}
                History(site).add_changes(connection, [stay])
        teach(site, room="Yard")
        yield site


def test_scaling_moves_all_that_is_on_the_floor_once(site):
    start_lesson(site, Label("Hall", 6, 2))
    version, _ = Edits(site).state()
    Edits(site).apply(scale := edits.Scale(factor=2, origin=(1, 0)), version)
    with pytest.raises(Outdated, match="Scaled the ground floor"):
        Edits(site).apply(scale, version)
    layout = site.layout()
    assert (layout.plans[0].metres_per_pixel, layout.plans[0].x) == (0.2, -1)
    assert [outline.points[2] for outline in layout.outlines] == [(7, 8), (15, 8), (8, 4)]
    assert [(emitter.x, emitter.y) for emitter in layout.emitters] == [(1, 2), (2, 2), (None, None)]
    assert [(label.x, label.y) for label in labels(site)] == [(5, 2), (9, 2), (3, 1), (None, None)]
    assert Devices(site).get("phone").learning.label == Label("Hall", 11, 4)

    teach(site, room="Hall", x=13, y=6)
    Edits(site).undo()
    assert [label.x for label in labels(site)] == [3, 5, 3, None, 7]
    assert Devices(site).get("phone").learning.label == Label("Hall", 6, 2)


def test_a_name_in_use_is_merged_only_when_asked_and_can_be_parted_again(site):
    before = everything(site)
    with pytest.raises(Taken, match="already a room Hall"):
        Edits(site).apply(edits.Rename(old="Kitchen", new="hall"))
    with pytest.raises(Taken, match="Hall on the ground floor"):
        Edits(site).apply(edits.SetOutline(room="HALL", points=box(8, 0, 9, 4), floor=1))
    with pytest.raises(Missing, match="'Den', 'Hall'"):
        Edits(site).apply(edits.Rename(old="Attic", new="Loft"))
    Edits(site).apply(edits.Rename(old="Kitchen", new="hall", merge=True))
    assert (site.layout().doors, site.layout().emitters[0].room) == ((("Hall", "Den"),), "Hall")
    assert [(room.name, room.sessions) for room in site.survey.rooms()] == [("Den", 1), ("Hall", 2), ("Yard", 1)]
    Edits(site).undo()
    assert everything(site) == before


def test_points_follow_the_outline_that_holds_them(site):
    def rooms_after(edit):
        Edits(site).apply(edit)
        return [label.room for label in labels(site)][:2]

    assert rooms_after(edits.SetOutline(index=0, room="Kitchen", points=box(0, 0, 2, 4))) == [None, "Hall"]
    assert rooms_after(edits.SetOutline(index=1, room="Hall", points=box(2, 0, 8, 4))) == ["Hall", "Hall"]
    assert rooms_after(edits.SetOutline(room="Closet", points=box(4.5, 0, 6, 2))) == ["Hall", "Closet"]
    assert rooms_after(edits.RemoveOutline(index=3)) == ["Hall", "Hall"]
    assert rooms_after(edits.RemoveOutline(index=1)) == ["Hall", "Hall"]
    assert rooms_after(edits.SetOutline(room="Study", points=box(2, 0, 8, 4), sessions=[2])) == ["Hall", "Study"]
    with pytest.raises(RoomprintError, match="cross"):
        Edits(site).apply(edits.SetOutline(room="Knot", points=[(0, 0), (3, 2), (3, 0), (0, 1)]))


def test_a_floor_is_renumbered_and_removed_with_all_that_is_on_it(site):
    with pytest.raises(RoomprintError, match="belongs to the ground floor"):
        Edits(site).apply(edits.SetFloor(floor=0, was={"floor": 1}))
    Edits(site).apply(edits.SetFloor(floor=-1, name="Cellar", was={"floor": 1}))
    layout, *_, history = everything(site)
    assert layout.floors == (Storey(-1, "", "Cellar"),)
    assert (layout.outlines[2].floor, [emitter.floor for emitter in layout.emitters]) == (-1, [0, -1, 0])
    assert (labels(site)[2].floor, history[2].floor) == (-1, -1)

    start_lesson(site, Label("Hall", 6, 2))
    assert Edits(site).apply(edits.RemoveFloor()).scans == 4
    layout = site.layout()
    assert (layout.doors, layout.plans, Plans(site).all(), [e.id for e in layout.emitters]) == ((), (), [], ["node"])
    assert [label.room for label in labels(site)] == ["Den", "Yard"]
    assert Devices(site).get("phone").learning.state == "stopped"


def test_each_removal_is_restored_alone_for_a_week(site):
    session = teach(site, 6, room="Attic")
    Edits(site).apply(edits.Remove(session=session, last=site.survey.review(session)[1].id))
    Edits(site).apply(edits.Forget(room="Attic"))
    forgotten, trimmed = site.survey.removals()
    assert (forgotten.scans, forgotten.rooms, trimmed.scans) == (4, ("Attic",), 2)
    site.survey.purge(time.time() + 6 * DAY)
    assert Edits(site).apply(edits.Restore(removed=forgotten.time)).summary == "Restored 4 scans"
    for part in (site.survey, Edits(site)):
        part.purge(time.time() + 8 * DAY)
    assert (site.survey.removals(), site.survey.session(session).scans) == ([], 4)
    with pytest.raises(Missing, match="nothing to undo"):
        Edits(site).undo()


def test_a_layout_from_elsewhere_is_never_undone(site):
    version = Edits(site).apply(edits.SetDoor(rooms=("Kitchen", "Yard"))).version
    site.set_layout(Layout())
    assert Edits(site).state() == (version + 1, [])


@pytest.mark.parametrize("seed", range(4))
def test_any_edits_are_whole_and_undone_exactly(site, seed):
    rng, past = random.Random(seed), []
    room, floor = lambda: rng.choice(["Kitchen", "hall", "Hall", "Den", "Yard", "Loft"]), lambda: rng.randrange(3)
    makers = [
        lambda: edits.Scale(factor=rng.uniform(0.3, 3), floor=floor(), origin=(rng.random(), 0)),
        lambda: edits.Rename(old=room(), new=room(), merge=rng.random() < 0.7),
        lambda: edits.SetOutline(room=room(), points=box(rng.random() * 5, 0, 6, 3), floor=floor(), merge=True),
        lambda: edits.SetOutline(index=floor(), room=room(), points=box(0, 0, rng.uniform(1, 9), 3), merge=True),
        lambda: edits.RemoveOutline(index=floor()),
        lambda: edits.SetFloor(floor=floor(), was={"floor": floor()}),
        lambda: edits.RemoveFloor(floor=floor()),
        lambda: edits.SetPicture(floor=floor()),
        lambda: edits.Forget(room=room()),
        lambda: edits.Relabel(session=1 + floor(), room=room()),
        lambda: edits.Relabel(session=4, room=None),
        lambda: edits.Restore(),
        lambda: edits.SetLayout(outlines=[{"room": room(), "points": box(0, 0, rng.uniform(3, 9), 4)}]),
    ]
    for _ in range(25):
        before = everything(site)
        with suppress(RoomprintError):
            Edits(site).apply(rng.choice(makers)())
            past.append(before)
            continue
        assert everything(site) == before
    assert len(past) > 10
    for before in reversed(past):
        Edits(site).undo()
        assert everything(site) == before


def test_a_room_that_is_redrawn_under_a_new_name_takes_its_doors_and_history_along(site):
    Edits(site).apply(edits.SetOutline(room="Study", points=box(0, 0, 8, 3.9), floor=1))
    Edits(site).apply(edits.RemoveOutline(index=2))
    layout, *_, history = everything(site)
    assert (layout.doors[1], history[2].room, labels(site)[2].room) == (("Hall", "Study"), "Study", "Study")

    Edits(site).apply(edits.SetOutline(room="Shed", points=box(20, 0, 24, 4)))
    Edits(site).apply(edits.SetDoor(rooms=("Shed", "Yard")))
    Edits(site).apply(edits.RemoveOutline(index=3))
    assert site.layout().doors == layout.doors


def test_an_uploaded_plan_renames_what_it_covers_and_keeps_the_receivers(site):
    before = everything(site)
    drawn = [{"room": "Küche", "points": box(0, 0, 4.2, 4)}, {"room": "Flur", "points": box(4.2, 0, 8, 4)}]
    upload = {"outlines": drawn, "emitters": [{"id": "new", "room": "Flur"}]}
    Edits(site).apply(edits.SetLayout(**upload, keep_emitters=True))
    assert [label.room for label in labels(site)] == ["Küche", "Flur", "Den", "Yard"]
    assert [emitter.room for emitter in site.layout().emitters] == ["Küche", "Den", "Hall", "Flur"]
    assert (site.status().room_keys["Küche"], Edits(site).moved()) == ("Kitchen", Edits(site).state()[0])
    Edits(site).undo()
    assert everything(site) == before
    assert "took 3 signal sources off" in Edits(site).apply(edits.SetLayout(**upload)).summary


def test_a_moved_point_has_the_smallest_outline_around_it_or_no_room(site):
    Edits(site).apply(edits.SetOutline(room="Open plan", points=box(0, 0, 20, 4)))
    for x, room in [(6, "Hall"), (12, "Open plan"), (30, None), (1, "Kitchen")]:
        Edits(site).apply(edits.Relabel(session=1, x=x))
        assert labels(site)[0] == Label(room, x, 1, 0)
        assert site.layout().label(site.survey.scans().with_columns(room="")).room[0] == (room or "")


@pytest.mark.parametrize("origin", [None, (0, 0)])
def test_a_floor_that_is_scaled_after_anchoring_stays_above_the_others(site, origin):
    Edits(site).apply(edits.SetLayout(anchor={"latitude": 50, "longitude": 8, "x": 100, "y": 30}))
    Edits(site).apply(edits.Scale(floor=1, factor=2, origin=origin))
    assert site.layout().outlines[2].points == box(0, 0, 16, 8)


def test_a_floor_comes_back_with_its_points_and_only_once(site):
    Edits(site).apply(edits.RemoveFloor(floor=1))
    Edits(site).apply(restore := edits.Restore(removed=site.survey.removals()[0].time))
    assert site.layout().floors == (Storey(1),)
    with pytest.raises(Missing, match="back already"):
        Edits(site).apply(restore)


def test_no_two_floors_or_sites_are_called_alike_and_no_zone_is_empty(site):
    Edits(site).apply(edits.SetFloor(floor=2, name="Attic"))
    Edits(site).apply(edits.SetEmitter(id="cellar node", place={"x": 1, "y": 1, "floor": -1}))
    with Store(site.database.file.parent) as store:
        for attempt, reason in [
            (lambda: Edits(site).apply(edits.SetFloor(floor=3, name="attic")), "Another floor"),
            (lambda: Edits(site).apply(edits.SetFloor(floor=-1)), "belongs to floor -1"),
            (lambda: store.add_site("other").configure(title="Home"), "Another site"),
            (lambda: Zones(site).put_zone("nowhere", []), "at least one room"),
        ]:
            with pytest.raises(RoomprintError, match=reason):
                attempt()


def test_an_emitter_is_changed_wholly_or_not_at_all(site):
    before, change = site.layout(), {"id": "router", "place": {"room": "hall"}, "title": "Router"}
    with pytest.raises(RoomprintError, match="replace itself"):
        Edits(site).apply(edits.SetEmitter(**change, replaces="router"))
    assert (site.layout(), Emitters(site).all()) == (before, {})
    Edits(site).apply(edits.SetEmitter(**change))
    assert (site.layout().emitters[0], Emitters(site).all()["router"].title) == (Emitter("router", "Hall"), "Router")
    Edits(site).undo()
    assert (site.layout(), Emitters(site).all()) == (before, {})


def test_a_doorway_lies_on_a_wall_follows_its_floor_and_goes_with_its_door_or_floor(site):
    journal = Edits(site)
    with pytest.raises(RoomprintError, match="no wall"):
        journal.apply(edits.SetDoorway(x=2, y=2))
    for x, y in [(4, 0.8), (4, 1), (0, 2)]:
        journal.apply(edits.SetDoorway(x=x, y=y))
    journal.apply(edits.Scale(factor=2))
    journal.apply(edits.SetFloor(floor=-1, was={"floor": 0}))
    inner, outer = Doorway(8, 2, -1), Doorway(0, 4, -1)
    for edit, left in [
        (edits.SetDoor(rooms=("hall", "kitchen"), open=False), (outer,)),
        (edits.SetDoorway(x=0, y=4.2, floor=-1, open=False), (inner,)),
        (edits.RemoveFloor(floor=-1), ()),
    ]:
        assert site.layout().doorways == (inner, outer)
        journal.apply(edit)
        assert site.layout().doorways == left
        journal.undo()


def test_a_sensor_is_in_one_room_or_in_none(site):
    for id, room, placed in [("pir", "den", "Den"), ("PIR", "hall", "Hall"), ("pir", None, None)]:
        Edits(site).apply(edits.SetSensor(id=id, room=room))
        assert site.layout().sensors == ((Sensor(id, placed),) if placed else ())


def test_an_edit_or_an_undoing_that_is_sent_again_is_made_once(site):
    journal, before = Edits(site), everything(site)
    first = journal.apply(edits.SetDoor(rooms=("Hall", "Yard"))).version
    assert journal.moved() < first
    entries = {journal.apply(edits.Scale(factor=2), first, "scaling") for _ in range(2)}
    entries |= {journal.undo(first + 1, "undoing") for _ in range(2)}
    assert (len(entries), journal.moved(), everything(site)[1:]) == (1, first + 2, before[1:])
    assert [entry.version for entry in journal.state()[1]] == [first]


def test_a_correction_says_what_it_replaces_and_is_undone(site):
    site.survey.add(site.survey.start("tag"), Scans.from_dicts([{"a": -70}] * 3, room="Attic", time=[1, 2, 3]))
    stay = [TrackedScan(n, "tag", n, n, {"wifi": {"a": -50.0 - n}}, None, frozenset(), n) for n in range(5)]
    before = everything(site)
    with pytest.raises(WouldReplace, match="3 scans of Attic"):
        correct(site, stay, "hall", may_replace=False)
    done = correct(site, stay, "hall", may_replace=True)
    assert (done.room, done.added, done.replaced, done.emptied) == ("Hall", 5, {"Attic": 3}, ["Attic"])
    assert done.entry.summary == "Taught Hall 5 scans, in place of 3 scans of Attic"
    assert correct(site, stay, "hall", may_replace=False).entry is None
    with pytest.raises(NotACorrection):
        Edits(site).undo_correction(device="phone")
    Edits(site).undo_correction(done.entry.version, "tag")
    assert everything(site) == before
