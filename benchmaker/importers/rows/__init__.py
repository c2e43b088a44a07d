"""The one reader of rows: CSV, TSV, Excel, JSON Lines, JSON and Parquet.

A cell is text, as it was typed. Rows keep the numbers that they have in the file, so that a message
can point to one.
"""

from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from benchmaker.errors import BadInput
from benchmaker.importers.files import reading
from benchmaker.importers.rows import file_kinds
from benchmaker.importers.rows.cells import CHUNK, MAX_COLUMNS, as_text, numbered, text, tidy
from benchmaker.importers.rows.cells import Layout as Layout

Row = dict[str, Any]  # text, which is empty where the cell is; or a list or an object of JSON's

_OF_RECORDS = {
    ".jsonl": file_kinds.of_lines,
    ".ndjson": file_kinds.of_lines,
    ".json": file_kinds.of_json,
    ".parquet": file_kinds.of_parquet,
}
_UNREAD = {
    **dict.fromkeys([".xls", ".ods", ".numbers"], "is not read; save it as .xlsx or .csv"),
    **dict.fromkeys([".gz", ".zip", ".bz2", ".xz", ".zst"], "is an archive; unpack it"),
    **dict.fromkeys([".yaml", ".yml"], "is YAML, and not a table"),
    **dict.fromkeys([".html", ".ipynb"], "is a report, not its results; name the run's folder"),
}


def read_table(path: Path, layout: Layout, *, may_be_empty: bool = False) -> pd.DataFrame:
    """Text, or missing where a cell is empty. An object's keys become columns, as in `a.b`."""
    suffix = _suffix(path)
    with reading(path, "a table", layout.option):
        if suffix == ".parquet":
            frame = as_text(numbered(pd.read_parquet(path)))
        elif suffix in _OF_RECORDS:
            found = _OF_RECORDS[suffix](path, layout, parse_int=str, parse_float=str)
            chunks = [_flat(chunk) for chunk in iter(lambda: dict(islice(found, CHUNK)), {})]
            frame = pd.concat(chunks) if chunks else pd.DataFrame()
        else:
            frame = file_kinds.read_grid(path, layout, verbatim=False)
        return frame if may_be_empty and frame.empty else tidy(frame, str(path))


def read_rows(path: Path, layout: Layout) -> dict[int, Row]:
    """By their numbers. Every row has every column."""
    suffix = _suffix(path)
    with reading(path, "a table", layout.option):
        if suffix in _OF_RECORDS:
            return _rows(_OF_RECORDS[suffix](path, layout, parse_float=_Typed), str(path))
        frame = tidy(file_kinds.read_grid(path, layout, verbatim=True), str(path))
    names, cells = list(frame.columns), frame.fillna("").to_numpy(dtype=object).tolist()
    return {
        number: dict(zip(names, row, strict=True))
        for number, row in zip(frame.index.tolist(), cells, strict=True)
        if row != names and not "".join(row).isspace()  # files joined with `cat` repeat the header
    }


def first_record(path: Path) -> Row:
    """Of a JSON or Parquet file, to tell what it holds. Nothing for any other."""
    with reading(path, "a table"):
        read = _OF_RECORDS.get(path.suffix.lower())
        return next((row for _, row in read(path, Layout())), {}) if read else {}


def frame_table(frame: pd.DataFrame, place: str) -> pd.DataFrame:
    return tidy(as_text(numbered(frame)), place)


def frame_rows(frame: pd.DataFrame, place: str) -> dict[int, Row]:
    frame = tidy(numbered(frame), place)
    for name in frame.select_dtypes("float"):
        # pandas makes whole numbers fractional where a cell is missing, or once was.
        if (frame[name].dropna().abs().clip(upper=1e15 + 0.5) % 1 == 0).all():
            frame[name] = frame[name].astype("Int64")
    for name in frame.select_dtypes(["float32", "datetime"]):
        frame[name] = frame[name].astype("str")
    plain: Any = frame.astype(object).where(frame.notna(), None)
    return _rows(zip(frame.index.tolist(), plain.to_dict("records"), strict=True), place)


class _Typed(float):
    """A number that remembers how it was written, as `1.50` was."""

    written: str

    def __new__(cls, written: str) -> Self:
        number = super().__new__(cls, written)
        number.written = written
        return number


def _suffix(path: Path) -> str:
    if (suffix := path.suffix.lower()) in _UNREAD:
        raise BadInput(f"{path} {_UNREAD[suffix]}.")
    return suffix


def _flat(rows: dict[int, Row]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows.values()), dtype=object)
    if any(dict in set(map(type, column.to_numpy())) for _, column in frame.items()):
        frame = pd.json_normalize(list(rows.values()))
    return as_text(frame.set_axis(list(rows)))


def _rows(given: Iterable[tuple[int, Row]], place: str) -> dict[int, Row]:
    rows = {
        number: {text(name): _cell(value) for name, value in row.items()}
        for number, row in given
        if row
    }
    if not rows:
        raise BadInput(f"{place} has no rows.")
    blank = {name: "" for row in rows.values() for name in row}
    if len(blank) > MAX_COLUMNS:
        raise BadInput(f"{place} has over {MAX_COLUMNS} columns; give each task a row.")
    return {number: row if len(row) == len(blank) else blank | row for number, row in rows.items()}


def _cell(value: Any) -> Any:
    if isinstance(value, _Typed):
        return value.written
    if isinstance(value, file_kinds.ClassName):
        return value
    if (plain := _plain(value)) is None:
        return ""
    return plain if isinstance(plain, str | list | dict) else text(plain)


def _plain(value: Any) -> Any:
    """One of JSON's values."""
    if isinstance(value, str):
        return text(value)
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {text(str(name)): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return float(value) if value == value else None
    return value if value is None or isinstance(value, int) else str(value)
