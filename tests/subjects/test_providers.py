"""Providers by name: their addresses, keys, logins, headers and prices."""

import json
import socket
import subprocess
from datetime import UTC, datetime
from urllib.parse import parse_qs

import anthropic
import pytest

import benchmaker
from benchmaker import BadInput
from benchmaker.providers import PROVIDERS
from benchmaker.spec.model import Model
from benchmaker.studies.study import without_secrets
from benchmaker.subjects import hosted, prices
from benchmaker.subjects.base import Usage
from benchmaker.subjects.hosted import Hosted
from benchmaker.subjects.keys import secrets_of
from benchmaker.subjects.prices import can_be_priced, cost_of
from tests import inline, support
from tests.mock_server import MockServer, Raw, _Handler, anthropic_message, completion, event_stream
from tests.scenario import served, skill_helps, write_benchmark
from tests.subjects.test_hosted import ask, fault
from tests.subjects.test_responses import DISCOVERED, discovers

VERTEX = "https://aiplatform.googleapis.com/v1/projects/p/locations/global"
MODELS = {
    "openai/gpt-6-luna": ("https://api.openai.com/v1/responses", "OPENAI_API_KEY"),
    "anthropic/claude-sonnet-5-6": ("https://api.anthropic.com/v1/messages", "ANTHROPIC_API_KEY"),
    "azure/gpt-6-luna": ("https://r.openai.azure.com/openai/v1/responses", "AZURE_OPENAI_API_KEY"),
    "azure/claude-sonnet-5-6": (
        "https://r.services.ai.azure.com/anthropic/v1/messages",
        "ANTHROPIC_FOUNDRY_API_KEY",
    ),
    "bedrock/anthropic.claude-sonnet-5-6": (
        "https://bedrock-mantle.us-east-2.api.aws/anthropic/v1/messages",
        "AWS_BEARER_TOKEN_BEDROCK",
    ),
    "bedrock/openai.gpt-6-luna": (
        "https://bedrock-mantle.us-east-2.api.aws/openai/v1/responses",
        "AWS_BEARER_TOKEN_BEDROCK",
    ),
    "vertex/gemini-3.8-flash": (f"{VERTEX}/endpoints/openapi/chat/completions", "MY_TOKEN"),
    "vertex/claude-sonnet-5-6": (
        f"{VERTEX}/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict",
        "MY_TOKEN",
    ),
    "gemini/gemini-3.8-flash": (
        "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions",
        "GEMINI_API_KEY",
    ),
    "openrouter/anthropic/claude-sonnet-5.6": (
        "https://openrouter.ai/api/v1/chat/completions",
        "OPENROUTER_API_KEY",
    ),
    "deepseek/deepseek-flash": ("https://api.deepseek.com/v1/chat/completions", "DEEPSEEK_API_KEY"),
    "mistral/mistral-large-4": ("https://api.mistral.ai/v1/chat/completions", "MISTRAL_API_KEY"),
    "groq/openai/gpt-oss-120b": ("https://api.groq.com/openai/v1/chat/completions", "GROQ_API_KEY"),
    "xai/grok-4.7": ("https://api.x.ai/v1/chat/completions", "XAI_API_KEY"),
    "ollama/qwen3:8b": ("http://localhost:11434/v1/chat/completions", "OLLAMA_API_KEY"),
    "litellm/claude-sonnet-5-6": ("http://localhost:4000/chat/completions", "LITELLM_API_KEY"),
}
each_model = pytest.mark.parametrize("name", MODELS)


@pytest.fixture(autouse=True)
def made_up_accounts(monkeypatch, tmp_path):
    """Every key is set, and no library can find a real login or ask a cloud's metadata for one."""
    for row in PROVIDERS.values():
        for one in (row, *row.for_models.values()):
            monkeypatch.delenv(one.address_variable or "-", raising=False)
    variables = {key: f"made-up-{key}" for _, key in MODELS.values()} | {
        "AZURE_OPENAI_ENDPOINT": "https://r.openai.azure.com/",
        "ANTHROPIC_FOUNDRY_RESOURCE": "r",
        "AWS_REGION": "us-east-2",
        "GOOGLE_CLOUD_PROJECT": "p",
        "GOOGLE_CLOUD_LOCATION": "global",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "google.json"),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def named(name, **settings):
    return {"id": name, **({"api_key_env": "MY_TOKEN"} if "vertex" in name else {}), **settings}


