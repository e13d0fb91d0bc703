"""A prior on the radio map, from where the emitters are: a modelled scan for each spot of the layout.

    level(spot, e) = power + offset(e) - 10 · exponent · log10(d) - floor_loss · floors - wall_loss · [other room]
                     - clutter · d + shadowing(spot, e)

This is the log-distance model with floor and wall factors (Seidel and Rappaport 1992). Its coefficients are a ridge
regression on the labelled scans, towards usual values, and the shadowing is their residual, smoothed over nearby spots.
Without positions, the distance d grows with each door.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from roomprint.arrays import Floats, Ints, factorize
from roomprint.core import geometry
from roomprint.core.layout import Layout
from roomprint.core.names import identity
from roomprint.core.scans import MODELLED, TAUGHT, Readings, Scans
from roomprint.learning.space import Spots, doors_between, emitter_spots, needed, points, reachable
from roomprint.validation.fingerprints import fingerprints

# Power in dBm at 1 m, the exponent, floor loss and wall loss in dB, and clutter in dB a metre.
USUAL = np.array([-55.0, 2.2, 12.0, 3.0, 0.1])
DEVIATIONS = np.array([15.0, 0.1, 5.0, 0.7, 0.02])  # of those, between sites
OFFSET_DB, SHADOWING_DB = 4.0, 6.0  # deviations, between emitters and between spots
HEIGHT, STOREY, ROOM = 1.2, 3.5, 4.0  # metres: from an emitter to a device beneath it, of a floor, and across a room
NEXT_DOOR = 10.0  # dB below an emitter's level in its own room
FAR = 20.0  # dB below a room's loudest emitter, from which on another is not next door
ELSEWHERE = 100.0  # metres to another building
CORRELATION_LENGTH = 2.0  # metres, of the shadowing
PRIOR_VISITS = 2.0  # what the model is worth at a spot, against the scans around it
ADRIFT = 0.1  # the weight of a level at a distance that is only guessed
WEIGHT = 0.3  # of a modelled scan
SPOT_CORRELATION = 0.3  # between the scans of one spot, which share its shadowing
FAINTEST_DBM, LEAST_CHANCE = -100.0, 0.3  # of an emitter that a modelled scan hears
FEW_EMITTERS = 16  # so that all are in reach, even of a room with no known way to them


def modelled_scans(layout: Layout, known: Scans) -> Scans:
    """`known` are labelled scans, perhaps none, that list the layout's emitters among their own."""
    number = {identity(name): e for e, name in enumerate(known.emitters)}
    placed = np.array([number.get(identity(emitter.id), -1) for emitter in layout.emitters], int)
    sources = emitter_spots(layout)
    spots = reachable(layout, sources, known)
    sources, placed = sources.take(np.flatnonzero(placed >= 0)), placed[placed >= 0]
    features = _features(layout, spots, sources)
    visits, heard, sums = _at_spots(known, spots)
    _reciprocate(spots, sources, placed, visits, heard, sums)

    # Where the layout says nothing of an emitter, it is expected as it was heard on the whole.
    level = np.broadcast_to(sums.sum(axis=0) / (heard.sum(axis=0) + 1e-9), heard.shape).copy()
    chance = np.broadcast_to(heard.sum(axis=0) / (visits.sum() + 1e-9), heard.shape).copy()
    unrelated = features[..., -1] < -ROOM * ELSEWHERE
    # From a room with no known way to an emitter, a level says more of the distance than of the emitter.
    adrift = np.isinf(doors_between(layout, spots.room, sources.room)) & np.isnan(spots.x)[:, None]
    telling = np.where(adrift, ADRIFT, 1.0) * ~unrelated
    trend = _trend(features, heard[:, placed] * telling, sums[:, placed] * telling)
    audible = trend > FAINTEST_DBM
    # An emitter that is placed but never heard is switched off, or misspelt.
    working = np.minimum((heard[:, placed].sum(axis=0) + 1) / (0.1 * visits @ audible + 1), 1)
    level[:, placed] = np.where(unrelated, level[:, placed], trend)
    chance[:, placed] = np.where(unrelated, chance[:, placed], audible * working)
    near = _nearness(spots)
    level += near @ (sums - heard * level) / (near @ heard + PRIOR_VISITS)
    chance = (near @ heard + PRIOR_VISITS * chance) / ((near @ visits)[:, None] + PRIOR_VISITS)

    rows, spots = needed(spots, known.take(known.origin == TAUGHT))
    level, chance = level[rows], chance[rows]
    rows, level = _by_each_emitter(spots, sources, placed, level)
    spots, chance = spots.take(rows), chance[rows]
    rows, level, chance = _beside_taught(spots, sources, placed, level, chance, known.take(known.origin == TAUGHT))
    spots = spots.take(rows)
    spot, emitter = np.nonzero(chance > LEAST_CHANCE)
    readings = Readings.of(len(rows), spot, emitter.astype(np.int32), level[spot, emitter].clip(max=-1).astype("f4"))
    labels: dict[str, Any] = spots._asdict()
    if len(known) and not known.has("floor") and not np.nan_to_num(spots.floor).any():
        labels["floor"] = None
    scans = Scans.from_dicts([{}] * len(rows), weight=WEIGHT, origin=MODELLED, **labels)
    scans = replace(scans, emitters=known.emitters, kinds=known.kinds, readings=readings)
    return scans.take(scans.readings.heard > 0)


