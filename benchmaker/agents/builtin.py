"""The built-in agent: a hosted model, in a loop with its tools and a shell in the sandbox."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from typing import TYPE_CHECKING

from benchmaker.agents.base import refuse_if_unequipped, seconds_allowed
from benchmaker.agents.mcp import Servers
from benchmaker.agents.skill_library import BASH, FOLDER, OPENING, SKILL, Library, briefed
from benchmaker.errors import BadInput
from benchmaker.runner.calls import Calls
from benchmaker.runner.executor import storable, storable_fault
from benchmaker.runner.ledger import Ledger
from benchmaker.runner.plan import Trial
from benchmaker.sandbox import Box, Job, SandboxFault, check_sandbox
from benchmaker.sandbox.process import in_thread
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.arm import SKILL_FOLDER
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.tree import Tree
from benchmaker.subjects.apis import calls_in
from benchmaker.subjects.base import Fault, Message, Output, Reply, Request, Tool, ToolCall
from benchmaker.subjects.hosted import Hosted
from benchmaker.subjects.keys import scrub, secrets_of
from benchmaker.subjects.prices import can_be_priced
from benchmaker.subjects.wire import MALFORMED
from benchmaker.workspace.files import write_files
from benchmaker.workspace.folder import FolderWorkspace
from benchmaker.workspace.in_image import ImageWorkspace
from benchmaker.workspace.opening import laid_out

if TYPE_CHECKING:
    from benchmaker.agents.mcp_client import Client

# The sandbox in which the built-in agent's commands run. It is never given the model's key.

COMMAND_SECONDS = 300
MAX_OUTPUT = 30_000  # characters that the model is shown

# The status comes apart from the output, so that a command's 127 is not taken for the sandbox's.
_RUN = '"$(command -v bash || echo sh)" "$0" 2>&1; echo $? >&2'
_STOPPED = {
    "timeout": "[Stopped: it took too long.]",
    "max_output": "[Stopped: it printed too much.]",
    "max_disk": "[Stopped: the disk is full.]",
}


@dataclass
class Shell:
    model: Model
    box: Box
    workspace: FolderWorkspace | ImageWorkspace
    mcp: "Client | None" = None
    is_full: bool = False

    async def run(self, command: str, seconds: float = COMMAND_SECONDS) -> Output:
        (script := self.box.given / "command").write_text(command, "utf-8", "replace")
        job = _job(self.model, ["/bin/sh", "-c", _RUN, self.box.inside(script)], seconds)
        finished = await self.box.run(job)
        self.is_full = self.is_full or finished.limit == "max_disk"
        text = self._shown(finished.stdout)
        status = finished.stderr.strip().rpartition("\n")[2] or str(finished.status)
        failure = f"[Exit status {status}]" if status != "0" else ""
        ending = _STOPPED.get(finished.limit or "", failure)
        said = "\n".join(filter(None, [text.rstrip(), ending]))
        return Output(said or "(No output.)", bool(ending))

    def serves(self, call: ToolCall) -> bool:
        """Whether the call is to one of its MCP servers."""
        return bool(self.mcp and self.mcp.has(call.name))

    async def call(self, call: ToolCall, seconds: float = COMMAND_SECONDS) -> Output:
        assert self.mcp
        text, failed = await self.mcp.call(call, seconds)
        return Output(self._shown(text), failed)

    def _shown(self, output: str) -> str:
        text = scrub(output, secrets_of(self.model))  # first, as a cut could split a key
        is_long, half = len(text) > MAX_OUTPUT, MAX_OUTPUT // 2
        return f"{text[:half]}\n[The middle is not shown.]\n{text[-half:]}" if is_long else text

    async def collect(self) -> tuple[bytes, str]:
        """The changes against the untouched workspace, and their diff."""
        return await self.workspace.collect(secrets_of(self.model))

    async def checkpoint(self) -> bytes | None:
        """None in a task's own image, where looking for changes takes seconds."""
        return None if isinstance(self.workspace, ImageWorkspace) else (await self.collect())[0]

    async def restore(self, calls: Sequence[ToolCall], checkpoint: bytes | None) -> None:
        """Making the calls again brings back packages, commits and what servers remember. They may
        turn out otherwise this time, so the workspace is then made as the model last saw it."""
        seconds = min(COMMAND_SECONDS, self.model.timeout or COMMAND_SECONDS)
        for call in calls:
            if self.serves(call):
                await self.call(call, seconds)
            elif call.name == BASH.name and isinstance(command := call.input.get("command"), str):
                await self.run(command, seconds)
        if checkpoint is not None and isinstance(self.workspace, FolderWorkspace):
            await self.workspace.restore(checkpoint, secrets_of(self.model))


