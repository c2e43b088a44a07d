"""Gives a sandbox's own network the internet, and of this machine only the servers named for it.

slirp4netns carries its traffic out, and refuses this machine's loopback. The machine's other
addresses are covered from the inside. A named server is relayed under its usual address.
"""

import asyncio
import fcntl
import os
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from benchmaker.errors import BadInput
from benchmaker.sandbox.process import in_thread

OR_HOST = "or let agents reach all of this machine's services with `sandbox: {network: host}`"

_INSIDE = Path(__file__).with_name("network_inside.py")
_GET_OWNER = 0xB701  # NS_GET_USERNS
_CLOUD_METADATA = "169.254.169.254"  # where a rented machine hands out its credentials


class Server(NamedTuple):
    name: str
    address: str
    port: int


def require_slirp() -> str:
    if not (program := shutil.which("slirp4netns")):
        raise BadInput(
            "sandbox: keeping agents from this machine's own services needs slirp4netns. Install "
            f"it (`apt install slirp4netns`), {OR_HOST}."
        )
    return program


def write_resolver(folder: Path) -> Path:
    """The sandbox's /etc/resolv.conf. slirp4netns passes its questions on to this machine's."""
    lines = []
    with suppress(OSError):
        ours = Path("/etc/resolv.conf").read_text(errors="replace").splitlines()
        lines = [line for line in ours if line.startswith(("search", "domain"))]
    (file := folder / "resolv.conf").write_text("\n".join(["nameserver 10.0.2.3", *lines, ""]))
    file.chmod(0o644)
    return file


def own_addresses() -> list[str]:
    """Besides loopback. The sandbox has no way out for IPv6."""
    entries = (entry for listed in psutil.net_if_addrs().values() for entry in listed)
    found = {entry.address for entry in entries if entry.family == socket.AF_INET}
    return sorted(address for address in found if not ip_address(address).is_loopback)


def servers_here(urls: Iterable[str]) -> list[Server]:
    """Those of the URLs that lead to this machine."""
    own, found = own_addresses(), {}
    for url in filter(None, urls):
        with suppress(ValueError, OSError):
            parts = urlsplit(url if "://" in url else f"http://{url}")
            port = parts.port or (443 if parts.scheme == "https" else 80)
            for *_, place in socket.getaddrinfo(parts.hostname or "", port):
                address = ip_address(place[0])
                if address.is_loopback or address.is_unspecified or str(address) in own:
                    inside = "127.0.0.1" if address.is_unspecified else str(address)
                    found[inside, port] = Server(parts.hostname or "", inside, port)
    return list(found.values())


@asynccontextmanager
async def connected(pid: int, urls: Iterable[str]) -> AsyncIterator[None]:
    """For the network of this process, which has only loopback so far."""
    async with AsyncExitStack() as stack:
        namespaces = list(_namespaces(pid, stack))
        servers = await in_thread(lambda: list(filter(_is_up, servers_here(urls))))
        relays: set[asyncio.Task[object]] = set()
        for listener, server in await in_thread(_prepare, namespaces, servers, stack):
            relay = await asyncio.start_server(partial(_relay, server, relays), sock=listener)
            stack.callback(relay.close)
        stack.push_async_callback(_end, relays)
        await _start_slirp(namespaces, stack)
        yield


def _is_up(server: Server) -> bool:
    """One that is down is not relayed, so that the agent is refused, and is known to have spent
    nothing."""
    try:
        socket.create_connection((server.name, server.port), timeout=2).close()
    except OSError as error:
        return not isinstance(error, ConnectionRefusedError)
    return True


def _namespaces(pid: int, stack: AsyncExitStack) -> Iterator[int]:
    """The user namespace that owns its network, unless that is ours, and then the network."""
    stack.callback(os.close, network := os.open(f"/proc/{pid}/ns/net", os.O_RDONLY))
    if os.path.samestat(os.fstat(network), os.stat("/proc/self/ns/net")):
        raise _failure("it has no network of its own")
    stack.callback(os.close, owner := fcntl.ioctl(network, _GET_OWNER))
    if not os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user")):
        yield owner
    yield network


def _prepare(
    namespaces: list[int], servers: list[Server], stack: AsyncExitStack
) -> list[tuple[socket.socket, Server]]:
    covered = dict.fromkeys([*own_addresses(), _CLOUD_METADATA])
    lists = (map(str, namespaces), covered, (f"{one.address}:{one.port}" for one in servers))
    command = [sys.executable, "-I", "-S", str(_INSIDE), *map(" ".join, lists)]
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours:
        with theirs:
            done = subprocess.run(
                command, stdin=theirs.fileno(), capture_output=True, pass_fds=namespaces
            )
        if done.returncode:
            raise _failure(done.stderr.decode(errors="replace"))
        listeners = []
        while (received := socket.recv_fds(ours, 16, 1))[0]:
            listener = stack.enter_context(socket.socket(fileno=received[1][0]))
            listeners.append((listener, servers[int(received[0])]))
    return listeners


async def _start_slirp(namespaces: list[int], stack: AsyncExitStack) -> None:
    """It ends when its input does, and so with this process, however that ends."""
    *owner, network = (f"/proc/self/fd/{descriptor}" for descriptor in namespaces)
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as ready:
        with open(writing, "wb"):
            slirp = subprocess.Popen(
                [
                    *(require_slirp(), "--configure", "--mtu=65520", "--disable-host-loopback"),
                    *("--exit-fd=0", f"--ready-fd={writing}", "--netns-type=path"),
                    *(f"--userns-path={path}" for path in owner),
                    *(network, "tap0"),
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=(*namespaces, writing),
                start_new_session=True,
            )
        stack.callback(_stop, slirp)
        if not await in_thread(ready.read, 1):
            raise _failure(slirp.communicate()[1].decode(errors="replace"))


def _stop(slirp: subprocess.Popen[bytes]) -> None:
    """The kernel takes a while to remove its device, which no trial need wait for."""
    if slirp.returncode is None:
        threading.Thread(target=slirp.communicate, daemon=True).start()


def _failure(said: str) -> BadInput:
    return BadInput(
        f"sandbox: it cannot be given a network of its own here ({said.strip()[-300:]}). "
        f"slirp4netns must be able to open /dev/net/tun. Allow that, {OR_HOST}."
    )


async def _relay(
    server: Server,
    relays: set[asyncio.Task[object]],
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    task = asyncio.current_task()
    assert task
    relays.add(task)
    writers = [writer]
    try:
        with suppress(OSError, asyncio.CancelledError):
            answers, requests = await asyncio.open_connection(server.name, server.port)
            writers.append(requests)
            await asyncio.gather(_carry(reader, requests), _carry(answers, writer))
    finally:
        relays.discard(task)
        for one in writers:
            one.close()


async def _carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
    except OSError:
        writer.close()


async def _end(relays: set[asyncio.Task[object]]) -> None:
    for task in relays:
        task.cancel()
    await asyncio.gather(*relays)
