"""Tables as people save them."""

import gzip
import re
import shlex
from dataclasses import fields
from datetime import datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from roomprint import RoomprintError
from roomprint.cli.reading import read_options
from roomprint.formats import read
from roomprint.formats.options import Options

A, B = "aa:bb:cc:00:00:01", "aa:bb:cc:00:00:02"
LONG = f"""\
scan,time,room,x,y,emitter,rssi
0,2026-05-23T08:00:00Z,Küche,1.5,4864920.7782000005,{A},-40.0
0,2026-05-23T08:00:00Z,Küche,1.5,4864920.7782000005,{B},-71.0
1,2026-05-23T08:00:10Z,007,2.25,3.0,{B},-55.0
2,2026-05-24T13:30:00Z,NA,-4.0,0.5,,
"""
WIDE = f"""\
time,room,x,y,{A},{B}
2026-05-23T08:00:00Z,Küche,1.5,4864920.7782000005,-40,-71
2026-05-23T08:00:10Z,007,2.25,3.0,,-55
2026-05-24T13:30:00Z,NA,-4.0,0.5,,
"""


def header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


def each_row(change):
    return lambda text: "".join(",".join(change(line.split(","))) + "\n" for line in text.splitlines())


SAVED_AS = {
    "clean": lambda text: text,
    "gzipped": lambda text: gzip.compress(text.encode()),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16 with tabs": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n"),
    "no final newline": str.rstrip,
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_row(lambda cells: [f'"{cell.replace(".", ",")}"' for cell in cells]),
    "spaces before quotes": each_row(lambda cells: [f' "{cell}"' for cell in cells]),
    "spaces": each_row(lambda cells: [f" {cell} " for cell in cells]),
    "reversed columns": each_row(reversed),
    "trailing separator": each_row(lambda cells: [*cells, ""]),
    "trailing separator below the header": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "titles": lambda text: "Survey, second try\nDevice,pixel\n\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "code fence": lambda text: f"```csv\n{text}```\n",
    "blank rows": lambda text: text.replace("\n", "\n\n  \n,,,,,\n"),
    "units row": header(lambda titles: titles + "\n-,-,m,m,(dBm),dBm"),
    "capitals": header(str.upper),
    "synonyms": header(
        lambda titles: (
            titles.replace("time", "Timestamp")
            .replace("room", "Location")
            .replace("x,y", "X (m),pos_y")
            .replace("emitter,rssi", "BSSID,RSS [dBm]")
        )
    ),
    "other MAC spelling": lambda text: text.replace(A, "AA-BB-CC-00-00-01"),
    "decomposed accents": lambda text: text.replace("ü", "u\u0308", 1),
    "typographic minus": lambda text: text.replace(",-", ",\u2212"),
    "units in cells": lambda text: re.sub(r"(-[4-7]\d(\.0)?)", r"\1 dBm", text),
}


