import tracemalloc

import numpy as np
import polars as pl
import pytest

from roomprint import RoomprintError
from roomprint.core.scans import Scans
from roomprint.formats import read, read_chunks, reading, table, table_bytes, text

COUNT = 60


@pytest.fixture
def small_memory(monkeypatch):
    def shrink(readings=150, cells=400):
        monkeypatch.setattr(reading, "CHUNK_READINGS", readings)
        monkeypatch.setattr(table, "BLOCK_CELLS", cells)
        monkeypatch.setattr(text, "HEAD_BYTES", 1 << 15)

    return shrink


def long_table(shuffled, count=COUNT):
    scan = np.repeat(np.arange(count), 3)
    frame = pl.DataFrame({"scan": scan, "emitter": np.tile(["a", "b", "c"], count), "rssi": -30 - scan % 60})
    frame = frame.with_columns(
        time=1_700_000_000 + pl.col("scan"),
        device=pl.format("phone {}", pl.col("scan") % 2),
        session=pl.when(pl.col("scan") % 7 > 0).then(pl.col("scan") // 10),
        room=pl.format('a "room",\non two lines {}', pl.col("scan") // 20),
        kind=pl.when(pl.col("emitter") == "c").then(pl.lit("bluetooth")),
    )
    return frame.sample(fraction=1, shuffle=True, seed=0) if shuffled else frame


@pytest.mark.parametrize("whole", [None, "session", "walk"])
@pytest.mark.parametrize("form", ["tidy", "shuffled", "shuffled without ids", "wide", "parquet", "jsonl"])
def test_chunks_hold_what_read_gives(tmp_path, small_memory, caplog, form, whole):
    path, frame = tmp_path / "scans", long_table(shuffled=form not in ("tidy", "wide"))
    if form == "wide":
        frame = frame.drop("kind").pivot("emitter", values="rssi").drop("scan")
    if form == "shuffled without ids":
        frame = frame.drop("scan")
    getattr(frame, {"parquet": "write_parquet", "jsonl": "write_ndjson"}.get(form, "write_csv"))(path)
    options = {"window": 1} if form == "shuffled without ids" else {}
    expected, said = read(path, **options), list(caplog.messages)
    caplog.clear()
    small_memory()

    chunks = list(read_chunks(path, whole, **options))

    assert len(chunks) > 2
    assert caplog.messages == said
    scans = Scans.concat(chunks)
    place = {name: row for row, name in enumerate(scans.id)}
    assert len(scans) == COUNT
    assert table_bytes(scans.take(np.array([place[name] for name in expected.id]))) == table_bytes(expected)
    if whole is None or (whole == "walk" and form in ("tidy", "wide")):
        assert scans.id.tolist() == expected.id.tolist()
    chunk = np.repeat(np.arange(len(chunks)), [len(chunk) for chunk in chunks])
    order, starts = scans.walks()
    for walk in np.split(order, starts[1:-1]):
        if whole == "walk":
            assert (np.diff(chunk[walk]) >= 0).all()
        if whole == "session" and scans.session[walk[0]]:
            assert len(set(chunk[walk])) == 1


def test_rows_that_lie_blocks_apart_join(small_memory):
    frame = long_table(shuffled=True).with_columns(
        time=pl.col("time") + pl.int_range(pl.len()) % 7, room=pl.when(pl.col("emitter") == "b").then("room")
    )
    expected = frame.group_by("scan", maintain_order=True).agg(pl.col("time").min(), pl.col("room").max(), "rssi")
    small_memory(cells=100)
    scans = read(frame)
    assert scans.id.tolist() == expected["scan"].cast(str).to_list()
    assert (scans.time.tolist(), scans.room.tolist()) == (expected["time"].to_list(), expected["room"].to_list())
    assert [list(scan.values()) for scan in scans.dicts()] == expected["rssi"].to_list()
    with pytest.raises(RoomprintError, match=r"row 180: .* another device .*'tablet', not 'phone"):
        read(pl.concat([frame, frame.head(1).with_columns(device=pl.lit("tablet"))]))


def test_a_small_table_is_one_chunk_in_file_order():
    frame = long_table(shuffled=True)
    (chunk,) = read_chunks(frame, "walk")
    assert table_bytes(chunk) == table_bytes(read(frame))


def test_late_rows_decide_and_fail_before_the_first_chunk(save, small_memory):
    small_memory()
    rows = "time,a\n" + "01/02/2026 10:00,-40\n" * 500
    assert next(read_chunks(save(rows + "01/13/2026 10:00,-40\n"))).time[0] == 1767348000  # 2 January
    with pytest.raises(RoomprintError, match=r"row 502: .* 'oops'"):
        next(read_chunks(save(rows + "01/13/2026 10:00,oops\n")))


def test_memory_does_not_grow_with_the_table(tmp_path, small_memory):
    small_memory(readings=4000, cells=6000)
    peaks = []
    for count in (500, 5000):
        long_table(shuffled=True, count=count).write_csv(tmp_path / "scans.csv")
        tracemalloc.start()
        assert sum(map(len, read_chunks(tmp_path / "scans.csv", "walk"))) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


@pytest.mark.parametrize("ids", [10, 2])
def test_ids_that_start_again_are_told_apart_across_blocks(save, small_memory, ids):
    small_memory(readings=30, cells=20)
    heard = [dict.fromkeys("abc", -30.0 - scan) for scan in range(40)]
    rows = "".join(f"{n % ids},{name},{level}\n" for n, scan in enumerate(heard) for name, level in scan.items())
    path = save("scan,emitter,rssi\n" + rows)
    assert read(path).dicts() == heard
    assert [scan for chunk in read_chunks(path) for scan in chunk.dicts()] == heard


def test_labels_are_filled_down_across_blocks_and_chunks(save, small_memory):
    small_memory(readings=30, cells=20)
    path = save("room,a\n" + "".join(f"{room},-40\n" + ",-50\n" * 19 for room in ("den", "hall")))
    assert Scans.concat(list(read_chunks(path, label="above"))).room.tolist() == ["den"] * 20 + ["hall"] * 20


def test_ranges_come_through_chunks(small_memory):
    frame = long_table(shuffled=True).with_columns(range=pl.when(pl.col("emitter") != "a").then(pl.col("scan") / 4))
    frame = frame.with_columns(rssi=pl.when(pl.col("emitter") != "b").then("rssi"))
    expected = table_bytes(read(frame))
    small_memory()
    assert table_bytes(Scans.concat(list(read_chunks(frame)))) == expected
