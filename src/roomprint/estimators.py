"""scikit-learn estimators, on a matrix of dBm with a row for each scan and a column for each emitter."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from roomprint.arrays import Floats
from roomprint.core.scans import Scans
from roomprint.learning.fitting import fit

__all__ = ["PositionRegressor", "RoomClassifier"]

UNHEARD_MARK = 100  # as in UJIIndoorLoc


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """`method` and its `options` are as in `roomprint.fit`, whose result is kept as `model_`.

    NaN, 0, 100, an absent entry of a sparse matrix, and anything at or below `unheard` mean "not heard".
    """

    def __init__(self, method: str = "auto", options: Mapping[str, Any] | None = None, unheard: float = -100) -> None:
        self.method = method
        self.options = options
        self.unheard = unheard

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _fit(self, X: Any, sessions: ArrayLike | None, **labels: ArrayLike) -> Self:
        check_consistent_length(X, sessions, *labels.values())
        survey = self._scans(X, reset=True).with_columns(session=sessions, **labels)
        self.model_ = fit(survey, method=self.method, **(self.options or {}))
        return self

    def _scans(self, X: Any, reset: bool = False) -> Scans:
        if not reset:
            check_is_fitted(self, "model_")
        matrix = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite="allow-nan")
        cells: Any = matrix if sparse.issparse(matrix) else np.where(matrix > self.unheard, matrix, 0)
        scan, emitter, rssi = sparse.find(cells)
        heard = (rssi > self.unheard) & (rssi != UNHEARD_MARK)
        if (rssi[heard] > 0).any():
            raise ValueError(f"X must hold signal strengths in dBm, but has {rssi[heard].max():g}. Do not scale it.")
        names = list(map(str, range(matrix.shape[1])))
        return Scans.from_readings(matrix.shape[0], scan[heard], emitter[heard], rssi[heard], names)


class RoomClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Tells the room. It always guesses, as classifiers do."""

    def fit(self, X: Any, y: ArrayLike, sessions: ArrayLike | None = None) -> Self:
        """`sessions` names each scan's visit, so that the model can tune itself on whole ones."""
        rooms = column_or_1d(y, warn=True)
        check_classification_targets(rooms)
        self.classes_, number = np.unique(rooms, return_inverse=True)
        return self._fit(X, sessions, room=number)

    def predict(self, X: Any) -> NDArray[Any]:
        scans = self._scans(X)
        fixes = self.model_.locate_all(scans, always_guess=True)
        return np.asarray(self.classes_[fixes.room.astype(int)])  # the model's rooms are the classes' numbers

    def predict_proba(self, X: Any) -> Floats:
        """The model rates its few likeliest rooms; the others share what is left."""
        scans = self._scans(X)
        chances = np.empty((len(scans), len(self.classes_)))
        for row, scan in zip(chances, scans.dicts(), strict=True):
            rooms, rated = zip(*self.model_.locate(scan, always_guess=True).rooms, strict=True)
            row[:] = max(1 - sum(rated), 0) / max(len(row) - len(rooms), 1)
            row[list(map(int, rooms))] = rated
            # Where the model is all in doubt, another room may edge ahead, but `predict` must be the largest here.
            np.minimum(row, rated[0], out=row)
            row[int(rooms[0])] += 1e-9
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))


class PositionRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Tells the position. `y` has the columns x and y in metres, and perhaps a third for the floor."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags

    def fit(self, X: Any, y: ArrayLike, sessions: ArrayLike | None = None) -> Self:
        """`sessions` names each scan's visit, so that the model can tune itself on whole ones."""
        positions = validate_data(self, y=y, multi_output=True).astype(float)
        if positions.shape[1:] not in ((2,), (3,)) or (positions[:, 2:] % 1).any():
            raise ValueError("y must have the columns x and y, and perhaps a third of whole-number floors.")
        self.outputs_ = ("x", "y", "floor")[: positions.shape[1]]
        return self._fit(X, sessions, **dict(zip(self.outputs_, positions.T, strict=True)))

    def predict(self, X: Any) -> Floats:
        scans = self._scans(X)
        fixes = self.model_.locate_all(scans, always_guess=True)
        return np.column_stack([fixes.columns[name] for name in self.outputs_])
