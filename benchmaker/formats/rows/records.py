"""JSON, JSON Lines and Parquet, whose cells can hold lists and objects."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmaker.errors import BadInput
from benchmaker.formats.files import json_lines, open_text, quoted
from benchmaker.formats.rows.layout import Layout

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
