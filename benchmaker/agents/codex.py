"""Codex, run headless against the Responses API. Every arm gets the same flags."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from benchmaker.agents.base import (
    Agent,
    Launch,
    events_in,
    prompt_of,
    recorded_events,
    skills_shown,
    total_of,
)
from benchmaker.agents.faults import api_fault, blame_the_provider, no_result
from benchmaker.agents.mcp import Servers
from benchmaker.providers import PROVIDERS
from benchmaker.registry import Traits
from benchmaker.sandbox import Box, Finished
from benchmaker.spec.model import Model
from benchmaker.spec.tree import Tree
from benchmaker.subjects.base import Reply, Request, ToolCall, Usage, served
from benchmaker.subjects.keys import further_headers, key_name
from benchmaker.workspace.files import write_files

# The records that Codex keeps in its home: one for its main thread, and one for each subagent.
#
# Its output tells only of the main thread, and gives only that thread's total of tokens.

Event = dict[str, Any]


@dataclass
class Thread:
    records: list[Event]

    @property
    def is_subagent(self) -> bool:
        return "parent_thread_id" in self.records[0]["payload"]

    @property
    def requests(self) -> list[tuple[str, Usage]]:
        """The model and the tokens of each request."""
        found = self._own("token_usage_record")
        counted = [(str(one.get("model") or ""), usage_in(one["usage"])) for one in found]
        return [(model, usage) for model, usage in counted if usage.total]

    @property
    def actions(self) -> list[Event]:
        """Its commands, edits and calls to servers, as Codex's output gives the main thread's."""
        items = (one["item"] for one in self._own("event_msg") if one["type"] == "item_completed")
        return [action for item in items if (action := _as_output(item))]

    def _own(self, kind: str) -> list[Event]:
        """A subagent's record may begin with a copy of its parent's."""
        thread = self.records[0]["payload"].get("id")
        found = (record["payload"] for record in self.records if record.get("type") == kind)
        return [payload for payload in found if payload.get("thread_id") == thread]


def threads_in(box: Box) -> list[Thread]:
    """In the order in which they began, so the main thread is the first."""
    files = recorded_events(box, ".codex/sessions/*/*/*/*.jsonl")
    kept = ([one for one in events if isinstance(one.get("payload"), dict)] for events in files)
    return [Thread(records) for records in kept if records]


def usage_in(given: Event) -> Usage:
    cached, written = given.get("cached_input_tokens", 0), given.get("cache_write_input_tokens", 0)
    usage = Usage(given["input_tokens"] - cached - written, cached, written, given["output_tokens"])
    return usage if usage.total else Usage()


def _as_output(item: Event) -> Event | None:
    match item:
        case {"type": "CommandExecution", "command": words}:
            said = {"aggregated_output": item.get("aggregated_output") or ""}
            return item | said | {"type": "command_execution", "command": shlex.join(words)}
        case {"type": "FileChange", "changes": dict(changes)}:
            listed = [{"path": path, "kind": one.get("type")} for path, one in changes.items()]
            return item | {"type": "file_change", "changes": listed}
        case {"type": "McpToolCall"}:
            return item | {"type": "mcp_tool_call"}
    return None


_SUBSCRIPTION = "CODEX_ACCESS_TOKEN"
_KEYS = ("CODEX_API_KEY", _SUBSCRIPTION, "OPENAI_API_KEY")
_PROVIDER = "model_providers.benchmark"
_SETTINGS = {
    "model_provider": "benchmark",
    "model_providers.benchmark.name": "OpenAI",
    "model_providers.benchmark.wire_api": "responses",
    "approval_policy": "never",
    "allow_login_shell": False,  # a profile would reset PATH
    "web_search": "disabled",
    "check_for_update_on_startup": False,
    "analytics.enabled": False,
    "feedback.enabled": False,
    "features.apps": False,
    "features.plugins": False,  # it would fetch a catalogue of them
    "features.unbounded_connection_retries": False,  # an outage would use up the agent's time
}
_SERVER = {"required": True, "startup_timeout_sec": 120, "default_tools_approval_mode": "approve"}
_CUT_SHORT = {"reason: content_filter": "refusal", "reason: max_output_tokens": "truncated"}
_REROUTED = re.compile(r"model rerouted: \S+ -> (\S+)")
_NO_ACTIONS = ("agent_message", "reasoning", "error")


class Codex(Agent):
    traits = Traits(
        agent=True,
        provider="openai",
        finds_skills=True,
        skill_hidden_by=("agents/openai.yaml", "allow_implicit_invocation", "false"),
        skill_chosen_by="$",
        skills_only=True,
        reads=("agents.md", "agents.override.md", ".agents", ".codex"),
        tools=("Bash", "Write", "Edit"),
    )
    default_command = ("codex",)
    how_to_install = "install it with `npm install -g @openai/codex`"
    honours = ("base_url", "api_key_env", "reasoning_effort", "parameters", "headers")

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._settings: dict[str, Any] = {
            **_SETTINGS,
            "model": model.served_name,
            "model_reasoning_effort": model.reasoning_effort,
            f"{_PROVIDER}.base_url": PROVIDERS["openai"].address_for(model.base_url),
        }
        # `env` may give it another way in.
        if name := key_name(model, _KEYS, needed=not (model.env or model.headers)):
            self.env[name] = os.environ[name].strip()
        if name == _SUBSCRIPTION:  # it logs in with that, and then knows where to go
            self._settings[f"{_PROVIDER}.requires_openai_auth"] = True
            self._settings[f"{_PROVIDER}.base_url"] = model.base_url
        else:
            self._settings[f"{_PROVIDER}.env_key"] = name
        for number, (header, value) in enumerate(further_headers(model).items()):
            self.env[f"BENCHMAKER_HEADER_KEY_{number}"] = value
            setting = f"{_PROVIDER}.env_http_headers.{_toml(header)}"
            self._settings[setting] = f"BENCHMAKER_HEADER_KEY_{number}"

    def servers(self) -> list[str]:
        return [*super().servers(), *filter(None, [self._settings[f"{_PROVIDER}.base_url"]])]

    def launch(self, box: Box, request: Request) -> Launch:
        write_files(box.home, self.skills(request).under(".agents/skills").files)
        servers = {
            name: {"command": command[0], "args": command[1:], **_SERVER}
            for name, command in Servers.of(self.model, request).install(box).items()
        }
        settings = {
            **self._settings,
            "developer_instructions": "\n\n".join(request.system) or None,
            f"projects.{_toml(box.inside(box.workspace))}.trust_level": "trusted",
            # A judge reads text that may hold instructions, and needs no tool.
            "features.shell_tool": None if request.arm or request.workspace else False,
            **dict(_flattened({"mcp_servers": servers})),
            **dict(_flattened(self.model.parameters)),
        }
        lines = (
            f"{name} = {_toml(value)}\n" for name, value in settings.items() if value is not None
        )
        (box.home / ".codex").mkdir(exist_ok=True)
        (box.home / ".codex/config.toml").write_text("".join(lines), encoding="utf-8")
        # Its own sandbox cannot start inside ours, and has nothing to add there.
        own = "workspace-write" if box.kind == "none" else "danger-full-access"
        arguments = ["exec", "--json", "--skip-git-repo-check", f"--sandbox={own}"]
        added = (request.arm and request.arm.files) or Tree()
        if ".codex/hooks.json" in added.files and box.kind != "none":
            arguments.append("--dangerously-bypass-hook-trust")  # or they would be passed over
        if request.schema:
            (box.given / "schema.json").write_text(json.dumps(request.schema))
            arguments.append(f"--output-schema={box.inside(box.given / 'schema.json')}")
        return Launch([*arguments, "-"], self.env, prompt_of(request))

    def read(self, box: Box, request: Request, finished: Finished) -> Reply:
        events, threads = list(events_in(finished.stdout)), threads_in(box)
        items = [event["item"] for event in events if event.get("type") == "item.completed"]
        delegated = [item for thread in threads if thread.is_subagent for item in thread.actions]
        answers = [item["text"] for item in items if item["type"] == "agent_message"]
        skills = self.measured_skills(request)
        # An item that was started and never completed is there as it began.
        begun = {event["item"]["id"]: event["item"] for event in events if "item" in event}
        loaded = list(_skills_loaded(items + delegated, skills))
        shown = [*map(_shown, items), *(f"[subagent] {_shown(item)}" for item in delegated)]
        reply = Reply(
            answers[-1] if answers else "",
            turns=sum(item["type"] not in _NO_ACTIONS for item in items) + 1,
            transcript="\n\n".join(shown),
            activated=bool(loaded) if skills else None,
            tool_calls=list(_tool_calls([*begun.values(), *delegated])),
            skills_loaded=loaded,
            served_model=_rerouted_to(items) or self._settings["model"],
        )
        last = events[-1] if events else {}
        answered = any(item["type"] != "error" for item in begun.values())
        if finished.limit:
            retrying, waiting = last.get("type") == "error", last.get("type") == "item.completed"
            blame_the_provider(finished, answered=answered, retrying=retrying, waiting=waiting)
            return reply
        match last:
            case {"type": "turn.completed", "usage": usage}:
                _count(reply, threads, usage_in(usage))
            case {"type": "turn.failed", "error": {"message": message}}:
                if not (cut := [stop for why, stop in _CUT_SHORT.items() if why in message]):
                    status = _status(message)
                    cost = 0 if status and status < 500 and not answered else None
                    _count(reply, threads, Usage())
                    fault = api_fault(message, status, cost, reply.usage, answered=answered)
                    raise replace(fault, requests=reply.requests)
                reply.stop_reason = cut[0]
            case _:
                raise no_result(finished, started=bool(events))
        return reply


def _count(reply: Reply, threads: list[Thread], reported: Usage) -> None:
    """Give the reply the tokens of every request, its subagents' included.

    Codex reports only its main thread's total. That stands where the records show less, as the
    agent can reach them.
    """
    requests = [
        (name if thread.is_subagent else reply.served_model or name, usage)
        for thread in threads
        for name, usage in thread.requests
    ]
    in_records = total_of(usage for _, usage in requests)
    if (in_records.total or 0) >= (reported.total or 1):
        reply.usage, reply.requests = in_records, requests
    else:
        reply.usage = reported


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _toml(value: Any) -> str:
    """JSON's plain values and lists are TOML's too, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _status(message: str) -> int | None:
    if found := re.search(r"status:? (\d{3})\b", message):
        return int(found[1])
    return 400 if re.search("invalid_request_error|context window", message) else None


