"""OpenAI's Responses API. Nothing is stored there, so each call carries the conversation."""

from collections.abc import Sequence
from typing import Any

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
from benchmaker.subjects.chat_completions import OpenAIWire, stated_cost
from benchmaker.subjects.families import chosen_limit
from benchmaker.subjects.wire import tokens, tool_call

_LEAST_LIMIT = 16  # the API refuses a lower `max_output_tokens`


class Responses(OpenAIWire):
    path, text_type = "/responses", "input_text"

    def __init__(self, model: Model, address: str) -> None:
        super().__init__(model, address)
        self._encrypts_reasoning = True

    def adapt(self, complaint: str) -> None:
        super().adapt(complaint)
        if "ncrypted content is not supported" in complaint:
            self._encrypts_reasoning = False

    def fields(self, request: Request) -> Json:
        items = self.system(request.system) + self.conversation(request)
        body = {"input": items, "store": False, **self.caching(request)}
        if self._encrypts_reasoning and request.goes_on:
            body["include"] = ["reasoning.encrypted_content"]
        if limit := chosen_limit(self.model):
            body["max_output_tokens"] = max(limit, _LEAST_LIMIT)
        if self.model.reasoning_effort:
            body["reasoning"] = {"effort": self.model.reasoning_effort}
        if request.schema and self.enforces_schemas:
            shape = {"name": "reply", "schema": request.schema, "strict": True}
            body["text"] = {"format": {"type": "json_schema", **shape}}
        return body

    def with_parameters(self, body: Json) -> Json:
        """They may be written for Chat Completions, as the user need not know which API is used."""
        for name, value in self.model.parameters.items():
            match name:
                case "max_tokens" | "max_completion_tokens" | "max_output_tokens":
                    pass  # they are in `chosen_limit`
                case "reasoning_effort":
                    body.setdefault("reasoning", {})["effort"] = value
                case "verbosity":
                    body.setdefault("text", {})["verbosity"] = value
                case "response_format":
                    body.setdefault("text", {})["format"] = _flat(value, "json_schema")
                case "reasoning" | "text" if isinstance(value, dict):
                    body[name] = body.get(name, {}) | value
                case "tools" if isinstance(value, list):
                    body[name] = [_flat(tool, "function", strict=False) for tool in value]
                case _:
                    body[name] = _flat(value, "function") if name == "tool_choice" else value
        return body

    def tool(self, tool: Tool) -> Json:
        named = {"name": tool.name, "description": tool.purpose}
        return {"type": "function", **named, "parameters": tool.schema, "strict": False}

    def image(self, image: Image) -> Json:
        return {"type": "input_image", "image_url": image.url, "detail": "auto"}

    def read(self, response: Any, request: Request | None) -> Reply:
        items, given = list(response["output"]), response.get("usage") or {}
        usage, cost = self.usage(given), stated_cost(given)
        status = response.get("status", "completed")
        if status not in ("completed", "incomplete"):
            message = f"the server gave up part-way: its status is {status}"
            raise Fault(message, cost_usd=cost, usage=usage)
        said = [item for item in items if item["type"] == "message"]
        asides = [item for item in said if item.get("phase") == "commentary"]
        parts = [part for item in said if item not in asides for part in item["content"]]
        calls = self.calls({"items": items})
        stop = "tool_calls" if calls else "stop"
        if status == "incomplete":
            why = (response.get("incomplete_details") or {}).get("reason")
            stop = "refusal" if why == "content_filter" else "truncated"
        if any(part["type"] == "refusal" for part in parts):
            stop = "refusal"
        thoughts = [item for item in items if item["type"] == "reasoning"]
        unsaid = [*thoughts, *asides]
        unsaid = [p for one in unsaid for p in one.get("content") or one.get("summary") or ()]
        reply = reply_from(_text(parts, ""), stop, usage, _text(unsaid, "\n\n"))
        reply.cost_usd = cost
        # The API takes reasoning back only together with the message or the call that it led to.
        is_signed = said and thoughts and all(one.get("encrypted_content") for one in thoughts)
        is_wanted = not request or request.goes_on
        if calls or (is_signed and is_wanted and stop == "stop"):
            reply.message = {"items": items}
        return reply

    @staticmethod
    def usage(given: Json) -> Usage:
        prompt, output = tokens(given.get("input_tokens")), tokens(given.get("output_tokens"))
        if not prompt or output is None:
            return Usage()
        details = given.get("input_tokens_details") or {}
        read = tokens(details.get("cached_tokens")) or 0
        written = tokens(details.get("cache_write_tokens")) or 0
        return Usage(max(0, prompt - read - written), read, written, output)

    @staticmethod
    def calls(message: Json) -> list[ToolCall]:
        return [tool_call(item.get("name"), item.get("arguments")) for item in _calls_in(message)]

    def echo(self, message: Json, outputs: Sequence[Output], place: int) -> list[list[Json]]:
        if "items" not in message:
            return []
        results = [
            {"type": "function_call_output", "call_id": call.get("call_id"), "output": output.text}
            for call, output in zip(_calls_in(message), outputs, strict=False)
        ]
        # LiteLLM adds nulls that the API's own types do not allow.
        said = [{k: v for k, v in item.items() if v is not None} for item in message["items"]]
        return [said, results] if results else [said]


def _calls_in(message: Json) -> list[Json]:
    return [item for item in message.get("items", ()) if item["type"] == "function_call"]


def _text(parts: list[Json], between: str) -> str:
    return between.join(part.get("text") or part.get("refusal") or "" for part in parts)


def _flat(value: Any, key: str, **defaults: Any) -> Any:
    """Chat Completions nests under `key` what this API takes at the top."""
    if not (isinstance(value, dict) and isinstance(value.get(key), dict)):
        return value
    return {"type": value.get("type", key), **defaults, **value[key]}
