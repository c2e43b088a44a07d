"""The sandbox in which the built-in agent's commands run. It is never given the model's key."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from benchmaker.agents.builtin.library import FOLDER
from benchmaker.agents.sandbox import Box, Job
from benchmaker.agents.sandbox.process import in_thread
from benchmaker.agents.workspace.changes import unpack
from benchmaker.agents.workspace.files import BoxFiles, write_files
from benchmaker.agents.workspace.folder import FolderWorkspace
from benchmaker.agents.workspace.in_image import ImageWorkspace
from benchmaker.agents.workspace.opening import laid_out
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.arm import SKILL_FOLDER
from benchmaker.spec.model import Model
from benchmaker.spec.tree import Tree
from benchmaker.subjects.base import Output, Request
from benchmaker.subjects.keys import scrub, secrets_of

COMMAND_SECONDS = 300
MAX_OUTPUT = 30_000  # characters that the model is shown

# The status comes apart from the output, so that a command's 127 is not taken for the sandbox's.
_RUN = '"$(command -v bash || echo sh)" "$0" 2>&1; echo $? >&2'
_STOPPED = {
    "timeout": "[Stopped: it took too long.]",
    "max_output": "[Stopped: it printed too much.]",
    "max_disk": "[Stopped: the disk is full.]",
}


@dataclass
class Shell:
    model: Model
    request: Request
    box: Box
    workspace: FolderWorkspace | ImageWorkspace
    is_full: bool = False

    async def run(self, command: str, seconds: float = COMMAND_SECONDS) -> Output:
        (script := self.box.given / "command").write_text(command, "utf-8", "replace")
        job = _job(self.model, ["/bin/sh", "-c", _RUN, self.box.inside(script)], seconds)
        finished = await self.box.run(job)
        self.is_full = self.is_full or finished.limit == "max_disk"
        text = scrub(finished.stdout, secrets_of(self.model))  # first, as a cut could split a key
        if len(text) > MAX_OUTPUT:
            half = MAX_OUTPUT // 2
            text = f"{text[:half]}\n[The middle is not shown.]\n{text[-half:]}"
        status = finished.stderr.strip().rpartition("\n")[2] or str(finished.status)
        ending = _STOPPED.get(finished.limit or "") or f"[Exit status {status}]" * (status != "0")
        return Output(
            "\n".join(filter(None, [text.rstrip(), ending])) or "(No output.)", bool(ending)
        )

    async def collect(self) -> tuple[bytes, str]:
        """The changes against the untouched workspace, and their diff."""
        return await self.workspace.collect(secrets_of(self.model))

    async def checkpoint(self) -> bytes | None:
        """None in a task's own image, where looking for changes takes seconds."""
        return None if isinstance(self.workspace, ImageWorkspace) else (await self.collect())[0]

    async def restore(self, commands: Sequence[str], checkpoint: bytes | None) -> None:
        """Running the commands again brings back packages, commits and temporary files. They may
        turn out otherwise this time, so the workspace is then made as the model last saw it."""
        for command in commands:
            await self.run(command, min(COMMAND_SECONDS, self.model.timeout or COMMAND_SECONDS))
        if checkpoint is None:
            return
        then, now = unpack(checkpoint), unpack(await self.checkpoint())
        request = self.request
        start = request.workspace.files if request.workspace else Tree()
        start = start | (request.attachments or Tree())
        undone = {path: start.files.get(path) for path in now.keys() - then.keys()}
        redone = {path: file for path, file in then.items() if now.get(path, ...) != file}
        await in_thread(BoxFiles(self.box).write, undone | redone)


@asynccontextmanager
async def open_shell(model: Model, request: Request, skills: Tree) -> AsyncIterator[Shell]:
    told = request.arm.files_beside_text(model) if request.arm else Tree()
    sandbox = model.sandbox or Sandboxing()
    async with laid_out(sandbox, request, _job(model, [], 0)) as (box, workspace):
        installed = skills.under(FOLDER) | told.under(SKILL_FOLDER)
        await in_thread(write_files, box.home, installed.files)
        yield Shell(model, request, box, workspace)


def _job(model: Model, command: Sequence[str], seconds: float) -> Job:
    env = {name: os.environ[name] for name in model.env}
    return Job(command, seconds, env=env, network=bool((model.sandbox or Sandboxing()).network))
