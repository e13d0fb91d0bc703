"""What an evaluation trains on and what it tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roomprint.arrays import Bools, Floats, Ints
from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout
from roomprint.core.scans import UNMISTAKABLE, Scans
from roomprint.validation import splits
from roomprint.validation.trajectories import stop_and_go

TEST_SCANS = "test scans"
STOP_AND_GO = "stop-and-go"
SPLITS = (*splits.SPLITS, STOP_AND_GO)
TRACKED = ("live", "replay")
MODES = ("alone", "burst", *TRACKED)
WALKING_GAP = 30.0  # the most seconds between the scans of a walk
FASTEST = 4.0  # metres a second, on foot
ENOUGH_MOVES, WALKED_SHARE = 3, 0.7  # a walk has so many moves on foot, and that share of all its moves
REPEATED_SHARE = 0.1  # of the test scans, above which the figures are optimistic


@dataclass(frozen=True, eq=False, repr=False)
class Protocol:
    """Fold `k` trains on the survey's scans outside fold `k`, and answers the test scans inside it."""

    survey: Scans
    survey_fold: Ints  # -1 for a scan that is only trained on
    test: Scans  # with their labels
    test_fold: Ints
    held_out: str  # as in a Holdout, or TEST_SCANS or STOP_AND_GO
    optimistic: bool

    def __repr__(self) -> str:
        return f"<Protocol: {len(self.survey):,} survey scans, {len(self.test):,} tested, holding out {self.held_out}>"

    @property
    def folds(self) -> int:
        return int(self.test_fold.max()) + 1

    @property
    def labelled(self) -> Bools:
        return self.test.labelled

    def usual_modes(self) -> tuple[str, ...]:
        """Tracking is scored only on real walks: on stays in one room it would look perfect."""
        if self.held_out == STOP_AND_GO:
            return ("alone", "replay")
        whole_walks = self.held_out in (TEST_SCANS, *splits.VISITS)
        return ("alone", "live", "replay") if whole_walks and self.walked else ("alone",)

    @cached_property
    def walked(self) -> bool:
        """Whether the test scans were taken on the move, rather than at one spot after another."""
        moved, seconds, metres = self.steps
        too_fast = metres > FASTEST * np.maximum(seconds, 1)  # false without positions
        on_foot = moved & (seconds <= WALKING_GAP) & ~too_fast
        return bool(on_foot.sum() >= max(ENOUGH_MOVES, WALKED_SHARE * moved.sum()))

    @cached_property
    def steps(self) -> tuple[Bools, Floats, Floats]:
        """For the test scans in the order of their walks: whether the room (without rooms, the point) is another than
        at the scan before, and the seconds and metres since that scan. A walk's first scan has NaN for both.
        """
        test = self.test
        order, start = test.walks()
        follows = np.ones(len(test), bool)
        follows[start[:-1]] = False

        def change(column: Floats) -> Floats:
            return np.where(follows, np.diff(column[order], prepend=np.nan), np.nan)

        metres = np.hypot(change(test.x), change(test.y))
        room = test.room[order]
        moved = room != np.roll(room, 1) if test.has("room") else metres > 0
        return follows & moved, change(test.time), metres


def checked_modes(modes: str | Sequence[str]) -> list[str]:
    """Each once."""
    listed = [modes] if isinstance(modes, str) else list(dict.fromkeys(modes))
    for mode in listed:
        if mode not in MODES:
            raise RoomprintError(f"There is no mode {mode!r}. Use {', '.join(MODES)}.")
    return listed


def with_test(survey: Scans, test: Scans, layout: Layout) -> Protocol:
    rooms = survey.has("room") or any(emitter.room for emitter in layout.emitters)
    positions = survey.positioned.any() or any(emitter.x is not None for emitter in layout.emitters)
    if not (rooms and test.has("room")) and not (positions and test.positioned.any()):
        raise RoomprintError("There is nothing to score: the survey and the test scans both need rooms, or x and y.")
    never_tested = np.full(len(survey), -1)
    one_fold = np.zeros(len(test), int)
    return Protocol(survey, never_tested, test, one_fold, TEST_SCANS, optimistic=_repeats(survey, test))


def _repeats(survey: Scans, test: Scans) -> bool:
    """Whether many test scans are also in the survey."""
    signatures = Scans.concat([survey, test]).readings.signatures()
    surveyed, tested = np.split(signatures, [len(survey)])
    distinctive = test.readings.heard >= UNMISTAKABLE
    return bool(np.mean(np.isin(tested, surveyed) & distinctive) > REPEATED_SHARE)


def from_survey(survey: Scans, split: str, folds: int, layout: Layout) -> Protocol:
    if split not in SPLITS:
        raise RoomprintError(f"There is no split {split!r}. Use one of {', '.join(SPLITS)}.")
    if not survey.labelled.any():
        raise RoomprintError("The survey has no labels. Give its scans a room, or x and y.")
    held = splits.holdout(survey, "random" if split == STOP_AND_GO else split, folds)
    if not held.count:
        raise RoomprintError("The survey has too few distinct scans to hold any out. Survey more, or give --test.")
    if split == STOP_AND_GO:
        _, walks = stop_and_go(survey.take((held.fold == 0) & survey.labelled), layout.doors)
        first_fold = np.where(held.fold == 0, 0, -1)
        return Protocol(survey, first_fold, walks, np.zeros(len(walks), int), split, optimistic=True)
    # Unlabelled scans of a held-out visit go with it, and all others are trained on in every fold.
    tested = (held.fold >= 0) & np.isin(held.group, held.group[survey.labelled])
    fold = np.where(tested, held.fold, -1)
    return Protocol(survey, fold, survey.take(tested), fold[tested], held.held_out, held.optimistic)