@each_model
def test_each_knows_its_address_its_key_and_its_prices(name):
    subject, (url, key) = Hosted(Model(**named(name))), MODELS[name]
    assert (subject.wire.url, subject.key) == (url, f"made-up-{key}")
    cost = cost_of(subject.model, Usage(1000, 0, 0, 1000))
    assert cost == 0 if name.startswith("ollama") else 0 < cost < 0.1


@each_model
def test_each_takes_a_discovered_skill_to_a_verdict(tmp_path, server, name):
    server.script = discovers
    models = [named(name, base_url=server.address)]
    trials = benchmaker.run(
        write_benchmark(tmp_path, models=models, arms=DISCOVERED), tmp_path / "r"
    )
    assert trials.groupby("arm").score.mean().to_dict() == {"bare": 0, "skill": 1}
    sent = {value for call in server.calls for value in call.headers.values() if "made-up" in value}
    assert {value.removeprefix("Bearer ") for value in sent} == {f"made-up-{MODELS[name][1]}"}


@each_model
def test_no_key_or_login_goes_to_another_host(name):
    subject = Hosted(Model(id=name, base_url="https://api.openai.com.other.example/v1"))
    assert subject.key is None and "authorization" not in subject.wire.headers(subject.key)


@pytest.mark.parametrize(
    ("name", "unset", "said"),
    [
        ("groq/a", "GROQ_API_KEY", "set the variable GROQ_API_KEY"),
        ("azure/a", "AZURE_OPENAI_ENDPOINT", "set the variable AZURE_OPENAI_ENDPOINT"),
        ("vertex/a", "MY_TOKEN", "gcloud auth application-default login"),
    ],
)
def test_what_is_missing_is_named(monkeypatch, name, unset, said):
    monkeypatch.delenv(unset)
    with pytest.raises(BadInput, match=said):
        Hosted(Model(id=name))


def test_a_provider_with_no_batches_is_refused_for_them(tmp_path, server):
    path = write_benchmark(tmp_path, models=[named("groq/a", base_url=server.url)])
    with pytest.raises(BadInput, match="--batch: needs an openai/ or anthropic/"):
        benchmaker.run(path, tmp_path / "run", batch=True)


def test_aws_signs_each_request_and_its_token_stays_private(server, monkeypatch):
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"):
        monkeypatch.setenv(f"AWS_{name}", f"made-up-{name}")
    failure = fault(server, lambda call: Raw(403, {"message": str(call.headers)}), "bedrock")
    signed = server.calls[0].headers["authorization"]
    assert signed.startswith("AWS4-HMAC-SHA256 Credential=made-up-ACCESS_KEY_ID/")
    assert "/us-east-2/bedrock-mantle/aws4_request" in signed
    assert "its login was refused" in failure.message and "made-up" not in failure.message


