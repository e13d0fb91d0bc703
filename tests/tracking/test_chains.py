"""The filter, the backward pass and Viterbi against sums and maxima over every path of a tiny chain."""

from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

import roomprint
from roomprint import Scans
from roomprint.places import Places, Scores
from roomprint.tracking import motion
from roomprint.tracking.hmm import KEPT, Walks, follow
from roomprint.tracking.state import MEMORY, States, TrackState
from roomprint.tracking.stillness import SEEN, WIDTH
from roomprint.tracking.transitions import Scratch, Site, transition_matrix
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


def followed(places, moves, smoothing, scores, seconds, live, seen=0):
    """Of a device whose readings never change, and have not in `seen` scans before."""
    steps, states = len(seconds), States.of([TrackState()], 5 + KEPT)
    states.numbers[0, MEMORY + 2 + SEEN] = seen
    walks = Walks(np.array([0, steps]), np.ones(steps, bool), seconds, np.zeros((steps, WIDTH)))
    return Scores(*follow(places, moves, smoothing, states, walks, scores, live))


def room_beliefs(moves, scores, live, gaps=SECONDS):
    seconds = np.full(len(scores.rest), gaps)
    seconds[0] = np.inf
    beliefs = followed(PLACES, moves, motion.Smoothing(least_dwell=120.0, most_dwell=120.0), scores, seconds, live)
    return softmax(room_scores(PLACES, beliefs), axis=1)


def test_equal_doors_are_the_papers():
    third, half = 1 / 3, 1 / 2
    expected = [[half, half, 0, 0], [third, third, third, 0], [0, half, half, 0], [1 / 4] * 4]
    np.testing.assert_allclose(transitions(motion.equal_doors(SURVEY, PLACES, DOORS).rooms), expected, atol=1e-3)


@chains
@seeds
def test_viterbi_finds_the_likeliest_path(build, seed):
    chain, scores = build(SURVEY, PLACES, DOORS).rooms, random_scores(seed)
    paths, chance = every_path(transitions(chain), scores.score)
    assert viterbi(chain, room_scores(PLACES, scores), SECONDS).tolist() == paths[chance.argmax()].tolist()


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
    alone = softmax(room_scores(PLACES, scores), axis=1)
    np.testing.assert_allclose(room_beliefs(moves, scores, False, motion.LONG_GAP + 1), alone, atol=1e-8)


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


def matrix_of(places, moves, seconds, mobility):
    everywhere = np.arange(len(places), dtype=np.int32)
    scratch, matrix = Scratch.of(places, len(places)), np.empty((len(places), len(places)))
    transition_matrix(Site.of(places), moves, everywhere, everywhere, seconds, mobility, scratch, matrix)
    return matrix


every_labelling = pytest.mark.parametrize("labels", ["rooms", "positions", "both", "mixed"])


@every_labelling
@pytest.mark.parametrize(("seconds", "mobility"), [(0.0, 1.0), (1.0, 20.0), (5.0, 0.05), (500.0, 1.0)])
def test_every_row_of_the_transitions_sums_to_1(labels, seconds, mobility):
    assert matrix_of(*walked(labels), seconds, mobility).sum(axis=1) == pytest.approx(1)


@every_labelling
@seeds
def test_with_settling_the_passes_are_sums_over_every_path_of_places(labels, seed):
    (places, moves), scores = walked(labels), random_scores(seed)
    smoothing, seconds = motion.Smoothing(exponent=0.7, discount=0.5), np.array([0.0, 2.0, 30.0, 1.0, 4.0])
    live, replay = (followed(places, moves, smoothing, scores, seconds, mode, seen=100) for mode in (True, False))
    paths = np.array(list(product(range(5), repeat=STEPS)))
    chance, calm, belief = places.prior[paths[:, 0]], 0.0, None

    def marginal(beliefs, step):
        return softmax(0.7 * beliefs.score[step, :5] + np.log(places.prior))

    for step in range(STEPS):
        if step:
            mobility = motion.USUAL_DWELL / min(smoothing.least_dwell + calm, smoothing.most_dwell)
            chance *= matrix_of(places, moves, seconds[step], mobility)[paths[:, step - 1], paths[:, step]]
            predictive = belief @ np.exp(scores.score[step] - scores.score[step].max())
            calm = (calm + seconds[step]) * predictive / (predictive + np.exp(-smoothing.surprise))
        chance *= np.exp(
            0.7 * (1 - 0.5 * calm**2 / (calm**2 + smoothing.settling**2)) * scores.score[step, paths[:, step]]
        )
        belief = np.bincount(paths[:, step], chance) / chance.sum()
        np.testing.assert_allclose(marginal(live, step), belief, atol=1e-8)
    for step in range(STEPS):
        np.testing.assert_allclose(
            marginal(replay, step), np.bincount(paths[:, step], chance) / chance.sum(), atol=1e-8
        )


@pytest.mark.parametrize("method", ["knn", "kjbd"])
def test_a_cached_scan_does_not_turn_off_the_learning_of_doorways(method):
    rooms = np.array(list("aaabbb" * 12), object)
    levels = np.where(rooms == "a", -40, -70) + np.random.default_rng(0).normal(size=len(rooms))
    walk = Scans.from_dicts([{"x": level} for level in levels], room=rooms, time=2.0 * np.arange(len(rooms)))
    cached = walk.take(np.append(0, np.arange(len(walk))))
    assert roomprint.fit(cached, method=method).locator.motion.familiar.any()


def test_rooms_are_joined_across_a_corridor_that_nobody_surveyed():
    chain = motion.learn(SURVEY, PLACES, [("a", "corridor"), ("corridor", "lobby"), ("lobby", "c")]).rooms
    assert [part.tolist() for part in np.split(chain.to, chain.start[1:-1])] == [[2], [], [0], []]
