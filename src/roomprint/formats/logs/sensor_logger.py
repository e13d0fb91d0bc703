"""Sensor Logger's exports: a CSV file for each sensor, zipped or in a folder, or one JSON list of all their rows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import polars as pl

from roomprint.core.errors import RoomprintError
from roomprint.formats.archives import members, sizes
from roomprint.formats.logs.recording import Columns, Recording

LARGEST = 1 << 30  # bytes of the sensors that are read, unpacked
JSON_MARK = r'(?s)\A\s*\[.*?\{(?=[^{}]*"sensor"\s*:)[^{}]*"(seconds_elapsed|device name)"'

_XYZ, _QUATERNION = ("x", "y", "z"), ("qx", "qy", "qz", "qw")
_SENSORS = re.compile(
    r"metadata|annotation|wifi|bluetooth(-.+)?|accelerometer|gravity|totalacceleration|orientation|magnetometer|barometer"
)

Sensors = Mapping[str, pl.DataFrame]  # by their names in lower case, with cells as text


def is_export(path: Path) -> bool:
    if path.is_dir():
        return (path / "Metadata.csv").is_file()
    return any(PurePath(name).name == "Metadata.csv" for name in sizes(path))


def from_files(name: str, path: Path) -> Iterator[Recording]:
    """An archive may hold several recordings, each in a folder."""

    def wanted(file: str) -> bool:
        return file.endswith(".csv") and _SENSORS.fullmatch(PurePath(file).stem.lower()) is not None

    folders: dict[PurePath, dict[str, pl.DataFrame]] = defaultdict(dict)
    for file, content in members(name, path, wanted, LARGEST, "Export shorter recordings.").items():
        try:
            rows = pl.read_csv(content, infer_schema=False, raise_if_empty=False, encoding="utf8-lossy")
        except pl.exceptions.PolarsError as error:
            raise RoomprintError(f"{name}: {file} is not as Sensor Logger writes it. Export it again.") from error
        folders[PurePath(file).parent][PurePath(file).stem.lower()] = rows
    return (_recording(name, sensors) for _, sensors in sorted(folders.items()))


def from_json(name: str, exports: Sequence[Any]) -> Iterator[Recording]:
    for export in exports:
        rows = defaultdict(list)
        for row in export if isinstance(export, list) else ():
            if isinstance(row, dict) and _SENSORS.fullmatch(sensor := str(row.get("sensor")).strip().lower()):
                rows[sensor].append({key: str(cell) for key, cell in row.items() if cell is not None})
        yield _recording(name, {sensor: pl.DataFrame(rows[sensor], infer_schema_length=None) for sensor in rows})


def _recording(name: str, sensors: Sensors) -> Recording:
    sensors = {sensor: rows for sensor, rows in sensors.items() if len(rows)}
    metadata = sensors["metadata"].row(0, named=True) if "metadata" in sensors else {}
    recording = Recording(device=metadata.get("device name") or "")
    is_standard = str(metadata.get("standardisation")).lower() == "true"
    try:
        _add_radios(recording, sensors)
        for columns, samples in _inertial(sensors, str(metadata.get("platform")).lower() == "ios" and not is_standard):
            recording.samples[columns].frombytes(samples.to_numpy().astype(float).tobytes())
        if "annotation" in sensors:
            recording.notes += _timed(sensors["annotation"], pl.col("text")).rows()
    except pl.exceptions.ColumnNotFoundError as error:
        raise RoomprintError(f"{name} lacks a column that Sensor Logger writes. Export it again.") from error
    return recording


def _timed(rows: pl.DataFrame, *columns: pl.Expr) -> pl.DataFrame:
    """The rows that are whole, in order of time, which is first and in seconds."""
    return rows.select(_numbers("time") / 1e9, *columns).drop_nulls().sort("time", maintain_order=True)


def _numbers(*titles: str) -> pl.Expr:
    return pl.col(titles).cast(pl.Float64, strict=False)


def _add_radios(recording: Recording, sensors: Sensors) -> None:
    for sensor, rows in sensors.items():
        if sensor == "wifi":
            kind, heard = "wifi", _timed(rows, pl.col("bssid"), _numbers("level"))
        elif sensor.startswith("bluetooth") and "rssi" in rows.columns:
            emitter = pl.col("id") if "id" in rows.columns else pl.lit(sensor.removeprefix("bluetooth-"))
            kind, heard = "bluetooth", _timed(rows, emitter, _numbers("rssi"))
        else:
            continue
        recording.heard += [(time, (name, level, kind)) for time, name, level in heard.iter_rows()]


def _inertial(sensors: Sensors, in_apples_frames: bool) -> Iterator[tuple[Columns, pl.DataFrame]]:
    if (acceleration := _with_gravity(sensors)) is not None:
        yield ("ax", "ay", "az"), acceleration.with_columns(pl.col(_XYZ) * (-1 if in_apples_frames else 1))
    if "orientation" in sensors:
        rotation = _timed(sensors["orientation"], _numbers(*_QUATERNION))
        yield _QUATERNION, _from_north_west_up(rotation) if in_apples_frames else rotation
    if "magnetometer" in sensors:
        yield ("mx", "my", "mz"), _timed(sensors["magnetometer"], _numbers(*_XYZ))
    if "barometer" in sensors:
        yield ("pressure",), _timed(sensors["barometer"], _numbers("pressure"))


def _with_gravity(sensors: Sensors) -> pl.DataFrame | None:
    """The app's `accelerometer` is without it."""
    if "totalacceleration" in sensors:
        return _timed(sensors["totalacceleration"], _numbers(*_XYZ))
    if "accelerometer" not in sensors or "gravity" not in sensors:
        return None
    own, gravity = (_timed(sensors[sensor], _numbers(*_XYZ)) for sensor in ("accelerometer", "gravity"))
    both = own.join_asof(gravity, on="time", strategy="nearest", tolerance=1.0, suffix="g").drop_nulls()
    return both.select("time", *(pl.col(axis) + pl.col(f"{axis}g") for axis in _XYZ))


def _from_north_west_up(rotation: pl.DataFrame) -> pl.DataFrame:
    """iOS's world has x to the north: a quarter turn about the vertical makes it east, north and up."""
    x, y, z, w = (pl.col(name) * np.sqrt(0.5) for name in _QUATERNION)
    return rotation.select("time", qx=x - y, qy=y + x, qz=z + w, qw=w - z)
