"""A model with `agent: true` as a subject: what it needs, and what is part of its identity."""

import asyncio

from benchmaker.agents.base import refuse_if_unequipped
from benchmaker.agents.builtin.briefing import BASH, OPENING, SKILL
from benchmaker.agents.sandbox import check_sandbox
from benchmaker.errors import BadInput
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Fault, Reply, Request
from benchmaker.subjects.hosted import Hosted
from benchmaker.subjects.prices import can_be_priced

CALL_SECONDS = 600


def chat_model_of(model: Model) -> Model:
    """Each step is an ordinary call, which is budgeted, timed and tried again like any other."""
    if not model.is_agent:
        return model
    given = model.given("agent", "timeout", "max_cost")  # those are the loop's
    slowest = model.timeout if (model.timeout or 0) > CALL_SECONDS else None
    given.update(name=model.label, timeout=slowest)
    return Model.model_construct(**given)


class BuiltInAgent:
    def __init__(self, model: Model) -> None:
        self._model, chat = model, chat_model_of(model)
        for name in ("command", "tools"):
            if getattr(model, name):
                raise BadInput(f"{model.label}: `agent: true` cannot apply `{name}`; remove it.")
        if taken := {"tools", "functions"} & model.parameters.keys():
            raise BadInput(f"{model.label}: parameters: an agent has its own {min(taken)}.")
        refuse_if_unequipped(model)
        if model.max_cost and not can_be_priced(model):
            raise BadInput(
                f"{model.label}: its price is unknown, so it cannot be held to `max_cost`; give "
                "it `prices: {input: ..., output: ...}`."
            )
        self._chat = Hosted(chat)

    async def version(self) -> str | None:
        await check_sandbox(self._model.sandbox or Sandboxing())
        own = f"built-in agent {identity(OPENING, BASH, SKILL)[:12]}"
        return ", ".join(filter(None, [own, await self._chat.version()]))

    async def reply(self, request: Request) -> Reply:
        """As a judge or a verifier it is a chat model, and reads the diff that it is sent."""
        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await self._chat.reply(request)
        except TimeoutError:
            raise Fault(f"no reply within {CALL_SECONDS} s", "timeout") from None

    async def close(self) -> None:
        await self._chat.close()
