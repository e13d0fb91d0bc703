"""The logs of scan tools and apps: recognising each, and making a table of its scans or of its sensors."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from roomprint.core.errors import RoomprintError
from roomprint.formats import scanners
from roomprint.formats.logs import radios, sensor_logger, walks
from roomprint.formats.logs.recording import Logged, Recording, Say
from roomprint.formats.nested.records import documents_of, reading_rows
from roomprint.formats.table import Table, encodable, frame_table
from roomprint.formats.text import TextFile

LARGEST_SCANS = 256 << 20  # bytes of a scan tool's output

# By a pattern in the start of the file.
_OF_SCANS = {
    r"(?i)^(?=.*\bBSSID\b)(?=.*Last.time.seen)(?=.*Privacy)(?=.*Power)[\w #,;\t\"-]*$": radios.airodump,
    r"(^|> )(\d+|[Nn]o) networks found:? *$|\) \w+: Total APs scanned": radios.esp,
}
_OF_WALKS = {
    r"^(%.*'WIFI;AppTimestamp|(ACCE|GYRO|MAGN|WIFI|BLE4|POSI);\d+\.\d{3};)": walks.sensor_data,
    r"^\d{13}\tTYPE_[A-Z_]+\t": walks.traces,
}


def log_table(file: TextFile, inertial: bool) -> Table | None:
    """None if the file is no log."""
    start = _as_printed(file.head[:20_000])
    if tool := scanners.recognise(start):
        return _table(file.name, partial(_saved_scans, file, tool))
    for mark, scans in _OF_SCANS.items():
        if re.search(mark, start, re.M):
            return _table(file.name, partial(scans, _lines(file)))
    for mark, recordings in _OF_WALKS.items():
        if re.search(mark, start, re.M):
            return recorded_table(file.name, partial(recordings, _lines(file)), inertial)
    if re.search(sensor_logger.JSON_MARK, start):
        return recorded_table(file.name, lambda _: sensor_logger.from_json(file.name, documents_of(file)), inertial)
    return None


def recorded_table(name: str, recordings: Callable[[Say], Iterable[Recording]], inertial: bool) -> Table:
    """Each recording is a session, which is named for the file so as to differ from those of other files."""

    def labelled(say: Say) -> Iterator[tuple[dict[str, str], Recording]]:
        for number, recording in enumerate(recordings(say), 1):
            device = {"device": recording.device} if recording.device else {}
            yield device | {"session": encodable(f"{Path(name).stem}:{number}")}, recording

    def scans(say: Say) -> Iterator[Logged]:
        return ((walk | labels, heard) for walk, one in labelled(say) for labels, heard in one.scans(say))

    if not inertial:
        return _table(name, scans)
    frames = [
        rows.with_columns(pl.lit(value).alias(title) for title, value in walk.items())
        for walk, recording in labelled(lambda _: None)
        for rows in recording.sensor_rows()
    ]
    if not frames:
        raise RoomprintError(f"{name} has no inertial samples. Record with the accelerometer and gravity switched on.")
    return frame_table(name, pl.concat(frames, how="diagonal"))


def _table(name: str, scans: Callable[[Say], Iterable[Logged]]) -> Table:
    said: dict[str, None] = {}
    numbered = enumerate(scans(said.setdefault))
    rows = [row for scan, (labels, heard) in numbered for row in reading_rows({"scan": scan} | labels, heard)]
    if not rows:
        raise RoomprintError(f"{name} has no scans. Record with Wi-Fi or Bluetooth switched on.")
    table = frame_table(name, pl.DataFrame(rows, infer_schema_length=None))
    table.assumptions += said
    return table


def _lines(file: TextFile) -> Iterator[str]:
    for block in file.blocks(errors="replace"):  # digits matter most, so the console's code page does not
        yield from _as_printed(block.decode(errors="replace")).removesuffix("\n").split("\n")


def _as_printed(text: str) -> str:
    """Without what a terminal or a web page adds."""
    return re.sub(r"\x1b\[[\d;]*m|\r", "", text).replace("\xa0", " ")


def _saved_scans(file: TextFile, tool: str, say: Say) -> Iterator[Logged]:
    text = io.StringIO()
    for line in _lines(file):
        if text.write(f"{line}\n") and text.tell() > LARGEST_SCANS:
            raise RoomprintError(f"{file.name} is over {LARGEST_SCANS >> 20} MB of {tool} output. Split it.")
    try:
        scans = scanners.parse_saved(text.getvalue(), tool)
    except RoomprintError as error:
        raise RoomprintError(f"{file.name}: {error}") from error
    if len(scans) > 1:
        say(f"Took it as {len(scans):,} runs of {tool}, each a scan.")
    return (({}, [(bssid, level, None) for bssid, level in scan.items()]) for scan in scans)
