"""Motion sensors as teachers. A sensor knows its room but not who is there, so one stay proves little.

Stays that sound alike are in one room, though, while other people and pets are elsewhere each time. A stay is cut into
windows, in each of which a sensor is active or not: at its hit rate h if anybody is in its room, and otherwise at its
false rate f. Somebody else is there with the chance c, so however long a sensor is active, it gives odds of at most
1 / c. For a stay i with a of n windows active,

    occupied = (h / f)ᵃ · ((1 - h) / (1 - f))ⁿ⁻ᵃ
    likelihood(i, r) = Π over the sensors of r of occupied / (1 - c + c · occupied)
    q(i, r) ∝ prior(i, r) · likelihood(i, r) · Σ over the stays j that sound most like i of w(i, j) · q(j, r)

A last r stands for all rooms without a sensor. EM finds q and the rates, from the start each time, so that no early
mistake lasts. A stay's later windows count less, since a phone may lie where its owner has left it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit, softmax

from roomprint.arrays import Floats, Ints, Texts, factorize, first_rows
from roomprint.core.detections import Detections
from roomprint.core.layout import Sensor
from roomprint.core.scans import Scans
from roomprint.evidence.sensors import OFF, ON, states_at
from roomprint.learning.alike import likeness
from roomprint.validation.stays import stays

WINDOW = 10.0  # seconds
LINGERING = 60.0  # seconds into a stay, at which a window counts half
LONGEST_SCAN = 5.0  # seconds that one scan stands for
ITERATIONS = 8
STAYS_A_ROOM, FEWEST_ROOMS = 12, 7  # before which a stay has too few like it, and the other people decide its room

# Priors
HIT_RATE, FALSE_RATE, RATE_WINDOWS = 0.6, 0.05, 8.0  # and how many windows they are worth
COMPANY, COMPANY_STAYS = 0.1, 8.0  # the chance that somebody else is in a room, and how many stays that is worth
ALIKE = 20  # stays
ANY_ROOM = 0.3  # stays, that are spread over all rooms beside those
LEAST_CHANCE = 0.2  # added to what the survey and the layout say of a stay's room, since they may not know it


@dataclass(frozen=True, eq=False)
class Sightings:
    """What the sensors showed during some stays."""

    sensors: tuple[Sensor, ...] = ()
    watched: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))  # stays x sensors: n
    active: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))  # likewise: a

    @classmethod
    def of(cls, scans: Scans, sensors: Sequence[Sensor], detections: Detections) -> tuple[Self, Ints]:
        """Also the stay of each scan. That is -1 if nobody is known to have carried the device there."""
        stay = stays(scans, scans.readings)
        began = np.full(stay.max() + 1, np.inf)
        np.minimum.at(began, stay, scans.time)
        age = scans.time - began[stay]
        window = factorize(stay, age // WINDOW)
        first = first_rows(window)

        order, start = scans.walks()
        pause = np.diff(scans.time[order], prepend=-np.inf)
        pause[start[:-1]] = np.inf
        seconds = np.bincount(window[order], np.minimum(pause, LONGEST_SCAN))
        weight = np.minimum(seconds / WINDOW, 1) / (1 + age[first] / LINGERING)

        states = np.zeros((len(first), len(sensors)), np.int8)
        np.maximum.at(states, window, states_at([sensor.id for sensor in sensors], detections, scans.time))
        by_stay = csr_array((weight.astype(np.float32), (stay[first], np.arange(len(first)))))
        found = cls(tuple(sensors), by_stay @ (states >= OFF), by_stay @ (states >= ON))
        useless = found.watched.sum(axis=1) == 0
        useless[stay[order[pause > LINGERING]]] = True
        return found, np.where(useless[stay], -1, stay)

    def __len__(self) -> int:
        return len(self.watched)

    def take(self, rows: Ints) -> "Sightings":
        return Sightings(self.sensors, self.watched[rows], self.active[rows])

    def by(self, sensors: Sequence[Sensor]) -> "Sightings":
        """Those of these sensors. One that is new, or in another room now, has watched nothing."""
        column = [self.sensors.index(sensor) if sensor in self.sensors else -1 for sensor in sensors]
        watched, active = (np.pad(table, ((0, 0), (0, 1)))[:, column] for table in (self.watched, self.active))
        return Sightings(tuple(sensors), watched, active)

    def __add__(self, later: "Sightings") -> "Sightings":
        ours = self.by(later.sensors)
        return Sightings(ours.sensors, np.vstack((ours.watched, later.watched)), np.vstack((ours.active, later.active)))

    @property
    def rooms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(sensor.room for sensor in self.sensors))

    @property
    def needed(self) -> int:
        """How many stays it takes to tell their rooms."""
        return STAYS_A_ROOM * max(len(self.rooms), FEWEST_ROOMS)

    def likeliest_rooms(self, scans: Scans, stay: Ints, chances: Floats) -> Texts:
        """The room of each stay, or "". Each scan has its `stay`, and `chances` for each of `rooms` and all others."""
        members = csr_array((1 / np.bincount(stay)[stay], (stay, np.arange(len(stay)))))
        prior = members @ chances + LEAST_CHANCE
        room = np.array([self.rooms.index(sensor.room) for sensor in self.sensors])
        alike = likeness(scans, stay, np.sqrt(self.watched.max(axis=1)), ALIKE)
        rates = _Rates(*(np.full(len(room), rate) for rate in (HIT_RATE, FALSE_RATE, COMPANY)))
        around = np.ones_like(prior)
        for _ in range(ITERATIONS):
            evidence = rates.log_ratios(self) @ np.eye(prior.shape[1])[room]
            belief = softmax(evidence + np.log(prior * around), axis=1)
            around = alike @ belief + ANY_ROOM / prior.shape[1]
            rates = rates.refitted(self, belief[:, room])
        names = np.array([*self.rooms, ""], object)
        return np.where(belief.max(axis=1) > 0.5, names[belief.argmax(axis=1)], "")


class _Rates(NamedTuple):
    """Of each sensor."""

    hit: Floats
    false: Floats
    company: Floats

    def refitted(self, seen: Sightings, inside: Floats) -> "_Rates":
        """`inside` is stays x sensors: the chance that the stay was in the sensor's room."""
        outside = 1 - inside
        by_others = outside * expit(self._occupied(seen) + logit(self.company))

        def rate(share: Floats, prior: float) -> Floats:
            active, watched = (share * seen.active).sum(axis=0), (share * seen.watched).sum(axis=0)
            return np.asarray((active + RATE_WINDOWS * prior) / (watched + RATE_WINDOWS))

        false = rate(outside - by_others, FALSE_RATE)
        hit = np.maximum(rate(inside + by_others, HIT_RATE), np.minimum(2 * false, (1 + false) / 2))
        company = (by_others.sum(axis=0) + COMPANY_STAYS * COMPANY) / (outside.sum(axis=0) + COMPANY_STAYS)
        return _Rates(hit, false, company)

    def log_ratios(self, seen: Sightings) -> Floats:
        """Stays x sensors: for the stay being in the sensor's room."""
        occupied = self._occupied(seen)
        return np.asarray(occupied - np.logaddexp(np.log1p(-self.company), np.log(self.company) + occupied))

    def _occupied(self, seen: Sightings) -> Floats:
        """Stays x sensors: the log ratio for anybody being in the sensor's room."""
        if_active, if_quiet = np.log(self.hit / self.false), np.log((1 - self.hit) / (1 - self.false))
        return np.asarray(seen.active * if_active + (seen.watched - seen.active) * if_quiet)
