"""A trial's calls. Each is paid for once, waits for the budget, and is retried after a fault."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from hashlib import sha256
from typing import Any, Literal, cast

from benchmaker.grading.grader import Ask
from benchmaker.runner.budget import Budget, Stop
from benchmaker.runner.executor import Executor
from benchmaker.runner.ledger import Ledger
from benchmaker.runner.pace import Pace, account_of
from benchmaker.runner.plan import Trial
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Fault, Reply, Request, Usage
from benchmaker.subjects.families import output_limit
from benchmaker.subjects.messages import LONG_REPLY
from benchmaker.subjects.prices import cost_of_call, terms_now

FIRST_WAIT = 0.25
LONGEST_WAIT = 15
BRIEF = 2  # seconds of a Retry-After that holds only its own call, as the pace sees to the rest
TRIES = 5  # and then the trial makes way for the others
MIN_TIMEOUT = 10
SHORTEST_CACHED = 1500  # bytes; no provider caches under 512 tokens
LONGEST_WARMING = 20  # seconds; the entry exists once the reply has begun, however long it runs

Role = Literal["subject", "verifier", "judge"]


class Health:
    """Whether a subject is answering, and how long to wait for it when it is not."""

    def __init__(self, label: str, patience: float) -> None:
        self._label, self._patience = label, patience
        self.answered_at = 0.0
        self.stopped: str | None = None  # why
        self.failing: str | None = None  # the last fault, until a call is answered
        self.unusable = False
        self._failing_since: float | None = None
        self._faults = 0
        self._paused_until = 0.0

    async def ready(self, wait: float = 0) -> None:
        """Wait out a back-off and a long Retry-After, which binds every call to this subject."""
        earliest = time.monotonic() + wait
        while (
            not self.stopped and (left := max(earliest, self._paused_until) - time.monotonic()) > 0
        ):
            await asyncio.sleep(min(left, 0.25))
        if self.stopped:
            raise Stop(self.stopped)

    def answered(self) -> None:
        self.answered_at, self._failing_since, self._faults = time.monotonic(), None, 0
        self.failing = None

    def failed(self, fault: Fault, launched: float, tries: int) -> float:
        """How long this call should back off. Raises Stop once patience has run out."""
        now = time.monotonic()
        if self._failing_since is None:
            self._failing_since = (
                max(launched, self.answered_at) if fault.kind == "timeout" else now
            )
        self._faults += 1
        self.failing = f"{self._label}: {fault}"
        left = self._failing_since + self._patience - now
        if fault.kind == "fatal":
            self.unusable = True
            self.stop(f"{self._label} cannot be used: {fault}")
        if fault.retry_after == math.inf:
            self.stop(f"{self._label} is out of credit; add some, and run this again: {fault}")
        if (fault.retry_after or 0) > max(left, 0):
            self.stop(f"{self._label} asks to wait {fault.retry_after:.0f} s: {fault}")
        if left <= 0 and self._faults > 1:
            self.stop(f"{self._label} has not answered for {self._patience - left:.0f} s: {fault}")
        asked = fault.retry_after or 0
        if asked > BRIEF:
            self._paused_until = max(self._paused_until, now + asked)
        backoff = min(LONGEST_WAIT, FIRST_WAIT * 2.0 ** min(tries - 1, 10))
        return max(asked, min(backoff * random.uniform(0.75, 1.25), max(left, 0)))

    def stop(self, why: str) -> None:
        self.stopped = self.stopped or why
        raise Stop(self.stopped)


class Warming:
    """Lets one call put a long system prompt in the provider's cache, before the rest are sent.
    Otherwise every call of the first flight would pay to write it."""

    def __init__(self) -> None:
        self._warm: set[tuple[str, str]] = set()
        self._under_way: dict[tuple[str, str], asyncio.Event] = {}

    def is_cold(self, model: Model, request: Request) -> bool:
        if not (request.system and model.traits.hosted):
            return False
        shared = request.system[0]
        return (model.key, shared) not in self._warm and len(shared.encode()) >= SHORTEST_CACHED

    @asynccontextmanager
    async def in_turn(self, model: Model, request: Request) -> AsyncIterator[None]:
        """Around a cold call. If the first one fails, the next takes its place."""
        prefix = model.key, request.system[0]
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_WARMING):
                while prefix not in self._warm and prefix in self._under_way:
                    await self._under_way[prefix].wait()
        self._under_way.setdefault(prefix, asyncio.Event())
        try:
            yield
            self._warm.add(prefix)
        finally:
            if ended := self._under_way.pop(prefix, None):
                ended.set()


class Unanswered(Exception):
    """A step used up its tries. It may be the step's own fault, or the start of an outage."""

    def __init__(self, message: str, health: Health) -> None:
        super().__init__(message)
        self.health = health


