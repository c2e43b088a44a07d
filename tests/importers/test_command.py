"""`benchmaker report`, as a user runs it."""

import json
import re

import pytest

from benchmaker.errors import BadInput
from tests import inline
from tests.support import benchmaker, outside_data

TABLE = "task,arm,score\nt,bare,0\nt,skill,1"


def test_a_messy_table_from_its_options_to_the_report(save, tmp_path, monkeypatch):
    rows = [
        f"go;{n};{arm};{points};fine;x" for n in range(12) for arm, points in (("a", 2), ("b", 5))
    ]
    rows += ["go;0;b;1;flaky;x", "go;1;b;1;fine;y"]
    save("\n".join(["Language;Case no;Side;Points;State;Lab", *rows]), "my résultats.csv")
    options = (
        "--column task=Language,case_no --column arm=side --column status=state --metric points"
    )
    options += " --scale 1..5 --scored fine --where Lab=x --baseline a --out out"
    monkeypatch.chdir(tmp_path)
    assert inline.benchmaker("report", "my résultats.csv", *options.split()).exit_code == 0
    (found,) = json.loads((tmp_path / "out/summary.json").read_bytes())["comparisons"]
    assert (found["tasks"], found["uplift"], found["verdict"]) == (12, 0.75, "helps")
    assert "Points" in (tmp_path / "out/report.html").read_text()


def test_guardrails_shows_its_missing_trials_before_any_section(tmp_path):
    source = outside_data("guardrails") / "scores.tsv"
    options = "--column task=stack,pm --scale 100 --scored scored"
    assert inline.benchmaker("report", source, *options.split(), "--out", tmp_path).exit_code == 0
    opening = (tmp_path / "report.html").read_text().split("<body")[1].split("<h2")[0]
    counts = re.findall(r"lopsided[^<]*?(\d+) of (\d+)[^<]*?(\d+) of (\d+)", opening)
    assert [sum(map(int, column)) for column in zip(*counts, strict=True)] == [34, 77, 31, 34]


def test_one_arm_is_explained_without_a_traceback(save, tmp_path):
    done = benchmaker("report", save("task,score\nt,1"), "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "only one arm" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trials.csv", "which folder the report goes in"),
        ("run --metric first_score", "which folder the report goes in"),
        ("trials.csv --out .", "would overwrite the source"),
        ("bare=link.csv --out .", "would overwrite the source"),
        (". --out .", "would overwrite the source"),
        ("trials.csv --out run", "is a run"),
        ("run trials.csv --out run", "is a run"),
        ("run --out trials.csv", "is a file"),
        ("trials.csv --out out --where split", "needs an equals sign"),
        ("bare= --out out", "both an arm and a path"),
    ],
)
def test_what_is_refused_before_anything_is_written(
    save, tmp_path, monkeypatch, arguments, message
):
    (tmp_path / "link.csv").symlink_to(save(TABLE, "trials.csv"))
    save("", "run/ledger.sqlite")
    before = set(tmp_path.rglob("*"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput, match=message):
        inline.benchmaker("report", *arguments.split())
    assert set(tmp_path.rglob("*")) == before and (tmp_path / "trials.csv").read_text() == TABLE
