"""A container for each job, by way of Podman or Docker."""

import asyncio
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.resources import TEMPLATES
from benchmaker.sandbox.box import OWN_PROGRAMS, PROJECT_VENV, SYSTEM_PATH, Box, Job, SandboxFault
from benchmaker.sandbox.engine import PULL_SECONDS, Engine, engine_for
from benchmaker.sandbox.network import OR_HOST, connected, servers_here, write_resolver
from benchmaker.sandbox.process import Finished, Limit, in_thread, limit_hit, supervise, to_the_end
from benchmaker.sandbox.view import mounts
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.tree import read_tree

START_SECONDS = 600
_MEMORY_POLLS = 5
_KILLED = 137
LENT_PROGRAMS = "/benchmaker/bin"

# The container's first process. It ends with its input, and so with us, however we end. The loop
# survives a job that kills all it can.
_HOLD = "echo started && until (read -r _; exit 0); do :; done"
# Variables come as the first line of input, which keeps keys off command lines and off the disk.
_ENTER = 'nl="\n"; IFS= read -r line; eval "$line"; printf .; exec "$@"'
# An engine that cannot see a folder of ours mounts an empty one, and says nothing.
_MARK, _UNSHARED = ".shared", "folder-is-not-shared"
# An image's own system must not be covered with this machine's.
_SYSTEM = {
    Path(prefix, name)
    for prefix in ("/", "/usr", "/usr/local")
    for name in ("", "bin", "sbin", "lib", "lib64", "libexec")
}