@pytest.mark.parametrize("change", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("table", [LONG, WIDE], ids=["long", "wide"])
def test_ways_of_saving_change_nothing(save, as_csv, table, change):
    assert as_csv(save(change(table))) == LONG


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("scan,emitter,rssi\n", "no scans"),
        ("scan,emitter\n1,a\n", "'rssi' is missing"),
        ("scan,rssi\n1,-40\n", "'emitter' is missing"),
        ("emitter,rssi\na,-40\na,-50\n", "'scan' is missing"),
        (f"1,{A},-40\n2,{A},-50\n", "no header row"),
        ("Title\n\nscan,emitter,rssi\n1,a,-40\n\n2,a,weak\n", "row 6: The column 'rssi' holds 'weak', which is not a"),
        ("room,a,b\nden,-40,-50\nden,-41,-51\nden,oops,-52\n", "row 4: The column 'a' holds 'oops'"),
        ("scan,emitter,rssi\n1,a,-40\n1,,-50\n", "row 3: The column 'emitter' is empty"),
        ("scan,emitter,rssi\n1,a,-40\n,b,-50\n", "row 3: The column 'scan' is empty"),
        ("scan,room,emitter,rssi\n1,den,a,-40\n2,den,a,-40\n1,hall,a,-40\n", "row 4: The scan '1' has another room"),
        ("scan,time,emitter,rssi\n1,5,a,-40\n1,9000,a,-40\n", "row 3: The scan '1' has another time"),
        ("scan,a\n1,-40\n1,-50\n", "row 3: The scan '1' has a second row"),
        ("room,a\nden,-40\nKüche, 1/2,-40\n", "row 3: There are 3 cells, but 2 titles"),
        ('room,a\nden,-40\n"hall,-40\nden,-40\n', "row 3: A quote"),
        ("room,a,b\nden,-40,-50\nden,-4", "row 3: The file ends in the middle"),
        ("room,a,b\nden,-80,-90\nden,-81,-92\n,-161,-182\n", "row 4: This looks like a row of totals"),
        ("room,a,b\nden,-80,-90\nden,-81,-92\nTotal,-161,-182\n", "row 4: 'Total' looks like a row of totals"),
        ("room,a\nden,-80\nhall,-60\nAverage,-70\n", "row 4: 'Average' looks like a row of totals or averages"),
        ("room,a\nden,-80\nden Average,-80\nhall,-60\n", "row 3: 'den Average' looks like"),
        ("room,a\nden,-80\nhall,-60\nMin,-80\nMax,-60\n", "row 4: 'Min' looks like"),
        ("no.,room,a\n1,den,-80\n2,den,-60\nMean (dBm):,,-70\n", "row 4: 'Mean .* looks like"),
        ("scan,room,emitter,rssi\n1,den,a,-80\n2,Mean,a,-80\n2,Mean,b,-60\n", "row 3: 'Mean' looks like"),
        ("scan,emitter,rssi\n1,a,-40\n1,b,-50\n1,Total,-90\n", "row 4: 'Total' looks like"),
        ("floor,a\n1.5,-40\n", "row 2: .* whole number"),
        ("x,a\n1.5,-40\n", "row 2: .* needs both x and y"),
        ('x,y,a\n"1,234",2,-40\n', "row 2: .* decimals or thousands"),
        ("x;y;a\n1,5;2;-40\n1.234;2;-40\n", "row 3: .* decimals or thousands"),
        ("scan,emitter,kind,rssi\n1,a,lora,-40\n", "row 2: .* not wifi or bluetooth"),
        ("scan,emitter,rssi\n1,a,80\n", "positive.* scale="),
        ("name,age\nAda,36\n", "No column holds signal strengths"),
        (f"Sender,Pegel\n{A},-40\n{B},-50\n", "give --read emitter=Sender --read rssi=Pegel.$"),
        (f"bssid,den,hall\n{A},-40,-50\n", "or turn the table"),
        ("Messung,emitter,rssi\n1,a,-40\n2,a,-50\n", "among 'Messung', give --read scan=COLUMN"),
        ("scan,room,emitter,rssi\n-48\t-71\t1\n", "header has 4 titles with ',' between, but the rows below have no"),
        ("-48\t-71\t1\n", "no header row: it begins with '-48', '-71', '1'"),
        ("WAP1,WAP2\n0.42,-1\n0,-1\n", "normalised and are not dBm"),
        ("scan,emitter,rssi\n1,a,0.4\n", "positive.* Convert them to dBm"),
        (f"id,room,heard\n7,den,{A} -40 {B} -50\n", "'heard' holds addresses and other values together"),
        ("scan,emitter,range\n1,a,2500\n", "row 2: .* too far for metres"),
        ("room,room,a\nden,hall,-40\n", "2 columns have the title 'room'"),
        ("room,a\nden,-40\nKüche,-40\n".encode("cp1252"), "line 3, is not text .* encoding=cp1252"),
        (gzip.compress(LONG.encode())[:-20], "cut-off gzip"),
        (b"PAR1 and nothing else", "cut-off Parquet"),
        (b"PK\x03\x04 and nothing else", "damaged workbook"),
        (b"\x7fELF\x02\x01\x01\x00\x00\x00", "no format that is read"),
    ],
)
def test_errors_name_file_row_and_cause(save, content, message):
    with pytest.raises(RoomprintError, match=f"scans.csv.*{message}"):
        read(save(content))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("room,a\nKüche,-40\n".encode("cp1252"), {"encoding": "cp1252"}, "0,Küche,a,-40.0"),
        ("Ort,Sender,Pegel\nden,a,-40\n", {"room": "ort", "emitter": "Sender", "rssi": "Pegel"}, "0,den,a,-40.0"),
        ('x,y,a\n"1,234",2,-40\n', {"decimal": ","}, "0,1.234,2.0,a,-40.0"),
        ('x,y,a\n"1,234",2,-40\n', {"decimal": "."}, "0,1234.0,2.0,a,-40.0"),
        ("scan,emitter,rssi\n1,a,50\n", {"scale": "nmcli"}, "1,a,-70.0"),
        ("a,noise\n-40,-90\n", {"ignore": "a", "emitters": ["noise"]}, "0,noise,-90.0"),
        ("a\n-40\n", {"label": "filename"}, "0,scans,a,-40.0"),
        ("scan,emitter,rssi\n1,a,-100\n", {"unheard": -100}, "1,,"),
    ],
)
def test_options_settle_what_the_file_cannot(save, as_csv, content, options, expected):
    assert as_csv(save(content), **options).splitlines()[1:] == [expected]


