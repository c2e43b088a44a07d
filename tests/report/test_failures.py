"""What there is to edit, and what stays out of sight until it is revealed."""

import json

import pytest

import benchmaker
from benchmaker import BadInput, api
from tests import inline
from tests.scenario import SKILL, auto_task, write_benchmark


def task(number, held_out=False):
    checks = [
        {"name": "includes_any", "args": {"patterns": [word]}, "label": f"says {word}"}
        for word in ("right", "polite")
    ]
    named = {"id": f"unseen{number}", "prompt": f"Unseen {number}?", "split": "held-out"}
    return auto_task(number, checks=checks, **named if held_out else {})


def shows_one(view):
    """Beyond the list of tasks that lack controls, which says nothing of their results."""
    return "nseen" in view.replace("t3, unseen4 and 6 more", "")


def script(call):
    if SKILL not in call.system or call.said[0].endswith("0?"):
        return f"Nothing on {call.said[0]}"
    return f"It is right, on {call.said[0]}"


@pytest.fixture
def repeats():
    return 2


@pytest.fixture
def path(tmp_path, server, repeats):
    server.script = script
    return write_benchmark(tmp_path, server, [task(n, n >= 4) for n in range(11)], repeats=repeats)


@pytest.mark.parametrize("repeats", [5])
def test_failures_are_grouped_by_check_with_an_example(path):
    benchmaker.run(path, run := path.parent / "run")
    shown = benchmaker.show(run, failures=True)
    assert shown.failures[["check", "failed", "trials", "baseline_failed"]].values.tolist() == [
        ["says polite", 20, 20, 20],
        ["says right", 5, 20, 20],
    ]
    assert "## says right: failed in 5 of 20 trials (baseline: 20 of 20)\nTasks: t0\n" in repr(
        shown
    )
    assert "  | Nothing on Question 0?" in repr(shown) and "7 held-out tasks" in repr(shown)


@pytest.mark.parametrize("repeats", [5])
def test_no_view_shows_a_held_out_tasks_own_results(path):
    run, both = path.parent / "run", path.parent / "both"
    views = [repr(api.run_and_report(path, run))]
    (path.parent / "skill.md").write_text("Other words.")
    views += [repr(api.run_and_report(path, run)), repr(benchmaker.show(run))]
    views += [repr(benchmaker.gate(run, against=f"{run}@1"))]
    views += [repr(api.compare(f"{run}@1", run, out=both))]
    files = ("report.html", "report.ipynb", "summary.json")
    views += [(folder / name).read_text() for folder in (run, both) for name in files]
    result = benchmaker.uplift(benchmaker.load(f"{run}@1"))
    views += [result.cells.to_csv(), result._repr_html_()]
    assert [view[:80] for view in views if shows_one(view)] == []
    assert result.comparisons.basis_tasks.item() == 7
    assert result.held_out.set_index("label").cells.to_dict() == {"helps": 6, "floor": 1}
    assert benchmaker.load(run).query("split == 'held-out'").answer.isna().all()


def test_an_edit_burns_no_held_out_task_and_revealing_does(path):
    def still_held_out():
        return benchmaker.uplift(benchmaker.run(path, run)).comparisons.basis_tasks.item()

    benchmaker.run(path, run := path.parent / "run")
    (path.parent / "skill.md").write_text(f"{SKILL} Please.")
    assert still_held_out() == 7
    with pytest.raises(BadInput, match="--reveal shows it, and burns it"):
        benchmaker.show(run, "unseen5")
    assert "It is right, on Unseen 5?" in repr(benchmaker.show(run, "unseen5", reveal=True))
    assert still_held_out() == 6
    assert "unseen10" in repr(benchmaker.show(f"{run}@1", reveal=True))
    assert still_held_out() == 0
    run = path.parent / "elsewhere"
    assert still_held_out() == 0


def test_a_run_of_the_held_out_tasks_alone_has_a_report(path):
    report = api.run_and_report(path, path.parent / "run", split="held-out")
    assert report.summary["comparisons"][0]["tasks"] == 7
    assert not shows_one(report.page.read_text())
    assert benchmaker.run(path, path.parent / "dev", split="development").task.nunique() == 4
    with pytest.raises(BadInput, match="--split"):
        benchmaker.run(path, path.parent / "other", split="tset")


def test_json_is_all_that_a_command_prints(path):
    run, site = path.parent / "run", path.parent / "site"
    commands = [
        ("check", path),
        ("run", path, "--out", run, "--dry-run"),
        ("run", path, "--out", run := run.with_name("real")),
        ("show", run, "--failures"),
        ("show", run, "t1"),
        ("gate", run),
        ("rescore", run),
        ("burn", path, "t1"),
        ("publish", run, "--to", site),
        ("gate", "nowhere"),
    ]
    found = {}
    for command in commands:
        done = inline.benchmaker(*command, "--json")
        found[command[0]] = found.get(command[0], {}) | json.loads(done.stdout)
        assert found[command[0]]["status"] == done.exit_code
    assert found["run"]["summary"]["comparisons"][0]["fixed_verdict"] == "helps"
    assert found["show"]["trials"][0]["task"] == "t1"
    assert "nowhere does not exist" in found["gate"]["warning"]
