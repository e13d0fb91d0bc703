import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint import RoomprintError, Scans
from roomprint.core.names import emitter_id
from roomprint.core.readings import valid_readings

scan_lists = st.lists(st.dictionaries(st.sampled_from("abcdef"), st.integers(-127, -1)), min_size=1, max_size=8)


def test_impossible_readings_are_dropped_and_counted(caplog):
    scans = Scans.from_dicts([{"a": -3, "b": 42, "c": 440, "d": -32768}])
    assert scans.dicts() == [{"a": -3}]
    assert "Dropped 3 impossible readings" in caplog.text


@pytest.mark.parametrize(
    "spelling",
    [
        "AA:BB:CC:00:00:01",
        "aa-bb-cc-00-00-01",
        "AABB.CC00.0001",
        " aa:bb:cc:00:00:01",
        "AABBCC000001",
        "aa:bb:cc:00:00:01:",
        "aa:bb:cc:0:0:1",
    ],
)
def test_a_mac_address_has_one_spelling(spelling):
    assert emitter_id(spelling) == "aa:bb:cc:00:00:01"


def test_two_spellings_in_one_scan_keep_the_stronger_reading():
    scans = Scans.from_dicts([{"AA:BB:CC:00:00:01": -70, "aa-bb-cc-00-00-01": -60, "Node-A": -50}])
    assert scans.dicts() == [{"Node-A": -50, "aa:bb:cc:00:00:01": -60}]


@given(scan_lists, scan_lists)
def test_joining_and_taking_keep_every_scan(first, second):
    joined = Scans.concat([Scans.from_dicts(first), Scans.from_dicts(second)])
    assert joined.dicts() == first + second
    assert joined.take(np.arange(len(joined))[::-2]).without_unheard().dicts() == (first + second)[::-2]


@pytest.mark.parametrize("rows", [np.array([-1, 0, -2]), [-1, 0, -2]])
def test_negative_rows_count_from_the_end(rows):
    heard = [{"a": -40}, {"a": -50, "b": -60}, {"b": -70}]
    taken = Scans.from_dicts(heard).take(rows)
    assert taken.dicts() == [heard[2], heard[0], heard[1]]
    assert taken.id.tolist() == ["2", "0", "1"]


@given(scan_lists)
def test_signatures_are_equal_exactly_for_equal_scans(scans):
    signatures = Scans.from_dicts(scans).readings.signatures()
    assert (signatures[:, None] == signatures).tolist() == [[one == other for other in scans] for one in scans]


def test_walks_go_by_time_and_else_by_row():
    scans = Scans.from_dicts([{}] * 5, device=list("ababa"), time=[3, None, 1, None, 2], id=list("54321"))
    order, start = scans.walks()
    assert (order.tolist(), start.tolist()) == ([2, 4, 0, 1, 3], [0, 3, 5])


@pytest.mark.parametrize(
    ("scan", "columns", "cause"),
    [({"a": "loud"}, {}, "number in dBm"), ({}, {"rom": "a"}, "no column 'rom'"), ({}, {"x": [1, 2]}, "2 values")],
)
def test_bad_input_is_named(scan, columns, cause):
    with pytest.raises(RoomprintError, match=cause):
        Scans.from_dicts([scan], **columns)


def test_an_unknown_kind_of_radio_is_named():
    with pytest.raises(RoomprintError, match="wifi or bluetooth"):
        Scans.from_dicts([{"a": -50}], kinds={"a": "ble"})


def test_tables_and_single_scans_keep_the_stronger_of_two_spellings():
    scan = {"AA:BB:CC:00:00:01": -40, "aa-bb-cc-00-00-01": -70}
    assert Scans.from_dicts([scan]).dicts()[0] == valid_readings(scan) == {"aa:bb:cc:00:00:01": -40}
