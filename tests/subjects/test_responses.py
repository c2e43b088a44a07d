"""OpenAI's Responses API, in every kind of call that Benchmaker makes."""

import json

import pytest

import benchmaker
from benchmaker import BadInput
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Image, Message, Request
from benchmaker.subjects.families import api_of
from tests.batch_server import BatchServer
from tests.mock_server import Raw, output_message, response
from tests.scenario import auto_task, served, skill_helps, write_benchmark
from tests.subjects.test_hosted import ask, fault
from tests.tool_calls import in_order, skill

LUNA = "gpt-6-luna"
DISCOVERED = {"bare": {}, "skill": {"skill": "skill.md", "delivery": "discovered"}}


def discovers(call):
    return in_order(skill("skill"), "right")(call) if "tools" in call.body else "wrong"


@pytest.mark.parametrize(
    ("settings", "api"),
    [
        ({"id": "openai/gpt-6-luna"}, "responses"),
        ({"id": "openai/gpt-5.6-sol"}, "responses"),
        ({"id": "openai/gpt-12"}, "responses"),
        ({"id": "openai/gpt-5.5-pro"}, "responses"),
        ({"id": "openai/gpt-5.3-codex"}, "responses"),
        ({"id": "openai/gpt-5.4", "reasoning_effort": "low"}, "responses"),
        ({"id": "openai/gpt-5.4"}, "chat"),
        ({"id": "openai/gpt-5.4", "parameters": {"reasoning": {"effort": "low"}}}, "responses"),
        ({"id": "openai/gpt-6-luna", "api": "chat"}, "chat"),
        ({"id": "openai/gpt-oss-120b"}, "chat"),
        ({"id": "azure/gpt-35-turbo"}, "chat"),
        ({"id": "azure/gpt-6.2-sol"}, "responses"),
        ({"id": "azure/production", "api": "responses"}, "responses"),
        ({"id": "azure/production", "api": "messages"}, "messages"),
        ({"id": "openrouter/openai/gpt-6-luna"}, "chat"),
    ],
)
def test_the_api_is_chosen_by_the_models_name(settings, api):
    assert api_of(Model(**settings)) == api


def test_every_arm_and_the_judge_use_it(tmp_path, server):
    def script(call):
        return {"reason": "It does.", "holds": True} if "text" in call.body else discovers(call)

    server.script, model = script, served(server, LUNA, max_tokens=8)
    tasks = [auto_task(0, statements=["It answers."])]
    path = write_benchmark(tmp_path, None, tasks, models=[model], judge=model, arms=DISCOVERED)
    trials = benchmaker.run(path, tmp_path / "run")
    assert trials.groupby("arm").score.mean().to_dict() == {"bare": 0.5, "skill": 1}
    assert {(call.path, call.body["store"]) for call in server.calls} == {("/v1/responses", False)}


def test_a_batch_goes_to_the_same_endpoint(tmp_path):
    with BatchServer(discovers) as server:
        path = write_benchmark(tmp_path, models=[served(server, LUNA)], arms=DISCOVERED)
        trials = benchmaker.run(path, tmp_path / "run", batch=True)
    assert trials.groupby("arm").score.mean().to_dict() == {"bare": 0, "skill": 1}
    assert not server.calls and all("input" in body for body in server.billed)


def test_reasoning_is_carried_between_the_turns_of_a_dialogue(tmp_path, server):
    tasks, arms = [auto_task(0, turns=["Sure?"])], {"bare": {}, "same": {}}
    path = write_benchmark(tmp_path, None, tasks, models=[served(server, LUNA)], arms=arms)
    benchmaker.run(path, tmp_path / "run", concurrency=1)
    kinds = [one.get("encrypted_content") or one["role"] for one in server.calls[1].messages]
    assert kinds == ["user", "sealed-0", "assistant", "user"]


def test_an_image_and_parameters_that_were_written_for_chat(server):
    request = Request((Message("user", "What?"),), images=(Image("image/png", b"png"),))
    parameters = {"response_format": {"type": "json_object"}, "max_completion_tokens": 50}
    ask(server, "a", name=LUNA, request=request, parameters=parameters | {"verbosity": "low"})
    (call,) = server.calls
    assert call.said[0][0]["image_url"] == "data:image/png;base64,cG5n"
    assert call.body["text"] == {"format": {"type": "json_object"}, "verbosity": "low"}
    assert call.body["max_output_tokens"] == 50


