"""`benchmark.yaml`, and everything that it names, read and checked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from benchmaker.errors import BadInput, suggestion
from benchmaker.registry import AGENTS
from benchmaker.resources import TEMPLATES
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.arm import Arm, ArmSettings
from benchmaker.spec.arm_reading import fill_in_placebos, prompt_problems, read_arm
from benchmaker.spec.attachments import is_image
from benchmaker.spec.checks import READING
from benchmaker.spec.discovery import cannot_be_given, unfair_checks
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.reading import read_yaml
from benchmaker.spec.sources import (
    Entry,
    Meaning,
    holds_other_tasks,
    read_defaults,
    read_tasks,
    read_whole,
)
from benchmaker.spec.task import Task
from benchmaker.spec.validation import OneOrMore, Problems, Strict, validated
from benchmaker.spec.visibility import NO_KEYS, Keys, as_given
from benchmaker.spec.worth import Worth

RECORDS = ".evidence"  # hidden, so that no folder or glob of tasks takes it in
_PLAIN_NAMES = re.compile(r"[A-Z]\w*(\|[A-Z]\w*)*")  # as Claude Code spells its tools
_ONLY_TASKS = (
    "holds tasks, and is no benchmark; run `benchmaker init` on its skill or plugin, or name it "
    "under `tasks:` in a benchmark.yaml."
)

TaskEntries = Annotated[OneOrMore[Entry], Field(min_length=1)]


class Limits(Strict):
    usd: PositiveFloat | None = None
    tokens: PositiveInt | None = None
    minutes: PositiveFloat | None = None


class _OnlyTasks(Strict):
    tasks: TaskEntries


class BenchmarkFile(Strict):
    format: Annotated[int, Field(ge=1, le=1)] = 1
    name: str | None = None
    claim: str | None = None
    gaps: OneOrMore[str] = ()  # what the benchmark does not cover
    tasks: TaskEntries
    defaults: Any = None  # `read_defaults` checks it
    eval_keys: dict[str, Meaning] = Field(default_factory=dict)
    models: OneOrMore[Model] = ()
    arms: dict[str, ArmSettings]
    baseline: str = "bare"
    repeats: Annotated[int, Field(ge=1, le=10_000)] = 5
    judge: Model | None = None
    budget: Limits = Limits()
    worth: Worth = Worth()
    sandbox: Sandboxing = Sandboxing()


@dataclass(frozen=True)
class Benchmark:
    path: Path
    name: str
    given: BenchmarkFile
    tasks: tuple[Task, ...]
    models: tuple[Model, ...]  # each with its sandbox filled in, like the judge
    arms: Mapping[str, Arm]
    judge: Model | None
    sandbox: Sandboxing
    notes: tuple[str, ...] = ()  # what the user should know of how it was read
    left_out: tuple[str, ...] = ()  # those of the notes that its reports must carry
    records_in: Path | None = None  # for one that has no file
    keys: Keys = NO_KEYS  # where its answers are

    @property
    def records(self) -> Path:
        """The folder of its freeze, pilot, review and history."""
        own_name = "" if self.path.stem == "benchmark" else self.path.stem
        return self.records_in or self.path.parent / RECORDS / own_name

    @property
    def conditions(self) -> list[tuple[Model, Arm]]:
        return [
            (arm.answered_by(model), arm) for model in self.models for arm in self.arms.values()
        ]

    def with_limits(self, repeats: int | None, usd: float | None) -> "Benchmark":
        """With those of a command's options that are given in place of its own."""
        budget = self.given.budget.model_copy(update={"usd": usd or self.given.budget.usd})
        changes = {"repeats": repeats or self.given.repeats, "budget": budget}
        return replace(self, given=self.given.model_copy(update=changes))

    def scorer_revision(self, task: Task) -> str:
        """All that a score depends on: the grader, and how this release reads a reply."""
        of_text = f"+{READING}" if task.checks or task.statements else ""
        of_tests = f"+tests{task.key.reading}" if task.key and task.key.reading else ""
        of_evals = "+evals" if task.origin == "evals" and task.statements else ""
        return self.grader_identity(task) + of_text + of_tests + of_evals + task.own_reading

    def grader_identity(self, task: Task) -> str:
        """Covers the task's keys, checks and tests, and the judge where one reads it. An upgrade
        leaves it alone, so freezes and the judge's paid replies are filed under it."""
        return identity(task.key_identity, self._judging) if task.judged else task.key_identity

    def has_grader(self, task: Task, revision: str) -> bool:
        """Whether a saved scorer revision differs from today's by an upgrade at most."""
        return revision.partition("+")[0] == self.grader_identity(task)

    @cached_property
    def _judging(self) -> object:
        prompts = [prompt_text(name) for name in ("compare", "statement")]
        return prompts, self.judge and self.judge.behaviour

    @cached_property
    def identity(self) -> str:
        return identity({t.id: (t.identity, self.grader_identity(t)) for t in self.tasks})


