"""Skills that do nothing, in the built-in agent's loop: its limits, its retries and its resumes."""

from collections import Counter

import pytest

import benchmaker
from tests.do_nothing.test_sending import NOTHING, TASKS, assert_no_effect
from tests.mock_server import MockServer, Raw, completion
from tests.repo_tasks import write
from tests.scenario import served, write_benchmark
from tests.support import program
from tests.tool_calls import bash, calling, in_order, outputs, skill

pytestmark = pytest.mark.usefixtures("cheap")

SKILL = f"---\nname: nice\ndescription: For anything.\n---\n{NOTHING}"


def run(folder, server, **settings):
    program("bwrap")
    write(folder, {"skill.md": SKILL})
    model = served(server, agent=True, sandbox={"network": False}, **settings)
    path = write_benchmark(folder, tasks=TASKS, models=[model], repeats=1)
    return benchmaker.run(path, folder / "run", patience=1, concurrency=2)


def has_skill(call):
    return "- nice:" in call.system


def interrupting(script, due):
    """Turns away the first call of each trial that is `due`, which leaves it for a resume."""
    hit = set()

    def interrupted(call):
        if due(call) and (trial := (call.said[0], has_skill(call))) not in hit:
            hit.add(trial)
            return Raw(400, {"error": "not now"})
        return script(call)

    return interrupted


def test_loading_it_or_a_broken_call_is_no_free_turn(tmp_path):
    def script(call):  # the model needs three turns to think, whatever it does in them
        if len(outputs(call)) >= 2:
            return "right"
        idle = [skill("nice"), ("Bash", {})][len(outputs(call))]
        return calling(call, idle if has_skill(call) else bash("true"))

    with MockServer(script) as server:
        trials = run(tmp_path, server, max_turns=2)
    assert set(trials.score) == {0}
    assert_no_effect(trials)


@pytest.fixture
def rejections_stop_nothing(monkeypatch):
    monkeypatch.setattr("benchmaker.runner.scheduler.REJECTED_FROM_THE_START", TASKS + 1)


def test_a_resume_gives_no_new_turns(tmp_path, rejections_stop_nothing):
    script = in_order(bash("true"), bash("true"), bash("true"), "right")
    with MockServer(
        interrupting(script, lambda c: has_skill(c) and len(outputs(c)) == 2)
    ) as server:
        assert run(tmp_path, server, max_turns=3).score.isna().sum() == TASKS
        trials = run(tmp_path, server, max_turns=3)
    assert set(trials.score) == {0} and set(trials.turns) == {3}


def test_a_resumed_baseline_finds_all_that_it_left(tmp_path, rejections_stop_nothing):
    """A file that it made at random is as it saw it, and one outside the workspace is there."""
    first = "echo right > /tmp/word; n=$(date +%N); echo $n | tee $n.txt; echo once >> log"

    def script(call):
        if len(seen := outputs(call)) == 1:
            same = f'[ "$(cat *.txt log)" = "{seen[0]}\nonce" ]'
            return calling(call, bash(f"{same} && cat /tmp/word"))
        return seen[-1] if seen else calling(call, bash(first))

    with MockServer(interrupting(script, lambda c: not has_skill(c) and outputs(c))) as server:
        assert run(tmp_path, server).score.isna().sum() == TASKS
        trials = run(tmp_path, server)
    assert set(trials.score) == {1}


def test_a_step_that_is_tried_again_is_a_second_chance_that_is_counted(tmp_path):
    tries = Counter()

    def script(call):
        if not outputs(call):
            return calling(call, bash("echo once >> log"))
        tries[call.said[0]] += has_skill(call)
        if has_skill(call) and tries[call.said[0]] == 1:
            return completion("wrong", "error")
        return "right" if has_skill(call) else "wrong"

    with MockServer(script) as server:
        trials = run(tmp_path, server)
    assert set(trials["diff"].str.count("once")) == {1}
    assert_no_effect(trials)


def test_failing_trials_do_not_drop_out_when_the_context_is_full(tmp_path):
    def script(call):
        if call.said[0] < "Question 4":
            return "right"
        if has_skill(call) and outputs(call):
            return Raw(400, {"error": {"code": "context_length_exceeded"}})
        return in_order(bash("true"), "wrong")(call)

    with MockServer(script) as server:
        trials = run(tmp_path, server)
    assert trials.groupby("arm").score.mean().to_dict() == {"bare": 0.5, "skill": 0.5}
    assert_no_effect(trials)
