"""What the providers' batch APIs have in common, and the SDK client that reaches one."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any, ClassVar, NamedTuple

from benchmaker.runner.ledger.attempts import Batch
from benchmaker.subjects.base import Fault, Json, Message, Reply, Request
from benchmaker.subjects.hosted import CONNECT_SECONDS, Hosted, unanswered
from benchmaker.subjects.http_faults import Refusal
from benchmaker.subjects.keys import is_elsewhere

TRANSFER_SECONDS = 600
EVERY_OPTION = Request((Message("user", "?"),), ("?",), {"type": "object"})
_FOR_THE_PROVIDER = ("CUSTOM_HEADERS", "ORG_ID", "PROJECT_ID")  # the SDKs read these variables

Result = Json | Refusal | Fault  # of one request


class Ended(NamedTuple):
    """A batch that the provider is done with."""

    results: dict[str, Result]  # by the request's id
    rest: Fault | None = None  # of any request that has no result, where it is known why


class QueueFull(Exception):
    """The account may not queue so many tokens, so the batch was turned away whole."""


class BatchApi(ABC):
    """Each coroutine is called inside `faults`."""

    most_requests: ClassVar[int]
    most_bytes: ClassVar[int]
    keeps_names: ClassVar[bool]  # so that a batch can be known before it has ended
    _batches: Any  # the part of the client that lists and retrieves them

    def __init__(self, subject: Hosted, sdk: ModuleType, client: Any) -> None:
        self.subject, self._sdk, model = subject, sdk, subject.model
        private = [f"{model.kind.upper()}_{name}" for name in _FOR_THE_PROVIDER]
        with _unset(private if is_elsewhere(model) else []):
            self.client = client(
                api_key=subject.key or "none",
                default_headers=subject.wire.headers(subject.key) | subject.headers,
                base_url=subject.address,
                max_retries=0,  # a batch that was sent twice would be paid for twice
                timeout=sdk.Timeout(TRANSFER_SECONDS, connect=CONNECT_SECONDS),
                http_client=sdk.DefaultAioHttpClient(follow_redirects=False),
            )

    async def newest(self) -> str | None:
        """The id of the account's latest batch."""
        return next((batch.id for batch in (await self._batches.list(limit=1)).data), None)

    @abstractmethod
    async def create(self, name: str, bodies: Mapping[str, bytes]) -> str | None:
        """The provider's id for it."""

    @abstractmethod
    async def candidates(self, batch: Batch) -> list[str]:
        """The provider's batches that may be this one, whose id was never recorded."""

    @abstractmethod
    async def ended(self, provider_id: str) -> Ended | None:
        """None while it is running. Raises QueueFull."""

    def reply_in(self, result: Result) -> Reply:
        """Raises Fault."""
        if isinstance(result, Fault):
            raise result.with_traceback(None)
        if isinstance(result, Refusal):
            return self.subject.outcome_of(result, self.subject.wire.body(EVERY_OPTION))
        return self.subject.understood(result)

    @contextmanager
    def faults(self) -> Iterator[None]:
        try:
            yield
        except self._sdk.APIStatusError as error:
            refusal = Refusal(error.status_code, error.response.text, error.response.headers)
            raise refusal.fault(self.subject.key_in_words) from None
        except self._sdk.APIConnectionError as error:
            raise unanswered(self.subject.address, error) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Fault(f"the server's reply is not that of a batch API: {error!r}") from None


def json_lines(content: bytes) -> list[Any]:
    return [json.loads(line) for line in content.split(b"\n") if line.strip()]


def not_run(why: str) -> Fault:
    return Fault(why, cost_usd=0, began=False)


@contextmanager
def _unset(names: list[str]) -> Iterator[None]:
    """No option of the SDKs stops them sending these variables' values to any server."""
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)
