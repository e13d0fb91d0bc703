"""A scikit-learn estimator as JSON: its class and parameters. Only scikit-learn's own estimators come back from it."""

import json
import threading
from functools import cache
from typing import Any

import numpy as np
from sklearn.utils import all_estimators

from roomprint.core.errors import RoomprintError

_listing = threading.Lock()  # it imports all of scikit-learn, which fails in two threads at once


def of(estimator: Any) -> str:
    return json.dumps(_described(estimator))


def estimator(recipe: str) -> Any:
    return _built(json.loads(recipe))


def _described(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else value
        kind = next(kind.__name__ for kind in (list, tuple, dict) if isinstance(value, kind))
        return [kind, list(map(_described, items))]
    if type(value) in _estimators().values():
        return [type(value).__name__, list(map(_described, value.get_params(deep=False).items()))]
    return [f"{type(value).__module__}.{type(value).__name__}", []]


def _built(described: Any) -> Any:
    if not isinstance(described, list):
        return described
    name = described[0]
    parts = list(map(_built, described[1]))
    if container := {"list": list, "tuple": tuple, "dict": dict}.get(name):
        return container(parts)
    # A pipeline's memory is a folder of pickles.
    if name not in _estimators() or dict(parts).get("memory") is not None:
        raise RoomprintError(
            f"A model file holds no code, so it cannot hold this {name}. Use the model in the program that "
            "fitted it, or an estimator that is made of scikit-learn's own classes and plain values."
        )
    return _estimators()[name](**dict(parts))


@cache
def _estimators() -> dict[str, type]:
    with _listing:
        return dict(all_estimators())
