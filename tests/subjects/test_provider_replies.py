"""Errors and endings in the shapes that providers really give them."""

import math

import pytest

from benchmaker.subjects.base import Fault, Message, Request
from tests.mock_server import Raw, anthropic_message, completion
from tests.subjects.test_hosted import ask, both_providers, fault


def error(status, message, **more):
    return Raw(status, {"error": {"message": message, **more}})


NO_QUOTA = error(429, "You exceeded your current quota.", code="insufficient_quota")
TOO_LARGE = error(429, "Request too large for m on tokens per min (TPM): Limit 30000.")
GEMINI_KEY = Raw(400, [error(400, "API key not valid. Please pass a valid API key.").body])
GEMINI_QUOTA = error(429, "You exceeded your current quota.", details=[{"retryDelay": "37s"}])


@both_providers
@pytest.mark.parametrize(
    ("response", "expected", "began", "wait"),
    [
        (NO_QUOTA, "limit", False, math.inf),
        (Raw(402), "limit", False, math.inf),
        (Raw(402, headers={"retry-after": "2"}), "limit", False, 2),
        (GEMINI_QUOTA, "limit", False, 37),
        (TOO_LARGE, "fatal", False, None),
        (Raw(403), "fatal", False, None),
        (GEMINI_KEY, "fatal", False, None),
        (error(400, "`temperature` is deprecated for this model."), "fatal", False, None),
        (error(200, "Rate-limited upstream", code=429), "limit", False, None),
        (error(200, "No credits", code=402), "limit", False, math.inf),
        (error(200, "Too long", code=400), "rejected", False, None),
        (error(200, "No such key", code="401"), "fatal", False, None),
        (error(200, "Overloaded", type="overloaded_error"), "passing", False, None),
        (error(200, "Provider returned error", code=502), "passing", True, None),
        (Raw(200, {"error": "it broke"}), "passing", True, None),
        (Raw(503), "passing", False, None),
        (Raw(500), "passing", True, None),
        (Raw(408), "passing", True, None),
    ],
)
def test_an_error_is_classed_by_its_words(server, kind, response, expected, began, wait):
    failure = fault(server, response, kind)
    assert (failure.kind, failure.after_work_began, failure.retry_after) == (expected, began, wait)


@pytest.mark.parametrize(("content", "began"), [("", False), ("half an ans", True)])
def test_a_limit_that_comes_part_way_is_a_breakdown(server, content, began):
    choice = {"message": {"content": content}, "finish_reason": "error", "error": {"code": 429}}
    assert fault(server, Raw(200, {"choices": [choice]})).after_work_began is began


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        ("openai", completion("half", "insufficient_system_resource")),
        ("openai", completion("half", None)),
        ("anthropic", anthropic_message("half", None)),
        ("anthropic", anthropic_message("{", "schema_enforcement_failed")),
    ],
)
def test_a_reply_that_the_server_gave_up_on_is_a_fault_that_is_paid_for(server, kind, response):
    failure = fault(server, response, kind)
    assert (failure.kind, failure.after_work_began, failure.usage.total) == ("passing", True, 110)


@pytest.mark.parametrize(
    ("choice", "stop_reason"),
    [
        ({"finish_reason": "content_filter: PROHIBITED_CONTENT"}, "refusal"),
        ({"finish_reason": "content_filter: OTHER", "message": {"content": "ha"}}, "refusal"),
        ({"finish_reason": "length"}, "truncated"),
        ({"finish_reason": "tool_calls", "message": {"content": "Let me see."}}, "tool_calls"),
        ({"finish_reason": "something_new", "message": {"content": "a"}}, "other"),
        ({"finish_reason": "eos", "message": {"content": "a"}}, "stop"),
        ({"message": {"content": "from a server that never says why"}}, "stop"),
    ],
)
def test_endings(server, choice, stop_reason):
    assert ask(server, Raw(200, {"choices": [choice]})).stop_reason == stop_reason


def test_ollama_gets_the_limit_that_it_heeds(server):
    ask(server, "a", name="qwen3:8b", max_tokens=99, reasoning_effort="low")
    assert server.calls[0].body["max_tokens"] == 99


def test_a_claude_that_thinks_by_default_has_room_for_it(server):
    for name in ("claude-sonnet-5-6", "claude-opus-5", "claude-sonnet-4-6", "claude-haiku-4-5"):
        ask(server, "a", "anthropic", name)
    assert [call.body["max_tokens"] for call in server.calls] == [32_000, 32_000, 8192, 8192]


ENGLISH = " ".join(f"Rule {n} says that the total is rounded down." for n in range(500))
CHINESE = "".join(chr(0x4E00 + n * n % 3001 + n % 7) for n in range(6000))


def counted(server, system, question, tokens, **usage):
    request = Request((Message("user", question),), (system,))
    usage |= {"prompt_tokens": tokens, "completion_tokens": 1}
    return ask(server, completion("a", usage=usage), request=request)


@pytest.mark.parametrize(
    ("system", "question", "tokens", "cached"),
    [
        (ENGLISH, "Why?", 2050, 0),
        (ENGLISH, "Why?", 2050, 2049),
        (ENGLISH, "Why?", 2502, 0),
        (CHINESE, "Why?", 2050, 0),
        ("Be kind.", ENGLISH, 2502, 0),
        (ENGLISH, ENGLISH[:8000], 2050, 0),
    ],
    ids=range(6),
)
def test_a_cut_prompt_stops_the_run(server, system, question, tokens, cached):
    with pytest.raises(Fault, match="OLLAMA_CONTEXT_LENGTH") as raised:
        counted(server, system, question, tokens, prompt_tokens_details={"cached_tokens": cached})
    assert (raised.value.kind, raised.value.usage.output_tokens) == ("fatal", 1)


@pytest.mark.parametrize(
    ("system", "question", "tokens", "cached"),
    [
        (ENGLISH, "Why?", 6000, 0),
        (ENGLISH, "Why?", 6000, 5900),
        (ENGLISH, "Why?", 0, 0),  # counts nothing
        (ENGLISH, "Why?", 12, 0),  # counts only what it had not cached
        (ENGLISH, ENGLISH[:4000], 1000, 0),
        (ENGLISH, ENGLISH[:12000], 4000, 3900),
        ("=" * 100_000, "Why?", 1600, 0),
        (" " * 100_000 + ".", "Why?", 800, 0),
        ("\n  " * 8000 + ".", "Why?", 2048, 0),
        ("<td>a</td>" * 1000, "Why?", 3072, 0),
        ("中华人民共和国" * 2000, "Why?", 2048, 0),
        ("नमस्ते दुनिया " * 1000, "Why?", 2048, 0),
    ],
    ids=range(12),
)
def test_an_honest_count_raises_no_alarm(server, system, question, tokens, cached):
    details = {"cached_tokens": cached}
    assert counted(server, system, question, tokens, prompt_tokens_details=details).text == "a"
