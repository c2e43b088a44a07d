"""What the real providers refuse, so that the scripted servers refuse it too.

A request's shape is held to the types that the providers publish in their SDKs. The rules for each
model are from their documentation. None of this uses Benchmaker's own idea of a model.
"""

import inspect
import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

ALWAYS_REASON = ("gpt-6-astra", "gpt-6.1-sol", "gpt-6.2-", "gpt-6.3-")
REASON_BY_DEFAULT = ("gpt-5.5", "gpt-5.6", "gpt-6")
NO_TOOLS_WHILE_REASONING = ("gpt-5.4", "gpt-5.6", "gpt-6")
MARK_THEIR_CACHE = ("gpt-5.6", "gpt-6")
TAKE_TEMPERATURE = ("claude-haiku-4-5", "claude-sonnet-4-6", "claude-opus-4-5", "claude-opus-4-6")
SAMPLING = ("temperature", "top_p", "top_k")


class Refused(Exception):
    def __init__(self, message, status=400):
        self.status = status
        self.body = {"error": {"type": "invalid_request_error", "message": message}}


@cache
def current_models():
    """Each with its maker. A model with any shutdown date is not current."""
    from anthropic.resources.messages.messages import DEPRECATED_MODELS
    from anthropic.types import Model
    from openai.types.shared import chat_model, responses_model

    retiring = re.findall(r'"([\w.-]+)"', inspect.getsource(chat_model).partition("Deprecated")[2])
    gpts = {*get_args(chat_model.ChatModel), *get_args(get_args(responses_model.ResponsesModel)[2])}
    claudes = set(get_args(get_args(Model)[0])) - set(DEPRECATED_MODELS)
    return dict.fromkeys(gpts - set(retiring), "openai") | dict.fromkeys(claudes, "anthropic")


def check_model(name):
    """Any name is served but one of OpenAI's or Anthropic's that is not current."""
    if re.match(r"gpt-\d|claude-", name) and name not in current_models():
        raise Refused(f"The model `{name}` does not exist or has been retired.", 404)


def check(path, headers, body):
    """Raises Refused. A model of no known maker stands for a compatible server's."""
    if vertex := re.search(r"/models/(.+):(streamRaw|raw)Predict$", path):
        if "model" in body or body.get("stream", False) != (vertex[2] == "streamRaw"):
            raise Refused("The body does not fit the address.")
        version = {"vertex-2023-10-16": "2023-06-01"}.get(body.get("anthropic_version"))
        rest = {name: value for name, value in body.items() if name != "anthropic_version"}
        return check("/messages", {"anthropic-version": version}, rest | {"model": vertex[1]})
    if not path.endswith(("/messages", "/responses", "/chat/completions")):
        return None
    name = re.sub(r"^(openai|anthropic)\.", "", body.get("model", ""))  # as Bedrock names them
    check_model(name)
    if path.endswith("/messages"):
        return _check_messages(name, headers.get("anthropic-version"), body)
    if path.endswith("/responses"):
        return _check_responses(name, body)
    return _check_chat(name, body)


def _check_chat(name, body):
    from openai.types.chat import completion_create_params as types

    is_openais = name.startswith("gpt-")
    _check_type(body, types.CompletionCreateParamsNonStreaming, closed=is_openais)
    said = [one for one in body["messages"] if one["role"] == "assistant"]
    asked = [call["id"] for one in said for call in one.get("tool_calls", ())]
    if asked != [one["tool_call_id"] for one in body["messages"] if one["role"] == "tool"]:
        raise Refused("Each of 'tool_calls' must be followed by a tool message that answers it.")
    if any(one.get("tool_calls") == [] for one in said):
        raise Refused("Invalid 'tool_calls': empty array.")
    if name.startswith("deepseek"):
        if body.get("tools") and not all("reasoning_content" in one for one in said):
            raise Refused("The `reasoning_content` in the thinking mode must be passed back.")
        if body.get("response_format", {}).get("type") == "json_schema":
            raise Refused("This response_format type is unavailable now")
    if not is_openais:
        return
    if re.search("-pro|-codex", name):
        raise Refused("This model is only supported in v1/responses.", 404)
    if "max_tokens" in body:
        raise Refused("'max_tokens' is not supported here. Use 'max_completion_tokens' instead.")
    reasons = _check_reasoning(name, body.get("reasoning_effort"), body)
    if reasons and body.get("tools") and name.startswith(NO_TOOLS_WHILE_REASONING):
        raise Refused(
            f"Function tools with reasoning_effort are not supported for {name} in "
            "/v1/chat/completions. Please use /v1/responses, or set reasoning_effort to 'none'."
        )


