"""A trial that ends at the model's first reply, in which it loads a skill or does not."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

from benchmaker.agents.builtin.briefing import briefed
from benchmaker.agents.builtin.library import Library
from benchmaker.agents.builtin.subject import chat_model_of
from benchmaker.errors import BadInput
from benchmaker.registry import SubjectKind
from benchmaker.runner.calls import Calls
from benchmaker.runner.ledger import Ledger
from benchmaker.runner.plan import Trial
from benchmaker.spec.model import Model
from benchmaker.spec.validation import validated
from benchmaker.subjects.answer import ToolCall
from benchmaker.subjects.base import Reply, Request
from benchmaker.subjects.families import chosen_limit, may_think
from benchmaker.subjects.hosted import calls_in
from benchmaker.subjects.wire import MALFORMED

# A model that loads no skill starts on its answer, of which only the opening is paid for.
TOKENS, TOKENS_TO_THINK = 512, 4096
_NAMES_ONLY = "omit_skill_descriptions"
_CLIS = {"claude-code": "triggering.clis:ClaudeCode", "codex": "triggering.clis:Codex"}


class Deciding(Model):
    @property
    def traits(self) -> SubjectKind:
        usual = super().traits
        target = _CLIS.get(self.kind, usual.target)
        return usual._replace(target=target, loop="triggering.deciding:decide")


def deciding(given: Any) -> Deciding:
    model = validated(Model, given, "--model")
    settings = model.given()
    if model.traits.hosted:
        if not chosen_limit(model):
            settings["max_tokens"] = TOKENS_TO_THINK if may_think(model) else TOKENS
    elif model.kind == "codex" and _NAMES_ONLY not in json.dumps(model.parameters):
        settings["parameters"] = model.parameters | {f"features.{_NAMES_ONLY}": False}
    elif model.kind not in _CLIS:
        raise BadInput(
            f"--model: {model.id} cannot be stopped at its decision; use a hosted model, "
            "claude-code/ or codex/."
        )
    return Deciding.model_construct(**settings)


def notes_on(model: Model) -> list[str]:
    note = (
        "Codex was set to show its model the descriptions. As it is installed, it may list only "
        f"names; measure that with `parameters: {{features: {{{_NAMES_ONLY}: true}}}}`."
    )
    return [note] * (model.parameters.get(f"features.{_NAMES_ONLY}") is False)


async def decide(trial: Trial, calls: Calls, ledger: Ledger, step: str, request: Request) -> Reply:
    _, model, arm, task, _ = trial
    if model.traits.hosted:
        request = briefed(request, model, arm, task, Library(model, arm, task))
        reply = await calls.ask(trial, "subject", step, chat_model_of(model), request)
        reply.tool_calls = calls_in(reply)
        reply.skills_loaded = asked_for(reply.tool_calls, [skill.name for skill in arm.skills])
    else:
        reply = await calls.ask(trial, "subject", step, model, request)
    reply.activated = bool(reply.skills_loaded)
    return reply


def asked_for(calls: Iterable[ToolCall], skills: Collection[str]) -> list[str]:
    """No call is run, so what counts is asking: for the skill by name, or for its SKILL.md."""
    found = []
    for call in calls:
        said = " ".join(map(str, call.input.values()))
        if call.name == "Skill":
            name = re.split("[:/$]", str(call.input.get("skill")).strip())[-1].casefold()
            found += [skill for skill in skills if skill.casefold() == name]
        elif call.name == MALFORMED:  # what the model tried to call, if the server kept it
            found += [s for s in skills if re.search(rf"(?<![\w-]){re.escape(s)}(?![\w-])", said)]
        elif "SKILL.md" in said:
            found += [s for s in skills if re.search(rf"[/{{,]{re.escape(s)}(?![\w.-])", said)]
    return list(dict.fromkeys(found))
