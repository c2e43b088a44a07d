import json
import shutil

import pytest

import benchmaker
from benchmaker import report, table
from tests.scenario import skill_helps, write_benchmark
from tests.support import ROOT


@pytest.fixture(params=["new", "first release", "first release's table"])
def run(request, tmp_path, server):
    if request.param == "new":
        server.script = skill_helps
        benchmaker.run(write_benchmark(tmp_path, server), tmp_path / "run")
        return tmp_path / "run"
    folder = shutil.copytree(ROOT / "tests/fixtures/run-format-1/run", tmp_path / "run")
    return folder / "trials.csv" if "table" in request.param else folder


def said(trials):
    result = benchmaker.uplift(trials)
    return report.evidence(result).html, table.about(result.trials)


def saved(trials, out):
    report.save(benchmaker.uplift(trials), out)
    return json.loads((out / "summary.json").read_text())["about"]


def test_only_the_whole_run_has_its_stage_and_counts(run, tmp_path):
    trials = benchmaker.load(run)
    task = trials.task[trials.score.notna()].iloc[0]
    one_task = trials[trials.task == task]
    for part in (
        one_task,
        report.public(one_task),
        trials.query("repeat == 1"),
        trials.assign(status=trials.status.mask(trials.index == 0, "grader_error")),
        benchmaker.load(one_task),
        benchmaker.load(run, where={"task": [task]}),
    ):
        page, about = said(part)
        assert "only a part of a run" in page
        assert "planned trial" not in page
        assert "evidence" not in about

    for whole in (trials, trials.sample(frac=1, random_state=0), report.public(trials)):
        page, about = said(whole)
        assert f"{len(trials)} of {len(trials)} planned trials" in page
        assert about["evidence"]["gates"]
    assert "evidence" not in saved(one_task, tmp_path / "out")
    assert saved(trials, tmp_path / "out")["evidence"]["gates"]
    assert "part" not in table.about(trials)
