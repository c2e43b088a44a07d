"""Gemini CLI, Copilot CLI and OpenCode: how each is started, and where it keeps its records.

What they say over the protocol leaves out subagents' tokens, the input of calls, or that an
answer is an error, so each one's turns are read from the records in its home.
"""

import json
import os
import sqlite3
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import ClassVar

from benchmaker.agents.acp import Acp, Turn
from benchmaker.agents.base import Launch, recorded, recorded_events
from benchmaker.agents.mcp import as_configuration
from benchmaker.errors import BadInput
from benchmaker.providers import PROVIDERS
from benchmaker.sandbox import Box, Job, open_box
from benchmaker.spec.tree import File
from benchmaker.subjects.base import Fault, Json, ToolCall, Usage
from benchmaker.subjects.keys import key_name
from benchmaker.workspace.files import write_files


class _Preset(Acp):
    honours = ("base_url", "api_key_env")

    def key(self, *usual: str) -> str:
        """`env` may give it another way in."""
        name = key_name(self.model, usual, needed=bool(usual) and not self.model.env)
        return os.environ[name].strip() if name else ""

    async def version(self) -> str | None:
        async with open_box(self.sandbox) as box:  # so that a missing key is found before a run
            self.configure(box, {}, may_act=True)
        return await super().version()


def _usage(read: int, cached: int, written: int, output: int) -> Usage:
    return Usage(read - cached - written, cached, written, output)


class Gemini(_Preset):
    traits = Acp.traits._replace(
        provider="gemini", reads=("gemini.md", "agents.md", ".gemini", ".agents")
    )
    default_command = ("gemini",)
    how_to_install = "install it with `npm install -g @google/gemini-cli`"
    mcp_name = "mcp_{}_"
    tool_names: ClassVar = {
        "run_shell_command": "Bash",
        "read_file": "Read",
        "write_file": "Write",
        "replace": "Edit",
        "grep_search": "Grep",
        "glob": "Glob",
        "activate_skill": "Skill",
        "invoke_agent": "Agent",
    }

    def configure(self, box: Box, servers: Mapping[str, list[str]], may_act: bool) -> Launch:
        key = self.key(*PROVIDERS["gemini"].keys) or ("none" if self.model.base_url else "")
        login = {"auth": {"selectedType": "gemini-api-key"}} if key else {}
        settings = {
            "security": {**login, "folderTrust": {"enabled": False}},
            "context": {"fileName": ["GEMINI.md", "AGENTS.md"]},  # by itself it reads the first
            "tools": {"exclude": ["google_web_search", "web_fetch"]},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "maxAttempts": 3},
        }
        write_files(box.home, {".gemini/settings.json": File(json.dumps(settings).encode())})
        env = {"GEMINI_API_KEY": key, "GOOGLE_GEMINI_BASE_URL": self.model.base_url or ""}
        env["GEMINI_CLI_NO_RELAUNCH"] = "true"  # which would double the time that it takes to start
        arguments = ["--acp", f"--model={self.model.served_name}", *(["--yolo"] if may_act else [])]
        return Launch(arguments, {name: value for name, value in env.items() if value})

    def turns(self, box: Box, updates: list[Json]) -> list[Turn]:
        found = []
        for records in recorded_events(box, ".gemini/tmp/*/chats/**/*.jsonl"):
            is_subagents = bool(records) and records[0].get("kind") == "subagent"
            # A message is written again whenever one of its calls moves on.
            for said in {one["id"]: one for one in records if one.get("type") == "gemini"}.values():
                turn = Turn(said["content"] if isinstance(said["content"], str) else "")
                turn.model, turn.is_subagents = said.get("model"), is_subagents
                if used := said.get("tokens"):
                    output = used["output"] + used["thoughts"]
                    turn.usage = _usage(used["input"] + used["tool"], used["cached"], 0, output)
                for call in said.get("toolCalls", ()):
                    parts = call.get("result") or ()
                    told = (part.get("functionResponse", {}).get("response", {}) for part in parts)
                    output = "\n".join(str(text) for part in told for text in part.values())
                    failed = call["status"] != "success"
                    turn.calls.append((ToolCall(call["name"], call["args"], failed), output))
                found.append((said["timestamp"], turn))
        return [turn for _, turn in sorted(found, key=lambda pair: pair[0])]


