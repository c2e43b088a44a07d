"""An assertion as a configuration writes it, read and checked before anything is spent."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from benchmaker.errors import BadInput
from benchmaker.grading.patterns import Pattern
from benchmaker.importers.promptfoo.configuration import (
    Configuration,
    is_code,
    is_file,
    mapping,
    number,
    yaml_in,
)
from benchmaker.importers.promptfoo.matching import RULES, items_of, word_count
from benchmaker.importers.promptfoo.scripts import Script
from benchmaker.importers.promptfoo.values import (
    INLINE_FLAGS,
    as_output,
    as_string,
    python_pattern,
    render,
)
from benchmaker.spec.identity import identity
from benchmaker.spec.validation import errors_of
from benchmaker.words import listed

SET = "assert-set"
CODE = ("javascript", "python")
MEASURES = ("latency", "cost")
OF_CONTEXT = ("context-faithfulness", "context-recall", "context-relevance")
OF_FACTS = ("factuality", "model-graded-factuality")
JUDGED = (*OF_CONTEXT, *OF_FACTS, "llm-rubric", "g-eval", "model-graded-closedqa")
TOOL_CALL = "is-valid-openai-tools-call"
HONOURED = (TOOL_CALL, *RULES, *CODE, *MEASURES, *JUDGED, SET)

_WAYS_ROUND = {
    "say what the reply must mean in an `llm-rubric`": (
        "similar answer-relevance conversation-relevance classifier moderation guardrails pi "
        "agent-rubric search-rubric"
    ),
    "compute it in a `python` or `javascript` assertion": (
        "bleu gleu meteor rouge-n rouge-l rouge-s is-sql contains-sql is-xml contains-xml is-html "
        "contains-html ruby webhook"
    ),
    "write the task in Benchmaker's own format, with a `rubric` that compares the arms": (
        "select-best max-score"
    ),
    "write the task in Benchmaker's own format, with a `tool_used` check": (
        "is-valid-function-call is-valid-openai-function-call "
        "tool-call-f1 skill-used trajectory trace-error-spans trace-span-count trace-span-duration"
    ),
    "remove it": "perplexity perplexity-score finish-reason human promptfoo",
}
REFUSED = {name: way for way, names in _WAYS_ROUND.items() for name in names.split()}

_WITHOUT_VALUE = (TOOL_CALL, *MEASURES, "context-faithfulness", "context-relevance")
_PATTERN = TypeAdapter[str](Pattern)
_STRING_OR_SEMICOLON = re.compile(r"""(["'`])(?:\\.|(?!\1).)*\1|;""")


@dataclass(frozen=True)
class Assertion:
    type: str  # without `not-`
    negated: bool = False
    value: Any = None  # filled in with the test's variables
    weight: float = 1
    threshold: float | None = None
    metric: str | None = None
    script: Script | None = None  # it scores, or for other types gives the value
    transform: Script | None = None
    config: Any = None  # for the script
    unicode_form: Any = None
    judge_prompt: Any = None  # the configuration's `rubricPrompt`
    context_transform: Script | None = None  # gives the text that was retrieved
    members: tuple["Assertion", ...] = ()  # of a set

    @property
    def name(self) -> str:
        return self.metric or ("not-" if self.negated else "") + self.type

    @property
    def identity(self) -> str:
        parts = (getattr(self, field.name) for field in fields(self) if field.name != "members")
        own = [part.identity if isinstance(part, Script) else part for part in parts]
        return identity(own, [member.identity for member in self.members])

    @property
    def criteria(self) -> list[str]:
        """One for each call to the judge."""
        several = self.type == "g-eval" and isinstance(self.value, list)
        return [as_output(one or "") for one in (self.value if several else [self.value])]

    def leaves(self) -> Iterator["Assertion"]:
        if self.type != SET:
            yield self
        for member in self.members:
            yield from member.leaves()


def read_assertions(
    config: Configuration, given: Any, variables: Mapping[str, Any], options: Mapping[str, Any]
) -> tuple[Assertion, ...]:
    return tuple(_read(config, one, variables, options) for one in entries_in(config, given))


def entries_in(config: Configuration, given: Any) -> Iterator[dict[str, Any]]:
    for entry in listed(given):
        if is_file(entry) and not is_code(entry):
            yield from entries_in(config, config.loaded(entry))
        elif isinstance(entry, list):
            yield from entries_in(config, entry)
        else:
            yield mapping(entry, "assert")


def _read(
    config: Configuration,
    given: dict[str, Any],
    variables: Mapping[str, Any],
    options: Mapping[str, Any],
) -> Assertion:
    if not (written := as_string(given.get("type"))):
        raise BadInput("assert: an assertion has no `type`; add it.")
    kind = written.removeprefix("not-")
    if kind not in HONOURED:
        if way := REFUSED.get(kind.partition(":")[0]):
            raise BadInput(f"the assertion `{written}` is not supported; {way}.")
        raise BadInput(f"promptfoo has no assertion `{written}`; check its spelling.")
    weight = number(given.get("weight"), f"{written}: weight")
    if weight is not None and weight < 0:
        raise BadInput(f"{written}: weight: should be 0 or more.")
    form = given.get("normalizeUnicode") if kind in ("contains", "equals") else None
    assertion = Assertion(
        kind,
        negated=kind != written,
        weight=1 if weight is None else weight,
        threshold=number(given.get("threshold"), f"{written}: threshold"),
        metric=render(as_string(given.get("metric")), variables) or None,
        transform=config.transform(given.get("transform")),
        context_transform=config.transform(given.get("contextTransform")),
        config=given.get("config"),
        unicode_form=form and (form if form in ("NFD", "NFKC", "NFKD") else "NFC"),
    )
    if kind == SET:
        members = read_assertions(config, given.get("assert"), variables, options)
        return replace(assertion, members=members)
    if kind in OF_CONTEXT and kind != "context-recall":
        has_context = variables.get("context") or assertion.context_transform
        if not (has_context and variables.get("query")):
            raise BadInput(f"{written}: needs the variables `query` and `context`; add them.")
    if kind in JUDGED:
        assertion = _with_judge(config, assertion, {**options, **given})
    with errors_of(written):
        return _with_value(config, assertion, given.get("value"), variables)


def _with_judge(config: Configuration, assertion: Assertion, given: dict[str, Any]) -> Assertion:
    if provider := given.get("provider"):
        config.graders[identity(provider)] = provider
    own_prompt = given.get("rubricPrompt")
    if assertion.type in OF_FACTS and given.get("factuality"):
        raise BadInput("options.factuality is not supported; say it in an `llm-rubric`.")
    if own_prompt and (assertion.type != "llm-rubric" or is_code(as_output(own_prompt))):
        raise BadInput(
            "`rubricPrompt` is supported for `llm-rubric` alone, as text or messages; "
            "use that type, or remove it."
        )
    return replace(assertion, judge_prompt=config.loaded(own_prompt))


def _with_value(
    config: Configuration, assertion: Assertion, value: Any, variables: Mapping[str, Any]
) -> Assertion:
    def filled(item: Any) -> Any:
        if is_file(item):
            content = config.loaded(item)
            return content.strip() if isinstance(content, str) else content
        return render(item, variables) if isinstance(item, str) else item

    kind = assertion.type
    if is_file(value) and is_code(value):
        return replace(assertion, script=config.checked(config.script(value, "get_assert")))
    if isinstance(value, str) and value.startswith("package:"):
        raise BadInput("`package:` is not supported; call the package from a `file://` script.")
    value = list(map(filled, value)) if isinstance(value, list) else filled(value)
    needed = RULES[kind].needs_value if kind in RULES else kind not in _WITHOUT_VALUE
    if needed and not assertion.judge_prompt and value in (None, "", []):
        raise BadInput("its `value` is missing, or empty once it is filled in; give it one.")
    if kind in CODE:
        code = (_python if kind == "python" else _javascript)(as_string(value))
        script = config.inline(code, "output", "context", python=kind == "python")
        return replace(assertion, script=config.checked(script))
    if kind in MEASURES and assertion.threshold is None and assertion.weight:
        raise BadInput("its `threshold` is missing; add it.")
    return replace(assertion, value=_fit_for(config, kind, value))


def _fit_for(config: Configuration, kind: str, value: Any) -> Any:
    if kind.endswith(("-any", "-all")):
        return items_of(value)
    if kind.endswith("-json") and value:
        return _schema(config.loaded(yaml_in(value) if isinstance(value, str) else value))
    if kind in ("contains", "icontains", "starts-with") and isinstance(value, list | dict):
        raise BadInput("its `value` should be one text; for a list, use `contains-all`.")
    if kind == "equals" and value is None:
        raise BadInput("its `value` is missing; give it one.")
    if kind == "word-count":
        try:
            word_count("", value, None)
        except (TypeError, ValueError):
            raise BadInput("its `value` should be a number, or `min` and `max`.") from None
    if kind == "regex":
        _check_pattern(as_string(value))
        if INLINE_FLAGS.match(as_string(value)):
            config.note(
                "A pattern that starts with flags such as (?i) is matched as it is meant. "
                "JavaScript has no such flags, so promptfoo fails every reply on it."
            )
    return value


@lru_cache(maxsize=4096)
def _check_pattern(pattern: str) -> None:
    try:
        _PATTERN.validate_python(python_pattern(pattern))
    except ValidationError as error:
        why = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise BadInput(f"`{pattern[:60]}` {why}.") from None


def _schema(schema: Any) -> dict[str, Any]:
    """promptfoo validates by draft 7."""
    from jsonschema import Draft7Validator, SchemaError

    try:
        Draft7Validator.check_schema(mapping(schema, "value"))
    except SchemaError as error:
        raise BadInput(f"its `value` is no JSON schema: {error.message[:200]}.") from None
    return {**schema, "$schema": Draft7Validator.META_SCHEMA["$schema"]}


def _python(code: str) -> str:
    """Several lines are a function's body, and one is an expression."""
    body = code if "\n" in code else f"return {code}"
    return "def main(output, context):\n" + textwrap.indent(body, "    ")


def _javascript(code: str) -> str:
    """As in Python, but one line may start with declarations."""
    if "\n" in (code := code.rstrip()):
        return code
    code = code.strip().rstrip(";")
    if not re.match(r"(const|let|var)\s", code):
        return f"return {code}"
    ends = [found.end() for found in _STRING_OR_SEMICOLON.finditer(code) if found[0] == ";"]
    if not ends or re.match(r"\s*return\b", code[ends[-1] :]):
        return code
    return f"{code[: ends[-1]]} return {code[ends[-1] :]}"