class _GivesTokens(_Handler):
    def do_POST(self):
        self.server.calls.append(parse_qs(self.rfile.read(int(self.headers["content-length"]))))
        content = json.dumps({"access_token": "short-lived-token", "expires_in": 3600}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def test_google_gives_one_token_for_a_whole_run(tmp_path, server):
    made = "openssl genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048"
    key = subprocess.run(made.split(), check=True, capture_output=True, text=True).stdout
    with MockServer(None) as login:
        login.RequestHandlerClass = _GivesTokens
        account = {"type": "service_account", "client_email": "a@example.com", "private_key": key}
        (tmp_path / "google.json").write_text(json.dumps(account | {"token_uri": login.url}))
        models = [{"id": "vertex/gemini-3.8-flash", "base_url": server.url}]
        assert benchmaker.run(write_benchmark(tmp_path, models=models), tmp_path / "r").score.any()
    sent = {(call.headers["authorization"], call.body["model"]) for call in server.calls}
    assert (sent, len(login.calls)) == (
        {("Bearer short-lived-token", "google/gemini-3.8-flash")},
        1,
    )


def test_a_gateway_gets_anthropics_token_in_both_headers(server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "made-up-token")
    ask(server, "a", "anthropic", "claude-haiku-4-5", temperature=0)
    sent = server.calls[0].headers
    assert (sent["authorization"], sent["x-api-key"]) == ("Bearer made-up-token", "made-up-token")


@pytest.mark.parametrize("typed", [False, True])
def test_the_values_of_headers_are_sent_and_never_saved(tmp_path, server, monkeypatch, typed):
    monkeypatch.setenv("TEAM", "team-secret-2")
    headers = {"X-Gate": "gate-secret-1", "X-Team": "Token ${TEAM}"}
    model = served(server, headers=headers)
    server.script = lambda call: f"{skill_helps(call)} {call.headers}"
    path = write_benchmark(tmp_path / "in", models=[model])
    arguments = ["run", path, "--out", tmp_path / "run"]
    if typed:  # in a process of its own, whose arguments and variables then hold the values
        support.benchmaker(*arguments, "--model", json.dumps(model), check=True)
    else:
        assert inline.benchmaker(*arguments).exit_code == 0
    sent = {(call.headers["x-gate"], call.headers["x-team"]) for call in server.calls}
    assert sent == {("gate-secret-1", "Token team-secret-2")}
    saved = [file for file in (tmp_path / "run").rglob("*") if file.is_file()]
    assert [file.name for file in saved if b"-secret-" in file.read_bytes()] == []
    write_benchmark(tmp_path / "in", models=[served(server, headers=headers | {"X-Gate": "new-1"})])
    benchmaker.run(path, tmp_path / "run")
    assert len(server.calls) == 16


def test_an_ordinary_value_is_no_secret(monkeypatch):
    values = {
        "PROJECT_ID": "acme-prod-482913",
        "STAGE": "production",
        "SERVICE_KEY": "correct-horse",
        "ODD": "f3a9c1d07be24a6c81d2",
        "DATABASE": "postgres://me:hunter2@db/app",
    }
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    secrets = secrets_of(Model(id="claude-code/a", env=list(values), headers={"X-A": "Benchmarks"}))
    assert [name for name in values if values[name] in secrets] == [
        "SERVICE_KEY",
        "ODD",
        "DATABASE",
    ]
    assert "Benchmarks" not in secrets


def test_a_regional_host_gets_the_key_and_costs_a_tenth_more(monkeypatch):
    usage, usual = Usage(1000, 0, 0, 1000), 0.6 / 1000
    regional = Model(id="openai/gpt-6-luna", base_url="https://eu.api.openai.com/v1")
    assert Hosted(regional).key == "made-up-OPENAI_API_KEY"
    assert cost_of(regional, usage) == pytest.approx(1.1 * usual)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://us.api.openai.com/v1")
    assert cost_of(Model(id="codex/gpt-6-luna"), usage) == pytest.approx(1.1 * usual)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    assert not can_be_priced(Model(id="openai/gpt-oss-120b"))


@pytest.mark.parametrize(
    ("usage", "headers", "cost"),
    [
        ({"cost_in_usd_ticks": 123_000_000}, {}, 0.0123),
        ({}, {"x-litellm-response-cost": "4.5e-05"}, 0.000045),
        ({}, {"x-litellm-response-cost": "0.0"}, None),
    ],
)
def test_a_stated_cost_is_read(server, usage, headers, cost):
    reply = completion("a", usage={"prompt_tokens": 9, "completion_tokens": 1, **usage})
    assert ask(server, Raw(200, reply.body, headers), "litellm").cost_usd == pytest.approx(cost)


def test_claude_behind_a_gateway_is_cached_and_its_writes_are_counted(server):
    usage = {"prompt_tokens": 5000, "completion_tokens": 4, "cache_creation_input_tokens": 4900}
    reply = ask(server, completion("a", usage=usage), "openrouter", "anthropic/claude-sonnet-5.6")
    assert reply.usage == (100, 0, 4900, 4)
    assert server.calls[0].messages[0]["content"][0]["cache_control"] == {"type": "ephemeral"}


def test_the_hour_of_a_call_is_on_the_bill_but_is_no_difference_between_arms(
    tmp_path, server, monkeypatch
):
    def run_at(hour, out, **options):
        class Clock(datetime):
            @classmethod
            def now(cls, zone):
                return datetime(2027, 1, 5, hour, tzinfo=UTC)

        monkeypatch.setattr(prices, "datetime", Clock)
        models = [named("deepseek/deepseek-flash", base_url=server.url)]
        return benchmaker.run(write_benchmark(tmp_path, models=models), tmp_path / out, **options)

    run_at(7, "peak")
    (tmp_path / "skill.md").write_text("Something else.")
    trials = run_at(15, "later", reuse=tmp_path / "peak")
    paid = trials.groupby("arm").cost_usd.mean()
    assert paid["bare"] == pytest.approx(2 * paid["skill"])
    assert run_at(2, "later").cost_usd.tolist() == trials.cost_usd.tolist()
    assert benchmaker.uplift(trials).comparisons.cost_ratio.item() == pytest.approx(1)


def test_a_long_reply_is_streamed_and_read_as_the_sdk_reads_it(server):
    thought = {"type": "thinking", "thinking": "Let me see.", "signature": "signed"}
    use = {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "ls"}}
    whole = anthropic_message("Here: é\u2028!", "tool_use", before=[thought, use])
    reply = ask(server, whole, "anthropic", "claude-sonnet-5-6")
    assert server.calls[0].body["stream"] is True
    asked = {"model": "mock", "max_tokens": 9, "messages": [{"role": "user", "content": "?"}]}
    with (
        anthropic.Anthropic(base_url=server.address) as sdk,
        sdk.messages.stream(**asked) as stream,
    ):
        theirs = stream.get_final_message()
    assert reply.message["content"] == [one.to_dict(exclude_none=True) for one in theirs.content]
    assert (reply.text, reply.usage) == ("Here: é\u2028!", (100, 0, 0, 10))


