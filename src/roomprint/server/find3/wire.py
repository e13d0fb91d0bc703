"""FIND3's objects, to and from roomprint's."""

import math
import time
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from roomprint.core.errors import RoomprintError
from roomprint.core.fix import Fix
from roomprint.core.readings import KINDS, ByKind, valid_readings
from roomprint.formats.find import Fingerprint
from roomprint.store import Label, Record
from roomprint.store.records import NO_LABEL
from roomprint.store.tracks.devices import Device
from roomprint.store.values import Levels, Name, Text, explain

ALGORITHM = "roomprint"
NO_GPS = {"lat": -1, "lon": -1}

_NOTHING_HEARD = (
    "On Android, turn on Wi-Fi and location, and let the app use location at all times. "
    "Run find3-cli-scanner as root, and name the Wi-Fi interface with -i."
)
_NOT_RADIOS = "Only readings of the types wifi and bluetooth are used."
_NO_LEVELS = "No reading is between -127 and 0 dBm, so nothing was learned. Send dBm, as in -60, not percentages."

_PARTS: TypeAdapter[tuple[str, str, ByKind]] = TypeAdapter(tuple[Name, Text, dict[str, Levels]])


class Invalid(RoomprintError):
    def __init__(self, problem: object) -> None:
        super().__init__(f"problem validating data: {problem}")


class Empty(Invalid):
    def __init__(self, causes: str) -> None:
        super().__init__(f"sensor data cannot be empty. {causes}")


def by_kind(found: Fingerprint) -> ByKind:
    readings: ByKind = {}
    for emitter, level in found.readings.items():
        if emitter.strip():
            readings.setdefault(found.kinds[emitter], {})[emitter] = level
    return readings


def record(found: Fingerprint) -> Record:
    if not found.device:
        raise Invalid("device cannot be empty")
    if not found.readings:
        raise Empty(_NOT_RADIOS if found.other_sensors else _NOTHING_HEARD)
    try:
        device, room, readings = _PARTS.validate_python((found.device, found.room.lower(), by_kind(found)))
    except ValidationError as error:
        names = ("d", "l", "s")
        problems = [{**e, "loc": (names[int(e["loc"][0])], *e["loc"][1:])} for e in error.errors()]
        raise Invalid(explain(problems)) from error
    kept = {kind: valid_readings(levels) for kind, levels in readings.items()}
    if room and not any(kept.values()):
        raise Empty(_NO_LEVELS)
    return Record(device, found.time, kept, Label(room) if room else NO_LABEL)


def sensors(site: str, device: str, seconds: float | None, readings: ByKind, room: str | None = None) -> dict[str, Any]:
    """A fingerprint. The Android app crashes unless both kinds are there."""
    heard = {kind: {name: _plain(level) for name, level in readings.get(kind, {}).items()} for kind in KINDS}
    label = {"l": room} if room else {}
    return {"t": round((seconds or 0) * 1000), "f": site, "d": device, **label, "s": heard, "gps": {}}


def guesses(fix: Fix | None) -> list[dict[str, Any]]:
    if fix is None:
        return []
    ranked = [(room, round(chance, 5)) for room, chance in fix.rooms if chance >= 1e-5] or [("?", 1)]
    return [{"location": room, "probability": chance} for room, chance in ranked]


def analysis(fix: Fix) -> dict[str, Any]:
    ranked = guesses(fix)
    names = {str(number): guess["location"] for number, guess in enumerate(ranked)}
    prediction = {"name": ALGORITHM, "locations": list(names), "probabilities": [g["probability"] for g in ranked]}
    unknown = {} if fix.room else {"is_unknown": True}
    return {"location_names": names, "predictions": [prediction], "guesses": ranked} | unknown


def push(site: str, device: Device, scan: Record) -> dict[str, Any]:
    """What the websocket and MQTT carry for a scan."""
    shown = sensors(site, device.name, scan.time or device.time, scan.readings, scan.label.room) | {"gps": NO_GPS}
    ranked = guesses(device.fix)
    return {
        "sensors": shown,
        "guesses": ranked,
        "location": ranked[0]["location"] if ranked else "",
        "time": shown["t"],
    }


def echo(site: str, device: Device, scan: Record) -> dict[str, Any]:
    """As `push`, for a key that may not read: enough for the Android app to count, and nothing about the place."""
    blank = {kind: {f"hidden-{n}": 0.0 for n in range(len(heard))} for kind, heard in scan.readings.items()}
    return push(site, Device(device.name, time=device.time), Record(scan.device, scan.time, blank))


def rfc3339(seconds: float | None) -> str:
    return datetime.fromtimestamp(min(max(seconds or 0, 0), time.time() + 86_400), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def randomized(device: str) -> bool:
    """Whether the name is a locally administered MAC address."""
    try:
        address = bytes.fromhex(device.removeprefix("wifi-").replace(":", " "))
    except ValueError:
        return False
    return len(address) == 6 and bool(address[0] & 0x02)


def efficacy(confusion: tuple[tuple[str, str, int], ...], fitted: float | None) -> dict[str, Any]:
    """From counts of held-out scans by true and guessed room."""
    true, guessed, right = Counter[str](), Counter[str](), Counter[str]()
    for room, guess, count in confusion:
        true[room] += count
        guessed[guess] += count
        right[room] += count * (room == guess)
    total = true.total()
    metrics = {room: _binary(right[room], guessed[room], true[room], total) for room in true}
    return {
        "accuracy_breakdown": {room: right[room] / true[room] for room in true},
        "last_calibration_time": rfc3339(fitted),
        "confusion_metrics": {ALGORITHM: metrics},
    }


def _binary(right: int, guessed: int, true: int, total: int) -> dict[str, float]:
    tp, fp, fn, tn = right, guessed - right, true - right, total - true - guessed + right
    sensitivity, specificity = tp / true, tn / (tn + fp) if tn + fp else 0.0
    spread = (guessed * true * (tn + fp) * (tn + fn)) ** 0.5
    return {
        "true_positives": tp,
        "false_positives": fp,
        "true_negatives": tn,
        "false_negatives": fn,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "informedness": sensitivity + specificity - 1,
        "mcc": (tp * tn - fp * fn) / spread if spread else 0.0,
        "fisher_p": math.exp(_log_ways(tp, fn) + _log_ways(fp, tn) - _log_ways(tp + fp, fn + tn)),
    }


def _log_ways(chosen: int, left: int) -> float:
    return math.lgamma(chosen + left + 1) - math.lgamma(chosen + 1) - math.lgamma(left + 1)


def _plain(level: float) -> float:
    return int(level) if level == int(level) else level
