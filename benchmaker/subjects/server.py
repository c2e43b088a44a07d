"""The connection to a hosted model's server.

It is plain aiohttp, as the providers' SDKs take longer than all the rest of a trial. It follows the
same variables as they do, for addresses, proxies and certificates.
"""

import socket
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp

from benchmaker.subjects.base import Fault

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
