"""`benchmaker run` as a user runs it: a real process, papermill and a real kernel."""

import json
import os
import resource
import signal
import subprocess
import threading
import time
from pathlib import Path

import psutil
import pytest

import benchmaker as api
from benchmaker.errors import BadInput
from benchmaker.report.folders import default_out
from benchmaker.studies.dry_run import discard_dry_run
from tests import inline
from tests.mock_server import Raw
from tests.scenario import query, served, skill_helps, write_benchmark
from tests.support import ROOT, benchmaker, command

KEY = "made-up-key-0123456789"


def test_a_batch_reports_on_each_goes_past_a_failure_and_saves_no_key(tmp_path, server):
    server.script = lambda call: (
        Raw(500, {"error": f"no luck with {KEY}"}) if call.number == 0 else skill_helps(call)
    )
    write_benchmark(tmp_path / "broken", server, repeat=1)
    good = "my {bénch} marks"
    write_benchmark(tmp_path / good, tasks=8, models=[served(server, api_key_env="MY_KEY")])
    (tmp_path / "random.py").write_text("raise SystemExit('shadowed')")
    done = benchmaker("run", "broken", good, cwd=tmp_path, env={**os.environ, "MY_KEY": KEY})
    run = tmp_path / "runs" / good

    assert done.returncode == 2
    assert "benchmark.yaml: repeat: unknown key; did you mean `repeats`?\n" in done.stderr
    assert "Traceback" not in done.stderr
    lines = done.stdout.splitlines()
    here, elsewhere, path = lines[: lines.index(f"Report: runs/{good}/report.html") + 1][-3:]
    assert here.startswith("On these tasks, skill helps")
    assert elsewhere.startswith("On other tasks like them, it helps too")
    assert path == f"Report: runs/{good}/report.html"
    assert json.loads((run / "summary.json").read_text())["comparisons"][0]["uplift"] == 1
    saved = {file.name: file.read_bytes() for file in run.iterdir() if file.is_file()}
    assert {"ledger.sqlite", "trials.csv", "report.ipynb", "report.html"} <= set(saved)
    assert not any(KEY.encode() in content for content in saved.values())
    assert not (tmp_path / "runs/broken").exists()
    assert len(server.calls) == 33


def test_an_outage_exits_3_with_a_report_and_plain_papermill_resumes(tmp_path, server, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.script = lambda _: Raw(503)
    path, run = write_benchmark(tmp_path / "b", server), tmp_path / "runs/b"
    done = inline.benchmaker("run", path, "--patience", 0.2)
    assert done.exit_code == 3
    assert "16 of 16 trials have no outcome" in done.stderr
    assert "withheld" in (run / "report.html").read_text()

    # With no `out`, the notebook takes the command's folder, and neither pays for the other's work.
    server.script, failed = skill_helps, len(server.calls)
    inline.papermill(ROOT / "notebooks/uplift.ipynb", tmp_path / "o.ipynb", benchmark=path)
    assert api.load(run / "trials.csv").score.count() == 16
    api.run(path, run)
    assert len(server.calls) == failed + 16


def test_a_dry_run_prints_the_plan_needs_no_key_and_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier = write_benchmark(tmp_path / "b", tasks=11, models=["openai/any"])
    api.run(earlier, "runs/b-dry-run", dry_run=True)
    model = {"id": "openai/any", "prices": {"input": 0, "output": 1000}, "max_tokens": 100}
    write_benchmark(tmp_path / "b", tasks=10, models=[{**model, "api_key_env": "UNSET"}])
    done = inline.benchmaker("run", "b", "--dry-run")
    assert done.exit_code == 0, done.output
    for expected in ("Plan: 40 trials", "Estimated cost: about $4.00", "can detect an uplift"):
        assert expected in done.stdout
    assert "simulated" in (tmp_path / "runs/b-dry-run/report.html").read_text()


def test_a_dry_run_never_discards_real_trials(tmp_path, server):
    api.run(write_benchmark(tmp_path, server), tmp_path / "run")
    discard_dry_run(tmp_path / "run")
    assert api.load(tmp_path / "run").score.count() == 16


@pytest.mark.parametrize("given", [".", "../v1.2", "benchmark.yaml", "../v1.2.yaml"])
def test_the_default_folder_is_the_same_however_the_benchmark_is_given(
    tmp_path, monkeypatch, given
):
    (tmp_path / "v1.2").mkdir()
    monkeypatch.chdir(tmp_path / "v1.2")
    assert default_out(Path(given)) == Path("runs/v1.2")


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_nothing_lives_on_after_a_stop_and_a_resume_doubles_nothing(tmp_path, server, how, status):
    release = threading.Event()
    server.script = lambda call: (call.number < 6 or release.wait(60)) and skill_helps(call)
    path, run = write_benchmark(tmp_path, server), tmp_path / "run"
    arguments = command("run", path, "--out", run, "--concurrency", 3)
    process = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True)
    while len(server.calls) < 9 and process.poll() is None:
        time.sleep(0.02)
    (kernel,) = psutil.Process(process.pid).children()
    process.send_signal(how)
    deadline = time.monotonic() + 20
    while _is_alive(kernel):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    release.set()
    assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == status
    assert len(server.calls) == 9
    assert (run / "report.html").exists() == (how == signal.SIGINT)
    assert (api.load(run).status == "interrupted").sum() == 3

    trials = api.run(path, run)
    assert (len(trials), trials.score.count(), len(server.calls)) == (16, 16, 19)
    assert (trials.attempts.sum(), trials.unpriced_attempts.sum()) == (19, 3)


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_disk_that_fills_up_stops_the_spending_and_loses_nothing(tmp_path, server, cheap):
    def cap_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    path, run = write_benchmark(tmp_path, server, 50), tmp_path / "run"
    done = benchmaker("run", path, "--out", run, "--concurrency", 2, preexec_fn=cap_file_size)
    assert (done.returncode, "free some disk space" in done.stderr) == (2, True)
    assert 0 < len(server.calls) <= len(query(run, "SELECT id FROM attempts")) < 200
    assert api.run(path, run).score.count() == 200
    assert len(server.calls) <= 202


def test_an_out_that_cannot_be_a_folder_is_refused_before_any_call(tmp_path, server):
    path = write_benchmark(tmp_path, server)
    with pytest.raises(BadInput, match=r"benchmark\.yaml is a file"):
        inline.benchmaker("run", path, "--out", path / "run")
    assert not server.calls


def test_the_version_is_shown():
    assert inline.benchmaker("--version").stdout.startswith("benchmaker 0.")


def test_a_file_of_the_users_own_is_not_replaced(tmp_path, server):
    (tmp_path / "report.html").write_text("<p>Mine</p>")
    with pytest.raises(BadInput, match="was not written by Benchmaker"):
        inline.benchmaker("run", write_benchmark(tmp_path, server), "--out", tmp_path)
    assert not server.calls
    assert (tmp_path / "report.html").read_text() == "<p>Mine</p>"
