"""A configuration's providers as models."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.importers.promptfoo.configuration import Configuration, is_code, is_file, mapping
from benchmaker.importers.promptfoo.own_providers import is_own, own_model
from benchmaker.importers.promptfoo.values import with_env
from benchmaker.providers import PROVIDERS, Provider
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.validation import validated
from benchmaker.subjects.families import gpt_version, is_openai_reasoner
from benchmaker.words import listed

_ALIASES = {
    "azureopenai": "azure",
    "google": "gemini",
    "hf": "huggingface",
    "togetherai": "together",
}
_MODE = re.compile(r"(chat|messages|completion|responses|mantle):")
_NO_CHAT = re.compile(
    r"(embeddings?|image|video|assistant|realtime|moderation|transcription|live|agents?|chatkit|"
    r"text-[a-z]+|codex|codex-[\w-]+|claude-agent-sdk|claude-code)(:|$)"
)
_TAKES_TEMPERATURE = re.compile(r"claude-(3|[a-z]+-4(-[0-6]\b|-\d{8}|$))")
_NO_DEFAULTS = ("gemini", "vertex", "ollama", "litellm")
_LIMITS = ("max_completion_tokens", "max_output_tokens", "maxOutputTokens", "num_predict")
_SENT = "top_p stop stop_sequences frequency_penalty presence_penalty response_format thinking"
_SENT += " tools tool_choice parallel_tool_calls"
_RENAMED = {"topP": "top_p", "stopSequences": "stop"}
_UNSUPPORTED = "functions mcp instructions systemInstruction output_format responseSchema"
_USED = (
    "temperature max_tokens reasoning_effort reasoning effort passthrough extra_body apiKey "
    "apiKeyEnvar apiKeyRequired apiBaseUrl apiHost apiVersion showThinking omitDefaults stream "
    "timeout maxRetries isReasoningModel generationConfig responseMimeType"
)


class Unusable(BadInput):
    """A provider that cannot be called. The fix is for one under test, and not for a grader."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}; {fix}")
        self.cause = cause


def provider_entries(config: Configuration, given: Any) -> Iterator[dict[str, Any]]:
    """Each with its `id`, in whichever form it was written."""
    for entry in listed(given):
        if is_file(entry) and not is_code(entry):
            for file in config.find(entry):
                yield from provider_entries(config, config.data(file))
            continue
        entry = {"id": entry} if isinstance(entry, str) else mapping(entry, "providers")
        if len(entry) == 1 and entry.keys().isdisjoint({"id", "text"}):
            [(name, inner)] = entry.items()
            inner = mapping(inner, f"providers: {name}")
            entry = {"label": inner.get("id"), **inner, "id": name}
        if "text" in entry and "id" not in entry:  # a grader for each kind of assertion
            yield from provider_entries(config, entry["text"])
        elif not entry.get("id"):
            raise BadInput("providers: one has no `id`; add it.")
        else:
            yield entry | {"id": with_env(str(entry["id"]), config.env)}


