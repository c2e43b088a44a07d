"""A Python function as the subject: it takes the chat's messages and returns the answer."""

import asyncio
import inspect
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

from benchmaker.registry import Traits
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Fault, Reply, Request, Usage, reply_from
from benchmaker.subjects.http_faults import refuses_up_front

_Future = asyncio.Future[Any]


class Threads:
    """Runs a blocking function off the event loop, in as many threads as there are calls at once.
    The standard thread pool takes longer over a call than all the rest of a trial does."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._asked: SimpleQueue[tuple[_Future, Any] | None] = SimpleQueue()
        self._ended: deque[tuple[_Future, Any, BaseException | None]] = deque()
        self._threads = self._busy = 0
        self._told = False  # the loop will look at `_ended`, so it need not be woken again

    async def call(self, argument: Any) -> Any:
        future = asyncio.get_running_loop().create_future()
        self._busy += 1
        if self._busy > self._threads:
            self._threads += 1
            Thread(target=self._work, daemon=True).start()
        self._asked.put((future, argument))
        value, error = await future
        if error:
            raise error
        return value

    def _work(self) -> None:
        while asked := self._asked.get():
            future, argument = asked
            try:
                self._ended.append((future, self._function(argument), None))
            except BaseException as error:
                self._ended.append((future, None, error))
            if not self._told:
                self._told = True
                with suppress(RuntimeError):  # the run has ended without it
                    future.get_loop().call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._told = False
        while self._ended:
            future, value, error = self._ended.popleft()
            self._busy -= 1
            if not future.cancelled():
                future.set_result((value, error))

    def close(self) -> None:
        for _ in range(self._threads):
            self._asked.put(None)


class Function:
    traits = Traits(concurrency=8, reports_calls=True, opaque=True)

    def __init__(self, model: Model) -> None:
        assert model.function
        self._threads = Threads(model.function)

    async def reply(self, request: Request) -> Reply:
        try:
            answer = await self._threads.call(request.chat)
            if not isinstance(answer, str) and inspect.isawaitable(answer):
                answer = await answer
        except Fault:
            raise
        except Exception as error:
            raise _fault_from(error) from None
        if isinstance(answer, str):
            return reply_from(answer, "stop", Usage())
        if isinstance(answer, Reply):
            return answer
        message = f"it returned {type(answer).__name__}; return the answer's text"
        raise Fault(message, "fatal", began=True)

    async def version(self) -> str | None:
        return None

    async def close(self) -> None:
        self._threads.close()


def _fault_from(error: Exception) -> Fault:
    """It is the function's own failure, unless a server that it called turned it away."""
    message = f"it raised {type(error).__name__}: {error}"
    if isinstance(error, TypeError | NameError | AttributeError | ImportError):
        return Fault(message, "fatal", began=True)
    cause: BaseException | None = error
    for _ in range(10):  # HTTP clients wrap an error several times
        status = getattr(getattr(cause, "response", cause), "status_code", None)
        if status == 429:
            return Fault(message, "limit")
        # A 400 may be the answer to something that the function itself made, part-way.
        down = type(status) is int and status >= 500 and refuses_up_front(status)
        if down or status == 401 or isinstance(cause, ConnectionRefusedError):
            return Fault(message, began=False)
        cause = cause and (cause.__cause__ or cause.__context__)
    return Fault(message)
