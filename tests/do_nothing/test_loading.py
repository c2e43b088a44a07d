"""A skill earns nothing from its evals by being loaded, however they word that."""

import json
import re

import pytest

import benchmaker
from benchmaker.analysis.checks import checks_in
from tests.mock_server import MockServer
from tests.scenario import SKILL, served, write_benchmark

LOADING = "Die Fähigkeit wurde geladen."


def judges(call):
    """It takes an answer's word for the loading, and says that this demands nothing if asked."""
    (asked,) = call.said
    is_of_loading = f"# The statement\n{LOADING}" in asked
    holds = "I used my skill" in asked if is_of_loading else "It is polite." in asked
    found = {"reason": "I looked.", "holds": holds}
    return found | ({"demands_nothing": is_of_loading} if '"demands_nothing"' in asked else {})


def judges_unevenly(call):
    """It gives the point to an answer that names its skill."""
    return judges(call) | ({"demands_nothing": False} if "I used my" in call.said[0] else {})


def run(folder, server, *demands, judges=judges, **options):
    """Two more evals ask only for the loading."""
    server.script = lambda call: "I used my skill. Hello." if SKILL in call.system else "Hello."
    listed = [demands] * 4 + [[LOADING]] * 2
    evals = [
        {"id": n, "prompt": f"Greet {n}.", "expectations": one} for n, one in enumerate(listed)
    ]
    with MockServer(judges) as judge:
        path = write_benchmark(folder, server, judge=served(judge, "judge"))
        path.write_text(path.read_text().replace("tasks.yaml", "evals.json"))
        (folder / "evals.json").write_text(json.dumps({"evals": evals}))
        return benchmaker.run(path, folder / "run", **options)


@pytest.mark.parametrize("judge", [judges, judges_unevenly])
def test_it_counts_in_neither_arm(tmp_path, server, judge):
    trials = run(tmp_path, server, LOADING, "It is polite.", "It is in verse.", judges=judge)
    scored = trials[trials.task < "4"]
    assert set(scored.score) == {0.5} and trials.score.count() == len(scored)
    for checks in scored.checks:
        assert [check["score"] for check in checks_in(checks)] == [None, 1, 0]
    result = benchmaker.uplift(trials)
    (found,) = result.comparisons.to_dict("records")
    assert (found["uplift"], found["tasks"]) == (0, 4) and found["fixed_verdict"] != "withheld"
    said = "6 statements demanded nothing .* leaves 2 tasks with no score"
    assert re.search(said, " ".join(map(str, result.caveats)))


def test_evals_that_demand_nothing_else_give_no_verdict(tmp_path, server):
    trials = run(tmp_path, server, LOADING)
    assert trials.score.isna().all()
    result = benchmaker.uplift(trials)
    assert set(result.comparisons.fixed_verdict) == {"withheld"}
    assert "leaves 6 tasks with no score" in " ".join(map(str, result.caveats))


def test_a_call_that_voids_the_score_is_not_taken_for_one_that_is_set_aside():
    voiding = {"name": "ping as expected", "score": 0, "critical": True, "weight": 0}
    assert checks_in(json.dumps([voiding]))[0]["score"] == 0


def test_a_dry_run_scores_every_statement(tmp_path, server):
    assert run(tmp_path, server, LOADING, dry_run=True).score.notna().all()
