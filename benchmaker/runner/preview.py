"""A run that spends nothing: what a plan would cost, and the stand-in that answers a dry run."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from math import ceil, inf
from pathlib import Path
from typing import Any, NamedTuple

from benchmaker.defaults import ALLOWANCE, BATCH_SHARE
from benchmaker.errors import BadInput, OverLimit
from benchmaker.grading.grader import Context, Grade, Grader
from benchmaker.options import Options
from benchmaker.outcome import notify
from benchmaker.runner.budget import BYTES_PER_TOKEN
from benchmaker.runner.conversation import messages_of
from benchmaker.runner.ledger import Ledger, reading
from benchmaker.runner.plan import Plan, condition, verifiers_of
from benchmaker.runner.registration import names_in
from benchmaker.runner.versions import earlier_in, runs_in
from benchmaker.spec.arm import Arm
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model, is_greedy
from benchmaker.spec.task import Task
from benchmaker.subjects.base import Answer, Reply, Request, Usage
from benchmaker.subjects.prices import can_be_batched, cost_of
from benchmaker.words import counted, dollars

ANSWER_TOKENS = 500  # assumed, unless `max_tokens` is lower
VERDICT_TOKENS = 100
USUAL_SESSION = Usage(10_000, 50_000, 0, 2000)  # of an agent, until one has been seen
FIRST_TURN = Usage(2000, 10_000, 0, 200)  # with which a trigger test's session ends
_SAMPLE = 100  # tasks, from which the cost of a run is estimated
BRIEFING_TOKENS = 250  # of a judge's or verifier's own prompt


class Estimate(NamedTuple):
    subject: str
    part: str  # an arm, or the judge
    calls: int
    usd: float | None
    batch_usd: float | None  # the same with --batch
    agent: bool = False  # then a call is a whole session, in which the model is called many times
    is_judge: bool = False  # `part` cannot tell, as an arm may have that name


def calls_in_words(*rows: Estimate) -> str:
    sessions = sum(row.calls for row in rows if row.agent)
    counts = {"agent session": sessions, "call": sum(row.calls for row in rows) - sessions}
    said = [counted(number, noun) for noun, number in counts.items() if number]
    return " and ".join(said) or "0 calls"


_Call = tuple[Model, int, int]  # who is called, with how many tokens in and out


def estimate(plan: Plan, answers: Mapping[str, int] | None = None) -> list[Estimate]:
    """With no cache hits, and every panel using all its rounds. An agent's use cannot be told.

    `answers` has the usual tokens in each model's answer, where those are known.
    """
    benchmark, rows, judged = plan.benchmark, [], []
    for model, arm in benchmark.conditions:
        answer = (answers or {}).get(model.label) or min(ANSWER_TOKENS, model.max_tokens or inf)
        skill = tokens_in(arm.text_for(model))
        calls = [c for task in plan.tasks for c in _trial(model, arm, task, skill, int(answer))]
        rows.append(_row(model.label, arm.name, calls, plan.repeats))
        for task in plan.tasks if benchmark.judge else ():
            asked = tokens_in(*task.messages, task.rubric) + BRIEFING_TOKENS
            said = int(answer) * len(task.messages)
            orders = 2 * (task.compared and arm.name != plan.baseline)
            judged += [asked + 2 * said] * orders + [asked + said] * len(task.statements)
    if judged and (judge := benchmark.judge):
        calls = [(judge, tokens, VERDICT_TOKENS) for tokens in judged]
        rows.append(_row(judge.label, "judge", calls, plan.repeats)._replace(is_judge=True))
    return rows


Seen = dict[str, tuple[float | None, float | None]]  # each model's usual tokens and dollars


class Due(NamedTuple):
    """The trials that have no saved answer, and what they are likely to cost."""

    trials: int
    usd: float
    unpriced: set[str]  # the models that `usd` leaves out

    def in_words(self) -> str:
        cost = f"about {dollars(self.usd)}"
        if self.unpriced:
            rest = f"{cost} besides {', '.join(sorted(self.unpriced))}, whose price is unknown"
            cost = rest if self.usd else "an unknown cost"
        return f"{counted(self.trials, 'trial')} to run, for {cost}."


def still_to_pay(plan: Plan, folder: Path | None) -> Due:
    """By what the run in the folder and its earlier versions hold. It calls and changes nothing,
    so it cannot tell that an agent or a hosted model has changed."""
    runs = [folder, *earlier_in(folder).values()] if folder and runs_in(folder) else []
    saved = set[tuple[str, str, int]]()
    for run in runs:
        with suppress(BadInput), reading(run, checked=False) as ledger:
            known = {one.identity: _readable_parts(one.facts) for one in ledger.conditions.all()}
            answered = (one for one in ledger.trials.reusable() if one.ended)
            saved |= {(known[t.condition_identity], t.task_identity, t.repeat) for t in answered}
    unseen, unknown = plan.opaque_conditions(), defaultdict[str, str | None](lambda: None)
    parts = {
        (model.label, arm.name): _readable_parts(condition(model, arm, unknown))
        for model, arm in plan.benchmark.conditions
    }
    due = Counter(
        key
        for model, arm, task, repeat in plan.in_order()
        if (key := (model.label, arm.name)) in unseen
        or (parts[key], task.identity, repeat) not in saved
    )
    return _likely_cost(_usual_use(runs), plan, due, batch=False)


def _usual_use(runs: Iterable[Path]) -> Seen:
    """In the first of these runs that has made a call."""
    for run in runs:
        with suppress(BadInput), reading(run, checked=False) as ledger:
            if seen := ledger.attempts.usual_use():
                return seen
    return {}


def _readable_parts(facts: Mapping[str, Any]) -> str:
    parts = "settings", "skill_identity", "skill_text", "delivery"
    return identity([facts.get(part) for part in parts])


def announce(ledger: Ledger, folder: Path, plan: Plan, options: Options) -> None:
    """Say what is about to be paid for, and refuse a plan that is likely to pass its limit."""
    left, budget = ledger.trials.lacking_answers(), plan.benchmark.given.budget.usd
    due = Counter(names[:2] for names in names_in(plan) if names in left)
    if not due or (plan.stop_rule and not ledger.trials.count_unfinished()):
        return
    seen = ledger.attempts.usual_use() or _usual_use(earlier_in(folder).values())
    likely = _likely_cost(seen, plan, due, batch=options.batch)
    usd, said = likely.usd, likely.in_words()
    spent = ledger.attempts.spending().usd
    room = budget - spent if budget else options.allowance
    limit = f"${budget:g}" if budget else f"${ALLOWANCE:g} for this command"
    limit += f", of which {dollars(max(room, 0))} is left" if room < (budget or ALLOWANCE) else ""
    said = f"Up to {said}" if plan.stop_rule else said
    # A smaller budget is a wish to pause there, and a stopping rule may need few of the trials.
    if usd > max(room, ALLOWANCE if budget else 0) and not plan.stop_rule:
        raise OverLimit(
            f"{said} The limit is {limit}, so nothing was spent. To go ahead, add `--budget "
            f"{ceil(spent + 1.25 * usd)}`; or run less, with --repeats or --profile quick."
        )
    kept = plan.size - due.total()
    saved = f" Saved answers serve for the other {kept:,}." if kept else ""
    notify(f"{said} The limit is {limit}.{saved}")
    if plan.repeats > 1 and any(is_greedy(model.behaviour) for model in plan.benchmark.models):
        notify("At temperature 0 the repeats of a task count as one, so `--repeats 1` would do.")


def _likely_cost(seen: Seen, plan: Plan, due: Counter[tuple[str, str]], *, batch: bool) -> Due:
    """Of so many trials of each model and arm."""
    models = {one.label: one for one in plan.subjects()}
    sample = replace(plan, tasks=plan.tasks[:: -(-len(plan.tasks) // _SAMPLE)], repeats=1)
    answers = {name: ceil(tokens) for name, (tokens, _) in seen.items() if tokens}
    total, unpriced = 0.0, set()
    for row in estimate(sample, answers):
        usd, model = row.batch_usd if batch else row.usd, models[row.subject]
        trials = due[row.subject, row.part] / len(sample.tasks)
        if row.is_judge:  # it reads the trials of every model and arm
            trials = due.total() / sample.size
        if row.agent:
            usual = FIRST_TURN if plan.study == "triggers" else USUAL_SESSION
            each = seen.get(row.subject, (0, 0))[1] or cost_of(model, usual)
            usd = each and row.calls * min(each, model.cost_limit or inf)
        total += trials * (usd or 0)
        unpriced |= {row.subject} if usd is None and trials else set()
    return Due(due.total(), total, unpriced)


def _trial(model: Model, arm: Arm, task: Task, skill: int, answer: int) -> list[_Call]:
    calls, context = [], tokens_in(task.system)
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


def tokens_in(*texts: str | None) -> int:
    return sum(len(text.encode()) for text in texts if text) // (BYTES_PER_TOKEN + 1)


class DryExecutor:
    """A dry run's stand-in, which calls nothing and runs no task's code. It answers with one of the
    task's controls, or with filler, so it shows that the machinery works and nothing of any arm."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._answers = {task.messages[0]: [c.answer for c in task.controls] for task in tasks}
        self._random = random.Random(0)

    async def slots(self) -> int | None:
        return 1

    async def prepare(self, model: Model) -> str | None:
        return None

    async def ask(self, model: Model, request: Request) -> Reply:
        if request.schema:
            # The reason and the choice come first, and any other field may be left out.
            name, choice = list(request.schema["properties"].items())[1]
            chosen = self._random.choice(choice.get("enum", [True, False]))
            chosen = chosen and name != "demands_nothing"  # so that every task gets a score
            verdict = {"reason": "A simulated reason.", name: chosen}
            return Reply(json.dumps(verdict))
        known = self._answers.get(request.messages[0].content, [])
        return Reply(self._random.choice([*known, "A simulated answer."]))

    async def grade(self, grader: Grader, answer: Answer, context: Context) -> Grade:
        return Grade(0.0)

    async def close(self) -> None:
        pass
