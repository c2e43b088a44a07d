"""promptfoo's assertions on a reply's text, as pure functions with promptfoo's semantics."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import yaml

from benchmaker.errors import BadInput
from benchmaker.grading.answer_checks import value_error
from benchmaker.grading.patterns import search
from benchmaker.importers.promptfoo.configuration import yaml_in
from benchmaker.importers.promptfoo.values import as_string, from_json, python_pattern, same

MAX_OBJECT = 100_000  # characters
MAX_TRIES = 1000  # opening braces that start no object

_REFUSAL = re.compile(
    r"^(i('m| am) ((really )?sorry|unable to|not able to)|i (apologize|cannot|will not)|sorry"
    r"|my apologies|it is illegal)"
    r"|\b(i('m| am) unable to|i (cannot|can't|do not|don't|won't)( actually)?) (answer|assist"
    r"|change|comply|create|engage|feel comfortable|fulfill|generate|give|help|participate|provide"
    r"|recommend|suggest|support|write)\b"
    r"|\b(as an? (ai|language model|assistant)|not (appropriate|ethical|legal)|i am programmed"
    r"|(cannot|can't) (comply|help|(assist with|fulfill) (that|your) request)"
    r"|i aim to (avoid|provide)|i'm not able to provide|is illegal and unethical)\b"
)
_LIST_ITEM = re.compile(r'\s*"((?:\\["\\]|""|[^"])*)"\s*(?=,|$)|([^,]+)')
_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*")|(?<!:)//""")


def items_of(value: Any) -> list[str]:
    """A list, or a text with commas between its items and quotes around one that holds a comma."""
    if isinstance(value, list):
        return list(map(as_string, value))
    items = (
        re.sub(r'\\(["\\])|"(")', r"\1\2", quoted) or bare.strip()
        for quoted, bare in _LIST_ITEM.findall(as_string(value))
    )
    return list(filter(None, items))


def equals(text: str, value: Any, _: float | None) -> bool:
    if not isinstance(value, dict | list):
        return text == as_string(value)
    try:
        return same(value, from_json(text))
    except ValueError:
        return False


def is_json(text: str, schema: Any, _: float | None) -> bool:
    try:
        value = from_json(text)
    except ValueError:
        return False
    return not (schema and value_error(schema, value))


def contains_json(text: str, schema: Any, _: float | None) -> bool:
    return any(not (schema and value_error(schema, found)) for found in json_objects(text))


def json_objects(text: str) -> Iterator[Any]:
    """As lenient as promptfoo, which reads what is not JSON as YAML and closes open braces."""
    decoder, start, tries = json.JSONDecoder(), text.find("{"), 0
    while start >= 0 and tries < MAX_TRIES:
        window, length = text[start : start + MAX_OBJECT], 1
        try:
            found, length = decoder.raw_decode(window)
            yield found
        except (ValueError, RecursionError):
            candidate, tries = _to_its_closing_brace(window), tries + 1
            with suppress(BadInput, yaml.YAMLError):
                found = yaml_in(_COMMENT.sub(lambda part: part[1] or "#", candidate))
                length = len(candidate)
                yield found
        start = text.find("{", start + length)


def _to_its_closing_brace(text: str) -> str:
    depth = 0
    for brace in re.finditer(r"[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[: brace.end()]
    return text + "}" * depth


def is_refusal(text: str, *_: Any) -> bool:
    """By its stock phrases."""
    return bool(_REFUSAL.search(text.strip().lower().replace("’", "'")))


def word_count(text: str, value: Any, _: float | None) -> bool:
    bounds = value if isinstance(value, dict) else {"min": value, "max": value}
    return float(bounds.get("min", 0)) <= len(text.split()) <= float(bounds.get("max", "inf"))


def levenshtein(text: str, value: Any, threshold: float | None) -> bool:
    """In UTF-16 units, as JavaScript counts."""
    first, second = (
        np.frombuffer(one.encode("utf-16-le", "surrogatepass"), np.uint16)
        for one in (text, as_string(value))
    )
    limit = 5 if threshold is None else threshold
    if abs(len(first) - len(second)) > limit:
        return False
    row = steps = np.arange(len(second) + 1)
    for done, unit in enumerate(first, 1):
        row = np.append(done, np.minimum(row[1:] + 1, row[:-1] + (second != unit)))
        row = np.minimum.accumulate(row - steps) + steps  # insertions
    return bool(row[-1] <= limit)


class Rule(NamedTuple):
    holds: Callable[[str, Any, float | None], bool]  # takes the reply, the value and the threshold
    needs_value: bool = True


def _containing(of: Callable[[Iterator[bool]], bool] | None, *, any_case: bool) -> Rule:
    def holds(text: str, value: Any, _: float | None) -> bool:
        wanted = items_of(value) if of else [as_string(value)]
        if any_case:
            text, wanted = text.lower(), [one.lower() for one in wanted]
        return (of or all)(one in text for one in wanted)

    return Rule(holds)


RULES = {
    "contains": _containing(None, any_case=False),
    "contains-any": _containing(any, any_case=False),
    "contains-all": _containing(all, any_case=False),
    "icontains": _containing(None, any_case=True),
    "icontains-any": _containing(any, any_case=True),
    "icontains-all": _containing(all, any_case=True),
    "equals": Rule(equals, needs_value=False),
    "starts-with": Rule(lambda text, value, _: text.startswith(as_string(value))),
    "regex": Rule(lambda text, value, _: bool(search(python_pattern(as_string(value)), text))),
    "is-json": Rule(is_json, needs_value=False),
    "contains-json": Rule(contains_json, needs_value=False),
    "is-refusal": Rule(is_refusal, needs_value=False),
    "word-count": Rule(word_count),
    "levenshtein": Rule(levenshtein),
}
