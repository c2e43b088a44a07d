"""What a call could cost, told before it is made."""

import json
import math
from typing import NamedTuple

from benchmaker.spec.model import Model
from benchmaker.subjects.base import Request, Usage
from benchmaker.subjects.families import output_limit
from benchmaker.subjects.prices import context_window, cost_of

BYTES_PER_TOKEN = 3  # on the low side, so that a reservation errs high
TEMPLATE_TOKENS = 1000  # that a server may put around a prompt
IMAGE_TOKENS = 5000  # a large picture, on most models
LONGEST_REPLY = 1_000_000  # tokens, from a model of which nothing is known
AGENT_OVERRUN = 2  # an agent looks at `max_cost` between turns, and so passes it


class Amount(NamedTuple):
    usd: float = 0
    tokens: float = 0

    def plus(self, other: "Amount") -> "Amount":
        return Amount(self.usd + other.usd, self.tokens + other.tokens)

    def at_least(self, other: "Amount") -> "Amount":
        return Amount(max(self.usd, other.usd), max(self.tokens, other.tokens))

    def within(self, other: "Amount") -> bool:
        return self.usd <= other.usd + 1e-12 and self.tokens <= other.tokens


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
        return Amount(0 if free else AGENT_OVERRUN * (model.max_cost or math.inf), math.inf)
    # No token is shorter than a byte.
    prompt = _size(request) + len(json.dumps([request.schema, model.parameters])) + TEMPLATE_TOKENS
    output = output_limit(model) or context_window(model) or LONGEST_REPLY
    costs = [
        cost_of(model, Usage(prompt, 0, 0, output)),
        cost_of(model, Usage(0, 0, prompt, output)),
    ]
    return Amount(max(math.inf if cost is None else cost for cost in costs), prompt + output)


def _size(request: Request) -> int:
    kept = [*(reply.message for reply in request.replies.values()), *request.tools]
    plain = (text for n, (_, text) in enumerate(request.messages) if n not in request.replies)
    texts = (*request.system, *plain, *(json.dumps(part, ensure_ascii=False) for part in kept))
    images = len(request.images) * IMAGE_TOKENS * BYTES_PER_TOKEN
    return sum(len(text.encode(errors="replace")) + 30 for text in texts) + images
