"""What limits a model's accuracy, in plain words and as data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from roomprint.arrays import Floats, Ints, Texts, factorize, groups
from roomprint.core.readings import ENOUGH_SCANS
from roomprint.core.scans import Scans
from roomprint.validation.folds import Fold, Outcome
from roomprint.validation.splits import ENOUGH_GROUPS, SAMPLE_ROOMS
from roomprint.validation.wandering import Stray, strays

Kind = Literal[
    "confused", "thin", "mislabelled", "wandered", "unanswered", "contradicted",
    "vanished", "changed", "new", "unnamed", "twin", "receiver", "lesson",
]  # fmt: skip

CONFUSED = 0.2  # the share of two rooms' scans that go to each other
WIDEST_ERROR = 0.1  # the standard error of an accuracy that is worth showing
FEWEST_SESSIONS = 3  # of a room, for the others to outvote one
MOST_FINDINGS = 10  # of one kind
SQUARE = 10.0  # metres: the side of the patches of floor that are compared


@dataclass(frozen=True)
class Visit:
    """A time that a device stayed in one spot, in seconds since 1970."""

    device: str
    start: float
    end: float


@dataclass(frozen=True)
class Finding:
    kind: Kind
    subjects: tuple[str, ...]  # rooms or emitters; or a session, its room and the likelier room, if there is one
    message: str
    advice: str
    rooms: tuple[str, ...] = ()  # for emitters: the room where each is loudest, or ""
    scans: tuple[str, ...] = ()  # for "wandered": the ids of the first and the last scan to trim
    visits: tuple[Visit, ...] = ()  # for "unnamed": the longest stays in that place


@dataclass(frozen=True)
class Health:
    accuracy: float | None  # the share of held-out scans given the right room
    mean_error: float | None  # metres
    held_out: str
    optimistic: bool  # the held-out scans come from the same visits as the others
    findings: tuple[Finding, ...]
    confusion: tuple[tuple[str, str, int], ...] = ()  # true room, guessed room, held-out scans
    taught: tuple[str, ...] = ()  # the rooms that the survey has scans of

    @property
    def summary(self) -> str:
        figures = [] if self.accuracy is None else [f"{self.accuracy:.0%} right rooms"]
        figures += [] if self.mean_error is None else [f"a mean error of {self.mean_error:.1f} m"]
        if not figures:
            return "Accuracy has not been measured, since that takes more labelled scans, all over the site."
        caveat = " That is optimistic, since they come from the same visits as the rest." if self.optimistic else ""
        return f"Held-out {self.held_out} got {' and '.join(figures)}.{caveat}"

    def __str__(self) -> str:
        lines = [f"- {finding.message} {finding.advice}" for finding in self.findings]
        return "\n".join([self.summary, *(lines or ["Nothing needs attention."])])


def assess(survey: Scans, held_out: str, optimistic: bool, folds: list[Fold]) -> Health:
    """Judge a survey by how its held-out scans fare."""
    taught, astray = tuple(sorted(set(survey.room) - {""})), strays(survey)[:MOST_FINDINGS]
    wandered = [_wandered(survey, stray) for stray in astray]
    findings = [*wandered, *_thin_rooms(survey)]
    if not folds:
        return Health(None, None, held_out, optimistic, tuple(findings), taught=taught)
    truth = Scans.concat([fold.singles.truth for fold in folds])
    guessed, sure, metres = map(np.concatenate, zip(*map(_outcome, folds), strict=True))
    roomed = truth.given("room")
    true, answered = truth.room[roomed], guessed[roomed]
    group = np.concatenate([fold.singles.group for fold in folds])[roomed]
    rooms = {room for fold in folds for room in fold.locator.method.places.rooms}
    accuracy = _accuracy(true, answered, group, len(rooms))

    # A session that wandered or is mislabelled explains the mistakes between its room and the one that it was in.
    judged = ~np.isin(truth.session, [survey.session[stray.rows[0]] for stray in astray])
    if accuracy is None:
        sessions = Counter(room for room, _ in set(zip(survey.room, survey.session, strict=True)))
        judged &= np.array([sessions[room] >= FEWEST_SESSIONS for room in truth.room], bool)
    mislabelled = list(_mislabelled(truth.take(judged), guessed[judged], sure[judged])) if judged.any() else []
    explained = {frozenset(found.subjects[1:]) for found in (*mislabelled, *wandered)}
    confused: list[Finding] = []
    confusion: Counter[tuple[str, str]] = Counter()
    if accuracy is not None:
        confusion.update(zip(true, answered, strict=True))
        confused = [found for found in _confused(true, answered) if frozenset(found.subjects) not in explained]
    findings = [*mislabelled, *confused, *findings]

    mean_error = None
    if len(metres):
        mean_error = float(metres.mean())
        findings += _weak_spots(truth.take(truth.positioned), metres)
    cells = tuple((*pair, count) for pair, count in sorted(confusion.items()))
    return Health(accuracy, mean_error, held_out, optimistic, tuple(findings), cells, taught)


def _accuracy(true: Texts, guessed: Texts, group: Ints, rooms: int) -> float | None:
    """None unless the held-out scans can support it. The scans of a `group` err together, and so count as one trial.

    A few corrections cannot: each is one spot, and was chosen since the model was wrong there.
    """
    tested, trials = len(set(true)), len(set(group))
    if tested < 2 or tested < min(rooms // 2 + 1, SAMPLE_ROOMS):
        return None
    accuracy = float(np.mean(true == guessed))
    thorough = tested == rooms and trials >= ENOUGH_GROUPS
    precise = accuracy > 0.5 and np.sqrt(accuracy * (1 - accuracy) / trials) <= WIDEST_ERROR
    return accuracy if thorough or precise or trials >= (0.5 / WIDEST_ERROR) ** 2 else None


def _outcome(fold: Fold) -> tuple[Texts, Floats, Floats]:
    """The room guessed, how surely, and the error in metres, for held-out scans as they were recorded."""
    locator, scores = fold.locator, fold.locator.score(fold.singles.recorded)
    outcome = Outcome(locator, fold.singles, scores, locator.decide(scores, locator.alone.temperature))
    return outcome.guessed, outcome.decisions.probabilities[:, 0], outcome.distances


def _thin_rooms(survey: Scans) -> Iterator[Finding]:
    distinct = Counter(survey.distinct().room)
    thin = sorted((count, room) for room, count in distinct.items() if room and count < ENOUGH_SCANS)
    for count, room in thin[:MOST_FINDINGS]:
        message = f"{room} has only {count} distinct scan{'s' * (count > 1)}."
        yield Finding("thin", (room,), message, f"Take about {ENOUGH_SCANS - count} more, moving around the room.")
    if others := tuple(room for _, room in thin[MOST_FINDINGS:]):
        message = f"{len(others)} more rooms have under {ENOUGH_SCANS} distinct scans."
        yield Finding("thin", others, message, "Take more in each.")


def _wandered(survey: Scans, stray: Stray) -> Finding:
    first, last = stray.rows[[0, -1]]
    session, room = survey.session[first], survey.room[first]
    which = f"{'last' if stray.at_end else 'first'} {len(stray.rows)} scans"
    elsewhere = stray.room or "a place that has not been taught"
    message = f"Session {session} is labelled {room}, but its {which} look like {elsewhere}."
    subjects = (session, room, stray.room) if stray.room else (session, room)
    advice = "If they were taken outside the room, trim them off."
    return Finding("wandered", subjects, message, advice, scans=(survey.id[first], survey.id[last]))


def _confused(true: Texts, guessed: Texts) -> Iterator[Finding]:
    scans = Counter(true)
    swaps = Counter(tuple(sorted(pair)) for pair in zip(true, guessed, strict=True) if pair[0] != pair[1] != "")
    shares = [(count / (scans[a] + scans[b]), a, b) for (a, b), count in swaps.most_common() if count >= 3]
    for share, a, b in [entry for entry in shares if entry[0] >= CONFUSED][:MOST_FINDINGS]:
        message = f"{a} and {b} are hard to tell apart: {share:.0%} of their test scans went to the other."
        yield Finding("confused", (a, b), message, "Scan both again, put a beacon in one, or give them one name.")


def _mislabelled(truth: Scans, guessed: Texts, sure: Floats) -> Iterator[Finding]:
    """Stays that went, with conviction, to one other room, unlike the other sessions of their own room."""
    scans, swaps, suspects = Counter(truth.room), Counter(zip(truth.room, guessed, strict=True)), []
    for rows in groups(factorize(truth.session, truth.room)):
        session, room = truth.session[rows[0]], truth.room[rows[0]]
        elsewhere = Counter(guessed[rows][(guessed[rows] != room) & (sure[rows] > 0.6)])
        for other, count in elsewhere.most_common(1):
            others_astray = swaps[room, other] - np.count_nonzero(guessed[rows] == other)
            unusual = others_astray < CONFUSED * (scans[room] - len(rows))
            if session and room and unusual and count >= max(6, 0.7 * len(rows)):
                suspects.append((count / len(rows), session, room, other))
    for share, session, room, other in sorted(suspects, reverse=True)[:MOST_FINDINGS]:
        message = f"Session {session} is labelled {room}, but {share:.0%} of it looks like {other}."
        yield Finding("mislabelled", (session, room, other), message, "If so, relabel, trim or remove it.")


def _weak_spots(truth: Scans, metres: Floats) -> Iterator[Finding]:
    squares = groups(factorize(truth.building, truth.floor, truth.x // SQUARE, truth.y // SQUARE))
    errors = sorted((-float(np.median(metres[rows])), i) for i, rows in enumerate(squares) if len(rows) >= 5)
    for error, square in errors[: MOST_FINDINGS // 2]:
        if -error > 2 * max(metres.mean(), 1.0):
            rows = squares[square]
            building, floor = truth.building[rows[0]], truth.floor[rows[0]]
            spot = f"x {truth.x[rows].mean():.0f}, y {truth.y[rows].mean():.0f}"
            spot += f" on floor {floor:.0f}" * (not np.isnan(floor)) + f" of building {building}" * bool(building)
            message = f"Around {spot}, test scans are typically {-error:.0f} m off."
            yield Finding("thin", (spot,), message, "Survey more points there.")