class Calls:
    def __init__(
        self,
        ledger: Ledger,
        executor: Executor,
        budget: Budget,
        patience: float,
        concurrency: int | None = None,
    ) -> None:
        self._concurrency, self._paces = concurrency, dict[object, Pace]()
        self._ledger, self._executor, self._budget = ledger, executor, budget
        self._patience = patience
        self.health: dict[str, Health] = {}
        self.stopped: str | None = None  # why no further call may start
        self.is_out_of_budget = False
        self._in_batches = ledger.batches.waiting_steps()
        self._answered = ledger.attempts.trials_answered()  # no other trial has a saved reply
        self._warming = Warming()

    async def ask(
        self, trial: Trial, role: Role, step: str, model: Model, request: Request
    ) -> Reply:
        """Raises Fault for a rejected request, Unanswered, or Stop."""
        if trial.id in self._answered and (saved := self.saved(trial, step)):
            return saved
        if (trial.id, step) in self._in_batches:
            self.stopped = "Its answers are in a batch; collect them with `run --batch`"
            raise Stop(self.stopped)
        health = self.health_of(model)
        attempt = partial(self._in_its_turn, trial, role, step, model, request)
        tries, wait = 0, 0.0
        while True:
            await health.ready(wait)
            launched, tries = time.monotonic(), tries + 1
            try:
                if self._warming.is_cold(model, request):
                    async with self._warming.in_turn(model, request):
                        reply = await attempt()
                else:
                    reply = await attempt()
            except Fault as fault:
                if fault.lasts:
                    raise
                wait = health.failed(fault, launched, tries)
                if tries >= TRIES and fault.kind != "limit":
                    raise Unanswered(fault.message, health) from None
            else:
                health.answered()
                return reply

    async def answer_deferred(self) -> bool:
        """Whether the calls that were put off are worth asking again. Only batches put any off."""
        return False

    async def close(self) -> None:
        pass

    def health_of(self, model: Model) -> Health:
        if model.key not in self.health:
            self.health[model.key] = Health(model.label, self._patience)
        return self.health[model.key]

    def why_stopped(self) -> str | None:
        halted = [one.stopped for one in self.health.values() if one.stopped]
        return "; ".join(dict.fromkeys(filter(None, [self.stopped, *halted]))) or None

    def asker(self, trial: Trial, role: Role, model: Model) -> Ask:
        """For verdicts. One that cannot be read stays on the bill, but a resume asks again."""

        async def ask(step: str, request: Request, read: Callable[[str], Any]) -> Any:
            # An edited check does not change what the judge is asked about the other demands.
            question = role == "judge" and not model.is_opaque and _question(model, request)
            if question:
                self._ledger.attempts.take_spare(trial.id, step, question)
            reply = await self.ask(trial, role, step, model, request)
            if question:
                self._ledger.attempts.note_question(trial.id, step, question)
            try:
                return read(reply.text)
            except ValueError:
                self._ledger.attempts.mark_unreadable(trial.id, step)
                is_cut = reply.stop_reason == "truncated"
                hint = "[cut off; raise its `max_tokens`] " if is_cut else ""
                raise ValueError(hint + reply.text[:200]) from None

        return ask

    def saved(self, trial: Trial, step: str) -> Reply | None:
        return self._ledger.attempts.reply(trial.id, step)

    def pace_of(self, model: Model) -> Pace:
        if (account := account_of(model)) not in self._paces:
            self._paces[account] = Pace.of(model, self._concurrency)
        return self._paces[account]

    async def _in_its_turn(
        self, trial: Trial, role: Role, step: str, model: Model, request: Request
    ) -> Reply:
        if not model.traits.hosted:
            return await self._attempt(trial, role, step, model, request)
        pace, outcome = self.pace_of(model), cast(Reply | Fault | None, None)
        ticket = await pace.wait_turn(partial(self._ready, model))
        try:
            outcome = await self._attempt(trial, role, step, model, request)
            return outcome
        except Fault as fault:
            outcome = fault
            raise
        finally:
            pace.done(ticket, outcome, self._seconds_allowed(model) or 0)

    async def _ready(self, model: Model) -> None:
        await self.health[model.key].ready()
        if self.stopped:
            raise Stop(self.stopped)

    async def _attempt(
        self, trial: Trial, role: Role, step: str, model: Model, request: Request
    ) -> Reply:
        kind = role, trial.model.label, trial.arm.name
        try:
            held = await self._budget.reserve(kind, model, request)
        except Stop as spent:
            self.stopped, self.is_out_of_budget = self.stopped or str(spent), True
            raise
        try:
            await self._ready(model)  # much may have happened during the wait
        except Stop:
            self._budget.settle(held, 0, Usage(), answered=False)
            raise
        attempts, commit = self._ledger.attempts, self._ledger.commit_soon
        attempt = await commit(attempts.begin, trial.id, step, role, held.likely)
        terms = terms_now(model)
        try:
            reply = await self._within_time(model, request)
        except Fault as fault:
            cost = priced(model, fault, terms)
            await commit(attempts.fail, attempt, fault, cost, terms)
            self._budget.settle(held, cost, fault.usage, answered=False)
            raise
        billed = reply.cost_usd is not None and model.traits.hosted
        reply.price_terms = (reply.price_terms or {}) | terms or None
        reply.cost_usd = cost = priced(model, reply, reply.price_terms)
        if request.verifying and cost is None:
            reply.cost_usd = cost = 0.0  # a checking command has no key to spend with
            reply.usage = Usage(0, 0, 0, 0)
        self._answered.add(trial.id)
        await commit(attempts.answer, attempt, reply, billed)
        self.stopped = self.stopped or self._budget.cannot_hold(held, reply)
        self._budget.settle(held, cost, reply.usage, answered=True)
        return reply

    async def _within_time(self, model: Model, request: Request) -> Reply:
        """A server that hangs is an outage, but a model that thinks for minutes is not. An agent
        keeps its own time, as running out of it is an outcome."""
        limit = None if model.is_agent else self._seconds_allowed(model)
        if not limit:
            return await self._executor.ask(model, request)
        try:
            async with asyncio.timeout(limit):
                return await self._executor.ask(model, request)
        except TimeoutError:
            fix = "if the model is only slow, raise its `timeout`"
            raise Fault(f"no reply within {limit:.4g} s; {fix}", "timeout") from None

    def _seconds_allowed(self, model: Model) -> float | None:
        """Its own `timeout`. A hosted model with none gets longer where its reply may be long."""
        if model.timeout or not model.traits.hosted:
            return model.timeout
        length = max(1, (output_limit(model) or 0) / LONG_REPLY)
        return max(MIN_TIMEOUT, 5 * self._patience * length)


def _question(model: Model, request: Request) -> str:
    images = [sha256(image.content).hexdigest() for image in request.images]
    return identity(model.behaviour, request.system, request.messages, request.schema, images)


def priced(model: Model, call: Reply | Fault, terms: dict[str, str] | None = None) -> float | None:
    """The user's own prices come first: an agent prices its tokens as its maker would."""
    if call.cost_usd is None or (model.prices and call.usage.total):
        served = call.served_model if isinstance(call, Reply) else None
        return cost_of_call(model, call, served, terms)
    return call.cost_usd
