"""Podman's and Docker's command lines, which are alike in all that we ask of them."""

import asyncio
import io
import json
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Awaitable, Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from benchmaker.sandbox.box import SandboxFault
from benchmaker.sandbox.process import to_the_end
from benchmaker.spec.identity import identity
from benchmaker.spec.tree import Tree

MAX_OUTPUT = 2_000_000_000
PULL_SECONDS = 3600

Value = TypeVar("Value")

_locks: WeakKeyDictionary[object, dict[Hashable, asyncio.Lock]] = WeakKeyDictionary()
_known: dict[Hashable, Any] = {}


def lock_for(key: Hashable) -> asyncio.Lock:
    return _locks.setdefault(asyncio.get_running_loop(), {}).setdefault(key, asyncio.Lock())


async def once(key: Hashable, find: Callable[[], Awaitable[Value]]) -> Value:
    """Trials that start together wait for the first to find it. A failure is not remembered."""
    async with lock_for(key):
        if key not in _known:
            _known[key] = await find()
    value: Value = _known[key]
    return value


@dataclass(frozen=True)
class Engine:
    kind: str
    rootless: bool = False  # root in its containers is this user
    limits: frozenset[str] = frozenset({"cpu", "memory", "pids"})  # those that it can enforce
    cpus: int = 1
    is_local: bool = False  # its containers are processes of this machine that we may look into

    @property
    def program(self) -> str:
        return shutil.which(self.kind) or self.kind

    async def call(self, *arguments: str, stdin: bytes = b"", timeout: float = 600) -> bytes:
        """Its output. Raises SandboxFault unless it succeeds."""
        with tempfile.TemporaryFile() as output:
            process = await asyncio.create_subprocess_exec(
                *(self.program, *arguments),
                stdin=asyncio.subprocess.PIPE,
                stdout=output,
                stderr=asyncio.subprocess.PIPE,
                start_new_session=True,
            )
            name = f"{self.kind} {arguments[0]}"
            try:
                _, errors = await asyncio.wait_for(process.communicate(stdin), timeout)
            except TimeoutError:
                raise SandboxFault(f"{name} took over {timeout:g} seconds") from None
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
                await to_the_end(process.wait())
            size = output.seek(0, io.SEEK_END)
            if process.returncode:
                output.seek(max(0, size - 500))
                said = (output.read() + errors[-1000:]).decode(errors="replace").strip()
                raise SandboxFault(f"{name} failed: {said}")
            if size > MAX_OUTPUT:
                raise SandboxFault(f"{name} gave over {MAX_OUTPUT // 10**9} GB")
            output.seek(0)
            return output.read()

    async def pulled(self, name: str) -> str:
        """The image's ID. It is looked for every time, as people prune images during long runs."""
        async with lock_for((self.kind, name)):
            if found := await self._id_of(name):
                return found
            # Podman would ask which registry is meant.
            first, _, rest = name.partition("/")
            is_full = rest and (first == "localhost" or "." in first or ":" in first)
            full = name if is_full else f"docker.io/{name}"
            await self.call("pull", "--quiet", full, timeout=PULL_SECONDS)
            return await self._id_of(full) or full

    async def built(self, context: Tree, timeout: float, folders: Iterable[str] = ()) -> str:
        """The ID of the image that is built from this context and these empty folders."""
        folders = sorted(folders)
        tag = f"localhost/benchmaker:{identity(context.identity, folders)}"
        async with lock_for((self.kind, tag)):
            if found := await self._id_of(tag):
                return found
            packed = await asyncio.to_thread(archive, context, folders)
            # In its own format, Podman ignores a Dockerfile's SHELL.
            options = ["--force-rm", *(["--format=docker"] if self.kind == "podman" else [])]
            await self.call("build", *options, "-t", tag, "-", stdin=packed, timeout=timeout)
            return await self._id_of(tag) or tag

    async def _id_of(self, name: str) -> str | None:
        with suppress(SandboxFault):
            return (await self.call("image", "inspect", "-f", "{{.Id}}", name)).decode().strip()
        return None


async def engine_for(kind: str) -> Engine:
    async def find() -> Engine:
        info = json.loads(await Engine(kind).call("info", "--format", "{{json .}}", timeout=120))
        if host := info.get("host"):  # which a `docker` that is really Podman also gives
            limits = frozenset(host.get("cgroupControllers") or ())
            is_local = sys.platform == "linux" and not host.get("serviceIsRemote")
            return Engine(kind, host["security"]["rootless"], limits, host["cpus"], is_local)
        if errors := info.get("ServerErrors"):
            raise SandboxFault(f"{kind} is not running: {errors[0]}")
        rootless = "name=rootless" in (info.get("SecurityOptions") or ())
        return Engine(kind, rootless, cpus=info["NCPU"])

    return await once(kind, find)


def archive(tree: Tree, folders: Iterable[str] = ()) -> bytes:
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for name in folders:
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(entry)
        for name, file in tree.files.items():
            entry = tarfile.TarInfo(name)
            entry.mode = 0o644 if file.kind == "file" else 0o755
            entry.mtime = 1_600_000_000  # zip, and so pip, refuses dates before 1980
            if file.kind == "link":
                entry.type = tarfile.SYMTYPE
                entry.linkname = file.content.decode(errors="surrogateescape")
            else:
                entry.size = len(file.content)
            tar.addfile(entry, io.BytesIO(file.content))
    return packed.getvalue()
