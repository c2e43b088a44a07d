"""Anthropic's message batches."""

import json
from collections.abc import Mapping
from typing import Any

import anthropic
from anthropic.types.messages import MessageBatch

from benchmaker.backends.batch_api import BatchApi, Ended, Result, json_lines, not_run
from benchmaker.runner.ledger.attempts import Batch
from benchmaker.subjects.hosted import Hosted
from benchmaker.subjects.http_faults import Refusal

PATH = "/v1/messages/batches"
_STATUS_OF = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class AnthropicBatches(BatchApi):
    most_requests, most_bytes, keeps_names = 100_000, 256_000_000, False

    def __init__(self, subject: Hosted) -> None:
        super().__init__(subject, anthropic, anthropic.AsyncAnthropic)
        self._batches = self.client.messages.batches

    async def create(self, name: str, bodies: Mapping[str, bytes]) -> Any:
        parts = [b'{"requests":[']  # joined once, as the whole may be hundreds of megabytes
        for key, body in bodies.items():
            parts += b'{"custom_id":"%s","params":' % key.encode(), body, b"},"
        content = b"".join([*parts[:-1], b"}]}"])
        return (await self.client.post(PATH, cast_to=MessageBatch, content=content)).id

    async def candidates(self, batch: Batch) -> list[str]:
        """Those of its size that came after it was entered, which no clock is trusted to tell."""
        found = []
        async for other in self._batches.list(limit=100):
            if other.id == batch.newest_before:
                break
            counts = other.request_counts
            ended = counts.succeeded + counts.errored + counts.canceled + counts.expired
            if counts.processing + ended == batch.size:
                found.append(other.id)
        return found

    async def ended(self, provider_id: str) -> Ended | None:
        if (await self._batches.retrieve(provider_id)).processing_status != "ended":
            return None
        # Not from `results_url`, which would send the key to whatever host it names.
        content = await self.client.get(f"{PATH}/{provider_id}/results", cast_to=bytes)
        lines = json_lines(content)
        return Ended({one["custom_id"]: self._result(one["result"]) for one in lines})

    def _result(self, result: dict[str, Any]) -> Result:
        if result["type"] == "succeeded":
            return dict(result["message"])
        if result["type"] != "errored":
            return not_run(f"its batch did not run it: {result['type']}")
        error = result["error"].get("error", result["error"])
        return Refusal(_STATUS_OF.get(error.get("type"), 500), json.dumps(error))