@pytest.mark.parametrize("cells", [("1,234.5", "2,000"), ("1.234,5", "2.000"), ("1\xa0234,5", "2 000")])
def test_grouped_thousands(save, cells):
    assert read(save("x;y;a\n" + "".join(f"{cell};0;-40\n" for cell in cells))).x.tolist() == [1234.5, 2000]


@pytest.mark.parametrize(
    "options",
    [{"colour": "red"}, {"dates": "ydm"}, {"timezone": "Mars/Olympus"}, {"encoding": "runes"}, {"room": "Zimmer"}],
)
def test_wrong_options_are_named(save, options):
    ((name, value),) = options.items()
    with pytest.raises(RoomprintError, match=f"{name}|{value}"):
        read(save(LONG), **options)


@pytest.mark.parametrize("filler", [100, 0, -100, -105, -110, -200, 1])
def test_a_dominant_filler_means_not_heard(save, caplog, filler):
    path = save(f"a,b,c\n-40,{filler},{filler}\n{filler},-50,-98\n")
    assert read(path).dicts() == [{"a": -40}, {"b": -50, "c": -98}]
    assert f'Took {filler} to mean "not heard"' in caplog.text


def test_elsewhere_fillers_are_readings(save):
    assert read(save("ap1,ap2,ap3\n-100,100,100\n100,-1,100\n")).dicts() == [{"ap1": -100}, {"ap2": -1}]
    assert read(save("a,b,c\n-100,,\n-100,,-50\n,-60,-70\n")).dicts()[0] == {"a": -100}
    assert read(save("a,b\n-100,-60\n-70,-60\n")).dicts()[0] == {"a": -100, "b": -60}
    assert read(save("a,b\n-100,-60\n-100,-100\n"), unheard="none").dicts()[1] == {"a": -100, "b": -100}
    assert read(save("scan,emitter,rssi\n1,a,-100\n1,b,-100\n")).dicts() == [{"a": -100, "b": -100}]


def test_a_rare_filler_stands_out_from_its_neighbours():
    levels = np.random.default_rng(0).integers(-60, -50, (500, 4))
    levels[:20, 0] = -110
    assert len(read(pl.DataFrame(levels, list("abcd"))).readings.value) == 1980