def labelled(entries: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """By the names that they have in a report. An address may hold a key in its query."""
    names = [str(one.get("label") or one["id"].partition("?")[0]) for one in entries]
    counts = Counter(names)
    return {
        f"{name} ({number})" if counts[name] > 1 else name: entry
        for number, (name, entry) in enumerate(zip(names, entries, strict=True), 1)
    }


def model_of(config: Configuration, name: str, entry: dict[str, Any]) -> Model:
    if is_own(entry["id"]):
        return own_model(config, name, entry)
    vendor, _, served = entry["id"].partition(":")
    vendor = _ALIASES.get(vendor, vendor)
    if vendor not in PROVIDERS or _NO_CHAT.match(served):
        why = "was retired by GitHub" if vendor == "github" else "is not supported"
        examples = "`openai/NAME`, `anthropic/NAME` or `claude-code/NAME`"
        fix = f"name another model with --model, such as {examples}."
        raise Unusable(f"the provider `{entry['id']}` {why}", fix)
    env = {**config.env, **with_env(mapping(entry.get("env"), "env"), config.env)}
    given = with_env(config.loaded(mapping(entry.get("config"), f"{name}: config")), env)
    given = mapping(given.get("generationConfig"), "generationConfig") | given
    is_responses = vendor == "azure" and served.startswith("responses:")  # as no name shows it
    served = _MODE.sub("", served, count=1) if _MODE.match(served) else served
    if served in ("", "chat", "messages") and not (served := given.pop("model", None)):
        raise Unusable(f"the provider `{entry['id']}` names no model", "add it after a colon.")
    provider = PROVIDERS[vendor].serving(served, None)
    settings = {
        "id": f"{vendor}/{served}",
        "name": name,
        "api": "responses" if is_responses else None,
        "base_url": _address(vendor, provider, given, env),
        "api_key_env": _key_name(vendor, provider, given, env),
        **_sampling(config, name, vendor, served, given),
    }
    return validated(Model, settings, f"provider {name}")


def _address(
    vendor: str, provider: Provider, given: dict[str, Any], env: dict[str, Any]
) -> str | None:
    """None where the model finds it by itself."""
    start, variable = vendor.upper(), provider.address_variable or ""
    host = given.get("apiHost") or env.get(f"{start}_API_HOST")
    address = given.get("apiBaseUrl") or env.get(f"{start}_API_BASE_URL")
    address = address or env.get(f"{start}_BASE_URL")
    if host and vendor != "gemini":
        address = host if "://" in host else f"https://{host}"
        address += "" if vendor in ("azure", "anthropic") else "/v1"
    if not address and env.get(variable) != os.environ.get(variable):
        address = env[variable]
    is_fixed = isinstance(provider.address, str) and not os.environ.get(variable)
    if not address and is_fixed and not provider.sdk_prefix:
        address = provider.address
    return provider.chosen_address(str(address)) if address else None


def _key_name(
    vendor: str, provider: Provider, given: dict[str, Any], env: dict[str, Any]
) -> str | None:
    """A key that the configuration holds goes into a variable, so that no run saves it."""
    key, named = str(given.get("apiKey") or ""), listed(given.get("apiKeyEnvar"))
    if meant := re.fullmatch(r"\$\{?(\w+)\}?", key):
        return meant[1]
    names = named or provider.keys or [f"{vendor.upper()}_API_KEY"]
    name = str(next((name for name in names if env.get(name)), names[0]))
    if (key := key or env.get(name, "")) != os.environ.get(name, "") and key:
        name = f"PROMPTFOO_KEY_{identity(key)[:8].upper()}"
        os.environ[name] = key
        return name
    # The provider's usual key is left to the model, which sends it to no other host.
    return name if named and (key or given.get("apiKeyRequired") is not False) else None


def _sampling(
    config: Configuration, name: str, vendor: str, served: str, given: dict[str, Any]
) -> dict[str, Any]:
    for setting in _UNSUPPORTED.split():
        if given.get(setting):
            raise Unusable(
                f"the provider `{name}` has `{setting}`, which is not supported",
                "remove it, or name another model with --model.",
            )
    if vendor in ("bedrock", "vertex") and (place := given.keys() & {"region", "projectId"}):
        raise BadInput(
            f"the provider `{name}` has `{min(place)}`, which Benchmaker reads from the "
            "environment; set AWS_REGION, or GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION."
        )
    tools = listed(given.get("tools"))
    is_anthropics = "messages" in PROVIDERS[vendor].serving(served, None).apis
    form = "input_schema" if is_anthropics else "function"
    if not all(isinstance(tool, dict) and form in tool for tool in tools):
        raise BadInput(f"of the `tools` of `{name}`, only those with `{form}` are supported.")
    given = {_RENAMED.get(key, key): value for key, value in given.items()}
    sent = {key: given[key] for key in _SENT.split() if key in given}
    if given.get("responseMimeType") == "application/json" or given.pop("format", None) == "json":
        sent["response_format"] = {"type": "json_object"}
    sent |= mapping(given.get("passthrough"), "passthrough")
    sent |= mapping(given.get("extra_body"), "extra_body")
    ignored = given.keys() - {*_SENT.split(), *_USED.split(), *_LIMITS}
    if ignored := ignored | ({"seed"} if sent.pop("seed", None) is not None else set()):
        config.note(f"These settings of {name} are not sent: {', '.join(sorted(ignored))}.")
    limit = next((given[key] for key in (*_LIMITS, "max_tokens") if key in given), None)
    temperature, reasons = given.get("temperature"), given.get("isReasoningModel")
    effort = given.get("reasoning_effort") or given.get("effort")
    effort = effort or mapping(given.get("reasoning"), "reasoning").get("effort")
    if reasons or is_openai_reasoner(served):
        temperature = None
        if gpt_version(served) >= (6, 0) and effort != "none":
            sent.pop("top_p", None)
        limit = next((given[key] for key in _LIMITS if key in given), None)
    elif is_anthropics and ("thinking" in sent or not _TAKES_TEMPERATURE.search(served)):
        temperature = None
    elif vendor not in _NO_DEFAULTS and not given.get("omitDefaults"):
        temperature = temperature or 0  # as promptfoo sends them
        limit = limit or (None if vendor == "deepseek" else 1024)
    return {
        "max_tokens": None if limit == -1 else limit,
        "temperature": temperature,
        "reasoning_effort": effort,
        "parameters": sent,
    }
