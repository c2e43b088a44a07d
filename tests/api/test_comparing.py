import json
import re

import numpy as np
import pandas as pd
import pytest

import benchmaker
from benchmaker import report
from benchmaker.api.comparing import read_versions
from benchmaker.errors import BadInput
from benchmaker.report import versions as shown
from tests import inline
from tests.cli.kernels import warm_for_batches
from tests.report import worlds
from tests.scenario import write_benchmark


def run_of(skill, bare=0.2, tasks=12, seed=0, **more):
    """A rate may be a function of the task's number."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {"task": f"t{task}", "arm": arm, "model": "m", "task_identity": f"{task}", **more}
        | {"score": float(random.random() < (rate(task) if callable(rate) else rate))}
        for arm, rate in (("bare", bare), ("skill", skill))
        for task in range(tasks)
        for _ in range(5)
    )


@pytest.fixture
def versions(tmp_path):
    def read(*tables, **options):
        for number, trials in enumerate(tables, 1):
            trials.to_csv(tmp_path / f"{number}.csv", index=False)
        runs = [f"v{number + 1}={tmp_path / f'{number + 1}.csv'}" for number in range(len(tables))]
        return read_versions(runs, **options)[0]

    return read


def test_real_runs_are_ranked_with_their_tasks_and_their_diff(server, tmp_path):
    server.script = lambda call: "right" if call.said[0][-2] in call.system else "wrong"
    texts = {"v1": "Know\n0\n1", "v2": "Know\n1\n2\n3\n4\n5\n<script>alert()</script>"}
    for name, text in texts.items():
        path = write_benchmark(tmp_path / name, server, tasks=6, repeats=5)
        path.with_name("skill.md").write_text(text)
        benchmaker.run(path, tmp_path / "runs" / name, patience=1)
    calls, out = len(server.calls), tmp_path / "out"
    said = inline.benchmaker("compare", tmp_path / "runs/v1", tmp_path / "runs/v2", "--out", out)
    assert "v2 is better overall, but worse in part, than v1" in said.output
    assert "+50.0 points" in said.output
    assert "broke: t0" in said.output
    assert "fixed: t2 (beyond chance), t3" in said.output
    page = (out / "report.html").read_text()
    assert '<span class="bad">-0</span>' in page
    assert "+&lt;script&gt;alert()" in page
    assert [row["arm"] for row in json.loads((out / "summary.json").read_text())["ranks"]] == [
        "v2",
        "v1",
    ]
    assert len(server.calls) == calls
    with pytest.raises(BadInput, match="holds results"):
        benchmaker.compare(tmp_path / "runs/v1", tmp_path / "runs/v2", out=tmp_path / "runs/v1")


def test_three_versions_and_a_text_that_was_not_kept(versions):
    found = versions(run_of(0.3), run_of(0.9, seed=1), run_of(0.4, seed=2))
    assert list(found.steps.fixed_verdict) == ["better", "worse"]
    assert list(found.ranks.fixed_verdict) == ["leads", "behind", "behind"]
    assert "v2 scores highest of 3 versions" in found.sentences[0]
    assert "the text of v1 and v2 was not kept" in shown.steps(found, {}).html


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda trials: trials[trials.task != "t3"], "missing from a later version: `t3`"),
        (lambda trials: trials.replace({"task_identity": {"3": "new"}}), "changed .*: `t3`"),
        (lambda trials: trials.assign(weight=1 + (trials.task == "t3")), "changed .*: `t3`"),
    ],
)
def test_a_task_that_is_gone_or_changed_must_be_allowed(versions, edit, words):
    tables = run_of(0.5, weight=1), edit(run_of(0.5, seed=1, weight=1))
    with pytest.raises(BadInput, match=words):
        versions(*tables)
    found = versions(*tables, allow_changed_tasks=True)
    assert found.steps.tasks[0] == 11
    assert "`t3`" in found.caveats[0]


def test_another_tools_changed_checks_are_noticed(versions):
    def graded(last):
        trials = run_of(0.5).drop(columns="task_identity")
        names = np.where(trials.task == "t3", last, "Is brief")
        return trials.assign(checks=[json.dumps([{"name": name, "score": 1}]) for name in names])

    with pytest.raises(BadInput, match=r"1 task is changed .*`t3`"):
        versions(graded("Is right"), graded("Says anything"))


def test_easy_new_tasks_do_not_lift_a_version(versions):
    later = run_of(lambda task: 1 if task >= 12 else 0.5, tasks=30, seed=1)
    found = versions(run_of(0.5), later)
    assert (found.steps.tasks[0], found.steps.fixed_verdict[0]) == (12, "inconclusive")
    assert "18 tasks are new" in found.caveats[0]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"simulated": True}, "v2 is a dry run"),
        ({"profile": "smoke"}, "v2 is a smoke run"),
        ({"model": "other"}, "No model ran every version"),
    ],
)
def test_runs_that_cannot_be_compared(versions, more, words):
    with pytest.raises(BadInput, match=words):
        versions(run_of(0.3), run_of(0.9, **more))


def test_a_gain_that_something_else_explains_has_no_verdict(versions):
    earlier = run_of(0.3, served_model="m-1")
    thin = run_of(0.9, seed=1)
    for later, words in (
        (run_of(0.9, seed=1, served_model="m-2"), "v2 was answered by m-2"),
        (run_of(0.9, bare=0.8, seed=1), "the baseline moved"),
        (thin.assign(score=thin.score.mask(thin.task > "t5")), "were scored"),
    ):
        found = versions(earlier, later)
        assert words in found.sentences[0]
        assert "withheld" in set(found.ranks.fixed_verdict) & set(found.steps.fixed_verdict)


def test_a_published_copy_pairs_with_its_run(versions):
    runs = (run_of(rate, seed=seed) for seed, rate in enumerate((0.2, 0.9)))
    earlier, later = (each.assign(task="What is " + each.task) for each in runs)
    found = versions(report.public(earlier, transcripts=False), later)
    assert (found.steps.tasks[0], found.steps.fixed_verdict[0]) == (12, "better")


def test_a_run_of_several_benchmarks_ends_with_their_overview(server, tmp_path, monkeypatch):
    warm_for_batches(monkeypatch)
    good = write_benchmark(tmp_path / "good", server)
    broken = write_benchmark(tmp_path / "broken", server, repeats="many")
    said = inline.benchmaker("run", good, broken, "--out", tmp_path / "runs")
    *_, first, second, page = said.stdout.splitlines()
    assert first.startswith("broken")
    assert second.split()[:3] == ["good", "helps", "+100.0"]
    assert 'href="good/report.html"' in (tmp_path / "runs/overview.html").read_text()
    assert (page.startswith("Overview: "), said.exit_code) == (True, 2)


@pytest.mark.parametrize(
    ("bare", "skill", "word", "passes"),
    [
        (0.3, 0.9, "is better than", True),
        (0.3, 0.1, "is worse than", False),
        (0.3, 0.5, "cannot yet be told from", True),
        (0.8, 0.95, "There is no verdict", True),  # the model got better, and not the skill
        (0.0, 0.1, "There is no verdict", False),
    ],
)
def test_the_gate_and_compare_agree_even_after_regrouping(tmp_path, bare, skill, word, passes):
    earlier = worlds.world({"bare": 0.3, "skill": 0.5}, tasks=40)
    later = worlds.world({"bare": bare, "skill": skill}, tasks=40)
    runs = [worlds.saved(earlier.assign(group=earlier.task), tmp_path / "v1")]
    runs.append(worlds.saved(later.assign(group="all"), tmp_path / "v2"))
    gate, (versions, _) = benchmaker.gate(runs[1], against=runs[0]), read_versions(runs)
    (sentence,), (finding,) = versions.sentences, gate.findings
    assert word in sentence and word in finding.text and finding.passed == passes
    assert re.findall(r"moved by \S+", sentence) == re.findall(r"moved by \S+", finding.text)
