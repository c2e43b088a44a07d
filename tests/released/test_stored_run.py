"""A run that version 0.1.0 saved: its identities and figures, as stored and as loaded."""

import hashlib
import json
import shutil

import pandas as pd
import pytest

import benchmaker
from benchmaker import report
from benchmaker.runner.plan import condition
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.spec.identity import identity
from tests.support import ROOT

FIXTURES = ROOT / "tests/fixtures"
TASKS = {"capital": "b823dc416b9ae540", "greeting": "92893c3f5eda308e"}
SCORERS = {"capital": "9407cbd567d0809b", "greeting": "5cab1b67dd8ebc61"}
CONDITIONS = {"bare": "a1e53ca8f97aceea", "skill+panel": "dda354c449f8ae94"}
SKILLS = {"bare": "895151f4bc298a45", "skill+panel": "30c3cb0aade7da49"}
WEIGHTS = "12fd25f77366"
# What was measured, and what follows from it. Wording and advice are free to improve.
FIGURES = {
    "comparisons": "model arm baseline metric tasks groups trials n baseline_n coverage arm_mean "
    "baseline_mean uplift low high worst best p_value p_holm verdict net_new net_lost trial_cost",
    "cells": "task metric n baseline_n mean baseline_mean uplift low high p_value q_value",
    "arms": "arm planned scored mean low high successes success_rate cost_usd attempts",
    "usage": "arm measure n median mean total",
    "pass_rates": "arm k pass_at_k pass_all_k",
    "judges": "judge pairs wins ties losses order_disagreement longer_won calibration",
}

each_source = pytest.mark.parametrize("source", ["run", "run/trials.csv"])


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(FIXTURES / "run-format-1", tmp_path / "saved")


@pytest.mark.parametrize(
    ("folder", "digest"),
    [("run-format-1", "fec110c724ff53eb"), ("release-2", "90c01d896f6326c3")],
)
def test_the_fixtures_are_still_what_was_released(folder, digest):
    files = sorted(path for path in (FIXTURES / folder).rglob("*") if path.is_file())
    content = b"".join(
        path.read_bytes() for path in files if not path.name.endswith(("-wal", "-shm"))
    )
    assert hashlib.sha256(content).hexdigest()[:16] == digest


@each_source
def test_it_loads_under_its_stored_identities(saved, source):
    trials = benchmaker.load(saved / source)
    assert trials.task_identity.tolist() == trials.task.map(TASKS).tolist()
    assert trials.scorer_revision.tolist() == trials.task.map(SCORERS).tolist()
    assert trials.condition_identity.tolist() == trials.arm.map(CONDITIONS).tolist()


def test_its_benchmark_still_names_the_same_tasks_and_conditions(saved):
    """Otherwise resuming it would pay again. Its scorers may be revised, as rescoring is free."""
    benchmark = read_benchmark(saved)
    (model,), arms = benchmark.models, benchmark.arms
    assert {task.id: task.identity for task in benchmark.tasks} == TASKS
    assert {name: arm.identity for name, arm in arms.items()} == SKILLS
    parts = {name: condition(model, arm, {model.key: WEIGHTS}) for name, arm in arms.items()}
    assert {name: identity(each) for name, each in parts.items()} == CONDITIONS


@each_source
def test_it_gives_the_figures_that_it_stored(saved, source):
    stored = json.loads((saved / "run/summary.json").read_text())
    result = benchmaker.uplift(benchmaker.load(saved / source), **report.settings_of(saved / "run"))
    report.save(result, saved / "again")
    again = json.loads((saved / "again/summary.json").read_text())
    assert stored.keys() <= again.keys()
    for name in ("name", "identity", "started", "command", "conditions"):
        assert again["about"][name] == stored["about"][name]
    for table, names in FIGURES.items():
        assert stored[table][0].keys() <= again[table][0].keys()
        for before, now in zip(stored[table], again[table], strict=True):
            wanted = {name: before[name] for name in names.split()}
            assert {name: now[name] for name in wanted} == pytest.approx(wanted), table


@pytest.mark.parametrize("name", ["trials.csv", "judgments.csv"])
def test_its_tables_are_written_again_with_every_value(saved, name):
    report.save(benchmaker.uplift(benchmaker.load(saved / "run")), saved / "again")
    stored = pd.read_csv(saved / "run" / name).drop(columns="benchmaker_format")
    pd.testing.assert_frame_equal(pd.read_csv(saved / "again" / name)[stored.columns], stored)
