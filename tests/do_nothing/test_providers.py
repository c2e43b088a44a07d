"""What a provider does must not pass for what a skill does."""

import time

import pytest

import benchmaker
from benchmaker import BadInput
from benchmaker.options import Options
from benchmaker.studies import triggers
from tests import inline
from tests.mock_server import Raw, completion
from tests.repo_tasks import write
from tests.scenario import SKILL, auto_task, served, write_benchmark
from tests.subjects.test_provider_replies import error
from tests.subjects.test_responses import DISCOVERED
from tests.tool_calls import calling, outputs, skill


def run(folder, server, model=None, tasks=4, **options):
    models = [served(server) | (model or {})]
    path = write_benchmark(folder, None, tasks, models=models, arms=DISCOVERED)
    return benchmaker.run(path, folder / "run", **options)


def after_loading(reply):
    def script(call):
        if "tools" not in call.body:
            return "right"
        return reply if outputs(call) else calling(call, skill("skill"))

    return script


@pytest.mark.parametrize(
    ("refusal", "fix"),
    [
        (error(429, "Request too large for m on tokens per min (TPM)"), "the account's limit"),
        (
            error(413, "Request too large for m on tokens per minute (TPM)"),
            "lower its `max_tokens`",
        ),
        (error(400, "Budget has been exceeded!", type="budget_exceeded"), "budget at the gateway"),
        (error(400, '"auto" tool choice requires --enable-auto-tool-choice'), "start vLLM with"),
        (error(400, "library/gemma does not support tools"), "cannot call tools"),
    ],
)
def test_a_fault_that_will_recur_stops_the_run_and_scores_nothing(
    tmp_path, server, capsys, refusal, fix
):
    server.script = after_loading(refusal)
    trials = run(tmp_path, server, tasks=20, concurrency=1)
    assert trials[trials.arm == "skill"].score.isna().all() and len(server.calls) <= 4
    said = capsys.readouterr().err
    assert fix in said and "resume" not in said


def test_an_arm_that_is_refused_for_an_unknown_reason_stops_the_command(tmp_path, server):
    server.script = lambda call: error(400, "No.") if SKILL in call.system else "right"
    path = write_benchmark(tmp_path, server, 40)
    done = inline.benchmaker("run", path, "--out", tmp_path / "run", "--concurrency", 1)
    assert done.exit_code == 3 and len(server.calls) <= 10
    assert "refuses every call of `skill`" in done.stderr and "same command" not in done.stderr


@pytest.mark.parametrize(
    "words",
    ["This model's maximum prompt length is 131072", "Input is too long for requested model."],
)
def test_a_real_overflow_is_the_arms_own_outcome(tmp_path, server, words):
    server.script = after_loading(error(400, words))
    trials = run(tmp_path, server).query("arm == 'skill'")
    assert set(zip(trials.score, trials.stop_reason, strict=True)) == {(0, "truncated")}


@pytest.mark.parametrize(
    "block",
    [
        error(400, "Blocked: PROHIBITED_CONTENT", code=400),
        error(400, "The prompt triggered the content management policy.", code="content_filter"),
        error(403, "It requires moderation. Your input was flagged for violence.", code=403),
    ],
)
def test_a_content_block_is_a_refusal_and_is_not_asked_again(tmp_path, server, block):
    server.script = lambda call: block
    forbids = {"name": "forbidden_chars", "args": {"chars": "z"}}
    path = write_benchmark(tmp_path, server, [auto_task(0, checks=[forbids])])
    benchmaker.run(path, tmp_path / "run")
    trials = benchmaker.run(path, tmp_path / "run")
    assert set(zip(trials.score, trials.stop_reason, strict=True)) == {(0, "refusal")}
    assert len(server.calls) == 4


def test_a_firewalls_page_is_no_refusal(tmp_path, server):
    server.script = lambda call: Raw(403, b"<html>Request blocked by content policy</html>")
    with pytest.raises(BadInput, match="was refused"):
        run(tmp_path, server)


