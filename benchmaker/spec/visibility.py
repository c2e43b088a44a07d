"""What a subject may see. Every file of an arm or of a task passes through here.

Three kinds of file are kept back: secrets, answer keys, and what belongs to another arm.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from benchmaker.spec.tree import Origin, Tree, read_tree
from benchmaker.words import counted, some

if TYPE_CHECKING:
    from benchmaker.spec.task import Task

# A folder with one of these holds tasks or results, and so answer keys.
MARKERS = (
    "benchmark.yaml",
    "benchmark.yml",
    "ledger.sqlite",
    "evals.json",
    "aggregate-result.json",
)
_RECORDS = ".evidence"
_SECRET = re.compile(
    r"(?i)(.*\.env|\.env[._-].*|\.envrc|\.dev\.vars|\.netrc|\.npmrc|\.pypirc|\.git-credentials"
    r"|\.?credentials\.json|secrets?\.(json|toml|ya?ml)|.*\.(pem|p12|pfx)"
    r"|id_(rsa|dsa|ecdsa|ed25519)|\.ssh|\.aws)"
    r"(?<!example)(?<!sample)(?<!template)(?<!\.dist)(?<!example\.env)(?<!sample\.env)"
)
_SHORTEST_LINE = 16  # bytes; shorter ones are in many files by chance
_NAMED = 5
_SECRETS = "as they could hold keys"


def is_secret(path: str) -> bool:
    """Whether a relative path is one where people keep keys, such as `data/.env.local`."""
    return any(map(_SECRET.fullmatch, path.split("/")))


@dataclass(frozen=True)
class Keys:
    """Where a benchmark's answers are. Every path is resolved."""

    tasks: frozenset[Path] = frozenset()  # the files and folders that they were read from
    checks: frozenset[Path] = frozenset()  # the code and the files of their checks
    elsewhere: frozenset[Path] = frozenset()  # the same, at a git revision
    _read: dict[str, tuple[set[bytes], set[bytes]]] = field(default_factory=dict, compare=False)

    @cached_property
    def paths(self) -> frozenset[Path]:
        return self.tasks | self.checks | self.elsewhere

    def are_copied_in(self, path: Path) -> bool:
        """Whether a file is a copy of a file of tasks, perhaps an older one or a part of it."""
        if (suffix := path.suffix.lower()) not in self._files or not path.is_file():
            return False
        if suffix not in self._read:
            contents = {file.read_bytes() for file in self._files[suffix]}
            self._read[suffix] = contents, set().union(*map(_lines, contents))
        content, (contents, lines) = path.read_bytes(), self._read[suffix]
        own = _lines(content)
        return content in contents or 2 * len(own & lines) > max(len(own), 2)

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in filter(Path.is_file, self.tasks):
            found.setdefault(path.suffix.lower(), []).append(path)
        return found


def _lines(content: bytes) -> set[bytes]:
    return {line for line in content.splitlines() if len(line.strip()) >= _SHORTEST_LINE}


NO_KEYS = Keys()


def is_kept_from_arms(name: str, path: Path, keys: Keys) -> bool:
    """`name` is the relative path under which an arm would give the file or folder at `path`."""
    parts = name.split("/")
    return (
        is_secret(name)
        or is_secret(path.resolve().name)
        or not {"evals", _RECORDS, ".venv", *MARKERS}.isdisjoint(parts)
        or path.resolve() in keys.paths
        or (path.is_dir() and any((path / marker).exists() for marker in MARKERS))
        or keys.are_copied_in(path)
    )


def shipped_files(root: Path, keys: Keys = NO_KEYS) -> tuple[Tree, tuple[str, ...]]:
    """An arm's files, and the paths of those that are kept back."""
    withheld = []

    def is_withheld(path: Path) -> bool:
        name = path.relative_to(root).as_posix()
        if found := is_kept_from_arms(name, path, keys):
            withheld.append(name)
        return found

    return read_tree(root, is_withheld, follow_links=True), tuple(withheld)


def as_given(
    tasks: Sequence["Task"], keys: Keys, owners: Mapping[Path, str]
) -> tuple[tuple["Task", ...], list[str]]:
    """The tasks without the files that not every arm may see, and a note on what was left out.

    `owners` names the arm that each file of an arm belongs to.
    """

    @cache
    def reason(name: str, origin: Origin) -> str | None:
        real, entry = origin.path.resolve(), origin.named and origin.named.resolve()
        if is_secret(name) or is_secret(real.name):
            return _SECRETS
        # A task may show what its check restores, such as its tests, by naming the same path.
        is_checks = real in keys.checks and entry not in keys.checks
        is_record = real.name in MARKERS or any(map(holds_results, real.parents))
        if real in keys.tasks or is_checks or is_record or keys.are_copied_in(real):
            return "as they hold answers or checks"
        return f"as only the arm `{owners[real]}` may have them" if real in owners else None

    @cache
    def holds_results(folder: Path) -> bool:
        return folder.name == _RECORDS or (folder / "ledger.sqlite").exists()

    left_out: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    given = []
    for task in tasks:
        files, repo = task.attachments or Tree(), task.workspace
        reasons = {name: reason(name, origin) for name, origin in files.origins.items()}
        if repo:  # what is committed to git has no origin, and is no secret
            reasons |= dict.fromkeys(filter(is_secret, repo.files.origins), _SECRETS)
        hidden = {name for name, why in reasons.items() if why}
        for name in hidden:
            left_out[str(reasons[name])][name].add(task.id)
        given.append(_without(task, hidden) if hidden else task)
    return tuple(given), list(_in_words(left_out))


def _without(task: "Task", hidden: Collection[str]) -> "Task":
    def kept(tree: Tree) -> Tree:
        return tree.where(lambda name: name not in hidden)

    fields = {name: getattr(task, name) for name in type(task).model_fields}
    fields["attachments"] = kept(task.attachments or Tree()) or None
    if task.workspace:
        fields["workspace"] = replace(task.workspace, files=kept(task.workspace.files))
    return type(task).model_construct(task.model_fields_set, **fields)


def _in_words(left_out: Mapping[str, Mapping[str, set[str]]]) -> Iterator[str]:
    for why, files in left_out.items():
        tasks = counted(len(set().union(*files.values())), "task")
        yield f"Some files are left out of {tasks}, {why}: {some(sorted(files), _NAMED)}."
