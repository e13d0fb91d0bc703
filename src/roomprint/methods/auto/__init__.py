"""The default method: candidates, experts that score them, and the fusion of their scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from roomprint.arrays import Floats, first_rows
from roomprint.core.scans import Scans
from roomprint.methods.auto.candidates import Candidates, Shortlist, powed
from roomprint.methods.auto.division import Division, Neighbours, part_weights
from roomprint.methods.auto.fusion import Fusion
from roomprint.methods.auto.kernel_expert import KernelExpert
from roomprint.methods.auto.map_expert import MapExpert
from roomprint.methods.auto.priors import priors
from roomprint.methods.base import Method
from roomprint.methods.radiomap import Moments
from roomprint.places import Estimator, Places, Queries, Scores


class Expert(Protocol):
    def judge(self, shortlist: Shortlist, scores: Floats) -> None:
        """Write the log-likelihood of each candidate (float32, shaped like `shortlist.places`)."""


@dataclass(frozen=True, eq=False)
class Auto(Method):
    division: Division
    candidates: Candidates
    map: MapExpert
    kernel: KernelExpert
    fusion: Fusion
    part_weight: Floats | None = None  # see `part_weights`

    @classmethod
    def fit(cls, survey: Scans) -> Self:
        prior = priors(survey)
        places = Places.of(survey, prior.division.places(survey))
        neighbours = Neighbours.of(places, prior.division)
        example = prior.division.examples(survey, places.of_scan)
        signals = survey.readings._replace(value=powed(survey.readings.value))
        examples = Moments.of(signals, survey.kinds, example, example.max() + 1).mean
        example_place = places.of_scan[first_rows(example)]
        return cls(
            places,
            prior.division,
            Candidates.of(prior.retrieval, examples, survey.kinds, example_place, places, neighbours),
            MapExpert.of(prior.map, survey, places, neighbours),
            KernelExpert.of(prior.kernel, examples, example_place, places),
            prior.fusion,
            part_weights(survey, places),
        )

    @property
    def experts(self) -> tuple[Expert, ...]:
        """In the order of the columns of `Fusion.exponents`."""
        return (self.map, self.kernel)

    def score(self, queries: Queries) -> Scores:
        shortlist, experts = self.candidates.shortlist(queries, self.map.knows_nowhere), self.experts
        scores = np.zeros((len(experts), *shortlist.places.shape), np.float32)
        for number, expert in enumerate(experts):
            expert.judge(shortlist, scores[number])
        if queries.hearing is not None:  # a scan that misses packets is like no example
            scores[experts.index(self.kernel)] *= queries.hearing[:, None] ** 2
        fused, rest = self.fusion.fuse(shortlist.places, scores)
        if self.part_weight is not None:
            fused += self.part_weight[shortlist.places]
        nowhere = self.fusion.exponents[0][0] * shortlist.nowhere + self.fusion.nowhere + self._part_of_room
        return Scores(shortlist.places, fused, rest, self._fit(shortlist), nowhere, shortlist.gain)

    def _fit(self, shortlist: Shortlist) -> Floats:
        """The similarity to the nearest example. Missed packets are excused, but a lone reading proves less."""
        heard = shortlist.scans.heard / shortlist.hearing
        return shortlist.similarity * (1 + 1 / shortlist.hearing) / 2 * np.minimum(heard / self._few, 1.0) ** 0.25

    @cached_property
    def _few(self) -> float:
        return min(float(self.kernel.examples.heard.mean()) / 4, 2.0)

    @cached_property
    def _part_of_room(self) -> float:
        """By how much a room's best part scores above the room, if the root of its parts fit a scan."""
        return math.log(len(self.places) / max(len(self.places.rooms), 1)) / 2

    @cached_property
    def estimator(self) -> Estimator:
        return Estimator(k=1000)

    def choices(self) -> Mapping[str, Sequence[Any]]:
        joint, ridge = self.fusion.mixing_weights[0], self.kernel.parameters.ridge
        choices: dict[str, Sequence[Any]] = {
            "fusion.mixing_weights": [(weight, 1 - weight) for weight in (joint / 2, min(joint / 2 + 0.55, 1.0))],
            "kernel.parameters.ridge": (ridge / 2.5, ridge * 2.5),
        }
        if self.places.positioned.any():
            choices |= {"fusion.sharpening": (0.7, 1.4), "kernel.parameters.bandwidth": (0.75, 1.4)}
        return choices
