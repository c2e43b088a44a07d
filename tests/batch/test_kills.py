"""Real kills, at each step of a batch and at random, each followed by the same command."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest

import benchmaker
from tests import inline
from tests.batch.support import benchmark, both_providers, left
from tests.mock_server import Raw
from tests.scenario import SKILL, auto_task, query
from tests.support import command

# Each run is forked from a process that has done the imports, so that it starts at once.
RUNS = """
import gc, importlib, json, os, sys
import benchmaker.analysis, benchmaker.launch, benchmaker.loading
from benchmaker import run
from benchmaker.backends import batch, batches_sent

batch.FIRST_POLL, batches_sent.SETTLE_SECONDS = 0.01, 0.2
for path, out, kind in map(json.loads, sys.stdin):
    if (name := f"benchmaker.backends.batch_{kind}") not in sys.modules:
        for value in vars(importlib.import_module(name)).values():
            if getattr(value, "most_requests", 0):
                value.most_requests = 4
        sys.modules[kind].DefaultAioHttpClient()  # which has imports of its own
        gc.freeze()
    if not (child := os.fork()):
        run(path, out, batch=True)
        os._exit(0)
    print(child, flush=True)
    print(os.waitpid(child, 0)[1], flush=True)
"""
TASKS = 24


@pytest.fixture(scope="module")
def parent():
    arguments = [sys.executable, "-c", RUNS]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


def kill_at_each(moments, parent, server, path, run, kind):
    for when, step, delay in moments:
        started, running = threading.Event(), []

        def kill(running=running):
            with suppress(IndexError):
                os.kill(running.pop(), signal.SIGKILL)

        def at(now, step=step, delay=delay, started=started, kill=kill):
            if now == step and started.wait():
                if not delay:
                    kill()
                    return Raw(None)
                threading.Timer(delay, kill).start()

        server.before = server.after = lambda _: None
        setattr(server, when, at)
        os.write(parent.stdin.fileno(), f"{json.dumps([str(path), str(run), kind])}\n".encode())
        running.append(int(parent.stdout.readline()))
        started.set()
        assert int(parent.stdout.readline()) == signal.SIGKILL, (when, step)

    server.before = server.after = lambda _: None


@both_providers
def test_nothing_is_lost_or_paid_for_twice(tmp_path, parent, server, kind):
    server.script = lambda call: f"{call.said[0]} {len(call.said)} {SKILL in call.system}"
    tasks = [auto_task(number, turns=["Sure?"]) for number in range(TASKS)]
    path, run = benchmark(tmp_path, server, kind, tasks, repeats=1), tmp_path / "run"
    steps = ["listing", *["upload"] * (kind == "openai"), "create", "poll", "results"]
    chance = random.Random(0)
    moments = [(when, step, 0) for step in steps for when in ("before", "after")]
    moments[4:4] = [("after", "create", chance.uniform(0, 0.01)) for _ in range(3)]
    moments += [("after", "results", chance.uniform(0, 0.01)) for _ in range(3)]
    kill_at_each(moments, parent, server, path, run, kind)
    trials = benchmaker.run(path, run, batch=True)
    asked = "Question " + trials.task.str[1:] + "? 2 " + (trials.arm == "skill").astype(str)
    assert (left(run), trials.answer.tolist()) == (None, asked.tolist())
    assert len(server.billed) == len(set(map(str, server.billed))) == 4 * TASKS
    assert query(run, "SELECT count(*), count(answer) FROM attempts") == [(4 * TASKS, 4 * TASKS)]


def test_batches_lost_to_kills_are_not_held_against_the_provider(tmp_path, parent, server):
    path, run = benchmark(tmp_path, server, tasks=TASKS, repeats=1), tmp_path / "run"
    kill_at_each([("before", "create", 0)] * 6, parent, server, path, run, "openai")
    benchmaker.run(path, run, batch=True)
    assert (left(run), len(server.billed)) == (None, 2 * TASKS)


def test_ctrl_c_leaves_the_batch_running_and_the_same_command_collects_it(tmp_path, server):
    server.holds, polled = True, threading.Event()
    server.after = lambda step: polled.set() if step == "poll" else None
    path, run = benchmark(tmp_path, server), tmp_path / "run"
    line = command(*(words := ["run", path, "--out", run, "--batch"]))
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as first:
        assert polled.wait(120)
        time.sleep(0.1)
        first.send_signal(signal.SIGINT)
        said = first.communicate(timeout=120)[0].decode()
    assert (first.returncode, "16 calls are in a batch" in said) == (130, True), said
    server.release()
    assert inline.benchmaker(*words).exit_code == 0
    assert (len(server.batches), server.calls, left(run)) == (1, [], None)
    assert "batch prices" in (run / "report.html").read_text()


def test_a_check_that_is_edited_meanwhile_does_not_send_the_batch_again(tmp_path, parent, server):
    path, run = benchmark(tmp_path, server), tmp_path / "run"
    kill_at_each([("after", "poll", 0)], parent, server, path, run, "openai")
    checks = [{"name": "exact_answer", "args": {"answer": "wrong"}}]
    benchmark(tmp_path, server, tasks=[auto_task(n, checks=checks) for n in range(4)])
    trials = benchmaker.run(path, run, batch=True)
    assert len(server.billed) == 16
    assert trials.groupby("arm").score.mean().to_dict() == {"bare": 1, "skill": 0}
