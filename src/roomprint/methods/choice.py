"""From what a user names as a method to a class and its options."""

import ast
import re
from collections.abc import Mapping
from inspect import signature
from typing import Any, NamedTuple

from roomprint.core.errors import RoomprintError
from roomprint.methods import SCIKIT, Method, as_method, find, name_of, resolve
from roomprint.methods.options import checked, option_names


class Choice(NamedTuple):
    name: str  # as a model file holds it
    kind: type[Method]
    options: dict[str, Any]


def choose(method: Any, options: Mapping[str, Any]) -> Choice:
    """`method` is a name, `module:Class`, a class or a scikit-learn estimator.

    The options in its brackets, as in `knn(k=3)`, take precedence over `options`.
    """
    name, found, own_options = _parsed(method)
    if name == SCIKIT:
        raise RoomprintError("Name the estimator, as in --method sklearn.svm:SVC.")
    options = {**options, **own_options}
    if _is_estimator(found):
        return _chosen_estimator(name, found, options)
    kind = as_method(name, found)
    return Choice(name, kind, checked(name, kind, options))


def offered(method: Any) -> list[str]:
    """The names of its options."""
    name, found, _ = _parsed(method)
    return _estimator_options(found) if _is_estimator(found) else option_names(as_method(name, found))


def label(method: Any) -> str:
    """What a table calls it."""
    if isinstance(method, str):
        return method
    if isinstance(method, type):
        return name_of(method).rpartition(":")[2]
    return " ".join(repr(method).split())


def split(text: str) -> list[str]:
    """At the commas that are outside brackets."""
    parts = [""]
    depth = 0
    for letter in text:
        if letter in "([{":
            depth += 1
        elif letter in ")]}":
            depth -= 1
        if letter == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]


def _parsed(method: Any) -> tuple[str, Any, dict[str, str]]:
    """Its name, the class or estimator that it stands for, and the options in its brackets."""
    if isinstance(method, type):
        return name_of(method), method, {}
    if not isinstance(method, str):
        return label(method), method, {}
    call = re.fullmatch(r"([^(]+?) *\((.*)\)", method)
    name, settings = call.groups() if call else (method, "")
    options = {}
    for setting in split(settings):
        option, equals, value = setting.partition("=")
        if not equals:
            raise RoomprintError(f"The options in {method} need names, as in knn(k=3, distance=manhattan).")
        options[option.strip()] = value.strip()
    return name, resolve(name), options


def _is_estimator(found: Any) -> bool:
    return hasattr(found, "get_params")


def _estimator_options(found: Any) -> list[str]:
    parameters = signature(found).parameters if isinstance(found, type) else found.get_params()
    return ["unheard", *parameters]


def _chosen_estimator(name: str, found: Any, options: Mapping[str, Any]) -> Choice:
    from sklearn.base import clone, is_classifier, is_regressor

    spelling = {option.lower(): option for option in _estimator_options(found)}
    for option in options:
        if option.lower() not in spelling:
            raise RoomprintError(f"The method {name} has no option {option!r}. Use {', '.join(spelling.values())}.")
    parameters = {spelling[option.lower()]: _literal(value) for option, value in options.items()}
    wrapper = find(SCIKIT)
    wrapper_options = {}
    if "unheard" in parameters:
        wrapper_options = checked(name, wrapper, {"unheard": parameters.pop("unheard")})
    try:
        estimator = found(**parameters) if isinstance(found, type) else clone(found).set_params(**parameters)
        if not (is_classifier(estimator) or is_regressor(estimator)):
            raise TypeError("it is neither a classifier nor a regressor")
    except (AttributeError, TypeError, ValueError) as error:
        raise RoomprintError(f"{name} cannot serve as a method: {error}.") from error
    return Choice(SCIKIT, wrapper, wrapper_options | {"estimator": estimator})


def _literal(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return ast.literal_eval({"true": "True", "false": "False", "none": "None"}.get(value, value))
    except (SyntaxError, ValueError):
        return value
