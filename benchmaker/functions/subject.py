"""A Python function as the subject: it takes the chat's messages and returns the answer."""

import inspect

from benchmaker.functions.helper_code import helpers_of
from benchmaker.functions.threads import Threads
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Fault, Reply, Request, Usage
from benchmaker.subjects.http_faults import refuses_up_front
from benchmaker.subjects.reasoning import reply_from


class Function:
    def __init__(self, model: Model) -> None:
        assert model.function
        self._function = model.function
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
        return helpers_of(self._function)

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
