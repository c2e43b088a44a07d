"""Anthropic's Messages API."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from benchmaker.providers import PROVIDERS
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
from benchmaker.subjects.families import output_limit
from benchmaker.subjects.http_faults import error_within
from benchmaker.subjects.wire import Wire, stop_reason, tokens, tool_call

VERSION = "2023-06-01"  # the later one refuses `temperature` for every model
LONG_REPLY = 21_333  # tokens; Anthropic expects more to take over ten minutes, and streams them


class Messages(Wire):
    path = "/v1/messages"

    def __init__(self, model: Model, address: str) -> None:
        super().__init__(model, address)
        self.cache_mark = {"cache_control": {"type": "ephemeral"}}
        self._streams = (output_limit(model) or 0) > LONG_REPLY

    @property
    def url(self) -> str:
        if not self.provider.model_in_path:
            return super().url
        action = "streamRawPredict" if self._streams else "rawPredict"
        return f"{self.address}/models/{quote(self.model.served_name, '@')}:{action}"

    def headers(self, key: str | None) -> dict[str, str]:
        """Anthropic and the clouds with a login take a bearer, and many a gateway `x-api-key`."""
        found = {"anthropic-version": VERSION, **super().headers(key)}
        if key and not (self.provider.login or PROVIDERS["anthropic"].owns(self.address)):
            found["x-api-key"] = key
        return found

    def fields(self, request: Request) -> Json:
        messages = self.conversation(request)
        body: Json = {"max_tokens": output_limit(self.model), "messages": messages}
        if request.system:
            body["system"] = [
                {"type": "text", **self.cache_mark, "text": t} for t in request.system
            ]
        output: Json = {}
        if self.model.reasoning_effort:
            output["effort"] = self.model.reasoning_effort
        if request.schema and self.enforces_schemas:
            output["format"] = {"type": "json_schema", "schema": request.schema}
        return body | ({"output_config": output} if output else {})

    def single_call(self, body: Json) -> Json:
        sent = body | {"stream": True} if self._streams else dict(body)
        if self.provider.model_in_path:
            del sent["model"]
            sent["anthropic_version"] = "vertex-2023-10-16"
        return sent

    def parsed(self, content: bytes) -> Any:
        is_stream = content.lstrip().startswith((b"event:", b"data:", b":"))
        return _gathered(content) if is_stream else json.loads(content)

    def tool(self, tool: Tool) -> Json:
        return {"name": tool.name, "description": tool.purpose, "input_schema": tool.schema}

    def image(self, image: Image) -> Json:
        source = {"type": "base64", "media_type": image.media_type, "data": image.base64}
        return {"type": "image", "source": source}

    def read(self, response: Any, request: Request | None) -> Reply:
        blocks, usage = list(response["content"]), self.usage(response.get("usage") or {})
        if not (stop := stop_reason(response["stop_reason"])):
            why = f"its stop_reason is {response['stop_reason'] or 'null'}"
            raise Fault(f"the server gave up part-way: {why}", usage=usage)
        reply = reply_from(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            stop,
            usage,
            "".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
        )
        if any(block["type"] == "tool_use" for block in blocks):
            reply.message = {"content": blocks}
        return reply

    @staticmethod
    def usage(given: Json) -> Usage:
        usage = Usage(
            tokens(given.get("input_tokens")),
            tokens(given.get("cache_read_input_tokens")) or 0,
            tokens(given.get("cache_creation_input_tokens")) or 0,
            tokens(given.get("output_tokens")),
        )
        return usage if usage.total else Usage()

    @staticmethod
    def calls(message: Json) -> list[ToolCall]:
        return [tool_call(block.get("name"), block.get("input")) for block in _uses(message)]

    def echo(self, message: Json, outputs: Sequence[Output], place: int) -> list[list[Json]]:
        if not (uses := _uses(message)):
            return []
        results = [
            {"type": "tool_result", "tool_use_id": use.get("id"), "content": text, "is_error": bad}
            for use, (text, bad) in zip(uses, outputs, strict=True)
        ]
        # The API gives empty texts, and refuses to take them back.
        blocks = [b for b in message["content"] if b["type"] != "text" or b["text"].strip()]
        return [[{"role": "assistant", "content": blocks}], [{"role": "user", "content": results}]]


def _uses(message: Json) -> list[Json]:
    blocks = message["content"] if isinstance(message.get("content"), list) else []
    return [block for block in blocks if block["type"] == "tool_use"]


def _gathered(stream: bytes) -> Json:
    """The message that a stream of events spells out. Raises Fault where it broke off."""
    message: Json = {}
    pieces: dict[tuple[int, str], list[str]] = {}  # by a block's place and field
    for line in stream.splitlines():
        event: Any = json.loads(line[5:]) if line.startswith(b"data:") else {}
        match event:
            case {"type": "message_start", "message": begun}:
                message = begun | {"content": []}
            case {"type": "content_block_start", "content_block": block}:
                message["content"].append(block)
            case {"type": "content_block_delta", "index": place, "delta": delta}:
                for name in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                    pieces.setdefault((place, name), []).append(delta[name])
            case {"type": "message_delta", "delta": ending}:
                counts = {k: v for k, v in (event.get("usage") or {}).items() if v is not None}
                message |= ending | {"usage": (message.get("usage") or {}) | counts}
            case {"type": "error", "error": error} if not message or error_within(error).outcome():
                return message | {"error": error}
            case {"type": "error", "error": error}:
                raise Fault(f"the server gave up part-way: {json.dumps(error)}")
            case {"type": "message_stop"}:
                break
    if not message.get("stop_reason"):
        raise Fault("the server's reply broke off part-way")
    for (place, name), parts in pieces.items():
        block = message["content"][place]
        if name != "partial_json":
            block[name] = (block.get(name) or "") + "".join(parts)
            continue
        with suppress(ValueError):  # a call that was cut off is never run
            block["input"] = json.loads("".join(parts))
    return message
