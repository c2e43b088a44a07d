"""A run, an ablation, a trigger test and a site, as the second release saved them."""

import json
import re
import shutil

import pytest
import yaml

import benchmaker
from benchmaker.report import files
from tests.report import warm
from tests.support import ROOT

NEW_WORDS = re.compile(r"The trim is confirmed: you can delete .*?\. ")
KINDS = {"run": "uplift", "ablation": "ablation", "triggers": "triggers"}


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(ROOT / "tests/fixtures/release-2", tmp_path / "s"))
    return folder


def figures(folder):
    summary = json.loads((folder / "summary.json").read_text())
    names = ("comparisons", "cells", "sections", "trim", "triggers", "caveats")
    found = {name: summary[name] for name in names if name in summary}
    for row in found.get("comparisons", ()):  # advice now allows for the further look that it asks
        row |= {name: None for name in row if name.endswith(("_needed", "s_cost"))}
    return found


@pytest.mark.parametrize(("name", "kind"), KINDS.items())
def test_a_new_report_has_the_same_figures_and_says_its_kind(saved, name, kind):
    before = figures(saved / name)
    assert files.kind_of(saved / name) == files.read_summary(saved / name)["kind"] == kind
    summary = benchmaker.api.report(name).summary
    assert (summary["format"], summary["kind"]) == (2, kind)
    assert len(summary["caveat_kinds"]) == len(summary["caveats"])
    after = json.loads(NEW_WORDS.sub("", json.dumps(figures(saved / name))))
    for part, rows in before.items():  # a table may have gained columns
        is_table = isinstance(rows, list) and rows and isinstance(rows[0], dict)
        now = [{name: row[name] for name in rows[0]} for row in after[part]] if is_table else None
        assert (now or after[part]) == rows


def test_the_site_is_written_again_and_lists_no_run_twice(saved):
    def briefs():
        paths = [*saved.glob("site/*/*/summary.md"), *saved.glob("site/*/*/badge.svg")]
        return {path: NEW_WORDS.sub("", path.read_text()) for path in paths}

    before = briefs()
    assert len(before) == 6
    benchmaker.publish(to="site")
    assert briefs() == before
    benchmaker.publish(list(KINDS), to="site")
    assert briefs() == before


@pytest.mark.parametrize(
    ("notebook", "given", "shown"),
    [
        ("ablate", {"sources": "ablation"}, "tokens fewer"),
        ("triggers", {"saved": "triggers"}, "Recall is"),
        ("compare", {"runs": ["run", "run/trials.csv"], "out": "both"}, "its score moved by +0.0"),
    ],
)
def test_a_copy_of_its_notebook_shows_a_saved_study(saved, notebook, given, shown):
    assert shown in warm.shown(saved / f"notebooks/{notebook}.ipynb", **given)


def test_an_edit_keeps_the_stored_run_as_its_first_version(saved):
    before, kept = benchmaker.load("run"), (saved / "run/summary.json").read_bytes()
    tasks = yaml.safe_load((saved / "tasks.yaml").read_text())
    (saved / "tasks.yaml").write_text(yaml.safe_dump([t | {"category": "new"} for t in tasks]))
    after = benchmaker.run("benchmark.yaml", "run", patience=0)
    assert set(after.category) == {"new"} and after.answer.equals(before.answer)
    assert benchmaker.load("run@1").equals(before)
    assert (saved / "run/versions/1/summary.json").read_bytes() == kept
