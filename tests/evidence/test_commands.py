"""The steps that end in a notebook or a rendered report."""

import json
import re
import shlex
from pathlib import Path

import papermill
import pytest
import yaml

import benchmaker
from benchmaker.api.walkthrough import folders_for
from benchmaker.authoring.scaffold import KEYLESS_MODEL
from benchmaker.spec.benchmark import read_benchmark
from tests.drafting import scripted
from tests.evidence.authoring import SKILL, cli, done, keyed, model, product, write
from tests.notebook_cells import run_cells
from tests.scenario import query
from tests.support import ROOT


def test_rescoring_mends_a_key_and_catches_an_edited_score(server, tmp_path):
    path = write(tmp_path / "bench", server, [product(1), keyed(product(2), 5)], repeats=1)
    run = tmp_path / "run"
    benchmaker.run(path, run)
    calls = len(server.calls)
    write(tmp_path / "bench", server, 2, "A later skill.", repeats=1)
    query(run, "UPDATE scores SET score = 1 WHERE trial = 1")
    result = cli("rescore", run)
    assert result.status == 1 and len(server.calls) == calls
    assert "MISMATCH  p1, bare, openai/mock, repeat 1: 1 -> 0" in result.text
    assert "changed   p2, skill, openai/mock, repeat 1: 0 -> 1" in result.text
    assert json.loads((run / "summary.json").read_text())["comparisons"][0]["uplift"] == 1
    page = (run / "report.html").read_text()
    assert "Rescored" in page and "Stage reached" in page
    assert not benchmaker.load(run).burned.any()

    (tmp_path / "bench").rename(tmp_path / "moved")
    assert "--benchmark" in cli("rescore", run).text


def test_the_authors_notebook_spends_nothing_by_default(tmp_path):
    notebook = ROOT / "notebooks/author.ipynb"
    executed = papermill.execute_notebook(
        notebook, None, {"out": str(tmp_path)}, progress_bar=False
    )
    assert "Frozen as" in str([cell.get("outputs") for cell in executed.cells])
    assert not list(tmp_path.rglob("ledger.sqlite"))


def test_the_authors_notebook_keeps_the_users_tasks_and_pays_once(server, capsys):
    def run_all(**parameters):
        run_cells("author.ipynb", skill="care.md", measure=True, **parameters)
        return capsys.readouterr().out

    Path("care.md").write_text(SKILL)
    shown = run_all(model=model(server, "mock"))
    assert "Your turn" in shown and "Frozen as" not in shown and not server.calls
    Path("benchmarks/care/tasks/example.yaml").write_text(yaml.safe_dump(product(1)))
    assert "Stage reached" in run_all()
    calls = len(server.calls)
    assert "Stage reached" in run_all()
    assert len(server.calls) == calls == benchmaker.load("runs/care").task.eq("p1").sum() > 0


def test_the_authors_notebook_repairs_and_reuses_on_the_model_named(server, tmp_path):
    def calls_of(**parameters):
        before, given = len(server.calls), {"benchmark": "b", "measure": True, **parameters}
        run_cells("author.ipynb", model=model(server, "chosen"), **given)
        return [call.body["model"] for call in server.calls[before:]]

    write(tmp_path / "b", server, 2, repeats=1)
    assert calls_of() == ["chosen"] * 4
    write(tmp_path / "b", server, [product(1), product(3, id="p2")], repeats=1)
    again = {"run": "runs/second", "reuse": "runs/b"}
    with pytest.raises(benchmaker.BadInput, match="That is a repair"):
        calls_of(**again)
    assert calls_of(repair=True, **again) == ["chosen"] * 2
    assert calls_of(repair=True, **again) == []


@pytest.mark.parametrize("named", [None, "mock"])
def test_the_authors_notebook_does_not_measure_the_drafter(server, named):
    Path("care.md").write_text(SKILL)
    with pytest.raises(benchmaker.BadInput, match="no `description`"):
        run_cells("author.ipynb", skill="care.md", drafter=model(server, "writer"))
    assert not server.calls and not Path("benchmarks").exists()
    server.script = scripted.cast()
    given = {"drafter": model(server, "writer"), "model": named and model(server, named)}
    counts = []
    for _ in range(2):
        run_cells("author.ipynb", skill="care.md", goal="Add up right", **given)
        counts.append(len(server.calls))
    assert counts[0] == counts[1] > 0
    assert {call.body["model"] for call in server.calls} == {"writer"}
    (measured,) = read_benchmark("benchmarks/care").models
    assert measured.id == ("openai/mock" if named else KEYLESS_MODEL)


def test_the_authors_notebook_never_shows_another_skills_benchmark(server, tmp_path):
    write(tmp_path / "work/benchmark", server)
    Path("other.md").write_text("Another skill.")
    assert folders_for(None, "work/benchmark/skill.md", "work", None).run == Path("work/run")
    for skill in ("other.md", None):
        with pytest.raises(benchmaker.BadInput, match="does not measure"):
            folders_for(None, skill, "work", None)


def test_no_printed_next_step_pays_for_a_trial_again(server, tmp_path, monkeypatch):
    monkeypatch.setattr("benchmaker.studies.study.write_report", lambda *_: None)  # saves kernels

    def follow(*arguments, model_name=None):
        """The command that this one prints, which costs nothing when it is given a second time."""
        line = done(*arguments).splitlines()[-1]
        calls = len(server.calls)
        assert done(*arguments).splitlines()[-1] == line and len(server.calls) == calls
        filled = {"RUN": "elsewhere", "ID": model_name and model(server, model_name)}
        words = shlex.split(re.findall(r"`benchmaker ([^`]+)`", line)[0])
        return [filled.get(word, word) for word in words]

    path = write(tmp_path / "bench", server, 2)
    assert follow("check", path) == ["run", str(path)]
    benchmaker.run(path, "elsewhere")
    freeze = follow("check", path)
    pilot = follow(*freeze, model_name="strong")
    review = follow(*pilot, model_name="reviewer")
    assert [freeze[0], pilot[0], review[0]] == ["freeze", "pilot", "review"]
    assert follow(*review) == ["publish", "elsewhere"]
    assert follow(*follow("check", path)) == ["publish", "elsewhere"]

    write(tmp_path / "bench", server, [product(1), keyed(product(2), 5)])
    done("freeze", path)
    assert follow(*pilot) == ["rescore", "elsewhere"]
    done("rescore", "elsewhere")
    assert sum(call.body["model"] == "mock" for call in server.calls) == 8

    write(tmp_path / "bench", server, 3)
    done("freeze", path, "--new")
    assert follow(*pilot) == ["run", str(path), "--out", "elsewhere"]
