"""A task as a user writes it, graded on an answer that is made up."""

import asyncio

from benchmaker.evidence.controls import try_graders
from benchmaker.grading.checks import Checks
from benchmaker.grading.grader import Context
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.sources import task_from
from benchmaker.spec.tree import File
from benchmaker.subjects.base import Answer, Files, ToolCall
from benchmaker.workspace.files import pack


def check(name, /, negate=False, file=None, **args):
    return {"name": name, "args": args, "negate": negate, "file": file}


def task_with(folder, *checks, **fields):
    given = {"id": "t", "prompt": "Do it.", "checks": list(checks), **fields}
    return task_from(given, folder / "task.yaml", "task.yaml")


def try_checks(task):
    return asyncio.run(try_graders([task], Sandboxing(), None))[0]


def link(target):
    return File(str(target).encode(), "link")


def answer(text="Done.", files=None, calls=(), **others):
    made = {
        path: File(one)
        if isinstance(one, bytes)
        else File(one.encode())
        if isinstance(one, str)
        else one
        for path, one in (files or {}).items()
    }
    calls = None if calls is None else tuple(ToolCall(*call) for call in calls)
    return Answer(text, Files(pack(made), "a diff") if made else Files(), calls, **others)


def grade(task, given):
    return asyncio.run(Checks(task).grade(given, Context(Sandboxing())))
