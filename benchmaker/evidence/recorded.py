"""A benchmark as it is now, beside its records and the history of its burned tasks."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path

from pydantic import Field

from benchmaker.errors import BadInput
from benchmaker.evidence.controls import controls_identity, graders_of
from benchmaker.evidence.findings import named
from benchmaker.evidence.records import (
    Design,
    Freeze,
    FrozenTask,
    Issue,
    Part,
    Pilot,
    Pilots,
    Record,
    Review,
    Reviews,
    SelfTest,
    Tried,
    merged,
)
from benchmaker.runner.ledger import owning
from benchmaker.runner.versions import home_of
from benchmaker.spec.benchmark import Benchmark
from benchmaker.spec.identity import identity
from benchmaker.spec.task import Task
from benchmaker.words import some

# Which tasks' results were seen before each version of the skill existed.


class Period(Part):
    """From the first run of a version of the skill to the first run of the next."""

    since: str
    skills: dict[str, str]  # identity -> arm
    first_seen: dict[str, str] = Field(default_factory=dict)  # task -> identity


class History(Record):
    file = "history.json"
    measured: str | None = None  # the frozen identity that was run last
    burned_by_hand: dict[str, str] = Field(default_factory=dict)  # task -> why
    periods: list[Period] = Field(default_factory=list)
    # Those whose results were shown while they were not held out: task -> identity.
    seen_openly: dict[str, str] = Field(default_factory=dict)

    def enter(self, skills: Mapping[str, str], seen: Mapping[str, str]) -> None:
        """`seen` are the tasks whose own results were shown, and so no held-out ones."""
        new = {skill: arm for skill, arm in skills.items() if self._period_of(skill) is None}
        if new or not self.periods:
            self.periods.append(Period(since=date.today().isoformat(), skills=new))
        known = {task for period in self.periods for task in period.first_seen}
        self.periods[-1].first_seen |= {name: seen[name] for name in sorted(seen.keys() - known)}
        self.seen_openly |= seen

    def burned(self, skills: Mapping[str, str], tasks: Sequence[Task]) -> set[str]:
        """Versions that are run side by side burn nothing, and a task's new name hides nothing."""
        newest = max((self._period_of(skill) or 0 for skill in skills), default=0)
        before = [pair for period in self.periods[:newest] for pair in period.first_seen.items()]
        names = {name for name, _ in before} | self.burned_by_hand.keys()
        contents = {content for _, content in before}
        found = {task.id for task in tasks if task.id in names or task.identity in contents}
        # A task is not held out by saying so once its results are known.
        known = {*self.seen_openly, *self.seen_openly.values()}
        return found | {t.id for t in tasks if t.split == "held-out" and known & {t.id, t.identity}}

    def _period_of(self, skill: str) -> int | None:
        return next((at for at, one in enumerate(self.periods) if skill in one.skills), None)


def burned_in(benchmark: Benchmark) -> set[str]:
    """The tasks that would be burned, were the benchmark run as it is now."""
    with suppress(BadInput, OSError):  # a damaged record fails no run, and `check` reports it
        history = History.read(benchmark.records) or History()
        skills = {arm.identity: arm.name for arm in benchmark.arms.values() if arm.added}
        history.enter(skills, {})
        return history.burned(skills, benchmark.tasks)
    return set()


def burn(benchmark: Benchmark, names: Sequence[str], reason: str = "") -> None:
    tasks = named(benchmark, names)
    with History.editing(benchmark.records) as history:
        for name in (task.id for task in tasks):
            history.burned_by_hand[name] = reason or history.burned_by_hand.get(name, "")


def reveal(run: Path, only: Collection[str] = ()) -> list[str]:
    """Open a run's held-out tasks, or `only` these. That burns them, in later versions too."""
    with owning(run) as ledger:
        held_out = {
            one.task: one.identity
            for one in ledger.tasks.all(only or None)
            if one.facts["split"] == "held-out"
        }
        ledger.burn(held_out.keys())
        records = ledger.get("records") and run.resolve() / ledger.get("records")
    if (home := home_of(run)) != run:
        with owning(home) as ledger:
            ledger.burn(held_out.keys())
    # Other runs of the benchmark learn of it from there, if it is still there and can be written.
    if held_out and records and records.is_dir():
        with suppress(BadInput, OSError), History.editing(records) as history:
            history.seen_openly |= held_out
            history.burned_by_hand = dict.fromkeys(held_out, "revealed") | history.burned_by_hand
    return sorted(held_out)