@pytest.mark.parametrize(
    "slip",
    [
        completion(None, "function_call_filter: MALFORMED_FUNCTION_CALL"),
        error(400, "Failed to call a function.", code="tool_use_failed", failed_generation="<f"),
    ],
)
@pytest.mark.parametrize(("slips", "score", "turns"), [(1, 1, 2), (9, 0, 3)])
def test_a_malformed_call_costs_a_turn(tmp_path, server, slip, slips, score, turns):
    server.script = lambda call: (
        slip if "tools" in call.body and len(call.said) <= slips else "right"
    )
    trials = run(tmp_path, server, {"max_turns": 3}).query("arm == 'skill'")
    assert set(zip(trials.score, trials.turns, strict=True)) == {(score, turns)}
    assert trials.failed_attempts.sum() == 0


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "Skill", "arguments": {"skill": "sums"}}\n</tool_call>',
        '```json\n{"name": "Skill", "parameters": {"skill": "sums"}}\n```',
        "<function=Skill>sums</function>",
    ],
)
def test_calls_that_come_back_as_text_are_not_misses(tmp_path, server, quick_retries, text):
    server.script = lambda call: text
    files = {"sums/SKILL.md": "---\nname: sums\ndescription: Adds.\n---\nAdd."}
    write(tmp_path, files | {"q.json": '[{"query": "1+1", "should_trigger": true}]'})
    what = {"skills": [tmp_path / "sums"], "queries": [tmp_path / "q.json"]}
    with pytest.raises(BadInput, match="returns tool calls as text"):
        triggers.STUDY.measure(what, tmp_path / "r", Options(model=served(server)))


def test_deepseek_gets_its_reasoning_back_in_a_dialogue(tmp_path, server):
    def script(call):
        wants_skill = "tools" in call.body and not outputs(call)
        reply = calling(call, skill("skill")) if wants_skill else completion("right")
        reply.body["choices"][0]["message"]["reasoning_content"] = "Hm."
        return reply

    server.script = script
    trials = run(tmp_path, server, {"id": "deepseek/deepseek-flash"}, [auto_task(0, turns=["So?"])])
    last = max((call.messages for call in server.calls), key=len)
    assert [one["reasoning_content"] for one in last if one["role"] == "assistant"] == ["Hm."] * 2
    assert trials.score.tolist() == [1] * 4


def test_what_only_claude_code_fills_in_is_pointed_out(tmp_path, server):
    write(tmp_path, {"skill.md": "Fix $ARGUMENTS. Now: !`git status`"})
    said = repr(benchmaker.check(write_benchmark(tmp_path, server)))
    assert "has $ARGUMENTS, !`git status`, which Claude Code fills in" in said


@pytest.mark.parametrize("answer", ['{"name": "Skill matrix", "rows": 2}', "name: a\nuse: Read"])
def test_an_answer_that_names_a_tool_is_no_call(tmp_path, server, answer):
    server.script = after_loading(answer)
    trials = run(tmp_path, server).query("arm == 'skill'")
    assert set(zip(trials.answer, trials.turns, strict=True)) == {(answer, 2)}


@pytest.mark.parametrize(
    "refusal",
    [
        error(403, "User is not authorized to perform: bedrock:ApplyGuardrail"),
        error(403, "Your account has been flagged, and this key is suspended."),
        error(400, "Too many tokens, please wait before trying again.", type="ThrottlingException"),
        Raw(413, b"<html>413 Request Entity Too Large</html>"),
    ],
)
def test_a_limit_of_the_account_or_the_gateway_is_never_scored(tmp_path, server, refusal):
    server.script = after_loading(refusal)
    trials = run(tmp_path, server, concurrency=1, patience=0)
    assert trials[trials.arm == "skill"].score.isna().all()


def test_quick_rejections_do_not_stop_an_arm_that_is_slow_to_answer(tmp_path, server):
    def script(call):
        if int(call.said[0].split()[1][:-1]) % 2:
            return error(400, "prompt is too long")
        time.sleep(0.2)
        return "right"

    server.script = script
    trials = benchmaker.run(write_benchmark(tmp_path, server, 16, repeats=1), tmp_path / "run")
    assert trials.score.count() == 16
