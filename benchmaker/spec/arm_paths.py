"""Finds the files that an arm names: as they are now, or as they were at its git `ref`."""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmaker.errors import BadInput
from benchmaker.git import git, users_environment
from benchmaker.spec.tree import Tree
from benchmaker.spec.validation import errors_of
from benchmaker.spec.visibility import NO_KEYS, Keys, shipped_files


class ArmPaths:
    """Whatever an arm reads through this is hidden from agents."""

    where = ""  # for an error, if not in the checkout

    def __init__(self, folder: Path, keys: Keys = NO_KEYS) -> None:
        self.folder = folder
        self.keys = keys  # wherever this arm's files are read from
        self.named: list[Path] = []  # as they lie in the checkout
        self.own: list[Path] = []  # the files that it gives, likewise
        self.withheld: list[str] = []  # left out of a `tree`
        self.commits: list[str] = []  # that its `ref` stood for

    def find(self, field: str, entry: str) -> Path:
        """A file or a folder, which can be read until the arm has been read."""
        path = self.folder / Path(entry).expanduser()
        if not (found := self._readable(path)).exists():
            raise BadInput(
                f"{field}: nothing is at {path}{self.where}; paths start at the benchmark's file."
            )
        self.named.append(path)
        return found

    def has(self, entry: str) -> bool:
        path = self.folder / os.path.expanduser(entry)
        return os.path.exists(path) and self._readable(path).exists()

    def matching(self, field: str, entry: str) -> list[Path]:
        """Like `find`, for what may be a glob."""
        parts = Path(entry).expanduser().parts
        plain = list(takewhile(lambda part: glob.escape(part) == part, parts))
        if len(plain) == len(parts) or (self.folder / Path(*parts)).exists():
            return [self.find(field, entry)]
        start, pattern = self._readable(self.folder / Path(*plain)), Path(*parts[len(plain) :])
        names = sorted(glob.glob(str(pattern), root_dir=start, recursive=True))
        if not (found := [start / name for name in names]):
            raise BadInput(f"{field}: nothing matches `{entry}`{self.where}; check the path.")
        self.named += map(self.in_checkout, found)
        return found

    def tree(self, field: str, entry: str | None) -> Tree | None:
        if not entry:
            return None
        found = self.find(field, entry)  # first, as that tells where the keys were at a `ref`
        files, left_out = shipped_files(found, self.keys)
        if not files:
            raise BadInput(f"{field}: `{entry}` is empty; add its files.")
        self.withheld += left_out
        self.own += (self.in_checkout(origin.path) for origin in files.origins.values())
        return files

    def in_checkout(self, found: Path) -> Path:
        return found

    def _readable(self, path: Path) -> Path:
        return path


# A repository's files as they are at a git revision. The checkout and its index are left alone.

_LINK, _SUBMODULE = "120000", "160000"


def repository_of(path: Path) -> Path:
    """The path itself need not be there today."""
    nearest = next(folder for folder in (path, *path.parents) if folder.is_dir())
    if not (found := _git(nearest, "rev-parse", "--show-toplevel", may_fail=True)):
        raise BadInput(f"ref: {path} is in no git repository; commit it, or leave out `ref`.")
    return Path(found.rstrip("\n"))


def files_in_checkout(folder: Path) -> list[str] | None:
    """Those that git does not ignore, from `folder`. None where git does not keep the folder."""
    if not shutil.which("git"):
        return None
    asked = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return list(filter(None, _git(folder, *asked, may_fail=True).split("\0"))) or None


