"""A hosted model as a subject: it sends what its wire format writes, and reads what comes back."""

import asyncio
import json
import os
import re
import socket
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp

from benchmaker.errors import BadInput
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.subjects.apis import WIRES, calls_in
from benchmaker.subjects.base import Fault, Json, Reply, Request
from benchmaker.subjects.chat_completions import ChatCompletions
from benchmaker.subjects.families import api_of, chosen_limit, output_limit
from benchmaker.subjects.http_faults import Refusal, error_within, headroom_in
from benchmaker.subjects.keys import (
    LOGINS,
    further_headers,
    key_name,
    long_enough,
    may_have_key,
    parts_of,
    scrub,
)
from benchmaker.subjects.messages import LONG_REPLY
from benchmaker.subjects.prices import terms_in
from benchmaker.subjects.responses import Responses
from benchmaker.subjects.wire import MALFORMED, Wire

# The connection to a hosted model's server.
#
# It is plain aiohttp, as the providers' SDKs take longer than all the rest of a trial. It follows
# the same variables as they do, for addresses, proxies and certificates.

CONNECT_SECONDS = 10  # the runner limits the time of a whole call
IDLE_SECONDS = 5  # before a server would close a connection that we are about to use
PROBE_SECONDS = 45  # a router may drop a connection that has been silent for two minutes
_HEADERS = {
    "accept": "application/json",
    "content-type": "application/json",
    "user-agent": "benchmaker",
}

NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
    aiohttp.NonHttpUrlClientError,
)


