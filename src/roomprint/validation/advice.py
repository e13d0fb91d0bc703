"""For a site that places its emitters: where one more, or which one room's lesson, would help most."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from roomprint.arrays import Floats, Ints, Texts, factorize, gather, groups, offsets
from roomprint.core.layout import Layout
from roomprint.core.readings import WEAKEST, Scan
from roomprint.validation.health import Finding
from roomprint.validation.metrics import FLOOR_HEIGHT

if TYPE_CHECKING:
    from scipy.spatial import KDTree

RANGE = 25.0  # metres, beyond which an emitter says little of neighbouring points
PER_DECADE_DB, NOISE_DB = 25.0, 5.0  # of the log-distance model by which placements are compared
POINTS_ACROSS, NEIGHBOURS = 4, 48  # points along each side of a room, and the nearest that each is compared with
FEWEST_SCANS = 100  # that show where the model is in doubt
LOUDEST_BY_DB = 6.0  # over all others, for an emitter to be in a room rather than next to it
CONTRADICTS_DB = 12.0  # by which a room hears another room's emitter better than its own
APART = 1e4  # metres between buildings


@dataclass(frozen=True)
class Overlaps:
    """Pairs of nearby points in different rooms, and how well emitters tell each pair apart.

    With μ the level that the log-distance model gives, a pair's overlap is its Bhattacharyya coefficient,
    exp(-Σ (μ₁ - μ₂)² / 8 NOISE_DB²), summed over the emitters.
    """

    tree: "KDTree"  # of the points
    room: Texts  # of each point
    start: Ints  # point `i` is paired with `other[start[i]:start[i + 1]]`
    other: Ints
    overlap: Floats  # of each pair

    @property
    def confusion(self) -> Floats:
        """Each point's overlap with other rooms."""
        return np.diff(np.append(0, self.overlap.cumsum())[self.start])

    def with_emitter(self, position: Floats) -> tuple[Ints, Floats]:
        """The pairs within its range, and the overlap that it would leave them."""
        near = np.array(self.tree.query_ball_point(position, RANGE), np.int64)
        start, pairs = gather(self.start, near)
        ends = np.repeat(near, np.diff(start)), self.other[pairs]
        a, b = (PER_DECADE_DB / 2 * np.log10(((self.tree.data[end] - position) ** 2).sum(axis=1) + 1) for end in ends)
        return pairs, self.overlap[pairs] * np.exp(-((a - b) ** 2) / (8 * NOISE_DB**2))

    @cached_property
    def middles(self) -> dict[str, Floats]:
        return {self.room[rows[0]]: self.tree.data[rows].mean(axis=0) for rows in groups(factorize(self.room))}

    @cached_property
    def best_addition(self) -> str:
        """The room in whose middle one more emitter removes the most overlap."""

        def removed(room: str) -> float:
            pairs, left = self.with_emitter(self.middles[room])
            return float((self.overlap[pairs] - left).sum())

        return max(self.middles, key=removed)


def advise(layout: Layout, taught: Collection[str], room: Texts, probability: Floats) -> Iterator[Finding]:
    """`room` and `probability` are the answers to recent scans, of which there may be none."""
    if not layout.emitters:
        return
    overlaps = _overlaps(layout)
    doubt: Counter[str] = Counter()
    if len(room) >= FEWEST_SCANS:
        shares, reason = zip(room, 1 - probability, strict=True), "Recent answers were most often in doubt in"
    elif overlaps:
        shares, reason = zip(overlaps.room, overlaps.confusion, strict=True), "The signals say least about"
    else:
        doors = [name for door in layout.doors for name in door]
        shares, reason = zip(doors, np.ones(len(doors)), strict=True), "The most doors lead to"
    for name, share in shares:
        doubt[name] += share
    in_doubt = [name for name, share in doubt.most_common() if share > 0]
    never_answered = [sensor.room for sensor in layout.sensors if sensor.room not in doubt]
    equipped = {emitter.room for emitter in layout.emitters}
    # A room with an emitter is found without a lesson. Its doubt is mostly that of a neighbour without one.
    ranked = sorted(filter(None, (*in_doubt, *never_answered)), key=equipped.__contains__)

    wanting = overlaps.best_addition if overlaps else next((name for name in ranked if name not in equipped), "")
    if wanting:
        message = f"One more receiver or access point would help most in {wanting}."
        yield Finding("receiver", (wanting,), message, "Put it near the middle of the room, and say where it is.")
    if lesson := next((name for name in ranked if name not in taught), ""):
        message = f"A lesson would help most in {lesson}."
        why = f"{reason} it, of the rooms that have had none."
        if lesson not in equipped:
            why = "It has had none, and has no receiver or access point."
        yield Finding("lesson", (lesson,), message, f"{why} Walk around it.")