def test_other_columns_are_left_out_and_named(save, caplog):
    titles = ",n,steps,mag_x,MagY,Bz,field_x,field_y,field_z,drift,tilt,note,noise,Max's room,attic"
    rows = [f"{i},{i},0,-31,-40,-44,-20,-30,-45,-33.{i + 1},{(i - 4) * 20},ok,-92,-5{i},-8{i}" for i in range(9)]
    assert read(save("\n".join([titles, *rows]))).emitters == ("Max's room", "attic")
    assert "Left out the columns 'n', 'steps', 'mag_x', 'MagY', 'Bz', 'field_x'" in caplog.text
    assert "'attic' as emitters by their values" in caplog.text


def test_impossible_readings_are_dropped_and_counted(save, caplog):
    for content in (
        "scan,emitter,rssi\n1,a,-3\n2,a,+42\n3,a,440\n4,a,-32768\n5,a,-60\n6,a,-61\n",
        "a\n-3\n+42\n440\n-32768\n-60\n-61\n",
    ):
        caplog.clear()
        assert read(save(content)).dicts() == [{"a": -3}, {}, {}, {}, {"a": -60}, {"a": -61}]
        assert "Dropped 3 impossible readings" in caplog.text


def test_scattered_rows_join_in_order_of_first_appearance(save):
    rows = "9,1700000001,den,a,BLE,-40\n1.10,1700000000,,b,,-50\n9,1700000000,,b,wifi,-60\n1.1,,,b,,-70\n"
    scans = read(save("scan,time,room,emitter,kind,rssi\n" + rows))
    assert scans.id.tolist() == ["9", "1.10", "1.1"]
    assert scans.dicts() == [{"a": -40, "b": -60}, {"b": -50}, {"b": -70}]
    assert (scans.room[0], scans.time[0], scans.kinds.tolist()) == ("den", 1700000000, [1, 0])


def test_without_ids_time_and_labels_make_the_scans(save, as_csv):
    assert as_csv(save(each_row(lambda cells: cells[1:])(LONG))) == LONG
    log = save("time,mac,level\n" + "".join(f"{1700000000 + i / 2},{'ab'[i % 2]},-5{i}\n" for i in range(4)))
    with pytest.raises(RoomprintError, match="window=2"):
        read(log)
    assert read(log, window=1).dicts() == [{"a": -50, "b": -51}, {"a": -52, "b": -53}]


def test_units_in_titles_are_converted(save):
    scans = read(save("x (cm),y_ft,a\n150,10,-40\n"))
    assert (scans.x[0], scans.y[0]) == (1.5, 3.048)


def test_titles_are_not_patterns_nor_are_details_a_header(save):
    scans = read(save("Device,phone,,\n\n*,place,^a$,attic\nyes,den,-40,\u221250\n"))
    assert (scans.room[0], scans.dicts()) == ("den", [{"^a$": -40, "attic": -50}])


def test_every_option_is_documented(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "formats.md").read_text("utf-8")
    assert [field.name for field in fields(Options) if f"| `{field.name}` |" not in manual] == ["columns"]


@pytest.mark.parametrize("rooms", [["den", "Max"], ["den", "Mean", "Mean"], ["den", "Gym total"], ["Median"]])
def test_rooms_that_only_sound_like_summaries(save, rooms):
    assert read(save("room,a\n" + "".join(f"{room},-40\n" for room in rooms))).room.tolist() == rooms


def test_a_quote_inside_a_cell_is_text(save):
    assert read(save('room,a\n27" desk,-40\nhall,-50\n27" desk,-41\n')).room.tolist() == [
        '27" desk',
        "hall",
        '27" desk',
    ]


def test_ids_of_several_sources_do_not_collide(save):
    one, two = save("a\n-40\n", "one.csv"), save("b\n-50\n", "two.csv")
    assert read(one, two).id.tolist() == ["one.csv:0", "two.csv:0"]
    assert read([one, save("scan,b\nx,-50\n")]).id.tolist() == ["0", "x"]
    assert read(read(one), [{"c": -60}]).id.tolist() == ["1:0", "2:0"]


