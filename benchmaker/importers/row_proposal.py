"""The `rows:` block that suits a table, for `init --from` and for a table named without one."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmaker.errors import BadInput
from benchmaker.importers.files import quoted
from benchmaker.importers.row_tasks import HASH, Settings, holds_out, tables_at
from benchmaker.importers.row_templates import Fields, is_blank
from benchmaker.importers.rows import Row, first_record
from benchmaker.spec.sources import TaskSource
from benchmaker.spec.task import Task
from benchmaker.spec.validation import validated
from benchmaker.words import counted

SAMPLE = 200  # of a larger table, so that a first run costs little
_MOST_LABELS = 100
_LONGEST_NAME = 80
_MOST_WORDS = 5  # of an answer that a reply can be expected to match

# Words in a column's name, the surest first.
_INPUTS = ["prompt", "question", "instruction", "problem", "query", "input", "text", "message"]
_INPUTS += ["sentence", "ticket", "utterance", "request"]
_ANSWERS = ["expected", "correct", "gold", "truth", "ideal", "reference", "answer", "answers"]
_ANSWERS += ["target", "label", "output", "solution", "response", "intent", "class", "category"]
_ABOUT_ONE = {"id", "no", "number", "type", "index", "idx", "length", "count", "format"}
_NOT_THE_KEY = {"incorrect", "wrong", "actual", "model", "predicted", "is", "was"}
_NEITHER = {*_NOT_THE_KEY, "context", "notes"}  # the key, nor the input by itself
_ALSO_GIVEN = re.compile(
    r"context|passage|input|choices|options|((option|choice|answer)_?)?[a-h]|(option|choice)_?\d"
)
_TRIGGER_LABEL = re.compile(r"(should|expect(ed)?)_?(trigger|fire|activate)")
_WITH_A_COMMA = re.compile(r"-?\d+(,\d+)?")
_NUMBER = re.compile(r"-?(0|[1-9]\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?")


class Proposal(NamedTuple):
    block: dict[str, Any]
    said: list[str]  # what was chosen, and what is left to the user
    complete: bool

    @property
    def judged(self) -> bool:
        return "statements" in self.block


class BareTable(TaskSource):
    """Nothing says which of a table's columns is the key, so it is no source of tasks by itself."""

    def recognises(self, path: Path, given: Any) -> bool:
        if given is None:
            return "instance_id" not in first_record(path)
        ours = {"checks", "rubric", "statements", "dimensions", "tier"}
        rows = given if isinstance(given, list) else []
        plain = all(isinstance(row, dict) and ours.isdisjoint(row) for row in rows)
        return path.suffix.lower() == ".json" and bool(rows) and plain

    def read(self, path: Path, given: Any) -> list[Task]:
        proposal = propose(str(path), path.name, option="{}: {}")
        fields = [f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in proposal.block.items()]
        block = "- " + "\n  ".join(fields) + "\n"
        raise BadInput(
            f"{path}: is a table, so say how a row becomes a task. In place of its entry under "
            f"`tasks:`, write this, with the same path after `rows:`.\n{block}"
            + "\n".join(proposal.said)
        )


def propose(source: str, written_as: str, option: str, **reading: str) -> Proposal:
    """`reading` holds any `sheet` and `encoding`."""
    given = validated(Settings, {"rows": source, **reading}, source)
    layout = replace(given.layout, likely=[*_INPUTS, *_ANSWERS, "id"], fewest=2, option=option)
    tables = [rows.values() for _, rows in tables_at(source, Path(), layout)]
    names = Fields(next(iter(tables[0]))).names
    rows = [
        {name: row.get(column, "") for name, column in names.items()} for t in tables for row in t
    ]
    if any(len(column) > _LONGEST_NAME for column in names.values()):
        raise BadInput(
            f"{source}: its first row reads as data, and not as the names of its columns. Add a "
            "header, or write a `rows:` block with `columns: [question, answer]`; "
            "see docs/guides/cases.md."
        )
    if labels := [name for name in names if _TRIGGER_LABEL.fullmatch(name)]:
        raise BadInput(
            f"{source}: its column `{names[labels[0]]}` says when a skill should be loaded, and is "
            "no answer; measure that with `benchmaker triggers SKILL --queries FILE`."
        )
    filled = [name for name in names if not all(is_blank(row[name]) for row in rows)]
    asked, key = _input_and_key(filled, rows)
    block: dict[str, Any] = {"rows": written_as, **reading}
    said = []
    chosen = [name for name in (asked, key) if name]
    if gaps := [name for name in chosen if any(is_blank(row[name]) for row in rows)]:
        block["where"] = {name: {"not": ""} for name in gaps}
        count, rows = len(rows), [r for r in rows if not any(is_blank(r[name]) for name in gaps)]
        said.append(
            f"It leaves out {counted(count - len(rows), 'row')} where {quoted(gaps)} is empty."
        )
    if holds_out(rows):
        said.append("The column `split` says which tasks are held out, and so never published.")
        filled.remove("split")
    if len(rows) > SAMPLE:
        block["sample"] = SAMPLE
        said.append(
            f"It takes {SAMPLE} of the {len(rows):,} rows; remove `sample` to run them all."
        )
    if "id" in names and len({str(row["id"]).strip() for row in rows} - {""}) < len(rows):
        block["id"] = _field(HASH)
    also = [name for name in filled if name not in chosen and _ALSO_GIVEN.fullmatch(name)]
    parts = [_field(asked or "INPUT_COLUMN"), *(f"{_words(names[n])}: {_field(n)}" for n in also)]
    grading, how, request = _grading(
        key or "ANSWER_COLUMN", [row[key] for row in rows] if key else []
    )
    block |= {"prompt": "\n\n".join([*parts, *request]), **grading}
    choice = list(_choice(asked, also, key, how, filled))
    return Proposal(block, [*choice, *said], bool(asked and key))


