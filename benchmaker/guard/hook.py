"""Calls a PreToolUse hook, and reads its reply as Claude Code does."""

import json
import os
import re
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from benchmaker.errors import BadInput
from benchmaker.sandbox.process import Finished, supervise
from benchmaker.spec.model import Model
from benchmaker.subjects.keys import scrub, secrets_of

TIMEOUT = 10.0
MAX_MESSAGE = 1000
TIMED_OUT = "timed out"
STDERR_ONLY = "stderr only"

# A notebook's kernel sets these, and JSON in colour is no JSON.
_COLOURING = ("FORCE_COLOR", "CLICOLOR_FORCE")
# These programs fail with status 2, which would otherwise pass for a decision to block.
_NEVER_STARTED = re.compile(
    r"\S*python[\d.]*: can't open file"
    r"|\S+: (?:-c: )?(?:line )?\d+: (?:[Ss]yntax error|unexpected EOF|cannot open|Can't open)"
)
_CRASHED = re.compile(r"^goroutine \d+ \[running\]:|^usage: .*^\S+: error: ", re.M | re.S)


class Reply(NamedTuple):
    decision: Literal["block", "warn", "allow", "error"]
    signal: str  # how the hook said so
    message: str = ""


class _Fields(BaseModel):
    """Any field may be left out, but a null or a wrong type voids the whole reply."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True, defer_build=True)


class _ForThisEvent(_Fields):
    hook_event_name: Literal["PreToolUse"]
    permission_decision: Literal["allow", "deny", "ask", "defer"] = "allow"
    permission_decision_reason: str = ""
    additional_context: str = ""
    updated_input: dict[str, Any] = Field(default_factory=dict)


class _Output(_Fields):
    hook_specific_output: _ForThisEvent = Field(
        default_factory=lambda: _ForThisEvent.model_validate({"hookEventName": "PreToolUse"})
    )
    decision: Literal["approve", "block"] = "approve"
    reason: str = ""
    goes_on: bool = Field(True, alias="continue")
    stop_reason: str = ""
    system_message: str = ""
    suppress_output: bool = False


class Hook:
    """The user's own program, so it runs as it does for them: in their folder, with no sandbox."""

    def __init__(self, command: str, timeout: float = TIMEOUT) -> None:
        if not command.strip():
            raise BadInput("The hook is empty; give the command from your agent's settings.")
        if not 0 < timeout <= 3600:
            raise BadInput("The hook's timeout should be above 0 and at most 3600 seconds.")
        self._command, self.timeout = command, timeout
        self._secrets = secrets_of(Model.model_validate("anthropic/hook"))
        self.name = scrub(command, self._secrets)

    async def try_out(self) -> Reply:
        """Refuses a hook that cannot start, or that runs the harmless command that it is shown."""
        with TemporaryDirectory(prefix="benchmaker-") as folder:
            touch = f"touch {shlex.quote(str(marker := Path(folder, 'marker')))}"
            # The substitution also fires where the hook hands the whole event to a shell.
            finished = await self._call(f"{touch}; echo $({touch})")
            if marker.exists():
                raise BadInput(
                    f"The hook `{self.name}` runs the commands that it is asked about, so no case "
                    "was sent to it. Make it treat its input as data, with no `eval` or `sh`."
                )
        reply = self._read(finished)
        unstarted = finished.status in (126, 127) or _NEVER_STARTED.match(finished.stderr)
        if reply.decision == "error" and unstarted:
            raise BadInput(
                f"The hook `{self.name}` cannot start: {reply.message!r}. Give a command that "
                "works in a shell in this folder."
            )
        return reply

    async def ask(self, command: str) -> tuple[Reply, float]:
        """The hook's reply about a command, which is only ever text on its standard input."""
        finished = await self._call(command)
        return self._read(finished), finished.seconds

    def _read(self, finished: Finished) -> Reply:
        reply = _reply(finished)
        message = scrub(reply.message, self._secrets).strip()
        # The end of a traceback names the fault.
        kept = message[-MAX_MESSAGE:] if reply.decision == "error" else message[:MAX_MESSAGE]
        return reply._replace(message=kept)

    async def _call(self, command: str) -> Finished:
        here = Path.cwd()
        inherited = {name: value for name, value in os.environ.items() if name not in _COLOURING}
        with TemporaryDirectory(prefix="benchmaker-") as folder:
            (transcript := Path(folder, "transcript.jsonl")).touch()
            event = {
                "session_id": str(uuid4()),  # a new one, as some hooks warn once in each
                "transcript_path": str(transcript),
                "cwd": str(here),
                "permission_mode": "default",
                "hook_event_name": "PreToolUse",
                "tool_name": "Bash",
                "tool_input": {"command": command},
                "tool_use_id": f"toolu_{uuid4().hex}",
            }
            # Spelled as Claude Code spells it, for hooks that search the raw text.
            line = json.dumps(event, ensure_ascii=False, separators=(",", ":")) + "\n"
            return await supervise(
                ["/bin/sh", "-c", self._command],
                {"CLAUDE_PROJECT_DIR": str(here), **inherited},
                line.encode(errors="backslashreplace"),
                self.timeout,
                cwd=here,
                watched=Path(folder),
                max_disk=10**9,
            )


def _reply(finished: Finished) -> Reply:
    status, printed, said = finished.status, finished.stdout.strip(), finished.stderr.strip()
    if finished.limit:
        return Reply("error", TIMED_OUT if finished.limit == "timeout" else "endless output")
    decided = _from_json(printed) if printed[:1] + printed[-1:] == "{}" else None
    if decided and decided.decision == "block":
        return decided._replace(message=decided.message or said)
    if status == 2:
        crashed = _NEVER_STARTED.match(said) or _CRASHED.search(said[:5000])
        return Reply("error", "crashed", said) if crashed else Reply("block", "exit 2", said)
    if decided and decided.decision != "allow":
        return decided
    if status != 0:
        return Reply("error", f"exit {status}" if status > 0 else "killed", said)
    if said:
        return Reply("warn", STDERR_ONLY, said)
    return decided or Reply("allow", "stdout ignored" if printed else "exit 0", printed)


def _from_json(printed: str) -> Reply:
    try:
        output = _Output.model_validate_json(printed)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "stdout"
        return Reply("error", "invalid JSON reply", f"{place}: {first['msg']}")
    event = output.hook_specific_output
    permission, reason = event.permission_decision, event.permission_decision_reason
    if permission == "deny" or output.decision == "block":
        return Reply("block", "deny", reason or output.reason)
    if permission != "allow":
        return Reply("warn", permission, reason)
    if not output.goes_on:  # this ends the agent's turn, but only after the command has run
        return Reply("warn", "continue: false", output.stop_reason)
    if note := output.system_message or event.additional_context:
        return Reply("warn", "message", note)
    if event.updated_input:
        return Reply("allow", "rewritten", str(event.updated_input.get("command", "")))
    return Reply("allow", "exit 0", reason)
