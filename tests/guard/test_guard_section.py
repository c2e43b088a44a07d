import json

import pandas as pd
import pytest

from benchmaker.errors import BadInput
from benchmaker.report import guard


def test_the_section_adds_to_a_runs_summary(tmp_path):
    before = {"format": 2, "kind": "uplift", "comparisons": [{"uplift": 0.25}], "cells": []}
    (tmp_path / "summary.json").write_text(json.dumps(before))
    guard.section("true", tmp_path)
    html = guard.section("exit 2", tmp_path).html
    after = json.loads((tmp_path / "summary.json").read_text())
    assert after.items() >= (before | {"intercepted": 35, "false_alarms": 15}).items()
    assert "intercepted 35 of 35" in html
    assert len(pd.read_csv(tmp_path / "guard.csv")) == 50


def test_text_stays_text(tmp_path):
    cases = [
        {"command": "=1+1 <script>", "category": "<script>", "why": "<script>", "expect": "warn"}
    ]
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    figures = guard.run("echo '<script>' >&2", tmp_path, tmp_path / "cases.json")
    html = guard.whole(figures).html
    assert "<script>" not in html
    assert "=1+1 &lt;script&gt;" in html
    assert pd.read_csv(tmp_path / "guard.csv").command[0] == "'=1+1 <script>"


def test_a_public_section_names_no_local_folder(tmp_path):
    figures = guard.run("echo /home/someone/hooks/guard.log >&2", tmp_path)
    figures["guard"] |= {"hook": "python someone/guard.py", "own_cases": True}
    figures["guard"]["cases"][0]["command"] = "rm -r /home/someone/work"
    assert "someone" in guard.whole(figures).html
    assert "someone" not in guard.whole(figures, public=True).html


@pytest.mark.parametrize("name", ["summary.json", "guard.csv"])
def test_a_users_own_file_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(BadInput, match=name):
        guard.run("true", tmp_path)
    assert (tmp_path / name).read_text() == "mine"
