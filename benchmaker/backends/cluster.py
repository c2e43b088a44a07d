"""Carries out calls and grading on the workers of a Dask cluster."""

import asyncio
import concurrent.futures
import logging
import random
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from benchmaker.errors import BadInput, needed_extra

try:
    from distributed import Client, KilledWorker
except ImportError:
    raise BadInput(f"--scheduler needs Dask, from {needed_extra('cluster')}.") from None

from benchmaker.backends.cluster_worker import BUILD, PackedCall, pack, pack_part
from benchmaker.grading.grader import Context, Grade, Grader, GraderFault
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Answer, Fault, Reply, Request

POLL_SECONDS = 0.5
CONNECT_SECONDS = 10.0
SILENCE_SECONDS = 60.0  # after which a scheduler that does not answer counts as gone
WORKER_WAIT_SECONDS = 120.0
GRADING_TRIES = 3

log = logging.getLogger(__name__)


class Lost(Exception):
    """The worker went away."""


def _entry() -> Callable[..., Awaitable[Any]]:
    # A nested function travels by value, so the scheduler needs no Benchmaker, and a worker
    # without it fails with an error that can be explained.
    async def benchmaker(name: str, *arguments: Any) -> Any:
        from importlib import import_module

        return await getattr(import_module("benchmaker.backends.cluster_worker"), name)(*arguments)

    return benchmaker


class Worker:
    """One Dask worker, as the coordinator sees it. A call sent here runs here, at most once."""

    def __init__(self, client: Any, address: str, threads: int) -> None:
        self.address, self.threads = address, threads
        self.busy = 0
        self.unfit: str | None = None  # why it is given no calls
        self.lost: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._client = client
        self._done_once: dict[str, asyncio.Task[Any]] = {}

    def lose(self) -> None:
        if not self.lost.done():
            self.lost.set_result(None)
        for task in self._done_once.values():
            task.cancel()

    async def version_of(self, model: Model) -> str | None:
        version: str | None = await self._once(f"version-{model.key}", self._prepare, model)
        return version

    async def _prepare(self, model: Model) -> Any:
        packed = pack(("prepare", (model,)))
        await self.deliver(packed)
        return await self.carry_out(packed)

    async def deliver(self, packed: PackedCall) -> None:
        """Send all that the call needs and the worker lacks. Nothing is spent yet."""
        await self._once("service", self._open)
        for name, part in packed.parts.items():
            await self._once(name, self._send, part)

    async def carry_out(self, packed: PackedCall) -> Any:
        if self.lost.done():
            raise Lost
        _, token = self._done_once["service"].result()
        parts = {name: self._done_once[name].result() for name in packed.parts}
        future = self._submit("carry_out", token, packed.content, parts)
        try:
            outcomes = await self._unless_lost(asyncio.ensure_future(future))
        finally:
            future.release()  # which also stops a call that is still running
        if not outcomes:
            self.lose()
            raise Lost
        if isinstance(outcomes[0], Exception):
            raise outcomes[0]
        return outcomes[0]

    async def _open(self) -> tuple[Any, str]:
        future = self._submit("open_service")
        try:
            token, build = await future
        except ImportError as error:
            raise BadInput(f"cannot load Benchmaker ({error}); install it there.") from None
        if build != BUILD:
            raise BadInput(
                f"has Benchmaker {build}, and this machine has {BUILD}; "
                "install the same one on both, and restart the worker."
            )
        return future, token

    async def _send(self, part: object) -> Any:
        data = await asyncio.to_thread(pack_part, part)
        (future,) = await self._client.scatter([data], workers=[self.address], hash=False)
        return future

    def _submit(self, name: str, *arguments: Any) -> Any:
        """Tied to this worker, since Dask would otherwise repeat a lost call elsewhere."""
        key = f"benchmaker-{secrets.token_hex(16)}"
        # The key goes as bytes, as Dask takes an argument that equals a key for a dependency.
        return self._client.submit(
            _entry(), name, key.encode(), *arguments, key=key, workers=[self.address], retries=0
        )

    async def _once(
        self, name: str, step: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any
    ) -> Any:
        if name not in self._done_once:
            self._done_once[name] = asyncio.create_task(step(*arguments))
        if (task := self._done_once[name]).done() and not task.cancelled() and not task.exception():
            return task.result()
        return await self._unless_lost(asyncio.shield(task))

    async def _unless_lost(self, step: asyncio.Future[Any]) -> Any:
        try:
            await asyncio.wait([step, self.lost], return_when=asyncio.FIRST_COMPLETED)
            if step.done() and not step.cancelled():
                return step.result()
        except (OSError, KilledWorker, concurrent.futures.CancelledError):
            pass
        finally:
            step.cancel()
        self.lose()
        raise Lost


