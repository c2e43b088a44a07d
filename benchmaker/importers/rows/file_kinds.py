"""Reads rows from CSV, TSV, Excel, JSON, JSON Lines and Parquet."""

import csv
import json
import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow.parquet as pq

from benchmaker.errors import BadInput
from benchmaker.importers.files import json_lines, open_text, quoted
from benchmaker.importers.rows.cells import CHUNK, HEADER_WITHIN, Layout, as_text, key

_NO_SEPARATOR = "\x1f"  # for a single column, whose commas need no quotes


def read_grid(path: Path, layout: Layout, *, verbatim: bool) -> pd.DataFrame:
    """A workbook, or else CSV or TSV with any separator."""
    read = _read_excel if path.suffix.lower() in (".xlsx", ".xlsm") else _read_delimited
    return read(path, layout, verbatim=verbatim)


def _read_delimited(path: Path, layout: Layout, *, verbatim: bool) -> pd.DataFrame:
    """`verbatim` is for prompts: it keeps each cell's spaces and stray quotes, and takes longer."""
    with open_text(path, layout.encoding, newline=None if verbatim else "") as file:
        # Long cells are cut, as the csv module refuses them; only the header is taken from here.
        head = file.read(min(csv.field_size_limit(), 1 << 17) - 1)
        if "\0" in head:
            raise BadInput(
                f"{path} holds NUL bytes, so it is not a table in plain text; save it as CSV in "
                f"UTF-8, or try `{layout.option.format('encoding', 'utf-16-le')}`."
            )
        lines = head.splitlines(keepends=True)
        marks = "\t" if path.suffix.lower() == ".tsv" and "\t" in head else ",;\t|"
        readers = {mark: csv.reader(lines, delimiter=mark, skipinitialspace=True) for mark in marks}
        parses = {mark: list(islice(reader, HEADER_WITHIN)) for mark, reader in readers.items()}
        mark = max(parses, key=lambda mark: _fit(parses[mark], layout))
        if not (rows := parses[mark]):
            return pd.DataFrame()
        _, position = layout.header(rows)
        names = list(layout.columns) or rows[position]
        spaced, quotes = True, True
        if verbatim:
            above = list(islice(csv.reader(lines, delimiter=mark), position + 1))
            spaced = bool(above) and above[-1] != names
            mark = mark if len(names) > 1 else _NO_SEPARATOR
            quotes = _has_quoted_cells(file, path, mark, len(names), spaced=spaced)
        file.seek(0)
        try:
            with pd.read_csv(
                file,
                sep=mark,
                skiprows=position + 1,
                names=range(len(names) + 1),  # one more, for rows that end in a separator
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=spaced,
                quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
                chunksize=CHUNK,
            ) as chunks:
                body = pd.concat(map(as_text, chunks))
        except pd.errors.ParserError as error:
            cause = str(error).split("C error: ")[-1].strip()
            raise BadInput(
                f"{path}: a row does not fit the header ({cause}); look for an unclosed quote, or "
                f"a cell that holds {quoted([mark])} and is not in quotes."
            ) from error
    shifted = body.index.dtype != "int64"  # how pandas takes a first row too long
    body.index = pd.RangeIndex(len(body)) + position + 2
    if len(long := body.index[body[len(names)].notna() | shifted]):
        raise BadInput(
            f"{path}, row {long[0]}: more cells than the header's {len(names)}; "
            f'put quotes around a cell that holds {quoted([mark])}, as in "0{mark}5".'
        )
    return body.drop(columns=len(names)).set_axis(names, axis="columns")


def _fit(rows: list[list[str]], layout: Layout) -> tuple[int, bool, int]:
    """How well a separator suits. Commas in prose make wide rows too, but of uneven lengths."""
    (known, width), position = layout.header(rows)
    widths = [len(row) for row in rows[max(position, 0) :] if any(row)]
    return known, position < 0 or 2 * widths.count(widths[0] if widths else 0) > len(rows), width


def _has_quoted_cells(file: TextIO, path: Path, mark: str, width: int, *, spaced: bool) -> bool:
    """Whether quotes enclose cells, or are part of their text, as in much TSV.

    pandas lets a stray quote pass, and then drops it or swallows the rows up to the next one.
    """
    csv.field_size_limit(2**31 - 1)
    file.seek(0)
    done = 0
    try:
        for _ in csv.reader(file, delimiter=mark, skipinitialspace=spaced, strict=True):
            done += 1
    except csv.Error:
        file.seek(0)
        if mark == "\t" and all(line.count(mark) == width - 1 for line in file if line.strip()):
            return False
        raise BadInput(
            f"{path}, row {done + 1}: a cell starts with a quote and does not end with one; put "
            'the whole cell in quotes and double those inside it, as in """Hi"" she said".'
        ) from None
    return True


# Excel workbooks.


