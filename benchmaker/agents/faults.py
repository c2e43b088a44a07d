"""Tells the failures of an agent CLI's provider from the agent's own."""

import re

from benchmaker.sandbox import Finished
from benchmaker.subjects.base import Fault, Usage
from benchmaker.subjects.http_faults import kind_of, recurring_fix, refuses_up_front

STALL_SECONDS = 600

_LIMIT = re.compile(r"usage limit|rate.?limit|hit your .*limit|credit balance|quota|billing", re.I)
_MISSET = re.compile(
    r"invalid.{0,10}api.?key|not logged in|authenticat|unauthorized|model_not_found", re.I
)
_UNREACHED = re.compile(
    r"connection (refused|failed)|unable to connect|ECONNREFUSED|ENOTFOUND|EAI_AGAIN", re.I
)


def no_result(finished: Finished, started: bool) -> Fault:
    """A CLI that never got as far as its first event will not do better next time."""
    message = f"it ended with no result: {finished.tail}"
    if started or finished.status < 0:
        return Fault(message, began=True)
    return Fault(message, "fatal", None, 0, began=False)


def blame_the_provider(
    finished: Finished, *, answered: bool, retrying: bool, waiting: bool
) -> None:
    """Raise Fault where time ran out for want of answers, and not through the agent's work."""
    stalled = waiting and finished.silent_seconds > min(STALL_SECONDS, finished.seconds / 2)
    if finished.limit == "timeout" and (retrying or stalled or not answered):
        message = f"its model was not answering after {finished.seconds:.0f} s"
        # Silence may be a model that thinks without end. Only errors show that it never started.
        raise Fault(message, "timeout", began=answered or not retrying)


def api_fault(
    message: str, status: int | None, cost: float | None, usage: Usage, *, answered: bool
) -> Fault:
    """Once the model has answered, even a rate limit ends work that was under way."""
    kind = "limit" if _LIMIT.search(message) else kind_of(status)
    if fix := recurring_fix(message):
        kind, message = "fatal", f"{fix}. {message}"
    elif kind == "fatal" or (kind != "limit" and status in (None, 400) and _MISSET.search(message)):
        kind, message = "fatal", f"check its key, id and base_url. {message}"
    refused = refuses_up_front(status) if status else bool(_UNREACHED.search(message))
    began = answered or not (refused or kind in ("limit", "fatal"))
    return Fault(message, kind, cost_usd=cost, usage=usage, began=began)
