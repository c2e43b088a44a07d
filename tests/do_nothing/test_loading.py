"""A skill earns nothing from its evals by being loaded, however they word that."""

import json

import benchmaker
from benchmaker.analysis.checks import checks_in
from tests.do_nothing.test_reading import assert_no_effect_is_found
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


def run(folder, server, *demands, **options):
    server.script = lambda call: "I used my skill. Hello." if SKILL in call.system else "Hello."
    evals = [{"id": n, "prompt": f"Greet {n}.", "expectations": demands} for n in range(4)]
    with MockServer(judges) as judge:
        path = write_benchmark(folder, server, judge=served(judge, "judge"))
        path.write_text(path.read_text().replace("tasks.yaml", "evals.json"))
        (folder / "evals.json").write_text(json.dumps({"evals": evals}))
        return benchmaker.run(path, folder / "run", **options)


def test_it_counts_in_neither_arm(tmp_path, server):
    trials = run(tmp_path, server, LOADING, "It is polite.", "It is in verse.")
    assert_no_effect_is_found(trials)
    assert set(trials.score) == {0.5}
    assert [check["score"] for check in checks_in(trials.checks.iloc[0])] == [None, 1, 0]


def test_an_eval_that_demands_nothing_else_has_no_score(tmp_path, server):
    trials = run(tmp_path, server, LOADING)
    assert trials.score.isna().all()
    assert trials.error.str.contains("demands nothing of an answer").all()


def test_a_dry_run_scores_every_statement(tmp_path, server):
    assert run(tmp_path, server, LOADING, dry_run=True).score.notna().all()
