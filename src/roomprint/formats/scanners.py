"""What the systems' own scan tools print, as `{bssid: dBm}`."""

import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from roomprint.core.errors import RoomprintError

log = logging.getLogger(__name__)

Entry = tuple[str, float | None]  # a BSSID and its dBm; None for an entry that is cut short
Entries = Iterator[Entry]

MAC = r"[0-9A-Fa-f]{2}(?::[0-9A-Fa-f]{2}){5}"
HIDDEN = ("00:00:00:00:00:00", "02:00:00:00:00:00")  # what a system gives to a program without permission
INVENTED = "00:01:02:"  # and a counter, in NetworkManager's nm-device-iwd.c

# The dBm at quality 0, and the dBm for each step of quality.
SCALES = {
    "windows": (-100.0, 0.5),  # wlanSignalQuality in Microsoft's WLAN_ASSOCIATION_ATTRIBUTES
    "nmcli": (-100.0, 0.6),  # nm_wifi_utils_level_to_quality in NetworkManager
    "iwlist": (-110.0, 1.0),  # quality out of 70, from Linux's net/wireless/scan.c
}


def to_dbm(quality: float, scale: str) -> float:
    """A tool's quality figure as dBm. The tools clip, so full quality means "this strong or stronger"."""
    weakest, step = SCALES[scale]
    return round(weakest + step * quality, 1)


def parse(text: str, tool: str) -> dict[str, float]:
    """What one of the _TOOLS printed for one scan."""
    return _scan(_TOOLS[tool][1](text), tool)


def parse_recent(text: str, seconds: float) -> dict[str, float]:
    """Of the kernel's list that `iw dev INTERFACE scan dump` prints, the entries that are no older than this."""
    ages = {bssid: re.search(r"^[ \t]+last seen: (\d+) ms ago", entry, re.M) for bssid, entry in _entries("BSS ", text)}
    recent = {bssid for bssid, age in ages.items() if age and int(age[1]) <= 1000 * seconds}
    return _scan((entry for entry in _iw(text) if entry[0] in recent), "iw")


def recognise(text: str) -> str | None:
    """The tool whose output starts like this."""
    return next((tool for tool, (mark, _) in _TOOLS.items() if re.search(mark, text, re.M)), None)


def parse_saved(text: str, tool: str) -> list[dict[str, float]]:
    """The scans in a tool's saved output, which may be that of several runs."""
    read = _TOOLS[tool][1]
    if tool == "Termux":
        with suppress(ValueError, RecursionError):
            return [_scan(_networks(answer), tool) for answer in json_documents(text)]
    pieces = re.split(_RUN_STARTS[tool], text, flags=re.M) if tool in _RUN_STARTS else [text]
    whole = list(read(text))
    if not _has_repeats(whole):
        return [_scan(whole, tool)]
    runs = [heard for heard in (list(read(piece)) for piece in pieces) if any(bssid for bssid, _ in heard)]
    if tool in ("iwlist", "netsh", "airport"):  # each run has a heading, so an access point was only listed twice
        return [_scan(run, tool) for run in runs]
    overlaps = sum(not dict(one).keys().isdisjoint(dict(other)) for one, other in pairwise(runs))
    if 2 * overlaps < len(runs):  # those were blank lines within a run
        runs = [whole]
    return [_scan(part, tool) for run in runs for part in _unmarked_runs(run)]


def _has_repeats(heard: list[Entry]) -> bool:
    """More than the odd access point that one scan lists twice."""
    bssids = [bssid for bssid, _ in heard if bssid and bssid not in HIDDEN]
    distinct = len(set(bssids))
    return len(bssids) > min(1.5 * distinct, max(1.2 * distinct, distinct + 1))


def _unmarked_runs(heard: list[Entry]) -> list[list[Entry]]:
    """A run ends before a BSSID comes again, or, in a list by falling strength, where the strength went up."""
    if not _has_repeats(heard):
        return [heard]
    runs: list[list[Entry]] = [[]]
    seen: set[str] = set()
    for entry in heard:
        if entry[0] in seen:
            levels = [level or -999 for _, level in (*runs[-1], entry)]
            rises = [index for index in range(1, len(levels)) if levels[index] > levels[index - 1]]
            cut = rises[0] if len(rises) == 1 and 2 * rises[0] > len(levels) else len(levels) - 1
            runs[-1:] = runs[-1][:cut], runs[-1][cut:]
            seen = {bssid for bssid, _ in runs[-1]} - {"", *HIDDEN}
        runs[-1].append(entry)
        if entry[0] and entry[0] not in HIDDEN:
            seen.add(entry[0])
    return runs


