"""The spellings of a collection of readings in JSON."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from roomprint.core.errors import RoomprintError
from roomprint.formats.names import is_mac, meanings, other_quantities, plain, words

Pair = tuple[Any, Any]  # an emitter, and its level or the fields of its measurement
Pairs = list[Pair]

# Under these keys, levels need not look like dBm.
READINGS = (
    "readings",
    "signals",
    "scan",
    "rssi",
    "fingerprint",
    "emitters",
    "networks",
    "aps",
    "wifi",
    "bluetooth",
    "ble",
)
_BLUETOOTH = {"ble", "bles", "bt", "bluetooth", "beacon", "beacons", "ibeacons"}
_RADIO = re.compile(r"wifi|wlan|network(?!ing)|accesspoint|readings|signals|rss")
_LAST_RESORTS = {
    "emitter": ("(bssid|mac|addr).*|.*(bssid|mac|address)", "e?ssid", "name", "uuid", "id"),
    "rssi": ("rssi?(value|level|dbm)|signal(dbm|value)|power",),
}
_LEVEL = re.compile(r"\s*[-\u2212](1[5-9]|[2-9]\d|1[0-2]\d)(\.\d+)? ?(dbm?)?\s*", re.I)


def is_plain(value: Any) -> bool:
    return not isinstance(value, dict | list)


def is_level(value: Any) -> bool:
    return is_plain(value) and _LEVEL.fullmatch(str(value)) is not None


def names_readings(key: str) -> bool:
    """As `wifi` and `bleScanResults` do."""
    return plain(key) in READINGS or bool(_RADIO.search(plain(key)) or kind_of(key))


def kind_of(key: str) -> str | None:
    return "bluetooth" if _BLUETOOTH & set(words(key)) else None


def collections(record: Mapping[str, Any]) -> dict[str, Pairs]:
    """The collections of readings among an object's values, by key."""
    found = {key: _under(key, value) for key, value in record.items() if not is_plain(value)}
    return _side_by_side(record) or {key: pairs for key, pairs in found.items() if pairs is not None}


def _under(key: str, value: Any) -> Pairs | None:
    if not value:
        return [] if names_readings(key) else None
    if other_quantities([key]):
        return None
    return collection(value, is_named=plain(key) in READINGS)


def collection(node: Any, is_named: bool = False) -> Pairs | None:
    """The emitters and levels of a list or an object that holds nothing else."""
    if is_named and isinstance(node, dict) and all(map(is_plain, node.values())):
        return list(node.items())
    pairs = _listed(node, is_named) if isinstance(node, list) else _keyed(node, is_named)
    likely = sum(isinstance(level, dict) or is_level(level) or is_mac(str(name)) for name, level in pairs)
    return pairs if pairs and (2 * likely > len(pairs) or (is_named and isinstance(node, list))) else None


def _listed(items: list[Any], is_named: bool) -> Pairs:
    pairs = []
    for item in items:
        if not (found := pair(item)):
            return []
        pairs.append(found)
    if is_named or not items or not isinstance(items[0], dict):
        return pairs
    fields = _fields(tuple(items[0]))
    repeats = len(pairs) > len({str(name) for name, _ in pairs})
    are_rows = bool({"scan", "room", "x"} & fields.keys()) or ("time" in fields and repeats)
    return [] if are_rows else pairs


def _keyed(record: Mapping[Any, Any], is_named: bool) -> Pairs:
    if meanings(map(str, record)).keys() - {"emitter"}:
        return []
    pairs: Pairs = []
    for name, value in record.items():
        fields = _fields(tuple(value)) if isinstance(value, dict) else {}
        if is_plain(value):
            pairs.append((name, value))
        elif is_named and isinstance(value, list) and value and all(map(is_level, value)):
            pairs += [(name, level) for level in value]
        elif "rssi" in fields and not {"room", "x", "device"} & fields.keys() and is_plain(value[fields["rssi"]]):
            address = value.get(fields.get("emitter"))  # the key may only count the readings
            pairs.append((address if is_mac(str(address)) else name, _measurement(value, fields)))
        else:
            return []
    return pairs


def pair(item: Any) -> Pair | None:
    """From an object, or a list like [ssid, mac, "-61"]."""
    if isinstance(item, dict):
        fields = _fields(tuple(item))
        measured = [item[fields[name]] for name in ("rssi", "range") if name in fields]
        if "emitter" in fields and measured and all(map(is_plain, measured)):
            return item[fields["emitter"]], _measurement(item, fields)
    elif isinstance(item, list | tuple) and all(map(is_plain, item)):
        texts = [cell for cell in item if isinstance(cell, str) and not is_level(cell)]
        levels = [cell for cell in item if is_level(cell)] or [cell for cell in item if type(cell) in (int, float)]
        if texts and levels:
            return next(filter(is_mac, texts), texts[0]), levels[0]
    return None


def _measurement(item: Mapping[Any, Any], fields: Mapping[str, Any]) -> Any:
    """The level or, if there is a range, both by their titles, since that of the range may name its unit."""
    level = item.get(fields.get("rssi"))
    return {"rssi": level, fields["range"]: item[fields["range"]]} if "range" in fields else level


@lru_cache(maxsize=256)
def _fields(keys: tuple[Any, ...]) -> dict[str, Any]:
    """The key for each meaning, in an object that is one reading."""
    titles = {plain(key): key for key in keys if isinstance(key, str)}
    found = meanings(titles.values())
    if "emitter" not in found:  # then "level" would be a floor
        found = meanings(titles.values(), taken=["emitter"])
    for meaning, patterns in _LAST_RESORTS.items():
        alike = (key for pattern in patterns for name, key in titles.items() if re.fullmatch(pattern, name))
        if meaning not in found and (key := next(alike, None)):
            found[meaning] = key
    return found


def _side_by_side(record: Mapping[str, Any]) -> dict[str, Pairs]:
    """From a list of emitters beside a list of levels."""
    lists = {key: key for key, value in record.items() if isinstance(value, list) and all(map(is_plain, value))}
    lists |= {plain(key).removesuffix("s"): key for key in lists}
    fields = _fields(tuple(lists))
    if "emitter" not in fields or "rssi" not in fields:
        return {}
    names, levels = lists[fields["emitter"]], lists[fields["rssi"]]
    if len(record[names]) != len(record[levels]):
        raise RoomprintError(f"The lists {names!r:.40} and {levels!r:.40} differ in length. Give each emitter a level.")
    return {names: [], levels: [], "readings": list(zip(record[names], record[levels], strict=True))}
