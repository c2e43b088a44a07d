"""Folders that are built once and kept on this machine, each under a hash of what made it."""

import os
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from benchmaker.sandbox.engine import lock_for
from benchmaker.sandbox.process import in_thread
from benchmaker.sandbox.view import cache_folder
from benchmaker.spec.identity import identity
from benchmaker.workspace.files import list_files

FORMAT = 1
KEPT_DAYS = 14  # since it was last used


def own_folder(name: str) -> Path:
    (folder := cache_folder() / name).mkdir(0o700, parents=True, exist_ok=True)
    return folder


async def kept(made_from: object, build: Callable[[Path], Awaitable[None]]) -> Path:
    """`build` fills an empty folder, which gets its name only when it is whole."""
    folder = own_folder("environments") / identity(FORMAT, made_from)
    async with lock_for(folder):
        if not folder.exists():
            await in_thread(_drop_unused, folder.parent)
            draft = Path(tempfile.mkdtemp(prefix="draft-", dir=folder.parent))
            try:
                await build(draft)
                with suppress(OSError):  # another process was first, and all use its folder
                    draft.rename(folder)
            finally:
                await in_thread(shutil.rmtree, draft, True)
        os.utime(folder)
    return folder


def _drop_unused(parent: Path) -> None:
    for folder in parent.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > KEPT_DAYS * 86_400:
                # Renamed first, so that no half-removed folder is ever used.
                shutil.rmtree(folder.rename(parent / f"old-{os.urandom(8).hex()}"))


def share_files(folder: Path, earlier: Path) -> None:
    """Keep only once on disk the files that `folder` has unchanged from `earlier`."""
    stamps = {path: (s.st_size, s.st_mtime_ns, s.st_mode) for path, s in list_files(earlier)}
    for path, status in list(list_files(folder)):
        if stamps.get(path) == (status.st_size, status.st_mtime_ns, status.st_mode):
            with suppress(OSError):
                os.link(earlier / path, folder / "link", follow_symlinks=False)
                os.replace(folder / "link", folder / path)
