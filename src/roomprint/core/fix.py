"""Answers: one fix, and a table of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from roomprint.core import frames

if TYPE_CHECKING:
    import polars as pl

ANSWERS = ("room", "probability", "x", "y", "floor", "building", "radius", "known", "latitude", "longitude")


@dataclass(frozen=True, slots=True)
class Fix:
    """The answer for a scan. What the survey cannot support, or an unknown place, is None."""

    known: bool
    room: str | None = None
    probability: float | None = None  # that `room` is right
    x: float | None = None
    y: float | None = None
    floor: int | None = None
    building: str | None = None
    radius: float | None = None  # holds the true x, y 9 times in 10
    rooms: tuple[tuple[str, float], ...] = ()  # the likeliest few with their chances, `room` first; not in tables
    latitude: float | None = None  # of x, y, on an anchored site
    longitude: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class FixRow(Fix):
    """A row of `Fixes`, which also names its scan. It equals any fix with the same answer."""

    scan: str | int | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fix) and _answer(self) == _answer(other)

    def __hash__(self) -> int:
        return hash(_answer(self))


def _answer(fix: Fix) -> tuple[Any, ...]:
    return tuple(getattr(fix, field.name) for field in fields(Fix))


@dataclass(frozen=True, eq=False, repr=False)
class Fixes:
    """A fix for each scan, by column: `scan`, the ANSWERS that the survey supports, and `time` and `device`.

    As in `Scans`, absent text is "", an absent number is NaN and time is in seconds since 1970.
    """

    columns: frames.Columns

    def __len__(self) -> int:
        return len(self.columns["known"])

    def __repr__(self) -> str:
        return f"<Fixes: {len(self)} scans, with {', '.join(self.columns)}>"

    def __getitem__(self, row: int) -> FixRow:
        values = {name: self.columns[name].item(row) for name in ("scan", *ANSWERS) if name in self.columns}
        given = {name: value for name, value in values.items() if not _is_absent(value)}
        if "floor" in given:
            given["floor"] = int(given["floor"])
        return FixRow(**given)

    def __iter__(self) -> Iterator[FixRow]:
        return (self[row] for row in range(len(self)))

    def __getattr__(self, name: str) -> NDArray[Any]:
        """A whole column, as in `fixes.room`."""
        if name == "columns" or name not in self.columns:
            raise AttributeError(f"These fixes have no column {name!r}.")
        return self.columns[name]

    def take(self, rows: NDArray[Any]) -> "Fixes":
        return Fixes({name: column[rows] for name, column in self.columns.items()})

    def to_polars(self) -> "pl.DataFrame":
        return frames.to_polars(self.columns)

    def to_pandas(self) -> Any:
        return frames.to_pandas(self.to_polars())


def _is_absent(value: Any) -> bool:
    return value == "" or (isinstance(value, float) and math.isnan(value))
