"""Puts questions to a drafter, pilot or reviewer, through the runner's durable, budgeted calls."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from benchmaker.defaults import ALLOWANCE
from benchmaker.errors import BadInput
from benchmaker.grading.grader import Ask, GraderFault
from benchmaker.grading.reply_text import embedded_json
from benchmaker.grading.verdicts import Verdict, prompt, verdict
from benchmaker.options import Subject
from benchmaker.outcome import notify
from benchmaker.runner.budget import Budget, Stop
from benchmaker.runner.calls import Calls, Unanswered
from benchmaker.runner.executor import LocalExecutor
from benchmaker.runner.ledger import Ledger, owning
from benchmaker.runner.plan import Trial
from benchmaker.runner.progress import Shortfall
from benchmaker.runner.scheduler import FAILURES_IN_A_ROW
from benchmaker.spec.arm import Arm
from benchmaker.spec.benchmark import Benchmark, Limits
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task
from benchmaker.spec.validation import validated
from benchmaker.subjects.base import Fault, Message, Request
from benchmaker.subjects.prices import can_be_priced
from benchmaker.words import counted

AT_ONCE = 16
WRITING_TRIES = 2
TELL_EVERY = 15  # seconds
ROOM_TO_EXPLAIN = 2000  # tokens, for a model that the benchmark holds to a short answer

_NO_TASK = Task.model_construct(id="", prompt="")

Item = TypeVar("Item")


def model_from(given: Subject, benchmark: Benchmark | None = None) -> Model:
    """One of the benchmark's models or its judge, any other id, or settings such as `{id: ...}`."""
    listed = (*benchmark.models, benchmark.judge) if benchmark else ()
    if known := [model for model in listed if model and given in (model.id, model.name)]:
        return known[0]
    model = validated(Model, given, "--model")
    return model.within(benchmark.sandbox) if benchmark else model


def for_prose(model: Model) -> Model:
    if not model.max_tokens or model.max_tokens >= ROOM_TO_EXPLAIN:
        return model
    return Model.model_construct(
        **{**model.given(), "max_tokens": None if model.kind == "local" else ROOM_TO_EXPLAIN}
    )


def room_of(model: Model) -> int:
    """Characters of material in one question."""
    return 12_000 if model.kind == "local" else 120_000


class Questioner:
    def __init__(self, ledger: Ledger, calls: Calls, budget: Budget) -> None:
        self.ledger, self._calls, self._budget = ledger, calls, budget
        self.unanswered: list[Exception] = []  # why, for each item
        self._failures = 0
        self._calls_before = ledger.attempts.bill()[0]

    def asker(self, model: Model) -> Ask:
        """A question is known by its words, so it is paid for again only when they change."""

        async def ask(step: str, request: Request, read: Callable[[str], Any]) -> Any:
            name = identity(step, model.behaviour, request.messages)
            nowhere = Trial(-int(name[:15], 16), model, Arm(""), _NO_TASK, 1)
            return await self._calls.asker(nowhere, "judge", model)(step, request, read)

        return ask

    async def ask(self, model: Model, template: str, kind: type[Verdict], **values: Any) -> Verdict:
        return await verdict(self.asker(model), template, kind, prompt(template, **values))

    async def have_written(
        self, model: Model, template: str, kind: type[Verdict], step: str = "", **values: Any
    ) -> Verdict:
        """The last JSON object of a reply. Unlike a verdict it may be long, and hold others."""

        def read(reply: str) -> Verdict:
            objects = [said for said, _, _ in embedded_json(reply)]
            return kind.model_validate(objects[-1] if objects else None)

        request = Request((Message("user", prompt(template, **values)),))
        for _ in range(WRITING_TRIES):
            try:
                written: Verdict = await self.asker(model)(template + step, request, read)
                return written
            except ValueError as error:
                last = str(error)
        raise GraderFault(f"its reply was not in the form asked for; the last was {last!r}")

    async def each(
        self, items: Iterable[Item], work: Callable[[Item], Awaitable[None]], at_once: int = AT_ONCE
    ) -> None:
        """An item that gets no answer is left for next time, and the others go on."""
        waiting, done, told = iter(items), 0, time.monotonic()

        async def worker() -> None:
            nonlocal done, told
            for item in waiting:
                try:
                    await work(item)
                    self._failures = 0
                except (Fault, GraderFault, Unanswered, Stop) as fault:
                    self.unanswered.append(fault)
                    self._failures += 1
                    if self._failures >= FAILURES_IN_A_ROW:
                        self._calls.stopped = self._calls.stopped or str(fault)
                done += 1
                if time.monotonic() - told > TELL_EVERY:
                    told = time.monotonic()
                    finished = counted(done, "task")
                    notify(f"Finished with {finished}; others are under way. {self.spent}")

        await asyncio.gather(*(worker() for _ in range(at_once)))
        if any(health.unusable for health in self._calls.health.values()):
            raise BadInput(self._calls.why_stopped())

    def shortfall(self, undone: str = "") -> Shortfall | None:
        """Why some items got no answer, after the words `undone`; None if all did."""
        if not self.unanswered:
            return None
        is_lasting = all(isinstance(one, Fault) and one.lasts for one in self.unanswered)
        return Shortfall(f"{undone} {str(self.unanswered[0]).rstrip('.')}.".strip(), is_lasting)

    @property
    def paid(self) -> float:
        """Dollars, since it was opened."""
        return self._budget.paid

    @property
    def has_called(self) -> bool:
        """Whether any reply since it was opened is new, and not a saved one."""
        return self.ledger.attempts.bill()[0] > self._calls_before

    @property
    def spent(self) -> str:
        """By this folder's ledger, since it was started."""
        calls, priced, usd = self.ledger.attempts.bill()
        unknown = f", and {calls - priced:,} of unknown cost" if priced < calls else ""
        return f"Calls: {calls:,}" + (f", for ${usd:.4f}{unknown}." if priced else ", unpriced.")


@asynccontextmanager
async def questioning(
    folder: Path,
    models: Sequence[Model],
    limits: Limits,
    patience: float,
    allowance: float = ALLOWANCE,
) -> AsyncIterator[Questioner]:
    executor = LocalExecutor()
    try:
        for model in models:
            if limits.usd and not can_be_priced(model):
                raise BadInput(
                    f"The price of {model.id} is unknown, so it cannot be held to the budget; give "
                    f"it as `{{id: {model.id}, prices: {{input: ..., output: ...}}}}`."
                )
            await executor.prepare(model)
        with owning(folder) as ledger:
            budget = Budget(limits, ledger, allowance)
            yield Questioner(ledger, Calls(ledger, executor, budget, patience), budget)
    finally:
        await executor.close()
