"""`run --batch`, through the real SDKs."""

import json
from collections import Counter

import pytest

import benchmaker
from benchmaker import BadInput, api, table
from benchmaker.backends.batch_openai import OpenAIBatches
from tests.batch.support import benchmark, both_providers, hosted, left, sizes
from tests.batch_server import EXPIRED
from tests.mock_server import Call, Raw, completion
from tests.scenario import CALL_USD, SKILL, auto_task, query, skill_helps, write_benchmark


def arms_in(batch):
    return Counter(SKILL in Call(0, "", {}, body).system for body in batch.requests.values())


@both_providers
def test_it_gives_the_same_table_at_half_the_price(tmp_path, server, kind):
    path = benchmark(tmp_path, server, kind)
    trials = benchmaker.run(path, tmp_path / "run", batch=True)
    assert (sizes(server), server.calls) == ([16], [])
    single = benchmaker.run(path, tmp_path / "single")
    same = ["task", "arm", "repeat", "status", "score", "answer", "total_tokens", "attempts"]
    assert trials[same].equals(single[same])
    assert sorted(map(json.dumps, server.billed)) == sorted(
        json.dumps(c.body) for c in server.calls
    )
    assert trials.cost_usd.tolist() == pytest.approx([CALL_USD / 2] * 16)
    assert trials.seconds.isna().all()
    for batch in (True, False):
        again = benchmaker.run(path, tmp_path / "run", batch=batch)
        assert again.cost_usd.equals(trials.cost_usd)
    assert (sizes(server), len(server.calls)) == ([16], 16)


@pytest.mark.parametrize(
    ("kind", "name"), [("openai", "gpt-6-luna"), ("anthropic", "claude-haiku-5-5")]
)
def test_listed_prices_are_halved(tmp_path, server, kind, name):
    model = {key: v for key, v in hosted(server, kind, name).items() if key != "prices"}
    path = write_benchmark(tmp_path, tasks=1, models=[model])
    batched, single = (benchmaker.run(path, tmp_path / str(n), batch=n) for n in (True, False))
    assert 0 < batched.cost_usd.sum() == pytest.approx(single.cost_usd.sum() / 2)


def judging(call):
    schema = json.dumps(call.body.get("response_format") or call.body.get("output_config"))
    if "winner" in schema:
        return {"reason": "Alike.", "winner": "tie"}
    if "holds" in schema:
        return {"reason": "It does.", "holds": True}
    if "accept" in schema:
        return {"reason": "Try harder.", "accept": False}
    return "right"


@both_providers
def test_dialogues_panels_and_judges_go_in_waves(tmp_path, server, kind):
    server.script = judging
    tasks = [
        {"id": "talk", "prompt": "Hi", "turns": ["And?"], "rubric": "The kinder one."},
        auto_task(1, statements=["It is kind.", "It is short.", "It is true."]),
    ]
    verifiers = [{"brief": "Is it right?"}, {"brief": "Is it clear?"}]
    arms = {"bare": {}, "panel": {"panel": {"rounds": 2, "verifiers": verifiers}}}
    judge = hosted(server, kind, "judge")
    path = benchmark(tmp_path, server, kind, tasks, arms=arms, judge=judge, repeats=1)
    trials = benchmaker.run(path, tmp_path / "run", batch=True)
    assert (left(tmp_path / "run"), server.calls) == (None, [])
    by_model = {"mock": [], "judge": []}
    for batch in server.batches:
        by_model[next(iter(batch.requests.values()))["model"]].append(len(batch.requests))
    # Prompts; follow-ups and a panel; a panel and a revision; a revision.
    assert by_model == {"mock": [4, 4, 3, 1], "judge": [3, 6, 2]}
    single = benchmaker.run(path, tmp_path / "single")
    assert len(server.calls) == len(server.billed)
    same = ["score", "first_score", "rounds", "transcript"]
    assert trials[same].equals(single[same])
    assert table.judgments_of(trials).preference.tolist() == [0.5]


def test_a_judge_that_cannot_be_read_is_asked_three_times(tmp_path, server):
    tasks = [auto_task(0, statements=["It is kind."])]
    path = benchmark(tmp_path, server, tasks=tasks, judge=hosted(server, name="judge"), repeats=1)
    trials = benchmaker.run(path, tmp_path / "run", batch=True)
    assert (sizes(server), set(trials.status)) == ([2, 2, 2, 2], {"grader_error"})


def test_a_function_is_called_as_usual_and_only_its_judge_is_batched(tmp_path, server):
    server.script = judging
    tasks = [auto_task(0, statements=["It is kind."])]
    path = write_benchmark(tmp_path, tasks=tasks, judge=hosted(server, name="judge"))
    trials = benchmaker.run(path, tmp_path / "run", model=lambda _: "right", batch=True)
    assert (sizes(server), trials.score.tolist()) == ([4], [1] * 4)
    with pytest.raises(BadInput, match="--batch: needs an openai/"):
        benchmaker.run(write_benchmark(tmp_path), tmp_path / "no", model=lambda _: "", batch=True)


