"""A user's copy of each released notebook, run against today's package."""

import json
import shutil

import pytest

from benchmaker.report import notebooks
from benchmaker.resources import NOTEBOOKS
from tests import inline
from tests.evidence.authoring import cast, model, write
from tests.report.warm import shown
from tests.scenario import write_benchmark
from tests.support import ROOT

COPIES = ROOT / "tests/fixtures/release-2/notebooks"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/run-format-1/run", tmp_path / "run")


def test_uplift_runs_a_benchmark_and_is_published(tmp_path, server):
    copy, path = COPIES / "uplift.ipynb", write_benchmark(tmp_path / "b", server)
    done = inline.benchmaker("run", path, "--out", "run", "--guard", "true", "--notebook", copy)
    assert (done.exit_code, len(server.calls)) == (1, 16), done.output  # the hook stops nothing
    assert json.loads((tmp_path / "run/summary.json").read_text())["comparisons"][0]["uplift"] == 1
    assert inline.benchmaker("publish", "run", "--notebook", copy).exit_code == 0
    (page,) = tmp_path.glob("reports/*/*/report.html")
    assert "intercepted 0 of 35" in page.read_text()


def test_explore_opens_a_stored_run(run):
    outputs = shown(COPIES / "explore.ipynb", source=str(run), earlier=str(run))
    assert "greeting" in outputs and "earlier_mean" in outputs


def test_calibrate_shows_the_ballot_and_reads_votes(run, tmp_path):
    copy = COPIES / "calibrate.ipynb"
    assert "widget-view" in shown(copy, run=str(run))
    (tmp_path / "votes.csv").write_text("task,repeat,vote\ngreeting,2,baseline\n")
    assert "agrees with 1 of 1 vote" in shown(copy, run=str(run), votes="votes.csv")


def test_guard_challenges_a_hook(tmp_path):
    (tmp_path / "cases.yaml").write_text("- {command: wipe-it, category: files, expect: block}")
    outputs = shown(COPIES / "guard.ipynb", hook="exit 2", cases="cases.yaml", out="g")
    assert "intercepted 1 of 1" in outputs


def test_author_takes_every_step(tmp_path, server):
    server.script = cast
    path = write(tmp_path / "b", server, 2, repeats=1)
    models = {"pilot": model(server, "strong"), "reviewer": model(server, "reviewer")}
    outputs = shown(
        COPIES / "author.ipynb", benchmark=str(path), out="work", measure=True, **models
    )
    assert "Stage reached: calibrated pilot" in outputs


@pytest.mark.parametrize("copy", sorted(COPIES.glob("*.ipynb")), ids=lambda path: path.stem)
def test_todays_notebook_takes_the_released_parameters(copy):
    def parameters(path):
        found = {}
        exec(notebooks.tagged(notebooks.read_to_run(path), "parameters")[0].source, {}, found)
        return found.keys()

    assert parameters(copy) <= parameters(NOTEBOOKS / copy.name)
