"""`agent: true`, and a chat model that discovers skills, against a scripted server."""

import json

import pytest

import benchmaker
from benchmaker.errors import BadInput
from benchmaker.runner.conversation import Conversation
from benchmaker.runner.ledger import reading
from benchmaker.spec.discovery import description_in
from tests.image_tasks import HARBOR
from tests.mock_server import MockServer, Raw, completion
from tests.podman_support import podman_image
from tests.repo_tasks import write
from tests.scenario import CALL_USD, PRICES, auto_task, query, served, write_benchmark
from tests.support import ROOT, program
from tests.tool_calls import bash, calling, in_order, outputs, skill

KEY = "made-up-key-0123456789"
SKILL = {
    "style/SKILL.md": "---\nname: style\ndescription: Use for: questions.\n---\n"
    "Run scripts/say.sh, as references/word.md tells you.",
    "style/scripts/say.sh": "echo right",
    "style/references/word.md": "right",
    "style/evals/evals.json": "the answers",
}
ARMS = {"bare": {}, "skill": {"skill": "style"}}
DISCOVERED = {"bare": {}, "skill": {"skill": "style", "delivery": "discovered"}}


def run(folder, server, model=None, kind="openai", **fields):
    program("bwrap")
    address = server.url if kind == "openai" else server.address
    given = {"id": f"{kind}/mock", "base_url": address, "prices": PRICES, "agent": True}
    fields = {"tasks": 1, "repeats": 1, "arms": ARMS} | fields
    path = write_benchmark(write(folder, SKILL), models=[given | (model or {})], **fields)
    return benchmaker.run(path, folder / "run", concurrency=1, patience=1).set_index("arm")


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_it_loads_a_skill_runs_its_script_and_pays_once_for_each_step(tmp_path, kind):
    script = in_order(skill("style"), bash("sh ~/.agents/skills/style/scripts/say.sh | tee a.txt"))
    with MockServer(script) as server:
        run(tmp_path, server, kind=kind)
        trials = run(tmp_path, server, kind=kind)
    assert trials.score.to_dict() == {"bare": 0, "skill": 1}
    ours = trials.loc["skill"]
    assert (ours.turns, ours.attempts, ours.activated, ours.sandbox) == (3, 3, True, "bubblewrap")
    assert ours.cost_usd == pytest.approx(3 * CALL_USD)
    assert "+right" in ours["diff"] and "[Bash]" in ours.transcript
    assert len(server.calls) == 6
    bare, offered = server.calls[0], server.calls[3]
    assert bare.body["tools"] == offered.body["tools"]
    assert offered.system.startswith(bare.system)
    assert offered.system.endswith("\n- style: Use for: questions.")
    if kind == "anthropic":
        said, result = server.calls[4].body["messages"][1:]
        assert [block["type"] for block in said["content"]] == ["thinking", "tool_use"]
        assert result["content"][0]["tool_use_id"] == said["content"][1]["id"]
        assert "cache_control" in result["content"][0]


def test_it_solves_a_repo_task(tmp_path):
    task = ROOT / "tasks/repo/palindrome"
    solve = f"cat > palindrome.py <<'END'\n{(task / 'solution/palindrome.py').read_text()}END"

    def script(call):
        return in_order(bash(solve if "style" in call.system else "ls"), "Done.")(call)

    with MockServer(script) as server:
        path = write(tmp_path, SKILL) / "benchmark.yaml"
        settings = {"tasks": str(task), "arms": ARMS, "repeats": 1}
        path.write_text(json.dumps(settings | {"models": [served(server, agent=True)]}))
        trials = benchmaker.run(path, tmp_path / "run").set_index("arm")
    assert trials.score["skill"] == 1 > trials.score["bare"]
    assert trials.activated.dropna().to_dict() == {"skill": False}


def test_the_key_and_the_answers_are_not_in_the_sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    look = f"env | rev; find ~/.agents -type f; ls {tmp_path}/tasks.yaml"
    with MockServer(in_order(bash(look))) as server:
        seen = run(tmp_path, server).answer["skill"]
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert "EMOH" in seen and KEY[::-1] not in seen
    assert "say.sh" in seen and "evals.json" not in seen
    assert "No such file" in seen and seen.endswith("[Exit status 2]")


