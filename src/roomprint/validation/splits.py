"""Which scans to hold out, so that an accuracy measured on a survey says something about later use."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from roomprint.arrays import Bools, Ints, factorize, offsets
from roomprint.core.errors import RoomprintError
from roomprint.core.scans import Scans

VISITS = ("sessions", "days", "devices")
SPLITS = ("auto", *VISITS, "points", "blocks", "random")
DAY = 86_400
PATCH = 2.0  # metres: points closer than this are near twins, and are held out together
AREA = 15.0  # metres: the square that stands in for a room, for scans without one
ENOUGH_SCANS, ENOUGH_SHARE = 5, 0.2  # a held-out room must keep either for training
ENOUGH_GROUPS, BLOCKS = 8, 5  # to resample; with fewer, each room is cut into blocks
SAMPLE_ROOMS, SAMPLE_SHARE = 5, 0.1  # a fair sample of the rooms is both


@dataclass(frozen=True, eq=False)
class Holdout:
    """Fold `k` tests the scans with `fold == k` and trains on all others."""

    fold: Ints  # for each scan, from 0 with none empty; -1 for a scan that is never tested
    group: Ints  # for each scan, the session, point or block that it was held out with
    held_out: str  # "sessions", "days", "devices", "points", "patches", "blocks", "random scans" or "nothing"
    optimistic: bool  # the tested scans come from the same visits as the training scans

    @property
    def count(self) -> int:
        """How many folds there are: fewer than asked for, or none, if the survey has too little to spare."""
        return int(self.fold.max(initial=-1)) + 1

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        """The training rows and the test rows of each fold, as scikit-learn's `cv` takes them."""
        for k in range(self.count):
            yield np.flatnonzero(self.fold != k), np.flatnonzero(self.fold == k)


def holdout(survey: Scans, by: str = "auto", folds: int = 5) -> Holdout:
    """Split a survey into folds, always in the same way. `by` is one of SPLITS.

    "auto" holds out whole sessions, days or devices if they can test enough of the rooms (or of the floor), and else
    points or blocks. A room is only tested where it keeps training scans. A cached scan stays with its repeats.
    """
    if by not in SPLITS:
        raise RoomprintError(f"There is no split {by!r}. Use one of {', '.join(SPLITS)}.")
    if folds < 2:
        raise RoomprintError("A split needs 2 or more folds.")
    area = _areas(survey)
    original = survey.originals()

    @cache
    def attempt(name: str) -> _Attempt:
        return _attempt(survey, name, area, original, folds)

    if by != "auto":
        if not attempt(by).tested:
            raise RoomprintError(
                f"Cannot hold out {by}: the survey has none, or no room would keep scans to train on. "
                "Survey again on another day, or use the split auto."
            )
        return attempt(by).holdout
    for name in VISITS:
        if attempt(name).share > 0.5:
            return attempt(name).holdout
    # A fair sample of rooms tested on another visit says more than all of them tested on the same one.
    widest = max(map(attempt, VISITS), key=lambda tried: tried.tested)
    if widest.tested >= SAMPLE_ROOMS and widest.share >= SAMPLE_SHARE:
        return widest.holdout
    return attempt("points" if attempt("points").share > 0.5 else "blocks").holdout


def resampling_groups(scans: Scans) -> tuple[Ints, str]:
    """Number the groups of scans that err together, for an interval to resample; and say what they are."""
    session = _numbered(scans, "session")
    square = _squares(scans, PATCH)
    visit = np.where(scans.given("room"), factorize(scans.room, scans.session, scans.device, _days(scans)), -1)
    for name, group in (("sessions", session), ("points", square), ("room visits", visit)):
        if (group >= 0).all() and len(np.unique(group)) >= ENOUGH_GROUPS:
            return factorize(group), name
    original = scans.originals()
    return factorize(_blocks(scans, _areas(scans), original, BLOCKS)[original]), "blocks of scans"


class _Attempt(NamedTuple):
    holdout: Holdout
    tested: int  # rooms or areas
    share: float  # of all


def _attempt(survey: Scans, name: str, area: Ints, original: Ints, folds: int) -> _Attempt:
    unit = _units(survey, name, area, original, folds)[original]  # a repeat goes with its original
    labelled = area >= 0
    fold = _deal(unit, area, folds)
    if name == "points" and unit.max(initial=-1) >= 0:  # a point's own spot is meant to be left bare
        area = np.where(labelled, factorize(survey.room, survey.building, survey.floor), -1)
    needed_for_training = _with_repeats(labelled & ~_covered(fold, area), original)
    fold[needed_for_training] = -1
    nothing_to_score = ~np.isin(fold, fold[labelled])
    fold[nothing_to_score] = -1
    fold[fold >= 0] = np.unique(fold[fold >= 0], return_inverse=True)[1]  # close the gaps in the numbers
    tested = len(np.unique(area[(fold >= 0) & labelled]))
    if not tested:
        return _Attempt(Holdout(fold, unit, "nothing", True), 0, 0)
    split = Holdout(fold, unit, _describe(survey, name, unit), optimistic=name not in VISITS)
    return _Attempt(split, tested, tested / len(np.unique(area[labelled])))


