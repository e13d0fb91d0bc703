import numpy as np
import pytest

from roomprint.core.scans import Readings
from roomprint.methods.totals import totals


@pytest.mark.parametrize("emitters", [1, 63, 64, 65, 300])
def test_totals_are_the_sums_of_a_dense_table(emitters):
    random = np.random.default_rng(emitters)
    table, group = (
        random.random((50, emitters)) * (random.random((50, emitters)) < 0.3),
        2 * random.integers(9, size=50),
    )
    rows = Readings.of(50, *table.nonzero(), table[table > 0])
    sums, slot = totals(rows, emitters, group, 20)
    assert sums.dense(emitters, 0.0) == pytest.approx(np.eye(20)[group].T @ table)
    assert (np.diff(sums.scan * emitters + sums.emitter) > 0).all()
    assert (sums.emitter[slot].tolist(), sums.scan[slot].tolist()) == (rows.emitter.tolist(), group[rows.scan].tolist())
