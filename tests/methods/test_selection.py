import numba
import numpy as np
import pytest

from roomprint.methods.selection import LABEL, VALUE, empty_list, empty_selection, select


@numba.njit
def selected(listed, count, wanted, selection):
    return select(listed, count, wanted, selection)


@pytest.mark.parametrize("wanted", [1, 31, 32, 100])
@pytest.mark.parametrize("distinct", [1, 5, 10**6])
def test_selecting_is_sorting_by_value_and_label(wanted, distinct):
    random = np.random.default_rng(0)
    listed, selection = empty_list(3000), empty_selection(wanted)
    for count in [0, 1, 32, 3000, *random.integers(600, size=40)]:
        values = np.where(random.random(count) < random.random(), np.inf, random.integers(distinct, size=count) - 2)
        labels = random.permutation(count)
        listed[VALUE, :count], listed[LABEL, :count] = values, labels
        found = selected(listed, count, wanted, selection)
        order = np.lexsort((labels, values))[: min(wanted, np.isfinite(values).sum())]
        assert selection[[VALUE, LABEL], :found].tolist() == [values[order].tolist(), labels[order].tolist()]
