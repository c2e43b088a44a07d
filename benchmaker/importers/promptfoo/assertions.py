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
    as_list,
    is_code,
    is_file,
    mapping,
    number,
    yaml_in,
)
from benchmaker.importers.promptfoo.matching import RULES, listed, word_count
from benchmaker.importers.promptfoo.scripts import Script
from benchmaker.importers.promptfoo.values import (
    INLINE_FLAGS,
    as_output,
    as_string,
    python_pattern,
    render,
)
from benchmaker.spec.identity import identity

SET = "assert-set"
CODE = ("javascript", "python")
MEASURES = ("latency", "cost")
OF_CONTEXT = ("context-faithfulness", "context-recall", "context-relevance")
JUDGED = (
    *OF_CONTEXT,
    "llm-rubric",
    "g-eval",
    "factuality",
    "model-graded-factuality",
    "model-graded-closedqa",
)
TOOL_CALL = "is-valid-openai-tools-call"
HONOURED = (TOOL_CALL, *RULES, *CODE, *MEASURES, *JUDGED, SET)

_WAYS_ROUND = {
    "say what the reply must mean in an `llm-rubric`": (
        "similar answer-relevance "
        "conversation-relevance classifier moderation guardrails pi agent-rubric "
        "search-rubric"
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

    def leaves(self) -> Iterator["Assertion"]:
        if self.type != SET:
            yield self
        for member in self.members:
            yield from member.leaves()


class AssertionReader:
    def __init__(self, config: Configuration) -> None:
        self._config = config
        self.graders: dict[str, Any] = {}  # each provider that is named to judge

    def read(
        self, given: Any, variables: Mapping[str, Any], options: Mapping[str, Any]
    ) -> tuple[Assertion, ...]:
        return tuple(self._one(one, variables, options) for one in self.entries(given))

    def entries(self, given: Any) -> Iterator[dict[str, Any]]:
        for entry in as_list(given):
            if is_file(entry) and not is_code(entry):
                yield from self.entries(self._config.loaded(entry))
            elif isinstance(entry, list):
                yield from self.entries(entry)
            else:
                yield mapping(entry, "assert")

    def _one(
        self, given: dict[str, Any], variables: Mapping[str, Any], options: Mapping[str, Any]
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
            transform=self._config.transform(given.get("transform")),
            context_transform=self._config.transform(given.get("contextTransform")),
            config=given.get("config"),
            unicode_form=form and (form if form in ("NFD", "NFKC", "NFKD") else "NFC"),
        )
        if kind == SET:
            return replace(assertion, members=self.read(given.get("assert"), variables, options))
        if kind in OF_CONTEXT and kind != "context-recall":
            has_context = variables.get("context") or assertion.context_transform
            if not (has_context and variables.get("query")):
                raise BadInput(f"{written}: needs the variables `query` and `context`; add them.")
        if kind in JUDGED:
            assertion = self._judged(assertion, {**options, **given})
        try:
            return self._with_value(assertion, given.get("value"), variables)
        except BadInput as error:
            raise BadInput(f"{written}: {error}") from None

    def _judged(self, assertion: Assertion, settings: Mapping[str, Any]) -> Assertion:
        if provider := settings.get("provider"):
            self.graders[identity(provider)] = provider
        own_prompt = settings.get("rubricPrompt")
        if "factuality" in assertion.type and settings.get("factuality"):
            raise BadInput("options.factuality is not supported; say it in an `llm-rubric`.")
        if own_prompt and (assertion.type != "llm-rubric" or is_code(as_output(own_prompt))):
            raise BadInput(
                "`rubricPrompt` is supported for `llm-rubric` alone, as text or messages; "
                "use that type, or remove it."
            )
        return replace(assertion, judge_prompt=self._config.loaded(own_prompt))

    def _with_value(
        self, assertion: Assertion, value: Any, variables: Mapping[str, Any]
    ) -> Assertion:
        config, kind = self._config, assertion.type
        if is_file(value) and is_code(value):
            return replace(assertion, script=config.checked(config.script(value, "get_assert")))
        if isinstance(value, str) and value.startswith("package:"):
            raise BadInput("`package:` is not supported; call the package from a `file://` script.")
        if isinstance(value, list):
            value = [self._filled(item, variables) for item in value]
        else:
            value = self._filled(value, variables)
        needed = RULES[kind].needs_value if kind in RULES else kind not in _WITHOUT_VALUE
        if needed and not assertion.judge_prompt and value in (None, "", []):
            raise BadInput("its `value` is missing, or empty once it is filled in; give it one.")
        if kind in CODE:
            code = (_python if kind == "python" else _javascript)(as_string(value))
            script = config.inline(code, "output", "context", python=kind == "python")
            return replace(assertion, script=config.checked(script))
        if kind in MEASURES and assertion.threshold is None and assertion.weight:
            raise BadInput("its `threshold` is missing; add it.")
        return replace(assertion, value=self._fit_for(kind, value))

    def _filled(self, value: Any, variables: Mapping[str, Any]) -> Any:
        if is_file(value):
            content = self._config.loaded(value)
            return content.strip() if isinstance(content, str) else content
        return render(value, variables) if isinstance(value, str) else value

    def _fit_for(self, kind: str, value: Any) -> Any:
        if kind.endswith(("-any", "-all")):
            return listed(value)
        if kind.endswith("-json") and value:
            return _schema(self._config.loaded(yaml_in(value) if isinstance(value, str) else value))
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
                self._config.note(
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
