"""What a hosted model's name tells of it: the API that it needs, whether it thinks, and so on."""

import re

from benchmaker.providers import Api
from benchmaker.spec.model import Model

_GPT = re.compile(r"(?:^|[/.])gpt-(?!35)(\d+)(?:\.(\d+))?")  # Azure calls GPT-3.5 `gpt-35`
_O_SERIES = re.compile(r"(^|/)o\d")
_ONLY_RESPONSES = re.compile(r"^(gpt-|o\d).*-(pro|codex|deep-research)\b|^codex-|^gpt-daybreak")
_CLAUDE = re.compile(r"(?i)claude|\b(opus|sonnet|haiku)\b")
_CLAUDE_THAT_THINKS = re.compile(r"claude-[a-z]+-([5-9]|\d\d)\b")
_OTHERS_THAT_THINK = re.compile(r"(?i)gpt-oss|gemini|grok|deepseek|qwen3|think|reason|r1")
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def gpt_version(name: str) -> tuple[int, int]:
    """(5, 6) for `gpt-5.6-sol`, and (0, 0) for a model that is no GPT."""
    found = _GPT.search(name)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def is_openai_reasoner(name: str) -> bool:
    return gpt_version(name) >= (5, 0) or bool(_O_SERIES.search(name))


def is_claude(name: str) -> bool:
    return bool(_CLAUDE.search(name))


def may_think(model: Model) -> bool:
    """Whether it may spend tokens on reasoning before it answers."""
    name = model.served_name
    by_default = _CLAUDE_THAT_THINKS.search(name) or _OTHERS_THAT_THINK.search(name)
    return bool(model.reasoning_effort or by_default or is_openai_reasoner(name))


def api_of(model: Model) -> Api | None:
    """The API through which every arm of a hosted model is called."""
    if model.api or not (model.traits.hosted and model.provider):
        return model.api
    apis = model.provider.apis
    return "responses" if "responses" in apis and _needs_responses(model) else apis[0]


def _needs_responses(model: Model) -> bool:
    """From GPT-5.4 on, Chat Completions refuses tools to a model that is reasoning."""
    name, version = model.served_name, gpt_version(model.served_name)
    if "/" in name:  # a gateway's name for it, and the gateway chooses the API
        return False
    if model.parameters.keys() & {"reasoning", "text", "max_output_tokens"} and version >= (5, 0):
        return True
    effort = model.reasoning_effort or model.parameters.get("reasoning_effort")
    reasons = effort != "none" if effort else version >= (5, 6)
    return bool(_ONLY_RESPONSES.search(name)) or (version >= (5, 4) and reasons)


def chosen_limit(model: Model) -> int | None:
    """The most tokens that the user allows a reply."""
    given = (model.max_tokens, *map(model.parameters.get, _LIMITS))
    return max((limit for limit in given if type(limit) is int), default=None)


def output_limit(model: Model) -> int | None:
    """The most tokens that a reply is allowed. Anthropic's API has no default, so we choose one."""
    if limit := chosen_limit(model):
        return limit
    if api_of(model) == "messages":
        return 32_000 if _CLAUDE_THAT_THINKS.search(model.served_name) else 8192
    return model.traits.max_tokens
