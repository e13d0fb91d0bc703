"""Columns of arrays as data frames. Each library is imported only when it is asked for."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

Columns = dict[str, NDArray[Any]]  # absent text is "", an absent number is NaN, and time is in seconds since 1970


def to_polars(columns: Mapping[str, NDArray[Any]]) -> "pl.DataFrame":
    """What is absent becomes null, `time` a datetime in UTC and `floor` a whole number."""
    import polars as pl

    def series(name: str, values: NDArray[Any]) -> pl.Series:
        if values.dtype.kind in "OU":
            return pl.Series(name, values.tolist(), pl.String).replace("", None)
        numbers = pl.Series(name, values, nan_to_null=True)
        if name == "time" and numbers.dtype.is_numeric():
            microseconds = (numbers * 1e6).round().cast(pl.Int64)
            return microseconds.cast(pl.Datetime("us", "UTC"))
        return numbers.cast(pl.Int64) if name == "floor" else numbers

    return pl.DataFrame([series(name, values) for name, values in columns.items()])


def to_pandas(frame: "pl.DataFrame") -> Any:
    """By way of arrays, since Polars's own conversion needs PyArrow."""
    import pandas as pd  # type: ignore[import-untyped]

    converted = pd.DataFrame({column.name: column.to_numpy() for column in frame})
    for name in converted.select_dtypes("datetime"):
        converted[name] = converted[name].dt.tz_localize("UTC")
    return converted
