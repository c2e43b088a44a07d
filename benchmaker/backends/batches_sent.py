"""One model's batches: sends each at most once, and collects it, whenever the run was killed.

A batch is in the ledger before it is sent. One whose id then never came back is looked for at the
provider, and only if it is not there are its calls made anew.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

from benchmaker.backends.batch_api import EVERY_OPTION, BatchApi, Ended, QueueFull, Result
from benchmaker.runner.calls import TRIES, Health, priced
from benchmaker.runner.executor import storable, storable_fault
from benchmaker.runner.ledger import Ledger
from benchmaker.runner.ledger.attempts import Amount, Batch
from benchmaker.spec.identity import identity
from benchmaker.subjects.base import Fault
from benchmaker.subjects.http_faults import Refusal
from benchmaker.subjects.keys import secrets_of
from benchmaker.subjects.prices import IN_A_BATCH

SETTLE_SECONDS = 10  # for a batch that was on its way at a kill to show in the provider's list
KEPT_SECONDS = 29 * 24 * 3600  # the least time for which a provider keeps results
AROUND_A_BODY = 150  # bytes of a request's id and framing, at most


class Entry(NamedTuple):
    trial: int
    step: str
    role: str
    body: bytes
    reserved: Amount


def packed(
    groups: Iterable[list[Entry]], most_requests: int, most_bytes: int
) -> Iterator[list[Entry]]:
    """A group is one task's arms. It stays whole, so that what befalls a batch hits all alike."""
    batch: list[Entry] = []
    size = 0
    for group in groups:
        parts = [[entry] for entry in group] if _size(group) > most_bytes else [group]
        for part in parts:
            fits = len(batch) + len(part) <= most_requests and size + _size(part) <= most_bytes
            if batch and not fits:
                yield batch
                batch, size = [], 0
            batch += part
            size += _size(part)
    if batch:
        yield batch


def _size(entries: list[Entry]) -> int:
    return sum(len(entry.body) + AROUND_A_BODY for entry in entries)


@dataclass
class _Search:
    settled_at: float
    candidates: list[str] | None = None  # once no more can show up
    others: set[str] = field(default_factory=set)  # ended, and proved to be another's