def cut(reason):
    return response(
        output_message("ha"), status="incomplete", incomplete_details={"reason": reason}
    )


@pytest.mark.parametrize(
    ("given", "text", "stop_reason"),
    [
        (response(output_message("Hm.", phase="commentary"), output_message("42")), "42", "stop"),
        (cut("max_output_tokens"), "ha", "truncated"),
        (cut("content_filter"), "ha", "refusal"),
        (response({"type": "reasoning", "summary": []}), "", "empty"),
        (
            response(output_message("", content=[{"type": "refusal", "refusal": "No."}])),
            "No.",
            "refusal",
        ),
        (response(status="failed", error={"code": "bio_policy", "message": "No."}), "", "refusal"),
    ],
)
def test_endings(server, given, text, stop_reason):
    reply = ask(server, given, name=LUNA)
    assert (reply.text, reply.stop_reason) == (text, stop_reason)


def test_cached_tokens_count_once_and_a_failure_is_no_answer(server):
    details = {"cached_tokens": 70, "cache_write_tokens": 20}
    usage = {"input_tokens": 100, "output_tokens": 5, "input_tokens_details": details}
    assert ask(server, response(output_message("a"), usage=usage), name=LUNA).usage == (
        10,
        70,
        20,
        5,
    )
    failed = response(status="failed", error={"code": "server_error", "message": "Oops."})
    failure = fault(server, failed, name=LUNA)
    assert (failure.kind, failure.cost_usd, failure.after_work_began) == ("passing", None, True)


def test_a_gateway_without_it_is_called_through_chat(tmp_path, server):
    server.script = lambda call: Raw(404) if "input" in call.body else skill_helps(call)
    path = write_benchmark(tmp_path, models=[served(server, LUNA)])
    trials = benchmaker.run(path, tmp_path / "run")
    assert (trials.score.count(), trials.failed_attempts.sum()) == (16, 0)


def test_a_run_that_was_begun_through_chat_resumes(tmp_path, server, monkeypatch):
    model = served(server, LUNA)
    with monkeypatch.context() as earlier:
        earlier.setattr("benchmaker.subjects.families._needs_responses", lambda model: False)
        benchmaker.run(write_benchmark(tmp_path, models=[model], repeats=1), tmp_path / "run")
    trials = benchmaker.run(write_benchmark(tmp_path, models=[model]), tmp_path / "run")
    assert trials.score.count() == len(server.calls) == 16
    assert {call.path for call in server.calls} == {"/v1/chat/completions", "/v1/responses"}


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"api": "chat"}, "give it `api: responses`"),
        ({"temperature": 0}, "this `temperature`"),
        ({"id": "openai/gpt-6.2-sol", "reasoning_effort": "none"}, "this `reasoning_effort`"),
        ({"parameters": {"frequency_penalty": 1}}, "this `frequency_penalty`"),
        ({"id": "openai/gpt-4o"}, "check its id"),
    ],
)
def test_a_setting_that_is_refused_stops_the_run_and_is_named(tmp_path, server, settings, fix):
    arms = {"one": DISCOVERED["skill"], "other": DISCOVERED["skill"] | {"system": "Hi."}}
    models = [served(server, LUNA) | settings]
    path = write_benchmark(tmp_path, tasks=40, models=models, arms=arms, baseline="one")
    with pytest.raises(BadInput, match=fix) as refused:
        benchmaker.run(path, tmp_path / "run", concurrency=1)
    assert len(server.calls) <= 2 and "again" not in str(refused.value)


def test_the_scripted_server_refuses_what_fits_no_published_type(server):
    for parameters in ({"colour": "red"}, {"text": {"verbosity": "loud"}}, {"store": "no"}):
        assert "HTTP 400" in fault(server, "a", name=LUNA, parameters=parameters).message
    assert "HTTP 400" in fault(server, "a", "anthropic", parameters={"colour": "red"}).message
    assert "sealed" not in json.dumps(ask(server, "a", name=LUNA).message)
