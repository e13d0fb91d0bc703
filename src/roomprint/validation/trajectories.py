"""The room-tracking paper's stop-and-go trajectories: walks strung together from held-out scans."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from roomprint.arrays import Ints, factorize, first_rows, groups
from roomprint.core.errors import RoomprintError
from roomprint.core.scans import Scans

INTERVAL = 2.0  # seconds between scans
WALKS, STOPS, STAY = 9, 23, 50  # as in the paper


def stop_and_go(
    scans: Scans,
    doors: Sequence[tuple[str, str]] = (),
    walks: int = WALKS,
    stops: int = STOPS,
    stay: int = STAY,
    seed: int = 0,
) -> tuple[Ints, Scans]:
    """Walks of `stops` rooms, with `stay` scans drawn at random in each; and the row that each scan was drawn from.

    They follow the doors, if any. In the last third of the walks, a quarter of the rooms passed leave no scans.
    """
    rng = np.random.default_rng(seed)
    room = factorize(scans.room)
    rows_of = {name: rows for name, rows in zip(scans.room[first_rows(room)], groups(room), strict=True) if name}
    if not rows_of:
        raise RoomprintError("Stop-and-go trajectories need scans labelled with rooms. Use another split.")
    rooms = list(rows_of)
    beyond = defaultdict(list)
    for one, other in doors:
        beyond[one].append(other)
        beyond[other].append(one)
    drawn, sessions = [], []
    for walk in range(walks):
        here = rooms[rng.integers(len(rooms))]
        has_gaps = walk >= walks - walks // 3
        for stop in range(stops):
            missed = has_gaps and stop > 0 and rng.random() < 0.25
            if here in rows_of and not missed:
                drawn.append(rng.choice(rows_of[here], stay, replace=len(rows_of[here]) < stay))
                sessions += [f"trajectory-{walk + 1}"] * stay
            onward = beyond[here] or rooms
            here = onward[rng.integers(len(onward))]
    rows = np.concatenate(drawn)
    return rows, scans.take(rows).with_columns(session=sessions, time=INTERVAL * np.arange(len(rows)))
