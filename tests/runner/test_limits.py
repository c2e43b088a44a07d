"""What a command may spend when nobody gave it a budget, and across a run's versions."""

import threading
import time

import pytest

import benchmaker
from benchmaker import BadInput, api
from tests import inline
from tests.cli.kernels import warm_for_batches
from tests.mock_server import completion
from tests.scenario import CALL_USD, auto_task, served, write_benchmark


def test_the_estimate_and_the_limit_come_before_the_first_call(tmp_path, server, capsys):
    said = []
    server.script = lambda _: said.append(capsys.readouterr().err) or "right"
    benchmaker.run(write_benchmark(tmp_path, server), tmp_path / "run", concurrency=1)
    assert "16 trials to run, for about $0.80. The limit is $10 for this command." in said[0]


def test_a_dear_plan_is_refused_until_a_budget_allows_it(tmp_path, server):
    path, run = write_benchmark(tmp_path, server, 60), tmp_path / "run"
    with pytest.raises(BadInput, match=r"about \$12.0.*nothing was spent.*`--budget 16`"):
        benchmaker.run(path, run)
    assert not server.calls
    with pytest.raises(BadInput, match="its run never began"):
        benchmaker.show(run)
    assert benchmaker.run(path, run, budget=16).score.count() == 240


@pytest.mark.parametrize("arm", ["skill", "judge"])
def test_a_dear_judge_is_counted_whatever_the_arms_are_called(tmp_path, server, arm):
    path = write_benchmark(
        tmp_path,
        server,
        tasks=[auto_task(0, statements=["It is kind."])],
        arms={"bare": {}, arm: {"skill": "skill.md"}},
        judge=served(server, "dear", prices={"input": 10_000, "output": 10_000}),
    )
    with pytest.raises(BadInput, match=r"about \$34\..*nothing was spent"):
        benchmaker.run(path, tmp_path / "run")
    assert not server.calls


def test_a_refused_edit_leaves_the_run_as_it_was(tmp_path, server):
    before = benchmaker.run(write_benchmark(tmp_path, server), run := tmp_path / "run")
    with pytest.raises(BadInput, match="nothing was spent"):
        benchmaker.run(write_benchmark(tmp_path, server, 300, repeats=20), run)
    assert benchmaker.load(run).equals(before)


def test_a_run_that_costs_more_than_it_seemed_stops_at_the_limit(tmp_path, server):
    usage = {"prompt_tokens": 100, "completion_tokens": 10_000}  # a dollar
    server.script = lambda _: completion("right", usage=usage)
    report = api.run_and_report(write_benchmark(tmp_path, server), tmp_path / "run", concurrency=2)
    assert report.status == 3 and "default limit of $10 is spent" in report.warning
    assert 10 <= len(server.calls) <= 11


def test_several_benchmarks_share_the_limit(tmp_path, server, monkeypatch):
    warm_for_batches(monkeypatch)
    usage = {"prompt_tokens": 100, "completion_tokens": 6000}
    server.script = lambda _: completion("right", usage=usage)
    paths = [write_benchmark(tmp_path / name, server) for name in "ab"]
    assert inline.benchmaker("run", *paths, "--out", tmp_path / "runs").exit_code == 2
    assert len(server.calls) == 16


def test_the_default_limit_holds_no_call_back(tmp_path, server):
    together = threading.Barrier(16, timeout=30)
    server.script = lambda _: f"{together.wait()}"
    trials = benchmaker.run(write_benchmark(tmp_path, server), tmp_path / "run", concurrency=16)
    assert trials.score.count() == 16


def test_a_fast_pace_does_not_carry_a_run_far_past_the_default_limit(tmp_path, server):
    """Calls of $0.20, which the plan took for far cheaper, and 200 of them allowed at once."""
    usage = {"prompt_tokens": 10, "completion_tokens": 1999}
    server.script = lambda call: time.sleep(0.3 * (call.number > 4)) or completion("a", usage=usage)
    path = write_benchmark(tmp_path, server, 15, repeats=5)
    assert 10 <= benchmaker.run(path, tmp_path / "run").cost_usd.sum() <= 10 + 16 * 0.2


def test_an_edit_does_not_reset_the_budget(tmp_path, server):
    model = served(server, max_tokens=10)
    path = write_benchmark(tmp_path, models=[model], budget={"usd": 20.5 * CALL_USD})
    for edit in range(3):
        (tmp_path / "skill.md").write_text(f"Edit {edit}.")
        benchmaker.run(path, tmp_path / "run")
    assert len(server.calls) == 20


def test_an_agents_plan_gives_its_worst_case(tmp_path, server):
    plan = api.plan(write_benchmark(tmp_path, models=[served(server, agent=True)]))
    assert "$32" in repr(plan) and "unknown" not in repr(plan)


def test_finishing_a_run_that_stopped_early_is_announced(tmp_path, server, cheap, capsys):
    path, run = write_benchmark(tmp_path, server, 20, repeats=5), tmp_path / "run"
    benchmaker.run(path, run, stop_early=True)
    paid = len(server.calls)
    capsys.readouterr()
    benchmaker.run(path, run)
    assert f"{200 - paid} trials to run" in capsys.readouterr().err


def test_a_plan_allows_for_the_answers_that_are_saved(tmp_path, server, monkeypatch):
    monkeypatch.chdir(tmp_path)
    benchmaker.run(path := write_benchmark(tmp_path / "b", server))
    (tmp_path / "b/skill.md").write_text("Other words.")
    assert "With the answers in runs/b, there are 8 trials to run" in repr(api.plan(path))