def json_documents(text: str) -> Iterator[Any]:
    decoder, start, end = json.JSONDecoder(), re.compile(r"\S"), 0
    while found := start.search(text, end):
        document, end = decoder.raw_decode(text, found.start())
        yield document


def _scan(heard: Iterable[Entry], tool: str) -> dict[str, float]:
    scan: dict[str, float] = {}
    broken = hidden = 0
    for bssid, level in heard:
        if level is None:
            broken += 1
        elif not bssid or bssid in HIDDEN:
            hidden += 1
        else:
            scan[bssid.lower()] = max(level, scan.get(bssid.lower(), level))
    if hidden and not scan:
        raise RoomprintError(
            f"{tool} lists networks without their BSSIDs, which the system hides from programs that may not know "
            "the location. Turn location services on, allow them for the program that scans, and scan again."
        )
    if broken and not scan:
        raise RoomprintError(f"No entry in the output of {tool} has both a BSSID and a signal level. Scan again.")
    if broken + hidden:
        log.warning("Skipped entries of %s that are cut short or lack a BSSID or a signal: %d.", tool, broken + hidden)
    return scan


def _entries(start: str, text: str) -> Iterator[tuple[str, str]]:
    """Each BSSID that follows `start` on a line, with the text up to the next."""
    parts = re.split(rf"^{start}({MAC})", text, flags=re.M)
    return zip(parts[1::2], parts[2::2], strict=True)


def _iw(text: str) -> Entries:
    """`iw dev INTERFACE scan`"""
    for bssid, entry in _entries("BSS ", text):
        yield bssid, _level(re.search(r"^[ \t]+signal: (?:(-?\d+(?:\.\d+)?) dBm|(\d+)/(100))", entry, re.M))


def _iwlist(text: str) -> Entries:
    """`iwlist INTERFACE scan`"""
    for bssid, entry in _entries(r"[ \t]*Cell \d+ - Address: ", text):
        level = r"^[ \t]*(?:Quality\S+ +)?Signal level[=:](?:(-?\d+) dBm|(\d+)/([1-9]\d+))"
        yield bssid, _level(re.search(level, entry, re.M))


def _level(found: re.Match[str] | None) -> float | None:
    """From dBm, or from a fraction. Drivers that give a fraction name no scale: Windows's is assumed."""
    if found is None:
        return None
    return float(found[1]) if found[1] else to_dbm(100 * int(found[2]) / int(found[3]), "windows")


def _nmcli(text: str) -> Entries:
    """`nmcli -t -f BSSID,SIGNAL device wifi list`, or the default fields, terse or not."""
    if re.search(r"^(IN-USE|\*)? *SSID +MODE +CHAN ", text, re.M):
        raise RoomprintError("This nmcli output has no BSSIDs. Run: nmcli -t -f BSSID,SIGNAL device wifi list")
    lines = [_nmcli_fields(line) for line in text.split("\n") if re.search(r"\w\w\\?:\w", line)]
    widths = Counter(len(after) for bssid, _, after in lines if bssid)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    if lines and all(bssid.startswith(INVENTED) for bssid, _, _ in lines):
        raise RoomprintError(
            "NetworkManager runs on iwd here, and invents BSSIDs that change at each restart. "
            "Install iw and put it on the PATH: it lists the real ones."
        )
    for bssid, before, after in lines:
        signal = _nmcli_signal(before + after) if bssid and len(after) >= usual else None
        if signal is not None and signal >= 30 and (before[:1] in (["*"], ["yes"]) or after[-1:] == ["*"]):
            yield bssid, signal - 120.0  # the connected access point: nl80211_xbm_to_percent in NetworkManager
        else:
            yield bssid, None if signal is None else to_dbm(signal, "nmcli")


