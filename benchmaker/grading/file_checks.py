"""Checks on the subject's files: that one exists, that none is changed, or a command."""

import asyncio
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, InstanceOf, PositiveFloat, ValidationInfo, model_validator

from benchmaker.errors import BadInput
from benchmaker.grading.checks import BaseCheck, Outcome
from benchmaker.grading.grader import Context, GraderFault, did_nothing
from benchmaker.grading.text_checks import Text
from benchmaker.grading.trial_files import TrialFiles
from benchmaker.sandbox import Finished, Job, SandboxFault
from benchmaker.spec.attachments import named_files
from benchmaker.spec.checks import Need, WorkspacePath
from benchmaker.spec.tree import Tree
from benchmaker.spec.validation import OneOrMore
from benchmaker.subjects.base import Answer, Request
from benchmaker.workspace.files import BoxFiles
from benchmaker.workspace.opening import laid_out

NOT_FOUND = 127  # the shell's exit status for a command that it lacks


class FileExists(BaseCheck):
    path: WorkspacePath

    needs: ClassVar[Need] = "files"

    async def grade(self, answer: Answer, context: Context) -> Outcome:
        made = await asyncio.to_thread(lambda: TrialFiles(context.task, answer).made(self.path))
        return Outcome(bool(made), f"made {', '.join(made)}" if made else "no such file was made")


class Untouched(BaseCheck):
    paths: Annotated[OneOrMore[WorkspacePath], Field(min_length=1)]

    needs: ClassVar[Need] = "files"

    @property
    def only_forbids(self) -> bool:
        return True

    async def grade(self, answer: Answer, context: Context) -> Outcome:
        files = await asyncio.to_thread(TrialFiles, context.task, answer)
        changed = sorted({path for pattern in self.paths for path in files.changed(pattern)})
        return Outcome(not changed, f"changed {', '.join(changed)}" if changed else "")


class Command(BaseCheck):
    """A shell command. It may run what the subject wrote, so it runs in the sandbox."""

    run: Text
    timeout: PositiveFloat = 300
    files: str | None = None  # a hash of `own`, which puts them in the scorer revision
    own: InstanceOf[Tree] = Field(default_factory=Tree, exclude=True, repr=False)
    read_from: tuple[Path, ...] = Field((), exclude=True, repr=False)

    runs_code: ClassVar[bool] = True

    @model_validator(mode="wrap")
    @classmethod
    def _with_its_files(cls, given: Any, finish: Any, info: ValidationInfo) -> Any:
        if not (isinstance(given, dict) and (named := given.get("files"))):
            return finish(given)
        entries = list(map(str, named if isinstance(named, list) else [named]))
        file = (info.context or {}).get("file", Path("benchmark.yaml"))
        try:
            own = named_files(entries, file)
        except BadInput as error:
            raise ValueError(f"files: {error}") from None
        paths = [path for name in (*entries, *own.files) if (path := file.parent / name).exists()]
        return finish({**given, "files": own.identity, "own": own, "read_from": paths})

    def sources(self) -> list[Path]:
        return list(self.read_from)

    async def grade(self, answer: Answer, context: Context) -> Outcome:
        why = did_nothing(answer)
        try:
            finished = await self._run("true" if why else self.run, answer, context)
        except (SandboxFault, OSError, BadInput) as fault:
            raise GraderFault(str(fault)) from None
        if why:
            if finished.status:
                raise GraderFault(f"the sandbox does not start: {finished.tail}")
            return Outcome(0, why, absent=True)
        if finished.limit:  # as with tests, code that never ends is the subject's failure
            return Outcome(0, f"stopped at its limit ({finished.limit})", absent=True)
        seen = f"exit status {finished.status}: {finished.tail[-270:]}".removesuffix(": ")
        return Outcome(finished.status == 0, seen, absent=finished.status == NOT_FOUND)

    async def _run(self, command: str, answer: Answer, context: Context) -> Finished:
        task = context.task
        files = await asyncio.to_thread(TrialFiles, task, answer)
        workspace, attachments = (task.workspace, task.attachments) if task else (None, None)
        start = Request(
            (), attachments=attachments, workspace=workspace, changes=answer.files.packed
        )
        job = Job(["sh", "-c", command], self.timeout, answer.text.encode(errors="replace"))
        async with laid_out(context.sandbox, start, job) as (box, _):
            await asyncio.to_thread(BoxFiles(box).write, {**files.links_made(), **self.own.files})
            return await box.run(job)