@pytest.mark.parametrize(
    ("limit", "command", "turns"),
    [
        ({"max_turns": 2}, "true", 2),
        ({"max_cost": 2.5 * CALL_USD}, "true", 3),
        ({"timeout": 0.5}, "sleep 60", 1),
    ],
)
def test_an_agent_at_a_limit_is_graded_on_what_it_has(tmp_path, limit, command, turns):
    with MockServer(lambda call: calling(call, bash(f"echo a > made; {command}"))) as server:
        trials = run(tmp_path, server, limit)
    assert set(trials.status) == {"budget_exhausted"}
    assert set(trials.stop_reason) == set(limit)
    assert set(trials.turns) == {turns} and len(server.calls) == 2 * turns
    assert trials["diff"].str.contains("made").all()


def test_the_budget_stops_it_between_steps_and_it_goes_on_from_there(tmp_path):
    steps = in_order(bash("echo ri > /tmp/a"), bash("echo ght >> b"), bash("cat /tmp/a b"))
    model = {"max_tokens": 10}
    with MockServer(steps) as server:
        stopped = run(tmp_path, server, model, budget={"usd": 3 * CALL_USD})
        assert stopped.score.isna().all() and 0 < len(server.calls) <= 3
        trials = run(tmp_path, server, model, budget={"usd": 1})
    assert set(trials.answer) == {"ri\nght"}
    assert len(server.calls) == 8
    assert query(tmp_path / "run", "SELECT count(changes) FROM attempts") == [(2,)]


def test_calls_that_make_no_sense_get_errors_that_the_server_takes_back(tmp_path):
    odd = [
        {"function": {"name": "Bash", "arguments": '{"command": "tr'}},
        {"function": {"name": "Python", "arguments": {"code": "1"}}},
        {"function": {"name": "Bash", "arguments": '{"command": "yes | head -c 99999"}'}},
    ]
    with MockServer(in_order(completion("", tool_calls=odd), 0, 0, "right")) as server:
        assert set(run(tmp_path, server).score) == {1}
    broken, unknown, long = outputs(server.calls[1])
    assert "as JSON" in broken and "no such tool" in unknown and len(long) < 31_000
    sent = server.calls[1].body["messages"]
    assert all(json.loads(call["function"]["arguments"]) for call in sent[2]["tool_calls"])
    assert [call["id"] for call in sent[2]["tool_calls"]] == [m["tool_call_id"] for m in sent[3:]]
    assert len({message["tool_call_id"] for message in sent[3:]}) == 3


def test_a_command_that_was_cut_off_is_not_run(tmp_path):
    half = [{"id": "a", "function": {"name": "Bash", "arguments": '{"command": "touch a"}'}}]
    with MockServer(lambda call: completion(None, "length", tool_calls=half)) as server:
        trials = run(tmp_path, server)
    assert set(trials.stop_reason) == {"truncated"} and trials["diff"].isna().all()


def test_newer_openai_models_cache_the_newest_message(tmp_path):
    with MockServer(in_order(bash("true"), bash("true"), bash("true"))) as server:
        run(tmp_path, server, {"id": "openai/gpt-6-luna"})
    marked = ["breakpoint" in json.dumps(one) for one in server.calls[3].messages]
    assert [place for place, is_marked in enumerate(marked) if is_marked] == [0, 7, 10]
    sealed = [one.get("encrypted_content") for one in server.calls[3].messages]
    assert list(filter(None, sealed)) == ["sealed-0", "sealed-1", "sealed-2"]


def test_a_server_that_drops_old_steps_stops_the_run(tmp_path):
    def script(call):
        counted = {"prompt_tokens": 2050, "completion_tokens": 1}
        return (
            completion("right", usage=counted) if outputs(call) else calling(call, bash("seq 6000"))
        )

    with MockServer(script) as server, pytest.raises(BadInput, match="read only 2,050 tokens"):
        run(tmp_path, server)


def test_a_chat_model_loads_a_skill_reads_a_reference_and_keeps_both_in_a_dialogue(tmp_path):
    steps = in_order(skill("style"), ("Read", {"file_path": "references/word.md"}))
    tasks = [auto_task(0, turns=["Again?"])]
    with MockServer(lambda call: steps(call) if "tools" in call.body else "wrong") as server:
        trials = run(tmp_path, server, {"agent": False}, arms=DISCOVERED, tasks=tasks)
    assert trials.score.to_dict() == {"bare": 0, "skill": 1}
    assert (trials.activated["skill"], trials.attempts["skill"]) == (True, 4)
    assert [tool["function"]["name"] for tool in server.calls[-1].body["tools"]] == [
        "Skill",
        "Read",
    ]
    assert "style/references/word.md" in outputs(server.calls[-1])[0]
    assert "evals" not in outputs(server.calls[-1])[0]