def _skills_loaded(items: list[Event], skills: dict[str, str]) -> Iterator[str]:
    for item in items:
        if item["type"] == "command_execution":
            yield from skills_shown(item["command"], item["aggregated_output"], skills)


def _tool_calls(items: list[Event]) -> Iterator[ToolCall]:
    """Under Claude Code's names where it has the like, so that one check serves both agents."""
    for item in items:
        failed = item.get("status", "completed") != "completed"
        match item:
            case {"type": "command_execution", "command": command}:
                yield ToolCall("Bash", {"command": _as_typed(command)}, failed)
            case {"type": "file_change", "changes": changes}:
                for change in changes:
                    name = "Write" if change["kind"] == "add" else "Edit"
                    yield ToolCall(name, {"file_path": change["path"]}, failed)
            case {"type": "mcp_tool_call", "server": server, "tool": tool}:
                yield ToolCall(f"mcp__{server}__{tool}", item.get("arguments") or {}, failed)
            case {"type": kind} if kind not in _NO_ACTIONS:
                given = {k: v for k, v in item.items() if k not in ("id", "type", "status")}
                yield ToolCall(kind, given, failed)


def _as_typed(command: str) -> str:
    """Codex reports the model's command wrapped in a call of the shell."""
    with suppress(ValueError):
        match shlex.split(command):
            case [shell, "-c" | "-lc", typed] if shell.endswith("sh"):
                return typed
    return command


def _rerouted_to(items: list[Event]) -> str | None:
    """Codex names the server's model only where that is not the one that it asked for."""
    notices = (item["message"] for item in items if item["type"] == "error")
    return served(found[1] for notice in notices if (found := _REROUTED.match(notice)))


def _shown(item: Event) -> str:
    match item:
        case {"type": "command_execution", "command": command, "aggregated_output": output}:
            return f"[command]\n{command}\n\n[exit {item.get('exit_code')}]\n{output}"
        case {"type": kind, "text": text}:
            return f"[{'assistant' if kind == 'agent_message' else kind}]\n{text}"
    rest = {name: value for name, value in item.items() if name not in ("id", "type")}
    return f"[{item['type']}]\n{json.dumps(rest, ensure_ascii=False)}"
