"""Checks on the one answer that a reply gives: a number, a label, a pattern or JSON."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, NoReturn

from pydantic import BeforeValidator, Field, field_validator

from benchmaker.grading import reply_text
from benchmaker.grading.grader import GraderFault, Secrets
from benchmaker.grading.lenient import Question, states_number
from benchmaker.grading.patterns import (
    Pattern,
    literal_in,
    matches_only_so_far,
    search,
    search_reply,
)
from benchmaker.grading.reply_numbers import Given, is_near, number_given, numbers_in, respelled
from benchmaker.grading.reply_text import embedded_json, nested, unstyled, unwrappings, visible
from benchmaker.grading.text_checks import Scored, TextCheck, Texts
from benchmaker.spec.reading import JsonObject

# Replies that are meant to be JSON.

_FENCED = re.compile(r"(?:```|~~~)(?:[a-z][a-z0-9]*(?=\r?\n)|json)?(.*)(?:```|~~~)", re.S | re.I)
_BY_NAME = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}


def read_json(reply: str) -> Any:
    """The reply as JSON, alone or in one code fence, with no prose. Raises ValueError."""

    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not JSON")

    fenced = _FENCED.fullmatch(reply.strip())
    try:
        return json.loads(fenced[1] if fenced else reply, parse_constant=refuse)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def value_error(schema: dict[str, Any], value: Any) -> str | None:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        validator = _with_time_limit(validators.validator_for(schema))(
            _with_names_matched(schema, value),
            registry=Registry(),  # so a `$ref` is never fetched from the network
            format_checker=Draft202012Validator.FORMAT_CHECKER,
        )
        return next((str(error.message) for error in validator.iter_errors(value)), None)
    except (Unresolvable, RecursionError):
        raise GraderFault("a `$ref` of the schema leads nowhere; define it inside") from None


@cache
def _with_time_limit(draft: Any) -> Any:
    from jsonschema import ValidationError, validators

    def matches(_: Any, pattern: str, value: Any, __: Any) -> Iterator[Any]:
        if isinstance(value, str) and not search(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")

    return validators.extend(draft, {"pattern": matches})


def _with_names_matched(schema: Any, value: Any) -> Any:
    """Three keywords run `patternProperties` with no time limit, so each pattern is run here, and
    replaced by the names that it matches. `$schema` goes, as it brings the stock validator back."""
    if isinstance(schema, list):
        return [_with_names_matched(part, value) for part in schema]
    if not isinstance(schema, dict):
        return schema
    found = {}
    for keyword, part in schema.items():
        if keyword in _BY_NAME and isinstance(part, dict):
            found[keyword] = {name: _with_names_matched(one, value) for name, one in part.items()}
        elif keyword != "$schema":
            is_data = keyword in ("const", "enum")
            found[keyword] = part if is_data else _with_names_matched(part, value)
    if isinstance(patterns := found.get("patternProperties"), dict):
        names = sorted({name for one in nested(value) if isinstance(one, dict) for name in one})
        found["patternProperties"] = {
            _one_of([name for name in names if search(pattern, name)], number): part
            for number, (pattern, part) in enumerate(patterns.items())
        }
    return found


def _one_of(names: list[str], number: int) -> str:
    """The number keeps apart two patterns that match the same names."""
    return rf"(?#{number})\A(?:{'|'.join(map(re.escape, names)) if names else '(?!)'})\Z"


_DIGITS_BEFORE = re.compile(r"(?:(?<![\w-])-\$?)?(?:\d+(?:[.,]|\{,\}|\\,)?)*+\Z")
_DIGITS_AFTER = re.compile(r"(?:(?:[.,]|\{,\}|\\,|[eE][-+]?)?\d+)*+")
_ANCHORS = re.compile(r"\(\?[a-z]+\)|\\[bAZ]|\\s\*|\\\.\?|[$^]")


def _without_thousands_commas(value: Any) -> Any:
    grouped = isinstance(value, str) and re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", value)
    if isinstance(value, str) and not grouped and re.fullmatch(r"-?[\d.]+,\d+", value.strip()):
        raise ValueError(
            f"`{value}` seems to have a decimal comma; write it with a point, or read a column "
            "as {{ NAME | replace(',', '.') }}"
        )
    return value.replace(",", "") if grouped else value


class NumericAnswer(TextCheck):
    answer: Annotated[Decimal, BeforeValidator(_without_thousands_commas)]
    pattern: Pattern | None = None
    tolerance: Annotated[Decimal, Field(ge=0)] = Decimal(0)

    def score(self, reply: str) -> Scored:
        given = _number_matched(self.pattern, reply) if self.pattern else number_given(reply)
        if not given:
            return 0, "no number"
        return is_near(given.value, self.answer, self.tolerance), f"read {given.written}"

    def needs_the_rest(self, reply: str) -> bool:
        if self.pattern:
            return False
        given = number_given(reply)
        return not (given and given.marked) and len(numbers_in(respelled(reply))) > 1

    def states_key(self, reply: str, question: Question) -> bool:
        return states_number(self.answer, self.tolerance, reply, question)

    def secrets(self) -> Secrets:
        is_short = abs(self.answer.adjusted()) < 100
        return Secrets([f"{self.answer:f}" if is_short else str(self.answer)])


def _number_matched(pattern: str, answer: str) -> Given | None:
    """A match that starts or ends among a number's digits takes in the rest of them."""
    if not (last := search_reply(pattern, answer, last=True)):
        return None
    group = next((n for n, found in enumerate(last.groups(), 1) if found is not None), 0)
    (start, end), written = last.span(group), last[group]
    if start == last.start() and written[:1].isdigit():
        before = _DIGITS_BEFORE.search(last.string, max(0, start - 100), start)
        written = (before[0] if before else "") + written
    if end == last.end() and written[-1:].isdigit():
        after = _DIGITS_AFTER.match(last.string, end)
        written += after[0] if after else ""
    return number_given(written) or Given(None, written)


