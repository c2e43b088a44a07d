"""The judge's one finding on each statement of a skill's evals, in a batch."""

import json

import benchmaker
from tests.batch.support import benchmark, hosted, sizes


def test_each_statement_is_sorted_by_one_call(tmp_path, server):
    def script(call):
        found = {"holds": True, "demands_nothing": "was loaded.\n" in call.said[0]}
        return found if "JSON object" in call.said[0] else "Hello."

    server.script = script
    path = benchmark(tmp_path, server, judge=hosted(server, name="judge"))
    path.write_text(path.read_text().replace("tasks.yaml", "evals.json"))
    evals = [{"prompt": "Greet.", "expectations": ["The skill was loaded.", "It greets."]}]
    (tmp_path / "evals.json").write_text(json.dumps(evals))
    trials = benchmaker.run(path, tmp_path / "run", batch=True)
    assert (sizes(server), trials.score.tolist()) == ([4, 2, 4], [1] * 4)
