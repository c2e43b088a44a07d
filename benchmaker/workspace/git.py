"""Git on this machine, with nobody's configuration, and never where an agent has been."""

import os
import re
import tempfile
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.git import git
from benchmaker.sandbox import SandboxFault
from benchmaker.spec.tree import Tree
from benchmaker.workspace.files import Changes, write_files

_AUTHOR = "[user]\nname = agent\nemail = agent@example.invalid\n"
# The commit's hash is the same in every trial, since agents put it in their prompts.
_FIXED = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in {
        "NAME": "benchmark",
        "EMAIL": "benchmark@example.invalid",
        "DATE": "2020-01-01T00:00:00Z",
    }.items()
}
# One uncompressed pack is much quicker to write than an object for each file.
_QUICK = ("-c", "core.bigFileThreshold=0", "-c", "core.compression=0", "-c", "core.fsync=none")


def name_author(home: Path) -> None:
    """So that an agent can commit."""
    (home / ".gitconfig").write_text(_AUTHOR)


def commit_everything(folder: Path, tag: str | None = None) -> None:
    """Make the folder a new repository with one commit."""
    _git(folder, "init", "--quiet", "--template=", "--initial-branch=main")
    _git(folder, *_QUICK, "add", "--all")
    _git(folder, "-c", "maintenance.auto=false", "commit", "-q", "--allow-empty", "-m", "Start")
    if tag:
        _git(folder, "tag", "--annotate", "--message=Start", "--", tag)


def patch(original: Tree, changes: Changes, *, binary: bool = False) -> bytes:
    """The changes as `git apply` takes them, new files included."""
    if not changes:
        return b""
    with tempfile.TemporaryDirectory(prefix="benchmaker-") as scratch:
        for side, files in {"a": original.files, "b": changes}.items():
            (folder := Path(scratch, side)).mkdir()
            write_files(folder, {path: files[path] for path in changes if files.get(path)})
        options = ["--no-index", "--no-prefix", "--no-renames", *(["--binary"] if binary else [])]
        text = _git(Path(scratch), "diff", *options, "a", "b", fine=(0, 1))
    # For a file on one side only, git names that side twice.
    return re.sub(rb'(?m)^(diff --git "?)[ab](/.*) ("?)[ab]\2$', rb"\1a\2 \3b\2", text)


def _git(folder: Path, *arguments: str, fine: tuple[int, ...] = (0,)) -> bytes:
    env = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(folder.parent),
        **_FIXED,
    }
    try:
        return git(folder, *arguments, env=env, fine=fine)
    except BadInput as error:
        raise SandboxFault(f"git failed: {error}") from None
