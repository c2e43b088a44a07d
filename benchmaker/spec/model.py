"""A subject's settings: which model or program answers, and how it is called."""

import json
import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from benchmaker import registry
from benchmaker.defaults import MAX_COST
from benchmaker.errors import suggestion
from benchmaker.providers import PROVIDERS, Api, Provider
from benchmaker.registry import SUBJECTS, Traits
from benchmaker.spec.agent import AgentSettings, Sandboxing
from benchmaker.spec.identity import identity, source_of
from benchmaker.spec.reading import JsonObject, parse_yaml
from benchmaker.spec.validation import Strict

_OURS_TO_SET = {"model", "messages", "input", "system", "stream", "n"}
VARIABLE = re.compile(r"\$\{(\w+)\}")  # in a header's value


class Prices(Strict):
    """US dollars per million tokens. Cached tokens cost as much as fresh ones unless given."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class Model(AgentSettings):
    id: str
    name: str | None = None  # tells apart two settings of one model
    agent: bool = False  # a hosted model gets a shell in the sandbox
    api: Api | None = None  # left out, it is chosen by the provider and the model's name
    base_url: str | None = None
    api_key_env: str | None = None
    headers: dict[str, str] = Field({}, repr=False)  # their values are secrets
    max_tokens: PositiveInt | None = None
    temperature: Annotated[float, Field(ge=0)] | None = None
    reasoning_effort: str | None = None
    parameters: JsonObject = {}  # noqa: RUF012  # further fields of the request's body
    timeout: PositiveFloat | None = None  # seconds for one call
    prices: Prices | None = None
    function: Callable[..., Any] | None = None
    version: str | None = None  # the user's word that a subject we cannot see into is unchanged

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        if callable(given):
            given = {"function": given}
        if isinstance(given, dict) and callable(function := given.get("function")):
            name = getattr(function, "__name__", type(function).__name__).strip("<>")
            return {"id": f"python/{name}", **given}
        if isinstance(given, str) and given.lstrip().startswith("{"):  # as typed after --model
            return parse_yaml(given.encode(errors="replace"), Path("--model"))
        return {"id": given} if isinstance(given, str) else given

    @field_validator("id")
    @classmethod
    def _names_a_kind(cls, given: str) -> str:
        kind, _, name = given.partition("/")
        if not name:
            raise ValueError(f"should be a kind and a name, such as `openai/{kind}`")
        if kind not in SUBJECTS and not registry.is_outside(kind):
            raise ValueError(f"`{kind}/` is no kind of subject; {suggestion(kind, SUBJECTS)}")
        return given

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, given: str) -> str:
        looks_like_a_key = len(given) > 30 and not given.isupper() and given not in os.environ
        if looks_like_a_key or not re.fullmatch(r"[A-Za-z_]\w*", given):
            raise ValueError("should name the variable that holds the key, and never be the key")
        return given

    @field_validator("base_url")
    @classmethod
    def _is_an_address_without_secrets(cls, given: str) -> str:
        parts = urlsplit(given)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("should be an address such as http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("may hold no password or query; name a key with `api_key_env`")
        return given.rstrip("/")

    @field_validator("headers")
    @classmethod
    def _have_names(cls, given: dict[str, str]) -> dict[str, str]:
        if not all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in given):
            raise ValueError("a header's name may hold only letters, digits, `-`, `_` and `.`")
        return given

    @field_validator("parameters")
    @classmethod
    def _keeps_repeats_independent(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "seed" in given:
            raise ValueError("a fixed `seed` would make the repeats copies; remove it")
        if taken := _OURS_TO_SET & set(given):
            raise ValueError(f"`{min(taken)}` is set by Benchmaker; remove it")
        return given

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        registry.traits_of(self.kind)  # refuses a class that cannot be imported
        if self.kind in ("command", "acp") and not self.command:
            raise ValueError("command: is missing; give the program and its arguments as a list")
        if (self.agent or self.api) and not self.traits.hosted:
            field = "agent" if self.agent else "api"
            raise ValueError(f"{field}: is only for a hosted model, such as openai/; remove it")
        if self.headers and not self.provider:
            raise ValueError(f"headers: {self.kind}/ sends no requests of ours; remove them")
        speaks_messages = self.provider and "messages" in self.provider.apis
        if self.api and (self.api == "messages") != speaks_messages:
            raise ValueError(f"api: {self.id} is not served through `{self.api}`; remove it")
        if self.command and not self.is_agent:
            raise ValueError("command: only an agent has one; use an id such as `command/mine`")
        if (self.kind == "python") != bool(self.function):
            raise ValueError("a Python subject is passed as `benchmaker.run(..., model=function)`")
        return self

    def within(self, usual: Sandboxing) -> "Model":
        """With its own sandbox or the usual one, and either way without what that one hides."""
        sandbox = self.sandbox.hiding(usual.private, usual.folder) if self.sandbox else usual
        return self.model_construct(**self.given("sandbox"), sandbox=sandbox)

    def given(self, *leave_out: str) -> dict[str, Any]:
        """The fields that were set, to make another model of. A copy would keep its `key`."""
        return {name: getattr(self, name) for name in self.model_fields_set - set(leave_out)}

    @property
    def kind(self) -> str:
        return self.id.partition("/")[0]

    @property
    def traits(self) -> Traits:
        usual = registry.traits_of(self.kind)
        is_built_in = self.agent and usual.hosted
        return registry.HOSTED_AGENT._replace(provider=self.kind) if is_built_in else usual

    @property
    def subject_class(self) -> Any:
        """The `Subject` that makes its calls."""
        return (
            registry.load(registry.BUILT_IN_AGENT) if self.agent else registry.class_of(self.kind)
        )

    @property
    def answers_by(self) -> Callable[..., Any] | None:
        """What takes the place of a plain call, where a study has a way of its own."""
        return None

    @property
    def provider(self) -> Provider | None:
        """Who serves a hosted model, or the model of an agent."""
        row = PROVIDERS.get(self.traits.provider or "")
        return row and row.serving(self.served_name, self.api)

    @property
    def served_name(self) -> str:
        return self.id.partition("/")[2]

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def is_agent(self) -> bool:
        return self.traits.agent

    @property
    def is_opaque(self) -> bool:
        """Whether it may have changed, though nothing that we can read of it has."""
        is_unboxed = self.sandbox is not None and self.sandbox.kind == "none"
        is_loose = is_unboxed and self.kind in ("command", "acp")
        return (self.traits.opaque or is_loose) and self.version is None

    @property
    def cost_limit(self) -> float | None:
        """The dollars at which one of an agent's trials is ended, if it can be."""
        return self.max_cost or (MAX_COST if self.traits.stops_at_cost else None)

    @property
    def behaviour(self) -> dict[str, Any]:
        """The settings that can change an answer."""
        incidental = ["name", "api_key_env", "headers", "prices", "function"]
        # An agent that runs out of time is graded, but a hosted call that does is tried again.
        settings = self.settings(*incidental, *([] if self.is_agent else ["timeout", "sandbox"]))
        if self.base_url and self.traits.hosted and self.provider:
            # With its address given, a provider's name only says where its key and prices are.
            maker = "anthropic" if "messages" in self.provider.apis else "openai"
            settings["id"] = f"{maker}/{self.served_name}"
        if self.headers:
            settings["headers"] = sorted(self.headers)
        if registry.is_outside(self.kind):
            settings["source"] = registry.code_of(self.kind)
        if self.function:
            settings["source"] = identity(source_of(self.function))
        return settings

    @cached_property
    def key(self) -> str:
        """Tells this subject from every other in one run."""
        return identity(self.settings("function"), id(self.function) if self.function else None)


def with_headers_in_variables(given: Any) -> Any:
    """A model as it was passed to a command, in a form that can be saved with the run.

    The values of its headers move into this process's environment, which a kernel inherits.
    """
    is_text = isinstance(given, str)
    settings = Model.from_shorthand(given) if is_text and "headers" in given else given
    if not (isinstance(settings, dict) and isinstance(settings.get("headers"), dict)):
        return given
    headers = dict(settings["headers"])
    for name, value in settings["headers"].items():
        if not re.fullmatch(rf"([A-Za-z]+[ =])?{VARIABLE.pattern}", str(value)):
            value = VARIABLE.sub(lambda found: os.environ.get(found[1], found[0]), str(value))
            variable = f"BENCHMAKER_HEADER_{identity({**settings, 'headers': name})[:8].upper()}"
            os.environ[variable], headers[name] = value, f"${{{variable}}}"
    kept = settings | {"headers": headers}
    return json.dumps(kept) if is_text else kept


def is_greedy(settings: dict[str, Any]) -> bool:
    """Whether a model with this `behaviour` always takes the likeliest token: temperature 0."""
    return bool((settings | settings.get("parameters", {})).get("temperature") == 0)
