"""Emitters come, go and travel. This finds out which did, and rewrites old scans as they would be heard today."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from roomprint.arrays import Bools, Floats, Ints, factorize, gather, offsets
from roomprint.core.names import identity
from roomprint.core.readings import STRONGEST
from roomprint.core.scans import INFERRED, Readings, Scans
from roomprint.learning.zones import zones
from roomprint.methods.index import kinds_on
from roomprint.methods.totals import totals

SURPRISE = np.log(1000)  # an absence is real once it is this unlikely of an emitter that was there
LEAST_MISSED = 12  # ... and so many hearings are missing, since radios drop an emitter for a few scans now and then
NEW_SURPRISE = np.log(100)  # less will do for a new emitter, since taking it for one loses no reading
FEW_GONE = 10  # emitters, which show no renewal of the site
SUREST = 0.7  # the chance of hearing that a scan is credited with at most, for the same reason
DEAF_DBM, FADE_DB = -85.0, 3.5  # a zone has spots that are deaf to a level, with a logistic chance around this one
UNHEARD_DBM = -100.0
ALIKE, FEWEST_ZONES = 0.8, 3  # the correlation of two emitters' maps, and over how many zones, for one to be the other
COVERED = 0.5  # of the zones around a new emitter must have been visited since, or it would only favour those
NOISE_DB, GUESS_DB = 4.0, 10.0  # of a reading that is filled in from its zone, and from zones like it
EVERYWHERE, STEADY_DB, NEAR_DBM = 0.8, 3.0, -70.0  # a carried emitter: share of zones, spread among them, least level
STEADIER = 0.3  # ... and its spread against that of the most telling emitters, since in a tiny flat all are steady
FEWEST_VISITS = 8  # scans of its zones, to tell whether an emitter stays
FEWEST_LEFT = 0.5  # readings a scan, without the emitters that wait; with fewer they are all that there is
BRIEF, SWARM = 0.4, 0.2  # of its zones' scans, that a passing emitter lasts; and of all readings, that make a swarm


@dataclass(frozen=True)
class Changes:
    """What has happened to a site's emitters, by id."""

    new: tuple[str, ...] = ()
    dead: tuple[str, ...] = ()
    travelling: tuple[str, ...] = ()
    replaced: tuple[tuple[str, str], ...] = ()  # new and old


class Lifetimes(NamedTuple):
    """Which emitters existed when a scan was taken: emitter `e` did for the rows from `first[e]` to `last[e]`."""

    first: Ints
    last: Ints


class _Map(NamedTuple):
    """An entry for each zone and each emitter that it heard. Scans count only if they had that radio on."""

    zone: Ints
    emitter: Ints
    level: Floats  # mean dBm
    heard: Floats  # scans that heard it
    before: Ints  # scans of the zone before the emitter's first hearing anywhere,
    during: Ints  # from then to its last,
    after: Ints  # and after that

    @property
    def chance(self) -> Floats:
        return self.heard / self.during