class ModelBatches:
    def __init__(self, api: BatchApi, ledger: Ledger, health: Health) -> None:
        self.api, self.health, self._ledger = api, health, ledger
        self.model = api.subject.model
        self.identity = identity(self.model.behaviour, api.subject.address)
        self.failed: dict[tuple[int, str], Fault] = {}  # for each trial's step
        self._secrets = secrets_of(self.model)
        self._searches: dict[str, _Search] = {}
        self._queue_holds: int | None = None  # requests, once the account's queue has been full
        self._sent: set[str] = set()  # by this command; an earlier one's may be lost to a kill
        self._lost_in_a_row = 0
        self._form_sent = api.subject.wire.body(EVERY_OPTION)

    async def send(self, groups: Iterable[list[Entry]], *, any_running: bool) -> None:
        """Raises Stop. What is not sent now is put off again, for the next wave."""
        if self._queue_holds and any_running:
            return
        self._form_sent = self.api.subject.wire.body(EVERY_OPTION)
        most = self._queue_holds or self.api.most_requests
        for entries in packed(groups, most, self.api.most_bytes):
            try:
                await self._send(entries)
            except Fault as fault:
                if not (fault.kind == "limit" and any_running):  # then its end will make room
                    await self._back_off(fault)
                return
            any_running = True
            if self._queue_holds:
                return

    async def _send(self, entries: list[Entry]) -> None:
        try:
            with self.api.faults():
                newest = await self.api.newest()
        except Fault as fault:
            if fault.status in (404, 405):
                fault.message = f"{self.api.subject.address} has no batch API; leave out --batch"
            raise
        batch = self._enter(entries, newest)
        self._sent.add(batch.name)
        bodies = {_request_id(batch, number): one.body for number, one in enumerate(entries)}
        try:
            with self.api.faults():
                provider_id = await self.api.create(batch.name, bodies)
        except Fault as fault:
            if fault.kind != "passing":  # a passing one may hide a success
                self._withdraw(batch)
            if fault.status == 413 and self._shrink(batch):
                return
            raise
        if provider_id:
            self._ledger.batches.confirm(batch, provider_id)
            self._lost_in_a_row = 0
            self.health.answered()

    def _enter(self, entries: list[Entry], newest: str | None) -> Batch:
        ledger = self._ledger
        with ledger.together():
            ids = [ledger.attempts.begin(e.trial, e.step, e.role, e.reserved) for e in entries]
            whose = uuid4().hex, self.model.label, self.identity
            batch = Batch(*whose, ids[0], ids[-1], time.time(), newest)
            ledger.batches.add(batch)
        ledger.flush_to_disk()
        return batch

    async def look_at(self, batch: Batch) -> None:
        """Collect it if it has ended. Raises Stop, which leaves it for a later command."""
        try:
            with self.api.faults():
                found = batch if batch.provider_id else await self._find(batch)
                ended = found and found.provider_id and await self.api.ended(found.provider_id)
        except QueueFull as full:
            self._withdraw(batch)
            if not self._shrink(batch):
                self.health.stop(f"{self.model.label} has no room in its batch queue: {full}")
        except Fault as fault:
            if fault.status != 404:
                await self._back_off(fault)
            elif time.time() - batch.created > KEPT_SECONDS:
                self._collect(batch, Ended({}, Fault("its batch is no longer kept", began=False)))
            else:
                self.health.stop(
                    f"{self.model.label} does not know the batch {batch.provider_id}; use the key "
                    "that sent it"
                )
        else:
            if ended:
                self._collect(batch, ended)
            if batch.provider_id:
                self.health.answered()

    async def _find(self, batch: Batch) -> Batch | None:
        search = self._searches.setdefault(batch.name, _Search(time.monotonic() + SETTLE_SECONDS))
        if (candidates := search.candidates) is None:
            settled = time.monotonic() >= search.settled_at
            candidates = await self.api.candidates(batch)
            search.candidates = candidates if settled else None
        search.others |= self._ledger.batches.provider_ids()
        for candidate in (one for one in candidates if one not in search.others):
            ended = None if self.api.keeps_names else await self.api.ended(candidate)
            if self.api.keeps_names or (ended and _request_id(batch, 0) in ended.results):
                return self._ledger.batches.confirm(batch, candidate)
            if ended:
                search.others.add(candidate)
        if search.candidates is not None and search.others.issuperset(candidates):
            self._withdraw(batch)
            self._lost_in_a_row += batch.name in self._sent
            if self._lost_in_a_row >= TRIES:
                self.health.stop(f"{self.model.label} has taken none of {TRIES} batches")
        return None

    def _collect(self, batch: Batch, ended: Ended) -> None:
        ledger, subject = self._ledger, self.api.subject
        # The server refused an option that changes nothing measured, and will now be spared it.
        for result in ended.results.values():
            if isinstance(result, Refusal) and result.status == 400:
                subject.wire.adapt(result.body)
        adapted = subject.wire.body(EVERY_OPTION) != self._form_sent
        rest = ended.rest or Fault("its batch ended with no result for it", began=False)
        with ledger.together():
            for attempt, step in ledger.batches.steps_of(batch).items():
                key = _request_id(batch, attempt - batch.first_attempt)
                fault = self._record(attempt, ended.results.get(key, rest))
                if fault and not (adapted and fault.status == 400):
                    self.failed[step] = fault
            ledger.batches.close(batch)
        if fatal := next((one for one in self.failed.values() if one.kind == "fatal"), None):
            self.health.failed(fatal, time.monotonic(), TRIES)

    def _record(self, attempt: int, result: Result) -> Fault | None:
        try:
            reply = storable(self.api.reply_in(result), self._secrets)
        except Fault as fault:
            storable_fault(fault, self._secrets)
            cost = priced(self.model, fault, IN_A_BATCH)
            self._ledger.attempts.fail(attempt, fault, cost, IN_A_BATCH)
            return fault
        billed = reply.cost_usd is not None
        reply.price_terms = (reply.price_terms or {}) | IN_A_BATCH
        reply.cost_usd = priced(self.model, reply, reply.price_terms)
        self._ledger.attempts.answer(attempt, reply, billed)
        return None

    def _withdraw(self, batch: Batch) -> None:
        with self._ledger.together():
            self._ledger.batches.withdraw(batch)

    def _shrink(self, batch: Batch) -> bool:
        """Whether smaller batches, sent one at a time, are left to try."""
        was, self._queue_holds = self._queue_holds, max(1, batch.size // 2)
        return was != 1

    async def _back_off(self, fault: Fault) -> None:
        storable_fault(fault, self._secrets)
        if fault.lasts:
            self.health.stop(f"{self.model.label} refused a batch: {fault}")
        await self.health.ready(self.health.failed(fault, time.monotonic(), TRIES))


def _request_id(batch: Batch, number: int) -> str:
    return f"{batch.name}-{number}"
