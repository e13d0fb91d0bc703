"""What it takes to repeat a result: versions, input files, and the values that a model chose."""

import hashlib
import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from roomprint.formats.published import companions
from roomprint.formats.sources import expand
from roomprint.model import Model


class Input(NamedTuple):
    role: str  # survey, test, layout, calibration or predictions
    file: str
    sha256: str


def versions() -> dict[str, str]:
    libraries = ("roomprint", "numpy", "numba", "scipy", "scikit-learn")
    return {name: version(name) for name in libraries} | {"python": platform.python_version()}


def inputs(sources: Mapping[str, Any]) -> tuple[Input, ...]:
    """The files among each role's sources. Scans in memory, and pipes, leave no record."""
    return tuple(
        Input(role, str(path), _digest(path)) for role, source in sources.items() for path in _files(role, source)
    )


def _files(role: str, source: Any) -> Iterator[Path]:
    if role == "layout" and isinstance(source, str | Path) and Path(source).is_dir():
        yield from sorted(Path(source).glob("*json"))
        return
    for table in expand([source]):
        if isinstance(table, Path) and str(table) != "-" and table.is_file():
            yield from companions(table)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tuned(model: Model) -> dict[str, Any]:
    """The method's choices, as held-out scans or the user's options left them, and the temperature of its scores."""
    chosen = {path: attrgetter(path)(model.method) for path in model.method.choices()}
    return plain(chosen | {"temperature": model.locator.alone.temperature})


def plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """Ready for JSON."""
    return {name: _plain(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return " ".join(repr(value).split())
