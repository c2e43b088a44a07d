"""What only the real Claude Code and Codex can do, against a scripted model."""

import asyncio
import json
import os
import re

import pytest

from benchmaker.runner.calls import priced
from benchmaker.runner.executor import LocalExecutor
from benchmaker.spec.arm import Arm
from benchmaker.spec.model import Model
from benchmaker.spec.skill import read_skill
from benchmaker.subjects.base import Fault, Message, Request
from tests.agents.scripted_api import KEY, LONG_PROMPT, MODELS, ask, offline, run, serving, settings
from tests.agents.test_promises import DONE, LOADS_SKILL, NOTHING, SERVER, SKILL
from tests.repo_tasks import calc_task, tree, write
from tests.scenario import auto_task


@pytest.fixture(scope="module", params=["claude", "codex"])
def cli(request):
    return request.param


@pytest.fixture(scope="module")
def request_for(tmp_path_factory):
    workspace = calc_task(tmp_path_factory.mktemp("task")).workspace
    return lambda arm=None: Request(
        (Message("user", "Fix it."),), arm=arm or Arm("bare"), workspace=workspace
    )


@pytest.fixture(scope="module")
def worked(cli, request_for):
    """The reply and the requests of a session in a harness with a hook, behind a gateway."""
    hook = {"matcher": "Bash", "hooks": [{"type": "command", "command": "touch hooked"}]}
    hooks = json.dumps({"hooks": {"PreToolUse": [hook]}})
    files = {".claude/settings.json": hooks, ".codex/hooks.json": hooks}
    files |= {"CLAUDE.md": "House rule.", "AGENTS.md": "House rule."}
    patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch\nEND"
    by_claude = "tool", "Write", {"file_path": "/workspace/a.txt", "content": "a\n"}
    script = [by_claude if cli == "claude" else ("shell", patch), ("shell", "cat 'a.txt'")]
    script += [("shell", "python -c 'import pytest, sys; print(\"In\", sys.prefix)'; env"), DONE]
    request = request_for(Arm("harness", files=tree(files)))
    return offline(ask, cli, [(script, request, {"headers": {"X-Gate": "open-sesame-42"}})])[0]


def test_api_errors_are_faults_of_their_kind(cli, request_for):
    kinds = {400: "rejected", 401: "fatal", 429: "limit", 500: "passing"}
    calls = [([NOTHING, ("error", status, "No.")], request_for(), {}) for status in kinds]
    faults = [fault for fault, _ in offline(ask, cli, calls)]
    assert [fault.kind for fault in faults] == list(kinds.values())
    assert all(fault.after_work_began for fault in faults)
    assert all(fault.usage.output_tokens == 10 for fault in faults)  # of the one that was answered


def test_only_a_call_that_is_turned_away_comes_before_any_work(cli, request_for):
    began = {429: False, 503: False, 500: True}
    calls = [([("error", status, "No.")], request_for(), {}) for status in began]
    # Nothing listens in its own network, where there is only loopback.
    calls.append(([DONE], request_for(), {"base_url": "http://127.0.0.1:9"}))
    faults = [fault for fault, _ in offline(ask, cli, calls)]
    assert [fault.after_work_began for fault in faults] == [*began.values(), False]


def test_the_model_that_answered_is_recorded(cli, request_for, worked):
    ((rerouted, _),) = offline(ask, cli, [([("rerouted", "another")], request_for(), {})])
    assert rerouted.served_model == "another"
    assert worked[0].served_model == MODELS[cli].partition("/")[2]


def test_claude_code_keeps_to_its_model_after_a_refusal(request_for):
    call = [("flagged", "cyber")], request_for(), {"id": "claude-code/claude-fable-5"}
    ((reply, requests),) = offline(ask, "claude", [call])
    assert {body["model"] for _, body in requests} == {"claude-fable-5"}
    assert reply.stop_reason == "refusal"


def test_only_seeing_this_skills_text_is_activation(cli, request_for, tmp_path):
    skill = read_skill(write(tmp_path / "house-style", {"SKILL.md": SKILL}))
    request = request_for(Arm("skill", (skill,)))
    folder = f"/home/agent/.{'claude' if cli == 'claude' else 'agents'}/skills/house-style"
    other = "mkdir house-style-2; echo Leave no mess. > house-style-2/SKILL.md"
    misses = [
        ("shell", f"ls {folder}/SKILL.md; wc {folder}/SKILL.md"),
        ("shell", f"{other}; cat ./house-style-2/SKILL.md"),
        ("shell", "cat /nowhere/house-style/SKILL.md"),
    ]
    reads = [("shell", f"cd {folder} && sed -n 1,200p SKILL.md")]
    if cli == "claude":
        reads.append(("tool", "Read", {"file_path": f"{folder}/SKILL.md"}))
    scripts = [[*misses, DONE], *([step, DONE] for step in reads)]
    missed, *read = (reply for reply, _ in offline(ask, cli, [(s, request, {}) for s in scripts]))
    assert (len(missed.tool_calls), missed.activated, missed.skills_loaded) == (3, False, [])
    assert [reply.activated for reply in read] == [True] * len(reads)


