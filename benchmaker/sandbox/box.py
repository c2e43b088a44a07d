"""What every sandbox is: one trial's private folders, and a way to run a program in them."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from benchmaker.errors import Failure
from benchmaker.sandbox.process import Finished, Talk, in_thread
from benchmaker.spec.agent import Network, Sandboxing

PROJECT_VENV = ".project"  # in the home folder

# Its input ends when the box is closed or when this process dies, by whatever signal.
_JANITOR = 'read -r _; "$@"; rm -rf "$0" || { sleep 1; chmod -R u+rwx "$0"; rm -rf "$0"; }'


class SandboxFault(Failure):
    """The sandbox or the task's setup failed, which says nothing about the program."""


@dataclass(frozen=True)
class Job:
    command: Sequence[str]  # run in the workspace
    timeout: float
    stdin: bytes = b""
    env: Mapping[str, str] = field(default_factory=dict)  # all it gets besides `Box.environment`
    network: Network = False  # if any, the one that the box's settings describe
    readable: Sequence[Path] = ()  # of this machine, shown read-only under the same paths
    path: Sequence[Path] = ()  # added to the end of PATH
    servers: Sequence[str] = ()  # URLs that it may reach even if they are this machine's
    talk: Talk | None = None  # for a program that is spoken to while it runs


class Box(ABC):
    """Jobs in one box share its folders, and no other box's. Its processes and its folders end
    with its `async with` block, or with this process."""

    kind: str
    is_container = False

    def __init__(self, settings: Sandboxing, image: str | None, workdir: str) -> None:
        self.settings, self.image, self.workdir = settings, image, workdir
        self.root = Path(tempfile.mkdtemp(prefix="benchmaker-", dir=self.parent_folder())).resolve()
        self.workspace = self.root / "workspace"
        self.home = self.root / "home"
        self.tmp = self.root / "tmp"
        self.given = self.root / "given"  # read-only to jobs
        self.out = self.root / "out"  # for results
        # Where jobs see each folder: the same in every trial, as agents put paths in prompts.
        self.places = {
            self.workspace: workdir,
            self.home: "/home/agent",
            self.tmp: "/tmp",
            self.given: "/benchmaker/given",
            self.out: "/benchmaker/out",
        }
        self.below: dict[Path, Path] = {}  # for a folder: a kept one, which jobs see through it
        # With an environment of the project's own: the modules of which no other copy is shown.
        self.project: frozenset[str] | None = None
        self.is_shared = False  # by jobs that run at the same time
        self._janitor: subprocess.Popen[bytes] | None = None

    async def __aenter__(self) -> Self:
        try:
            await self.open()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def limits(self) -> str:
        """For a job's shell. No core is dumped, and no one file outgrows the limit between two
        looks at the disk. If memory runs out between two looks, the kernel ends the job alone."""
        first_to_go = "{ echo 1000 > /proc/self/oom_score_adj; } 2>/dev/null"
        return f"ulimit -c 0; ulimit -f {self.settings.disk_mb * 2048}; {first_to_go}"

    @property
    def programs_read(self) -> list[Path]:
        """The `bin` folders of what `sandbox.read` lists."""
        folders = (self.settings.located(path) / "bin" for path in self.settings.read)
        return list(filter(Path.is_dir, folders))

    @property
    def software(self) -> list[object]:
        """All that an environment built in this box depends on, besides the task."""
        settings = self.settings
        read = [str(settings.located(path)) for path in settings.read]
        return [self.kind, self.workdir, read, settings.setup_env, bool(settings.network)]

    def program(self, job: Job) -> list[str]:
        """The job's command, as the box starts it."""
        return list(job.command)

    def parent_folder(self) -> Path | None:
        """Where its folders are made, if not in the temporary folder."""
        return None

    def last_command(self) -> Sequence[str]:
        """Ends what killing a job's group would not. It is run even if this process is killed."""
        return ["true"]

    def has_own_network(self, job: Job) -> bool:
        """One that leads to the internet, and is not this machine's."""
        return bool(job.network) and self.settings.network != "host"

    def inside(self, path: Path) -> str:
        """How a job names a path in one of the box's folders."""
        folder = next(folder for folder in self.places if path.is_relative_to(folder))
        return str(self.places[folder] / path.relative_to(folder))

    def environment(self, job: Job) -> dict[str, str]:
        home, tmp = self.inside(self.home), self.inside(self.tmp)
        usual = {"HOME": home, "TMPDIR": tmp, "USER": "agent", "LANG": "C.UTF-8"}
        if self.project is not None:  # so that `uv run` and `poetry run` use it too
            usual["VIRTUAL_ENV"] = usual["UV_PROJECT_ENVIRONMENT"] = f"{home}/{PROJECT_VENV}"
        return {**usual, **job.env}

    async def move_out(self, saved: Path) -> None:
        """No job can run here afterwards."""
        for folder in (self.home, self.workspace, self.tmp):
            try:
                folder.rename(saved / folder.name)
            except OSError:  # it is on another disk
                await copy_folders([folder], saved)

    async def copy_in(self, saved: Path) -> None:
        await copy_folders(list(saved.iterdir()), self.root)

    async def start_from(self, saved: Path) -> None:
        """Jobs find what `move_out` saved, and nothing that they do changes it."""
        await self.copy_in(saved)

    async def open(self) -> None:
        for folder in self.places:
            folder.mkdir()
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, str(self.root), *self.last_command()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath, **os.environ},
            start_new_session=True,
        )

    @abstractmethod
    async def run(self, job: Job) -> Finished:
        """When this returns or is cancelled, nothing that the job started is left running."""

    async def close(self) -> None:
        if self._janitor and self._janitor.stdin:
            self._janitor.stdin.close()
            if self.below:  # an overlay has its files written to the disk, and so slow to remove
                threading.Thread(target=self._janitor.wait, daemon=True).start()
            else:
                await in_thread(self._janitor.wait)
        else:
            shutil.rmtree(self.root)


