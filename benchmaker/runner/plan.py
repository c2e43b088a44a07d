"""Which trials a command asks for, and the order in which they run."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from benchmaker.defaults import PROFILE
from benchmaker.errors import BadInput, suggestion
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.arm import Arm, ServerTrial, Verifier
from benchmaker.spec.benchmark import Benchmark, prompt_text
from benchmaker.spec.discovery import refuse_unoffered
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task, split_named, task_named

if TYPE_CHECKING:
    from benchmaker.runner.ledger import Ledger

MAX_TRIALS = 5_000_000
PROFILES = {"smoke": 3, "quick": 12, "full": None}  # tasks at most


class Trial(NamedTuple):
    id: int
    model: Model
    arm: Arm
    task: Task
    repeat: int


class StopRule(NamedTuple):
    name: str
    next_round: Callable[["Ledger"], Sequence[int]]  # the ids of the trials to launch next


@dataclass(frozen=True)
class Plan:
    benchmark: Benchmark
    tasks: tuple[Task, ...]
    repeats: int
    baseline: str
    profile: str
    study: str  # the kind of study that it belongs to
    record: Mapping[str, Any] = field(default_factory=dict)  # what that keeps in the ledger
    stop_rule: StopRule | None = None
    similar: Sequence[Path] = ()  # runs to reuse, if they have anything that fits
    weights: Mapping[str, float] | None = None  # for comparing versions, if not the tasks' own
    followed: str | None = None  # the only arm whose versions are compared, if not all
    home: Path | None = None  # the study's folder, where this is one of several runs in it
    is_finished: bool | None = None  # whether that study is; left out, whether this run is
    on_entered: Callable[["Ledger"], None] | None = None  # called before the first trial

    @property
    def size(self) -> int:
        benchmark = self.benchmark
        return len(benchmark.models) * len(benchmark.arms) * len(self.tasks) * self.repeats

    def in_order(self) -> Iterator[tuple[Model, Arm, Task, int]]:
        """A task's arms run side by side and take turns to go first, so that drift, an outage or
        a spent budget hits all alike. Every task is tried once before any is repeated."""
        arms = list(self.benchmark.arms.values())
        for repeat in range(1, self.repeats + 1):
            for number, task in enumerate(self.tasks):
                first = (number + repeat - 1) % len(arms)
                for model in self.benchmark.models:
                    for arm in arms[first:] + arms[:first]:
                        yield arm.answered_by(model), arm, task, repeat

    def opaque_conditions(self) -> set[tuple[str, str]]:
        """The models and arms whose finished answers may be stale, for all that we can tell."""
        return {
            (model.label, arm.name)
            for model, arm in self.benchmark.conditions
            if model.version is None
            and any(one.is_opaque for one in (model, *(s for _, s in verifiers_of(model, arm))))
        }

    def server_trials(self) -> list[Model]:
        """One for each server that an arm adds."""
        conditions = self.benchmark.conditions
        found = (ServerTrial.of(one, model) for model, arm in conditions for one in arm.servers)
        return list({one.key: one for one in found}.values())

    def subjects(self) -> list[Model]:
        """All that may be called: the models under test, their verifiers and the judge."""
        benchmark = self.benchmark
        found = list(benchmark.models)
        for model, arm in benchmark.conditions:
            found += [model, *(subject for _, subject in verifiers_of(model, arm))]
        if benchmark.judge and any(task.judged for task in self.tasks):
            found.append(benchmark.judge)
        return list({model.key: model for model in found}.values())


def make_plan(
    benchmark: Benchmark,
    profile: str = PROFILE,
    only: Sequence[str] = (),
    baseline: str | None = None,
    split: str | None = None,
) -> Plan:
    if profile not in PROFILES:
        raise BadInput(f"--profile: there is no `{profile}`; {suggestion(profile, PROFILES)}")
    if not benchmark.models:
        raise BadInput(f"{benchmark.path}: models: is missing; list one, or pass --model.")
    known = {task.id: task for task in benchmark.tasks}
    prompts = {task.id: task.prompt for task in benchmark.tasks}
    only = [task_named(name, prompts, "--task: there is no") for name in only]
    if baseline and baseline not in benchmark.arms:
        fix = suggestion(baseline, benchmark.arms)
        raise BadInput(f"--baseline: there is no arm `{baseline}`; {fix}")
    tasks = tuple(known[name] for name in dict.fromkeys(only)) or benchmark.tasks
    tasks = in_split(tasks, split)
    if limit := PROFILES[profile]:
        tasks = _spread(tasks)[:limit]
    repeats = 1 if limit else benchmark.given.repeats
    study = "uplift" if len(benchmark.arms) > 1 else "scores"
    plan = Plan(benchmark, tasks, repeats, baseline or benchmark.given.baseline, profile, study)
    if plan.size > MAX_TRIALS:
        raise BadInput(f"{benchmark.path}: plans over {MAX_TRIALS:,} trials; lower `repeats`.")
    for model in benchmark.models:
        for arm in benchmark.arms.values():
            if arm.skills and arm.delivery_to(model) == "discovered":
                refuse_unoffered(model, arm, benchmark.tasks)
    return plan


def in_split(tasks: tuple[Task, ...], split: str | None) -> tuple[Task, ...]:
    """Every task that is not held out is one for development."""
    if split is None:
        return tasks
    if not (name := split_named(split)):
        raise BadInput(f"--split: there is no `{split}`; choose development or held-out.")
    if not (found := [t for t in tasks if (t.split == "held-out") == (name == "held-out")]):
        raise BadInput(f"--split: there is no {name} task; a task's `split` says which it is.")
    return tuple(found)


def _spread(tasks: Sequence[Task]) -> tuple[Task, ...]:
    """One task from each category in turn, in an order that depends on their ids alone."""
    categories = defaultdict(list)
    for task in sorted(tasks, key=lambda task: identity(task.id)):
        categories[task.tier, task.category].append(task)
    return tuple(task for turn in zip_longest(*categories.values()) for task in turn if task)


def verifiers_of(model: Model, arm: Arm) -> list[tuple[Verifier, Model]]:
    """Each verifier of the arm's panel, with the subject that does its work."""
    found = []
    for verifier in arm.panel.verifiers if arm.panel else ():
        command = verifier.command and Model(id="command/verifier", command=verifier.command)
        subject = command or verifier.model or (arm.panel and arm.panel.model) or model
        found.append((verifier, subject.within(model.sandbox or Sandboxing())))
    return found


def condition(model: Model, arm: Arm, versions: dict[str, str | None]) -> dict[str, Any]:
    """All that makes a (model, arm) what it is, in parts that a new version can name."""
    verifiers = [
        (verifier.brief, subject.behaviour, versions[subject.key])
        for verifier, subject in verifiers_of(model, arm)
    ]
    prompts = [prompt_text(name) for name in ("verify", "send_back") if arm.panel]
    text = arm.text_identity(model)
    servers = [versions[ServerTrial.of(server, model).key] for server in arm.servers]
    return {
        **({"skill_text": text} if text else {}),
        **({"servers": servers} if servers else {}),
        "settings": model.behaviour,
        "agent_version": versions[model.key],
        "skill_identity": arm.identity,
        "delivery": arm.delivery_to(model),
        "panel": arm.panel and identity(arm.panel.rounds, verifiers, prompts),
    }