def test_frames_and_dicts(save, as_csv):
    for table in (LONG, WIDE):
        frame = pl.read_csv(save(table), try_parse_dates=True, schema_overrides={"room": pl.Categorical})
        assert as_csv(frame) == as_csv(frame.lazy()) == as_csv(frame.to_dicts()) == LONG
        assert as_csv(frame.to_pandas()) == as_csv(frame.to_pandas().to_dict("records")) == LONG
        assert as_csv(frame.to_pandas().set_index("time")) == LONG
    assert read(pd.DataFrame({"room": [101, None], 7: [-40, -50]})).room.tolist() == ["101", ""]
    assert read([{"a": -40}, {}, {"b": -50}]).dicts() == [{"a": -40}, {}, {"b": -50}]
    with pytest.raises(RoomprintError, match="Cannot read scans from a int"):
        read(7)


def workbook(path, *rows, sheets=("Scans",)):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        book.add_worksheet("Notes").write_row(0, 0, ["Surveyed in May"])
        for sheet in map(book.add_worksheet, sheets):
            sheet.write_row(1, 1, ["Survey"])
            sheet.write_row(3, 1, ["Date", "Time", "Room", "x", "y", A])
            for number, row in enumerate(rows, 5):
                sheet.write_row(number, 1, row)
    return path


def test_a_workbook_as_typed(tmp_path, as_csv):
    path, day = tmp_path / "survey.xlsx", datetime(2026, 5, 3)
    rows = [day, time(8, 30), 101, 4864920.7782, 2, -40], [day, "9:15:00", "007", 1.5, 2, -50]
    assert as_csv(workbook(path, *rows)).splitlines()[1:] == [
        f"0,2026-05-03T08:30:00Z,101,4864920.7782,2.0,{A},-40.0",
        f"1,2026-05-03T09:15:00Z,007,1.5,2.0,{A},-50.0",
    ]
    with pytest.raises(RoomprintError, match=r"survey\.xlsx, row 7: .* 'weak'"):
        read(workbook(path, rows[0], [*rows[1][:-1], "weak"]))
    with pytest.raises(RoomprintError, match="sheet=NAME"):
        read(workbook(path, *rows, sheets=("May", "June")))
    assert len(read(path, sheet="June")) == 2


def test_summaries_are_no_emitters(save, caplog):
    titles = "door,desk,door_mean,doorMin,rssi_peak_desk,desk q25,RSSI peak,P10,Peak cafe,attic_avg,attic_max"
    path = save(titles + "\n" + ",".join(["-50"] * 11))
    assert read(path).emitters == ("P10", "Peak cafe", "attic_avg", "desk", "door")
    assert "Left out 'door_mean', 'doorMin'" in caplog.text
    assert read(save("beacon_A,B,mean_A,Bmin,lower quartile B\n" + "-50," * 5, "b.csv")).emitters == ("B", "beacon_A")
    assert read(path, ignore="p*,ATTIC_*").emitters == ("desk", "door")


def test_repeated_readings_are_counted(save, caplog):
    assert read(save("scan,emitter,rssi\n1,a,-60\n1,b,-70\n1,a,-50\n")).dicts() == [{"a": -50, "b": -70}]
    assert "Merged 1 repeated readings of an emitter in one scan, keeping the strongest: 3 became 2" in caplog.text


def test_ids_that_start_again_are_other_scans(save, caplog):
    block = "1,a,-{0}0\n1,b,-{0}1\n2,a,-{0}2\n2,b,-{0}3\n"
    path = save("scan,emitter,rssi\n" + block.format(4) + block.format(7))
    assert [scan["a"] for scan in read(path).dicts()] == [-40, -42, -70, -72]
    assert "start again" in caplog.text
    rooms = "".join(f"{room},{row}\n" for room in ("den", "hall") for row in block.format(4).split())
    assert list(read(save("room,scan,emitter,rssi\n" + rooms, "rooms.csv")).room) == ["den", "den", "hall", "hall"]
    assert len(read(path, ids="unique")) == len(read(save("scan,emitter,rssi\n" + block.format(4) * 2))) == 2


