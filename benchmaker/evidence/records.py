"""What is kept beside a benchmark, in `.evidence/`: small JSON files that belong in git."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field

from benchmaker.errors import BadInput
from benchmaker.resources import PACKAGE
from benchmaker.saving import refuse_newer, write
from benchmaker.spec.benchmark import Benchmark
from benchmaker.spec.identity import identity

FORMAT = 1
Stage = Literal["prototype", "calibrated pilot", "evaluation suite"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class Part(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")


class Record(Part):
    file: ClassVar[str]
    format: int = FORMAT

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        path = folder / cls.file
        if not path.exists():
            return None
        try:
            saved = json.loads(path.read_bytes())
            refuse_newer(path, saved["format"], FORMAT)
            return cls.model_validate(saved)
        except (ValueError, TypeError, KeyError):
            raise BadInput(f"{path}: is damaged; restore it from git, or from a copy.") from None

    def save(self, folder: Path) -> None:
        refuse_installed(folder)
        path = folder / self.file
        plain = self.model_dump(mode="json", exclude_none=True)
        content = (json.dumps(plain, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")
        if not path.exists() or path.read_bytes() != content:
            folder.mkdir(parents=True, exist_ok=True)
            write(path, content)

    @classmethod
    @contextmanager
    def editing(cls, folder: Path) -> Iterator[Self]:
        """Two commands at once lose none of each other's entries."""
        refuse_installed(folder)
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)  # on the folder itself, so no lock file lands in git
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            record = cls.read(folder) or cls()
            yield record
            record.save(folder)
        finally:
            os.close(lock)


def refuse_installed(folder: Path) -> None:
    if folder.resolve().is_relative_to(PACKAGE.resolve()):
        raise BadInput("This benchmark is part of the installed package; work on a copy of it.")


def refuse_unwritable(benchmark: Benchmark) -> None:
    """Before money is spent on a record that could not be saved."""
    refuse_installed(benchmark.records)
    nearest = next(one for one in (benchmark.records, *benchmark.records.parents) if one.exists())
    if not os.access(nearest, os.W_OK):
        raise BadInput(f"{nearest}: is read-only, and the record goes there; make it writable.")


class SelfTest(Record):
    file = "check.json"
    graders: str  # the identity of all tasks, keys and controls
    controls_scored: int
    failed: list[str]


class FrozenTask(Part):
    given: str
    scorer: str
    weight: float
    group: str | None = None
    split: str | None = None


class Design(Part):
    claim: str | None = None
    gaps: list[str]
    metrics: dict[str, str]
    baseline: str
    repeats: int
    exclusions: list[str]


class Repair(Part):
    of: str
    tasks: list[str]


class Freeze(Record):
    file = "freeze.json"
    identity: str
    frozen: str
    stage: Stage
    detect: float | None = None  # the least uplift that the held-out tasks must be able to show
    design: Design
    repair: Repair | None = None
    succeeds: str | None = None  # the identity of the benchmark that this one grew out of
    no_longer_held_out: list[str] = Field(default_factory=list)
    tasks: dict[str, FrozenTask]


class Issue(Part):
    """What a pilot or a reviewer found in one version of a task, or of the whole design."""

    id: str
    task: str | None = None
    version: str
    kind: str
    text: str
    by: str
    validity: bool  # it puts a result in doubt; otherwise it is advice

    @classmethod
    def of(
        cls, task: str | None, version: str, kind: str, text: str, by: str, validity: bool = True
    ) -> Self:
        text = " ".join(text.split())
        name = "f" + identity(task, version, kind, text, by)[:8]
        return cls(
            id=name, task=task, version=version, kind=kind, text=text, by=by, validity=validity
        )

    def __str__(self) -> str:
        said = f"{self.kind}, from {self.by}" + (f": {self.text}" if self.text else "")
        return f"[{self.id}] {self.task or 'The benchmark'}: {said}"


def merged(earlier: list[Issue], found: list[Issue]) -> list[Issue]:
    """No later pilot or review takes a finding away."""
    issues = earlier + sorted(found, key=lambda issue: issue.task or "")
    return list({issue.id: issue for issue in issues}.values())


class Tried(Part):
    version: str
    scores: list[float]
    small_scores: list[float] | None = None
    answer: str  # the one that scored lowest
    judge_proven: bool | None = None  # the judge tells this task's good controls from its bad


class Pilot(Part):
    model: str  # as the benchmark names it
    model_id: str
    small: str | None = None
    tasks: dict[str, Tried] = Field(default_factory=dict)


class Pilots(Record):
    file = "pilot.json"
    findings: list[Issue] = Field(default_factory=list)
    pilots: list[Pilot] = Field(default_factory=list)


class Review(Part):
    reviewer: str
    model_id: str | None = None  # None for a person
    design: str | None = None  # the version that was read, like each task's
    tasks: dict[str, str] = Field(default_factory=dict)


class Reviews(Record):
    file = "review.json"
    findings: list[Issue] = Field(default_factory=list)
    dismissed: dict[str, str] = Field(default_factory=dict)  # a finding's id -> why
    reviews: list[Review] = Field(default_factory=list)