class Container(Box):
    """Everything but the box's folders is read-only, and a job has no capabilities."""

    is_container = True

    def __init__(self, settings: Sandboxing, image: str | None, workdir: str) -> None:
        super().__init__(settings, image or settings.image, workdir)
        self.engine = Engine(self.kind)
        self.name = self.root.name
        self.image_id = ""
        self.lent: set[str] = set()  # where this machine's files are mounted
        self.first_on_path: list[str] = []
        self._holder: asyncio.subprocess.Process | None = None
        self._pid, self._network = 0, AsyncExitStack()
        self._signs: dict[Path, str] = {}  # for each mount, a test that shows it has arrived

    @property
    def software(self) -> list[object]:
        return [*super().software, self.image_id]

    def parent_folder(self) -> Path | None:
        """Elsewhere than on Linux containers run in a virtual machine, and Colima's sees only
        the home folder."""
        if sys.platform == "linux" or Path(tempfile.gettempdir()).is_relative_to(Path.home()):
            return None
        (folder := Path.home() / ".cache/benchmaker/boxes").mkdir(parents=True, exist_ok=True)
        return folder

    def last_command(self) -> Sequence[str]:
        return [self.engine.program, "rm", "--force", "--volumes", self.name]

    async def open(self) -> None:
        await super().open()
        (self.given / _MARK).touch()
        self.engine = await engine_for(self.kind)
        self.image_id = await self.find_image()

    async def find_image(self) -> str:
        if self.image:
            return await self.engine.pulled(self.image)
        return await self.engine.built(read_tree(TEMPLATES / "sandbox"), PULL_SECONDS)

    async def run(self, job: Job) -> Finished:
        """A job that begins while another runs joins that one's container."""
        if self._holder:
            return await self.execute(job)
        try:
            await self.start(job)
            return await self.execute(job)
        finally:
            await to_the_end(self.stop())

    async def close(self) -> None:
        try:
            await to_the_end(self.stop())
        finally:
            await super().close()

    def options(self, job: Job) -> Iterator[str]:
        user = "0:0" if self.engine.rootless else f"{os.getuid()}:{os.getgid()}"
        yield from ("--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges")
        yield f"--user={user}"
        if "memory" in self.engine.limits:
            yield f"--memory={self.most_memory()}m"
        if self.kind == "podman":
            yield "--http-proxy=false"  # a proxy's address can hold a password
        for folder, place in self.places.items():
            yield volume(folder, place, writable=folder != self.given)

    def most_memory(self) -> int:
        """For the engine to enforce. Where we can watch it, that only catches a sudden leap."""
        return self.settings.memory_mb * (2 if self.engine.is_local else 1)

    def _network_options(self, job: Job) -> list[str]:
        if not self.has_own_network(job):
            return [f"--network={'host' if job.network else 'none'}"]
        if self.engine.is_local:  # `start` connects it
            resolver = volume(write_resolver(self.root), "/etc/resolv.conf")
            return ["--network=none", "--cap-drop=NET_RAW", resolver]
        if any(ip_address(server.address).is_loopback for server in servers_here(job.servers)):
            raise BadInput(
                f"sandbox: {self.kind} cannot reach a server on this machine's loopback from a "
                f"network of its own. Use bubblewrap or Podman on Linux, {OR_HOST}."
            )
        return []

    def first_steps(self) -> str:
        return "true"

    async def start(self, job: Job) -> None:
        self._signs = {self.root.parent: f"-e {self.places[self.given]}/{_MARK}"}
        options = [
            *await in_thread(self._network_options, job),
            *self.options(job),
            *self._lent(job),
        ]
        checks = [
            f"[ {sign} ] || {{ echo {_UNSHARED} {number}; exit 1; }}"
            for number, sign in enumerate(self._signs.values())
        ]
        steps = f"{'; '.join(checks)}; {self.first_steps()} && {_HOLD}"
        most_threads = 4 * self.settings.processes
        self._holder = await asyncio.create_subprocess_exec(
            *(self.engine.program, "run", "--rm", "--interactive", f"--name={self.name}"),
            *("--pull=never", "--stop-timeout=0", "--log-driver=none", "--no-healthcheck"),
            *("--hostname=sandbox", "--shm-size=256m", "--security-opt=label=disable"),
            *([f"--pids-limit={most_threads}"] if "pids" in self.engine.limits else []),
            *options,
            *("--entrypoint=/bin/sh", self.image_id, "-c", steps),
            cwd=self.root,  # where Podman leaves a file `oom` if memory runs out
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._holder.stdout
        try:
            await asyncio.wait_for(self._holder.stdout.readuntil(b"started\n"), START_SECONDS)
        except asyncio.IncompleteReadError as ended:
            said = ended.partial.decode(errors="replace").strip()
            if found := re.search(rf"{_UNSHARED} (\d+)", said):
                raise self._unshared(list(self._signs)[int(found[1])]) from None
            raise SandboxFault(f"{self.kind} could not start the container: {said}") from None
        except TimeoutError:
            raise SandboxFault(f"{self.kind} did not start the container in time") from None
        if self.engine.is_local:
            self._pid = int(await self._state("Pid"))
            if self.has_own_network(job):
                await self._network.enter_async_context(connected(self._pid, job.servers))

    def _unshared(self, path: Path) -> BadInput:
        what, fix = "it would arrive empty", "Move it"
        if path == self.root.parent:
            what, fix = "workspaces would be empty", "Set TMPDIR"
        return BadInput(
            f"sandbox: {self.kind} does not share {path} with its containers, so {what}. "
            f"{fix} to a folder that it shares, such as one in your home folder."
        )

    async def _state(self, field: str) -> bytes:
        ask = ("container", "inspect", "-f", f"{{{{.State.{field}}}}}", self.name)
        return (await self.engine.call(*ask)).strip()

    async def stop(self) -> None:
        holder, self._holder = self._holder, None
        await self._network.aclose()
        if not holder or not holder.stdin:
            return
        holder.stdin.close()
        try:
            await asyncio.wait_for(holder.communicate(), 10)
        except TimeoutError:
            with suppress(SandboxFault):
                await self.engine.call(*self.last_command()[1:])
            with suppress(ProcessLookupError):
                holder.kill()
            await holder.wait()

    def command_line(self, job: Job, *options: str) -> Sequence[str]:
        program, *arguments = job.command
        if (path := Path(program)) in job.readable:
            if str(path.parent) in SYSTEM_PATH or not self._can_be_lent(path):
                program = path.name
            elif "node_modules" in path.resolve().parts:
                program = str(path.resolve())
        return [
            *(self.engine.program, "exec", "--interactive", f"--workdir={self.workdir}", *options),
            *(self.name, "/bin/sh", "-c", _ENTER, "sh", program, *arguments),
        ]

    async def execute(self, job: Job, *options: str) -> Finished:
        """Run a job in the started container. What it leaves running lasts as long as that."""
        finished = await supervise(
            self.command_line(job, *options),
            os.environ,
            self._prologue(job) + job.stdin,
            job.timeout,
            cwd=self.root,
            watched=self.root,
            max_disk=self.settings.disk_mb * 10**6,
            exceeded=lambda _: limit_hit(self._pid, self.settings),
            talk=job.talk,
        )
        if finished.status == _KILLED and not finished.limit:
            finished = replace(finished, limit=await self._out_of_memory())
        if not finished.stdout and not finished.limit:
            raise SandboxFault(f"{self.kind} could not start the program: {finished.tail}")
        if finished.status and not finished.limit and not await self._is_running():
            raise SandboxFault(f"the container was stopped from outside: {finished.tail}")
        return replace(finished, stdout=finished.stdout[1:])

    async def _out_of_memory(self) -> Limit | None:
        """The engine hears of it a moment after the program has died."""
        for _ in range(_MEMORY_POLLS):
            with suppress(SandboxFault):
                if (self.root / "oom").exists() or await self._state("OOMKilled") == b"true":
                    return "max_memory"
            await asyncio.sleep(0.1)
        return None

    async def _is_running(self) -> bool:
        with suppress(SandboxFault):
            return await self.engine.call("exec", self.name, "/bin/sh", "-c", "echo") == b"\n"
        return False

    def _prologue(self, job: Job) -> bytes:
        def quoted(text: str) -> str:
            return '"$nl"'.join(map(shlex.quote, text.split("\n")))

        from_npm = f"{self.workdir}/node_modules/.bin"
        added = map(str, [*self.programs_read, *job.path, LENT_PROGRAMS, from_npm])
        # An agent that is a Python script is found first, as it needs the image's packages.
        own = [] if self.project is None else [f'"$HOME/{PROJECT_VENV}/bin"']
        path = [*own, *self.first_on_path, '"$PATH:$HOME/.local/bin"', *map(quoted, added)]
        is_python = own and job.command[0] in OWN_PROGRAMS
        steps = [
            self.limits,
            *(f"export {name}={quoted(value)}" for name, value in self.environment(job).items()),
            *(['p=$(command -v "$1") && shift && set -- "$p" "$@"'] if is_python else []),
            f"export PATH={':'.join(path)}",
        ]
        return os.fsencode("; ".join(steps) + "\n")

    def _can_be_lent(self, path: Path) -> bool:
        """Programs installed on macOS do not run on Linux, so there the image's own are used."""
        is_the_benchmarks = path.is_relative_to(self.settings.located("."))
        return path not in _SYSTEM and (sys.platform == "linux" or is_the_benchmarks)

    def _lent(self, job: Job) -> Iterator[str]:
        """This machine's files. A program among its system's goes last on the image's PATH."""
        readable = [path for path in job.readable if self._can_be_lent(path)]
        programs = {path.name: path for path in readable if str(path.parent) in SYSTEM_PATH}
        blanks, links = (Path(tempfile.mkdtemp(dir=self.root)) for _ in range(2))
        links.chmod(0o755)
        yield volume(links, LENT_PROGRAMS)
        for name, path in programs.items():
            if str((real := path.resolve()).parent) in SYSTEM_PATH:
                (links / name).touch()
                yield volume(real, f"{LENT_PROGRAMS}/{name}")
            else:  # a program finds its libraries from where it really is
                (links / name).symlink_to(real)
        others = [path for path in readable if str(path.parent) not in SYSTEM_PATH]
        for target, source in mounts(self.settings, others, system=False).items():
            # Each gets a blank, since a read-only cover must hold a place for what is shown in it.
            cover = blanks / target.relative_to("/")
            (cover if target.is_dir() else cover.parent).mkdir(parents=True, exist_ok=True)
            cover.touch()
            self.lent.add(str(target))
            if source and source.is_file():
                self._signs[source] = f"-f {shlex.quote(str(target))}"
            elif source and (first := next(source.glob("*"), None)):
                inner = shlex.quote(str(target / first.name))
                self._signs[source] = f"-e {inner} -o -L {inner}"
            yield volume(source or cover, str(target))


class Podman(Container):
    kind = "podman"


class Docker(Container):
    kind = "docker"


def volume(source: Path, target: str, *, writable: bool = False) -> str:
    if ":" in f"{source}{target}":
        raise BadInput(f"sandbox: a container cannot be given {source}; rename it without `:`.")
    return f"--volume={source}:{target}:{'rw' if writable else 'ro'}"