@asynccontextmanager
async def open_shell(model: Model, request: Request, skills: Tree) -> AsyncIterator[Shell]:
    told = request.arm.files_beside_text(model) if request.arm else Tree()
    sandbox = model.sandbox or Sandboxing()
    like = (servers := Servers.of(model, request)).shown_to(_job(model, [], 0))
    async with laid_out(sandbox, request, like, is_shared=bool(servers)) as (box, workspace):
        installed = skills.under(FOLDER) | told.under(SKILL_FOLDER)
        await in_thread(write_files, box.home, installed.files)
        if not servers:
            yield Shell(model, box, workspace)
            return
        from benchmaker.agents.mcp_client import connect

        async with connect(servers, box, like) as client:
            yield Shell(model, box, workspace, client)


def _job(model: Model, command: Sequence[str], seconds: float) -> Job:
    env = {name: os.environ[name] for name in model.env}
    return Job(command, seconds, env=env, network=bool((model.sandbox or Sandboxing()).network))


# A model with `agent: true` as a subject: what it needs, and what is part of its identity.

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
        own = f"built-in agent {identity(OPENING, BASH[:3], SKILL[:3])[:12]}"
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


# Answers one message: ask the model, run the tools that it calls, and ask again.
#
# Each call to the model is a step in the ledger, which then also keeps what the tools gave. So a
# resumed loop pays for nothing twice, and has only the turns, money and time that were left.

AGENT_TURNS, CHAT_TURNS = 100, 20  # where the model sets no `max_turns`

_NOT_RUN = "[Not run: the agent's time or disk is used up.]"


async def answer(trial: Trial, calls: Calls, ledger: Ledger, step: str, request: Request) -> Reply:
    """The last step is filed under the message's own name, and holds the whole outcome."""
    if calls.saved(trial, step) or ledger.get("simulated"):
        return await calls.ask(trial, "subject", step, trial.model, request)
    loop = _Loop(trial, calls, ledger, step, request, Library(trial.model, trial.arm, trial.task))
    try:
        async with AsyncExitStack() as stack:
            if trial.model.is_agent:
                opening = open_shell(trial.model, request, loop.library.files)
                loop.shell = await stack.enter_async_context(opening)
            await loop.resume()
            return await loop.finish(await loop.run())
    except (SandboxFault, OSError) as fault:
        raise storable_fault(Fault(str(fault)), secrets_of(trial.model)) from None


