"""Reads SWE-bench instances, and writes a run's patches as predictions for them."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from benchmaker.errors import BadInput, needed_extra, suggestion
from benchmaker.runner.export import saved_changes
from benchmaker.spec.repo import Environment, Workspace, identity_of_fields
from benchmaker.spec.sources import TaskSource
from benchmaker.spec.task import Task, Written
from benchmaker.spec.tree import Tree
from benchmaker.spec.validation import Problems, validated
from benchmaker.workspace import image_changes

# What a SWE-bench instance is graded by. The agent never sees it.


@dataclass(frozen=True)
class SweBenchKey:
    instance: Mapping[str, object]  # the columns that the official package grades by
    test_patch: str
    solution: str  # the reference patch; the files that it touches are the agent's to change
    timeout: float = 1800

    reading: ClassVar[int] = 0
    identity = cached_property(identity_of_fields)

    @property
    def grader(self) -> type:
        from benchmaker.repos.swebench_grading import SweBench

        return SweBench


# Reads SWE-bench instances: from JSON Lines, JSON or Parquet, or from the Hugging Face hub.

HUB_PREFIX = "swebench:"
PROMPT = "Resolve this issue by changing the repository in your working directory.\n\n"

_HUB_SETS = {
    "verified": "SWE-bench/SWE-bench_Verified",
    "lite": "SWE-bench/SWE-bench_Lite",
    "full": "SWE-bench/SWE-bench",
    "multilingual": "SWE-bench/SWE-bench_Multilingual",
}
_RECIPE = ("image", "eval_script", "log_parser", "eval_type")  # which older copies lack
_GRADED_BY = {"instance_id", "repo", "version", "FAIL_TO_PASS", "PASS_TO_PASS", *_RECIPE}


def _decoded(given: Any) -> Any:
    try:
        return json.loads(given) if isinstance(given, str) else given
    except ValueError:
        raise ValueError("should be JSON, or the JSON's text") from None


class _Instance(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    instance_id: Written
    repo: Written
    base_commit: Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
    problem_statement: Written
    FAIL_TO_PASS: Annotated[list[str], BeforeValidator(_decoded), Field(min_length=1)]
    PASS_TO_PASS: Annotated[list[str], BeforeValidator(_decoded)]
    image: Annotated[str, Field(pattern=r"^\w\S*$")]
    eval_script: Written
    log_parser: Written
    eval_type: Literal["pass_and_fail", "fail_only"] = "pass_and_fail"
    version: str = ""
    patch: str = ""
    test_patch: str = ""
    difficulty: str | None = None
    image_assets: Annotated[dict[str, Any], BeforeValidator(_decoded)] = {}


def _is_instances(given: Any) -> bool:
    first = given[0] if isinstance(given, list) and given else given
    return isinstance(first, dict) and "instance_id" in first


class SweBenchInstances(TaskSource):
    def recognises(self, path: Path, given: Any) -> bool:
        return given is None or _is_instances(given)

    def fetch(self, entry: str) -> list[Path]:
        return hub_files(entry)

    def read(self, path: Path, given: Any) -> list[Task]:
        if not find_spec("swebench"):
            raise BadInput(f"{path}: SWE-bench tasks need {needed_extra('swebench')}.")
        listed = [given] if isinstance(given, dict) else given
        rows = _rows(path) if given is None else dict(enumerate(listed, 1))
        if not _is_instances(list(rows.values())):
            raise BadInput(f"{path}: holds no SWE-bench instance; each needs an `instance_id`.")
        _complete([row for row in rows.values() if _is_older(row)], path)
        problems, tasks = Problems(), []
        for number, row in rows.items():
            with problems.gathering():
                tasks.append(_task(row, path, f"{path}, row {number}"))
        problems.raise_any()
        return tasks


def hub_files(entry: str) -> list[Path]:
    """The test split of `swebench:verified` or `swebench:OWNER/NAME`, with any `@revision`."""
    from huggingface_hub import snapshot_download

    name, _, revision = entry.removeprefix(HUB_PREFIX).partition("@")
    if "/" not in name and name.lower() not in _HUB_SETS:
        raise BadInput(f"tasks: `{name}` is no SWE-bench set; {suggestion(name, _HUB_SETS)}")
    name, patterns = _HUB_SETS.get(name.lower(), name), ["test*.parquet", "data/test*.parquet"]
    try:
        folder = snapshot_download(
            name, repo_type="dataset", revision=revision or None, allow_patterns=patterns
        )
    except Exception as error:  # the hub's errors share no base with its HTTP library's
        raise BadInput(
            f"tasks: {name} could not be fetched ({type(error).__name__}); check the name and "
            "the connection, or name a downloaded file."
        ) from None
    return sorted(file for pattern in patterns for file in Path(folder).glob(pattern))


def _rows(file: Path) -> dict[int, Any]:
    from benchmaker.importers.rows import Layout, read_rows

    return read_rows(file, Layout(needed=["instance_id"]))


def _is_older(row: Any) -> bool:
    return isinstance(row, dict) and "base_commit" in row and not any(map(row.get, _RECIPE))


def _complete(older: list[dict[str, Any]], file: Path) -> None:
    """Older copies of the official sets say neither the image nor how to run the tests."""
    waiting = {str(row.get("instance_id")): row for row in older}
    reason = "the official sets do not have it"
    for name in ("verified", "multilingual", "full"):
        try:
            for official in hub_files(HUB_PREFIX + name) if waiting else ():
                for found in _rows(official).values():
                    if not _is_older(found) and (row := waiting.pop(found["instance_id"], None)):
                        row.update({column: found.get(column) for column in _RECIPE})
        except BadInput:
            reason = "the official sets could not be fetched from the hub"
    if waiting:
        raise BadInput(
            f"{file}: `{next(iter(waiting))}` has no `image`, `eval_script` or `log_parser`, and "
            f"{reason}; add those columns."
        )


def _task(row: Any, file: Path, place: str) -> Task:
    if isinstance(row, dict):
        row = {name: value for name, value in row.items() if value not in (None, "")}
    given = validated(_Instance, row, place)
    if given.image_assets.get("test_patch") or given.image_assets.get("patch"):
        raise BadInput(f"{place}: its tests need `image_assets`, which are not supported; drop it.")
    environment = Environment(
        given.image, base_commit=given.base_commit, workdir="/testbed", user="0"
    )
    task = {
        "id": given.instance_id,
        "tier": "repo",
        "repository": given.repo,
        "difficulty": given.difficulty,
        "prompt": PROMPT + given.problem_statement,
        "verbatim": True,
        "path": file,
        "workspace": Workspace(Tree(), environment=environment),
        "key": SweBenchKey(given.model_dump(include=_GRADED_BY), given.test_patch, given.patch),
    }
    return validated(Task, task, place)


# A run's patches as SWE-bench predictions, for the official harness and its leaderboards.


def write_predictions(run: Path, out: Path) -> dict[Path, int]:
    """One file for each model, arm and repeat, with the number of instances in it.

    A trial with no answer is left out, since an empty patch would count as a wrong one.
    """
    owners: dict[str, tuple[str, str]] = {}
    counts: Counter[str] = Counter()
    with TemporaryDirectory(prefix="benchmaker-") as scratch:
        for model, arm, task, repeat, changes, _ in saved_changes(run):
            if not image_changes.holds("patch", changes):
                continue
            both = f"{_safe(model)}__{_safe(arm)}"
            if (first := owners.setdefault(both.lower(), (model, arm))) != (model, arm):
                raise BadInput(
                    f"{run}: `{' '.join(first)}` and `{model} {arm}` would share the name "
                    f"`{both}`; give them names that differ in letters or digits."
                )
            name = f"{both}__{repeat}"
            patch = image_changes.unpack("patch", changes).decode()
            prediction = {"instance_id": task, "model_name_or_path": name, "model_patch": patch}
            with Path(scratch, name).open("a") as file:
                print(json.dumps(prediction), file=file)
            counts[name] += 1
        if not counts:
            raise BadInput(f"{run}: holds no answered SWE-bench trial; name a run that does.")
        out.mkdir(parents=True, exist_ok=True)
        return {
            Path(shutil.copyfile(Path(scratch, name), out / f"{name}.jsonl")): counts[name]
            for name in sorted(counts)
        }


def _safe(name: str) -> str:
    """Fit for a file's name, and with no underscore that could be taken for the separator."""
    return re.sub(r"[^\w.+-]|^[_.]|_$|_(?=_)|(?<=_)_", "-", name)