@both_providers
@pytest.mark.parametrize(
    ("failure", "broke"),
    [(EXPIRED, 0), (Raw(400, {"error": {"message": "too long"}}), 0), (Raw(500, {}), 1)],
)
def test_what_expired_or_failed_is_unscored_and_resumable(tmp_path, server, kind, failure, broke):
    server.script = lambda call: skill_helps(call) if "29" in call.said[0] else failure
    path, run = benchmark(tmp_path, server, kind, 30, repeats=1), tmp_path / "run"
    trials = benchmaker.run(path, run, batch=True)
    assert Counter(trials.status) == {"infrastructure_error": 58, "completed": 2}
    assert (trials.failed_attempts.sum(), sizes(server)) == (58 * broke, [60])
    assert trials.cost_usd.sum() == pytest.approx(CALL_USD)
    assert ("resume" in left(run)) == (failure == EXPIRED or failure.status == 500)
    server.script = skill_helps
    trials = benchmaker.run(path, run, batch=True)
    assert (trials.score.count(), sizes(server), len(server.billed)) == (60, [60, 58], 60)


def test_a_file_that_is_invalid_says_why(tmp_path, server):
    server.fails = lambda _: "model_not_found"
    benchmaker.run(benchmark(tmp_path, server), tmp_path / "run", batch=True)
    assert "model_not_found" in left(tmp_path / "run")
    assert sizes(server) == [16]


@pytest.mark.parametrize(("limit", "most"), [("most_requests", 5), ("most_bytes", 1200)])
def test_limits_on_size_split_between_tasks(tmp_path, server, monkeypatch, limit, most):
    monkeypatch.setattr(OpenAIBatches, limit, most)
    trials = benchmaker.run(benchmark(tmp_path, server), tmp_path / "run", batch=True)
    assert (trials.score.count(), sizes(server)) == (16, [4] * 4)
    assert all(arms_in(batch) == {True: 2, False: 2} for batch in server.batches)
    assert max(len(file) for name, file in server.files.items() if name.startswith("file")) < 1200


@pytest.mark.parametrize(("room", "scored"), [(5, 16), (1, 0)])
def test_a_full_queue_gets_smaller_batches(tmp_path, server, room, scored):
    server.fails = lambda batch: "token_limit_exceeded" if len(batch.requests) > room else None
    trials = benchmaker.run(benchmark(tmp_path, server), tmp_path / "run", batch=True)
    assert trials.score.count() == len(server.billed) == trials.attempts.sum() == scored
    assert sizes(server) == ([16, 8, 4, 4, 4, 4] if scored else [16, 8, 4, 2, 2])
    assert scored or "no room in its batch queue" in left(tmp_path / "run")


@both_providers
def test_the_budget_is_reserved_before_anything_is_sent(tmp_path, server, kind):
    run, usd, promised = tmp_path / "run", 0.03, []
    total = "SELECT total(ifnull(cost_usd, reserved_usd)), count(*) - count(cost_usd) FROM attempts"
    server.before = lambda step: promised.extend(query(run, total) * (step == "create"))
    settings = {"kind": kind, "tasks": 20, "model": {"max_tokens": 10}}
    trials = benchmaker.run(
        benchmark(tmp_path, server, **settings, budget={"usd": usd}), run, batch=True
    )
    assert [waiting for _, waiting in promised] == sizes(server)
    assert usd / 2 < max(total for total, _ in promised) <= usd
    assert usd / 2 < trials.cost_usd.sum() <= usd
    assert all(len(set(arms_in(batch).values())) == 1 for batch in server.batches)
    assert "The next batch could pass the budget of $0.03" in left(run)
    trials = benchmaker.run(
        benchmark(tmp_path, server, **settings, budget={"usd": 9}), run, batch=True
    )
    assert trials.score.count() == len(server.billed) == 80


def test_it_stops_early_in_a_few_waves(tmp_path, server):
    path = benchmark(tmp_path, server, tasks=100, repeats=5)
    trials = benchmaker.run(path, tmp_path / "run", batch=True, stop_early=True)
    assert benchmaker.uplift(trials).comparisons.verdict.tolist() == ["helps"]
    assert trials.score.count() == len(server.billed) < 100
    assert (len(server.batches), left(tmp_path / "run")) == (1, None)


def test_a_batch_is_left_running_and_nothing_else_pays_for_its_calls(tmp_path, server):
    server.holds, run = True, tmp_path / "run"
    path = benchmark(tmp_path, server, budget={"minutes": 0.005})
    assert benchmaker.run(path, run, batch=True).score.count() == 0
    assert "16 calls are in a batch" in left(run)
    benchmaker.run(benchmark(tmp_path, server), run)
    assert "collect them with `run --batch`" in left(run)
    with pytest.raises(BadInput, match="first collect them"):
        benchmaker.run(path, tmp_path / "other", reuse=run)
    server.release()
    assert benchmaker.run(benchmark(tmp_path, server), run, batch=True).score.count() == 16
    assert (sizes(server), server.calls) == ([16], [])


