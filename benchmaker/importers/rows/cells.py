"""From a grid of any values to a table of text, with one name for each column."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchmaker.errors import BadInput
from benchmaker.importers.files import quoted

MAX_COLUMNS = 1000
HEADER_WITHIN = 50  # rows
CHUNK = 50_000  # rows held as Python objects at once


def key(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True)
class Layout:
    """What a caller knows of a file of rows, and which row is therefore its header."""

    needed: Collection[str] = ()  # names that the header must hold
    likely: Collection[str] = ()  # names that make a row more likely to be the header
    fewest: int = 1  # of those names that mean anything, where data may hold one by chance
    columns: Sequence[str] = ()  # for a file with no header
    sheet: str | None = None
    encoding: str = "utf-8-sig"
    option: str = "--{} {}"  # how the user would set `sheet` or `encoding`, for messages

    def header(self, rows: Sequence[Sequence[str]]) -> tuple[tuple[int, int], int]:
        """How much the likeliest row looks like a header, and its position, after any titles."""
        if self.columns:
            widths = [len(row) for row in rows if any(row)]
            return (widths.count(len(self.columns)), len(widths) - 1), -1
        needed = set(map(key, self.needed))
        known = needed | set(map(key, self.likely))

        def likeness(row: Sequence[str]) -> tuple[int, int]:
            cells = [key(cell) for cell in row]
            filled = [position for position, cell in enumerate(cells) if cell]
            if needed and needed.issubset(cells):
                return len(known) + 1, filled[-1]
            if len(filled) < 2:
                return -len(known) - 2, -(not filled)
            hits = len(known.intersection(cells))
            return hits * (hits >= self.fewest) - any(map(str.isdigit, cells)), filled[-1]

        ranks = [likeness(row) for row in rows] or [likeness([])]
        # No row of data may displace a header that has all that is needed.
        whole = (rank for rank in ranks if rank[0] > len(known) and rank[1] > 0)
        return (best := next(whole, max(ranks))), ranks.index(best)


def text(value: Any) -> str:
    shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON can hold half a surrogate pair, which no file or table can.
    return shown if shown.isascii() else shown.encode(errors="replace").decode()


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    nothing = pd.Series(pa.nulls(len(frame), pa.large_string()), frame.index, "str").array
    texts = {}
    for position, (_, column) in enumerate(frame.items()):
        try:  # several times as fast as pandas, but only for a column of one plain type
            cells = pa.array(column, from_pandas=True).cast(pa.large_string())
        except (pa.ArrowException, OverflowError, UnicodeError):
            cells = pa.array(column.map(_shown, na_action="ignore"), pa.large_string())
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
        texts[position] = nothing if cells.null_count == len(cells) else pd.array(cells, "str")
    return pd.DataFrame(texts, frame.index, copy=False).set_axis(frame.columns, axis="columns")


def _shown(value: object) -> str:
    return text(str(value))


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame with a named index as columns, and its rows numbered from 1."""
    named = any(name is not None and name not in frame for name in frame.index.names)
    return frame.reset_index(drop=not named).set_axis(pd.RangeIndex(1, len(frame) + 1))


def tidy(frame: pd.DataFrame, place: str) -> pd.DataFrame:
    frame = frame.set_axis([str(name).strip() for name in frame.columns], axis="columns")
    filled = frame.notna()
    named = (frame.columns != "") | filled.any().to_numpy()
    frame = frame.loc[filled.any(axis="columns").to_numpy(), named]
    if frame.empty:
        raise BadInput(f"{place} has no rows; it needs a header, and rows below it.")
    if len(frame.columns) > MAX_COLUMNS:
        raise BadInput(
            f"{place} has over {MAX_COLUMNS} columns; give each task a row, not a column."
        )
    names = [name or f"column {number}" for number, name in enumerate(frame.columns, 1)]
    frame = frame.set_axis(names, axis="columns")
    if twice := list(frame.columns[frame.columns.duplicated()]):
        raise BadInput(f"{place} has two columns named {quoted(twice[:1])}; rename one.")
    return frame
