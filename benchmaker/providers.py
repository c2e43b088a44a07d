"""The providers of hosted models: where each is, which key it takes, and who lists its prices."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal
from urllib.parse import urlsplit

from benchmaker.errors import BadInput

Api = Literal["chat", "responses", "messages"]


@dataclass(frozen=True)
class Provider:
    """What stands before the slash in a hosted model's id."""

    address: str | Callable[[], str]  # a function makes it from the environment
    keys: tuple[str, ...] = ()  # the variables that may hold its key, in order of preference
    price_lists: tuple[str, ...] = ()  # their names in genai-prices
    apis: tuple[Api, ...] = ("chat",)  # the usual one, and any that some of its models need
    address_variable: str | None = None  # takes the place of `address` where it is set
    ending: str = ""  # is added to an address that the user gave without it
    hosts: str | None = None  # a pattern of those that may have its key, if not only `address`
    dearer_hosts: str | None = None  # a pattern of those that charge a tenth more
    sdk_prefix: str | None = None  # of the variables in which its SDK finds further headers
    login: Literal["aws", "google"] | None = None  # is used where there is no key
    publisher: str = ""  # goes before a model's name that has none
    self_hosted: bool = False  # so it may need no key
    free: bool = False
    states_cost: bool = False
    has_batches: bool = False
    wants_reasoning_back: bool = False  # on every message of the model's, once it has tools
    model_in_path: bool = False
    for_models: Mapping[str, "Provider"] = field(default_factory=dict)  # by a pattern of names

    def serving(self, name: str, api: Api | None) -> "Provider":
        """The row for one model, as a cloud serves each maker's models in that maker's way."""
        for pattern, row in self.for_models.items():
            if re.search(pattern, name, re.I) or (api == "messages" and api in row.apis):
                return row
        return self

    def chosen_address(self, base_url: str | None) -> str | None:
        """The address that the user gave in place of the usual one, if any."""
        given = base_url or os.environ.get(self.address_variable or "", "").strip()
        return given.rstrip("/").removesuffix(self.ending) + self.ending if given else None

    def address_for(self, base_url: str | None) -> str:
        """Raises BadInput where the environment lacks a part of it."""
        if chosen := self.chosen_address(base_url):
            return chosen
        return self.address if isinstance(self.address, str) else self.address()

    def owns(self, address: str) -> bool:
        host = urlsplit(address).hostname or ""
        if self.hosts:
            return bool(re.fullmatch(self.hosts, host))
        return isinstance(self.address, str) and host == urlsplit(self.address).hostname


def _setting(what: str, *names: str) -> str:
    for name in names:
        if value := os.environ.get(name, "").strip():
            return value
    raise BadInput(f"needs {what}; set the variable {names[0]}, or give it a `base_url`.")


def _azure_address() -> str:
    return _setting("its resource's address", "AZURE_OPENAI_ENDPOINT")


def _foundry_address() -> str:
    resource = _setting("its resource's name", "ANTHROPIC_FOUNDRY_RESOURCE")
    return f"https://{resource}.services.ai.azure.com/anthropic"


def _bedrock_address(path: str) -> str:
    region = _setting("a region", "AWS_REGION", "AWS_DEFAULT_REGION")
    return f"https://bedrock-mantle.{region}.api.aws{path}"


def _vertex_address(path: str) -> str:
    project = _setting("a project", "GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID")
    place = os.environ.get("GOOGLE_CLOUD_LOCATION") or os.environ.get("CLOUD_ML_REGION") or "global"
    hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    host = hosts.get(place, f"{place}-aiplatform")
    return f"https://{host}.googleapis.com/v1/projects/{project}/locations/{place}{path}"


_AZURE_HOSTS = r"[\w-]+\.(openai|services\.ai|cognitiveservices)\.azure\.com"
_BEDROCK = Provider(
    partial(_bedrock_address, "/v1"),
    ("AWS_BEARER_TOKEN_BEDROCK",),
    ("aws",),
    hosts=r"bedrock-mantle\.[\w-]+\.api\.aws",
    login="aws",
)
_VERTEX = Provider(
    partial(_vertex_address, "/endpoints/openapi"),
    price_lists=("google",),
    hosts=r"([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com",
    login="google",
)

PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        ("openai",),
        apis=("chat", "responses"),
        address_variable="OPENAI_BASE_URL",
        hosts=r"([a-z]{2}\.)?api\.openai\.com",
        dearer_hosts=r"(us|eu)\.api\.openai\.com",
        sdk_prefix="OPENAI",
        has_batches=True,
    ),
    "anthropic": Provider(
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        ("anthropic",),
        apis=("messages",),
        address_variable="ANTHROPIC_BASE_URL",
        sdk_prefix="ANTHROPIC",
        has_batches=True,
    ),
    "azure": Provider(
        _azure_address,
        ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
        ("azure",),
        apis=("chat", "responses"),
        address_variable="AZURE_OPENAI_ENDPOINT",
        ending="/openai/v1",
        hosts=_AZURE_HOSTS,
        for_models={
            "claude": Provider(
                _foundry_address,
                ("ANTHROPIC_FOUNDRY_API_KEY",),
                ("azure",),
                apis=("messages",),
                address_variable="ANTHROPIC_FOUNDRY_BASE_URL",
                ending="/anthropic",
                hosts=_AZURE_HOSTS,
            )
        },
    ),
    "bedrock": replace(
        _BEDROCK,
        for_models={
            "claude": replace(
                _BEDROCK, address=partial(_bedrock_address, "/anthropic"), apis=("messages",)
            ),
            r"gpt-\d": replace(
                _BEDROCK, address=partial(_bedrock_address, "/openai/v1"), apis=("responses",)
            ),
        },
    ),
    "vertex": replace(
        _VERTEX,
        publisher="google/",
        for_models={
            "claude": replace(
                _VERTEX,
                address=partial(_vertex_address, "/publishers/anthropic"),
                apis=("messages",),
                dearer_hosts=r"(?!aiplatform\.googleapis).*aiplatform.*",
                model_in_path=True,
            )
        },
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        ("google",),
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), ("openrouter",), states_cost=True
    ),
    "deepseek": Provider(
        "https://api.deepseek.com/v1",
        ("DEEPSEEK_API_KEY",),
        ("deepseek",),
        wants_reasoning_back=True,
    ),
    "mistral": Provider("https://api.mistral.ai/v1", ("MISTRAL_API_KEY",), ("mistral",)),
    "groq": Provider("https://api.groq.com/openai/v1", ("GROQ_API_KEY",), ("groq",)),
    "xai": Provider("https://api.x.ai/v1", ("XAI_API_KEY",), ("x-ai",), states_cost=True),
    "cerebras": Provider("https://api.cerebras.ai/v1", ("CEREBRAS_API_KEY",), ("cerebras",)),
    "fireworks": Provider(
        "https://api.fireworks.ai/inference/v1", ("FIREWORKS_API_KEY",), ("fireworks",)
    ),
    "huggingface": Provider("https://router.huggingface.co/v1", ("HF_TOKEN", "HF_API_TOKEN")),
    "perplexity": Provider("https://api.perplexity.ai", ("PERPLEXITY_API_KEY",), ("perplexity",)),
    "together": Provider("https://api.together.xyz/v1", ("TOGETHER_API_KEY",), ("together",)),
    "ollama": Provider(
        "http://localhost:11434/v1",
        ("OLLAMA_API_KEY",),
        address_variable="OLLAMA_BASE_URL",
        ending="/v1",
        self_hosted=True,
        free=True,
    ),
    "localai": Provider(
        "http://localhost:8080/v1", address_variable="LOCALAI_BASE_URL", self_hosted=True, free=True
    ),
    "litellm": Provider(
        "http://localhost:4000",
        ("LITELLM_API_KEY",),
        ("openai", "anthropic"),
        apis=("chat", "responses"),
        address_variable="LITELLM_API_BASE",
        self_hosted=True,
        states_cost=True,
    ),
}
