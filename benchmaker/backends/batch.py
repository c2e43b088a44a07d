"""Puts calls off, and answers them in waves through the providers' batch APIs.

The runner plays every trial until it needs an answer that the ledger lacks. Those calls are sent
as batches, and once they are back the trials are played again. So each turn of a dialogue, each
round of a panel and the judging take one wave each.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from benchmaker.backends.batch_api import BatchApi
from benchmaker.backends.batches_sent import Entry, ModelBatches
from benchmaker.defaults import BATCH_SHARE
from benchmaker.grading.grader import Ask, Deferred, GraderFault
from benchmaker.grading.verdicts import TRIES
from benchmaker.runner.budget import Budget, Stop, greatest_cost
from benchmaker.runner.calls import Calls, Role
from benchmaker.runner.executor import Executor
from benchmaker.runner.ledger import Ledger
from benchmaker.runner.ledger.attempts import Amount, Batch
from benchmaker.runner.plan import Trial
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Reply, Request
from benchmaker.subjects.families import api_of
from benchmaker.subjects.hosted import Hosted
from benchmaker.subjects.prices import can_be_batched

FIRST_POLL, LONGEST_POLL = 0.5, 60  # seconds


class _Call(NamedTuple):
    trial: Trial
    role: Role
    step: str
    request: Request
    reserved: Amount = Amount()


_Group = tuple[str, str, str, int]  # who is called, and its trials' model, task and repeat


class BatchCalls(Calls):
    """A subject that has no batch API, such as an agent, is called as usual."""

    def __init__(
        self,
        ledger: Ledger,
        executor: Executor,
        budget: Budget,
        patience: float,
        subjects: Sequence[Model],
    ) -> None:
        super().__init__(ledger, executor, budget, patience)
        self._models: dict[str, ModelBatches] = {}
        for model in filter(can_be_batched, subjects):
            api = _api_for(model)
            self._models[model.key] = ModelBatches(api, ledger, self.health_of(model))
        self._put_off: dict[_Group, dict[tuple[int, str], _Call]] = {}
        self._unreadable: Counter[tuple[int, str]] = Counter()
        self._running = self._steps_running()

    async def ask(
        self, trial: Trial, role: Role, step: str, model: Model, request: Request
    ) -> Reply:
        if not (batches := self._models.get(model.key)):
            return await super().ask(trial, role, step, model, request)
        if saved := self.saved(trial, step):
            return saved
        if fault := batches.failed.get((trial.id, step)):
            if fault.kind == "overflow" and request.tools and request.replies:
                raise fault.with_traceback(None)  # which is a tool loop's outcome
            # Many faults would stop the run before the batch's answers were graded.
            raise Stop(fault.message, lasts=fault.lasts)
        if batches.health.stopped:
            raise Stop(batches.health.stopped)
        if (trial.id, step) not in self._running:
            if (trial.id, step) in self._in_batches:
                self.stopped = "A batch was sent with other settings; put them back to collect it"
                raise Stop(self.stopped)
            group = model.key, trial.model.label, trial.task.id, trial.repeat
            self._put_off.setdefault(group, {})[trial.id, step] = _Call(trial, role, step, request)
        raise Deferred

    def asker(self, trial: Trial, role: Role, model: Model) -> Ask:
        """Counts the unreadable verdicts, as playing a trial again starts its own count afresh."""
        ask = super().asker(trial, role, model)

        async def counting(step: str, request: Request, read: Callable[[str], Any]) -> Any:
            try:
                return await ask(step, request, read)
            except ValueError as error:
                self._unreadable[trial.id, step] += 1
                if self._unreadable[trial.id, step] < TRIES:
                    raise
                message = f"no readable verdict in {TRIES} tries; the last was {str(error)!r}"
                raise GraderFault(message) from None

        return counting

    async def answer_deferred(self) -> bool:
        put_off, self._put_off = self._put_off, {}
        if self.stopped or not (put_off or self._running):
            return False
        try:
            self._budget.mind_the_limits()
            await self._send(put_off)
            await self._wait()
        except Stop as stop:
            self.stopped, self.is_out_of_budget = str(stop), True
        self._budget.recount()
        self._in_batches = self._ledger.batches.waiting_steps()
        self._running = self._steps_running()
        return True

    async def _send(self, put_off: dict[_Group, dict[tuple[int, str], _Call]]) -> None:
        affordable: dict[str, list[list[_Call]]] = {}
        running = {batches.model.key for _, batches in self._open()}
        refused: dict[str, Stop] = {}
        for (key, *_), calls in put_off.items():
            try:
                if key not in refused:  # a dear judge does not hold up a cheap subject
                    reserved = self._reserve(self._models[key].model, list(calls.values()))
                    affordable.setdefault(key, []).append(reserved)
            except Stop as over_budget:
                refused[key] = over_budget
        if refused and not (affordable or running):  # else what those leave unspent may do
            raise next(iter(refused.values()))
        for key, groups in affordable.items():
            batches = self._models[key]
            entries = (_entries(batches, group) for group in groups)  # one batch's in memory
            with suppress(Stop):  # that model is halted, and the others go on
                await batches.send(entries, any_running=key in running)

    def _reserve(self, model: Model, calls: list[_Call]) -> list[_Call]:
        if not self._budget.limits_spending:
            return calls
        kinds = ((call.role, call.trial.model.label, call.trial.arm.name) for call in calls)
        most = (greatest_cost(model, call.request) for call in calls)
        halved = (Amount(BATCH_SHARE * usd, tokens) for usd, tokens in most)
        amounts = self._budget.set_aside(zip(kinds, halved, strict=True))
        return [call._replace(reserved=one) for call, one in zip(calls, amounts, strict=True)]

    async def _wait(self) -> None:
        pause = 0.0
        while waiting := [(batch, of) for batch, of in self._open() if not of.health.stopped]:
            await asyncio.sleep(pause)
            self._budget.mind_the_limits()
            for batch, batches in waiting:
                with suppress(Stop):
                    await batches.look_at(batch)
            pause = min(LONGEST_POLL, max(FIRST_POLL, 1.3 * pause))

    def _open(self) -> list[tuple[Batch, ModelBatches]]:
        """The batches that are yet to be collected, of this command's models."""
        by_settings = {batches.identity: batches for batches in self._models.values()}
        by_name = {(of.model.label, of.identity): of for of in self._models.values()}
        return [
            (batch, by_name.get((batch.model, batch.subject), by_settings[batch.subject]))
            for batch in self._ledger.batches.open()
            if batch.subject in by_settings
        ]

    def _steps_running(self) -> set[tuple[int, str]]:
        steps_of = self._ledger.batches.steps_of
        return {step for batch, _ in self._open() for step in steps_of(batch).values()}

    async def close(self) -> None:
        for batches in self._models.values():
            await batches.api.client.close()


def _entries(batches: ModelBatches, group: list[_Call]) -> list[Entry]:
    body = batches.api.subject.wire.body
    return [
        Entry(trial.id, step, role, json.dumps(body(request)).encode(), reserved)
        for trial, role, step, request, reserved in group
    ]


def _api_for(model: Model) -> BatchApi:
    """Each maker's SDK is slow to import, so only the one that is needed is."""
    if api_of(model) == "messages":
        from benchmaker.backends.batch_anthropic import AnthropicBatches

        return AnthropicBatches(Hosted(model))
    from benchmaker.backends.batch_openai import OpenAIBatches

    return OpenAIBatches(Hosted(model))
