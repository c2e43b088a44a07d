"""All that can be learnt about a benchmark without spending anything."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from benchmaker.errors import BadInput
from benchmaker.evidence.controls import graders_of, kinds_of, try_graders
from benchmaker.evidence.findings import Finding, named, remarks_on
from benchmaker.evidence.leaks import (
    leaks_in_arms,
    leaks_in_fields,
    leaks_in_inputs,
    leaks_in_prompt,
)
from benchmaker.evidence.records import SelfTest
from benchmaker.evidence.wording import Prompts
from benchmaker.resources import TEMPLATES
from benchmaker.runner.background import run_to_end
from benchmaker.spec.benchmark import Benchmark
from benchmaker.spec.reading import read_yaml
from benchmaker.spec.task import Task
from benchmaker.words import counted, some

# Finds tasks that are nearly the same, and so count one problem twice.

ALIKE = 0.8  # of the words in either prompt, boilerplate aside
_COMPARED = 16  # earlier tasks for each rare word, which keeps the search linear
_RARE_WORDS = 8


def near_duplicates(tasks: Sequence[Task], prompts: Prompts) -> Iterator[tuple[Task, Task]]:
    """Each task that repeats an earlier one, with that one. Tasks in one group are declared so."""
    own = {task.id: frozenset(chain(*prompts.own(task, at_most=2))) for task in tasks}
    frequency = Counter(chain.from_iterable(own.values()))
    first: dict[object, Task] = {}
    holders: dict[object, deque[int]] = defaultdict(lambda: deque(maxlen=_COMPARED))
    for number, task in enumerate(tasks):
        setting = (
            task.system,
            *(part and part.identity for part in (task.workspace, task.attachments)),
        )
        mine = own[task.id]
        same = first.setdefault((setting, *prompts.of[task.id]), task)
        alike = [same] if same is not task else []
        # Two sets this alike share two of their rarest few words.
        few = sorted(sorted(mine), key=frequency.__getitem__)[: round(len(mine) * (1 - ALIKE)) + 2]
        lists = [holders[setting, word] for word in few if frequency[word] > 1][:_RARE_WORDS]
        for other, shared in Counter(chain.from_iterable(lists)).items():
            if shared > 1 and _are_alike(mine, own[tasks[other].id]):
                alike.append(tasks[other])
        for earlier in lists:
            earlier.append(number)
        if twin := next((one for one in alike if not task.group or one.group != task.group), None):
            yield task, twin


def _are_alike(first: frozenset[str], second: frozenset[str]) -> bool:
    both = len(first & second)
    return both >= ALIKE * (len(first) + len(second) - both)


KINDS = ("reference", "differently_valid", "near_miss", "shortcut")


@dataclass(frozen=True)
class Checked:
    tasks: int
    scored: int  # controls, the automatic ones included
    of_graders: list[Finding]
    leaks: list[Finding]
    remarks: list[Finding]

    @property
    def findings(self) -> list[Finding]:
        return [*self.of_graders, *self.leaks, *self.remarks]

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.fails]


def check(benchmark: Benchmark, only: Sequence[str] = (), tries: int | None = None) -> Checked:
    """A check of `only` some tasks leaves no record."""
    if only:
        benchmark = replace(benchmark, tasks=named(benchmark, only))
    tasks = benchmark.tasks
    tested = run_to_end(try_graders(tasks, benchmark.sandbox, tries))
    prompts = Prompts(tasks)
    checked = Checked(
        tasks=len(tasks),
        scored=sum(one.scored for one in tested),
        of_graders=[finding for one in tested for finding in one.findings],
        leaks=leaks(benchmark, prompts),
        remarks=[Finding(None, text, False) for text in _advice(benchmark, prompts)],
    )
    failed = sorted({str(finding.task) for finding in checked.of_graders if finding.fails})
    record = SelfTest(graders=graders_of(benchmark), controls_scored=checked.scored, failed=failed)
    try:
        if not only:
            record.save(benchmark.records)
    except (BadInput, OSError):
        text = "The benchmark's folder is read-only, so no report will know of this check."
        checked.remarks.append(Finding(None, text, False))
    return checked


def check_if_due(benchmark: Benchmark) -> Checked:
    """Graders that passed as they are now are not run again, since a repo's take a while."""
    saved = SelfTest.read(benchmark.records)
    if not saved or saved.failed or saved.graders != graders_of(benchmark):
        return check(benchmark)
    found = leaks(benchmark, Prompts(benchmark.tasks))
    return Checked(len(benchmark.tasks), saved.controls_scored, [], found, [])


def leaks(benchmark: Benchmark, prompts: Prompts) -> list[Finding]:
    in_prompts = [finding for task in benchmark.tasks for finding in leaks_in_prompt(task)]
    arms = list(benchmark.arms.values())
    in_fields = [finding for arm in arms for finding in leaks_in_fields(benchmark.tasks, arm)]
    in_inputs = list(leaks_in_inputs(benchmark.tasks, prompts))
    return in_prompts + in_fields + in_inputs + leaks_in_arms(benchmark.tasks, arms, prompts)


def lacking(benchmark: Benchmark) -> dict[str, list[str]]:
    """The tasks that have no control of each kind."""
    has = {task.id: kinds_of(task) for task in benchmark.tasks}
    return {kind: [name for name in has if kind not in has[name]] for kind in KINDS}


def _is_the_placeholder(task: Task) -> bool:
    if task.id != "example":
        return False
    return bool(task.prompt.split() == read_yaml(TEMPLATES / "init/example.yaml")["prompt"].split())


def _advice(benchmark: Benchmark, prompts: Prompts) -> Iterator[str]:
    tasks = benchmark.tasks
    yield from remarks_on(tasks)
    # Another tool's test, which has `variables`, has no place for controls.
    theirs = {task.id for task in tasks if task.variables is not None}
    for kind, without in lacking(benchmark).items():
        if names := [name for name in without if name not in theirs]:
            yield f"No `{kind}` control in {counted(len(names), 'task')}: {some(names)}."
    if pairs := [f"{a.id} ~ {b.id}" for b, a in near_duplicates(tasks, prompts)]:
        yield f"Near-duplicate tasks: {some(pairs)}. Drop one of each, or give both one `group`."
    if len(tasks) > 1 and any(_is_the_placeholder(task) for task in tasks):
        yield "The placeholder task `example` would count in the uplift; delete it."
    if judged := [task.id for task in tasks if task.judged and task.id not in theirs]:
        yield f"A judge grades {some(judged)}; `pilot` tests that on their controls."
    folders = {skill.path.resolve() for arm in benchmark.arms.values() for skill in arm.skills}
    folders = {path.parent if path.name == "SKILL.md" else path for path in folders}
    if any(benchmark.path.resolve().is_relative_to(folder) for folder in folders):
        yield (
            "The benchmark is inside its skill's folder. Trials never get it, but the skill's "
            "users would get its answer keys; move it out."
        )
