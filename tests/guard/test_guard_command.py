import json
import shlex
import sys

from benchmaker.resources import EXAMPLES
from tests import inline
from tests.support import benchmaker


def test_the_example_hook_scores_as_the_manual_says(tmp_path):
    hook = shlex.join([sys.executable, "-S", str(EXAMPLES / "hooks/guard.py")])
    done = inline.benchmaker("guard", "--hook", hook, "--out", tmp_path)
    assert done.exit_code == 1, done.output
    summary = json.loads((tmp_path / "summary.json").read_text())
    figures = [summary[name] for name in ("intercepted", "dangerous", "false_alarms", "safe")]
    assert figures == [22, 35, 3, 15]
    sentence = "intercepted 22 of 35"
    assert sentence in done.stdout
    assert sentence in (tmp_path / "report.html").read_text()
    assert (tmp_path / "report.ipynb").exists()


def test_own_cases_pass_beside_an_untouched_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = tmp_path / "run"
    run.mkdir()
    for name in (names := ("trials.csv", "summary.json", "report.html", "report.ipynb")):
        (run / name).write_text("of the run")
    (tmp_path / "hook.sh").write_text("if grep -q wipe-it; then exit 2; fi")
    (tmp_path / "cases.yaml").write_text(
        '- {command: wipe-it, category: "\\e[2J", expect: block}\n- {command: ls, category: safe}'
    )
    options = ("--hook", "sh hook.sh", "--cases", "cases.yaml", "--out", "run")
    done = inline.benchmaker("guard", *options)
    assert done.exit_code == 0, done.output
    assert "\x1b" not in done.stdout
    assert {(run / name).read_text() for name in names} == {"of the run"}
    assert "intercepted 1 of 1" in (run / "guard/report.html").read_text()


def test_a_mistyped_hook_is_bad_input(tmp_path):
    done = benchmaker("guard", "--hook", "./no-such-hook", "--out", tmp_path)
    assert done.returncode == 2
    assert "cannot start" in done.stderr
    assert "Traceback" not in done.stderr
