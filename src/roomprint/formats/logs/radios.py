"""The logs of airodump-ng, and of the scan examples of the ESP32 and ESP8266."""

import re
from collections.abc import Iterable, Iterator

from roomprint.formats.logs.recording import Logged, Say
from roomprint.formats.names import is_mac, plain
from roomprint.formats.scanners import MAC


def airodump(lines: Iterable[str], say: Say) -> Iterator[Logged]:
    """A capture is one scan. Its second table lists clients, which are no emitters."""
    captures: list[Logged] = []
    titles: list[str] = []
    for line in lines:
        cells = [cell.strip(' "') for cell in re.split("[,;\t]", line)]
        if {"bssid", "power"} <= set(map(plain, cells)):
            titles = [] if "stationmac" in map(plain, cells) else list(map(plain, cells))
            captures += [({"time": ""}, [])] * bool(titles)
        elif "power" in (row := dict(zip(titles, cells, strict=False))) and is_mac(row.get("bssid", "")):
            labels, readings = captures[-1]
            labels["time"] = max(labels["time"], row.get("lasttimeseen", ""))
            if row["power"] == "-1":
                say("Left out access points with a power of -1, which means not measured.")
            else:
                readings.append((row["bssid"], row["power"], None))
    yield from captures


_ESP_START = re.compile(r"\b(\d+|[Nn]o) networks found|Total APs scanned")
_ESP_READINGS = [
    re.compile(pattern)
    for pattern in (
        rf"^ *\d+: \[CH \d+\] \[(?P<name>{MAC})\] (?P<dbm>-\d+)dBm",
        r"^ *\d+ \| (?P<name>.*)\| +(?P<dbm>-\d+) +\| +\d+ +\|",
        r"^ *\d+: (?P<name>.*)\((?P<dbm>-\d+) ?(dBm)?\)",
        r"^ *\d+: (?P<name>.*), Ch:\d+ \((?P<dbm>-\d+)dBm\)",
    )
]


def esp(lines: Iterable[str], say: Say) -> Iterator[Logged]:
    """Arduino's WiFiScan, and ESP-IDF's scan, which prints each field on a line of its own."""
    scans: list[Logged] = []
    name = ""
    for stamped in lines:
        time, line = re.split(r"(?:^(\d\d:\d\d:\d\d\.\d+) -?> |^)", stamped, maxsplit=1)[1:]
        if field := re.search(r"\) \w+: (SSID|RSSI) \t+(.*)", line):
            name, level = (field[2], None) if field[1] == "SSID" else (name, field[2])
        elif found := next(filter(None, (pattern.match(line) for pattern in reversed(_ESP_READINGS))), None):
            name, level = (re.findall(MAC, line) or [found["name"]])[0], found["dbm"]
        else:
            scans += [({"time": time}, [])] * bool(_ESP_START.search(line))
            continue
        if level and not scans:
            say("Left out the start of the log, which begins in the middle of a scan.")
        elif level and not name.strip():
            say("Left out networks without a name.")
        elif level:
            scans[-1][1].append((name, level, None))
            if not re.fullmatch(MAC, name):
                say("The log has no BSSIDs, so the networks' names are the emitters.")
    yield from scans