class ClusterExecutor:
    def __init__(self, scheduler: Any) -> None:
        """`scheduler` is an address or a `Client`. A client lends its address and its security
        settings to a connection of our own, whose end releases all that the run holds."""
        if isinstance(scheduler, str):
            self._address, self._security = scheduler, None
        elif isinstance(scheduler, Client) and scheduler.scheduler:
            self._address, self._security = str(scheduler.scheduler.address), scheduler.security
        else:
            raise BadInput("scheduler: give an address, or a distributed.Client that is open.")
        self._client: Any = None
        self._connecting = asyncio.Lock()
        self._polling: asyncio.Task[None] | None = None
        self._workers: dict[str, Worker] = {}
        self._changed = asyncio.Event()
        self._versions: dict[str, str | None] = {}

    async def slots(self) -> int | None:
        await self._connect()
        # With no worker, one call is still let through, to wait for one and report its absence.
        return max(1, sum(worker.threads for worker in self._fit()))

    async def prepare(self, model: Model) -> str | None:
        await self._connect()
        versions: dict[str | None, str] = {}

        async def ask_version(worker: Worker) -> None:
            try:
                with suppress(Lost):
                    versions[await worker.version_of(model)] = worker.address
            except BadInput as error:
                raise BadInput(f"worker {worker.address}: {error}") from None

        while not versions:
            try:
                workers = await self._await_workers()
            except Fault as fault:
                raise BadInput(fault.message) from None
            await asyncio.gather(*map(ask_version, workers))
        if len(versions) > 1:
            found = ", ".join(f"{version} on {address}" for version, address in versions.items())
            raise BadInput(f"the workers' `{model.id}` differ: {found}; install one version.")
        return self._versions.setdefault(model.key, *versions)

    async def ask(self, model: Model, request: Request) -> Reply:
        skills = request.arm.skills if request.arm else ()
        texts = (*request.system, *(skill.text for skill in skills))
        packed = pack(("ask", (model, request)), texts)
        async with self._slot(packed, model) as worker:
            try:
                reply: Reply = await worker.carry_out(packed)
            except Lost:
                raise Fault(f"worker {worker.address} was lost during the call") from None
        return reply

    async def grade(self, grader: Grader, answer: Answer, context: Context) -> Grade:
        packed = pack(("grade", (grader, answer, context)))
        for _ in range(GRADING_TRIES):
            try:
                async with self._slot(packed) as worker:
                    grade: Grade = await worker.carry_out(packed)
                    return grade
            except Lost:
                continue
            except Fault as fault:
                raise GraderFault(fault.message) from None
        raise GraderFault(f"{GRADING_TRIES} workers were lost while grading this answer")

    async def close(self) -> None:
        if self._polling:
            self._polling.cancel()
        self._see({})
        if not self._client:
            return
        # Dask logs a traceback when it is stopped from reconnecting to a scheduler that is gone.
        (dask_log := logging.getLogger("distributed.client")).addFilter(silence := lambda _: False)
        try:
            with suppress(OSError):
                await asyncio.wait_for(self._client.close(), CONNECT_SECONDS)
        finally:
            dask_log.removeFilter(silence)

    @asynccontextmanager
    async def _slot(self, packed: PackedCall, model: Model | None = None) -> AsyncIterator[Worker]:
        """A free worker that has all that the call needs."""
        await self._connect()
        while True:
            workers = await self._await_workers()
            if not (free := [worker for worker in workers if worker.busy < worker.threads]):
                await self._changed.wait()
                continue
            # Ties are drawn, as taking turns could tie each arm to its own machine.
            worker = min(free, key=lambda one: (one.busy / one.threads, random.random()))
            worker.busy += 1
            try:
                if await self._made_ready(worker, packed, model):
                    yield worker
                    return
            finally:
                worker.busy -= 1
                self._announce()

    async def _made_ready(self, worker: Worker, packed: PackedCall, model: Model | None) -> bool:
        """A worker that joins late is held to what the first ones showed."""
        try:
            if model:
                version = await worker.version_of(model)
                if version != (expected := self._versions.setdefault(model.key, version)):
                    raise BadInput(f"has `{model.id}` {version}, not {expected}; install that.")
            await worker.deliver(packed)
        except Lost:
            return False
        except BadInput as error:
            if not worker.unfit:
                worker.unfit = f"worker {worker.address}: {error}"
                log.warning("Not using %s", worker.unfit)
        return not worker.unfit

    def _fit(self) -> list[Worker]:
        return [one for one in self._workers.values() if not one.unfit and not one.lost.done()]

    async def _await_workers(self) -> list[Worker]:
        deadline, demand = time.monotonic() + WORKER_WAIT_SECONDS, None
        while not (workers := self._fit()):
            if not self._polling or self._polling.done():
                message = f"the Dask scheduler at {self._address} is gone; start it and resume."
                raise Fault(message, "fatal", cost_usd=0)
            if self._workers and all(one.unfit for one in self._workers.values()):
                raise Fault(str(next(iter(self._workers.values())).unfit), "fatal", cost_usd=0)
            if time.monotonic() > deadline:
                message = (
                    f"no worker joined {self._address} in {WORKER_WAIT_SECONDS:g} seconds; "
                    f"start one with `dask worker {self._address}`."
                )
                raise Fault(message, "fatal", cost_usd=0)
            if demand is None:  # an adaptive cluster starts workers only for a waiting task
                demand = self._client.submit(int, pure=False)
                log.warning("Waiting for a worker to join %s", self._address)
            await self._changed.wait()
        return workers

    async def _connect(self) -> None:
        async with self._connecting:
            if self._polling:
                return
            try:
                self._client = Client(  # type: ignore[no-untyped-call]
                    self._address,
                    security=self._security,
                    timeout=CONNECT_SECONDS,
                    asynchronous=True,
                    set_as_default=False,
                    direct_to_workers=False,
                )
                await asyncio.wait_for(self._client, CONNECT_SECONDS * 2)
                self._see(await self._client.nthreads())
            except (OSError, ValueError, TypeError) as error:
                raise BadInput(
                    f"--scheduler: no Dask scheduler answers at `{self._address}` ({error}); "
                    "give the address that `dask scheduler` prints."
                ) from None
            self._polling = asyncio.create_task(self._poll())

    async def _poll(self) -> None:
        try:
            with suppress(OSError):
                while self._client.status == "running":
                    self._see(await asyncio.wait_for(self._client.nthreads(), SILENCE_SECONDS))
                    await asyncio.sleep(POLL_SECONDS)
        finally:
            self._see({})

    def _see(self, threads: dict[str, int]) -> None:
        for address, worker in list(self._workers.items()):
            if address not in threads or worker.lost.done():
                self._workers.pop(address).lose()
        for address in threads.keys() - self._workers.keys():
            self._workers[address] = Worker(self._client, address, threads[address])
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
