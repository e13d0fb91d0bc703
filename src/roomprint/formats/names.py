"""What a column's title says about it."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from roomprint.core.names import emitter_id

# Each meaning takes the first of its titles that a table has.
SYNONYMS = {
    meaning: titles.split()
    for meaning, titles in {
        "emitter": "emitter emitterid bssid mac macaddress macaddr apmac ap apid accesspoint beacon beaconid address "
        "receiver gateway anchor node",
        "rssi": "rssi rss dbm signallevel signalstrength signal strength level",
        "range": "range",
        "kind": "kind radio technology",
        "scan": "scan scanid scanno scannumber fingerprintid sampleid",
        "time": "time timestamp datetime scantime unixtime epoch ts t",
        "date": "date",
        "device": "device deviceid devicename phone phoneid tag tagid",
        "session": "session sessionid walk walkid burst",
        "room": "room roomname roomid location locationname place zone label spaceid",
        "x": "x posx xpos positionx xcoord coordx ecoord easting east",
        "y": "y posy ypos positiony ycoord coordy ncoord northing north",
        "latitude": "latitude lat currentlatitude gpslatitude gpslat",
        "longitude": "longitude lon lng long currentlongitude gpslongitude gpslon gpslng",
        "floor": "floor floorid floorno floornumber storey level",
        "building": "building buildingid buildingname",
        "heading": "heading bearing",
    }.items()
}
_TRUTHS = ("room", "x", "y", "floor", "building")  # also titled like true_room
_TITLES = {title for titles in SYNONYMS.values() for title in titles}

# For what each is converted to: a pattern of its spellings, and its factor.
UNITS: dict[str, dict[str, float]] = {
    "metres": {
        "|m|met(re|er)s?": 1,
        "cm|centimet(re|er)s?": 0.01,
        "mm|millimet(re|er)s?": 0.001,
        "ft|feet|foot": 0.3048,
        "in|inch(es)?": 0.0254,
    },
    "degrees": {"|°|deg(rees?)?": 1, "rad(ians?)?": 180 / math.pi},
}
_UNITS_ROW = {"", "m", "s", "ms", "min", "db", "dbm", "deg", "degrees", "metres", "meters", "utc", "text"}
_UNITS_ROW |= {"g", "ms2", "ut", "μt", "hpa"}
_UNIT = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$|[ _](m|cm|mm|ft|s|ms|us|ns|dbm|deg|rad|utc)$")
_NUMBERED = re.compile(r"(w?ap|mac|bssid|beacon|ble|wifi|rssi?)[ _-]?\d+", re.I)
_OTHER_SENSOR = re.compile(
    r"(geo|uncal)?(magnet|accel|gyro|gravit|orientation|rotation|compass)[a-z]*|(mag|acc|gyr|grav|ori|rot)[xyz]?"
    r"|azimuth|pitch|roll|yaw|angle|lat|latitude|lon|lng|longitude|altitude|elevation|height"
    r"|noise|snr|txpower|temperature|pressure|offset|index|unnamed"
)
_NO_SIGNAL = re.compile(
    r"(rssi?)?(mean|average|avg|median|min|max|sum|total)(rssi?)?|[abgm]?[xyz]|id|row|alt|temp|txpower"
)
_AVERAGE = r"mean|avg|average|median"
_STATISTIC = (
    rf"({_AVERAGE}|min(imum)?|max(imum)?|peak|mode|range|iqr|std(dev)?|stdev|sd|var(iance)?|sum|count|skew(ness)?"
    r"|kurt(osis)?|(first|third|1st|3rd|lower|upper)_?quartile|q(uartile)?_?[123](?!\d)|\d\d%"
    r"|(q|p|pct|perc|quartile|quantile|percentile)_?(05|10|25|50|75|9[059])(?!\d))"
)


def _folded(title: str) -> str:
    return unicodedata.normalize("NFKC", title).strip().lower()


@lru_cache(maxsize=1 << 12)
def plain(title: str) -> str:
    """Without letter case, punctuation or a unit: `RSSI (dBm)` is `rssi`."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", _folded(title)))


