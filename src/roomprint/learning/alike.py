"""Stays that sound alike are mostly in one room, whatever a model says of each."""

import numpy as np
from scipy.sparse import csr_array

from roomprint.arrays import Bools, Floats, Ints, factorize, first_rows
from roomprint.core.scans import Scans
from roomprint.methods.totals import totals

UNHEARD = -105.0  # dBm
VOTERS = 10  # stays


def likeness(scans: Scans, stay: Ints, weight: Floats, neighbours: int) -> csr_array:
    """Stays x their nearest others: a Gaussian kernel on the distance of mean levels, times the other's `weight`."""
    from sklearn.neighbors import NearestNeighbors  # slow to import

    count = len(weight)
    if count < 2:
        return csr_array((count, count))
    sums, slot = totals(scans.readings, len(scans.emitters), stay, count)
    levels = csr_array((sums.value / np.bincount(slot) - UNHEARD, sums.emitter, sums.start))
    distance, other = NearestNeighbors(n_neighbors=min(neighbours, count - 1)).fit(levels).kneighbors()
    width = np.median(distance, axis=1, keepdims=True) + 1e-6
    kernel = weight[other] * np.exp(-((distance / width) ** 2) / 2)
    return csr_array((kernel.ravel(), (np.arange(count).repeat(other.shape[1]), other.ravel())), (count, count))


def outvoted(scans: Scans, stay: Ints) -> Bools:
    """Whether most of the stays like each scan's are in other rooms: edited nearest neighbours (Wilson 1972)."""
    if not scans.has("room"):
        return np.zeros(len(scans), bool)
    room, weight = factorize(scans.room[first_rows(stay)]), np.sqrt(np.bincount(stay))
    votes = likeness(scans, stay, weight, VOTERS).tocoo()
    agreeing = np.where(room[votes.row] == room[votes.col], 1, -1)
    return np.asarray(weight + np.bincount(votes.row, agreeing * votes.data, len(weight)) <= 0)[stay]