@dataclass
class _Loop:
    trial: Trial
    calls: Calls
    ledger: Ledger
    name: str
    request: Request
    library: Library
    shell: Shell | None = None
    steps: list[Reply] = field(default_factory=list)

    async def resume(self) -> None:
        self.steps = self._saved(self.name)
        if self.shell and self.steps:
            done = [call for call, said in _tool_uses(self.steps) if said != _NOT_RUN]
            await self.shell.restore(done, self.steps[-1].changes)

    async def run(self) -> str | None:
        """The limit at which it was stopped, if any."""
        trial, model = self.trial, chat_model_of(self.trial.model)
        opening = briefed(self.request, trial.model, trial.arm, trial.task, self.library)
        if mcp := self.shell and self.shell.mcp:
            system, tools = (*opening.system, *mcp.instructions), (*opening.tools, *mcp.tools)
            opening = replace(opening, system=system, tools=tools)
        # A dialogue's earlier messages keep their steps, and so the skills that they loaded.
        names = [f"turn/{number}" for number in range(len(trial.task.messages))]
        names += [f"revision/{number}" for number in range(1, len(opening.messages))]
        earlier = [self._saved(name) for name in names[: names.index(self.name)]]
        while not (limit := self._limit()):
            step, request = self._step(len(self.steps)), _with(opening, [*earlier, self.steps])
            try:
                reply = await self.calls.ask(trial, "subject", step, model, request)
            except Fault as fault:
                # Left unscored, the trials that flounder longest would drop out of the mean.
                if self.steps and fault.kind == "overflow":
                    return "truncated"
                raise
            self.steps.append(reply)
            if not calls_in(reply):
                return "timeout" if self.shell and self._seconds_left() < 0 else None
            await self._use_tools(reply, opening.tools)
            self._save(reply, step)
        return limit

    async def finish(self, limit: str | None) -> Reply:
        last, uses = self.steps[-1], list(_tool_uses(self.steps))
        loaded = [name for use in uses for name in self.library.loaded_by(*use)]
        reply = replace(
            last,
            stop_reason=limit or ("stop" if last.stop_reason == "empty" else last.stop_reason),
            exhausted=bool(limit),
            turns=len(self.steps),
            totals=(
                _total([s.seconds for s in self.steps]),
                _total([s.cost_usd for s in self.steps]),
            ),
            transcript="\n\n".join(_transcript(self.steps)),
            tool_calls=[call for call, _ in uses],
            skills_loaded=list(dict.fromkeys(loaded)),
            activated=bool(loaded) if self.library else None,
        )
        if self.shell:
            reply.changes, diff = await self.shell.collect()
            reply.diff, reply.sandbox = diff or None, self.shell.box.kind
            Servers.of(self.trial.model, self.request).note_use(reply)
        reply = storable(reply, secrets_of(self.trial.model))
        self._save(reply, self.name)
        return reply

    def _save(self, newest: Reply, name: str) -> None:
        with self.ledger.together():
            self.ledger.attempts.amend(self.trial.id, self._step(len(self.steps) - 1), newest, name)

    async def _use_tools(self, reply: Reply, offered: Sequence[Tool]) -> None:
        outputs = []
        for call in calls_in(reply):
            began = time.perf_counter()
            outputs.append(await self._use(call, offered))
            reply.seconds = (reply.seconds or 0) + time.perf_counter() - began
        reply.outputs = outputs
        reply.changes = await self.shell.checkpoint() if self.shell else None

    async def _use(self, call: ToolCall, offered: Sequence[Tool]) -> Output:
        """A call that makes no sense gets an error, and has used up its turn like any other."""
        if call.name == MALFORMED:
            return Output("Your tool call could not be read. Make it again, in proper form.", True)
        if self.shell and self.shell.serves(call):
            left = min(self._seconds_left(), COMMAND_SECONDS)
            return await self.shell.call(call, left) if left > 0 else Output(_NOT_RUN, True)
        if not (tool := next((one for one in offered if one.name == call.name), None)):
            names = ", ".join(one.name for one in offered)
            return Output(f"There is no such tool. The tools are: {names}.", True)
        if not isinstance(text := call.input.get(tool.argument), str):
            return Output(f'Give its arguments as JSON: {{"{tool.argument}": "..."}}', True)
        if tool is SKILL:
            return self.library.load(text)
        if not self.shell:
            return self.library.read(text)
        if (left := self._seconds_left()) <= 0 or self.shell.is_full:
            return Output(_NOT_RUN, True)
        return await self.shell.run(text, min(left, COMMAND_SECONDS))

    def _limit(self) -> str | None:
        model, costs = self.trial.model, [step.cost_usd for step in self.steps]
        if model.max_cost and None in costs:
            raise Fault("its server reports no usage, so it cannot be held to `max_cost`", "fatal")
        most_turns = model.max_turns or (AGENT_TURNS if self.shell else CHAT_TURNS)
        reached = {
            "max_disk": self.shell and self.shell.is_full,
            "timeout": self.shell and self._seconds_left() <= 0,
            "max_cost": model.cost_limit and sum(filter(None, costs)) >= model.cost_limit,
            "max_turns": len(self.steps) >= most_turns,
        }
        return next((limit for limit in reached if reached[limit]), None)

    def _seconds_left(self) -> float:
        """Waiting out the provider's errors, or for the budget, is not the agent's time."""
        allowed = seconds_allowed(self.trial.model, self.request)
        return allowed - sum(step.seconds or 0 for step in self.steps)

    def _step(self, number: int, name: str = "") -> str:
        return f"{name or self.name}/step/{number}"

    def _saved(self, name: str) -> list[Reply]:
        """The steps whose tools have run."""
        replies = (self.calls.saved(self.trial, self._step(number, name)) for number in count())
        return [reply for reply in takewhile(lambda r: r and r.outputs, replies) if reply]


def _with(request: Request, steps_of_turns: list[list[Reply]]) -> Request:
    """Each of the user's messages is followed by the steps that it led to."""
    messages: list[Message] = []
    replies: dict[int, Reply] = {}
    # Counted from the end, as an arm may open with turns of its own.
    steps_after = dict(zip(count(len(request.messages) - 1, -2), reversed(steps_of_turns)))
    for place, message in enumerate(request.messages):
        if place in request.replies:
            replies[len(messages)] = request.replies[place]
        messages.append(message)
        for step in steps_after.get(place, ()):
            replies[len(messages)] = step
            outputs = "\n".join(text for text, _ in step.outputs or ())
            messages += [Message("assistant", step.text), Message("user", outputs)]
    return replace(request, messages=tuple(messages), replies=replies, goes_on=True)


def _total(values: list[float | None]) -> float | None:
    return None if None in values else sum(filter(None, values))


def _tool_uses(steps: list[Reply]) -> Iterator[tuple[ToolCall, str]]:
    for step in steps:
        for call, (text, failed) in zip(calls_in(step), step.outputs or (), strict=True):
            yield call._replace(failed=failed), text


def _transcript(steps: list[Reply]) -> Iterator[str]:
    for step in steps:
        if said := step.transcript or step.text:
            yield f"[assistant]\n{said}"
        for call, output in _tool_uses([step]):
            yield f"[{call.name}]\n{json.dumps(call.input, ensure_ascii=False)}"
            yield f"[{'error' if call.failed else 'result'}]\n{output}"
