"""What every subject that is a program shares: one call, from a request to a reply."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import ClassVar, NamedTuple

from benchmaker.agents.mcp import Servers
from benchmaker.agents.program import fingerprint, locate, shown_code
from benchmaker.errors import BadInput
from benchmaker.registry import Traits
from benchmaker.sandbox import Box, Finished, Job, SandboxFault, check_sandbox, open_box
from benchmaker.sandbox.process import Talk, in_thread
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.arm import SKILL_FOLDER
from benchmaker.spec.model import Model
from benchmaker.spec.skill import instructions_in
from benchmaker.spec.tree import Tree
from benchmaker.subjects.base import Fault, Json, Reply, Request, ToolCall, Usage
from benchmaker.subjects.keys import scrub, secrets_of
from benchmaker.workspace.files import read_file, write_files
from benchmaker.workspace.opening import laid_out

TIMEOUT = 1800
MAX_RECORD = 200_000_000  # bytes of a file in which an agent keeps its conversation
MAX_TEXT = 2_000_000  # characters kept of an answer, and of a transcript

_OPTIONAL = (
    *("base_url", "api_key_env", "max_tokens", "temperature", "reasoning_effort", "parameters"),
    *("max_turns", "max_cost", "tools", "headers"),
)
_NAMES_A_SERVER = re.compile(r"(?i)\w*(BASE_URL|API_BASE)|(HTTPS?|ALL)_PROXY")


class Launch(NamedTuple):
    arguments: Sequence[str] = ()
    env: Mapping[str, str] = {}
    stdin: str = ""
    talk: Talk | None = None


class Agent(ABC):
    traits = Traits(agent=True)
    default_command: ClassVar[tuple[str, ...]] = ()
    how_to_install: ClassVar[str]
    honours: ClassVar[tuple[str, ...]]  # which of the optional settings

    def __init__(self, model: Model) -> None:
        self.model, self.sandbox = model, model.sandbox or Sandboxing()
        for name in _OPTIONAL:
            if name not in self.honours and getattr(model, name) not in (None, (), {}):
                raise BadInput(f"{model.label}: {model.kind}/ cannot apply `{name}`; remove it.")
        refuse_if_unequipped(model)
        try:
            command = model.command or self.default_command
            self.program = locate(command, self.sandbox, self.how_to_install)
        except BadInput as error:
            raise BadInput(f"{model.label}: {error}") from None
        self.env = {name: os.environ[name] for name in model.env}
        self.secrets = secrets_of(model)

    @abstractmethod
    def launch(self, box: Box, request: Request) -> Launch:
        """Install what the arm adds outside the workspace, and say how to start."""

    @abstractmethod
    def read(self, box: Box, request: Request, finished: Finished) -> Reply:
        """Raises Fault."""

    async def version(self) -> str | None:
        """What the program says it is, and a hash of the code that it is shown."""
        await check_sandbox(self.sandbox)
        shown = await in_thread(fingerprint, shown_code(self.program, self.sandbox))
        return " + ".join(filter(None, (await self.own_version(), shown))) or None

    async def own_version(self) -> str | None:
        async with open_box(self.sandbox) as box:
            finished = await box.run(self._job(Launch(["--version"]), 120, network=False))
        if finished.status or not finished.stdout.strip():
            raise BadInput(
                f"{self.model.label}: its program does not start in the sandbox: {finished.tail}\n"
                "List what else it needs under `sandbox: {read: [...]}`. If it does not start "
                f"outside the sandbox either, {self.how_to_install}."
            )
        return finished.stdout.strip().splitlines()[0]

    async def reply(self, request: Request) -> Reply:
        spent: float | None = 0
        began = bool(request.changes)  # its earlier changes may be what breaks the setup
        try:
            servers, network = Servers.of(self.model, request), self.network(request)
            like = servers.shown_to(self._job(Launch(), 0, network))
            async with laid_out(self.sandbox, request, like) as (box, files_there):
                launch = await in_thread(self.launch, box, request)
                if request.arm and (files := request.arm.files_beside_text(self.model)):
                    await in_thread(write_files, box.home, files.under(SKILL_FOLDER).files)
                spent, began = None, True
                job = self._job(launch, seconds_allowed(self.model, request), network)
                finished = await box.run(servers.shown_to(job))
                reply = await in_thread(self._understood, box, request, finished)
                servers.require_started(box, reply)
                servers.note_use(reply)
                spent = reply.cost_usd
                changes, diff = await files_there.collect(self.secrets)
        except (SandboxFault, OSError) as fault:
            raise Fault(str(fault), cost_usd=spent, began=began) from None
        if finished.limit:
            reply.stop_reason, reply.exhausted = finished.limit, True
        reply.text = self._shortened(reply.text)
        reply.transcript = self._shortened(reply.transcript or "") or None
        reply.seconds, reply.sandbox = finished.seconds, box.kind
        reply.changes, reply.diff = changes, diff or None
        return reply

    def servers(self) -> list[str]:
        """What it may reach even on this machine: its model, and a proxy on the way there."""
        named = (value for name, value in self.env.items() if _NAMES_A_SERVER.fullmatch(name))
        return [*filter(None, [self.model.base_url, *named])]

    def _understood(self, box: Box, request: Request, finished: Finished) -> Reply:
        try:
            return self.read(box, request, finished)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise Fault(f"its output is not in the expected form: {finished.tail}") from None

    def network(self, request: Request) -> bool:
        return bool(self.sandbox.network)

    def _job(self, launch: Launch, timeout: float, network: bool) -> Job:
        return Job(
            [*self.program.command, *launch.arguments],
            timeout,
            launch.stdin.encode(errors="replace"),
            launch.env,
            network,
            self.program.readable,
            self.program.path,
            self.servers(),
            launch.talk,
        )

    def _shortened(self, text: str) -> str:
        if len(text) <= MAX_TEXT:
            return text
        text, half = scrub(text, self.secrets), MAX_TEXT // 2  # first, as a cut could split a key
        return f"{text[:half]}\n[The middle is not kept.]\n{text[-half:]}"

    def skills(self, request: Request) -> Tree:
        """Those to be discovered, as `<name>/SKILL.md` and the files beside it."""
        arm, workspace = request.arm, request.workspace
        own = workspace.skills if workspace and arm and arm.task_skills else Tree()
        if arm and arm.plugin and self.model.traits.skills_only:
            packaged = arm.plugin.where(lambda path: path.startswith("skills/"))
            own |= packaged.renamed(lambda path: path.removeprefix("skills/"))
        return own | arm.skills_to_discover(self.model) if arm else own

    def measured_skills(self, request: Request) -> dict[str, str]:
        """The skills whose use counts as activation: each one's name, and its SKILL.md."""
        arm, trees = request.arm, [self.skills(request)]
        if arm and not trees[0] and not arm.skills:
            trees = [(arm.plugin or Tree()).under("plugin"), arm.files or Tree()]
        return {
            path.split("/")[-2]: file.content.decode("utf-8-sig", "replace")
            for tree in trees
            for path, file in tree.files.items()
            if path.endswith("/SKILL.md")
        }

    async def close(self) -> None:  # noqa: B027
        """Each call cleans up after itself."""


