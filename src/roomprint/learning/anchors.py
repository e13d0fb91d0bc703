"""Where the anchors are and how they err, from a survey, a layout, or a layout and use. See `evidence.ranges`.

Each anchor's position, height, offset and scale are a robust least-squares fit to the surveyed spots, under priors; the
layout's position is one of them. What is left is kriged into a map of detours:

    cov(residual(x), residual(x')) = v · (share · exp(-|x - x'| / length) + (1 - share) · [x = x'])

The share and the length are those of the greatest marginal likelihood over all anchors. The error's variance is that
of single ranges at each spot, with that spot left out of the map.
"""

from copy import deepcopy
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from roomprint.arrays import Floats, Ints, first_rows, groups
from roomprint.core import geometry
from roomprint.core.layout import Emitter
from roomprint.core.raster import Points, Raster, cell_centres, cell_keys, disc
from roomprint.core.scans import Readings, Scans
from roomprint.evidence.ranges import GROWTH, Anchors, Measured, log_density
from roomprint.places import Places

STOREY, ELSEWHERE = 3.5, 100.0  # metres: of a floor, and to another building

# Priors
USUAL, DEVIATIONS = np.array([1.0, 0.0, 1.0]), np.array([1.5, 5.0, 0.3])  # of an anchor's height, offset and scale
PLACED, UNPLACED = 0.2, 30.0  # metres: the deviation of a position that the layout does or does not give
USUAL_ERROR, USUAL_SPOTS = 0.35, 4.0  # metres, and the spots that it is worth
UNKNOWN_OFFSET = 0.7  # metres that it adds to the error of an anchor that is only placed
SURVEYED_SHIFT, UNSURVEYED_SHIFT = 0.25, 0.5  # the chance that a device has one
UNSURVEYED_EXACT = 0.25
FEWEST_SPOTS, MOST_SPOTS = 4, 300  # to locate an anchor by, and to map its detours from
SHARES, LENGTHS = (0.2, 0.4, 0.6, 0.8, 0.95), (1.0, 2.0, 4.0, 8.0)
EXTENT = 0.75  # of a place, against the spacing of the places
MOST_USE = 300  # scans that the offsets of placed anchors are learned from


class Spots(NamedTuple):
    """Where one anchor was ranged."""

    storey: Ints
    points: Points
    metres: Floats  # the median at each
    of_reading: Ints
    readings: Floats

    @classmethod
    def of(cls, storey: Ints, points: Points, metres: Floats) -> "Spots":
        cell = 0.25
        while len(np.unique(keys := cell_keys(storey, points, cell))) > max(MOST_SPOTS, 4 * len(set(storey))):
            cell *= 1.4
        spot = np.unique(keys, return_inverse=True)[1]
        rows = groups(spot)
        centres, medians = np.array([points[r].mean() for r in rows]), np.array([np.median(metres[r]) for r in rows])
        return cls(storey[first_rows(spot)], centres, medians, spot, metres)

    @property
    def apart(self) -> Floats:
        return _apart(self.storey, self.points, self)


def placed_anchors(places: Places, placed: list[Emitter | None]) -> Anchors:
    """`placed` has the layout's entry for each anchor, if that gives a position."""
    count, floors, mapped = len(placed), np.nan_to_num(places.floors), places.positioned
    points, rise = np.full(count, np.nan, complex), np.zeros((count, len(floors)))
    for number, emitter in enumerate(placed):
        if emitter:
            away = ELSEWHERE * (np.array(places.buildings) != emitter.building) * any(places.buildings)
            points[number] = complex(emitter.x or 0, emitter.y or 0)
            rise[number] = USUAL[0] + STOREY * (emitter.floor - floors) + away
    return Anchors(
        points,
        rise,
        offset=np.zeros(count),
        scale=np.ones(count),
        variance=np.full(count, USUAL_ERROR**2 + UNKNOWN_OFFSET**2),
        detours=(None,) * count,
        shifted=UNSURVEYED_SHIFT,
        exact=UNSURVEYED_EXACT,
        extent=EXTENT * geometry.spacing(places.storey[mapped], places.x[mapped], places.y[mapped]),
    )


