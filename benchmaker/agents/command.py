"""Any program: the prompt on its input, the workspace as its folder, its output as the answer."""

import os
import re
import sys
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from benchmaker.agents.base import Agent, Launch, prompt_of
from benchmaker.agents.mcp import Servers, as_configuration
from benchmaker.defaults import MAX_COST
from benchmaker.registry import Traits
from benchmaker.sandbox import Box, Finished
from benchmaker.sandbox.process import CANNOT_START, in_thread
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Fault, FaultKind, Reply, Request, ToolCall, Usage
from benchmaker.subjects.keys import key_name
from benchmaker.workspace.files import read_file, write_files

_USAGE_FILE = "usage.json"
MAX_USAGE_BYTES = 20_000_000
_LOCAL = re.compile(r"(?:localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\]):(\d+)")
_REFUSED = re.compile(r"(?i)refused|connect(ion)? ?error|(failed|could ?n.t|unable) to connect")
_TO_REACH = (
    "Of this machine's servers, an agent reaches only its `base_url`. Give the model that "
    "address as `base_url`, or open them all with `sandbox: {network: host}`."
)

Count = Annotated[int, Field(ge=0, lt=10**12)] | None


class _Call(BaseModel):
    name: str
    input: dict[str, Any] | str = {}
    failed: bool = False

    def as_data(self) -> ToolCall:
        given = {"input": self.input} if isinstance(self.input, str) else self.input
        return ToolCall(self.name, given, self.failed)


class _Reported(BaseModel):
    """What the program may say of itself."""

    cost_usd: Annotated[float, Field(ge=0, lt=10**6)] | None = None
    input_tokens: Count = None
    cache_read_tokens: Count = None
    cache_write_tokens: Count = None
    output_tokens: Count = None
    turns: Count = None
    served_model: Annotated[str, Field(max_length=200)] | None = None
    activated: bool | None = None
    tool_calls: list[_Call] | None = None
    skills_loaded: list[str] | None = None
    stop_reason: Literal["stop", "max_turns", "max_cost", "timeout", "limit"] = "stop"

    @property
    def has_worked(self) -> bool:
        return bool(self.cost_usd or self.output_tokens or self.turns)


class Command(Agent):
    traits = Traits(agent=True, reports_cost=True, starts_servers=True)
    how_to_install = "install it, or give its path from the benchmark's file"
    honours = ("base_url", "api_key_env", "max_tokens", "temperature", "max_turns", "max_cost")

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        if name := key_name(model, (), needed=False):
            self.env[name] = os.environ[name].strip()

    @property
    def _is_kept_from_this_machine(self) -> bool:
        return self.sandbox.network is True and self.sandbox.kind != "none"

    async def own_version(self) -> str | None:
        # Said beforehand, since a program may pass over a refused connection and answer anyway.
        ports = set(_LOCAL.findall(" ".join((*self.env.values(), *self.program.command))))
        ports -= set(_LOCAL.findall(" ".join(self.servers())))
        if ports and self._is_kept_from_this_machine:
            named = f"{self.model.label} names port {min(ports)} of this machine."
            print(named, _TO_REACH, file=sys.stderr)
        return await in_thread(self.program.fingerprint) if self.program.own_files else None

    def network(self, request: Request) -> bool:
        """A verifier runs the agent's code, as the grader does."""
        return bool(self.sandbox.network) and not request.verifying

    def launch(self, box: Box, request: Request) -> Launch:
        if request.verifying:
            return Launch(stdin=request.messages[-1].content)
        settings = {
            name: getattr(self.model, name) for name in self.honours if name != "api_key_env"
        }
        settings["max_cost"] = self.model.max_cost or MAX_COST
        settings["usage"] = box.inside(box.out / _USAGE_FILE)
        if skills := self.skills(request):
            write_files(box.home, skills.under(".agents/skills").files)
            settings["skills"] = box.inside(box.home / ".agents/skills")
        if request.arm and request.arm.plugin:
            write_files(box.home, request.arm.plugin.under("plugin").files)
            settings["plugin"] = box.inside(box.home / "plugin")
        if servers := Servers.of(self.model, request).install(box):
            (file := box.given / "mcp.json").write_text(as_configuration(servers))
            settings["mcp"] = box.inside(file)
        env = {f"BENCHMAKER_{k.upper()}": str(v) for k, v in settings.items() if v is not None}
        return Launch([], env | self.env, "\n\n".join((*request.system, prompt_of(request))))

    def read(self, box: Box, request: Request, finished: Finished) -> Reply:
        if request.verifying:
            failed = finished.status or finished.limit
            output = (finished.stdout + finished.stderr).strip()
            return Reply(output, "failed" if failed else "stop", Usage(0, 0, 0, 0), 0, turns=0)
        said, problem = _reported(box)
        usage = Usage(*(getattr(said, name) for name in Usage._fields))
        exhausted = said.stop_reason not in ("stop", "limit")
        if said.stop_reason == "limit":
            message = f"it reports a usage limit: {finished.tail}"
            raise Fault(message, "limit", None, said.cost_usd, usage, began=said.has_worked)
        if finished.status and not (finished.limit or exhausted):
            message = f"it exited with status {finished.status}: {finished.tail}"
            if re.search("No such file|No module|not found", finished.stderr):
                message += "\nIf it needs more files, list them under `sandbox: {read: [...]}`."
            if self._is_kept_from_this_machine and _REFUSED.search(finished.stderr):
                message += f"\n{_TO_REACH}"
            kind: FaultKind = "fatal" if finished.status in CANNOT_START else "passing"
            began = kind == "passing" or said.has_worked or bool(finished.stdout)
            raise Fault(message, kind, None, said.cost_usd, usage, began=began)
        offered, activated = self.measured_skills(request), said.activated
        loaded = said.skills_loaded and [name for name in said.skills_loaded if name in offered]
        if activated is None and loaded is not None:
            activated = bool(loaded)
        logged = finished.stderr.strip() + problem
        return Reply(
            finished.stdout.strip(),
            said.stop_reason,
            usage,
            None if finished.limit else said.cost_usd,
            turns=said.turns,
            transcript=logged and f"{logged}\n\n{finished.stdout}".strip(),
            exhausted=exhausted,
            activated=activated if offered else None,
            tool_calls=None if said.tool_calls is None else [c.as_data() for c in said.tool_calls],
            skills_loaded=loaded,
            served_model=said.served_model or None,
        )


def _reported(box: Box) -> tuple[_Reported, str]:
    file = read_file(box.out, _USAGE_FILE, MAX_USAGE_BYTES)
    try:
        return _Reported.model_validate_json(file.content if file else "{}"), ""
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f"{part}: " for part in first["loc"])
        return _Reported(), f"\n[$BENCHMAKER_USAGE was not used: {field}{first['msg']}]"
