"""The hosted subjects, over loopback."""

import asyncio
import os
import time
from email.utils import formatdate

import pytest

from benchmaker import BadInput
from benchmaker.runner.executor import LocalExecutor
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Fault, Message, Request, Usage
from benchmaker.subjects.hosted import Hosted
from benchmaker.subjects.prices import cost_of
from tests.mock_server import Raw, anthropic_message, completion

HELLO = Request((Message("user", "Hello"),), ("skill", "task"))
both_providers = pytest.mark.parametrize("kind", ["openai", "anthropic"])


def ask(server, response, kind="openai", name="mock", request=HELLO, **settings):
    server.script = response if callable(response) else lambda _: response
    address = server.address if kind == "anthropic" else server.url

    async def once():
        executor = LocalExecutor()
        try:
            model = Model(**{"id": f"{kind}/{name}", "base_url": address, **settings})
            return await executor.ask(model, request)
        finally:
            await executor.close()

    return asyncio.run(once())


def fault(*arguments, **settings):
    with pytest.raises(Fault) as raised:
        ask(*arguments, **settings)
    return raised.value


def test_cached_tokens_count_once_for_either_provider(server):
    details = {"prompt_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 20}}
    theirs = completion("a", usage={"prompt_tokens": 100, "completion_tokens": 5, **details})
    cached = {"cache_read_input_tokens": 70, "cache_creation_input_tokens": 20}
    others = anthropic_message("a", usage={"input_tokens": 10, "output_tokens": 5, **cached})
    assert ask(server, theirs).usage == ask(server, others, "anthropic").usage == (10, 70, 20, 5)


def test_each_kind_of_token_has_its_own_price():
    million, thousand = Usage(10**6, 10**6, 0, 10**6), Usage(1000, 1000, 0, 1000)
    assert cost_of(Model(id="openai/gpt-6-luna"), thousand) == pytest.approx(0.61 / 1000)
    own = Model(id="openai/gpt-6-luna", prices={"input": 1, "cache_read": 0.5, "output": 4})
    assert cost_of(own, million) == 5.5
    for name in ("openai/llama3", "openai/gpt-oss-120b"):
        assert cost_of(Model(id=name, base_url="http://localhost:1/v1"), million) is None
    assert cost_of(own, Usage()) is None
    usual, flex = (
        Model(id="openai/gpt-6-luna", parameters=p) for p in ({}, {"service_tier": "flex"})
    )
    assert cost_of(flex, Usage(1000, 0, 0, 0)) == cost_of(usual, Usage(1000, 0, 0, 0)) / 2


@pytest.mark.parametrize("usage", [{}, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_usage_that_is_not_reported_stays_unknown(server, usage):
    assert ask(server, completion("twelve chars", usage=usage)).usage == Usage()


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        ("openai", completion("<think>\nhmm 1. x</think>\n\nyes")),
        ("openai", completion("hmm\n</think>\nyes")),
        ("openai", completion("yes", reasoning_content="hmm")),
        ("anthropic", anthropic_message("yes", before=[{"type": "thinking", "thinking": "hmm"}])),
    ],
)
def test_reasoning_is_kept_but_is_not_the_answer(server, kind, response):
    reply = ask(server, response, kind)
    assert reply.text == "yes"
    assert "hmm" in reply.transcript


@pytest.mark.parametrize(
    ("kind", "response", "text", "stop_reason"),
    [
        ("openai", completion("<think>and so", "length"), "", "truncated"),
        ("openai", completion(None), "", "empty"),
        ("openai", completion(None, refusal="No."), "No.", "refusal"),
        ("openai", completion("lone \ud83d"), "lone ?", "stop"),
        ("anthropic", anthropic_message("half", "max_tokens"), "half", "truncated"),
        ("anthropic", anthropic_message("", "refusal"), "", "refusal"),
    ],
)
def test_a_poor_answer_is_an_outcome(server, kind, response, text, stop_reason):
    reply = ask(server, response, kind)
    assert (reply.text, reply.stop_reason) == (text, stop_reason)


def test_a_reasoning_model_gets_only_parameters_that_it_accepts(server):
    ask(server, "a", name="gpt-5.5", api="chat", max_tokens=99, reasoning_effort="low")
    ask(server, "a", name="llama", max_tokens=99, temperature=0, parameters={"top_k": 5})
    reasoning, plain = ({**call.body, "messages": None} for call in server.calls)
    assert reasoning == {
        "model": "gpt-5.5",
        "messages": None,
        "max_completion_tokens": 99,
        "reasoning_effort": "low",
    }
    assert plain == {
        "model": "llama",
        "messages": None,
        "max_tokens": 99,
        "temperature": 0,
        "top_k": 5,
    }


def test_the_skill_is_marked_for_anthropics_prompt_cache(server):
    ask(server, "a", "anthropic")
    first = server.calls[0].body["system"][0]
    assert first == {"type": "text", "text": "skill", "cache_control": {"type": "ephemeral"}}


@both_providers
@pytest.mark.parametrize(
    ("response", "expected", "cost"),
    [
        (Raw(401), "fatal", 0),
        (Raw(404), "fatal", 0),
        (Raw(307, headers={"location": "/elsewhere"}), "fatal", 0),
        (Raw(429), "limit", 0),
        (Raw(400, {"error": {"message": "Your credit balance is too low"}}), "limit", 0),
        (Raw(400, {"error": {"message": "prompt is too long"}}), "overflow", 0),
        (Raw(400, {"error": {"message": "flagged: 'my billing is wrong'"}}), "rejected", 0),
        (Raw(529), "passing", 0),
        (Raw(504), "passing", None),
        (Raw(None), "passing", None),
        (Raw(200, b"<html>Sign in</html>"), "passing", None),
        (Raw(200, b"\xff\xfe\x00"), "passing", None),
        (Raw(200, {"choices": [], "content": None}), "passing", None),
        (Raw(200, {"choices": [{"message": {"content": 7}}], "content": [7]}), "passing", None),
        (Raw(200, {"choices": [{"message": {}}], "content": []}), "passing", None),
    ],
)
def test_a_failure_is_never_an_answer(server, kind, response, expected, cost):
    failure = fault(server, response, kind)
    assert (failure.kind, failure.cost_usd, len(server.calls)) == (expected, cost, 1)


@both_providers
def test_a_closed_port_costs_nothing(server, kind):
    server.__exit__()
    closed = fault(server, "a", kind)
    assert (closed.kind, closed.cost_usd) == ("passing", 0)


def test_retry_after_is_read_in_each_of_its_forms(server):
    def wait(headers):
        return fault(server, Raw(429, headers=headers)).retry_after

    assert wait({"retry-after": "7"}) == 7
    assert wait({"retry-after-ms": "250"}) == 0.25
    assert 20 < wait({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert wait({"retry-after": "soon"}) is None


@both_providers
def test_only_the_named_key_is_sent_and_an_echo_of_it_is_removed(server, kind, monkeypatch):
    monkeypatch.setenv("MY_KEY", "made-up-key-1\n")
    for name in ("ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "made-up-token")
    headers = "X-Gateway-Key: made-up-token\nAuthorization: Bearer made-up-token"
    monkeypatch.setenv(f"{kind.upper()}_CUSTOM_HEADERS", headers)
    failure = fault(server, Raw(401, {"error": "bad made-up-key-1"}), kind, api_key_env="MY_KEY")
    assert "made-up-key-1" not in failure.message
    sent = str(server.calls[0].headers)
    assert "made-up-key-1" in sent
    assert "made-up-token" not in sent
    assert os.environ[f"{kind.upper()}_CUSTOM_HEADERS"] == headers


def test_the_providers_key_does_not_go_to_another_host_unasked(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-1")
    assert Hosted(Model(id="openai/a", base_url="https://other.example/v1")).key is None
    assert Hosted(Model(id="openai/a")).key == "made-up-key-1"
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(BadInput, match="set the variable OPENAI_API_KEY"):
        Hosted(Model(id="openai/a"))