def surveyed_anchors(placed: Anchors, places: Places, survey: Scans, ranges: Readings) -> Anchors:
    """`ranges` are those of the survey, numbered like the anchors."""
    anchors, storey, points = deepcopy(placed), places.numbers(survey)[1], survey.x + 1j * survey.y
    ranges = ranges.keep((survey.positioned & (storey >= 0))[ranges.scan])
    scan, surveyed = ranges.scan, dict[int, Spots]()
    for number, own in enumerate(groups(ranges.emitter) if len(scan) else ()):
        if len(own):
            spots = Spots.of(storey[scan[own]], points[scan[own]], ranges.value[own].astype(float))
            if np.isfinite(anchors.points[number]) or len(spots.points) >= FEWEST_SPOTS:
                surveyed[number] = spots
                _locate(anchors, number, spots, np.nan_to_num(places.floors))
    return _with_detours(anchors, surveyed) if surveyed else anchors


def _locate(anchors: Anchors, number: int, spots: Spots, floors: Floats) -> None:
    """An anchor that is not placed is sought from all around the spot that is nearest to it."""
    from scipy.optimize import least_squares  # slow to import, and few sites have ranges

    nearest, is_placed = spots.metres.argmin(), np.isfinite(anchors.points[number])
    centre = anchors.points[number] if is_placed else spots.points[nearest]
    rise = anchors.rise[number] - USUAL[0] if is_placed else STOREY * (floors[spots.storey[nearest]] - floors)
    usual, deviations = np.append((0, 0), USUAL), np.append([PLACED if is_placed else UNPLACED] * 2, DEVIATIONS)
    error = USUAL_ERROR * np.sqrt(1 + np.abs(spots.metres) / GROWTH)

    def residuals(guess: Floats) -> Floats:
        x, y, height, offset, scale = guess
        distance = np.hypot(np.abs(spots.points - centre - complex(x, y)), rise[spots.storey] + height)
        misfit = (spots.metres - offset - scale * distance) / error
        return np.append(_robust(misfit), (guess - usual) / deviations)

    around = max(spots.metres[nearest], 1) * np.exp(2j * np.pi * (np.arange(6) + 0.3) / 6)
    fits = [least_squares(residuals, [start.real, start.imag, *USUAL]) for start in ([0j] if is_placed else around)]
    x, y, height, anchors.offset[number], anchors.scale[number] = min(fits, key=lambda fit: fit.cost).x
    anchors.points[number], anchors.rise[number] = centre + complex(x, y), rise + height


def _robust(misfit: Floats) -> Floats:
    """So that least squares gives it Cauchy's loss, while the priors beside it stay Gaussian."""
    return np.asarray(np.sign(misfit) * np.sqrt(np.log1p(4 * misfit**2)))


def _with_detours(anchors: Anchors, surveyed: dict[int, Spots]) -> Anchors:
    misfits, clipped = {}, {}
    for number, spots in surveyed.items():
        misfits[number] = spots.metres - anchors.expected(np.array([number]), spots.storey, spots.points)[0]
        limit = 4 * np.median(np.abs(misfits[number])) + 0.05
        clipped[number] = misfits[number].clip(-limit, limit)
    richest = sorted(surveyed, key=lambda number: -len(clipped[number]))[:12]
    share, length = max(
        product(SHARES, LENGTHS),
        key=lambda tried: sum(_log_evidence(surveyed[number], clipped[number], *tried) for number in richest),
    )

    detours, errors = list(anchors.detours), {}
    for number, spots in surveyed.items():
        precision = np.linalg.inv(_correlation(spots, share, length))
        weights = precision @ clipped[number]
        predicted = clipped[number] - weights / precision.diagonal()  # with each spot left out
        expected = spots.metres - misfits[number]
        error = spots.readings - (expected + predicted)[spots.of_reading]
        errors[number] = error / np.sqrt(1 + (expected - anchors.offset[number]).clip(0) / GROWTH)[spots.of_reading]
        variance = (clipped[number] @ weights + USUAL_SPOTS * USUAL_ERROR**2) / (len(weights) + USUAL_SPOTS)
        detours[number] = _detours(spots, weights, share, length, share * variance)

    usual = _variance(np.concatenate(list(errors.values())), sum(map(len, clipped.values())) / 5, USUAL_ERROR**2)
    for number, error in errors.items():
        anchors.variance[number] = _variance(error, len(clipped[number]) / 5, usual)
    return replace(anchors, detours=tuple(detours), shifted=SURVEYED_SHIFT, exact=0.0)


