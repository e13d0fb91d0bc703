import io
import zipfile
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint import Fixes, Layout, RoomprintError
from roomprint.core.layout import Outline
from roomprint.core.scans import Scans
from roomprint.formats import (
    read,
    read_fixes,
    read_layout,
    spreadsheet_parts,
    table_bytes,
    write_fixes,
    write_layout,
    write_scans,
)

SUFFIXES = ["csv", "csv.gz", "parquet", "jsonl", "xlsx"]
ROOMS = ["Küche, 1/2", "007", "1.10", "NA", "=1+1", "{=A1}", "<b>x</b>", 'two\n"lines"', "http://x", "-50"]
SCANS = Scans.from_dicts(
    [{"a": -52.1, "007": -70}] * (len(ROOMS) - 1) + [{}],
    {"007": "bluetooth"},
    id=ROOMS,
    room=ROOMS,
    time=1700000000.123456,
    x=-7541.2642999999225,
    y=4864920.7782000005,
    floor=-1,
)
FIXES = Fixes(
    {
        "scan": np.array(["1.10", "x"], object),
        "room": np.array(["=1+1", ""], object),
        "probability": np.array([0.75, np.nan]),
        "floor": np.array([2, np.nan]),
        "known": np.array([True, False]),
        "time": np.array([1700000000.5, np.nan]),
    }
)
FIX_TABLE = "scan,room,probability,floor,known,time\n1.10,=1+1,0.75,2,true,2023-11-14T22:13:20.500Z\nx,,,,false,\n"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_scans_come_back(tmp_path, suffix):
    write_scans(SCANS, tmp_path / f"scans.{suffix}")
    scans = read(tmp_path / f"scans.{suffix}")
    if suffix == "xlsx":  # which holds 16 digits
        assert [*scans.x, *scans.y] == pytest.approx([*SCANS.x, *SCANS.y], abs=1e-8, rel=0)
        scans = scans.with_columns(x=SCANS.x, y=SCANS.y)
    assert scans.room.tolist() == scans.id.tolist() == ROOMS
    assert table_bytes(scans) == table_bytes(SCANS)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_fixes_come_back(tmp_path, suffix):
    write_fixes(FIXES, tmp_path / f"fixes.{suffix}")
    assert table_bytes(read_fixes(tmp_path / f"fixes.{suffix}")).decode() == FIX_TABLE
    write_fixes(iter([FIXES] * 3), tmp_path / f"fixes.{suffix}")
    assert list(read_fixes(tmp_path / f"fixes.{suffix}")) == list(FIXES) * 3


def test_answers_are_rounded():
    columns = {"probability": np.array([2 / 3]), "y": np.array([4864920.778249]), "time": np.array([0.123456])}
    assert table_bytes(Fixes(columns)).splitlines()[1] == b"0.6667,4864920.7782,1970-01-01T00:00:00.123456Z"


def test_parts_follow_the_columns_of_the_first():
    timeless = Fixes({name: column for name, column in FIXES.columns.items() if name != "time"})
    assert table_bytes([FIXES, timeless]).decode() == FIX_TABLE + "1.10,=1+1,0.75,2,true,\nx,,,,false,\n"


def test_predictions_of_another_program(save):
    assert read_fixes(save("Scan;X;Y\n1;1,5;2\n2;;\n")).known.tolist() == [True, False]
    with pytest.raises(RoomprintError, match="needs the column scan"):
        read_fixes(save("x,y\n1,2\n"))


def test_excel_gets_no_formula_or_link():
    sheet = zipfile.ZipFile(BytesIO(table_bytes(SCANS, "xlsx"))).read("xl/worksheets/sheet1.xml")
    assert b"=1+1" in sheet
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


names = st.text(st.sampled_from(list('ab07.-,;|\t "\n\\:#=é{[')), min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(names, st.dictionaries(names, st.floats(-127, 0, width=32), max_size=3)), min_size=1))
def test_any_names_survive_csv(tmp_path_factory, rows):
    scans = Scans.from_dicts([readings for _, readings in rows], room=[room for room, _ in rows])
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write_scans(scans, path)
    assert table_bytes(read(path)) == path.read_bytes()


def test_a_failed_write_keeps_the_old_file(save):
    def parts():
        yield FIXES
        raise RoomprintError("stop")

    path = save("old")
    with pytest.raises(RoomprintError, match="stop"):
        write_fixes(parts(), path)
    with pytest.raises(RoomprintError, match=r"End its name in \.csv"):
        write_fixes(FIXES, path.with_suffix(".xls"))
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_layouts(tmp_path, save, caplog):
    layout = Layout((("hall", "Küche, 1/2"),), (Outline("hall", ((0.0, 0.0), (1.0, 0.0), (1.0, 1.5)), floor=2),))
    write_layout(layout, tmp_path / "layout.toml")
    assert read_layout(tmp_path / "layout.toml") == layout
    assert read_layout(save('doors = [["a", "b"]]\r\n'.encode("utf-16"))).doors == (("a", "b"),)
    assert read_layout(save("")) == Layout() and "is empty" in caplog.text
    with pytest.raises(RoomprintError, match=r"bad\.toml .* line 2"):
        read_layout(save("\ndoors = [[hall, den]]", "bad.toml"))


def test_durations_are_written_as_a_spreadsheet_reads_them():
    stays = {"room": np.array(["a long name of a room"], object), "for": np.array([271_800_400], "timedelta64[ms]")}
    assert b"".join(spreadsheet_parts([stays], "csv")) == b"room,for\na long name of a room,75:30:00\n"
    with zipfile.ZipFile(io.BytesIO(b"".join(spreadsheet_parts([stays], "xlsx")))) as book:
        sheet, styles = book.read("xl/worksheets/sheet1.xml"), book.read("xl/styles.xml")
    assert b"<v>3.1458" in sheet and b'width="23.7' in sheet and b"[h]:mm:ss" in styles
