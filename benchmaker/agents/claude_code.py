"""Claude Code, run headless. Every arm gets the same flags and tools, and an empty home."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from benchmaker.agents.base import Agent, Launch, events_in, prompt_of, skills_loaded
from benchmaker.agents.faults import api_fault, blame_the_provider, no_result
from benchmaker.agents.mcp import Servers, as_configuration
from benchmaker.registry import HIDDEN_IN_FRONT_MATTER, Traits
from benchmaker.sandbox import Box, Finished
from benchmaker.spec.arm import Arm
from benchmaker.spec.mcp import listed_in, names_in
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Reply, Request, ToolCall, Usage, served
from benchmaker.subjects.keys import further_headers, key_name
from benchmaker.workspace.files import write_files

# Without those that ask a person, schedule work, or act on the user's account.
TOOLS = ("Agent", "Bash", "Edit", "Glob", "Grep", "NotebookEdit", "Read", "Write")

_KEYS = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN")
_FLAGS = (
    "--print --output-format=stream-json --verbose --permission-mode=dontAsk "
    "--setting-sources=user,project,local --no-session-persistence"
)
_QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
    "CLAUDE_CODE_MAX_RETRIES": "4",  # after which the runner takes over
    # Work in the background would end in a second result, and either might be the answer.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
}
_ONE_MODEL = {"switchModelsOnFlag": False}  # or after some refusals another model would answer
_EXHAUSTED = {"error_max_turns": "max_turns", "error_max_budget_usd": "max_cost"}
_COUNTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")

Event = dict[str, Any]


class ClaudeCode(Agent):
    traits = Traits(
        agent=True,
        provider="anthropic",
        reports_cost=True,
        stops_at_cost=True,
        finds_skills=True,
        fills_in_skills=True,
        starts_servers=True,
        reads=("claude.md", "claude.local.md", "agents.md", ".claude", ".mcp.json"),
        skill_hidden_by=HIDDEN_IN_FRONT_MATTER,
    )
    default_command = ("claude",)
    how_to_install = (
        "install it with `npm install -g --allow-scripts=@anthropic-ai/claude-code "
        "@anthropic-ai/claude-code`"
    )
    honours = (
        *("base_url", "api_key_env", "max_tokens", "reasoning_effort"),
        *("max_turns", "max_cost", "tools", "headers"),
    )

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        headers = (f"{name}: {value}" for name, value in further_headers(model).items())
        env = {
            "ANTHROPIC_CUSTOM_HEADERS": "\n".join(headers),
            "ANTHROPIC_BASE_URL": model.base_url or os.environ.get("ANTHROPIC_BASE_URL"),
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": model.max_tokens,
        }
        # `env` may give it another way in.
        if name := key_name(model, _KEYS, needed=not (model.env or model.headers)):
            env[name if name in _KEYS else _KEYS[0]] = os.environ[name].strip()
        elif model.base_url and self.env.keys().isdisjoint(_KEYS):
            env[_KEYS[0]] = "none"
        self.env = _QUIET | self.env | {name: str(value) for name, value in env.items() if value}

    def launch(self, box: Box, request: Request) -> Launch:
        model, arm = self.model, request.arm
        write_files(box.home, self.skills(request).under(".claude/skills").files)
        # A judge reads text that may hold instructions, and needs no tool.
        tools = [*(model.tools or TOOLS), "Skill"] if arm or request.workspace else []
        servers = Servers.of(model, request).install(box)
        allowed = [*tools, *(f"mcp__{name}" for name in (*servers, *_declared(arm)))]
        options = {
            "model": model.served_name,
            "settings": json.dumps(_ONE_MODEL),
            "tools": ",".join(tool.partition("(")[0] for tool in tools),
            "allowedTools": ",".join(allowed) or None,
            "mcp-config": as_configuration(servers) if servers else None,
            "max-turns": model.max_turns,
            "max-budget-usd": model.cost_limit,
            "effort": model.reasoning_effort,
            "append-system-prompt-file": box.inside(box.given / "system.md"),
            "json-schema": request.schema and json.dumps(request.schema),
        }
        # Appending anything also rewords its own first line, so every arm appends at least a space.
        system = "\n\n".join((" ", *request.system))
        (box.given / "system.md").write_text(system, encoding="utf-8", errors="replace")
        if arm and arm.plugin:
            write_files(box.home, arm.plugin.under("plugin").files)
            options["plugin-dir"] = box.inside(box.home / "plugin")
        given = [f"--{name}={value}" for name, value in options.items() if value is not None]
        if request.mocks:  # so that no call reaches the real service that a mock stands for
            given.append("--strict-mcp-config")
        # It would take a leading slash for one of its commands, and never ask the model.
        prompt = re.sub("^/", " /", prompt_of(request))
        return Launch([*_FLAGS.split(), *given], self.env, prompt)

    def read(self, box: Box, request: Request, finished: Finished) -> Reply:
        events = list(events_in(finished.stdout))
        result = next((event for event in reversed(events) if event.get("type") == "result"), None)
        skills = self.measured_skills(request)
        said = [event for event in events if _is_from_the_model(event)]
        # Its own count of turns would charge an extra one for each skill that is loaded.
        turns = len({event["message"]["id"] for event in said})
        reply = Reply(_last_words(said), turns=turns, transcript="\n\n".join(_transcript(events)))
        calls = _calls(events)
        reply.tool_calls = [call for call, _ in calls]
        reply.skills_loaded = skills_loaded(calls, skills)
        reply.activated = bool(reply.skills_loaded) if skills else None
        names = (event["message"].get("model") for event in said)
        reply.served_model = served(name for name in names if name != "<synthetic>")
        if finished.limit:
            last = events[-1] if events else {}
            retrying, waiting = last.get("subtype") == "api_retry", last.get("type") == "user"
            blame_the_provider(finished, answered=bool(said), retrying=retrying, waiting=waiting)
            return reply
        if result is None:
            raise no_result(finished, started=bool(events))
        reply.usage, reply.cost_usd = _usage(result), self._cost(result)
        text = result.get("result") or ""
        if exhausted := _EXHAUSTED.get(result.get("subtype", "")):
            reply.stop_reason, reply.exhausted = exhausted, True
        elif result.get("stop_reason") == "refusal":
            reply.stop_reason = "refusal"
        elif result.get("is_error") and "output token maximum" in text:
            reply.stop_reason = "truncated"
        elif result.get("is_error"):
            message = text or "; ".join(map(str, result.get("errors", ()))) or finished.tail
            status = result.get("api_error_status")
            raise api_fault(message, status, reply.cost_usd, reply.usage, answered=bool(said))
        elif result.get("structured_output") is not None:
            reply.text = json.dumps(result["structured_output"])
        else:
            reply.text = text
        return reply

    def _cost(self, result: Event) -> float | None:
        """It prices another maker's model as if it were one of its own."""
        is_its_own = all("claude" in name for name in result.get("modelUsage", ()))
        cost: float | None = result.get("total_cost_usd")
        return cost if cost == 0 or (is_its_own and not self.model.prices) else None


