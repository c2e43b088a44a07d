"""What a site must remember, and must notice, between one `publish` and the next."""

import json

import pytest

import benchmaker
from benchmaker import BadInput, api
from tests.repo_tasks import write
from tests.report import sites
from tests.scenario import SKILL, auto_task, served, write_benchmark
from tests.triggering import test_runs as triggers

to = sites.to


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def everything_on(site):
    return "\n".join(file.read_text() for file in site.rglob("*") if file.is_file())


def test_a_second_publish_keeps_its_name_and_leaves_transcripts_out(tmp_path, server):
    path = write_benchmark(tmp_path / "b", server)
    for run in ("first", "second"):
        benchmaker.run(path, run)
    benchmaker.publish("first", transcripts=False, name="Chosen")
    for run in ("first", "second"):
        (folder,) = benchmaker.publish(run).published
        assert folder.parent.name == "Chosen"
    assert "Question 1" not in everything_on(tmp_path / "reports")
    benchmaker.publish("second", transcripts=True)
    assert "Question 1" in everything_on(tmp_path / "reports")


def test_a_task_that_is_held_out_after_its_run_is_not_published(tmp_path, server):
    benchmaker.run(write_benchmark(tmp_path / "b", server), "run")
    later = [auto_task(0), auto_task(1, id="renamed", split="held-out"), auto_task(2), auto_task(3)]
    write_benchmark(tmp_path / "b", server, later)
    benchmaker.publish("run")
    shown = everything_on(tmp_path / "reports")
    assert "Question 0" in shown and "Question 1" not in shown
    (tmp_path / "b/tasks.yaml").write_text("- [")
    with pytest.raises(BadInput, match="not known which are held out"):
        benchmaker.publish("run")


def test_a_query_that_is_held_out_after_its_run_is_not_published(tmp_path, server):
    triggers.measure(triggers.lay(tmp_path, sheet="other"), served(server))
    queries = json.loads((file := tmp_path / "queries.json").read_text())
    file.write_text(json.dumps([queries[0] | {"split": "held-out"}, *queries[1:]]))
    benchmaker.publish("run")
    shown = everything_on(tmp_path / "reports")
    assert "sum column 1" in shown and "sum column 0" not in shown


@pytest.mark.parametrize(
    ("splits", "held_out"),
    [(["train", "Test"], [1]), (["", "holdout"], [1]), (["test", "test"], []), (["a", "b"], [])],
)
def test_a_tables_own_split_column_holds_tasks_out(tmp_path, server, splits, held_out):
    rows = [f"Question {n}?,right,{split}" for n, split in enumerate(splits)]
    write(tmp_path, {"skill/SKILL.md": SKILL, "t.csv": "\n".join(["question,answer,split", *rows])})
    (file,) = api.init("skill", rows="t.csv").files
    trials = benchmaker.run(file, "run", model=served(server), repeats=1)
    assert sorted({0, 1} - {int(prompt[9]) for prompt in trials.prompt.dropna()}) == held_out


@pytest.mark.usefixtures("to")
@pytest.mark.parametrize("then", ["run again", "a task added"])
def test_a_regression_stays_on_the_index_and_the_badge(tmp_path, server, then):
    benchmaker.run(path := write_benchmark(tmp_path / "b", server, 8, repeats=3), "v1")
    benchmaker.publish("v1")
    (tmp_path / "b/skill.md").write_text("Be kind.")
    if then == "run again":
        benchmaker.run(path, "v2")
        benchmaker.publish("v2")
    else:
        write_benchmark(tmp_path / "b", server, 9, repeats=3)
    benchmaker.run(path, "last")
    benchmaker.publish("last")
    assert "is worse than version 1" in (tmp_path / "reports/index.html").read_text()
    assert "worse" in (tmp_path / "reports/sample/badge.svg").read_text()


def test_a_published_copy_serves_the_gate_until_a_grader_changes(tmp_path, server):
    benchmaker.run(write_benchmark(tmp_path / "b", server, 8, repeats=3), "v1")
    benchmaker.publish("v1")
    benchmaker.run(write_benchmark(tmp_path / "b", server, 9, repeats=3), "added")
    assert benchmaker.gate("added", against="reports/sample")
    lax = auto_task(0, checks=[{"name": "includes_any", "args": {"patterns": ["r"]}}])
    listed = [lax, *map(auto_task, range(1, 9))]
    benchmaker.run(write_benchmark(tmp_path / "b", server, listed, repeats=3), "laxer")
    assert "does not say which" in repr(benchmaker.gate("laxer", against="reports/sample"))


def test_a_model_that_is_named_by_its_address_is_published_without_it(tmp_path):
    rows = [
        f"https://llm.corp.example/v1,t{n},{arm},{int(arm == 'skill')}"
        for n in range(6)
        for arm in ("bare", "skill")
    ]
    write(tmp_path, {"results.csv": "\n".join(["model,task,arm,score", *rows])})
    api.report("results.csv", out="report")
    benchmaker.publish("report")
    assert "corp.example" not in everything_on(tmp_path / "reports")


@pytest.mark.usefixtures("to")
def test_publishing_names_an_earlier_copy_that_shows_a_task_now_held_out(tmp_path, server):
    benchmaker.run(write_benchmark(tmp_path / "b", server), "first")
    benchmaker.publish("first")
    later = [auto_task(0, split="held-out"), auto_task(1)]
    benchmaker.run(write_benchmark(tmp_path / "b", server, later), "second")
    assert "still shows 1 task held out since" in repr(benchmaker.publish("second"))
