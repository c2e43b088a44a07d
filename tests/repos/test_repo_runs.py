"""Whole runs of a repo task: panels, rescoring, and a task that no answer can pass."""

import asyncio
import json

import benchmaker
from benchmaker.runner.rescore import rescore
from benchmaker.spec.benchmark import read_benchmark
from tests.repo_tasks import calc_task, junit, write
from tests.scenario import query, served
from tests.support import program

# A shell line stands in for the tests, as it starts far sooner than pytest.
TASK = {
    "task.yaml": "test: grep -q + calc.py && cp tests/yes {report} || cp tests/no {report}",
    "hidden/tests/yes": junit(adds="system-out"),
    "hidden/tests/no": junit(adds="failure"),
}
FIXES_WHEN_TOLD = "if grep -q 'Use plus'; then sed -i 's/a - b/a + b/' calc.py; fi; echo Done."


def run(folder, files, **arms):
    program("bwrap")
    calc_task(folder / "tasks", files)
    agent = {"id": "command/agent", "command": ["sh", "-c", FIXES_WHEN_TOLD]}
    settings = {"tasks": "tasks", "models": [agent], "arms": {"bare": {}, **arms}, "repeats": 1}
    write(folder, {"benchmark.yaml": json.dumps(settings)})
    return benchmaker.run(folder, folder / "run").set_index("arm")


def test_panels_send_work_back_and_a_rescore_grades_both_answers_again(server, tmp_path):
    server.script = lambda call: {"accept": "a + b" in call.said[0], "reason": "Use plus."}
    check = "grep -q + calc.py && test ! -e tests/yes || { echo Use plus.; false; }"
    trials = run(
        tmp_path,
        TASK,
        checked={"panel": {"verifiers": [{"command": ["sh", "-c", check]}]}},
        reviewed={"panel": {"verifiers": 1, "model": served(server, "reviewer")}},
    )
    assert trials.score.to_dict() == {"bare": 0, "checked": 1, "reviewed": 1}
    assert trials.drop("bare")[["first_score", "rounds"]].values.tolist() == [[0, 2], [0, 2]]
    assert not any("test_more" in str(call.body) for call in server.calls)

    calls = query(tmp_path / "run", "SELECT count(*) FROM attempts")
    turned = {"task.yaml": TASK["task.yaml"].replace("-q +", "-q never")}
    write(tmp_path / "tasks/calc", turned)
    changes = asyncio.run(rescore(tmp_path / "run", read_benchmark(tmp_path))).changes
    assert {one.arm: (one.before, one.after) for one in changes} == {
        "checked": (1, 0),
        "reviewed": (1, 0),
    }
    assert query(tmp_path / "run", "SELECT count(*) FROM attempts") == calls


def test_nothing_is_spent_or_scored_on_a_task_that_its_own_solution_fails(tmp_path):
    trials = run(tmp_path, {**TASK, "hidden/tests/yes": junit(adds="error")}, other={})
    assert (list(trials.status), trials.score.count()) == (["grader_error"] * 2, 0)
    assert "own solution fails adds" in trials.error.iloc[0]
    assert not query(tmp_path / "run", "SELECT id FROM attempts")


def test_the_first_screen_says_where_no_test_could_be_planted(tmp_path):
    caveats = benchmaker.uplift(run(tmp_path, TASK, other={}).reset_index()).caveats
    assert any("No failing test could be planted in 1 task" in line for line in caveats)
