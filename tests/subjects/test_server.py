"""Our connection beside the providers' own SDKs: the same headers, proxies and certificates."""

import ssl
import subprocess

import anthropic
import openai
import pytest

from benchmaker.subjects.base import Message, Request
from tests.mock_server import MockServer, Raw
from tests.subjects.test_hosted import ask, both_providers, fault

MESSAGES = [{"role": "user", "content": "Hello"}]


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def ask_sdk(kind, address=None):
    sdk = {"openai": openai.OpenAI, "anthropic": anthropic.Anthropic}[kind]
    with sdk(base_url=address, api_key="made-up-key-1", max_retries=0) as client:
        calls = client.chat.completions if kind == "openai" else client.messages
        calls.create(model="mock", messages=MESSAGES, max_tokens=9)


@both_providers
def test_the_request_is_the_one_that_the_sdk_sends(server, kind, monkeypatch):
    variables = {"API_KEY": "made-up-key-1", "ORG_ID": "org", "PROJECT_ID": "project"}
    variables["BASE_URL"] = f"{server.url if kind == 'openai' else server.address}/"
    variables["CUSTOM_HEADERS"] = "X-Team: red\nX-When: 12:30"
    for name, value in variables.items():
        monkeypatch.setenv(f"{kind.upper()}_{name}", value)
    request = Request((Message("user", "Hello"),))
    ask(server, "a", kind, request=request, base_url=None, max_tokens=9)
    ask_sdk(kind)
    ours, theirs = server.calls
    if kind == "anthropic":  # the older version takes a temperature, and gateways read the key here
        theirs.headers |= {"anthropic-version": "2023-06-01", "x-api-key": "made-up-key-1"}
    incidental = ("x-stainless", "user-agent", "accept-encoding", "connection", "content-length")
    sent, expected = (
        {name: value for name, value in call.headers.items() if not name.startswith(incidental)}
        for call in server.calls
    )
    assert (ours.path, ours.body, sent) == (theirs.path, theirs.body, expected)
    assert sent["x-when"] == "12:30"


@pytest.mark.parametrize(
    ("variables", "proxied"),
    [
        ({"HTTP_PROXY": "http://me:secret@{}"}, True),
        ({"all_proxy": "{}"}, True),
        ({"HTTPS_PROXY": "http://{}"}, False),
        ({"HTTP_PROXY": "http://{}", "NO_PROXY": "example.com, 127.0.0.1"}, False),
        ({"HTTP_PROXY": "http://{}", "NO_PROXY": "example.com"}, True),
        ({"HTTP_PROXY": "http://{}", "NO_PROXY": "*"}, False),
        ({"HTTP_PROXY": "http://{}", "NO_PROXY": "example.com,*"}, False),
        ({"HTTP_PROXY": "http://{}", "NO_PROXY": "127.0.0.0/8"}, False),
    ],
)
def test_a_proxy_is_used_where_the_sdk_uses_it(server, monkeypatch, variables, proxied):
    with MockServer(lambda _: "a") as proxy:
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(f"127.0.0.1:{proxy.server_port}"))
        ask(server, "a")
        ask_sdk("openai", server.url)
    assert (len(proxy.calls), len(server.calls)) == ((2, 0) if proxied else (0, 2))
    assert len({call.headers.get("proxy-authorization") for call in proxy.calls}) <= 1


def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    made = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{pem}.key", "-out", pem]
    subprocess.run([*made.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, f"{pem}.key")
    with MockServer(None) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = server.url.replace("http", "https")
        refused = fault(server, "a")
        assert ("certificate" in refused.message, refused.cost_usd, server.calls) == (True, 0, [])
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert ask(server, "a").text == "a"


@pytest.mark.parametrize(
    ("name", "marked"),
    [("gpt-6-luna", True), ("openai/gpt-5.6-sol", True), ("gpt-5.5", False), ("llama", False)],
)
def test_the_skill_is_marked_for_the_cache_of_newer_openai_models(server, name, marked):
    ask(server, "a", name=name, api="chat")
    (call,) = server.calls
    assert call.system == "skill\n\ntask"
    assert call.body.get("prompt_cache_options") == ({"mode": "explicit"} if marked else None)
    first = {"type": "text", "text": "skill", "prompt_cache_breakpoint": {"mode": "explicit"}}
    assert (call.messages[0]["content"][0] == first) == marked


def test_a_server_that_knows_no_cache_marks_is_worth_another_try(server):
    refusal = Raw(400, {"error": {"message": "Unknown parameter: 'prompt_cache_options'."}})
    assert fault(server, refusal, name="gpt-6-luna").kind == "passing"
