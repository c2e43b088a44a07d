"""The records that Codex keeps in its home: one for its main thread, and one for each subagent.

Its output tells only of the main thread, and gives only that thread's total of tokens.
"""

import shlex
from dataclasses import dataclass
from typing import Any

from benchmaker.agents.base import events_in
from benchmaker.agents.sandbox import Box
from benchmaker.agents.workspace.files import read_file
from benchmaker.subjects.base import Usage

MAX_RECORD = 50_000_000  # bytes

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
    threads = []
    folder = box.home / ".codex/sessions"
    for path in sorted(folder.glob("*/*/*/*.jsonl")):
        file = read_file(box.home, path.relative_to(box.home).as_posix(), MAX_RECORD)
        events = events_in(file.content.decode(errors="replace") if file else "")
        if records := [event for event in events if isinstance(event.get("payload"), dict)]:
            threads.append(Thread(records))
    return threads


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
