"""What every agent promises, with its real program against a scripted model. It proves plumbing."""

import asyncio
import json
import os
import re
import shlex
from collections import Counter

import pytest

from benchmaker.runner.executor import LocalExecutor
from benchmaker.spec.arm import Arm
from benchmaker.spec.mcp import Server, read_mocks
from benchmaker.spec.model import Model
from benchmaker.spec.skill import read_skill
from benchmaker.subjects.base import Fault, Message, Request
from tests.agents.scripted_api import KEY, MODELS, TOOLS, ask, offline, run, serving
from tests.repo_tasks import tree, write
from tests.support import ROOT

GOLDEN = ROOT / "tasks/repo/palindrome"
SKILL = "---\nname: house-style\ndescription: Use when fixing code.\n---\nLeave no mess.\n"
SERVER = """import json, sys
about, takes = {"name": "own", "version": "1"}, {"type": "object", "properties": {}}
hello = {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": about}
results = {
    "initialize": hello,
    "tools/list": {"tools": [{"name": "ping", "description": "Hails.", "inputSchema": takes}]},
    "tools/call": {"content": [{"type": "text", "text": "Pong."}]},
}
for asked in map(json.loads, sys.stdin):
    result = results.get(asked.get("method"))
    said = {"result": result} if result else {"error": {"code": -32601, "message": "No."}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **said}), flush=True)
"""
NOTHING, LOADS_SKILL, DONE = ("shell", "true"), ("skill", "house-style"), ("say", "Done.")
PINGS = ("mcp", "crm", "ping", {})
ASKED = (Message("user", "Fix it."),)

# Each arm, with the words that show that its changes have arrived.
ARMS = {
    "bare": ({}, ()),
    "found": (
        {"skill": "house-style", "files": "rules/AGENTS.md"},
        ("house-style", "Mind the gap"),
    ),
    "told": ({"skill": "house-style", "delivery": "injected"}, ("Leave no mess",)),
    "served": ({"mcp": {"crm": {"command": "python", "args": ["crm/server.py"]}}}, ("crm",)),
}


@pytest.fixture(scope="module", params=list(MODELS))
def agent(request):
    return request.param


@pytest.fixture(params=[name for name in MODELS if name != "built-in"])
def program(request):
    return request.param


@pytest.fixture(scope="module")
def golden_run(agent, tmp_path_factory):
    """Each arm's trial and requests, and the folder. The served arm's second request fails."""
    files = {
        "house-style/SKILL.md": SKILL,
        "rules/AGENTS.md": "Mind the gap.",
        "CLAUDE.md": "Mine.",
    }
    folder = write(tmp_path_factory.mktemp(agent), files | {"crm/server.py": SERVER})
    solution = shlex.quote((GOLDEN / "solution/palindrome.py").read_text())
    solves = "shell", f"printf %s {solution} > palindrome.py; env > leak.txt; cat leak.txt"
    arms = {name: given for name, (given, _) in ARMS.items()}
    benchmark = {"tasks": str(GOLDEN), "arms": arms, "repeats": 1}
    scripts = {"crm": [NOTHING, ("error", 400, "Not this.")], "": [solves, DONE]}
    trials, requests = offline(run, agent, scripts, folder, benchmark)
    arm_with, sent = {signs: name for name, (_, signs) in ARMS.items()}, {}
    for _, body in requests:
        arrived = tuple(sign for signs in arm_with for sign in signs if sign in json.dumps(body))
        sent.setdefault(arm_with.get(arrived, arrived), []).append(body)
    return {trial["arm"]: trial for trial in trials}, sent, folder


def as_words(body):
    """A request without what is drawn anew for each session, such as ids and the time."""

    def steady(value):
        drawn = ("id", "metadata", "client_metadata", "prompt_cache_key")
        return {k: v for k, v in value.items() if k not in drawn and "passthrough" not in k}

    text = json.dumps(json.loads(json.dumps(body), object_hook=steady))
    words = re.findall(r"[\w-]*\w", text.replace("\\n", " "))
    return Counter(word for word in words if not re.search(r"\d|^[a-f]{7}$", word))


def test_a_run_keeps_every_promise(agent, golden_run):
    trials, sent, folder = golden_run
    assert sent.keys() == ARMS.keys()  # each change arrived, in its own arm alone
    for name in ("bare", "found", "told"):
        trial = trials[name]
        assert (trial["activated"] is False, len(sent[name])) == (name == "found", 2)
        assert (trial["status"], trial["score"], trial["sandbox"]) == ("completed", 1, "bubblewrap")
        counts = ("turns", "input_tokens", "cache_read_tokens", "output_tokens")
        assert [trial[name] for name in counts] == [2, 200, 80, 20]  # the server's tally
        assert (trial["answer"], "palindrome.py" in trial["diff"]) == ("Done.", True)
    assert not [p for p in folder.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]

    firsts = {name: bodies[0] for name, bodies in sent.items()}
    bare = as_words(firsts["bare"])
    assert "Mine" not in bare
    assert not [name for name, body in firsts.items() if bare - as_words(body)]  # nothing is lost
    added = as_words(firsts["told"]) - bare
    assert added.keys() - {"type", "input_text", "text"} == {"Leave", "no", "mess"}


