"""A report that is made again keeps its settings, and a user's notebook is told everything."""

import json
import shutil
from contextlib import chdir

import nbformat
import pytest

import benchmaker
from benchmaker import BadInput, report
from benchmaker.report import choices, notebooks
from benchmaker.report.choices import choose
from benchmaker.resources import NOTEBOOKS
from benchmaker.studies.study import read_report, study_of
from tests import inline
from tests.cli.kernels import warm_for_copies
from tests.scenario import write_benchmark
from tests.support import ROOT

CHOSEN = ("--name", "Mine", "--baseline", "skill", "--smallest-effect", 0.2, "--worth", "$0.05")


def own_notebook(path, saved="", later="print('My own cell')"):
    """Without the sections, which take most of the time."""
    notebook = notebooks.read(NOTEBOOKS / "uplift.ipynb")
    notebook.cells[2].source += "\n" + saved
    notebook.cells[3] = nbformat.v4.new_code_cell(later)
    del notebook.cells[7:]
    nbformat.write(notebook, path)
    return path


def done(*arguments):
    result = inline.benchmaker(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def summary(run):
    return json.loads((run / "summary.json").read_text())


def test_every_command_keeps_the_settings_and_pays_nothing(tmp_path, server, monkeypatch):
    warm_for_copies(monkeypatch)
    path, run = write_benchmark(tmp_path / "b", server), tmp_path / "run"
    benchmaker.run(path, run)
    done("report", run, *CHOSEN, "--notebook", own_notebook(tmp_path / "mine.ipynb"))
    wanted = {"baseline": "skill", "smallest_effect": 0.2, "worth": {"usd_per_success": 0.05}}
    for again in (("report", run), ("run", path, "--out", run), ("rescore", run)):
        assert "Kept from the last report: --baseline skill" in done(*again)
        assert report.settings_of(run) == wanted
        assert summary(run)["about"]["name"] == "Mine"
        assert "My own cell" in (run / "report.html").read_text()
    inline.papermill(tmp_path / "mine.ipynb", None, sources=run, out=run)
    assert (report.settings_of(run), summary(run)["about"]["name"]) == (wanted, "Mine")
    assert choices.own_settings(run)["baseline"] == "bare"
    assert len(server.calls) == 16

    done("report", run, "--reset")
    assert (choices.kept_in(run), choose(run).notebook) == ({}, None)
    assert "My own cell" not in (run / "report.html").read_text()


def test_what_nobody_chose_follows_the_benchmark(tmp_path, server, monkeypatch):
    warm_for_copies(monkeypatch)
    path, run = write_benchmark(tmp_path, server), tmp_path / "run"
    report.save(benchmaker.uplift(benchmaker.run(path, run)), run)
    write_benchmark(tmp_path, server, name="renamed", baseline="skill")
    done("run", path, "--out", run, "--notebook", own_notebook(tmp_path / "mine.ipynb"))
    assert (summary(run)["baseline"], summary(run)["about"]["name"]) == ("skill", "renamed")


def test_a_run_resumes_with_the_baseline_that_it_was_given(tmp_path, server, monkeypatch):
    warm_for_copies(monkeypatch)
    path, run = write_benchmark(tmp_path, server), tmp_path / "run"
    mine = own_notebook(tmp_path / "mine.ipynb")
    done("run", path, "--out", run, "--baseline", "skill", "--notebook", mine)
    inline.papermill(mine, None, benchmark=path, out=run)
    done("run", path, "--out", run)
    assert summary(run)["baseline"] == choices.own_settings(run)["baseline"] == "skill"
    assert summary(run)["about"]["command"].endswith("--baseline skill")
    assert benchmaker.load(run).disclosed.isna().all()
    assert len(server.calls) == 16


def test_a_table_keeps_its_settings_and_another_table_gets_none(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("task,arm,model,score\nt,old,m,0\nt,new,n,1\n")
    (tmp_path / "b.csv").write_text("task,arm,model,score\nt,old,m,0\nt,bare,m,1\n")
    out, mine = tmp_path / "report", own_notebook(tmp_path / "mine.ipynb")
    typed = ("--baseline", "old", "--across-models", "--notebook", mine)
    warm_for_copies(monkeypatch)
    done("report", tmp_path / "a.csv", "--out", out, *typed)
    done("report", tmp_path / "a.csv", "--out", out, "--worth", "{cost_ratio: 1.5}")
    assert choices.kept_in(out / "trials.csv") == {
        "baseline": "old",
        "across_models": True,
        "worth": {"cost_ratio": 1.5},
    }
    assert "--baseline old --across-models" in summary(out)["about"]["command"]
    assert benchmaker.uplift(benchmaker.load(out), **report.settings_of(out)).baseline == "old"
    with pytest.raises(BadInput, match="--baseline"):
        benchmaker.uplift(benchmaker.load(tmp_path / "a.csv"))
    done("report", tmp_path / "b.csv", "--out", out)
    assert (summary(out)["baseline"], choices.kept_in(out / "trials.csv")) == ("bare", {})
    assert "My own cell" not in (out / "report.html").read_text()


def test_another_tools_summary_holds_no_settings(tmp_path):
    (tmp_path / "trials.csv").write_text("task,arm,score\n")
    (tmp_path / "summary.json").write_text('{"baseline": "theirs"}')
    assert choices.kept_in(tmp_path) == {}


@pytest.mark.parametrize("worth", ["-1", "much", "{ratio: 2}", "{", "", "yes", ".nan"])
def test_a_worth_that_is_none_is_refused(tmp_path, worth):
    (tmp_path / "a.csv").touch()
    with pytest.raises(BadInput, match="--worth"):
        done("report", tmp_path / "a.csv", "--out", tmp_path / "out", "--worth", worth)


def test_a_remembered_notebook_runs_only_for_someone_who_asked_for_that_code(
    tmp_path, monkeypatch, capsys
):
    run = shutil.copytree(ROOT / "tests/fixtures/run-format-1/run", tmp_path / "run")
    code = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    mine = own_notebook(run / "mine.ipynb", later=code)
    choose(None, mine).remember(run, [])
    moved = run.rename(tmp_path / "moved")
    assert choose(moved).trusted

    with monkeypatch.context() as recipient:
        recipient.setenv("JUPYTER_DATA_DIR", str(tmp_path / "recipient"))
        assert f"add --notebook {moved / 'mine.ipynb'}" in done("report", moved)
    assert not (tmp_path / "ran").exists()

    assert choose(moved).notebook == moved / "mine.ipynb"
    own_notebook(moved / "mine.ipynb", later=code + "\nprint('more')")
    assert not choose(moved).trusted
    (moved / "mine.ipynb").unlink()
    assert not choose(moved).trusted


def test_values_saved_in_a_copy_count_for_nothing(tmp_path, server):
    other = shutil.copytree(ROOT / "tests/fixtures/run-format-1/run", tmp_path / "other")
    saved = f"sources = {str(other)!r}\ndry_run = True\ntask = 't1'\nname = 'Old'\npublic = True"
    path, run = write_benchmark(tmp_path / "b", server), tmp_path / "run"
    done("run", path, "--out", run, "--notebook", own_notebook(tmp_path / "mine.ipynb", saved))
    assert len(server.calls) == 16
    assert summary(run)["about"]["name"] == "sample" and "public" not in summary(run)["about"]

    late = own_notebook(tmp_path / "late.ipynb", later=f"benchmark, sources = None, {str(other)!r}")
    with pytest.raises(BadInput, match="did not report on this run"):
        done("run", path, "--out", tmp_path / "late", "--notebook", late)
    with pytest.raises(BadInput):
        done("gate", tmp_path / "late")


def test_a_copy_that_could_not_obey_is_refused(tmp_path):
    released = ROOT / "tests/fixtures/release-2/notebooks/uplift.ipynb"
    usual = NOTEBOOKS / "uplift.ipynb"
    assert notebooks.parameters(usual, None, {"budget": 1}) == {"run_options": {"budget": 1}}
    with pytest.raises(BadInput, match="no parameter `run_options`"):
        notebooks.parameters(usual, released, {"budget": 1})
    nbformat.write(nbformat.v4.new_notebook(), tmp_path / "empty.ipynb")
    with pytest.raises(BadInput, match="no cell tagged"):
        notebooks.parameters(usual, tmp_path / "empty.ipynb", {})


def test_run_all_on_a_finished_report_calls_no_hook_and_no_model(tmp_path, server):
    hook, calls = f"echo >> {tmp_path / 'calls'}", tmp_path / "calls"
    path = write_benchmark(tmp_path / "b", server)
    inline.benchmaker("run", path, "--out", tmp_path / "run", "--guard", hook)
    inline.benchmaker("guard", "--hook", hook, "--out", tmp_path / "alone")
    before = calls.read_text()
    write_benchmark(tmp_path / "b", server, tasks=9)  # so there is more to do
    for name in ("run", "alone"):
        with chdir((tmp_path / name).rename(tmp_path / f"my {{bénch}} {name}")):
            assert "intercepted 0 of 35" in str(inline.papermill("report.ipynb", None))
    assert (calls.read_text(), len(server.calls)) == (before, 16)


def test_the_notebook_reports_on_no_run_in_anothers_place(tmp_path):
    run, other = ROOT / "tests/fixtures/run-format-1/run", tmp_path
    assert report.folder_for(None, [str(run)], run, dry_run=False) == run
    with pytest.raises(BadInput, match="Both"):
        report.folder_for("benchmark.yaml", other, None, dry_run=False)
    with pytest.raises(BadInput, match="is a run"):
        report.folder_for(None, other, run, dry_run=False)


def test_votes_keep_the_settings_of_a_run_that_was_stored_earlier(tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/run-format-1/run", tmp_path / "run")
    chosen = {"baseline": "skill+panel", "smallest_effect": 0.2}
    (run / "summary.json").write_text(json.dumps(summary(run) | chosen))
    (tmp_path / "votes.csv").write_text("task,repeat,vote\ngreeting,2,baseline\n")
    assert "agrees with 1 of 1" in done("calibrate", run, "--votes", tmp_path / "votes.csv")
    assert report.settings_of(run) == chosen


def test_verdicts_of_two_lines_stand_apart(tmp_path, capsys):
    said = {"format": 2, "sentences": ["On a\nOn b", "On c\nOn d"], "advice": ["Add\ntasks", ""]}
    (tmp_path / "summary.json").write_text(json.dumps(said))
    print(read_report(study_of("uplift"), tmp_path))
    assert capsys.readouterr().out.startswith("On a\nOn b\n  Add\n  tasks\n\nOn c\nOn d\nReport")
