"""Stays set beside the zones that they might be in. This needs no answer of the model, which a change would mislead."""

from typing import NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.scans import Readings
from roomprint.validation.drift import SENSITIVITY_DBM, Profile
from roomprint.validation.fingerprints import FAINT_DBM, distances, levels_at

CANDIDATES = 8  # zones that a stay is compared with


class Matches(NamedTuple):
    """Stay `s` is paired with each zone of `zone[s]`. The readings have a row for each pair, stay after stay."""

    zone: Ints
    heard: Readings  # the stay's fingerprint
    usual: Readings  # the zone's

    @classmethod
    def of(cls, profile: Profile, stays: Readings, ignored: Bools) -> Self:
        """`stays` are fingerprints. The `ignored` emitters take no part."""
        zones = profile.fingerprints
        zones = zones.keep(~ignored[zones.emitter])
        stays = stays.keep(~ignored[stays.emitter])
        zone = np.argsort(-_likeness(stays, zones, len(ignored)), axis=1)[:, :CANDIDATES]
        stay = np.repeat(np.arange(len(zone)), zone.shape[1])
        heard, usual = stays.take(stay), zones.take(zone.ravel())
        return cls(zone, heard.keep(~_not_yet_surveyed(profile, zone.ravel(), heard, usual)), usual)

    def without_later(self, arrived: Ints, ended: Ints) -> Self:
        """A stay does not miss an emitter that `arrived` after it `ended`, such as the successor of one it heard."""
        stay = self.usual.scan // self.zone.shape[1]
        return self._replace(usual=self.usual.keep(arrived[self.usual.emitter] <= ended[stay]))

    def least_distance(self) -> Floats:
        """The dB from each stay to its nearest zone."""
        return np.asarray(distances(self.heard, self.usual).reshape(self.zone.shape).min(axis=1))


def _not_yet_surveyed(profile: Profile, zone: Ints, heard: Readings, usual: Readings) -> Bools:
    """The readings that their zone lacks, though the emitter is not known to be faint: it came or moved since."""
    levels, faintest = profile.levels, np.zeros(len(profile.kinds))
    np.minimum.at(faintest, levels.emitter, levels.value)
    expected = levels_at(levels, zone[heard.scan], heard.emitter, faintest[heard.emitter])
    lacking = np.isnan(levels_at(usual, heard.scan, heard.emitter, np.full(len(expected), np.nan)))
    return np.asarray(lacking & (expected > SENSITIVITY_DBM))


def _likeness(stays: Readings, zones: Readings, emitters: int) -> Floats:
    """Stays x zones: the cosine between their levels above FAINT_DBM, but for a factor for each stay."""
    from scipy.sparse import csr_array  # slow to import

    def matrix(readings: Readings) -> csr_array:
        above = np.maximum(readings.value - FAINT_DBM, 1.0)
        length = np.sqrt(np.bincount(readings.scan, above**2))
        entries = above / length[readings.scan], (readings.scan, readings.emitter)
        return csr_array(entries, (len(readings.heard), emitters))

    return np.asarray((matrix(stays) @ matrix(zones).T).toarray())