def twins(layout: Layout, heard: Mapping[str, Scan]) -> Iterator[Finding]:
    """Rooms that were placed under one name and taught under another. `heard` is each taught room's fingerprint."""
    placed = {emitter.id: emitter.room for emitter in layout.emitters if emitter.room and emitter.x is None}
    for emitter, named in placed.items():
        room = max(heard, key=lambda room: heard[room].get(emitter, WEAKEST), default=named)
        if named not in heard and room not in placed.values() and emitter in heard[room]:
            others = (dbm for other, dbm in heard[room].items() if other != emitter)
            if heard[room][emitter] - max(others, default=WEAKEST) >= LOUDEST_BY_DB:
                message = f"What was taught as {room} sounds like {named}: its loudest emitter, {emitter}, is there."
                yield Finding("twin", (named, room), message, "If they are one room, give them one name.")


def contradictions(layout: Layout, heard: Mapping[str, Scan]) -> Iterator[Finding]:
    """Taught rooms that sound like another room of the layout. `heard` is each taught room's fingerprint."""
    placed = {emitter.id: emitter.room for emitter in layout.emitters if emitter.room}
    for room, scan in heard.items():
        levels = {emitter: dbm for emitter, dbm in scan.items() if emitter in placed}
        if own := [dbm for emitter, dbm in levels.items() if placed[emitter] == room]:
            loudest = max(levels, key=levels.__getitem__)
            if levels[loudest] - max(own) >= CONTRADICTS_DB:
                message = f"What was taught as {room} sounds like {placed[loudest]}, by where the emitters are placed."
                advice = f"If a lesson or a correction for {room} was a mistake, remove it. Otherwise check the places."
                yield Finding("contradicted", (room, placed[loudest]), message, advice)


@lru_cache(maxsize=4)  # a server checks the same layout again and again
def _overlaps(layout: Layout) -> Overlaps | None:
    """None unless two rooms are outlined."""
    import shapely  # both are slow to import
    from scipy.spatial import KDTree

    buildings = sorted({o.building for o in layout.outlines} | {e.building for e in layout.emitters})
    spots, names = [], list[str]()
    for outline in layout.outlines:
        low, high = np.min(outline.points, axis=0), np.max(outline.points, axis=0)
        x, y = (axis.ravel() for axis in np.meshgrid(*np.linspace(low, high, 2 * POINTS_ACROSS + 1)[1::2].T))
        inside = shapely.contains_xy(shapely.Polygon(outline.points, outline.holes), x, y)
        height = outline.floor * FLOOR_HEIGHT + buildings.index(outline.building) * APART
        spots += [(east, north, height) for east, north in zip(x[inside], y[inside], strict=True)]
        names += [outline.room] * int(inside.sum())
    if len(set(names)) < 2:
        return None
    points, room = np.array(spots), np.array(names, object)
    near = np.asarray((tree := KDTree(points)).query(points, min(NEIGHBOURS, len(points)))[1])
    number = factorize(room)
    paired = number[near] != number[:, None]
    overlaps = Overlaps(tree, room, offsets(paired.sum(axis=1)), near[paired], np.ones(paired.sum()))
    for emitter in layout.emitters:
        height = emitter.floor * FLOOR_HEIGHT + buildings.index(emitter.building) * APART
        position = overlaps.middles.get(emitter.room) if emitter.x is None else np.array([emitter.x, emitter.y, height])
        if position is not None:
            pairs, left = overlaps.with_emitter(position)
            overlaps.overlap[pairs] = left
    return overlaps
