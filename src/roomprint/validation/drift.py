"""Emitters that have vanished or appeared since the survey."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, factorize, first_rows, gather, offsets
from roomprint.core.readings import KINDS, WEAKEST
from roomprint.core.scans import INFERRED, MODELLED, TAUGHT, Readings, Scans
from roomprint.methods.totals import totals
from roomprint.places import Places
from roomprint.validation.fingerprints import FAINT_DBM, USUALLY, levels_at, medians, scatter
from roomprint.validation.health import SQUARE, Finding, Kind

EVIDENCE = 8  # readings heard, or expected, before anything is said of an emitter
SURPRISE = np.log(1000)  # a silence is reported once it is this unlikely of a working emitter
SUREST = 0.7  # the chance of hearing that a scan is credited with at most, since misses come in runs
SENSITIVITY_DBM = -80.0  # every radio hears this much, and any fainter reading that it has reported
CLEAR_DB = 8.0  # above that, for a silence to count against an emitter that was heard a while ago
FADE_DB = 4.0  # scale of the logistic spread of a spot's level around its zone's
MOST_SPOTS = 3  # of one device in one zone that count as independent, since people return to the same ones
OUTSIDE_DB = 8.0  # below its zone's second loudest emitter, a scan's loudest shows that it was taken elsewhere
LOUD_DBM = -72.0  # from which on an emitter has a say in the answer
COMMON = 0.2  # of the scans that could, hear an emitter that is worth calling new
NAMED = 12  # emitters spelled out in a message

_WORDS = {
    "vanished": ("No longer heard", "Check the power of any that is yours."),
    "changed": (
        "Heard at other levels, as if moved",
        "Put it back, or say that it was moved. If it is placed in a room, change that too.",
    ),
    "new": ("Often heard now, but not in the model", "They are learned from use, or from another survey."),
}


@dataclass(frozen=True, eq=False)
class Profile:
    """How often and how strongly the survey heard each emitter in each zone: a room, or else a square of floor."""

    zones: Ints  # sorted keys
    levels: Readings  # a row for each zone
    chance: Floats  # for each of those readings
    kinds: Ints  # of each emitter
    reach: float = 6.5  # dB from their zone's fingerprint, within which 9 in 10 of the survey's looks lie

    @classmethod
    def of(cls, survey: Scans, places: Places) -> Self:
        """Use counts only in zones that were not taught. Elsewhere it would soon make any change look usual."""
        keys = _keys(survey, places)
        kept = (survey.origin != INFERRED) | ~np.isin(keys, keys[survey.origin == TAUGHT])
        survey = survey if kept.all() else survey.take(kept)
        zones, zone = np.unique(keys[kept], return_inverse=True)
        sums, slot = totals(survey.readings, len(survey.emitters), zone, len(zones))
        heard = np.bincount(slot)
        chance = (heard / np.bincount(zone)[sums.scan]).astype(np.float32)
        levels = sums._replace(value=(sums.value / heard).astype(np.float32))
        if not len(survey) or (survey.origin == MODELLED).any():  # which scatter less than real scans will
            return cls(zones, levels, chance, survey.kinds)
        return cls(zones, levels, chance, survey.kinds, scatter(survey.readings, zone, factorize(survey.session, zone)))

    @property
    def fingerprints(self) -> Readings:
        return self.levels.keep(self.chance >= USUALLY)

    def zone_of(self, located: Scans, places: Places) -> Ints:
        """The zone that each scan's labels put it in, or -1."""
        keys = _keys(located, places)
        return np.where(np.isin(keys, self.zones), np.searchsorted(self.zones, keys), -1)

    def within(self, zone: Ints, readings: Readings) -> Bools:
        """Which scans are loud enough to be from their zone even if its loudest emitter is off, not from outside."""
        usual = self.fingerprints
        order = np.lexsort((-usual.value, usual.scan))
        second = np.append(usual.value[order], WEAKEST)[np.where(usual.heard > 1, usual.start[:-1] + 1, -1)]
        needed = np.append(second - OUTSIDE_DB, 0)[zone]
        return readings.keep(readings.value >= needed[readings.scan]).heard > 0

    def loudest_rooms(self, places: Places) -> dict[int, str]:
        """The room in which each emitter is heard best."""
        order = np.argsort(self.levels.value + 10 * self.chance)
        zones = zip(self.levels.emitter[order].tolist(), self.zones[self.levels.scan[order]].tolist(), strict=True)
        return {emitter: places.rooms[key] for emitter, key in zones if key >= 0}


class Recent(NamedTuple):
    """Distinct recent scans in order of time, each in a zone of the profile."""

    readings: Readings  # calibrated, and numbered like the survey's emitters
    device: Ints
    zone: Ints
    stay: Ints

    def take(self, rows: Ints) -> "Recent":
        return Recent(self.readings.take(rows), self.device[rows], self.zone[rows], self.stay[rows])


