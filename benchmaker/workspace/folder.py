"""Lays out one call's workspace in a folder, and afterwards finds what the agent changed."""

import os
import shutil
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from benchmaker.sandbox import Box, open_box
from benchmaker.sandbox.process import in_thread
from benchmaker.spec.repo import Workspace
from benchmaker.spec.tree import CLUTTER, File, Tree
from benchmaker.subjects.base import Request
from benchmaker.subjects.keys import scrub
from benchmaker.workspace import git
from benchmaker.workspace.cache import kept, share_files
from benchmaker.workspace.dependencies import install_added, install_dependencies, install_project
from benchmaker.workspace.files import BoxFiles, Changes, against, pack, unpack, write_start
from benchmaker.workspace.setup import under_way

# Brings a box to where a repo task starts, for the agent and for the grader alike.
#
# That takes two steps, and the result of each is kept: the dependencies, for every task with the
# same dependency files, and then the task's own files with its project installed from them.

MANY_FILES = 300  # fewer are quicker to write than to keep

_link_in = partial(shutil.copytree, symlinks=True, copy_function=os.link, dirs_exist_ok=True)


async def lay_start(box: Box, workspace: Workspace, added: Tree) -> None:
    """`added` are an arm's files, and are part of the one commit."""
    _use_own_python(box, workspace)
    has_steps = workspace.setup or workspace.has_own_python or workspace.needs_npm
    # Without a sandbox each box has paths of its own, and an environment cannot be moved.
    if box.kind == "none" or not (has_steps or len(workspace.files.files) > MANY_FILES):
        with under_way("Setting up a repo"):
            await in_thread(_write, box, workspace, added)
            await install_dependencies(box, workspace)
            return await install_project(box, workspace)
    own = await in_thread(lambda: (workspace.identity, added.identity))
    build = partial(_build_task, box, workspace, added)
    await box.start_from(await kept(("task", box.software, own), build))


async def _build_task(like: Box, workspace: Workspace, added: Tree, folder: Path) -> None:
    earlier = None
    if workspace.has_own_python or workspace.needs_npm:
        declared = Tree(workspace.project.dependency_files).identity
        how = (workspace.has_own_python, workspace.needs_npm, bool(workspace.setup))
        made_from = (like.software, declared, how, str(workspace.dependencies_as_of))
        earlier = await kept(made_from, partial(_build_dependencies, like, workspace))
    with under_way("Setting up a repo, once for all its trials"):
        async with open_box(like.settings, like.image, like.workdir) as box:
            _use_own_python(box, workspace)
            await in_thread(_write, box, workspace, added)
            if earlier and workspace.has_own_python:
                await box.copy_in(earlier)
            await install_project(box, workspace)
            await box.move_out(folder)
        if earlier and workspace.has_own_python:
            await in_thread(share_files, folder, earlier)
        elif earlier:  # npm has nothing more to do, and hard links take no more room
            await in_thread(_link_in, earlier / box.workspace.name, folder / box.workspace.name)


async def _build_dependencies(like: Box, workspace: Workspace, folder: Path) -> None:
    with under_way("Installing a repo's dependencies, once for all tasks that share them"):
        async with open_box(like.settings, like.image, like.workdir) as box:
            _use_own_python(box, workspace)
            await in_thread(_write, box, workspace, Tree())
            await install_dependencies(box, workspace)
            await in_thread(_leave_only_packages, box.workspace)
            await in_thread(shutil.rmtree, box.tmp)
            box.tmp.mkdir()
            await box.move_out(folder)


def _use_own_python(box: Box, workspace: Workspace) -> None:
    box.project = workspace.project.modules if workspace.has_own_python else None


def _write(box: Box, workspace: Workspace, added: Tree) -> None:
    write_start(box.workspace, (workspace.files | added).files)
    git.name_author(box.home)
    git.commit_everything(box.workspace, workspace.tag)


def _leave_only_packages(folder: Path) -> None:
    """Another task gets these, and this one's code may hold the answer to it."""
    for path in list(folder.iterdir()):
        if path.name == "node_modules" and path.is_dir():
            continue
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        else:
            _leave_only_packages(path)
            if not any(path.iterdir()):
                path.rmdir()


MAX_CHANGED_BYTES = 50_000_000
MAX_CHANGED_FILES = 10_000
MAX_DIFF = 1_000_000
SHORTEST_KEY = 20

# What tools make as a side effect. Setup makes it again for the grader.
_BY_PRODUCTS = CLUTTER | {"node_modules", ".tox", ".nox", ".hypothesis", ".gradle", ".coverage"}
_BY_PRODUCT_SUFFIXES = (".pyc", ".egg-info", ".dist-info")
_BY_PRODUCT_MARKERS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})