def _nmcli_fields(line: str) -> tuple[str, list[str], list[str]]:
    """The BSSID, and the fields before and after it."""
    if "\\:" in line:
        fields = [field.replace("\\:", ":") for field in re.findall(r"((?:\\.|[^:\\])*):", line.strip() + ":")]
    else:
        fields = re.split(r"\s{2,}", line.strip())
    for index, field in enumerate(fields):
        if re.fullmatch(MAC, field):
            return field, fields[:index], fields[index + 1 :]
    return "", [], []


def _nmcli_signal(fields: list[str]) -> int | None:
    """The percentage that follows the rate or frequency, or else the only one that is not the channel."""
    numbers = [
        (previous, int(field))
        for previous, field in zip(["", *fields], fields, strict=False)
        if re.fullmatch(r"\d?\d|100", field) and previous not in ("Infra", "Ad-Hoc", "Mesh")
    ]
    after_unit = [number for previous, number in numbers if re.fullmatch(r"\d+ (\w+/\w+|MHz)", previous)]
    return after_unit[-1] if after_unit else numbers[0][1] if len(numbers) == 1 else None


def _netsh(text: str) -> Entries:
    """`netsh wlan show networks mode=bssid`, in any language."""
    entries = list(_entries(r"[ \t]*BSSID[^:\n]*: *", text))
    if not entries and re.search(_TOOLS["netsh"][0], text, re.M):
        raise RoomprintError("This netsh output has no BSSIDs. Run: netsh wlan show networks mode=bssid")
    for bssid, entry in entries:
        # Whatever its label, the signal is on the next line. Turkish puts the percent sign first.
        found = re.match(r"\s+[^:\s][^:\n]*:\s*(?:(\d+)\D?%|%\D?(\d+))", entry)
        yield bssid, to_dbm(int(found[1] or found[2]), "windows") if found else None


def _airport(text: str) -> Entries:
    """`airport -s`"""
    for line in text.split("\n"):
        if found := re.search(rf"({MAC}| {{17}}) (-\d+) +\d\S* +[YN] ", line):
            yield found[1].strip(), float(found[2])
        elif re.search(MAC, line):
            yield "", None


def _termux(text: str) -> Entries:
    """`termux-wifi-scaninfo`"""
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RoomprintError(f"The output of Termux is not JSON: {error}. Is the Termux:API app installed?") from error
    return _networks(answer)


def _networks(answer: Any) -> Entries:
    for network in answer if isinstance(answer, list) else [answer]:
        fields = network if isinstance(network, dict) else {}
        if problem := fields.get("API_ERROR") or fields.get("error"):
            raise RoomprintError(f"Termux could not scan: {problem}. Turn location on, and allow it for Termux:API.")
        level = fields.get("rssi")
        yield str(fields.get("bssid") or ""), float(level) if isinstance(level, int | float) else None


# What lies between two runs: the tool's own heading, or any line that is not the tool's.
_RUN_STARTS = {
    "iw": r"^(?!BSS |[ \t]).*\n",
    "iwlist": r"^(?=[ \t]*Cell 0*1 - )",
    "netsh": r"^(?=[ \t]*SSID 1\s*:)",
    "airport": r"^(?= *SSID BSSID )",
    "nmcli": r"^(?!.*\w\w\\?:\w\w\\?:\w\w\\?:)(?:(?=.*SSID  )|.*\n)",
}
_TOOLS: dict[str, tuple[str, Callable[[str], Entries]]] = {
    "iw": (rf"^BSS {MAC}", _iw),
    "iwlist": (r"^[ \t]*Cell \d+ - Address: ", _iwlist),
    "netsh": (r"^[ \t]*B?SSID \d+\s*:", _netsh),
    "airport": (r"^ *SSID BSSID +RSSI CHANNEL ", _airport),
    "nmcli": (r"(^|:)\w\w(\\:\w\w){5}(:|$)|^(IN-USE +|\* +)?B?SSID  .*SIGNAL", _nmcli),
    "Termux": (r'\A\s*(\[\s*\{(?![^}]*"(scan|time|room)")[^}]*"frequency_mhz"|\[?\s*\{\s*"API_ERROR")', _termux),
}
