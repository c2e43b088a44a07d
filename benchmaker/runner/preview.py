"""A run that spends nothing: what a plan would cost, and the stand-in that answers a dry run."""

import json
import random
from collections.abc import Iterable
from typing import NamedTuple

from benchmaker.defaults import BATCH_SHARE
from benchmaker.grading.grader import Context, Grade, Grader
from benchmaker.runner.budget import BYTES_PER_TOKEN
from benchmaker.runner.conversation import messages_of
from benchmaker.runner.plan import Plan, verifiers_of
from benchmaker.spec.arm import Arm
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task
from benchmaker.subjects.base import Answer, Reply, Request, Usage
from benchmaker.subjects.prices import can_be_batched, cost_of
from benchmaker.words import counted

# What a plan would call and cost, before it is run.

ANSWER_TOKENS = 500  # assumed, unless `max_tokens` is lower
VERDICT_TOKENS = 100
BRIEFING_TOKENS = 250  # of a judge's or verifier's own prompt


class Estimate(NamedTuple):
    subject: str
    part: str  # an arm, or the judge
    calls: int
    usd: float | None
    batch_usd: float | None  # the same with --batch
    agent: bool = False  # then a call is a whole session, in which the model is called many times


def calls_in_words(*rows: Estimate) -> str:
    sessions = sum(row.calls for row in rows if row.agent)
    counts = {"agent session": sessions, "call": sum(row.calls for row in rows) - sessions}
    said = [counted(number, noun) for noun, number in counts.items() if number]
    return " and ".join(said) or "0 calls"


_Call = tuple[Model, int, int]  # who is called, with how many tokens in and out


def estimate(plan: Plan) -> list[Estimate]:
    """With no cache hits, and every panel using all its rounds. An agent's use cannot be told."""
    benchmark, rows, judged = plan.benchmark, [], []
    for model in benchmark.models:
        for arm in benchmark.arms.values():
            skill = tokens_in(arm.text_for(model))
            calls = [call for task in plan.tasks for call in _trial(model, arm, task, skill)]
            rows.append(_row(model.label, arm.name, calls, plan.repeats))
            for task in plan.tasks if benchmark.judge else ():
                asked = tokens_in(*task.messages, task.rubric) + BRIEFING_TOKENS
                said = _answer(model) * len(task.messages)
                orders = 2 * (task.compared and arm.name != plan.baseline)
                judged += [asked + 2 * said] * orders + [asked + said] * len(task.statements)
    if judged and (judge := benchmark.judge):
        calls = [(judge, tokens, VERDICT_TOKENS) for tokens in judged]
        rows.append(_row(judge.label, "judge", calls, plan.repeats))
    return rows


def _trial(model: Model, arm: Arm, task: Task, skill: int) -> list[_Call]:
    calls, answer = [], _answer(model)
    context = tokens_in(task.system)
    for message in messages_of(model, arm, task):
        calls.append((model, skill + context + tokens_in(message), answer))
        context += tokens_in(message) + answer
    for number in range(1, arm.panel.rounds if arm.panel else 0):
        panel = [subject for verifier, subject in verifiers_of(model, arm) if verifier.brief]
        calls += [(subject, context + BRIEFING_TOKENS, VERDICT_TOKENS) for subject in panel]
        calls.append((model, skill + context + number * (answer + VERDICT_TOKENS), answer))
    return calls


def _row(subject: str, part: str, calls: list[_Call], repeats: int) -> Estimate:
    costs = [None if m.is_agent else cost_of(m, Usage(read, 0, 0, said)) for m, read, said in calls]
    if None in costs:
        agent = any(model.is_agent for model, _, _ in calls)
        return Estimate(subject, part, repeats * len(calls), None, None, agent)
    shares = (BATCH_SHARE if can_be_batched(model) else 1 for model, _, _ in calls)
    batched = sum(share * (cost or 0) for share, cost in zip(shares, costs, strict=True))
    usd = sum(filter(None, costs))
    return Estimate(subject, part, repeats * len(calls), repeats * usd, repeats * batched)


def _answer(model: Model) -> int:
    return min(ANSWER_TOKENS, model.max_tokens or ANSWER_TOKENS)


def tokens_in(*texts: str | None) -> int:
    return sum(len(text.encode()) for text in texts if text) // (BYTES_PER_TOKEN + 1)


# The stand-in of a dry run. It shows that the machinery works, and nothing about any arm.


class DryExecutor:
    """Calls nothing and runs no task's code. It answers with one of the task's controls, or with
    filler, and is blind to the arm."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._answers = {task.messages[0]: [c.answer for c in task.controls] for task in tasks}
        self._random = random.Random(0)

    async def slots(self) -> int | None:
        return 1

    async def prepare(self, model: Model) -> str | None:
        return None

    async def ask(self, model: Model, request: Request) -> Reply:
        if request.schema:
            verdict = {
                name: "A simulated reason."
                if name == "reason"
                else self._random.choice(field.get("enum", [True, False]))
                for name, field in request.schema["properties"].items()
            }
            return Reply(json.dumps(verdict))
        known = self._answers.get(request.messages[0].content, [])
        return Reply(self._random.choice([*known, "A simulated answer."]))

    async def grade(self, grader: Grader, answer: Answer, context: Context) -> Grade:
        return Grade(0.0)

    async def close(self) -> None:
        pass
