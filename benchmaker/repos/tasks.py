"""Reads a repo task: a folder with `task.md` and either `repo/` or the name of a commit."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat

from benchmaker.errors import BadInput, suggestion
from benchmaker.repos.commits import files_at, last_tag, patched, repository_at
from benchmaker.repos.key import ControlKind, RepoControl, RepoKey, Testing
from benchmaker.spec.agent import Argument
from benchmaker.spec.reading import as_text, read_bytes, read_yaml
from benchmaker.spec.repo import Workspace, is_instruction
from benchmaker.spec.sources import TaskSource
from benchmaker.spec.task import Task
from benchmaker.spec.tree import Tree, read_tree
from benchmaker.spec.validation import OneOrMore, Strict, validated

_SETTINGS = ("task.yaml", "task.yml")
_PATCHES = (".patch", ".diff")
_LABELS = {"id", "title", "category", "weight", "group", "split", "difficulty", "written_by"}
_GRADERS = {"checks", "statements", "expected_output", "exempt_from"}


class _ExpectedGrade(Strict):
    kind: ControlKind = "near_miss"
    score: Annotated[float, Field(ge=0, le=1)] | None = None
    critical_failure: bool | None = None


class _TaskFile(Testing):
    format: Annotated[int, Field(ge=1, le=1)] = 1
    repository: Argument | None = None
    commit: Annotated[str, Field(pattern=r"^\w\S*$")] | None = None
    dependencies_as_of: date | None = None
    setup: Argument | None = None
    timeout: PositiveFloat | None = None
    image: Argument | None = None
    controls: dict[str, _ExpectedGrade] = {}  # noqa: RUF012
    # `Task` checks these.
    id: Any = None
    title: Any = None
    category: Any = None
    weight: Any = None
    group: Any = None
    split: Any = None
    difficulty: Any = None
    written_by: Any = None
    checks: Any = None
    statements: Any = None
    expected_output: Any = None
    exempt_from: OneOrMore[str] = ()


class RepoFolder(TaskSource):
    def recognises(self, path: Path, given: Any) -> bool:
        """Half a task counts, so that it is refused and not passed over."""
        return (path / "task.md").is_file() or (
            (path / "repo").is_dir() and bool(_named(path, "task.md", "solution", *_SETTINGS))
        )

    def read(self, path: Path, given: Any) -> list[Task]:
        return [read_repo_task(path)]


def read_repo_task(folder: Path) -> Task:
    prompt = as_text(read_bytes(folder / "task.md"), folder / "task.md").strip()
    if not prompt:
        raise BadInput(f"{folder / 'task.md'}: is empty; write the prompt there.")
    file = _named(folder, *_SETTINGS)
    given = validated(_TaskFile, read_yaml(file) if file else {}, file or folder)
    testing = Testing(**given.model_dump(include=set(Testing.model_fields)))
    whole, tag = _start(folder, given, file or folder)
    files = whole.where(lambda path: not is_instruction(path))
    hidden, solution = (_overlay(folder / name, whole) for name in ("hidden", "solution"))
    workspace = Workspace(
        files,
        given.setup,
        given.timeout,
        given.image,
        tag=tag,
        dependencies_as_of=given.dependencies_as_of,
    )
    task = {
        "id": folder.resolve().name,
        **given.model_dump(include=_LABELS | _GRADERS, exclude_none=True),
        "tier": "repo",
        "prompt": prompt,
        "verbatim": True,
        "path": folder,
        "workspace": workspace,
        "key": RepoKey(hidden, testing, solution or None, _controls(folder, given, whole)),
    }
    return validated(Task, task, file or folder, {"file": file or folder / "task.md"})


def _named(folder: Path, *names: str) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() in names), None)


def _start(folder: Path, given: _TaskFile, source: Path) -> tuple[Tree, str | None]:
    """The repo's files, and the tag that gives it a version."""
    if not (given.repository or given.commit):
        if not (files := _folder(folder / "repo")):
            raise BadInput(
                f"{folder}: repo/ is missing or empty; put the code and its tests there, "
                "or name a `repository` and a `commit` in task.yaml."
            )
        return files, None
    if not (given.repository and given.commit):
        raise BadInput(f"{source}: `repository` and `commit` go together; give both.")
    if (folder / "repo").exists():
        raise BadInput(f"{source}: names a commit, and there is also a repo/; keep one of them.")
    try:
        repository = repository_at(given.repository, folder, given.commit)
        return files_at(repository, given.commit), last_tag(repository, given.commit)
    except BadInput as error:
        raise BadInput(f"{source}: {error}") from None


def _overlay(folder: Path, start: Tree) -> Tree:
    """From the folder, or from the patch of that name."""
    patches = [path for end in _PATCHES if (path := folder.with_name(folder.name + end)).is_file()]
    if not patches:
        return _folder(folder)
    if len(patches) + folder.is_dir() > 1:
        raise BadInput(f"{patches[0]}: `{folder.name}` is given twice; keep one of them.")
    try:
        overlay = patched(start, read_bytes(patches[0]))
    except BadInput as error:
        raise BadInput(
            f"{patches[0]}: does not apply to the untouched repo ({error}); "
            "make it again with `git diff --binary`."
        ) from None
    return overlay.where(lambda path: not is_instruction(path))


def _folder(folder: Path) -> Tree:
    def is_left_out(path: Path) -> bool:
        return is_instruction(path.name) or (path / "pyvenv.cfg").exists()

    return read_tree(folder, is_left_out) if folder.is_dir() else Tree()


def _controls(folder: Path, given: _TaskFile, start: Tree) -> dict[str, RepoControl]:
    paths = sorted(folder.glob("controls/[!.]*"))
    names = [p.name if p.is_dir() else p.stem for p in paths if p.is_dir() or p.suffix in _PATCHES]
    found = {name: folder / "controls" / name for name in names}
    if unknown := sorted(given.controls.keys() - found.keys()):
        fix = suggestion(unknown[0], found) if found else "add it"
        raise BadInput(f"{folder}: controls.{unknown[0]}: has no folder under controls/; {fix}")
    if not found and _folder(folder / "controls"):
        raise BadInput(f"{folder / 'controls'}: give each control a folder of its own.")
    return {
        name: RepoControl(
            _overlay(path, start), **dict(given.controls.get(name) or _ExpectedGrade())
        )
        for name, path in found.items()
    }