@pytest.mark.parametrize(
    "last", [{"type": "ping"}, {"type": "error", "error": {"type": "overloaded"}}]
)
def test_a_stream_that_breaks_off_is_no_answer(server, last):
    begun = {"type": "message_start", "message": {"usage": {"input_tokens": 1}}}
    failure = fault(server, event_stream(begun, last), "anthropic", "claude-sonnet-5-6")
    assert (failure.kind, failure.after_work_began, failure.cost_usd) == ("passing", True, None)


def test_a_silent_connection_is_probed(server, monkeypatch):
    probed, make = [], hosted._socket_kept_alive

    def watched(address):
        made = make(address)
        probed.append(made.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        probed.append(made.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL))
        return made

    monkeypatch.setattr(hosted, "_socket_kept_alive", watched)
    ask(server, "a")
    assert probed == [1, 45]


def test_a_stream_that_is_blocked_part_way_is_a_refusal_that_is_paid_for(server):
    begun = {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}
    said = {"type": "api_error", "message": "Output blocked by content filtering policy"}
    blocked = event_stream(begun, {"type": "error", "error": said})
    reply = ask(server, blocked, "anthropic", "claude-sonnet-5-6")
    assert (reply.stop_reason, reply.usage.total, reply.cost_usd) == ("refusal", 10, None)


def test_a_reply_that_the_limit_cut_off_is_truncated_even_as_an_error(server):
    said = "Could not finish the message because max_tokens or model output limit was reached."
    assert ask(server, Raw(400, {"error": said}), max_tokens=9).stop_reason == "truncated"


def test_a_token_inside_a_header_is_a_secret_by_itself(server, monkeypatch):
    monkeypatch.setenv("TEAM", "team-secret-2")
    headers = {"Cookie": "a=typed-secret-1; team=${TEAM}"}
    echo = Raw(500, {"error": "typed-secret-1 and team-secret-2"})
    assert "-secret-" not in fault(server, echo, headers=headers).message
    assert "-secret-" not in str(without_secrets({"id": "openai/a", "headers": headers}))


def test_the_address_in_the_environment_gets_the_key_however_it_is_named(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/v1")
    assert Hosted(Model(id="openai/a", base_url="https://gateway.example/v1")).key
