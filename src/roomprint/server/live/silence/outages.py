"""Periods in which nobody listened."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

REMEMBERED = 32  # outages of the server, and of each receiver


class Outage(NamedTuple):
    start: float
    end: float = math.inf  # while it lasts

    @property
    def lasts(self) -> bool:
        return self.end == math.inf


def union(outages: Iterable[Outage]) -> list[Outage]:
    """In order, with those that touch made one."""
    joined: list[Outage] = []
    for outage in sorted(outages):
        if joined and outage.start <= joined[-1].end:
            joined[-1] = Outage(joined[-1].start, max(joined[-1].end, outage.end))
        else:
            joined.append(outage)
    return joined


def intersection(some: Sequence[Outage], others: Sequence[Outage]) -> list[Outage]:
    overlaps = (Outage(max(one.start, other.start), min(one.end, other.end)) for one in some for other in others)
    return [overlap for overlap in overlaps if overlap.start < overlap.end]


def within(outages: Sequence[Outage], start: float, end: float) -> list[Outage]:
    return intersection(outages, [Outage(start, end)])


def seconds(outages: Iterable[Outage]) -> float:
    """Of outages that have ended and do not overlap."""
    return sum(outage.end - outage.start for outage in outages)


def added(outages: Sequence[Outage], new: Outage) -> tuple[Outage, ...]:
    """The latest few, once `new` has ended. Any that lie after it were noted by a clock that was ahead."""
    past = within([*outages, new], -math.inf, new.end)
    return tuple(union(past)[-REMEMBERED:])