def test_a_skill_that_only_a_person_may_start_is_never_offered(cli, request_for, tmp_path):
    """Which is why a plan to discover one is refused."""
    texts = {name: SKILL.replace("house-style", f"not-for-{name}") for name in ("claude", "codex")}
    files = {
        "claude/SKILL.md": texts["claude"].replace(
            "---\nL", "disable-model-invocation: true\n---\nL"
        ),
        "codex/SKILL.md": texts["codex"],
        "codex/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
    }
    write(tmp_path, {f"not-for-{path}": text for path, text in files.items()})
    skills = tuple(read_skill(tmp_path / f"not-for-{name}") for name in texts)
    ((_, requests),) = offline(ask, cli, [([DONE], request_for(Arm("a", skills)), {})])
    offered = [f"not-for-{name}" in json.dumps(requests[0][1]) for name in texts]
    assert offered == [name != cli for name in texts]


def test_an_injected_skill_keeps_its_scripts(cli, tmp_path):
    write(tmp_path / "kit", {"SKILL.md": "Run scripts/hi.sh.", "scripts/hi.sh": "echo $((6 * 7))"})
    arms = {"bare": {}, "kit": {"skill": "kit", "delivery": "injected"}}
    write(tmp_path, {"task.yaml": json.dumps(auto_task(1))})
    benchmark = {"tasks": "task.yaml", "arms": arms, "repeats": 1}
    script = [("shell", "sh ~/skill/scripts/hi.sh"), DONE]
    trials, requests = offline(run, cli, script, tmp_path, benchmark)
    ran = {trial["arm"]: ("\n42" in trial["transcript"], trial["diff"]) for trial in trials}
    assert ran == {"bare": (False, None), "kit": (True, None)}
    assert sum("files are in ~/skill/" in json.dumps(body) for _, body in requests) == 2


def test_a_harness_is_loaded_with_its_hooks(worked):
    reply, requests = worked
    assert "House rule." in json.dumps(requests[0][1])
    assert re.findall(r"diff --git a/(\S+)", reply.diff) == ["a.txt", "hooked"]
    assert "In /home/agent/.venv" in reply.transcript


def test_a_plugins_skill_is_found_and_only_a_real_load_counts(cli, request_for):
    files = {".claude-plugin/plugin.json": '{"name": "kit"}', "skills/house-style/SKILL.md": SKILL}
    files["skills/spare/SKILL.md"] = SKILL.replace("house-style", "spare")
    request = request_for(Arm("plugin", plugin=tree(files)))
    loads = ("tool", "Skill", {"skill": "kit:house-style"}) if cli == "claude" else LOADS_SKILL
    fails = ("shell", "cat /nowhere/spare/SKILL.md")
    ((reply, _),) = offline(ask, cli, [([fails, loads, DONE], request, {})])
    assert (reply.activated, reply.skills_loaded) == (True, ["house-style"])
    call, _ = reply.tool_calls
    assert (call.name, call.input["command"], call.failed) == ("Bash", fails[1], True)


def test_claude_code_may_call_the_arms_mcp_servers(request_for):
    servers = json.dumps({"mcpServers": {"own": {"command": "python", "args": ["-c", SERVER]}}})
    plugin = {".claude-plugin/plugin.json": '{"name": "kit"}', ".mcp.json": servers}
    files = {".mcp.json": servers.replace('"own":', '"near":').replace("Pong.", "Near.")}
    script = [("tool", f"mcp__{name}__ping", {}) for name in ("plugin_kit_own", "near")]
    request = request_for(Arm("both", plugin=tree(plugin), files=tree(files)))
    ((reply, _),) = offline(ask, "claude", [([*script, DONE], request, {})])
    assert re.findall(r"\[result\]\n(.*)", reply.transcript) == ["Pong.", "Near."]


def test_a_judge_gets_json_and_no_shell(cli):
    schema = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
    step = ("tool", "StructuredOutput", {"a": "b"}) if cli == "claude" else ("say", '{"a": "b"}')
    request = Request((Message("user", "/cost is what I ask about."),), schema=schema)
    ((reply, requests),) = offline(ask, cli, [([step, DONE], request, {})])
    assert json.loads(reply.text) == {"a": "b"}
    assert not re.search(r'"Bash"|exec_command\(args', json.dumps(requests[0][1]))