def test_it_reads_a_projects_instructions_and_skills_and_an_injected_skills_files(tmp_path):
    write(tmp_path, {"ours/AGENTS.md": "Be brief.", "ours/.claude/skills/a/SKILL.md": "Do so."})
    arms = {"bare": {"files": "ours"}, "skill": {"skill": "style", "delivery": "injected"}}
    with MockServer(in_order(bash("sh ~/skill/scripts/say.sh"))) as server:
        assert run(tmp_path, server, arms=arms).score["skill"] == 1
    assert server.calls[0].system.endswith("- a: Do so.\n\nBe brief.")


def test_a_plugin_that_is_more_than_skills_is_refused(tmp_path):
    write(tmp_path, {"plug/hooks/hooks.json": "{}"})
    with MockServer(lambda call: "right") as server, pytest.raises(BadInput, match="only skills"):
        run(tmp_path, server, arms={"bare": {}, "skill": {"plugin": "plug"}})


def test_a_panel_sends_it_back_to_its_own_files(tmp_path):
    def script(call):
        if len(call.said) > 1:
            return calling(call, bash("mv a b")) if len(outputs(call)) == 1 else "right"
        return in_order(bash("touch a"), "wrong")(call)

    arms = {"bare": {}, "skill": {"panel": {"verifiers": [{"command": ["test", "-e", "b"]}]}}}
    with MockServer(script) as server:
        ours = run(tmp_path, server, arms=arms).loc["skill"]
    assert (ours.first_score, ours.score, ours.rounds) == (0, 1, 2)


def test_a_dry_run_calls_nothing(tmp_path):
    with MockServer(lambda call: Raw(500)) as server:
        path = write_benchmark(tmp_path, models=[served(server, agent=True)])
        assert benchmaker.run(path, tmp_path / "run", dry_run=True).score.notna().all()
    assert not server.calls


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"id": "local/any"}, "only for a hosted model"),
        ({"max_cost": 1, "prices": None}, "cannot be held to `max_cost`"),
        ({"tools": ["Read"]}, "cannot apply `tools`"),
    ],
)
def test_settings_that_cannot_hold_are_refused(tmp_path, model, words):
    with MockServer(lambda call: "right") as server, pytest.raises(BadInput, match=words):
        run(tmp_path, server, model)


@pytest.mark.parametrize(
    "front",
    [
        "description: Use it: now\nname: a",
        'description: "Use it: now"',
        "description: >-\n  Use it:\n\n  now\nmetadata:\n  description: no",
        "description: 'Use it:'\nwhen_to_use: now",
    ],
)
def test_a_description_is_read_as_agents_read_it(front):
    assert description_in(f"---\n{front}\n---\nBody") == "Use it: now"


def test_it_works_in_a_tasks_own_image(tmp_path):
    podman_image()
    write(tmp_path / "tasks/sums", HARBOR)

    def script(call):
        solve = "echo 42 > total" if "- sums:" in call.system else "true"
        return in_order(bash(f"{solve}; nothing-of-that-name"))(call)

    with MockServer(script) as server:
        settings = {"tasks": "tasks", "repeats": 1, "sandbox": "podman"}
        settings["arms"] = {"bare": {}, "skill": {"task_skills": True}}
        settings["models"] = [served(server, agent=True)]
        write(tmp_path, {"benchmark.yaml": json.dumps(settings)})
        trials = benchmaker.run(tmp_path, tmp_path / "run").set_index("arm")
    assert trials.score.to_dict() == {"bare": 0, "skill": 1}
    assert trials.answer.str.endswith("[Exit status 127]").all()


def test_a_grader_is_told_the_cost_of_every_step(tmp_path):
    with MockServer(in_order(bash("true"))) as server:
        run(tmp_path, server)
    with reading(tmp_path / "run") as ledger:
        answer = Conversation([ledger.attempts.reply(1, "turn/0")]).answer
    assert answer.cost_usd == pytest.approx(2 * CALL_USD)