def _choice(
    asked: str | None, given: list[str], key: str | None, how: str, names: list[str]
) -> Iterator[str]:
    if asked:
        yield f"The input is the column `{asked}`" + (f", with {quoted(given)}." if given else ".")
    if key:
        yield f"The right answer is the column `{key}`, {how}."
    rest = [name for name in names if name not in (asked, key, "id", *given)]
    for found, what in ((asked, "input"), (key, "answer")):
        if not found:
            choices = f"one of {quoted(rest, 30)}" if rest else "a column, or write other checks"
            yield f"No column is plainly the {what}; replace {what.upper()}_COLUMN with {choices}."
    if asked and key and rest:
        yield f"The model is not shown {quoted(rest)}."


def _input_and_key(names: list[str], rows: list[Row]) -> tuple[str | None, str | None]:
    def is_text(name: str) -> bool:
        return all(isinstance(row[name], str) for row in rows)

    usable = [name for name in names if _ABOUT_ONE.isdisjoint(name.lower().split("_"))]
    texts = [name for name in usable if is_text(name)]
    named_so = [name for name in _INPUTS if name in texts]
    asked = _surest(named_so or [name for name in texts if not _has(name, _ANSWERS)], _INPUTS)
    others = [name for name in usable if name != asked and not _ALSO_GIVEN.fullmatch(name)]
    keys = [name for name in others if not _has(name, _NOT_THE_KEY)]
    key = _surest(keys, _ANSWERS)
    rest = [name for name in texts if name not in (asked, key)]
    # A header of many words, or a number, may be a row of data.
    if len(usable) == len(rest) == 2 and all(n.count("_") < 3 and n[0] != "_" for n in rest):
        short, long = sorted((median(len(row[name]) for row in rows), name) for name in rest)
        return (long[1], short[1]) if long[0] > 2 * short[0] else (None, None)
    if len(usable) <= 2 and len(rest) == 1 and not _has(rest[0], _NEITHER):
        asked, key = (asked, rest[0]) if asked else (rest[0], key)
    # The place of the right choice may count from 0 or from 1.
    placed = key and any(map(_ALSO_GIVEN.fullmatch, set(names) - {"context", "passage", "input"}))
    by_place = key and placed and all(re.fullmatch(r"\d?", str(row[key])) for row in rows)
    nested = key and any(isinstance(row[key], dict) for row in rows)
    return asked, None if by_place or nested else key


def _has(name: str, words: Iterable[str]) -> bool:
    return not set(name.lower().split("_")).isdisjoint(words)


def _surest(names: list[str], words: list[str]) -> str | None:
    for word in words:
        if found := [name for name in names if _has(name, [word])]:
            return found[0] if len(found) == 1 else word if word in found else None
    return None


def _grading(key: str, cells: list[Any]) -> tuple[dict[str, Any], str, list[str]]:
    """The fields that grade, how in words, and the form that the prompt must ask both arms for."""
    answers = [str(each).strip() for c in cells for each in (c if isinstance(c, list) else [c])]
    distinct = sorted(set(answers))
    if sum(len(each.split()) > _MOST_WORDS for each in answers) > len(answers) / 20:
        statement = "The reply reaches the same answer as the expected output."
        grading = {"statements": [statement], "expected_output": _field(key)}
        return grading, "which is prose, so a judge compares each reply with it", []
    texts = [cell.strip() if isinstance(cell, str) else "" for cell in cells]
    if texts and all(map(_NUMBER.fullmatch, texts)):
        name, how, request = "numeric_answer", "compared as a number", "End with the number."
    elif any("," in each for each in texts) and all(map(_WITH_A_COMMA.fullmatch, texts)):
        name, how = "numeric_answer", "compared as a number whose comma is a decimal one"
        request, key = "End with the number, with a decimal point.", f"{key} | replace(',', '.')"
    else:
        name, how = "exact_answer", "which a reply must match"
        request = "Reply with the answer alone."
        are_labels = 1 < len(distinct) <= min(_MOST_LABELS, len(cells) / 2)
        if are_labels and all(_words(each) == each for each in distinct):
            request = f"Reply with one of these alone: {', '.join(distinct)}"
    return {"checks": [{"name": name, "args": {"answer": _field(key)}}]}, how, [request]


def _field(name: str) -> str:
    return f"{{{{ {name} }}}}"


def _words(said: str) -> str:
    """What a table says may go into a template only as plain words."""
    return re.sub(r"[{}\s]+", " ", said).strip()
