"""Grades a run's saved answers again. It may call a judge, but never the subject."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmaker.defaults import PATIENCE
from benchmaker.errors import BadInput
from benchmaker.grading.grader import Grade, GraderFault, each_of
from benchmaker.registry import is_outside
from benchmaker.runner.budget import Budget, Stop
from benchmaker.runner.calls import Calls
from benchmaker.runner.conversation import recall
from benchmaker.runner.edits import of_tasks, tasks_of
from benchmaker.runner.executor import Executor, LocalExecutor
from benchmaker.runner.ledger import Ledger, owning, reading
from benchmaker.runner.plan import Trial
from benchmaker.runner.registration import describe, moving_on
from benchmaker.runner.scheduler import Scheduler
from benchmaker.runner.scoring import Scoring
from benchmaker.spec.arm import Arm, Panel
from benchmaker.spec.benchmark import Benchmark, Limits
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task

AT_ONCE = 4


class Change(NamedTuple):
    model: str
    arm: str
    task: str
    repeat: int
    before: float
    after: float
    same_scorer: bool  # so the saved score was edited, or the grader is flaky


@dataclass
class Rescoring(Scoring):
    changes: list[Change] = field(default_factory=list)
    graded: int = 0
    edited_judgments: int = 0

    async def complete(self, trial: Trial) -> None:
        await self.score(trial, recall(trial, self.calls))

    def record(self, trial: Trial, grade: Grade, first_score: float | None) -> None:
        self.graded += 1
        saved = self.ledger.scores.latest(trial.id)
        revision = self.benchmark.scorer_revision(trial.task)
        if saved == (revision, grade.score, grade.critical_failure, first_score):
            return
        super().record(trial, grade, first_score)
        if saved and (saved.revision == revision or saved.score != grade.score):
            names = trial.model.label, trial.arm.name, trial.task.id, trial.repeat
            same_scorer = saved.revision == revision
            self.changes.append(Change(*names, saved.score, grade.score, same_scorer))


async def rescore(folder: Path, benchmark: Benchmark, patience: float = PATIENCE) -> Rescoring:
    """Every saved answer is graded under the current scorer. The old scores stay in the ledger."""
    with reading(folder, checked=False) as ledger:
        if ledger.get("simulated"):
            raise BadInput(f"{folder}: is a dry run, with nothing to rescore; delete it instead.")
    executor = LocalExecutor()
    try:
        with owning(folder) as ledger:
            tasks = tasks_of(benchmark, ledger)
            edits = of_tasks(ledger, tasks, ())
            if gone := sorted(edits.tasks & ledger.tasks.with_an_answer()):
                raise BadInput(
                    f"Task `{gone[0]}` was removed, or changed in what the subject is given; "
                    "`benchmaker run` measures that as a new version."
                )
            saved = {one.task: one.revision for one in ledger.tasks.all()}
            edited = (
                t for t in benchmark.tasks if not benchmark.has_grader(t, saved.get(t.id, ""))
            )
            if benchmark.judge and any(task.judged for task in edited):
                await executor.prepare(benchmark.judge)
            calls = Calls(ledger, executor, Budget(benchmark.given.budget, ledger), patience)
            scoring = Rescoring(benchmark, ledger, calls, executor)
            verdicts = ledger.judgments.verdicts()
            with moving_on(ledger, folder, edits):
                ledger.tasks.save(tasks)
                describe(ledger, folder, benchmark)
            ledger.attempts.read_verdicts_again()
            trials = _answered(ledger, benchmark)
            scheduler = Scheduler(scoring, trials, ledger.get("baseline"), afresh=True)
            scheduler.resize(AT_ONCE)
            await scheduler.run(trials)
            scoring.edited_judgments = len(verdicts - ledger.judgments.verdicts())
            ledger.set(stopped=calls.why_stopped(), will_recur=scheduler.will_recur)
            if unfounded := scoring.edited_judgments + sum(c.same_scorer for c in scoring.changes):
                ledger.disclose(
                    f"{unfounded:,} saved result(s) did not follow from the saved answers, and "
                    "were recomputed: the ledger was edited, or a grader is flaky."
                )
            return scoring
    finally:
        await executor.close()


def runs_users_code(task: Task) -> bool:
    """Whether a score may rest on files or values that no identity covers."""
    own = (
        getattr(check.args, "runs_code", False) or is_outside(check.name) for check in task.checks
    )
    return any(own) or task.has_scripts


async def graded_otherwise(
    ledger: Ledger,
    benchmark: Benchmark,
    trials: list[Trial],
    executor: Executor,
    edited: set[tuple[str, str]],
) -> set[str]:
    """The tasks on which one of these trials would now get another grade. Nothing is saved.

    An answer of an `edited` model and arm may no longer replay, which says nothing of the grader.
    """
    calls = Calls(ledger, executor, Budget(Limits(), ledger), PATIENCE)
    calls.stopped = "No call is made to find that out"
    scoring = Scoring(benchmark, ledger, calls, executor)
    answered, changed = ledger.trials.answered(), set[str]()
    due = (trial for trial in trials if trial.id in answered and trial.task.id not in changed)

    async def work() -> None:
        for trial in due:
            saved, now = ledger.scores.latest(trial.id), None
            with suppress(GraderFault, Stop):
                grade, *_ = await scoring.grades(trial, recall(trial, calls))
                now = grade.score, grade.critical_failure
            if now is None and (trial.model.label, trial.arm.name) in edited:
                continue
            if not saved or now != (saved.score, saved.critical_failure):
                changed.add(trial.task.id)

    await each_of(work() for _ in range(AT_ONCE))
    return changed


def _answered(ledger: Ledger, benchmark: Benchmark) -> list[Trial]:
    """Only the name and the sandbox of a model, and whether an arm had a panel, matter here."""
    tasks = {task.id: task for task in benchmark.tasks}
    models = {model.label: model for model in benchmark.models}
    arms = {}
    for model, arm, _, facts in ledger.conditions.all():
        rounds = facts.get("max_rounds")
        models.setdefault(model, Model(id="local/absent", name=model).within(benchmark.sandbox))
        arms[model, arm] = Arm(arm, panel=Panel(rounds=rounds) if rounds else None)
    rows = ledger.trials.ended()
    return [
        Trial(n, models[m], arms[m, arm], tasks[task], repeat) for n, m, arm, task, repeat in rows
    ]
