"""Any scikit-learn classifier or regressor as a method, and two usual baselines."""

import logging
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from scipy.spatial import KDTree
from scipy.special import log_softmax
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils import get_tags

from roomprint.arrays import Floats, Ints, factorize, groups
from roomprint.core.errors import RoomprintError
from roomprint.core.scans import Readings, Scans
from roomprint.methods import recipes
from roomprint.methods.base import Method
from roomprint.places import Estimator, Places, Queries, Scores

log = logging.getLogger(__name__)

UNHEARD = -104.0  # dBm
CANDIDATES = 64
FLOOR_HEIGHT = 4.0  # metres, in a regressor's target
LEAST_CHANCE = 1e-4
TREES = 100
Target = Literal["rooms", "positions"]


@dataclass(frozen=True, eq=False)
class Scikit(Method):
    """An estimator on a dense matrix of dBm, with a burst's mean as one row.

    A classifier's classes are rooms or, without rooms, the surveyed points: L(p) = log P(class of p).
    A regressor predicts x, y, the floor's height and the building. The points p near its prediction r are scored with

        π(p) · exp L(p) ∝ exp(-|p - r|² / 2s² + λ·(p - r)),

    where s is the distance to the eighth point, and λ makes their weighted mean r,
    or as near to r as the surveyed ground reaches.

    An estimator cannot be saved without pickle, so the model holds its recipe and training data, and fits it anew.
    """

    recipe: str
    unheard: float
    emitters: int
    readings: Readings
    target: Floats  # for each scan, a class or a row of coordinates
    classes: Ints  # of each place; empty for a regressor

    @classmethod
    def fit(cls, survey: Scans, *, estimator: Any = None, unheard: float = UNHEARD) -> Self:
        estimator = _seeded(estimator)
        spot = factorize(survey.building, survey.floor, survey.room, survey.x, survey.y)
        if is_classifier(estimator):
            label = factorize(survey.room, np.where(survey.given("room"), -1, spot))
            places = Places.of(survey, factorize(label, survey.building, survey.floor))
            classes: Ints = np.zeros(len(places), np.int64)
            classes[places.of_scan] = label
            readings, target = survey.readings, label.astype(float)
        elif survey.positioned.any():
            places = Places.of(survey, spot)
            classes = np.zeros(0, np.int64)
            rows = np.flatnonzero(survey.positioned)
            target = np.column_stack((survey.x, survey.y, _storey_codes(places)[places.storey[spot]]))[rows]
            readings = survey.readings.take(rows)
        else:
            raise RoomprintError("A regressor needs x and y, and the survey has only rooms. Use a classifier.")
        method = cls(places, recipes.of(estimator), unheard, len(survey.emitters), readings, target, classes)
        vars(method)["fitted"] = method._trained(estimator)  # fills the cache, since not every recipe can be rebuilt
        return method

    @cached_property
    def fitted(self) -> Any:
        """The scikit-learn estimator itself."""
        return self._trained(recipes.estimator(self.recipe))

    def check_saveable(self) -> None:
        recipes.estimator(self.recipe)

    @property
    def estimator(self) -> Estimator:
        return Estimator(1 if len(self.classes) and not self.places.rooms else CANDIDATES)

    def score(self, queries: Queries) -> Scores:
        signals = queries.readings.dense(self.emitters, self.unheard).astype(np.float32)
        bursts = np.add.reduceat(signals, queries.start[:-1]) / np.diff(queries.start).astype(np.float32)[:, None]
        try:
            place, score = self._classified(bursts) if len(self.classes) else self._regressed(bursts)
        except ValueError as error:
            raise RoomprintError(f"{type(self.fitted).__name__} cannot answer: {error}") from error
        heard = np.add.reduceat(queries.readings.heard, queries.start[:-1]) > 0
        rest = np.where(place >= 0, score, np.inf).min(axis=1)
        return Scores(place.astype(np.int32), score, rest, heard.astype(float))

    def _trained(self, estimator: Any) -> Any:
        if not len(self.classes) and not get_tags(estimator).target_tags.multi_output:
            estimator = MultiOutputRegressor(estimator)
        signals = self.readings.dense(self.emitters, self.unheard).astype(np.float32)
        try:
            return estimator.fit(signals, self.target.astype(int) if len(self.classes) else self.target)
        except (TypeError, ValueError) as error:
            raise RoomprintError(f"{type(estimator).__name__} cannot be fitted: {error}") from error

    def _classified(self, signals: Floats) -> tuple[Ints, Floats]:
        if hasattr(self.fitted, "predict_proba"):
            chances = self.fitted.predict_proba(signals)[:, self.classes]
        else:
            chances = np.reshape(self.fitted.predict(signals), (-1, 1)) == self.classes
        place = np.argsort(-chances.astype(float), axis=1, kind="stable")[:, :CANDIDATES]
        return place, np.log(np.take_along_axis(chances, place, axis=1) + LEAST_CHANCE)

    def _regressed(self, signals: Floats) -> tuple[Ints, Floats]:
        predicted = np.asarray(self.fitted.predict(signals), float)
        storey = self._nearest_storey(predicted[:, 2:])
        width = min(CANDIDATES, len(self.places))
        place = np.full((len(signals), width), -1)
        score = np.zeros((len(signals), width))
        for number in np.unique(storey).tolist():
            points, tree = self._trees[number]
            rows = storey == number
            count = min(width, len(points))
            _, near = tree.query(predicted[rows, :2], list(range(1, count + 1)))
            weights = _tilted(tree.data[near] - predicted[rows, None, :2])
            place[rows, :count] = points[near]
            score[rows, :count] = weights - np.log(self.places.prior[points[near]])
        return place, score

    def _nearest_storey(self, codes: Floats) -> Ints:
        storeys = np.array(list(self._trees))
        gaps = codes[:, None] - _storey_codes(self.places)[storeys]
        has_height = np.ptp(np.nan_to_num(self.places.floors)) > 0
        first_building = 1 if has_height else 0
        gaps[..., first_building:] *= 100  # the building is settled before the floor
        return np.asarray(storeys[(gaps**2).sum(axis=2).argmin(axis=1)])

    @cached_property
    def _trees(self) -> dict[int, tuple[Ints, Any]]:
        """The points of each storey."""
        places = self.places
        points = np.flatnonzero(places.positioned)
        storeys = (points[rows] for rows in groups(factorize(places.storey[points])))
        return {int(places.storey[own[0]]): (own, KDTree(np.c_[places.x[own], places.y[own]])) for own in storeys}