class Turnover:
    """The analysis of labelled scans, oldest first. Those before row `undated` are of one moment.

    With few emitters, rooms are misjudged until a successor is paired, and so its map is too. To be `bold` is to pair
    the last dead emitter on any likeness. Scans that are labelled on that guess then bear it out, or do not.
    """

    def __init__(self, scans: Scans, replaced: Mapping[str, str], undated: int = 0, bold: bool = False) -> None:
        self._scans, self._zone, count = scans, zones(scans), len(scans.emitters)
        readings = scans.readings
        first, last = np.full(count, len(scans)), np.full(count, -1)
        np.minimum.at(first, readings.emitter, readings.scan.astype(np.int64))
        np.maximum.at(last, readings.emitter, readings.scan.astype(np.int64))
        self.lifetimes = Lifetimes(np.where(first < undated, 0, first), np.where(last < 0, -1, last.clip(undated - 1)))
        self._map = self._tabulate(self._zone)
        self._travelling = self._carried()
        # A phone that lacks a band does not miss what other phones heard. Use has no devices, but outlasts such spells.
        by_device = scans.has("device") and not (scans.origin == INFERRED).any()
        found = self._tabulate(factorize(self._zone, scans.device)) if by_device else self._map
        self._born = _absent(found, found.before, count, NEW_SURPRISE)
        self._dead = _absent(found, found.after, count, SURPRISE)
        number = {identity(name): e for e, name in enumerate(scans.emitters)}
        told = [(number.get(identity(new), -1), number.get(identity(old), -1)) for new, old in replaced.items()]
        told = [(new, old) for new, old in told if min(new, old) >= 0 and new != old]
        for new, _ in told:
            self._born[new], self._dead[new] = True, False
        self._dead[[old for _, old in told]] = True
        self._new = self._born & ~self._dead & ~self._travelling
        self._pairs = self._pair(told, bold)

    @property
    def changes(self) -> Changes:
        names = np.array(self._scans.emitters, object)
        pairs = tuple((names[new], names[old]) for new, old, _ in self._pairs)
        return Changes(tuple(names[self._new]), tuple(names[self._dead]), tuple(names[self._travelling]), pairs)

    def up_to_date(self) -> Scans:
        """The scans without dead and travelling emitters, and with the new ones that they would have heard."""
        scans, count = self._scans, len(self._new)
        readings, heir, shift = scans.readings, np.arange(count), np.zeros(count, np.float32)
        unpaired = self._new.copy()
        for new, old, offset in self._pairs:
            heir[old], shift[old], unpaired[new] = new, offset, False
        filled, waiting = self._fill(unpaired)
        dropped = self._dead | self._travelling | self._passing()
        since = np.unique(readings.scan[waiting[readings.emitter]])
        if np.count_nonzero(~(dropped | waiting)[readings.take(since).emitter]) >= FEWEST_LEFT * len(since):
            dropped |= waiting
        dropped = dropped[heir]
        if not (dropped.any() or self._new.any()):
            return scans
        emitter, rssi = heir[readings.emitter], np.minimum(readings.value + shift[readings.emitter], STRONGEST)
        inherited = emitter != readings.emitter
        kept = ~dropped[readings.emitter] & ~(inherited & (rssi < readings.value.min()))
        scan, emitter = np.append(readings.scan[kept], filled.scan), np.append(emitter[kept], filled.emitter)
        rssi = np.append(rssi[kept], filled.value).astype(np.float32)
        return replace(scans, readings=Readings.of(len(scans), scan, emitter.astype(np.int32), rssi))

    def _tabulate(self, zone: Ints) -> _Map:
        scans, (first, last) = self._scans, self.lifetimes
        sums, slot = totals(scans.readings, len(first), zone, zone.max() + 1)
        row, kind = np.nonzero(kinds_on(scans.readings, scans.kinds))
        listening = np.sort((2 * zone[row] + kind) * len(scans) + row)
        base, emitter = (2 * sums.scan.astype(np.int64) + scans.kinds[sums.emitter]) * len(scans), sums.emitter
        cuts = [np.searchsorted(listening, base + cut) for cut in (0, first[emitter], last[emitter] + 1, len(scans))]
        heard = np.bincount(slot).astype(float)
        return _Map(sums.scan, emitter, sums.value / heard, heard, *np.diff(cuts, axis=0))

    def _carried(self) -> Bools:
        """The emitters that are as loud in one zone as in the next, while others are not."""
        found, count = self._map, len(self._scans.emitters)
        often = (found.chance >= 0.5) & (found.heard >= 3)
        emitter, level = found.emitter[often], found.level[often]
        places = np.bincount(emitter, minlength=count)
        mean = np.bincount(emitter, level, count) / np.maximum(places, 1)
        spread = np.sqrt(np.bincount(emitter, (level - mean[emitter]) ** 2, count) / np.maximum(places - 1, 1))
        visits = np.bincount(self._zone)
        everywhere = places >= max(FEWEST_ZONES, EVERYWHERE * np.count_nonzero(visits >= 3))
        others = np.sort(spread[places >= FEWEST_ZONES])[::-1][:FEWEST_ZONES]
        steady = spread < min(STEADY_DB, STEADIER * (others.mean() - 1)) if len(others) > 1 else False
        return np.asarray(everywhere & steady & (mean >= NEAR_DBM))

    def _passing(self) -> Bools:
        """The emitters that were heard once and briefly, as rotating addresses are, if there is a swarm of them."""
        found, count = self._map, len(self._scans.emitters)
        lasted, visited = (
            np.bincount(found.emitter, v, count) for v in (found.during, found.before + found.during + found.after)
        )
        heard = np.bincount(found.emitter, found.heard, count)
        brief = ((lasted <= BRIEF * visited) | (heard == 1)) & (visited >= FEWEST_VISITS)
        brief &= np.bincount(found.emitter, minlength=count) <= 2
        return np.asarray(brief & (heard[brief].sum() > SWARM * heard.sum()))

    def _pair(self, told: list[tuple[int, int]], bold: bool) -> list[tuple[int, int, float]]:
        """Each dead emitter's living successor, if it has one, and the dB between them."""
        born, dead, first = np.flatnonzero(self._born), np.flatnonzero(self._dead), self.lifetimes.first
        correlation, offset = self._compare(born, dead)
        together = self._heard_together(np.append(born, dead))
        correlation[together[: len(born), len(born) :] | (first[born][:, None] <= first[dead])] = -2
        for new, old in told:
            correlation[np.searchsorted(born, new), np.searchsorted(dead, old)] = 2
        least = -1 if bold and len(dead) <= FEW_GONE else ALIKE
        heirs, forebears = dict[int, tuple[int, float]](), defaultdict[int, list[int]](list)
        for i, j in sorted(np.argwhere(correlation >= least).tolist(), key=lambda at: -correlation[tuple(at)]):
            new, old = int(born[i]), int(dead[j])
            alike = correlation[i, j] >= ALIKE or (len(heirs) == len(dead) - 1 and not forebears[new])
            in_turn = not together[len(born) + j, len(born) + np.searchsorted(dead, forebears[new])].any()
            if alike and in_turn and old not in heirs:
                heirs[old] = new, float(offset[i, j])
                forebears[new].append(old)
        pairs = []
        for old, (new, shift) in heirs.items():
            for _ in heirs:  # a successor may have been succeeded too
                if new not in heirs:
                    break
                new, shift = heirs[new][0], shift + heirs[new][1]
            pairs.append((new, old, shift))
        # A line that does not reach back to the first scans would leave those without the emitter.
        whole = {new for new, old, _ in pairs if not self._born[old] or (new, old) in told}
        return [pair for pair in pairs if pair[0] in whole and self._new[pair[0]]]

    def _heard_together(self, emitters: Ints) -> Bools:
        """Which of these any one scan heard both of, so that neither can have replaced the other."""
        start, emitter, _ = self._scans.readings
        heard = csr_array((np.ones(len(emitter), bool), emitter, start), (len(self._scans), len(self._born)))
        some = heard[:, emitters]
        return np.asarray((some.T @ some).toarray())

    def _compare(self, new: Ints, dead: Ints) -> tuple[Floats, Floats]:
        """New x dead: the correlation of their maps over the zones that saw both, and the mean dB between them."""
        (a, a_chance, a_seen), (b, b_chance, b_seen) = self._profiles(new), self._profiles(dead)
        a_signal, b_signal = a_chance * (a - UNHEARD_DBM), b_chance * (b - UNHEARD_DBM)
        weight = a_seen.T @ b_seen + 1e-9
        mean_a, mean_b = (a_seen * a_signal).T @ b_seen / weight, a_seen.T @ (b_seen * b_signal) / weight
        covariance = (a_seen * a_signal).T @ (b_seen * b_signal) / weight - mean_a * mean_b
        variance_a = (a_seen * a_signal**2).T @ b_seen / weight - mean_a**2
        variance_b = a_seen.T @ (b_seen * b_signal**2) / weight - mean_b**2
        correlation = covariance / np.sqrt(np.abs(variance_a * variance_b) + 1)
        shared = (a_seen > 0.5).T.astype(float) @ (b_seen > 0.5)
        a_weight, b_weight = a_seen * a_chance**2, b_seen * b_chance**2
        offset = ((a_weight * a).T @ b_weight - a_weight.T @ (b_weight * b)) / (a_weight.T @ b_weight + 0.1)
        return np.where(shared < FEWEST_ZONES, -2.0, correlation), offset

    def _profiles(self, emitters: Ints) -> tuple[Floats, Floats, Floats]:
        """Zones x these emitters: the level, the chance of hearing, and how well the zone was seen in its lifetime."""
        found, (first, last), size = self._map, self.lifetimes, self._zone.max() + 1
        level, chance = np.zeros((2, size, len(emitters)))
        own = np.isin(found.emitter, emitters)
        cell = found.zone[own], np.searchsorted(emitters, found.emitter[own])
        level[cell], chance[cell] = found.level[own], found.chance[own]
        rows, base = (
            np.sort(self._zone * len(self._zone) + np.arange(len(self._zone))),
            np.arange(size)[:, None] * len(self._zone),
        )
        visits = np.searchsorted(rows, base + last[emitters] + 1) - np.searchsorted(rows, base + first[emitters])
        return level, chance, visits.clip(0) / (visits.clip(0) + 3)

    def _fill(self, new: Bools) -> tuple[Readings, Bools]:
        """Readings of new emitters for the scans before them, drawn from each zone; and the emitters that must wait."""
        emitters, found, waiting = np.flatnonzero(new), self._map, np.zeros(len(new), bool)
        level, chance, seen = self._profiles(emitters)
        signal = found.chance * (found.level - UNHEARD_DBM).clip(1) ** 2 * ~self._travelling[found.emitter]
        signal /= np.sqrt(np.bincount(found.zone, signal**2))[found.zone] + 1e-9
        fingerprints = csr_array((signal, (found.zone, found.emitter)), (len(level), len(new)))

        def over_like_zones(values: Floats) -> Floats:
            return np.asarray(fingerprints @ (fingerprints.T @ values))

        covered, around = seen > 0, over_like_zones(chance)
        waiting[emitters] = (around * covered).sum(axis=0) < COVERED * around.sum(axis=0)
        level = np.where(covered, level, over_like_zones(chance * level) / (around + 1e-9))
        chance = np.where(covered, chance, around / (over_like_zones(1.0 * covered) + 0.1)) * ~waiting[emitters]
        zone, column = np.nonzero(chance > 0.1)
        start, entry = gather(offsets(np.bincount(zone, minlength=len(level))), self._zone)
        scan, zone, column = np.repeat(np.arange(len(self._zone)), np.diff(start)), zone[entry], column[entry]
        emitter, random = emitters[column], np.random.default_rng(0)
        drawn = (scan < self.lifetimes.first[emitter]) & (random.random(len(scan)) < chance[zone, column])
        drawn &= kinds_on(self._scans.readings, self._scans.kinds)[scan, self._scans.kinds[emitter]]
        rssi = level[zone, column] + np.where(covered, NOISE_DB, GUESS_DB)[zone, column] * random.normal(size=len(scan))
        return Readings(start, emitter, np.minimum(rssi, STRONGEST)).keep(drawn), waiting


def _absent(found: _Map, missed: Ints, count: int, least: float) -> Bools:
    """The emitters whose absence from so many scans of each zone is no chance. With c the chance of hearing:

    surprise = -Σ over zones log(deaf + (1 - deaf) · (1 - c)^missed)

    Where many have plainly gone, their share is the prior for each other, and less surprise will do.
    """
    chance = found.heard / (found.during + 2)  # a few hearings in a row promise little
    deaf = 1 / (1 + np.exp((found.level - DEAF_DBM) / FADE_DB)) + np.exp(-found.heard / 2)
    likelihood = np.minimum(deaf + (1 - np.minimum(chance, SUREST)) ** missed, 1)
    surprise, expected = (np.bincount(found.emitter, v, count) for v in (-np.log(likelihood), chance * missed))
    plain = (surprise >= least) & (expected >= LEAST_MISSED)
    often = np.bincount(found.emitter, chance * (found.before + found.during + found.after), count) >= LEAST_MISSED
    renewal = (plain.sum() - FEW_GONE) / (often.sum() + 1)
    return np.asarray(plain | (np.exp(-surprise) < renewal))
