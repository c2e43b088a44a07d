"""Fifty kills at random moments, each followed by a resume."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import time

import pytest

import benchmaker
from benchmaker import BadInput
from tests.scenario import SKILL, query, write_benchmark

KILLS, AT_ONCE = 50, 4

# Each run is forked from a process that has done the imports, so that it starts at once.
RUNS = f"""
import gc, os, sys
from benchmaker import launch, run, written
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.subjects.hosted import Hosted

unused = Hosted(read_benchmark(sys.argv[1]).models[0])
gc.freeze()
for _ in sys.stdin:
    if not (child := os.fork()):
        run(sys.argv[1], sys.argv[2], concurrency={AT_ONCE})
        os._exit(0)
    print(child, flush=True)
    print(os.waitpid(child, 0)[1], flush=True)
"""


def test_a_run_that_ends_as_its_ledger_is_made_can_start_again(tmp_path, server, monkeypatch):
    path, run = write_benchmark(tmp_path, server), tmp_path / "run"
    with monkeypatch.context() as patch, pytest.raises((BadInput, sqlite3.Error)):
        patch.setattr("benchmaker.runner.ledger.opening.MIGRATIONS", ["cut short;"])
        benchmaker.run(path, run)
    assert benchmaker.run(path, run).score.count() == 16


def test_nothing_is_lost_or_doubled(tmp_path, server, cheap):
    def script(call):
        time.sleep(0.02)
        return f"{call.number} {call.said[0]} {SKILL in call.system}"

    server.script, moments = script, random.Random(0)
    path, run = write_benchmark(tmp_path, server, 10, repeats=20), tmp_path / "run"
    arguments = [sys.executable, "-c", RUNS, path, run]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        for kill in range(KILLS):
            before, deadline = len(server.calls), time.monotonic() + 60
            os.write(parent.stdin.fileno(), b"\n")
            running = int(parent.stdout.readline())
            while kill % 2 and len(server.calls) == before:  # the others die as they start up
                assert time.monotonic() < deadline
                time.sleep(0.002)
            time.sleep(moments.uniform(0, 0.04))
            os.kill(running, signal.SIGKILL)
            assert int(parent.stdout.readline()) == signal.SIGKILL

    trials = benchmaker.run(path, run)
    assert len(trials) == trials.score.count() == trials.answer.nunique() == 400
    asked = "Question " + trials.task.str[1:] + "? " + (trials.arm == "skill").astype(str)
    assert trials.answer.str.split(n=1).str[1].tolist() == asked.tolist()
    assert query(run, "SELECT count(answer) FROM attempts") == [(400,)]
    assert 400 < len(server.calls) <= trials.attempts.sum() <= 400 + KILLS * AT_ONCE
