"""Any agent that speaks the Agent Client Protocol. `presets.py` has those that we know."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from acp import PROTOCOL_VERSION, schema
from acp.connection import Connection
from acp.exceptions import RequestError

from benchmaker.agents.base import Agent, Launch, events_in, prompt_of, skills_loaded, total_of
from benchmaker.agents.faults import api_fault, blame_the_provider, no_result
from benchmaker.agents.mcp import Servers
from benchmaker.registry import Traits
from benchmaker.sandbox import Box, Finished
from benchmaker.sandbox.process import Channel, in_thread
from benchmaker.spec.mcp import tool_name
from benchmaker.subjects.base import Fault, Json, Reply, Request, ToolCall, Usage, served
from benchmaker.workspace.files import write_files

_STOPS = {"max_tokens": "truncated", "refusal": "refusal", "max_turn_requests": "max_turns"}
_BY_KIND = {
    "execute": "Bash",
    "read": "Read",
    "edit": "Edit",
    "search": "Grep",
    "fetch": "WebFetch",
}
_INPUTS = {"filePath": "file_path", "file_text": "content", "cmd": "command"}  # as Claude Code's
_STATUS = re.compile(r"\b(?:HTTP|status|code)\W{0,3}([45]\d\d)\b")


@dataclass
class Turn:
    """One reply of the model's, as its agent tells of it."""

    text: str = ""
    calls: list[tuple[ToolCall, str]] = field(default_factory=list)  # each with its output
    usage: Usage = field(default_factory=Usage)
    model: str | None = None
    cost_usd: float | None = None
    is_subagents: bool = False
    is_cut: bool = False  # at the limit on tokens


class Acp(Agent):
    traits = Traits(agent=True, finds_skills=True, skills_only=True)
    how_to_install = "install it, or give its path from the benchmark's file"
    honours: ClassVar[tuple[str, ...]] = ("base_url",)

    tool_names: ClassVar[Mapping[str, str]] = {}  # Claude Code's, for its own
    mcp_name: ClassVar[str] = r"(mcp\W?_*)?{}[\W_]+"  # a server's tool, up to the tool's own name
    stops_at_first_call = False  # as in a trigger test

    def configure(self, box: Box, servers: Mapping[str, list[str]], may_act: bool) -> Launch:
        """Write its settings. An agent that `may_act` is to ask for no permission."""
        return Launch()

    def turns(self, box: Box, updates: list[Json]) -> list[Turn]:
        """Raises Fault for an error that the agent passed off as an answer.

        The protocol does not say what an agent's count of tokens covers, so that is unknown.
        """
        turns = list(_turns_in(updates))
        if turns and not turns[-1].calls and turns[-1].text.startswith("Error: "):
            raise self.fault(turns[-1].text, None, turns[:-1])
        return turns

    async def own_version(self) -> str | None:
        if self.default_command:
            return await super().own_version()
        return await in_thread(self.program.fingerprint)

    def launch(self, box: Box, request: Request) -> Launch:
        write_files(box.home, self.skills(request).under(".agents/skills").files)
        servers = Servers.of(self.model, request).install(box)
        # A judge reads text that may hold instructions, and needs no tool.
        may_act = bool(request.arm or request.workspace) and not self.stops_at_first_call
        own = self.configure(box, servers, may_act)
        # The protocol has no system prompt. A leading slash would be taken for a command.
        prompt = re.sub("^/", " /", "\n\n".join((*request.system, prompt_of(request))))
        folder = box.inside(box.workspace)
        session = _Session(folder, servers, prompt, may_act, self.stops_at_first_call)
        return Launch(own.arguments, {**own.env, **self.env}, talk=session.hold)

    def read(self, box: Box, request: Request, finished: Finished) -> Reply:
        events = list(events_in(finished.stdout))
        updates = [e["params"]["update"] for e in events if e.get("method") == "session/update"]
        answers = [event for event in events if "method" not in event]
        turns = self.turns(box, updates)
        reply = self._reply(turns, request)
        if finished.limit:
            is_working = bool(turns and any(not said for _, said in turns[-1].calls))
            blame_the_provider(
                finished, answered=bool(turns), retrying=False, waiting=not is_working
            )
            return replace(reply, usage=Usage(), requests=None, cost_usd=None)  # a call was cut
        if error := next((one["error"] for one in answers if "error" in one), None):
            said = f"{error.get('message')} {json.dumps(error.get('data') or '')}"
            raise self.fault(said.removesuffix(' ""'), error.get("code"), turns)
        stops = ((one["result"] or {}).get("stopReason") for one in answers)
        stop = next(filter(None, stops), None)
        if not stop or (stop == "cancelled" and not self.stops_at_first_call):
            raise no_result(finished, started=len(answers) > 1)
        if not turns and self.default_command and stop == "end_turn":
            raise Fault("it ended its turn, but has no record of any reply", began=False)
        reply.stop_reason = _STOPS.get(stop, reply.stop_reason)
        reply.exhausted = reply.stop_reason == "max_turns"
        return reply

    def fault(self, message: str, code: int | None, turns: list[Turn]) -> Fault:
        named = _STATUS.search(message)
        status = code if code and 400 <= code < 600 else int(named[1]) if named else None
        usage, cost = total_of(turn.usage for turn in turns), None if turns else 0
        return api_fault(message, status, cost, usage, answered=bool(turns))

    def _reply(self, turns: list[Turn], request: Request) -> Reply:
        main = [turn for turn in turns if not turn.is_subagents]
        if self.stops_at_first_call:
            main = main[:1]
        servers = [server.name for server in Servers.of(self.model, request).all]
        told = main if self.stops_at_first_call else turns
        calls = [(self._renamed(call, servers), said) for t in told for call, said in t.calls]
        offered = self.measured_skills(request)
        loaded, costs = skills_loaded(calls, offered), [turn.cost_usd for turn in turns]
        usage = total_of(turn.usage for turn in turns)
        return Reply(
            next((turn.text for turn in reversed(main) if turn.text.strip()), "").strip(),
            "truncated" if main and main[-1].is_cut else "stop",
            usage,
            sum(filter(None, costs)) if costs and all(costs) else None,
            turns=len(main),
            transcript="\n\n".join(self._transcript(turns, servers)),
            activated=bool(loaded) if offered else None,
            served_model=served(turn.model for turn in main),
            tool_calls=[call for call, _ in calls],
            skills_loaded=loaded,
            requests=[(turn.model or "", turn.usage) for turn in turns] if usage.total else None,
        )

    def _renamed(self, call: ToolCall, servers: list[str]) -> ToolCall:
        """Under Claude Code's names, so that one check serves every agent."""
        for server in sorted(servers, key=len, reverse=True):
            found = re.match(self.mcp_name.format(re.escape(server)), call.name)
            if found and call.name not in self.tool_names:
                return call._replace(name=f"mcp__{server}__{tool_name(call.name[found.end() :])}")
        name = self.tool_names.get(call.name, call.name)
        keys = _INPUTS | ({"name": "skill"} if name == "Skill" else {})
        keys |= {"path": "file_path"} if name in ("Read", "Write", "Edit") else {}
        return ToolCall(name, {keys.get(k, k): v for k, v in call.input.items()}, call.failed)

    def _transcript(self, turns: list[Turn], servers: list[str]) -> Iterator[str]:
        for turn in turns:
            if turn.text.strip():
                yield f"[assistant]\n{turn.text}"
            for call, output in turn.calls:
                name, given, failed = self._renamed(call, servers)
                yield f"[{name}]\n{json.dumps(given, ensure_ascii=False)}"
                yield f"[{'error' if failed else 'result'}]\n{output}"


