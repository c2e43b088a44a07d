"""OpenAI's batches: a file of requests goes up, and files of results and of errors come back."""

import json
from collections.abc import Mapping
from typing import Any

import openai

from benchmaker.backends.batch_api import BatchApi, Ended, QueueFull, Result, json_lines, not_run
from benchmaker.runner.ledger.attempts import Batch
from benchmaker.subjects.hosted import Hosted
from benchmaker.subjects.http_faults import Refusal

_LINE_START = b'{"custom_id":"%s","method":"POST","url":"%s","body":'


class OpenAIBatches(BatchApi):
    most_requests, most_bytes, keeps_names = 50_000, 200_000_000, True

    def __init__(self, subject: Hosted) -> None:
        super().__init__(subject, openai, openai.AsyncOpenAI)
        self._batches = self.client.batches

    async def create(self, name: str, bodies: Mapping[str, bytes]) -> Any:
        endpoint: Any = f"/v1{self.subject.wire.path}"
        parts: list[bytes] = []  # joined once, as the whole may be hundreds of megabytes
        for key, body in bodies.items():
            parts += _LINE_START % (key.encode(), endpoint.encode()), body, b"}\n"
        upload = f"benchmaker-{name}.jsonl", b"".join(parts)
        file = await self.client.files.create(file=upload, purpose="batch")
        batch = await self._batches.create(
            input_file_id=file.id,
            endpoint=endpoint,
            completion_window="24h",
            metadata={"benchmaker": name},
        )
        return batch.id

    async def candidates(self, batch: Batch) -> list[str]:
        async for other in self._batches.list(limit=100):
            if (other.metadata or {}).get("benchmaker") == batch.name:
                return [other.id]
        return []

    async def ended(self, provider_id: str) -> Ended | None:
        batch = await self._batches.retrieve(provider_id)
        if batch.status not in ("completed", "expired", "cancelled", "failed"):
            return None
        errors = (batch.errors and batch.errors.data) or []
        why = "; ".join(dict.fromkeys(str(error.message or error.code) for error in errors[:3]))
        files = [file for file in (batch.output_file_id, batch.error_file_id) if file]
        if not files and any(error.code == "token_limit_exceeded" for error in errors):
            raise QueueFull(why)
        results = {}
        for file in files:
            for line in json_lines((await self.client.files.content(file)).content):
                results[line["custom_id"]] = self._result(line)
        if batch.status == "completed":
            return Ended(results)
        return Ended(results, not_run(f"its batch ended as {batch.status}. {why}".strip()))

    def _result(self, line: dict[str, Any]) -> Result:
        response, error = line.get("response") or {}, line.get("error") or {}
        status, body = response.get("status_code"), response.get("body") or {}
        if status == 200:
            return dict(body)
        if status:
            return Refusal(status, json.dumps(body or error))
        return not_run(f"its batch did not run it: {error.get('code')}: {error.get('message')}")
