"""What the code on explicit vectors gains against plain Numba loops and scikit-learn: `python benchmarks/vectors.py`.

The inputs are simulated. Each pair must agree.
"""

import numba
import numpy as np
from experiments import print_table, seconds
from sklearn.cluster import KMeans

from roomprint.core.scratch import zeros
from roomprint.core.simd import LANES, spread, store
from roomprint.methods import kmeans
from roomprint.methods.auto.map_expert import CHANCE, FACTORS, MEAN, PRECISION, Heard, _levels
from roomprint.methods.auto.priors import priors
from roomprint.methods.selection import LABEL, VALUE, empty_list, empty_selection, select
from roomprint.simulation import Building

CALLS = 2000  # within one compiled call
compiled = numba.njit(fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy")


@compiled
def levels_on_vectors(p, layers, heard, result):
    for _ in range(CALLS):
        store(_levels(p, layers, heard, len(heard.row) - 1, spread(0)), result, 0)


@compiled
def levels_in_loops(p, layers, heard, result):
    """The places are the inner loop, so that the compiler may make vectors of it."""
    hearing, tails = np.ones(LANES, np.float32), np.ones(LANES, np.float32)
    zero, one, least, freedom = np.float32(0), np.float32(1), np.float32(p.least_chance), np.float32(p.freedom)
    for _ in range(CALLS):
        result[:] = 0
        for i in range(1, len(heard.row)):
            row, dbm, share = heard.row[i], heard.dbm[i], heard.share[i]
            for lane in range(LANES):
                chance, precision = layers[row, CHANCE, lane], layers[row, PRECISION, lane]
                residual = dbm - layers[row, MEAN, lane]
                z = (residual if chance > 0 else max(residual, zero)) * precision
                hearing[lane] *= (max(chance, least) + (one - share)) * precision
                tails[lane] *= one + z * z * (share / freedom)
            if i % FACTORS == 0:
                for lane in range(LANES):
                    result[lane] += np.log(hearing[lane]) - (freedom + one) / 2 * np.log(tails[lane])
                    hearing[lane] = tails[lane] = one


def likelihood() -> np.ndarray:
    random, rows = np.random.default_rng(0), 3 * FACTORS + 1
    layers = zeros(rows, 3, LANES)
    layers[:] = random.uniform([[0.1], [-90], [0.1]], [[1], [-50], [0.3]], layers.shape)
    numbers, dbm = np.arange(rows, dtype=np.uint32), random.uniform(-90, -50, rows).astype(np.float32)
    given = priors(Building().survey()).map, layers, Heard(numbers, dbm, np.ones(rows, np.float32), numbers)
    ours, plain = zeros(LANES), zeros(LANES)
    times = seconds((lambda r: levels_on_vectors(*given, r), [ours]), (lambda r: levels_in_loops(*given, r), [plain]))
    assert np.allclose(ours, plain, rtol=1e-4)
    return times / CALLS


@compiled
def nearest_on_vectors(values, listed, selection, result):
    for row in range(len(values)):
        for i in range(values.shape[1]):
            listed[VALUE, i], listed[LABEL, i] = values[row, i], i
        for rank in range(select(listed, values.shape[1], len(result), selection)):
            result[rank] = selection[LABEL, rank]


@compiled
def nearest_by_insertion(values, result):
    best = np.empty(len(result), np.float32)
    for row in range(len(values)):
        best[:] = np.inf
        for i in range(values.shape[1]):
            value, slot = values[row, i], len(result) - 1
            if value < best[slot]:
                while slot and value < best[slot - 1]:
                    best[slot], result[slot] = best[slot - 1], result[slot - 1]
                    slot -= 1
                best[slot], result[slot] = value, i


def nearest() -> np.ndarray:
    values = np.random.default_rng(0).random((CALLS, 2000), np.float32)
    scratch, ours, plain = (empty_list(2000), empty_selection(31)), np.empty(31, int), np.empty(31, int)
    times = seconds(
        (lambda given: nearest_on_vectors(given, *scratch, ours), [values]),
        (lambda given: nearest_by_insertion(given, plain), [values]),
    )
    assert (ours == plain).all()
    return times / CALLS


def clustering() -> np.ndarray:
    """Each room's scans into ten clusters, as `fit` makes its examples. Their squared errors must be alike."""
    survey = Building(100, 300).survey()
    rooms, room = np.unique(survey.room, return_inverse=True)
    table, labels = survey.readings.dense(len(survey.emitters), -100.0), np.empty((2, len(survey)), int)

    def ours(size: int) -> None:
        labels[0] = kmeans.split(survey.readings, room, np.full(len(rooms), size))

    def library(size: int) -> None:
        for number in range(len(rooms)):
            peer = KMeans(size, n_init=1, max_iter=kmeans.STEPS, random_state=0)
            labels[1, room == number] = number * size + peer.fit_predict(table[room == number])

    times = seconds((ours, [10]), (library, [10]))
    errors = [sum(table[label == k].var(axis=0).sum() * np.sum(label == k) for k in set(label)) for label in labels]
    assert errors[0] < 1.2 * errors[1]
    return times / len(rooms)


if __name__ == "__main__":
    timed = {
        "The likelihood of 24 readings at 32 places": likelihood(),
        "The nearest 31 of 2,000 examples": nearest(),
        "k-means of a room's 40 scans": clustering(),
    }
    rows = [(work, 1e6 * ours, 1e6 * plain, f"{plain / ours:.1f}x") for work, (ours, plain) in timed.items()]
    print_table("Microseconds", ("", "roomprint", "plain", "ratio"), rows)
