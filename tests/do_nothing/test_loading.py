"""A skill earns nothing from its evals by being loaded, however they word that."""

import json
import re

import pytest

import benchmaker
from benchmaker import BadInput
from benchmaker.analysis.checks import checks_in
from benchmaker.grading.verdicts import TRIES
from tests.mock_server import MockServer
from tests.scenario import SKILL, served, write_benchmark

LOADING = "Die Fähigkeit wurde geladen."
DEMANDS = LOADING, "It is polite.", "It is in verse."


def judges(call):
    """Asked about an answer, it takes the answer's word for the loading."""
    (asked,) = call.said
    if '"demands_nothing"' in asked:
        return {"reason": "I read it.", "demands_nothing": LOADING in asked}
    is_of_loading = f"# The statement\n{LOADING}" in asked
    holds = "I used my skill" in asked if is_of_loading else "It is polite." in asked
    return {"reason": "I looked.", "holds": holds}


@pytest.fixture
def judge():
    with MockServer(judges) as running:
        yield running


@pytest.fixture
def benchmark(tmp_path, server, judge):
    """Four evals have these demands, and two more ask only for the loading."""
    server.script = lambda call: "I used my skill. Hello." if SKILL in call.system else "Hello."

    def write(*demands):
        listed = enumerate([demands] * 4 + [[LOADING]] * 2)
        evals = [{"id": n, "prompt": f"Greet {n}.", "expectations": one} for n, one in listed]
        path = write_benchmark(tmp_path, server, judge=served(judge, "judge"))
        path.write_text(path.read_text().replace("tasks.yaml", "evals.json"))
        (tmp_path / "evals.json").write_text(json.dumps({"evals": evals}))
        return path

    return write


def test_it_counts_in_neither_arm(tmp_path, benchmark):
    trials = benchmaker.run(benchmark(*DEMANDS), tmp_path / "run")
    scored = trials[trials.task < "4"]
    assert set(scored.score) == {0.5} and trials.score.count() == len(scored)
    for checks in scored.checks:
        assert [check["score"] for check in checks_in(checks)] == [None, 1, 0]
    result = benchmaker.uplift(trials)
    (found,) = result.comparisons.to_dict("records")
    assert (found["uplift"], found["tasks"]) == (0, 4) and found["fixed_verdict"] != "withheld"
    said = "some statements demand nothing .* no score for 2 tasks"
    assert re.search(said, " ".join(map(str, result.caveats)))


def test_a_statement_is_sorted_once_for_every_arm_and_version(tmp_path, benchmark, judge):
    path, run = benchmark(*DEMANDS), tmp_path / "run"
    benchmaker.run(path, run)
    sorting = [call.said[0] for call in judge.calls if '"demands_nothing"' in call.said[0]]
    assert (len(sorting), len(judge.calls)) == (3, 3 + 16 * 2)
    assert not any("Hello." in asked for asked in sorting)

    judge.script = lambda call: judges(call) | {"demands_nothing": False}
    (tmp_path / "skill.md").write_text(f"{SKILL} Be brief.")
    assert set(benchmaker.run(path, run).score.dropna()) == {0.5}
    assert set(benchmaker.run(path, tmp_path / "other", reuse=run).score.dropna()) == {0.5}
    assert len(judge.calls) == 3 + 24 * 2

    assert set(benchmaker.run(path, run, fresh=True).score) > {0, 1}
    with pytest.raises(BadInput, match="4 tasks are changed"):
        benchmaker.compare(tmp_path / "other", run, out=tmp_path / "both")


def test_a_reply_that_does_not_sort_is_no_finding_and_is_paid_for_once(tmp_path, benchmark, judge):
    judge.script = lambda call: {"reason": "It is only about loading."}
    trials = benchmaker.run(benchmark(*DEMANDS), tmp_path / "run")
    assert trials.score.isna().all() and len(judge.calls) == TRIES


def test_an_ablation_does_not_wait_for_the_scores_of_such_evals(tmp_path, benchmark, judge):
    path = benchmark(*DEMANDS)
    (tmp_path / "skill.md").write_text(f"# One\n\n{SKILL}\n\n# Two\n\nBe brief.\n")
    done = benchmaker.ablate(path, tmp_path / "run", budget=100)
    assert "withheld" not in {row["label"] for row in done.summary["sections"]}
    assert sum('"demands_nothing"' in call.said[0] for call in judge.calls) == len(DEMANDS)


def test_evals_that_demand_nothing_else_give_no_verdict(tmp_path, benchmark):
    trials = benchmaker.run(benchmark(LOADING), tmp_path / "run")
    assert trials.score.isna().all()
    result = benchmaker.uplift(trials)
    assert set(result.comparisons.fixed_verdict) == {"withheld"}
    assert "no score for 6 tasks" in " ".join(map(str, result.caveats))


def test_a_call_that_voids_the_score_is_not_taken_for_one_that_is_set_aside():
    voiding = {"name": "ping as expected", "score": 0, "critical": True, "weight": 0}
    assert checks_in(json.dumps([voiding]))[0]["score"] == 0


def test_a_dry_run_scores_every_statement(tmp_path, benchmark):
    assert benchmaker.run(benchmark(*DEMANDS), tmp_path / "run", dry_run=True).score.notna().all()