_METRICS = {
    "score": "from 0 to 1, by each task's checks, statements or tests",
    "adherence": "from 0 to 1, the share of each task's rules that an attempt at the job kept",
    "preference": "the judge's blind choice between the arm and the baseline, in both orders",
}
_UNSCORED = "trials with no outcome, through a fault of the infrastructure or the grader"


def refuse_lost_freeze(benchmark: Benchmark) -> None:
    """A new default must not undo a freeze, or use up its one repair, unless the user chooses."""
    frozen: dict[str, FrozenTask] = {}
    with suppress(BadInput, OSError):  # a damaged record fails no run, and `check` reports it
        frozen = freeze.tasks if (freeze := Freeze.read(benchmark.records)) else {}
    tasks = (task for task in benchmark.tasks if task.id in frozen)
    if names := [task.id for task in tasks if task.was_collapsed_in(frozen[task.id].given)]:
        raise BadInput(
            f"{benchmark.path}: was frozen when white space in prompts was collapsed, and prompts "
            f"are now sent as written. That would change {some(names)}. Add `verbatim: false` to "
            "each to keep the freeze, the pilot and the review, or `verbatim: true` to change it."
        )


class RecordedBenchmark:
    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark, folder = benchmark, benchmark.records
        self.self_test = SelfTest.read(folder)
        self.freeze = Freeze.read(folder)
        refuse_lost_freeze(benchmark)
        self.history = History.read(folder) or History()
        self.pilots = Pilots.read(folder) or Pilots()
        self.reviews = Reviews.read(folder) or Reviews()

    @cached_property
    def tasks(self) -> dict[str, FrozenTask]:
        return {
            task.id: FrozenTask(
                given=task.identity,
                scorer=self.benchmark.grader_identity(task),
                weight=task.weight,
                group=task.group,
                split=task.split,
            )
            for task in self.benchmark.tasks
        }

    @cached_property
    def design(self) -> Design:
        given, tasks = self.benchmark.given, self.benchmark.tasks
        used = {"score": any(t.scored for t in tasks), "preference": any(t.compared for t in tasks)}
        used["adherence"] = any(task.rules for task in tasks)
        paths = [entry for entry in given.tasks if isinstance(entry, str)]
        left_out = [f"tasks at {entry[1:]}" for entry in paths if entry.startswith("!")]
        return Design(
            claim=given.claim,
            gaps=list(given.gaps),
            metrics={name: meaning for name, meaning in _METRICS.items() if used[name]},
            baseline=given.baseline,
            repeats=given.repeats,
            exclusions=[_UNSCORED, *left_out],
        )

    @cached_property
    def versions(self) -> dict[str | None, str]:
        """Of each task, and under None of the whole. A judge is tested on a task's controls."""
        found: dict[str | None, str] = {}
        for task in self.benchmark.tasks:
            now = self.tasks[task.id]
            controls = task.judged and controls_identity(task)
            found[task.id] = identity(now.given, now.scorer, controls)
        tasks = {name: dict(task) for name, task in self.tasks.items()}
        return found | {None: identity(dict(self.design), tasks)}

    @cached_property
    def current_self_test(self) -> SelfTest | None:
        """None unless it was of the tasks and controls as they are now."""
        saved = self.self_test
        return saved if saved and saved.graders == graders_of(self.benchmark) else None

    @cached_property
    def changed_tasks(self) -> list[str]:
        """Edited, added or removed since the freeze."""
        if not self.freeze:
            return []
        frozen = self.freeze.tasks
        return [name for name in frozen | self.tasks if frozen.get(name) != self.tasks.get(name)]

    @property
    def changes(self) -> list[str]:
        frozen = dict(self.freeze.design if self.freeze else self.design)
        parts = [f"the {name}" for name, value in self.design if value != frozen[name]]
        return self.changed_tasks + parts

    @property
    def is_frozen(self) -> bool:
        return bool(self.freeze) and not self.changes

    def require_frozen(self) -> Freeze:
        if not self.freeze:
            raise BadInput(f"The benchmark is not frozen; run {self.command('freeze')} first.")
        if self.changes:
            raise BadInput(
                f"Changed since the freeze: {some(self.changes)}. "
                f"Undo that, or run {self.command('freeze')}."
            )
        return self.freeze

    def tried_by(self, pilot: Pilot) -> dict[str, Tried]:
        """Its tries at the tasks that have not changed since."""
        tries = pilot.tasks.items()
        return {name: one for name, one in tries if one.version == self.versions.get(name)}

    def unpiloted(self, pilot: Pilot) -> list[Task]:
        done = self.tried_by(pilot)
        return [task for task in self.benchmark.tasks if task.id not in done]

    def unreviewed(self, review: Review) -> list[Task]:
        return [t for t in self.benchmark.tasks if review.tasks.get(t.id) != self.versions[t.id]]

    @property
    def whole_pilots(self) -> list[Pilot]:
        return [pilot for pilot in self.pilots.pilots if not self.unpiloted(pilot)]

    @property
    def whole_reviews(self) -> list[Review]:
        read = [one for one in self.reviews.reviews if one.design == self.versions[None]]
        return [review for review in read if not self.unreviewed(review)]

    @property
    def issues(self) -> list[Issue]:
        return merged(self.pilots.findings, self.reviews.findings)

    def is_current(self, issue: Issue) -> bool:
        return self.versions.get(issue.task) == issue.version

    def current(self, issues: list[Issue]) -> list[Issue]:
        return list(filter(self.is_current, issues))

    @property
    def open_issues(self) -> list[Issue]:
        dismissed = self.reviews.dismissed
        return [i for i in self.current(self.issues) if i.validity and i.id not in dismissed]

    @property
    def is_measured(self) -> bool:
        return bool(self.freeze and self.history.measured == self.freeze.identity)

    def command(self, name: str, options: str = "") -> str:
        return f"`benchmaker {name} {shlex.quote(str(self.benchmark.path))} {options}".strip() + "`"

    def next_step(self, run: Path | None = None) -> str:
        """What to do next. `run` is a run whose report already has the latest records.

        The records do not say where a run is, and a bare `benchmaker run` would pay for another in
        the default folder. So once there is a run, every command names it.
        """
        command, freeze = self.command, self.freeze
        start_again = f"start a new benchmark with {command('freeze', '--new')}"
        if not freeze and self._has_been_run:
            return f"{command('freeze')} to have it validated. It has been run already."
        if not freeze:
            first = f"{command('freeze')} to have it validated first"
            return f"{self._run_command} to measure it, or {first}."
        if self.changed_tasks and freeze.repair:
            return f"undo the changes to {some(self.changed_tasks)}, or {start_again}."
        if self.changes:
            return f"{command('freeze')}, as this changed: {some(self.changes)}."
        if not self.whole_pilots:
            return f"{command('pilot', '--model ID')}."
        if not self.is_measured:
            removed = freeze.repair and set(freeze.repair.tasks) - set(self.tasks)
            if removed or not self._has_been_run:
                return f"{self._run_command}."
            if freeze.repair:
                return "`benchmaker rescore RUN`, which grades the saved answers with the new keys."
        folder = shlex.quote(str(run or "RUN"))
        if not self.whole_reviews:
            return f"{command('review', f'--model ID --run {folder}')}, or --person for --model."
        if open_issues := [issue.id for issue in self.open_issues]:
            mend = start_again if freeze.repair else command("freeze")
            dismiss = command("review", f"--dismiss ID --reason TEXT --run {folder}")
            return f"mend {some(open_issues)} and {mend}, or {dismiss}."
        publish = f"`benchmaker publish {folder}`."
        if run:
            return publish
        return f"{command('review', '--run RUN')} puts these records in its report; then {publish}"

    @property
    def _run_command(self) -> str:
        options = ["--model ID"] if not self.benchmark.models else []
        options += ["--out RUN"] if self.history.periods else []
        return self.command("run", " ".join(options))

    @property
    def _has_been_run(self) -> bool:
        """With these prompts and these versions of the skill."""
        periods, benchmark = self.history.periods, self.benchmark
        tasks = {task for period in periods for task in period.first_seen.values()}
        skills = {skill for period in periods for skill in period.skills}
        arms = [arm for arm in benchmark.arms.values() if arm.added]
        shown = [task for task in benchmark.tasks if task.split != "held-out"]
        has_tasks = bool(periods) and all(task.identity in tasks for task in shown)
        return has_tasks and all(arm.identity in skills for arm in arms)
