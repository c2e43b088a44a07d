"""What the graders of repo tasks share: they run the task's tests on the agent's files."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Generic, TypeVar, cast

from benchmaker.grading.grader import Context, Grade, Grader, GraderFault, Sample, Secrets
from benchmaker.sandbox import SandboxFault
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.repo import Environment
from benchmaker.spec.tree import Tree
from benchmaker.subjects.base import Answer, Files

UNTOUCHED = Sample("the untouched repo", "garbage", Answer())

Key = TypeVar("Key")


class RepoGrader(Grader, Generic[Key]):
    @property
    def key(self) -> Key:
        return cast(Key, self.task.key)

    @property
    def runs_code(self) -> bool:
        return True

    @property
    def environment(self) -> Environment:
        """Of a task that lives in an image."""
        assert self.task.workspace and self.task.workspace.environment
        return self.task.workspace.environment

    @abstractmethod
    async def run_tests(self, changes: bytes, sandbox: Sandboxing) -> Grade:
        """Empty `changes` are the untouched task."""

    @abstractmethod
    async def solution(self, sandbox: Sandboxing) -> bytes | None:
        """The task's own solution as an agent's changes, where it has one."""

    async def grade(self, answer: Answer, context: Context) -> Grade:
        """Other checks add nothing where no test was mended, or giving up could beat the job."""
        with no_fault_of_the_answer():
            grade = await self.run_tests(answer.files.packed, context.sandbox)
        return replace(grade, voids=not grade.score)

    async def controls(self, context: Context) -> list[Sample]:
        with no_fault_of_the_answer():
            changes = await self.solution(context.sandbox)
        return [UNTOUCHED] if changes is None else [UNTOUCHED, solved_by(changes)]


def solved_by(changes: bytes) -> Sample:
    return Sample("the solution", "reference", Answer(files=Files(changes)))


def secret_files(solution: Tree, tests: Tree) -> Secrets:
    return Secrets(
        files=[
            (f"{whose} {path}", path, file.content.decode(errors="replace"))
            for whose, tree in (("the solution's", solution), ("the hidden", tests))
            for path, file in tree.files.items()
            if b"\0" not in file.content
        ]
    )


@contextmanager
def no_fault_of_the_answer() -> Iterator[None]:
    try:
        yield
    except (SandboxFault, OSError) as fault:
        raise GraderFault(str(fault)) from None
