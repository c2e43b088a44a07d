"""Runs one program within limits of time, output, disk, memory and processes."""

import asyncio
import json
import os
import re
import signal
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar, TypeVarTuple

from benchmaker.spec.agent import Sandboxing

CANNOT_START = (126, 127)  # a shell's statuses for a program that it cannot run or find
TO_END = 0.5  # seconds
MAX_OUTPUT = 32_000_000  # bytes on each stream

Limit = Literal["timeout", "max_output", "max_disk", "max_memory", "max_processes"]
Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str
    seconds: float
    limit: Limit | None = None  # the one at which it was stopped
    silent_seconds: float = 0  # since its last output

    @property
    def tail(self) -> str:
        """The end of its output, for a message. Half a word could be half a key, so it goes."""
        streams = (self.stdout.strip(), self.stderr.strip())
        ends = (re.sub(r"^\S*", "...", s[-800:]) if len(s) > 800 else s for s in streams)
        return "\n".join(filter(None, ends)) or "no output"


async def to_the_end(work: Awaitable[Value]) -> Value:
    """Finish this work even when cancelled, and only then give way."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise


async def in_thread(work: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value:
    """Off the event loop, and never still writing to a box that is being removed."""
    return await to_the_end(asyncio.to_thread(work, *arguments))


class Channel:
    """JSON messages to and from a running program, one on each line."""

    def __init__(self, skipped: int) -> None:
        self.lines = asyncio.StreamReader(MAX_OUTPUT)
        self.feed: asyncio.WriteTransport | None = None
        self._skipped = skipped

    def heard(self, data: bytes) -> None:
        self.lines.feed_data(data[self._skipped :])
        self._skipped = 0

    async def send(self, message: dict[str, Any]) -> None:
        if not self.feed or self.feed.is_closing():
            raise ConnectionError("the program has ended")
        self.feed.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        """None at the end. Whatever else the program prints is passed over."""
        while line := await self.lines.readline():
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict):
                    return message
        return None

    async def close(self) -> None:
        pass


Talk = Callable[[Channel], Coroutine[Any, Any, None]]


class _Watcher(asyncio.SubprocessProtocol):
    def __init__(self, channel: Channel | None) -> None:
        self.channel = channel
        self.output = {1: bytearray(), 2: bytearray()}
        self.limit: Limit | None = None
        self.heard = time.perf_counter()
        self.begun = asyncio.Event()  # by its first output, or by its end
        self.over, self.exited, self.drained = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def stop(self, limit: Limit) -> None:
        if not self.over.is_set():
            self.limit = limit
            self.over.set()
            self.begun.set()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.heard = time.perf_counter()
        self.begun.set()
        if len(self.output[fd]) < MAX_OUTPUT:
            self.output[fd] += data
            if self.channel and fd == 1:
                self.channel.heard(data)
        else:
            self.stop("max_output")

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if self.channel and fd == 1:
            self.channel.lines.feed_eof()

    def process_exited(self) -> None:
        self.over.set()
        self.begun.set()
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def supervise(
    command: Sequence[str],
    env: Mapping[str, str],
    stdin: bytes,
    timeout: float,
    *,
    cwd: Path,
    watched: Path,
    max_disk: int,
    before_input: Callable[[int], Awaitable[None]] | None = None,
    exceeded: Callable[[int], Limit | None] | None = None,
    talk: Talk | None = None,
    is_marked: bool = True,
) -> Finished:
    """`before_input` and `exceeded` are given its process ID, after its first output.

    `talk` goes on from `stdin`, and the program ends with it. Output that `is_marked` starts with
    a byte of the sandbox's own.
    """
    loop, started = asyncio.get_running_loop(), time.perf_counter()
    watcher = _Watcher(Channel(is_marked) if talk else None)
    starting = asyncio.ensure_future(
        loop.subprocess_exec(lambda: watcher, *command, env=env, cwd=cwd, start_new_session=True)
    )
    timer = loop.call_later(timeout, watcher.stop, "timeout")
    watches = [asyncio.create_task(_watch(partial(_is_full, watched, max_disk), watcher, 5))]
    try:
        transport, _ = await asyncio.shield(starting)
        pid = transport.get_pid()
        if exceeded:
            watch = _watch(lambda: exceeded(pid) if watcher.output[1] else None, watcher, 0.5)
            watches.append(asyncio.create_task(watch))
        if before_input:
            await watcher.begun.wait()
            if watcher.output[1] and not watcher.over.is_set():
                await before_input(pid)
        feed = transport.get_pipe_transport(0)
        assert isinstance(feed, asyncio.WriteTransport)
        feed.write(stdin)
        if talk and watcher.channel:
            watcher.channel.feed = feed
            watches.append(talking := asyncio.create_task(talk(watcher.channel)))
            watches.append(asyncio.create_task(_end_after(talking, feed, watcher)))
        else:
            feed.write_eof()
        await watcher.over.wait()
        ended = time.perf_counter()
        seconds, silent = ended - started, ended - watcher.heard
    finally:
        timer.cancel()
        for task in watches:
            task.cancel()
        await to_the_end(_reap(starting))
    stdout, stderr = (stream.decode(errors="replace") for stream in watcher.output.values())
    return Finished(transport.get_returncode() or 0, stdout, stderr, seconds, watcher.limit, silent)


async def _end_after(
    talking: "asyncio.Task[None]", feed: asyncio.WriteTransport, watcher: _Watcher
) -> None:
    """Not every program ends with its input, so it gets a moment to save its records."""
    await asyncio.wait([talking])
    feed.write_eof()
    await asyncio.sleep(TO_END)
    watcher.over.set()


async def _reap(starting: Awaitable[tuple[asyncio.SubprocessTransport, _Watcher]]) -> None:
    transport, watcher = await starting
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(transport.get_pid(), signal.SIGKILL)
    await watcher.exited.wait()
    # Outside a sandbox, a process that left the group can hold the pipes open.
    with suppress(TimeoutError):
        await asyncio.wait_for(watcher.drained.wait(), 1)
    transport.close()


async def _watch(look: Callable[[], Limit | None], watcher: _Watcher, longest_pause: float) -> None:
    pause = 0.25
    while True:
        await asyncio.sleep(pause)
        started = time.perf_counter()
        if limit := await asyncio.to_thread(look):
            return watcher.stop(limit)
        pause = min(longest_pause, max(0.25, 20 * (time.perf_counter() - started)))


def _is_full(folder: Path, max_disk: int) -> Limit | None:
    used, waiting = 0, [str(folder)]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                # Empty files count too, since a disk also runs out of inodes.
                used += max(4096, entry.stat(follow_symlinks=False).st_blocks * 512)
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return "max_disk" if used > max_disk else None


# How much memory and how many processes a sandbox holds, as its own /proc shows. Ordinary users
# seldom have a control group to give out, so the limits are polled, as the disk is.

_HELD = re.compile(rb"(?m)^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)")
_SHARE_HELD = re.compile(rb"(?m)^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+)")


def limit_hit(pid: int, settings: Sandboxing) -> Limit | None:
    """`pid` is any process in the sandbox, by its number on this machine."""
    proc = f"/proc/{pid}/root/proc"
    try:
        processes = [f"{proc}/{name}" for name in os.listdir(proc) if name.isdigit()]
    except OSError:  # it has ended
        return None
    if len(processes) > settings.processes:
        return "max_processes"
    allowed = settings.memory_mb * 10**6
    held = {process: _bytes(f"{process}/status", _HELD) for process in processes}
    if sum(held.values()) <= allowed:
        return None
    # That counts memory once for each process that shares it. The exact figure is slow to get.
    exact = (_bytes(f"{p}/smaps_rollup", _SHARE_HELD) or _bytes(f"{p}/status", _HELD) for p in held)
    return "max_memory" if sum(exact) > allowed else None


def _bytes(path: str, lines: re.Pattern[bytes]) -> int:
    with suppress(OSError), open(path, "rb") as file:
        return 1024 * sum(map(int, lines.findall(file.read())))
    return 0
