"""The examples of a file and of a process, with the real agents against a scripted model."""

from shutil import copytree

import pytest
import yaml

from benchmaker.resources import EXAMPLES
from benchmaker.spec.benchmark import read_benchmark
from tests.agents.scripted_api import offline, run
from tests.work.support import try_checks

TEST = "echo 'from shop import *\ndef test(): assert shipping(50) == 0' > test_shop.py"
SCRIPTS = {
    "expense-workbook": ['python "$(find ~ -name build.py)" data/*.csv expenses.xlsx'],
    "test-first": [TEST, "python -m pytest", "sed -i 's/> 50/>= 50/' shop.py"],
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_its_controls_score_as_declared(name):
    tested = [try_checks(task) for task in read_benchmark(EXAMPLES / "benchmarks" / name).tasks]
    assert [(one.scored, one.findings) for one in tested] == [(5, [])] * 3


@pytest.mark.parametrize("cli", ["claude", "codex"])
@pytest.mark.parametrize(("name", "bare"), [("expense-workbook", 0), ("test-first", 1)])
def test_an_agent_is_graded_on_what_it_did(tmp_path, cli, name, bare):
    """Both arms play one script, so the bare arm fails only where it needs the skill's files."""
    folder = copytree(EXAMPLES / "benchmarks" / name, tmp_path / "benchmarks" / name)
    copytree(EXAMPLES / "skills" / name, tmp_path / "skills" / name)
    tasks = folder / "tasks.yaml"
    tasks.write_text(yaml.safe_dump(yaml.safe_load(tasks.read_text())[:1]))
    benchmark = yaml.safe_load((folder / "benchmark.yaml").read_text()) | {"repeats": 1}
    script = [*(("shell", command) for command in SCRIPTS[name]), ("say", "Done.")]
    trials, _ = offline(run, cli, script, folder, benchmark)
    assert {trial["arm"]: trial["score"] for trial in trials} == {"bare": bare, "skill": 1}
    assert all('"Bash"' in trial["calls_made"] for trial in trials)


def test_the_mocked_service_is_graded_by_its_calls(tmp_path):
    folder = copytree(EXAMPLES / "benchmarks/refund-desk", tmp_path / "benchmarks/refund-desk")
    copytree(EXAMPLES / "skills/refund-desk", tmp_path / "skills/refund-desk")
    assert not [
        found for task in read_benchmark(folder).tasks for found in try_checks(task).findings
    ]
    benchmark = yaml.safe_load((folder / "benchmark.yaml").read_text()) | {"repeats": 1}
    del benchmark["budget"]
    script = [("mcp", "shop", "get_order", {"order": "101"})]
    script += [("mcp", "shop", "refund", {"order": "101", "cents": 3200}), ("say", "Done.")]
    trials, _ = offline(run, "built-in", script, folder, benchmark)
    scores = {(trial["task"], trial["score"]) for trial in trials}
    assert scores == {("discounted", 1), ("partly-refunded", 0.5), ("already-refunded", 0)}
    assert all('"paid_cents": 3200' in trial["transcript"] for trial in trials)
