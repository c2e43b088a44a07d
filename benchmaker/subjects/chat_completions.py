"""OpenAI's Chat Completions, which most other servers speak too."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from benchmaker.providers import PROVIDERS
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.subjects.base import (
    Fault,
    Image,
    Json,
    Output,
    Reply,
    Request,
    Tool,
    ToolCall,
    Usage,
    reply_from,
)
from benchmaker.subjects.families import gpt_version, is_claude, is_openai_reasoner
from benchmaker.subjects.http_faults import error_within
from benchmaker.subjects.wire import MALFORMED, Wire, stop_reason, tokens, tool_call

_EXPLICIT = {"mode": "explicit"}
_BREAKPOINT = {"prompt_cache_breakpoint": _EXPLICIT}
_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
_SIGNATURES = ("extra_content", "provider_specific_fields")  # where Gemini signs a call


class OpenAIWire(Wire):
    """What OpenAI's two APIs share, which is how they cache a prompt."""

    def __init__(self, model: Model, address: str) -> None:
        super().__init__(model, address)
        self.is_official = PROVIDERS["openai"].owns(address)
        # From GPT-5.6 on, a write to the cache costs extra, and is read only at a marked point.
        if gpt_version(model.served_name) >= (5, 6):
            self.cache_mark = _BREAKPOINT

    def caching(self, request: Request) -> Json:
        fields: Json = {}
        if self.cache_mark == _BREAKPOINT:
            fields["prompt_cache_options"] = _EXPLICIT  # or each question is written, in vain
        if request.system and self.is_official:
            fields["prompt_cache_key"] = _cache_key(request.system[0])
        return fields

    def system(self, texts: Sequence[str]) -> list[Json]:
        if not texts:
            return []
        if not self.cache_mark:
            return [{"role": "system", "content": "\n\n".join(texts)}]
        joined = [texts[0], *(f"\n\n{text}" for text in texts[1:])]
        parts = [{"type": self.text_type, "text": text, **self.cache_mark} for text in joined]
        return [{"role": "system", "content": parts}]


