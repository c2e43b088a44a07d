"""One writable container, made from a task's own image, that lasts as long as its box."""

import asyncio
import json
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from posixpath import basename
from typing import NamedTuple

from benchmaker.errors import BadInput
from benchmaker.sandbox import engine_kind
from benchmaker.sandbox.box import Job, SandboxFault
from benchmaker.sandbox.container import Container, volume
from benchmaker.sandbox.engine import archive, once
from benchmaker.sandbox.process import Finished, to_the_end
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.repo import Environment
from benchmaker.spec.tree import Tree

DISK_WATCH_SECONDS = 20.0
OURS = "/benchmaker"


class _Image(NamedTuple):
    user: str
    home: str
    workdir: str


class TaskContainer(Container):
    """`workspace` and `home` are not mounted, as the image has files of its own there."""

    def __init__(
        self,
        settings: Sandboxing,
        task: Environment,
        user: str | None,
        *,
        with_skills: bool = True,
    ) -> None:
        self.kind = engine_kind(settings)
        room = max(settings.disk_mb, task.disk_mb or 0)
        memory = max(settings.memory_mb, task.memory_mb or 0)
        limits = {"disk_mb": room, "memory_mb": memory}
        super().__init__(settings.model_copy(update=limits), task.image, "/")
        self.task, self.user = task, user or ""
        self._with_skills = with_skills
        self._overflowed = False

    async def open(self) -> None:
        await super().open()
        self.out.chmod(0o777)  # the image's user need not be ours
        image = await once((self.kind, self.image_id, self.user), self._look_at_image)
        self.user, self.workdir = image.user, self.task.workdir or image.workdir
        self.places |= {self.workspace: self.workdir, self.home: image.home}
        self.places[self.tmp] = f"{OURS}/tmp"
        if self.task.skill_files and not self._with_skills:
            await self._refuse_skills()

    async def find_image(self) -> str:
        task = self.task
        if task.image:
            return await self.engine.pulled(task.image)
        if self._with_skills and task.skill_files:
            return await self.engine.built(task.context | task.skill_files, task.build_timeout)
        # Left empty, so that the Dockerfile's COPY of them still has a source.
        recipe = task.context.files["Dockerfile"].content.decode(errors="replace")
        named = [folder for folder in task.skill_folders if folder in recipe]
        above = [folder.rpartition("/")[0] for folder in task.skill_folders]
        usual = ["skills"] if "skill" in recipe else []
        empty = {*usual, *named, *filter(None, above)}
        return await self.engine.built(task.context, task.build_timeout, empty)

    async def _look_at_image(self) -> _Image:
        shown = await self.engine.call("image", "inspect", "-f", "{{json .Config}}", self.image_id)
        config = json.loads(shown) or {}
        if config.get("Volumes") and self.kind == "docker":
            raise SandboxFault("Docker does not report changes in an image's VOLUME; use Podman.")
        user = self.user or config.get("User") or "0"
        home = await self._in_fresh_container(user, 'printf %s "${HOME:-/tmp}"')
        return _Image(user, home, config.get("WorkingDir") or "/")

    async def _refuse_skills(self) -> None:
        """They may have come from a base image, a download or a second copy in the context."""
        search = "command -v find >/dev/null && { find / -xdev -iname skill.md || true; }"
        found = await once(
            (self.kind, self.image_id), lambda: self._in_fresh_container("0", search)
        )
        names = set(map(basename, self.task.skill_folders))
        for path in found.splitlines():
            if path.split("/")[-2] in names:
                raise BadInput(
                    f"the baseline's image holds the task's skill at {path}; have its Dockerfile "
                    "take skills from environment/skills only."
                )

    async def _in_fresh_container(self, user: str, script: str) -> str:
        output = await self.engine.call(
            *("run", "--rm", "--pull=never", "--network=none", f"--user={user}"),
            *("--entrypoint=/bin/sh", self.image_id, "-c", script),
        )
        return output.decode(errors="replace")

    def options(self, job: Job) -> Iterator[str]:
        yield from ("--user=0", "--workdir=/")
        if self.kind == "podman":
            yield from ("--image-volume=ignore", f"--http-proxy={str(bool(job.network)).lower()}")
        if self.task.cpus and "cpu" in self.engine.limits:
            yield f"--cpus={min(self.task.cpus, self.engine.cpus)}"
        if "memory" in self.engine.limits:
            yield f"--memory={self.task.memory_mb or self.most_memory()}m"
        yield volume(self.given, self.places[self.given])
        yield volume(self.out, self.places[self.out], writable=True)

    def environment(self, job: Job) -> dict[str, str]:
        return {"HOME": self.inside(self.home), **self.task.variables, **job.env}

    def first_steps(self) -> str:
        shared = f"{OURS}/tmp /logs/agent /logs/artifacts /logs/verifier"
        return f"mkdir -p {shlex.quote(self.workdir)} && mkdir -p -m 777 {shared}"

    async def run(self, job: Job) -> Finished:
        """After `start`, whose job decides the network and the files for all later ones."""
        watch = asyncio.create_task(self._until_disk_is_full())
        try:
            finished = await self.execute(job, f"--user={self.user}")
        finally:
            watch.cancel()
            await to_the_end(self._end_processes())
        return replace(finished, limit="max_disk") if self._overflowed else finished

    async def _until_disk_is_full(self) -> None:
        ask = ("container", "inspect", "--size", "-f", "{{.SizeRw}}", self.name)
        while True:
            await asyncio.sleep(DISK_WATCH_SECONDS)
            with suppress(SandboxFault, ValueError):
                if int(await self.engine.call(*ask)) > self.settings.disk_mb * 10**6:
                    self._overflowed = True
                    return await self._end_processes()

    async def _end_processes(self) -> None:
        with suppress(SandboxFault):  # a container that is gone shows in the next step
            await self.script("kill -9 -1 || true")

    async def script(
        self, text: str, *arguments: str, stdin: bytes = b"", user: str = "0"
    ) -> bytes:
        """The output of a step of our own. Raises SandboxFault at the first command that fails."""
        return await self.engine.call(
            *("exec", "--interactive", f"--user={user}", self.name),
            *("/bin/sh", "-ec", text, "sh", *arguments),
            stdin=stdin,
        )

    async def put(self, files: Tree, folder: str, user: str = "0") -> None:
        if files:
            packed = await asyncio.to_thread(archive, files)
            await self.script('mkdir -p "$1"; tar -xof - -C "$1"', folder, stdin=packed, user=user)

    async def take(self, paths: Iterable[str], folder: str = "/") -> bytes:
        """A tar of those of these paths that exist, with no folder's contents."""
        return await self.script(
            f"""cd "$1"
            while IFS= read -r path; do
                if [ -e "$path" ] || [ -L "$path" ]; then
                    case $path in *\\\\*) printf '%s\\n' "$path" | sed 's/\\\\/&&/g';;
                    *) printf '%s\\n' "$path";; esac
                fi
            done > {OURS}/taken
            [ ! -s {OURS}/taken ] || tar -cf - --no-recursion --numeric-owner -T {OURS}/taken""",
            folder,
            stdin=lines(f"./{path.lstrip('/')}" for path in paths),
        )

    async def remove(self, paths: Iterable[str], folder: str = "/") -> None:
        if listed := lines(paths):
            text = 'cd "$1"; while IFS= read -r path; do rm -rf -- "$path"; done'
            await self.script(text, folder, stdin=listed)


def lines(paths: Iterable[str]) -> bytes:
    """A name with a line break in it is left out, as it would be read as two others."""
    return "".join(f"{path}\n" for path in paths if "\n" not in path).encode(
        errors="surrogateescape"
    )
