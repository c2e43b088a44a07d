"""A task's fields as a `rows:` block writes them, filled in from a row."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.importers.files import quoted
from benchmaker.spec.templates import Template

# Jinja gives these words a meaning of its own.
_RESERVED = {"true", "false", "none", "not", "self", "loop"}


def snake_case(column: str) -> str:
    """`Ticket text`, `ticket-text` and `TicketText` are each `ticket_text`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", unicodedata.normalize("NFC", column))
    words = "".join(c if f"a{c}".isidentifier() else " " for c in spaced.lower()).split()
    name = "_".join(words) or "column"
    return name if name.isidentifier() and name not in _RESERVED else f"_{name}"


class Fields:
    """The names by which templates know a table's columns."""

    def __init__(self, columns: Iterable[str]) -> None:
        self._columns = list(columns)
        self._meanings = defaultdict(list)
        for column in self._columns:
            self._meanings[snake_case(column)].append(column)
        # Field -> column. Where two columns share a snake case, only their exact names serve.
        self.names = {
            name if len(alike) == 1 else column: column
            for name, alike in self._meanings.items()
            for column in alike
        }

    def column(self, name: str) -> str:
        if name in self._columns:
            return name
        if len(alike := self._meanings.get(snake_case(name), [])) == 1:
            return alike[0]
        if alike:
            raise BadInput(f"`{name}` could be the column {quoted(alike)}; rename one.")
        near = get_close_matches(name.lower(), self.names, n=1)
        raise BadInput(
            f"there is no column {quoted([name])}"
            + (f"; did you mean `{near[0]}`?" if near else ".")
            + f" The columns are {quoted(self.names, 60)}."
        )


Filler = Callable[[Mapping[str, Any]], Any]

# Here a lone `{{ column }}` may stand for a whole list or object. Any other field is text.
_STRUCTURED = ("checks", "turns", "statements", "dimensions", "controls", "files")
# Here a cell that is empty would leave nothing to ask, or nothing to check.
_ESSENTIAL = ("id", "prompt", "checks", "rubric", "expected_output")


class _Empty(BadInput):
    """All the cells that a template uses are empty."""


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)


def names_in(value: Any) -> set[str]:
    return {name for text in texts_in(value) if _is_template(text) for name in Template(text).names}


def filler(field: str, value: Any) -> Filler:
    fill = _filler(value, structured=field in _STRUCTURED)

    def filled(row: Mapping[str, Any]) -> Any:
        try:
            return fill(row)
        except BadInput as error:
            if isinstance(error, _Empty) and field not in _ESSENTIAL:
                return None
            raise BadInput(f"{field}: {error}") from None

    return filled


def _is_template(text: str) -> bool:
    return bool(re.search(r"\{[{%]", text))


def _filler(value: Any, *, structured: bool) -> Filler:
    if not any(map(_is_template, texts_in(value))):
        return lambda row: value
    if isinstance(value, dict):
        entries = {name: _filler(each, structured=structured) for name, each in value.items()}
        return lambda row: {name: fill(row) for name, fill in entries.items()}
    if isinstance(value, list | tuple):
        items = [(isinstance(each, str), _filler(each, structured=structured)) for each in value]
        return lambda row: _filled_list(items, row)
    template = Template(value)
    names = sorted(template.names)
    render = template.value if structured else template.render
    # A template with a condition or a default has its own plan for an empty cell.
    needs_a_cell = bool(names) and not re.search(r"\{%|\b(if|or|default)\b[^{}]*\}\}", value)

    def filled(row: Mapping[str, Any]) -> Any:
        if needs_a_cell and all(is_blank(row[name]) for name in names):
            raise _Empty(
                f"{quoted(names)} is empty; fill it in, or leave such rows out with "
                f'`where: {{{names[0]}: {{not: ""}}}}`.'
            )
        return render(row)

    return filled


def _filled_list(items: list[tuple[bool, Filler]], row: Mapping[str, Any]) -> list[Any]:
    """A list of texts, such as the right answers, does without those whose cells are empty."""
    found, empty = [], None
    for is_text, fill in items:
        try:
            filled = fill(row)
        except _Empty as error:
            if not is_text:
                raise
            empty = error
        else:
            found += filled if isinstance(filled, list) else [filled]
    if empty and not found:
        raise empty
    return found


def is_blank(cell: Any) -> bool:
    return not (cell.strip() if isinstance(cell, str) else cell)
