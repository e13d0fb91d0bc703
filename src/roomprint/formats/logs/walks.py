"""The logs of GetSensorData and the traces of the Indoor Location Competition, which have a line for each event."""

import re
from collections.abc import Iterable, Iterator

from roomprint.formats.logs.recording import CUT_SHORT, NEAR, Mark, Reading, Recording, Say
from roomprint.formats.scanners import MAC

_ACCELERATION, _FIELD, _ROTATION = ("ax", "ay", "az"), ("mx", "my", "mz"), ("qx", "qy", "qz")

# For each kind of line: its columns in the inertial table, and the cell that they start at.
_SENSOR_DATA = {"ACCE": (_ACCELERATION, 3), "MAGN": (_FIELD, 3), "AHRS": (_ROTATION, 6), "PRES": (("pressure",), 3)}
_TRACES = {"TYPE_ACCELEROMETER": _ACCELERATION, "TYPE_MAGNETIC_FIELD": _FIELD, "TYPE_ROTATION_VECTOR": _ROTATION}


def sensor_data(lines: Iterable[str], say: Say) -> Iterator[Recording]:
    """Each recording counts its time from 0."""
    recording, latest = Recording(), dict[str, float]()  # by the kind of line
    for line in lines:
        if not re.match(r"(WIFI|BLE4|BLUE|POSI|ACCE|MAGN|AHRS|PRES);\d+(\.\d+)?;", line):
            continue
        cells = line.rstrip("; ").split(";")
        time = float(cells[1])
        if time <= latest.get(cells[0], -1) and time < max(latest.values()) - NEAR:
            yield recording
            recording, latest = Recording(), {}
        latest[cells[0]] = time
        try:
            if cells[0] in _SENSOR_DATA:
                columns, first = _SENSOR_DATA[cells[0]]
                recording.add_sample(time, columns, cells[first:])
            elif cells[0] != "POSI":
                recording.heard.append((time, _reading(cells)))
            elif float(cells[3]) == float(cells[4]) == 0:
                say("Left out POSI marks at 0, 0, as the app writes them. Fill in their latitude and longitude.")
            else:
                position = {"latitude": float(cells[3]), "longitude": float(cells[4])}
                recording.marks.append(Mark(time, position, dict(zip(("floor", "building"), cells[5:], strict=False))))
        except (IndexError, ValueError):
            say(CUT_SHORT)
    yield recording


def _reading(cells: list[str]) -> Reading:
    """Versions of the app differ in their columns. The level is the first negative number after the address."""
    address = max((index for index, cell in enumerate(cells) if re.fullmatch(MAC, cell)), default=0)
    levels = [cell for cell in cells[address:] if re.fullmatch(r"-\d+(\.\d+)?", cell)]
    if not levels or not (address or cells[0] == "BLE4"):
        raise ValueError(cells)
    name = cells[address] if address else "-".join(cells[2:4])  # an iBeacon's major and minor
    return name, levels[0], "wifi" if cells[0] == "WIFI" else "bluetooth"


def traces(lines: Iterable[str], say: Say) -> Iterator[Recording]:
    """Comments such as `# FloorName:F1` head each trace. Some of the published files lack line ends."""
    recording, heading = Recording(), dict[str, str]()
    for line in lines:
        if line.startswith("#"):
            said = {key: value.strip() for key, _, value in (cell.partition(":") for cell in line.split("\t")[1:])}
            if "startTime" in said and "startTime" in heading:
                yield recording
                recording, heading = Recording(), {}
            heading |= said
            recording.device = heading.get("Model", "")
            continue
        for event in re.split(r"(?=\d{13}\tTYPE_)", line)[1:]:
            try:
                _add_event(recording, event.split("\t"), heading, say)
            except (IndexError, ValueError):
                say(CUT_SHORT)
    yield recording


def _add_event(recording: Recording, cells: list[str], heading: dict[str, str], say: Say) -> None:
    time, kind = int(cells[0]) / 1000, cells[1]
    if kind in _TRACES:
        recording.add_sample(time, _TRACES[kind], cells[2:])
    elif kind == "TYPE_WIFI":
        recording.heard.append((time, (cells[3], float(cells[4]), "wifi")))
    elif kind == "TYPE_BEACON":  # by its address, since many beacons of a site share their UUID, major and minor
        recording.heard.append((time, (cells[8], float(cells[6]), "bluetooth")))
    elif kind == "TYPE_WAYPOINT":
        floor = heading.get("FloorName")
        if above_ground := re.fullmatch(r"F([1-9]\d?)|([1-9]\d?)F", floor or ""):
            say("Took F1 as floor 0, right above B1, as the competition does.")
            floor = str(int(above_ground[1] or above_ground[2]) - 1)
        storey = {"floor": floor, "building": heading.get("SiteID")}
        recording.marks.append(Mark(time, {"x": float(cells[2]), "y": float(cells[3])}, storey))