def words(title: str) -> list[str]:
    """`wifiScans` and `wifi_scans` are both wifi and scans."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", title)]


def unit(title: str) -> str:
    """The `ms` of `time (ms)` and `time_ms`."""
    found = _UNIT.search(_folded(title))
    return (found[1] or found[2] or "").strip() if found else ""


def meanings(titles: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """The title for each meaning that is not taken already."""
    free = {plain(title): title for title in reversed(list(titles))}
    if "south" in free or "west" in free:  # emitters, named for where they hang
        free = {name: title for name, title in free.items() if name not in ("north", "east")}
    found = dict.fromkeys(taken, "")
    for meaning, synonyms in SYNONYMS.items():
        # "level" is the signal in a table of emitters, and the floor in any other. Only the former has ranges.
        names = [
            name for name in synonyms if name not in ("level", "range") or meaning == "floor" or "emitter" in found
        ]
        names += [
            f"{truth}{name}" for name in names if meaning in _TRUTHS for truth in ("true", "actual", "groundtruth")
        ]
        if meaning not in found and (name := next((name for name in names if name in free), None)):
            found[meaning] = free.pop(name)
    return {meaning: title for meaning, title in found.items() if title}


def is_mac(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}", emitter_id(text)) is not None


def names_emitter(title: str) -> bool:
    return is_mac(title) or _NUMBERED.fullmatch(title) is not None


def emitter_of(title: str) -> str:
    """A column's emitter. Of an address and a network's name, one of them in brackets, it is the address."""
    found = re.fullmatch(r"(.*?) ?[(\[]([^()\[\]]*)[)\]]", title)
    addresses = [part for part in found.groups() if is_mac(part)] if found else []
    return addresses[0] if len(addresses) == 1 else title


def other_quantities(titles: Iterable[str]) -> set[str]:
    """The titles that name another sensor, a summary or one of three axes."""
    names = {title: plain(title) for title in titles if not re.search(r"\w\w:\w\w:", title)}
    every = set(names.values())
    return {
        title
        for title, name in names.items()
        if _NO_SIGNAL.fullmatch(name)
        or any(map(_OTHER_SENSOR.fullmatch, words(title)))
        or (name.endswith(("x", "y", "z")) and all(name[:-1] + axis in every for axis in "xyz"))
    }


def summaries(titles: Collection[str]) -> set[str]:
    """The titles of means, minima, quartiles and the like. An emitter that has nothing else keeps its average.

    One such word alone, as in "Max's room", makes no summary.
    """

    def stem(text: str) -> str:
        return re.sub(r"[\W_]|rssi?|dbm", "", text)

    spaced = {title: re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])| ", "_", title).lower() for title in titles}
    known = set(map(stem, spaced.values())) - {""}
    stems, statistics = {title: stem(text) for title, text in spaced.items()}, {}
    for title, text in spaced.items():
        for found in re.finditer(_STATISTIC, text):
            before, after = text[: found.start()], text[found.end() :]
            if not (before[-1:].isalpha() or after[:1].isalpha()) or stem(before + after) in known:
                stems[title], statistics[title] = stem(before + after), found[0]
    kept = {stems[title]: title for title in reversed(statistics) if re.fullmatch(_AVERAGE, statistics[title])}
    for title in (title for title in titles if title not in statistics):  # beacon_A is summarised by mean_A too
        kept |= dict.fromkeys((stems[title], stem(re.sub(r"^[a-z]+_?", "", spaced[title]))), title)
    kept[""] = ""  # of all emitters together, unless they are emitters called P25 or Q1
    worded = any(not stems[title] and word.isalpha() for title, word in statistics.items())
    return {
        title
        for title in statistics
        if kept.get(stems[title], title) != title and (stems[title] or (worded and "rss" in title.lower()))
    }


def is_units_row(cells: Iterable[object]) -> bool:
    filled = [cell for cell in cells if cell is not None and cell != ""]
    enough = len(filled) > 1 or [plain(str(cell).strip("()[] ")) for cell in filled] in (["dbm"], [""])
    return enough and all(isinstance(cell, str) and plain(cell.strip("()[] ")) in _UNITS_ROW for cell in filled)


def is_familiar(title: str) -> bool:
    return plain(title) in _TITLES or names_emitter(title)