def prompt_text(name: str) -> str:
    return (TEMPLATES / "prompts" / f"{name}.j2").read_text(encoding="utf-8")


def read_benchmark(
    path: Path | str, models: Sequence[Any] = (), hidden: Sequence[Path] = ()
) -> Benchmark:
    """Read a benchmark's file or folder. `models` picks from the file's, or stands in for them;
    `hidden` are further paths, such as run folders, that no agent may reach."""
    path = file_at(Path(path))
    return benchmark_from(read_yaml(path), path, models, hidden)


def benchmark_from(
    raw: Any, path: Path, models: Sequence[Any] = (), hidden: Sequence[Path] = ()
) -> Benchmark:
    """`raw` is what the file at `path` holds, or would hold."""
    problems, whole = Problems(), read_whole(path, raw, models)
    raw = whole.settings if whole else raw
    is_ours = isinstance(raw, dict) and raw.keys() & {"arms", "models"}
    if not (whole or is_ours) and holds_other_tasks(path, raw):
        raise BadInput(f"{path}: {_ONLY_TASKS}")
    given, tasks = None, ()  # type: BenchmarkFile | None, tuple[Task, ...]
    with problems.gathering():
        given = validated(BenchmarkFile, raw, path)
    # A slip elsewhere in the file should not hide what is wrong with the tasks and the arms.
    raw = raw if isinstance(raw, dict) else {}
    with suppress(ValidationError), problems.gathering():
        entries: Sequence[Entry] = TypeAdapter(TaskEntries).validate_python(raw.get("tasks"))
        defaults = read_defaults(raw, path)
        tasks = whole.tasks if whole else read_tasks(entries, path, problems, defaults)
    sources = {path, path.parent / RECORDS, *(task.path for task in tasks if task.path)}
    of_checks = {file for task in tasks for check in task.checks for file in check.args.sources()}
    keys = Keys(frozenset(map(Path.resolve, sources)), frozenset(map(Path.resolve, of_checks)))
    arms = {}
    for name, arm in raw["arms"].items() if isinstance(raw.get("arms"), dict) else ():
        with suppress(ValidationError), problems.gathering(f"{path}: arms.{name}: "):
            settings = ArmSettings.model_validate(arm)
            arms[str(name)] = read_arm(str(name), settings, path.parent, keys)
    if given and any(arm.placebo for arm in given.arms.values()):
        fill_in_placebos(arms, given.arms, path, problems)
    arms = whole.arms if whole else arms
    if given is None:
        problems.raise_any()
        raise AssertionError

    owners = {file.resolve(): arm.name for arm in arms.values() for file in arm.own_files}
    tasks, left_out = as_given(tasks, keys, owners)
    unreachable = [*keys.paths, *hidden, *(added for arm in arms.values() for added in arm.paths)]
    sandbox = given.sandbox.hiding(unreachable, path.parent)
    chosen: tuple[Model, ...] = ()
    with problems.gathering():
        chosen = tuple(model.within(sandbox) for model in _choose(given.models, models))
    judge = given.judge and given.judge.within(sandbox)
    name = given.name or path.resolve().parent.name
    unfilled = (note for arm in arms.values() for model in chosen for note in arm.notes_for(model))
    notes = (*(whole.notes if whole else ()), *left_out, *dict.fromkeys(unfilled))
    benchmark = Benchmark(
        path, name, given, tasks, chosen, arms, judge, sandbox, notes, tuple(left_out), keys=keys
    )
    if len(given.arms) < 2 and not whole:  # another tool's file may only score one prompt
        fix = "add `bare: {}` or the arm to measure"
        problems.append(f"{path}: arms: a comparison needs two; {fix}.")
    problems.extend(f"{path}: {line}" for line in _mismatches(benchmark))
    problems.raise_any()
    return benchmark


def tasks_in(path: Path) -> tuple[Task, ...]:
    """Those of a benchmark's file, whatever has become of its arms and models."""
    raw, problems = read_yaml(path), Problems()
    if not (isinstance(raw, dict) and "tasks" in raw):  # another tool's file
        return ()
    entries = validated(_OnlyTasks, {"tasks": raw["tasks"]}, path).tasks
    tasks = read_tasks(entries, path, problems, read_defaults(raw, path))
    problems.raise_any()
    return tasks


