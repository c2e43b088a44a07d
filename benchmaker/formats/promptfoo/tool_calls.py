"""A reply in which a model calls the tools that its provider offers. No tool is run."""

from collections.abc import Sequence
from typing import Any

from benchmaker.checks.json_schemas import value_error
from benchmaker.formats.promptfoo.values import as_json, parsed_if_json


def output_of(message: dict[str, Any]) -> Any:
    """What promptfoo gives to assertions, from OpenAI's message or from Anthropic's blocks."""
    if items := message.get("items"):  # of the Responses API, in the form of Chat Completions
        return [
            {"id": one.get("call_id"), "type": "function", "function": _named_call(one)}
            for one in items
            if one["type"] == "function_call"
        ]
    if calls := message.get("tool_calls"):
        return message if message.get("content") else calls
    blocks = (one for one in message["content"] if "thinking" not in one["type"])
    return "\n\n".join(one["text"] if one["type"] == "text" else as_json(one) for one in blocks)


def _named_call(item: dict[str, Any]) -> dict[str, Any]:
    return {"name": item.get("name"), "arguments": item.get("arguments")}


def why_invalid(output: Any, tools: Sequence[Any]) -> str | None:
    """None where there are calls, each of an offered tool and with arguments that fit it."""
    calls = output.get("tool_calls") if isinstance(output, dict) else output
    if not (isinstance(calls, list) and calls):
        return "no tool is called"
    offered = {one.get("name"): one.get("parameters") for one in map(_function_of, tools)}
    for call in map(_function_of, calls):
        if (name := call.get("name")) not in offered:
            return f"`{name}` is not offered"
        if not isinstance(arguments := parsed_if_json(str(call.get("arguments"))), dict):
            return f"the arguments of `{name}` are no JSON object"
        if error := value_error(offered[name] or {}, arguments):
            return f"{name}: {error}"
    return None


def _function_of(given: Any) -> dict[str, Any]:
    function = given.get("function") if isinstance(given, dict) else None
    return function if isinstance(function, dict) else {}
