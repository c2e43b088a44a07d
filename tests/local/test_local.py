"""The embedded model's runtime, on the smallest real weights."""

import asyncio
import json

import pytest

from benchmaker import BadInput
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Message, Request
from benchmaker.subjects.local import LocalModel

SMALL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def replies(subject, *prompts, **given):
    async def together():
        requests = (Request((Message("user", prompt),), **given) for prompt in prompts)
        return await asyncio.gather(*map(subject.reply, requests))

    return asyncio.run(together())


def test_a_batch_answers_each_prompt_within_its_limit_and_fills_a_schema():
    subject = LocalModel(Model(id=SMALL, temperature=0, max_tokens=12))
    capital, story = replies(
        subject,
        "What is the capital of France?",
        "Please write me a very long story about a dragon who lives on a mountain by the sea.",
        system=("You are a helpful assistant.",),
    )
    assert (capital.text, capital.stop_reason) == ("The capital of France is Paris.", "stop")
    assert (story.usage.output_tokens, story.stop_reason) == (12, "truncated")

    fields = {"why": {"type": "string"}, "city": {"type": "string", "enum": ["Oslo", "Paris"]}}
    schema = {"properties": {**fields, "sure": {"type": "boolean"}}}
    (filled,) = replies(subject, "What is the capital of France?", schema=schema)
    found = json.loads(filled.text)
    assert (found["city"], type(found["why"]), type(found["sure"])) == ("Paris", str, bool)


def test_repeats_are_independent_draws():
    subject = LocalModel(Model(id=SMALL, temperature=1.5, max_tokens=6))
    texts = [reply.text for _ in range(2) for reply in replies(subject, *["Invent a word."] * 4)]
    assert len(set(texts)) > 4


def test_another_family_of_model_is_pointed_to_a_server(tmp_path):
    (tmp_path / "model.safetensors").touch()
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(BadInput, match="use openai/"):
        LocalModel(Model(id=f"local/{tmp_path}"))
