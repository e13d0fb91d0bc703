"""The parameters that `auto` starts from. They follow two facts of a survey, smoothly, so that no scan more flips them.

The richness of its scans: where a scan holds dozens of readings, which emitters it heard says most, phones differ in
what they can hear, and readings are redundant. Where it holds one or two, each level and each silence counts in full.

The share of it that only the layout predicts: such a map is rough, and does not know the emitters' power.
"""

from typing import Any, NamedTuple

import numpy as np

from roomprint.core.scans import MODELLED, Scans
from roomprint.methods.auto.candidates import Retrieval
from roomprint.methods.auto.division import Division
from roomprint.methods.auto.fusion import Fusion
from roomprint.methods.auto.kernel_expert import KernelParameters
from roomprint.methods.auto.radio_map import MapParameters

HALF_RICH, RICH = 8.0, 24.0  # readings a scan
# Among dozens of emitters some have always changed, which suits the broad map of "none of these rooms" too well. There,
# the goodness of fit tells an unknown place.
RICH_NOWHERE = -8.0
# A room without an emitter still has one next door, which that map cannot show.
MODELLED_NOWHERE = 0.5
LOOK_READINGS, LONGEST_LOOK = 32, 8  # the readings that show a spot, and the most scans that are taken to be from one


class Priors(NamedTuple):
    retrieval: Retrieval
    kernel: KernelParameters
    fusion: Fusion
    map: MapParameters = MapParameters()
    division: Division = Division()


class _Extremes(NamedTuple):
    rich: Priors
    sparse: Priors
    modelled: Priors


# With few readings, a small gain is rather the place's than the device's.
_SPARSE_MAP = MapParameters(gain_deviation=2.5, gain_tails=1.0)

_POSITIONS = Priors(Retrieval(31), KernelParameters(0.17), Fusion(((1.0, 1.3), (0.0, 5.0)), (0.5, 0.5)))
POSITIONS = _Extremes(
    rich=_POSITIONS,
    sparse=_POSITIONS._replace(
        map=_SPARSE_MAP,
        kernel=KernelParameters(0.17, bandwidth=1.3),
        fusion=_POSITIONS.fusion._replace(sharpening=0.8),
    ),
    modelled=_POSITIONS._replace(
        map=MapParameters(scale=4.5, freedom=30.0, gain_deviation=9.0, silence_exponent=0.1),
        kernel=KernelParameters(0.4, small_gain_share=1.0),
    ),
)

_ROOMS = Priors(
    Retrieval(63),
    KernelParameters(0.25, own_target=0.0),
    Fusion(((0.55, 2.0), (0.0, 2.0)), (0.78, 0.22)),
    MapParameters(room_pooling=0.9, most_chance=0.98, shadowing=5.0),
)
_SPARSE_ROOMS = _ROOMS._replace(
    retrieval=Retrieval(63, places=512),  # few readings find poor candidates, and cost little to score
    kernel=_ROOMS.kernel._replace(outage_discount=0.9),
    fusion=Fusion(((0.8, 0.0), (0.0, 2.0)), (1.0, 0.0)),
    map=_SPARSE_MAP._replace(room_pooling=0.1, most_chance=0.98, shadowing=5.0, silence_exponent=1.0, deafness=0.0),
    division=Division(unheard=-104.0),
)
ROOMS = _Extremes(
    rich=_ROOMS,
    sparse=_SPARSE_ROOMS,
    modelled=_SPARSE_ROOMS._replace(
        fusion=Fusion(((1.5, 0.0), (0.0, 2.0)), (1.0, 0.0)),
        # A Gaussian gain, since with heavy tails a faint room could explain a scan from beside a receiver.
        map=_SPARSE_ROOMS.map._replace(room_pooling=0.0, gain_deviation=6.0, gain_tails=1e-6, least_chance=0.1),
    ),
)


def priors(survey: Scans) -> Priors:
    extremes = POSITIONS if survey.positioned.mean() > 0.5 else ROOMS
    readings = float(survey.readings.heard.mean())
    richness = min((1 + (HALF_RICH / RICH) ** 2) / (1 + (HALF_RICH / readings) ** 2), 1.0)
    modelled = _modelled_share(survey)
    blend: Priors = _between(_between(extremes.sparse, extremes.rich, richness), extremes.modelled, modelled)
    look = int(np.clip(round(LOOK_READINGS / readings), 1, LONGEST_LOOK))
    nowhere = RICH_NOWHERE * richness**3 * (1 - modelled) + MODELLED_NOWHERE * modelled
    return blend._replace(
        division=blend.division._replace(scans_per_look=look), fusion=blend.fusion._replace(nowhere=nowhere)
    )


def _modelled_share(survey: Scans) -> float:
    """Of the evidence; or without positions, of the rooms, so that all of them are judged by one measure."""
    modelled = survey.origin == MODELLED
    if survey.positioned.any() or not modelled.any():
        return float(np.average(modelled, weights=survey.weight))
    return 1 - len(set(survey.room[~modelled])) / len(set(survey.room))


def _between(first: Any, second: Any, share: float) -> Any:
    """Each number of two records, that share of the way from the first to the second."""
    if isinstance(first, tuple):
        parts = [_between(a, b, share) for a, b in zip(first, second, strict=True)]
        return getattr(first, "_make", tuple)(parts)
    number = first + share * (second - first)
    return round(number) if isinstance(first, int) else number
