"""Reads and writes the folders that an agent has had its hands on, and keeps what it changed."""

import json
import os
import shutil
import stat
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.sandbox import Box
from benchmaker.saving import refuse_newer
from benchmaker.spec.tree import File, Tree

MAX_DEPTH = 100
MAX_PATH = 900


def write_files(root: Path, files: Mapping[str, File | None], age: float = 0) -> None:
    """Write each file over whatever is in its way. None deletes."""
    real_folders = {""}
    # Our clock is finer than the file system's, so these are newer than all that was built before.
    written = (time.time() - age,) * 2

    def make(folder: str) -> None:
        if folder not in real_folders:
            make(os.path.dirname(folder))
            if (place := root / folder).is_symlink() or not place.is_dir():
                place.unlink(missing_ok=True)
                place.mkdir()
            real_folders.add(folder)

    # Deletions go first, as a folder may take a deleted file's name.
    for path, file in sorted(files.items(), key=lambda item: item[1] is not None):
        make(os.path.dirname(path))
        target = f"{root}/{path}"
        if _remove(target):
            real_folders.intersection_update({""})
        if file and file.kind == "link":
            os.symlink(file.content, target)
        elif file:
            mode = 0o755 if file.kind == "executable" else 0o644
            with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
                stream.write(file.content)
            os.utime(target, written)


def write_start(root: Path, files: Mapping[str, File]) -> None:
    """Dated back, so that an edit shows to Python's bytecode cache, which counts whole seconds."""
    write_files(root, files, age=10)


def _remove(path: str) -> bool:
    """Returns whether it was a folder."""
    try:
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
    except FileNotFoundError:
        return False
    if is_folder:
        shutil.rmtree(path)
    else:
        os.unlink(path)
    return is_folder


def list_files(
    root: Path, skip_folder: Callable[[str, list[str]], bool] = lambda path, names: False
) -> Iterator[tuple[str, os.stat_result]]:
    """Plain files and links by relative path. `skip_folder` also gets the names of its files."""
    if root.is_symlink() or not root.is_dir():
        return
    for place, folders, names, descriptor in os.fwalk(root):
        folder = place[len(str(root)) + 1 :]
        if folder and (folder.count("/") >= MAX_DEPTH or skip_folder(folder, names)):
            folders.clear()
            continue
        for name in (*names, *folders):  # a link to a folder is listed among the folders
            with suppress(OSError):
                status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                path = f"{folder}/{name}" if folder else name
                is_kept = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
                if is_kept and len(os.fsencode(path)) <= MAX_PATH:
                    yield path, status


def read_file(root: Path, path: str, max_bytes: int) -> File | None:
    """None unless it is a link, or a readable plain file within the size."""
    *folders, name = path.split("/")
    with suppress(OSError), ExitStack() as opened:
        descriptor = None
        for folder in (str(root), *folders):
            descriptor = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
            opened.callback(os.close, descriptor)
        status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
        if stat.S_ISLNK(status.st_mode):
            return File(os.fsencode(os.readlink(name, dir_fd=descriptor)), "link")
        if stat.S_ISREG(status.st_mode) and status.st_size <= max_bytes:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with open(os.open(name, flags, dir_fd=descriptor), "rb") as stream:
                content = stream.read(status.st_size)
            return File(content, "executable" if status.st_mode & 0o100 else "file")
    return None


class BoxFiles:
    """A box's workspace as its jobs see it. Where it lies over a kept folder, it holds only what
    changed, and marks what was deleted in the way of Linux's overlay file system."""

    def __init__(self, box: Box) -> None:
        self._above, self._below = box.workspace, box.below.get(box.workspace)

    def write(self, files: Mapping[str, File | None]) -> None:
        write_files(self._above, files)
        for path in (path for path, file in files.items() if file is None and self._below):
            if os.path.lexists(f"{self._below}/{path}"):
                with suppress(FileExistsError, NotADirectoryError):  # something took its place
                    os.mknod(self._above / path, stat.S_IFCHR, 0)

    def read(self, path: str, max_bytes: int) -> File | None:
        if self._below and not self._covers(path, {}):
            return read_file(self._below, path, max_bytes)
        return read_file(self._above, path, max_bytes)

    def list(
        self, skip_folder: Callable[[str, list[str]], bool] = lambda path, names: False
    ) -> Iterator[tuple[str, os.stat_result]]:
        yield from list_files(self._above, skip_folder)
        if self._below:
            known: dict[str, bool | None] = {}
            listed = list_files(self._below, skip_folder)
            yield from (entry for entry in listed if not self._covers(entry[0], known))

    def _covers(self, path: str, known: dict[str, bool | None]) -> bool:
        """Whether the kept file at this path is out of sight."""
        verdict = self._folder_covers(path.rpartition("/")[0], known)
        return os.path.lexists(f"{self._above}/{path}") if verdict is None else verdict

    def _folder_covers(self, folder: str, known: dict[str, bool | None]) -> bool | None:
        """True of all in this folder, or of nothing in it. None: it depends on the file."""
        if folder and folder not in known:
            known[folder] = self._folder_covers(folder.rpartition("/")[0], known)
            if known[folder] is None:
                known[folder] = _replaces_folder(f"{self._above}/{folder}")
        return known.get(folder)


def _replaces_folder(place: str) -> bool | None:
    try:
        if not stat.S_ISDIR(os.lstat(place).st_mode):
            return True
    except OSError:
        return False
    with suppress(OSError):
        if os.getxattr(place, "user.overlay.opaque") == b"y":  # it was deleted and made again
            return True
    return None


# What an agent did to its workspace, in the form that the ledger keeps for rescoring.

FORMAT = 1

Changes = Mapping[str, File | None]  # by path: the whole new file, or None where it was deleted


def against(original: Tree, changes: Changes) -> Changes:
    """Only what really differs."""
    return {path: file for path, file in changes.items() if file != original.files.get(path)}


def pack(changes: Changes) -> bytes:
    """Compressed JSON. Latin-1 carries any bytes."""
    files = {
        path: file and [file.content.decode("latin-1"), file.kind] for path, file in changes.items()
    }
    text = json.dumps({"format": FORMAT, "files": files}, sort_keys=True)
    return zlib.compress(text.encode(), 1)


def unpack(packed: bytes | None) -> Changes:
    if not packed:
        return {}
    try:
        saved = json.loads(zlib.decompress(packed))
    except (zlib.error, ValueError):
        raise BadInput("A trial's saved changes are damaged; restore the run's ledger.") from None
    refuse_newer("A trial's work", saved["format"], FORMAT)
    # A run folder may come from anyone.
    if any({"", os.curdir, os.pardir} & set(path.split("/")) for path in saved["files"]):
        raise BadInput("A trial's saved changes lead out of its workspace; do not use this run.")
    return {
        path: file and File(file[0].encode("latin-1"), file[1])
        for path, file in saved["files"].items()
    }
