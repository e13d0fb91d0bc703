"""The filter, the backward pass and Viterbi against sums and maxima over every path of a tiny chain."""

from itertools import product

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import softmax

from roomprint import Scans
from roomprint.places import Places, Scores
from roomprint.tracking import hmm, motion, nowhere
from roomprint.tracking.pooling import Pooling
from roomprint.tracking.state import KEPT, LONG_GAP, TrackState, stacked
from roomprint.tracking.transitions import Ends, Ground, transition_matrix
from roomprint.tracking.viterbi import room_scores, viterbi

STEPS, SECONDS = 5, 40.0
SURVEY = Scans.from_dicts([{"a": -50}] * 5, room=list("aabcd"))
PLACES = Places.of(SURVEY, np.arange(5))
DOORS = [("a", "b"), ("b", "c")]
chains = pytest.mark.parametrize("build", [motion.learn, motion.equal_doors])
seeds = pytest.mark.parametrize("seed", range(6))


def transitions(chain):
    rooms = len(chain.leaving)
    leaves = 1 - np.exp(-chain.leaving * SECONDS) if chain.timed else chain.leaving
    matrix = np.diag(1 - leaves) + (leaves * chain.stray)[:, None] / rooms
    for room in range(rooms):
        links = slice(chain.start[room], chain.start[room + 1])
        matrix[room, chain.to[links]] += leaves[room] * chain.share[links]
    return (1 - motion.JUMP) * matrix + motion.JUMP / rooms


def random_scores(seed, steps=STEPS):
    score = np.random.default_rng(seed).normal(0, 2.5, (steps, len(PLACES)))
    return Scores(np.tile(np.arange(5, dtype=np.int32), (steps, 1)), score, np.full(steps, -50.0), np.zeros(steps))


def every_path(matrix, score):
    likelihood = (np.exp(score) * PLACES.prior) @ np.eye(4)[PLACES.room]
    paths = np.array(list(product(range(4), repeat=len(score))))
    chance = likelihood[np.arange(len(score)), paths].prod(1) * matrix[paths[:, :-1], paths[:, 1:]].prod(1)
    return paths, chance / chance.sum()


def afresh(seconds, haste=1.0, exponent=1.0):
    """The state, the start and the pace of one walk."""
    ones = np.ones(len(seconds))
    pace = motion.Pace(ones > 0, np.append(np.inf, seconds[1:]), haste * ones, exponent * ones)
    return stacked([TrackState()]), np.array([0, len(seconds)]), pace


def followed(places, moves, scores, live, *pace):
    """The belief in each place at each step."""
    states, start, pace = afresh(*pace)
    filtered = hmm.forward(places, moves, states, start, pace, scores)
    belief = filtered.belief if live else hmm.backward(places, moves, start, pace, filtered)
    assert (filtered.place[:, : len(places)] == np.arange(len(places))).all() and len(places) < KEPT
    return softmax(belief[:, : len(places)] + np.log(places.prior), axis=1)


def room_beliefs(moves, scores, live, gaps=SECONDS):
    pooling = Pooling.of(PLACES)
    return followed(pooling.places, moves, pooling.scores(scores), live, np.full(len(scores.rest), gaps))


def test_equal_doors_are_the_papers():
    third, half = 1 / 3, 1 / 2
    expected = [[half, half, 0, 0], [third, third, third, 0], [0, half, half, 0], [1 / 4] * 4]
    np.testing.assert_allclose(transitions(motion.equal_doors(SURVEY, PLACES, DOORS).rooms), expected, atol=1e-3)


@chains
@seeds
def test_viterbi_finds_the_likeliest_path(build, seed):
    chain, scores = build(SURVEY, PLACES, DOORS).rooms, random_scores(seed)
    paths, chance = every_path(transitions(chain), scores.score)
    assert viterbi(chain, room_scores(PLACES, *scores[:3]), SECONDS).tolist() == paths[chance.argmax()].tolist()


@chains
@seeds
def test_the_filter_and_the_replay_give_the_marginals(build, seed):
    moves, scores = build(SURVEY, PLACES, DOORS), random_scores(seed)
    live, replay = room_beliefs(moves, scores, True), room_beliefs(moves, scores, False)
    for step in range(STEPS):
        for belief, seen in ((live, step + 1), (replay, STEPS)):
            paths, chance = every_path(transitions(moves.rooms), scores.score[:seen])
            np.testing.assert_allclose(belief[step], np.bincount(paths[:, step], chance), atol=1e-8)


def test_a_long_gap_starts_afresh():
    moves, scores = motion.learn(SURVEY, PLACES, DOORS), random_scores(0)
    alone = softmax(room_scores(PLACES, *scores[:3]), axis=1)
    np.testing.assert_allclose(room_beliefs(moves, scores, False, LONG_GAP + 1), alone, atol=1e-8)


def test_a_long_walk_stays_finite():
    beliefs = room_beliefs(motion.learn(SURVEY, PLACES, DOORS), random_scores(0, 10_000), False)
    assert np.isfinite(beliefs).all()


