"""A model drafts a skill's tasks, rules and trigger queries.

Tasks and the checks of their score come from the skill's description and the user's examples.
The skill's instructions are shown only afterwards, and give only checks of adherence.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field

from benchmaker.authoring.draft_task import Drafter, libraries
from benchmaker.authoring.questions import Questioner, for_prose, questioning, room_of
from benchmaker.errors import BadInput
from benchmaker.evidence.check import near_duplicates
from benchmaker.evidence.findings import clipped
from benchmaker.evidence.wording import Prompts
from benchmaker.grading.grader import GraderFault
from benchmaker.report.scrubbing import scrub
from benchmaker.runner.background import run_to_end
from benchmaker.runner.progress import Shortfall
from benchmaker.sandbox import check_sandbox
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.benchmark import Limits
from benchmaker.spec.checks import Statement
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task
from benchmaker.subjects.base import Fault, Usage
from benchmaker.subjects.prices import cost_of
from benchmaker.words import counted, dollars

RULES_OF_A_TASK = 3  # at most, as each is a call to the judge in every trial
QUERIES = 10  # of each kind
_SPARE = 1.5  # ideas for each task that is wanted, as some drafts are dropped
_IDEAS_AT_ONCE = 60
_RECALLED = 100  # earlier requests that the planner is told not to repeat
_LONGEST_EXAMPLE = 8000  # characters
_CALLS, _TOKENS = 10, Usage(14_000, 0, 0, 4500)  # that it usually takes to draft and prove a task

Source = tuple[Literal["description", "example"], str]
Written = TypeVar("Written", bound=BaseModel)


class _Plan(BaseModel):
    needs_workspace: bool = False
    ideas: list[str] = Field(min_length=1)


class _Rule(BaseModel):
    name: str = Field(min_length=1)
    statement: str = Field(pattern=r"\S")
    requests: list[int]


class _Rules(BaseModel):
    rules: list[_Rule]


class _Queries(BaseModel):
    should_load: list[str] = Field(min_length=1)
    near_misses: list[str] = Field(min_length=1)


@dataclass(frozen=True)
class Brief:
    """What to draft, and all that the drafter may be told."""

    model: Model
    description: str
    goal: str
    examples: Sequence[str]
    instructions: str  # for the rules alone
    count: int
    sandbox: Sandboxing
    has_workspace: bool | None  # the subject's; None where the drafter may say
    earlier: Sequence[Task] = ()  # those that the benchmark has
    wants_queries: bool = True

    @property
    def sent_examples(self) -> list[str]:
        """Drawn from throughout a long list, without keys or local paths. Not all will suit."""
        most = min(len(self.examples), 2 * self.count)
        drawn = [self.examples[n * len(self.examples) // most] for n in range(most)]
        room = min(_LONGEST_EXAMPLE, room_of(self.model) // 2)
        return [clipped(scrub(text), room) for text in drawn[::2] + drawn[1::2]]

    def in_words(self) -> Iterator[str]:
        """What will be sent, and what that is likely to cost."""
        usd = None if self.model.is_agent else cost_of(self.model, _TOKENS)
        cost = "an unknown cost" if usd is None else f"about {dollars(usd * self.count)}"
        calls = counted(_CALLS * self.count, "call")
        yield f"{self.model.id} drafts {counted(self.count, 'task')}, in about {calls}, for {cost}."
        sent = ["the skill's description"] if self.description else []
        sent += ["your goal"] if self.goal else []
        sent += ["the prompts of the benchmark's tasks"] if self.earlier else []
        if self.examples:
            some = (
                f"up to {len(self.sent_examples):,} of your " if len(self.examples) > 1 else "your "
            )
            sent.append(
                f"{some}{counted(len(self.examples), 'example')}, without keys or local paths"
            )
        yield (
            f"It is sent {' and '.join(sent)}. Only afterwards does it read the skill's "
            "instructions, to write the checks of adherence."
        )


@dataclass
class Drafted:
    tasks: list[Task] = field(default_factory=list)
    queries: list[dict[str, Any]] = field(default_factory=list)
    has_workspace: bool = False
    said: list[str] = field(default_factory=list)  # what was dropped, and why
    spent: str = ""
    paid: float = 0  # dollars, by this command
    is_replayed: bool = False  # every reply was one that an earlier command had saved
    unfinished: Shortfall | None = None


def draft(brief: Brief, out: Path, usd: float | None, allowance: float, patience: float) -> Drafted:
    """The calls are kept in `out`, so the same brief again pays for nothing twice."""
    model, limits = for_prose(brief.model), Limits(usd=usd)

    async def work() -> Drafted:
        if brief.has_workspace:
            await check_sandbox(brief.sandbox)
        async with questioning(out, [model], limits, patience, allowance) as questioner:
            drafting = _Drafting(brief, model, questioner)
            await questioner.each([drafting], _Drafting.run, at_once=1)
            found = drafting.found
            found.spent, found.paid = questioner.spent, questioner.paid
            found.is_replayed = not questioner.has_called
            found.unfinished = questioner.shortfall()
            return found

    return run_to_end(work())


@dataclass
class _Drafting:
    brief: Brief
    model: Model
    questioner: Questioner
    found: Drafted = field(default_factory=Drafted)

    @property
    def _aim(self) -> dict[str, str]:
        return {"description": self.brief.description, "goal": self.brief.goal}

    async def run(self) -> None:
        brief, found = self.brief, self.found
        sources: list[Source] = [("example", text) for text in brief.sent_examples]
        sources += (("description", idea) for idea in await self._plan())
        sandbox = brief.sandbox.model_copy(update={"network": False})
        drafter = Drafter(
            self.questioner, self.model, self._aim, sandbox if found.has_workspace else None
        )
        tried = 0
        # In waves, so that which sources are drafted does not depend on which reply came first.
        while wave := sources[tried : tried + brief.count - len(found.tasks)]:
            await self._draft_each(drafter, wave, tried)
            tried += len(wave)
            is_hopeless = not found.tasks and wave[0][0] == "description" and len(wave) > 2
            if self.questioner.unanswered or is_hopeless:
                return
        if found.tasks:
            await self._add_rules()
            found.tasks = _named_and_split(found.tasks, brief.earlier)
        if found.tasks and brief.wants_queries:
            await self._add_queries()

    async def _written(self, template: str, kind: type[Written], **values: Any) -> Written | None:
        try:
            return await self.questioner.have_written(self.model, template, kind, **values)
        except GraderFault as fault:
            self.found.said.append(f"It wrote no {template.removeprefix('draft_')}: {fault}")
            return None

    async def _plan(self) -> list[str]:
        brief, ideas = self.brief, dict[str, None]()
        has_workspace, wanted = brief.has_workspace, ceil(_SPARE * brief.count)
        if has_workspace is None and not await _starts(brief.sandbox):
            has_workspace = False
        known = [*(task.prompt for task in brief.earlier), *brief.sent_examples]
        for done in range(0, wanted, _IDEAS_AT_ONCE) if any(self._aim.values()) else ():
            plan = await self._written(
                "draft_plan",
                _Plan,
                **self._aim,
                count=min(_IDEAS_AT_ONCE, wanted - done),
                earlier=[_in_brief(text, 200) for text in [*known, *ideas][-_RECALLED:]],
                workspace=has_workspace,
                libraries=libraries(),
            )
            if not plan:
                break
            has_workspace = plan.needs_workspace if has_workspace is None else has_workspace
            ideas |= dict.fromkeys(plan.ideas)
        self.found.has_workspace = bool(has_workspace)
        return list(ideas)[:wanted]

    async def _draft_each(self, drafter: Drafter, wave: list[Source], tried: int) -> None:
        outcomes: dict[int, Task | str] = {}

        async def one(number: int) -> None:
            try:
                outcomes[number] = await drafter.task_from(*wave[number])
            except (BadInput, GraderFault) as error:
                outcomes[number] = str(error)
            except Fault as fault:  # such as a content filter's, which would come again
                outcomes[number] = str(fault)

        await self.questioner.each(range(len(wave)), one)
        for number, outcome in sorted(outcomes.items()):
            name = f"draft {tried + number + 1}"
            if isinstance(outcome, Task):
                task = outcome.model_copy(update={"id": name})
                if not _repeats(task, [*self.brief.earlier, *self.found.tasks]):
                    self.found.tasks.append(task)
                    continue
                outcome = "it repeats another task."
            self.found.said.append(f"dropped  {name}: {_in_brief(outcome, 300)}")

    async def _add_rules(self) -> None:
        tasks, room = self.found.tasks, room_of(self.model) // 2
        earlier = (rule for task in self.brief.earlier for rule in task.rules)
        written = await self._written(
            "draft_rules",
            _Rules,
            instructions=clipped(self.brief.instructions, room),
            requests=[_in_brief(task.prompt, min(800, room // len(tasks))) for task in tasks],
            known={
                one.label: one.text for one in earlier if isinstance(one, Statement) and one.label
            },
            workspace=self.found.has_workspace,
            most=RULES_OF_A_TASK,
        )
        for number, task in enumerate(tasks):
            own = [rule for rule in written.rules if number + 1 in rule.requests] if written else []
            rules = [
                Statement(text=rule.statement, label=rule.name, metric="adherence")
                for rule in own[:RULES_OF_A_TASK]
            ]
            if rules:
                changes = {"statements": (*task.statements, *rules), "tier": "judged"}
                tasks[number] = task.model_copy(update=changes)

    async def _add_queries(self) -> None:
        if written := await self._written("draft_queries", _Queries, **self._aim, count=QUERIES):
            for should, texts in ((True, written.should_load), (False, written.near_misses)):
                others = written.near_misses if should else written.should_load
                own = [text for text in dict.fromkeys(texts) if text.strip() and text not in others]
                self.found.queries += (
                    {"query": text, "should_trigger": should, "split": _SPLITS[number % 2]}
                    for number, text in enumerate(own)
                )


async def _starts(sandbox: Sandboxing) -> bool:
    try:
        await check_sandbox(sandbox)
    except BadInput:
        return False
    return True


def _in_brief(text: str, length: int) -> str:
    return clipped(" ".join(text.split()), length)


def _repeats(task: Task, others: list[Task]) -> bool:
    tasks = [one.model_copy(update={"group": None}) for one in (*others, task)]
    return any(one.id == task.id for one, _ in near_duplicates(tasks, Prompts(tasks)))


_SPLITS = ("development", "held-out")


def _named_and_split(tasks: list[Task], earlier: Sequence[Task]) -> list[Task]:
    """Half of each origin is held out, by lot. The id of such a task says nothing of it."""
    drawn = sorted(tasks, key=lambda task: (task.origin, identity(task.prompt)))
    splits = {task.id: _SPLITS[place % 2] for place, task in enumerate(drawn)}
    taken = (re.fullmatch(r"(?:held-out-)?(\d{1,6})(-.*)?", task.id) for task in earlier)
    first, named = 1 + max((int(found[1]) for found in taken if found), default=0), []
    for number, task in enumerate(tasks, first):
        slug = "-".join(re.findall("[a-z0-9]+", (task.title or "").lower())[:5])[:50] or "task"
        name = f"held-out-{number:02}" if splits[task.id] == "held-out" else f"{number:02}-{slug}"
        named.append(task.model_copy(update={"id": name, "split": splits[task.id]}))
    return named
