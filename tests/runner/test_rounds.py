"""Stopping early through the real runner, and the table that such a run leaves."""

import random

import pandas as pd
import pytest

import benchmaker
from benchmaker import BadInput, table
from benchmaker.runner.background import run_to_end
from benchmaker.runner.export import GrowingTable, read_trials
from benchmaker.runner.rescore import rescore
from benchmaker.spec.benchmark import read_benchmark
from tests.mock_server import Raw
from tests.runner.test_judging import prefers_right
from tests.scenario import SKILL, auto_task, query, served, skill_helps, write_benchmark

pytestmark = pytest.mark.usefixtures("quick_retries")


def helped(messages):
    return "right" if SKILL in messages[0]["content"] else "wrong"


def test_stopping_early_saves_calls_and_keeps_the_verdict(tmp_path, server):
    path, run = write_benchmark(tmp_path, server, 10, repeats=5), tmp_path / "run"
    trials = benchmaker.run(path, run, stop_early=True)
    assert benchmaker.uplift(trials).comparisons.verdict.item() == "helps"
    assert (trials.status == "not_needed").sum() == 100 - len(server.calls) >= 50
    assert benchmaker.run(path, run, stop_early=True).equals(trials)
    assert benchmaker.run(path, run).score.count() == len(server.calls) == 100


def test_the_rule_settles_for_the_smallest_effect_that_is_asked_for(tmp_path):
    def noisy(messages):
        return draws.choice(["right", "wrong"])

    draws, path = random.Random(1), write_benchmark(tmp_path, tasks=20, repeats=5)
    options = {"model": noisy, "concurrency": 1, "stop_early": True}
    trials = benchmaker.run(path, tmp_path / "run", smallest_effect=0.35, **options)
    assert benchmaker.uplift(trials, smallest_effect=0.35).comparisons.verdict.item() == "no-effect"
    with pytest.raises(BadInput, match="a share between 0 and 1"):
        benchmaker.run(path, tmp_path / "unspent", smallest_effect=5, **options)
    assert not (tmp_path / "unspent").exists()


def test_one_models_outage_or_resume_leaves_anothers_verdict_alone(tmp_path, server):
    server.script = lambda call: Raw(503) if call.body["model"] == "down" else skill_helps(call)
    models = [served(server, "down"), served(server, "up")]
    path, run = write_benchmark(tmp_path, tasks=10, repeats=3, models=models), tmp_path / "run"
    first = benchmaker.run(path, run, stop_early=True, patience=0.05)
    assert benchmaker.uplift(first).comparisons.verdict.tolist() == ["withheld", "helps"]
    server.script = skill_helps
    second = benchmaker.run(path, run, model="openai/down")
    assert benchmaker.uplift(second).comparisons.verdict.tolist() == ["helps", "helps"]
    assert second.groupby("model").score.count().tolist() == [60, 20]


def test_a_resume_takes_up_a_trial_that_failed_before_any_call(tmp_path):
    path, run = write_benchmark(tmp_path, tasks=10), tmp_path / "run"
    benchmaker.run(path, run, model=helped, stop_early=True)
    query(run, "DELETE FROM attempts WHERE trial = 1")
    query(run, "UPDATE trials SET status = 'grader_error' WHERE id = 1")
    assert benchmaker.run(path, run, model=helped, stop_early=True).status[0] == "completed"


def test_no_further_round_is_paid_for_while_the_judge_is_down(tmp_path, server):
    server.script = lambda call: Raw(503) if call.body["model"] == "judge" else "right"
    tasks = [auto_task(number, rubric="Be fair.") for number in range(2)]
    path = write_benchmark(tmp_path, server, tasks, judge=served(server, "judge"), repeats=5)
    assert benchmaker.run(path, tmp_path / "run", stop_early=True, patience=0.05).score.count() == 4


def test_the_tables_alone_give_the_runs_figures_and_warnings(tmp_path, server):
    """With two models, a judge, a panel, faults, early stops, reuse and a rescore at once."""

    def script(call):
        if "response_format" not in call.body:
            return (
                Raw(400) if call.said == ["Question 9?"] and not call.system else skill_helps(call)
            )
        return (
            prefers_right(call) if '"winner"' in call.said[0] else {"holds": True, "accept": True}
        )

    server.script, skill, run = script, {"skill": "skill.md"}, tmp_path / "run"
    tasks = [auto_task(number, rubric="Be fair.") for number in range(10)]
    tasks += [{"id": "007", "prompt": "Plan.", "statements": ["It plans."]}]
    fields = {
        "arms": {"bare": {}, "skill": skill, "+panel": {**skill, "panel": {"verifiers": 1}}},
        "models": [served(server, "a"), served(server, "b")],
        "judge": served(server, "b"),
        "repeats": 3,
    }
    path = write_benchmark(tmp_path, server, tasks, **fields)
    benchmaker.run(path, tmp_path / "earlier", profile="smoke")
    benchmaker.run(path, run, stop_early=True, reuse=tmp_path / "earlier")
    tasks[0]["checks"][0]["args"]["answer"] = "wrong"
    run_to_end(rescore(run, read_benchmark(write_benchmark(tmp_path, server, tasks, **fields))))

    trials = benchmaker.load(run)
    table.write_csv(trials, tmp_path / "trials.csv")
    table.write_csv(table.judgments_of(trials), tmp_path / "judgments.csv")
    alone = benchmaker.load(tmp_path / "trials.csv")
    summary = benchmaker.uplift(trials).summary()
    assert benchmaker.uplift(alone).summary() == summary
    assert all(summary[part] for part in ("panels", "judges", "ranking", "rescores"))
    assert summary["stopping"]["saved"]
    assert table.about(alone)["notes"] == ["The scorer was revised after results were seen."]


def test_reading_only_the_trials_that_have_begun_gives_the_whole_table(
    tmp_path, server, monkeypatch
):
    read, scored = GrowingTable.read, []

    def compared(self, ledger):
        found = read(self, ledger)
        pd.testing.assert_frame_equal(found, read_trials(ledger, texts=False), check_like=True)
        scored.append(found.score.count())
        return found

    monkeypatch.setattr(GrowingTable, "read", compared)
    server.script = lambda call: (
        prefers_right(call) if call.body["model"] == "judge" else skill_helps(call)
    )
    tasks = [auto_task(n) | {"rubric": "Be right."} if n % 2 else auto_task(n) for n in range(10)]
    for task in tasks:
        task.pop("tier", None)
    path = write_benchmark(tmp_path, server, tasks, repeats=3, judge=served(server, "judge"))
    benchmaker.run(path, tmp_path / "run", stop_early=True, precision=1)
    assert len(set(scored)) > 2
