"""Scores a reply by a test's assertions, as promptfoo does."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any, cast

from benchmaker.grading.answer_checks import value_error
from benchmaker.grading.grader import (
    Context,
    Grade,
    Grader,
    GraderFault,
    Result,
    Secrets,
    combined,
    each_of,
)
from benchmaker.grading.judges import judge_statements
from benchmaker.grading.patterns import quick_or_in_thread
from benchmaker.importers.promptfoo.assertions import (
    CODE,
    JUDGED,
    MEASURES,
    SET,
    TOOL_CALL,
    Assertion,
)
from benchmaker.importers.promptfoo.judging import Verdict, judge
from benchmaker.importers.promptfoo.matching import RULES
from benchmaker.importers.promptfoo.scripts import Broken, Script, Thrown
from benchmaker.importers.promptfoo.task import OfModel, PromptfooTask
from benchmaker.importers.promptfoo.values import (
    as_json,
    as_output,
    as_string,
    parsed_if_json,
)
from benchmaker.subjects.base import Answer


class AssertionGrader(Grader):
    """The score is promptfoo's. A test that promptfoo would fail is a critical failure."""

    async def grade(self, answer: Answer, context: Context) -> Grade:
        task = cast(PromptfooTask, self.task)
        try:
            return await _Grading(task, answer, context).grade()
        except Broken as error:
            raise GraderFault(str(error)) from None

    def secrets(self) -> Secrets:
        """A text that the prompt itself holds, such as one of its labels, gives nothing away."""
        task = cast(PromptfooTask, self.task)
        values = [
            leaf.value
            for leaf in task.assertions.leaves
            if leaf.type in ("equals", "contains", "icontains") and not leaf.negated
        ]
        asked = "\n".join([task.system or "", *task.messages]).lower()
        return Secrets([one for one in values if isinstance(one, str) and one.lower() not in asked])


class JudgingGrader(AssertionGrader):
    asks_judge = True

    async def grade(self, answer: Answer, context: Context) -> Grade:
        grade, task = await super().grade(answer, context), cast(PromptfooTask, self.task)
        added = tuple(one for one in task.statements if one not in task.assertions.criteria)
        if not added:  # by the benchmark's `defaults`
            return grade
        assert context.ask
        rest = task.model_copy(update={"statements": added})
        judged = await judge_statements(context.ask, context.step, rest, [answer.text])
        return combined([grade, judged])


class _Grading:
    def __init__(self, task: PromptfooTask, answer: Answer, context: Context) -> None:
        self.task, self.answer, self.context = task, answer, context
        self._results: list[Result] = []
        self._of_model = task.assertions.of_models.get(context.model, OfModel())
        self._question = task.text_for(context.arm, context.model)
        # As in a dry run or a check, which spend nothing, while a script may call a model.
        self._is_made_up = answer.seconds is None

    async def grade(self) -> Grade:
        own = self.task.assertions
        details = self.answer.details or {}
        output = details.get("output", self.answer.text)
        if calls_tools := bool(details.keys() & {"tool_calls", "content", "items"}):
            output = output_of(details)
        elif self._of_model.parses:
            output = parsed_if_json(output)
        expects_nothing = any(
            (leaf.type == "equals" and leaf.value == "")
            or (leaf.type == "is-refusal" and self.answer.stop_reason == "refusal")
            for leaf in own.leaves
            if not leaf.negated
        )
        if not self.answer.text.strip() and not (expects_nothing or calls_tools):
            return self._failed("empty reply")  # which breaks no `not-` assertion
        try:
            for step in (self._of_model.transform, own.transform):
                output = await self._changed(step, output)
            verdict = await self._all(own.listed, own.threshold, output)
        except Thrown as error:
            return self._failed(f"transform: {error}")
        return Grade(verdict.score, self._results, not verdict.passed)

    def _failed(self, why: str) -> Grade:
        leaves = self.task.assertions.leaves
        return Grade(0.0, [Result(leaf.name, 0.0, detail=why) for leaf in leaves], True)

    async def _changed(self, transform: Script | None, output: Any) -> Any:
        if not transform or self._is_made_up:
            return output
        context = self._for_scripts(output, None) | {"prompt": {"raw": self._question}}
        if (changed := await transform.call_async(output, context)) is None:
            raise Thrown("it returned nothing")
        return changed

    async def _all(
        self, assertions: Sequence[Assertion], threshold: float | None, output: Any
    ) -> Verdict:
        verdicts = await each_of(self._one(one, output) for one in assertions)
        found = [(one.weight, verdict) for one, verdict in zip(assertions, verdicts, strict=True)]
        total = sum(weight for weight, _ in found)
        score = sum(weight * one.score for weight, one in found) / total if total else 0.0
        all_passed = all(one.passed or not weight for weight, one in found)
        return Verdict(all_passed if threshold is None else score >= threshold, score)

    async def _one(self, assertion: Assertion, output: Any) -> Verdict:
        if assertion.type == SET:
            return await self._all(assertion.members, assertion.threshold, output)
        found = await self._verdict(assertion, await self._changed(assertion.transform, output))
        if not 0 <= found.score <= 1:  # such as a count, or marks out of 5
            found = Verdict(found.passed, float(found.passed), f"{found.score:g}. {found.reason}")
        self._results.append(Result(assertion.name, found.score, detail=found.reason[:1000]))
        return found

    async def _verdict(self, assertion: Assertion, output: Any) -> Verdict:
        kind, negated = assertion.type, assertion.negated
        if self._is_made_up and (assertion.script or assertion.judge_prompt or kind in MEASURES):
            return Verdict(False, 0.0, "not tried on a made-up reply")
        if assertion.script:
            try:
                context = self._for_scripts(output, assertion.config)
                given = await assertion.script.call_async(output, context)
                if kind in CODE:
                    return verdict_of_code(assertion, given)
            except Thrown as error:
                return Verdict(False, 0.0, str(error))
            assertion = replace(assertion, value=given)
        text = as_output(output)
        if kind in JUDGED:
            return await self._judged(assertion, output)
        if kind == "is-refusal" and self.answer.stop_reason == "refusal":
            holds, seen = True, "the provider reports a refusal"
        elif kind == TOOL_CALL:
            seen = why_invalid(output, self._of_model.tools) or ""
            holds = not seen
        elif kind in MEASURES:
            holds, seen = self._is_within(assertion)
        else:
            holds = await quick_or_in_thread(lambda: matches(assertion, text), len(text))
            seen = as_output(assertion.value or "")[:200]
        return Verdict(holds != negated, float(holds != negated), seen)

    async def _judged(self, assertion: Assertion, output: Any) -> Verdict:
        assert self.context.ask
        step = f"{self.context.step}/{assertion.identity[:12]}"
        variables = {"context": self._question, **(self.task.variables or {})}
        if assertion.context_transform:
            variables["context"] = await self._changed(assertion.context_transform, output)
        text = as_output(output)
        said = await judge(self.context.ask, step, assertion, text, self._question, variables)
        score = 1 - said.score if assertion.negated else said.score
        return Verdict(said.passed != assertion.negated, score, said.reason)

    def _is_within(self, assertion: Assertion) -> tuple[bool, str]:
        latency = assertion.type == "latency"
        measured = 1000 * (self.answer.seconds or 0) if latency else self.answer.cost_usd
        if measured is None:
            raise GraderFault("a `cost` assertion needs the model's price; give it `prices`")
        limit = inf if assertion.threshold is None else assertion.threshold
        return measured <= limit, f"{measured:.0f} ms" if latency else f"${measured:.2g}"

    def _for_scripts(self, output: Any, config: Any) -> dict[str, Any]:
        own, variables = self.task.assertions, self.task.variables
        metadata = (self.answer.details or {}).get("metadata")
        response = {"output": output, "cost": self.answer.cost_usd, "metadata": metadata}
        return {
            "prompt": self._question,
            "vars": variables,
            "test": {"vars": variables, "metadata": own.metadata, "description": own.description},
            "provider": {"label": self.context.model},
            "providerResponse": response,
            **({"metadata": metadata} if metadata else {}),
            **({"config": config} if config else {}),
        }


