import numpy as np
import pytest

from roomprint.tracking.kalman import AGILITY, Measured, kalman_filter
from roomprint.tracking.state import TrackState, stacked

RANDOM = np.random.default_rng(0)
TIME = np.cumsum(RANDOM.uniform(4, 7, 12))
SEEN, VARIANCE = 0.5 * TIME + RANDOM.normal(0, 1, 12), RANDOM.uniform(1, 4, 12)


def filtered(x, live, storey=0):
    storeys = np.zeros(12, np.int32) + storey
    states, start = stacked([TrackState()]), np.array([0, 12])
    return kalman_filter(
        states, start, Measured(TIME, np.ones(12, bool), storeys.astype(np.int32), x, -x, VARIANCE), 1.0, live
    )


def regression(steps):
    """The same model as a Gaussian process: a vague start, a constant speed, and integrated white noise."""
    time = TIME[:steps] - TIME[0]
    early, late = np.minimum.outer(time, time), np.maximum.outer(time, time)
    covariance = 1e7 + early * late / 2 + AGILITY * early**2 * (late / 2 - early / 6)
    return covariance @ np.linalg.solve(covariance + np.diag(VARIANCE[:steps]), SEEN[:steps])


def test_it_agrees_with_gaussian_process_regression():
    live, replay = filtered(SEEN, True), filtered(SEEN, False)
    assert live["x"] == pytest.approx([regression(step + 1)[-1] for step in range(12)], abs=1e-4)
    assert replay["x"] == pytest.approx(regression(12), abs=1e-4)
    assert replay["y"] == pytest.approx(-replay["x"])


@pytest.mark.parametrize(("metres", "storeys"), [(100, 0), (2, 1)])
def test_nothing_is_averaged_across_a_jump_or_a_change_of_storey(metres, storeys):
    after = np.arange(12) >= 6
    assert filtered(1.0 * metres * after, False, storeys * after)["x"] == pytest.approx(metres * after)
