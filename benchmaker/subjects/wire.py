"""A wire format: how one API writes a request, and how its responses are read."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, ClassVar

from benchmaker.spec.model import Model
from benchmaker.subjects.base import Image, Json, Output, Reply, Request, Tool, ToolCall, Usage

UNREADABLE = "unreadable_arguments"  # the one key of a call's input that was no JSON object
MALFORMED = "malformed_call"  # the one key of a message in which the server could read no call

_NO_SCHEMAS = re.compile(r"response_format|json_schema|output_config|(output|text).*format")
_ENDINGS = {
    "stop": "stop|stop_sequence|end|end_turn|eos|eos_token|completed?",
    "truncated": "length|max_tokens|model_length|model_context_window_exceeded|pause_turn",
    "refusal": "content_filter.*|refusal|safety|sensitive|recitation|prohibited_content",
    "tool_calls": "tool_calls?|tool_use|.*function_call.*",
}
_BROKEN = re.compile("error|abort|cancel|insufficient|timeout|failed")


class Wire(ABC):
    """It never touches the network, so it serves a single call and a batch alike."""

    path: ClassVar[str]  # after the provider's address
    text_type: ClassVar[str] = "text"  # of a message's part

    def __init__(self, model: Model, address: str) -> None:
        assert model.provider
        self.model, self.provider, self.address = model, model.provider, address
        self.enforces_schemas = True
        self.cache_mark: Json = {}  # what is added to the part where the cached text ends

    @property
    def url(self) -> str:
        return self.address + self.path

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def body(self, request: Request) -> Json:
        name = self.model.served_name
        body = {"model": name if "/" in name else self.provider.publisher + name}
        found: Json = body | self.fields(request)
        if request.tools:
            found["tools"] = [self.tool(tool) for tool in request.tools]
        if self.model.temperature is not None:
            found["temperature"] = self.model.temperature
        return self.with_parameters(found)

    def with_parameters(self, body: Json) -> Json:
        return body | self.model.parameters

    def single_call(self, body: Json) -> Json:
        """The body as it is sent outside a batch."""
        return body

    def parsed(self, content: bytes) -> Any:
        """The response to a single call. Raises ValueError."""
        return json.loads(content)

    def adapt(self, complaint: str) -> None:
        """Leave out what this server cannot do, where that changes nothing that is measured."""
        if _NO_SCHEMAS.search(complaint):
            self.enforces_schemas = False  # the prompt asks for the same JSON
        if "prompt_cache" in complaint or "cache_control" in complaint:
            self.cache_mark = {}

    @abstractmethod
    def fields(self, request: Request) -> Json:
        """Those of the body that are particular to the API."""

    @abstractmethod
    def tool(self, tool: Tool) -> Json: ...

    @abstractmethod
    def image(self, image: Image) -> Json:
        """As a part of a user's message."""

    @abstractmethod
    def read(self, response: Any, request: Request | None) -> Reply:
        """Raises Fault where the server gave up, and another error where it is no response."""

    @staticmethod
    @abstractmethod
    def usage(given: Json) -> Usage:
        """From a response's `usage`."""

    @staticmethod
    @abstractmethod
    def calls(message: Json) -> list[ToolCall]:
        """The tool calls in a saved message; none where another API wrote it."""

    @abstractmethod
    def echo(self, message: Json, outputs: Sequence[Output], place: int) -> list[list[Json]]:
        """The model's own message as it is sent back, and then the results of any calls.

        Empty where another API wrote the message. `place` is its place in the conversation.
        """

    def conversation(self, request: Request) -> list[Json]:
        """The messages, with the model's replies as it gave them, where those were kept."""
        turns = [[_plain(*message)] for message in request.messages]
        for place, reply in request.replies.items():
            outputs = [Output(*output) for output in reply.outputs or ()]
            echoed = self.echo(reply.message or {}, outputs, place)
            turns[place : place + len(echoed)] = echoed
        if request.images:
            place = next(n for n, (role, _) in enumerate(request.messages) if role == "user")
            text = {"type": self.text_type, "text": turns[place][0]["content"]}
            turns[place] = [{"role": "user", "content": [*map(self.image, request.images), text]}]
        if request.tools and request.goes_on and self.cache_mark:
            # The newest is written to the cache, and the last call's newest is where it is read.
            for turn in turns[-3::2] if len(turns) > 2 else turns[-1:]:
                turn[-1] = self.marked(turn[-1])
        return [message for turn in turns for message in turn]

    def marked(self, message: Json) -> Json:
        """The message, as the end of what should be cached."""
        key = "output" if "output" in message else "content"  # a tool's result, in Responses
        said = message[key]
        *parts, last = [{"type": self.text_type, "text": said}] if isinstance(said, str) else said
        return message | {key: [*parts, last | self.cache_mark]}


def _plain(role: str, text: str) -> Json:
    """Providers refuse an empty turn, which would turn an empty answer into a missing trial."""
    return {"role": role, "content": text if text.strip() else "(no answer)"}


def tool_call(name: object, arguments: object) -> ToolCall:
    given = arguments
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            given = json.loads(arguments or "{}")
    return ToolCall(str(name), given if isinstance(given, dict) else {UNREADABLE: str(arguments)})


@lru_cache(maxsize=64)
def stop_reason(given: str | None) -> str | None:
    """Our word for why a reply ended; None where the server gave up, and not the model."""
    word = (given or "").lower()
    for ours, words in _ENDINGS.items():
        if re.fullmatch(words, word):
            return ours
    return None if not word or _BROKEN.search(word) else "other"


def tokens(count: Any) -> int | None:
    return count if type(count) is int and 0 <= count < 10**9 else None