async def copy_folders(folders: Sequence[Path], into: Path) -> None:
    """With links as links, and with the dates that `make` and Python's bytecode go by."""
    command = ["cp", "-RPpf", *map(str, folders), str(into)]
    done = await in_thread(lambda: subprocess.run(command, capture_output=True))
    if done.returncode:
        raise SandboxFault(f"its files could not be copied: {os.fsdecode(done.stderr)[-300:]}")


# Boxes whose programs are this machine's own, and not an image's.

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
_MODULES = {"pip": "pip", "pip3": "pip", "pytest": "pytest"}
OWN_PROGRAMS = ("python", "python3", *_MODULES)


def our_packages() -> list[Path]:
    own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [Path(folder) for folder in (*own, *site.getsitepackages()) if os.path.isdir(folder)]


class HostBox(Box):
    """`python` is a virtual environment of the box's own, which also sees our packages. So pytest
    is there at no cost, and `pip install` works and touches no other trial."""

    @property
    def software(self) -> list[object]:
        node = shutil.which("node", path=os.pathsep.join(self._path(Job((), 0))))
        built_for = [sys.version, sys.executable, node and os.stat(node).st_mtime]
        return [*super().software, *built_for]

    def program(self, job: Job) -> list[str]:
        """An agent that is a Python script needs our packages, whatever the project's are."""
        name, *arguments = job.command
        if name in OWN_PROGRAMS and self.project is not None:
            module = ["-m", _MODULES[name]] if name in _MODULES else []
            return [self.inside(self.home / ".venv/bin/python"), *module, *arguments]
        return [name, *arguments]

    async def open(self) -> None:
        await super().open()
        venv, python = self.home / ".venv", Path(sys.executable).resolve()
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(venv)}))
        packages.mkdir(parents=True)
        (venv / "bin").mkdir()
        (venv / "pyvenv.cfg").write_text(
            f"home = {python.parent}\ninclude-system-site-packages = false\n"
        )
        # Listed plainly, so that their own .pth files add no project of the user's.
        shared = our_packages()
        if not find_spec("pip"):
            shared += Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl")
        (packages / "shared.pth").write_text("".join(f"{folder}\n" for folder in shared))
        for name in ("python", "python3"):
            (venv / "bin" / name).symlink_to(python)
        for name, module in _MODULES.items():
            (script := venv / "bin" / name).write_text(f'#!/bin/sh\nexec python -m {module} "$@"\n')
            script.chmod(0o755)

    def environment(self, job: Job) -> dict[str, str]:
        return {**super().environment(job), "PATH": ":".join(self._path(job))}

    def _path(self, job: Job) -> list[str]:
        venv = self.home / (".venv" if self.project is None else PROJECT_VENV)
        from_npm = self.inside(self.workspace / "node_modules/.bin")
        folders = [self.inside(venv / "bin"), *self.programs_read, *job.path, *SYSTEM_PATH]
        return [*map(str, folders), from_npm]
