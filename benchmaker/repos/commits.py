"""Reads a commit's files out of a git repository, and applies patches to files in memory."""

import os
import re
import tempfile
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.git import git
from benchmaker.spec.identity import identity
from benchmaker.spec.tree import CLUTTER, MAX_BYTES, File, Tree
from benchmaker.workspace.cache import own_folder
from benchmaker.workspace.files import list_files, read_file, write_files

_ADDRESS = re.compile(r"(https?|ssh|git|file)://.*|\w+@[\w.-]+:.*")

# By git's name for it, so that many commits of one repository take little more memory than one.
_contents: dict[bytes, bytes] = {}


def repository_at(named: str, folder: Path, commit: str) -> Path:
    """The repository that holds `commit`: a path from `folder`, or a kept clone of an address."""
    if not _ADDRESS.fullmatch(named):
        if not (repository := folder / os.path.expanduser(named)).is_dir():
            raise BadInput(f"repository: nothing is at {repository}; check the path.")
    elif not (repository := own_folder("repositories") / identity(named)).exists():
        with tempfile.TemporaryDirectory(dir=repository.parent) as draft:
            git(Path(draft), "clone", "--quiet", "--bare", "--", named, "clone")
            Path(draft, "clone").rename(repository)
    elif not _has(repository, commit):
        git(repository, "fetch", "--quiet", "--tags", "origin", "+refs/heads/*:refs/heads/*")
    git(repository, "rev-parse", "--git-dir")
    if not _has(repository, commit):
        raise BadInput(f"commit: {named} has no commit `{commit}`; check it, or fetch its history.")
    return repository.resolve()


def _has(repository: Path, commit: str) -> bool:
    asked = f"{commit}^{{commit}}\n".encode()
    return b" commit " in git(repository, "cat-file", "--batch-check", stdin=asked)


def files_at(repository: Path, commit: str) -> Tree:
    """As committed. A submodule's files are read from its checkout, where there is one."""
    listed = git(repository, "ls-tree", "-r", "-z", "--long", "--full-tree", commit)
    rows = [row.partition(b"\t") for row in listed.split(b"\0") if row]
    entries = {os.fsdecode(path): facts.split() for facts, _, path in rows}
    if any({"", ".", "..", ".git"} & set(path.lower().split("/")) for path in entries):
        raise BadInput(f"commit: `{commit}` has a path that leads out of the repository.")
    blobs = {p: e for p, e in entries.items() if e[1] == b"blob" and not CLUTTER & {*p.split("/")}}
    if sum(int(size) for *_, size in blobs.values()) > MAX_BYTES:
        raise BadInput(f"commit: `{commit}` holds over {MAX_BYTES // 10**6} MB.")
    _load(repository, {name for _, _, name, _ in blobs.values()} - _contents.keys())
    tree = Tree({path: _file(mode, name) for path, (mode, _, name, _) in blobs.items()})
    for path, (_, kind, name, _) in entries.items():
        if kind == b"commit" and (repository / path / ".git").exists():
            tree |= files_at(repository / path, name.decode()).under(path)
    return tree


def _file(mode: bytes, name: bytes) -> File:
    if mode == b"120000":
        return File(_contents[name], "link")
    return File(_contents[name], "executable" if mode == b"100755" else "file")


def _load(repository: Path, names: set[bytes]) -> None:
    output, start = git(repository, "cat-file", "--batch", stdin=b"\n".join([*names, b""])), 0
    for _ in names:
        end = output.index(b"\n", start)
        name, _kind, size = output[start:end].split()
        _contents[name] = output[end + 1 : end + 1 + int(size)]
        start = end + int(size) + 2


def last_tag(repository: Path, commit: str) -> str | None:
    """The nearest earlier tag with a number in it, from which builds work out a version."""
    try:
        found = git(repository, "describe", "--tags", "--abbrev=0", "--match=*[0-9]*", commit)
    except BadInput:
        return None
    return found.decode(errors="replace").strip()


def patched(files: Tree, patch: bytes) -> Tree:
    """What the patch does to these files, as an overlay. Raises BadInput unless it applies."""
    patch += b"\n" * (not patch.endswith(b"\n"))
    try:
        return _patched(files, patch)
    except BadInput:  # a checkout on Windows may have changed its line ends
        return _patched(files, patch.replace(b"\r\n", b"\n"))


def _patched(files: Tree, patch: bytes) -> Tree:
    with tempfile.TemporaryDirectory(prefix="benchmaker-") as scratch:
        folder = Path(scratch)
        git(folder, "init", "--quiet", "--template=")
        # Both ways round, since a rename is listed under its new name alone.
        listed = [
            git(folder, "apply", "--numstat", "-z", *way, stdin=patch) for way in ([], ["-R"])
        ]
        paths = {os.fsdecode(row.split(b"\t", 2)[-1]) for row in b"".join(listed).split(b"\0")}
        before = files.where(paths.__contains__).files
        write_files(folder, before)
        (folder / ".git/info").mkdir()
        (folder / ".git/info/attributes").write_text("* -text -filter -ident")
        git(folder, "apply", "--whitespace=nowarn", stdin=patch)
        found = [path for path, _ in list_files(folder, lambda path, _: path == ".git")]
        after = {path: file for path in found if (file := read_file(folder, path, MAX_BYTES))}
    return Tree(dict(sorted(after.items())), frozenset(before.keys() - after.keys()))
