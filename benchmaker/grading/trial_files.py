"""A trial's files as its subject left them, and what they say. They are in memory."""

import asyncio
import os
import posixpath
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable
from functools import lru_cache

from wcmatch import glob

from benchmaker.errors import BadInput
from benchmaker.grading.grader import GraderFault
from benchmaker.grading.time_limit import in_process
from benchmaker.spec.documents import READERS, missing_reader, suffix_of, text_in
from benchmaker.spec.reading import as_text
from benchmaker.spec.repo import WORKDIR
from benchmaker.spec.task import Control, Task
from benchmaker.spec.tree import File, Tree
from benchmaker.subjects.base import Answer, Files
from benchmaker.workspace import files, git, image_changes
from benchmaker.workspace.files import against, pack

MAX_LINKS = 8  # in a row

_GLOB = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX


@lru_cache(maxsize=2)  # each of a trial's checks asks
def changes_in(packed: bytes) -> files.Changes:
    """Of a task in an image, the paths start at `/`, or there is one patch."""
    if image_changes.holds("patch", packed):
        return {"changes.patch": File(image_changes.unpack("patch", packed))}
    if image_changes.holds("tar", packed):
        return image_changes.tree_of(image_changes.unpack("tar", packed)).files
    return files.unpack(packed)


def given_to(task: Task | None) -> Tree:
    own = task.workspace.files if task and task.workspace else Tree()
    return own | ((task and task.attachments) or Tree())


class TrialFiles:
    def __init__(self, task: Task | None, answer: Answer) -> None:
        workspace = task and task.workspace
        if workspace and workspace.environment:
            raise GraderFault("the files of a task in an image can be graded only by its tests")
        self._workdir = workspace.workdir if workspace else WORKDIR
        self.changes = changes_in(answer.files.packed)
        after = {**given_to(task).files, **self.changes}
        self._all = {path: file for path, file in after.items() if file}

    def made(self, pattern: str = "**") -> list[str]:
        """What the subject made or changed. A link counts only as a name for such a file."""
        found = (path for path in _matching(pattern, self.changes) if self.changes[path])
        return [path for path in found if self._real(path) in self.changes]

    def changed(self, pattern: str = "**") -> list[str]:
        """What the subject made, changed or deleted. A folder stands for all that is in it."""
        return _matching(pattern, self.changes) or _matching(f"{pattern}/**", self.changes)

    def read(self, pattern: str) -> dict[str, bytes]:
        """A path gives that file, changed or not. A glob never stands for an untouched input."""
        plain = posixpath.normpath(pattern)
        paths = [plain] if plain in self._all else self.made(pattern)
        once = {self._real(path): path for path in reversed(paths)}
        return {path: self._all[real].content for real, path in reversed(once.items()) if real}

    def without_ways_out(self) -> dict[str, File]:
        """Each link leads straight to a file among these, or is left out."""
        return {path: file for path in self._all if (file := self._confined(path))}

    def links_made(self) -> dict[str, File | None]:
        """The subject's links in the same way, as changes to lay over its own."""
        links = (path for path, file in self.changes.items() if file and file.kind == "link")
        return {path: self._confined(path) for path in links}

    def _confined(self, path: str) -> File | None:
        if (real := self._real(path)) in (path, None):
            return self._all[path] if real else None
        return File(os.fsencode(posixpath.relpath(f"/{real}", f"/{path}/..")), "link")

    def _real(self, path: str) -> str | None:
        for _ in range(MAX_LINKS):
            if (file := self._all.get(path)) is None:
                return None
            if file.kind != "link":
                return path
            target = posixpath.join(self._workdir, os.path.dirname(path), os.fsdecode(file.content))
            path = posixpath.normpath(target).removeprefix(f"{self._workdir}/")
        return None


def _matching(pattern: str, paths: Iterable[str]) -> list[str]:
    plain, paths = posixpath.normpath(pattern), sorted(paths)
    return [plain] if plain in paths else list(glob.globfilter(paths, plain, flags=_GLOB))


def files_of(task: Task, control: Control) -> Files:
    """A control's files, as if a subject had made them."""
    made = {
        path.removeprefix("./"): File(file.encode()) if isinstance(file, str) else file
        for path, file in control.files.items()
    }
    changes = against(given := given_to(task), made)
    return Files(pack(changes), git.patch(given, changes).decode(errors="replace"))


async def text_of(path: str, content: bytes) -> str | None:
    """What a file says. None for one that is damaged, or of a kind that holds no text."""
    if missing := missing_reader(path):
        raise GraderFault(missing)
    if suffix_of(path) in READERS:
        return await in_process(text_in, suffix_of(path), content)
    if b"\0" in content and not content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return None
    try:
        return as_text(content, path)
    except BadInput:
        return None


async def file_text(task: Task | None, answer: Answer, pattern: str) -> tuple[str, str | None]:
    """The text of all that a check's `file` stands for, and why there is none to check."""
    found = await asyncio.to_thread(lambda: TrialFiles(task, answer).read(pattern))
    texts = []
    for path, content in found.items():
        if (text := await text_of(path, content)) is None:
            return "", f"{path} cannot be read as text"
        texts.append(text)
    whole = "\n\n".join(texts)
    return whole, None if whole.strip() else f"{pattern} is {'empty' if found else 'missing'}"