def test_doors_and_dwell_times_are_learned_from_walks():
    rooms = list(("a" * 100 + "bb" + "c" * 10 + "bb") * 20)
    walk = Scans.from_dicts([{"a": -50}] * len(rooms), room=rooms, time=2.0 * np.arange(len(rooms)))
    chain = motion.learn(walk, Places.of(walk, np.unique(rooms, return_inverse=True)[1]), []).rooms
    assert [part.tolist() for part in np.split(chain.to, chain.start[1:-1])] == [[1], [0, 2], [1]]
    assert 1 / chain.leaving == pytest.approx([200, 4, 20], abs=10)


def walked(labels):
    """The places and the motion of a survey that walks to and fro through five places, in four rooms."""
    place = np.tile([0, 0, 1, 2, 2, 3, 4, 4, 3, 2, 1], 6)
    x = np.array([0.0, 2.0, 3.0, 9.0, 12.0])[place]
    survey = Scans.from_dicts([{"a": -50}] * len(place), time=4.0 * np.arange(len(place)), y=0, floor=place // 4)
    room = np.array(list("aabcd"), object)[place]
    survey = survey.with_columns(
        **{
            "rooms": {"room": room},
            "positions": {"x": x},
            "both": {"room": room, "x": x},
            "mixed": {"room": np.where(place == 3, "", room), "x": np.where(place == 1, np.nan, x)},
        }[labels]
    )
    places = Places.of(survey, place)
    return places, motion.learn(survey, places, DOORS)


def matrix_of(places, moves, seconds, haste):
    everywhere = np.arange(len(places), dtype=np.int32)
    scratch, matrix = Ends.of(places, len(places)), np.empty((len(places), len(places)))
    transition_matrix(Ground.of(places), moves, everywhere, everywhere, seconds, haste, scratch, matrix)
    return matrix


every_labelling = pytest.mark.parametrize("labels", ["rooms", "positions", "both", "mixed"])


@every_labelling
@pytest.mark.parametrize(("seconds", "haste"), [(0.0, 1.0), (1.0, 20.0), (5.0, 0.05), (500.0, 1.0)])
def test_every_row_of_the_transitions_sums_to_1(labels, seconds, haste):
    assert matrix_of(*walked(labels), seconds, haste).sum(axis=1) == pytest.approx(1)


@every_labelling
@seeds
def test_the_passes_are_sums_over_every_path_of_places(labels, seed):
    (places, moves), scores = walked(labels), random_scores(seed)
    seconds, (haste, exponent) = np.array([0.0, 2.0, 30.0, 1.0, 4.0]), np.random.default_rng(seed).random((2, STEPS))
    live, replay = (followed(places, moves, scores, mode, seconds, haste, exponent) for mode in (True, False))
    paths = np.array(list(product(range(5), repeat=STEPS)))
    chance = places.prior[paths[:, 0]]
    for step in range(STEPS):
        if step:
            chance *= matrix_of(places, moves, seconds[step], haste[step])[paths[:, step - 1], paths[:, step]]
        chance *= np.exp(exponent[step] * scores.score[step, paths[:, step]])
        np.testing.assert_allclose(live[step], np.bincount(paths[:, step], chance) / chance.sum(), atol=1e-8)
    for step in range(STEPS):
        np.testing.assert_allclose(replay[step], np.bincount(paths[:, step], chance) / chance.sum(), atol=1e-8)


@seeds
def test_the_odds_of_being_in_no_room_are_sums_over_every_path(seed):
    ratio = np.random.default_rng(seed).normal(0, 2, STEPS)
    states, start, pace = afresh(np.full(STEPS, SECONDS))
    odds = nowhere.smoothed(start, pace, ratio, nowhere.log_odds(states, start, pace, ratio))
    change = (1 - np.exp(-2 * SECONDS / motion.USUAL_DWELL)) / 2
    paths = np.array(list(product((0, 1), repeat=STEPS)))
    chance = np.exp(paths @ ratio) * np.where(np.diff(paths), change, 1 - change).prod(axis=1)
    assert odds == pytest.approx(np.log(chance @ paths / (chance @ (1 - paths))))


@pytest.mark.parametrize("seconds", [1.0, 2.0])
def test_how_long_a_still_devices_error_repeats_is_learned(seconds):
    random, correlation = np.random.default_rng(0), np.exp(-1 / seconds)
    error = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], random.normal(0, 3, (3000, 4)), axis=0)
    stay = Scans.from_dicts([dict(zip("abcd", row - 70, strict=True)) for row in error], room="a", time=range(3000))
    learned = motion.learn(stay, Places.of(stay, np.zeros(3000, int)), []).repeating
    assert np.sqrt(seconds * motion.REPEATING) < learned < seconds


def test_rooms_are_joined_across_a_corridor_that_nobody_surveyed():
    chain = motion.learn(SURVEY, PLACES, [("a", "corridor"), ("corridor", "lobby"), ("lobby", "c")]).rooms
    assert [part.tolist() for part in np.split(chain.to, chain.start[1:-1])] == [[2], [], [0], []]