@dataclass
class _Session:
    """Our side of one conversation. What the agent says is read afterwards, from its output."""

    folder: str
    servers: Mapping[str, list[str]]
    prompt: str
    may_act: bool
    stops_at_first_call: bool

    async def hold(self, channel: Channel) -> None:
        async def handle(method: str, given: Any, is_notification: bool) -> Json | None:
            is_asking = method == "session/request_permission"
            if not (is_asking or is_notification):
                raise RequestError.method_not_found(method)
            is_done = (given or {}).get("update", {}).get("status") in ("completed", "failed")
            if self.stops_at_first_call and (is_asking or is_done):
                await agent.send_notification("session/cancel", {"sessionId": given["sessionId"]})
            return self._permission(given["options"]) if is_asking else None

        async def ask(method: str, request: Any) -> Any:
            given = request.model_dump(mode="json", by_alias=True, exclude_none=True)
            return await agent.send_request(method, given)

        servers = [
            schema.McpServerStdio(name=name, command=command[0], args=command[1:], env=[])
            for name, command in self.servers.items()
        ]
        async with Connection(handle, channel) as agent:
            with suppress(RequestError, ConnectionError, LookupError, TypeError):
                await ask("initialize", schema.InitializeRequest(protocol_version=PROTOCOL_VERSION))
                new = schema.NewSessionRequest(cwd=self.folder, mcp_servers=[*servers])
                session = (await ask("session/new", new))["sessionId"]
                text = schema.TextContentBlock(type="text", text=self.prompt)
                prompt = schema.PromptRequest(session_id=session, prompt=[text])
                await ask("session/prompt", prompt)

    def _permission(self, options: list[Json]) -> Json:
        wanted = "allow" if self.may_act else "reject"
        if fitting := [one["optionId"] for one in options if one["kind"].startswith(wanted)]:
            return {"outcome": {"outcome": "selected", "optionId": fitting[0]}}
        return {"outcome": {"outcome": "cancelled"}}


def _turns_in(updates: list[Json]) -> Iterator[Turn]:
    """A turn ends where the result of one of its calls is followed by more words or calls."""
    groups: list[tuple[list[str], list[Json]]] = []
    calls: dict[str, Json] = {}
    is_over = True
    for update in updates:
        kind = update.get("sessionUpdate")
        if kind in ("agent_message_chunk", "tool_call") and is_over:
            groups.append(([], []))
            is_over = False
        if kind == "agent_message_chunk":
            text = update["content"].get("text", "")
            if text.startswith("Error: "):  # an agent's own notice comes whole
                groups.append(([], []))
            groups[-1][0].append(text)
        elif kind == "tool_call":
            groups[-1][1].append(calls.setdefault(update["toolCallId"], {"name": update["title"]}))
        if kind in ("tool_call", "tool_call_update") and update["toolCallId"] in calls:
            calls[update["toolCallId"]] |= {key: part for key, part in update.items() if part}
            is_over = is_over or update.get("status") in ("completed", "failed")
    for words, own in groups:
        if words or own:
            yield Turn("".join(words), list(map(_call_in, own)))


def _call_in(call: Json) -> tuple[ToolCall, str]:
    given = call.get("rawInput")
    given = given if isinstance(given, dict) else {"title": call.get("title")}
    name = _BY_KIND.get(call.get("kind", "")) or str(call["name"])
    if re.search(r"(?i)\bskill\b", call["name"]) and given.keys() & {"skill", "name"}:
        name = "Skill"
    texts = (part.get("content", {}).get("text", "") for part in call.get("content", ()))
    return ToolCall(name, given, call.get("status") != "completed"), "\n".join(texts)