class Server:
    """It never retries, so that each attempt is in the ledger, and follows no redirect."""

    def __init__(self, address: str) -> None:
        self._address, self._proxy = address, _proxy_for(address)

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        certificates = {}
        if self._address.startswith("https") or (self._proxy or "").startswith("https"):
            from httpx2 import create_ssl_context  # the SDKs' choice: the system's, or SSL_CERT_*

            certificates["ssl"] = create_ssl_context()
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                keepalive_timeout=IDLE_SECONDS,
                socket_factory=_socket_kept_alive,
                **certificates,  # type: ignore[arg-type]
            ),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def post(
        self, url: str, body: bytes, headers: Mapping[str, str]
    ) -> tuple[int, Mapping[str, str], bytes]:
        """The status, headers and content of the response."""
        try:
            async with self._session.post(
                url,
                data=body,
                headers={**_HEADERS, **headers},  # not the session's, which a proxy would get too
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                return response.status, response.headers, await response.read()
        except (aiohttp.ClientError, OSError) as error:
            raise unanswered(url, error) from None

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()


def _socket_kept_alive(address: aiohttp.AddrInfoType) -> socket.socket:
    """A socket that the system probes while a model thinks in silence."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # macOS has the second
        if option := getattr(socket, name, None):
            made.setsockopt(socket.IPPROTO_TCP, option, PROBE_SECONDS)
    return made


def unanswered(url: str, error: BaseException) -> Fault:
    while error.__cause__ and not isinstance(error, NEVER_SENT):
        error = error.__cause__
    if isinstance(error, aiohttp.ClientHttpProxyError):  # whose own words hold its password
        return Fault(f"cannot reach {url}: the proxy says {error.status}", cost_usd=0, began=False)
    if isinstance(error, aiohttp.ClientSSLError):
        fix = "check that its address is https, or name its certificate in SSL_CERT_FILE"
        return Fault(f"{fix}. Cannot reach {url}: {error}", "fatal", cost_usd=0)
    if isinstance(error, NEVER_SENT):
        return Fault(f"cannot reach {url}: {error}", cost_usd=0, began=False)
    return Fault(f"the connection broke: {error}")


def _proxy_for(url: str) -> str | None:
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    for exempt in map(str.strip, proxies.get("no", "").split(",")):
        if proxy_bypass_environment(parts.netloc, {"no": exempt.removeprefix("*.")}):
            return None
        with suppress(ValueError):
            if ip_address(parts.hostname or "") in ip_network(exempt, strict=False):
                return None
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


# Tells when a server has silently dropped part of a prompt, which only its token count shows.

SMALLEST_CONTEXT = 500  # a lower count is a placeholder, or what a cache left to be read

# Tokenizers split words, numbers, punctuation and white space apart before they merge anything.
_LETTER = r"A-Za-z'\x80-\U0010ffff"
_MARK = rf"[^\s0-9{_LETTER}]"
_TAG = r"<[/|]?\w{1,20}\|?>"  # some have a token for each
_WORD = rf"(?: |{_MARK})?[{_LETTER}]+"
_PIECE = re.compile(rf"{_TAG}|{_WORD}|\d{{1,3}}| ?{_MARK}+[\r\n]*|\s*\n|\s{{2,}}", re.ASCII)
# Chinese, Japanese and Thai have no spaces to split at.
_UNSPACED = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{3}|[\u0e00-\u0eff]{6}")
MARGIN = 0.7  # for a tokenizer that merges more, where nothing else points to a cut


@lru_cache(maxsize=64)
def fewest_tokens(text: str) -> int:
    """As few as the thriftiest tokenizers make of it."""
    packed = len(zlib.compress(text.encode(errors="replace")))
    unspaced = min(_UNSPACED.subn("", text)[1], packed // 3)  # a repeated phrase may be one token
    return max(_PIECE.subn("", text)[1] + unspaced, packed // 3)


def refuse_if_cut(request: Request, reply: Reply) -> None:
    usage = reply.usage
    read = (usage.total or 0) - (usage.output_tokens or 0)
    if read < SMALLEST_CONTEXT:
        return
    sent = sum(map(fewest_tokens, (*request.system, *(text for _, text in request.messages))))
    # A server cuts to its context length, or to half of it and a few tokens.
    fills_a_context = abs(read - 1024 * round(read / 1024)) <= 4 and read < 0.95 * sent
    if not fills_a_context and _could_be_honest(request, read, usage.cache_read_tokens or 0, sent):
        return
    enough = 2 ** (2 * sent).bit_length()  # with room for a reply
    message = (
        f"its server read only {read:,} tokens of a prompt of about {sent:,} or more, so the "
        "model did not see all of it. Raise the server's context length, and run this again. "
        f"For Ollama, restart it with OLLAMA_CONTEXT_LENGTH={enough}, or raise `num_ctx`."
    )
    raise Fault(message, "fatal", cost_usd=reply.cost_usd, usage=usage)


def _could_be_honest(request: Request, read: int, cached: int, sent: int) -> bool:
    """Some servers leave what they had cached out of the count, with or without saying so."""
    if cached or read >= MARGIN * sent:
        return read + cached >= MARGIN * sent
    newest = [text for _, text in request.messages[-2:]]
    size = sum(len(text.encode(errors="replace")) for text in (*request.system[1:], *newest))
    return MARGIN * fewest_tokens(newest[-1]) <= read <= size / 2 + 256


UNREADABLE_IN_A_ROW = 40  # each may be billed, and by then the server speaks some other format
CALLS_AS_TEXT = 3  # before the first real call; a weak model may write one or two by mistake
# A call of one of the tools NAMES: as the whole reply, or after the mark of a chat template.
_CALL_AS_TEXT = (
    r"""(\A\W*(json\W*)?|<tool_call>\W*|\[TOOL_CALLS]\W*|<\|python_tag\|>\W*)"""
    r""""name":\s*"(NAMES)",\s*"(arguments|parameters|input)"|<function=(NAMES)>|"""
    r"\[TOOL_CALLS](NAMES)\b"
)


class Hosted:
    def __init__(self, model: Model) -> None:
        assert model.provider
        self.model, self._provider = model, model.provider
        self.headers = further_headers(model)
        chosen = self._provider.chosen_address(model.base_url)
        is_usual = not chosen or self._provider.owns(chosen)
        has_other_way = self._provider.login or self._provider.self_hosted or model.headers
        name = key_name(model, self._provider.keys, needed=is_usual and not has_other_way)
        self.key = os.environ[name].strip() if name else None
        login = not name and may_have_key(model) and self._provider.login
        try:
            self.address = self._provider.address_for(model.base_url)
            self._login = LOGINS[login]() if login and "authorization" not in self.headers else None
        except BadInput as error:
            raise BadInput(f"{model.label} {error}") from None
        self.key_in_words = _key_in_words(model, name, logs_in=bool(self._login))
        self.wire = WIRES[api_of(model) or "chat"](model, self.address)
        self._server = Server(self.address)
        self._unreadable = self._calls_as_text = 0
        self._has_answered = self._has_called = False

    async def version(self) -> str | None:
        """A server that the environment chose is part of what is measured, like a `base_url`.
        So is the room to think that a model gets by default."""
        parts, as_set = [], os.environ.get(self._provider.address_variable or "")
        if not self.model.base_url and (as_set or callable(self._provider.address)):
            parts.append(f"server {identity(as_set or self.address)}")
        if not chosen_limit(self.model) and (limit := output_limit(self.model) or 0) > LONG_REPLY:
            parts.append(f"max_tokens {limit}")
        return ", ".join(parts) or None

    async def reply(self, request: Request) -> Reply:
        wire, body = self.wire, self.wire.body(request)
        try:
            content, headers = await self._post(wire, body)
        except Refusal as refusal:
            if self._adapts_to(refusal, wire) and self.wire.body(request) != body:
                raise Fault(refusal.body, cost_usd=0, began=False) from None  # so it is sent again
            return self.outcome_of(refusal, body)
        reply = self.understood(content, request)
        self._has_answered, reply.headroom = True, headroom_in(headers)
        with suppress(KeyError, ValueError):  # LiteLLM states 0 for a model that it cannot price
            if 0 < (stated := float(headers["x-litellm-response-cost"])) < 10**6:
                reply.cost_usd = stated
        refuse_if_cut(request, reply)
        if request.tools:
            self._refuse_calls_as_text(request, reply)
        return reply

    async def _post(self, wire: Wire, body: Json) -> tuple[bytes, Mapping[str, str]]:
        """The content and headers of the response. Raises Refusal."""
        data, proof = json.dumps(wire.single_call(body)).encode(), {}
        if self._login:
            proof = await asyncio.to_thread(self._login.headers, wire.url, data)
        sent = wire.headers(self.key) | proof | self.headers
        status, headers, content = await self._server.post(wire.url, data, sent)
        if 200 <= status < 300:
            return content, headers
        # An error may quote any header, and no score depends on its words.
        quoted = (one for one in (proof | self.headers).values() if one != "application/json")
        private = long_enough(part for value in quoted for part in parts_of(value))
        raise Refusal(status, scrub(content.decode(errors="replace"), private), headers)

    def _adapts_to(self, refusal: Refusal, wire: Wire) -> bool:
        """Change what can be changed for this server, and say whether anything may have."""
        if refusal.status in (400, 422):
            wire.adapt(refusal.body)
            return True
        # A gateway may serve the model without the API that we chose for it.
        is_our_choice = isinstance(wire, Responses) and not (self.model.api or self._has_answered)
        if refusal.status in (404, 405, 501) and is_our_choice and not self.is_at_its_provider:
            self.wire = ChatCompletions(self.model, self.address)
        return self.wire is not wire

    @property
    def is_at_its_provider(self) -> bool:
        return self._provider.owns(self.address) and not self._provider.self_hosted

    def outcome_of(self, refusal: Refusal, sent: Collection[str] = ()) -> Reply:
        """The reply that an error stands for. Raises Fault for any other error."""
        if reply := refusal.outcome():
            return reply
        raise refusal.fault(self.key_in_words, sent) from None

    def understood(self, content: bytes | Json, request: Request | None = None) -> Reply:
        """Raises Fault where the response holds no answer."""
        try:
            response = self.wire.parsed(content) if isinstance(content, bytes) else content
            if response.get("error") and not response.get("choices"):
                raise error_within(response["error"])
            # A batch may have been sent through Chat Completions by an earlier command.
            is_chat = "choices" in response and isinstance(self.wire, Responses)
            wire = ChatCompletions(self.model, self.address) if is_chat else self.wire
            reply = wire.read(response, request)
            named = response | (response.get("usage") or {})
        except Refusal as refusal:
            reply = self.outcome_of(refusal)
            if (usage := self.wire.usage(response.get("usage") or {})).total:
                reply.usage, reply.cost_usd = usage, None  # it was blocked part-way
            return reply
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            text = content.decode(errors="replace") if isinstance(content, bytes) else str(content)
            self._unreadable += 1
            raise Fault(
                f"the server's reply is not a completion: {text[:2000]!r}",
                "fatal" if self._unreadable >= UNREADABLE_IN_A_ROW else "passing",
                began=True,
            ) from None
        self._unreadable = 0
        reply.served_model = named["model"] if isinstance(named.get("model"), str) else None
        reply.reply_id = named["id"] if isinstance(named.get("id"), str) else None
        reply.price_terms = terms_in(named) or None
        return reply

    def _refuse_calls_as_text(self, request: Request, reply: Reply) -> None:
        """A server that cannot parse tool calls returns them as the answer, and no tool is run."""
        if calls_in(reply):
            self._has_called = True
            return
        names = "|".join(re.escape(tool.name) for tool in request.tools)
        if not re.search(_CALL_AS_TEXT.replace("NAMES", names), reply.text[:10_000]):
            return
        if self._has_called or self.is_at_its_provider:  # so it is the model's own slip
            reply.message = {MALFORMED: reply.text}
            return
        self._calls_as_text += 1
        raise Fault(
            "its server returns tool calls as text; turn on its parser of tool calls, which is "
            f"--tool-call-parser in vLLM and --jinja in llama.cpp. It gave {reply.text[:200]!r}",
            "fatal" if self._calls_as_text >= CALLS_AS_TEXT else "passing",
            cost_usd=reply.cost_usd,
            usage=reply.usage,
            began=True,
        )

    async def close(self) -> None:
        await self._server.close()


def _key_in_words(model: Model, name: str | None, *, logs_in: bool) -> str:
    """For a message that goes on "... was refused"."""
    if name or logs_in or model.headers:
        return f"the key in {name}" if name else "its login" if logs_in else "its `headers` or key"
    usual = model.provider.keys if model.provider and may_have_key(model) else ()
    fix = f"set {usual[0]}" if usual else "name the key's variable with `api_key_env`"
    return f"{fix}, as a call with no key"
