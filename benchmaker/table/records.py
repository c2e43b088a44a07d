"""A frame's cells as plain values, for a template or a plot."""

from typing import Any

import pandas as pd


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as plain values, with None for what is unknown."""
    names = list(frame.columns)
    columns = (values_of(frame[name]) for name in names)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def tuples(frame: pd.DataFrame) -> list[Any]:
    """The rows as named tuples, whose fields a type checker cannot know."""
    return list(frame.itertuples())


def values_of(column: pd.Series) -> list[Any]:
    return list(column.to_numpy(object, na_value=None))  # type: ignore[call-overload]
