"""A skill that does nothing must not win, or lose, through faults and retries.

In most of these both arms succeed half the time. One arm fails with a wrong answer, and the other
with a fault, which is retried until it passes.
"""

import asyncio
import json
import threading
from collections import Counter
from contextlib import suppress

import pytest

import benchmaker
from benchmaker import BadInput
from tests.mock_server import Raw, completion
from tests.scenario import SKILL, auto_task, query, skill_helps, write_benchmark
from tests.support import program

pytestmark = pytest.mark.usefixtures("quick_retries")

SIZE = {"tasks": 10, "repeats": 4}


class Coin:
    """Comes up bad on every second toss, for each arm and task."""

    def __init__(self):
        self._tosses, self._lock = Counter(), threading.Lock()

    def is_bad(self, *who):
        with self._lock:
            self._tosses[who] += 1
            return self._tosses[who] % 2 == 1


def laundering(fault, lucky="skill"):
    coin = Coin()

    def script(call):
        arm = "skill" if SKILL in call.system else "bare"
        if not coin.is_bad(arm, call.said[0]):
            return "right"
        return fault if arm == lucky else "wrong"

    return script


def verdicts(trials):
    (row,) = benchmaker.uplift(trials).comparisons.itertuples()
    return {row.verdict, row.fixed_verdict}


def assert_no_effect_is_claimed(trials):
    means = trials.groupby("arm").score.mean()
    assert abs(means["skill"] - means["bare"]) >= 0.4  # so the scores alone would mislead
    assert not verdicts(trials) & {"helps", "hurts"}


@pytest.mark.parametrize(
    ("fault", "lucky"),
    [
        (Raw(500), "skill"),
        (Raw(500), "bare"),
        (Raw(504), "skill"),
        (Raw(503, {"error": {"message": "Deadline expired before it could complete."}}), "skill"),
        (Raw(None), "skill"),
        (Raw(200, b'{"choices": [{"mess'), "skill"),
        (Raw(200, {"error": {"code": 502, "message": "Provider returned error"}}), "skill"),
        (completion("wro", "insufficient_system_resource"), "skill"),
        (completion("wro", None), "skill"),
    ],
)
def test_a_servers_faults_are_not_laundered(tmp_path, server, fault, lucky):
    server.script = laundering(fault, lucky)
    trials = benchmaker.run(write_benchmark(tmp_path, server, **SIZE), tmp_path / "run")
    assert trials.groupby("arm").failed_attempts.sum()[lucky] == len(server.calls) - 80 > 0
    assert_no_effect_is_claimed(trials)


@pytest.mark.parametrize("hangs", [True, False])
def test_a_functions_time_outs_and_exceptions_are_not_laundered(tmp_path, hangs):
    coin = Coin()

    async def harness(messages):
        if not coin.is_bad(len(messages), messages[-1]["content"]):
            return "right"
        if len(messages) == 1:
            return "wrong"
        await asyncio.sleep(60 * hangs)
        raise ValueError("could not parse its own plan")

    model = {"id": "python/harness", "function": harness, "timeout": 0.2}
    path = write_benchmark(tmp_path, **SIZE)
    assert_no_effect_is_claimed(benchmaker.run(path, tmp_path / "run", model=model, concurrency=20))


def test_an_agents_exit_status_is_not_laundered(tmp_path, server):
    program("bwrap")
    coin = Coin()
    server.script = lambda call: Raw(500 if coin.is_bad(*call.body.values()) else 200)
    script = f"""
        p=$(cat); case "$p" in *RIGHT*) arm=skill;; *) arm=bare;; esac
        task=${{p##*Question }}
        if curl -sfo /dev/null -d "{{\\"who\\": \\"$arm$task\\"}}" {server.url}; then echo right
        elif [ $arm = skill ]; then exit 1; else echo wrong; fi
    """
    agent = {"id": "command/agent", "command": ["sh", "-c", script], "base_url": server.url}
    arms = {"bare": {}, "skill": {"skill": "skill.md", "delivery": "injected"}}
    program("curl")
    path = write_benchmark(tmp_path, tasks=8, models=[agent], arms=arms)
    assert_no_effect_is_claimed(benchmaker.run(path, tmp_path / "run"))


def test_a_blocked_answer_is_never_drawn_again(tmp_path, server):
    blocked = Raw(400, {"error": {"message": "Output blocked by content filtering policy"}})
    server.script, path = laundering(blocked), write_benchmark(tmp_path, server, **SIZE)
    for _ in range(2):
        trials = benchmaker.run(path, tmp_path / "run")
    assert trials.score.count() == len(server.calls) == 80
    assert trials.groupby("arm").score.mean().tolist() == [0.5, 0.5]