def _check_responses(name, body):
    from openai.types.responses import response_create_params as types

    _check_type(body, types.ResponseCreateParamsNonStreaming)
    _check_reasoning(name, body.get("reasoning", {}).get("effort"), body)
    if body.get("max_output_tokens", 16) < 16:
        raise Refused("Invalid 'max_output_tokens': expected a value >= 16.")
    items = body["input"]
    kinds = [item.get("type") for item in items]
    calls, outputs = (
        [item["call_id"] for item in items if item.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    if calls != outputs:
        raise Refused("No tool output found for a function call.")
    for place, item in enumerate(items):
        if kinds[place] == "reasoning" and not (
            body.get("store", True) or "encrypted_content" in item
        ):
            raise Refused(f"Item with id '{item['id']}' not found, as `store` is false.", 404)
        is_first = kinds[place - 1] not in ("reasoning", "message", "function_call")
        if kinds[place] in ("message", "function_call") and "id" in item and is_first:
            raise Refused(f"Item '{item['id']}' was provided without its 'reasoning' item.")


def _check_reasoning(name, effort, body):
    """Whether the model reasons."""
    if effort == "minimal" or (effort == "none" and name.startswith(ALWAYS_REASON)):
        raise Refused(f"Unsupported value: 'reasoning.effort' does not support '{effort}' here.")
    reasons = effort != "none" if effort else name.startswith(REASON_BY_DEFAULT)
    for setting in SAMPLING:
        if reasons and setting in body:
            raise Refused(f"Unsupported parameter: '{setting}' is not supported with this model.")
    if not name.startswith(MARK_THEIR_CACHE) and "prompt_cache_options" in body:
        raise Refused("Unknown parameter: 'prompt_cache_options'.")
    return reasons


def _check_messages(name, version, body):
    from anthropic.types import message_create_params as types

    if version not in ("2023-06-01", "2026-10-21"):
        raise Refused("anthropic-version: header is required")
    for setting in body.keys() & SAMPLING:
        if version == "2026-10-21":
            raise Refused(f"{setting}: Extra inputs are not permitted")
        if name.startswith("claude-") and not name.startswith(TAKE_TEMPERATURE):
            raise Refused(f"`{setting}` is deprecated for this model.")
    shape = types.MessageCreateParamsStreaming
    _check_type({k: v for k, v in body.items() if k not in SAMPLING} | {"stream": True}, shape)
    if json.dumps(body).count('"cache_control":') > 4:
        raise Refused("A maximum of 4 blocks with cache_control may be provided.")
    contents = [message["content"] for message in body["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    if not all(text.strip() for text in [*texts, *(c for c in contents if isinstance(c, str))]):
        raise Refused("messages: text content blocks must contain non-whitespace text")
    used = [block["id"] for block in blocks if block["type"] == "tool_use"]
    if used != [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]:
        raise Refused("messages: `tool_use` ids were found without `tool_result` blocks.")


def _check_type(body, shape, closed=True):
    if problem := _misfit(body, shape, closed):
        raise Refused(problem)


@cache
def _fields(shape):
    """The type of each key, and the keys that are required."""
    hints = get_type_hints(shape, include_extras=True)
    return hints, {name for name, hint in hints.items() if get_origin(hint) is Required}


def _misfit(value, hint, closed):
    """Why a JSON value is not of this type, or None. `closed` refuses unknown keys."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Required, NotRequired, Annotated):
        return _misfit(value, parts[0], closed)
    if origin in (Union, UnionType):
        problems = []
        for part in parts:
            if not (problem := _misfit(value, part, closed)):
                return None
            problems.append(problem)
        return max(
            problems, key=lambda text: ("Unknown" in text, "Missing" in text, text.count("\n"))
        )
    if is_typeddict(hint) and isinstance(value, dict):
        hints, required = _fields(hint)
        for name in sorted(value, key=lambda name: name not in ("type", "role")):
            if name not in hints and closed:
                return f"Unknown parameter: '{name}'."
            if problem := _misfit(value[name], hints.get(name, Any), closed):
                return f"{name}:\n{problem}"
        return next((f"Missing required parameter: '{n}'." for n in required - value.keys()), None)
    if origin is Literal:
        fits = value in parts
    elif origin and issubclass(origin, Mapping):
        fits = isinstance(value, dict)
    elif origin and issubclass(origin, Iterable):
        if isinstance(value, list):
            return next(filter(None, (_misfit(item, parts[0], closed) for item in value)), None)
        fits = False
    else:
        fits = hint in (Any, object) or type(value) is hint or (hint, type(value)) == (float, int)
    return None if fits else f"Invalid value {json.dumps(value)[:60]}."
