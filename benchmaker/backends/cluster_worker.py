"""A run's presence on one Dask worker, and how a call is packed for it."""

import asyncio
import io
import pickle
import secrets
from collections.abc import Collection, Mapping
from functools import lru_cache
from importlib.metadata import version
from typing import Any, NamedTuple

import cloudpickle
from distributed import get_worker

from benchmaker.errors import BadInput
from benchmaker.grading.grader import GraderFault
from benchmaker.resources import PACKAGE
from benchmaker.runner.executor import LocalExecutor
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.tree import Tree
from benchmaker.subjects.base import Fault

LONG_TEXT = 2000
WATCH_SECONDS = 0.2

_name_of_text = lru_cache(maxsize=256)(identity)


class PackedCall(NamedTuple):
    """Its bulky parts are apart, so that each travels to a worker once."""

    content: bytes
    parts: dict[str, object]  # what the content refers to, by name


def pack(value: object, texts: Collection[str] = ()) -> PackedCall:
    """Models, trees and the long ones among `texts` are left out, as many calls share them."""
    parts: dict[str, object] = {}
    long = {text for text in texts if len(text) > LONG_TEXT}

    def name_of(part: object) -> str | None:
        if isinstance(part, Model):
            name = f"model-{part.key}"
        elif isinstance(part, Tree) and part:
            name = f"tree-{part.identity}"
        elif isinstance(part, str) and part in long:
            name = f"text-{_name_of_text(part)}"
        else:
            return None
        parts[name] = part
        return name

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        persistent_id = staticmethod(name_of)

    Packer(content := io.BytesIO()).dump(value)
    return PackedCall(content.getvalue(), parts)


def pack_part(part: object) -> bytes:
    return bytes(cloudpickle.dumps(part))


def unpack(content: bytes, parts: Mapping[str, bytes]) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return pickle.loads(parts[name])

    return Unpacker(io.BytesIO(content)).load()


def _build() -> str:
    """Two installs from git share a version number, so the code that workers run is hashed too."""
    sources = sorted(
        path for path in PACKAGE.rglob("*.py") if "shipped" not in path.relative_to(PACKAGE).parts
    )
    code = identity([path.read_text(encoding="utf-8") for path in sources])
    return f"{version('benchmaker-uplift')} (code {code[:8]})"


BUILD = _build()


class RunService:
    """Carries out a run's calls on this worker, and stops those that nobody awaits."""

    def __init__(self, opened_by: str) -> None:
        self.token = secrets.token_hex(8)
        self.executor = LocalExecutor()
        self.calls: dict[str, asyncio.Task[Any]] = {}
        self._watching = asyncio.create_task(self._watch(get_worker(), opened_by))

    async def _watch(self, worker: Any, opened_by: str) -> None:
        """Dask only marks a running task when its client cancels it or dies; this ends it."""

        def wanted(key: str) -> bool:
            task = worker.state.tasks.get(key)
            return task is not None and task.state not in ("cancelled", "released", "forgotten")

        stopped: set[str] = set()  # a second cancellation would cut the clean-up short
        while self.calls or wanted(opened_by):
            stopped &= self.calls.keys()
            for key, call in self.calls.items():
                if key not in stopped and not wanted(key):
                    call.cancel()
                    stopped.add(key)
            await asyncio.sleep(WATCH_SECONDS)
        del _services[self.token]
        await self.executor.close()


_services: dict[str, RunService] = {}


async def open_service(key: bytes) -> tuple[str, str]:
    """The service lasts for as long as the coordinator holds this task's result."""
    service = RunService(key.decode())
    _services[service.token] = service
    return service.token, BUILD


async def carry_out(key: bytes, token: str, content: bytes, parts: dict[str, bytes]) -> Any:
    """The outcome in a list, or an empty list for a call that Dask is running a second time.

    Only a restarted worker is sent a call again, and it does not know the old token.
    """
    if not (service := _services.get(token)):
        return []
    try:
        method, arguments = unpack(content, parts)
    except (ImportError, AttributeError) as error:
        return [BadInput(f"cannot load the subject: {error}; install its code there.")]
    call = asyncio.create_task(getattr(service.executor, method)(*arguments))
    service.calls[key.decode()] = call
    try:
        await asyncio.wait([call])
        return [] if call.cancelled() else [call.result()]
    except (Fault, GraderFault, BadInput, OSError) as error:
        return [error]
    finally:
        del service.calls[key.decode()]
