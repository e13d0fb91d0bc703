"""Scans from a phone that reports each emitter as it hears it.

The entries of a Wi-Fi scan come together. Bluetooth comes a reading at a time, however often the phone sends, so its
readings wait here: for the next Wi-Fi scan, or until they span enough time to be a scan by themselves.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from roomprint.core.readings import ByKind, is_reading, valid_readings
from roomprint.store.values import MAX_READINGS

SAME_SCAN = 0.25  # seconds in which an app writes one Wi-Fi scan
BLUETOOTH_SCAN = 2.0  # seconds
REMEMBERED = 5000  # phones


class Sighting(NamedTuple):
    time: float
    kind: str
    emitter: str
    level: float


@dataclass
class Gathering:
    """Of one recording of one phone."""

    recording: str
    _waiting: list[Sighting] = field(default_factory=list)

    def scans(self, heard: Iterable[Sighting], until: float) -> Iterator[tuple[float, ByKind]]:
        """The time and the readings of each scan that is complete, given that nothing more was heard until then."""
        gathered: list[Sighting] = []
        end, has_wifi = 0.0, False
        sightings, self._waiting = sorted({*self._waiting, *heard}), []
        for sighting in sightings:
            if not is_reading(sighting.level):
                continue
            if gathered and sighting.time > end:
                yield _scan(gathered)
                gathered = []
            if not gathered:
                end, has_wifi = sighting.time + BLUETOOTH_SCAN, False
            if sighting.kind == "wifi" and not has_wifi:
                end, has_wifi = sighting.time + SAME_SCAN, True
            gathered.append(sighting)
        if gathered and (has_wifi or until > end or len(gathered) > MAX_READINGS):
            yield _scan(gathered)
        else:
            self._waiting = gathered


class Gatherings:
    """Kept in the memory of the process that a phone sends to."""

    def __init__(self) -> None:
        self._latest: dict[tuple[int, str], Gathering] = {}

    def is_under_way(self, site: int, device: str) -> bool:
        return (site, device) in self._latest

    def of(self, site: int, device: str, recording: str) -> Gathering:
        gathering = self._latest.pop((site, device), None)
        if gathering is None or gathering.recording != recording:
            gathering = Gathering(recording)
        self._latest[site, device] = gathering
        if len(self._latest) > REMEMBERED:
            del self._latest[next(iter(self._latest))]
        return gathering


def _scan(gathered: list[Sighting]) -> tuple[float, ByKind]:
    """Each emitter has its mean level. The time is the Wi-Fi scan's, or else the mean."""
    levels = defaultdict[str, defaultdict[str, list[float]]](lambda: defaultdict(list))
    for sighting in gathered:
        levels[sighting.kind][sighting.emitter].append(sighting.level)
    readings = {
        kind: valid_readings({emitter: round(fmean(own), 2) for emitter, own in heard.items()})
        for kind, heard in levels.items()
    }
    wifi_times = [sighting.time for sighting in gathered if sighting.kind == "wifi"]
    return wifi_times[0] if wifi_times else fmean(sighting.time for sighting in gathered), readings
