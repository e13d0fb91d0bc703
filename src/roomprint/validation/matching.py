"""Stays set beside the zones that they might be in. This needs no answer of the model, which a change would mislead."""

from typing import NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.scans import Readings
from roomprint.validation.drift import Profile
from roomprint.validation.fingerprints import FAINT_DBM, distances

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
        return cls(zone, stays.take(stay), zones.take(zone.ravel()))

    def least_distance(self) -> Floats:
        """The dB from each stay to its nearest zone."""
        return np.asarray(distances(self.heard, self.usual).reshape(self.zone.shape).min(axis=1))


def _likeness(stays: Readings, zones: Readings, emitters: int) -> Floats:
    """Stays x zones: the cosine between their levels above FAINT_DBM, but for a factor for each stay."""
    from scipy.sparse import csr_array  # slow to import

    def matrix(readings: Readings) -> csr_array:
        above = np.maximum(readings.value - FAINT_DBM, 1.0)
        length = np.sqrt(np.bincount(readings.scan, above**2))
        entries = above / length[readings.scan], (readings.scan, readings.emitter)
        return csr_array(entries, (len(readings.heard), emitters))

    return np.asarray((matrix(stays) @ matrix(zones).T).toarray())
