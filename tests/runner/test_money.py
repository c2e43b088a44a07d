"""What a run says it cost, where prices are missing, change, or were paid by another run."""

import pytest

import benchmaker
from benchmaker import BadInput
from tests.mock_server import Raw, anthropic_message, completion
from tests.runner.test_faults import left
from tests.scenario import CALL_USD, PRICES, auto_task, served, write_benchmark

pytestmark = pytest.mark.usefixtures("quick_retries")

STATED = {"id": "stated", "prompt": "Plan.", "statements": ["It plans."]}


def agreeable(call):
    if "response_format" in call.body:
        return {"holds": True, "accept": True, "winner": "tie"}
    return "right"


@pytest.fixture
def steady_pace(monkeypatch):
    """Refusals would slow the calls to a few a second."""
    monkeypatch.setattr("benchmaker.runner.pace.BETWEEN_CUTS", float("inf"))


def arms_of(trials):
    return benchmaker.uplift(trials).arms


@pytest.mark.usefixtures("steady_pace")
def test_requests_turned_away_do_not_make_an_unpriced_model_free(tmp_path, server):
    server.script = lambda call: "right" if call.number % 6 == 5 else Raw(429)
    path = write_benchmark(tmp_path, tasks=1, repeats=1, models=[served(server, prices=None)])
    trials = benchmaker.run(path, tmp_path / "run", concurrency=1)
    assert trials.cost_usd.isna().all()
    assert "; the cost is unknown." in benchmaker.uplift(trials).sentences[0]


@pytest.mark.usefixtures("steady_pace")
def test_requests_turned_away_do_not_cheapen_an_attempt_of_unknown_cost(tmp_path, server):
    server.script = lambda call: {0: Raw(429), 1: Raw(429), 2: Raw(504)}.get(call.number, "right")
    trials = benchmaker.run(write_benchmark(tmp_path, server), tmp_path / "run", concurrency=1)
    assert arms_of(trials).cost_usd.tolist() == pytest.approx([9 * CALL_USD, 8 * CALL_USD])


@pytest.mark.usefixtures("steady_pace")
def test_an_unpriced_judge_is_not_free_and_is_still_named_with_its_weaknesses(tmp_path, server):
    server.script = lambda call: Raw(429) if call.number % 2 else agreeable(call)
    path = write_benchmark(
        tmp_path,
        tasks=[STATED, auto_task(0, rubric="Be fair.")],
        repeats=1,
        models=[{**served(server), "name": "nickname"}],
        judge=served(server, prices=None),
    )
    result = benchmaker.uplift(benchmaker.run(path, tmp_path / "run", concurrency=1))
    assert result.arms.judge_cost_usd.count() == result.judges.cost_usd.count() == 0
    assert result.judges.self_judged.item()
    stated = " ".join(benchmaker.uplift(result.trials.query("task == 'stated'")).caveats)
    assert "a judge that is uncalibrated" in stated
    assert "openai/mock is the model under test" in stated


def test_prices_that_are_added_or_mended_reach_the_calls_already_made(tmp_path, server):
    def run(prices, folder="run", **options):
        model = served(server, prices=prices)
        arms = {"bare": {}, "checked": {"panel": {"verifiers": 2}}}
        fields = {"models": [model], "judge": model, "arms": arms, "repeats": 1}
        path = write_benchmark(tmp_path, tasks=[STATED], **fields)
        trials = benchmaker.run(path, tmp_path / folder, **options)
        return [*trials.cost_usd / CALL_USD, *trials.judge_cost_usd / CALL_USD]

    server.script = agreeable
    run(None)
    assert run(PRICES) == pytest.approx([1, 3, 1, 1])
    doubled = {name: 2 * price for name, price in PRICES.items()}
    assert run(doubled, "next", reuse=tmp_path / "run") == pytest.approx([2, 6, 2, 2])
    assert len(server.calls) == 6  # and reuse paid for no verifier or judge again


def test_reuse_takes_ungraded_answers_and_keeps_them_out_of_the_budget(tmp_path, server):
    server.script = lambda _: "no verdict"
    fields = {"tasks": [STATED], "judge": served(server, "judge"), "repeats": 1}
    benchmaker.run(write_benchmark(tmp_path, server, **fields), tmp_path / "run")
    server.script, before = agreeable, len(server.calls)
    path = write_benchmark(tmp_path, server, **fields, budget={"usd": 2.5 * CALL_USD})
    trials = benchmaker.run(path, tmp_path / "next", reuse=tmp_path / "run")
    assert trials.score.tolist() == [1, 1]
    assert [call.body["model"] for call in server.calls[before:]] == ["judge", "judge"]


def test_a_few_reused_trials_are_not_counted_twice_in_a_joint_report(tmp_path, server):
    path, first, second = write_benchmark(tmp_path, server), tmp_path / "a", tmp_path / "b"
    benchmaker.run(path, first, task="t0")
    benchmaker.run(path, second, reuse=first)
    benchmaker.run(path, first)
    with pytest.raises(BadInput, match="would count twice"):
        benchmaker.load(first, second)


@pytest.mark.parametrize("budget", [{"usd": 1}, {"tokens": 10**6}])
def test_a_budget_stops_a_subject_that_reports_nothing_to_count(tmp_path, server, budget):
    server.script = lambda _: completion("right", usage={})
    benchmaker.run(write_benchmark(tmp_path, server, budget=budget), tmp_path / "run")
    assert len(server.calls) == 1
    assert "cannot be held to the `budget`" in left(tmp_path / "run")


MILLION_OUT = {"prompt_tokens": 1, "completion_tokens": 10**6}


def first_cost(tmp_path, server, response, folder="run", model=None, **options):
    server.script = lambda _: response
    model = model or served(server, "gpt-6-luna", prices=None)
    path = write_benchmark(tmp_path, tasks=1, repeats=1, models=[model])
    return benchmaker.run(path, tmp_path / folder, **options).cost_usd[0]


@pytest.mark.parametrize(
    ("said", "usd"),
    [
        ({}, 0.5),
        ({"model": "gpt-6.2-sol-2026-11-17"}, 10),
        ({"model": "azure/gpt-6-luna"}, 0.5),
        ({"model": "something-else"}, float("nan")),
        ({"service_tier": "priority"}, 1),
        ({"usage": MILLION_OUT | {"cost": 0.7}}, 0.7),
        ({"usage": MILLION_OUT | {"cost": "free"}}, 0.5),
        (
            {
                "usage": MILLION_OUT
                | {"cost": 0.1, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}
            },
            2.1,
        ),
    ],
)
def test_a_call_is_priced_by_what_served_it_also_when_reused(tmp_path, server, said, usd):
    response = Raw(200, completion("right", usage=MILLION_OUT).body | said)
    expected = pytest.approx(usd, rel=1e-4, nan_ok=True)
    assert first_cost(tmp_path, server, response) == expected
    assert first_cost(tmp_path, server, response, "next", reuse=tmp_path / "run") == expected
    assert len(server.calls) == 2


@pytest.mark.parametrize(
    ("terms", "usd"), [({}, 20), ({"speed": "fast"}, 40), ({"inference_geo": "us"}, 22)]
)
def test_anthropics_speed_and_region_have_their_own_prices(tmp_path, server, terms, usd):
    response = anthropic_message("right", usage={"input_tokens": 0, "output_tokens": 10**6} | terms)
    model = {"id": "anthropic/claude-opus-5-6", "base_url": server.address}
    assert first_cost(tmp_path, server, response, model=model) == pytest.approx(usd)