class Revision:
    """Copies files on demand into `scratch`, each as a checkout would write it."""

    def __init__(self, repository: Path, ref: str, scratch: Path) -> None:
        self.repository, self.ref, self.commit = repository, ref, commit_named(repository, ref)
        self.root, self._index = scratch / repository.name, scratch.with_suffix(".index")
        self.root.mkdir(parents=True)
        self._git("read-tree", self.commit)
        entries = (line.split("\t", 1) for line in self._git("ls-files", "-sz").split("\0") if line)
        self._modes = {name: about.split()[0] for about, name in entries}
        self._waiting = set(self._modes)
        self._write([name for name, mode in self._modes.items() if mode == _LINK])

    def place_of(self, path: Path) -> Path:
        return self.root / path.relative_to(self.repository)

    def files_in(self, folder: Path) -> list[str]:
        """From `folder`, a folder of the checkout. None of them is copied."""
        start = f"{folder.relative_to(self.repository).as_posix()}/".removeprefix("./")
        return [name.removeprefix(start) for name in self._modes if name.startswith(start)]

    def copy(self, place: Path, followed: frozenset[Path] = frozenset()) -> None:
        """All that is at or below a place under `root`, with whatever its links lead to."""
        if not (real := Path(os.path.realpath(place))).is_relative_to(self.root):
            raise BadInput(
                f"ref: {place} is a link out of the repository, so `{self.ref}` does not say what "
                "it held; copy those files in."
            )
        if real in followed:
            return
        start = "" if real == self.root else f"{real.relative_to(self.root).as_posix()}/"
        names = [name for name in self._modes if f"{name}/".startswith(start)]
        if inner := [name for name in names if self._modes[name] == _SUBMODULE]:
            raise BadInput(f"ref: {inner[0]} is a submodule, whose files `{self.ref}` lacks.")
        self._write(names)
        for name in (name for name in names if self._modes[name] == _LINK):
            self.copy(self.root / name, followed | {real})

    def _write(self, names: list[str]) -> None:
        if due := [name for name in names if name in self._waiting]:
            self._waiting.difference_update(due)
            self._git("checkout-index", f"--prefix={self.root}/", "-z", "--stdin", given=due)

    def _git(self, *arguments: str, given: list[str] | None = None) -> str:
        whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
        return _git(self.repository, *whole, *arguments, index=self._index, given=given)


def commit_named(repository: Path, ref: str) -> str:
    def find(name: str) -> str:
        asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        return _git(repository, *asked, may_fail=True).strip()

    if commit := find(ref):
        return commit
    fix = "name a branch, a tag or a commit, and in a shallow clone fetch it first."
    if find(f"origin/{ref}"):
        fix = f"did you mean `origin/{ref}`?"
    raise BadInput(f"ref: {repository} has no revision `{ref}`; {fix}")


def _git(
    folder: Path,
    *arguments: str,
    index: Path | None = None,
    given: list[str] | None = None,
    may_fail: bool = False,
) -> str:
    env = users_environment() | ({"GIT_INDEX_FILE": str(index)} if index else {})
    names, fine = os.fsencode("\0".join(given or ())), (0, 1, 128) if may_fail else (0,)
    with errors_of("ref"):
        return os.fsdecode(git(folder, *arguments, stdin=names, env=env, fine=fine))


# An arm's `ref`: all its paths are read as they are at that git revision.


class PathsAtRef(ArmPaths):
    def __init__(self, folder: Path, keys: Keys, ref: str, scratch: Path) -> None:
        super().__init__(folder, keys)
        self._ref, self._scratch, self.where = ref, scratch, f" in `{ref}`"
        self._revisions: dict[Path, Revision] = {}

    def in_checkout(self, found: Path) -> Path:
        for revision in self._revisions.values():
            if found.is_relative_to(revision.root):
                return revision.repository / found.relative_to(revision.root)
        return found

    def in_users_terms(self, message: str) -> str:
        for revision in self._revisions.values():
            message = message.replace(f"{revision.root}/", f"{self._ref}:")
        return message

    def revision_of(self, path: Path) -> Revision:
        repository = repository_of(path)
        if repository not in self._revisions:
            scratch = self._scratch / str(len(self._revisions))
            revision = self._revisions[repository] = Revision(repository, self._ref, scratch)
            elsewhere = self.keys.elsewhere | _then(self.keys, revision)
            self.keys = replace(self.keys, elsewhere=elsewhere)
            self.commits.append(revision.commit)
        return self._revisions[repository]

    def _readable(self, path: Path) -> Path:
        revision = self.revision_of(path.resolve())
        revision.copy(place := revision.place_of(path.resolve()))
        return place


def _then(keys: Keys, revision: Revision) -> set[Path]:
    """Where the keys lay at a revision: in the same places, or under their names in others."""
    repository, names = revision.repository, {key.name for key in keys.paths if key.is_file()}
    then = (repository / name for name in revision.files_in(repository))
    moved = [path for path in then if path.name in names and not path.exists()]
    return {revision.place_of(p) for p in (*keys.paths, *moved) if p.is_relative_to(repository)}


@contextmanager
def paths_at(ref: str, folder: Path, keys: Keys) -> Iterator[ArmPaths]:
    with TemporaryDirectory(prefix="benchmaker-") as scratch:
        paths = PathsAtRef(folder, keys, ref, Path(scratch).resolve())
        try:
            yield paths
        except BadInput as error:
            raise BadInput(paths.in_users_terms(str(error))) from None
    if not paths.named:
        raise BadInput("ref: this arm names no file to take from it; add `skill` or the like.")