@both_providers
# A fault at `create` changes what the later steps are for, so it has a run of its own.
@pytest.mark.parametrize("steps", [("listing", "poll", "results"), ("create",)], ids="+".join)
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("fault", [Raw(None), Raw(503), Raw(200, b"<html>")])
def test_a_passing_fault_costs_nothing(tmp_path, server, kind, steps, when, fault):
    faults = dict.fromkeys(steps, fault)
    setattr(server, when, lambda step: faults.pop(step, None))
    trials = benchmaker.run(benchmark(tmp_path, server, kind, 1), tmp_path / "run", batch=True)
    assert (faults, sizes(server), trials.attempts.sum(), trials.score.count()) == ({}, [4], 4, 4)


@pytest.mark.parametrize("held", [False, True])
def test_a_strangers_batch_of_the_same_size_is_not_taken_for_ours(tmp_path, server, held):
    body, polls = {"messages": [{"role": "user", "content": "?"}]}, []

    def instead(step):
        if step == "create" and not server.batches:
            server.create("anthropic", [(f"other-{n}", body) for n in range(4)]).held = held
            return Raw(None)
        polls.extend([step] * (step == "poll"))
        if len(polls) > 8:
            server.release()

    server.before = instead
    trials = benchmaker.run(
        benchmark(tmp_path, server, "anthropic", 1), tmp_path / "run", batch=True
    )
    assert (sizes(server), trials.groupby("arm").score.sum().tolist()) == ([4, 4], [0, 2])


@both_providers
@pytest.mark.parametrize(("status", "said"), [(401, "was refused"), (404, "has no batch API")])
def test_a_server_that_cannot_be_used_is_named(tmp_path, server, kind, status, said):
    server.before = lambda _: Raw(status)
    with pytest.raises(BadInput, match=said):
        benchmaker.run(benchmark(tmp_path, server, kind), tmp_path / "run", batch=True)
    assert (query(tmp_path / "run", "SELECT * FROM attempts"), server.calls) == ([], [])


def test_a_batch_that_another_key_cannot_see_is_not_sent_again(tmp_path, server):
    server.before = lambda step: Raw(404) if step == "poll" else None
    path, run = benchmark(tmp_path, server), tmp_path / "run"
    benchmaker.run(path, run, batch=True)
    assert "use the key that sent it" in left(run)
    query(run, "UPDATE batches SET created = created - 31 * 86400")
    benchmaker.run(path, run, batch=True)
    assert ("no longer kept" in left(run), sizes(server)) == (True, [16])


def test_a_schema_that_the_server_refuses_is_left_out(tmp_path, server):
    def script(call):
        if "response_format" in call.body:
            return Raw(400, {"error": {"message": "response_format is not supported"}})
        return {"reason": "It does.", "holds": True} if call.body["model"] == "judge" else "right"

    server.script, tasks = script, [auto_task(0, statements=["It is kind."])]
    path = benchmark(tmp_path, server, tasks=tasks, judge=hosted(server, name="judge"))
    assert benchmaker.run(path, tmp_path / "run", batch=True).score.tolist() == [1] * 4


@both_providers
def test_only_the_named_key_is_sent_and_none_is_saved(tmp_path, server, kind, monkeypatch):
    monkeypatch.setenv("MY_KEY", "made-up-key-1")
    for name in ("ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "made-up-token")
    monkeypatch.setenv(f"{kind.upper()}_CUSTOM_HEADERS", "X-Gateway-Key: made-up-token")
    server.script = lambda _: "made-up-key-1\u2028"
    path = benchmark(tmp_path, server, kind, 1, {"api_key_env": "MY_KEY"})
    assert set(benchmaker.run(path, tmp_path / "run", batch=True).answer.str.strip()) == {
        "[key removed]"
    }
    assert "made-up-key-1" in server.last_headers
    assert "made-up-token" not in server.last_headers


def test_a_batch_makes_no_arm_look_cheaper(tmp_path, server):
    def figures(trials):
        row = benchmaker.uplift(trials).comparisons.iloc[0]
        return row.cost_ratio, row.extra_cost

    usage = {"prompt_tokens": 300, "completion_tokens": 10}
    server.script = lambda c: completion("right", usage=usage) if SKILL in c.system else "wrong"
    benchmaker.run(
        benchmark(tmp_path, server, arms={"bare": {}, "other": {"system": "Hm."}}),
        tmp_path / "bare",
    )
    path = benchmark(tmp_path, server)
    mixed = benchmaker.run(path, tmp_path / "mixed", reuse=tmp_path / "bare", batch=True)
    batched = benchmaker.run(path, tmp_path / "batched", batch=True)
    assert sizes(server) == [8, 16]
    assert figures(mixed) == figures(batched) == pytest.approx((2, CALL_USD))


def test_the_plan_is_priced_with_and_without_batches(tmp_path, server):
    path = benchmark(tmp_path, server, model={"max_tokens": 500}, budget={"usd": 0.1})
    said = "\n".join(api.plan(path).lines)
    assert "Estimated cost: about $0.80" in said
    assert "With --batch: about $0.40" in said
    assert "lets only 3 calls to openai/mock wait at a time" in said
