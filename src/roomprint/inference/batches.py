"""Sharing a table of scans out among the cores, or a cluster, in pieces of bounded size."""

import logging
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from os import cpu_count, getpid

import numpy as np

from roomprint.arrays import Floats, Ints, first_rows
from roomprint.core.errors import RoomprintError
from roomprint.core.pedometer import NO_PACES, PACE, Paces
from roomprint.core.progress import progress
from roomprint.core.scans import Scans
from roomprint.inference.decision import Decisions
from roomprint.inference.locator import Locator, Mode
from roomprint.inference.phones import UNMATCHED, Paced, Phones, paces_of
from roomprint.places import Queries
from roomprint.tracking.state import States, TrackState, stacked, unstacked
from roomprint.tracking.walk import ASSUMED_INTERVAL, Steps

log = logging.getLogger(__name__)

SMALLEST_BATCH, BATCH = 32, 512  # queries scored in one call
STRETCH = 8192  # steps of a walk that are replayed together

Tracks = dict[tuple[str, str], TrackState]  # by device and session


def locate_each(locator: Locator, queries: Queries) -> Decisions:
    cores = min(cpu_count() or 1, queries.size // SMALLEST_BATCH)
    if cores <= 1 and queries.size <= BATCH:
        return locator.locate(queries)
    cuts = np.linspace(0, queries.size, cores * math.ceil(queries.size / BATCH / cores) + 1, dtype=int).tolist()
    jobs = [_threads(getpid()).submit(locator.locate, queries.between(a, b)) for a, b in pairwise(cuts)]
    try:
        return Decisions.concat([job.result() for job in progress(jobs, "Locating")])
    finally:
        for job in jobs:
            job.cancel()


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """They are kept, with their scratch. A forked process needs its own."""
    return ThreadPoolExecutor(cpu_count(), "locator")


def follow_each(
    locator: Locator, scans: Scans, queries: Queries, tracks: Tracks, mode: Mode, paces: Paced | None = None
) -> Decisions:
    """Decide every walk in the table, going on from `tracks` and updating them. `queries` are the scans, encoded."""
    from joblib import Parallel, delayed, effective_n_jobs  # only tracking and fitting pay for the import

    if not len(scans):
        return locator.locate(queries)
    order, start = scans.walks()
    keys = [(scans.device[row], scans.session[row]) for row in order[start[:-1]]]
    before, queries = [tracks.get(key, TrackState()) for key in keys], queries.take(order)
    time = scans.time[order]
    for state, (a, b) in zip(before, pairwise(start), strict=True):
        time[a:b] = _filled(time[a:b], state.time)
    silent = scans.readings.heard + (scans.ranges.readings.heard if scans.ranges else 0) == 0
    steps, phones = Steps.of(time, queries, silent[order]), None
    if paces is not None:
        phones = Phones(start, paces_of(paces, keys, start, time), [state.cloud for state in before])
        steps = phones.with_heights(steps)
        if not (tracks or any(map(len, phones.paces))):
            log.warning("No inertial sample belongs to these scans, so there are no steps. %s", UNMATCHED)
    # A job takes the walks that begin within its share of the steps.
    share = min(STRETCH, len(scans) / effective_n_jobs(-1))
    cuts = [*first_rows((start[:-1] // share).astype(int)).tolist(), len(keys)]
    states, batches = stacked(before), []
    for v, w in pairwise(cuts):
        rows = np.arange(start[v], start[w])
        batches.append((states[v:w], start[v : w + 1] - start[v], steps.take(rows), queries.take(rows)))
    jobs = Parallel(-1 if len(batches) > 1 else 1, prefer="threads", return_as="generator")(
        delayed(_follow)(locator, *batch, mode) for batch in batches
    )
    results = [done for _, done in zip(progress(batches, "Tracking"), jobs, strict=True)]
    decisions = Decisions.concat([decisions for decisions, _ in results])
    after = unstacked(np.concatenate([states for _, states in results]))
    if phones:
        phones.reckon(locator, steps, queries, decisions, mode == "live")
        after = list(map(TrackState.with_cloud, after, phones.clouds))
    tracks.update(zip(keys, after, strict=True))
    return decisions.take(np.argsort(order))


def follow_once(
    locator: Locator,
    model: int,
    before: Sequence[TrackState],
    steps: Steps,
    queries: Queries,
    paces: Sequence[Paces | None],
) -> tuple[Decisions, list[TrackState]]:
    """One live step for each track, whose state then belongs to that `model`."""
    states, each = stacked(before), np.arange(len(before) + 1)
    states["model"] = model
    if not any(state.cloud or (own is not None and len(own)) for state, own in zip(before, paces, strict=True)):
        return locator.follow(states, each, steps, queries, "live"), unstacked(states)
    if any(own is not None and getattr(own, "dtype", None) != PACE for own in paces):
        raise RoomprintError("Paces are what `Pedometer.count` makes of a phone's samples. Pass those.")
    phones = Phones(each, [NO_PACES if own is None else own for own in paces], [state.cloud for state in before])
    decisions = locator.follow(states, each, phones.with_heights(steps), queries, "live")
    phones.reckon(locator, steps, queries, decisions, live=True)
    return decisions, list(map(TrackState.with_cloud, unstacked(states), phones.clouds))


def _follow(
    locator: Locator, states: States, start: Ints, steps: Steps, queries: Queries, mode: Mode
) -> tuple[Decisions, States]:
    """Only the last walk can be longer than a stretch. It is cut into equal ones."""
    cuts = np.linspace(start[-2], start[-1], math.ceil((start[-1] - start[-2]) / STRETCH) + 1, dtype=int)
    states, first = states.copy(), np.append(start[:-1], cuts[1])
    parts = [locator.follow(states, first, steps.take(np.arange(cuts[1])), queries.between(0, cuts[1]), mode)]
    for a, b in pairwise(cuts[1:]):
        stretch = np.array([0, b - a]), steps.take(np.arange(a, b)), queries.between(a, b)
        parts.append(locator.follow(states[-1:], *stretch, mode))
    return Decisions.concat(parts), states


def _filled(time: Floats, before: float) -> Floats:
    """A walk's times, where the missing ones, which sort last, follow on at the assumed interval.

    None lies before the piece of the walk that was already followed.
    """
    missing: Ints = np.cumsum(np.isnan(time))
    latest = np.nanmax(time, initial=before if math.isfinite(before) else 0.0)
    return np.where(missing > 0, latest + ASSUMED_INTERVAL * missing, np.maximum(time, before))