def _describe(survey: Scans, name: str, unit: Ints) -> str:
    if name == "points":
        rows = np.flatnonzero(unit >= 0)
        points = factorize(survey.x[rows], survey.y[rows], unit[rows]).max() + 1
        return "patches" if points > 1.1 * len(np.unique(unit[rows])) else "points"
    return "random scans" if name == "random" else name


def _squares(survey: Scans, side: float) -> Ints:
    if not survey.has("x"):
        return np.full(len(survey), -1)
    # From the survey's own corner, and off its grid lines, so that neither the origin nor rounding changes a split.
    east, north = ((axis - np.nanmin(axis) + 0.037) // side for axis in (survey.x, survey.y))
    square = factorize(survey.building, survey.floor, east, north)
    return np.where(survey.positioned, square, -1)


def _areas(survey: Scans) -> Ints:
    """Each scan's room, or else its square of floor; -1 without a label."""
    room = factorize(survey.room)
    roomed = survey.given("room")
    if roomed.all():
        return room
    square = _squares(survey, AREA)
    return np.where(roomed, room, np.where(square < 0, -1, square + room.max(initial=0) + 1))


def _with_repeats(chosen: Bools, original: Ints) -> Bools:
    return np.asarray(np.bincount(original, chosen, len(original))[original] > 0)


def _deal(unit: Ints, area: Ints, folds: int) -> Ints:
    """Deal whole units out like cards, room by room, so that the units of one room land in different folds."""
    rows = np.flatnonzero(unit >= 0)
    units, first, number = np.unique(unit[rows], return_index=True, return_inverse=True)
    dealt = np.empty(len(units), np.int64)
    dealt[np.argsort(area[rows[first]], kind="stable")] = np.arange(len(units)) % folds
    fold = np.full(len(unit), -1)
    fold[rows] = dealt[number]
    return fold


def _covered(fold: Ints, area: Ints) -> Bools:
    """Which scans' rooms keep enough training scans when their fold is held out."""
    area_and_fold = factorize(area, fold)
    total = np.bincount(area + 1)[area + 1]
    kept = total - np.bincount(area_and_fold)[area_and_fold]
    return np.asarray(kept >= np.minimum(ENOUGH_SCANS, ENOUGH_SHARE * total))


def _units(survey: Scans, split: str, area: Ints, original: Ints, folds: int) -> Ints:
    """Number what this split holds out together; -1 for a scan that belongs to nothing of the kind."""
    match split:
        case "sessions":
            return _numbered(survey, "session")
        case "days":
            return _days(survey)
        case "devices":
            return _numbered(survey, "device")
        case "points":
            square = _squares(survey, PATCH)
            return np.where(square < 0, -1, _shuffled(len(survey))[square])
        case "blocks":
            return _blocks(survey, area, original, folds)
        case _:
            return _shuffled(len(survey))


def _shuffled(count: int) -> Ints:
    return np.random.default_rng(0).permutation(count)


def _numbered(survey: Scans, column: str) -> Ints:
    return np.where(survey.given(column), factorize(getattr(survey, column)), -1)


def _days(survey: Scans) -> Ints:
    """Days begin at the survey's quietest time of day, since midnight UTC is some places' afternoon."""
    timed = survey.given("time")
    day = np.full(len(survey), -1)
    if timed.any():
        busy = np.unique(survey.time[timed] % DAY // 60) * 60  # the minutes of the day with scans, in seconds
        pause_before = np.diff(busy, prepend=busy[-1] - DAY)
        dawn = busy[np.argmax(pause_before)]
        day[timed] = np.unique((survey.time[timed] - dawn) // DAY, return_inverse=True)[1]
    return day


def _blocks(survey: Scans, area: Ints, original: Ints, folds: int) -> Ints:
    """Each room's distinct scans, in order, cut into `folds` runs."""
    rows = np.flatnonzero((original == np.arange(len(survey))) & (area >= 0))
    rows = rows[np.lexsort((survey.time[rows], area[rows]))]
    room = area[rows]
    size = np.bincount(room)
    rank = np.arange(len(rows)) - offsets(size)[room]
    block = np.full(len(survey), -1)
    block[rows] = room * folds + rank * folds // size[room]
    return block