def test_ids_may_start_again_late_in_a_table():
    scan = np.repeat([*range(6000), *range(5900, 5910)], 2)
    frame = pl.DataFrame({"scan": scan, "emitter": ["a", "b"] * 6010, "rssi": [-40] * 12_000 + [-70] * 20})
    assert len(read(frame)) == 6010
    assert len(read(frame.with_columns(emitter=pl.format("{}{}", "emitter", "rssi")))) == 6000


@pytest.mark.parametrize("units", [",,dBm", ",,-"])
def test_a_row_with_one_unit_is_no_scan(save, units):
    assert read(save(f"room,mac,rssi\n{units}\nden,a,-40\n")).dicts() == [{"a": -40}]


def test_floors_by_name(save):
    names = {"G": 0, "B1": -1, "EG": 0, "2F": 2, "1. OG": 1, "UG": -1, "Level -2": -2, "3rd floor": 3, "4": 4}
    assert read(save("floor,a\n" + "".join(f"{name},-40\n" for name in names))).floor.tolist() == [*names.values()]


@pytest.mark.parametrize(
    "content",
    [
        "floor,a\nUG,-40\nM,-50\n",
        f"bssid,puissance\n{A},-40\n",
        f"Sender,rssi\n{A},-40\n",
        f"mac,den,hall\n{A},-40,-50\n",
        "room,node,Gateway (id),a\nden,1,2,-40\n",
        "scan,room,emitter,rssi\n1,den,a,-40\n1,hall,a,-50\n",
        "scan,a\n1,-40\n1,-50\n",
        "scan,emitter,radio,rssi\n1,a,radio0,-40\n",
        "scan,emitter,rssi\n1,a,80\n",
        "room,a\nden,80\n",
        b"room,a\nK\xfcche\x81,-40\n",
        "time,a\n01/02/2026,-40\n",
        "time,a\n46000,-40\n",
        "time,mac,rssi\n1700000000,a,-40\n1700000001,b,-40\n",
    ],
)
def test_advice_works_when_followed(save, content):
    typed, path = [], save(content)
    for _ in range(3):
        try:
            assert read(path, **read_options(typed)).emitters
            break
        except RoomprintError as error:
            sentence = next(part for part in str(error).replace("NUMBER", "1").split(". ") if "--read" in part)
            advised = [shlex.split(text)[0].rstrip(".,") for text in sentence.split("--read ")[1:]]
            advised = [option for option in advised if "COLUMN" not in option]
            assert advised and not set(advised) & set(typed)
            typed += advised
    else:
        pytest.fail(f"{typed} did not help")
    assert typed


def test_an_address_that_several_receivers_heard_may_be_a_tag(save):
    path = save(f"time,mac,receiver,rssi\n1700000000,{A},den,-40\n1700000000,{A},hall,-70\n")
    with pytest.raises(RoomprintError, match=r"--read emitter=receiver --read device=mac\..* --read device=receiver"):
        read(path)
    assert read(path, emitter="receiver", device="mac").dicts() == [{"den": -40, "hall": -70}]
    assert read(path, device="receiver").dicts() == [{A: -40}, {A: -70}]
    assert read(save(f"scan,mac,node,rssi\n1,{A},den,-40\n1,{B},hall,-70\n")).dicts() == [{A: -40, B: -70}]


def test_emitters_that_are_named_for_the_compass(save):
    scans = read(save("room,North,South,East,West\nden,-40,-50,-60,-70\n"))
    assert scans.dicts() == [{"North": -40, "South": -50, "East": -60, "West": -70}] and not scans.has("x")
    assert read(save("east,north,a\n1,2,-40\n")).y.tolist() == [2]