def _declared(arm: Arm | None) -> list[str]:
    """The MCP servers that it starts by itself, for the arm's project and its plugin."""
    return [*listed_in(arm.files), *names_in(arm.plugin).values()] if arm else []


def _is_from_the_model(event: Event) -> bool:
    """And not from a subagent, or an error that is dressed as a message."""
    is_ours = not (event.get("parent_tool_use_id") or event.get("error"))
    return is_ours and event.get("type") == "assistant"


def _usage(result: Event) -> Usage:
    """Over every model, since `usage` leaves out subagents."""
    models = result.get("modelUsage", {}).values()
    usage = Usage(*(sum(model.get(name, 0) for model in models) for name in _COUNTS))
    return usage if usage.total else Usage()


def _blocks(events: list[Event]) -> Iterator[tuple[Event, Event]]:
    for event in events:
        if event.get("type") in ("assistant", "user"):
            content = event["message"]["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            yield from ((event, block) for block in blocks)


def _last_words(said: list[Event]) -> str:
    texts = [block["text"] for _, block in _blocks(said) if block["type"] == "text"]
    return texts[-1] if texts else ""


def _calls(events: list[Event]) -> list[tuple[ToolCall, str]]:
    """Subagents' too. Each comes with its output."""
    blocks = [block for _, block in _blocks(events)]
    results = {block["tool_use_id"]: block for block in blocks if block["type"] == "tool_result"}
    found = []
    for block in (block for block in blocks if block["type"] == "tool_use"):
        result = results.get(block["id"])
        call = ToolCall(block["name"], block["input"], not result or bool(result.get("is_error")))
        found.append((call, _text_of(result) if result else ""))
    return found


def _text_of(result: Event) -> str:
    if isinstance(content := result.get("content", ""), str):
        return content
    return "\n".join(part.get("text", f"({part['type']})") for part in content)


def _transcript(events: list[Event]) -> Iterator[str]:
    for event, block in _blocks(events):
        match block:
            case {"type": "text", "text": text}:
                yield f"[{event['type']}]\n{text}"
            case {"type": "thinking", "thinking": text} if text:
                yield f"[thinking]\n{text}"
            case {"type": "tool_use", "name": name, "input": given}:
                yield f"[{name}]\n{json.dumps(given, ensure_ascii=False)}"
            case {"type": "tool_result"}:
                yield f"[{'error' if block.get('is_error') else 'result'}]\n{_text_of(block)}"
