"""Learning from unlabelled scans, in a simulated building."""

import numpy as np
import pytest

import roomprint
from roomprint import RoomprintError, Scans
from roomprint.learning import use
from roomprint.learning.experience import KEPT_A_ROOM, Experience
from roomprint.simulation import Building

BUILDING = Building(rooms=8, emitters=12)
QUICK = BUILDING.survey(sessions=1, points=2, scans=10).with_columns(x=None, y=None, floor=None)
USE = BUILDING.walk(3000, seed=3).unlabelled()
LATER = BUILDING.survey(sessions=1, points=60, scans=1, seed=9)


@pytest.fixture(scope="module")
def learned():
    return roomprint.fit(Scans.concat([QUICK, USE]))


def test_use_fills_in_a_quick_survey(learned, right):
    taught = roomprint.fit(QUICK)
    assert len(learned.method.places) > 2 * len(taught.method.places)
    assert right(learned, LATER) >= right(taught, LATER)


def test_inferred_labels_never_count_in_held_out_accuracy(learned):
    assert sum(count for *_, count in learned.health.confusion) <= len(QUICK)


def test_a_survey_of_one_visit_states_about_what_it_achieves(learned):
    for model in (learned, roomprint.fit(QUICK)):
        fixes = model.locate_all(LATER, always_guess=True)
        assert fixes.probability.mean() == pytest.approx(np.mean(fixes.room == LATER.room), abs=0.15)


def test_the_experience_is_bounded_anonymous_and_survives_storing():
    experience = use.absorb(QUICK, USE.with_columns(device="the phone of someone"))
    assert 0 < len(experience.scans) <= KEPT_A_ROOM * len(BUILDING.rooms)
    assert not any(
        scans.has(c) for scans in (experience.scans, experience.sample) for c in ("device", "session", "time")
    )
    data = experience.to_bytes()
    assert b"someone" not in data
    models = [roomprint.fit(QUICK, experience=e) for e in (experience, Experience.from_bytes(data))]
    assert list(models[0].locate_all(LATER)) == list(models[1].locate_all(LATER))


def test_a_phone_on_a_shelf_does_not_take_over_a_room(right):
    x, y = 0.9 * np.array(BUILDING.layout.outlines[0].points[2]) + 0.1 * np.array(BUILDING.layout.outlines[0].points[0])
    experience = use.absorb(QUICK, USE)
    before = right(roomprint.fit(QUICK, experience=experience), LATER)
    for week in range(6):
        shelf = BUILDING.scan(np.full(1000, x), y, seed=week).unlabelled().with_columns(time=2e9 + np.arange(1000))
        experience = use.absorb(QUICK, shelf, experience=experience)
    assert right(roomprint.fit(QUICK, experience=experience), LATER) > before - 0.03


def test_the_papers_methods_stay_as_published(caplog):
    both, taught = (roomprint.fit(scans, method="knn") for scans in (Scans.concat([QUICK, USE]), QUICK))
    assert both.id == taught.id
    assert "Only auto learns" in caplog.text


def test_use_alone_is_refused_with_the_cure():
    with pytest.raises(RoomprintError, match="where the emitters are"):
        roomprint.fit(USE)
