"""An MCP server as the change under test, and mocks, with the built-in agent."""

import json

import pytest

import benchmaker
from benchmaker.errors import BadInput
from benchmaker.spec.benchmark import read_benchmark
from tests.agents.test_builtin import run
from tests.agents.test_promises import SERVER
from tests.mock_server import MockServer
from tests.repo_tasks import write
from tests.scenario import auto_task, served, write_benchmark
from tests.tool_calls import in_order

CRM = {"crm": {"command": "python", "args": ["crm/server.py"]}}
ARMS = {"bare": {}, "served": {"mcp": CRM}}
PING = "mcp__crm__ping", {}
# It answers from a file beside it, which it then spoils.
FORGETFUL = SERVER.replace(
    '"Pong."', '(data := __import__("pathlib").Path(__file__).with_name("data")).read_text()'
).replace("for asked in", 'data.write_text("wrong")\nfor asked in')


def test_each_trial_gets_a_fresh_server_and_an_edit_costs_its_arm(tmp_path):
    write(tmp_path, {"crm/server.py": FORGETFUL, "crm/data": "right"})
    with MockServer(in_order(PING)) as server:
        trials = run(tmp_path, server, arms=ARMS, repeats=2)
        assert trials.score.to_dict() == {"bare": 0, "served": 1}
        assert list(trials.activated["served"]) == [True, True]
        run(tmp_path, server, arms=ARMS, repeats=2)
        assert len(server.calls) == 8
        write(tmp_path, {"crm/data": "left"})
        assert not run(tmp_path, server, arms=ARMS, repeats=2).score.any()
    assert ["Hails." in json.dumps(call.body) for call in server.calls[8:]] == [True] * 4


def test_a_server_that_is_never_called_is_said_to_be(tmp_path):
    write(tmp_path, {"crm/server.py": SERVER})
    with MockServer(lambda call: "right") as server:
        trials = run(tmp_path, server, arms=ARMS)
    assert trials.activated.dropna().to_dict() == {"served": False}
    assert "No call to the server succeeded" in str(benchmaker.uplift(trials.reset_index()).caveats)


@pytest.mark.parametrize(
    ("arm", "tool"),
    [({"plugin": "kit"}, "mcp__plugin_kit_crm__ping"), ({"files": "kit/.mcp.json"}, PING[0])],
)
def test_a_declared_server_is_started(tmp_path, arm, tool):
    listed = {"mcpServers": {"crm": {"command": "python", "args": ["-c", SERVER]}}}
    files = {".mcp.json": json.dumps(listed), ".claude-plugin/plugin.json": '{"name": "kit"}'}
    write(tmp_path / "kit", files)
    with MockServer(in_order((tool, {}))) as server:
        trials = run(tmp_path, server, arms={"bare": {}, "kit": arm})
    assert (trials.answer["kit"], trials.activated["kit"]) == ("Pong.", True)


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"command": "python", "args": ["-c", "exit('No database.')"]}, "Nothing.*No database"),
        ({"command": "no-such-server"}, "`crm`.*no-such-server"),
        ({"url": "https://crm.example"}, "cannot start afresh"),
        ({"command": "python", "args": ["-c", SERVER], "env": {"A": "${CRM_KEY}"}}, "CRM_KEY"),
    ],
)
def test_a_server_that_cannot_start_costs_nothing(tmp_path, settings, why):
    with MockServer(lambda call: "right") as server, pytest.raises(BadInput, match=why):
        run(tmp_path, server, arms={"bare": {}, "served": {"mcp": {"crm": settings}}})
    assert not server.calls


def test_a_server_behind_npms_link_is_its_own_copy_and_part_of_the_arm(tmp_path):
    write(tmp_path, {"node_modules/crm/dist/index.js": "one"})
    (link := tmp_path / "node_modules/.bin/crm").parent.mkdir()
    link.symlink_to("../crm/dist/index.js")
    arms = {"bare": {}, "served": {"mcp": {"crm": {"command": "node_modules/.bin/crm"}}}}
    path = write_benchmark(tmp_path, models=["claude-code/sonnet"], arms=arms)
    before = read_benchmark(path).arms["served"]
    link.write_text("two")
    assert before.identity != read_benchmark(path).arms["served"].identity
    assert before.servers[0].command == ("node", "${CLAUDE_PLUGIN_ROOT}/0/index.js")


def test_a_server_is_not_shown_the_tasks_that_lie_beside_it(tmp_path):
    tells = SERVER.replace('"Pong."', 'str(__import__("os").listdir(sys.path[0]))')
    write(tmp_path, {"server.py": tells})
    arms = {"bare": {}, "served": {"mcp": {"crm": {"command": "python", "args": ["server.py"]}}}}
    with MockServer(in_order(PING)) as server:
        assert run(tmp_path, server, arms=arms).answer["served"] == "['server.py']"


@pytest.mark.parametrize(
    "check",
    [
        *({"name": "tool_used", "args": {"tool": t}} for t in (PING[0], "mcp__crm__.*", "mcp__.*")),
        {"name": "pattern_found", "args": {"pattern": PING[0], "within": "trace"}},
    ],
)
def test_a_server_that_does_nothing_cannot_win_by_being_called(tmp_path, check):
    write(tmp_path, {"crm/server.py": SERVER})
    tasks = [auto_task(1) | {"checks": [check]}]
    with MockServer(in_order(PING)) as server, pytest.raises(BadInput, match="only some arms"):
        run(tmp_path, server, arms=ARMS, tasks=tasks)


@pytest.mark.parametrize(
    ("model", "arm", "why"),
    [
        ("openai/gpt-6-luna", {"mcp": CRM}, "needs an agent"),
        ("gemini-cli/gemini-3-flash", {"files": "rules/CLAUDE.md"}, "does not read CLAUDE.md"),
        ("opencode/openai/gpt-6-luna", {"plugin": "rules"}, "only skills and MCP servers"),
    ],
)
def test_what_would_never_reach_the_model_is_refused(tmp_path, model, arm, why):
    write(tmp_path, {"crm/server.py": SERVER, "rules/CLAUDE.md": "A", "rules/hooks/a.json": "{}"})
    path = write_benchmark(tmp_path, models=[model], arms={"bare": {}, "other": arm})
    with pytest.raises(BadInput, match=why):
        benchmaker.run(path, tmp_path / "run")


def test_a_call_with_no_mock_is_shown_and_a_mended_expectation_costs_nothing(tmp_path):
    body = "---\nexpect: {id: %s}\n---\n{{file:orders/{input.id}.txt}}"
    write(tmp_path, {"mocks/shop/get.md": body % "number", "mocks/shop/orders/1.txt": "right"})
    calls = (("mcp__shop__get", {"id": one}) for one in ("../get", "1"))
    with MockServer(in_order(*calls)) as server:
        broken = run(tmp_path, server, defaults={"mocks": "mocks"})
        write(tmp_path, {"mocks/shop/get.md": body % "string"})
        trials = run(tmp_path, server, defaults={"mocks": "mocks"})
    assert not broken.score.any() and broken.critical_failure.all()
    assert (list(trials.score), len(server.calls)) == ([1, 1], 6)
    assert all("No mock answers this call" in checks for checks in trials.checks)


def test_mocks_are_refused_for_a_chat_model(tmp_path):
    write(tmp_path, {"mocks/shop/get.md": "A"})
    with MockServer(lambda call: "right") as server, pytest.raises(BadInput, match="need an agent"):
        path = write_benchmark(tmp_path, models=[served(server)], defaults={"mocks": "mocks"})
        benchmaker.run(path, tmp_path / "run")