def test_units_that_are_spelt_out_or_unknown(save, caplog):
    scans = read(save("X (feet),Y [inches],heading (radians),a\n10,100,1,-40\n"))
    assert (scans.x[0], scans.y[0], scans.heading[0]) == pytest.approx((3.048, 2.54, 57.29578))
    assert read(save("x (px),y (metres),a\n10,100,-40\n")).x.tolist() == [10]
    assert "Took 'x (px)' to be in metres" in caplog.text and "'y (metres)'" not in caplog.text


def test_labels_in_merged_cells(save, caplog):
    path = save("room,x,y,a\nden,1,1,-40\n,,,-41\n,2,2,-42\nhall,3,3,-70\n,,,-71\n")
    scans = read(path, label="above")
    assert (scans.room.tolist(), scans.x.tolist()) == (["den"] * 3 + ["hall"] * 2, [1, 1, 2, 3, 3])
    read(save("room,a\nden,-40\nden,-41\n,-42\nhall,-70\n,-71\n", "use.csv"))
    assert "label=above" not in caplog.text
    assert read(path).room.tolist() == ["den", "", "", "hall", ""] and "label=above" in caplog.text


def test_every_read_ends_with_what_was_found(save, caplog):
    read(save(LONG), save(WIDE, "wide.csv"))
    assert caplog.messages[-1] == "Found 6 scans, 6 readings, 2 emitters, 3 rooms and 3 positions."


def test_a_scale_takes_only_columns_that_can_be_on_it(save):
    path = save("a,b,frequency,share\n80,60,2412,0.5\n")
    with pytest.raises(RoomprintError, match="values of 'a', 'b' are a tool's percentages"):
        read(path)
    assert read(path, scale="windows").dicts() == [{"a": -60, "b": -70}]


def test_an_address_beside_its_network_and_a_true_room(save):
    scans = read(save(f"true_room,{A} (shop),guest [{B}],{B} (visitors)\nden,-40,-50,\nhall,-41,,-51\n"))
    assert (scans.dicts(), list(scans.room)) == ([{A: -40, B: -50}, {A: -41, B: -51}], ["den", "hall"])


@pytest.mark.parametrize(("step", "x"), [(1, [0, 2, 4]), (2, [0, 1, 2])])
def test_a_window_holds_a_moving_position_but_parts_two_points(save, step, x):
    rows = "".join(f"{1700000000 + n / 2},{'ab'[n % 2]},-50,{n // step},0\n" for n in range(6))
    assert read(save("time,emitter,rssi,x,y\n" + rows), window=step).x.tolist() == x


def test_ranges_are_read_and_written_with_or_without_a_level(save, as_csv):
    table = "scan,emitter,rssi,range\n1,a,-40.0,2.5\n1,b,,-0.25\n1,c,-60.0,\n2,,,\n3,b,,7.0\n"
    scans = read(save(table))
    assert (scans.dicts(), scans.ranges.emitters) == ([{"a": -40, "c": -60}, {}, {}], ("a", "b"))
    assert as_csv(save(table)) == table
    assert as_csv(save("scan,anchor,Range (mm)\n3,b,7000\n")) == "scan,emitter,rssi,range\n3,b,,7.0\n"
    assert read(save("scan,emitter,rssi,range\n1,a,-40,near\n")).ranges is None
    assert read(save("room,range,fridge\nden,-40,-50\n")).emitters == ("fridge", "range")


def test_a_frames_whole_number_ids_are_marked(save):
    frame = pd.DataFrame({"scan": [7, 9], "a": [-40, -50]})
    assert read(frame).whole_ids and read(frame.astype(float).set_index("scan")).whole_ids
    assert not read(frame.astype(str)).whole_ids and not read(frame, frame).whole_ids
    assert not read(save(frame.to_csv())).whole_ids