class ExactAnswer(TextCheck):
    answer: Texts
    case_sensitive: bool = False

    def score(self, reply: str) -> Scored:
        def spelled(written: str) -> str:
            return written if self.case_sensitive else reply_text.folded(written)

        # Marks as in `A*` or `__init__` are part of a key. Its quotes and full stop are not.
        keys = {next(unwrappings(visible(reply_text.composed(key)))) for key in self.answer}
        keys |= {re.sub(r"""(?s)^(["'`])(.+)\1$""", r"\2", key) for key in keys}
        keys |= {key.removesuffix(".") or key for key in keys}
        forms = [*unwrappings(reply), *unwrappings(unstyled(reply))]
        return not set(map(spelled, keys)).isdisjoint(map(spelled, forms)), ""

    def labels(self) -> list[str]:
        return [
            unstyled(reply_text.composed(key)).strip().removesuffix(".") or key
            for key in self.answer
        ]

    def secrets(self) -> Secrets:
        return Secrets(self.answer, [("the exact answer", max(self.answer, key=len))])


class RegexAnswer(TextCheck):
    pattern: Pattern

    def score(self, reply: str) -> Scored:
        return bool(search_reply(self.pattern, reply)), ""

    def needs_the_rest(self, reply: str) -> bool:
        return matches_only_so_far(self.pattern, reply, 0)

    def labels(self) -> list[str]:
        literal = _ANCHORS.sub("", self.pattern).strip()
        return [literal] if re.fullmatch(r"\w[\w ,:'-]*", literal) else []

    def secrets(self) -> Secrets:
        return Secrets(literal_in(self.pattern))


class JsonSchema(TextCheck):
    shape: JsonObject = Field(alias="schema")

    @field_validator("shape")
    @classmethod
    def _is_a_schema(cls, shape: dict[str, Any]) -> dict[str, Any]:
        from jsonschema import SchemaError, validators

        try:
            validators.validator_for(shape).check_schema(shape)
        except SchemaError as error:
            raise ValueError(f"is not a JSON Schema: {error.message}") from None
        return shape

    def score(self, reply: str) -> Scored:
        try:
            value = read_json(reply)
        except ValueError as error:
            return False, f"not JSON: {error}"
        problem = value_error(self.shape, value)
        return not problem, problem or ""

    def states_key(self, reply: str, question: Question) -> bool:
        if not any(_fixes_a_value(one) for one in nested(self.shape) if isinstance(one, dict)):
            return False
        values = [value for value, _, _ in embedded_json(reply)]
        return bool(values) and not any(value_error(self.shape, value) for value in values)

    def secrets(self) -> Secrets:
        return Secrets(list(_constants(self.shape)))


def _fixes_a_value(schema: dict[str, Any]) -> bool:
    choices = schema.get("enum")
    return "const" in schema or (isinstance(choices, list) and len(choices) == 1)


def _constants(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(schema.get("const"), str | int | float):
            yield str(schema["const"])
        for part in schema.values():
            yield from _constants(part)