class ChatCompletions(OpenAIWire):
    path = "/chat/completions"

    def __init__(self, model: Model, address: str) -> None:
        super().__init__(model, address)
        if is_claude(model.served_name):  # behind a gateway, it is cached only where it is marked
            self.cache_mark = {"cache_control": {"type": "ephemeral"}}
        # Reasoning models refuse the old name, and Ollama and others silently ignore the new one.
        name = model.served_name
        new = self.is_official or (is_openai_reasoner(name) and "/" not in name)
        self._limit_name = "max_completion_tokens" if new else "max_tokens"
        self._gives_reasons = False

    def adapt(self, complaint: str) -> None:
        super().adapt(complaint)
        if "max_completion_tokens" in complaint and "upported" in complaint:
            self._limit_name = "max_completion_tokens"

    def fields(self, request: Request) -> Json:
        messages = self.conversation(request)
        if request.tools and self.provider.wants_reasoning_back:
            blank = {"reasoning_content": ""}
            messages = [blank | one if one["role"] == "assistant" else one for one in messages]
        body = {"messages": self.system(request.system) + messages, **self.caching(request)}
        if self.model.max_tokens:
            body[self._limit_name] = self.model.max_tokens
        if self.model.reasoning_effort:
            body["reasoning_effort"] = self.model.reasoning_effort
        if request.schema and self.enforces_schemas:
            shape = {"name": "reply", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        return body

    def tool(self, tool: Tool) -> Json:
        function = {"name": tool.name, "description": tool.purpose, "parameters": tool.schema}
        return {"type": "function", "function": function}

    def image(self, image: Image) -> Json:
        return {"type": "image_url", "image_url": {"url": image.url}}

    def read(self, response: Any, request: Request | None) -> Reply:
        choice = response["choices"][0]
        message, finished = choice.get("message") or {}, choice.get("finish_reason")
        given = response.get("usage") or {}
        usage, cost = self.usage(given), stated_cost(given)
        self._gives_reasons = self._gives_reasons or "finish_reason" in choice
        if "malformed_function" in f"{finished} {choice.get('native_finish_reason')}".lower():
            return Reply("", "tool_calls", usage, cost, message={MALFORMED: ""})
        stop = stop_reason(finished) if self._gives_reasons else "stop"
        if (error := choice.get("error") or response.get("error")) or not stop:
            if error and not (message.get("content") or usage.output_tokens):
                raise error_within(error)
            why = error or f"its finish_reason is {finished or 'null'}"
            raise Fault(f"the server gave up part-way: {why}", cost_usd=cost, usage=usage)
        calls = self.calls(message)
        is_blank = message.get("content") is None and not calls
        if (stop == "stop" and not message) or (not finished and is_blank):
            raise ValueError("neither an answer nor a reason for giving none")
        content = message.get("content") or message.get("refusal") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        stop = "refusal" if message.get("refusal") else stop
        reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
        reply = reply_from(content, stop, usage, str(reasoning))
        reply.cost_usd = cost
        if calls:
            reply.message = message
        elif request and request.tools and (kept := _reasoning_in(message)):
            reply.message = {"content": reply.text or "(no answer)", **kept, "tool_calls": []}
        return reply

    @staticmethod
    def usage(given: Json) -> Usage:
        prompt, output = tokens(given.get("prompt_tokens")), tokens(given.get("completion_tokens"))
        if not prompt or output is None:  # some servers fill in zeros for what they did not count
            return Usage()
        details = given.get("prompt_tokens_details") or {}
        read = details.get("cached_tokens") or given.get("prompt_cache_hit_tokens")
        read = tokens(read or given.get("cache_read_input_tokens")) or 0
        written = details.get("cache_write_tokens") or details.get("cache_creation_tokens")
        written = tokens(written or given.get("cache_creation_input_tokens")) or 0
        # Some servers count reasoning in the total, but not among the completion's tokens.
        output = max(output, (tokens(given.get("total_tokens")) or 0) - prompt)
        return Usage(max(0, prompt - read - written), read, written, output)

    @staticmethod
    def calls(message: Json) -> list[ToolCall]:
        functions = (call["function"] for call in message.get("tool_calls") or ())
        return [tool_call(one.get("name"), one.get("arguments")) for one in functions]

    def echo(self, message: Json, outputs: Sequence[Output], place: int) -> list[list[Json]]:
        """Some servers give calls no id, and some refuse the broken JSON that they gave."""
        if "tool_calls" not in message:
            return []
        said = {"role": "assistant", "content": message.get("content"), **_reasoning_in(message)}
        calls, results = [], []
        for number, (call, output) in enumerate(zip(self.calls(message), outputs, strict=False)):
            given = message["tool_calls"][number]
            name = given.get("id") or f"c{place:04}{number:04}"
            function = {"name": call.name, "arguments": json.dumps(call.input, ensure_ascii=False)}
            signed = {key: given[key] for key in _SIGNATURES if given.get(key)}
            calls.append({"id": name, "type": "function", "function": function, **signed})
            results.append({"role": "tool", "tool_call_id": name, "content": output.text})
        return [[said | {"tool_calls": calls}], results] if calls else [[said]]


def _reasoning_in(message: Json) -> Json:
    return {name: message[name] for name in _REASONING if message.get(name)}


@lru_cache(maxsize=64)
def _cache_key(shared_text: str) -> str:
    return identity(shared_text)


def stated_cost(usage: Json) -> float | None:
    """What xAI or OpenRouter says that it charged, in US dollars."""
    ticks = usage.get("cost_in_usd_ticks")
    parts: list[Any] = [ticks / 1e10 if type(ticks) is int else usage.get("cost")]
    if usage.get("is_byok"):  # with the user's own key upstream, `cost` is only OpenRouter's fee
        parts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    known = all(type(part) in (int, float) and 0 <= part < 10**6 for part in parts)
    return float(sum(parts)) if known else None
