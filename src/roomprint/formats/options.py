"""The options that override what a reader would assume."""

import math
import re
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from zoneinfo import ZoneInfo

import numpy as np

from roomprint.arrays import Floats
from roomprint.core.errors import RoomprintError
from roomprint.core.readings import WEAKEST
from roomprint.core.scans import COLUMNS
from roomprint.formats.names import SYNONYMS
from roomprint.formats.scanners import SCALES as TOOL_SCALES

SCALES = TOOL_SCALES | {"unsigned": (0.0, -1.0)}
CLOCKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "days": 1 / 86400}  # ticks in a second


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the file's content."""

    unheard: float | None = None  # NaN: no number means "not heard"
    scale: str | None = None
    dates: str | None = None
    clock: str | None = None
    timezone: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    path: tuple[str, ...] = ()
    window: float | None = None
    label: str | None = None
    ids: str | None = None
    floors: Mapping[str, int] = field(default_factory=dict)
    emitters: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)  # from a meaning to a column's title

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """From keyword arguments, whose values may be text as on the command line."""
        values: dict[str, Any] = {"columns": {}}
        for name, value in given.items():
            if name not in SYNONYMS and name not in _PARSERS:
                raise RoomprintError(f"There is no read option {name!r}. Use {', '.join([*_PARSERS, *SYNONYMS])}.")
            if value is None:
                continue
            if name in SYNONYMS:
                values["columns"][name] = str(value)
                continue
            parser, expected = _PARSERS[name]
            try:
                values[name] = parser(value)
            except (LookupError, OSError, TypeError, ValueError) as error:
                raise RoomprintError(f"The read option {name} must be {expected}, not {value!r}.") from error
        return cls(**values)


def advice(option: str, value: str) -> str:
    """The option as it must be typed."""
    literal = re.sub(r"[*?[,]", "?", value) if option == "ignore" else value
    return f"--read {shlex.quote(f'{option}={literal}')}"


def scale_advice(what: str, values: Floats) -> str:
    """For values that are no dBm. A scale is suggested only if they can be on one."""
    if not are_qualities(values):
        return f"Convert {what} to dBm, from -127 to just under 0."
    if values.max() > 100:
        return f"If {what} are dBm without their minus, give --read scale=unsigned."
    return (
        f"If {what} are a tool's percentages, name its scale: --read scale=windows, nmcli or iwlist. "
        "If they are dBm without their minus, give --read scale=unsigned."
    )


def are_qualities(values: Floats) -> bool:
    """Whether they can be on one of the SCALES, unlike those that were normalised to 1."""
    return bool(len(values) and values.min() >= 0 and values.max() <= -WEAKEST and np.median(values) > 1)


def _one_of(choices: Collection[str]) -> tuple[Callable[[Any], str], str]:
    return lambda value: {choice: choice for choice in choices}[str(value).lower()], " or ".join(map(repr, choices))


def _titles(value: Any) -> tuple[str, ...]:
    return tuple(str(title).strip() for title in (value.split(",") if isinstance(value, str) else value))


def _floors(value: Any) -> dict[str, int]:
    pairs = (pair.rsplit(":", 1) for pair in value.split(",")) if isinstance(value, str) else dict(value).items()
    return {str(name).strip(): int(number) for name, number in pairs}


def _steps(value: str) -> tuple[str, ...]:
    steps = tuple(str(value).strip("/").split("/"))
    if any(step.startswith("{") and step.strip("{}") not in ("scan", *COLUMNS) for step in steps):
        raise ValueError(value)
    return steps


def _seconds(value: Any) -> float:
    if not 1e-3 <= float(value) < math.inf:
        raise ValueError(value)
    return float(value)


def _encoding(name: str) -> str:
    "".encode(name)
    return name


_PARSERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "unheard": (lambda value: math.nan if str(value).lower() == "none" else float(value), "a number or 'none'"),
    "scale": _one_of(SCALES),
    "dates": _one_of(("dmy", "mdy", "ymd")),
    "clock": _one_of(CLOCKS),
    "timezone": (lambda name: ZoneInfo(str(name)).key, "a zone such as Europe/Berlin"),
    "decimal": _one_of((".", ",")),
    "encoding": (_encoding, "an encoding such as cp1252"),
    "sheet": (str, "a sheet's name"),
    "path": (_steps, "keys with slashes between, of which any may be * or a label such as {room}"),
    "window": (_seconds, "a number of seconds above 0"),
    "label": _one_of(("filename", "above")),
    "ids": _one_of(("unique", "restart")),
    "floors": (_floors, "names with their numbers, like M:1,Roof:5"),
    "emitters": (_titles, "a list of columns"),
    "ignore": (_titles, "a list of columns"),
}