def _apart(storey: Ints, points: Points, spots: Spots) -> Floats:
    return np.asarray(np.abs(points[:, None] - spots.points) + geometry.APART * (storey[:, None] != spots.storey))


def _correlation(spots: Spots, share: float, length: float) -> Floats:
    return np.asarray(share * np.exp(-spots.apart / length) + (1 - share) * np.eye(len(spots.points)))


def _log_evidence(spots: Spots, residual: Floats, share: float, length: float) -> float:
    """With the variance v at its best."""
    correlation = _correlation(spots, share, length)
    misfit = residual @ np.linalg.solve(correlation, residual) + 1e-9
    return float(-len(residual) * np.log(misfit) - np.linalg.slogdet(correlation)[1]) / 2


def _detours(spots: Spots, weights: Floats, share: float, length: float, variance: float) -> Raster:
    """The error's variance holds among the spots. Away from them, that of the detours is added."""
    spacing = geometry.spacing(spots.storey, spots.points.real, spots.points.imag)
    cell = max(spacing / 3, 0.3)
    around = cell_centres(spots.points, cell)[:, None] + cell * disc(7)
    keys, first = np.unique(cell_keys(spots.storey[:, None], around, cell), return_index=True)
    apart = _apart(spots.storey[first // around.shape[1]], around.ravel()[first], spots)
    doubt = 1 - np.exp(-2 * np.maximum(apart.min(axis=1) - spacing, 0) / length)
    values = np.column_stack((share * np.exp(-apart / length) @ weights, variance * doubt))
    return Raster(cell, keys, np.vstack((values, (0, variance))).astype(np.float32))


def _variance(errors: Floats, worth: float, usual: float) -> float:
    """The likeliest, shrunk to the usual one as if that were worth 1 against the errors' `worth`."""
    tried = np.geomspace(0.02, 5, 60) ** 2
    sample = errors[:: len(errors) // 2000 + 1, None]
    best = tried[log_density(sample, tried).sum(axis=0).argmax()]
    return float(np.exp((worth * np.log(best) + np.log(usual)) / (worth + 1)))


def calibrated_by_use(anchors: Anchors, measured: list[Measured], storey: Ints, points: Points) -> Anchors:
    """With the offsets and the error of unsurveyed anchors, fitted together with the positions of unlabelled scans.

    Each scan has four ranges or more, and `points` are first guesses.
    """
    from scipy.optimize import least_squares
    from scipy.sparse import coo_array

    anchor, metres = (np.concatenate(column) for column in zip(*measured, strict=True))
    scan = np.repeat(np.arange(len(measured)), [len(one.anchor) for one in measured])
    free = np.array([detours is None for detours in anchors.detours])
    growth, rise, count = np.sqrt(1 + np.abs(metres) / GROWTH), anchors.rise[anchor, storey[scan]], len(free)

    def errors(guess: Floats) -> Floats:
        moved = points + guess[count::2] + 1j * guess[count + 1 :: 2]
        distance = np.hypot(np.abs(moved[scan] - anchors.points[anchor]), rise)
        expected = (anchors.offset + free * guess[:count])[anchor] + anchors.scale[anchor] * distance
        return np.asarray((metres - expected) / growth)

    def residuals(guess: Floats) -> Floats:
        return np.append(_robust(errors(guess) / USUAL_ERROR), guess / DEVIATIONS[1])

    size = count + 2 * len(measured)
    rows = np.append(np.tile(np.arange(len(scan)), 3), len(scan) + np.arange(size))
    columns = np.concatenate((anchor, count + 2 * scan, count + 2 * scan + 1, np.arange(size)))
    pattern = coo_array((np.ones(len(rows)), (rows, columns)))
    best = least_squares(residuals, np.zeros(size), jac_sparsity=pattern, max_nfev=60).x
    # The positions took up two of each scan's degrees of freedom.
    spare = 1 - 2 * len(measured) / len(scan)
    variance = _variance(errors(best) / spare, len(measured) / 5, USUAL_ERROR**2)
    heard = np.bincount(anchor, minlength=count)
    return replace(
        anchors,
        exact=0.0,
        offset=anchors.offset + free * best[:count],
        variance=np.where(free, variance + UNKNOWN_OFFSET**2 * USUAL_SPOTS / (heard + USUAL_SPOTS), anchors.variance),
    )