def _read_excel(path: Path, layout: Layout, *, verbatim: bool) -> pd.DataFrame:
    """`verbatim` gives a number the zeros and the percent sign that the sheet shows with it."""
    from openpyxl import load_workbook

    def cells(sheet: Any, most: int | None = None) -> list[list[str]]:
        sheet.reset_dimensions()  # some programs state a wrong size
        return [[_text(cell, verbatim) for cell in row] for row in islice(sheet.rows, most)]

    # openpyxl warns of each feature that it would lose, if it saved the book.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = load_workbook(file, read_only=True, data_only=True)
        headers = {
            each.title: layout.header(cells(each, HEADER_WITHIN)) for each in book.worksheets
        }
        position = headers[name := _sheet(path, headers, layout)][1]
        frame = pd.DataFrame(cells(book[name]), dtype=object).fillna("")
    if frame.empty:
        return frame
    frame.index += 1
    unnamed = [""] * (frame.shape[1] - len(layout.columns))
    names = [*layout.columns, *unnamed] if layout.columns else list(frame.iloc[position])
    return as_text(frame.iloc[position + 1 :]).set_axis(names, axis="columns")


def _sheet(path: Path, headers: dict[str, tuple[tuple[int, int], int]], layout: Layout) -> str:
    ranks = {sheet: rank for sheet, (rank, _) in headers.items()}
    whole = len({*map(key, [*layout.needed, *layout.likely])})
    likely = (
        [sheet for sheet, (known, _) in ranks.items() if known > whole]
        or [sheet for sheet, (known, _) in ranks.items() if known > 0]
        or [sheet for sheet, (_, last_column) in ranks.items() if last_column > 0]
        or [sheet for sheet, (_, last_column) in ranks.items() if last_column >= 0]
        or [*ranks][:1]
    )
    chosen = (
        [sheet for sheet in ranks if key(sheet) == key(layout.sheet)] if layout.sheet else likely
    )
    if len(chosen) != 1:
        option = layout.option.format("sheet", "NAME")
        raise BadInput(f"{path} has the sheets {quoted(ranks)}; choose one with `{option}`.")
    return chosen[0]


def _text(cell: Any, verbatim: bool) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, cell.number_format if verbatim else "")
        case datetime() if value.time() == time():
            return value.date().isoformat()
    # A carriage return is stored by its code.
    return re.sub(r"(_x000D_|\r)\n?", "\n", str(value))


def _number(value: float, pattern: str) -> str:
    """Never rounded to what the sheet shows, which would change an answer."""
    exact = Decimal(f"{value:.15g}" if isinstance(value, float) else value)  # as Excel holds it
    shown = re.fullmatch(r"(0+)(?:\.(0+))?(%?)", pattern)
    digits, places, percent = shown.groups("") if shown else ("", "", "")
    whole, _, part = f"{abs(exact).scaleb(2 * bool(percent)).normalize():f}".partition(".")
    part = part.ljust(len(places), "0")
    return (
        f"{'-' if exact < 0 else ''}{whole.zfill(len(digits))}{'.' if part else ''}{part}{percent}"
    )


# JSON, JSON Lines and Parquet, whose cells can hold lists and objects.

Records = Iterator[tuple[int, dict[str, Any]]]


def of_lines(path: Path, layout: Layout, **numbers: Any) -> Records:
    return _objects(json_lines(path, layout.encoding, **numbers), path)


def of_json(path: Path, layout: Layout, **numbers: Any) -> Records:
    """A list of objects, alone or as the only one in an object; or JSON Lines by another name."""
    with open_text(path, layout.encoding) as file:
        try:
            found = json.load(file, **numbers)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return of_lines(path, layout, **numbers)
    if isinstance(found, dict):
        lists = [
            name
            for name, value in found.items()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        if len(lists) > 1:
            raise BadInput(
                f"{path} holds the lists {quoted(lists)}; save one as a file of its own."
            )
        found = found[lists[0]] if lists else _by_id(found)
    if not isinstance(found, list):
        raise BadInput(f"{path} is not a list of objects; write one object for each row.")
    return _objects(enumerate(found, 1), path)


def _by_id(found: dict[str, Any]) -> list[Any]:
    if all(isinstance(value, dict) for value in found.values()):
        return [{"id": name} | value for name, value in found.items()]
    return [found]


def of_parquet(path: Path, layout: Layout, **numbers: Any) -> Records:
    with pq.ParquetFile(path) as file:
        names = _class_names(file.schema_arrow.metadata or {})
        rows = (row for batch in file.iter_batches(1000) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            labels = {column: labelled.get(row.get(column)) for column, labelled in names.items()}
            yield number, row | labels


class ClassName(str):
    """The name of a class in a Hugging Face data set. Jinja's `int` filter gives its number."""

    number: int

    def __float__(self) -> float:
        return float(self.number)


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, dict[int, ClassName]]:
    """For each column that holds the numbers of classes, their names. -1 is no class."""
    features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features")
    found: dict[str, dict[int, ClassName]] = {}
    for column, feature in (features or {}).items():
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
            for number, name in enumerate(feature.get("names") or ()):
                found.setdefault(column, {})[number] = label = ClassName(name)
                label.number = number
    return found


def _objects(values: Iterator[tuple[int, Any]], path: Path) -> Records:
    for number, value in values:
        if not isinstance(value, dict):
            raise BadInput(f"{path}, row {number}: not a JSON object; write one for each row.")
        yield number, value