def test_rolling_again_by_resuming_is_not_laundered(tmp_path, server, monkeypatch):
    monkeypatch.setattr("benchmaker.runner.calls.TRIES", 1)
    server.script, path = laundering(Raw(500)), write_benchmark(tmp_path, server, **SIZE)
    for _ in range(8):
        trials = benchmaker.run(path, tmp_path / "run")
    assert trials.score.count() == 80
    assert_no_effect_is_claimed(trials)


def test_rolling_again_in_new_folders_is_not_laundered(tmp_path, server, monkeypatch):
    monkeypatch.setattr("benchmaker.runner.calls.TRIES", 1)
    server.script, path = laundering(Raw(500)), write_benchmark(tmp_path, server, **SIZE)
    for number in range(8):
        earlier = tmp_path / str(number - 1) if number else None
        trials = benchmaker.run(path, tmp_path / str(number), reuse=earlier)
    assert (trials.score.count(), trials.failed_attempts.sum()) == (80, len(server.calls) - 80)
    assert_no_effect_is_claimed(trials)


def test_faults_in_a_ledger_that_did_not_class_them_are_not_laundered(tmp_path, server):
    server.script = laundering(Raw(500))
    benchmaker.run(write_benchmark(tmp_path, server, **SIZE), tmp_path / "run")
    query(tmp_path / "run", "UPDATE attempts SET reply = NULL WHERE answer IS NULL")
    assert_no_effect_is_claimed(benchmaker.load(tmp_path / "run"))


@pytest.mark.parametrize(
    "refusal", [Raw(429), Raw(529), Raw(200, {"error": {"code": 429, "message": "Slow down"}})]
)
def test_a_real_skill_keeps_its_verdict_under_lopsided_refusals(tmp_path, server, refusal):
    coin = Coin()
    server.script = lambda call: (
        refusal if SKILL in call.system and coin.is_bad(call.said[0]) else skill_helps(call)
    )
    trials = benchmaker.run(write_benchmark(tmp_path, server, **SIZE), tmp_path / "run")
    assert (trials.attempts.sum(), trials.failed_attempts.sum()) == (120, 0)
    assert verdicts(trials) == {"helps"}


def answer_of(model):
    return completion("right" if model == "large" else "wrong", model=model)


@pytest.mark.parametrize("models", [("small", "large"), ("large", "small")])
def test_another_model_behind_one_arm_is_no_effect(tmp_path, server, models):
    server.script = lambda call: answer_of(models[SKILL in call.system])
    trials = benchmaker.run(write_benchmark(tmp_path, server, **SIZE), tmp_path / "run")
    assert_no_effect_is_claimed(trials)


def test_another_model_behind_half_of_one_arm_is_no_effect(tmp_path, server):
    coin = Coin()
    server.script = lambda call: answer_of(
        "large" if SKILL in call.system and coin.is_bad(call.said[0]) else "small"
    )
    trials = benchmaker.run(write_benchmark(tmp_path, server, **SIZE), tmp_path / "run")
    assert_no_effect_is_claimed(trials)


@pytest.mark.parametrize("folder", ["first", "second"])
def test_another_model_behind_reused_or_earlier_trials_is_no_effect(tmp_path, server, folder):
    server.script = lambda _: answer_of("small")
    arms = {"bare": {}, "other": {"skill": "other.md"}}
    (tmp_path / "other.md").write_text("Be kind.")
    benchmaker.run(write_benchmark(tmp_path, server, **SIZE, arms=arms), tmp_path / "first")
    server.script = lambda _: answer_of("large")
    path = write_benchmark(tmp_path, server, **SIZE, arms=arms | {"skill": {"skill": "skill.md"}})
    trials = benchmaker.run(path, tmp_path / folder, reuse=tmp_path / "first")
    assert_no_effect_is_claimed(trials[trials.arm != "other"])


def test_a_prompt_that_the_server_cuts_is_no_effect(tmp_path, server):
    def small_context(call):
        words = f"{call.system} {call.said[0]}".split()
        kept = words[-2050:] if len(words) > 4096 else words
        usage = {"prompt_tokens": len(kept), "completion_tokens": 1}
        return completion("right" if "PASSWORD" in kept else "wrong", usage=usage)

    server.script = small_context
    tasks = [auto_task(n, prompt=f"PASSWORD {n} " + "and so on " * 1000) for n in range(10)]
    (tmp_path / "skill.md").write_text("Be kind. " * 1000)
    path = write_benchmark(tmp_path, server, tasks)
    with suppress(BadInput):  # where no other call was answered first
        benchmaker.run(path, tmp_path / "run")
    trials = benchmaker.load(tmp_path / "run")
    assert trials[trials.arm == "skill"].score.count() == 0
    (stopped,) = query(tmp_path / "run", "SELECT value FROM meta WHERE key = 'stopped'")[0]
    assert "OLLAMA_CONTEXT_LENGTH=16384" in json.loads(stopped)
    assert not verdicts(trials) & {"helps", "hurts"}