def refuse_if_unequipped(model: Model) -> None:
    if unset := [name for name in model.env if name not in os.environ]:
        raise BadInput(f"{model.label}: env: the variable {unset[0]} is not set; set it.")
    if not shutil.which("git"):
        raise BadInput(f"{model.label}: an agent's workspace needs git; install it.")


def seconds_allowed(model: Model, request: Request) -> float:
    return model.timeout or (request.workspace and request.workspace.timeout) or TIMEOUT


def prompt_of(request: Request) -> str:
    """A fresh process has no memory, so the conversation so far is laid out before it."""
    *earlier, last = request.messages
    if not earlier:
        return last.content
    turns = "\n".join(f"<{role}>\n{content}\n</{role}>" for role, content in earlier)
    return (
        "You are the assistant in this conversation. Files are as you left them.\n\n"
        f"{turns}\n\nThe user now says:\n\n{last.content}"
    )


def recorded(box: Box, pattern: str) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each such file in the agent's home, which follows no link."""
    for path in sorted(box.home.glob(pattern)):
        if file := read_file(box.home, path.relative_to(box.home).as_posix(), MAX_RECORD):
            yield path.name, file.content


def recorded_events(box: Box, pattern: str) -> list[list[Json]]:
    """Those of each such file, which holds JSON Lines."""
    return [list(events_in(text.decode(errors="replace"))) for _, text in recorded(box, pattern)]


def total_of(usages: Iterable[Usage]) -> Usage:
    """Unknown if any of them is."""
    known = list(usages)
    if not (known and all(usage.total for usage in known)):
        return Usage()
    return Usage(*(sum(filter(None, counts)) for counts in zip(*known, strict=True)))


def events_in(output: str) -> Iterator[Json]:
    """JSON Lines, passing over whatever else was printed."""
    for line in output.split("\n"):
        with suppress(ValueError, RecursionError):
            if isinstance(event := json.loads(line), dict):
                yield event


# Whether an agent's tool call put a skill's instructions in front of its model.

_OPENING = 10  # lines; a long file's end may be cut from the output
_TELLING = 20  # characters in a line that another text is unlikely to have


def skills_shown(call: str, output: str, skills: Mapping[str, str]) -> list[str]:
    """Naming the file is not enough: `ls`, `wc` and a failed `cat` do that too."""
    return [name for name, text in skills.items() if _may_read(call, name) and _holds(output, text)]


def skills_loaded(calls: Sequence[tuple[ToolCall, str]], skills: Mapping[str, str]) -> list[str]:
    """By each call and its output: a `Skill` call that succeeded, or one that showed the text."""
    loaded = []
    for call, output in calls:
        found = skills_shown(json.dumps(call.input), output, skills)
        if call.name == "Skill" and not call.failed:
            found.append(re.split("[:/]", str(call.input.get("skill")))[-1])
        loaded += [name for name in skills if name in found]
    return loaded


def _may_read(call: str, name: str) -> bool:
    """It names this skill's folder, or a SKILL.md that is in no other skill's."""
    if re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", call):
        return True
    return bool(re.search(r"(?<![\w-]/)SKILL\.md", call))


def _holds(output: str, main: str) -> bool:
    lines = map(str.strip, instructions_in(main.replace("\r\n", "\n")).split("\n"))
    opening = [line for line in lines if line][:_OPENING]
    shortest = min(_TELLING, max(map(len, opening), default=0))
    return any(line in output for line in opening if len(line) >= shortest)