def test_a_refusal_is_an_outcome(cli, request_for):
    reason = "refusal" if cli == "claude" else "content_filter"
    ((reply, _),) = offline(ask, cli, [([("stop", reason)], request_for(), {})])
    assert reply.stop_reason == "refusal"


def test_time_lost_to_a_silent_provider_is_not_the_agents(cli, request_for):
    ((fault, _),) = offline(ask, cli, [([("hang",)], request_for(), {"timeout": 1.5})])
    assert isinstance(fault, Fault)
    assert (fault.kind, fault.cost_usd) == ("timeout", None)


def test_claude_codes_own_limits_are_outcomes_and_its_token_works(request_for):
    edit = ("shell", "echo 1 >> calc.py")
    limits = {"max_turns": 2, "max_cost": 0.0005}
    calls = [([edit], request_for(), {name: value}) for name, value in limits.items()]
    answers = offline(ask, "claude", calls, CLAUDE_CODE_OAUTH_TOKEN=KEY)
    for name, (reply, requests) in zip(limits, answers, strict=True):
        assert (reply.stop_reason, reply.exhausted) == (name, True)
        assert reply.cost_usd > 0
        assert "+1" in reply.diff
        assert requests[0][0]["authorization"] == f"Bearer {KEY}"


def test_both_agents_report_their_calls_under_the_same_names(worked):
    wrote, ran, _ = worked[0].tool_calls
    assert (wrote.name, wrote.input["file_path"]) == ("Write", "/workspace/a.txt")
    assert (ran.name, ran.input["command"]) == ("Bash", "cat 'a.txt'")
    assert not (wrote.failed or ran.failed)


def test_codex_is_priced_request_by_request(request_for):
    """Three requests of 150,000 tokens are not one of 450,000, which would cost double."""
    request = Request((Message("user", LONG_PROMPT),), workspace=request_for().workspace)
    ((reply, requests),) = offline(ask, "codex", [([NOTHING, NOTHING, DONE], request, {})])
    assert "exec_command(args" in json.dumps(requests[0][1])  # which a judge lacks
    each = (149_960 * 2 + 40 * 0.1 + 10 * 10) / 1e6
    assert priced(Model(id=MODELS["codex"]), reply) == pytest.approx(3 * each)


def test_a_subagents_tokens_and_the_skill_that_it_read_count(cli, request_for, tmp_path):
    skill = read_skill(write(tmp_path / "house-style", {"SKILL.md": SKILL}))
    delegates = ("delegate", [LOADS_SKILL, ("say", "I have helped.")])
    waits = ("tool", "wait_agent", {}) if cli == "codex" else NOTHING
    call = [delegates, waits, DONE], request_for(Arm("skill", (skill,))), {}
    ((reply, requests),) = offline(ask, cli, [call])
    assert (reply.text, reply.skills_loaded) == ("Done.", ["house-style"])
    assert (len(requests), reply.usage.output_tokens) == (5, 50)
    assert reply.served_model == MODELS[cli].partition("/")[2]
    if cli == "codex":
        sol, luna = (200 + 4 + 100) / 1e6, (10 + 0.4 + 5) / 1e6
        assert priced(Model(id=MODELS[cli]), reply) == pytest.approx(3 * sol + 2 * luna)


def test_a_gateways_headers_are_sent(worked):
    reply, requests = worked
    assert requests[0][0]["x-gate"] == "open-sesame-42"
    assert "HOME=/home/agent" in reply.transcript and "open-sesame" not in reply.transcript


def test_an_accounts_cap_on_tokens_is_no_fault_of_the_agents(cli, request_for):
    capped = ("error", 400, "Request too large for it on tokens per min (TPM): Limit 30000.")
    ((fault, _),) = offline(ask, cli, [([NOTHING, capped], request_for(), {})])
    assert fault.kind == "fatal" and "raise the account's limit" in fault.message


def test_codex_runs_on_a_subscriptions_token(request_for):
    token = "at-made-up-0123456789"
    reply, requests = offline(with_a_token, request_for(), CODEX_ACCESS_TOKEN=token)
    assert reply.text == "Done." and token not in reply.transcript
    assert requests[0][0]["authorization"] == f"Bearer {token}"
    assert requests[0][0]["chatgpt-account-id"] == "a"


def with_a_token(request):
    with serving([("shell", "env"), DONE]) as server:
        os.environ["CODEX_AUTHAPI_BASE_URL"] = server.url
        given = settings("codex", server, env=["CODEX_AUTHAPI_BASE_URL"])
        given["parameters"]["chatgpt_base_url"] = f"{server.url}/backend-api"
        return asyncio.run(LocalExecutor().ask(Model(**given), request)), server.requests