def file_at(path: Path) -> Path:
    if not path.is_dir():
        return path
    usual = path / "benchmark.yaml"
    if found := [file for file in (usual, usual.with_suffix(".yml")) if file.exists()]:
        return found[0]
    if (path / "SKILL.md").exists():
        raise BadInput(f"{path}: is a skill; `benchmaker run` or `init` makes a benchmark for it.")
    if (path / ".claude-plugin").is_dir():
        raise BadInput(f"{path}: is a plugin; make a benchmark for it with `benchmaker init`.")
    if holds_other_tasks(path) or (path / "evals.json").exists():
        raise BadInput(f"{path}: {_ONLY_TASKS}")
    if theirs := min(path.glob("promptfooconfig.*"), default=None):
        raise BadInput(f"{path}: has no benchmark.yaml; to use {theirs}, name that file.")
    return usual


def _choose(listed: tuple[Model, ...], asked: Sequence[Any]) -> list[Model]:
    chosen = [] if asked else list(listed)
    for one in asked:
        known = [model for model in listed if one in (model.id, model.name)]
        chosen += known or [validated(Model, one, "--model")]
    return chosen


def _mismatches(benchmark: Benchmark) -> Iterator[str]:
    """What is wrong between the parts, each of which is right alone."""
    given, tasks = benchmark.given, benchmark.tasks
    if len(given.arms) > 1 and given.baseline not in given.arms:
        yield (
            f"baseline: no arm is called `{given.baseline}`; name the baseline with `baseline:` "
            f"({suggestion(given.baseline, given.arms)})"
        )
    if tasks and not any(task.workspace and task.workspace.skills for task in tasks):
        for arm in (arm for arm in benchmark.arms.values() if arm.task_skills):
            yield f"arms.{arm.name}: task_skills: no task has an environment/skills/; use `skill`."
    for arm in benchmark.arms.values():
        yield from (f"arms.{arm.name}: prompt: {line}" for line in prompt_problems(arm, tasks))
    for model in benchmark.models:
        yield from islice(_lacking_tools(model, tasks), 1)
        if not model.is_agent:
            yield from _needing_an_agent(model, benchmark)
    yield from unfair_checks(list(benchmark.arms.values()), tasks)
    for model, arm in benchmark.conditions:
        yield from (f"arms.{arm.name}: {line}" for line in cannot_be_given(model, arm, tasks))
    labels = [model.label for model in benchmark.models]
    for label in {label for label in labels if labels.count(label) > 1}:
        yield f"models: `{label}` is listed twice; give each its own `name`."
    if not benchmark.judge and (judged := [t.id for t in tasks if t.judged]):
        yield f"judge: is missing, and task `{judged[0]}` needs one; name a model."


def _needing_an_agent(model: Model, benchmark: Benchmark) -> Iterator[str]:
    """What a chat model could never pass or be given."""
    tasks, possible = benchmark.tasks, {"tool calls"} if model.traits.reports_calls else set()
    lacking = ((task.id, need) for task in tasks for need in sorted(task.needs - possible))
    if first := next(lacking, None):
        yield (
            f"models: task `{first[0]}` is graded on {first[1]}, and `{model.id}` is a chat "
            "model, which makes none; use an agent."
        )
    given = ((t.id, path) for t in tasks if t.attachments for path in t.attachments.files)
    if not model.traits.hosted and (first := next((g for g in given if is_image(g[1])), None)):
        yield (
            f"models: task `{first[0]}` gives the image {first[1]}, which `{model.id}` cannot "
            "be sent; use an openai/ or anthropic/ model, or an agent."
        )
    *others, last = (f"{name}/" for name in AGENTS)
    fix = f"which `{model.id}` is not; use {', '.join(others)} or {last}"
    fix += ", or give it `agent: true`" if model.traits.hosted else ""
    if in_repo := [task.id for task in tasks if task.workspace]:
        yield f"models: repo task `{in_repo[0]}` needs an agent, {fix}."
    if mocked := [task.id for task in tasks if task.mocks]:
        yield f"models: the mocks of task `{mocked[0]}` need an agent, {fix}."
    for arm in benchmark.arms.values():
        unfound = arm.delivery == "discovered" and not model.traits.hosted
        if arm.files or arm.plugin or arm.servers or arm.task_skills or unfound:
            yield f"arms.{arm.name}: what it installs needs an agent, {fix}."


def _lacking_tools(model: Model, tasks: Sequence[Task]) -> Iterator[str]:
    if not (own := model.traits.tools):
        return
    for task in tasks:
        for tool in (t for check in task.checks for t in check.args.required_tools(check.negate)):
            if _PLAIN_NAMES.fullmatch(tool) and set(own).isdisjoint(tool.split("|")):
                yield (
                    f"models: task `{task.id}` needs a call to `{tool}`, and `{model.id}` has only "
                    f"{', '.join(own)}; allow for that, as in `tool: {tool}|Bash`."
                )
