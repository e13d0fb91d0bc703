"""Evidence other than signal levels. Each kind is one file, and adds its log-likelihood to the method's scores."""

from typing import Protocol

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.places import Places, Queries, Scores


class Evidence(Protocol):
    def applies(self, queries: Queries) -> bool:
        """Whether any of the queries has this kind of evidence."""

    def propose(self, places: Places, queries: Queries) -> Ints:
        """For each query, distinct places that are worth scoring whatever the method found; padded with -1."""

    def log_likelihood(self, places: Places, queries: Queries, candidates: Ints) -> Floats:
        """Of each candidate, against that of a place which the evidence says nothing for. Padding may get any value."""


def weigh(evidence: Evidence, places: Places, queries: Queries, scores: Scores) -> Scores:
    """The scores, with the places that the evidence proposes, and with its log-likelihood added.

    What it adds to the best place also counts against "none of these rooms".
    """
    if not evidence.applies(queries):
        return scores
    proposed = evidence.propose(places, queries)
    key = np.arange(len(proposed))[:, None] * (len(places) + 1) + 1
    proposed = np.where(np.isin(key + proposed, key + scores.place), -1, proposed)
    place = np.hstack((scores.place, proposed)).astype(np.int32)
    score = np.hstack((scores.score, np.broadcast_to(scores.rest[:, None], proposed.shape)))
    order = np.argsort(place < 0, axis=1, kind="stable")[:, : len(places)]
    place, score = np.take_along_axis(place, order, 1), np.take_along_axis(score, order, 1)
    weighed = scores._replace(place=place, score=score + evidence.log_likelihood(places, queries, place))
    if not len(scores.nowhere):
        return weighed
    return weighed._replace(nowhere=scores.nowhere - np.maximum(_best(weighed) - _best(scores), 0))


def _best(scores: Scores) -> Floats:
    return np.asarray(np.where(scores.place >= 0, scores.score, scores.rest[:, None]).max(axis=1))