def vanished(profile: Profile, heard: Recent) -> Bools:
    """The emitters whose silence, since each was last heard, is too long to be chance."""
    readings, count = heard.readings, len(profile.kinds)
    last = np.full(count, -1)
    np.maximum.at(last, readings.emitter, readings.scan)
    faintest = np.full(heard.device.max() + 1, SENSITIVITY_DBM)
    np.minimum.at(faintest, heard.device[readings.scan], readings.value)
    gain = medians(_shifts(profile, heard), heard.device[readings.scan], len(faintest))

    # By the survey: each device should hear, in each zone, what the survey heard there.
    visit = factorize(heard.device, heard.zone)
    start, entry = gather(profile.levels.start, heard.zone[first_rows(visit)])
    group, emitter = np.repeat(np.arange(len(start) - 1), np.diff(start)), profile.levels.emitter[entry]
    device = heard.device[first_rows(visit)][group]
    missed, spots = _since(heard, profile.kinds, visit, group, emitter, last[emitter])
    margin = profile.levels.value[entry] + np.minimum(gain, 0)[device] - faintest[device]
    # A phone that lacks a band does not miss what only other phones have heard.
    able = np.isin(device * count + emitter, heard.device[readings.scan] * count + readings.emitter)
    # Nor does one that was missed more often than the survey says, while it was still heard, promise as much.
    due = np.bincount(emitter, profile.chance[entry] * (np.bincount(visit)[group] - missed), count)
    kept_up = np.minimum(np.bincount(readings.emitter, minlength=count) / np.maximum(due, 1), 1)
    clear = (margin >= CLEAR_DB) & (profile.chance[entry] * kept_up[emitter] >= SUREST)
    chance = profile.chance[entry] * ((able & clear) | (last[emitter] < 0))
    surprise = np.bincount(emitter, _surprise(chance, margin, missed, np.minimum(spots, MOST_SPOTS)), count)
    expected = np.bincount(emitter, chance * missed, count)

    # By the device itself: while it stays put, it should go on hearing what it heard. That counts as a second spot.
    stay = factorize(heard.stay)
    sums, slot = totals(readings, count, stay, stay.max() + 1)
    times, emitter = np.bincount(slot), sums.emitter
    missed, _ = _since(heard, profile.kinds, stay, sums.scan, emitter, last[emitter])
    margin = sums.value / times - faintest[heard.device[first_rows(stay)]][sums.scan]
    chance = times / (np.bincount(stay)[sums.scan] - missed) * ((times >= EVIDENCE) & (margin >= CLEAR_DB))
    surprise += np.bincount(emitter, _surprise(chance, margin, missed, 2), count)
    expected = np.maximum(expected, np.bincount(emitter, chance * missed, count))
    return np.asarray((surprise >= SURPRISE) & (expected >= EVIDENCE))


def arrived(profile: Profile, located: Scans, zone: Ints, readings: Readings, gone: Bools) -> Bools:
    """Which of the scans' own emitters are common, or have been where a `gone` one was heard, since it last was.

    The scans are in order of time, and `readings` are theirs, numbered like the survey's emitters.
    """

    def common(rows: Bools) -> Bools:
        times = np.bincount(located.readings.emitter, rows[located.readings.scan], len(located.emitters))
        return np.asarray(times >= max(EVIDENCE, COMMON * rows.sum()))

    found, usual = common(np.ones(len(located), bool)), profile.fingerprints
    for emitter in np.flatnonzero(gone)[:NAMED]:
        last = readings.scan[readings.emitter == emitter].max(initial=-1)
        found |= common(np.isin(zone, usual.scan[usual.emitter == emitter]) & (np.arange(len(located)) > last))
    return found


def emitter_findings(kind: Kind, rooms: Mapping[str, str]) -> Iterator[Finding]:
    """One finding for all the emitters, if there are any. `rooms` has the room in which each is loudest, or ""."""
    if rooms:
        what, advice = _WORDS[kind]
        named = [f"{emitter} (loudest in {room})" if room else emitter for emitter, room in rooms.items()]
        more = f" and {len(rooms) - NAMED} more" * (len(rooms) > NAMED)
        yield Finding(kind, tuple(rooms), f"{what}: {', '.join(named[:NAMED])}{more}.", advice, tuple(rooms.values()))


def _surprise(chance: Floats, margin: Floats, missed: Ints, spots: Ints | int) -> Floats:
    """Minus the log of the chance that a working emitter is missed in so many scans, at so many spots.

    Either each scan happened to miss it, (1 - chance) ** missed, or each spot is deaf to it, deaf ** spots: as
    it is where the level fades by the whole `margin` above what the device can hear, or where the survey missed it.
    """
    deaf = np.maximum(1 / (1 + np.exp(margin / FADE_DB)), 0.9 - chance)
    return np.asarray(-np.maximum(missed * np.log1p(-SUREST * chance), spots * np.log(deaf)))


def _since(heard: Recent, kinds: Ints, of_scan: Ints, group: Ints, emitter: Ints, row: Ints) -> tuple[Ints, Ints]:
    """How many scans of each group, and in how many stays, listened for each emitter after a row.

    A kind that a scan did not hear at all was switched off, and is not missed.
    """
    readings, rows = heard.readings, len(of_scan)
    keys = np.unique((of_scan[readings.scan] * len(KINDS) + kinds[readings.emitter]) * rows + readings.scan)
    base = (group.astype(np.int64) * len(KINDS) + kinds[emitter]) * rows
    low, high = np.searchsorted(keys, base + row + 1), np.searchsorted(keys, base + rows)
    moves = offsets(np.diff(heard.stay[keys % rows], prepend=-1) != 0)
    return high - low, np.where(high > low, 1 + moves[high] - moves[np.minimum(low + 1, high)], 0)


def _shifts(profile: Profile, heard: Recent) -> Floats:
    """How far each reading is above its zone's level."""
    readings = heard.readings
    unheard = np.minimum(readings.value, FAINT_DBM)
    return readings.value - levels_at(profile.levels, heard.zone[readings.scan], readings.emitter, unheard)


def _keys(scans: Scans, places: Places) -> Ints:
    room, storey = places.numbers(scans)
    column, row = (np.nan_to_num(axis // SQUARE).astype(np.int64) & 0xFFFFF for axis in (scans.x, scans.y))
    return np.where(room >= 0, room, ~((storey.astype(np.int64) & 0xFFFFF) << 40 | column << 20 | row))