class FolderWorkspace:
    """The workspace of one call, from before the agent starts until after it has stopped."""

    def __init__(self, box: Box, request: Request) -> None:
        self._box, self._workspace = box, request.workspace
        task_files = request.workspace.files if request.workspace else Tree()
        self._original = task_files | (request.attachments or Tree())
        self._injected = (request.arm and request.arm.files) or Tree()
        self._added = (request.attachments or Tree()) | self._injected
        self._packed_earlier = request.changes
        self._earlier: Changes = {}
        self._before: dict[str, tuple[int, ...]] = {}

    @cached_property
    def _own_folders(self) -> set[str]:
        folders = map(PurePosixPath, set(map(os.path.dirname, self._original.files)))
        return {str(above) for folder in folders for above in (folder, *folder.parents)}

    async def lay_out(self) -> None:
        self._earlier = await in_thread(unpack, self._packed_earlier)
        if self._workspace:
            await lay_start(self._box, self._workspace, self._added)
        else:
            await in_thread(write_start, self._box.workspace, self._added.files)
            git.name_author(self._box.home)
        if self._earlier:
            await in_thread(BoxFiles(self._box).write, self._earlier)
        if self._earlier and self._workspace:
            await install_added(self._box, self._workspace, self._earlier)
        self._before = await in_thread(self._stamps)

    async def collect(self, secrets: list[str]) -> tuple[bytes, str]:
        """The changes against the untouched workspace: packed for the grader, and as a diff."""
        return await in_thread(self._collect, secrets)

    async def restore(self, packed: bytes, secrets: list[str]) -> None:
        """Make it as it was when `collect` gave these changes."""
        then, now = unpack(packed), unpack((await self.collect(secrets))[0])
        undone = {path: self._original.files.get(path) for path in now.keys() - then.keys()}
        redone = {path: file for path, file in then.items() if now.get(path, ...) != file}
        await in_thread(BoxFiles(self._box).write, undone | redone)

    def _collect(self, secrets: list[str]) -> tuple[bytes, str]:
        found, left_out = self._changed()
        changes = {
            path: file
            for path, file in {**self._earlier, **found}.items()
            if path in self._original.files or path not in self._injected.files
        }
        secrets = [secret for secret in secrets if not self._is_the_repos_own_word(secret)]
        changes = {
            scrub(path, secrets): file and File(scrub(file.content, secrets), file.kind)
            for path, file in against(self._original, changes).items()
        }
        diff = within_limit(git.patch(self._original, changes).decode(errors="replace"))
        if left_out:
            diff += f"[Too large or unreadable, and not kept: {', '.join(left_out[:20])}]\n"
        return pack(changes), diff

    def _is_the_repos_own_word(self, value: str) -> bool:
        """A variable may hold a word such as `production`, and removing it would break the code."""
        files, word = self._original.files.values(), os.fsencode(value)
        return len(value) < SHORTEST_KEY and any(word in file.content for file in files)

    def _changed(self) -> tuple[Changes, list[str]]:
        after = self._stamps()
        changes: dict[str, File | None] = dict.fromkeys(self._before.keys() - after.keys())
        touched = [path for path, stamp in after.items() if stamp != self._before.get(path)]
        # Where there is too much, what goes is a big log or a build's output, and not the fix.
        touched.sort(key=lambda path: (path not in self._original.files, after[path][0], path))
        room, kept, left_out = MAX_CHANGED_BYTES, 0, []
        for path in touched:
            file = BoxFiles(self._box).read(path, room) if kept < MAX_CHANGED_FILES else None
            if file is None:
                left_out.append(path)
                continue
            if file != self._injected.files.get(path):
                changes[path] = file
            if file != self._original.files.get(path):
                room, kept = room - len(file.content), kept + 1
        return changes, left_out

    def _stamps(self) -> dict[str, tuple[int, ...]]:
        return {
            path: (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_mode)
            for path, status in BoxFiles(self._box).list(self._is_by_product)
            if path in self._original.files or not self._is_by_product(path, [])
        }

    def _is_by_product(self, path: str, files_in_it: list[str]) -> bool:
        if os.path.basename(path) == ".git":  # even one that came with the task
            return True
        return path not in self._own_folders and (
            os.path.basename(path) in _BY_PRODUCTS
            or path.endswith(_BY_PRODUCT_SUFFIXES)
            or not _BY_PRODUCT_MARKERS.isdisjoint(files_in_it)
        )


def within_limit(diff: str) -> str:
    if len(diff) <= MAX_DIFF:
        return diff
    return f"{diff[:MAX_DIFF]}\n[The rest of the diff is not shown.]\n"