class Copilot(_Preset):
    traits = Acp.traits._replace(
        reads=("agents.md", "claude.md", "gemini.md", ".github", ".agents", ".claude")
    )
    default_command = ("copilot",)
    how_to_install = "install it with `npm install -g @github/copilot`"
    mcp_name = "{}-"
    tool_names: ClassVar = {
        "bash": "Bash",
        "view": "Read",
        "create": "Write",
        "edit": "Edit",
        "grep": "Grep",
        "apply_patch": "Edit",
        "rg": "Grep",
        "glob": "Glob",
        "skill": "Skill",
        "task": "Agent",
    }

    def configure(self, box: Box, servers: Mapping[str, list[str]], may_act: bool) -> Launch:
        # It passes over the servers that it is given through the protocol, and says nothing.
        listed = as_configuration(servers, type="local", tools=["*"])
        write_files(box.home, {".copilot/mcp-config.json": File(listed.encode())})
        env = {"COPILOT_MODEL": self.model.served_name, "COPILOT_AUTO_UPDATE": "false"}
        if self.model.base_url:
            env |= {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": self.model.base_url}
            env["COPILOT_PROVIDER_API_KEY"] = self.key()
        else:
            env["COPILOT_GITHUB_TOKEN"] = self.key("COPILOT_GITHUB_TOKEN")
        # Its own server would act on the user's GitHub account.
        arguments = ["--acp", "--disable-builtin-mcps", "--no-ask-user"]
        arguments += ["--excluded-tools=web_fetch,web_search", *(["--yolo"] if may_act else [])]
        return Launch(arguments, {name: value for name, value in env.items() if value})

    def turns(self, box: Box, updates: list[Json]) -> list[Turn]:
        sessions = recorded_events(box, ".copilot/session-state/*/events.jsonl")
        events = [event for session in sessions for event in session]
        ended = (event["data"] for event in events if event["type"] == "tool.execution_complete")
        results, turns = {one["toolCallId"]: one for one in ended}, list[Turn]()
        latest: dict[str | None, Turn] = {}  # of the agent, and of each subagent
        for kind, data in ((event["type"], event.get("data") or {}) for event in events):
            if kind == "session.error":
                raise self.fault(data["message"], data.get("statusCode"), turns)
            if kind == "session.usage_record":
                used, names = data["usage"], ("input", "cacheRead", "cacheWrite", "output")
                turn = latest[used.get("parentToolCallId")] = Turn(model=used.get("model"))
                turn.usage = _usage(*(used.get(f"{name}Tokens", 0) for name in names))
                turn.is_subagents = "parentToolCallId" in used
                turn.is_cut = used.get("finishReason") == "length"
                turns.append(turn)
            elif kind == "assistant.message":
                if not (told := latest.pop(data.get("parentToolCallId"), None)):
                    turns.append(told := Turn(is_subagents="parentToolCallId" in data))
                told.text = data["content"]
                for asked in data.get("toolRequests", ()):
                    result, given = results.get(asked["toolCallId"], {}), asked.get("arguments")
                    given = given if isinstance(given, dict) else {"input": given}
                    said = result.get("result") or result.get("error") or {}
                    call = ToolCall(asked["name"], given, not result.get("success"))
                    told.calls.append((call, said.get("content") or said.get("message", "")))
        return turns


class OpenCode(_Preset):
    traits = Acp.traits._replace(
        reports_cost=True, reads=("agents.md", "claude.md", ".agents", ".claude", ".opencode")
    )
    default_command = ("opencode",)
    how_to_install = "install it with `npm install -g --allow-scripts=opencode-ai opencode-ai`"
    mcp_name = "{}_"
    tool_names: ClassVar = {
        **{name: name.title() for name in ("bash", "read", "write", "edit", "grep", "glob")},
        "apply_patch": "Edit",
        "skill": "Skill",
        "task": "Agent",
        "todowrite": "TodoWrite",
    }

    async def own_version(self) -> str | None:
        async with open_box(self.sandbox) as box:
            if (await box.run(Job(["sh", "-c", "rg --version"], 120))).status:
                raise BadInput(
                    f"{self.model.label}: cannot load a skill without ripgrep; install that where "
                    "the sandbox finds it, as with `apt install ripgrep`."
                )
        return await super().own_version()

    def configure(self, box: Box, servers: Mapping[str, list[str]], may_act: bool) -> Launch:
        name, env = self.model.served_name, {"OPENCODE_DISABLE_AUTOUPDATE": "true"}
        allowed = {"*": "allow" if may_act else "ask"}
        settings: Json = {
            "model": name,
            "share": "disabled",
            # Or a call that it does not count names the session.
            "agent": {"title": {"disable": True}},
            "permission": allowed | dict.fromkeys(("webfetch", "websearch", "question"), "deny"),
        }
        if self.model.base_url:
            options = {"baseURL": self.model.base_url, "apiKey": "{env:PROVIDER_API_KEY}"}
            provider = {"npm": "@ai-sdk/openai-compatible", "options": options}
            settings |= {
                "model": f"own/{name}",
                "provider": {"own": provider | {"models": {name: {}}}},
            }
            env |= {"PROVIDER_API_KEY": self.key() or "none", "OPENCODE_DISABLE_MODELS_FETCH": "1"}
        elif "/" not in name:
            raise BadInput(
                f"{self.model.label}: name its provider too, as in opencode/openai/{name}."
            )
        elif (row := PROVIDERS.get(name.partition("/")[0])) and row.keys:
            env[row.keys[0]] = self.key(*row.keys)
        return Launch(["acp"], env | {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)})

    def turns(self, box: Box, updates: list[Json]) -> list[Turn]:
        turns: dict[str, Turn] = {}
        for name, is_subagents, message, part in self._rows(box):
            said, step = json.loads(message), json.loads(part)
            if (error := said.get("error")) and error.get("name") != "MessageAbortedError":
                told = error.get("data", {})
                raise self.fault(told.get("message", ""), told.get("statusCode"), [*turns.values()])
            if not step:
                continue
            turn = turns.setdefault(name, Turn(model=said["modelID"], is_subagents=is_subagents))
            used, turn.is_cut = said["tokens"], said.get("finish") == "length"
            cached, output = used["cache"], used["output"] + used["reasoning"]
            turn.usage = Usage(used["input"], cached["read"], cached["write"], output)
            turn.cost_usd = said.get("cost")
            if step["type"] == "text":
                turn.text += step["text"]
            elif step["type"] == "tool":
                state = step["state"]
                call = ToolCall(step["tool"], state["input"], state["status"] != "completed")
                turn.calls.append((call, state.get("output") or state.get("error", "")))
        return list(turns.values())

    def _rows(self, box: Box) -> list[tuple[str, bool, str, str]]:
        """Read from a copy, as the agent could have put anything in its database's place."""
        with tempfile.TemporaryDirectory() as folder:
            for name, content in recorded(box, ".local/share/opencode/opencode.db*"):
                Path(folder, name).write_bytes(content)
            if not (file := Path(folder, "opencode.db")).exists():
                return []
            try:
                with closing(sqlite3.connect(file)) as database:
                    return database.execute(_PARTS).fetchall()
            except sqlite3.Error as error:
                raise Fault(f"its records cannot be read: {error}") from None


_PARTS = """
SELECT message.id, session.parent_id IS NOT NULL, message.data, ifnull(part.data, '{}')
FROM message JOIN session ON session.id = message.session_id
LEFT JOIN part ON part.message_id = message.id
WHERE json_extract(message.data, '$.role') = 'assistant' ORDER BY message.time_created, part.id
"""
