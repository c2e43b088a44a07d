"""Claude Code and Codex with their usual prompts and tools, stopped after one reply.

A hook turns down every tool call, so nothing of the task is done.
"""

import json
import re
from itertools import takewhile
from typing import Any

from benchmaker.agents import claude_code, codex
from benchmaker.agents.base import Launch, events_in
from benchmaker.agents.codex_records import threads_in
from benchmaker.agents.sandbox import Box, Finished
from benchmaker.agents.workspace.files import write_files
from benchmaker.spec.model import Model
from benchmaker.spec.tree import File
from benchmaker.subjects.answer import ToolCall
from benchmaker.subjects.base import Fault, Reply, Request
from benchmaker.triggering.deciding import asked_for

_REFUSE = {"type": "command", "command": "cat > /dev/null; echo 'Not run.' >&2; exit 2"}
_HOOKS = File(json.dumps({"hooks": {"PreToolUse": [{"hooks": [_REFUSE]}]}}).encode())
# Codex has no limit on turns. This budget is spent by any one reply, yet looks ample to the model.
_ONE_REPLY = {
    "enabled": "true",
    "limit_tokens": 10**6,
    "sampling_token_weight": 1e7,
    "prefill_token_weight": 1e7,
    "reminder_at_context_start": "false",
    "reminder_at_remaining_tokens": [],
}
_SPENT = re.compile(r"(?i)budget (reached|exhausted|exceeded)")


class ClaudeCode(claude_code.ClaudeCode):
    def __init__(self, model: Model) -> None:
        super().__init__(model.model_copy(update={"max_turns": 1}))

    def launch(self, box: Box, request: Request) -> Launch:
        write_files(box.home, {".claude/settings.json": _HOOKS})
        return super().launch(box, request)

    def read(self, box: Box, request: Request, finished: Finished) -> Reply:
        reply = super().read(box, request, finished)
        reply.skills_loaded = asked_for(reply.tool_calls or (), self.measured_skills(request))
        if reply.stop_reason == "max_turns":
            reply.stop_reason, reply.exhausted = "tool_calls", False
        return reply


class Codex(codex.Codex):
    def launch(self, box: Box, request: Request) -> Launch:
        """Its output names no call that was not run, but its record of the session does."""
        usual = super().launch(box, request)
        write_files(box.home, {".codex/hooks.json": _HOOKS})
        *arguments, prompt = usual.arguments
        arguments += [f"--config=features.rollout_budget.{k}={v}" for k, v in _ONE_REPLY.items()]
        return usual._replace(arguments=[*arguments, "--dangerously-bypass-hook-trust", prompt])

    def read(self, box: Box, request: Request, finished: Finished) -> Reply:
        session = [record["payload"] for thread in threads_in(box)[:1] for record in thread.records]
        counts = [event["info"] for event in session if _is_a_count(event)]
        events = list(events_in(finished.stdout))
        if counts and events and _SPENT.search(events[-1].get("error", {}).get("message", "")):
            ended = {"type": "turn.completed", "usage": counts[-1]["total_token_usage"]}
            finished = Finished(0, f"{finished.stdout}\n{json.dumps(ended)}", "", finished.seconds)
        reply = super().read(box, request, finished)
        if not session:
            raise Fault("it kept no record of its session; update Codex", "fatal", began=False)
        first = list(takewhile(lambda event: not _is_a_count(event), session))
        reply.tool_calls = [_call(one) for one in first if one.get("type", "").endswith("_call")]
        skills = self.measured_skills(request)
        # It loads by itself a skill that the request names as `$skill`.
        told = json.dumps([one for one in first if one.get("role") == "user"], ensure_ascii=False)
        named = [name for name in skills if f"<skill>\\n<name>{name}</name>" in told]
        reply.skills_loaded = list(dict.fromkeys(named + asked_for(reply.tool_calls, skills)))
        if reply.tool_calls:
            reply.stop_reason = "tool_calls"
        return reply


def _is_a_count(event: dict[str, Any]) -> bool:
    return event.get("type") == "token_count" and bool(event.get("info"))


def _call(item: dict[str, Any]) -> ToolCall:
    given = item.get("arguments") or item.get("input") or item.get("action")
    return ToolCall(item.get("name") or item["type"], {"input": given})