def _by_each_emitter(spots: Spots, sources: Spots, placed: Ints, level: Floats) -> tuple[Ints, Floats]:
    """A room with several emitters gets a spot by each, from which the others sound like those next door.

    So more receivers do not make a room likelier. Gives the row that each spot comes from, and its levels.
    """
    rows, more = list(range(len(level))), []
    for row in np.flatnonzero(np.isnan(spots.x)).tolist():
        inside = sources.room == spots.room[row]
        own = placed[inside]
        if len(own) > 1 and not inside.all():
            parts = np.tile(level[row], (len(own), 1))
            parts[:, own] = np.where(np.eye(len(own)), level[row, own], level[row, placed[~inside]].max())
            level[row] = parts[0]
            rows += [row] * (len(own) - 1)
            more.append(parts[1:])
    return np.array(rows, np.int64), np.vstack([level, *more])


def _beside_taught(
    spots: Spots, sources: Spots, placed: Ints, level: Floats, chance: Floats, taught: Scans
) -> tuple[Ints, Floats, Floats]:
    """An untaught room sounds much like the taught one that hears its emitter best, with their own emitters swapped.

    It gets a spot of that kind. Otherwise the one real map nearby would win over the rough one even in that room.
    For the same reason, the part of a taught room that no lesson showed is not by another room's emitter. A taught
    room without an emitter is known from its lessons alone, and has none to swap with a room that is not next door.
    It lies beyond the room whose emitter it hears best, where all are louder, which would pass for a device's gain.
    """
    names, room = np.unique(taught.room, return_inverse=True)
    whole = np.isnan(spots.x)
    if not (whole.any() and any(names)):
        return np.arange(len(level)), level, chance
    heard = fingerprints(taught.readings, room).dense(level.shape[1], -np.inf)
    heard[names == ""] = -np.inf
    bare = ~np.isin(names, sources.room)
    far = heard < heard[:, placed].max(axis=1, keepdims=True, initial=-np.inf) - FAR
    nearness = np.where(bare[:, None] & far, -np.inf, heard)
    loudest = level[whole][:, placed].max(axis=0)
    for row in np.flatnonzero(whole & np.isin(spots.room, names)):
        foreign = sources.room != spots.room[row]
        level[row, placed[foreign]] = np.minimum(level[row, placed], loudest - NEXT_DOOR)[foreign]
    kept = np.flatnonzero(~(whole & np.isin(spots.room, names[bare])))
    rows, copies = kept.tolist(), []
    for source, emitter in enumerate(placed):
        own, beside = np.flatnonzero(whole & (spots.room == sources.room[source])), nearness[:, emitter].argmax()
        if len(own) and sources.room[source] not in names and np.isfinite(nearness[beside, emitter]):
            copy = heard[beside].copy()
            theirs = placed[sources.room == names[beside]]
            copy[theirs] = np.minimum(copy[theirs], copy[emitter])
            rise = max(loudest[source] - copy[emitter], 0.0)
            if bare[beside] and copy[emitter] == copy[placed].max():
                copy += rise
            else:
                copy[emitter] += rise
            rows.append(own[0])
            copies.append(copy)
    return np.array(rows, int), np.vstack([level[kept], *copies]), np.vstack([chance[kept], *map(np.isfinite, copies)])


def _reciprocate(spots: Spots, sources: Spots, placed: Ints, visits: Floats, *tables: Floats) -> None:
    """Fill in rooms that have no scans: if one room hears another's emitter, that one hears this one's as well."""
    whole_room = {spots.room[spot]: spot for spot in np.flatnonzero(np.isnan(spots.x)).tolist()}
    home = np.array([whole_room.get(room, -1) for room in sources.room], int)
    pairs, unvisited = np.ix_(home[home >= 0], placed[home >= 0]), visits[home[home >= 0], None] == 0
    for table in tables:
        table[pairs] += table[pairs].T * unvisited


