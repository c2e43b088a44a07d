"""A scripted model behind four providers' APIs, for the real agent programs to call.

A script is a list of steps, and the step that is played is the number of tool results so far:
`("shell", command)`, `("skill", name)`, `("mcp", server, tool, input)`, `("tool", name, input)`,
`("say", text)`, `("stop", reason)`, `("flagged", category)`, `("rerouted", model)`,
`("error", status, message)` or `("hang",)`. A subagent is played the script that is given after
`("delegate", script)`, which starts it. Each reply counts 100 tokens in, 40 cached and 10 out.

Where one server plays several scripts, they are a dict, and a request gets the first whose key it
contains.
"""

import asyncio
import atexit
import json
import os
import pickle
import re
import shutil
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch
from uuid import uuid4

import pytest
import zstandard

import benchmaker
from benchmaker.runner.executor import LocalExecutor
from benchmaker.spec.model import Model
from benchmaker.startup import hasten
from benchmaker.subjects.base import Fault
from tests.provider_rules import check_model
from tests.support import ROOT, program

KEY = "made-up-key-0123456789"
LONG_PROMPT = "Count this as long."
HANDED_OVER = "Take this over."
_RESULT = r'"type":"tool_result"|_call_output"|"functionResponse"|"role": ?"tool"'
TOOLS = ROOT / ".tools/node_modules/.bin"
_UNPACKED = "COPILOT_PKG_CACHE_HOME"


def offline(function, *arguments, **keys):
    """Call a function where there is only loopback, an empty home and a made-up key."""
    if not (TOOLS / "claude").exists():
        program(".tools/node_modules/.bin/claude, which .ci/install-agents installs,")
    keys = keys or {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY, "GEMINI_API_KEY": KEY}
    process = _isolated()
    pickle.dump((function, arguments, keys), process.stdin)
    process.stdin.flush()
    result, failure = pickle.load(process.stdout)
    if failure:
        pytest.fail(failure, pytrace=False)
    return result


