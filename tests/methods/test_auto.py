"""The kernels of `auto` against plain NumPy and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge

from roomprint.methods.auto import Auto
from roomprint.methods.auto.candidates import powed
from roomprint.methods.auto.division import Division
from roomprint.methods.auto.fusion import Fusion
from roomprint.methods.auto.radio_map import MapParameters
from roomprint.places import Queries
from roomprint.simulation import Building

BUILDING = Building(rooms=8, emitters=150, floors=2)
SURVEY, LATER = BUILDING.survey(), BUILDING.walk(40, seed=1)
MAP = MapParameters()
seeds = pytest.mark.parametrize("seed", range(4))


@pytest.fixture(scope="module")
def auto():
    return Auto.fit(SURVEY)


def judged(expert, shortlist):
    expert.judge(shortlist, scores := np.zeros(shortlist.places.shape, np.float32))
    return scores[0, shortlist.places[0] >= 0]


def scan(seed):
    return LATER.readings.take(np.array([10 * seed]))


@seeds
@pytest.mark.parametrize("size", [1, 20, 31, 63])
def test_the_kernel_expert_is_kernel_ridge_regression(auto, seed, size):
    candidates = replace(auto.candidates, parameters=auto.candidates.parameters._replace(examples=size))
    shortlist, expert, p = candidates.shortlist(Queries.singly(scan(seed))), auto.kernel, auto.kernel.parameters
    near, heard = shortlist.examples[0], scan(seed)._replace(value=powed(scan(seed).value))
    examples, query = expert.examples.take(near).dense(150, 0.0), heard.dense(150, 0.0)
    missed = np.average(examples > 0, 0, 1 / (np.arange(size) + 4) ** 2) * (query == 0)
    rows = np.vstack((examples, query)) * (1 - p.outage_discount * missed)
    rows /= np.sqrt(rows.sum(1, keepdims=True))
    likeness = 1 - cdist(rows, rows, "braycurtis")
    start, neighbour, squared = auto.candidates.neighbours
    targets = csr_array(((1 + squared / 8) ** -4, neighbour, start)).toarray() + p.own_target * np.eye(len(start) - 1)
    peer = KernelRidge(p.ridge, kernel="precomputed").fit(likeness[:-1, :-1] ** 2, targets[expert.example_place[near]])
    expected = peer.predict(likeness[-1:, :-1] ** 2)[0, shortlist.places[shortlist.places >= 0]]

    assert np.exp(judged(expert, shortlist)) == pytest.approx(p.least_output + expected.clip(0), abs=1e-3)
    assert shortlist.similarity[0] == pytest.approx(likeness[-1, :-1].max(), abs=1e-5)


@seeds
def test_the_examples_are_the_nearest_by_sorensen_distance(auto, seed):
    examples, query = (
        auto.kernel.examples.dense(150, 0.0),
        powed(scan(seed).dense(150, -100)) * (scan(seed).dense(150, 0) < 0),
    )
    distance = cdist(*(rows / np.sqrt(rows.sum(1, keepdims=True)) for rows in (query, examples)), "braycurtis")[0]
    nearest = auto.candidates.shortlist(Queries.singly(scan(seed))).examples[0]
    assert distance[nearest] == pytest.approx(np.sort(distance)[: len(nearest)], abs=1e-5)


def naive_likelihood(radio_map, place, heard):
    rows = slice(radio_map.start[place], radio_map.start[place + 1])
    chance, mean, scale = np.zeros(150), np.full(150, MAP.faint_level), np.full(150, MAP.faint_scale)
    known = radio_map.emitter[rows]
    chance[known], mean[known], scale[known] = (
        radio_map.chance[rows],
        radio_map.mean[rows],
        1 / radio_map.precision[rows],
    )
    audible = np.clip(0.5 + (mean - heard.value.min()) / MAP.fading, 0, 1)
    silence = np.delete(np.log1p(-chance * audible), heard.emitter).sum()
    chance, error, scale = chance[heard.emitter], heard.value - mean[heard.emitter], scale[heard.emitter]
    gain, freedom = 0.0, MAP.freedom
    for _ in range(2):
        weight = (chance > 0) * (freedom + 1) / (freedom * scale**2 + (error - gain) ** 2)
        gain = weight @ error / (weight.sum() + MAP.gain_deviation**-2)
    miss = np.where(chance > 0, error - gain, np.maximum(np.maximum(error, 0) - gain, 0))
    total = np.log(np.maximum(chance, MAP.least_chance)).sum() + stats.t.logpdf(miss, freedom, 0, scale).sum()
    total += MAP.silence_exponent * silence + stats.norm.logpdf(gain, 0, MAP.gain_deviation)
    return total * MAP.exponent * (len(error) + 1) ** -MAP.damping


@seeds
def test_the_map_expert_is_its_definition(auto, seed):
    shortlist = auto.candidates.shortlist(Queries.singly(scan(seed)))
    places = shortlist.places[0]
    scores = judged(auto.map, shortlist)
    expected = np.array([naive_likelihood(auto.map.radio_map, place, scan(seed)) for place in places[places >= 0]])
    assert scores == pytest.approx(expected - expected.max(), abs=2e-3)


@pytest.mark.parametrize("gain", [-10, 0, 6])
def test_a_phones_gain_is_found(auto, gain):
    heard = SURVEY.readings.take(np.array([0]))
    shortlist = auto.candidates.shortlist(Queries.singly(heard._replace(value=heard.value + gain)))
    judged(auto.map, shortlist)
    assert shortlist.gain[0] == pytest.approx(gain, abs=1.5)


def test_fusion_is_a_mixture_of_products():
    scores = np.random.default_rng(0).normal(size=(2, 3, 64)).astype(np.float32)
    places, (first, second) = np.tile(np.int32([0] * 40 + [-1] * 24), (3, 1)), scores[..., :40]
    fused, rest = Fusion(((1.0, 2.0), (0.0, 3.0)), (0.7, 0.3)).fuse(places, scores)
    expected = np.log(0.7 * softmax(first + 2 * second, 1) + 0.3 * softmax(3 * second, 1))
    assert fused[:, :40] == pytest.approx(expected, abs=1e-4)
    assert rest == pytest.approx(expected.min(axis=1) - 2, abs=1e-4)


def test_no_query_leaves_a_trace_even_if_all_rooms_have_one_position():
    crowded = Building(rooms=40, emitters=30)
    auto, walk = Auto.fit(crowded.survey(1, 2).with_columns(x=0, y=0)), Queries.singly(crowded.walk(30).readings)
    assert np.array_equal(auto.score(walk).score, auto.score(walk).score)


def test_dense_positions_are_merged_but_never_across_rooms():
    walk = BUILDING.walk(600, interval=0.3, stay=1)
    place = Division().places(walk)
    assert place.max() < 200
    assert len(set(zip(place, walk.room, strict=True))) == place.max() + 1


def test_every_choice_can_be_tried_without_a_refit(auto):
    usual = auto.score(Queries.singly(LATER.readings)).score
    for name, values in auto.choices().items():
        for value in values:
            scores = auto.chosen({name: value}).score(Queries.singly(LATER.readings)).score
            assert np.isfinite(scores).all()
            assert not np.allclose(scores, usual)