def _seeded(estimator: Any) -> Any:
    """A copy in which every seed that was left open is 0."""
    parameters = estimator.get_params()
    open_seeds = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(open_seeds, 0))


def _storey_codes(places: Places) -> Floats:
    """For each storey its height and a column for each building, leaving out what never differs."""
    buildings = np.array(places.buildings, object)
    codes = np.c_[FLOOR_HEIGHT * np.nan_to_num(places.floors), buildings[:, None] == np.unique(buildings)]
    return np.asarray(codes[:, np.ptp(codes, axis=0) > 0])


def _tilted(offsets: Floats, steps: int = 12) -> Floats:
    """Log weights of points, nearest first, whose weighted mean offset is 0. By damped Newton steps on λ."""
    sigma = np.linalg.norm(offsets[:, min(7, offsets.shape[1] - 1)], axis=1) + 0.1
    scaled = offsets / sigma[:, None, None]
    weights = log_softmax(-(scaled**2).sum(axis=2) / 2, axis=1)
    for _ in range(steps):
        mean = np.einsum("qp,qpi->qi", np.exp(weights), scaled)
        apart = scaled - mean[:, None]
        spread = np.einsum("qp,qpi,qpj->qij", np.exp(weights), apart, apart)
        damping = (0.01 + np.linalg.norm(mean, axis=1))[:, None, None] * np.eye(2)
        weights = log_softmax(weights - (scaled @ np.linalg.solve(spread + damping, mean[..., None]))[..., 0], axis=1)
    return np.asarray(weights)


@dataclass(frozen=True, eq=False)
class Baseline(Scikit):
    """A usual estimator under a short name. It is a classifier of rooms or a regressor of positions."""

    @staticmethod
    @abstractmethod
    def unfitted(target: Target, scans: int, **options: Any) -> Any:
        """The estimator for this many training scans."""

    @classmethod
    def _fit(cls, survey: Scans, target: Target | None, unheard: float, **options: Any) -> Self:
        if target is None and survey.has("room") and survey.positioned.any():
            log.info("The baselines learn rooms, and put a position in its room's middle. Or --set target=positions.")
        target = target or ("rooms" if survey.has("room") else "positions")
        scans = len(survey) if target == "rooms" else int(survey.positioned.sum())
        return super().fit(survey, estimator=cls.unfitted(target, scans, **options), unheard=unheard)


@dataclass(frozen=True, eq=False)
class Forest(Baseline):
    @classmethod
    def fit(cls, survey: Scans, *, trees: int = TREES, target: Target | None = None, unheard: float = UNHEARD) -> Self:  # type: ignore[override]
        return cls._fit(survey, target, unheard, trees=trees)

    @staticmethod
    def unfitted(target: Target, scans: int, **options: Any) -> Any:
        kind = RandomForestClassifier if target == "rooms" else RandomForestRegressor
        return kind(options.get("trees", TREES), max_features="sqrt", random_state=0)


@dataclass(frozen=True, eq=False)
class FiveNearest(Baseline):
    @classmethod
    def fit(cls, survey: Scans, *, target: Target | None = None, unheard: float = UNHEARD) -> Self:  # type: ignore[override]
        return cls._fit(survey, target, unheard)

    @staticmethod
    def unfitted(target: Target, scans: int, **options: Any) -> Any:
        kind = KNeighborsClassifier if target == "rooms" else KNeighborsRegressor
        return kind(min(5, scans), weights="distance")