def test_an_error_is_never_an_answer(golden_run):
    trial = golden_run[0]["served"]
    assert (trial["status"], trial["score"]) == ("infrastructure_error", None)
    assert "Not this." in trial["error"]


@pytest.fixture
def kit():
    """A plugin with a server."""
    stock = {"command": "python", "args": ["-c", SERVER.replace("Pong.", "In stock.")]}
    declared = json.dumps({"mcpServers": {"stock": stock}})
    return tree({".claude-plugin/plugin.json": '{"name": "kit"}', ".mcp.json": declared})


def test_a_skills_use_is_activation_and_mocks_replace_a_plugins_server(program, kit, tmp_path):
    skill = read_skill(write(tmp_path / "house-style", {"SKILL.md": SKILL}))
    mocks = read_mocks([write(tmp_path / "mocks", {"desk/ping.md": "Mocked {{input.who}}."})])
    fails = "shell", "cat /nowhere/house-style/SKILL.md"
    script = [fails, LOADS_SKILL, ("mcp", "desk", "ping", {"who": "Al"}), DONE]
    request = Request(ASKED, arm=Arm("found", (skill,), plugin=kit), mocks=mocks)
    # Here Copilot unpacks itself, as it does for users.
    ((reply, sent),) = offline(ask, program, [(script, request, {"env": [], "sandbox": None})])
    assert (reply.activated, reply.skills_loaded) == (True, ["house-style"])
    assert "Leave no mess" in json.dumps(sent[-1][1])

    failed, loaded, mocked = reply.tool_calls  # which have Claude Code's names
    assert (failed.name, failed.input["command"]) == ("Bash", fails[1])
    assert loaded.name == ("Bash" if program == "codex" else "Skill")
    assert mocked[:2] == ("mcp__desk__ping", {"who": "Al"})
    assert "Mocked Al." in json.dumps(sent[-1][1]) and "kit_stock" not in json.dumps(sent[0][1])


def test_servers_are_started_their_use_is_activation_and_a_subagents_tokens_count(program, kit):
    arm = Arm("served", servers=(Server("crm", ("python", "-c", SERVER)),), plugin=kit)
    waits = ("tool", "wait_agent", {}) if program == "codex" else NOTHING
    script = [PINGS, ("mcp", "plugin_kit_stock", "ping", {})]
    script += [("delegate", [NOTHING, ("say", "I have helped.")]), waits, DONE]
    ((reply, sent),) = offline(ask, program, [(script, Request(ASKED, arm=arm), {})])
    pings = [(call.name, call.failed) for call in reply.tool_calls if "ping" in call.name]
    assert pings == [("mcp__crm__ping", False), ("mcp__plugin_kit_stock__ping", False)]
    assert reply.activated is True
    assert "Pong." in json.dumps(sent[1][1]) and "In stock." in reply.transcript

    assert (reply.text, len(sent)) == ("Done.", 7)
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (700, 70)


def test_a_wrong_key_stops_the_run_and_a_dead_server_is_no_answer(program):
    dead = Arm("served", servers=(Server("crm", ("python", "-c", "exit('No database.')")),))
    calls = [([("error", 401, "No.")], Request(ASKED, arm=Arm("bare")), {})]
    calls.append(([DONE], Request(ASKED, arm=dead), {}))
    (refused, _), (unserved, _) = offline(ask, program, calls)
    assert isinstance(refused, Fault) and refused.kind == "fatal"
    assert isinstance(unserved, Fault)


def without_a_preset(script):
    """OpenCode stands for an agent that we know nothing of."""
    with serving(script) as server:
        own = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": server.url}}
        settings = {"model": "own/m", "provider": {"own": own | {"models": {"m": {}}}}}
        settings["agent"] = {"title": {"disable": True}}
        os.environ["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
        model = {"id": "acp/mine", "command": [str(TOOLS / "opencode"), "acp"]}
        model |= {"env": ["OPENCODE_CONFIG_CONTENT"], "base_url": server.url}
        arm = Arm("served", servers=(Server("crm", ("python", "-c", SERVER)),))
        try:
            return asyncio.run(LocalExecutor().ask(Model(**model), Request(ASKED, arm=arm)))
        except Fault as fault:
            return fault


def test_any_other_agent_runs_over_the_protocol_with_unknown_tokens():
    reply = offline(without_a_preset, [("shell", "echo hi > a.txt"), PINGS, DONE])
    assert (reply.text, reply.activated, reply.usage.total) == ("Done.", True, None)
    assert [call.name for call in reply.tool_calls] == ["Bash", "mcp__crm__ping"]
    assert "a.txt" in reply.diff
    assert isinstance(offline(without_a_preset, [("error", 400, "No.")]), Fault)
