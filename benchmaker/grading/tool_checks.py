"""Checks on the tools that the subject called. A call that failed counts, as a red test does."""

import asyncio
import json
import re
from typing import Any, ClassVar, Self

from pydantic import NonNegativeInt, model_validator

from benchmaker.grading.checks import BaseCheck, Outcome
from benchmaker.grading.grader import Context, GraderFault
from benchmaker.grading.patterns import Pattern, search
from benchmaker.grading.reply_text import nested
from benchmaker.spec.checks import Need
from benchmaker.spec.validation import Strict
from benchmaker.subjects.base import Answer, ToolCall

_ONLY_READS_A_SKILL = re.compile(
    r"""(?x)(?!.*[;&|>\n])(
        .*/SKILL\.md
        | ((cat|head|tail|nl|ls|sed\ -n)\ (.*\ )?['"]?)?(/home/agent|~|\$HOME)/\S*skills?/\S*
    )['"]?\s*"""
)


def loads_a_skill(call: ToolCall) -> bool:
    """Only an arm with the skill can make such a call, so it is activation and never score."""
    given = call.input if isinstance(call.input, dict) else {}
    target = {"Read": given.get("file_path"), "Bash": given.get("command")}.get(call.name)
    if call.name == "Bash" and str(target).startswith(("/home/agent/", "~", "$HOME")):
        return False  # it runs one of the skill's scripts, which is work
    return call.name == "Skill" or bool(target and _ONLY_READS_A_SKILL.fullmatch(str(target)))


class Call(Strict):
    tool: Pattern  # the whole name, so `Write|Edit` is either
    input: Pattern | None = None

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"tool": given} if isinstance(given, str) else given

    @property
    def is_of_a_skill(self) -> bool:
        return self.tool == "Skill" or bool(re.search(r"SKILL\\?\.md", self.input or ""))

    def places_in(self, answer: Answer) -> list[int]:
        if answer.tool_calls is None:
            raise GraderFault("this subject did not report its tool calls")
        return [
            place
            for place, call in enumerate(answer.tool_calls)
            if self._matches(call) and (self.is_of_a_skill or not loads_a_skill(call))
        ]

    def _matches(self, call: ToolCall) -> bool:
        if not search(rf"\A(?:{self.tool})\Z", call.name):
            return False
        if not self.input:
            return True
        whole = json.dumps(call.input, ensure_ascii=False, separators=(",", ":"))
        texts = (part for part in nested(call.input) if isinstance(part, str))
        return any(search(self.input, text) for text in (*texts, whole))


class ToolUsed(Call, BaseCheck):
    min: NonNegativeInt | None = None  # left out: 1, or 0 with `max: 0`
    max: NonNegativeInt | None = None

    needs: ClassVar[Need] = "tool calls"

    @property
    def least(self) -> int:
        return int(self.max != 0) if self.min is None else self.min

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.max is not None and self.least > self.max:
            raise ValueError("`min` is above `max`; lower it")
        if self.max is None and not self.least:
            raise ValueError("checks nothing with `min: 0`; give a `max`")
        return self

    @property
    def only_forbids(self) -> bool:
        return not self.least

    def rewards_activation(self, negated: bool) -> bool:
        return self.is_of_a_skill and self.only_forbids == negated

    def required_tools(self, negated: bool) -> list[str]:
        return [self.tool] if self.only_forbids == negated else []

    async def grade(self, answer: Answer, context: Context) -> Outcome:
        count = len(await asyncio.to_thread(self.places_in, answer))
        is_within = count >= self.least and (self.max is None or count <= self.max)
        return Outcome(is_within, f"{count} such call{'s' if count != 1 else ''}")


class ToolOrder(BaseCheck):
    before: Call
    after: Call

    needs: ClassVar[Need] = "tool calls"

    def rewards_activation(self, negated: bool) -> bool:
        return (self.before.is_of_a_skill or self.after.is_of_a_skill) and not negated

    def required_tools(self, negated: bool) -> list[str]:
        return [] if negated else [self.before.tool, self.after.tool]

    async def grade(self, answer: Answer, context: Context) -> Outcome:
        before, after = await asyncio.to_thread(
            lambda: (self.before.places_in(answer), self.after.places_in(answer))
        )
        if not (before and after):
            return Outcome(0, f"no call matches `{'after' if before else 'before'}`")
        seen = f"`before` is call {before[0] + 1}, and `after` is call {after[0] + 1}"
        return Outcome(before[0] < after[0], seen)
