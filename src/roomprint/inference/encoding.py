"""The way in: scans become queries, calibrated and numbered like a model's emitters."""

import logging
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from roomprint.arrays import Ints, factorize, first_rows, offsets
from roomprint.core.errors import RoomprintError
from roomprint.core.names import emitter_id, identity
from roomprint.core.readings import STRONGEST, WEAKEST, Scan, valid_readings
from roomprint.core.scans import Readings, Scans
from roomprint.inference.calibration import IDENTITY, Calibration
from roomprint.inference.ranging import NO_RANGING, Ranging, with_stand_ins
from roomprint.places import Queries

log = logging.getLogger(__name__)

MOST_TRAVELLING, STRANGERS = 2, 5  # emitters, and the strangers for each
_ONE_SCAN, _NO_HEADING = np.arange(2), np.full(1, np.nan)


class _Numbers(dict[str, int]):
    """Of each emitter, found by its spelling, or else by its `identity`; -1 for any other."""

    def __missing__(self, name: object) -> int:
        spelling = emitter_id(str(name))
        return self[spelling] if spelling in self else self.get(identity(spelling), -1)


class Encoder:
    """Where a survey's scans heard several emitters, one or two of them among many strangers are travelling, like a
    watch that was worn during the survey. Such a scan counts as hearing none.
    """

    def __init__(
        self,
        emitters: Sequence[str],
        calibration: Calibration,
        usually_heard: float = 0.0,
        ranging: Ranging = NO_RANGING,
    ) -> None:
        self._ranging = ranging
        self._too_few = min(usually_heard / 3, MOST_TRAVELLING)
        self._emitters, self._calibration = emitters, calibration
        self._numbers = _Numbers({identity(name): n for n, name in enumerate(emitters)})
        self._numbers.update({name: n for n, name in enumerate(emitters)})

    def burst(self, scans: Sequence[Scan], device: str | None, heading: float | None) -> Queries:
        """One query from a few scans, where building a table would cost more than locating them."""
        start = _ONE_SCAN if len(scans) == 1 else np.array([0, len(scans)])
        headings = _NO_HEADING if heading is None else np.array([heading], float)
        return Queries(self.readings(scans, [device] * len(scans)), start, headings)

    def readings(self, scans: Sequence[Scan], devices: Sequence[str | None]) -> Readings:
        start, number = [0], self._numbers
        emitters: list[int] = []
        levels: list[float] = []
        for scan in scans:
            try:
                heard = [(number[e], dbm) for e, dbm in scan.items() if dbm is not None and WEAKEST <= dbm <= STRONGEST]
            except (AttributeError, TypeError, ValueError) as error:
                raise RoomprintError('A scan maps each emitter to its dBm, like {"aa:bb:cc:00:00:01": -52}.') from error
            numbered = dict(sorted(heard))  # of an emitter named twice, the stronger reading
            numbered.pop(-1, None)
            if len(numbered) <= self._too_few and self._travelling(len(numbered), len(valid_readings(scan))):
                numbered = {}
            emitters += numbered
            levels += numbered.values()
            start.append(len(emitters))
        dbm = np.array(levels, np.float32)
        for row, device in enumerate(devices if self._calibration.devices else ()):
            if (line := self._calibration.line("" if device is None else str(device))) != IDENTITY:
                dbm[start[row] : start[row + 1]] = self._calibration.convert(dbm[start[row] : start[row + 1]], *line)
        return Readings(np.array(start), np.array(emitters, np.int32), dbm)

    def silent(self, scan: Scan, offline: Collection[str]) -> tuple[int, ...]:
        """Those of the offline emitters that the scan did not hear after all."""
        if not offline:
            return ()
        down, heard = {self._numbers[name] for name in offline}, self.readings([scan], ()).emitter.tolist()
        return tuple(sorted(down.difference(heard, [-1])))

    def singly(self, scans: Scans) -> Queries:
        """A query for each scan."""
        ranges, scans = self._ranging.encoded(scans.ranges), with_stand_ins(scans)
        if scans.ranges and len(scans.ranges.readings.value) and not (ranges and len(ranges.value)):
            log.info("The model knows no anchor of these ranges. Fit auto on a survey with them, or place the anchors.")
        number = np.array([self._numbers[name] for name in scans.emitters], np.int32)
        if len(number) and number.max() < 0 and not (ranges and len(ranges.value)):
            log.warning(
                "These scans hear no emitter of the survey. Check the site, and how ids are spelt: %s here, %s there.",
                scans.emitters[0],
                self._emitters[0],
            )
        readings = self._calibration.apply(scans).readings.renumbered(number)
        if (away := self._travelling(readings.heard, scans.readings.heard)).any():
            readings = readings.keep(~away[readings.scan])
        return Queries.singly(readings, scans.heading)._replace(ranges=ranges)

    def by_session(self, scans: Scans) -> tuple[Queries, Ints]:
        """A query for each session of each device, and the query of each scan."""
        if len(scans) and not scans.has("session"):
            raise RoomprintError("These scans have no session column to group them by. Add one, or locate them singly.")
        burst = factorize(scans.device, scans.session, np.where(scans.given("session"), -1, np.arange(len(scans))))
        readings = self.singly(scans).readings.take(np.argsort(burst, kind="stable"))
        bursts = Queries(readings, offsets(np.bincount(burst)), scans.heading[first_rows(burst)])
        return bursts._replace(ranges=self._ranging.encoded(scans.ranges, burst)), burst

    def _travelling(self, surveyed: Any, heard: Any) -> Any:
        """Of one scan's counts of readings, or of arrays of them."""
        return (surveyed <= self._too_few) & (heard - surveyed >= STRANGERS * surveyed)