@cache
def _isolated():
    """One process serves all the calls, since its imports take longer than a CLI's run."""
    node = program("node").rpartition("/")[0]
    isolated = [program("bwrap"), "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]
    env = {"PATH": f"{TOOLS}:{node}:/usr/bin:/bin", "CLAUDE_CODE_MAX_RETRIES": "0"}
    env |= {"OPENBLAS_NUM_THREADS": "1", _UNPACKED: mkdtemp()}
    atexit.register(shutil.rmtree, env[_UNPACKED], ignore_errors=True)
    return subprocess.Popen(
        [*isolated, sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=env,
        cwd=ROOT,
    )


def _serve():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    hasten()
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):
        function, arguments, keys = pickle.load(sys.stdin.buffer)
        with TemporaryDirectory() as home, patch.dict(os.environ, keys, HOME=home):
            try:
                answer = pickle.dumps((function(*arguments), None))
            except Exception:
                answer = pickle.dumps((None, traceback.format_exc()))
        results.write(answer)
        results.flush()


@contextmanager
def serving(script):
    """Yields the server. It has `url`, and `requests` holds the headers and body of each."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.script, server.requests, server.over = script, [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.over.set()
        server.shutdown()
        server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        """What Codex asks when it logs in with a subscription's token."""
        user = {"email": "user@example.com", "chatgpt_user_id": "u", "chatgpt_account_id": "a"}
        user |= {"chatgpt_plan_type": "business", "chatgpt_account_is_fedramp": False}
        self._send(200, "application/json", json.dumps(user if "whoami" in self.path else {}))

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "zstd":
            sent = zstandard.ZstdDecompressor().decompressobj().decompress(sent)
        content = sent.decode()
        body = json.loads(content)
        self.server.requests.append(({k.lower(): v for k, v in self.headers.items()}, body))
        check_model(body.get("model") or re.search(r"models/(.+):", self.path)[1])
        done = len(re.findall(_RESULT, content))
        script, said = self.server.script, body.get("messages") or body.get("contents", [])
        if isinstance(script, dict):
            script = next(steps for words, steps in script.items() if words in content)
        asked = takewhile(lambda message: message["role"] not in ("assistant", "model"), said)
        if "x-openai-subagent" in self.headers or HANDED_OVER in json.dumps(list(asked)):
            script = next(step[1] for step in script if step[0] == "delegate")
        step = script[min(done, len(script) - 1)]
        if step[0] == "hang":
            self.server.over.wait()
        elif step[0] == "error":
            error = {"type": "invalid_request_error" if step[1] == 400 else "api_error"}
            error = {"type": "error", "error": {**error, "message": step[2], "code": step[1]}}
            self._send(step[1], "application/json", json.dumps(error))
        elif "enerateContent" in self.path:
            self._send(200, "text/event-stream", f"data: {json.dumps(_gemini(step, body))}\n\n")
        elif "completions" in self.path and not body.get("stream"):
            self._send(200, "application/json", json.dumps(_chat(step, done, body, "message")))
        elif "completions" in self.path:
            stream = f"data: {json.dumps(_chat(step, done, body, 'delta'))}\n\ndata: [DONE]\n\n"
            self._send(200, "text/event-stream", stream)
        else:
            events = (_responses if "responses" in self.path else _messages)(step, done, body)
            stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
            self._send(200, "text/event-stream", stream, step[0] == "rerouted" and step[1])

    def _send(self, status, kind, text, model=None):
        self.send_response(status)
        if model:
            self.send_header("openai-model", model)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def _as_offered(step, tools):
    """The step as a call to one of the tools that the agent offers, with the inputs it needs."""
    schemas = {
        tool["name"]: next((tool[key] for key in _SCHEMAS if key in tool), {}) for tool in tools
    }
    if step[0] == "mcp":
        names = (name for name in schemas if re.search(f"{step[1]}[_-]+{step[2]}$", name))
        return ("tool", name, step[3]) if (name := next(names, None)) else ("say", "No such tool.")
    if step[0] == "say" and "complete_task" in schemas:  # how Gemini's subagents must end
        return "tool", "complete_task", {"result": {"response": step[1]}}
    if step[0] not in _TOOLS:
        return step
    name = next((name for name in schemas if name.lower() in _TOOLS[step[0]]), None)
    if not name:
        return "say", "No such tool."
    values = {"command": step[1], "skill": step[1], "name": step[1], "description": "Help"}
    if step[0] == "delegate":
        values = {"description": "Help", "name": "helper", "prompt": HANDED_OVER}
        values |= {"agent_name": "generalist", "agent_type": "general-purpose"}
        values |= {"run_in_background": True} if name == "Agent" else {"subagent_type": "general"}
    return "tool", name, {k: v for k, v in values.items() if k in schemas[name]["properties"]}


_SCHEMAS = ("input_schema", "parameters", "parametersJsonSchema")
_TOOLS = {
    "shell": ("bash", "run_shell_command"),
    "skill": ("skill", "activate_skill"),
    "delegate": ("agent", "task", "invoke_agent"),
}


def _gemini(step, body):
    tools = [tool for group in body.get("tools", ()) for tool in group["functionDeclarations"]]
    step = _as_offered(step, tools)
    part = {"text": step[1]}
    if step[0] == "tool":
        part = {"functionCall": {"name": step[1], "args": step[2]}}
    usage = {"promptTokenCount": 140, "cachedContentTokenCount": 40, "totalTokenCount": 150}
    usage |= {"candidatesTokenCount": 7, "thoughtsTokenCount": 3}
    said = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return {"candidates": [said], "usageMetadata": usage}


def _chat(step, number, body, form):
    step = _as_offered(step, [tool["function"] for tool in body.get("tools", ())])
    said, end = {"role": "assistant", "content": step[1]}, step[1] if step[0] == "stop" else "stop"
    if step[0] == "tool":
        call = {"index": 0, "id": f"call_{number}", "type": "function"}
        call["function"] = {"name": step[1], "arguments": json.dumps(step[2])}
        said, end = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    usage = {"prompt_tokens": 140, "completion_tokens": 10, "total_tokens": 150}
    usage["prompt_tokens_details"] = {"cached_tokens": 40}
    usage["completion_tokens_details"] = {"reasoning_tokens": 3}
    about = {"id": f"chat_{uuid4().hex}", "created": 1, "model": body["model"], "usage": usage}
    return about | {"choices": [{"index": 0, form: said, "finish_reason": end}]}


def _messages(step, number, body):
    step = _as_offered(step, body.get("tools", ()))
    if step[0] == "tool":
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": step[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[2])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step[1]}
    usage = {"input_tokens": 100, "cache_read_input_tokens": 40, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
    reasons = {"tool": "tool_use", "say": "end_turn", "rerouted": "end_turn", "flagged": "refusal"}
    end = {"stop_reason": reasons.get(step[0], step[1])}
    if step[0] == "flagged":
        end["stop_details"] = {"type": "refusal", "category": step[1]}
    model = step[1] if step[0] == "rerouted" else body["model"]
    return [
        {"type": "message_start", "message": {**message, "model": model, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]


def _responses(step, number, body):
    if step[0] == "skill":
        step = "shell", f"cat ~/.agents/skills/{step[1]}/SKILL.md"
    if step[0] in ("shell", "mcp"):
        name, given = "exec_command", {"cmd": step[1]}
        if step[0] == "mcp":
            name, given = f"mcp__{step[1]}__{step[2]}", step[3]
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": "exec"}
        item["input"] = f"text(await tools.{name}({json.dumps(given)}))"
    elif step[0] in ("delegate", "tool"):
        spawn = {"task_name": "helper", "message": HANDED_OVER, "fork_turns": "none"}
        spawn["model"] = "gpt-6-luna"
        name, given = ("spawn_agent", spawn) if step[0] == "delegate" else step[1:]
        item = {"type": "function_call", "call_id": f"call_{number}", "namespace": "collaboration"}
        item |= {"name": name, "arguments": json.dumps(given)}
    else:
        item = {"type": "message", "role": "assistant", "id": f"msg_{number}"}
        item["content"] = [{"type": "output_text", "text": step[1]}]
    read = 150_000 if LONG_PROMPT in json.dumps(body) else 140
    usage = {"input_tokens": read, "output_tokens": 10, "total_tokens": read + 10}
    usage["input_tokens_details"] = {"cached_tokens": 40}
    end = {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}}
    if step[0] == "stop":
        end = {
            "type": "response.incomplete",
            "response": {"incomplete_details": {"reason": step[1]}},
        }
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        end,
    ]


MODELS = {
    "claude": "claude-code/claude-sonnet-5-6",
    "codex": "codex/gpt-6.2-sol",
    "gemini": "gemini-cli/gemini-3-flash",
    "copilot": "copilot/local-model",
    "opencode": "opencode/local-model",
    "built-in": "openai/local-model",
}


def settings(cli, server, **more):
    """A model that is our own copy of the CLI, calls this server, and does not retry."""
    given = {"id": MODELS[cli], "command": [str(TOOLS / cli)], "base_url": server.url}
    if cli == "claude":
        return {**given, "env": ["CLAUDE_CODE_MAX_RETRIES"], **more}
    if cli == "built-in":
        return {"id": MODELS[cli], "base_url": server.url, "agent": True, **more}
    if cli == "copilot":
        return {**given, "env": [_UNPACKED], "sandbox": {"read": [_unpacked_copilot()]}, **more}
    if cli != "codex":
        return {**given, **more}
    retries = {"request_max_retries": 0, "stream_max_retries": 0}
    return {**given, "parameters": {"model_providers": {"benchmark": retries}}, **more}


@cache
def _unpacked_copilot():
    """In each new home it would unpack itself again, which is most of the time that it takes."""
    subprocess.run([TOOLS / "copilot", "--version"], stdin=subprocess.DEVNULL, check=True)
    return os.environ[_UNPACKED]


def ask(cli, calls):
    """For each (script, request, settings): the reply or fault, and what the server was sent."""
    answers = []
    for script, request, more in calls:
        with serving(script) as server:
            model = Model.model_validate(settings(cli, server, **more))
            try:
                answer = asyncio.run(LocalExecutor().ask(model, request))
            except Fault as fault:
                answer = fault
        answers.append((answer, server.requests))
    return answers


def run(cli, script, folder, benchmark):
    """A whole run: its trials as plain values, and what the server was sent."""
    with serving(script) as server:
        file = folder / "benchmark.yaml"
        file.write_text(json.dumps({**benchmark, "models": [settings(cli, server)]}))
        trials = benchmaker.run(file, out=folder / "run", concurrency=1)
    return json.loads(trials.to_json(orient="records")), server.requests


if __name__ == "__main__":
    _serve()
