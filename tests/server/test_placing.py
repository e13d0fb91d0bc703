"""A site with no survey, whose receivers say where they are."""

from roomprint.server.upkeep.placing import Placer, note_moves, place
from roomprint.store.knowledge.emitters import Emitters


def places(site):
    return {emitter["id"]: emitter["room"] for emitter in site.get("layout")["emitters"]}


def test_receivers_follow_their_areas_unless_the_owner_has_said_otherwise(empty):
    place(empty.store, {"a": "Kitchen", "b": "KITCHEN", "c": "Hall", "d": "Den"})
    assert places(empty) == {"a": "Kitchen", "b": "Kitchen", "c": "Hall", "d": "Den"}
    owners = [{"id": "a", "room": "Kitchen"}, {"id": "b", "room": "Pantry"}, {"id": "c", "room": "Hall"}]
    empty.call("PUT", "layout", {"emitters": owners})
    place(empty.store, {"a": "Attic", "b": "Attic", "c": "Hall", "d": "Attic", "e": "Attic"})
    assert places(empty) == {"a": "Attic", "b": "Pantry", "c": "Hall", "e": "Attic"}


def test_a_site_that_began_with_a_survey_places_nothing_by_itself(home):
    place(home.store, {"a": "Kitchen"})
    assert (places(home), home.get("model")["state"]) == ({}, "ready")


def test_a_proxy_is_placed_in_its_area_and_listed_by_its_name(empty, wait_for):
    proxies = [{"id": "AA:BB:CC:00:00:01", "name": "Plug", "area": "Kitchen"}, {"id": "AA:BB:CC:00:00:02"}]
    empty.call("POST", "readings", {"receivers": proxies})
    assert wait_for(lambda: places(empty)) == {"aa:bb:cc:00:00:01": "Kitchen"}
    listed = [(emitter["title"], emitter["receiver"], emitter["placed"]) for emitter in empty.get("emitters")]
    assert listed == [("Plug", True, True), (None, True, False)]
    empty.call("POST", "readings", {"receivers": [], "removed": [proxies[0]["id"]]})
    wait_for(lambda: not places(empty))


def test_placed_receivers_answer_and_a_first_lesson_loses_no_room(empty, flat):
    def answers():
        empty.call("POST", "model/refit", wait=120)
        return [empty.send(heard(room), room)["fixes"][0]["room"] for room in flat.rooms]

    def heard(room):
        return dict(list(flat.scan(room).items())[::3])

    place(empty.store, dict(zip(flat.emitters[::3], flat.rooms, strict=True)))
    assert answers() == list(flat.rooms)
    empty.call("POST", "scans", [{"device": "teacher", "room": "hall", "wifi": heard("hall")} for _ in range(20)])
    assert answers() == list(flat.rooms)
    assert empty.get("model/check")["accuracy"] is None


def test_a_lesson_does_not_end_the_following(empty, flat):
    place(empty.store, {"a": "Kitchen", "b": "Den"})
    empty.call("POST", "scans", [{"device": "teacher", "room": "hall", "wifi": flat.scan("hall")}])
    place(empty.store, {"a": "Attic", "b": None, "c": "HALL", "d": "Bathroom"})
    assert places(empty) == {"a": "Attic", "c": "hall", "d": "Bathroom"}


def moved(site):
    return sorted(id for id, note in Emitters(site.store).all().items() if note.moved)


def test_swapped_proxies_are_new_from_then_on_and_are_placed_also_on_a_site_with_a_survey(
    server, home, flat, wait_for, no_refits
):
    def report(*areas):
        proxies = [{"id": id, "area": area} for id, area in zip(flat.emitters, areas, strict=False)]
        home.call("POST", "readings", {"receivers": proxies})
        wait_for(lambda: [receiver["area"] for receiver in home.get("receivers")] == list(areas))
        server.run(placer.place_due())

    placer = Placer(server.hub)
    report("kitchen", "hall", "study")
    report("hall", "kitchen", "Study")
    assert places(home) == {flat.emitters[0]: "hall", flat.emitters[1]: "kitchen"}
    assert moved(home) == flat.emitters[:2]


def test_an_area_that_is_renamed_is_no_move_but_a_swap_of_unknown_areas_is(home, no_refits):
    home.call("POST", "rooms/rename", {"old": "study", "new": "office"})
    before = {"a": "study", "b": "Lounge", "c": "Up", "d": "Down"}
    after = {"a": "office", "b": "Living room", "c": "Down", "d": "Up"}
    note_moves(home.store, before, after, {area.lower() for area in before.values()})
    assert (moved(home), places(home)) == (["c", "d"], {})
