"""Linux namespaces, by way of bubblewrap."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import psutil

from benchmaker.sandbox.box import OWN_PROGRAMS, HostBox, Job, SandboxFault, copy_folders
from benchmaker.sandbox.network import connected, write_resolver
from benchmaker.sandbox.process import Finished, in_thread, limit_hit, supervise
from benchmaker.sandbox.view import installed_copies, mounts

# The first process of the job's own PID namespace takes all the others with it.
CONFINED = (
    "--unshare-all --unshare-user --uid 1000 --gid 1000 --hostname sandbox --cap-drop ALL "
    "--die-with-parent --proc /proc --dev /dev"
)
SHARED_MEMORY = 2**28  # bytes
LARGE = 600  # files
_ACCOUNTS = {"passwd": "agent:x:1000:1000::/home/agent:/bin/bash\n", "group": "agent:x:1000:\n"}


class Bubblewrap(HostBox):
    kind = "bubblewrap"

    async def open(self) -> None:
        await super().open()
        for name, text in _ACCOUNTS.items():
            (self.root / name).write_text(text)
        write_resolver(self.root)
        (self.root / "shm").mkdir()

    async def start_from(self, saved: Path) -> None:
        """Under an overlay, which costs no time. But the folders below one cannot be renamed in
        a single step, which `git mv` tries, so a small folder is copied."""
        if self.is_shared or not await in_thread(_has_overlays, self.root.parent):
            return await self.copy_in(saved)
        for folder in (self.home, self.workspace, self.tmp):
            if await in_thread(_is_large, saved / folder.name):
                self.below[folder] = saved / folder.name
                (self.root / f"{folder.name}.work").mkdir()
            elif any((saved / folder.name).iterdir()):
                await copy_folders([saved / folder.name], self.root)

    def command_line(self, job: Job) -> Sequence[str]:
        # The dot shows that the sandbox has started. A first line of input lets the job begin.
        limited = f'{self.limits}; printf .; read -r _ && exec "$@"'
        return [
            shutil.which("bwrap") or "bwrap",
            *CONFINED.split(),
            *(["--share-net"] if job.network and not self.has_own_network(job) else []),
            *(str(word) for option in self._file_system(job) for word in option),
            *("--chdir", self.workdir, "--", "/bin/sh", "-c", limited, "sh", *self.program(job)),
        ]

    def _file_system(self, job: Job) -> Iterator[tuple[object, ...]]:
        for folder, place in self.places.items():
            if below := self.below.get(folder):
                yield "--overlay-src", below, "--overlay", folder, f"{folder}.work", place
            else:
                yield "--ro-bind" if folder == self.given else "--bind", folder, place
        if _limits_sizes():
            yield "--size", SHARED_MEMORY, "--tmpfs", "/dev/shm"
        else:  # on the disk, where the watch sees it fill
            yield "--bind", self.root / "shm", "/dev/shm"
        for name in _ACCOUNTS:
            yield "--ro-bind", self.root / name, f"/etc/{name}"
        if self.has_own_network(job):
            yield "--ro-bind", self.root / "resolv.conf", "/etc/resolv.conf"
        sealed = ["/dev", "/"]
        settings = self.settings.hiding(self._other_copies(job))
        for target, source in mounts(settings, job.readable).items():
            if str(target) == "/etc/resolv.conf" and self.has_own_network(job):
                continue
            if source and target in job.readable and target.is_symlink() and target.is_file():
                # Programs find their libraries from where they really are.
                yield "--symlink", source, target
            elif source or not target.is_dir():
                yield "--ro-bind", source or os.devnull, target
            else:
                yield "--tmpfs", target
                sealed.append(str(target))
        # These are held in memory, where the watch on the disk would not see them fill.
        yield from (("--remount-ro", folder) for folder in sealed)

    def _other_copies(self, job: Job) -> list[Path]:
        """Of the project, except those that the job's own program may run on."""
        if not self.project or job.command[0] in OWN_PROGRAMS:
            return []
        needed = [path.resolve() for path in job.readable if not str(path).startswith("/usr/")]
        copies = installed_copies(self.project)
        return [path for path in copies if not any(map(path.is_relative_to, needed))]

    async def run(self, job: Job) -> Finished:
        first_process = cache(_first_process)
        async with AsyncExitStack() as network:

            async def connect(pid: int) -> None:
                inner = await in_thread(first_process, pid)
                await network.enter_async_context(connected(inner, job.servers))

            finished = await supervise(
                self.command_line(job),
                self.environment(job),
                b"\n" + job.stdin,
                job.timeout,
                cwd=self.workspace,
                watched=self.root,
                max_disk=self.settings.disk_mb * 10**6,
                before_input=connect if self.has_own_network(job) else None,
                exceeded=lambda pid: limit_hit(first_process(pid), self.settings),
                talk=job.talk,
            )
        if not finished.stdout:
            raise SandboxFault(finished.tail)
        return replace(finished, stdout=finished.stdout[1:])


def _first_process(bubblewrap: int) -> int:
    """In the sandbox. Once that has ended, 0, which is no process."""
    with suppress(psutil.Error, IndexError):
        return psutil.Process(bubblewrap).children()[0].pid
    return 0


def _is_large(folder: Path) -> bool:
    names = (name for _, _, names in os.walk(folder) for name in names)
    return any(islice(names, LARGE, None))


@cache
def _limits_sizes() -> bool:
    """`--size` came with bubblewrap 0.7, and Ubuntu 22.04 has 0.6."""
    return b"--size" in subprocess.run(["bwrap", "--help"], capture_output=True).stdout


@cache
def _has_overlays(parent: Path) -> bool:
    """They need bubblewrap 0.11, Linux 5.11, and a folder that is not on an overlay itself."""
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        below, above, work = (tempfile.mkdtemp(dir=scratch) for _ in range(3))
        os.mkdir(f"{below}/a")
        overlay = ["--overlay-src", below, "--overlay", above, work, below]
        command = ["bwrap", "--ro-bind", "/", "/", *CONFINED.split(), *overlay]
        script = ["sh", "-c", 'rmdir "$0/a" && mkdir "$0/a"', below]  # needs extended attributes
        return not subprocess.run([*command, *script], capture_output=True).returncode
