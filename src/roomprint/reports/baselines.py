"""The baselines as papers run them: scikit-learn's own answers to the raw scans, with nothing before or after."""

from typing import Any, Literal

import numpy as np

from roomprint.arrays import Bools, Floats, Ints, factorize, groups
from roomprint.core.errors import RoomprintError
from roomprint.core.fix import Fixes
from roomprint.core.frames import Columns
from roomprint.core.scans import Scans
from roomprint.methods.scikit import FLOOR_HEIGHT, UNHEARD, Baseline, Target


class PlainBaseline:
    """A classifier of rooms, a regressor of positions, or one of each if the survey has both and `target` is open."""

    def __init__(
        self,
        kind: type[Baseline],
        survey: Scans,
        target: Target | None = None,
        unheard: float = UNHEARD,
        **options: Any,
    ) -> None:
        survey = survey.take(survey.labelled).without_unheard()
        self._emitters = survey.emitters
        self._unheard = unheard
        self._has_floors = survey.has("floor")
        self._buildings = np.unique(survey.building[survey.positioned])
        signals = self._signals(survey)

        def fitted(learned: Target, rows: Bools, truth: Any) -> Any:
            if target not in (None, learned) or not rows.any():
                return None
            estimator = kind.unfitted(learned, int(rows.sum()), **options)
            try:
                return estimator.fit(signals[rows], truth[rows])
            except ValueError as error:
                raise RoomprintError(f"{type(estimator).__name__} cannot be fitted: {error}") from error

        self._classifier = fitted("rooms", survey.given("room"), survey.room)
        self._regressor = fitted("positions", survey.positioned, self._coordinates(survey))
        if self._classifier is None and self._regressor is None:
            raise RoomprintError(f"The baseline has no {target or 'labelled scans'} in the survey to learn from.")

    def locate_all(self, scans: Scans, by: Literal["session"] | None = None) -> Fixes:
        """Locate each scan alone, or each session by the mean of its scans."""
        signals = self._signals(scans)
        query: Ints = np.arange(len(scans))
        if by == "session":
            query = factorize(scans.device, scans.session, np.where(scans.given("session"), -1, query))
            signals = np.array([signals[rows].mean(axis=0) for rows in groups(query)])
        columns: Columns = {"known": (signals != np.float32(self._unheard)).any(axis=1)}
        if self._classifier is not None:
            columns |= self._rooms(signals)
        if self._regressor is not None:
            columns |= self._positions(signals)
        return Fixes({"scan": scans.id_as_given} | Fixes(columns).take(query).columns)

    def _signals(self, scans: Scans) -> Floats:
        return scans.matrix(self._emitters, self._unheard).astype(np.float32)

    def _coordinates(self, survey: Scans) -> Floats:
        """x, y, the floor's height, and for each building whether the scan is in it."""
        height = FLOOR_HEIGHT * np.nan_to_num(survey.floor)
        return np.column_stack((survey.x, survey.y, height, survey.building[:, None] == self._buildings))

    def _rooms(self, signals: Floats) -> Columns:
        chances = self._classifier.predict_proba(signals)
        return {"room": self._classifier.classes_[chances.argmax(axis=1)], "probability": chances.max(axis=1)}

    def _positions(self, signals: Floats) -> Columns:
        predicted = self._regressor.predict(signals)
        columns = {"x": predicted[:, 0], "y": predicted[:, 1]}
        if self._has_floors:
            columns["floor"] = np.round(predicted[:, 2] / FLOOR_HEIGHT)
        if any(self._buildings):
            columns["building"] = self._buildings[predicted[:, 3:].argmax(axis=1)]
        return columns
