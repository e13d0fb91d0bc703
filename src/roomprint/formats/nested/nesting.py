"""Where the scans lie in JSON, and what the keys on the way to them mean.

A scan is an object with a collection of readings. Its labels are the values beside that collection, and those of the
objects around it. A key on the way is a label only if the file or the option `path` says what it is.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from roomprint.core.errors import RoomprintError
from roomprint.formats.find import is_fingerprint
from roomprint.formats.names import is_mac, meanings, names_emitter, other_quantities, plain, words
from roomprint.formats.nested import heard
from roomprint.formats.nested.heard import Pairs, is_plain
from roomprint.formats.options import advice
from roomprint.formats.table import listed

Record = Mapping[Any, Any]
Way = tuple[str, ...]  # the keys from the top of a document; lists have none

SHARED = ("room", "device", "session", "x", "y", "latitude", "longitude", "floor", "building")
DEEPEST = 20
_POSITIONS = {"pose", "position", "pos", "xy"}  # where a pair of numbers is x and y
_LABELS = _POSITIONS | {"location", "place", "coordinates", "coords", "point", "gps", "geo", "truth", "labels"}
_LABELS |= {"loc", "meta", "metadata"}
_ROOMS = ("rooms", "locations", "places", "zones")
_DATE = re.compile(r"\d\d[-/.]\d\d?[-/.]\d\d|\d{8}")
_COUNTER = re.compile(r"(?i)(scan|sample|fingerprint)?[ _#-]?[\d.]+")


class Found(NamedTuple):
    """A scan, or with `readings` None a row of a table."""

    labels: Record
    readings: list[tuple[Any, Any, str | None]] | None
    way: Way
    is_named: bool = False  # whether the label `name` is of its place, and not of the whole file


def scans_in(record: Any, way: Way = (), is_document: bool = False) -> list[Found]:
    """A record in which there is none is a row."""
    if isinstance(record, Mapping) and all(map(is_plain, record.values())):
        return [Found(record, None, way)]
    if isinstance(record, Mapping):
        record = {
            key: value for key, value in record.items() if not (is_document and key == "name" and is_plain(value))
        }
    if found := _search(record, way, 0):
        return found
    if isinstance(record, Mapping):
        return [Found(_labels(record), None, way)]
    raise RoomprintError(f"Expected an object with a scan or a reading, not {record!r:.40}.")


def _search(node: Any, way: Way, depth: int) -> list[Found]:
    if depth > DEEPEST or is_plain(node):
        return []
    if isinstance(node, list):
        return _in_list(node, way, depth)
    record = {str(key): value for key, value in node.items()}
    if is_fingerprint(record):
        return [Found(record, None, way)]
    if all(map(is_plain, record.values())):
        return [Found(record, None, way)] if _is_row(record) else []
    if all(value is None or not is_plain(value) for value in record.values()) and (pairs := heard.collection(record)):
        return [Found({}, _readings({"": pairs}), way)]
    return _in_object(record, way, depth)


def _in_list(items: list[Any], way: Way, depth: int) -> list[Found]:
    if pairs := heard.collection(items):
        return [Found({}, _readings({"": pairs}), way)]
    scans = []
    for item in items:
        found = _search(item, way, depth + 1)
        scans += [Found(item, None, way)] if not found and isinstance(item, dict) and _levels(item) else found
    return scans


def _in_object(record: dict[str, Any], way: Way, depth: int) -> list[Found]:
    held = heard.collections(record)
    named = {key: pairs for key, pairs in held.items() if heard.names_readings(key)}
    addressed = {key: pairs for key, pairs in held.items() if pairs and all(is_mac(str(name)) for name, _ in pairs)}
    if not named and (_is_row(record) or (held and not addressed and _levels(record))):
        return [Found(_labels(record), None, way)]

    inner = {key: _search(value, (*way, key), depth + 1) for key, value in record.items() if key not in held}
    if any(len(found) > 1 or (found and isinstance(record[key], list)) for key, found in inner.items()):
        held = {key: pairs for key, pairs in addressed.items() if key not in named}  # the rest describes the site
    elif named and (addressed.keys() <= named.keys() or len(held) < len(record)):
        labels = _labels({key: value for key, value in record.items() if key not in held})
        return [Found(labels, _readings(addressed | named), way, is_named=bool(way))]
    elif addressed:
        held = addressed

    inner |= {key: [Found({}, _readings({key: pairs}), (*way, key))] for key, pairs in held.items()}
    scans = [scan for key in record for scan in inner.get(key, ())]
    labels = _labels({key: value for key, value in record.items() if not inner.get(key)})
    is_one_scan = len(scans) == 1 and bool(held)
    is_named = "name" in labels and (bool(way) or not is_one_scan)
    around = labels if is_one_scan else shared_labels(labels) | ({"name": labels["name"]} if is_named else {})
    return [scan._replace(labels=under(around, scan.labels), is_named=scan.is_named or is_named) for scan in scans]


def _is_row(record: Record) -> bool:
    """One reading, or a scan with its readings among its own values."""
    if "rssi" in meanings(record):
        return heard.pair(record) is not None
    levels = _levels(record)
    return len(levels) > 1 or any(map(names_emitter, levels))


def _levels(record: Record) -> set[str]:
    """The keys of its own values that are readings."""
    plain_values = {str(key): value for key, value in record.items() if is_plain(value)}
    keys = {key for key, value in plain_values.items() if heard.is_level(value) or names_emitter(key)}
    return keys - other_quantities(keys) - set(meanings(plain_values).values())


def _readings(held: Mapping[str, Pairs]) -> list[tuple[Any, Any, str | None]]:
    kinds = {key: heard.kind_of(key) for key in held}
    return [(name, level, kinds[key]) for key, pairs in held.items() for name, level in pairs]


def shared_labels(record: Record) -> dict[str, Any]:
    """What holds for all the scans within a record."""
    labels = {str(key): value for key, value in _labels(record).items() if is_plain(value)}
    return {name: labels[title] for name, title in meanings(labels).items() if name in SHARED}


def under(outer: Record, labels: Record) -> Record:
    """The labels, and those of the outer ones that they do not give themselves."""
    if not outer:
        return labels
    own = meanings(map(str, labels))
    return {name: value for name, value in outer.items() if name not in own} | dict(labels)


def _labels(record: Record, depth: int = 0) -> dict[Any, Any]:
    """Its values, with those inside a pose, a location or the like brought up beside them."""
    labels = dict(record)
    for key, value in record.items():
        if is_plain(value) or not (holder := _LABELS.intersection(words(str(key)))):
            continue
        found: dict[str, Any] = {}
        if isinstance(value, dict) and depth < DEEPEST:
            inner = {str(title): cell for title, cell in _labels(value, depth + 1).items() if is_plain(cell)}
            found = {name: inner[title] for name, title in meanings(inner).items() if name in (*SHARED, "time")}
            if "name" in inner and holder & {"location", "place"}:
                found.setdefault("room", inner["name"])
        elif len(value) in (2, 3) and all(type(cell) in (int, float) for cell in value):
            # Others may be degrees, in either order, and so become columns that the user can name.
            titles = "xy" if holder <= _POSITIONS else (f"{key}.0", f"{key}.1")
            found = dict(zip(titles, value, strict=False))
        if found:
            del labels[key]
            labels = dict(under(found, labels))
    # Whatever else is nested can be no label, whichever key it has.
    return {key if is_plain(value) else f"nested {key}": value for key, value in labels.items()}


def along(scans: list[Found], path: Way, is_document: bool, say: Callable[[str], object]) -> list[Found]:
    """The scans that lie on the path, labelled by the keys on their way. Past its end, the keys must be evident."""
    steps = list(path)
    for depth in range(max(len(path), max(len(scan.way) for scan in scans))):
        if depth == len(steps):
            deeper = [scan for scan in scans if len(scan.way) > depth]
            steps.append(_evident_step(deeper, steps, say))
            are_ids = len({scan.way[depth] for scan in deeper if scan.readings is not None}) == len(scans)
            if steps[-1] == "*" and is_document and are_ids:
                steps[-1] = "{scan}"
        step = steps[depth]
        if depth < len(path):
            is_wild = step == "*" or step.startswith("{")
            scans = [scan for scan in scans if len(scan.way) > depth and (is_wild or scan.way[depth] == step)]
        if step.startswith("{"):
            scans = [_labelled(scan, step.strip("{}"), depth) for scan in scans]
    return scans


def _labelled(scan: Found, label: str, depth: int) -> Found:
    if len(scan.way) <= depth:
        return scan
    return scan._replace(labels=under({label: scan.way[depth]}, scan.labels))


def _evident_step(scans: Sequence[Found], steps: Sequence[str], say: Callable[[str], object]) -> str:
    """What the next keys on the way are: rooms, `*` for no label, or the one key that all scans lie under."""
    depth = len(steps)
    keys = list(dict.fromkeys(scan.way[depth] for scan in scans))
    unlabelled = keys[0] if len(keys) == 1 and "/" not in keys[0] and not keys[0].startswith("{") else "*"
    holder = plain(steps[-1]) if steps else ""

    def option(step: str) -> str:
        return advice("path", "/".join([*steps, step]))

    labels = {"room"} if holder == "rooms" else {"room", "x", "latitude"}
    if not keys or "{room}" in steps or all(_has(scan, labels) for scan in scans):
        return unlabelled
    if holder in _ROOMS:
        say(f"Took the keys under {steps[-1]!r} as rooms. To leave them out, give {option('*')}.")
        return "{room}"
    if len(keys) == 1 or all(heard.names_readings(key) or plain(key) in (*_ROOMS, "scans") for key in keys):
        return unlabelled
    count_scans = len(keys) == len(scans) and all(map(_COUNTER.fullmatch, keys))
    if count_scans or all(map(_DATE.search, keys)):
        say(f"Left out the keys that the scans lie under. If they are rooms, give {option('{room}')}.")
        return "*"
    devices = "" if "{device}" in steps else f"{option('{device}')} for devices or people, "
    raise RoomprintError(
        f"The scans lie under the keys {listed(keys, 4)}, which could be anything. Say what they are: "
        f"{option('{room}')} for rooms, {devices}or {option('*')} to leave them out."
    )


def _has(scan: Found, labels: set[str]) -> bool:
    is_named = scan.is_named and "name" in scan.labels
    return is_named or is_fingerprint(scan.labels) or bool(labels & meanings(map(str, scan.labels)).keys())
