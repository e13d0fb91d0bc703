import numba
import numpy as np
import pytest

from roomprint.core.simd import LANES, bits, exp, largest, load, log, lowest_bit, store, total, where


@numba.njit
def logs_and_exps(values, results):
    for first in range(0, values.shape[1], LANES):
        store(log(load(values, 0, first)), results, 0, first)
        store(exp(load(values, 1, first)), results, 1, first)


@numba.njit
def summary(values):
    vector = load(values, 1)
    return total(where(vector > 0, 2 * vector - 1, 0)), largest(vector), lowest_bit(bits(vector == largest(vector)))


def test_log_and_exp_are_numpys_over_their_whole_range():
    values = np.float32([np.geomspace(1e-37, 1e37, 100 * LANES), np.linspace(-85, 88, 100 * LANES)])
    logs_and_exps(values, results := np.empty(values.shape))
    np.testing.assert_allclose(results[0], np.log(values[0]), 1e-6, 1e-6)
    np.testing.assert_allclose(results[1], np.exp(values[1]), 1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_vectors_reduce_as_arrays_do(seed):
    values = np.random.default_rng(seed).integers(-50, 50, LANES + 1, np.int32)
    lanes = values[1:]
    assert summary(values) == ((2 * lanes - 1)[lanes > 0].sum(), lanes.max(), lanes.argmax())