def _features(layout: Layout, spots: Spots, sources: Spots) -> Floats:
    """Spots x emitters x the factors of the coefficients."""
    doors = doors_between(layout, spots.room, sources.room)
    floors = np.abs(spots.floor[:, None] - sources.floor)
    flat = np.hypot(spots.x[:, None] - sources.x, spots.y[:, None] - sources.y)
    distance = np.hypot(flat, STOREY * floors) + ELSEWHERE * (spots.building[:, None] != sources.building)
    by_doors = ROOM * (0.5 + np.where(np.isinf(doors), 2 if len(sources.x) <= FEW_EMITTERS else ELSEWHERE, doors))
    distance = np.hypot(np.where(np.isnan(flat), by_doors, distance), HEIGHT)
    walled = (doors > 0) & (spots.room != "")[:, None] & (sources.room != "")
    factors = np.ones_like(distance), -10 * np.log10(distance), -floors * np.isfinite(flat), -1.0 * walled, -distance
    return np.stack(factors, axis=-1, dtype=np.float32)


def _at_spots(known: Scans, spots: Spots) -> tuple[Floats, Floats, Floats]:
    """The independent visits to each spot, and for spots x emitters those that heard it and the sum of their levels.

    A scan with a position counts at its nearest spot. One without is shared among the spots of its room.
    """
    size, on_grid = len(spots.x), np.flatnonzero(np.isfinite(spots.x))
    placed = np.flatnonzero(known.positioned & bool(len(on_grid)))
    grid, taken = points(spots, known)
    spot: Ints = placed[:0]
    if len(placed):
        metres, nearest = geometry.nearest(grid[on_grid], taken[placed], 1)
        close = metres[:, 0] < 2 * ROOM
        placed, spot = placed[close], on_grid[nearest[close, 0]]
    room = factorize(np.append(spots.room, known.room))
    rooms, roomed = room.max() + 1, np.setdiff1d(np.flatnonzero(known.given("room")), placed)
    direct = csr_array((known.weight[placed], (spot, placed)), (size, len(known)))
    by_room = csr_array((known.weight[roomed], (room[size + roomed], roomed)), (rooms, len(known)))
    shared = csr_array((1 / np.bincount(room[:size])[room[:size]], (np.arange(size), room[:size])), (size, rooms))

    def total(values: csr_array) -> Floats:
        return np.asarray((direct @ values + shared @ (by_room @ values)).toarray())

    start, emitter, rssi = known.readings
    count = total(csr_array(np.ones((len(known), 1))))
    heard, sums = (
        total(csr_array((v, emitter, start), (len(known), len(known.emitters)))) for v in (rssi * 0 + 1, rssi)
    )
    independent = 1 / (1 + SPOT_CORRELATION * count)
    return (count * independent)[:, 0], heard * independent, sums * independent


def _trend(features: Floats, heard: Floats, sums: Floats) -> Floats:
    """The level without shadowing, spots x emitters. The coefficients and the offsets are solved for in turn."""
    spot, emitter = np.nonzero(heard)
    design, weight = features[spot, emitter].astype(float), heard[spot, emitter] / SHADOWING_DB**2
    level, offset = sums[spot, emitter] / heard[spot, emitter], np.zeros(heard.shape[1])
    precision = (design.T * weight) @ design + np.diag(DEVIATIONS**-2)
    for _ in range(10):
        coefficients = np.linalg.solve(
            precision, (design.T * weight) @ (level - offset[emitter]) + USUAL / DEVIATIONS**2
        )
        total, evidence = (
            np.bincount(emitter, v, len(offset)) for v in (weight * (level - design @ coefficients), weight)
        )
        offset = total / (evidence + OFFSET_DB**-2)
    return np.asarray(features @ coefficients + offset)


def _nearness(spots: Spots) -> csr_array:
    """Spots x spots: a Gaussian kernel of their distance."""
    on_grid, size = np.flatnonzero(np.isfinite(spots.x)), len(spots.x)
    alone = np.setdiff1d(np.arange(size), on_grid)
    near = csr_array((np.ones(len(alone)), (alone, alone)), (size, size))
    if len(on_grid):
        grid = geometry.points(factorize(spots.building, spots.floor), spots.x, spots.y)[on_grid]
        metres, nearest = geometry.nearest(grid, grid, 32)
        kernel = np.exp(-((metres / CORRELATION_LENGTH) ** 2) / 2).ravel()
        near = near + csr_array(
            (kernel, (np.repeat(on_grid, nearest.shape[1]), on_grid[nearest.ravel()])), (size, size)
        )
    return near