def matches(assertion: Assertion, text: str) -> bool:
    value = assertion.value
    if (form := assertion.unicode_form) and not isinstance(value, dict | list):
        text, value = (unicodedata.normalize(form, as_string(one)) for one in (text, value))
    return RULES[assertion.type].holds(text, value, assertion.threshold)


def verdict_of_code(assertion: Assertion, given: Any) -> Verdict:
    """`not-` turns a pass into a failure, but leaves a number's score as it is."""
    python, threshold = assertion.type == "python", assertion.threshold
    if python and isinstance(given, str):
        given = parsed_if_json(given.lower() if len(given) < 6 else given)
    if isinstance(given, bool):
        return Verdict(given != assertion.negated, float(given != assertion.negated))
    if _is_a_score(given):
        passed = given > 0 if threshold is None else given >= threshold
        return Verdict(passed != assertion.negated, float(given))
    if isinstance(given, dict):
        passed = given.get("pass", given.get("pass_") if python else None)
        score, reason = given.get("score"), given.get("reason")
        if isinstance(passed, bool) and _is_a_score(score) and isinstance(reason, str):
            if python and threshold is not None and given["score"] < threshold:
                passed = False
            return Verdict(passed != assertion.negated, float(given["score"]), reason)
    raise Thrown(
        f"it returned {as_output(given)[:100]}, and should return true or false, a number, or "
        "`pass`, `score` and `reason`"
    )


def _is_a_score(given: Any) -> bool:
    return type(given) in (int, float) and abs(given) < 1e300


# A reply in which a model calls the tools that its provider offers. No tool is run.


def output_of(message: dict[str, Any]) -> Any:
    """What promptfoo gives to assertions, from OpenAI's message or from Anthropic's blocks."""
    if items := message.get("items"):  # of the Responses API, in the form of Chat Completions
        return [_as_tool_call(one) for one in items if one["type"] == "function_call"]
    if calls := message.get("tool_calls"):
        return message if message.get("content") else calls
    blocks = (one for one in message["content"] if "thinking" not in one["type"])
    return "\n\n".join(one["text"] if one["type"] == "text" else as_json(one) for one in blocks)


def _as_tool_call(item: dict[str, Any]) -> dict[str, Any]:
    function = {"name": item.get("name"), "arguments": item.get("arguments")}
    return {"id": item.get("call_id"), "type": "function", "function": function}


def why_invalid(output: Any, tools: Sequence[Any]) -> str | None:
    """None where there are calls, each of an offered tool and with arguments that fit it."""
    calls = output.get("tool_calls") if isinstance(output, dict) else output
    if not (isinstance(calls, list) and calls):
        return "no tool is called"
    offered = {one.get("name"): one.get("parameters") for one in map(_function_of, tools)}
    for call in map(_function_of, calls):
        if (name := call.get("name")) not in offered:
            return f"`{name}` is not offered"
        if not isinstance(arguments := parsed_if_json(str(call.get("arguments"))), dict):
            return f"the arguments of `{name}` are no JSON object"
        if error := value_error(offered[name] or {}, arguments):
            return f"{name}: {error}"
    return None


def _function_of(given: Any) -> dict[str, Any]:
    function = given.get("function") if isinstance(given, dict) else None
    return function if isinstance(function, dict) else {}
