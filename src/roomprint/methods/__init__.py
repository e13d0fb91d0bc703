"""The registry of methods."""

from pkgutil import resolve_name
from typing import Any

from roomprint.core.errors import RoomprintError
from roomprint.methods.base import Method

METHODS = {
    "auto": "roomprint.methods.auto:Auto",
    "mvgmm": "roomprint.methods.papers.mvgmm:Mvgmm",
    "knn": "roomprint.methods.papers.knn:Knn",
    "pnn": "roomprint.methods.papers.pnn:Pnn",
    "klmvg": "roomprint.methods.papers.klmvg:Klmvg",
    "kjsd": "roomprint.methods.papers.kjsd:Kjsd",
    "kjbd": "roomprint.methods.papers.kjbd:Kjbd",
}
BASELINES = {"forest": "roomprint.methods.scikit:Forest", "5nn": "roomprint.methods.scikit:FiveNearest"}
SCIKIT = "scikit-learn"  # what a model calls any other estimator
BUILT_IN = METHODS | BASELINES | {SCIKIT: "roomprint.methods.scikit:Scikit"}


def find(name: str) -> type[Method]:
    """A built-in method by name, or anyone's by `module:Class`."""
    return as_method(name, resolve(name))


def resolve(name: str) -> Any:
    if name not in BUILT_IN and ":" not in name:
        raise RoomprintError(
            f"There is no method {name!r}. Use one of {', '.join(METHODS | BASELINES)}, or module:Class."
        )
    try:
        return resolve_name(BUILT_IN.get(name, name))
    except (AttributeError, ImportError, ValueError) as error:
        in_a_program = name.startswith("__main__:") or "<locals>" in name
        cure = "Define the class at the top level of a module." if in_a_program else "Is it on PYTHONPATH?"
        raise RoomprintError(f"Cannot import the method {name}: {error}. {cure}") from error


def name_of(kind: type) -> str:
    """The name by which `resolve` finds the class again."""
    path = f"{kind.__module__}:{kind.__qualname__}"
    built_in = {path: name for name, path in BUILT_IN.items()}
    return built_in.get(path, path)


def as_method(name: str, found: Any) -> type[Method]:
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise RoomprintError(f"{name} is not a method. Give a roomprint.methods.Method or a scikit-learn estimator.")
    return found


__all__ = ["BASELINES", "METHODS", "Method", "find"]
