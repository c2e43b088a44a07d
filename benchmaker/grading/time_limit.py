"""Runs a check's code under a time limit, where it cannot hold up other trials."""

import asyncio
import atexit
import contextlib
import ctypes
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from benchmaker.grading.grader import GraderFault

SECONDS = 60.0
AT_ONCE = min(8, os.cpu_count() or 1)  # quick calls; more would only cost more processes
SLOW = 0.5  # seconds after which a call no longer makes others wait
MAX_IDLE = 16

Value = TypeVar("Value")

_START = (
    "import sys; sys.path[:] = sys.argv[1:-1]; import benchmaker.grading.worker as w; w.serve()"
)


class Program(NamedTuple):
    """It serves the socket that its last argument numbers. A message follows 8 bytes of length."""

    command: tuple[str, ...]
    folder: str
    code: str  # a hash of the user's code that it loads, so that edited code gets a new process
    env: tuple[tuple[str, str], ...] | None = None  # left out, this process's


class _Worker:
    def __init__(self, kind: Program) -> None:
        self.kind = kind
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        with theirs:
            self._process = subprocess.Popen(
                [*kind.command, str(theirs.fileno())],
                cwd=kind.folder,
                env=None if kind.env is None else dict(kind.env),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    async def ask(self, request: bytes) -> bytes:
        loop = asyncio.get_running_loop()
        await loop.sock_sendall(self._socket, len(request).to_bytes(8) + request)
        reply = bytearray()
        while len(reply) < 8 + int.from_bytes(reply[:8]):
            if not (more := await loop.sock_recv(self._socket, 1 << 16)):
                raise ConnectionResetError
            reply += more
        return bytes(reply[8:])

    def end(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._socket.close()


_idle: list[_Worker] = []
_lock = threading.Lock()
_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def in_process(
    function: Callable[..., Value], *arguments: Any, seconds: float = SECONDS, code: str = ""
) -> Value:
    """Calls a module's function in another process, which is kept for further calls with the same
    `code`: a hash of the user's code that it loads. All that goes wrong is a GraderFault."""
    program = Program((sys.executable, "-B", "-c", _START, *sys.path), os.getcwd(), code)
    request = pickle.dumps((function, arguments, seconds))
    problem, value = pickle.loads(await ask_worker(program, request, seconds))
    if problem:
        raise GraderFault(problem)
    return value  # type: ignore[no-any-return]


async def ask_worker(program: Program, request: bytes, seconds: float) -> bytes:
    """One exchange with a kept process of that program. Raises GraderFault."""
    loop = asyncio.get_running_loop()
    turns = _turns.setdefault(loop, asyncio.Semaphore(AT_ONCE))
    await turns.acquire()
    turn = contextlib.ExitStack()
    turn.callback(turns.release)
    overdue = loop.call_later(SLOW, turn.close)
    try:
        worker = _take(program)
        try:
            async with asyncio.timeout(seconds):
                reply = await worker.ask(request)
        except BaseException:
            worker.end()
            raise
    except TimeoutError:
        raise _too_slow(seconds) from None
    except OSError:
        raise GraderFault("its process ended without giving a result") from None
    finally:
        overdue.cancel()
        turn.close()
    _keep(worker)
    return reply


async def in_thread(work: Callable[[], Value], seconds: float = SECONDS) -> Value:
    """For a function that lives in this process, as a notebook's does. It is interrupted at the
    limit, unless it is inside a library's compiled code; then it is only no longer waited for."""
    done: Future[Value] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result(work())
        except BaseException as error:
            done.set_exception(GraderFault(f"it raised {type(error).__name__}: {error}"))

    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        return await asyncio.wait_for(asyncio.wrap_future(done), seconds)
    except TimeoutError:
        raise _too_slow(seconds) from None
    finally:
        if not done.done():
            stop = ctypes.py_object(SystemExit)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), stop)


def _too_slow(seconds: float) -> GraderFault:
    return GraderFault(f"it ran for over {seconds:g} s, and was stopped")


def _take(kind: Program) -> _Worker:
    with _lock:
        if found := next((worker for worker in reversed(_idle) if worker.kind == kind), None):
            _idle.remove(found)
    return found or _Worker(kind)


def _keep(worker: _Worker) -> None:
    with _lock:
        _idle.append(worker)
        if len(_idle) > MAX_IDLE:
            _idle.pop(0).end()


@atexit.register
def _end_all() -> None:
    while _idle:
        _idle.pop().end()
