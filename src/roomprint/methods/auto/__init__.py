"""The default method: candidates, experts that score them, and the fusion of their scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from roomprint.arrays import Floats, first_rows
from roomprint.core.scans import MODELLED, Scans
from roomprint.methods.auto.candidates import Candidates, Retrieval, Shortlist, powed
from roomprint.methods.auto.division import Division, Neighbours
from roomprint.methods.auto.fusion import Fusion
from roomprint.methods.auto.kernel_expert import KernelExpert, KernelParameters
from roomprint.methods.auto.map_expert import MapExpert, MapParameters
from roomprint.methods.auto.room_expert import RoomExpert, RoomParameters
from roomprint.methods.base import Method
from roomprint.methods.radiomap import Moments
from roomprint.places import Estimator, Places, Queries, Scores


class Expert(Protocol):
    def judge(self, shortlist: Shortlist, scores: Floats) -> None:
        """Write the log-likelihood of each candidate (float32, shaped like `shortlist.places`)."""


class Defaults(NamedTuple):
    retrieval: Retrieval
    kernel: KernelParameters
    fusion: Fusion
    map: MapParameters = MapParameters()
    division: Division = Division()
    rooms: RoomParameters = RoomParameters()


FEW_EMITTERS = 24  # with more, a covariance needs more scans than people take, and two experts suffice

FOR_POSITIONS = Defaults(Retrieval(31), KernelParameters(0.17), Fusion(((1.0, 1.3), (0.0, 5.0)), (0.5, 0.5)))
FOR_ROOMS = Defaults(
    Retrieval(63), KernelParameters(0.25, own_target=0.0), Fusion(((0.55, 2.0), (0.0, 2.0)), (0.78, 0.22))
)
# With few emitters, levels are all that there is to go by. A small gain is then rather the place's than the device's.
FEW_MAP = MapParameters(gain_deviation=2.0, gain_freedom=1.0)
FOR_FEW_POSITIONS = FOR_POSITIONS._replace(
    map=FEW_MAP, kernel=KernelParameters(0.17, bandwidth=1.3), fusion=FOR_POSITIONS.fusion._replace(sharpening=0.8)
)
FOR_FEW_ROOMS = FOR_ROOMS._replace(
    map=FEW_MAP, kernel=KernelParameters(0.25), fusion=Fusion(((0.33, 1.2, 0.45), (0.0, 1.2, 0.45)), (0.78, 0.22))
)
# A modelled map is rough, and does not know the emitters' power.
FOR_LAYOUTS = FOR_POSITIONS._replace(
    kernel=KernelParameters(0.4, small_gain_share=1.0),
    map=MapParameters(scale=4.5, freedom=30.0, gain_deviation=9.0, silence_exponent=0.1),
)
FOR_LAYOUTS_WITH_SCANS = FOR_LAYOUTS._replace(map=FOR_LAYOUTS.map._replace(gain_deviation=4.5))


@dataclass(frozen=True, eq=False)
class Auto(Method):
    division: Division
    candidates: Candidates
    map: MapExpert
    kernel: KernelExpert
    fusion: Fusion
    rooms: RoomExpert | None = None

    @classmethod
    def fit(cls, survey: Scans) -> Self:
        defaults = _defaults(survey)
        places = Places.of(survey, defaults.division.places(survey))
        neighbours = Neighbours.of(places, defaults.division)
        example = defaults.division.examples(survey, places.of_scan)
        signals = survey.readings._replace(value=powed(survey.readings.value))
        examples = Moments.of(signals, survey.kinds, example, example.max() + 1).mean
        example_place = places.of_scan[first_rows(example)]
        return cls(
            places,
            defaults.division,
            Candidates.of(defaults.retrieval, examples, survey.kinds, example_place, places, neighbours),
            MapExpert.of(defaults.map, survey, places, neighbours),
            KernelExpert.of(defaults.kernel, examples, example_place, places),
            defaults.fusion,
            RoomExpert.of(defaults.rooms, survey, places) if defaults is FOR_FEW_ROOMS else None,
        )

    @property
    def experts(self) -> tuple[Expert, ...]:
        """In the order of the columns of `Fusion.exponents`."""
        return (self.map, self.kernel) if self.rooms is None else (self.map, self.kernel, self.rooms)

    def score(self, queries: Queries) -> Scores:
        shortlist, experts = self.candidates.shortlist(queries), self.experts
        scores = np.zeros((len(experts), *shortlist.places.shape), np.float32)
        for number, expert in enumerate(experts):
            expert.judge(shortlist, scores[number])
        return Scores(shortlist.places, *self.fusion.fuse(shortlist.places, scores), shortlist.similarity)

    @cached_property
    def estimator(self) -> Estimator:
        return Estimator(k=1000)

    def choices(self) -> Mapping[str, Sequence[Any]]:
        joint, ridge = self.fusion.mixing_weights[0], self.kernel.parameters.ridge
        choices: dict[str, Sequence[Any]] = {
            "fusion.mixing_weights": [(weight, 1 - weight) for weight in (joint / 2, joint / 2 + 0.55)],
            "kernel.parameters.ridge": (ridge / 2.5, ridge * 2.5),
        }
        if self.places.positioned.any():
            choices |= {"fusion.sharpening": (0.7, 1.4), "kernel.parameters.bandwidth": (0.75, 1.4)}
        return choices


def _defaults(survey: Scans) -> Defaults:
    modelled, few = survey.origin == MODELLED, len(survey.emitters) <= FEW_EMITTERS
    real = survey.take(~modelled) if modelled.any() else survey
    surveyed = (
        real.positioned.any()
        and set(survey.room) <= set(real.room)
        and real.weight.sum() > survey.weight[modelled].sum()
    )
    if modelled.any() and not surveyed:  # real scans show the emitters' power, so that less is left to the gain
        return FOR_LAYOUTS if modelled.all() else FOR_LAYOUTS_WITH_SCANS
    if survey.positioned.mean() > 0.5:
        return FOR_FEW_POSITIONS if few else FOR_POSITIONS
    return FOR_FEW_ROOMS if few and not survey.positioned.any() else FOR_ROOMS
