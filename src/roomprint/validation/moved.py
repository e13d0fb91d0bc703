"""Emitters that were moved unannounced.

A stay's levels are its zone's, through the device's gain and slope, plus a normal error for each emitter. In half of
the zones, the error of a moved emitter is MOVED_DB. Each stay gives the log-likelihood ratio of that for each emitter,
taking whichever zone fits it best in either case. With r the ratio of a zone's stays, the evidence for a move is

    Σ over zones log(½ + ½ · exp(r))

A place that was never taught fits badly too. But it shows in one or two zones, and in the same direction.
"""

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, factorize, first_rows
from roomprint.validation.drift import MOST_SPOTS, SURPRISE
from roomprint.validation.fingerprints import FAINT_DBM, levels_at, medians
from roomprint.validation.matching import Matches

# Priors, as deviations in dB
MOVED_DB, LEAST_ERROR_DB = 16.0, 5.0
GAIN_DB = 1.5  # of one stay, around its device's
STEEPEST = 0.3  # by which a device's slope may differ from the survey's
SLOPE_READINGS = 10  # of a stay; among fewer, a move would pass for a slope

DEVIATIONS_A_MEDIAN = 1.48  # of the absolute values of a normal variable
STRONGEST_STAY = 4.0  # the ratio that one stay may give, since it could be anywhere
TELLING = 0.5  # the mean ratio of a zone's stays, for it to count as one that shows the move
FEWEST_ZONES = 3  # unless it is louder in one and fainter in another
HALVINGS = 4  # of the stays, to try later and later times for the move
MOST_MOVED = 4


def moved_emitters(matches: Matches, device: Ints, count: int) -> Bools:
    """Of `count` emitters. The stays are in order of time, and `device` numbers whose each is.

    One move makes other emitters look odd too, so the likeliest is left out before the next is sought.
    """
    moved = np.zeros(count, bool)
    while len(matches.heard.value) and moved.sum() < MOST_MOVED:
        evidence = _evidence(matches, device, count)
        if evidence.max() < SURPRISE:
            break
        moved[evidence.argmax()] = True
        matches = matches._replace(heard=matches.heard.keep(~moved[matches.heard.emitter]))
    return moved


def _evidence(matches: Matches, device: Ints, count: int) -> Floats:
    stay, emitter, zone, shift, ratio = _ratios(matches, device)
    most = np.zeros(count)
    for halving in range(HALVINGS):
        since = stay >= len(matches.zone) * (1 - 0.5**halving)
        cell = factorize(emitter[since], zone[since])
        stays, of_cell = np.bincount(cell), emitter[since][first_rows(cell)]
        mean, direction = np.bincount(cell, ratio[since]) / stays, np.bincount(cell, shift[since])
        evidence = np.bincount(of_cell, np.logaddexp(0, mean * np.minimum(stays, MOST_SPOTS)) - np.log(2), count)
        louder, fainter = (np.bincount(of_cell, (mean >= TELLING) & (sign * direction > 0), count) for sign in (1, -1))
        widely = (louder * fainter > 0) | (louder + fainter >= FEWEST_ZONES)
        most = np.maximum(most, evidence * widely)
    return most


def _shifts(matches: Matches, device: Ints) -> tuple[Floats, float]:
    """How far each reading is above its zone's level, allowing for its device's gain and slope; and the usual error."""
    heard, (stays, candidates) = matches.heard, matches.zone.shape
    pair, devices = heard.scan, device.max() + 1
    whose = device[pair // candidates]

    def means(values: Floats) -> Floats:
        return np.bincount(pair, values, matches.zone.size) / np.maximum(heard.heard, 1)

    usual = levels_at(matches.usual, pair, heard.emitter, np.minimum(heard.value, FAINT_DBM))
    shift = heard.value - usual
    gain = means(shift)
    residual = shift - gain[pair]
    best = np.arange(stays) * candidates + means(residual**2).reshape(stays, candidates).argmin(axis=1)
    in_best = np.isin(pair, best)
    # In large rooms, every emitter is some way off.
    error = DEVIATIONS_A_MEDIAN * np.median(np.abs(residual[in_best]))

    level = (heard.value + usual) / 2  # both are noisy, so either alone would show a slope
    level -= means(level)[pair]
    telling = in_best & (heard.heard[pair] >= SLOPE_READINGS)
    products, squares = (np.bincount(whose, telling * level * other, devices) for other in (residual, level))
    slope = np.clip(products / (squares + 1e-9), -STEEPEST, STEEPEST)
    of_device = medians(gain[best], device, devices)[whose] + slope[whose] * level
    return shift - of_device, float(np.clip(error, LEAST_ERROR_DB, MOVED_DB))


def _ratios(matches: Matches, device: Ints) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    """For each stay and each emitter heard: the two, the zone if that was moved, its shift there, and the ratio."""
    heard, candidates = matches.heard, matches.zone.shape[1]
    pair = heard.scan
    shift, error = _shifts(matches, device)
    count, total, squares = (np.bincount(pair, shift**n, matches.zone.size).astype(float) for n in range(3))

    def likelihood(count: Floats, total: Floats, squares: Floats) -> Floats:
        return np.asarray(-(squares - total**2 / (count + (error / GAIN_DB) ** 2)) / (2 * error**2))

    as_taught = likelihood(count, total, squares).reshape(matches.zone.shape).max(axis=1)
    doubt = 1 - (error / MOVED_DB) ** 2  # the share of its weight that a moved emitter loses
    as_moved = likelihood(count[pair] - doubt, total[pair] - doubt * shift, squares[pair] - doubt * shift**2)
    as_moved += np.log(error / MOVED_DB)
    stay = pair // candidates
    order = np.argsort(-as_moved, kind="stable")
    chosen = order[first_rows(factorize(stay[order], heard.emitter[order]))]
    ratio = np.minimum(as_moved[chosen] - as_taught[stay[chosen]], STRONGEST_STAY)
    return stay[chosen], heard.emitter[chosen], matches.zone.ravel()[pair[chosen]], shift[chosen], ratio
