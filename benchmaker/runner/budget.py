"""Holds a run within its money, tokens and minutes, counting the calls that are in flight."""

import asyncio
import json
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

from benchmaker.defaults import ALLOWANCE
from benchmaker.runner.ledger import Ledger
from benchmaker.runner.ledger.attempts import Amount
from benchmaker.spec.benchmark import Limits
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Reply, Request, Usage
from benchmaker.subjects.families import output_limit
from benchmaker.subjects.prices import context_window, cost_of

BYTES_PER_TOKEN = 3  # on the low side, so that a reservation errs high
TEMPLATE_TOKENS = 1000  # that a server may put around a prompt
IMAGE_TOKENS = 5000  # a large picture, on most models
LONGEST_REPLY = 1_000_000  # tokens, from a model of which nothing is known
AGENT_OVERRUN = 2  # an agent looks at `max_cost` between turns, and so passes it
FEW = 16  # calls in flight, which an allowance never holds back


def declared(model: Model, request: Request) -> Amount:
    """The prompt, and as much as the user's own `max_tokens` or `max_cost` allows."""
    usage = Usage(_size(request) // BYTES_PER_TOKEN, 0, 0, model.max_tokens or 0)
    return Amount(max(cost_of(model, usage) or 0, model.max_cost or 0), usage.total or 0)


def greatest_cost(model: Model, request: Request) -> Amount:
    """The most that it can cost; infinite where nothing bounds it."""
    if request.verifying:
        return Amount()
    if model.is_agent or (model.function and not model.max_tokens):
        free = cost_of(model, Usage(1, 1, 1, 1)) == 0
        return Amount(0 if free else AGENT_OVERRUN * (model.cost_limit or math.inf), math.inf)
    # No token is shorter than a byte.
    prompt = _size(request) + len(json.dumps([request.schema, model.parameters])) + TEMPLATE_TOKENS
    output = output_limit(model) or context_window(model) or LONGEST_REPLY
    fresh, cached = Usage(prompt, 0, 0, output), Usage(0, 0, prompt, output)
    costs = cost_of(model, fresh), cost_of(model, cached)
    return Amount(max(math.inf if cost is None else cost for cost in costs), prompt + output)


def _size(request: Request) -> int:
    kept = [*(reply.message for reply in request.replies.values()), *request.tools]
    plain = (text for n, (_, text) in enumerate(request.messages) if n not in request.replies)
    texts = (*request.system, *plain, *(json.dumps(part, ensure_ascii=False) for part in kept))
    images = len(request.images) * IMAGE_TOKENS * BYTES_PER_TOKEN
    return sum(len(text.encode(errors="replace")) + 30 for text in texts) + images


Kind = tuple[str, str, str]  # of call: its role, and its trial's model and arm


class Stop(Exception):
    """The run, or one subject's part in it, cannot go on now. It can be resumed."""

    def __init__(self, why: str, *, lasts: bool = False) -> None:
        super().__init__(why)
        self.lasts = lasts  # the same would happen on a resume


@dataclass(eq=False)
class Reservation:
    kind: Kind
    model: Model
    likely: Amount = Amount()  # noqa: RUF009
    most: Amount = Amount()  # noqa: RUF009


class Budget:
    """A budget is passed by one call at most. So a call starts only if two things hold.

    The calls in flight fit at their likely cost: what the user's settings allow them, or the
    dearest of their kind so far. An agent's or a function's first of each kind goes alone.

    And all but one of them fit at their greatest cost. So calls with none go one at a time.

    With no budget in dollars, a command has an `allowance`. That stops nothing until it has been
    `paid`, so a few calls can pass it.
    """

    def __init__(self, limits: Limits, ledger: Ledger, allowance: float = ALLOWANCE) -> None:
        self._limits, self._ledger = limits, ledger
        self._allowance = math.inf if limits.usd else allowance
        self._spent_before, self.paid = ledger.attempts.spending().usd, 0.0
        self._allowed = Amount(limits.usd or math.inf, limits.tokens or math.inf)
        self._deadline = time.monotonic() + 60 * (limits.minutes or math.inf)
        self._in_flight: set[Reservation] = set()
        self._held = Amount()  # the greatest cost of the calls in flight, or more
        self._overran = set(ledger.get("overran", []))  # models that passed their greatest cost
        self._dearest_usd = 0.0
        self._first_of_a_kind: Reservation | None = None
        self._turn, self._settled = asyncio.Lock(), asyncio.Event()
        self.limits_spending = bool(limits.usd or limits.tokens)
        self.recount()

    def recount(self) -> None:
        """From the ledger, while no single call is in flight."""
        attempts, limits = self._ledger.attempts, self._limits
        self.known_usd, self._spent = attempts.own_usd(), attempts.spending()
        self.paid = max(self._spent.usd - self._spent_before, 0)
        dearest = attempts.dearest(priced=bool(limits.usd), counted=bool(limits.tokens))
        self._dearest = {row[:3]: Amount(*row[3:]) for row in dearest}

    def set_aside(self, calls: Iterable[tuple[Kind, Amount]]) -> list[Amount]:
        """For calls that cannot be called back, so all must fit at their greatest cost.

        Raises Stop where they do not.
        """
        amounts = [most.at_least(self._dearest.get(kind, Amount())) for kind, most in calls]
        after = reduce(Amount.plus, amounts, self._spent)
        if not after.within(self._allowed):
            raise Stop(self._refusal(after, "batch") + ", or give the models a lower `max_tokens`")
        self._spent = after
        return amounts

    async def reserve(self, kind: Kind, model: Model, request: Request) -> Reservation:
        self.mind_the_limits()
        call = Reservation(kind, model)
        allowed = most = Amount()
        if self.limits_spending:
            allowed, most = declared(model, request), greatest_cost(model, request)
        async with self._turn:  # first come, first served, so that no arm is starved
            while True:
                self.mind_the_limits()
                call.likely = allowed.at_least(self._dearest.get(kind, Amount()))
                unbounded = model.label in self._overran
                call.most = Amount(math.inf, math.inf) if unbounded else most.at_least(call.likely)
                if self._has_room(call):
                    self._held = self._held.plus(call.most) if self._in_flight else call.most
                    self._in_flight.add(call)
                    return call
                if not self._in_flight:
                    raise Stop(self._refusal(self._spent.plus(call.likely)))
                self._settled.clear()
                await self._settled.wait()

    def mind_the_limits(self) -> None:
        if time.monotonic() > self._deadline:
            raise Stop(f"The budget of {self._limits.minutes:g} minutes is spent")
        if self.paid >= self._allowance:
            raise Stop(f"The default limit of ${ALLOWANCE:g} is spent; `--budget` sets another")

    def _has_room(self, call: Reservation) -> bool:
        flying = len(self._in_flight)
        if flying >= FEW and self.paid + flying * self._dearest_usd >= self._allowance:
            return False
        if not self.limits_spending:
            return True
        is_new = call.kind not in self._dearest and not call.model.traits.hosted
        if flying and (is_new or self._first_of_a_kind in self._in_flight):
            return False
        self._first_of_a_kind = call if is_new else None
        held = self._held if flying else Amount()
        if self._spent.plus(held).plus(call.most).within(self._allowed):
            return True
        calls = [call, *self._in_flight]
        likely = Amount(*map(sum, zip(*(one.likely for one in calls), strict=True)))
        greatest = zip(*(one.most for one in calls), strict=True)
        all_but_one = Amount(*(sum(sorted(amounts)[:-1]) for amounts in greatest))
        return self._spent.plus(likely.at_least(all_but_one)).within(self._allowed)

    def cannot_hold(self, call: Reservation, reply: Reply) -> str | None:
        """Why not, where a subject's first reply shows that nothing counts or bounds its use."""
        model = call.model
        if call.kind in self._dearest or reply.exhausted:
            return None
        priced = model.max_cost or (model.max_tokens and call.most.usd < math.inf)
        bounded = model.max_tokens and not model.is_agent
        if self._limits.usd and reply.cost_usd is None and not priced:
            what = "cost"
        elif self._limits.tokens and reply.usage.total is None and not bounded:
            what = "tokens"
        else:
            return None
        return f"{model.label} reports no {what}, so it cannot be held to the `budget`; remove that"

    def settle(self, call: Reservation, cost: float | None, usage: Usage, answered: bool) -> None:
        if cost or (answered and cost is not None):
            self.known_usd, self.paid = (self.known_usd or 0) + cost, self.paid + cost
        self._dearest_usd = max(self._dearest_usd, cost or 0)
        self._in_flight.remove(call)
        self._held = Amount(
            *(a - b if b < math.inf else a for a, b in zip(self._held, call.most, strict=True))
        )
        self._settled.set()
        if not self.limits_spending:
            return
        free = cost == 0 and not answered
        tokens = (0 if free else call.likely.tokens) if usage.total is None else usage.total
        charge = Amount(call.likely.usd if cost is None else cost, tokens)
        self._spent = self._spent.plus(charge)
        if not charge.within(call.most):
            self._overran.add(call.model.label)
            self._ledger.set(overran=sorted(self._overran))
            for other in self._in_flight:
                if other.model.key == call.model.key:
                    other.most = self._held = Amount(math.inf, math.inf)
        if answered:
            self._dearest[call.kind] = charge.at_least(self._dearest.get(call.kind, Amount()))

    def _refusal(self, after: Amount, what: str = "call") -> str:
        over_usd = after.usd > self._allowed.usd
        limit = f"${self._limits.usd:g}" if over_usd else f"{self._limits.tokens:,} tokens"
        return f"The next {what} could pass the budget of {limit}; raise `budget`"
