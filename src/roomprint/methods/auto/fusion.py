"""Joining the experts' scores."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.jit import kernel
from roomprint.core.simd import LANES, exp, largest, load, log, maximum, spread, store, total, where

PRODUCT, MIXTURE = range(2)


class Fusion(NamedTuple):
    """A mixture of products of experts (Hinton 2002): p(place) = Σₘ weightₘ · softmax(Σₑ exponentₘₑ · Lₑ(place)).

    A product is sharp where the experts agree. Mixing it with one expert alone guards against the other being
    confidently wrong.
    """

    exponents: tuple[tuple[float, ...], ...]  # products x experts
    mixing_weights: tuple[float, ...]  # of each product
    sharpening: float = 1.0  # multiplies all exponents, for held-out scans to choose
    margin: float = 2.0  # in log-likelihood, by which all other places trail the worst candidate
    nowhere: float = 0.0  # added to the log-likelihood of being in none of the rooms

    def fuse(self, places: Ints, scores: Floats) -> tuple[Floats, Floats]:
        """From the experts' scores (experts x Q x candidates), log p of the candidates, and of any other place (Q)."""
        fused, rest = np.empty(places.shape), np.empty(len(places))
        _fuse(_terms(self), places, scores, np.empty((2, places.shape[1]), np.float32), fused, rest)
        return fused, rest


@lru_cache
def _terms(fusion: Fusion) -> tuple[Floats, Floats, float]:
    return fusion.sharpening * np.array(fusion.exponents), np.array(fusion.mixing_weights, float), float(fusion.margin)


@kernel
def _fuse(terms: Any, places: Ints, scores: Floats, work: Floats, fused: Floats, rest: Floats) -> None:
    (exponents, weights, margin), vectors = terms, range(0, places.shape[1], LANES)
    for q in range(len(places)):
        for m in range(len(weights)):
            best, mass = spread(-1e30), spread(1e-30)
            for c in vectors:
                product = spread(0)
                for e in range(len(scores)):
                    product += exponents[m, e] * load(scores, e, q, c)
                product = where(load(places, q, c) >= 0, product, -np.inf)
                store(product, work, PRODUCT, c)
                best = maximum(best, product)
            for c in vectors:
                product = exp(load(work, PRODUCT, c) - largest(best))
                store(product, work, PRODUCT, c)
                mass += product
            for c in vectors:
                before = load(work, MIXTURE, c) if m else spread(1e-30)
                store(before + load(work, PRODUCT, c) * (weights[m] / total(mass)), work, MIXTURE, c)
        lead = spread(0)
        for c in vectors:
            candidate, score = load(places, q, c) >= 0, log(load(work, MIXTURE, c))
            store(where(candidate, score, 0), fused, q, c)
            lead = maximum(lead, where(candidate, margin - score, 0))
        rest[q] = -largest(lead)
